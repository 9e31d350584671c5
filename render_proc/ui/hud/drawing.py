"""Draws the HUD, the menus and the report overlay over the picture."""

from collections.abc import Callable, Mapping, Sequence
from math import tau
from pathlib import Path

import numpy as np
from pyglet import gl

from protocol.formats.images import chequer, read_image
from protocol.host.errors import BadInput
from protocol.ipc.messages.manifest import Manifest
from protocol.values.hud import Choice, Text, Widget
from render_proc.gpu.gl import Program, VertexArray, set_enabled, set_translucent
from render_proc.gpu.textures import GpuTexture
from render_proc.pipeline.panes import Rect, widget_scale
from render_proc.pipeline.passes import DrawCounts, FrameContext, Pass, PlayerUi, RenderFeature, UiLayer
from render_proc.ui.hud.layout import DARK, Layout
from render_proc.ui.hud.quads import Content, Quad, Size, TurnedRect, grown, rect_at, rgba
from render_proc.ui.hud.text_renderer import TextRenderer

BAR_HEIGHT = 0.012  # of the window's
CURSOR = 14  # pixels across the dot that a gamepad moves
UPRIGHT = 0.0, 0.0, 0.0, 1.0
MOST_IMAGES = 256  # that are kept while they are not shown


class HudDrawing(RenderFeature):
    """Draws widgets as textured quads. Each text is rendered once, and kept while it is shown."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.layouts: list[Layout] = []  # of each pane of the last picture
        self.menu_targets: list[tuple[Rect, Choice]] = []
        self._progress: float | None = None  # through a replay
        self._warn = warn
        self._folder = Path()
        self._text_renderer = TextRenderer(self._folder, warn)
        self._program = Program("overlay.vert", "overlay.frag")
        self._vertices = VertexArray()
        self._white = GpuTexture().fill(np.full((1, 1, 4), 255, np.uint8))
        self._textures: dict[Content, tuple[GpuTexture, Size]] = {}
        self._used: set[Content] = set()

    @property
    def passes(self) -> Mapping[Pass, Callable[[FrameContext, DrawCounts], None]]:
        return {"overlay": self._draw_pane}

    def load(self, manifest: Manifest) -> None:
        folder = Path(manifest.folder)
        if folder != self._folder:
            self._folder = folder
            self._text_renderer = TextRenderer(folder, self._warn)

    def draw_alone(self, widgets: Sequence[Widget], size: Size) -> None:
        """Draw widgets on a dark window, while there is no picture to draw over."""
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, 0)
        gl.glViewport(0, 0, *size)
        gl.glClearColor(*rgba(DARK))
        gl.glClear(gl.GL_COLOR_BUFFER_BIT)
        set_translucent(True)
        gl.glBlendFunc(gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA)
        for test in gl.GL_DEPTH_TEST, gl.GL_CULL_FACE:
            set_enabled(test, False)
        self._paint(Layout(size, self._measure).add(widgets).quads, size, DrawCounts())
        self._free_unused()
        set_translucent(False)

    def prepare(self, context: FrameContext) -> None:
        if context.view == 0:
            self.layouts = []
            self._progress = context.interpolated.frame.progress

    def finish(self, ui: UiLayer, size: Size, counts: DrawCounts) -> None:
        """Draw a replay's progress, the menu and the notes."""
        quads = [] if self._progress is None else _progress_bar(self._progress, size)
        self.menu_targets = []
        if ui.menu:
            menu = Layout(size, self._measure, PlayerUi(focus=ui.focus)).add(ui.menu)
            if ui.shows_hud:
                quads.append(Quad(Rect(0, 0, *size), rgba(DARK, 0.35)))  # dims the game behind the menu
            quads += menu.quads
            self.menu_targets = menu.targets
        if ui.notes:
            quads += Layout(size, self._measure).add(ui.notes).quads
        self._paint(quads, size, counts)
        self._free_unused()

    def _draw_pane(self, context: FrameContext, counts: DrawCounts) -> None:
        ui, size = context.ui, context.size
        player = ui.players[min(context.pane, len(ui.players) - 1)]
        widgets: list[Widget] = []
        if ui.shows_hud:
            widgets += context.interpolated.panes[context.pane].hud
            widgets += player.notes
        if "report" in context.overlays and context.pane == len(context.interpolated.panes) - 1:
            widgets += _report(context)
        layout = Layout(size, self._measure, player).add(widgets, context.camera, context.model_top)
        self.layouts.append(layout)
        quads = layout.quads
        if player.draws_cursor and player.cursor:
            quads = quads + _cursor(player.cursor, size)
        self._paint(quads, size, counts, context.inset_pictures)

    def _paint(
        self, quads: Sequence[Quad], size: Size, counts: DrawCounts, insets: Sequence[GpuTexture] = ()
    ) -> None:
        width, height = size
        self._vertices.bind()
        for rect, tint, content, rounding, mirrored in quads:
            left, top, wide, tall = rect
            if wide <= 0 or tall <= 0 or (isinstance(content, int) and content >= len(insets)):
                continue
            turn = UPRIGHT
            if isinstance(rect, TurnedRect):
                turn = rect.angle % tau, rect.pivot[0] / width, rect.pivot[1] / height, width / height
                rounding = max(rounding, 1.0)  # which softens its edges
            self._program.use(
                rectangle=(left / width, top / height, wide / width, tall / height),
                tint=tint,
                shape=(wide, tall, min(rounding, wide / 2, tall / 2)),
                turn=turn,
                flip=(float(mirrored), float(isinstance(content, int))),
            )
            if isinstance(content, int):
                insets[content].bind()
            elif content is None:
                self._white.bind()
            else:
                self._textures[content][0].bind()
            gl.glDrawArrays(gl.GL_TRIANGLE_STRIP, 0, 4)
            counts.add_draw(2)

    def _free_unused(self) -> None:
        """Free the texts that this picture did not show, and its unused images too if there are many."""
        unused = [content for content in self._textures if content not in self._used]
        for content in unused:
            if not isinstance(content, str) or len(unused) > MOST_IMAGES:
                texture, _ = self._textures.pop(content)
                texture.delete()
        self._used.clear()

    def _measure(self, content: Content) -> Size:
        """Return the size in pixels of a text or an image, and make its texture if it has none."""
        assert not isinstance(content, int)
        self._used.add(content)
        if content not in self._textures:
            pixels = self._image(content) if isinstance(content, str) else self._text_renderer.render(content)
            texture = GpuTexture().fill(pixels)
            if isinstance(content, str):
                gl.glGenerateMipmap(gl.GL_TEXTURE_2D)
                texture.filter(gl.GL_LINEAR_MIPMAP_LINEAR, gl.GL_LINEAR)
            else:
                texture.filter(gl.GL_LINEAR, gl.GL_LINEAR)
            self._textures[content] = texture, (pixels.shape[1], pixels.shape[0])
        return self._textures[content][1]

    def _image(self, name: str) -> np.ndarray:
        try:
            return read_image(self._folder / name)
        except BadInput as error:
            self._warn(str(error))
            return chequer()


def _progress_bar(progress: float, window: Size) -> list[Quad]:
    """Return the quads of a bar along the bottom of the window, filled to `progress`."""
    width, height = window
    track = Rect(0, round(height * (1 - BAR_HEIGHT)), width, height)
    filled = track._replace(width=round(width * progress))
    return [Quad(track, rgba(DARK, 0.67)), Quad(filled, rgba("gold"))]


def _cursor(shares: tuple[float, float], pane: Size) -> list[Quad]:
    """Return the quads of a white dot with a dark rim."""
    side = max(4, round(CURSOR * widget_scale(pane)))
    dot = rect_at((shares[0] * pane[0], shares[1] * pane[1]), (side, side), "center")
    return [Quad(grown(dot, max(1, side // 5)), rgba(DARK, 0.85), None, side), Quad(dot, rounding=side)]


def _report(context: FrameContext) -> list[Text]:
    """Return the lines of the report overlay, on the passes before the one that draws it."""
    lines = []
    for name, counts in list(context.report.items())[:-1]:
        line = f"{name}: {counts.draws} draws, {counts.triangles:,} triangles"
        if name == "shadows":
            line += f", {counts.casters:,} casters, {counts.copies} copies, {counts.resets} resets"
        lines.append(line)
    return [Text(line, "top_right", size=17) for line in lines + context.report_lines]
