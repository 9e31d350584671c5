"""Finds up to four points at which two parts touch, by clipping the face of one to that of the other.

The points are left in the scratch space from the row POINTS on. Each lies on B's surface, and has its gap.
"""

from math import inf, sqrt

from protocol.kernels.decorators import FloatRows, inline_kernel, kernel
from sim_proc.collision.vectors import ZERO, Triple, add, cross, dot, length, scale, subtract
from sim_proc.dynamics.geometry.algebra import (
    UNCHECKED,
    absolute,
    add_scaled,
    get,
    multiply,
    negate,
    normalized,
    put,
    to_local,
    to_world,
)
from sim_proc.dynamics.geometry.distance import SIMPLEX_ROWS
from sim_proc.dynamics.geometry.parts import (
    BOX,
    CAPSULE,
    CYLINDER,
    HULL,
    SPHERE,
    Part,
    box_frame_towards,
    face_normal,
    hull_face_towards,
)
from sim_proc.dynamics.geometry.polytopes import MOST_CORNERS, Polytopes
from sim_proc.dynamics.geometry.separation import Separation

KERNEL_OPTIONS = UNCHECKED

MOST_POINTS = 4
POLYGON_ROWS = 2 * MOST_CORNERS + 2
POINTS = SIMPLEX_ROWS
FACE_A = POINTS + MOST_POINTS
FACE_B = FACE_A + POLYGON_ROWS
SPARE = FACE_B + POLYGON_ROWS
SCRATCH_SHAPE = SPARE + POLYGON_ROWS, 4
GAP = 3  # a column of the scratch space, after a point's three

FACING = 0.3  # the least cosine between the normal and a face that others are clipped to
PARALLEL = 0.995  # the cosine from which two segments touch along their length
MISSED = 0.002  # metres; if no clipped point is this near to the least gap, the nearest point is added
FLAT = 0.005  # radians; a face that is tilted by less has no one deepest point
AS_DEEP = 0.002  # metres
ASKEW = 0.8191725, 0.2710436, 0.5497005  # a direction that is square to no likely edge
DIAGONAL = sqrt(0.5)
OCTAGON = (1.0, DIAGONAL, 0.0, -DIAGONAL, -1.0, -DIAGONAL, 0.0, DIAGONAL)  # the cosines of its corners


@inline_kernel
def _put_rectangle(scratch: FloatRows, first: int, middle: Triple, across: Triple, along: Triple) -> None:
    put(scratch, first, 0, add(add(middle, across), along))
    put(scratch, first + 1, 0, add(subtract(middle, across), along))
    put(scratch, first + 2, 0, subtract(subtract(middle, across), along))
    put(scratch, first + 3, 0, subtract(add(middle, across), along))


@kernel
def _face(
    polytopes: Polytopes, part: Part, direction: Triple, scratch: FloatRows, first: int
) -> tuple[int, Triple]:
    """Write the corners of the side of a core that faces a direction. Return their number and its normal.

    The corners of a flat side go anticlockwise about its normal. A segment has the normal zero.
    """
    if part.form == BOX:
        (x, y, z), half = box_frame_towards(part, direction)
        _put_rectangle(
            scratch, first, add_scaled(part.center, z, half[2]), scale(x, half[0]), scale(y, half[1])
        )
        return 4, z
    if part.form == HULL:
        face = hull_face_towards(polytopes, part, direction)
        start, end = polytopes.corner_ranges[face, 0], polytopes.corner_ranges[face, 1]
        for corner in range(start, end):
            local = multiply(get(polytopes.vertices, polytopes.corners[corner], 0), part.size)
            put(scratch, first + corner - start, 0, add(part.center, to_world(part.axes, local)))
        return end - start, face_normal(polytopes, part, face)
    if part.form in (CAPSULE, CYLINDER):
        axis, along = part.axes[1], dot(part.axes[1], direction)
        across = add_scaled(direction, axis, -along)
        outward = normalized(across, ZERO) if dot(across, across) > 1e-10 else part.axes[0]
        if part.form == CAPSULE or abs(along) < DIAGONAL:
            middle = add_scaled(part.center, outward, part.size[0])
            put(scratch, first, 0, add_scaled(middle, axis, part.size[1]))
            put(scratch, first + 1, 0, add_scaled(middle, axis, -part.size[1]))
            return 2, ZERO
        axis = axis if along > 0.0 else negate(axis)
        middle, sideways = add_scaled(part.center, axis, part.size[1]), cross(axis, outward)
        for corner in range(8):
            spoke = add_scaled(scale(outward, OCTAGON[corner]), sideways, OCTAGON[(corner + 6) % 8])
            put(scratch, first + corner, 0, add_scaled(middle, spoke, part.size[0]))
        return 8, axis
    one, other, normal = part.axes
    if dot(normal, direction) < 0.0:
        one, other, normal = other, one, negate(normal)
    put(scratch, first, 0, part.center)
    put(scratch, first + 1, 0, add(part.center, one))
    put(scratch, first + 2, 0, add(part.center, other))
    return 3, normal


@inline_kernel
def _clip(scratch: FloatRows, source: int, count: int, target: int, outward: Triple, limit: float) -> int:
    """Copy what lies inside a plane of a polygon or a segment to other rows, and return how many it takes."""
    if count == 0:
        return 0
    kept = 0
    last = get(scratch, source + count - 1, 0)
    last_height = dot(last, outward) - limit
    for row in range(count):
        point = get(scratch, source + row, 0)
        height = dot(point, outward) - limit
        if height * last_height < 0.0 and (count > 2 or row > 0) and kept < POLYGON_ROWS - 1:
            put(
                scratch,
                target + kept,
                0,
                add_scaled(last, subtract(point, last), last_height / (last_height - height)),
            )
            kept += 1
        if height <= 0.0 and kept < POLYGON_ROWS - 1:
            put(scratch, target + kept, 0, point)
            kept += 1
        last, last_height = point, height
    return kept


@inline_kernel
def _keep_point(scratch: FloatRows, row: int, point: Triple, gap: float) -> None:
    put(scratch, row, 0, point)
    scratch[row, GAP] = gap


@kernel
def _deepest(scratch: FloatRows, first: int, count: int) -> int:
    """Return the row of the deepest point, or of those nearly as deep the one farthest in a fixed direction.

    On a face that lies flat, the very deepest changes on every tick. The points that are kept would change
    with it, and rock the body.
    """
    least = inf
    for row in range(first, first + count):
        least = min(least, scratch[row, GAP])
    width = length(subtract(get(scratch, first + count // 2, 0), get(scratch, first, 0)))
    enough, chosen, most = least + min(FLAT * width, AS_DEEP), first, -inf
    for row in range(first, first + count):
        along = dot(get(scratch, row, 0), ASKEW)
        if scratch[row, GAP] <= enough and along > most:
            chosen, most = row, along
    return chosen


@inline_kernel
def _keep_four(scratch: FloatRows, first: int, count: int, normal: Triple) -> int:
    """Copy to POINTS the deepest point, the farthest from it, and the widest on each side of those."""
    if count <= MOST_POINTS:
        for row in range(count):
            _keep_point(scratch, POINTS + row, get(scratch, first + row, 0), scratch[first + row, GAP])
        return count
    deepest = _deepest(scratch, first, count)
    farthest = left = right = first
    origin, line = get(scratch, deepest, 0), ZERO
    for row in range(first, first + count):
        spoke = subtract(get(scratch, row, 0), origin)
        if dot(spoke, spoke) > dot(line, line):
            farthest, line = row, spoke
    across, least, most = cross(normal, line), inf, -inf
    for row in range(first, first + count):
        width = dot(subtract(get(scratch, row, 0), origin), across)
        if width < least:
            left, least = row, width
        if width > most:
            right, most = row, width
    for place, row in enumerate((deepest, farthest, left, right)):
        _keep_point(scratch, POINTS + place, get(scratch, row, 0), scratch[row, GAP])
    return MOST_POINTS


@kernel
def clipped_points(
    polytopes: Polytopes, a: Part, b: Part, found: Separation, limit: float, scratch: FloatRows
) -> int:
    """Find the points of any two parts whose gaps are at most `limit`, and return how many there are.

    `found.point` is added if the faces miss the nearest place, unless it is B's centre, which stands for
    none.
    """
    normal = found.normal
    count_a, normal_a = _face(polytopes, a, normal, scratch, FACE_A)
    count_b, normal_b = _face(polytopes, b, negate(normal), scratch, FACE_B)
    facing_a, facing_b = dot(normal_a, normal), -dot(normal_b, normal)
    is_on_b = facing_a >= facing_b - 1e-6  # whether it is B's side that is clipped
    reference, corners, plane, towards = FACE_A, count_a, normal_a, normal
    source, count, target = FACE_B, count_b, SPARE
    if not is_on_b:
        reference, corners, plane, towards = FACE_B, count_b, normal_b, negate(normal)
        source, count = FACE_A, count_a
    origin = get(scratch, reference, 0)
    if max(facing_a, facing_b) > FACING:
        for corner in range(corners):
            start = get(scratch, reference + corner, 0)
            outward = cross(subtract(get(scratch, reference + (corner + 1) % corners, 0), start), towards)
            count = _clip(scratch, source, count, target, outward, dot(outward, start))
            source, target = target, source
    elif count_a == 2 and count_b == 2 and abs(dot(a.axes[1], b.axes[1])) > PARALLEL:
        plane = towards
        for outward in (a.axes[1], negate(a.axes[1])):
            count = _clip(scratch, source, count, target, outward, dot(outward, a.center) + a.size[1])
            source, target = target, source
    else:
        count = 0
    kept, least = 0, inf
    for row in range(source, source + count):
        point = get(scratch, row, 0)
        gap = dot(subtract(point, origin), plane) / dot(towards, plane) - a.radius - b.radius
        if gap <= limit:
            _keep_point(
                scratch,
                target + kept,
                add_scaled(point, normal, -b.radius if is_on_b else a.radius + gap),
                gap,
            )
            kept, least = kept + 1, min(least, gap)
    if least > found.gap + MISSED and found.point != b.center and (kept == 0 or found.gap > -MISSED * 10.0):
        _keep_point(scratch, target + kept, found.point, found.gap)
        kept += 1
    return _keep_four(scratch, target, kept, normal)


@inline_kernel
def _box_points(
    reference: Part, other: Part, normal: Triple, limit: float, is_b: bool, scratch: FloatRows
) -> int:
    """Clip a box's face to that of the box whose normal is given, in the frame of that box."""
    axes, half = box_frame_towards(reference, normal)
    (x, y, z), size = box_frame_towards(other, negate(normal))
    middle = to_local(axes, subtract(add_scaled(other.center, z, size[2]), reference.center))
    across, along = to_local(axes, scale(x, size[0])), to_local(axes, scale(y, size[1]))
    _put_rectangle(scratch, FACE_B, middle, across, along)
    reach = add(absolute(across), absolute(along))
    source, count, target = FACE_B, 4, SPARE
    for outward in ((1.0, 0.0, 0.0), (-1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, -1.0, 0.0)):
        edge = dot(absolute(outward), half)
        if dot(middle, outward) + dot(reach, absolute(outward)) > edge:
            count = _clip(scratch, source, count, target, outward, edge)
            source, target = target, source
    kept = 0
    for row in range(source, source + count):
        u, v, height = get(scratch, row, 0)
        if height - half[2] <= limit:
            point = add(reference.center, to_world(axes, (u, v, height if is_b else half[2])))
            _keep_point(scratch, target + kept, point, height - half[2])
            kept += 1
    return _keep_four(scratch, target, kept, normal)


@inline_kernel
def touching_points(
    polytopes: Polytopes, a: Part, b: Part, found: Separation, limit: float, scratch: FloatRows
) -> int:
    """Find the points whose gaps along a separation's normal are at most `limit`, and return their number."""
    normal = found.normal
    if a.form == SPHERE or b.form == SPHERE:
        center, reach = (b.center, -b.radius) if b.form == SPHERE else (a.center, a.radius + found.gap)
        _keep_point(scratch, POINTS, add_scaled(center, normal, reach), found.gap)
        return 1
    if a.form == BOX and b.form == BOX:
        is_face_of_a = max(absolute(to_local(a.axes, normal))) > 1.0 - 1e-12
        if is_face_of_a or max(absolute(to_local(b.axes, normal))) > 1.0 - 1e-12:
            reference, other, outward = (a, b, normal) if is_face_of_a else (b, a, negate(normal))
            return _box_points(reference, other, outward, limit, is_face_of_a, scratch)
    return clipped_points(polytopes, a, b, found, limit, scratch)
