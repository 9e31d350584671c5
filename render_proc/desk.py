"""The keyboard, the mouse and the window's own events."""

from typing import Any

from pyglet.window import key, mouse

from protocol.controls import KEYS
from protocol.long_work import may_take_long
from protocol.messages import Pause
from render_proc import x11
from render_proc.intents import Intents

SENSITIVITY = 0.0025  # radians a count
HANDLED = True  # stops pyglet's own handler, which would close the window

_SPELLINGS = {"shift": ("LSHIFT", "RSHIFT"), "ctrl": ("LCTRL", "RCTRL"), "alt": ("LALT", "RALT")}
_KEYS = {
    getattr(key, spelling): name
    for name in KEYS
    for spelling in _SPELLINGS.get(name, (f"_{name}" if name.isdigit() else name.upper(),))
}
_OVERLAYS = {
    key.F1: "colliders",
    key.F2: "triggers",
    key.F3: "report",
    key.F4: "atlas",
    key.F7: "navigation",
    key.F8: "paths",
}
_BUTTONS = {mouse.LEFT: "mouse_left", mouse.RIGHT: "mouse_right", mouse.MIDDLE: "mouse_middle"}


class Desk:
    """The mouse is captured while the game runs. Escape pauses it and frees the mouse."""

    def __init__(self, window: Any, intents: Intents) -> None:
        self.paused = False
        self.closed = False
        self._window = window
        self._intents = intents
        self._captured = self._stalled = False
        window.push_handlers(self)
        self._capture()
        x11.mend(window)

    @may_take_long
    def listen(self, *, stalled: bool) -> None:
        """On some systems this waits for a drag of the window to end. A stalled game frees the mouse."""
        self._stalled = stalled
        self._capture()
        self._window.dispatch_events()

    def on_resize(self, _width: int, _height: int) -> None:
        self._intents.size = self._window.get_size()

    def on_move(self, x: int, y: int) -> None:
        self._intents.place = x, y

    def on_key_press(self, symbol: int, _modifiers: int) -> bool:
        if symbol == key.ESCAPE:
            self.pause(not self.paused)
        elif self.paused and symbol == key.Q:
            self.closed = True
        elif symbol in _OVERLAYS and not any(_KEYS[symbol] in keys for keys in self._intents.controls):
            self._intents.overlays ^= {_OVERLAYS[symbol]}
        elif symbol in _KEYS:
            self._intents.press(_KEYS[symbol])
        return HANDLED

    def on_key_release(self, symbol: int, _modifiers: int) -> None:
        self._intents.release(_KEYS.get(symbol, ""))

    def on_mouse_press(self, _x: int, _y: int, button: int, _modifiers: int) -> None:
        if self.paused:
            self.pause(False)
        elif button in _BUTTONS:
            self._intents.press(_BUTTONS[button])

    def on_mouse_release(self, _x: int, _y: int, button: int, _modifiers: int) -> None:
        self._intents.release(_BUTTONS.get(button, ""))

    def on_mouse_motion(self, _x: int, _y: int, dx: int, dy: int, *_buttons: int) -> None:
        if self._captured:
            self._intents.turn(-dx * SENSITIVITY, dy * SENSITIVITY)

    on_mouse_drag = on_mouse_motion

    def on_deactivate(self) -> None:
        self._intents.release_all()  # their releases will go to another window

    def on_close(self) -> bool:
        self.closed = True
        return HANDLED

    def pause(self, paused: bool) -> None:
        self.paused = paused
        self._intents.command(Pause(paused))
        self._capture()

    def _capture(self) -> None:
        if self._captured != (wanted := not (self.paused or self._stalled)):
            self._captured = wanted
            self._window.set_exclusive_mouse(wanted)
