"""Keeps a body from catching on the seam between two solids that make one surface.

A body that slides on one solid meets the side or the edge of the next. That contact is false if all of its
points lie on or under the face that the body is sliding on. The next solid's own top face then takes its
place.
"""

from math import inf

from protocol.kernels.decorators import FloatRows, entry, inline_kernel, kernel
from sim_proc.collision.vectors import dot
from sim_proc.dynamics.geometry.algebra import UNCHECKED, add_scaled, get, put
from sim_proc.dynamics.geometry.clipping import FACING, GAP, clipped_points
from sim_proc.dynamics.geometry.clipping import POINTS as FOUND_POINTS
from sim_proc.dynamics.geometry.parts import SPHERE, Part, extent, get_part, normal_towards, shifted
from sim_proc.dynamics.geometry.polytopes import Polytopes
from sim_proc.dynamics.geometry.separation import Separation, gap_along
from sim_proc.dynamics.level_parts import LevelParts
from sim_proc.dynamics.manifolds import (
    ADVANCE,
    CLEARANCE,
    COUNT,
    IS_FACE,
    NORMAL,
    PART_B,
    PLANE,
    POINTS,
    A,
    Manifolds,
)
from sim_proc.dynamics.narrow_phase import keep_points, part_of_a
from sim_proc.dynamics.slots import MARGIN, Slots

KERNEL_OPTIONS = UNCHECKED

ON_FACE = 0.999  # the least cosine between a contact's normal and the face that it counts as sliding on
FLUSH = 0.002  # metres by which a solid may stand above a face, and still be of one surface with it
DEEPEST = 0.05  # metres; a body that is farther under a face is not sliding on it


@inline_kernel
def _parts(slots: Slots, level: LevelParts, manifolds: Manifolds, row: int) -> tuple[Part, Part]:
    b = shifted(get_part(slots.parts, manifolds.links[row, PART_B]), get(manifolds.shapes, row, ADVANCE))
    return part_of_a(slots, level, manifolds.links, row), b


@kernel
def _is_under(manifolds: Manifolds, row: int, other: int) -> bool:
    """Return whether all of A's points in one manifold lie on or under the face of another."""
    shapes = manifolds.shapes
    normal, up = get(shapes, row, NORMAL), get(shapes, other, PLANE)
    for point in range(POINTS, POINTS + 4 * manifolds.links[row, COUNT], 4):
        on_a = add_scaled(get(shapes, row, point), normal, -shapes[row, point + GAP])
        if dot(on_a, up) > shapes[other, PLANE + 3] + FLUSH:
            return False
    return True


@kernel
def _is_across(manifolds: Manifolds, row: int, edge: int) -> bool:
    """Return whether a manifold stands in the way of a body that slides along another manifold's edge."""
    is_later = manifolds.shapes[row, CLEARANCE] >= manifolds.shapes[edge, CLEARANCE]
    return is_later and dot(get(manifolds.shapes, row, NORMAL), get(manifolds.shapes, edge, PLANE)) < ON_FACE


@kernel
def _use_top_face(
    polytopes: Polytopes, a: Part, b: Part, manifolds: Manifolds, row: int, other: int, scratch: FloatRows
) -> None:
    """Replace a manifold by one on A's face that is most like that of another, if A has such a face."""
    up, height = get(manifolds.shapes, other, PLANE), manifolds.shapes[other, PLANE + 3]
    top = normal_towards(polytopes, a, up)
    if dot(top, up) < FACING:
        return
    if dot(top, get(manifolds.shapes, row, NORMAL)) > 1.0 - 1e-12:
        return
    found = gap_along(polytopes, a, b, top)
    rises = extent(polytopes, a, up) > height + FLUSH
    if rises and found.gap < -DEEPEST:
        return
    count = 0
    if b.form != SPHERE:
        count = clipped_points(polytopes, a, b, Separation(found.gap, top, b.center), 5.0 * MARGIN, scratch)
    if count == 0 and (rises or dot(top, up) > 1.0 - 1e-12):  # it is about to come onto that face
        put(scratch, FOUND_POINTS, 0, found.point)
        scratch[FOUND_POINTS, GAP], count = found.gap, 1
    keep_points(manifolds, row, top, count, scratch)


@kernel
def _smooth(
    slots: Slots,
    polytopes: Polytopes,
    level: LevelParts,
    manifolds: Manifolds,
    first: int,
    end: int,
    scratch: FloatRows,
) -> None:
    """Mend the manifolds of one part of B with several parts of A."""
    links, shapes = manifolds.links, manifolds.shapes
    for row in range(first, end):
        shapes[row, CLEARANCE] = inf
        if links[row, COUNT] > 0:
            a, b = _parts(slots, level, manifolds, row)
            normal = get(shapes, row, NORMAL)
            face = normal_towards(polytopes, a, normal)
            shapes[row, IS_FACE] = 1.0 if dot(face, normal) > ON_FACE else 0.0
            up = face if shapes[row, IS_FACE] else normal
            gap = gap_along(polytopes, a, b, up).gap
            if gap > -DEEPEST:
                put(shapes, row, PLANE, up)
                shapes[row, PLANE + 3] = extent(polytopes, a, up)
                shapes[row, CLEARANCE] = gap - dot(up, get(shapes, row, ADVANCE))
    for row in range(first, end):
        if links[row, COUNT] == 0:
            continue
        a, b = _parts(slots, level, manifolds, row)
        cover, least = row, inf  # of the planes that it lies under, the one that B is nearest to
        for other in range(first, end):
            if other != row and links[other, COUNT] > 0 and shapes[other, CLEARANCE] < least:
                is_flush = extent(polytopes, a, get(shapes, other, PLANE)) <= shapes[other, PLANE + 3] + FLUSH
                if is_flush or (shapes[other, IS_FACE] and _is_under(manifolds, row, other)):
                    cover, least = other, shapes[other, CLEARANCE]
        if cover != row and shapes[cover, IS_FACE]:
            _use_top_face(polytopes, a, b, manifolds, row, cover, scratch)
        elif cover != row and _is_across(manifolds, row, cover):
            up = get(shapes, cover, PLANE)
            found = Separation(gap_along(polytopes, a, b, up).gap, up, b.center)
            count = 0 if b.form == SPHERE else clipped_points(polytopes, a, b, found, MARGIN, scratch)
            keep_points(manifolds, row, up, count, scratch)


@entry
def smooth_seams(
    slots: Slots,
    polytopes: Polytopes,
    level: LevelParts,
    manifolds: Manifolds,
    count: int,
    scratch: FloatRows,
) -> None:
    links, first = manifolds.links, 0
    for end in range(1, count + 1):
        if end == count or links[end, PART_B] != links[first, PART_B] or links[end, A] != links[first, A]:
            if end - first > 1:
                _smooth(slots, polytopes, level, manifolds, first, end, scratch)
            first = end
