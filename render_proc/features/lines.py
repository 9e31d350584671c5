"""Draws a view's own lines, and those of the debugging overlays, such as the outlines of colliders."""

from collections.abc import Callable, Mapping

import numpy as np
from pyglet import gl

from render_proc.gpu.gl import Buffer, Program, VertexArray
from render_proc.pipeline.passes import DrawCounts, FrameContext, Pass, RenderFeature


class SegmentDrawing(RenderFeature):
    """Draws the lines among a view's props, with one quad for each segment."""

    def __init__(self) -> None:
        self._program = Program("segment.vert", "segment.frag")
        self._buffer = Buffer()
        self._vertices = VertexArray().feed(self._buffer, 3, 3, 4, 2, instanced=True)

    @property
    def passes(self) -> Mapping[Pass, Callable[[FrameContext, DrawCounts], None]]:
        return {"translucent": self._draw}

    def _draw(self, context: FrameContext, counts: DrawCounts) -> None:
        segments = context.interpolated.panes[context.pane].segments
        if segments is None:
            return
        self._buffer.fill(segments)
        self._vertices.bind()
        self._program.use(view_size=(*map(float, context.size), context.widget_scale))
        gl.glBlendFunc(gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA)
        gl.glDrawArraysInstanced(gl.GL_TRIANGLE_STRIP, 0, 4, len(segments))
        counts.add_draw(2 * len(segments))


class LineDrawing(RenderFeature):
    """Draws the overlays' lines: bright where they are in sight, and faint behind things."""

    def __init__(self) -> None:
        self._program = Program("line.vert", "line.frag")
        self._buffer = Buffer()
        self._vertices = VertexArray().feed(self._buffer, 3, 3)

    @property
    def passes(self) -> Mapping[Pass, Callable[[FrameContext, DrawCounts], None]]:
        return {"translucent": self._draw}

    def _draw(self, context: FrameContext, counts: DrawCounts) -> None:
        ends = np.frombuffer(context.interpolated.frame.lines, np.float32).reshape(-1, 6)
        if not len(ends):
            return
        self._buffer.fill(ends)
        self._vertices.bind()
        for test, opacity in ((gl.GL_GREATER, 0.12), (gl.GL_LEQUAL, 0.9)):
            gl.glDepthFunc(test)
            self._program.use(opacity=opacity)
            gl.glDrawArrays(gl.GL_LINES, 0, len(ends))
            counts.add_draw(0)
