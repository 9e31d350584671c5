"""Draws entities: one instanced draw for each material of each kind's model."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pyglet import gl

from protocol import models
from protocol.colors import linear
from protocol.errors import BadInput
from protocol.models import Material, Model, Part, unit_rows
from render_proc import builtin_models
from render_proc.gl import Buffer, Program, Texture, VertexArray, switch, translucent
from render_proc.lens import Lens
from render_proc.timeline import Moment, Posed

_WHITE = models.Texture(np.full((1, 1, 4), 255, np.uint8))
PLACE, YAW, SCALE, TINT = slice(0, 3), 3, slice(4, 7), slice(7, 10)  # columns of an instance


@dataclass(frozen=True, slots=True)
class _Surface:
    material: Material
    texture: Texture
    vertices: VertexArray
    indices: int


@dataclass(frozen=True, slots=True)
class _Loaded:
    surfaces: list[_Surface]
    bounds: NDArray[np.float64]


class ModelDrawing:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self.folder = Path()
        self.draws = 0
        self._warn = warn
        self._program = Program("model.vert", "model.frag")
        self._instances = Buffer()
        self._models: dict[str, _Loaded] = {}
        self._textures: dict[models.Texture, Texture] = {}
        self._in_view: list[tuple[_Loaded, NDArray[np.float32]]] = []

    def load(self, name: str) -> _Loaded:
        if name not in self._models:
            model = self._read(name)
            groups: dict[Material, list[Part]] = {}
            for part in model.parts:
                groups.setdefault(part.mesh.material, []).append(part)
            self._models[name] = _Loaded([self._upload(*group) for group in groups.items()], model.bounds())
        return self._models[name]

    def arrange(self, moment: Moment, lens: Lens) -> None:
        self.draws, self._in_view = 0, []
        for posed in moment.posed:
            model = self.load(posed.batch.look.model)
            with np.errstate(all="ignore"):  # whatever is nowhere fails the test below
                rows = _instances(posed, model.bounds, moment.seconds)
                radii = np.linalg.norm(np.abs(model.bounds).max(axis=0) * rows[:, SCALE], axis=1)
                rows = rows[lens.sees(rows[:, PLACE], radii[:, None].repeat(3, axis=1))]
            if len(rows):
                self._in_view.append((model, rows))

    def draw(self, *, blended: bool) -> None:
        translucent(blended)
        for model, rows in self._in_view:
            surfaces = [s for s in model.surfaces if (s.material.alpha == "BLEND") == blended]
            if surfaces:
                self._instances.fill(rows)
            for surface in surfaces:
                material = surface.material
                cutoff = material.cutoff if material.alpha == "MASK" else -1.0
                self._program.use(
                    base_color=material.color, emissive=material.emissive, cutoff=cutoff, unlit=material.unlit
                )
                switch(gl.GL_CULL_FACE, not material.double_sided)
                surface.texture.bind()
                surface.vertices.bind()
                gl.glDrawElementsInstanced(
                    gl.GL_TRIANGLES, surface.indices, gl.GL_UNSIGNED_INT, None, len(rows)
                )
                self.draws += 1
        switch(gl.GL_CULL_FACE, True)

    def _read(self, name: str) -> Model:
        if name in builtin_models.MAKERS:
            return builtin_models.MAKERS[name]()
        from protocol.gltf.reader import read_gltf  # a game of built-in models starts sooner without it

        try:
            return read_gltf(self.folder / name, self.folder)
        except BadInput as error:
            self._warn(f"{error}; a pink cube stands in")
            return builtin_models.stand_in()

    def _upload(self, material: Material, parts: list[Part]) -> _Surface:
        rows, triangles, first = [], [], 0
        for part in parts:
            mesh, (x, y, z) = part.mesh, part.transform[:3, :3].T
            cofactors = np.array([np.cross(y, z), np.cross(z, x), np.cross(x, y)])  # these carry normals
            handedness = -1 if x @ cofactors[0] < 0 else 1
            normals = unit_rows(mesh.normals @ cofactors * handedness)
            rows.append(np.hstack((part.positions(), normals, mesh.uvs, mesh.colors), dtype=np.float32))
            triangles.append(mesh.triangles[:, ::handedness] + np.uint32(first))
            first += len(mesh.positions)
        indices, image = np.concatenate(triangles), material.texture or _WHITE
        if image not in self._textures:
            self._textures[image] = Texture(image.pixels, image.wrap, image.smooth)
        vertices = VertexArray().feed(Buffer(np.concatenate(rows)), 3, 3, 2, 4).index(Buffer(indices))
        vertices.feed(self._instances, 4, 3, 3, instanced=True)
        return _Surface(material, self._textures[image], vertices, indices.size)


def _instances(posed: Posed, bounds: NDArray[np.float64], seconds: float) -> NDArray[np.float32]:
    batch, look, columns, (low, high) = posed.batch, posed.batch.look, posed.columns, bounds
    rows = np.empty((len(columns.yaws), 10), np.float32)
    rows[:, PLACE] = columns.positions
    rows[:, YAW] = columns.yaws + look.spin * seconds % (2 * np.pi)
    rows[:, SCALE] = columns.scales * look.scale
    if batch.fit == "feet":
        rows[:, 1] -= low[1] * rows[:, SCALE][:, 1]
    elif batch.fit == "box":
        rows[:, SCALE] /= np.maximum(high - low, 1e-6)
        x, y, z = ((low + high) / 2 * rows[:, SCALE]).T
        cos, sin = np.cos(rows[:, YAW]), np.sin(rows[:, YAW])
        rows[:, PLACE] -= np.column_stack((x * cos + z * sin, y, z * cos - x * sin))
    rows[:, TINT] = linear(look.color)
    if (tints := columns.tints).any():
        channels = tints[tints > 0, None] >> np.array([16, 8, 0], np.uint32) & 255
        rows[tints > 0, TINT] = (channels / 255) ** 2.2
    return rows
