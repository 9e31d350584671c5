"""The leaves of a task's tree that wait for a tick, a condition, an event or a choice."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from sim_proc.step.events import EventType
from sim_proc.step.scripts.packed import PackedKind, PackedRow
from sim_proc.step.scripts.runner import FINISHED, Finished, Node, Request, Runner
from sim_proc.step.scripts.script import Script

if TYPE_CHECKING:
    from sim_proc.step.scripts.frames import Activation


class Stored(Struct, array_like=True, gc=False, forbid_unknown_fields=True):
    """The base of the nodes that are stored. Each is a msgpack array that begins with its tag."""


class Sleep(Stored, tag="sleep"):
    until: int  # a tick

    def step(self, runner: Runner, frame: "Activation") -> Node | Finished:
        runner.checkpoint(frame)
        if runner.store.tick >= self.until:
            return FINISHED
        runner.wake_on(self.until)
        return self


class SleepRequest(Request[None]):
    __slots__ = ("seconds",)

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def step(self, runner: Runner, frame: "Activation") -> Node | Finished:
        return Sleep(runner.store.tick + runner.ticks_in(self.seconds)).step(runner, frame)


class Until(Stored, tag="until"):
    condition: int  # which of those that are written in its await

    def step(self, runner: Runner, frame: "Activation") -> Node | Finished:
        runner.checkpoint(frame)
        if frame.condition(self.condition)():
            return FINISHED
        runner.wake_on(runner.store.tick + 1)
        return self


class UntilRequest(Request[None]):
    """A call of `tc.until`. The translation gives it its `number` among the conditions of its `script`."""

    __slots__ = ("_condition", "_number", "_script")

    def __init__(
        self, condition: Callable[[], object], script: Script | None = None, number: int = 0
    ) -> None:
        self._condition = condition
        self._script = script
        self._number = number

    def step(self, runner: Runner, frame: "Activation") -> Node | Finished:
        script = frame.script
        conditions = script.places[frame.place].conditions
        if script is not self._script or self._number not in conditions:
            raise script.refusal(
                frame.place,
                "tc.until must be written in the await that waits for it, so that a save can find its "
                "condition; make the function that calls it a script",
            )
        runner.checkpoint(frame)
        if self._condition():
            return FINISHED
        runner.wake_on(runner.store.tick + 1)
        return Until(conditions.index(self._number))


class EventWait(Stored, tag="event"):
    what: EventType
    source: PackedRow | PackedKind
    began: int  # a tick, whose events do not count

    def step(self, runner: Runner, frame: "Activation") -> Node | Finished:
        runner.checkpoint(frame)
        if runner.engine.events and runner.store.tick > self.began:
            source = runner.packer.unpack(self.source)
            for event in runner.engine.events:
                is_of_the_kind = isinstance(source, type) and isinstance(event.source, source)
                if event.what == self.what and (is_of_the_kind or event.source is source):
                    return Finished(event)
        runner.wake_on(runner.store.tick + 1)
        return self


class ChoiceWait(Stored, tag="choice"):
    seat: int | None  # None for any
    began: int  # a tick, whose choices do not count

    def step(self, runner: Runner, frame: "Activation") -> Node | Finished:
        runner.checkpoint(frame)
        choices = runner.engine.layout.choices
        if not choices:
            raise TypeError(
                "tc.chosen: the game's input has no field for it; add `choice: int = tc.choice()`"
            )
        if runner.store.tick > self.began:
            for seat, words in runner.store.seats.items():
                if self.seat in (seat, None) and words[choices[0]] > 0:
                    return Finished(words[choices[0]])
        runner.wake_on(runner.store.tick + 1)
        return self


class LeafRequest(Request[Any]):
    """A request whose node is made by a function, once it is known which world it is for."""

    __slots__ = ("_make",)

    def __init__(self, make: Callable[[Runner], Node]) -> None:
        self._make = make

    def step(self, runner: Runner, frame: "Activation") -> Node | Finished:
        runner.checkpoint(frame)
        return self._make(runner).step(runner, frame)
