"""Makes a translation callable: as plain Python at once, and as machine code when that is ready."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from types import CodeType
from typing import Annotated, Any

import numpy as np

from protocol.kernels.decorators import entry, kernel
from protocol.kernels.kernel_queue import Entry
from sim_proc.compiling.kernels import GAME_KERNELS, KERNELS
from sim_proc.game_kernels import support
from sim_proc.game_kernels.translation import LOOP_HOOK, Translation
from sim_proc.game_kernels.values import ArrayType, TupleType, Type
from sim_proc.maths import blending, elementary, rotations

LONGEST_PLAIN_CALL = 0.1  # seconds; in real time, a longer call is undone and waits for the compiler
ITERATIONS_PER_CLOCK_READ = 100

# Python and numba each have their own words for these.
_MESSAGES = {IndexError: "an index is out of bounds", ZeroDivisionError: "division by zero"}
_NUMBERS = {"float64": float, "int64": int, "bool": bool}


class MachineCodeRequest:
    """Asks the engine's loader to compile one of a game's kernels, once for each way of compiling."""

    def __init__(self, kernel: Entry) -> None:
        self._kernel = kernel
        self._made_for = ""  # a run in real time may end before its compiler does

    def make(self) -> None:
        if self._kernel.compiled or self._made_for == GAME_KERNELS.compiling or not KERNELS.available:
            return
        self._made_for = GAME_KERNELS.compiling
        if GAME_KERNELS.compiling == "in the background":
            KERNELS.load_in_background([self._kernel])
        elif KERNELS.try_load_now(self._kernel):
            GAME_KERNELS.on_compiled(self._kernel)


class KernelProgram:
    """A game's kernel for one set of argument types.

    It raises the same errors whether it runs plain or compiled.
    """

    def __init__(self, translation: Translation) -> None:
        self.result = translation.result
        self._translation = translation
        self._scope = dialect()
        self._plain = defined(self._scope, (function.code() for function in translation.functions))
        texts = [text for function in translation.functions for text in function.texts()]
        self._entry = entry_from(texts, [_described(type_) for type_ in translation.arguments])
        self._entry.plain = self._run_plain
        self._request = MachineCodeRequest(self._entry)

    @property
    def compiled(self) -> Callable[..., Any] | None:
        return self._entry.compiled

    def __call__(self, arguments: list[Any]) -> Any:
        try:
            return self._run(arguments)
        except support.Raised as raised:
            statement = self._translation.raises[raised.args[0]]
        except (IndexError, ZeroDivisionError) as error:
            error.args = (f"in the kernel {self._translation.name}: {_MESSAGES[type(error)]}",)
            raise
        return defined({}, [statement.code()])()

    def _run(self, arguments: list[Any]) -> Any:
        if GAME_KERNELS.compiling == "never":
            return self._entry.run_plain(*arguments)
        self._request.make()
        try:
            return self._entry(*arguments)
        except _TooSlow:
            pass
        GAME_KERNELS.wait_for(self._entry)
        return self._entry(*arguments)

    def _run_plain(self, *arguments: Any) -> Any:
        """Run the kernel as plain Python.

        While it is being compiled, a call that takes too long is undone.
        """
        on_the_way = self._entry in KERNELS.pending or self._entry.compiled is not None
        if GAME_KERNELS.compiling == "never" or not (self._translation.loops and on_the_way):
            self._scope[LOOP_HOOK] = int  # the quickest call that does nothing
            return self._plain(*arguments)
        arrays = [
            np.asarray(view) for view in arguments if isinstance(view, memoryview) and not view.readonly
        ]
        copies = [(array, array.copy()) for array in arrays] if self._translation.writes else []
        self._scope[LOOP_HOOK] = _iterations_until(time.thread_time() + LONGEST_PLAIN_CALL).__next__
        try:
            return self._plain(*arguments)
        except _TooSlow:
            for array, copy in copies:
                array[...] = copy
            raise


class _TooSlow(Exception):
    """A plain call has used up its time."""


def entry_from(texts: list[str], arguments: list[Any]) -> Entry:
    """Make the entry that numba compiles. It knows nothing of the author's file, so nor does its key."""
    function = defined(dialect(), (compile(text, "<kernel>", "exec", dont_inherit=True) for text in texts))
    parameters = function.__code__.co_varnames[: len(arguments)]
    function.__annotations__ = dict(zip(parameters, map(_hint, arguments), strict=True))
    made = entry(function)
    made.recipe = __name__, entry_from.__name__, texts, arguments
    return made


def dialect() -> dict[str, Any]:
    """Return the globals in which translated code runs."""
    prefixed = {f"rotation_{name}": value for name, value in vars(rotations).items()}
    return {**vars(elementary), **vars(blending), **prefixed, **vars(support)}


def defined(scope: dict[str, Any], definitions: Iterable[CodeType]) -> Any:
    """Define some functions in a scope, and return the last."""
    for definition in definitions:
        defined: dict[str, Any] = {}
        exec(definition, scope, defined)
        ((name, function),) = defined.items()
        scope[name] = kernel(function)
    return function


def _iterations_until(deadline: float) -> Iterator[None]:
    """Yield once for each iteration of a kernel's loops, and raise `_TooSlow` after the deadline."""
    while time.thread_time() < deadline:
        yield from repeat(None, ITERATIONS_PER_CLOCK_READ)
    raise _TooSlow


def _described(type_: Type) -> Any:
    """Return an argument's type as JSON can hold it, for the compiler's process."""
    if isinstance(type_, ArrayType):
        layout = "contiguous" if type_.contiguous else "strided"
        access = "writable" if type_.writable else "read-only"
        return {"array": [_described(type_.element), type_.dimensions, layout, access]}
    if isinstance(type_, TupleType):
        return [_described(item) for item in type_.items]
    return next(name for name, number in _NUMBERS.items() if number is type_)


def _hint(described: Any) -> Any:
    """Turn the result of `_described` into the annotation that the compiler reads."""
    if isinstance(described, dict):
        return Annotated[np.ndarray, *described["array"]]
    if isinstance(described, list):
        return tuple[*map(_hint, described)]  # type: ignore[misc]
    return _NUMBERS[described]
