"""Turns the renderer's intents into one seat's input, a tick at a time."""

from collections.abc import Iterator
from math import cos, sin
from typing import Any

from protocol.messages import Intent, LookOrder
from protocol.vectors import Vec2
from sim_proc.step.inputs import Aim, Button, ButtonAction, Layout, StickAction
from sim_proc.store.store import Words

MAX_WAITING_PRESSES = 4  # of one control; they are handed out one a tick


class Player:
    def __init__(self, layout: Layout, incarnation: int) -> None:
        self.paused = False
        self.commanded = (0, 0)
        self._layout = layout
        self._incarnation = incarnation
        self._intent: Intent | None = None
        self._used = [0] * len(layout.controls)

    @property
    def present(self) -> bool:
        """Whether the renderer has drawn its first frame."""
        return self._intent is not None

    def receive(self, intent: Intent) -> None:
        if intent.incarnation != self.commanded[0]:
            self.commanded, self._used = (intent.incarnation, 0), [0] * len(self._used)
        self._intent = intent
        if self.paused:  # the click that resumes is not a shot
            self._used = list(intent.presses)
        for command in intent.commands:
            if command.number > self.commanded[1]:
                self.commanded = intent.incarnation, command.number
                self.paused = command.action.paused

    def look(self, order: LookOrder) -> Aim:
        """The renderer's angles, unless it has yet to obey the order."""
        intent = self._intent
        if intent is None or intent.obeyed != (self._incarnation, order.number):
            return Aim(order.yaw, order.pitch)
        return Aim(intent.yaw, intent.pitch)

    def take_input(self, order: LookOrder) -> Words:
        look, buttons = self.look(order), self._take_buttons()
        values: dict[str, Any] = {}
        for name, action in self._layout.actions.items():
            if isinstance(action, ButtonAction):
                values[name] = next(buttons)
            elif isinstance(action, StickAction):
                up, left, down, right = (bool(next(buttons)) for _ in action.controls)
                push = Vec2(right - left, up - down)
                values[name] = _from_camera(push, look.yaw) if action.follows_camera else push
            else:
                values[name] = look
        return self._layout.encode(self._layout.kind._of(values))

    def _take_buttons(self) -> Iterator[Button]:
        assert self._intent is not None
        for control, (held, presses) in enumerate(zip(self._intent.held, self._intent.presses, strict=True)):
            pressed = presses > self._used[control]
            self._used[control] = max(self._used[control] + pressed, presses - MAX_WAITING_PRESSES)
            yield Button(held, pressed)


def _from_camera(push: Vec2, yaw: float) -> Vec2:
    right, forward = Vec2(-cos(yaw), sin(yaw)), Vec2(sin(yaw), cos(yaw))
    return right * push.x + forward * push.y
