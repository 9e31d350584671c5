"""Divides the window among the players of a split screen."""

from typing import NamedTuple

REFERENCE_HEIGHT = 720  # widgets give their lengths in pixels of a window whose shorter side is this
GAP = 4  # such pixels between two panes


class Rect(NamedTuple):
    """A rectangle in pixels, measured from the top left corner."""

    left: int
    top: int
    width: int
    height: int

    def holds(self, x: float, y: float) -> bool:
        return 0 <= x - self.left < self.width and 0 <= y - self.top < self.height

    def fitting(self, size: tuple[int, int], across: float = 0.5) -> "Rect":
        """Place a rectangle of `size` in this one: centred in height, and `across` from 0 (left) to 1."""
        left = self.left + round((self.width - size[0]) * across)
        top = self.top + (self.height - size[1]) // 2
        return Rect(left, top, *size)


def widget_scale(size: tuple[int, int]) -> float:
    """Return the pixels that one of a widget's pixels takes, in a pane of this size."""
    return min(size) / REFERENCE_HEIGHT


def pane_rects(size: tuple[int, int], players: int) -> list[Rect]:
    """Return each player's part of the window. Two halve its longer side. Of three, the first has a row."""
    window = Rect(0, 0, *size)
    gap = max(1, round(GAP * widget_scale(size)))
    if players == 1:
        return [window]
    if players == 2 and window.width > window.height:
        return _side_by_side(window, gap)
    height = max(1, (window.height - gap) // 2)
    upper = window._replace(height=height)
    lower = upper._replace(top=window.height - height)
    above = _side_by_side(upper, gap) if players == 4 else [upper]
    below = _side_by_side(lower, gap) if players >= 3 else [lower]
    return above + below


def _side_by_side(whole: Rect, gap: int) -> list[Rect]:
    left = whole._replace(width=max(1, (whole.width - gap) // 2))
    return [left, left._replace(left=whole.width - left.width)]
