"""Draws the particles, and adds the lights of those that glow."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pyglet import gl

from protocol.ipc.messages.frame import VisualCue
from protocol.ipc.messages.manifest import Manifest
from protocol.values.colors import decoded
from render_proc.features import lights
from render_proc.features.models import instances, quaternions
from render_proc.features.models.appearances import Appearance, AppearanceKey
from render_proc.features.models.instances import Instances
from render_proc.features.models.library import ModelLibrary
from render_proc.features.particles.emitters import Floats
from render_proc.features.particles.glow import FAINTEST, GlowLights
from render_proc.features.particles.pool import AGE, ANGLE, POSITION, SIZE, STYLE, ParticlePool
from render_proc.features.particles.sheets import SOFT_DISC, SpriteSheets
from render_proc.gpu.gl import Buffer, Program, VertexArray
from render_proc.gpu.textures import GpuTexture
from render_proc.pipeline.passes import DrawCounts, FrameContext, Pass, RenderFeature

MOST_SORTED = 8192  # more than this are drawn in the pool's own order
TUMBLE = 0.7  # a mesh pitches by this much of its spin


class ParticleDrawing(RenderFeature):
    """Advances the particle pool and draws it.

    All flat particles share one draw, whatever their effect or blend, unless a translucent model stands among
    them. Mesh particles are drawn as instances of their models.
    """

    def __init__(self, models: ModelLibrary, warn: Callable[[str], None]) -> None:
        self.pool = ParticlePool()
        self._models = models
        self._sheets = SpriteSheets(warn)
        self._glows = GlowLights()
        self._program = Program("particle.vert", "particle.frag")
        self._columns = [Buffer() for _ in range(STYLE + 1)]
        self._vertices = VertexArray()
        for column in self._columns:
            self._vertices.feed(column, 1, instanced=True)
        self._styles = GpuTexture()
        self._uploaded_version = 0  # of the style table
        self._flat: Floats = np.empty((STYLE + 1, 0), np.float32)
        self._meshes: list[tuple[Appearance, Instances]] = []
        self._light_rows: list[lights.Rows] = []

    @property
    def passes(self) -> Mapping[Pass, Callable[[FrameContext, DrawCounts], None]]:
        return {"opaque": self._draw_meshes, "translucent": self._draw_translucent}

    def load(self, manifest: Manifest) -> None:
        self._sheets.folder = Path(manifest.folder)
        for effect in manifest.effects:
            if effect.mesh:
                self._models.appearance(AppearanceKey(effect.mesh))
            if effect.flipbook:
                self._sheets.layer_of(effect.flipbook.image)

    def cut(self) -> None:
        self.pool.clear()
        self._glows = GlowLights()

    def cue(self, cues: Sequence[VisualCue]) -> None:
        for cue in cues:
            if cue.show:
                self.pool.burst(cue.show)

    def prepare(self, context: FrameContext) -> None:
        if context.view == 0:
            self._advance(context)
        context.light_rows += self._light_rows
        context.report_lines.append(
            f"particles: {self.pool.particles.shape[1]:,}, and {self.pool.dropped:,} dropped"
        )
        if self.pool.live:
            self._queue_translucent(context)

    def _advance(self, context: FrameContext) -> None:
        """Move the particles on, which is done once for all the views of a picture."""
        self.pool.advance(context.dt, context.interpolated.held)
        glows = self._glows.advance(self.pool, context.dt)
        self._light_rows = [_lights_of(glows)] if len(glows) else []
        self._meshes = []
        if self.pool.live:
            self._flat = self._without_meshes(self.pool.particles[: STYLE + 1])
            self._upload_styles()
            if self._flat.shape[1] > MOST_SORTED:
                self._upload(self._flat)

    def _queue_translucent(self, context: FrameContext) -> None:
        queue = self._models.translucent
        forward = context.camera.forward.astype(np.float32)
        for appearance, rows in self._meshes:
            if appearance.blended:
                draw = partial(self._models.drawer.draw_blended, appearance, rows, context, 0.0)
                queue.add(rows[:, instances.PLACE] @ forward, draw)
        if self._flat.shape[1] <= MOST_SORTED:
            queue.add(forward @ self._flat[POSITION], self._draw_sorted)
        else:  # they count as one thing, at the middle of a sample of them
            middle = self._flat[POSITION, ::256].mean(axis=1)
            queue.add(np.array([forward @ middle]), self._draw_unsorted)

    def _without_meshes(self, particles: Floats) -> Floats:
        """Set the mesh particles aside as instances in `_meshes`, and return the flat ones."""
        styles = self.pool.styles
        by_mesh: dict[str, list[int]] = {}
        for row in styles.alive(self.pool.now):
            if mesh := styles.effect(row).mesh:
                by_mesh.setdefault(mesh, []).append(row)
        for mesh, rows in by_mesh.items():
            chosen = np.isin(particles[STYLE], rows)
            if chosen.any():
                appearance = self._models.appearance(AppearanceKey(mesh))
                self._meshes.append((appearance, self._instances(appearance, particles[:, chosen])))
                particles = particles[:, ~chosen]
        return particles

    def _instances(self, appearance: Appearance, particles: Floats) -> Instances:
        """Return instance rows for mesh particles. A mesh cannot fade, so it shrinks instead."""
        curves = self.pool.styles.over_life(particles[STYLE].astype(np.intp), particles[AGE])
        colors, opacities, factors = curves[:, 0, :3], curves[:, 0, 3], curves[:, 1, 0]
        scales = particles[SIZE] * factors * np.sqrt(opacities) / max(appearance.model.longest, 1e-6)
        pitches = quaternions.about_y(particles[ANGLE] * TUMBLE)[:, [1, 0, 2, 3]]
        rows = instances.blank_rows(particles.shape[1])
        rows[:, instances.PLACE] = particles[POSITION].T
        rows[:, instances.TINT] = decoded(colors)
        rows[:, instances.SCALE] = scales[:, None]
        rows[:, instances.ROTATION] = quaternions.product(quaternions.about_y(particles[ANGLE]), pitches)
        return rows

    def _upload_styles(self) -> None:
        """Upload the style table if it has changed, in the layout that particle.vert reads."""
        styles = self.pool.styles
        if styles.version == self._uploaded_version:
            return
        draw_modes = []
        for effect in map(styles.effect, range(len(styles.curves))):
            book = effect.flipbook
            layer = self._sheets.layer_of(book.image) if book else SOFT_DISC
            cells = (book.columns, book.rows) if book else (1, 1)
            draw_modes.append([(layer, effect.blend == "alpha", *cells)])
        curves = styles.curves.reshape(len(draw_modes), -1, 4)
        self._styles.fill(np.concatenate((curves, draw_modes), axis=1, dtype=np.float32))
        self._uploaded_version = styles.version

    def _draw_meshes(self, context: FrameContext, counts: DrawCounts) -> None:
        for appearance, rows in self._meshes:
            self._models.drawer.draw_solid(appearance, rows, context, 0.0, counts)

    def _draw_translucent(self, _context: FrameContext, counts: DrawCounts) -> None:
        self._models.translucent.draw(counts)

    def _draw_sorted(self, chosen: NDArray[np.intp], counts: DrawCounts) -> None:
        self._upload(self._flat.take(chosen, axis=1))
        self._draw_flat(len(chosen), counts)

    def _draw_unsorted(self, _chosen: NDArray[np.intp], counts: DrawCounts) -> None:
        self._draw_flat(self._flat.shape[1], counts)

    def _upload(self, particles: Floats) -> None:
        for buffer, column in zip(self._columns, particles, strict=True):
            buffer.fill(column)

    def _draw_flat(self, count: int, counts: DrawCounts) -> None:
        if sheets := self._sheets.texture:
            sheets.bind("sheets")
        self._styles.bind("styles")
        defines = ["SHEETS"] if sheets else []
        self._program.use(*defines)
        self._vertices.bind()
        gl.glBlendFunc(gl.GL_ONE, gl.GL_ONE_MINUS_SRC_ALPHA)
        gl.glDrawArraysInstanced(gl.GL_TRIANGLE_STRIP, 0, 4, count)
        gl.glBlendFunc(gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA)
        counts.add_draw(2 * count)


def _lights_of(glows: Floats) -> lights.Rows:
    places, colors = glows[:, :3], glows[:, 3:]
    rows = np.empty((len(glows), lights.CONE.stop), np.float32)
    rows[:, lights.PLACE] = places
    rows[:, lights.RANGE] = np.sqrt(colors.max(axis=1) / FAINTEST + 0.01)
    rows[:, lights.COLOR] = colors
    rows[:, lights.CONE] = lights.NO_CONE
    return rows
