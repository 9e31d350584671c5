"""Routes one player's presses, while no menu is open: to a widget of that player's HUD, or to the game."""

from collections.abc import Mapping, Sequence
from math import hypot
from typing import NamedTuple

from protocol.ipc.messages.intent import Choose, Ray, Say
from protocol.values.controls import FUNCTION_KEYS, KEYS, MOUSE_BUTTONS, PAD_STICKS
from protocol.values.hud import Choice, TextField
from protocol.values.vectors import Vec2
from render_proc.input.intents import Intents
from render_proc.pipeline.panes import Rect
from render_proc.pipeline.view_camera import ViewCamera
from render_proc.ui.hud.layout import Cover
from render_proc.ui.menus.menus import NAVIGATION
from render_proc.ui.text_editor import EDITING_KEYS, TextEditor

CURSOR_SPEED = 1.1  # heights of the pane a second, at full tilt


class ShownPane(NamedTuple):
    """A pane as the last picture had it. The rectangles of its widgets are measured from its own corner."""

    rect: Rect = Rect(0, 0, 1, 1)
    camera: ViewCamera | None = None
    targets: Sequence[tuple[Rect, Choice]] = ()
    blockers: Sequence[Rect] = ()
    field: tuple[Rect, TextField] | None = None
    covers: Sequence[Cover] = ()


class PlayerInput:
    """One player's cursor, focus and text field, in front of that player's `intents`.

    In a game with a pointer, the focus is on whatever the cursor is over. In any other it moves by keys too.
    """

    def __init__(self, intents: Intents) -> None:
        self.intents = intents
        self.has_pointer = False  # whether the game's input has one
        self.by_pad = False  # whether the last press, or move of the cursor, came from a gamepad
        self.focus: int | None = None  # the value of a choice
        self.cursor = 0.5, 0.5  # as shares of the pane
        self.editor = TextEditor()
        self._pane = ShownPane()
        self._mouse_is_outside = False  # of the pane, as it is when it is over another player's

    @property
    def wants_pointer(self) -> bool:
        """Whether there is something to click, so that the mouse must be free."""
        return self.has_pointer or bool(self._pane.targets)

    @property
    def pane_rect(self) -> Rect:
        return self._pane.rect

    def show(self, pane: ShownPane) -> None:
        """Take the pane of the picture that was just drawn, as the one that the player acts on."""
        had_field = self._pane.field is not None
        self._pane = pane
        if pane.field is None:
            self.editor.active = False
            self.editor.take()
        elif not had_field and pane.field[1].focused:
            self._begin_typing()
        values = [choice.value for _, choice in pane.targets]
        if self.focus not in values and self.has_pointer:
            self.focus = self._value_under_cursor()
        elif self.focus not in values:
            self.focus = values[0] if values else None
        self._aim_pointer()

    def move_cursor(self, x: float, y: float) -> None:
        """Put the cursor at a pixel of the window, or as near to that as the pane allows."""
        rect = self._pane.rect
        self._set_cursor((x - rect.left) / rect.width, (y - rect.top) / rect.height)
        self._mouse_is_outside = not rect.holds(x, y)
        self.by_pad = False

    def steer_cursor(self, dt: float, tilts: Mapping[str, float]) -> None:
        """Move the cursor by the sticks that none of the game's controls uses."""
        rect = self._pane.rect
        for stick in self.free_sticks():
            up, left, down, right = (tilts.get(name, 0.0) for name in PAD_STICKS[stick])
            if step := CURSOR_SPEED * dt * hypot(right - left, down - up):  # so that a small tilt is fine
                across = self.cursor[0] + (right - left) * step * rect.height / rect.width
                self._set_cursor(across, self.cursor[1] + (down - up) * step)
                self.by_pad = True

    def free_sticks(self) -> list[str]:
        sticks = "right_stick", "left_stick"
        return [stick for stick in sticks if not any(map(self.intents.uses, PAD_STICKS[stick]))]

    def press(self, name: str) -> None:
        """Handle a press of the key or button with this name."""
        if self.editor.active and name in KEYS and name not in FUNCTION_KEYS:
            self._press_in_field(name)
        elif name == "enter" and self._pane.field is not None and self.focus is None:
            self._begin_typing()
        elif name in MOUSE_BUTTONS and self.wants_pointer and self._mouse_is_outside:
            return
        elif not (self._clicks_a_widget(name) or self._moves_among_choices(name)):
            self.intents.press(name)

    def _set_cursor(self, across: float, down: float) -> None:
        self.cursor = min(max(across, 0.0), 1.0), min(max(down, 0.0), 1.0)
        value = self._value_under_cursor()
        if value is not None or self.has_pointer:
            self.focus = value
        self._aim_pointer()

    def _aim_pointer(self) -> None:
        if self.has_pointer and self._pane.camera is not None:
            self.intents.pointer = Ray(*self._pane.camera.ray_through(*self.cursor), Vec2(*self.cursor))

    def _is_under_cursor(self, rect: Rect) -> bool:
        pane = self._pane.rect
        return rect.holds(self.cursor[0] * pane.width, self.cursor[1] * pane.height)

    def _value_under_cursor(self) -> int | None:
        covered = max(
            (each.targets for each in self._pane.covers if self._is_under_cursor(each.rect)), default=0
        )
        values = [
            choice.value for rect, choice in self._pane.targets[covered:] if self._is_under_cursor(rect)
        ]
        return values[-1] if values else None

    def _clicks_a_widget(self, name: str) -> bool:
        """Act on a press that is a click on a widget, and return whether it is one."""
        picks = name == "mouse_left" or (name == "pad_south" and self.has_pointer)
        if not self.wants_pointer or not (picks or (name in MOUSE_BUTTONS and self.has_pointer)):
            return False
        value = self._value_under_cursor()
        field = self._pane.field
        is_on_field = field is not None and self._is_under_cursor(field[0])
        if picks and value is not None:
            self.focus = value
            self.intents.command(Choose(value))
        elif picks and is_on_field:
            self._begin_typing()
        if not self.has_pointer:  # the mouse is free only for the choices, so a miss is no shot
            return True
        return value is not None or is_on_field or any(map(self._is_under_cursor, self._pane.blockers))

    def _moves_among_choices(self, name: str) -> bool:
        """Move the focus among the HUD's choices or pick the focused one. Return whether the press does."""
        values = list(dict.fromkeys(choice.value for _, choice in self._pane.targets))
        if not values or name not in NAVIGATION or (self.has_pointer and self.intents.uses(name)):
            return False
        move = NAVIGATION[name]
        if self.focus not in values:
            if move != "use":
                self.focus = values[0]
        elif move == "use":
            self.intents.command(Choose(self.focus))
        else:
            step = 1 if move in ("down", "right") else -1
            self.focus = values[(values.index(self.focus) + step) % len(values)]
        return True

    def _begin_typing(self) -> None:
        self.editor.active = True
        for name in KEYS:
            self.intents.release(name)

    def _press_in_field(self, name: str) -> None:
        """Edit the line or send it. Enter on an empty line goes to the game, which may close the field."""
        if name in EDITING_KEYS:
            self.editor.press(name)
        elif name == "enter":
            if text := self.editor.take():
                self.intents.command(Say(text))
            else:
                self.intents.press(name)
            self.editor.active = self._pane.field is not None and self._pane.field[1].focused
