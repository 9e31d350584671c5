"""Fills the slots from the store's columns. A slot that rests and has not changed is left as it is."""

from math import inf, sqrt

from protocol.kernels.decorators import FloatRows, entry, inline_kernel, kernel
from sim_proc.collision.moves import SKIN
from sim_proc.collision.vectors import ZERO, Triple, add, dot, flat, length, pad, save, scale, subtract
from sim_proc.dynamics.columns import (
    BodyColumns,
    BodyKind,
    CharacterColumns,
    ObstacleColumns,
    Placing,
    PoseColumns,
    stamp_of,
)
from sim_proc.dynamics.geometry.algebra import (
    NO_MATRIX,
    UNCHECKED,
    UPRIGHT,
    absolute,
    add_scaled,
    apply,
    axes_of,
    blend,
    get,
    get_rotation,
    highest,
    inverted,
    limited,
    lowest,
    multiply,
    put,
    put_matrix,
    put_rotation,
    rotation_by,
)
from sim_proc.dynamics.geometry.parts import (
    BOX,
    CYLINDER,
    SPHERE,
    Part,
    bounds,
    get_part,
    placed,
    put_part,
)
from sim_proc.dynamics.geometry.polytopes import Polytopes
from sim_proc.dynamics.inertia import center_and_inertia, is_isotropic, mean_spin, usable_factors
from sim_proc.dynamics.slots import (
    ABSENT,
    ACCELERATION,
    AIRBORNE,
    ANGULAR_ACCELERATION,
    AWAKE,
    BLOCKERS,
    BODY,
    CENTER,
    CHARACTER,
    CLIMB,
    DAMPING,
    END_PART,
    FACTORS,
    FIRST_PART,
    FOOTING,
    FREE_SPIN,
    FREE_VELOCITY,
    FRICTION,
    GROUNDED,
    INERTIA,
    INVERSE_INERTIA,
    INVERSE_MASS,
    LAYER,
    MARGIN,
    MAX_SPEED,
    MAX_SPIN,
    MOVE,
    MOVING,
    NONE,
    OBSTACLE,
    OVERLAPS,
    POS,
    REACH,
    RESTED_IN,
    ROLE,
    ROTATION,
    SHAPE,
    SHIFT,
    SLEEPING,
    SPIN,
    START_SPIN,
    START_VELOCITY,
    STILL,
    STILL_TIME,
    SWING,
    TELEPORTS,
    TUMBLE,
    TURN,
    VELOCITY,
    Slots,
    index_of,
)
from sim_proc.maths.elementary import atan2
from sim_proc.maths.rotations import Rotation, conjugate, product, rotated, squared_length, unit, with_heading

KERNEL_OPTIONS = UNCHECKED

FARTHEST = 1e9  # metres
LARGEST_FACTOR = 1e5
LARGEST_SETTING = 1e6  # of a coefficient, a damping or a scale of gravity
LEAST_MASS, MOST_MASS = 1e-6, 1e12
STANDING = 0.01  # metres a second; a slower character wakes nothing
MOST_SAG = 0.03  # metres by which the solver's box may be above or below a character that stands on a body
UNTURNED = 0.0, 0.0, 0.0, 1.0

Pose = tuple[Triple, Rotation]
Box = tuple[Triple, Triple]


@inline_kernel
def _is_usable(pose: Pose, factors: Triple) -> bool:
    """Return whether a pose and a scale have no NaN, and nothing absurd."""
    is_near = dot(pose[0], pose[0]) < FARTHEST * FARTHEST
    return (
        is_near
        and 1e-6 < squared_length(pose[1]) < 1e6
        and dot(factors, factors) < LARGEST_FACTOR * LARGEST_FACTOR
    )


@inline_kernel
def _begin(slots: Slots, slot: int, role: int, parts: tuple[int, int], layers: tuple[int, int]) -> None:
    info = slots.info
    info[slot, ROLE] = role
    info[slot, FIRST_PART], info[slot, END_PART] = parts
    info[slot, LAYER], info[slot, BLOCKERS] = layers


@inline_kernel
def _place_parts(
    polytopes: Polytopes,
    library: FloatRows,
    shape: tuple[int, int],
    pose: Pose,
    factors: Triple,
    parts: FloatRows,
    first: int,
) -> Box:
    """Write a shape's parts into `parts` as they stand in the world, and return the box around them."""
    axes = axes_of(pose[1])
    low, high = (inf, inf, inf), (-inf, -inf, -inf)
    for row in range(shape[0], shape[1]):
        part = placed(get_part(library, row), pose[0], axes, factors)
        put_part(parts, first + row - shape[0], part)
        own_low, own_high = bounds(polytopes, part)
        low, high = lowest(low, own_low), highest(high, own_high)
    return low, high


@inline_kernel
def _set_motion(
    slots: Slots, slot: int, velocity: Triple, spin: Triple, acceleration: Triple, dt: float
) -> None:
    motion = slots.motion
    put(motion, slot, VELOCITY, velocity)
    put(motion, slot, SPIN, spin)
    put(motion, slot, SHIFT, ZERO)
    put(motion, slot, TURN, ZERO)
    put(motion, slot, FREE_VELOCITY, velocity)
    put(motion, slot, FREE_SPIN, spin)
    put(slots.data, slot, START_VELOCITY, velocity)
    put(slots.data, slot, START_SPIN, spin)
    put(slots.data, slot, ACCELERATION, acceleration)
    put(slots.data, slot, MOVE, scale(add_scaled(velocity, acceleration, dt), dt))


@inline_kernel
def _set_box(slots: Slots, slot: int, state: int, box: Box, swing: float) -> None:
    """Give a slot its state, and the box around its way. `swing` is the angle by which it may turn."""
    center, move = get(slots.data, slot, CENTER), get(slots.data, slot, MOVE)
    reach = length(highest(absolute(subtract(box[0], center)), absolute(subtract(box[1], center))))
    slots.data[slot, REACH] = reach
    slots.data[slot, SWING] = min(swing, 1.0) * reach
    margin = 0.5 * MARGIN + slots.data[slot, SWING]
    low, high = pad(add(box[0], lowest(move, ZERO)), -margin), pad(add(box[1], highest(move, ZERO)), margin)
    if state >= MOVING or low != get(slots.boxes, slot, 0) or high != get(slots.boxes, slot, 3):
        slots.is_in_tree[slot] = False
    put(slots.boxes, slot, 0, low)
    put(slots.boxes, slot, 3, high)
    slots.states[slot] = state


@inline_kernel
def _set_immovable(data: FloatRows, slot: int, center: Triple, pose: Pose) -> None:
    put(data, slot, CENTER, center)
    put(data, slot, POS, pose[0])
    put_rotation(data, slot, ROTATION, pose[1])
    data[slot, INVERSE_MASS] = 0.0
    put_matrix(data, slot, INVERSE_INERTIA, NO_MATRIX)
    put(data, slot, ANGULAR_ACCELERATION, ZERO)
    data[slot, DAMPING] = data[slot, DAMPING + 1] = data[slot, OVERLAPS] = 0.0


@kernel
def _spin_between(start: Rotation, end: Rotation, dt: float) -> Triple:
    x, y, z, w = product(end, conjugate(start))
    sine = sqrt(x * x + y * y + z * z)
    if start == end or sine == 0.0:
        return ZERO
    return scale((x, y, z), (2.0 if w >= 0.0 else -2.0) * atan2(sine, abs(w)) / (sine * dt))


@kernel
def _load_obstacle(
    slots: Slots,
    polytopes: Polytopes,
    library: FloatRows,
    last: PoseColumns,
    slot: int,
    id_: int,
    teleports: int,
    shape: tuple[int, int],
    first: int,
    placed_at: Pose,
    pose: Pose,
    factors: Triple,
    dt: float,
) -> None:
    """Load an obstacle at its last pose, with the velocities that take it to `pose` in this tick.

    One that is new or has jumped starts from `placed_at`, so that only its own velocities push anything.
    """
    data, info = slots.data, slots.info
    row = index_of(last.owner, len(last.owner), id_)
    start, has_jumped = placed_at, row == NONE or last.teleports[row] != teleports
    if not has_jumped and length(subtract(pose[0], get(last.pos, row, 0))) <= MAX_SPEED * dt:
        start = get(last.pos, row, 0), get_rotation(last.rotation, row, 0)
    elif not has_jumped:
        has_jumped = True
    state = MOVING if has_jumped or start != pose or get(last.factors, row, 0) != factors else STILL
    is_loaded = slots.ids[slot] == id_ and slots.states[slot] == STILL and info[slot, SHAPE] == shape[0]
    is_loaded = is_loaded and (get(data, slot, POS), get_rotation(data, slot, ROTATION)) == pose
    if not (
        state == STILL and is_loaded and get(data, slot, FACTORS) == factors and slots.stamps[slot] == first
    ):
        slots.ids[slot], slots.stamps[slot] = id_, first
        info[slot, SHAPE] = shape[0]
        put(data, slot, FACTORS, factors)
        _set_immovable(data, slot, start[0], pose)
        spin = _spin_between(start[1], pose[1], dt)
        _set_motion(slots, slot, scale(subtract(pose[0], start[0]), 1.0 / dt), spin, ZERO, dt)
        box = _place_parts(polytopes, library, shape, start, factors, slots.parts, first)
        _set_box(slots, slot, state, box, length(spin) * dt)
    info[slot, TELEPORTS] = teleports


@inline_kernel
def _canonical(pos: Triple, rotation: Rotation) -> Pose:
    """Return a pose as the store would keep it: with a rotation of length 1, and no negative zero."""
    x, y, z, w = unit(rotation)
    return pad(pos, 0.0), (x + 0.0, y + 0.0, z + 0.0, w + 0.0)


@entry
def load_obstacles(
    slots: Slots,
    polytopes: Polytopes,
    library: FloatRows,
    last: PoseColumns,
    columns: ObstacleColumns,
    placing: Placing,
    dt: float,
) -> int:
    """Load one kind of mover or shaped entity. Return the first row that is absurd or NaN, or NONE."""
    first = placing.first_part
    for row in range(len(columns.ids)):
        slot, shape = placing.first_slot + row, (columns.first_parts[row], columns.end_parts[row])
        pose, factors = (
            (get(columns.pos, row, 0), get_rotation(columns.rotation, row, 0)),
            get(columns.factors, row, 0),
        )
        if not _is_usable(pose, factors):
            return row
        end = first + shape[1] - shape[0]
        _begin(slots, slot, OBSTACLE, (first, end), (placing.layer, placing.blockers))
        put(slots.data, slot, FRICTION, (-1.0, 0.0, 0.0))
        slots.islands[slot] = 0
        if columns.solid[row] and end > first:
            id_, teleports, pose = columns.ids[row], columns.teleports[row], _canonical(pose[0], pose[1])
            _load_obstacle(
                slots,
                polytopes,
                library,
                last,
                slot,
                id_,
                teleports,
                shape,
                first,
                pose,
                pose,
                usable_factors(factors),
                dt,
            )
        else:
            slots.ids[slot], slots.states[slot], slots.is_in_tree[slot] = columns.ids[row], ABSENT, False
        first = end
    return NONE


@entry
def load_characters(
    slots: Slots, last: PoseColumns, columns: CharacterColumns, placing: Placing, gravity: Triple, dt: float
) -> int:
    """Load one kind of character, as boxes that cannot turn. Return the first row that is absurd, or NONE.

    Each has the velocity of its last move, and presses towards its `wish` with no more than its strength.
    """
    for row in range(len(columns.ids)):
        slot, first, feet = placing.first_slot + row, placing.first_part + row, get(columns.pos, row, 0)
        wish, own = flat(get(columns.wish, row, 0)), get(columns.velocity, row, 0)
        if not dot(feet, feet) + dot(wish, wish) + dot(own, own) < FARTHEST * FARTHEST:
            return row
        _begin(slots, slot, CHARACTER, (first, first + 1), (placing.layer, placing.blockers))
        slots.ids[slot], slots.islands[slot], slots.stamps[slot] = columns.ids[row], 0, -1.0
        slots.info[slot, TELEPORTS] = columns.teleports[row]
        if not columns.solid[row]:
            slots.states[slot], slots.is_in_tree[slot] = ABSENT, False
            continue
        before = index_of(last.owner, len(last.owner), columns.ids[row])
        is_known = before != NONE and last.teleports[before] == columns.teleports[row]
        velocity = scale(subtract(feet, get(last.pos, before, 0)), 1.0 / dt) if is_known else own
        is_still = is_known and length(velocity) < STANDING and wish == ZERO
        carried = get(columns.carried, row, 0) if columns.grounded[row] else ZERO
        # A step, a landing or a write to `pos` is a long move, and yet no great speed.
        along = limited(flat(subtract(velocity, carried)), 1.0 + length(own) + length(wish))
        rise = (
            min(max(velocity[1] - carried[1], -length(along)), length(along))
            if columns.grounded[row]
            else own[1]
        )
        velocity = limited(add(carried, (along[0], rise, along[2])), MAX_SPEED)
        is_still = is_still and length(velocity) < STANDING
        effort = limited(scale(subtract(wish, along), 1.0 / dt), columns.strength / columns.mass)
        acceleration = gravity if columns.grounded[row] else ZERO
        if wish != ZERO:
            acceleration = add(acceleration, effort)
        height = columns.crouch_height if columns.crouched[row] else columns.height
        half = 0.5 * columns.width, 0.5 * height, 0.5 * columns.width
        center = feet[0], feet[1] + half[1], feet[2]
        is_idle = is_known and columns.grounded[row] and wish == ZERO and length(own) < STANDING
        if is_idle and last.is_borne[before] and abs(last.height[before] - center[1]) < MOST_SAG:
            center, rise = (center[0], last.height[before], center[2]), 0.0
            velocity = velocity[0], last.rise[before], velocity[2]
        half = pad(half, SKIN)  # the gap that the controller keeps, through which its weight would fall
        put_part(slots.parts, first, Part(BOX, center, UPRIGHT, half, 0.0, 0))
        _set_immovable(slots.data, slot, center, (pad(feet, 0.0), UNTURNED))
        slots.data[slot, INVERSE_MASS] = 1.0 / columns.mass
        put(slots.data, slot, FRICTION, ZERO)
        _set_motion(slots, slot, velocity, ZERO, acceleration, dt)
        put(slots.data, slot, FACTORS, half)
        slots.data[slot, CLIMB] = rise
        slots.info[slot, FOOTING] = GROUNDED if columns.grounded[row] else AIRBORNE
        is_still = is_still and get(last.factors, before, 0) == half
        state = STILL if is_still else MOVING
        _set_box(slots, slot, state, (subtract(center, half), add(center, half)), 0.0)
    return NONE


@inline_kernel
def _are_settings_usable(columns: BodyColumns, row: int) -> bool:
    drives = add(absolute(get(columns.force, row, 0)), absolute(get(columns.torque, row, 0)))
    speeds = add(absolute(get(columns.velocity, row, 0)), absolute(get(columns.angular_velocity, row, 0)))
    surface = columns.friction[row], columns.restitution[row], columns.rolling_resistance[row]
    others = columns.damping[row], columns.angular_damping[row], abs(columns.gravity_scale[row])
    total = dot(surface, surface) + dot(others, others) + 1e-24 * (dot(drives, drives) + dot(speeds, speeds))
    is_positive = min(lowest(surface, others)) >= 0.0 and LEAST_MASS <= columns.mass[row] <= MOST_MASS
    return bool(
        is_positive and total <= 6.0 * LARGEST_SETTING * LARGEST_SETTING and abs(columns.yaw[row]) < FARTHEST
    )


@inline_kernel
def _swinging_spin(slots: Slots, slot: int, spin: Triple) -> Triple:
    """Return the part of a body's spin that can bring its surface nearer to anything."""
    first = slots.info[slot, FIRST_PART]
    part = get_part(slots.parts, first)
    if (
        slots.info[slot, END_PART] > first + 1
        or part.form > CYLINDER
        or part.center != get(slots.data, slot, CENTER)
    ):
        return spin
    return ZERO if part.form == SPHERE else add_scaled(spin, part.axes[1], -dot(spin, part.axes[1]))


@inline_kernel
def _load_dynamic(
    slots: Slots,
    polytopes: Polytopes,
    columns: BodyColumns,
    kind: BodyKind,
    row: int,
    slot: int,
    pose: Pose,
    factors: Triple,
    box: Box,
    gravity: Triple,
    dt: float,
) -> None:
    data, mass = slots.data, columns.mass[row]
    center, inertia = center_and_inertia(
        polytopes, slots.parts, slots.info[slot, FIRST_PART], slots.info[slot, END_PART]
    )
    if kind.has_center:
        center = add(pose[0], rotated(pose[1], multiply(kind.center, factors)))
    inverse = blend(NO_MATRIX, inverted(inertia), 1.0 / mass)
    inertia = blend(NO_MATRIX, inertia, mass)
    put(data, slot, CENTER, center)
    put(data, slot, POS, pose[0])
    put_rotation(data, slot, ROTATION, pose[1])
    data[slot, INVERSE_MASS] = 1.0 / mass
    put_matrix(data, slot, INVERSE_INERTIA, inverse)
    put_matrix(data, slot, INERTIA, inertia)
    data[slot, DAMPING], data[slot, DAMPING + 1] = columns.damping[row], columns.angular_damping[row]
    data[slot, STILL_TIME] = (
        -inf if not kind.sleeps else columns.still[row] if columns.island[row] == 0 else 0.0
    )
    spin = limited(get(columns.angular_velocity, row, 0), MAX_SPIN)
    mean = spin if is_isotropic(inertia) else mean_spin(inertia, inverse, spin, dt)
    put(data, slot, TUMBLE, subtract(mean, spin))
    put(
        data,
        slot,
        ANGULAR_ACCELERATION,
        limited(apply(inverse, get(columns.torque, row, 0)), 2.0 * MAX_SPIN / dt),
    )
    acceleration = add_scaled(
        scale(gravity, columns.gravity_scale[row]), get(columns.force, row, 0), 1.0 / mass
    )
    velocity = limited(get(columns.velocity, row, 0), MAX_SPEED)
    _set_motion(slots, slot, velocity, mean, limited(acceleration, 2.0 * MAX_SPEED / dt), dt)
    state = SLEEPING if columns.asleep[row] else AWAKE
    _set_box(slots, slot, state, box, length(_swinging_spin(slots, slot, mean)) * dt)


@entry
def load_bodies(
    slots: Slots,
    polytopes: Polytopes,
    library: FloatRows,
    last: PoseColumns,
    columns: BodyColumns,
    kind: BodyKind,
    placing: Placing,
    is_unwritten: bool,
    gravity: Triple,
    dt: float,
) -> int:
    """Load one kind of rigid body, and wake those that the game has changed. Return a bad row, or NONE."""
    shape = kind.first_part, kind.end_part
    for row in range(len(columns.ids)):
        if is_unwritten and columns.asleep[row] and slots.states[placing.first_slot + row] == SLEEPING:
            continue
        slot, id_, group = placing.first_slot + row, columns.ids[row], slots.groups[placing.first_slot + row]
        is_obstacle = columns.kinematic[row] or group not in (0, id_)
        slots.islands[slot] = columns.island[row]
        stamp = stamp_of(columns, row) if columns.asleep[row] else 0.0
        if columns.asleep[row] and (
            is_obstacle or (columns.island[row] != 0 and stamp != columns.stamp[row])
        ):
            columns.asleep[row] = False
        is_loaded = slots.ids[slot] == id_ and slots.states[slot] == SLEEPING and slots.stamps[slot] == stamp
        if columns.asleep[row] and is_loaded and columns.island[row] != 0:
            continue
        pose = get(columns.pos, row, 0), get_rotation(columns.rotation, row, 0)
        factors = scale(get(columns.stretch, row, 0), columns.scale[row])
        if not (_is_usable(pose, factors) and _are_settings_usable(columns, row)):
            return row
        if columns.island[row] != 0:
            put(slots.data, slot, RESTED_IN, get(columns.low, row, 0))
            put(slots.data, slot, RESTED_IN + 3, get(columns.high, row, 0))
        if columns.yaw[row] != columns.agreed_yaw[row]:
            pose = pose[0], with_heading(unit(pose[1]), columns.yaw[row])
        pose, factors = _canonical(pose[0], pose[1]), usable_factors(factors)
        first = placing.first_part + row * (shape[1] - shape[0])
        layers = (placing.layer, placing.blockers) if columns.solid[row] else (0, 0)
        _begin(slots, slot, OBSTACLE if is_obstacle else BODY, (first, first + shape[1] - shape[0]), layers)
        surface = columns.friction[row], min(columns.restitution[row], 1.0), columns.rolling_resistance[row]
        put(slots.data, slot, FRICTION, surface)
        if is_obstacle:
            placed_at = pose
            if group in (0, id_):
                turn = rotation_by(scale(limited(get(columns.angular_velocity, row, 0), MAX_SPIN), dt))
                pos = add_scaled(pose[0], limited(get(columns.velocity, row, 0), MAX_SPEED), dt)
                pose = _canonical(pos, product(turn, pose[1]))
            # A teleport and a change of `solid` both change this number, and so wake its neighbours.
            teleports = 2 * columns.teleports[row] + (0 if columns.solid[row] else 1)
            _load_obstacle(
                slots,
                polytopes,
                library,
                last,
                slot,
                id_,
                teleports,
                shape,
                first,
                placed_at,
                pose,
                factors,
                dt,
            )
            continue
        box = _place_parts(polytopes, library, shape, pose, factors, slots.parts, first)
        if columns.asleep[row] and columns.island[row] == 0:  # the game has put it to sleep
            put(columns.velocity, row, 0, ZERO)
            put(columns.angular_velocity, row, 0, ZERO)
            columns.island[row] = slots.islands[slot] = id_
            columns.stamp[row] = stamp = stamp_of(columns, row)
            save(columns.low, row, 0, pad(box[0], -0.5 * MARGIN))
            save(columns.high, row, 0, pad(box[1], 0.5 * MARGIN))
        _load_dynamic(slots, polytopes, columns, kind, row, slot, pose, factors, box, gravity, dt)
        slots.ids[slot], slots.stamps[slot] = id_, stamp
    return NONE
