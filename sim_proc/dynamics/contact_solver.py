"""Solves the contacts, a block at a time. The loops over a block's lanes compile to vector instructions."""

from math import sqrt
from typing import NamedTuple

from protocol.kernels.decorators import FloatRows, IntRows, inline_kernel, kernel
from sim_proc.collision.vectors import ZERO, Triple, add, cross, dot, scale, subtract
from sim_proc.dynamics.contact_layout import (
    ARM_A,
    ARM_B,
    BITANGENT,
    BLOCK_MASS,
    CACHE_LINE,
    FIRST_GAP,
    FRICTION,
    GAP,
    INVERSE_INERTIA_A,
    INVERSE_INERTIA_B,
    INVERSE_MASS_A,
    INVERSE_MASS_B,
    LANE_COUNT,
    LANES,
    NORMAL,
    POINT_IMPULSE,
    POINT_MASS,
    POINT_RESPONSE,
    QUANTITIES,
    RESPONSE,
    ROLL_IMPULSE,
    ROLL_MASS,
    SLIDE_IMPULSE,
    SLIDE_MASS,
    TANGENT,
    TOTAL,
    TWIST_IMPULSE,
    TWIST_MASS,
    Blocks,
    lever_of,
    read,
    read_matrix,
    read_vector,
    write,
    write_vector,
)
from sim_proc.dynamics.geometry.algebra import (
    UNCHECKED,
    Axes,
    Symmetric,
    add_scaled,
    apply,
    to_local,
    to_world,
)
from sim_proc.dynamics.slots import MAX_PUSH

KERNEL_OPTIONS = UNCHECKED

MOTIONS, CHANGES = (
    0,
    12,
)  # quantities of the scratch space: A's velocity and spin and then B's; their shifts and turns

CACHED_BLOCKS = 200  # more than these, which take 2 MB, do not stay in a core's own cache

Motions = tuple[Triple, Triple, Triple, Triple]  # linear and angular of A, and then of B


class Softness(NamedTuple):
    """A damped spring as the solver takes it; see `soft_step`."""

    rate: float  # the share of an error that is corrected in a second
    mass_scale: float
    compliance: float  # how far it gives under an impulse, as a share of what that does to a free body


@inline_kernel
def _fetch(values: FloatRows, block: int, scratch: FloatRows) -> None:
    """Read each cache line of a block in one sweep, which costs less than missing each of them in turn."""
    for line in range(QUANTITIES * LANES * 8 // CACHE_LINE):
        scratch[0, line] = values[block, line * (CACHE_LINE // 8)]


@inline_kernel
def _gather(
    motion: FloatRows, slots: IntRows, block: int, count: int, column: int, scratch: FloatRows, first: int
) -> None:
    for lane in range(count):
        a, b = slots[block, lane], slots[block, LANES + lane]
        for item in range(6):
            write(scratch, 0, first + item, lane, motion[a, column + item])
            write(scratch, 0, first + 6 + item, lane, motion[b, column + item])


@inline_kernel
def _scatter(motion: FloatRows, slots: IntRows, block: int, count: int, scratch: FloatRows) -> None:
    for lane in range(count):
        a, b = slots[block, lane], slots[block, LANES + lane]
        for item in range(6):
            motion[a, item] = read(scratch, 0, item, lane)
            motion[b, item] = read(scratch, 0, 6 + item, lane)


@inline_kernel
def _read_motions(scratch: FloatRows, first: int, lane: int) -> Motions:
    return (
        read_vector(scratch, 0, first, lane),
        read_vector(scratch, 0, first + 3, lane),
        read_vector(scratch, 0, first + 6, lane),
        read_vector(scratch, 0, first + 9, lane),
    )


@inline_kernel
def _write_motions(scratch: FloatRows, lane: int, motions: Motions) -> None:
    write_vector(scratch, 0, MOTIONS, lane, motions[0])
    write_vector(scratch, 0, MOTIONS + 3, lane, motions[1])
    write_vector(scratch, 0, MOTIONS + 6, lane, motions[2])
    write_vector(scratch, 0, MOTIONS + 9, lane, motions[3])


@inline_kernel
def _frame(values: FloatRows, block: int, lane: int) -> Axes:
    return (
        read_vector(values, block, TANGENT, lane),
        read_vector(values, block, BITANGENT, lane),
        read_vector(values, block, NORMAL, lane),
    )


@inline_kernel
def _relative(
    values: FloatRows, block: int, lane: int, frame: Axes, motions: Motions
) -> tuple[Triple, Triple]:
    """Return B's linear and angular motion relative to A's, at the manifold's centre and in its frame."""
    of_a = add(motions[0], cross(motions[1], read_vector(values, block, ARM_A, lane)))
    of_b = add(motions[2], cross(motions[3], read_vector(values, block, ARM_B, lane)))
    return to_local(frame, subtract(of_b, of_a)), to_local(frame, subtract(motions[3], motions[1]))


@inline_kernel
def _after(
    values: FloatRows, block: int, lane: int, motions: Motions, impulse: Triple, moment: Triple
) -> Motions:
    """Return the motions after an impulse and a moment act on B, and their opposites on A."""
    on_a = add(moment, cross(read_vector(values, block, ARM_A, lane), impulse))
    on_b = add(moment, cross(read_vector(values, block, ARM_B, lane), impulse))
    return (
        add_scaled(motions[0], impulse, -read(values, block, INVERSE_MASS_A, lane)),
        subtract(motions[1], apply(read_matrix(values, block, INVERSE_INERTIA_A, lane), on_a)),
        add_scaled(motions[2], impulse, read(values, block, INVERSE_MASS_B, lane)),
        add(motions[3], apply(read_matrix(values, block, INVERSE_INERTIA_B, lane), on_b)),
    )


@inline_kernel
def _excess(
    values: FloatRows, block: int, lane: int, point: int, speeds: Triple, soft: Softness, inverse_h: float
) -> float:
    """Return by how much a point parts faster than it must, counting what its spring gives."""
    gap = read(values, block, GAP + point, lane)
    push = -soft.rate * gap
    give = (
        soft.compliance
        * read(values, block, POINT_RESPONSE + point, lane)
        * read(values, block, POINT_IMPULSE + point, lane)
    )
    if_touching = give - (push if push < MAX_PUSH else MAX_PUSH)
    return dot(lever_of(values, block, lane, point), speeds) + (gap * inverse_h if gap > 0.0 else if_touching)


@inline_kernel
def _change(values: FloatRows, block: int, lane: int, point: int, change: float, pushed: Triple) -> Triple:
    """Change a point's impulse, and add that to `pushed`, the push and the tilts of this pass."""
    write(
        values, block, POINT_IMPULSE + point, lane, read(values, block, POINT_IMPULSE + point, lane) + change
    )
    return add_scaled(pushed, lever_of(values, block, lane, point), change)


@inline_kernel
def _solve_together(
    values: FloatRows, block: int, lane: int, speeds: Triple, soft: Softness, inverse_h: float
) -> Triple:
    """Solve the four points at once, if all then press. One by one, they would tip a box that lands flat."""
    a = _excess(values, block, lane, 0, speeds, soft, inverse_h)
    b = _excess(values, block, lane, 1, speeds, soft, inverse_h)
    c = _excess(values, block, lane, 2, speeds, soft, inverse_h)
    d = _excess(values, block, lane, 3, speeds, soft, inverse_h)
    aa, ba, bb = read_vector(values, block, BLOCK_MASS, lane)
    ca, cb, cc = read_vector(values, block, BLOCK_MASS + 3, lane)
    da, db, dc = read_vector(values, block, BLOCK_MASS + 6, lane)
    dd = read(values, block, BLOCK_MASS + 9, lane)
    first, second = aa * a + ba * b + (ca * c + da * d), ba * a + bb * b + (cb * c + db * d)
    third, fourth = ca * a + cb * b + (cc * c + dc * d), da * a + db * b + (dc * c + dd * d)
    held = read_vector(values, block, POINT_IMPULSE, lane)
    presses = (first <= held[0]) & (second <= held[1]) & (third <= held[2])
    factor = -1.0 if presses & (fourth <= read(values, block, POINT_IMPULSE + 3, lane)) else 0.0
    pushed = _change(
        values, block, lane, 1, factor * second, _change(values, block, lane, 0, factor * first, ZERO)
    )
    return _change(
        values, block, lane, 3, factor * fourth, _change(values, block, lane, 2, factor * third, pushed)
    )


@inline_kernel
def _solve_point(
    values: FloatRows,
    block: int,
    lane: int,
    point: int,
    speeds: Triple,
    pushed: Triple,
    response: Symmetric,
    soft: Softness,
    inverse_h: float,
) -> Triple:
    excess = _excess(values, block, lane, point, speeds, soft, inverse_h) + dot(
        apply(response, lever_of(values, block, lane, point)), pushed
    )
    mass_scale = 1.0 if read(values, block, GAP + point, lane) > 0.0 else soft.mass_scale
    less, held = (
        excess * (mass_scale * read(values, block, POINT_MASS + point, lane)),
        read(values, block, POINT_IMPULSE + point, lane),
    )
    return _change(values, block, lane, point, -(less if less < held else held), pushed)


@inline_kernel
def _solve_points(
    values: FloatRows, block: int, lane: int, frame: Axes, motions: Motions, soft: Softness, inverse_h: float
) -> Motions:
    linear, angular = _relative(values, block, lane, frame, motions)
    speeds, response = (linear[2], angular[0], angular[1]), read_matrix(values, block, RESPONSE, lane)
    pushed = _solve_together(values, block, lane, speeds, soft, inverse_h)
    pushed = _solve_point(values, block, lane, 0, speeds, pushed, response, soft, inverse_h)
    pushed = _solve_point(values, block, lane, 1, speeds, pushed, response, soft, inverse_h)
    pushed = _solve_point(values, block, lane, 2, speeds, pushed, response, soft, inverse_h)
    pushed = _solve_point(values, block, lane, 3, speeds, pushed, response, soft, inverse_h)
    return _after(
        values, block, lane, motions, scale(frame[2], pushed[0]), to_world(frame, (pushed[1], pushed[2], 0.0))
    )


@inline_kernel
def _update_gap(values: FloatRows, block: int, lane: int, point: int, changes: Triple) -> None:
    gap = read(values, block, FIRST_GAP + point, lane) + dot(lever_of(values, block, lane, point), changes)
    write(values, block, GAP + point, lane, gap)


@inline_kernel
def _add_load(values: FloatRows, block: int, lane: int, point: int, load: Triple) -> Triple:
    return add_scaled(
        load, lever_of(values, block, lane, point), read(values, block, POINT_IMPULSE + point, lane)
    )


@inline_kernel
def _resist(
    values: FloatRows, block: int, lane: int, quantity: int, u: float, v: float, limit: float
) -> tuple[float, float]:
    """Take something off an impulse of two components, keep it within a circle, and return its change."""
    before_u, before_v = read(values, block, quantity, lane), read(values, block, quantity + 1, lane)
    u, v = before_u - u, before_v - v
    size = sqrt(u * u + v * v)
    factor = limit / size if size > limit else 1.0
    write(values, block, quantity, lane, u * factor)
    write(values, block, quantity + 1, lane, v * factor)
    return u * factor - before_u, v * factor - before_v


@inline_kernel
def _solve_friction(
    values: FloatRows, block: int, lane: int, frame: Axes, motions: Motions, load: float
) -> Motions:
    linear, angular = _relative(values, block, lane, frame, motions)
    friction, twist_radius, roll_radius = read_vector(values, block, FRICTION, lane)
    uu, vv, uv = read_vector(values, block, SLIDE_MASS, lane)
    u, v = _resist(
        values,
        block,
        lane,
        SLIDE_IMPULSE,
        uu * linear[0] + uv * linear[1],
        uv * linear[0] + vv * linear[1],
        friction * load,
    )
    mass = read(values, block, ROLL_MASS, lane)
    roll_u, roll_v = _resist(
        values, block, lane, ROLL_IMPULSE, mass * angular[0], mass * angular[1], roll_radius * load
    )
    before, limit = read(values, block, TWIST_IMPULSE, lane), twist_radius * load
    twist = before - read(values, block, TWIST_MASS, lane) * angular[2]
    twist = twist if twist < limit else limit
    twist = twist if twist > -limit else -limit
    write(values, block, TWIST_IMPULSE, lane, twist)
    return _after(
        values,
        block,
        lane,
        motions,
        to_world(frame, (u, v, 0.0)),
        to_world(frame, (roll_u, roll_v, twist - before)),
    )


@kernel
def push_apart(motion: FloatRows, blocks: Blocks, count: int, soft: Softness, inverse_h: float) -> None:
    """Solve the normals as springs, which part the bodies that overlap."""
    values, scratch = blocks.values, blocks.motions
    for block in range(count):
        lanes = min(blocks.slots[block, LANE_COUNT], LANES)
        if count > CACHED_BLOCKS:
            _fetch(values, block, scratch)
        _gather(motion, blocks.slots, block, lanes, 0, scratch, MOTIONS)
        for lane in range(lanes):
            motions = _read_motions(scratch, MOTIONS, lane)
            _write_motions(
                scratch,
                lane,
                _solve_points(values, block, lane, _frame(values, block, lane), motions, soft, inverse_h),
            )
        _scatter(motion, blocks.slots, block, lanes, scratch)


@kernel
def relax(motion: FloatRows, blocks: Blocks, count: int, inverse_h: float) -> None:
    """After a move, measure the gaps again, take out the speed that the springs gave, and solve friction."""
    values, scratch = blocks.values, blocks.motions
    for block in range(count):
        lanes = min(blocks.slots[block, LANE_COUNT], LANES)
        if count > CACHED_BLOCKS:
            _fetch(values, block, scratch)
        _gather(motion, blocks.slots, block, lanes, 0, scratch, MOTIONS)
        _gather(motion, blocks.slots, block, lanes, 6, scratch, CHANGES)
        for lane in range(lanes):
            frame = _frame(values, block, lane)
            shift, turn = _relative(values, block, lane, frame, _read_motions(scratch, CHANGES, lane))
            changes = shift[2], turn[0], turn[1]
            _update_gap(values, block, lane, 0, changes)
            _update_gap(values, block, lane, 1, changes)
            _update_gap(values, block, lane, 2, changes)
            _update_gap(values, block, lane, 3, changes)
            motions = _read_motions(scratch, MOTIONS, lane)
            motions = _solve_points(values, block, lane, frame, motions, Softness(0.0, 1.0, 0.0), inverse_h)
            load = _add_load(values, block, lane, 1, _add_load(values, block, lane, 0, ZERO))
            load = _add_load(values, block, lane, 3, _add_load(values, block, lane, 2, load))
            write_vector(values, block, TOTAL, lane, add(read_vector(values, block, TOTAL, lane), load))
            _write_motions(scratch, lane, _solve_friction(values, block, lane, frame, motions, load[0]))
        _scatter(motion, blocks.slots, block, lanes, scratch)
