"""Turns the renderer's intents into one seat's input, a tick at a time."""

from collections import deque
from collections.abc import Iterator, Mapping
from math import cos, sin
from typing import Any, Generic, TypeVar

from msgspec.structs import astuple, replace

from protocol.ipc.messages.frame import LookOrder
from protocol.ipc.messages.intent import Choose, Intent, Load, Pause, Restart, Save, Say
from protocol.ipc.messages.journal import UsedPresses
from protocol.values.vectors import Vec2
from sim_proc.step.inputs import (
    MAX_NOTCHES,
    NOTCH_STEPS,
    Aim,
    AimAction,
    AxisAction,
    Button,
    ButtonAction,
    ChoiceAction,
    InputLayout,
    PointerAction,
    StickAction,
    WheelAction,
    unchecked_input,
)
from sim_proc.step.pointers import Pointer
from sim_proc.store.store import Words

MAX_WAITING_PRESSES = 4  # of one control; they are handed out one a tick
KEY_NOTCHES = 0.125  # in each tick for which a key that stands in for the wheel is held


T = TypeVar("T")


class _Waiting(Generic[T]):
    """The values of commands that wait for a tick. `taken` is the number of the last that a tick has had."""

    def __init__(self, most: int) -> None:
        self.taken = 0
        self._queue: deque[tuple[int, T]] = deque(maxlen=most)

    def add(self, number: int, value: T) -> None:
        self._queue.append((number, value))

    def take(self) -> T | None:
        if not self._queue:
            return None
        self.taken, value = self._queue.popleft()
        return value

    def drop_through(self, number: int) -> None:
        while self._queue and self._queue[0][0] <= number:
            self.take()


class InputSampler:
    """Samples the renderer's latest intent for each tick, and encodes it as the words of one seat's input.

    Presses that come faster than ticks are handed out one a tick, and at most `most_waiting` of them wait for
    each control. `hotkeys` maps the session's own keys, which never reach the step, to their labels.
    """

    def __init__(
        self,
        layout: InputLayout,
        incarnation: int,
        hotkeys: Mapping[str, str] = {},
        most_waiting: int = MAX_WAITING_PRESSES,
    ) -> None:
        self.controls = [*layout.controls, *((key,) for key in hotkeys)]  # the game's, then the hotkeys
        self.labels = [*layout.labels, *hotkeys.values()]
        self.requests: deque[Save | Load | Restart] = deque(maxlen=MAX_WAITING_PRESSES)  # from the menus
        self.paused = False
        self.commanded = (0, 0)  # the renderer's incarnation, and the number of its last command received
        self._layout = layout
        self._button_controls = _button_controls(layout)
        self._incarnation = incarnation
        self._most_waiting = most_waiting
        self._hotkeys = {key: control for control, key in enumerate(hotkeys, len(layout.controls))}
        self._intent: Intent | None = None
        self._choices: _Waiting[int] = _Waiting(most_waiting)  # from the HUD
        self._texts: _Waiting[str] = _Waiting(MAX_WAITING_PRESSES)
        self._used = [0] * len(self.controls)  # how many of each control's presses have been handed out
        self._used_notches: dict[int, float] = {}  # likewise, of the wheel
        self._just_pressed: set[int] = set()  # the controls that went down on the last tick
        self._ignored: set[int] = set()
        self._outdated = False  # whether the latest intent was made for another version's controls

    @property
    def renderer_incarnation(self) -> int:
        """The incarnation of the renderer that sent the latest intent, or 0 before any has come."""
        return self.commanded[0]

    @property
    def has_intent(self) -> bool:
        """Whether an intent has come, which means that the renderer has drawn its first picture."""
        return self._intent is not None

    def receive(self, intent: Intent) -> None:
        """Take a new intent, and act on those of its commands that have not been seen before."""
        was_outdated = self._outdated
        self._outdated = len(intent.held) != len(self.controls)
        if self._outdated:  # the game was edited, and the renderer has yet to hear of it
            intent = replace(
                intent,
                held=[False] * len(self.controls),
                presses=[0] * len(self.controls),
                tilts={},
                notches={},
            )
        if intent.incarnation != self.renderer_incarnation:
            self.commanded = intent.incarnation, 0
            self._used = [0] * len(self._used)
            self._used_notches = {}
            self._choices.taken = self._texts.taken = 0
        self._intent = intent
        if was_outdated:
            self.forget_presses()
        if self.paused:  # the click that resumes is not a shot
            game_controls = slice(len(self._layout.controls))
            self._used[game_controls] = intent.presses[game_controls]
            self._used_notches = dict(intent.notches)
        for command in intent.commands:
            if command.number > self.commanded[1]:
                self.commanded = intent.incarnation, command.number
                match command.action:
                    case Pause(paused):
                        self.paused = paused
                    case Choose(value):
                        self._choices.add(command.number, value)
                    case Say(text):
                        self._texts.add(command.number, text)
                    case Save() | Load() | Restart() as request:
                        self.requests.append(request)

    def forget_presses(self) -> None:
        """Drop the presses that are waiting for a tick."""
        if self._intent is not None:
            self._used = list(self._intent.presses)
            self._used_notches = dict(self._intent.notches)

    def used_presses(self) -> UsedPresses:
        """Return how many presses have gone into ticks, for the journal."""
        counts = self._used[: len(self._layout.controls)]
        notches = {control: used for control, used in self._used_notches.items() if used}
        return UsedPresses(self.renderer_incarnation, counts, self._choices.taken, self._texts.taken, notches)

    def inherit_presses(self, used: UsedPresses) -> None:
        """Go on from a simulation that died, so that just what it did not use still arrives."""
        control_count = len(self._layout.controls)
        if used.incarnation != self.renderer_incarnation or len(used.counts) != control_count:
            return
        self._choices.drop_through(used.choice)
        self._texts.drop_through(used.text)
        if not self.paused:
            self._used[:control_count] = used.counts
            self._used_notches = dict(used.notches)

    def release_keys(self, *, pause: bool) -> None:
        """Treat every key and stick as released until the next intent, and with `pause` pause the game."""
        if self._intent is not None:
            self._intent = replace(self._intent, held=[False] * len(self.controls), tilts={})
        if pause:
            self.paused = True

    def take_hotkeys(self) -> list[str]:
        """Return the hotkeys that were pressed since the last call, once for each press."""
        assert self._intent is not None
        taken: list[str] = []
        for key, control in self._hotkeys.items():
            taken += [key] * (self._intent.presses[control] - self._used[control])
            self._used[control] = self._intent.presses[control]
        return taken

    def holds(self, hotkey: str) -> bool:
        return (
            self._intent is not None and hotkey in self._hotkeys and self._intent.held[self._hotkeys[hotkey]]
        )

    def ignore_until_released(self) -> None:
        """Hide the buttons that went down on the last tick, until they are released or pressed again."""
        self._ignored |= self._just_pressed

    def look(self, order: LookOrder) -> Aim:
        """Return the renderer's look angles, or the order's if the renderer has yet to obey it."""
        intent = self._intent
        if intent is None or intent.obeyed != (self._incarnation, order.number):
            return Aim(order.yaw, order.pitch)
        return Aim(intent.yaw, intent.pitch)

    def take_input(self, order: LookOrder) -> Words:
        """Return the input for the next tick, which uses up one waiting press of each control."""
        look = self.look(order)
        taken = list(self._take_buttons())
        buttons = enumerate(taken)
        self._just_pressed = set()
        chosen = self._choices.take() or 0
        camera_yaw = look.yaw if order.fixed_yaw is None else order.fixed_yaw
        values: dict[str, Any] = {}
        for name, action in self._layout.actions.items():
            if isinstance(action, ButtonAction):
                values[name] = self._unless_ignored(*next(buttons))
            elif isinstance(action, StickAction):
                up, left, down, right = (self._push(*next(buttons)) for _ in action.controls)
                push = Vec2(right - left, up - down)
                values[name] = _from_camera(push, camera_yaw) if action.follows_camera else push
            elif isinstance(action, WheelAction):
                less, more = (self._take_notches(*next(buttons)) for _ in action.controls)
                values[name] = more - less
            elif isinstance(action, AxisAction):
                less, more = (self._push(*next(buttons)) for _ in action.controls)
                values[name] = more - less
            elif isinstance(action, PointerAction):
                values[name] = self._pointer(taken)
            elif isinstance(action, ChoiceAction):
                values[name] = chosen
            elif isinstance(action, AimAction):
                values[name] = look
        return self._layout.encode(unchecked_input(self._layout.kind, values))

    def take_text(self) -> str:
        """Return the oldest text that the player has entered and that no tick has had, or ""."""
        return self._texts.take() or ""

    def _push(self, control: int, button: Button) -> float:
        """Return how far one direction of a stick or an axis is pushed, from 0 to 1."""
        assert self._intent is not None
        return self._intent.tilts.get(control, float(bool(button)))

    def _take_notches(self, control: int, button: Button) -> float:
        """Return how far the wheel has turned one way, or else what a key in its place stands for."""
        assert self._intent is not None
        used = self._used_notches.get(control, 0.0)
        waiting = min(self._intent.notches.get(control, 0.0) - used, MAX_NOTCHES)
        notches = round(waiting * NOTCH_STEPS) / NOTCH_STEPS  # what is rounded away waits for the next turn
        self._used_notches[control] = used + notches
        return notches or KEY_NOTCHES * self._intent.tilts.get(control, float(button.held))

    def _pointer(self, buttons: list[Button]) -> Pointer:
        """Return the pointer as it was at a press that this tick takes, or else as it is now."""
        assert self._intent is not None
        ray = self._intent.pointer
        for control, count, clicked in map(astuple, self._intent.clicks):
            if control in self._button_controls and buttons[control].pressed and self._used[control] == count:
                ray = clicked
        return Pointer() if ray is None else Pointer(ray.origin, ray.direction, ray.screen)

    def _unless_ignored(self, control: int, button: Button) -> Button:
        if button.pressed:
            self._just_pressed.add(control)
        if button.pressed or not button.held:
            self._ignored.discard(control)
        return Button() if control in self._ignored else button

    def _take_buttons(self) -> Iterator[Button]:
        assert self._intent is not None
        for control, (held, presses) in enumerate(zip(self._intent.held, self._intent.presses, strict=True)):
            pressed = presses > self._used[control]
            if pressed:
                self._used[control] = max(self._used[control] + 1, presses - self._most_waiting)
            yield Button(held, pressed)


def _button_controls(layout: InputLayout) -> set[int]:
    """Return the indices of the controls that belong to buttons, and not to sticks or axes."""
    owners = [action for action in layout.actions.values() for _ in action.controls]
    return {control for control, action in enumerate(owners) if isinstance(action, ButtonAction)}


def _from_camera(push: Vec2, yaw: float) -> Vec2:
    """Turn a stick's push from the camera's axes to the world's."""
    right, forward = Vec2(-cos(yaw), sin(yaw)), Vec2(sin(yaw), cos(yaw))
    return right * push.x + forward * push.y
