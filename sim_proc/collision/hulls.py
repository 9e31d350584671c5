"""Finds the edges, bounds, bevels and triangles of convex solids that are given as planes.

Any two planes of a solid meet in a line, and what its other planes leave of that line is an edge.
Solids with equally many planes are done together, in elementwise operations, which round alike everywhere.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim_proc.maths.functions import Array, dot, length

Indices = NDArray[np.intp]

MAX_PLANES = 128  # of one solid; the work grows with the cube of this
TOLERANCE = 1e-6  # metres
PARALLEL = 1e-9  # a sine or a component below this counts as 0
CELLS_AT_ONCE = 250_000  # bounds the size of the temporary arrays


@dataclass(frozen=True, slots=True)
class Hulls:
    """The geometry of some convex solids, for collision and for drawing."""

    valid: NDArray[np.bool_]  # for each solid: whether it is closed and has a volume
    boxes: Array  # (solids, 6)
    planes: Array  # (n, 4): the faces that are not axial, and the bevels, in order of solid
    plane_starts: Indices  # (solids + 1)
    triangles: Array  # (n, 3, 3), anticlockwise from outside
    triangle_faces: Indices  # the row of the given planes that each lies in
    edges: Array  # (n, 2, 3)
    edge_solids: Indices


@dataclass(frozen=True, slots=True)
class Edges:
    """The edges of some solids, each between two faces."""

    left: Indices  # the face around which the edge runs anticlockwise
    right: Indices
    start: Array
    end: Array


def build_hulls(faces: Array, face_counts: Indices) -> Hulls:
    """Work out the geometry of convex solids from their planes.

    `faces` holds the planes of one solid after another, with normals of length 1.
    """
    solids = len(face_counts)
    solid_of = np.repeat(np.arange(solids), face_counts)
    edges = all_edges(faces, face_counts)
    boxes = np.tile(np.repeat([np.inf, -np.inf], 3), (solids, 1))
    for corners in (edges.start, edges.end):
        np.minimum.at(boxes[:, :3], solid_of[edges.left], corners)
        np.maximum.at(boxes[:, 3:], solid_of[edges.left], corners)
    valid = _have_volume(faces, solid_of, edges, solids)
    kept = valid[solid_of[edges.left]]
    edges = Edges(edges.left[kept], edges.right[kept], edges.start[kept], edges.end[kept])

    used = np.flatnonzero(np.bincount(np.concatenate((edges.left, edges.right))))
    bevels, bevel_faces = _bevels(faces, edges)
    planes = np.concatenate((faces[used], bevels))
    owners = solid_of[np.concatenate((used, bevel_faces))]
    slanted = np.sort(np.abs(planes[:, :3]), axis=1)[:, 1] > PARALLEL  # the bounds stand for the rest
    order = np.argsort(owners[slanted], kind="stable")
    starts = np.searchsorted(owners[slanted][order], np.arange(solids + 1))
    triangles, triangle_faces = _triangles(edges)
    return Hulls(
        valid=valid,
        boxes=boxes + 0.0,  # adding 0 turns -0.0 into 0.0
        planes=planes[slanted][order] + 0.0,
        plane_starts=starts,
        triangles=triangles,
        triangle_faces=triangle_faces,
        edges=np.stack((edges.start, edges.end), axis=1),
        edge_solids=solid_of[edges.left],
    )


def cross(a: Array, b: Array) -> Array:
    """Return cross products along the last axis, in operations that round alike on every machine."""
    ahead, behind = [1, 2, 0], [2, 0, 1]
    product: Array = a[..., ahead] * b[..., behind] - a[..., behind] * b[..., ahead]
    return product


def all_edges(faces: Array, face_counts: Indices) -> Edges:
    """Return the edges of the convex solids whose planes are given, one solid after another."""
    firsts = np.cumsum(face_counts) - face_counts
    no_faces, no_points = np.empty(0, np.intp), np.empty((0, 3))
    found: list[tuple[Any, ...]] = [(no_faces, no_faces, no_points, no_points)]
    for count in sorted(set(face_counts[face_counts >= 4].tolist())):
        rows = firsts[face_counts == count][:, None] + np.arange(count)
        stride = max(1, 2 * CELLS_AT_ONCE // (count * count * count))
        found += [_edges_of(faces, rows[at : at + stride]) for at in range(0, len(rows), stride)]
    return Edges(*(np.concatenate(part) for part in zip(*found, strict=True)))


def _edges_of(faces: Array, rows: Indices) -> tuple[Indices, Indices, Array, Array]:
    """Return the edges of solids that have equally many planes. Each row of `rows` is one solid.

    Two planes a·p = da and b·p = db meet in the line p + t u, where

        u = a × b / |a × b|
        p = (da (b × u) + db (u × a)) / |a × b|

    Any other plane n·p <= d keeps the part of that line with t (n·u) <= d - n·p. That is an upper limit
    on t where n·u > 0, and a lower one where n·u < 0. What lies between all the limits is the edge.
    """
    one, other = np.triu_indices(rows.shape[1], 1)
    left, right = rows[:, one], rows[:, other]
    a, b, every = faces[left], faces[right], faces[rows][:, None]
    line = cross(a[..., :3], b[..., :3])
    sine = length(line)
    meet = sine > PARALLEL
    sine[~meet] = 1.0
    line /= sine[..., None]
    point = (cross(b[..., :3], line) * a[..., 3:] + cross(line, a[..., :3]) * b[..., 3:]) / sine[..., None]

    approach = dot(line[:, :, None], every[..., :3])
    room = every[..., 3] - dot(point[:, :, None], every[..., :3])
    crossing = np.abs(approach) > PARALLEL
    cuts = room / np.where(crossing, approach, 1.0)
    start = np.where(approach < -PARALLEL, cuts, -np.inf).max(axis=2)
    end = np.where(approach > PARALLEL, cuts, np.inf).min(axis=2)
    is_edge = meet & (end - start > TOLERANCE) & (crossing | (room > -TOLERANCE)).all(axis=2)
    is_edge &= ~(is_edge & np.isinf(end - start)).any(axis=1, keepdims=True)  # an open solid has none
    point, line = point[is_edge], line[is_edge]
    return (
        left[is_edge],
        right[is_edge],
        point + line * start[is_edge, None],
        point + line * end[is_edge, None],
    )


def _have_volume(faces: Array, solid_of: Indices, edges: Edges, solids: int) -> NDArray[np.bool_]:
    """Return which solids have a volume: those where the middle of the edges is clear of all planes."""
    owners = solid_of[edges.left]
    counts = np.bincount(owners, minlength=solids)
    middles = np.zeros((solids, 3))
    np.add.at(middles, owners, edges.start + edges.end)
    middles /= np.maximum(2 * counts, 1)[:, None]
    touching = faces[:, 3] - dot(faces[:, :3], middles[solid_of]) < TOLERANCE
    return np.asarray((counts >= 6) & (np.bincount(solid_of[touching], minlength=solids) == 0))


def _bevels(faces: Array, edges: Edges) -> tuple[Array, Indices]:
    """Return the planes along which a box's edge can slide over a solid's edge, and a face beside each.

    Without them, pushing the faces out would leave a spike at each sharp edge for boxes to catch on.
    """
    a, b = faces[edges.left], faces[edges.right]
    edge, axis = np.nonzero((a[:, :3] * b[:, :3] < 0) & (np.minimum(abs(a), abs(b))[:, :3] > PARALLEL))
    # The one blend of the two faces that lies along the axis.
    blends = a[edge] * np.abs(b[edge, axis, None]) + b[edge] * np.abs(a[edge, axis, None])
    sizes = length(blends[:, :3])
    real = sizes > PARALLEL
    bevels = blends / np.maximum(sizes, PARALLEL)[:, None]
    return bevels[real], edges.left[edge][real]


def _triangles(edges: Edges) -> tuple[Array, Indices]:
    """Triangulate each face as a fan from one corner. Return the triangles, and the face of each."""
    faces = np.concatenate((edges.left, edges.right))
    starts, ends = np.concatenate((edges.start, edges.end)), np.concatenate((edges.end, edges.start))
    _, first, which = np.unique(faces, return_index=True, return_inverse=True)
    apexes = starts[first][which]
    real = np.flatnonzero(length(cross(starts - apexes, ends - apexes)) > TOLERANCE)
    real = real[np.argsort(faces[real], kind="stable")]
    return np.stack((apexes, starts, ends), axis=1)[real], faces[real]
