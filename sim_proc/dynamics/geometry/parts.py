"""Parts, the convex pieces of which every shape is made. A part is a core, grown all round by a radius."""

from math import inf, pi, sqrt
from typing import NamedTuple

from protocol.kernels.decorators import FloatRows, inline_kernel, kernel
from sim_proc.collision.vectors import ZERO, Triple, add, dot, length, pad, scale, subtract
from sim_proc.dynamics.geometry.algebra import (
    NO_MATRIX,
    TINY,
    UNCHECKED,
    Axes,
    Symmetric,
    absolute,
    add_scaled,
    blend,
    get,
    get_matrix,
    highest,
    lowest,
    multiply,
    negate,
    normalized,
    outer,
    put,
    to_local,
    to_world,
    transformed,
)
from sim_proc.dynamics.geometry.polytopes import (
    END_FACE,
    END_VERTEX,
    FIRST_FACE,
    FIRST_VERTEX,
    INNER_RADIUS,
    SPREAD,
    VOLUME,
    Polytopes,
)

KERNEL_OPTIONS = UNCHECKED

# The forms of a core, with what `size` is for each.
SPHERE = 0  # a point: zero
CAPSULE = 1  # a segment along y: (0, half its length, 0)
CYLINDER = 2  # along y: (radius, half its height, radius)
BOX = 3  # its half extents
HULL = 4  # the factors that scale its polytope
TRIANGLE = (
    5  # (0, how far below it is solid, 0); `center` is a corner, and `axes` are two edges and the normal
)

CENTER, AXES, SIZE, RADIUS, FORM, POLYTOPE = 0, 3, 12, 15, 16, 17  # columns of a part's row
PART_WIDTH = 18


class Part(NamedTuple):
    """One convex part, in the world or in the frame of its shape."""

    form: int
    center: Triple
    axes: Axes
    size: Triple
    radius: float
    polytope: int


@inline_kernel
def get_part(rows: FloatRows, row: int) -> Part:
    axes = get(rows, row, AXES), get(rows, row, AXES + 3), get(rows, row, AXES + 6)
    form, polytope = int(rows[row, FORM]), int(rows[row, POLYTOPE])
    return Part(form, get(rows, row, CENTER), axes, get(rows, row, SIZE), rows[row, RADIUS], polytope)


@inline_kernel
def put_part(rows: FloatRows, row: int, part: Part) -> None:
    put(rows, row, CENTER, part.center)
    put(rows, row, AXES, part.axes[0])
    put(rows, row, AXES + 3, part.axes[1])
    put(rows, row, AXES + 6, part.axes[2])
    put(rows, row, SIZE, part.size)
    put(rows, row, RADIUS, (part.radius, float(part.form), float(part.polytope)))


@kernel
def shifted(part: Part, offset: Triple) -> Part:
    return Part(part.form, add(part.center, offset), part.axes, part.size, part.radius, part.polytope)


@inline_kernel
def placed(part: Part, pos: Triple, axes: Axes, factors: Triple) -> Part:
    """Return a shape's part in the world, given its entity's pose and the factors that scale the entity.

    A round part stays round, and takes the larger factor across it. A triangle keeps its size.
    """
    x, y, z = part.axes
    size, radius = part.size, part.radius
    if part.form != TRIANGLE and factors != (1.0, 1.0, 1.0):
        own = length(multiply(x, factors)), length(multiply(y, factors)), length(multiply(z, factors))
        across = max(own[0], own[2])
        if part.form == SPHERE:
            radius *= max(across, own[1])
        elif part.form == CAPSULE:
            size = 0.0, max((size[1] + radius) * own[1] - radius * across, 0.0), 0.0
            radius *= across
        else:
            size = multiply(size, (across, own[1], across) if part.form == CYLINDER else own)
    center = add(pos, to_world(axes, multiply(part.center, factors)))
    turned = to_world(axes, x), to_world(axes, y), to_world(axes, z)
    return Part(part.form, center, turned, size, radius, part.polytope)


@kernel
def _signed(size: float, direction: float) -> float:
    return size if direction >= 0.0 else -size


@kernel
def support(polytopes: Polytopes, part: Part, direction: Triple) -> Triple:
    """Return the point of a part's core that lies farthest along a direction."""
    x, y, z = to_local(part.axes, direction)
    size = part.size
    if part.form == TRIANGLE:
        corner = ZERO if max(x, y) <= 0.0 else part.axes[0] if x >= y else part.axes[1]
        return subtract(add(part.center, corner), size if direction[1] < 0.0 else ZERO)
    if part.form == HULL:
        along, best, found = multiply((x, y, z), size), -inf, 0
        for vertex in range(
            polytopes.ranges[part.polytope, FIRST_VERTEX], polytopes.ranges[part.polytope, END_VERTEX]
        ):
            reach = dot(get(polytopes.vertices, vertex, 0), along)
            if reach > best:
                best, found = reach, vertex
        local = multiply(get(polytopes.vertices, found, 0), size)
    elif part.form == CYLINDER:
        across = sqrt(x * x + z * z)
        factor = size[0] / across if across > TINY else 0.0
        local = x * factor, _signed(size[1], y), z * factor
    else:
        local = _signed(size[0], x), _signed(size[1], y), _signed(size[2], z)
    return add(part.center, to_world(part.axes, local))


@kernel
def extent(polytopes: Polytopes, part: Part, direction: Triple) -> float:
    """Return how far a part reaches along a direction of length 1, from the world's origin."""
    return dot(support(polytopes, part, direction), direction) + part.radius


@inline_kernel
def bounds(polytopes: Polytopes, part: Part) -> tuple[Triple, Triple]:
    """Return the low and the high corner of the box around a part."""
    x, y, z = part.axes
    if part.form == TRIANGLE:
        low, high = lowest(lowest(x, y), ZERO), highest(highest(x, y), ZERO)
        return subtract(add(part.center, low), part.size), add(part.center, high)
    if part.form == HULL:
        low, high = ZERO, ZERO
        for vertex in range(
            polytopes.ranges[part.polytope, FIRST_VERTEX], polytopes.ranges[part.polytope, END_VERTEX]
        ):
            point = to_world(part.axes, multiply(get(polytopes.vertices, vertex, 0), part.size))
            low, high = lowest(low, point), highest(high, point)
        return add(part.center, low), add(part.center, high)
    if part.form == CYLINDER:
        squares = add(multiply(x, x), multiply(z, z))
        rim = sqrt(squares[0]), sqrt(squares[1]), sqrt(squares[2])
        half = add_scaled(scale(rim, part.size[0]), absolute(y), part.size[1])
    else:
        half = pad(to_world((absolute(x), absolute(y), absolute(z)), part.size), part.radius)
    return subtract(part.center, half), add(part.center, half)


@kernel
def face_normal(polytopes: Polytopes, part: Part, face: int) -> Triple:
    """Return the normal in the world of one of a hull's faces."""
    x, y, z = get(polytopes.planes, face, 0)
    if part.size == (1.0, 1.0, 1.0):
        return to_world(part.axes, (x, y, z))
    return to_world(part.axes, normalized((x / part.size[0], y / part.size[1], z / part.size[2]), (x, y, z)))


@kernel
def hull_face_towards(polytopes: Polytopes, part: Part, direction: Triple) -> int:
    best, found = -inf, 0
    for face in range(polytopes.ranges[part.polytope, FIRST_FACE], polytopes.ranges[part.polytope, END_FACE]):
        alignment = dot(face_normal(polytopes, part, face), direction)
        if alignment > best:
            best, found = alignment, face
    return found


@inline_kernel
def box_frame_towards(part: Part, direction: Triple) -> tuple[Axes, Triple]:
    """Return a box's axes and half extents, reordered so that the third axis faces nearest to a direction."""
    x, y, z = part.axes
    size = part.size
    along_x, along_y, along_z = absolute(to_local(part.axes, direction))
    if along_x >= along_y and along_x >= along_z:
        x, y, z, size = y, z, x, (size[1], size[2], size[0])
    elif along_y >= along_z:
        x, y, z, size = z, x, y, (size[2], size[0], size[1])
    if dot(z, direction) < 0.0:
        return (negate(x), y, negate(z)), size
    return (x, y, z), size


@kernel
def normal_towards(polytopes: Polytopes, part: Part, direction: Triple) -> Triple:
    """Return the normal of the flat face that is nearest to a direction, or zero if the part has none."""
    if part.form == HULL:
        return face_normal(polytopes, part, hull_face_towards(polytopes, part, direction))
    if part.form == BOX:
        return box_frame_towards(part, direction)[0][2]
    if part.form < CYLINDER:
        return ZERO
    normal = part.axes[1] if part.form == CYLINDER else part.axes[2]
    return normal if dot(normal, direction) >= 0.0 else negate(normal)


@kernel
def inner_radius(polytopes: Polytopes, part: Part) -> float:
    """Return the radius of a ball around a part's centre that is surely inside the part."""
    least = min(part.size[0], part.size[1], part.size[2])
    if part.form == HULL:
        least *= polytopes.measures[part.polytope, INNER_RADIUS]
    return least + part.radius


@inline_kernel
def volume_and_spread(polytopes: Polytopes, part: Part) -> tuple[float, Symmetric]:
    """Return a part's volume, and the mean of p pᵀ over it, with p measured from its centre."""
    x, y, z = part.size
    if part.form == HULL:
        axes = scale(part.axes[0], x), scale(part.axes[1], y), scale(part.axes[2], z)
        volume = polytopes.measures[part.polytope, VOLUME] * x * y * z
        return volume, transformed(get_matrix(polytopes.measures, part.polytope, SPREAD), axes)
    if part.form == BOX:
        volume, spread = 8.0 * x * y * z, (x * x / 3.0, y * y / 3.0, z * z / 3.0)
    elif part.form == CYLINDER:
        volume, spread = 2.0 * pi * x * x * y, (x * x / 4.0, y * y / 3.0, x * x / 4.0)
    else:  # a cylinder, which a sphere lacks, between two halves of a ball
        r = part.radius
        ball, tube = 4.0 / 3.0 * pi * r * r * r, 2.0 * pi * r * r * y
        volume = ball + tube
        across = (ball / 5.0 + tube / 4.0) * r * r / volume
        spread = across, (ball * (r * r / 5.0 + y * y + 0.75 * y * r) + tube * y * y / 3.0) / volume, across
    matrix = blend(NO_MATRIX, outer(part.axes[0]), spread[0])
    return volume, blend(blend(matrix, outer(part.axes[1]), spread[1]), outer(part.axes[2]), spread[2])
