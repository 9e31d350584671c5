"""Tells a profile whether a system runs as machine code, and whether it could."""

from types import FunctionType
from typing import Literal, NamedTuple

from protocol.host.errors import GameErrorAtLine
from sim_proc.game_kernels.kernel import system_of
from sim_proc.game_kernels.source import source_of
from sim_proc.step.world import World, engine_of


class KernelStatus(NamedTuple):
    """How a system stands. A "compiling" one has `@tc.kernel`, and a "compilable" one lacks it."""

    state: Literal["compiled", "compiling", "compilable", "plain"]
    detail: str  # how often it fell back to Python, or why it cannot be compiled


def kernel_status(system: object, world: World) -> KernelStatus:
    """Return how a system stands in a world. For a plain one, this translates it, which takes a moment."""
    from sim_proc.game_kernels.systems.system import SystemProgram  # only a profile needs it for a plain game

    if source := source_of(system):
        compiled = system_of(source)
        if compiled.problem or not compiled.is_compiled(world):
            return KernelStatus("plain" if compiled.problem else "compiling", compiled.problem)
        fell_back = f"{compiled.fallbacks:,} of {compiled.runs:,} ticks fell back to Python"
        return KernelStatus("compiled", fell_back if compiled.fallbacks else "")
    if not isinstance(system, FunctionType):
        return KernelStatus("plain", "it is not a function that is written with `def`")
    engine = engine_of(world)
    try:
        SystemProgram(system, engine.script_directory().kinds.things.values(), engine.layout)
    except GameErrorAtLine as refusal:
        return KernelStatus("plain", f"line {refusal.line}: {refusal.text.partition(': ')[2]}")
    except TypeError:
        return KernelStatus("plain", "it is not a function that is written with `def`")
    return KernelStatus("compilable", "")
