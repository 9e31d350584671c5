"""Sweeps a box against one convex solid: the test behind every ray, sweep and step.

A solid is its bounding box, cut by any planes that are not axial. With each of those pushed out by
the moving box's extent, the box is a point, and its path is clipped plane by plane.
"""

from math import inf
from typing import NamedTuple

from protocol.kernels.decorators import FloatRows, IntRows, inline_kernel, kernel
from sim_proc.collision.vectors import ZERO, Triple, along_axis, dot, load, scale

LOW, HIGH = 0, 3  # columns of a box: two corners
NORMAL, DISTANCE = 0, 3  # columns of a plane; the inside is where normal·p < distance
FIRST_PLANE, END_PLANE, SKIP, LAYERS = 0, 1, 2, 3  # columns of a link; each layer is a bit
EVERY_LAYER = -1

MISS = 2.0  # as a fraction of the path
ROUNDING = 1e-10  # metres; this far inside a plane still counts as outside
HUGE_INVERSE = 1e200  # stands for 1 / 0, and is small enough to multiply by a distance


class Solids(NamedTuple):
    """A bounding-volume tree in depth-first order. A leaf is one solid, and its SKIP is the next row."""

    boxes: FloatRows
    links: IntRows
    planes: FloatRows


@inline_kernel
def plane_gap(planes: FloatRows, plane: int, center: Triple, half: Triple) -> float:
    """Return the distance from a plane to the nearest corner of a box, which is below 0 inside the plane.

    Along a unit normal n, a box with the half extents h reaches |nx| hx + |ny| hy + |nz| hz from its centre.
    """
    normal = load(planes, plane, NORMAL)
    extent = abs(normal[0]) * half[0] + abs(normal[1]) * half[1] + abs(normal[2]) * half[2]
    return dot(normal, center) - extent - planes[plane, DISTANCE]  # type: ignore[no-any-return]


@inline_kernel
def box_overlaps(boxes: FloatRows, row: int, low: Triple, high: Triple) -> bool:
    """Return whether a row of boxes overlaps the box from `low` to `high`. Touching does not count.

    It uses `&` in place of `and`: six comparisons cost less than one branch that is guessed wrong.
    """
    top, bottom = load(boxes, row, HIGH), load(boxes, row, LOW)
    below = (bottom[0] < high[0]) & (bottom[1] < high[1]) & (bottom[2] < high[2])
    return below & (top[0] > low[0]) & (top[1] > low[1]) & (top[2] > low[2])


@inline_kernel
def enters_bounds(boxes: FloatRows, node: int, ahead: Triple, behind: Triple, inverse: Triple) -> float:
    """Return the fraction of a box's path at which it enters a node's bounds, or MISS.

    This is the slab test. `ahead` and `behind` are the box's high and low corners at the start, and `inverse`
    is 1 / move on each axis. On each axis the box overlaps the bounds for one interval of the path, and it
    meets the node where all three intervals overlap.
    """
    enter, leave = 0.0, 1.0
    for axis in range(3):
        one = (boxes[node, LOW + axis] - ahead[axis]) * inverse[axis]
        other = (boxes[node, HIGH + axis] - behind[axis]) * inverse[axis]
        enter, leave = max(enter, min(one, other)), min(leave, max(one, other))
    return enter if enter <= leave else MISS


@kernel
def invert(x: float) -> float:
    """Return 1 / x, or a huge finite number if x is about 0."""
    return 1 / x if abs(x) * HUGE_INVERSE > 1 else HUGE_INVERSE


@inline_kernel
def _clip(gap: float, approach: float, enter: float, leave: float) -> tuple[float, float]:
    """Narrow the part of the path that is inside, for a plane `gap` away that it nears by `approach`.

    At the fraction t the distance is gap - t approach, which is 0 at t = gap / approach. A path that starts
    outside enters there, and one that starts inside leaves there.
    """
    if gap >= -ROUNDING:
        if gap - approach >= -ROUNDING:
            return MISS, leave
        return max(enter, max(gap, 0.0) / approach), leave
    if gap - approach > 0:
        return enter, min(leave, gap / approach)
    return enter, leave


@inline_kernel
def sweep(solids: Solids, row: int, start: Triple, move: Triple, half: Triple) -> tuple[float, Triple]:
    """Return the fraction of `move` at which the box meets the solid, or MISS, and the normal there.

    A box that starts inside the solid misses it, so that it can get out.
    """
    boxes, links, planes = solids
    enter, leave, normal = -1.0, 1.0, ZERO
    for axis in range(3):
        before = enter
        enter, leave = _clip(boxes[row, LOW + axis] - half[axis] - start[axis], move[axis], enter, leave)
        if enter > before:
            before, normal = enter, along_axis(axis, -1.0)
        enter, leave = _clip(start[axis] - half[axis] - boxes[row, HIGH + axis], -move[axis], enter, leave)
        if enter > leave:
            return MISS, ZERO
        if enter > before:
            normal = along_axis(axis, 1.0)
    for plane in range(links[row, FIRST_PLANE], links[row, END_PLANE]):
        before, facing = enter, load(planes, plane, NORMAL)
        enter, leave = _clip(plane_gap(planes, plane, start, half), -dot(facing, move), enter, leave)
        if enter > leave:
            return MISS, ZERO
        if enter > before:
            normal = facing
    return (enter, normal) if enter >= 0 else (MISS, ZERO)


@kernel
def penetration(solids: Solids, row: int, center: Triple, half: Triple) -> tuple[float, Triple]:
    """Return how deep the box is in the solid, or 0, and the direction of the shortest way out."""
    boxes, links, planes = solids
    depth, normal = inf, ZERO
    for axis in range(3):
        below = center[axis] + half[axis] - boxes[row, LOW + axis]
        above = boxes[row, HIGH + axis] + half[axis] - center[axis]
        if min(below, above) <= 0:
            return 0.0, ZERO
        if min(below, above) < depth:
            depth, normal = min(below, above), along_axis(axis, -1.0 if below < above else 1.0)
    for plane in range(links[row, FIRST_PLANE], links[row, END_PLANE]):
        gap = plane_gap(planes, plane, center, half)
        if gap >= 0:
            return 0.0, ZERO
        if -gap < depth:
            depth, normal = -gap, load(planes, plane, NORMAL)
    return depth, normal


@kernel
def next_leaf(level: Solids, node: int, low: Triple, high: Triple) -> int:
    """Return the first solid from `node` on whose bounds overlap the box, or -1."""
    boxes, links, _ = level
    while node < len(boxes):
        if not box_overlaps(boxes, node, low, high):
            node = links[node, SKIP]
        elif links[node, SKIP] == node + 1:
            return node
        else:
            node += 1
    return -1


@kernel
def push_from_level(level: Solids, center: Triple, half: Triple, margin: float, layers: int) -> Triple:
    """Return the move that takes a box `margin` clear of the first solid that it is in, or zero if none."""
    low = center[0] - half[0], center[1] - half[1], center[2] - half[2]
    high = center[0] + half[0], center[1] + half[1], center[2] + half[2]
    node = next_leaf(level, 0, low, high)
    while node >= 0:
        depth, normal = penetration(level, node, center, half)
        if depth > 0 and level.links[node, LAYERS] & layers != 0:
            return scale(normal, depth + margin)
        node = next_leaf(level, node + 1, low, high)
    return ZERO
