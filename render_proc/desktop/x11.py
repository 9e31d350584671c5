"""The window under X11."""

from typing import Any

from render_proc.desktop.base import Desktop

DESTROY_NOTIFY = 17


class X11Desktop(Desktop):
    """Sends `on_close` if the window is destroyed without being asked. pyglet would draw on for ever."""

    row_offset = 1

    def __init__(self, window: Any) -> None:
        super().__init__(window)
        window._event_handlers[DESTROY_NOTIFY] = lambda _event: window.dispatch_event("on_close")
