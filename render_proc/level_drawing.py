"""Draws a level and its sky. The level is cut into chunks, and those in view are drawn nearest first."""

import ctypes

import numpy as np
from numpy.typing import NDArray
from pyglet import gl

from protocol.messages import Scenery
from render_proc.gl import Buffer, Program, VertexArray, translucent
from render_proc.lens import Lens

CHUNK_TRIANGLES = 96
LIQUID_OPACITY = 0.7


class LevelDrawing:
    def __init__(self) -> None:
        self._faces = Program("level.vert", "level.frag")
        self._sky = Program("sky.vert", "sky.frag")
        self._sky_faces = Program("sky_face.vert", "sky.frag")
        self._buffer = Buffer()
        self._vertices = VertexArray().feed(self._buffer, 3, 3, 4)
        self._nothing = VertexArray()
        self._layers: list[_Chunks] = []

    def load(self, scenery: Scenery) -> None:
        corners = np.frombuffer(scenery.corners, np.float32).reshape(-1, 3, 3)
        painted = np.frombuffer(scenery.painted, np.int32)
        paints = np.array([(*p.color, p.finish == "glowing") for p in scenery.paints], np.float32).reshape(
            -1, 4
        )
        faces = np.hstack((np.frombuffer(scenery.normals, np.float32).reshape(-1, 3), paints[painted]))
        self._layers, first = [], 0
        for finishes in (("solid", "glowing"), ("sky",), ("liquid",)):
            chosen = np.array([paint.finish in finishes for paint in scenery.paints], bool)
            self._layers.append(layer := _Chunks(corners, np.flatnonzero(chosen[painted]), first))
            first += len(layer.order)
        rows = np.concatenate((corners, faces[:, None].repeat(3, axis=1)), axis=2)
        self._buffer.fill(rows[np.concatenate([layer.order for layer in self._layers])], gl.GL_STATIC_DRAW)

    def draw_solids(self, lens: Lens) -> None:
        solids, sky_faces, _ = self._layers
        translucent(False)
        self._vertices.bind()
        self._faces.use(opacity=1.0)
        solids.draw(lens)
        self._sky_faces.use()
        sky_faces.draw(lens)

    def draw_sky(self) -> None:
        """After all that is opaque, so that only what is left of the screen is shaded."""
        self._nothing.bind()
        self._sky.use()
        gl.glDrawArrays(gl.GL_TRIANGLES, 0, 3)

    def draw_liquids(self, lens: Lens) -> None:
        translucent(True)
        self._vertices.bind()
        self._faces.use(opacity=LIQUID_OPACITY)
        self._layers[2].draw(lens, farthest_first=True)


class _Chunks:
    def __init__(self, corners: NDArray[np.float32], triangles: NDArray[np.intp], first: int) -> None:
        groups = _halve(corners.mean(axis=1), triangles) if len(triangles) else []
        self.order = np.concatenate([triangles[:0], *groups])
        self._counts = np.array([3 * len(group) for group in groups], np.int32)
        self._firsts = (3 * first + np.cumsum(self._counts) - self._counts).astype(np.int32)
        low, high = (
            np.array([extreme(corners[group], axis=(0, 1)) for group in groups]).reshape(-1, 3)
            for extreme in (np.min, np.max)
        )
        self._centers, self._halves = (low + high) / 2, (high - low) / 2

    def draw(self, lens: Lens, *, farthest_first: bool = False) -> None:
        if not len(self.order):
            return
        seen = np.flatnonzero(lens.sees(self._centers, self._halves))
        gaps = np.maximum(np.abs(self._centers[seen] - lens.eye) - self._halves[seen], 0)
        seen = seen[np.argsort((gaps * gaps).sum(axis=1) * (-1 if farthest_first else 1), kind="stable")]
        firsts, counts = self._firsts[seen], self._counts[seen]
        pointer = ctypes.POINTER(gl.GLint)
        gl.glMultiDrawArrays(
            gl.GL_TRIANGLES, firsts.ctypes.data_as(pointer), counts.ctypes.data_as(pointer), len(seen)
        )


def _halve(middles: NDArray[np.float32], triangles: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    if len(triangles) <= CHUNK_TRIANGLES:
        return [np.sort(triangles)]
    points = middles[triangles]
    ordered = triangles[np.argsort(points[:, np.ptp(points, axis=0).argmax()], kind="stable")]
    return _halve(middles, ordered[: len(ordered) // 2]) + _halve(middles, ordered[len(ordered) // 2 :])
