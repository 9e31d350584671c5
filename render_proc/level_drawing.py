"""Draws a level and its sky. The level is cut into chunks, and those in view are drawn nearest first."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray
from pyglet import gl

from protocol.messages import Manifest
from render_proc.gl import Buffer, Program, VertexArray, draw_ranges, switch
from render_proc.lens import Lens
from render_proc.passes import Contributor, Pass, Shot, Tally
from render_proc.shadows.casters import LEVEL, Casters, keys_of

CHUNK_TRIANGLES = 96
LIQUID_OPACITY = 0.7


class LevelDrawing(Contributor):
    def __init__(self) -> None:
        self._faces, self._casting = (
            Program("level.vert", "level.frag"),
            Program("caster.vert", "caster.frag"),
        )
        self._sky, self._sky_faces = Program("sky.vert", "sky.frag"), Program("sky_face.vert", "sky.frag")
        self._buffer, self._solids = Buffer(), Buffer()
        self._vertices, self._solid_vertices = (
            VertexArray().feed(self._buffer, 3, 3, 4),
            VertexArray().feed(self._solids, 3),
        )
        self._nothing = VertexArray()
        self._layers: list[_Chunks] = []
        self._casters: list[Casters] = []
        self._starts = np.zeros(1, np.intp)  # of each solid's vertices, and their end

    @property
    def passes(self) -> Mapping[Pass, Callable[[Shot, Tally], None]]:
        return {"opaque": self._draw_solids, "sky": self._draw_sky, "translucent": self._draw_liquids}

    def load(self, manifest: Manifest) -> None:
        scenery = manifest.scenery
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
        self._load_casters(corners, np.frombuffer(scenery.casters, np.int32))

    def prepare(self, shot: Shot) -> None:
        shot.casters += self._casters

    def _load_casters(self, corners: NDArray[np.float32], solids: NDArray[np.int32]) -> None:
        order = np.argsort(solids, kind="stable")[np.count_nonzero(solids < 0) :]
        self._casters = []
        if len(order):
            points, firsts = (
                corners[order].reshape(-1, 3),
                3 * np.flatnonzero(np.diff(solids[order], prepend=-1)),
            )
            self._solids.fill(points, gl.GL_STATIC_DRAW)
            self._starts = np.append(firsts, len(points))
            lows, highs = np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts)
            keys = np.add.reduceat(keys_of(points.reshape(-1, 9)), firsts // 3)
            self._casters = [Casters(LEVEL, True, (lows + highs) / 2, (highs - lows) / 2, keys, self._cast)]

    def _cast(self, numbers: NDArray[np.intp], cascade: int, tally: Tally) -> None:
        breaks = np.diff(numbers) > 1  # neighbours in the buffer are drawn as one range
        firsts, ends = (
            self._starts[numbers[np.append(True, breaks)]],
            self._starts[numbers[np.append(breaks, True)] + 1],
        )
        switch(gl.GL_CULL_FACE, False)  # a map leaves out the faces that nobody sees, and the sun may
        self._casting.use(cascade=cascade)
        self._solid_vertices.bind()
        draw_ranges(firsts, ends - firsts)
        tally.drew((ends - firsts).sum() // 3)

    def _draw_solids(self, shot: Shot, tally: Tally) -> None:
        solids, sky_faces, _ = self._layers
        self._vertices.bind()
        if len(solids.order):
            self._faces.use(*shot.lighting, opacity=1.0)
            solids.draw(shot.lens, tally)
        if len(sky_faces.order):
            self._sky_faces.use()
            sky_faces.draw(shot.lens, tally)

    def _draw_sky(self, _shot: Shot, tally: Tally) -> None:
        """After all that is opaque, so that only what is left of the screen is shaded."""
        self._nothing.bind()
        self._sky.use()
        gl.glDrawArrays(gl.GL_TRIANGLES, 0, 3)
        tally.drew(1)

    def _draw_liquids(self, shot: Shot, tally: Tally) -> None:
        if len(self._layers[2].order):
            self._vertices.bind()
            self._faces.use(*shot.lighting, opacity=LIQUID_OPACITY)
            self._layers[2].draw(shot.lens, tally, farthest_first=True)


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

    def draw(self, lens: Lens, tally: Tally, *, farthest_first: bool = False) -> None:
        if len(seen := np.flatnonzero(lens.sees(self._centers, self._halves))):
            # By the farthest corner, so that a wide floor comes after what stands on it, and is shaded less.
            gaps = np.abs(self._centers[seen] - lens.eye) + self._halves[seen]
            seen = seen[np.argsort((gaps * gaps).sum(axis=1) * (-1 if farthest_first else 1), kind="stable")]
            draw_ranges(self._firsts[seen], self._counts[seen])
            tally.drew(self._counts[seen].sum() // 3)


def _halve(middles: NDArray[np.float32], triangles: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    if len(triangles) <= CHUNK_TRIANGLES:
        return [np.sort(triangles)]
    points = middles[triangles]
    ordered = triangles[np.argsort(points[:, np.ptp(points, axis=0).argmax()], kind="stable")]
    return _halve(middles, ordered[: len(ordered) // 2]) + _halve(middles, ordered[len(ordered) // 2 :])
