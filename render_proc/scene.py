"""Takes frames in, and draws pictures."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from pyglet import gl

from protocol.colors import linear
from protocol.following import CueCursor
from protocol.looks import Sun, Text
from protocol.messages import Frame, Manifest, Stamp
from render_proc.gl import FRAME_BINDING, Buffer, switch, translucent
from render_proc.hud_drawing import HudDrawing
from render_proc.lens import Lens, Shaker
from render_proc.level_drawing import LevelDrawing
from render_proc.model_drawing import ModelDrawing
from render_proc.particle_drawing import ParticleDrawing
from render_proc.particles import Pool
from render_proc.timeline import Timeline

VISIBILITY = 350.0  # metres, until the haze is complete


class Scene:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self.models = ModelDrawing(warn)
        self.pool = Pool()
        self._level = LevelDrawing()
        self._particles = ParticleDrawing()
        self._hud = HudDrawing()
        self._uniforms = Buffer()
        self._timeline = Timeline()
        self._cues = CueCursor()
        self._shaker = Shaker()
        self._sun = Sun()
        self._stamp: Stamp | None = None
        self._seconds: float | None = None  # of game time, in the last picture

    def load(self, manifest: Manifest) -> None:
        self._sun = manifest.scenery.sun
        self._level.load(manifest.scenery)
        self.models.folder = Path(manifest.folder)
        for look in manifest.looks:
            self.models.load(look.model)

    def add(self, frame: Frame) -> None:
        if self._stamp is not None and not frame.stamp.follows(self._stamp):
            self.pool.live, self._shaker, self._seconds = 0, Shaker(), None
        self._stamp = frame.stamp
        self._timeline.add(frame)
        for cue in self._cues.take_new(frame.stamp, frame.cues):
            if cue.show:
                self.pool.burst(cue.show)
            if cue.shake:
                self._shaker.add(cue.shake.strength)

    def draw(
        self,
        now: float,
        dt: float,
        look: tuple[float, float],
        size: tuple[int, int],
        notes: Sequence[Text] = (),
    ) -> None:
        """`dt` is the time since the last picture, and `notes` are texts of the renderer's own."""
        moment = self._timeline.at(now)
        stepped = 0.0 if self._seconds is None else max(0.0, moment.seconds - self._seconds)
        dt = stepped if moment.frame.stamp.paused else dt * moment.frame.stamp.speed
        self._seconds = moment.seconds
        self.pool.advance(dt, moment.frame.held)
        lens = Lens.aimed(moment.camera, look, self._shaker.advance(dt), aspect=size[0] / size[1])
        self.models.arrange(moment, lens)

        self._begin(lens, size)
        self._level.draw_solids(lens)
        self.models.draw(blended=False)
        self._level.draw_sky()
        self._level.draw_liquids(lens)
        self.models.draw(blended=True)
        self._particles.draw(self.pool)
        switch(gl.GL_DEPTH_TEST, False)
        switch(gl.GL_CULL_FACE, False)
        self._hud.draw([*moment.frame.hud, *notes], *size)
        if moment.frame.progress is not None:
            self._hud.draw_bar(moment.frame.progress)

    def _begin(self, lens: Lens, size: tuple[int, int]) -> None:
        sun = self._sun
        rows = [(*lens.eye, VISIBILITY), (*lens.right, lens.spread[0]), (*lens.up, lens.spread[1])]
        rows += [(*-sun.direction, 0), (*np.multiply(linear(sun.color), sun.intensity), 0)]
        self._uniforms.fill(np.vstack((lens.view_projection.T, rows), dtype=np.float32))
        gl.glBindBufferBase(gl.GL_UNIFORM_BUFFER, FRAME_BINDING, self._uniforms.name)
        gl.glViewport(0, 0, *size)
        translucent(False)
        switch(gl.GL_DEPTH_TEST, True)
        switch(gl.GL_CULL_FACE, True)
        gl.glDepthFunc(gl.GL_LEQUAL)
        gl.glBlendFunc(gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT | gl.GL_DEPTH_BUFFER_BIT)
