"""Says whether a system is compiled, or could be."""

from typing import Literal, NamedTuple

from sim_proc.step.advance import System
from sim_proc.step.world import World


class KernelStatus(NamedTuple):
    """How a system stands with the compiler. `detail` says more, such as why it would be refused."""

    state: Literal["compiled", "compiling", "compilable", "plain"]
    detail: str


def kernel_status(system: System, world: World) -> KernelStatus:
    """Return how a system stands with the compiler. This may take a fifth of a second."""
    return KernelStatus("plain", "")
