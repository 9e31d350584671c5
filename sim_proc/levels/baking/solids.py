"""Makes the level's tree of solids, and its entities' shapes, from brushes and triangles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_proc.collision.hulls import Indices, build_hulls
from sim_proc.collision.trace import END_PLANE, FIRST_PLANE, LAYERS, SKIP
from sim_proc.collision.tree import build_tree
from sim_proc.collision.triangles import normals_of, triangle_solids
from sim_proc.levels.brushes import FARTHEST, Brushes
from sim_proc.levels.cache import cached_arrays
from sim_proc.maths.functions import Array
from sim_proc.navigation.baking import Arrays

WORTH_CACHING = 500  # solids
TRIANGLES_AT_ONCE = 20_000


class TriangleSheet(NamedTuple):
    """The solid triangles of one mesh or heightfield."""

    triangles: Array  # (n, 3, 3)
    depth: float  # metres below each triangle that are solid too
    layer: int  # its bit
    shape: int  # the number of the entity's shape that it belongs to, or 0 if it stands still
    materials: list[tuple[str, int]]  # in order: a name, and how many triangles have it


def bake_solids(
    brushes: Brushes, layers: Indices, shapes: Indices, sheets: Sequence[TriangleSheet]
) -> Arrays:
    """Return the arrays of the level's tree of solids, of its entities' shapes and of its brushes' triangles.

    `layers` and `shapes` have an item for each brush: its layer's bit, which is 0 if it is not solid, and the
    number of its shape, which is 0 if it stands still. `SurfaceMaterials` says what a solid's source is.
    """
    inputs = [each.tobytes() for each in (brushes.faces, brushes.face_counts, layers, shapes)]
    for sheet in sheets:
        inputs += [sheet.triangles.tobytes(), repr((sheet.depth, sheet.layer, sheet.shape)).encode()]
    count = len(layers) + sum(len(sheet.triangles) for sheet in sheets)
    return cached_arrays(
        inputs, lambda: _bake(brushes, layers, shapes, sheets), worth_it=count > WORTH_CACHING
    )


def _bake(
    brushes: Brushes, brush_layers: Indices, brush_shapes: Indices, sheets: Sequence[TriangleSheet]
) -> Arrays:
    hulls = build_hulls(brushes.faces, brushes.face_counts)
    usable = hulls.valid & (np.abs(hulls.boxes) <= FARTHEST).all(axis=1)
    usable_layers = np.where(usable, brush_layers, 0)
    plane_counts = np.diff(hulls.plane_starts)
    found = [(hulls.boxes, hulls.planes, plane_counts, usable_layers, brush_shapes, np.arange(len(usable)))]
    first_source = len(usable)
    for sheet in sheets:
        for first in range(0, len(sheet.triangles), TRIANGLES_AT_ONCE):
            batch = sheet.triangles[first : first + TRIANGLES_AT_ONCE]
            kept = np.flatnonzero(normals_of(batch).any(axis=1))  # a triangle with no area has no normal
            labels = np.full(len(kept), sheet.layer), np.full(len(kept), sheet.shape)
            found.append((*triangle_solids(batch[kept], sheet.depth), *labels, first_source + first + kept))
        first_source += len(sheet.triangles)
    boxes, planes, counts, layers, shapes, sources = map(np.concatenate, zip(*found, strict=True))
    links = np.zeros((len(boxes), 4), np.int64)
    links[:, LAYERS] = layers
    links[:, END_PLANE] = np.cumsum(counts)
    links[:, FIRST_PLANE] = links[:, END_PLANE] - counts

    static = np.flatnonzero((layers != 0) & (shapes == 0))
    pieces = np.flatnonzero((layers != 0) & (shapes != 0))
    pieces = pieces[np.argsort(shapes[pieces], kind="stable")]
    nodes, skips, leaves = build_tree(boxes[static])
    tree = links[static[leaves]]
    tree[leaves < 0] = 0  # an inner node has no planes and no layer
    tree[:, SKIP] = skips
    outlined = ((usable_layers != 0) & (brush_shapes == 0))[hulls.edge_solids]
    return {
        "boxes": nodes,
        "links": tree,
        "planes": planes,
        "piece_boxes": boxes[pieces],
        "piece_links": links[pieces],
        "piece_shapes": shapes[pieces],
        "leaf_sources": sources[static[leaves]].astype(np.int32),
        "piece_sources": sources[pieces].astype(np.int32),
        "usable": usable,
        "triangles": hulls.triangles.astype(np.float32),
        "triangle_faces": hulls.triangle_faces,
        "edges": hulls.edges[outlined].astype(np.float32),
    }
