"""Draws texts over the picture. Each is lettered once, and kept while it is shown."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from pyglet import gl

from protocol.looks import Text
from render_proc.gl import Program, VertexArray
from render_proc.lettering import letter, shares
from render_proc.passes import Contributor, Pass, Shot, Tally
from render_proc.textures import Texture

MARGIN = 0.025  # of the window's height
BAR_HEIGHT = 0.012
BAR_COLORS = (14, 18, 26, 170), (255, 200, 60, 255)  # what is to come, and what is done


class HudDrawing(Contributor):
    def __init__(self) -> None:
        self._program = Program("overlay.vert", "overlay.frag")
        self._vertices = VertexArray()
        self._kept: dict[tuple[Text, int], tuple[Texture, int, int]] = {}
        self._bar = [Texture().fill(np.array([[color]], np.uint8)) for color in BAR_COLORS]

    @property
    def passes(self) -> Mapping[Pass, Callable[[Shot, Tally], None]]:
        return {"overlay": self._draw}

    def _draw(self, shot: Shot, tally: Tally) -> None:
        self._vertices.bind()
        self._draw_texts(shot.texts + (_report(shot) if "report" in shot.overlays else []), *shot.size, tally)
        if (progress := shot.moment.frame.progress) is not None:
            for texture, length in zip(self._bar, (1.0, progress), strict=True):
                self._fill(texture, tally, 0.0, 1 - BAR_HEIGHT, length, BAR_HEIGHT)

    def _draw_texts(self, texts: Sequence[Text], width: int, height: int, tally: Tally) -> None:
        self._keep_only(texts, height)
        margin = round(MARGIN * height)
        for anchor in dict.fromkeys(text.anchor for text in texts):
            stack = [text for text in texts if text.anchor == anchor]
            across, down = shares(stack[0])
            labels = [self._kept[text, height] for text in stack]
            top = margin + round((height - 2 * margin - sum(tall for _, _, tall in labels)) * down)
            for texture, wide, tall in labels:
                left = margin + round((width - 2 * margin - wide) * across)
                self._fill(texture, tally, left / width, top / height, wide / width, tall / height)
                top += tall

    def _fill(self, texture: Texture, tally: Tally, *rectangle: float) -> None:
        self._program.use(rectangle=rectangle)
        texture.bind()
        gl.glDrawArrays(gl.GL_TRIANGLE_STRIP, 0, 4)
        tally.drew(2)

    def _keep_only(self, texts: Sequence[Text], height: int) -> None:
        wanted = {(text, height) for text in texts}
        for key in self._kept.keys() - wanted:
            self._kept.pop(key)[0].delete()
        for key in wanted - self._kept.keys():
            pixels = letter(*key)
            self._kept[key] = Texture().fill(pixels), pixels.shape[1], pixels.shape[0]


def _report(shot: Shot) -> list[Text]:
    """Of the passes before this one."""
    lines = []
    for name, tally in list(shot.report.items())[:-1]:
        more = f", {tally.casters:,} casters, {tally.copies} copies, {tally.resets} resets" * (
            name == "shadows"
        )
        lines.append(f"{name}: {tally.draws} draws, {tally.triangles:,} triangles{more}")
    return [Text(line, "top_right", size=17) for line in lines + shot.remarks]
