"""Turns a text into pixels, with a dark outline so that it reads on any background."""

from contextlib import suppress
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from protocol.looks import Text

SYSTEM_FONTS = (
    "DejaVuSans-Bold.ttf",
    "Arial Bold.ttf",
    "segoeuib.ttf",
)  # they cover more scripts than Pillow's
REFERENCE_HEIGHT = 720
LARGEST_SIDE = 4096
OUTLINE = (14, 18, 26, 220)


@lru_cache(maxsize=32)
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in SYSTEM_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def letter(text: Text, window_height: int) -> NDArray[np.uint8]:
    """RGBA, as high as its lines whichever letters they hold, so that a changing number stands still."""
    size = max(8, round(text.size * window_height / REFERENCE_HEIGHT))
    font, outline, line_height = _font(size), max(1, round(size / 14)), round(size * 1.25)
    lines = text.text.expandtabs(4).splitlines() or [""]
    lines = ["".join(char if char.isprintable() else " " for char in line) for line in lines]
    widths = [font.getlength(line) for line in lines]
    whole = round(max(widths)) + 2 * outline + 2, line_height * len(lines) + 2 * outline
    image = Image.new("RGBA", (min(whole[0], LARGEST_SIDE), min(whole[1], LARGEST_SIDE)), (*OUTLINE[:3], 0))
    pen, (across, _) = ImageDraw.Draw(image), shares(text)
    for row, (line, width) in enumerate(zip(lines, widths, strict=True)):
        corner = outline + round((max(widths) - width) * across), outline + row * line_height
        pen.text(corner, line, fill=str(text.color), font=font, stroke_width=outline, stroke_fill=OUTLINE)
    return np.asarray(image)


def shares(text: Text) -> tuple[float, float]:
    """How far across and down the window its anchor is, from 0 to 1."""
    across = 0.0 if text.anchor.endswith("left") else 1.0 if text.anchor.endswith("right") else 0.5
    return across, 0.0 if text.anchor.startswith("top") else 1.0 if text.anchor.startswith("bottom") else 0.5
