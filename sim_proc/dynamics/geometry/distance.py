"""The distance between the cores of two parts, by the method of Gilbert, Johnson and Keerthi.

It looks for the point nearest to the origin among all differences of a point of B and a point of A. Each
round adds one such difference to a simplex, and keeps those corners that the simplex's nearest point is made
of.
"""

from math import inf, sqrt

from protocol.kernels.decorators import FloatRows, kernel
from sim_proc.collision.vectors import ZERO, Triple, cross, dot, scale, subtract
from sim_proc.dynamics.geometry.algebra import UNCHECKED, add_scaled, get, negate, put
from sim_proc.dynamics.geometry.parts import Part, support
from sim_proc.dynamics.geometry.polytopes import Polytopes

KERNEL_OPTIONS = UNCHECKED

ON_A = 4  # the rows of the scratch space hold the simplex's corners, and from this one on their points of A
SIMPLEX_ROWS = 8
MOST_ROUNDS = 32
TOUCHING = 1e-14  # square metres
CONVERGED = 1e-8  # a round that could gain no more than this share of the distance is the last

Weights = tuple[float, float, float, float]


@kernel
def _share_along(a: Triple, b: Triple) -> float:
    """Return how far from `a` to `b` the point of that segment lies that is nearest to the origin."""
    edge = subtract(b, a)
    along, squared = -dot(a, edge), dot(edge, edge)
    if along <= 0.0:
        return 0.0
    return 1.0 if along >= squared else along / squared


@kernel
def _nearest_on_triangle(a: Triple, b: Triple, c: Triple) -> tuple[float, Triple]:
    """Return the squared distance to the origin of a triangle whose newest corner is `c`, and its weights."""
    normal = cross(subtract(b, a), subtract(c, a))
    areas = dot(cross(b, c), normal), dot(cross(c, a), normal), dot(cross(a, b), normal)
    if min(areas[0], areas[1], areas[2]) > 0.0:
        weights = scale(areas, 1.0 / (areas[0] + areas[1] + areas[2]))
        point = add_scaled(add_scaled(scale(a, weights[0]), b, weights[1]), c, weights[2])
        return dot(point, point), weights
    to_a, to_b = _share_along(c, a), _share_along(c, b)
    on_a, on_b = add_scaled(c, subtract(a, c), to_a), add_scaled(c, subtract(b, c), to_b)
    if dot(on_a, on_a) < dot(on_b, on_b):
        return dot(on_a, on_a), (to_a, 0.0, 1.0 - to_a)
    return dot(on_b, on_b), (0.0, to_b, 1.0 - to_b)


@kernel
def _nearest_on_simplex(scratch: FloatRows, count: int) -> Weights:
    """Return the weights of the simplex's point nearest to the origin, or zeros if it holds the origin."""
    if count == 1:
        return 1.0, 0.0, 0.0, 0.0
    a, b = get(scratch, 0, 0), get(scratch, 1, 0)
    if count == 2:
        share = _share_along(a, b)
        return 1.0 - share, share, 0.0, 0.0
    c = get(scratch, 2, 0)
    if count == 3:
        u, v, w = _nearest_on_triangle(a, b, c)[1]
        return u, v, w, 0.0
    d = get(scratch, 3, 0)
    sides = dot(cross(a, b), d), dot(cross(b, c), d), dot(cross(c, a), d), -dot(cross(a, b), c)
    if min(sides) > 0.0 or max(sides) < 0.0:
        return 0.0, 0.0, 0.0, 0.0
    best, (u, v, w) = _nearest_on_triangle(a, b, d)
    weights = u, v, 0.0, w
    squared, (u, v, w) = _nearest_on_triangle(b, c, d)
    if squared < best:
        best, weights = squared, (0.0, u, v, w)
    squared, (u, v, w) = _nearest_on_triangle(c, a, d)
    return (v, 0.0, u, w) if squared < best else weights


@kernel
def core_distance(
    polytopes: Polytopes, a: Part, b: Part, guess: Triple, scratch: FloatRows
) -> tuple[float, Triple, Triple]:
    """Return the distance between two cores, the direction from A to B, and A's nearest point.

    `guess` is a guess at that direction. If the cores overlap, the distance is 0.
    """
    nearest, on_a, squared, count = guess, a.center, inf, 0
    for _ in range(MOST_ROUNDS):
        point = support(polytopes, a, nearest)
        corner = subtract(support(polytopes, b, negate(nearest)), point)
        if count > 0 and squared - dot(corner, nearest) <= CONVERGED * squared:
            break
        put(scratch, count, 0, corner)
        put(scratch, ON_A + count, 0, point)
        weights = _nearest_on_simplex(scratch, count + 1)
        found, found_on_a, kept = ZERO, ZERO, 0
        for row in range(count + 1):
            if weights[row] > 0.0:
                corner, point = get(scratch, row, 0), get(scratch, ON_A + row, 0)
                found = add_scaled(found, corner, weights[row])
                found_on_a = add_scaled(found_on_a, point, weights[row])
                put(scratch, kept, 0, corner)
                put(scratch, ON_A + kept, 0, point)
                kept += 1
        if dot(found, found) <= TOUCHING:
            return 0.0, guess, on_a
        if dot(found, found) >= squared:  # rounding has ended its progress
            break
        nearest, on_a, squared, count = found, found_on_a, dot(found, found), kept
    distance = sqrt(squared)
    return distance, scale(nearest, 1.0 / distance), on_a
