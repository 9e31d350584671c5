"""Turns the solved lanes into bounces, and into what is remembered of each manifold."""

from math import inf, sqrt

from protocol.kernels.decorators import FloatRows, Ints, entry, inline_kernel, kernel
from sim_proc.collision.vectors import ZERO, Triple, add, cross, dot, save, scale, subtract
from sim_proc.dynamics import contact_layout as lanes
from sim_proc.dynamics import manifolds as kept_as
from sim_proc.dynamics import slots as slot_of
from sim_proc.dynamics.contact_layout import (
    LANES,
    Blocks,
    read,
    read_matrix,
    read_vector,
)
from sim_proc.dynamics.contact_setup import push_slot
from sim_proc.dynamics.geometry.algebra import (
    UNCHECKED,
    add_scaled,
    apply,
    get,
    to_world,
)
from sim_proc.dynamics.manifolds import COUNT, PLACE, A, B, Manifolds, Remembered
from sim_proc.dynamics.slots import Slots

KERNEL_OPTIONS = UNCHECKED

LEAST_BOUNCE = 0.5  # metres a second; a slower hit does not bounce
TOUCHING, STILL_TOUCHING = 0.0005, 0.005  # metres


@inline_kernel
def _parting_speed(
    rows: FloatRows, column: int, a: int, b: int, arms: tuple[Triple, Triple], normal: Triple
) -> float:
    of_a = add(get(rows, a, column), cross(get(rows, a, column + 3), arms[0]))
    return dot(subtract(add(get(rows, b, column), cross(get(rows, b, column + 3), arms[1])), of_a), normal)


@kernel
def _bounce(
    slots: Slots, a: int, b: int, arms: tuple[Triple, Triple], normal: Triple, gap: float, response: float
) -> float:
    """Part two bodies that have hit, as fast as their restitution asks. Return the impulse that it takes."""
    data = slots.data
    approach = -_parting_speed(data, slot_of.START_VELOCITY, a, b, arms, normal)
    pull = -dot(subtract(get(data, b, slot_of.ACCELERATION), get(data, a, slot_of.ACCELERATION)), normal)
    squared = approach * approach + 2.0 * pull * gap  # the speed that it had when the gap was closed
    if approach <= 0.0 or squared < LEAST_BOUNCE * LEAST_BOUNCE:
        return 0.0
    wanted = max(data[a, slot_of.RESTITUTION], data[b, slot_of.RESTITUTION]) * sqrt(squared)
    size = max(wanted - _parting_speed(slots.motion, slot_of.VELOCITY, a, b, arms, normal), 0.0) / response
    impulse = scale(normal, size)
    push_slot(slots, a, slot_of.VELOCITY, impulse, cross(arms[0], impulse), -1.0)
    push_slot(slots, b, slot_of.VELOCITY, impulse, cross(arms[1], impulse), 1.0)
    return size


@entry
def finish_contacts(slots: Slots, manifolds: Manifolds, kept: Ints, blocks: Blocks, out: Remembered) -> None:
    """Let the bodies bounce, and write what is remembered of each manifold."""
    links, data, values = manifolds.links, slots.data, blocks.values
    for place in range(len(kept)):
        row = kept[place]
        a, b, block, lane = (
            links[row, A],
            links[row, B],
            links[row, PLACE] // LANES,
            links[row, PLACE] % LANES,
        )
        normal = read_vector(values, block, lanes.NORMAL, lane)
        frame = (
            read_vector(values, block, lanes.TANGENT, lane),
            read_vector(values, block, lanes.BITANGENT, lane),
            normal,
        )
        moments, first_gap, gap = ZERO, inf, inf
        for point in range(links[row, COUNT]):
            u, v = (
                read(values, block, lanes.ACROSS + point, lane),
                read(values, block, lanes.ALONG + point, lane),
            )
            moments = add_scaled(moments, (u, v, 1.0), read(values, block, lanes.POINT_IMPULSE + point, lane))
            first_gap = min(first_gap, read(values, block, lanes.FIRST_GAP + point, lane))
            gap = min(gap, read(values, block, lanes.GAP + point, lane))
        load = moments[2]
        pressure = to_world(frame, (moments[0] / load, moments[1] / load, 0.0)) if load > 0.0 else ZERO
        total, tilt, other_tilt = read_vector(values, block, lanes.TOTAL, lane)
        u, v = (-other_tilt / total, tilt / total) if total > 0.0 else (0.0, 0.0)
        offset = to_world(frame, (u, v, 0.0))
        arm_b = add(read_vector(values, block, lanes.ARM_B, lane), offset)
        if total > 0.0 and max(data[a, slot_of.RESTITUTION], data[b, slot_of.RESTITUTION]) > 0.0:
            arm_a = add(read_vector(values, block, lanes.ARM_A, lane), offset)
            response = dot(
                (1.0, v, -u), apply(read_matrix(values, block, lanes.RESPONSE, lane), (1.0, v, -u))
            )
            total += _bounce(slots, a, b, (arm_a, arm_b), normal, first_gap, response)

        was_touching = links[row, kept_as.WAS_TOUCHING] != 0
        touch = kept_as.GOES_ON if was_touching else kept_as.BEGAN
        touches = total > 0.0 or gap < (STILL_TOUCHING if was_touching else TOUCHING)
        out.keys[place, kept_as.TOUCH] = touch if touches else kept_as.APART
        slide_u, slide_v, twist = read_vector(values, block, lanes.SLIDE_IMPULSE, lane)
        roll = (
            read(values, block, lanes.ROLL_IMPULSE, lane),
            read(values, block, lanes.ROLL_IMPULSE + 1, lane),
            0.0,
        )
        out.values[place, kept_as.LOAD] = load + 0.0
        out.values[place, kept_as.TWIST] = twist + 0.0
        out.values[place, kept_as.IMPULSE] = total + 0.0
        save(out.values, place, kept_as.PRESSURE, pressure)
        save(out.values, place, kept_as.SLIDE, to_world(frame, (slide_u, slide_v, 0.0)))
        save(out.values, place, kept_as.ROLL, to_world(frame, roll))
        save(out.values, place, kept_as.LAST_NORMAL, normal)
        save(
            out.values,
            place,
            kept_as.POINT,
            add(add(get(data, b, slot_of.CENTER), get(slots.motion, b, slot_of.SHIFT)), arm_b),
        )
