"""Draws a level, the shapes that move in it (doors and lifts, say), and its sky."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from pyglet import gl

from protocol.formats.models import Material, Texture
from protocol.ipc.messages.manifest import Manifest, Paint, Scenery
from render_proc.features.level.chunks import Chunks
from render_proc.features.level.glass import Panes
from render_proc.features.level.shadows import LevelShadows
from render_proc.gpu.gl import Buffer, Program, VertexArray
from render_proc.gpu.materials import GpuMaterial, Uploads, read_albedo
from render_proc.gpu.textures import GpuTexture
from render_proc.pipeline.passes import DrawCounts, FrameContext, Pass, RenderFeature
from render_proc.pipeline.shadow_casters import FAINTEST_CASTER
from render_proc.pipeline.translucency import TranslucentQueue

LIQUID_OPACITY = 0.7
RIPPLE_PERIOD = 200 * np.pi  # seconds after which every wave in ripples.glsl is as it began
UNMOVED = [0.0, 0.0, 0.0]


class _Material(NamedTuple):
    """How some of the level's faces are drawn. Faces that differ only in colour share one."""

    paint: Paint  # without its colour, which the vertices hold
    gpu: GpuMaterial


class LevelDrawing(RenderFeature):
    """Draws the level's faces, with one draw for each material of each shape.

    Shape 0 is all that stands still. Every other shape is a moving part, drawn at an offset from where it was
    built.
    """

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._shadows = LevelShadows()
        self._faces = Program("level.vert", "level.frag")
        self._sky = Program("sky.vert", "sky.frag")
        self._sky_faces = Program("sky_face.vert", "sky.frag")
        self._buffer = Buffer()
        self._no_vertices = VertexArray()
        self._vertices = VertexArray().feed(self._buffer, 3, 3, 4, 2)
        self._textures: list[GpuTexture] = []
        self._groups: dict[int, list[tuple[_Material, Chunks]]] = {}  # by shape
        self._glass: dict[int, list[tuple[_Material, Panes]]] = {}  # likewise
        self._boxes = np.zeros((2, 1, 3))  # each shape's middle and half size
        self._in_view: list[tuple[int, list[float]]] = []  # the moving shapes, each with its offset

    @property
    def passes(self) -> Mapping[Pass, Callable[[FrameContext, DrawCounts], None]]:
        return {"opaque": self._draw_solids, "sky": self._draw_sky, "translucent": self._draw_translucent}

    def load(self, manifest: Manifest) -> None:
        scenery = manifest.scenery
        corners = np.frombuffer(scenery.corners, np.float32).reshape(-1, 3, 3)
        if scenery.shapes.nbytes:
            shapes = np.frombuffer(scenery.shapes, np.int32)
        else:
            shapes = np.zeros(len(corners), np.int32)
        numbers: dict[Paint, int] = {}
        material_of_paint = [
            numbers.setdefault(_without_color(paint), len(numbers)) for paint in scenery.paints
        ]
        materials = self._materials(list(numbers), Path(manifest.folder))
        material_of_triangle = np.array(material_of_paint, np.intp)[np.frombuffer(scenery.painted, np.int32)]
        keys = shapes.astype(np.intp) * len(materials) + material_of_triangle
        self._groups = {}
        self._glass = {}
        order = [np.empty(0, np.intp)]  # of the triangles in the buffer
        first = 0
        for triangles in _indices_by_key(keys):
            shape, number = divmod(int(keys[triangles[0]]), len(materials))
            material = materials[number]
            if material.paint.opacity == 0:
                continue
            if material.paint.opacity < 1 and material.paint.finish == "solid":
                panes = Panes(corners, triangles, first)
                self._glass.setdefault(shape, []).append((material, panes))
                order.append(panes.order)
            else:
                chunks = Chunks(corners, triangles, first)
                self._groups.setdefault(shape, []).append((material, chunks))
                order.append(chunks.order)
            first += len(triangles)
        self._buffer.fill(_vertices(scenery, corners)[np.concatenate(order)], gl.GL_STATIC_DRAW)
        self._boxes = _boxes(corners, shapes)
        casts = np.array([paint.opacity > FAINTEST_CASTER for paint in numbers], bool)[material_of_triangle]
        self._shadows.load(corners, np.where(casts, np.frombuffer(scenery.casters, np.int32), -1), shapes)

    def prepare(self, context: FrameContext) -> None:
        shapes = np.empty(0, np.int64)
        moves = np.empty((0, 3), np.float32)
        self._in_view = []
        for posed in context.interpolated.posed:
            if posed.batch.fit != "shape":
                continue
            drawn = posed.columns.ids < self._boxes.shape[1]
            shapes = posed.columns.ids[drawn]
            moves = posed.columns.positions[drawn].astype(np.float32)
            seen = context.camera.sees(self._boxes[0, shapes] + moves, self._boxes[1, shapes])
            self._in_view = list(zip(shapes[seen].tolist(), moves[seen].tolist(), strict=True))
        context.casters += self._shadows.casters(shapes, moves)

    def _materials(self, paints: list[Paint], folder: Path) -> list[_Material]:
        """Return the material of each paint, and free the textures of the last level's."""
        while self._textures:
            self._textures.pop().delete()
        by_picture: dict[str | None, list[Paint]] = {}
        for paint in paints:
            by_picture.setdefault(paint.texture, []).append(paint)
        materials: dict[Paint, _Material] = {}
        for name, sharing in by_picture.items():  # so that only one picture is in memory at a time
            picture = None if name is None else read_albedo(folder / name, self._warn)
            uploads: Uploads = {}
            materials |= {
                paint: _Material(paint, _gpu_material(paint, picture, uploads)) for paint in sharing
            }
            self._textures += uploads.values()
        return [materials[paint] for paint in paints]

    def _draw_solids(self, context: FrameContext, counts: DrawCounts) -> None:
        self._draw(context, counts, liquids=False)

    def _draw_translucent(self, context: FrameContext, counts: DrawCounts) -> None:
        """Draw the liquids, and then the panes of glass from back to front."""
        self._draw(context, counts, liquids=True)
        if not self._glass:
            return
        queue = TranslucentQueue()
        forward = context.camera.forward
        for shape, moved in ((0, UNMOVED), *self._in_view):
            for material, panes in self._glass.get(shape, ()):
                centers = panes.centers + moved
                seen = np.flatnonzero(context.camera.sees(centers, panes.halves))
                draw = partial(self._draw_panes, context, material, moved, panes, seen)
                queue.add(centers[seen] @ forward, draw)
        queue.draw(counts)

    def _draw_panes(
        self,
        context: FrameContext,
        material: _Material,
        moved: list[float],
        panes: Panes,
        seen: NDArray[np.intp],
        chosen: NDArray[np.intp],
        counts: DrawCounts,
    ) -> None:
        self._use(material, context, moved)
        panes.draw(counts, seen[chosen])

    def _draw(self, context: FrameContext, counts: DrawCounts, *, liquids: bool) -> None:
        self._vertices.bind()
        for shape, moved in ((0, UNMOVED), *self._in_view):
            for material, chunks in self._groups.get(shape, ()):
                if (material.paint.finish == "liquid") != liquids:
                    continue
                if shape:
                    self._use(material, context, moved)
                    chunks.draw(counts)
                elif len(seen := chunks.in_view(context.camera)):
                    self._use(material, context, moved)
                    chunks.draw(counts, seen[::-1] if liquids else seen)

    def _use(self, material: _Material, context: FrameContext, moved: list[float]) -> None:
        """Bind the program, the uniforms and the texture of a material."""
        if material.paint.finish == "sky":
            self._sky_faces.use()
        elif "RIPPLING" in material.gpu.defines:
            ripple = context.interpolated.seconds % RIPPLE_PERIOD
            material.gpu.use(self._faces, *context.lighting, moved=moved, ripple=ripple)
        else:
            material.gpu.use(self._faces, *context.lighting, moved=moved)

    def _draw_sky(self, _context: FrameContext, counts: DrawCounts) -> None:
        """Draw the sky after all that is opaque, so that only the uncovered pixels are shaded."""
        self._no_vertices.bind()
        self._sky.use()
        gl.glDrawArrays(gl.GL_TRIANGLES, 0, 3)
        counts.add_draw(1)


def _gpu_material(paint: Paint, picture: Texture | None, uploads: Uploads) -> GpuMaterial:
    """Return a paint as level.frag draws it. The coordinates of the level's vertices are in texels."""
    material = Material(emissive=paint.emissive, metallic=paint.metallic, roughness=paint.roughness)
    if picture is not None:
        material = material.with_albedo(picture, texels_per_unit=1.0)
    ripples = paint.finish == "liquid" and paint.roughness < 1
    flags = {
        "SMOOTH": paint.smooth,
        "RIPPLING": ripples,
        "MATT": ripples and paint.metallic == 0,  # the ripples do its mirroring
    }
    opacity = paint.opacity * LIQUID_OPACITY if paint.finish == "liquid" else paint.opacity
    defines = (name for name, on in flags.items() if on)
    return GpuMaterial.of(material, uploads).extended(*defines, opacity=float(opacity))


def _indices_by_key(keys: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Return the indices of the elements that have each key, in the order of the keys."""
    if not len(keys):
        return []
    by_key = np.argsort(keys, kind="stable")
    return np.split(by_key, np.flatnonzero(np.diff(keys[by_key])) + 1)


def _without_color(paint: Paint) -> Paint:
    """Return a paint without what the vertices hold: its colour, and whether it glows."""
    return replace(
        paint, color=(1.0, 1.0, 1.0), finish="solid" if paint.finish == "glowing" else paint.finish
    )


def _vertices(scenery: Scenery, corners: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return each triangle's vertices as level.vert reads them: position, normal, paint and texel."""
    rows = np.zeros((len(corners), 3, 12), np.float32)
    if len(rows):
        paints = np.array([(*paint.color, paint.finish == "glowing") for paint in scenery.paints], np.float32)
        rows[..., :3] = corners
        rows[..., 3:6] = np.frombuffer(scenery.normals, np.float32).reshape(len(rows), -1, 3)
        rows[..., 6:10] = paints[np.frombuffer(scenery.painted, np.int32), None]
    if scenery.texels.nbytes:
        rows[..., 10:] = np.frombuffer(scenery.texels, np.float32).reshape(-1, 3, 2)
    return rows


def _boxes(corners: NDArray[np.float32], shapes: NDArray[np.int32]) -> NDArray[np.float64]:
    """Return the centres and the half sizes of the moving shapes' bounding boxes, by shape."""
    low = np.full((shapes.max(initial=0) + 1, 3), 1e9)
    high = -low
    np.minimum.at(low, shapes[shapes > 0], corners[shapes > 0].min(axis=1))
    np.maximum.at(high, shapes[shapes > 0], corners[shapes > 0].max(axis=1))
    return np.array(((low + high) / 2, (high - low) / 2))
