"""Turns a text into pixels, with a dark outline so that it reads on any background."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from protocol.colors import srgb
from protocol.errors import BadInput
from protocol.files import MIB, read_bytes

SYSTEM_FONTS = "DejaVuSans-Bold.ttf", "Arial Bold.ttf", "segoeuib.ttf"  # with more scripts than Pillow's
LARGEST_SIDE, LARGEST_FILE = 4096, 64 * MIB
MOST_FONTS = 64
OUTLINE = (14, 18, 26, 220)

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


class Lettering(NamedTuple):
    text: str
    size: int  # pixels, as is the width
    color: str
    font: str | None = None
    across: float = 0.0  # 0 keeps its lines to the left, and 1 to the right
    width: int | None = None


def read_font(path: Path, size: int = 16) -> Font:
    try:
        return ImageFont.truetype(BytesIO(read_bytes(path, LARGEST_FILE)), size)
    except OSError as error:
        raise BadInput(f"{path}: is not a TrueType or OpenType font ({error})") from None


class Letterer:
    def __init__(self, folder: Path, warn: Callable[[str], None]) -> None:
        self._folder, self._warn = folder, warn
        self._fonts: dict[tuple[str | None, int], Font] = {}
        self._broken: set[str] = set()

    def letter(self, lettering: Lettering) -> NDArray[np.uint8]:
        """RGBA, as high as its lines whichever letters they hold, so that a changing number stands still."""
        try:
            return _lettered(lettering, self._font(lettering.font, lettering.size))
        except (BadInput, OSError) as error:  # FreeType finds a damaged glyph only when it draws it
            if lettering.font is None:
                raise
            self._broken.add(lettering.font)
            cause = error if isinstance(error, BadInput) else f"{self._folder / lettering.font}: {error}"
            self._warn(f"{cause}; the usual font stands in")
            return self.letter(lettering._replace(font=None))

    def _font(self, name: str | None, size: int) -> Font:
        name = None if name in self._broken else name
        if (name, size) not in self._fonts:
            if len(self._fonts) == MOST_FONTS:
                del self._fonts[next(iter(self._fonts))]
            self._fonts[name, size] = read_font(self._folder / name, size) if name else _usual_font(size)
        return self._fonts[name, size]


def _usual_font(size: int) -> Font:
    for name in SYSTEM_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def _lettered(lettering: Lettering, font: Font) -> NDArray[np.uint8]:
    dark = max(srgb(lettering.color)) < 0.3  # an outline would only blot it
    size, line_height = lettering.size, round(lettering.size * 1.25)
    margin = max(1, round(size / 14))
    if isinstance(font, ImageFont.FreeTypeFont) and lettering.font:
        line_height = max(line_height, sum(font.getmetrics()))
    lines = [
        "".join(c if c.isprintable() else " " for c in line)
        for line in lettering.text.expandtabs(4).splitlines()
    ]
    lines = [part for line in lines for part in _broken(line, font, lettering.width)] or [""]
    widths = [font.getlength(line) for line in lines]
    whole = round(max(widths)) + 2 * margin + 2, line_height * len(lines) + 2 * margin
    image = Image.new("RGBA", (min(whole[0], LARGEST_SIDE), min(whole[1], LARGEST_SIDE)), (*OUTLINE[:3], 0))
    pen = ImageDraw.Draw(image)
    for row, (line, width) in enumerate(zip(lines, widths, strict=True)):
        corner = margin + round((max(widths) - width) * lettering.across), margin + row * line_height
        pen.text(corner, line, lettering.color, font, stroke_width=0 if dark else margin, stroke_fill=OUTLINE)
    return np.asarray(image)


def _broken(line: str, font: Font, width: int | None) -> Iterator[str]:
    """At spaces, or else between any two letters."""
    while width is not None and font.getlength(line) > width and len(line) > 1:
        fits = next(n for n in range(1, len(line)) if font.getlength(line[: n + 1]) > width)
        end = space if (space := line.rfind(" ", 0, fits + 1)) > 0 else fits
        yield line[:end]
        line = line[end:].lstrip(" ")
    yield line
