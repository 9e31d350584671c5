"""The decorator, which keeps a program for each set of argument types."""

from collections.abc import Callable
from functools import wraps
from types import FunctionType
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from sim_proc.game_kernels.source import Source
from sim_proc.game_kernels.values import Refusal, Type, admitted, released

if TYPE_CHECKING:
    from sim_proc.game_kernels.compiler import Program

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a loop over numbers and arrays. It gives the same bits everywhere, compiled or not."""
    if not isinstance(function, FunctionType):
        raise TypeError(f"tc.kernel: expected a function, got {function!r}")
    source = Source(function)
    programs: dict[tuple[Type, ...], Program] = {}

    @wraps(function)
    def call(*given: Any, **named: Any) -> Any:
        if named or len(given) != len(source.signature.parameters):
            (bound := source.signature.bind(*given, **named)).apply_defaults()
            given = tuple(bound.arguments.values())
        values, types = _admit_all(source, given)
        if (program := programs.get(types)) is None:
            program = programs[types] = _program(source, types)
        return released(program(values), program.result)

    vars(call).update(_source=source, _programs=programs)
    return call


def _admit_all(source: Source, given: tuple[Any, ...]) -> tuple[list[Any], tuple[Type, ...]]:
    pairs = []
    for name, value in zip(source.signature.parameters, given, strict=True):
        try:
            pairs.append(admitted(value))
        except Refusal as refusal:
            raise TypeError(f"{source.name}: {name}: {refusal}") from None
    return [value for value, _ in pairs], tuple(type_ for _, type_ in pairs)


def _program(source: Source, types: tuple[Type, ...]) -> "Program":
    from sim_proc.game_kernels.compiler import Program  # a game with no kernels starts sooner without these
    from sim_proc.game_kernels.translation import Translation

    return Program(Translation(source, types))
