"""The keyboard under X11."""

import ctypes
from typing import Any

from pyglet.libs.x11 import xlib

from render_proc.input.keyboard.held import HeldKeys
from render_proc.input.keyboard.layouts import CHARACTER_KEYS, KeyLayout
from render_proc.input.keyboard.positions import SYMBOLS, X11_CODES

CORE_KEYBOARD = 0x100
GROUPS = 4  # XKB calls a layout a group
GROUP_SHIFT = 13  # the bit of an event's state at which its group begins

# A dead key types nothing by itself, and has its accent printed on it.
_ACCENTS = {0xFE50: "`", 0xFE51: "\N{ACUTE ACCENT}", 0xFE52: "^", 0xFE53: "~", 0xFE57: "¨", 0xFE5A: "ˇ"}


class X11Keyboard:
    """Reads keys by position under X11, in place of pyglet's handlers, which give no key code."""

    def __init__(self, window: Any, held: HeldKeys) -> None:
        self._held = held
        self._display = window._x_display
        self._window = window
        self._input_context = _new_input_context(self._display, window._window)
        for handlers in (window._event_handlers, window._view_event_handlers):
            handlers[xlib.KeyPress] = self._on_press
            handlers[xlib.KeyRelease] = self._on_release

    def layouts(self) -> list[KeyLayout]:
        if not self._input_context:  # Xlib does not support the locale, so the labels are those of the US
            return [{}]
        state = (ctypes.c_ubyte * 32)()  # an XkbStateRec, whose first byte is the group
        xlib._lib.XkbGetState(self._display, CORE_KEYBOARD, state)
        self._follow_mapping()
        layouts = [self._layout((state[0] + later) % GROUPS) for later in range(GROUPS)]
        xlib.XFlush(self._display)  # on its first look-up, Xlib asks to be told of changes
        return layouts

    def _on_press(self, event: Any) -> None:
        self._follow_mapping()
        code = event.xkey.keycode
        symbol = xlib.XLookupKeysym(event.xkey, 0)  # as if no modifier were held, and Num Lock off
        if code:  # with none, Xlib has made the event up, to deliver what a dead key has composed
            self._held.down(code, SYMBOLS.get(symbol) or X11_CODES.get(code))
        if self._input_context:
            xlib.XSetICFocus(self._input_context)  # pyglet gives it to its own context when it can
            if not xlib.XFilterEvent(event, self._window._window):
                self._window.dispatch_event("on_text", self._typed(event.xkey)[1])

    def _on_release(self, event: Any) -> None:
        self._held.up(event.xkey.keycode)

    def _follow_mapping(self) -> None:
        """Refresh Xlib's copy of the keyboard's map, since pyglet ignores the event of a change."""
        event = xlib.XEvent()
        while xlib.XCheckTypedEvent(self._display, xlib.MappingNotify, event):
            xlib.XRefreshKeyboardMapping(event.xmapping)

    def _layout(self, group: int) -> KeyLayout:
        return {
            name: self._character(code, group) for code, name in X11_CODES.items() if name in CHARACTER_KEYS
        }

    def _character(self, code: int, group: int) -> str:
        state = group << GROUP_SHIFT
        press = xlib.XKeyEvent(type=xlib.KeyPress, display=self._display, keycode=code, state=state)
        symbol, text = self._typed(press)
        return _ACCENTS.get(symbol) or text

    def _typed(self, press: Any) -> tuple[int, str]:
        """Return the symbol of a key press, and the text that it types."""
        text, symbol, status = ctypes.create_string_buffer(32), xlib.KeySym(), ctypes.c_int()
        length = xlib.Xutf8LookupString(self._input_context, press, text, len(text), symbol, status)
        return symbol.value, text.raw[:length].decode(errors="ignore")


def _new_input_context(display: Any, window: int) -> Any:
    """Return the context that Xlib needs to say what a key types, or None if there is none.

    pyglet has its own only when the locale is UTF-8.
    """
    xlib.XSetLocaleModifiers(b"@im=none")
    if not (method := xlib.XOpenIM(display, None, None, None)):
        return None
    create = xlib._lib["XCreateIC"]  # a copy, since pyglet declares other arguments for its own call
    create.restype = xlib.XIC
    style, owner = ctypes.c_long(xlib.XIMPreeditNothing | xlib.XIMStatusNothing), ctypes.c_ulong(window)
    return create(method, b"inputStyle", style, b"clientWindow", owner, b"focusWindow", owner, None)
