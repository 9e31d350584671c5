"""Quads, of which a HUD is drawn, and the arithmetic of their rectangles and colours."""

from functools import lru_cache
from math import cos, sin
from typing import NamedTuple

from protocol.values.colors import Color, alpha_of, srgb
from render_proc.pipeline.panes import Rect
from render_proc.ui.hud.text_renderer import TextSpec

Content = TextSpec | str | int  # what a quad shows: a text, the name of an image, or the number of an inset
Rgba = tuple[float, float, float, float]
Size = tuple[int, int]


class TurnedRect(Rect):
    """A rectangle that is turned clockwise by `angle` radians about the point `pivot`."""

    angle: float
    pivot: tuple[float, float]

    @staticmethod
    def of(rect: Rect, angle: float, pivot: tuple[float, float]) -> "TurnedRect":
        turned = TurnedRect(*rect)
        turned.angle, turned.pivot = angle, pivot
        return turned

    def holds(self, x: float, y: float) -> bool:
        across, down = x - self.pivot[0], y - self.pivot[1]
        cosine, sine = cos(self.angle), sin(self.angle)
        return super().holds(
            self.pivot[0] + across * cosine + down * sine, self.pivot[1] + down * cosine - across * sine
        )


class Quad(NamedTuple):
    """One rectangle to draw: a text, an image or a plain colour. `rounding` is its corners' radius."""

    rect: Rect
    tint: Rgba = (1.0, 1.0, 1.0, 1.0)
    content: Content | None = None
    rounding: float = 0.0
    mirrored: bool = False


@lru_cache(maxsize=1024)
def rgba(color: Color, opacity: float = 1.0) -> Rgba:
    return *srgb(color), opacity * alpha_of(color)


def opaque(color: Color) -> str:
    return str(color)[:7] if str(color).startswith("#") else str(color)


def faded(color: Color, opacity: float = 1.0) -> Rgba:
    """Return the tint of a text, whose colour is in its picture already, but for the alpha."""
    return 1.0, 1.0, 1.0, rgba(color)[3] * opacity


def grown(rect: Rect, by: int) -> Rect:
    return Rect(rect.left - by, rect.top - by, rect.width + 2 * by, rect.height + 2 * by)


def rect_at(pixel: tuple[float, float], size: Size, anchor: str) -> Rect:
    """Return the rectangle of this size whose corner, side or middle is at a pixel."""
    return Rect(
        round(pixel[0] - size[0] * share_across(anchor)),
        round(pixel[1] - size[1] * share_down(anchor)),
        *size,
    )


def share_across(anchor: str) -> float:
    """Return where an anchor lies, from 0 at the left to 1 at the right."""
    if anchor.endswith("left"):
        return 0.0
    return 1.0 if anchor.endswith("right") else 0.5


def share_down(anchor: str) -> float:
    """Return where an anchor lies, from 0 at the top to 1 at the bottom."""
    if anchor.startswith("top"):
        return 0.0
    return 1.0 if anchor.startswith("bottom") else 0.5
