"""Measures what lies below a level plane of one convex part: its volume, and the area that the plane cuts.

A sphere has formulas. Every other part is a closed surface of triangles. Each triangle is clipped to the
plane, and what is left makes a tetrahedron with a point of the plane. The cut needs no triangles of its own:
its tetrahedra are flat, and it is the shadow that the others cast straight up.
"""

from math import pi

from protocol.kernels.decorators import Floats, kernel
from sim_proc.collision.vectors import Triple, add, cross, dot, scale, subtract
from sim_proc.dynamics.geometry.algebra import (
    KERNEL_OPTIONS,  # noqa: F401
    add_scaled,
    get,
    multiply,
    to_world,
)
from sim_proc.dynamics.geometry.parts import BOX, CAPSULE, CYLINDER, HULL, SPHERE, Part, shifted
from sim_proc.dynamics.geometry.polytopes import END_FACE, FIRST_FACE, Polytopes

# The items of a measure. MOMENT is the integral of (x, y, z) over the volume. The last five are the integrals
# of x, z, x², x z and z² over the cut.
VOLUME, MOMENT, AREA, AREA_X, AREA_Z, AREA_XX, AREA_XZ, AREA_ZZ = 0, 1, 4, 5, 6, 7, 8, 9
MEASURE_WIDTH = 10

SIDES = 16  # of the polygon that stands for a circle
COSINE, SINE = 0.9238795325112867, 0.3826834323650898  # of one side's angle
WIDENING = 1.0130015562559769  # gives that polygon the circle's area
HEIGHTENING = 1.0395661298965801  # gives a capsule's faceted ends the volume of round ones


@kernel
def overhang(part: Part) -> float:
    """Return the most by which the triangles that stand for a round part stick out of it."""
    if part.form == CYLINDER:
        return (WIDENING - 1.0) * part.size[0]
    return (HEIGHTENING - 1.0) * part.radius if part.form == CAPSULE else 0.0


@kernel
def _add_submerged(out: Floats, a: Triple, b: Triple, c: Triple) -> None:
    x, y, z = add(add(a, b), c)
    volume = dot(a, cross(b, c)) / 6.0
    out[VOLUME] += volume
    out[MOMENT] += 0.25 * volume * x
    out[MOMENT + 1] += 0.25 * volume * y
    out[MOMENT + 2] += 0.25 * volume * z
    area = -0.5 * cross(subtract(b, a), subtract(c, a))[1]
    out[AREA] += area
    out[AREA_X] += area * x / 3.0
    out[AREA_Z] += area * z / 3.0
    out[AREA_XX] += area * (a[0] * a[0] + b[0] * b[0] + c[0] * c[0] + x * x) / 12.0
    out[AREA_XZ] += area * (a[0] * a[2] + b[0] * b[2] + c[0] * c[2] + x * z) / 12.0
    out[AREA_ZZ] += area * (a[2] * a[2] + b[2] * b[2] + c[2] * c[2] + z * z) / 12.0


@kernel
def _crossing(below: Triple, above: Triple) -> Triple:
    return add_scaled(below, subtract(above, below), below[1] / (below[1] - above[1]))


@kernel
def _add_triangle(out: Floats, a: Triple, b: Triple, c: Triple) -> None:
    """Add what lies below y = 0 of a triangle that is anticlockwise from outside."""
    if min(a[1], b[1], c[1]) >= 0.0:
        return
    if max(a[1], b[1], c[1]) < 0.0:
        _add_submerged(out, a, b, c)
        return
    for _ in range(2):  # so that a is below and c is not
        if not a[1] < 0.0 <= c[1]:
            a, b, c = b, c, a
    if b[1] < 0.0:
        corner = _crossing(b, c)
        _add_submerged(out, a, b, corner)
    else:
        corner = _crossing(a, b)
    _add_submerged(out, a, corner, _crossing(a, c))


@kernel
def _in_world(part: Part, local: Triple) -> Triple:
    return add(part.center, to_world(part.axes, local))


@kernel
def _add_box(out: Floats, part: Part) -> None:
    x, y, z = part.axes
    x, y, z = scale(x, part.size[0]), scale(y, part.size[1]), scale(z, part.size[2])
    for _ in range(3):
        for sign in (-1.0, 1.0):
            middle = add_scaled(part.center, x, sign)
            first, second = add_scaled(y, z, sign), add_scaled(y, z, -sign)  # half of each diagonal
            a, c = subtract(middle, first), add(middle, first)
            _add_triangle(out, a, add(middle, second), c)
            _add_triangle(out, a, c, subtract(middle, second))
        x, y, z = y, z, x


@kernel
def _add_hull(out: Floats, polytopes: Polytopes, part: Part) -> None:
    for face in range(polytopes.ranges[part.polytope, FIRST_FACE], polytopes.ranges[part.polytope, END_FACE]):
        start = polytopes.corner_ranges[face, 0]
        first = last = part.center
        for corner in range(start, polytopes.corner_ranges[face, 1]):
            point = _in_world(
                part, multiply(get(polytopes.vertices, polytopes.corners[corner], 0), part.size)
            )
            if corner == start:
                first = point
            elif corner > start + 1:
                _add_triangle(out, first, last, point)
            last = point


@kernel
def _add_band(out: Floats, part: Part, lower: tuple[float, float], upper: tuple[float, float]) -> None:
    """Add the surface between two rings about a part's axis. Each is a radius and a height."""
    x, z = WIDENING, 0.0
    a = _in_world(part, (x * lower[0], lower[1], 0.0))
    b = _in_world(part, (x * upper[0], upper[1], 0.0))
    for _ in range(SIDES):
        x, z = x * COSINE - z * SINE, x * SINE + z * COSINE
        c = _in_world(part, (x * upper[0], upper[1], z * upper[0]))
        d = _in_world(part, (x * lower[0], lower[1], z * lower[0]))
        _add_triangle(out, a, b, c)
        _add_triangle(out, a, c, d)
        a, b = d, c


@kernel
def _add_cylinder(out: Floats, part: Part) -> None:
    radius, half = part.size[0], part.size[1]
    _add_band(out, part, (0.0, -half), (radius, -half))
    _add_band(out, part, (radius, -half), (radius, half))
    _add_band(out, part, (radius, half), (0.0, half))


@kernel
def _add_capsule(out: Floats, part: Part) -> None:
    half = part.size[1]
    _add_band(out, part, (part.radius, -half), (part.radius, half))
    radius, rise = part.radius, 0.0
    for _ in range(SIDES // 4):
        inner = radius, half + HEIGHTENING * rise
        radius, rise = radius * COSINE - rise * SINE, radius * SINE + rise * COSINE
        outer = radius, half + HEIGHTENING * rise
        _add_band(out, part, inner, outer)
        _add_band(out, part, (outer[0], -outer[1]), (inner[0], -inner[1]))


@kernel
def _add_sphere(out: Floats, part: Part) -> None:
    """A cap of the depth h has the volume π h² (r - h / 3), and the moment -π a⁴ / 4 about the centre.

    Here a² = h (2 r - h) is the square of the cut's radius.
    """
    x, y, z = part.center
    depth = min(max(part.radius - y, 0.0), 2.0 * part.radius)
    volume = pi * depth * depth * (part.radius - depth / 3.0)
    squared = depth * (2.0 * part.radius - depth)
    area = pi * squared
    out[VOLUME] = volume
    out[MOMENT], out[MOMENT + 1], out[MOMENT + 2] = volume * x, volume * y - 0.25 * area * squared, volume * z
    out[AREA], out[AREA_X], out[AREA_Z] = area, area * x, area * z
    out[AREA_XX], out[AREA_ZZ] = area * (x * x + 0.25 * squared), area * (z * z + 0.25 * squared)
    out[AREA_XZ] = area * x * z


@kernel
def measure_below(polytopes: Polytopes, part: Part, origin: Triple, out: Floats) -> None:
    """Fill `out` with the measure of all of a part that is lower than `origin`, in coordinates from there."""
    for item in range(MEASURE_WIDTH):
        out[item] = 0.0
    part = shifted(part, scale(origin, -1.0))
    if part.form == SPHERE:
        _add_sphere(out, part)
    elif part.form == BOX:
        _add_box(out, part)
    elif part.form == HULL:
        _add_hull(out, polytopes, part)
    elif part.form == CYLINDER:
        _add_cylinder(out, part)
    else:
        _add_capsule(out, part)
