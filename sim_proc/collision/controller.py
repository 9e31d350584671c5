"""The character controller: one tick of walking, jumping and falling for every row of a kind."""

from math import pi, sqrt
from typing import NamedTuple

from protocol.kernels.decorators import Flags, FloatRows, Floats, Ints, entry, inline_kernel, kernel
from sim_proc.collision.momentum import after_push, after_walls, along_slope, gradient, shared_part
from sim_proc.collision.moves import (
    SKIN,
    STUCK,
    WEDGE_PROBE,
    MoveResult,
    MoveSpace,
    get_unstuck,
    move_in_air,
    move_until_hit,
    walk_or_step,
)
from sim_proc.collision.nearby import (
    BODY,
    NOBODY,
    Bodies,
    blocks,
    gather,
    piece_of,
    place_in_grid,
    remove_from_grid,
)
from sim_proc.collision.separation import CharacterBody, overlaps_another, separate
from sim_proc.collision.trace import LAYERS, LOW, Solids, box_overlaps, penetration
from sim_proc.collision.vectors import (
    ZERO,
    Triple,
    add,
    dot,
    flat,
    length,
    load,
    pad,
    save,
    scale,
    subtract,
)
from sim_proc.maths.elementary import atan2

FASTEST = 1e6  # metres a second
FREE = -2  # in place of a body, for a character that is stuck in nothing
TELEPORT_GAIN = 20.0  # metres a second; a mover that gains more in one tick did not travel, but was put there
FASTEST_MOVER = 1e4  # metres a second, for the same test
LIP_MARGIN, LIP_DEPTH = 0.02, 0.05  # metres; ground that is this far past a crest must be so much lower


class Tuning(NamedTuple):
    """How one kind of character moves: its `tc.Body`, with what is derived from that and the level.

    Lengths are in metres and times in seconds. A field that `tc.Body` has too means what it means there.
    """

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
    min_ground_y: float  # the least y of a normal that counts as ground: the cosine of the steepest slope
    coyote_time: float
    turn_speed: float
    blockers: int  # layers
    platform_momentum: bool
    ramp_momentum: bool
    rests_in_corners: bool
    separation_speed: float
    swept_triggers: bool
    steps_aside: bool


class CharacterColumns(NamedTuple):
    """The store's columns for one kind of character, which the controller changes in place."""

    pos: FloatRows  # of the feet
    velocity: FloatRows
    wish: FloatRows  # the horizontal velocity that it wants on this tick
    yaw: Floats
    grounded: Flags
    coyote_left: Floats  # seconds for which it may still jump after leaving the ground
    jump_left: Floats  # seconds for which a jump that was asked for stays buffered
    carrier: Ints  # the id of the mover or shape that it stands on, or 0
    carrier_at: FloatRows  # the low corner of that mover's first piece, on the last tick; see `riding.py`
    crouching: Flags  # whether it wants to crouch on this tick
    crouched: Flags
    squeezed_by: Ints  # the id of a mover or shape that it cannot get out of, or 0
    carried: FloatRows  # the velocity of the ground that it last stood on
    inherited: FloatRows  # the part of its velocity in the air that came from a mover
    flown: FloatRows  # its horizontal velocity as the last tick left it, to notice when the game sets another
    slope: FloatRows  # the gradient of its ground
    came_from: FloatRows  # the start and the end of its last move, for swept triggers
    came_to: FloatRows


@entry
def move_characters(
    level: Solids,
    bodies: Bodies,
    blockers: Ints,
    near: Solids,
    first_body: int,
    columns: CharacterColumns,
    tuning: Tuning,
) -> int:
    """Move each character of one kind by one tick, in the order of their rows.

    Stop at the first row whose velocity or wish is absurd or not a number, and return it, or else NOBODY.

    `blockers` holds, for each character among the bodies, the layers that block it.
    """
    for row in range(len(columns.pos)):
        velocity = load(columns.velocity, row, 0)
        wish = flat(load(columns.wish, row, 0))
        if not dot(velocity, velocity) + dot(wish, wish) < FASTEST * FASTEST:
            return row
        body = first_body + row
        remove_from_grid(bodies, body)
        if columns.crouching[row]:
            columns.crouched[row] = True
        elif columns.crouched[row]:
            feet = load(columns.pos, row, 0)
            columns.crouched[row] = not _can_stand(level, bodies, body, near, feet, tuning)
        columns.crouching[row] = False
        height = tuning.crouch_height if columns.crouched[row] else tuning.height
        half = tuning.width / 2, height / 2, tuning.width / 2
        character = CharacterBody(body, bodies.links[body, LAYERS], blockers)
        if tuning.swept_triggers:
            save(columns.came_from, row, 0, load(columns.pos, row, 0))
        center = _move(level, bodies, character, near, columns, row, tuning, half)
        if tuning.swept_triggers:
            save(columns.came_to, row, 0, load(columns.pos, row, 0))
        place_in_grid(bodies, body, center, half)
        columns.yaw[row] = _turn(columns.yaw[row], wish, tuning.turn_speed * tuning.dt)
        save(columns.wish, row, 0, ZERO)
    return NOBODY


@inline_kernel
def _move(
    level: Solids,
    bodies: Bodies,
    character: CharacterBody,
    near: Solids,
    columns: CharacterColumns,
    row: int,
    tuning: Tuning,
    half: Triple,
) -> Triple:
    """Move one character by one tick, and return the new centre of its box."""
    body = character.body
    feet = load(columns.pos, row, 0)
    stood = columns.grounded[row]
    start = at = add(feet, (0.0, half[1], 0.0))
    carry = _carry(bodies, columns, row)
    inherited = _inherited(columns, row, carry, tuning.dt)
    velocity, move, grounded = _steer(columns, row, tuning, inherited)
    reach = sqrt(dot(move, move)) + sqrt(dot(carry, carry)) + 4 * SKIN + WEDGE_PROBE
    margin = add(half, (reach, reach + tuning.step_height, reach))

    # Ride the mover underfoot.
    space = _space_around(level, bodies, body, near, at, half, margin, tuning)
    if carry != ZERO:
        at = move_until_hit(space, at, carry).at
    carried = ZERO
    if stood and (tuning.platform_momentum or tuning.swept_triggers):
        carried = _ride(bodies, columns, row, tuning, subtract(at, start))

    # Get out of whatever it overlaps: solids first, and then other characters.
    columns.squeezed_by[row] = 0
    stuck_in = _stuck_in(space, at)
    if stuck_in != FREE:
        stuck_at = at
        at, free = _get_out(level, bodies, body, space, at, tuning.blockers)
        if not free:
            return start
        space = _space_around(level, bodies, body, near, at, half, margin, tuning)
        piece = _stuck_in(space, at)
        columns.squeezed_by[row] = bodies.ids[piece] if piece > NOBODY else 0
        if tuning.platform_momentum and not stood and stuck_in > NOBODY:
            move, grounded = after_push(move, subtract(at, stuck_at), tuning.min_ground_y)
            velocity = flat(velocity) if grounded else velocity
    separation = tuning.separation_speed * tuning.dt if stood or tuning.gravity == 0 else 0.0
    if separation > 0 and overlaps_another(space, at, character):
        space = _space_around(level, bodies, body, near, at, half, pad(margin, separation), tuning)
        at = separate(space, at, character, separation, tuning.step_height, stood)

    # Make its own move, on the ground or through the air.
    steered = velocity
    if grounded:
        stop, velocity, top, climbed = walk_or_step(space, at, velocity, tuning.dt, tuning.step_height)
        slope = load(columns.slope, row, 0) if climbed == ZERO else gradient(climbed)
        if tuning.ramp_momentum and slope != ZERO and tuning.gravity > 0:
            was_ground = stop.normal != ZERO
            stop, velocity = _leave_slope(level, bodies, body, space, tuning, stop, top, velocity, slope)
            if was_ground and stop.normal == ZERO:  # it may still jump while its box is over the lip
                columns.coyote_left[row] += min(tuning.coyote_time, tuning.width / length(velocity))
    else:
        stop, velocity = move_in_air(space, at, move, velocity, inherited)

    # Keep or lose the velocity that came from a mover.
    if tuning.platform_momentum:
        if stood and stop.normal == ZERO:  # it leaves its ground, and takes that velocity along
            save(columns.carried, row, 0, carried)
            velocity = add(velocity, carried)
            inherited = flat(carried)
        elif inherited != ZERO:
            inherited = after_walls(inherited, steered, velocity)
        if inherited != ZERO or load(columns.inherited, row, 0) != ZERO:
            save(columns.inherited, row, 0, inherited)
            save(columns.flown, row, 0, ZERO if inherited == ZERO else flat(velocity))
    _record_ground(bodies, columns, row, tuning, stop)
    save(columns.velocity, row, 0, velocity)
    save(columns.pos, row, 0, add(feet, subtract(stop.at, start)))
    return stop.at


@inline_kernel
def _record_ground(
    bodies: Bodies, columns: CharacterColumns, row: int, tuning: Tuning, stop: MoveResult
) -> None:
    """Record what a character stands on, for the next tick."""
    columns.grounded[row] = stop.normal != ZERO
    columns.carrier[row] = bodies.ids[stop.body] if NOBODY < stop.body < len(bodies.ids) else 0
    piece = piece_of(bodies, columns.carrier[row])
    save(columns.carrier_at, row, 0, ZERO if piece == NOBODY else load(bodies.boxes, piece, LOW))
    if tuning.ramp_momentum:
        save(columns.slope, row, 0, gradient(stop.normal))


@inline_kernel
def _space_around(
    level: Solids,
    bodies: Bodies,
    body: int,
    near: Solids,
    at: Triple,
    half: Triple,
    margin: Triple,
    tuning: Tuning,
) -> MoveSpace:
    """Gather the solids within `margin` of a place. This overwrites `near`."""
    size = gather(level, bodies, body, near, subtract(at, margin), add(at, margin), tuning.blockers)
    return MoveSpace(near, size, half, tuning.min_ground_y, len(bodies.ids), tuning.rests_in_corners)


@inline_kernel
def _carry(bodies: Bodies, columns: CharacterColumns, row: int) -> Triple:
    """Return how far the mover under a character has gone since the last tick."""
    piece = piece_of(bodies, columns.carrier[row])
    if piece == NOBODY:
        return ZERO
    return subtract(load(bodies.boxes, piece, LOW), load(columns.carrier_at, row, 0))


@inline_kernel
def _ride(bodies: Bodies, columns: CharacterColumns, row: int, tuning: Tuning, way: Triple) -> Triple:
    """Return the velocity of a character's ground, which has just carried it by `way`.

    A mover that was despawned, or put somewhere else, counts as going on as it did.
    """
    if columns.carrier[row] == 0:
        save(columns.carried, row, 0, ZERO)
        return ZERO
    velocity = scale(way, 1 / tuning.dt)
    before = load(columns.carried, row, 0)
    if way == ZERO and piece_of(bodies, columns.carrier[row]) == NOBODY:
        return before
    if length(velocity) < FASTEST_MOVER:
        save(columns.carried, row, 0, velocity)
        if length(velocity) < length(before) + TELEPORT_GAIN:
            return velocity
    if tuning.swept_triggers:
        save(columns.came_from, row, 0, add(load(columns.pos, row, 0), way))
    return before


@inline_kernel
def _inherited(columns: CharacterColumns, row: int, carry: Triple, dt: float) -> Triple:
    """Return the part of a character's velocity that came from a mover.

    That ends when the game sets another horizontal velocity, and on the tick after a landing. The speed that
    the new ground has too is then taken off, and friction deals with the rest.
    """
    inherited = load(columns.inherited, row, 0)
    if inherited == ZERO:
        return ZERO
    velocity = load(columns.velocity, row, 0)
    if flat(velocity) != load(columns.flown, row, 0):
        return ZERO
    if columns.grounded[row]:
        save(columns.velocity, row, 0, subtract(velocity, shared_part(inherited, scale(carry, 1 / dt))))
        return ZERO
    return inherited


@kernel
def _leave_slope(
    level: Solids,
    bodies: Bodies,
    body: int,
    space: MoveSpace,
    tuning: Tuning,
    stop: MoveResult,
    top: Triple,
    velocity: Triple,
    slope: Triple,
) -> tuple[MoveResult, Triple]:
    """Return the stop and the velocity of a walk on a slope, which may have ended in the air.

    The walk reached `top`, and went down from there to `stop`. A box would stay level on a ramp's lip
    for its whole width, so it takes off at the crest, if there is no ground beyond.
    """
    flight = along_slope(velocity, slope)
    if stop.normal == ZERO:
        return stop, flight
    lift = flight[1] - max(0.0, along_slope(velocity, gradient(stop.normal))[1])
    overshoot = top[1] - stop.at[1]
    apex = lift * lift / (2 * tuning.gravity)  # how far above the crest it would fly: h = v² / 2g
    if lift <= 0 or apex <= max(overshoot, SKIN):
        return stop, velocity
    if apex < tuning.height / 2:  # or else no ground could hold it
        uphill = scale(slope, 1 / length(slope))
        past = tuning.width * (abs(uphill[0]) + abs(uphill[2])) + LIP_MARGIN - overshoot / length(slope)
        feet = add(subtract(stop.at, (0.0, space.half[1], 0.0)), scale(uphill, past))
        half = space.half[0], max(LIP_DEPTH, tuning.step_height - apex), space.half[2]
        if not _has_room(level, bodies, body, space.near, feet, half, tuning.blockers):
            return stop, velocity
    # Having risen by `overshoot` already, it has the speed v'² = v² - 2 g h left.
    rise = sqrt(max(0.0, flight[1] * flight[1] - 2 * tuning.gravity * overshoot))
    return MoveResult(top, 1.0, ZERO, NOBODY), (flight[0], rise, flight[2])


@inline_kernel
def _steer(
    columns: CharacterColumns, row: int, tuning: Tuning, inherited: Triple
) -> tuple[Triple, Triple, bool]:
    """Apply the wish, the jump and gravity. Return the velocity, the move, and whether it is a walk."""
    dt = tuning.dt
    velocity = load(columns.velocity, row, 0)
    wish = flat(load(columns.wish, row, 0))
    grounded = columns.grounded[row] and velocity[1] <= 0
    rise = velocity[1]
    if wish != ZERO:
        rate = tuning.acceleration if grounded else tuning.air_acceleration
    else:
        rate = tuning.friction if grounded else 0.0
    target = add(wish, inherited)
    change = subtract(target, flat(velocity))
    size = sqrt(dot(change, change))
    horizontal = target if size <= rate * dt else add(flat(velocity), scale(change, rate * dt / size))

    coyote = tuning.coyote_time if grounded else max(0.0, columns.coyote_left[row] - dt)
    if columns.jump_left[row] > 0 and (grounded or coyote > 0):
        jump = tuning.jump_speed
        if tuning.platform_momentum and not columns.grounded[row]:  # it has just walked off its ground
            jump += columns.carried[row, 1]
        rise = max(rise, jump) if tuning.ramp_momentum else jump
        grounded = False
        coyote = 0.0
        columns.jump_left[row] = 0.0
    columns.coyote_left[row] = coyote
    columns.jump_left[row] = max(0.0, columns.jump_left[row] - dt)
    if grounded:
        return horizontal, scale(horizontal, dt), True
    fall = max(rise - tuning.gravity * dt, -tuning.terminal_speed)
    # Moving at the tick's mean speed makes a jump equally high at any tick rate.
    mean = horizontal[0], (rise + fall) / 2, horizontal[2]
    return (horizontal[0], fall, horizontal[2]), scale(mean, dt), False


@inline_kernel
def _stuck_in(space: MoveSpace, at: Triple) -> int:
    """Return the body that a box is stuck in, NOBODY if that is the level, or FREE.

    Characters that overlap each other are not stuck: `separate` moves them apart.
    """
    around = pad(space.half, 1.25 * STUCK)  # a quick test, which passes over what it only stands on
    low, high = subtract(at, around), add(at, around)
    for row in range(space.size):
        body: int = space.near.links[row, BODY]
        if body >= space.pieces:  # characters come last
            break
        if not box_overlaps(space.near.boxes, row, low, high):
            continue
        if penetration(space.near, row, at, pad(space.half, STUCK))[0] > 0:
            return body
    return FREE


@kernel
def _can_stand(level: Solids, bodies: Bodies, body: int, near: Solids, feet: Triple, tuning: Tuning) -> bool:
    """Return whether a crouched character has room above it to stand up."""
    half = tuning.width / 2, (tuning.height - tuning.crouch_height) / 2 + SKIN, tuning.width / 2
    head = add(feet, (0.0, (tuning.height + tuning.crouch_height) / 2, 0.0))
    return _has_room(level, bodies, body, near, head, half, tuning.blockers)


@kernel
def _has_room(
    level: Solids, bodies: Bodies, body: int, near: Solids, center: Triple, half: Triple, layers: int
) -> bool:
    """Return whether a box is free of all solids on these layers. This overwrites `near`."""
    for row in range(gather(level, bodies, body, near, subtract(center, half), add(center, half), layers)):
        if penetration(near, row, center, half)[0] > 0:
            return False
    return True


@kernel
def _get_out(
    level: Solids, bodies: Bodies, body: int, space: MoveSpace, at: Triple, layers: int
) -> tuple[Triple, bool]:
    """Push a box out of the level's solids, and then out of movers.

    Return its place, and whether it is free of the level. A mover's push is swept, so it goes through no
    wall.
    """
    near, half = space.near, space.half
    at, free = get_unstuck(level, at, half, layers)
    if not free:
        return at, False
    for piece in range(len(bodies.ids)):
        depth, normal = penetration(
            Solids(bodies.boxes, bodies.links, near.planes), piece, at, pad(half, STUCK)
        )
        if depth > 0 and blocks(bodies, piece, body, layers):
            margin = pad(half, depth + 2 * SKIN)
            size = gather(level, bodies, body, near, subtract(at, margin), add(at, margin), layers)
            while size > 0 and near.links[size - 1, BODY] >= len(bodies.ids):
                size -= 1  # other characters, which come last, do not hold it in the mover
            solids = MoveSpace(near, size, half, 1.0, len(bodies.ids), False)
            at = move_until_hit(solids, at, scale(normal, depth + SKIN - STUCK)).at
    return at, True


@kernel
def _turn(yaw: float, wish: Triple, most: float) -> float:
    """Return the yaw turned towards the wish the shorter way round, by at most `most` radians."""
    if most == 0 or wish == ZERO:
        return yaw
    heading = atan2(wish[0], wish[2])
    left = (heading - yaw + pi) % (2 * pi) - pi
    if abs(left) <= most:
        return heading
    return yaw + most if left > 0 else yaw - most
