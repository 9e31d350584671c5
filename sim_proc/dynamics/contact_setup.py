"""Turns manifolds into the solver's lanes."""

from math import inf, sqrt

from protocol.kernels.decorators import FloatRows, Ints, entry, inline_kernel, kernel
from sim_proc.collision.vectors import ZERO, Triple, add, cross, dot, scale, subtract
from sim_proc.dynamics import contact_layout as lanes
from sim_proc.dynamics import manifolds as kept_as
from sim_proc.dynamics import slots as slot_of
from sim_proc.dynamics.contact_layout import (
    LANE_COUNT,
    LANES,
    Blocks,
    read,
    write,
    write_matrix,
    write_vector,
)
from sim_proc.dynamics.geometry.algebra import (
    UNCHECKED,
    Axes,
    add_scaled,
    apply,
    get,
    get_matrix,
    put,
    tangents,
    to_local,
    to_world,
)
from sim_proc.dynamics.manifolds import COUNT, EARLIER, PLACE, POINTS, A, B, Manifolds
from sim_proc.dynamics.slots import INVERSE_INERTIA, INVERSE_MASS, NONE, Slots

KERNEL_OPTIONS = UNCHECKED

BEARING = 0.005  # metres; a point with this much more gap than the nearest is taken to bear no load
SAME_NORMAL = 0.9  # the least cosine by which a remembered impulse is still used


@inline_kernel
def _weight(shapes: FloatRows, row: int, point: int, least_gap: float) -> float:
    return min(max(1.0 - (shapes[row, POINTS + 4 * point + 3] - max(least_gap, 0.0)) / BEARING, 0.0), 1.0)


@inline_kernel
def _center(shapes: FloatRows, row: int, count: int) -> tuple[Triple, float, float]:
    """Return the middle of the points that bear a load, the sum of their weights, and the least gap."""
    least, center, total = inf, ZERO, 0.0
    for point in range(count):
        least = min(least, shapes[row, POINTS + 4 * point + 3])
    for point in range(count):
        weight = _weight(shapes, row, point, least)
        center = add_scaled(center, get(shapes, row, POINTS + 4 * point), weight)
        total += weight
    return scale(center, 1.0 / total), total, least


@inline_kernel
def push_slot(slots: Slots, slot: int, column: int, impulse: Triple, moment: Triple, sign: float) -> None:
    """Change the velocity in a column of a slot's motion, and the spin after it."""
    put(
        slots.motion,
        slot,
        column,
        add_scaled(get(slots.motion, slot, column), impulse, sign * slots.data[slot, INVERSE_MASS]),
    )
    turn = apply(get_matrix(slots.data, slot, INVERSE_INERTIA), moment)
    put(slots.motion, slot, column + 3, add_scaled(get(slots.motion, slot, column + 3), turn, sign))


@inline_kernel
def _write_points(
    manifolds: Manifolds,
    row: int,
    center: Triple,
    least: float,
    frame: Axes,
    values: FloatRows,
    block: int,
    lane: int,
) -> Triple:
    """Write each point's place and gap. Return their spread: the weighted sums of u², v² and u v."""
    shapes, spread = manifolds.shapes, ZERO
    advance = dot(get(shapes, row, kept_as.ADVANCE), frame[2])
    for point in range(4):
        u, v, gap, own = 0.0, 0.0, 1.0, 0.0
        if point < manifolds.links[row, COUNT]:
            u, v, _ = to_local(frame, subtract(get(shapes, row, POINTS + 4 * point), center))
            gap = shapes[row, POINTS + 4 * point + 3] - advance
            own = 1.0
            spread = add_scaled(spread, (u * u, v * v, u * v), _weight(shapes, row, point, least))
        write(values, block, lanes.ACROSS + point, lane, u)
        write(values, block, lanes.ALONG + point, lane, v)
        write(values, block, lanes.FIRST_GAP + point, lane, gap)
        write(values, block, lanes.GAP + point, lane, gap)
        write(values, block, lanes.POINT_RESPONSE + point, lane, own)  # for now, whether it is there
        write(values, block, lanes.POINT_IMPULSE + point, lane, 0.0)
    return spread


@inline_kernel
def _share_load(
    manifolds: Manifolds,
    row: int,
    load: float,
    pressure: Triple,
    spread: Triple,
    total: float,
    least: float,
    values: FloatRows,
    block: int,
    lane: int,
) -> Triple:
    """Share a load among the points, so that it acts at `pressure`. Return its push and tilts."""
    slack = 1e-6 * (spread[0] + spread[1]) + 1e-12
    uu, vv, uv = spread[0] + slack, spread[1] + slack, spread[2]
    inverse = 1.0 / (uu * vv - uv * uv)
    slope_u, slope_v = (
        (vv * pressure[0] - uv * pressure[1]) * inverse,
        (uu * pressure[1] - uv * pressure[0]) * inverse,
    )
    result = ZERO
    for point in range(manifolds.links[row, COUNT]):
        u, v = read(values, block, lanes.ACROSS + point, lane), read(values, block, lanes.ALONG + point, lane)
        share = max(1.0 / total + slope_u * u + slope_v * v, 0.0) * _weight(
            manifolds.shapes, row, point, least
        )
        write(values, block, lanes.POINT_IMPULSE + point, lane, share)
        result = add_scaled(result, (1.0, v, -u), share)
    factor = load / max(result[0], 1.0)
    for point in range(manifolds.links[row, COUNT]):
        write(
            values,
            block,
            lanes.POINT_IMPULSE + point,
            lane,
            factor * read(values, block, lanes.POINT_IMPULSE + point, lane),
        )
    return scale(result, factor)


@kernel
def _mixed_friction(a: float, b: float) -> float:
    return max(a, b) if min(a, b) < 0.0 else sqrt(a * b)


@entry
def prepare_contacts(
    slots: Slots, manifolds: Manifolds, kept: Ints, earlier: FloatRows, blocks: Blocks
) -> None:
    """Fill the lanes, and note what the remembered impulses will add to each body in the first substep."""
    links, shapes, data, values = manifolds.links, manifolds.shapes, slots.data, blocks.values
    for row in kept:
        a, b, block, lane = (
            links[row, A],
            links[row, B],
            links[row, PLACE] // LANES,
            links[row, PLACE] % LANES,
        )
        blocks.slots[block, lane], blocks.slots[block, LANES + lane], blocks.slots[block, LANE_COUNT] = (
            a,
            b,
            lane + 1,
        )
        normal = get(shapes, row, kept_as.NORMAL)
        tangent, bitangent = tangents(normal)
        frame = tangent, bitangent, normal
        center, total, least = _center(shapes, row, links[row, COUNT])
        arm_a = subtract(center, get(data, a, slot_of.CENTER))
        arm_b = subtract(subtract(center, get(shapes, row, kept_as.ADVANCE)), get(data, b, slot_of.CENTER))
        write_vector(values, block, lanes.NORMAL, lane, normal)
        write_vector(values, block, lanes.TANGENT, lane, tangent)
        write_vector(values, block, lanes.BITANGENT, lane, bitangent)
        write_vector(values, block, lanes.ARM_A, lane, arm_a)
        write_vector(values, block, lanes.ARM_B, lane, arm_b)
        write_vector(values, block, lanes.TOTAL, lane, ZERO)
        write(values, block, lanes.INVERSE_MASS_A, lane, data[a, INVERSE_MASS])
        write(values, block, lanes.INVERSE_MASS_B, lane, data[b, INVERSE_MASS])
        write_matrix(values, block, lanes.INVERSE_INERTIA_A, lane, get_matrix(data, a, INVERSE_INERTIA))
        write_matrix(values, block, lanes.INVERSE_INERTIA_B, lane, get_matrix(data, b, INVERSE_INERTIA))
        spread = _write_points(manifolds, row, center, least, frame, values, block, lane)
        friction = _mixed_friction(data[a, slot_of.FRICTION], data[b, slot_of.FRICTION])
        rolling = max(data[a, slot_of.ROLLING], data[b, slot_of.ROLLING]) * shapes[row, kept_as.RADIUS]
        # An even pressure has about half the leverage of the points at the rim.
        twist_radius = 0.55 * friction * sqrt((spread[0] + spread[1]) / total) + rolling
        write_vector(values, block, lanes.FRICTION, lane, (friction, twist_radius, rolling))

        before, slide, roll, twist = links[row, EARLIER], ZERO, ZERO, 0.0
        if before != NONE and dot(normal, get(earlier, before, kept_as.LAST_NORMAL)) > SAME_NORMAL:
            load, pressure = (
                earlier[before, kept_as.LOAD],
                to_local(frame, get(earlier, before, kept_as.PRESSURE)),
            )
            push = _share_load(manifolds, row, load, pressure, spread, total, least, values, block, lane)
            slide, twist = (
                to_local(frame, get(earlier, before, kept_as.SLIDE)),
                earlier[before, kept_as.TWIST],
            )
            roll = to_local(frame, get(earlier, before, kept_as.ROLL))
            impulse = to_world(frame, (slide[0], slide[1], push[0]))
            moment = to_world(frame, (push[1] + roll[0], push[2] + roll[1], twist))
            push_slot(slots, a, slot_of.FREE_VELOCITY, impulse, add(moment, cross(arm_a, impulse)), 1.0)
            push_slot(slots, b, slot_of.FREE_VELOCITY, impulse, add(moment, cross(arm_b, impulse)), -1.0)
        write_vector(values, block, lanes.SLIDE_IMPULSE, lane, (slide[0], slide[1], twist))
        write(values, block, lanes.ROLL_IMPULSE, lane, roll[0])
        write(values, block, lanes.ROLL_IMPULSE + 1, lane, roll[1])
