"""Makes characters wade and swim, by changing what the character controller is given.

The controller takes a swimmer for someone in the air. So a swimmer gets the velocity that the liquid leaves
it with, and as much more upwards as gravity will take away.
"""

from collections.abc import Iterator
from math import sqrt
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from protocol.values.vectors import ZERO, Vec3
from sim_proc.step.characters import Character
from sim_proc.step.liquids.liquid import Liquid, Swimmer, rows_of
from sim_proc.store.store import Store

if TYPE_CHECKING:
    from sim_proc.step.engine_state import EngineState

# Depths of the feet, as shares of a character's standing height.
SWIMMING_DEPTH = 0.6  # one who is off the ground swims from here on
FLOATING_DEPTH = 0.75  # where it floats; one who stands no deeper wades
JUMPING_DEPTH = 0.9  # from deeper, it cannot jump

RISING_SPEED = 1.5  # m/s, at which it floats up by itself
RISING_RATE = 3.0  # m/s for each metre that it is too deep
RESPONSE = 3.0  # a second; with the liquid's drag, how fast it takes the velocity that it swims at
EDGE_REACH = 0.3  # metres
EDGE_CLEARANCE = 0.5  # of the height of a jump on land: how far above the surface a leap takes the feet
HOP = 0.6  # of its jump speed, in open water


class Immersion(NamedTuple):
    """A character in a liquid. `depth` is the metres from the surface to its feet."""

    character: Character
    depth: float
    drag: float
    current: Vec3


def move_characters(engine: "EngineState") -> None:
    """Move every character by one tick, through whatever liquids there are."""
    store = engine.store
    if not store.family(Liquid):
        engine.physics.move_characters()
        return
    leaping = {row.owner: row.leaping for table in store.nonempty(Swimmer) for row in table.handles()}
    swimmers: dict[int, bool] = {}
    slowed, held_up = [], []
    for immersion in _immersions(store):
        character = immersion.character
        if leaping.get(character.id) and character.velocity.y > 0:
            swimmers[character.id] = True
            continue
        slowed.append((character, character.nav_speed))
        _slow_down(immersion)
        if _is_afloat(immersion):
            swimmers[character.id] = _jump(engine, immersion)
            if not swimmers[character.id]:
                _swim(immersion, 1 / store.tick_rate)
                held_up.append(character)
    if swimmers != leaping:
        _note_swimmers(store, swimmers)

    engine.physics.move_characters()

    for character, speed in slowed:
        if character.nav_speed:  # or else it has arrived
            character.nav_speed = speed
    for character in held_up:
        character._tc_inherited = character._tc_flown = ZERO
        if not character.grounded:
            character.velocity += Vec3(0.0, character.body.gravity / (2 * store.tick_rate), 0.0)


def _immersions(store: Store) -> Iterator[Immersion]:
    """Yield each character whose upright axis is in a liquid. Of several, the highest surface counts."""
    if not (tables := store.nonempty(Liquid)):
        return
    liquids = np.concatenate([rows_of(table) for table in tables])
    liquids = liquids[liquids[:, 4] > liquids[:, 1]]
    for table in store.nonempty(Character):
        feet = table.column("pos")[:, None]
        middles = feet + np.array((0.0, table.kind.body.height / 2, 0.0))
        is_in = ((middles >= liquids[:, :3]) & (feet < liquids[:, 3:6])).all(axis=2)
        rows = np.flatnonzero(is_in.any(axis=1))
        for row, character in zip(rows, table.handles(rows), strict=True):
            own = liquids[is_in[row]]
            surface, _, _, drag, x, y, z = own[own[:, 4].argmax(), 4:].tolist()
            yield Immersion(character, surface - character.pos.y, drag, Vec3(x, y, z))


def _slow_down(immersion: Immersion) -> None:
    character = immersion.character
    share = min(immersion.depth / (FLOATING_DEPTH * character.body.height), 1.0)
    factor = 1 / (1 + immersion.drag * share / 2)
    character.wish *= factor
    character.nav_speed *= factor


def _is_afloat(immersion: Immersion) -> bool:
    character = immersion.character
    least = FLOATING_DEPTH if character.grounded else SWIMMING_DEPTH
    return immersion.depth > least * character.body.height


def _jump(engine: "EngineState", immersion: Immersion) -> bool:
    """Let a swimmer jump if it wants to and is at the surface, and return whether it did."""
    character, depth = immersion.character, immersion.depth
    body = character.body
    character._coyote_left = 0.0
    if character._jump_left <= 0 or depth > JUMPING_DEPTH * body.height or not body.jump_speed:
        return False
    physics = engine.physics
    side = body.width / 2 + EDGE_REACH
    at_surface = character.pos + Vec3(0.0, depth, 0.0)
    layers = physics.scenery() & ~physics.mask(body.passes)
    speed = HOP * body.jump_speed
    if physics.overlap(at_surface.array[None], layers, Vec3(side, depth * 0.9, side))[0]:
        speed = sqrt(2 * body.gravity * depth + EDGE_CLEARANCE * body.jump_speed * body.jump_speed)
    character.velocity = character.velocity.replace(y=speed)
    character._jump_left = 0.0
    return True


def _swim(immersion: Immersion, dt: float) -> None:
    character, current = immersion.character, immersion.current
    wish = character.wish
    to_surface = RISING_RATE * (immersion.depth - FLOATING_DEPTH * character.body.height)
    rise = min((wish.y or RISING_SPEED) + current.y, to_surface)
    goal = Vec3(wish.x + current.x, rise, wish.z + current.z)
    velocity = goal + (character.velocity - goal) / (1 + (RESPONSE + immersion.drag) * dt)
    character.velocity = velocity + Vec3(0.0, character.body.gravity * dt / 2, 0.0)
    # The controller steers relative to an inherited velocity, which is just what a current is.
    character._tc_inherited = current.replace(y=0.0)
    character._tc_flown = velocity.replace(y=0.0)


def _note_swimmers(store: Store, swimmers: dict[int, bool]) -> None:
    """Give a `Swimmer` to each character with one of these ids and to no other, and say whether it leaps."""
    table = store.table(Swimmer)
    new = dict(swimmers)
    for row in table.handles():
        if row.owner in new:
            row.leaping = new.pop(row.owner)
        else:
            table.remove(row)
    for owner, leaping in new.items():
        table.add({"owner": owner, "leaping": leaping})
    store.close_gaps()
