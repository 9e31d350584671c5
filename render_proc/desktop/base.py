"""What the renderer asks of a window system, and the answers that need no correction."""

from collections.abc import Callable
from typing import Any


class Desktop:
    """A window's place in its system. A window off screen uses this class as it is."""

    row_offset = 0  # pyglet gives the window's top row as its height, less this

    def __init__(self, window: Any) -> None:
        self.window = window

    def run(self, frame: Callable[[], bool]) -> None:
        """Call `frame` until it returns False. It does its own waiting."""
        while frame():
            pass

    def dispatch_events(self) -> None:
        """Handle the events that have arrived. Call it once in each frame."""
        self.window.dispatch_events()

    def set_fullscreen(self, fullscreen: bool) -> None:
        self.window.set_fullscreen(fullscreen)

    def size_to_ask_for(self, width: float, height: float) -> tuple[int, int]:
        """Turn a size that `on_resize` has reported into the one that opens such a window."""
        return max(1, round(width)), max(1, round(height))

    def mouse_scale(self, *, dragging: bool) -> float:
        """Return the factor by which pyglet has multiplied a captured mouse's movement."""
        return 1.0
