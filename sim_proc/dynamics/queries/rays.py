"""Finds exactly where a ray enters a part. Each function works in the part's own frame."""

from math import inf, sqrt

from protocol.kernels.decorators import kernel
from sim_proc.collision.trace import MISS, ROUNDING
from sim_proc.collision.vectors import ZERO, Triple, along_axis, dot, flat, subtract
from sim_proc.dynamics.geometry.algebra import (
    KERNEL_OPTIONS,  # noqa: F401
    add_scaled,
    get,
    normalized,
    to_local,
    to_world,
)
from sim_proc.dynamics.geometry.parts import BOX, CYLINDER, HULL, Part
from sim_proc.dynamics.geometry.polytopes import END_FACE, FIRST_FACE, Polytopes

# The fractions of its move at which a ray's line enters and leaves something, and the normal where it enters.
Span = tuple[float, float, Triple]
EVERYWHERE, NOWHERE = (-inf, inf, ZERO), (inf, -inf, ZERO)


@kernel
def _behind_plane(span: Span, normal: Triple, distance: float, start: Triple, move: Triple) -> Span:
    """Narrow a span to the inside of a plane."""
    enter, leave, facing = span
    gap, approach = dot(normal, start) - distance, -dot(normal, move)
    if approach == 0.0:
        return NOWHERE if gap > ROUNDING else span
    if approach < 0.0:
        return enter, min(leave, gap / approach), facing
    return (gap / approach, leave, normal) if gap / approach > enter else span


@kernel
def _in_slab(span: Span, axis: int, half: float, start: Triple, move: Triple) -> Span:
    span = _behind_plane(span, along_axis(axis, 1.0), half, start, move)
    return _behind_plane(span, along_axis(axis, -1.0), half, start, move)


@kernel
def _in_ball(radius: float, start: Triple, move: Triple) -> Span:
    """Return the span within a radius of the origin.

    It is measured from the line's nearest point, which keeps its precision for a ray from far away.
    """
    squared = dot(move, move)
    if squared < 1e-200:
        return EVERYWHERE if dot(start, start) < radius * radius else NOWHERE
    middle = -dot(start, move) / squared
    nearest = add_scaled(start, move, middle)
    room = radius * radius - dot(nearest, nearest)
    if room < 0.0:
        return NOWHERE
    half = sqrt(room / squared)
    return middle - half, middle + half, add_scaled(nearest, move, -half)


@kernel
def _in_cylinder(radius: float, half_height: float, start: Triple, move: Triple) -> Span:
    span = _in_slab(_in_ball(radius, flat(start), flat(move)), 1, half_height, start, move)
    return span if span[0] <= span[1] else NOWHERE


@kernel
def _in_capsule(radius: float, half_length: float, start: Triple, move: Triple) -> Span:
    """Return the span in the union of two balls and the cylinder between them."""
    enter, leave, normal = _in_ball(radius, subtract(start, (0.0, half_length, 0.0)), move)
    if half_length > 0.0:
        below = _in_ball(radius, subtract(start, (0.0, -half_length, 0.0)), move)
        for other in (below, _in_cylinder(radius, half_length, start, move)):
            leave = max(leave, other[1])
            if other[0] < enter:
                enter, normal = other[0], other[2]
    return enter, leave, normal


@kernel
def _in_hull(polytopes: Polytopes, part: Part, start: Triple, move: Triple) -> Span:
    span = EVERYWHERE
    for face in range(polytopes.ranges[part.polytope, FIRST_FACE], polytopes.ranges[part.polytope, END_FACE]):
        x, y, z = get(polytopes.planes, face, 0)
        normal = x / part.size[0], y / part.size[1], z / part.size[2]
        span = _behind_plane(span, normal, polytopes.planes[face, 3], start, move)
    return span


@kernel
def ray_to_part(polytopes: Polytopes, part: Part, origin: Triple, way: Triple) -> tuple[float, Triple]:
    """Return the fraction of `way` at which a ray enters a part, or MISS, and the normal there.

    A ray that starts inside misses it.
    """
    start, move = to_local(part.axes, subtract(origin, part.center)), to_local(part.axes, way)
    span = EVERYWHERE
    if part.form == HULL:
        span = _in_hull(polytopes, part, start, move)
    elif part.form == BOX:
        for axis in range(3):
            span = _in_slab(span, axis, part.size[axis], start, move)
    elif part.form == CYLINDER:
        span = _in_cylinder(part.size[0], part.size[1], start, move)
    else:
        span = _in_capsule(part.radius, part.size[1], start, move)
    enter, leave, normal = span
    if not (enter <= min(leave, 1.0) and leave > 0.0 and enter * sqrt(dot(way, way)) >= -ROUNDING):
        return MISS, ZERO
    return max(enter, 0.0), normalized(to_world(part.axes, normal), ZERO)
