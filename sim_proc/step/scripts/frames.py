"""The inner nodes of a task's tree: the frame of a script, a race and a gather."""

import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

import msgspec

from protocol.host.errors import GameErrorAtLine
from sim_proc.step.scripts.control import ends_the_run
from sim_proc.step.scripts.packed import Value, Variables
from sim_proc.step.scripts.packing import Unstorable
from sim_proc.step.scripts.runner import Finished, Node, Request, Runner, checked_request
from sim_proc.step.scripts.script import LOOP_PREFIX, START, Script
from sim_proc.step.scripts.tween import Tween
from sim_proc.step.scripts.waits import ChoiceWait, EventWait, Sleep, SleepRequest, Stored, Until


class Failed(NamedTuple):
    """The outcome of a wait that raised. The error is raised again at the script's await."""

    error: BaseException

    def result(self) -> NoReturn:
        raise self.error


class Frame(Stored, tag="frame"):
    """One call of a script as it is stored: where it stands, its live variables, and what it waits for."""

    script: str
    place: int
    variables: Variables
    arguments: Variables | None  # to begin again with after an edit; None if they cannot be stored
    wait: "Wait | None"  # None at the start

    def activated(self, runner: Runner) -> "Activation":
        script = runner.directory.scripts.things[self.script]
        values = runner.packer.unpack_variables(self.variables)
        return Activation(runner, script, self.place, values, self.arguments, self.wait)

    def step(self, runner: Runner, parent: "Activation") -> Node | Finished:
        frame = self.activated(runner)
        if self.wait is None:
            runner.checkpoint(frame)  # a script that is cancelled before its start never runs
        return frame.step(runner, parent)


class Activation:
    """The working form of a frame. Its variables are unpacked, and are just what unpacking would give.

    Most awaits are sleeps, so `step` and `begin_wait` each have a short way for one that is not cancelled.
    """

    __slots__ = ("arguments", "place", "runner", "script", "values", "wait")

    def __init__(
        self,
        runner: Runner,
        script: Script,
        place: int,
        values: dict[str, Any],
        arguments: Variables | None,
        wait: Any,
    ) -> None:
        self.runner = runner
        self.script = script
        self.place = place
        self.values = values
        self.arguments = arguments
        self.wait = wait

    def step(self, runner: Runner, _parent: "Activation") -> Node | Finished:
        """If its wait is over, run the script from its place until it ends or has to wait again."""
        wait = self.wait
        store = runner.store
        outcome: Any = None
        if wait is not None and not (
            type(wait) is Sleep and wait.until <= store.tick and runner.safe_at == store.removals
        ):
            try:
                outcome = runner.step(wait, self)
            except BaseException as error:
                if ends_the_run(error):
                    raise
                outcome = Failed(error)
            if type(outcome) not in (Finished, Failed):
                self.wait = outcome
                return self
        self.wait = None
        script = self.script
        returned = script.resume(self, self.place, self.values, outcome, None)
        if self.wait is None:
            return Finished(returned)
        self.values = returned
        try:
            runner.packer.keep(script, returned)
        except Unstorable as error:
            raise refusal_of(error, script, self.place) from error.__cause__
        return self

    def begin_wait(self, place: int, awaited: object) -> Any:
        """Begin the await at a place. Return its result, or else set `wait`. The script itself calls this."""
        self.place = place
        runner = self.runner
        store = runner.store
        if type(awaited) is SleepRequest and runner.safe_at == store.removals:
            until = store.tick + (runner.ticks_in(awaited.seconds) if awaited.seconds else 1)
            if until < runner.wake:
                runner.wake = until
            self.wait = Sleep(until)
            return None
        outcome: Any = runner.step(checked_request(awaited), self)
        if type(outcome) is Finished:
            return outcome.value
        self.wait = outcome
        return None

    def bound(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Return the live ones among all of the script's variables. It calls this if some have no value."""
        return {name: variables[name] for name in self.script.places[self.place].live if name in variables}

    def condition(self, index: int) -> Callable[[], object]:
        """Return one of the lambdas that its await gives to `tc.until`, over its variables."""
        number = self.script.places[self.place].conditions[index]
        made: Callable[[], object] = self.script.resume(self, self.place, self.values, None, number)
        return made

    def stored(self) -> Frame:
        runner = self.runner
        variables = runner.packer.pack_variables(self.script, self.place, self.values)
        return Frame(runner.directory.name_of(self.script), self.place, variables, self.arguments, self.wait)

    def __bytes__(self) -> bytes:
        return encode_frame(self.stored())


def refusal_of(error: Unstorable, script: Script, place: int) -> GameErrorAtLine:
    """Return the error that names a variable which cannot be kept at a place."""
    name = error.variable
    if name.startswith(LOOP_PREFIX):
        text = f"the loop `{name[1:-1]}` awaits, and has yet to reach {error}"
        return script.refusal(place, f"{text}. To loop over other things, loop over range(len(...))")
    if place == START:
        return script.refusal(place, f"`{name}` is kept until the script starts, and holds {error}")
    what = (
        "this await has to keep something that"
        if name.startswith("<")
        else f"`{name}` is used after this await, and"
    )
    return script.refusal(place, f"{what} holds {error}")


class Call(Request[Any]):
    """A call of a script that has not yet begun."""

    __slots__ = ("_claimed", "script", "values")

    def __init__(self, script: Script, values: dict[str, Any]) -> None:
        self.script = script
        self.values = values  # of its parameters
        self._claimed = False

    def claim(self) -> None:
        self._claimed = True

    def step(self, runner: Runner, _parent: Activation) -> Node | Finished:
        runner.check_depth()
        runner.directory.name_of(self.script)
        frame = Activation(runner, self.script, START, self.values, None, None)
        outcome = frame.step(runner, frame)
        if outcome is frame:
            with suppress(Unstorable):
                frame.arguments = runner.packer.pack_variables(self.script, START, self.values)
        return outcome

    def __del__(self) -> None:
        if not self._claimed:
            code = self.script.original.__code__
            name = self.script.name
            text = f"the script {name} was called, and never ran; await it, or write w.start({name}, ...)"
            warnings.warn_explicit(text, RuntimeWarning, code.co_filename, code.co_firstlineno)


class Race(Stored, tag="race"):
    waits: "list[Wait]"

    def step(self, runner: Runner, frame: Activation) -> Node | Finished:
        waits: list[Any] = self.waits
        for index in range(len(waits)):
            if type(_step_one(runner, frame, waits, index)) is Finished:
                _cancel_others(runner, frame, waits, index)
                return Finished(index)
        return self


class Result(Stored, tag="result"):
    """What a part of a gather has returned, while the others still wait."""

    value: Value


class Gather(Stored, tag="gather"):
    waits: "list[Wait | Result]"

    def step(self, runner: Runner, frame: Activation) -> Node | Finished:
        waits: list[Any] = self.waits
        for index, wait in enumerate(waits):
            if type(wait) is not Result:
                _step_one(runner, frame, waits, index)
        if all(type(wait) in (Finished, Result) for wait in waits):
            unpack = runner.packer.unpack
            return Finished(tuple(unpack(w.value) if type(w) is Result else w.value for w in waits))
        try:
            waits[:] = [Result(runner.packer.pack(w.value)) if type(w) is Finished else w for w in waits]
        except Unstorable as error:
            raise frame.script.refusal(
                frame.place, f"tc.gather has to keep a result, which is {error}"
            ) from None
        return self


class GroupRequest(Request[Any]):
    """A call of `tc.race` or `tc.gather`."""

    __slots__ = ("_group", "_requests")

    def __init__(self, group: type[Race | Gather], awaited: Iterable[object]) -> None:
        self._group = group
        self._requests: list[Any] = list(map(checked_request, awaited))

    def step(self, runner: Runner, frame: Activation) -> Node | Finished:
        runner.check_depth()
        return self._group(list(self._requests)).step(runner, frame)


def _step_one(runner: Runner, frame: Activation, waits: list[Any], index: int) -> Node | Finished:
    """Let one part of a group take its step. If it raises, the others are cancelled first."""
    try:
        outcome = waits[index] = runner.step(waits[index], frame)
    except BaseException as error:
        if not ends_the_run(error):
            _cancel_others(runner, frame, waits, index)
        raise
    return outcome


def _cancel_others(runner: Runner, frame: Activation, waits: list[Any], index: int) -> None:
    """Cancel the other parts that have begun and not ended, in order. The last error of theirs is raised."""
    failure = None
    for other, wait in enumerate(waits):
        if other != index and isinstance(wait, Stored | Activation) and type(wait) is not Result:
            try:
                runner.cancel(waits[other], frame)
            except Exception as error:
                if ends_the_run(error):
                    raise
                failure = error
    if failure is not None:
        raise failure


Wait = Frame | Race | Gather | Sleep | Until | Tween | EventWait | ChoiceWait
encode_frame = msgspec.msgpack.Encoder(enc_hook=Activation.stored).encode
decode_frame = msgspec.msgpack.Decoder(Frame).decode
