"""Small matrices as kernels hold them, and reading and writing them in the rows of arrays."""

from math import sqrt

from protocol.kernels.decorators import FloatRows, inline_kernel, kernel
from sim_proc.collision.vectors import Triple, cross, dot, scale
from sim_proc.maths.rotations import Rotation

Axes = tuple[Triple, Triple, Triple]  # where a rotation takes x, y and z
Symmetric = tuple[float, float, float, float, float, float]  # a matrix: xx, yy, zz, xy, xz and yz

# For the kernels of this package. Their indices come from their own loops, and never from a file. With no
# check of an index or of a divisor, a loop has no early exit, and so can become vector instructions.
UNCHECKED = {"boundscheck": False, "error_model": "numpy"}
KERNEL_OPTIONS = UNCHECKED

UPRIGHT = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
NO_MATRIX = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
TINY = 1e-12  # a length that is less gives no direction


@inline_kernel
def get(rows: FloatRows, row: int, first: int) -> Triple:
    return rows[row, first], rows[row, first + 1], rows[row, first + 2]


@inline_kernel
def put(rows: FloatRows, row: int, first: int, a: Triple) -> None:
    rows[row, first], rows[row, first + 1], rows[row, first + 2] = a


@inline_kernel
def get_rotation(rows: FloatRows, row: int, first: int) -> Rotation:
    return rows[row, first], rows[row, first + 1], rows[row, first + 2], rows[row, first + 3]


@inline_kernel
def put_rotation(rows: FloatRows, row: int, first: int, q: Rotation) -> None:
    put(rows, row, first, (q[0] + 0.0, q[1] + 0.0, q[2] + 0.0))
    rows[row, first + 3] = q[3] + 0.0


@inline_kernel
def get_matrix(rows: FloatRows, row: int, first: int) -> Symmetric:
    return get(rows, row, first) + get(rows, row, first + 3)


@inline_kernel
def put_matrix(rows: FloatRows, row: int, first: int, m: Symmetric) -> None:
    put(rows, row, first, (m[0], m[1], m[2]))
    put(rows, row, first + 3, (m[3], m[4], m[5]))


@inline_kernel
def overlaps(boxes: FloatRows, row: int, low: Triple, high: Triple) -> bool:
    """Return whether a row of boxes overlaps or touches a box."""
    bottom, top = get(boxes, row, 0), get(boxes, row, 3)
    below = (bottom[0] <= high[0]) & (bottom[1] <= high[1]) & (bottom[2] <= high[2])
    return below & (top[0] >= low[0]) & (top[1] >= low[1]) & (top[2] >= low[2])


@kernel
def negate(a: Triple) -> Triple:
    return -a[0], -a[1], -a[2]


@kernel
def add_scaled(a: Triple, b: Triple, factor: float) -> Triple:
    return a[0] + b[0] * factor, a[1] + b[1] * factor, a[2] + b[2] * factor


@kernel
def multiply(a: Triple, b: Triple) -> Triple:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@kernel
def absolute(a: Triple) -> Triple:
    return abs(a[0]), abs(a[1]), abs(a[2])


@kernel
def lowest(a: Triple, b: Triple) -> Triple:
    return min(a[0], b[0]), min(a[1], b[1]), min(a[2], b[2])


@kernel
def highest(a: Triple, b: Triple) -> Triple:
    return max(a[0], b[0]), max(a[1], b[1]), max(a[2], b[2])


@kernel
def normalized(a: Triple, fallback: Triple) -> Triple:
    """Return a vector scaled to length 1, or `fallback` if it has no direction."""
    size = sqrt(dot(a, a))
    return scale(a, 1.0 / size) if size > TINY else fallback


@kernel
def limited(a: Triple, most: float) -> Triple:
    """Return a vector, shortened if it is longer than `most`."""
    squared = dot(a, a)
    return scale(a, most / sqrt(squared)) if squared > most * most else a


@inline_kernel
def tangents(normal: Triple) -> tuple[Triple, Triple]:
    """Return two directions that make a right-handed frame with a normal as its third."""
    x, y, z = normal
    first = normalized((y, -x, 0.0) if abs(z) < 0.6 else (0.0, z, -y), (1.0, 0.0, 0.0))
    return first, cross(normal, first)


@inline_kernel
def axes_of(q: Rotation) -> Axes:
    x, y, z, w = q
    return (
        (1.0 - 2.0 * (y * y + z * z), 2.0 * (x * y + w * z), 2.0 * (x * z - w * y)),
        (2.0 * (x * y - w * z), 1.0 - 2.0 * (x * x + z * z), 2.0 * (y * z + w * x)),
        (2.0 * (x * z + w * y), 2.0 * (y * z - w * x), 1.0 - 2.0 * (x * x + y * y)),
    )


@kernel
def to_world(axes: Axes, a: Triple) -> Triple:
    return add_scaled(add_scaled(scale(axes[0], a[0]), axes[1], a[1]), axes[2], a[2])


@kernel
def to_local(axes: Axes, a: Triple) -> Triple:
    return dot(axes[0], a), dot(axes[1], a), dot(axes[2], a)


@inline_kernel
def rotation_by(turn: Triple) -> Rotation:
    """Return the rotation about a vector by its length.

    The tangent of the half angle x is taken to be x (15 - x²) / (15 - 6 x²), its Padé approximant.
    """
    squared = 0.25 * dot(turn, turn)
    x, y, z = scale(turn, 0.5 * (15.0 - squared))
    w = 15.0 - 6.0 * squared
    inverse = 1.0 / sqrt(x * x + y * y + z * z + w * w)
    return x * inverse, y * inverse, z * inverse, w * inverse


@kernel
def apply(m: Symmetric, a: Triple) -> Triple:
    return dot((m[0], m[3], m[4]), a), dot((m[3], m[1], m[5]), a), dot((m[4], m[5], m[2]), a)


@kernel
def blend(a: Symmetric, b: Symmetric, factor: float) -> Symmetric:
    """Return the matrix a + factor b."""
    diagonal = add_scaled((a[0], a[1], a[2]), (b[0], b[1], b[2]), factor)
    return diagonal + add_scaled((a[3], a[4], a[5]), (b[3], b[4], b[5]), factor)


@kernel
def outer(a: Triple) -> Symmetric:
    return a[0] * a[0], a[1] * a[1], a[2] * a[2], a[0] * a[1], a[0] * a[2], a[1] * a[2]


@kernel
def transformed(m: Symmetric, axes: Axes) -> Symmetric:
    """Return A m Aᵀ, where the columns of A are `axes`."""
    x = axes[0][0], axes[1][0], axes[2][0]
    y = axes[0][1], axes[1][1], axes[2][1]
    z = axes[0][2], axes[1][2], axes[2][2]
    mx, my = apply(m, x), apply(m, y)
    return dot(x, mx), dot(y, my), dot(z, apply(m, z)), dot(y, mx), dot(z, mx), dot(z, my)


@inline_kernel
def inverted(m: Symmetric) -> Symmetric:
    """Return the inverse of a positive definite matrix."""
    xx, yy, zz, xy, xz, yz = m
    first = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
    cofactors = first[0], xx * zz - xz * xz, xx * yy - xy * xy, first[1], first[2], xy * xz - xx * yz
    return blend(NO_MATRIX, cofactors, 1.0 / dot((xx, xy, xz), first))
