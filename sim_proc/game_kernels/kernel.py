"""Defines the `tc.kernel` decorator, which keeps one program for each set of argument types."""

from collections.abc import Callable
from functools import wraps
from types import FunctionType
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from sim_proc.game_kernels.source import KernelSource
from sim_proc.game_kernels.values import NotCompilable, Type, to_kernel_value, to_python_value

if TYPE_CHECKING:
    from sim_proc.game_kernels.compiler import KernelProgram

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that loops over numbers and arrays.

    It gives the same bits everywhere, compiled or not.

    Use it as a decorator. The function takes numbers, tuples of them, vectors, Quats, and arrays of float64,
    int64 or bool. It may write to those arrays, but makes none. Its ints have 64 bits and wrap around, and a
    name from outside keeps the value that the first call found. What cannot be compiled is reported, with its
    line, at the first call.
    """
    if not isinstance(function, FunctionType):
        raise TypeError(f"tc.kernel: expected a function, got {function!r}")
    source = KernelSource(function)
    programs: dict[tuple[Type, ...], KernelProgram] = {}

    @wraps(function)
    def call(*given: Any, **named: Any) -> Any:
        if named or len(given) != len(source.signature.parameters):
            bound = source.signature.bind(*given, **named)
            bound.apply_defaults()
            given = tuple(bound.arguments.values())
        values, types = _convert_arguments(source, given)
        if (program := programs.get(types)) is None:
            program = programs[types] = _program(source, types)
        return to_python_value(program(values), program.result)

    vars(call).update(_source=source, _programs=programs)
    return call


def _convert_arguments(source: KernelSource, given: tuple[Any, ...]) -> tuple[list[Any], tuple[Type, ...]]:
    """Return the arguments as the kernel takes them, and their types."""
    pairs = []
    for name, value in zip(source.signature.parameters, given, strict=True):
        try:
            pairs.append(to_kernel_value(value))
        except NotCompilable as error:
            raise TypeError(f"{source.name}: {name}: {error}") from None
    return [value for value, _ in pairs], tuple(type_ for _, type_ in pairs)


def _program(source: KernelSource, types: tuple[Type, ...]) -> "KernelProgram":
    from sim_proc.game_kernels.compiler import (
        KernelProgram,  # a game with no kernels starts sooner without these
    )
    from sim_proc.game_kernels.translation import Translation

    return KernelProgram(Translation(source, types))
