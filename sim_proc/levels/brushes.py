"""Holds many brushes in arrays. A brush is a convex solid: the space inside all of its planes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from protocol.ipc.messages.manifest import Paint
from protocol.values.vectors import Vec3
from sim_proc.collision.hulls import Indices, build_hulls
from sim_proc.collision.trace import HIGH
from sim_proc.maths.functions import Array, dot
from sim_proc.maths.quaternions import Quat
from sim_proc.step.level_data import Bounds

UNSEEN = -1  # in place of a paint's index, for a face that is not drawn
FARTHEST = 100_000.0  # metres from the origin; beyond it, rounding eats into the trace's tolerances
NEARLY_WHOLE = 1e-14  # an axis is made exact if rounding has left it this near to one of the world's
# The u and v of a floor, and of walls that face x and z.
_ALIGNED = np.array(
    [[(1, 0, 0, 0), (0, 0, 1, 0)], [(0, 0, -1, 0), (0, -1, 0, 0)], [(1, 0, 0, 0), (0, -1, 0, 0)]], float
)


@dataclass(frozen=True, slots=True)
class Brushes:
    """A set of brushes, with how each face is painted. The faces of one brush are consecutive rows."""

    faces: Array  # (faces, 4): an outward normal of length 1, and a distance
    face_counts: Indices  # for each brush
    face_paints: Indices  # for each face, an index into `paints`, or UNSEEN
    face_materials: list[str]  # for each face, the name that a hit gives
    mappings: Array  # (faces, 2, 4): from a position to a texel
    paints: list[Paint]
    # The rest have one item for each brush.
    solid: list[bool]
    layers: list[str]
    casts_shadow: list[bool]
    places: list[str]  # where it stands in its file, such as "line 12"


def aligned_mappings(normals: Array) -> Array:
    """Return mappings of one texel a metre that project each face along its nearest axis, as Quake does."""
    mappings: Array = _ALIGNED[np.abs(normals[:, [1, 0, 2]]).argmax(axis=1)]
    return mappings


def turned(vectors: Array, rotation: Quat) -> Array:
    """Return the vectors along an array's last axis, turned by a rotation. A quarter turn is exact."""
    matrix = np.array((-rotation.right, rotation.up, rotation.forward)).T
    whole = np.rint(matrix)
    matrix = np.where(np.abs(matrix - whole) < NEARLY_WHOLE, whole, matrix)
    return dot(vectors[..., None, :], matrix) + 0.0  # adding 0 turns -0.0 into 0.0


def turned_faces(faces: Array, mappings: Array, rotation: Quat, pivot: Vec3) -> tuple[Array, Array]:
    """Return planes and their texture mappings, turned together about a point.

    A point p goes to c + R (p - c). So the plane n·p = d becomes Rn·p = d + (Rn - n)·c, and the texel u·p + o
    becomes Ru·p + o - (Ru - u)·c.
    """
    normals = turned(faces[:, :3], rotation)
    distances = faces[:, 3] - dot(faces[:, :3], pivot.array) + dot(normals, pivot.array)
    axes = turned(mappings[..., :3], rotation)
    offsets = mappings[..., 3] + dot(mappings[..., :3], pivot.array) - dot(axes, pivot.array)
    return np.column_stack((normals, distances)), np.concatenate((axes, offsets[..., None]), axis=-1)


def join_brushes(sets: Sequence[Brushes]) -> Brushes:
    """Return several sets of brushes as one, in which equal paints are shared."""
    numbers: dict[Paint, int] = {}
    painted = [np.empty(0, np.intp)]
    for brushes in sets:
        # UNSEEN is -1, and so picks the last of these.
        shared = [*(numbers.setdefault(paint, len(numbers)) for paint in brushes.paints), UNSEEN]
        painted.append(np.array(shared)[brushes.face_paints])
    return Brushes(
        faces=np.concatenate([np.empty((0, 4)), *(brushes.faces for brushes in sets)]),
        face_counts=np.concatenate([np.empty(0, np.intp), *(brushes.face_counts for brushes in sets)]),
        face_paints=np.concatenate(painted),
        face_materials=[name for brushes in sets for name in brushes.face_materials],
        mappings=np.concatenate([np.empty((0, 2, 4)), *(brushes.mappings for brushes in sets)]),
        paints=list(numbers),
        solid=[flag for brushes in sets for flag in brushes.solid],
        layers=[layer for brushes in sets for layer in brushes.layers],
        casts_shadow=[flag for brushes in sets for flag in brushes.casts_shadow],
        places=[place for brushes in sets for place in brushes.places],
    )


def bounds_of(sets: Sequence[Brushes]) -> list[Bounds | None]:
    """Return the box around each set. Open, flat and far brushes do not count, so a set may have none."""
    every = join_brushes(sets)
    hulls = build_hulls(every.faces, every.face_counts)
    usable = hulls.valid & (np.abs(hulls.boxes) <= FARTHEST).all(axis=1)
    found: list[Bounds | None] = []
    first = 0
    for brushes in sets:
        end = first + len(brushes.solid)
        boxes = hulls.boxes[first:end][usable[first:end]]
        if len(boxes):
            low = Vec3(*boxes[:, :HIGH].min(axis=0).tolist())
            high = Vec3(*boxes[:, HIGH:].max(axis=0).tolist())
            found.append((low, high))
        else:
            found.append(None)
        first = end
    return found


def bounds_around(points: Array) -> Bounds | None:
    """Return the lowest and the highest corner of the box around some points, or None if there are none."""
    if len(points) == 0:
        return None
    return Vec3(*points.min(axis=0).tolist()), Vec3(*points.max(axis=0).tolist())
