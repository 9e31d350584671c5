"""Defines the `tc.kernel` decorator, which keeps one program for each set of argument types."""

from collections.abc import Callable, Iterable
from functools import wraps
from types import FunctionType
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from sim_proc.game_kernels.source import KernelSource, source_of
from sim_proc.game_kernels.values import NotCompilable, Type, to_kernel_value, to_python_value
from sim_proc.step.world import ReadWorld, World
from sim_proc.store.kinds import Row

if TYPE_CHECKING:
    from sim_proc.game_kernels.compiler import KernelProgram
    from sim_proc.game_kernels.systems.system import CompiledSystem

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a system, or a function that loops over numbers and arrays.

    It gives the same bits everywhere, compiled or not. Use it as a decorator.

    A system keeps Python's own meaning, and may call your other functions. It cannot spawn or despawn. What
    cannot be compiled is refused when the game loads, with its line.

    Any other function takes numbers, tuples of them, vectors, Quats, and arrays of float64, int64 or bool. It
    may write to those arrays, but makes none. Its ints have 64 bits and wrap around, and a name from outside
    keeps the value that the first call found. What cannot be compiled is reported at the first call.
    """
    if not isinstance(function, FunctionType):
        raise TypeError(f"tc.kernel: expected a function, got {function!r}")
    source = KernelSource(function)
    programs: dict[tuple[Type, ...], KernelProgram] = {}

    @wraps(function)
    def call(*given: Any, **named: Any) -> Any:
        if len(given) == 1 and type(given[0]) is World and not named:
            return (source.system or system_of(source))(given[0])
        if any(isinstance(each, ReadWorld | Row) for each in (*given, *named.values())):
            return function(*given, **named)  # a system's helper, which is compiled as a part of that system
        if named or len(given) != len(source.signature.parameters):
            bound = source.signature.bind(*given, **named)
            bound.apply_defaults()
            given = tuple(bound.arguments.values())
        values, types = _convert_arguments(source, given)
        if (program := programs.get(types)) is None:
            program = programs[types] = _program(source, types)
        return to_python_value(program(values), program.result)

    source.decorated = call
    vars(call).update(_source=source, _programs=programs)
    return call


def system_of(source: KernelSource) -> "CompiledSystem":
    """Return what runs a kernel that is called with the world alone."""
    from sim_proc.game_kernels.systems.system import CompiledSystem  # a game with none starts sooner

    if source.system is None:
        source.system = CompiledSystem(source.function)
    system: CompiledSystem = source.system
    return system


def prepare_systems(
    systems: Iterable[object], others: Iterable[object], prepare: Callable[["CompiledSystem"], object]
) -> None:
    """Call `prepare` for each kernel among a game's systems, and for each other that takes only the world."""
    takes_the_world = (each for each in filter(None, map(source_of, others)) if each.takes_only_the_world)
    for source in dict.fromkeys((*filter(None, map(source_of, systems)), *takes_the_world)):
        prepare(system_of(source))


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
