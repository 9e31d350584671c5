"""Builds the `Intent` message, which tells the simulation what the player is doing on any device."""

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from math import tau

from protocol.ipc.messages.frame import Pane
from protocol.ipc.messages.intent import Action, Click, Command, Intent, Pause, Ray
from protocol.values.controls import ANALOGUE, MAX_PITCH, WHEEL, Control

MAX_WAITING_COMMANDS = 64
MAX_CLICKS = 8  # that an intent restates


class Intents:
    """One player's input so far: held controls, counts of presses, look angles and waiting commands.

    Each intent restates all of it, so the simulation loses nothing when it misses one. `incarnation` tells
    this renderer from one that ran before it and died.
    """

    def __init__(self, incarnation: int) -> None:
        self.controls: Sequence[Control] = ()
        self.tilts: Mapping[str, float] = {}
        self.yaw = self.pitch = 0.0
        self.overlays: set[str] = set()
        self.size: tuple[int, int] | None = None
        self.place: tuple[int, int] | None = None
        self.acknowledged = 0  # the number of the last command that the simulation has received
        self.pointer: Ray | None = None
        self.incarnation = incarnation
        self._clicks: deque[Click] = deque(maxlen=MAX_CLICKS)
        self._notches: dict[int, float] = {}  # by control
        self._part_notch = 0.0  # what the wheel has turned since it last pressed a button
        self._down: set[str] = set()
        self._presses: Counter[int] = Counter()  # by control, so that rebinding one presses nothing
        self._obeyed = (0, 0)  # the simulation's incarnation, and the number of its last look order
        self._commands: list[Command] = []
        self._last_command = 0

    def inherit(self, last: Intent) -> None:
        """Take over the view and the window's place from a renderer that died, but not its keys."""
        self.yaw, self.pitch = last.yaw, last.pitch
        self._obeyed = last.obeyed
        self.overlays = set(last.overlays)
        self.size, self.place = last.size, last.place

    def press(self, name: str) -> None:
        if name not in self._down:
            self._down.add(name)
            for at in self._controls_of(name):
                self._presses[at] += 1
                if self.pointer is not None:
                    self._clicks.append(Click(at, self._presses[at], self.pointer))

    def release(self, name: str) -> None:
        self._down.discard(name)

    def release_all(self) -> None:
        self._down.clear()

    def turn_wheel(self, notches: float) -> None:
        """Turn the wheel, away from the player if `notches` is positive. Each whole notch is a press."""
        name = WHEEL[notches > 0]
        for at in self._controls_of(name):
            self._notches[at] = self._notches.get(at, 0.0) + abs(notches)
        self._part_notch += notches
        whole = int(self._part_notch)
        self._part_notch -= whole
        for _ in range(min(abs(whole), MAX_CLICKS)):
            self.press(name)
            self.release(name)

    def uses(self, name: str) -> bool:
        """Return whether any of the game's controls has this key or button."""
        return bool(self._controls_of(name))

    def _controls_of(self, name: str) -> list[int]:
        return [at for at, control in enumerate(self.controls) if name in control]

    def turn(self, left: float, up: float) -> None:
        """Turn the view by these angles, in radians."""
        self.yaw = (self.yaw + left) % tau
        self.pitch = min(max(self.pitch + up, -MAX_PITCH), MAX_PITCH)

    def command(self, action: Action) -> int:
        """Queue a command, such as a pause or a save, until it is acknowledged. Return its number."""
        self._last_command += 1
        self._commands = [*self._commands, Command(self._last_command, action)][-MAX_WAITING_COMMANDS:]
        return self._last_command

    def observe(self, pane: Pane, simulation: int) -> None:
        """Obey the look order of this player's pane, and stop restating the commands that it acknowledges.

        `simulation` is the incarnation that made the pane. The last pause stays, since a new simulation must
        know whether the game is paused.
        """
        order = pane.camera.order
        given = simulation, order.number
        if given != self._obeyed:
            self._obeyed = given
            self.yaw, self.pitch = order.yaw, order.pitch
        incarnation, done = pane.commanded
        if incarnation == self.incarnation:
            self.acknowledged = done
            pauses = [command for command in self._commands if isinstance(command.action, Pause)]
            self._commands = [each for each in self._commands if each.number > done or each in pauses[-1:]]

    def intent(self) -> Intent:
        """Return the message that states the input as it is now."""
        held = [not self._down.isdisjoint(control) for control in self.controls]
        presses = [self._presses[at] for at in range(len(self.controls))]
        return Intent(
            self.incarnation,
            held,
            presses,
            self.yaw,
            self.pitch,
            self._obeyed,
            self._commands,
            sorted(self.overlays),
            self.size,
            self.place,
            self._control_tilts(),
            dict(self._notches),
            self.pointer,
            list(self._clicks),
        )

    def _control_tilts(self) -> dict[int, float]:
        """Return how far a stick or trigger holds each control, by index, unless a key holds it fully."""
        if not self.tilts:
            return {}
        keys = self._down.difference(ANALOGUE)
        tilts = {}
        for index, control in enumerate(self.controls):
            tilt = max((self.tilts.get(name, 0.0) for name in control if name in ANALOGUE), default=0.0)
            if tilt and keys.isdisjoint(control):
                tilts[index] = tilt
        return tilts
