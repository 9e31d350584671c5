"""The exact closest points of several ribbons, in one pass over their triangles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.ribbons.ribbon import Ribbon

Array = NDArray[np.float64]
PLACE, WIDTH, DEPTH = slice(0, 3), 3, 4  # columns of a corner


class Spots(NamedTuple):
    """On each ribbon, the closest to each of its points."""

    places: Array
    distances: Array
    sections: Array  # width times depth


def triangles_of(ribbon: Ribbon) -> Array:
    """(triangles, 3 corners, 5). A ribbon of one pair is a line across."""
    places = np.array(ribbon.pairs, np.float64).reshape(-1, 2, 3)
    widths = np.repeat(np.linalg.norm(places[:, 0] - places[:, 1], axis=1), 2)
    nodes = np.column_stack((places.reshape(-1, 3), widths, np.ravel(ribbon.depth)))
    firsts = np.arange(max(len(nodes) - 2, min(len(nodes), 1)))
    triangles: Array = nodes[np.minimum(firsts[:, None] + (0, 1, 2), len(nodes) - 1)]
    return triangles


class Surfaces:
    def __init__(self, ribbons: Sequence[Array]) -> None:
        """Each is its triangles, and has at least one."""
        counts = [len(triangles) for triangles in ribbons]
        self._triangles = np.concatenate(ribbons)
        self._owners = np.repeat(np.arange(len(ribbons)), counts)
        self._firsts = np.cumsum(counts) - counts
        corners = self._triangles[..., PLACE]
        self._middles = corners.mean(axis=1)
        self._radii = np.linalg.norm(corners - self._middles[:, None], axis=2).max(axis=1)

    def closest(self, points: Array) -> Spots:
        """`points` is (ribbons, any number, 3). It is quickest if each ribbon's lie near its first."""
        rows = self._within_reach(points)
        owners, triangles = self._owners[rows], self._triangles[rows]
        spots = _closest_on(triangles, points[owners])
        distances = _length(spots[..., PLACE] - points[owners])
        # Sorted by owner and then by distance, the first of each owner is its best.
        order = np.lexsort((distances, np.broadcast_to(owners[:, None], distances.shape)), axis=0)
        best = order[np.searchsorted(owners, np.arange(len(points)))], np.arange(points.shape[1])
        return Spots(
            spots[best][..., PLACE], distances[best], spots[best][..., WIDTH] * spots[best][..., DEPTH]
        )

    def _within_reach(self, points: Array) -> NDArray[np.intp]:
        """The triangles that may hold a closest point: each middle is a point of the ribbon."""
        spreads = _length(points - points[:, :1]).max(axis=1)
        to_middles = _length(self._middles - points[self._owners, 0])
        reaches = np.minimum.reduceat(to_middles, self._firsts) + 2 * spreads
        return np.flatnonzero(to_middles - self._radii <= reaches[self._owners])


def _closest_on(triangles: Array, points: Array) -> Array:
    """The blend of corners that is closest to each point: the foot on the plane, or else one on an edge."""
    starts, edges = triangles[:, None], (np.roll(triangles, -1, axis=1) - triangles)[:, None]
    offsets, ways = points[:, :, None] - starts[..., PLACE], edges[..., PLACE]
    along = _dot(offsets, ways) / np.maximum(_dot(ways, ways), 1e-30)
    on_edges = starts + edges * np.clip(along, 0, 1)[..., None]
    nearest = _length(on_edges[..., PLACE] - points[:, :, None]).argmin(axis=2)
    on_edge = np.take_along_axis(on_edges, nearest[..., None, None], axis=2)[:, :, 0]

    normals = np.cross(ways[:, :, :1], ways[:, :, 1:2])
    # Twice the area between each edge and the foot, which is the weight of the corner opposite.
    areas = _dot(offsets, np.cross(normals, ways))
    weights = np.roll(areas, -1, axis=2) / np.maximum(areas.sum(axis=2, keepdims=True), 1e-300)
    inside = (areas > 0).all(axis=2, keepdims=True)
    return np.where(inside, np.where(inside, weights, 0) @ triangles, on_edge)


def _dot(a: Array, b: Array) -> Array:
    products: Array = np.einsum("...i,...i", a, b)
    return products


def _length(vectors: Array) -> Array:
    return np.sqrt(_dot(vectors, vectors))
