"""Routes each press to a menu, or to the player whose device it came from."""

from collections.abc import Callable, Mapping, Sequence
from math import hypot

from msgspec.structs import replace

from protocol.formats.settings import Settings
from protocol.ipc.messages.intent import Intent, Pause
from protocol.values.controls import FUNCTION_KEYS, PAD_BUTTONS, PAD_STICKS, WHEEL
from protocol.values.hud import Choice
from render_proc.input.intents import Intents
from render_proc.pipeline.panes import Rect
from render_proc.ui.hud.layout import LeftArrow
from render_proc.ui.menus.menus import MENU_NAVIGATION, QUIT_KEY, Menus, Page
from render_proc.ui.player_input import PlayerInput, ShownPane
from render_proc.ui.text_editor import EDITING_KEYS

MOUSE_TURN = 0.0025  # radians for each count of the mouse
STICK_TURN = 3.2  # radians a second, at full tilt
FIRST_REPEAT, NEXT_REPEAT = 0.4, 0.09  # seconds, before a key that is held in a menu repeats
ORBIT_BUTTONS = "mouse_right", "mouse_middle"  # dragging with one turns the view, in a game with a pointer
OVERLAY_KEYS = {
    "f1": "colliders",
    "f2": "triggers",
    "f3": "report",
    "f4": "atlas",
    "f7": "navigation",
    "f8": "paths",
}


class InputRouter:
    """Decides what each press, movement and tilt is for, and pauses the game while a menu is open.

    It knows keys and buttons only by name, and is the `InputListener` of `input/devices.py`. The keyboard and
    the mouse are the first player's, whose `intents` it is given. Any player may work the menus.
    """

    def __init__(self, intents: Intents) -> None:
        self.menus = Menus()
        self.settings = Settings()
        self.pause_page: Callable[[], Page] | None = None  # once there is a game
        self.quitting = False
        self.players = [PlayerInput(intents)]
        self._intents = intents
        self._targets: Sequence[tuple[Rect, Choice]] = ()  # of the menu
        self._paused = self._dragging = self._orbiting = False
        self._pointer: tuple[float, float] | None = None
        self._repeating = ""  # the key or button that is held in a menu or a text field
        self._repeat_in = 0.0

    @property
    def focus(self) -> int | None:
        """The value of the highlighted menu row, or else of the first player's choice, if there is one."""
        return self.menus.focus if self.menus.is_open else self.players[0].focus

    @property
    def wants_pointer(self) -> bool:
        """Whether there is something to click, so that the mouse must be free."""
        return self.menus.is_open or self.players[0].wants_pointer

    def seat_players(self, count: int) -> None:
        """Make room for so many players."""
        del self.players[count:]
        while len(self.players) < count:
            self.players.append(PlayerInput(Intents(self._intents.incarnation)))

    def inherit(self, last: Intent) -> None:
        """Take over each player's view from a renderer that died."""
        self.seat_players(1 + len(last.others))
        for player, intent in zip(self.players, (last, *last.others), strict=True):
            player.intents.inherit(intent)
            if intent.pointer is not None:
                player.cursor = intent.pointer.screen

    def show(self, menu_targets: Sequence[tuple[Rect, Choice]], panes: Sequence[ShownPane]) -> None:
        """Take the picture that was just drawn, as the one that the players act on."""
        self._targets = menu_targets
        first = self.players[0]
        resized = bool(panes) and panes[0].rect != first.pane_rect
        for player, pane in zip(self.players, panes, strict=False):
            player.show(pane)
        if resized and self._pointer and not first.by_pad:
            first.move_cursor(*self._pointer)

    def intent(self) -> Intent:
        """Return the message that states every player's input as it is now."""
        first, *others = (player.intents.intent() for player in self.players)
        return replace(first, others=others) if others else first

    def open(self, page: Callable[[], Page] | None) -> None:
        """Open a menu at this page, unless one is open already."""
        if page is not None and not self.menus.is_open:
            self.menus.open(page)
            self._follow_menus()

    def close_menus(self) -> None:
        """Close any menu that is open, and so end its pause."""
        self.menus.close()
        self._follow_menus()

    def quit(self) -> None:
        self.quitting = True

    def press(self, name: str, player: int = 0) -> None:
        """Handle a press of the key or button with this name, on one player's device."""
        presser = self.players[player]
        presser.by_pad = name in PAD_BUTTONS
        menus = self.menus
        free = not presser.intents.uses(name)
        if name in OVERLAY_KEYS and free and not menus.is_listening:
            self._intents.overlays ^= {OVERLAY_KEYS[name]}
        elif name == "mouse_left" and menus.is_open and not menus.is_listening:
            self._point_in_menu(pressed=True)
        elif menus.is_open and (menus.is_listening or name not in FUNCTION_KEYS):
            self._press_in_menu(name)
        elif name == "escape" and presser.editor.active:
            presser.editor.active = False
        elif name == "escape" or (name == "pad_start" and free):
            self.open(self.pause_page)
        elif name in ORBIT_BUTTONS and free:
            self._orbiting = presser.has_pointer
        else:
            self._repeat(name if presser.editor.active and name in EDITING_KEYS else "")
            presser.press(name)
        self._follow_menus()

    def release(self, name: str, player: int = 0) -> None:
        self.players[player].intents.release(name)
        if name == "mouse_left":
            self._dragging = False
        if name in ORBIT_BUTTONS:
            self._orbiting = False
        if name == self._repeating:
            self._repeating = ""

    def release_all(self) -> None:
        for player in self.players:
            player.intents.release_all()
        self._dragging = self._orbiting = False
        self._repeating = ""

    def type_text(self, text: str) -> None:
        """Take the characters that a key has typed."""
        editor = self.players[0].editor
        if editor.active and not self.menus.is_open:
            editor.insert(text)

    def move_pointer(self, x: float, y: float) -> None:
        """Move the free mouse pointer, to pixels from the window's top left corner."""
        if self._orbiting and self._pointer:
            self.move_mouse(x - self._pointer[0], self._pointer[1] - y)
        self._pointer = x, y
        self.players[0].move_cursor(x, y)
        if self.menus.is_open:
            self._point_in_menu(pressed=False)

    def move_mouse(self, right: float, up: float) -> None:
        """Turn the view by a movement of the captured mouse."""
        self._turn(self._intents, right * MOUSE_TURN, up * MOUSE_TURN)

    def scroll(self, rows: int) -> None:
        if self.menus.is_open and not self.menus.is_listening:
            self.menus.scroll(rows)

    def turn_wheel(self, notches: float) -> None:
        """Take a turn of the mouse's wheel, which is positive away from the player."""
        if self.menus.is_listening:
            self.menus.press(WHEEL[notches > 0])
        elif not self.menus.is_open:
            self._intents.turn_wheel(notches)

    def advance(self, dt: float, *tilts: Mapping[str, float]) -> None:
        """Once a frame, repeat a held key and take each player's tilts.

        A stick that no control uses moves the cursor if the game has a pointer, and otherwise turns the view.
        """
        self._repeat_in -= dt
        if self._repeating and self._repeat_in <= 0:
            self._repeat_in = NEXT_REPEAT
            if self.menus.is_open and not self.menus.is_listening:
                self.menus.press(self._repeating)
            elif not self.menus.is_open and self.players[0].editor.active:
                self.players[0].press(self._repeating)
        for number, player in enumerate(self.players):
            own = tilts[number] if number < len(tilts) and not self.menus.is_open else {}
            player.intents.tilts = own
            if own and player.has_pointer:
                player.steer_cursor(dt, own)
            elif own and (sticks := player.free_sticks()):
                up, left, down, right = (own.get(name, 0.0) for name in PAD_STICKS[sticks[0]])
                speed = STICK_TURN * dt * hypot(right - left, up - down)  # so that a small tilt aims finely
                self._turn(player.intents, (right - left) * speed, (up - down) * speed * 0.7)

    def _turn(self, intents: Intents, right: float, up: float) -> None:
        gain = self.settings.sensitivity
        intents.turn(-right * gain, up * gain * (-1 if self.settings.invert_look else 1))

    def _repeat(self, name: str) -> None:
        self._repeating = name
        self._repeat_in = FIRST_REPEAT

    def _press_in_menu(self, name: str) -> None:
        if name == QUIT_KEY and self.menus.depth == 1 and not self.menus.is_listening:
            self.quit()
            return
        repeats = MENU_NAVIGATION.get(name) in ("up", "down", "left", "right") and not self.menus.is_listening
        self._repeat(name if repeats else "")
        self.menus.press(name)

    def _point_in_menu(self, *, pressed: bool) -> None:
        """Give the focus to the row under the pointer, and use it if the mouse was `pressed`."""
        x, y = self._pointer or (-1.0, -1.0)
        if self._dragging:  # the pointer may have left the slider's row
            under = [(rect, choice) for rect, choice in self._targets if choice.value == self.focus]
        else:
            under = [(rect, choice) for rect, choice in self._targets if rect.holds(x, y)]
        if not under:
            return
        rect, choice = under[-1]
        depth = self.menus.depth
        across = (x - rect.left) / rect.width
        back = isinstance(choice, LeftArrow)
        self._dragging = self.menus.point(
            choice.value, across, pressed=pressed, dragging=self._dragging, back=back
        )
        if self.menus.depth != depth:
            self._targets = ()

    def _follow_menus(self) -> None:
        """Pause or resume the game if a menu has opened or closed."""
        if self._paused != self.menus.is_open:
            self._paused = self.menus.is_open
            self._targets = ()
            self._intents.command(Pause(self._paused))
            self.release_all()
