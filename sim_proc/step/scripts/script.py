"""`Script`, which is what the translation makes of an `async def`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple
from weakref import WeakSet

from protocol.host.errors import GameErrorAtLine
from sim_proc.store.outlines import ScriptOutline

START = 0  # the place of a script that has not yet run; its awaits count from 1
LOOP_PREFIX = "<for "  # of the hidden variable that holds a loop's iterator
_ATTRIBUTE = "_tc_script"


class Place(NamedTuple):
    """A script's start, or one of its awaits."""

    line: int
    live: tuple[str, ...]  # the variables that are read afterwards, in order of name
    conditions: range  # the numbers of the `tc.until` calls that are written in it


@dataclass(eq=False, slots=True, weakref_slot=True)
class Script:
    """A function that can be entered at its start or at any of its awaits.

    `resume(frame, place, variables, outcome, condition)` runs to the next await that has to wait,
    and returns its variables, or else to the end, and returns its result. Given the number of a `condition`,
    it only returns that lambda.
    """

    name: str  # with that of its class, if it is a method
    original: FunctionType
    resume: Callable[..., Any]
    unchanged_parameters: frozenset[str]  # those that it never assigns to
    defaults: dict[str, Any]  # of the parameters that have one
    places: list[Place]
    error_variables: frozenset[str]  # those that may hold an exception
    outline: ScriptOutline
    check_calls: Callable[[], None]  # raises if a name that has been defined since cannot be awaited
    is_in_game_file: bool

    def refusal(self, place: int, text: str) -> GameErrorAtLine:
        """Return the error for something that cannot be done at one of its places."""
        code = self.original.__code__
        return GameErrorAtLine(
            code.co_filename, self.places[place].line, f"in the script {self.name}: {text}"
        )

    def mark(self, function: Callable[..., Any]) -> None:
        """Note that a function is the one by which a game calls this script."""
        vars(function)[_ATTRIBUTE] = self
        DEFINED_SCRIPTS.add(self)


DEFINED_SCRIPTS = WeakSet[Script]()  # while there are none, no game looks for its own


def script_of(function: object) -> Script | None:
    """Return the script that a function, a bound method or a partial calls, if it is one."""
    while isinstance(function, partial):
        function = function.func
    function = getattr(function, "__func__", function) if callable(function) else None
    return vars(function).get(_ATTRIBUTE) if isinstance(function, FunctionType) else None
