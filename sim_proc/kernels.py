"""The simulation's kernels, and when a batch run stops to wait for their compiled twins."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Literal

from protocol.kernel_loader import KernelLoader
from sim_proc.collision import (
    bodies,
    casts,
    controller,
    momentum,
    moves,
    nearby,
    separation,
    trace,
    vectors,
    walls,
)
from sim_proc.maths import elementary
from sim_proc.navigation import floors, search, steering

_COLLISION = bodies, casts, controller, momentum, moves, nearby, separation, trace, vectors, walls
KERNELS = KernelLoader(*(module.__name__ for module in (*_COLLISION, elementary, floors, search, steering)))

LOADING_TIME, COMPILING_TIME = 0.5, 5.0  # seconds of plain stepping after which each is worth its wait
WORTH_LOADING = 5000  # ticks


class Patience:
    """Times plain steps, and waits for the compiler once they have cost about as much as it will."""

    def __init__(self) -> None:
        self.announce: Callable[[str], None] = lambda _text: None
        self._spent = 0.0
        self._since = 0.0

    def expect(self, ticks: int) -> None:
        """So many are worth loading the kernels for at once."""
        if ticks >= WORTH_LOADING and not KERNELS.compiled and KERNELS.available and KERNELS.cached:
            KERNELS.load_now()

    def __enter__(self) -> None:
        self._since = perf_counter()

    def __exit__(self, *_failure: object) -> None:
        if KERNELS.compiled or not KERNELS.available:
            return
        self._spent += perf_counter() - self._since
        if self._spent > LOADING_TIME and (KERNELS.cached or self._spent > COMPILING_TIME):
            if not KERNELS.cached:
                self.announce("compiling the simulation's kernels; later runs will find them cached")
            KERNELS.load_now()


class GameKernels:
    """When a game's own are compiled. One plain call may take minutes, so all but real time wait."""

    compiling: Literal["at once", "in the background", "never"] = "at once"


PATIENCE, GAME_KERNELS = Patience(), GameKernels()


@contextmanager
def compiling_in_background(warn: Callable[[str], None]) -> Iterator[None]:
    """For a run in real time, which calls `KERNELS.switch_if_ready` between its ticks."""
    if GAME_KERNELS.compiling == "in the background":  # an outer run sees to it
        yield
        return
    if not KERNELS.compiled:
        KERNELS.load_in_background()
    GAME_KERNELS.compiling = "in the background"
    try:
        yield
    finally:
        KERNELS.stop()
        GAME_KERNELS.compiling = "at once"
    if KERNELS.problem:
        warn(f"the kernels ran as plain Python, since compiling them failed: {KERNELS.problem}")
