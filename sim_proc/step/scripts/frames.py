"""The inner nodes of a task's tree: the frame of a script, a race and a gather."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, NoReturn

import msgspec

from sim_proc.step.scripts.control import ends_the_run
from sim_proc.step.scripts.packed import Value, Variables
from sim_proc.step.scripts.packing import Unstorable
from sim_proc.step.scripts.runner import Finished, Node, Request, Runner, checked_request
from sim_proc.step.scripts.script import LOOP_PREFIX, START, Script
from sim_proc.step.scripts.tween import Tween
from sim_proc.step.scripts.waits import ChoiceWait, EventWait, Sleep, Stored, Until


class Failed(NamedTuple):
    """The outcome of a wait that raised. The error is raised again at the script's await."""

    error: BaseException

    def result(self) -> NoReturn:
        raise self.error


class Frame(Stored, tag="frame"):
    """One call of a script: where it stands, its live variables, and what it waits for."""

    script: str
    place: int
    variables: Variables
    arguments: Variables | None  # with which it can begin again after an edit; None if they cannot be stored
    wait: "Wait | None"  # None at the start

    def step(self, runner: Runner, _parent: "Frame") -> Node | Finished:
        outcome: Any = None
        if self.wait is None:
            runner.checkpoint(self)  # a script that is cancelled before its start never runs
        else:
            try:
                outcome = runner.step(self.wait, self)
            except BaseException as error:
                if ends_the_run(error):
                    raise
                outcome = Failed(error)
            else:
                if type(outcome) is not Finished:
                    self.wait = outcome
                    return self
        script = runner.directory.scripts.things[self.script]
        return self.run(runner, script, runner.packer.unpack_variables(self.variables), outcome)

    def run(
        self, runner: Runner, script: Script, values: dict[str, Any], outcome: Finished | Failed | None
    ) -> "Frame | Finished":
        """Run the script from its place, until it ends or has to wait."""
        self.wait = None
        returned = script.resume(runner, self, self.place, values, outcome, None)
        if self.wait is None:
            return Finished(returned)
        self.variables = kept_variables(runner, script, self.place, returned)
        return self

    def begin_wait(self, runner: Runner, place: int, awaited: object) -> Any:
        """Begin the await at a place. Return its result, or else set `wait`. The script itself calls this."""
        self.place = place
        outcome: Any = runner.step(checked_request(awaited), self)
        if type(outcome) is Finished:
            return outcome.value
        self.wait = outcome
        return None

    def condition(self, runner: Runner, index: int) -> Callable[[], object]:
        """Return one of the lambdas that its await gives to `tc.until`, over its variables."""
        script = runner.directory.scripts.things[self.script]
        values = runner.packer.unpack_variables(self.variables)
        number = script.places[self.place].conditions[index]
        made: Callable[[], object] = script.resume(runner, self, self.place, values, None, number)
        return made


def kept_variables(runner: Runner, script: Script, place: int, values: dict[str, Any]) -> Variables:
    """Pack a script's live variables, or raise an error that names the one that cannot be kept."""
    try:
        return runner.packer.pack_variables(script, place, values)
    except Unstorable as error:
        name = error.variable
        if name.startswith(LOOP_PREFIX):
            text = f"the loop `{name[1:-1]}` awaits, and has yet to reach {error}"
            text += ". To loop over other things, loop over range(len(...))"
        elif place == START:
            text = f"`{name}` is kept until the script starts, and holds {error}"
        else:
            text = f"`{name}` is used after this await, and holds {error}"
        raise script.refusal(place, text) from error.__cause__


class Call(Request[Any]):
    """A call of a script that has not yet begun."""

    __slots__ = ("_claimed", "script", "values")

    def __init__(self, script: Script, values: dict[str, Any]) -> None:
        self.script = script
        self.values = values  # of its parameters
        self._claimed = False

    def claim(self) -> None:
        self._claimed = True

    def step(self, runner: Runner, _parent: Frame) -> Node | Finished:
        script = self.script
        frame = Frame(runner.directory.name_of(script), START, {}, None, None)
        outcome = frame.run(runner, script, self.values, None)
        if outcome is frame:
            try:
                frame.arguments = runner.packer.pack_variables(script, START, self.values)
            except Unstorable:
                frame.arguments = None
        return outcome

    def __del__(self) -> None:
        if not self._claimed:
            code = self.script.original.__code__
            name = self.script.name
            text = f"the script {name} was called, and never ran; await it, or write w.start({name}, ...)"
            warnings.warn_explicit(text, RuntimeWarning, code.co_filename, code.co_firstlineno)


class Race(Stored, tag="race"):
    waits: "list[Wait]"

    def step(self, runner: Runner, frame: Frame) -> Node | Finished:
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

    def step(self, runner: Runner, frame: Frame) -> Node | Finished:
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
            script = runner.directory.scripts.things[frame.script]
            raise script.refusal(frame.place, f"tc.gather has to keep a result, which is {error}") from None
        return self


class GroupRequest(Request[Any]):
    """A call of `tc.race` or `tc.gather`."""

    __slots__ = ("_group", "_requests")

    def __init__(self, group: type[Race | Gather], awaited: Iterable[object]) -> None:
        self._group = group
        self._requests: list[Any] = list(map(checked_request, awaited))

    def step(self, runner: Runner, frame: Frame) -> Node | Finished:
        return self._group(list(self._requests)).step(runner, frame)


def _step_one(runner: Runner, frame: Frame, waits: list[Any], index: int) -> Node | Finished:
    """Let one part of a group take its step. If it raises, the others are cancelled first."""
    try:
        outcome = waits[index] = runner.step(waits[index], frame)
    except BaseException as error:
        if not ends_the_run(error):
            _cancel_others(runner, frame, waits, index)
        raise
    return outcome


def _cancel_others(runner: Runner, frame: Frame, waits: list[Any], index: int) -> None:
    """Cancel the other parts that have begun and not ended, in order. The last error of theirs is raised."""
    failure = None
    for other, wait in enumerate(waits):
        if other != index and isinstance(wait, Stored) and type(wait) is not Result:
            try:
                runner.cancel(waits[other], frame)
            except Exception as error:
                if ends_the_run(error):
                    raise
                failure = error
    if failure is not None:
        raise failure


Wait = Frame | Race | Gather | Sleep | Until | Tween | EventWait | ChoiceWait
encode_frame = msgspec.msgpack.Encoder().encode
decode_frame = msgspec.msgpack.Decoder(Frame).decode
