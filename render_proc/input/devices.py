"""Reads the window's events, the keyboard, the mouse and the gamepads, and reports them to a listener."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Protocol

from pyglet.window import mouse

from protocol.formats.settings import Settings
from protocol.host.long_work import may_take_long
from render_proc.desktop.base import Desktop
from render_proc.input.gamepads import Gamepads, import_sdl
from render_proc.input.intents import Intents
from render_proc.input.keyboard.devices import open_keyboard
from render_proc.input.keyboard.held import HeldKeys

HANDLED = True  # stops pyglet's own handler, which would close the window
LAYOUT_INTERVAL = 0.5  # seconds between two readings of the keyboard's layout

_BUTTONS = {mouse.LEFT: "mouse_left", mouse.RIGHT: "mouse_right", mouse.MIDDLE: "mouse_middle"}


class InputListener(Protocol):
    """Receives what the player does with the devices. `ui/input_router.py` implements and describes it."""

    settings: Settings
    quitting: bool

    @property
    def wants_pointer(self) -> bool: ...
    def press(self, name: str, player: int = 0) -> None: ...
    def release(self, name: str, player: int = 0) -> None: ...
    def type_text(self, text: str) -> None: ...
    def turn_wheel(self, notches: float) -> None: ...
    def release_all(self) -> None: ...
    def move_pointer(self, x: float, y: float) -> None: ...
    def move_mouse(self, right: float, up: float) -> None: ...
    def scroll(self, rows: int) -> None: ...
    def advance(self, dt: float, *tilts: Mapping[str, float]) -> None: ...
    def quit(self) -> None: ...


class InputDevices:
    """The input devices of one window. Its `on_` methods are pyglet's event handlers.

    The mouse is captured while the game runs, and free while there is something to click.
    """

    def __init__(
        self, desktop: Desktop, listener: InputListener, intents: Intents, warn: Callable[[str], None]
    ) -> None:
        self.players_without_devices: list[int] = []  # of a split screen
        self._desktop = desktop
        self._window = window = desktop.window
        self._listener = listener
        self._intents = intents
        self._warn = warn
        self._captured = False
        self._active = True  # whether the window has the focus
        self._pads: Gamepads | None = None
        # A bare thread, since the renderer has no trio loop: it has nothing else to wait for, and importing
        # trio would delay its first picture. The thread only imports a module, and then ends.
        self._sdl_import: threading.Thread | None = threading.Thread(target=_import_quietly, daemon=True)
        window.push_handlers(self)
        self._held = HeldKeys(listener.press, listener.release)
        self._keyboard = open_keyboard(window, self._held)
        self.key_layouts = self._keyboard.layouts()
        self._layouts_read_at = time.perf_counter()
        self._scrolled = 0.0  # the part of a row that is left over

    @may_take_long
    def poll(self, dt: float, players: int, *, stalled: bool) -> None:
        """Handle the events that have arrived, once a frame. A `stalled` game frees the mouse.

        On some systems this call blocks for as long as the player drags the window.
        """
        self._desktop.dispatch_events()
        now = time.perf_counter()
        if now - self._layouts_read_at > LAYOUT_INTERVAL and not self._listener.quitting:
            self.key_layouts = self._keyboard.layouts()
            self._layouts_read_at = now
        if self._pads:
            self._pads.players = players
            for name, down, player in list(self._pads.poll()):
                if down and self._active:
                    self._listener.press(name, player)
                else:
                    self._listener.release(name, player)
        if self._sdl_import is None:
            with_pads = self._pads.seated if self._pads else ()
            self.players_without_devices = [player for player in range(1, players) if player not in with_pads]
        self._listener.advance(dt, *(self._pads.tilts if self._pads and self._active else ()))
        capture = not (stalled or self._listener.wants_pointer)
        if capture != self._captured:
            self._captured = capture
            self._window.set_exclusive_mouse(capture)

    @may_take_long
    def open_gamepads(self) -> None:
        """Take the next step towards opening the gamepads. Call it after each picture.

        The first call starts importing SDL in a thread, so that no picture waits for that. A later call opens
        the gamepads, once the import is done.
        """
        importing = self._sdl_import
        if importing is None or importing.is_alive():
            return
        if importing.ident is None:
            importing.start()
            return
        self._sdl_import = None
        try:
            self._pads = Gamepads()
            self._pads.dead_zone = self._listener.settings.dead_zone
        except (ImportError, OSError) as error:
            self._warn(f"no gamepads: SDL did not start: {error}")

    def apply(self, settings: Settings, before: Settings) -> None:
        """Apply changed settings to the window and the devices."""
        window = self._window
        self._listener.settings = settings
        if self._pads:
            self._pads.dead_zone = settings.dead_zone
        if settings.fullscreen != window.fullscreen:
            self._desktop.set_fullscreen(settings.fullscreen)
        if not settings.fullscreen and (before.fullscreen or settings.size != before.size):
            window.set_size(*settings.size)

    def rumble(self, strength: float) -> None:
        """Rumble the gamepads, with the strength scaled by the player's setting."""
        strength *= self._listener.settings.rumble
        if self._pads and strength > 0:
            self._pads.rumble(strength)

    # pyglet's sizes and places are floats on Windows and macOS, and an intent holds whole numbers.
    def on_resize(self, width: float, height: float) -> None:
        if not self._window.fullscreen:
            self._intents.size = self._desktop.size_to_ask_for(width, height)

    def on_move(self, x: float, y: float) -> None:
        if not self._window.fullscreen:
            self._intents.place = round(x), round(y)

    def on_key_press(self, _symbol: int, _modifiers: int) -> bool:
        return HANDLED

    def on_text(self, text: str) -> None:
        self._listener.type_text(text)

    def on_mouse_press(self, x: float, y: float, button: int, _modifiers: int) -> None:
        if not self._captured:
            self._move_pointer(x, y)
        if button in _BUTTONS:
            self._listener.press(_BUTTONS[button])

    def on_mouse_release(self, _x: float, _y: float, button: int, _modifiers: int) -> None:
        self._listener.release(_BUTTONS.get(button, ""))

    def on_mouse_motion(self, x: float, y: float, dx: float, dy: float, *buttons: int) -> None:
        """Handle a movement. A drag is one that also has `buttons`."""
        if self._captured:
            scale = self._desktop.mouse_scale(dragging=bool(buttons))
            self._listener.move_mouse(dx / scale, dy / scale)
        else:
            self._move_pointer(x, y)

    on_mouse_drag = on_mouse_motion

    def _move_pointer(self, x: float, y: float) -> None:
        """Report the middle of the pointer's pixel. pyglet gives pixels on every system, from the bottom."""
        _width, height = self._window.get_framebuffer_size()
        self._listener.move_pointer(x + 0.5, height - y - self._desktop.row_offset + 0.5)

    def on_mouse_scroll(self, _x: float, _y: float, _right: float, up: float) -> None:
        """Scroll by whole rows. A touchpad or a fine wheel gives parts of a notch, which add up."""
        rows = round(self._scrolled - up)
        self._scrolled -= up + rows
        self._listener.scroll(rows)
        if up:
            self._listener.turn_wheel(up)

    def on_activate(self) -> None:
        self._active = True

    def on_deactivate(self) -> None:
        self._active = False
        self._held.forget()
        self._listener.release_all()  # their releases will go to another window

    def on_close(self) -> bool:
        self._listener.quit()
        return HANDLED


def _import_quietly() -> None:
    with suppress(ImportError, OSError):  # opening the gamepads meets the error again, and reports it
        import_sdl()
