"""Draws texts over the picture. Each is lettered once, and kept while it is shown."""

from collections.abc import Sequence

from pyglet import gl

from protocol.looks import Text
from render_proc.gl import Program, Texture, VertexArray, translucent
from render_proc.lettering import letter, shares

MARGIN = 0.025  # of the window's height


class HudDrawing:
    def __init__(self) -> None:
        self._program = Program("overlay.vert", "overlay.frag")
        self._vertices = VertexArray()
        self._kept: dict[tuple[Text, int], tuple[Texture, int, int]] = {}

    def draw(self, texts: Sequence[Text], width: int, height: int) -> None:
        self._keep_only(texts, height)
        translucent(True)
        self._vertices.bind()
        margin = round(MARGIN * height)
        for anchor in dict.fromkeys(text.anchor for text in texts):
            stack = [text for text in texts if text.anchor == anchor]
            across, down = shares(stack[0])
            labels = [self._kept[text, height] for text in stack]
            top = margin + round((height - 2 * margin - sum(tall for _, _, tall in labels)) * down)
            for texture, wide, tall in labels:
                left = margin + round((width - 2 * margin - wide) * across)
                self._program.use(rectangle=(left / width, top / height, wide / width, tall / height))
                texture.bind()
                gl.glDrawArrays(gl.GL_TRIANGLE_STRIP, 0, 4)
                top += tall

    def _keep_only(self, texts: Sequence[Text], height: int) -> None:
        wanted = {(text, height) for text in texts}
        for key in self._kept.keys() - wanted:
            self._kept.pop(key)[0].delete()
        for key in wanted - self._kept.keys():
            pixels = letter(*key)
            self._kept[key] = Texture(pixels), pixels.shape[1], pixels.shape[0]
