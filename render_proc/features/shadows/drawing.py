"""Draws the shadow atlases with OpenGL."""

from collections.abc import Callable, Mapping

import numpy as np
from pyglet import gl

from render_proc.features.shadows.cache import (
    LIVE_ATLAS,
    STATIC_ATLAS,
    Copy,
    Reset,
    ShadowCache,
    Step,
    TexelRect,
)
from render_proc.features.shadows.cascades import CASCADES, Array, CascadeFit
from render_proc.features.shadows.redraw import ShadowRedraw
from render_proc.gpu.gl import Buffer, Program, VertexArray, driver_limit, generate, set_enabled
from render_proc.gpu.textures import GpuTexture
from render_proc.pipeline.passes import DrawCounts, FrameContext, Pass, RenderFeature
from render_proc.pipeline.quality import Quality

ATLAS_WIDTH = 0.6  # of the window, when it is shown
INSET_TILE = 512  # texels across a cascade of an inset


class ShadowDrawing(RenderFeature):
    """Gives each view of a picture shadow atlases of its own, since each looks at another place."""

    def __init__(self, quality: Quality, *, repeatable: bool = False) -> None:
        self.first = ViewShadows(quality, repeatable=repeatable)  # those of the first pane
        self._quality = quality
        self._repeatable = repeatable
        self._views: dict[tuple[int, int | None], ViewShadows] = {(0, None): self.first}
        self._current = self.first

    @property
    def passes(self) -> Mapping[Pass, Callable[[FrameContext, DrawCounts], None]]:
        return {"shadows": self._draw, "overlay": self._show}

    def prepare(self, context: FrameContext) -> None:
        key = context.pane, context.inset
        if key not in self._views:
            quality = self._quality
            if context.inset is not None:
                quality = quality._replace(tile=min(quality.tile, INSET_TILE))
            self._views[key] = ViewShadows(quality, repeatable=self._repeatable)
        self._current = self._views[key]
        self._current.prepare(context)

    def _draw(self, _context: FrameContext, counts: DrawCounts) -> None:
        self._current.draw(counts)

    def _show(self, context: FrameContext, counts: DrawCounts) -> None:
        if "atlas" in context.overlays:
            self._current.show(context, counts)


class ViewShadows:
    """Carries out the shadow cache's plan on two depth textures, and draws the atlas overlay.

    If it is `repeatable`, `ShadowRedraw` makes the plan in the cache's place.
    """

    def __init__(self, quality: Quality, *, repeatable: bool = False) -> None:
        self._size = min(quality.tile, driver_limit(gl.GL_MAX_TEXTURE_SIZE) // 4)
        self._taps = quality.taps
        self.cache = ShadowCache(self._size)
        self._redraw = ShadowRedraw(self._size, self._taps) if repeatable else None
        self._live_atlas, live_framebuffer = self._atlas()
        _, static_framebuffer = self._atlas()
        self._framebuffers = {LIVE_ATLAS: live_framebuffer, STATIC_ATLAS: static_framebuffer}
        self._block = Buffer()
        self._no_vertices = VertexArray()
        self._viewer = Program("overlay.vert", "atlas.frag")
        self._steps: list[Step] = []
        self._fit: CascadeFit | None = None
        self._depth_scale = 1.0, 0.0

    def prepare(self, context: FrameContext) -> None:
        direction, pivot = context.sun.direction, context.camera.focus
        if self._redraw is None:
            fit, self._steps = self.cache.plan(direction, pivot, context.casters, context.camera.reach)
            light_frame = self.cache.frame
        else:
            fit, self._steps = self._redraw.plan(direction, pivot, context.casters, context.camera)
            light_frame = self._redraw.frame
        context.shadow_texels += [tile.texel for tile in fit.tiles]
        context.lighting += (f"TAPS {self._taps}",)
        self._fit = fit
        self._fill_block(fit, light_frame)

    def _fill_block(self, fit: CascadeFit, light_frame: Array) -> None:
        """Fill the uniform block of shadow.glsl."""
        size = self._size
        across, up = fit.focus[:2].tolist()
        near, far = fit.depths
        scale = 1 / (far - near)
        offset = -near / (far - near)
        self._depth_scale = scale, offset
        rows = [(x, y, z * scale, 0.0) for x, y, z in light_frame.T.tolist()]
        rows.append((-across, -up, offset, 1))
        for texel, x, y in fit.tiles:
            rows.append(((across / texel - x) / size, (up / texel - y) / size, 1 / (size * texel), texel))
        rows.append((fit.radii[0] ** 2, fit.radii[1] ** 2, 1 / size, scale))
        self._block.fill_block("Sun", np.array(rows, np.float32))

    def draw(self, counts: DrawCounts) -> None:
        gl.glEnable(gl.GL_DEPTH_CLAMP)  # a caster between the sun and the range still casts
        for step in self._steps:
            self._set_focus(step)
            gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._framebuffers[step.atlas])
            left, bottom, right, top = corners = self._in_atlas(step.cascade, step.rect)
            set_enabled(gl.GL_SCISSOR_TEST, not isinstance(step, Copy))
            gl.glScissor(left, bottom, right - left, top - bottom)  # or a reset would wipe the other tiles
            if isinstance(step, Reset):
                gl.glClear(gl.GL_DEPTH_BUFFER_BIT)
                counts.resets += 1
            elif isinstance(step, Copy):
                gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, self._framebuffers[1 - step.atlas])
                source = (edge + shift for edge, shift in zip(corners, step.shift * 2, strict=True))
                gl.glBlitFramebuffer(*source, *corners, gl.GL_DEPTH_BUFFER_BIT, gl.GL_NEAREST)
                counts.copies += 1
            else:
                gl.glViewport(step.cascade * self._size, 0, self._size, self._size)
                step.casters.draw(step.numbers, step.cascade, counts)
                counts.casters += len(step.numbers)
        gl.glDisable(gl.GL_SCISSOR_TEST)
        gl.glDisable(gl.GL_DEPTH_CLAMP)
        self._live_atlas.bind("shadow_atlas")
        if self._redraw:
            self._redraw.taken()

    def _set_focus(self, step: Step) -> None:
        """If it is repeatable, draw each static tile about its own middle, and the rest about the focus."""
        if self._redraw is None or self._fit is None:
            return
        if isinstance(step, Reset):
            texel, x, y = self._fit.tiles[step.cascade]
            middle = (np.array((x, y)) + self._size / 2) * texel
            self._fill_block(self._fit._replace(focus=middle), self._redraw.frame)
        elif isinstance(step, Copy) and step is not self._steps[0]:
            self._fill_block(self._fit, self._redraw.frame)

    def show(self, context: FrameContext, counts: DrawCounts) -> None:
        """Draw the live atlas in a corner of the view."""
        height = ATLAS_WIDTH / CASCADES * context.size[0] / context.size[1]
        scale, offset = self._depth_scale
        depths = (self.cache.bounds[:, 2] * scale + offset + (0, 1e-6)).tolist()
        self._viewer.use(rectangle=(1 - ATLAS_WIDTH, 1 - height, ATLAS_WIDTH, height), depth_range=depths)
        self._live_atlas.set({gl.GL_TEXTURE_COMPARE_MODE: gl.GL_NONE})
        self._no_vertices.bind()
        gl.glDrawArrays(gl.GL_TRIANGLE_STRIP, 0, 4)
        counts.add_draw(2)
        self._live_atlas.set({gl.GL_TEXTURE_COMPARE_MODE: gl.GL_COMPARE_REF_TO_TEXTURE})

    def _in_atlas(self, cascade: int, rect: TexelRect) -> TexelRect:
        return rect[0] + cascade * self._size, rect[1], rect[2] + cascade * self._size, rect[3]

    def _atlas(self) -> tuple[GpuTexture, int]:
        """Make a depth texture with the cascades side by side, and a framebuffer that draws into it."""
        texture = GpuTexture()
        framebuffer = generate(gl.glGenFramebuffers)
        shape = CASCADES * self._size, self._size
        gl.glTexImage2D(
            gl.GL_TEXTURE_2D, 0, gl.GL_DEPTH_COMPONENT32F, *shape, 0, gl.GL_DEPTH_COMPONENT, gl.GL_FLOAT, None
        )
        texture.filter(gl.GL_LINEAR, gl.GL_LINEAR)
        texture.set({gl.GL_TEXTURE_COMPARE_MODE: gl.GL_COMPARE_REF_TO_TEXTURE})
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, framebuffer)
        gl.glFramebufferTexture(gl.GL_FRAMEBUFFER, gl.GL_DEPTH_ATTACHMENT, texture.name, 0)
        gl.glDrawBuffer(gl.GL_NONE)
        gl.glReadBuffer(gl.GL_NONE)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, 0)
        return texture, framebuffer
