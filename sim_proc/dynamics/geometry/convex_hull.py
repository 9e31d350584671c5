"""Finds the planes of the convex hull of some points, by adding the farthest outside point in each round."""

import numpy as np

from sim_proc.collision.hulls import cross
from sim_proc.maths.functions import Array, dot, length

MOST_VERTICES = 64  # so that it has at most 124 faces; the points that would add least are left out
FLATNESS = 1e-5  # of its size; a point that is no farther outside is on the hull
THINNEST = 1e-3  # metres

Face = tuple[int, int, int]  # indices of points, anticlockwise from outside


def hull_planes(points: Array) -> Array:
    """Return the planes of a hull, with normals of length 1. Raise ValueError if the points are flat."""
    faces = {face: _plane_of(points, face) for face in _first_faces(points)}
    tolerance = FLATNESS * float(np.ptp(points, axis=0).max())
    farthest = {face: _farthest_outside(points, plane) for face, plane in faces.items()}
    for _ in range(MOST_VERTICES - 4):
        height, apex = max(farthest.values())
        if height <= tolerance:
            break
        seen = [face for face, plane in faces.items() if _height(points[apex], plane) > tolerance / 100]
        edges = [edge for a, b, c in seen for edge in ((a, b), (b, c), (c, a))]
        for face in seen:
            del faces[face], farthest[face]
        for a, b in edges:
            if (b, a) not in edges:  # it is on the horizon
                faces[a, b, apex] = _plane_of(points, (a, b, apex))
                farthest[a, b, apex] = _farthest_outside(points, faces[a, b, apex])
    return _without_repeats(np.array(list(faces.values())))


def _first_faces(points: Array) -> list[Face]:
    """Return the faces of a large tetrahedron among the points."""
    a = int(length(points - points[0]).argmax())
    spokes = points - points[a]
    b = int(length(spokes).argmax())
    c = int(length(cross(spokes, spokes[b])).argmax())
    normal = cross(spokes[b], spokes[c])
    heights = dot(spokes, normal[None])
    d = int(np.abs(heights).argmax())
    if not abs(heights[d]) > 0.5 * THINNEST * length(normal[None])[0]:
        raise ValueError(f"its points lie in one plane, and a hull must be at least {THINNEST:g} m thick")
    if heights[d] > 0:
        b, c = c, b
    return [(a, b, c), (b, a, d), (c, b, d), (a, c, d)]


def _plane_of(points: Array, face: Face) -> Array:
    a, b, c = points[list(face), None]
    normal = cross(b - a, c - a)
    normal /= length(normal)
    return np.append(normal, dot(normal, a))


def _height(points: Array, plane: Array) -> Array:
    heights: Array = dot(points.reshape(-1, 3), plane[None, :3]) - plane[3]
    return heights


def _farthest_outside(points: Array, plane: Array) -> tuple[float, int]:
    heights = _height(points, plane)
    index = int(heights.argmax())
    return float(heights[index]), index


def _without_repeats(planes: Array) -> Array:
    """Keep one of each set of planes that face the same way, so that a flat side is one face."""
    is_same = length(planes[:, None, :3] - planes[None, :, :3]) < 10 * FLATNESS
    kept: Array = planes[~np.tril(is_same, -1).any(axis=1)]
    return kept
