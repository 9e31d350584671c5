"""Turns manifolds into the solver's lanes, and the solved lanes into bounces and what is remembered."""

from math import inf, sqrt
from sim_proc.dynamics.contact_layout import lever_of

from protocol.kernels.decorators import FloatRows, Ints, entry, inline_kernel, kernel
from sim_proc.collision.vectors import ZERO, Triple, add, cross, dot, save, scale, subtract
from sim_proc.dynamics import contact_layout as lanes
from sim_proc.dynamics import manifolds as kept_as
from sim_proc.dynamics import slots as slot_of
from sim_proc.dynamics.contact_layout import (
    LANE_COUNT,
    LANES,
    Blocks,
    read,
    read_matrix,
    read_vector,
    write,
    write_matrix,
    write_vector,
)
from sim_proc.dynamics.geometry.algebra import (
    KERNEL_OPTIONS,  # noqa: F401
    Axes,
    add_scaled,
    apply,
    blend,
    get,
    get_matrix,
    put,
    tangents,
    to_local,
    to_world,
)
from sim_proc.dynamics.manifolds import COUNT, EARLIER, PLACE, POINTS, A, B, Manifolds, Remembered
from sim_proc.dynamics.slots import INVERSE_INERTIA, INVERSE_MASS, NONE, Slots

BEARING = 0.005  # metres; a point with this much more gap than the nearest is taken to bear no load
SAME_NORMAL = 0.9  # the least cosine by which a remembered impulse is still used
LEAST_BOUNCE = 0.5  # metres a second; a slower hit does not bounce
TOUCHING, STILL_TOUCHING = 0.0005, 0.005  # metres


@inline_kernel
def _weight(shapes: FloatRows, row: int, point: int, least_gap: float) -> float:
    return min(max(1.0 - (shapes[row, POINTS + 4 * point + 3] - max(least_gap, 0.0)) / BEARING, 0.0), 1.0)  # type: ignore[no-any-return]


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
def _push(slots: Slots, slot: int, column: int, impulse: Triple, moment: Triple, sign: float) -> None:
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
def _write_masses(
    slots: Slots,
    a: int,
    b: int,
    arms: tuple[Triple, Triple],
    frame: Axes,
    values: FloatRows,
    block: int,
    lane: int,
) -> None:
    """Write how the two bodies respond to an impulse along, or a moment about, each axis of the frame."""
    tangent, bitangent, normal = frame
    inverse_a, inverse_b = (
        get_matrix(slots.data, a, INVERSE_INERTIA),
        get_matrix(slots.data, b, INVERSE_INERTIA),
    )
    write(values, block, lanes.INVERSE_MASS_A, lane, slots.data[a, INVERSE_MASS])
    write(values, block, lanes.INVERSE_MASS_B, lane, slots.data[b, INVERSE_MASS])
    write_matrix(values, block, lanes.INVERSE_INERTIA_A, lane, inverse_a)
    write_matrix(values, block, lanes.INVERSE_INERTIA_B, lane, inverse_b)
    linear, both = slots.data[a, INVERSE_MASS] + slots.data[b, INVERSE_MASS], blend(inverse_a, inverse_b, 1.0)
    lever_a, lever_b = cross(arms[0], normal), cross(arms[1], normal)
    turn_a, turn_b = apply(inverse_a, lever_a), apply(inverse_b, lever_b)
    tilt, other_tilt = apply(both, tangent), dot(bitangent, apply(both, bitangent))
    diagonal = linear + dot(lever_a, turn_a) + dot(lever_b, turn_b), dot(tilt, tangent), other_tilt
    corners = dot(add(turn_a, turn_b), tangent), dot(add(turn_a, turn_b), bitangent), dot(tilt, bitangent)
    write_matrix(values, block, lanes.RESPONSE, lane, diagonal + corners)
    twist, roll = dot(normal, apply(both, normal)), diagonal[1] + diagonal[2]
    write(values, block, lanes.TWIST_MASS, lane, 1.0 / twist if twist > 0.0 else 0.0)
    write(values, block, lanes.ROLL_MASS, lane, 1.0 / roll if roll > 0.0 else 0.0)

    lever_a, lever_b = cross(arms[0], tangent), cross(arms[1], tangent)
    other_a, other_b = cross(arms[0], bitangent), cross(arms[1], bitangent)
    turn_a, turn_b = apply(inverse_a, lever_a), apply(inverse_b, lever_b)
    first = linear + dot(lever_a, turn_a) + dot(lever_b, turn_b)
    second = linear + dot(other_a, apply(inverse_a, other_a)) + dot(other_b, apply(inverse_b, other_b))
    corner = dot(other_a, turn_a) + dot(other_b, turn_b)
    determinant = max(first * second - corner * corner, 1e-12 * first * second)
    write_vector(values, block, lanes.SLIDE_MASS, lane, scale((second, first, -corner), 1.0 / determinant))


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
    """Write each point's place, gap and mass. Return their spread: the weighted sums of u², v² and u v."""
    shapes, spread = manifolds.shapes, ZERO
    response = read_matrix(values, block, lanes.RESPONSE, lane)
    advance = dot(get(shapes, row, kept_as.ADVANCE), frame[2])
    for point in range(4):
        u, v, gap, own = 0.0, 0.0, 1.0, 0.0
        if point < manifolds.links[row, COUNT]:
            u, v, _ = to_local(frame, subtract(get(shapes, row, POINTS + 4 * point), center))
            gap = shapes[row, POINTS + 4 * point + 3] - advance
            own = dot((1.0, v, -u), apply(response, (1.0, v, -u)))
            spread = add_scaled(spread, (u * u, v * v, u * v), _weight(shapes, row, point, least))
        write(values, block, lanes.ACROSS + point, lane, u)
        write(values, block, lanes.ALONG + point, lane, v)
        write(values, block, lanes.FIRST_GAP + point, lane, gap)
        write(values, block, lanes.GAP + point, lane, gap)
        write(values, block, lanes.POINT_RESPONSE + point, lane, own)
        write(values, block, lanes.POINT_MASS + point, lane, 1.0 / own if own > 0.0 else 0.0)
        write(values, block, lanes.POINT_IMPULSE + point, lane, 0.0)
    return spread


@inline_kernel
def _write_block_mass(values: FloatRows, block: int, lane: int, count: int, compliance: float) -> None:
    """Write the inverse of the matrix of how each point answers each other's impulse, by its L D Lᵀ factors."""
    response = read_matrix(values, block, lanes.RESPONSE, lane)
    a, b = lever_of(values, block, lane, 0), lever_of(values, block, lane, 1) if count > 1 else ZERO
    c, d = (
        lever_of(values, block, lane, 2) if count > 2 else ZERO,
        lever_of(values, block, lane, 3) if count > 3 else ZERO,
    )
    on_a, on_b, on_c = apply(response, a), apply(response, b), apply(response, c)
    soft = 1.0 + compliance
    own = read_vector(values, block, lanes.POINT_RESPONSE + 1, lane)
    first = 1.0 / (soft * dot(a, on_a))
    ba, ca, da = dot(b, on_a) * first, dot(c, on_a) * first, dot(d, on_a) * first
    second = 1.0 / (soft * own[0] - ba * dot(b, on_a)) if count > 1 else 0.0
    c_by_b, d_by_b = dot(c, on_b) - ca * dot(b, on_a), dot(d, on_b) - da * dot(b, on_a)
    cb, db = c_by_b * second, d_by_b * second
    third = 1.0 / (soft * own[1] - ca * dot(c, on_a) - cb * c_by_b) if count > 2 else 0.0
    d_by_c = dot(d, on_c) - da * dot(c, on_a) - db * c_by_b
    dc = d_by_c * third
    fourth = 1.0 / (soft * own[2] - da * dot(d, on_a) - db * d_by_b - dc * d_by_c) if count > 3 else 0.0
    ca, db = cb * ba - ca, dc * cb - db  # from here on, these three are of the inverse of L
    da = -da - dc * ca + (dc * cb - db) * ba
    aa = first + ba * ba * second + ca * ca * third + da * da * fourth
    b_row = -ba * second - cb * ca * third + db * da * fourth, second + cb * cb * third + db * db * fourth
    c_row = ca * third - dc * da * fourth, -cb * third - dc * db * fourth, third + dc * dc * fourth
    write_vector(values, block, lanes.BLOCK_MASS, lane, (aa, b_row[0], b_row[1]))
    write_vector(values, block, lanes.BLOCK_MASS + 3, lane, c_row)
    write_vector(values, block, lanes.BLOCK_MASS + 6, lane, (da * fourth, db * fourth, -dc * fourth))
    write(values, block, lanes.BLOCK_MASS + 9, lane, fourth)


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
    """Share a load among the points as a beam would, so that it acts at `pressure`. Return its push and tilts."""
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
    slots: Slots, manifolds: Manifolds, kept: Ints, earlier: FloatRows, blocks: Blocks, compliance: float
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
        _write_masses(slots, a, b, (arm_a, arm_b), frame, values, block, lane)
        spread = _write_points(manifolds, row, center, least, frame, values, block, lane)
        _write_block_mass(values, block, lane, links[row, COUNT], compliance)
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
            _push(slots, a, slot_of.FREE_VELOCITY, impulse, add(moment, cross(arm_a, impulse)), 1.0)
            _push(slots, b, slot_of.FREE_VELOCITY, impulse, add(moment, cross(arm_b, impulse)), -1.0)
        write_vector(values, block, lanes.SLIDE_IMPULSE, lane, (slide[0], slide[1], twist))
        write(values, block, lanes.ROLL_IMPULSE, lane, roll[0])
        write(values, block, lanes.ROLL_IMPULSE + 1, lane, roll[1])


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
    _push(slots, a, slot_of.VELOCITY, impulse, cross(arms[0], impulse), -1.0)
    _push(slots, b, slot_of.VELOCITY, impulse, cross(arms[1], impulse), 1.0)
    return size  # type: ignore[no-any-return]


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
