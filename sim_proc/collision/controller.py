"""The character controller: one tick of walking, jumping and falling for every row of a kind."""

from math import pi, sqrt
from typing import NamedTuple

from protocol.kernel import Flags, FloatRows, Floats, Ints, entry, inline_kernel, kernel
from sim_proc.collision.moves import SKIN, STUCK, Space, fly, get_unstuck, shove, walk_or_step
from sim_proc.collision.nearby import BODY, NOBODY, Bodies, gather, pick_up, put_down
from sim_proc.collision.trace import LAYERS, LOW, Solids, way_out
from sim_proc.collision.vectors import NOTHING, Triple, add, dot, flat, load, pad, save, scale, subtract
from sim_proc.maths.elementary import atan2

FASTEST = 1e6  # metres a second
FREE = -2  # in place of a body


class Tuning(NamedTuple):
    dt: float
    width: float
    height: float
    crouch_height: float
    acceleration: float
    friction: float
    air_acceleration: float
    gravity: float
    terminal_speed: float
    jump_speed: float
    step_height: float
    flattest_wall: float
    coyote_time: float
    turn_speed: float
    blockers: int  # layers


class Columns(NamedTuple):
    pos: FloatRows
    velocity: FloatRows
    wish: FloatRows
    yaw: Floats
    grounded: Flags
    coyote_left: Floats
    jump_left: Floats
    carrier: Ints
    carrier_at: FloatRows
    crouching: Flags
    crouched: Flags
    squeezed_by: Ints


@entry
def move_characters(
    level: Solids, bodies: Bodies, near: Solids, first_body: int, columns: Columns, tuning: Tuning
) -> int:
    """Return the first row whose velocity or wish is no real speed, or NOBODY."""
    for row in range(len(columns.pos)):
        velocity, wish = load(columns.velocity, row, 0), flat(load(columns.wish, row, 0))
        if not dot(velocity, velocity) + dot(wish, wish) < FASTEST * FASTEST:
            return row
        pick_up(bodies, first_body + row)
        if columns.crouched[row] != columns.crouching[row]:
            feet = load(columns.pos, row, 0)
            columns.crouched[row] = columns.crouching[row] or not _can_stand(
                level, bodies, first_body + row, near, feet, tuning
            )
        columns.crouching[row] = False
        height = tuning.crouch_height if columns.crouched[row] else tuning.height
        half = tuning.width / 2, height / 2, tuning.width / 2
        center = _move(level, bodies, first_body + row, near, columns, row, tuning, half)
        put_down(bodies, first_body + row, center, half)
        columns.yaw[row] = _turn(columns.yaw[row], wish, tuning.turn_speed * tuning.dt)
        save(columns.wish, row, 0, NOTHING)
    return NOBODY


@inline_kernel
def _move(
    level: Solids,
    bodies: Bodies,
    body: int,
    near: Solids,
    columns: Columns,
    row: int,
    tuning: Tuning,
    half: Triple,
) -> Triple:
    feet = load(columns.pos, row, 0)
    start = at = add(feet, (0.0, half[1], 0.0))
    velocity, move, grounded = _steer(columns, row, tuning)
    stood_at = load(columns.carrier_at, row, 0)
    carry = subtract(_place_of(bodies, columns.carrier[row], stood_at), stood_at)
    reach = sqrt(dot(move, move)) + sqrt(dot(carry, carry)) + 4 * SKIN
    margin = add(half, (reach, reach + tuning.step_height, reach))

    size = gather(level, bodies, body, near, subtract(at, margin), add(at, margin), tuning.blockers)
    space = Space(near, size, half, tuning.flattest_wall, len(bodies.ids))
    if carry != NOTHING:
        at = shove(space, at, carry).at
    columns.squeezed_by[row] = 0
    if _stuck_in(space, at) != FREE:
        at, free = _get_out(level, bodies, body, space, at, tuning.blockers)
        if not free:
            return start
        size = gather(level, bodies, body, near, subtract(at, margin), add(at, margin), tuning.blockers)
        space = Space(near, size, half, tuning.flattest_wall, len(bodies.ids))
        piece = _stuck_in(space, at)
        columns.squeezed_by[row] = bodies.ids[piece] if piece > NOBODY else 0

    if grounded:
        stop, velocity = walk_or_step(space, at, velocity, tuning.dt, tuning.step_height)
    else:
        stop, velocity = fly(space, at, move, velocity)

    columns.grounded[row] = stop.normal != NOTHING
    columns.carrier[row] = bodies.ids[stop.body] if NOBODY < stop.body < len(bodies.ids) else 0
    save(columns.carrier_at, row, 0, _place_of(bodies, columns.carrier[row], NOTHING))
    save(columns.velocity, row, 0, velocity)
    save(columns.pos, row, 0, add(feet, subtract(stop.at, start)))
    return stop.at


@inline_kernel
def _steer(columns: Columns, row: int, tuning: Tuning) -> tuple[Triple, Triple, bool]:
    """Apply the wish, the jump and gravity. Return the velocity, the move, and whether it is a walk."""
    dt, velocity, wish = tuning.dt, load(columns.velocity, row, 0), flat(load(columns.wish, row, 0))
    grounded, rise = columns.grounded[row] and velocity[1] <= 0, velocity[1]
    if wish != NOTHING:
        rate = tuning.acceleration if grounded else tuning.air_acceleration
    else:
        rate = tuning.friction if grounded else 0.0
    change = subtract(wish, flat(velocity))
    size = sqrt(dot(change, change))
    level = wish if size <= rate * dt else add(flat(velocity), scale(change, rate * dt / size))

    coyote = tuning.coyote_time if grounded else max(0.0, columns.coyote_left[row] - dt)
    if columns.jump_left[row] > 0 and (grounded or coyote > 0):
        grounded, rise, coyote, columns.jump_left[row] = False, tuning.jump_speed, 0.0, 0.0
    columns.coyote_left[row] = coyote
    columns.jump_left[row] = max(0.0, columns.jump_left[row] - dt)
    if grounded:
        return level, scale(level, dt), True
    fall = max(rise - tuning.gravity * dt, -tuning.terminal_speed)
    # Moving at the tick's mean speed makes a jump equally high at any tick rate.
    return (level[0], fall, level[2]), scale((level[0], (rise + fall) / 2, level[2]), dt), False


@inline_kernel
def _place_of(bodies: Bodies, mover: int, otherwise: Triple) -> Triple:
    """A corner of the first piece of the mover with this id."""
    for piece in range(len(bodies.ids) if mover != 0 else 0):
        if bodies.ids[piece] == mover:
            return load(bodies.boxes, piece, LOW)
    return otherwise


@inline_kernel
def _stuck_in(space: Space, at: Triple) -> int:
    """Characters that overlap each other are not stuck: they can walk apart."""
    for row in range(space.size):
        body: int = space.near.links[row, BODY]
        if body < space.pieces and way_out(space.near, row, at, pad(space.half, STUCK))[0] > 0:
            return body
    return FREE


@kernel
def _can_stand(level: Solids, bodies: Bodies, body: int, near: Solids, feet: Triple, tuning: Tuning) -> bool:
    half = tuning.width / 2, (tuning.height - tuning.crouch_height) / 2 + SKIN, tuning.width / 2
    head = add(feet, (0.0, (tuning.height + tuning.crouch_height) / 2, 0.0))
    for row in range(
        gather(level, bodies, body, near, subtract(head, half), add(head, half), tuning.blockers)
    ):
        if way_out(near, row, head, half)[0] > 0:
            return False
    return True


@kernel
def _get_out(
    level: Solids, bodies: Bodies, body: int, space: Space, at: Triple, layers: int
) -> tuple[Triple, bool]:
    """Leave the level's solids, then any movers. A mover's push is swept, so it goes through no wall."""
    near, half = space.near, space.half
    at, free = get_unstuck(level, at, half, layers)
    for piece in range(len(bodies.ids) if free else 0):
        depth, normal = way_out(Solids(bodies.boxes, bodies.links, near.planes), piece, at, pad(half, STUCK))
        if depth > 0 and bodies.links[piece, LAYERS] & layers != 0:
            margin = pad(half, depth + 2 * SKIN)
            size = gather(level, bodies, body, near, subtract(at, margin), add(at, margin), layers)
            while size > 0 and near.links[size - 1, BODY] >= len(bodies.ids):
                size -= 1  # other characters, which come last, do not hold it in the mover
            at = shove(
                Space(near, size, half, 1.0, len(bodies.ids)), at, scale(normal, depth + SKIN - STUCK)
            ).at
    return at, free


@kernel
def _turn(yaw: float, wish: Triple, most: float) -> float:
    if most == 0 or wish == NOTHING:
        return yaw
    heading = atan2(wish[0], wish[2])
    left = (heading - yaw + pi) % (2 * pi) - pi
    if abs(left) <= most:
        return heading
    return yaw + most if left > 0 else yaw - most
