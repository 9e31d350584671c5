"""Marks the hot loops that numba may compile. They give the same bits as plain Python.

A kernel is scalar code over flat arrays, tuples and other kernels, and allocates nothing. Python
calls only an `entry`, whose annotations are the signature that it is compiled for. Nothing checks
them in a call, so the caller must pass contiguous arrays of exactly those types.
"""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Generic, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

# Contiguous arrays, with their element type and number of dimensions.
Floats = Annotated[NDArray[np.float64], "float64", 1]
FloatRows = Annotated[NDArray[np.float64], "float64", 2]
Ints = Annotated[NDArray[np.int64], "int64", 1]
IntRows = Annotated[NDArray[np.int64], "int64", 2]
SmallInts = Annotated[NDArray[np.int32], "int32", 1]
SmallIntRows = Annotated[NDArray[np.int32], "int32", 2]
Codes = Annotated[NDArray[np.int8], "int8", 1]
Flags = Annotated[NDArray[np.bool_], "bool", 1]


def kernel(function: F) -> F:
    """Mark a function that only other kernels call in compiled form. Python may still call it plain."""
    function.inlined = False  # type: ignore[attr-defined]
    return function


def inline_kernel(function: F) -> F:
    """Mark a kernel that is inlined, and so compiled anew, at each of its calls.

    Use it where passing the arrays would cost as much as the work.
    """
    function.inlined = True  # type: ignore[attr-defined]
    return function


class entry(Generic[P, R]):
    """Marks a kernel that Python calls. It runs as plain Python until the loader sets `compiled`."""

    # The loader puts a real clock here, since the modules of the step may import none.
    clock: ClassVar[Callable[[], float]] = float

    def __init__(self, function: Callable[P, R]) -> None:
        self.function = function  # what is compiled
        self.plain = function  # what runs until then
        self.compiled: Callable[P, R] | None = None
        self.before_first_call: Callable[[entry[P, R]], None] | None = None  # which may set `compiled`
        self.used = False  # whether it has run as plain Python
        self.plain_time = 0.0  # the seconds that this has cost
        # How the compiler's process finds it: a module, a name in it, and any arguments to call that with.
        self.recipe: tuple[Any, ...] = function.__module__, function.__name__

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> R:
        if self.compiled is not None:
            return self.compiled(*arguments, **keywords)
        return self.run_plain(*arguments, **keywords)

    @property
    def current(self) -> Callable[P, R]:
        """What a call runs now. Calling this spares a hot path the 0.3 µs of calling the entry itself."""
        return self.compiled or self.run_plain

    def run_plain(self, *arguments: P.args, **keywords: P.kwargs) -> R:
        """Run the kernel as plain Python, and add the time that it takes to `plain_time`."""
        if (prepare := self.before_first_call) is not None:
            self.before_first_call = None
            prepare(self)
            return self(*arguments, **keywords)
        began = entry.clock()
        try:
            return self.plain(*map(_plain, arguments), **keywords)
        finally:
            self.used = True
            self.plain_time += entry.clock() - began


def _plain(argument: Any) -> Any:
    """Replace arrays by memoryviews, which yield Python's numbers twice as fast as arrays yield numpy's."""
    if isinstance(argument, np.ndarray):
        return argument.data
    if hasattr(argument, "_make"):
        return argument._make(map(_plain, argument))
    return argument
