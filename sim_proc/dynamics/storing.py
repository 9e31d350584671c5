"""Puts what a tick has done to the slots back into the store's columns."""

from protocol.kernels.decorators import FloatRows, IntRows, Ints, entry, inline_kernel, kernel
from sim_proc.collision.trace import LAYERS, SKIP, Solids, sweep
from sim_proc.collision.vectors import ZERO, Triple, add, dot, flat, pad, save, scale, subtract
from sim_proc.dynamics.columns import BodyColumns, PoseColumns, stamp_of
from sim_proc.dynamics.geometry.algebra import (
    UNCHECKED,
    add_scaled,
    get,
    get_matrix,
    get_rotation,
    highest,
    limited,
    lowest,
    normalized,
    overlaps,
    put,
    put_rotation,
    rotation_by,
)
from sim_proc.dynamics.geometry.parts import get_part, inner_radius
from sim_proc.dynamics.geometry.polytopes import Polytopes
from sim_proc.dynamics.inertia import final_spin, is_isotropic
from sim_proc.dynamics.manifolds import ID_A, ID_B, IMPULSE, LAST_NORMAL
from sim_proc.dynamics.slots import (
    ABSENT,
    AWAKE,
    BLOCKERS,
    CENTER,
    CHARACTER,
    FACTORS,
    FIRST_PART,
    FOOTING,
    INERTIA,
    INVERSE_INERTIA,
    MAX_SPEED,
    MAX_SPIN,
    NONE,
    ON_BODY,
    POS,
    ROLE,
    ROTATION,
    SHIFT,
    SIDEWAYS,
    SLEEPING,
    SPIN,
    STILL_TIME,
    TELEPORTS,
    TUMBLE,
    TURN,
    VELOCITY,
    Slots,
    index_of,
)
from sim_proc.maths.rotations import product, rotated, unit, yaw_for

KERNEL_OPTIONS = UNCHECKED

CORE = 0.4  # of a body's inner radius: the half extent of a box that never goes into the level


@kernel
def _free_share(level: Solids, start: Triple, move: Triple, half: float, layers: int) -> float:
    """Return the share of a move that a small cube can make before it meets the level."""
    low, high = pad(add(start, lowest(move, ZERO)), -half), pad(add(start, highest(move, ZERO)), half)
    share, node = 1.0, 0
    while node < len(level.boxes):
        is_hit = overlaps(level.boxes, node, low, high)
        if is_hit and level.links[node, LAYERS] & layers != 0:
            share = min(share, sweep(level, node, start, move, (half, half, half))[0])
        node = node + 1 if is_hit else level.links[node, SKIP]
    return share


@entry
def stop_at_walls(slots: Slots, polytopes: Polytopes, level: Solids, moving: Ints) -> None:
    """Shorten each long move that goes through the level, as one may if a blow in this tick has sent it."""
    for slot in moving:
        if slots.states[slot] == AWAKE:
            part, move = get_part(slots.parts, slots.info[slot, FIRST_PART]), get(slots.motion, slot, SHIFT)
            half = CORE * inner_radius(polytopes, part)
            if dot(move, move) > half * half:
                share = _free_share(level, part.center, move, half, slots.info[slot, BLOCKERS])
                put(slots.motion, slot, SHIFT, scale(move, share * (1.0 if share == 1.0 else 0.999)))


@inline_kernel
def _store_motion(slots: Slots, columns: BodyColumns, row: int, slot: int) -> None:
    data, motion = slots.data, slots.motion
    is_asleep = slots.islands[slot] != 0
    if is_asleep:  # it stays where it was, so that what is attached to it does not move again and wake it
        put(motion, slot, SHIFT, ZERO)
        put(motion, slot, TURN, ZERO)
    turn, offset = (
        rotation_by(get(motion, slot, TURN)),
        subtract(get(data, slot, POS), get(data, slot, CENTER)),
    )
    save(
        columns.pos,
        row,
        0,
        add(add(get(data, slot, POS), get(motion, slot, SHIFT)), subtract(rotated(turn, offset), offset)),
    )
    put_rotation(columns.rotation, row, 0, unit(product(turn, get_rotation(data, slot, ROTATION))))
    spin, inertia = get(motion, slot, SPIN), get_matrix(data, slot, INERTIA)
    if not is_isotropic(inertia):
        spin = subtract(spin, get(data, slot, TUMBLE))
        spin = final_spin(inertia, get_matrix(data, slot, INVERSE_INERTIA), spin, get(motion, slot, TURN))
    save(columns.velocity, row, 0, ZERO if is_asleep else limited(get(motion, slot, VELOCITY), MAX_SPEED))
    save(columns.angular_velocity, row, 0, ZERO if is_asleep else limited(spin, MAX_SPIN))
    columns.still[row] = 0.0 if is_asleep else max(data[slot, STILL_TIME], 0.0) + 0.0
    columns.asleep[row], columns.island[row] = is_asleep, slots.islands[slot]
    save(columns.low, row, 0, get(slots.boxes, slot, 0) if is_asleep else ZERO)
    save(columns.high, row, 0, get(slots.boxes, slot, 3) if is_asleep else ZERO)


@entry
def store_bodies(slots: Slots, columns: BodyColumns, first_slot: int) -> None:
    """Put back the poses and velocities of one kind's bodies that do not sleep, and clear their forces."""
    for row in range(len(columns.ids)):
        slot = first_slot + row
        if slots.states[slot] == SLEEPING:
            continue
        if slots.states[slot] == AWAKE:
            _store_motion(slots, columns, row, slot)
        else:
            save(columns.pos, row, 0, get(slots.data, slot, POS))
            put_rotation(columns.rotation, row, 0, get_rotation(slots.data, slot, ROTATION))
            columns.island[row] = 0
        columns.yaw[row] = columns.agreed_yaw[row] = yaw_for(
            get_rotation(columns.rotation, row, 0), columns.yaw[row]
        )
        put(columns.force, row, 0, ZERO)
        put(columns.torque, row, 0, ZERO)
        columns.stamp[row] = stamp_of(columns, row) if columns.asleep[row] else 0.0


@entry
def knock_characters(
    slots: Slots, ids: Ints, first_slot: int, velocities: FloatRows, keys: IntRows, values: FloatRows
) -> None:
    """Give each character of one kind that a body has met from the side the speed that it was left with."""
    for manifold in range(len(keys)):
        normal = get(values, manifold, LAST_NORMAL)
        if keys[manifold, ID_A] == 0 or values[manifold, IMPULSE] <= 0.0 or abs(normal[1]) >= SIDEWAYS:
            continue
        row = max(
            index_of(ids, len(ids), keys[manifold, ID_A]), index_of(ids, len(ids), keys[manifold, ID_B])
        )
        if row != NONE:
            way, velocity = normalized(flat(normal), ZERO), get(velocities, row, 0)
            change = dot(
                subtract(limited(get(slots.motion, first_slot + row, VELOCITY), MAX_SPEED), velocity), way
            )
            save(velocities, row, 0, add_scaled(velocity, way, change))


@entry
def store_poses(slots: Slots, count: int, out: PoseColumns) -> int:
    """Write where each solid obstacle and character is now, and return how many there are."""
    found = 0
    for slot in range(1, count):
        if slots.states[slot] in (ABSENT, SLEEPING, AWAKE):
            continue
        out.owner[found], out.teleports[found] = slots.ids[slot], slots.info[slot, TELEPORTS]
        save(out.pos, found, 0, get(slots.data, slot, POS))
        put_rotation(out.rotation, found, 0, get_rotation(slots.data, slot, ROTATION))
        save(out.factors, found, 0, get(slots.data, slot, FACTORS))
        save(out.low, found, 0, get(slots.boxes, slot, 0))
        save(out.high, found, 0, get(slots.boxes, slot, 3))
        is_borne = slots.info[slot, ROLE] == CHARACTER and slots.info[slot, FOOTING] == ON_BODY
        height = slots.data[slot, CENTER + 1] + slots.motion[slot, SHIFT + 1]
        out.is_borne[found] = is_borne
        out.height[found] = height + 0.0 if is_borne else 0.0
        out.rise[found] = limited(get(slots.motion, slot, VELOCITY), MAX_SPEED)[1] + 0.0 if is_borne else 0.0
        found += 1
    return found
