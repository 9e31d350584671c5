"""Mends two habits of pyglet's X11 window, for which it has no public hook."""

from collections.abc import Callable
from functools import partial
from typing import Any

KEY_PRESS, KEY_RELEASE, DESTROY_NOTIFY = 2, 3, 17
SHIFT_MASK = 1


def mend(window: Any) -> None:
    if not hasattr(window, "_x_display"):
        return
    # A window can be destroyed without being asked, and pyglet would draw on for ever.
    window._event_handlers[DESTROY_NOTIFY] = lambda _event: window.dispatch_event("on_close")
    for handlers in (window._event_handlers, window._view_event_handlers):
        for kind in handlers.keys() & {KEY_PRESS, KEY_RELEASE}:
            handlers[kind] = partial(_unshifted, handlers[kind])


def _unshifted(handle: Callable[[Any], None], event: Any) -> None:
    """With Shift down, pyglet reports 1 as !, so its press would be lost or its release never come."""
    event.xkey.state &= ~SHIFT_MASK
    handle(event)
