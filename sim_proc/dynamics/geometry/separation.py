"""Finds the direction along which two parts are farthest apart, or overlap least."""

from math import inf, sqrt
from typing import NamedTuple

from protocol.kernels.decorators import FloatRows, inline_kernel, kernel
from sim_proc.collision.vectors import ZERO, Triple, dot, length, pad, scale, subtract
from sim_proc.dynamics.geometry.algebra import (
    UNCHECKED,
    Axes,
    absolute,
    add_scaled,
    highest,
    lowest,
    negate,
    normalized,
    to_local,
    to_world,
)
from sim_proc.dynamics.geometry.distance import core_distance
from sim_proc.dynamics.geometry.parts import (
    BOX,
    CAPSULE,
    CYLINDER,
    HULL,
    SPHERE,
    TRIANGLE,
    Part,
    extent,
    face_normal,
    inner_radius,
    shifted,
    support,
)
from sim_proc.dynamics.geometry.polytopes import END_FACE, FIRST_FACE, Polytopes

KERNEL_OPTIONS = UNCHECKED

UP = 0.0, 1.0, 0.0
PREFERENCE = 2e-4  # metres by which a direction must beat an earlier one, so that a resting face stays chosen
ALIGNED = 0.99999  # the cosine between two faces beyond which no pair of edges can do better
SHRINKAGE = 0.03  # metres
CLEARANCE = 0.01  # metres

# An axis of any length, after its gap times the gap's size and its squared length.
# Two of these can be compared with no root.
Candidate = tuple[float, float, Triple]


class Separation(NamedTuple):
    """How far apart two parts are along a direction from A to B. The gap is negative if they overlap."""

    gap: float
    normal: Triple
    point: Triple  # of B's surface, near to where they are closest


@kernel
def gap_along(polytopes: Polytopes, a: Part, b: Part, normal: Triple) -> Separation:
    point = add_scaled(support(polytopes, b, negate(normal)), normal, -b.radius)
    return Separation(dot(point, normal) - extent(polytopes, a, normal), normal, point)


@kernel
def _better(best: Separation, other: Separation) -> Separation:
    return other if other.gap > best.gap + PREFERENCE else best


@kernel
def _either_way(polytopes: Polytopes, a: Part, b: Part, axis: Triple) -> Separation:
    one, other = gap_along(polytopes, a, b, axis), gap_along(polytopes, a, b, negate(axis))
    return one if one.gap >= other.gap else other


@kernel
def _best_face(polytopes: Polytopes, a: Part, b: Part, enough: float) -> Separation:
    """Return the best of the normals of A's faces, or the first whose gap is more than `enough`."""
    best = Separation(-inf, UP, b.center)
    if a.form == HULL:
        for face in range(polytopes.ranges[a.polytope, FIRST_FACE], polytopes.ranges[a.polytope, END_FACE]):
            normal = face_normal(polytopes, a, face)
            point = add_scaled(support(polytopes, b, negate(normal)), normal, -b.radius)
            x, y, z = to_local(a.axes, normal)
            height = polytopes.planes[face, 3] * length((x * a.size[0], y * a.size[1], z * a.size[2]))
            gap = dot(subtract(point, a.center), normal) - height
            if gap > best.gap:
                best = Separation(gap, normal, point)
            if gap > enough:
                break
    elif a.form == BOX:
        for axis in a.axes:
            other = _either_way(polytopes, a, b, axis)
            best = other if other.gap > best.gap else best
    elif a.form == TRIANGLE:
        best = _either_way(polytopes, a, b, a.axes[2])
    elif a.form >= CAPSULE:
        axis, between = a.axes[1], subtract(b.center, a.center)
        best = gap_along(
            polytopes, a, b, normalized(add_scaled(between, axis, -dot(between, axis)), a.axes[0])
        )
        if a.form == CYLINDER:
            best = _better(_either_way(polytopes, a, b, axis), best)
    else:
        best = gap_along(polytopes, a, b, normalized(subtract(b.center, a.center), UP))
    return best


@kernel
def _shrunk(polytopes: Polytopes, part: Part) -> Part:
    """Return a part made a little smaller, so that its core is clear of what it only rests on."""
    if part.form < CYLINDER or part.form == TRIANGLE:
        return part
    inner = inner_radius(polytopes, part)
    margin = min(SHRINKAGE, 0.5 * inner)
    size = scale(part.size, 1.0 - margin / inner) if part.form == HULL else pad(part.size, -margin)
    return Part(part.form, part.center, part.axes, size, part.radius, part.polytope)


@kernel
def _nearest_features(
    polytopes: Polytopes, a: Part, b: Part, best: Separation, scratch: FloatRows
) -> Separation:
    """Return the direction between the nearest points, once B is pulled just clear along the best so far."""
    pull = max(0.0, CLEARANCE - best.gap - a.radius - b.radius)
    distance, normal, on_a = core_distance(
        polytopes, a, shifted(b, scale(best.normal, pull)), best.normal, scratch
    )
    if distance == 0.0:
        return best
    gap = gap_along(polytopes, a, b, normal).gap
    return Separation(gap, normal, add_scaled(on_a, normal, a.radius + gap))


@kernel
def _any_separation(polytopes: Polytopes, a: Part, b: Part, enough: float, scratch: FloatRows) -> Separation:
    """Try the faces of both parts, and then the direction between their nearest points."""
    face = _best_face(polytopes, a, b, enough)
    if face.gap > enough:
        return face
    other = _best_face(polytopes, b, a, enough)
    face = _better(
        face, Separation(other.gap, negate(other.normal), add_scaled(other.point, other.normal, -other.gap))
    )
    if face.gap > enough:
        return face
    start = face
    if face.gap + a.radius + b.radius < CLEARANCE:  # no face shows that the cores are apart
        distance, normal, _ = core_distance(polytopes, a, _shrunk(polytopes, b), face.normal, scratch)
        if distance > 0.0:
            start = _better(face, gap_along(polytopes, a, b, normal))
    nearest = _nearest_features(polytopes, a, b, start, scratch)
    best = _better(face, nearest)
    return Separation(best.gap, best.normal, nearest.point)


@kernel
def _box_and_sphere(box: Part, sphere: Part) -> Separation:
    center = to_local(box.axes, subtract(sphere.center, box.center))
    outside = subtract(center, highest(lowest(center, box.size), negate(box.size)))
    distance = length(outside)
    if distance < 1e-9:
        x, y, z = subtract(absolute(center), box.size)
        distance = max(x, y, z)
        axis = UP if distance == y else (1.0, 0.0, 0.0) if distance == x else (0.0, 0.0, 1.0)
        outside = axis if dot(axis, center) >= 0.0 else negate(axis)
    normal = to_world(box.axes, normalized(outside, UP))
    return Separation(distance - sphere.radius, normal, add_scaled(sphere.center, normal, -sphere.radius))


@kernel
def _largest(gaps: Triple, a: Part) -> tuple[float, Triple]:
    """Return the largest of the gaps along a box's three axes, and that axis."""
    if gaps[1] >= gaps[0] and gaps[1] >= gaps[2]:
        return gaps[1], a.axes[1]
    return (gaps[0], a.axes[0]) if gaps[0] >= gaps[2] else (gaps[2], a.axes[2])


@inline_kernel
def _try_axis(a: Part, b: Part, edges: Axes, offset: Triple, axis: Triple, best: Candidate) -> Candidate:
    gap = abs(dot(offset, axis)) - dot(absolute(axis), a.size) - dot(absolute(to_local(edges, axis)), b.size)
    squared = dot(axis, axis)
    is_better = (squared > 1e-6) & (gap * abs(gap) * best[1] > best[0] * squared)
    return (gap * abs(gap), squared, axis) if is_better else best


@inline_kernel
def _across_edge(a: Part, b: Part, edges: Axes, offset: Triple, edge: Triple, best: Candidate) -> Candidate:
    """Try the directions across one of B's edges and each of A's. All are given in A's frame."""
    x, y, z = edge
    best = _try_axis(a, b, edges, offset, (0.0, -z, y), best)
    return _try_axis(a, b, edges, offset, (-y, x, 0.0), _try_axis(a, b, edges, offset, (z, 0.0, -x), best))


@inline_kernel
def _two_boxes(a: Part, b: Part, enough: float) -> Separation:
    """Try the three axes of each box, and the nine directions across an edge of each. It finds no point."""
    between = subtract(b.center, a.center)
    offset = to_local(a.axes, between)
    edges = to_local(a.axes, b.axes[0]), to_local(a.axes, b.axes[1]), to_local(a.axes, b.axes[2])
    spans = absolute(edges[0]), absolute(edges[1]), absolute(edges[2])
    gap, normal = _largest(subtract(subtract(absolute(offset), a.size), to_world(spans, b.size)), a)
    alignment = max(absolute(to_local(b.axes, normal)))
    gaps = subtract(subtract(absolute(to_local(b.axes, between)), b.size), to_local(spans, a.size))
    other, axis = _largest(gaps, b)
    if other > gap + PREFERENCE:
        gap, normal = other, axis
    if gap <= enough and alignment < ALIGNED:
        least = gap + 5.0 * PREFERENCE
        best = _across_edge(a, b, edges, offset, edges[0], (least * abs(least), 1.0, ZERO))
        best = _across_edge(a, b, edges, offset, edges[2], _across_edge(a, b, edges, offset, edges[1], best))
        if best[2] != ZERO:
            gap = sqrt(best[0] / best[1]) if best[0] >= 0.0 else -sqrt(-best[0] / best[1])
            normal = to_world(a.axes, scale(best[2], 1.0 / sqrt(best[1])))
    return Separation(gap, normal if dot(normal, between) >= 0.0 else negate(normal), b.center)


@inline_kernel
def separation(polytopes: Polytopes, a: Part, b: Part, enough: float, scratch: FloatRows) -> Separation:
    """Return how two parts are best separated. Any direction with a gap of more than `enough` will do."""
    if a.form == BOX and b.form == BOX:
        return _two_boxes(a, b, enough)
    if a.form == BOX and b.form == SPHERE:
        return _box_and_sphere(a, b)
    if a.form == SPHERE and b.form == BOX:
        gap, normal, point = _box_and_sphere(b, a)
        return Separation(gap, negate(normal), add_scaled(point, normal, -gap))
    if a.form == SPHERE and b.form == SPHERE:
        between = subtract(b.center, a.center)
        normal = normalized(between, UP)
        return Separation(
            length(between) - a.radius - b.radius, normal, add_scaled(b.center, normal, -b.radius)
        )
    return _any_separation(polytopes, a, b, enough, scratch)
