"""Polytopes: convex solids with their vertices and faces. Brushes and hulls become these."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from protocol.kernels.decorators import FloatRows, IntRows, Ints
from sim_proc.collision.hulls import Indices, all_edges, cross
from sim_proc.maths.functions import Array, dot

FIRST_VERTEX, END_VERTEX, FIRST_FACE, END_FACE = range(4)  # columns of `Polytopes.ranges`
CENTROID, VOLUME, SPREAD, INNER_RADIUS = 0, 3, 4, 10  # columns of `Polytopes.measures`
MEASURES_WIDTH = 11
MOST_CORNERS = 128  # of one face
VERTICES_A_METRE = 1e6  # corners that round to one point of this grid are one vertex


class Polytopes(NamedTuple):
    """Some polytopes, each in a frame of its own whose origin is its centroid."""

    vertices: FloatRows
    planes: FloatRows  # of the faces: an outward normal, and a distance
    corners: Ints  # the vertices of one face after another, each anticlockwise from outside
    corner_ranges: IntRows  # for each face: its first corner, and the end of its corners
    ranges: IntRows
    measures: FloatRows  # SPREAD is the mean of p pᵀ over the volume, as a symmetric matrix


def polytopes_of(planes: Array, plane_counts: Indices) -> Polytopes:
    """Return the polytopes inside some sets of planes. One that is open or flat has no vertices."""
    count = len(plane_counts)
    edges = all_edges(planes, plane_counts)
    sides, points = np.concatenate((edges.left, edges.right)), np.concatenate((edges.start, edges.end))
    solids = np.repeat(np.arange(count), plane_counts)[sides]
    keys = np.column_stack((solids, np.rint(points.clip(-1e9, 1e9) * VERTICES_A_METRE).astype(np.int64)))
    _, firsts, vertex_of = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    vertices, vertex_solids = points[firsts], solids[firsts]

    corners = np.unique(np.column_stack((sides, vertex_of.ravel())), axis=0)
    corners = corners[np.bincount(corners[:, 0])[corners[:, 0]] >= 3]
    used, faces, sizes = np.unique(corners[:, 0], return_inverse=True, return_counts=True)
    loops = corners[_order_around_faces(vertices[corners[:, 1]], faces, planes[used, :3]), 1]
    ends = np.cumsum(sizes)
    face_solids = vertex_solids[loops[ends - 1]]

    measures = _measures(vertices, vertex_solids, loops, sizes, count)
    centred = planes[used].copy()
    centred[:, 3] -= dot(centred[:, :3], measures[face_solids, :VOLUME])
    measures[:, INNER_RADIUS] = np.inf
    np.minimum.at(measures[:, INNER_RADIUS], face_solids, centred[:, 3])
    bounds = np.arange(count)[:, None] + (0, 1)
    ranges = np.hstack((np.searchsorted(vertex_solids, bounds), np.searchsorted(face_solids, bounds)))
    corner_ranges = np.column_stack((ends - sizes, np.minimum(ends, ends - sizes + MOST_CORNERS)))
    vertices -= measures[vertex_solids, :VOLUME]
    return Polytopes(vertices, centred, loops, corner_ranges, ranges, measures)


def joined(sets: Sequence[Polytopes]) -> Polytopes:
    """Return several sets of polytopes as one, in their order."""
    shifted = []
    vertices = faces = corners = 0
    for each in sets:
        shifted.append(
            each._replace(
                corners=each.corners + vertices,
                corner_ranges=each.corner_ranges + corners,
                ranges=each.ranges + np.array((vertices, vertices, faces, faces)),
            )
        )
        vertices += len(each.vertices)
        faces += len(each.planes)
        corners += len(each.corners)
    return Polytopes._make(
        np.ascontiguousarray(np.concatenate(arrays)) for arrays in zip(*shifted, strict=True)
    )


def _means(values: Array, groups: Indices, count: int) -> Array:
    sums = np.zeros((count, 3))
    np.add.at(sums, groups, values)  # which adds in order, and so rounds alike everywhere
    means: Array = sums / np.maximum(np.bincount(groups, minlength=count), 1)[:, None]
    return means


def _order_around_faces(points: Array, faces: Indices, normals: Array) -> Indices:
    """Return the order that puts the corners of each face anticlockwise. `faces` is sorted."""
    spokes = points - _means(points, faces, len(normals))[faces]
    across = spokes[np.searchsorted(faces, faces)]
    x, y = dot(spokes, across), dot(spokes, cross(normals[faces], across))
    leaning = x / np.maximum(np.abs(x) + np.abs(y), 1e-300)
    return np.lexsort((np.where(y >= 0, 1 - leaning, 3 + leaning), faces))  # this grows as the angle does


def _measures(vertices: Array, solids: Indices, loops: Indices, sizes: Indices, count: int) -> Array:
    """Return the centroid, the volume and the spread of each solid, as sums over tetrahedra.

    One with the corners 0, a, b and c has the volume V = a · (b × c) / 6, and the centroid s / 4, where
    s = a + b + c. The integral of p pᵀ over it is V (a aᵀ + b bᵀ + c cᵀ + s sᵀ) / 20.
    """
    middles = _means(vertices, solids, count)
    points = (vertices - middles[solids])[loops]
    starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
    following = starts + (np.arange(len(loops)) - starts + 1) % np.repeat(sizes, sizes)
    a, b, c = points[starts], points, points[following]
    total = a + b + c
    terms = (total / 4, np.ones(len(a)), (_outer(a) + _outer(b) + _outer(c) + _outer(total)) / 20)
    measures = np.zeros((count, MEASURES_WIDTH))
    np.add.at(
        measures[:, :INNER_RADIUS], solids[loops], np.column_stack(terms) * dot(a, cross(b, c))[:, None] / 6
    )
    volumes = np.maximum(measures[:, VOLUME, None], 1e-300)
    offsets = measures[:, :VOLUME] / volumes
    measures[:, SPREAD:INNER_RADIUS] = measures[:, SPREAD:INNER_RADIUS] / volumes - _outer(offsets)
    measures[:, :VOLUME] = middles + offsets
    return measures


def _outer(points: Array) -> Array:
    products: Array = points[:, [0, 1, 2, 0, 0, 1]] * points[:, [0, 1, 2, 1, 2, 2]]
    return products
