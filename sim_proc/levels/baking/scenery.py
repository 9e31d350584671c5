"""Gathers the triangles of a level's brushes and heightfields for the renderer."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from protocol.ipc.messages.manifest import Scenery, SceneryRange
from protocol.values.looks import Light, Sky, Sun
from sim_proc.collision.hulls import Indices
from sim_proc.levels.brushes import UNSEEN, Brushes
from sim_proc.levels.meshes import grid_triangles
from sim_proc.levels.parts import Heightfield, Part, grid_points, material_of, paint_of
from sim_proc.maths.functions import Array, dot, length
from sim_proc.navigation.baking import Arrays

CASTER_SIDE = 16  # cells of a heightfield whose shadow is drawn as one
LEAST_SHADING = 0.5  # a surface that is less opaque casts no shadow


class _Triangles(NamedTuple):
    """Triangles to draw. Each array has a row for each of them."""

    corners: Array  # (n, 3, 3)
    normals: Array  # (n, 3, 3)
    texels: Array  # (n, 3, 2)
    painted: Indices  # an index into the paints
    casters: Indices  # the solid whose shadow it is part of, or -1
    shapes: Indices  # the number of the shape that it moves with, or 0


def scenery_of(
    parts: Sequence[Part],
    brushes: Brushes,
    shapes: Indices,
    solids: Arrays,
    model_ranges: dict[str, SceneryRange],
) -> Scenery:
    """Return all that the renderer needs of a level. Of several suns or skies, the last one counts.

    `shapes` has the number of each brush's shape, and `solids` is what `bake_solids` returned.
    """
    groups = [_brush_triangles(brushes, shapes, solids)]
    paints = list(brushes.paints)
    first_caster = len(shapes)
    for part in parts:
        if isinstance(part, Heightfield):
            groups.append(_ground_triangles(part, len(paints), first_caster))
            paints.append(paint_of(material_of(part), smooth=True))
            first_caster += np.size(part.heights)
    every = _Triangles(*map(np.concatenate, zip(*groups, strict=True)))
    is_clear = np.array([paint.opacity < LEAST_SHADING for paint in paints], bool)
    every.casters[is_clear[every.painted]] = -1
    is_smooth = any(paint.smooth for paint in paints)
    is_textured = any(paint.texture for paint in paints)
    return Scenery(
        sun=next((part for part in reversed(parts) if isinstance(part, Sun)), Sun()),
        sky=next((part for part in reversed(parts) if isinstance(part, Sky)), Sky()),
        lights=[part for part in parts if isinstance(part, Light)],
        paints=paints,
        corners=_buffer(every.corners, "f4"),
        normals=_buffer(every.normals if is_smooth else every.normals[:, 0], "f4"),
        painted=_buffer(every.painted, "i4"),
        casters=_buffer(every.casters, "i4"),
        texels=_buffer(every.texels if is_textured else (), "f4"),
        shapes=_buffer(every.shapes if every.shapes.any() else (), "i4"),
        cuttings=model_ranges,
    )


def _brush_triangles(brushes: Brushes, shapes: Indices, solids: Arrays) -> _Triangles:
    brush_of_face = np.repeat(np.arange(len(shapes)), brushes.face_counts)
    is_face_drawn = (brushes.face_paints != UNSEEN) & solids["usable"][brush_of_face]
    drawn = is_face_drawn[solids["triangle_faces"]]
    faces = solids["triangle_faces"][drawn]
    corners = solids["triangles"][drawn]
    mappings = brushes.mappings[faces]
    owners = brush_of_face[faces]
    return _Triangles(
        corners=corners,
        normals=brushes.faces[faces, None, :3].repeat(3, axis=1),
        texels=dot(corners[:, :, None], mappings[:, None, :, :3]) + mappings[:, None, :, 3],
        painted=brushes.face_paints[faces],
        casters=np.where(np.array(brushes.casts_shadow, bool)[owners], owners, -1),
        shapes=shapes[owners],
    )


def _ground_triangles(ground: Heightfield, paint_index: int, first_caster: int) -> _Triangles:
    points = grid_points(ground)
    corners = grid_triangles(points)
    along_z, along_x = np.gradient(points[..., 1], ground.cell_size)
    normals = np.stack((-along_x, np.ones_like(along_x), -along_z), axis=-1)
    rows, columns = np.indices(points[1:, 1:].shape[:2]) // CASTER_SIDE
    return _Triangles(
        corners=corners,
        normals=grid_triangles(normals / length(normals)[..., None]),
        texels=corners[..., ::2] * material_of(ground).texels_per_metre,
        painted=np.full(len(corners), paint_index),
        casters=first_caster + (rows * (columns.max() + 1) + columns).ravel().repeat(2),
        shapes=np.zeros(len(corners), np.intp),
    )


def _buffer(array: Any, dtype: str) -> memoryview:
    return np.ascontiguousarray(array, dtype).data
