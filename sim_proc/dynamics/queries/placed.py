"""Puts the parts of one kind of entity in the world, and searches them with rays and boxes."""

from math import inf, sqrt
from typing import NamedTuple

from protocol.kernels.decorators import Flags, FloatRows, IntRows, Ints, entry, kernel
from sim_proc.collision.bodies import FARTHEST
from sim_proc.collision.box_tree import PATH_MARGIN, ROW, BoxTree, find_in_box, next_on_path
from sim_proc.collision.casts import SHAPE, Hits, Probe
from sim_proc.collision.nearby import NOBODY
from sim_proc.collision.trace import (
    DISTANCE,
    END_PLANE,
    FIRST_PLANE,
    HIGH,
    LOW,
    MISS,
    NORMAL,
    enters_bounds,
    invert,
)
from sim_proc.collision.vectors import ZERO, Triple, add, dot, pad, save, scale, subtract
from sim_proc.dynamics.geometry.algebra import (
    KERNEL_OPTIONS,  # noqa: F401
    axes_of,
    get,
    get_rotation,
    highest,
    lowest,
    negate,
    put,
    put_rotation,
)
from sim_proc.dynamics.geometry.parts import bounds, extent, get_part, placed, put_part
from sim_proc.dynamics.geometry.polytopes import Polytopes
from sim_proc.dynamics.inertia import usable_factors
from sim_proc.dynamics.queries.boxes import sweep_to_part, way_to_box
from sim_proc.dynamics.queries.rays import ray_to_part
from sim_proc.maths.rotations import squared_length, unit

POS, ROTATION, FACTORS, POSE_WIDTH = 0, 3, 7, 10  # columns of a pose


class PlacedParts(NamedTuple):
    """The parts of the entities of one kind, entity by entity, with scratch space for searching them."""

    polytopes: Polytopes
    parts: FloatRows
    boxes: FloatRows
    each: int  # the number of parts that one entity has
    found: Ints  # a place for each part
    simplex: FloatRows


class Regions(NamedTuple):
    """Some convex regions. Each is a box, cut by a range of planes that are moved by its offset."""

    boxes: FloatRows
    links: IntRows
    planes: FloatRows
    offsets: FloatRows


@entry
def place_parts(
    own: FloatRows,
    pos: FloatRows,
    rotations: FloatRows,
    scales: FloatRows,
    poses: FloatRows,
    out: PlacedParts,
) -> int:
    """Place a shape's own parts for each entity whose pose is not yet the one in `poses`.

    Return the first row whose pose is absurd or not a number, or NOBODY.
    """
    for row in range(len(pos)):
        at, turn, factors = get(pos, row, 0), get_rotation(rotations, row, 0), get(scales, row, 0)
        is_turned = turn != get_rotation(poses, row, ROTATION)
        if at == get(poses, row, POS) and factors == get(poses, row, FACTORS) and not is_turned:
            continue
        if not (
            dot(at, at) + dot(factors, factors) < FARTHEST * FARTHEST and 1e-9 < squared_length(turn) < 1e9
        ):
            return row
        save(poses, row, POS, at)  # which drops the sign of a zero, as the comparison does
        put_rotation(poses, row, ROTATION, turn)
        put(poses, row, FACTORS, factors)
        axes = axes_of(unit(get_rotation(poses, row, ROTATION)))
        for member in range(out.each):
            part = placed(get_part(own, member), get(poses, row, POS), axes, usable_factors(factors))
            low, high = bounds(out.polytopes, part)
            put_part(out.parts, row * out.each + member, part)
            save(out.boxes, row * out.each + member, LOW, low)
            save(out.boxes, row * out.each + member, HIGH, high)
    return NOBODY


@kernel
def _holds(placed: PlacedParts, entity: int, center: Triple, half: Triple) -> bool:
    """Return whether a box is in any part of an entity."""
    for row in range(entity * placed.each, (entity + 1) * placed.each):
        if not way_to_box(placed.polytopes, get_part(placed.parts, row), center, half, placed.simplex)[0]:
            return True
    return False


@kernel
def first_met(
    placed: PlacedParts, tree: BoxTree, solid: Flags, start: Triple, move: Triple, half: Triple, by: float
) -> tuple[float, Triple, int]:
    """Return the fraction, the normal and the row of the first part that a box meets before `by`.

    The row is NOBODY if there is none. An entity that the box starts in is passed over, with all its parts.
    """
    ahead, behind = add(start, pad(half, PATH_MARGIN)), subtract(start, pad(half, PATH_MARGIN))
    inverse = invert(move[0]), invert(move[1]), invert(move[2])
    nearest, normal, found = by, ZERO, NOBODY
    node = next_on_path(tree, 0, ahead, behind, inverse, nearest)
    while node >= 0:
        row = tree.links[node, ROW]
        if solid[row // placed.each]:
            part = get_part(placed.parts, row)
            if half == ZERO:
                fraction, facing = ray_to_part(placed.polytopes, part, start, move)
            else:
                fraction, facing = sweep_to_part(placed.polytopes, part, start, move, half, placed.simplex)
            is_first = fraction < nearest or (fraction == nearest and row < found)
            # A sweep that ends short of the bounds would count in some trees, and not in others.
            is_first = is_first and enters_bounds(placed.boxes, row, ahead, behind, inverse) <= fraction
            if is_first and not (placed.each > 1 and _holds(placed, row // placed.each, start, half)):
                nearest, normal, found = fraction, facing, row
        node = next_on_path(tree, node + 1, ahead, behind, inverse, nearest)
    return nearest, normal, found


@entry
def cast_at_parts(
    placed: PlacedParts,
    tree: BoxTree,
    solid: Flags,
    ids: Ints,
    origins: FloatRows,
    directions: FloatRows,
    reach: float,
    probe: Probe,
    hits: Hits,
) -> None:
    """Sweep the probe for `reach` metres from each origin, and replace each hit that a part comes before."""
    for ray in range(len(origins)):
        start, direction = get(origins, ray, 0), get(directions, ray, 0)
        move = scale(direction, reach / sqrt(dot(direction, direction)))
        by = MISS if hits.distances[ray] == inf else hits.distances[ray] / reach
        fraction, normal, row = first_met(placed, tree, solid, start, move, (probe.x, probe.y, probe.z), by)
        if row != NOBODY:
            hits.distances[ray] = fraction * reach + 0.0
            hits.bodies[ray], hits.leaves[ray] = SHAPE, ids[row // placed.each]
            save(hits.normals, ray, 0, normal)


@entry
def count_crossed(placed: PlacedParts, tree: BoxTree, solid: Flags, ends: FloatRows, counts: Ints) -> None:
    """Add to `counts` the entities on each ray, but for those that hold its source or its ear.

    `ends` is as `count_walls` leaves it.
    """
    source, ear = get(ends, 0, 0), get(ends, 1, 0)
    for ray in range(len(counts)):
        move = get(ends, 2 + ray, 0)
        low, high = lowest(ear, add(ear, move)), highest(ear, add(ear, move))
        counted = NOBODY
        for place in range(find_in_box(tree, low, high, placed.found)):
            row = placed.found[place]
            entity = row // placed.each
            if entity == counted or not solid[entity]:
                continue
            if ray_to_part(placed.polytopes, get_part(placed.parts, row), ear, move)[0] < MISS:
                counted = entity
                if not (_holds(placed, entity, source, ZERO) or _holds(placed, entity, ear, ZERO)):
                    counts[ray] += 1


@kernel
def _is_in_region(placed: PlacedParts, row: int, regions: Regions, region: int) -> bool:
    part = get_part(placed.parts, row)
    for plane in range(regions.links[region, FIRST_PLANE], regions.links[region, END_PLANE]):
        normal = get(regions.planes, plane, NORMAL)
        distance = regions.planes[plane, DISTANCE] + dot(normal, get(regions.offsets, region, 0))
        if -extent(placed.polytopes, part, negate(normal)) >= distance:
            return False
    low, high = get(regions.boxes, region, LOW), get(regions.boxes, region, HIGH)
    # Only what lies near the part's bounds matters, and a vast region would cost precision.
    low = highest(low, pad(get(placed.boxes, row, LOW), -1.0))
    high = lowest(high, pad(get(placed.boxes, row, HIGH), 1.0))
    center, half = scale(add(low, high), 0.5), scale(subtract(high, low), 0.5)
    return not way_to_box(placed.polytopes, part, center, half, placed.simplex)[0]


@entry
def find_in_regions(
    placed: PlacedParts, tree: BoxTree, solid: Flags, regions: Regions, pairs: IntRows
) -> int:
    """Pair each region with the row of each entity in it. Return the count, even if they do not all fit."""
    count = 0
    for region in range(len(regions.boxes)):
        low, high = get(regions.boxes, region, LOW), get(regions.boxes, region, HIGH)
        paired = NOBODY
        for place in range(find_in_box(tree, low, high, placed.found)):
            row = placed.found[place]
            entity = row // placed.each
            if entity != paired and solid[entity] and _is_in_region(placed, row, regions, region):
                paired = entity
                if count < len(pairs):
                    pairs[count, 0], pairs[count, 1] = region, entity
                count += 1
    return count
