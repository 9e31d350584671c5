"""Moves one upright box among the solids near it: sliding, stepping up, and getting unstuck."""

from math import sqrt
from typing import NamedTuple

from protocol.kernel import inline_kernel, kernel
from sim_proc.collision.nearby import BODY, NOBODY
from sim_proc.collision.trace import MISS, Solids, box_overlaps, push_from_level, sweep
from sim_proc.collision.vectors import (
    NOTHING,
    Triple,
    add,
    along_axis,
    cross,
    dot,
    flat,
    pad,
    reject,
    scale,
    subtract,
)

# A move stops a skin short of a solid, but is only refused within half of that. Between the two, it
# slides along a slope without rounding ever catching it.
SKIN = 1 / 1024
STUCK = SKIN / 2 + 1e-6
MAX_BOUNCES = 5
MAX_PUSHES = 8
SEARCH_STRIDE, SEARCH_STRIDES = 0.25, 32


class Space(NamedTuple):
    """What one character's step takes place in."""

    near: Solids
    size: int  # rows of `near` in use
    half: Triple
    flattest_wall: float  # a surface whose normal has at least this y can be stood on
    pieces: int  # bodies from this one on are characters


class Stop(NamedTuple):
    at: Triple
    fraction: float
    normal: Triple  # zero if nothing was met
    body: int


@kernel
def shove(space: Space, start: Triple, move: Triple) -> Stop:
    """Go along `move` until something is in the way."""
    half, end = pad(space.half, SKIN / 2), add(start, move)
    low = subtract((min(start[0], end[0]), min(start[1], end[1]), min(start[2], end[2])), half)
    high = add((max(start[0], end[0]), max(start[1], end[1]), max(start[2], end[2])), half)
    nearest, normal, body = MISS, NOTHING, NOBODY
    for row in range(space.size):
        if box_overlaps(space.near.boxes, row, low, high):
            fraction, facing = sweep(space.near, row, start, move, half)
            if fraction < nearest:
                nearest, normal, body = fraction, facing, space.near.links[row, BODY]
    if nearest == MISS:
        return Stop(end, 1.0, NOTHING, NOBODY)
    nearest = max(0.0, nearest + SKIN / 2 / dot(move, normal))
    return Stop(add(start, scale(move, nearest)), nearest, normal, body)


@kernel
def walk(space: Space, at: Triple, move: Triple, velocity: Triple) -> tuple[Triple, Triple, bool]:
    """Go over slopes and along walls. Return the place, the velocity, and whether a step might help."""
    last_wall, blocked = NOTHING, False
    for _ in range(MAX_BOUNCES):
        stop = shove(space, at, move)
        if stop.fraction == 1:
            return stop.at, velocity, blocked
        at, move, normal = stop.at, scale(move, 1 - stop.fraction), stop.normal
        if normal[1] >= space.flattest_wall:
            # Keep the heading and the speed: sliding would turn the walker across the slope.
            climb = move[0], -dot(flat(move), normal) / normal[1], move[2]
            if dot(climb, climb) == 0:
                break
            move = scale(climb, sqrt(dot(move, move) / dot(climb, climb)))
            continue
        blocked = blocked or stop.body < space.pieces
        wall = flat(normal)  # a steep slope is a wall, or it could be climbed
        if dot(wall, wall) < 1e-12:
            return at, NOTHING, blocked
        move = reject(flat(move), wall)
        if dot(move, last_wall) < -1e-12:
            return at, NOTHING, blocked
        if dot(velocity, wall) < 0:
            velocity = reject(velocity, wall)
        last_wall = wall
    return at, velocity, True


@inline_kernel
def walk_or_step(space: Space, at: Triple, velocity: Triple, dt: float, step: float) -> tuple[Stop, Triple]:
    """Walk, over a step if that gets further, and stay on the ground. The stop says what is underfoot."""
    move = scale(velocity, dt)
    end, slowed, blocked = walk(space, at, move, velocity)
    if blocked:
        raised = shove(space, at, (0.0, step + SKIN, 0.0)).at
        over, kept, _ = walk(space, raised, move, velocity)
        landing = shove(space, over, (0.0, at[1] - raised[1] - 2 * SKIN, 0.0))
        gain = dot(subtract(over, end), move)
        if landing.normal[1] >= space.flattest_wall and gain > 1e-6 * dot(move, move):
            return landing, kept
    below = shove(space, end, (0.0, -step - 2 * SKIN, 0.0))
    if below.normal[1] >= space.flattest_wall:
        return below, slowed
    return Stop(end, 1.0, NOTHING, NOBODY), slowed


@kernel
def fly(space: Space, at: Triple, move: Triple, velocity: Triple) -> tuple[Stop, Triple]:
    """Slide along walls and creases, until the move is done or lands. The stop says what is underfoot."""
    start, last = at, NOTHING
    for _ in range(MAX_BOUNCES):
        stop = shove(space, at, move)
        at, normal = stop.at, stop.normal
        if stop.fraction == 1:
            break
        if normal[1] >= space.flattest_wall:
            rest = scale(flat(move), 1 - stop.fraction)
            at, velocity, _blocked = walk(space, at, rest, flat(velocity))
            return Stop(at, stop.fraction, normal, stop.body), velocity
        falling, move = move[1] < 0, reject(scale(move, 1 - stop.fraction), normal)
        if dot(velocity, normal) < 0:
            velocity = reject(velocity, normal)
        crease = cross(last, normal)
        if dot(move, last) < -1e-12 and dot(crease, crease) > 1e-12:
            move = scale(crease, dot(move, crease) / dot(crease, crease))
            velocity = scale(crease, dot(velocity, crease) / dot(crease, crease))
            if falling and normal[1] + last[1] > 0.1 and at[1] + move[1] > start[1] - 1e-9:
                # Wedged between two steep slopes. That is ground, or there would be no jumping out.
                return Stop(at, 0.0, (0.0, 1.0, 0.0), NOBODY), flat(velocity)
        last = normal
    return Stop(at, 1.0, NOTHING, NOBODY), velocity


@kernel
def _pushed_free(level: Solids, at: Triple, half: Triple, layers: int) -> tuple[Triple, bool]:
    for _ in range(MAX_PUSHES):
        push = push_from_level(level, at, pad(half, STUCK), SKIN - STUCK, layers)
        if push == NOTHING:
            return at, True
        at = add(at, push)
    return at, False


@kernel
def get_unstuck(level: Solids, center: Triple, half: Triple, layers: int) -> tuple[Triple, bool]:
    """Find a free place near a box that is in the level's solids. Return it, and whether there is one."""
    at, free = _pushed_free(level, center, half, layers)
    # If the solids hand it back and forth, try from further and further away, but never through the floor.
    for stride in range(1, SEARCH_STRIDES + 1):
        for axis, sign in ((1, 1), (0, 1), (0, -1), (2, 1), (2, -1)):
            if free:
                return at, True
            further = add(center, along_axis(axis, sign * stride * SEARCH_STRIDE))
            at, free = _pushed_free(level, further, half, layers)
    return (at if free else center), free
