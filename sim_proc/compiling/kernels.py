"""The loader of the simulation's kernels, and the policies for when they and a game's own are compiled."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from time import perf_counter
from typing import Literal

from protocol.kernels.kernel_queue import Entry
from protocol.kernels.loader import KernelLoader, uncached
from sim_proc.compiling.kernel_waits import KernelWait

# Every entry in these packages is found, so a new kernel needs no mention here.
KERNELS = KernelLoader("sim_proc.collision", "sim_proc.maths", "sim_proc.navigation", "sim_proc.step")
DYNAMICS = "sim_proc.dynamics"  # which it includes only for a game that has shapes

# The seconds of plain stepping after which loading, and compiling, are worth their wait.
LOADING_TIME = 0.5
COMPILING_TIME = 5.0
WORTH_LOADING = 5000  # ticks; a run that is known to be this long runs no cached kernel plain


class JitTrigger:
    """Decides when a run that is not in real time stops to load or compile the kernels that it uses.

    Wrap each step in it, as a context manager. It adds up the time of plain steps, and acts once they have
    cost about as much as loading or compiling will. So a short test never waits.
    """

    def __init__(self) -> None:
        self.announce: Callable[[str], None] = lambda _text: None
        self._announced = False
        self._spent = 0.0
        self._next_check = LOADING_TIME
        self._since = 0.0

    def expect(self, ticks: int) -> None:
        """Load each cached kernel at its first call, if a run of this many ticks will repay that."""
        if ticks >= WORTH_LOADING:
            KERNELS.load_cached_on_demand()

    def __enter__(self) -> None:
        self._since = perf_counter()

    def __exit__(self, *_failure: object) -> None:
        if KERNELS.compiled or not KERNELS.available:
            return
        self._spent += perf_counter() - self._since
        if self._spent > self._next_check:
            self._load_used()
            self._next_check = self._spent + LOADING_TIME

    def _load_used(self) -> None:
        used = _used_plain()
        if used and uncached(used) != used:
            KERNELS.load_cached()
        used = _used_plain()
        if used and self._spent > COMPILING_TIME:
            if not self._announced:
                self._announced = True
                self.announce("compiling the simulation's kernels; later runs will find them cached")
            KERNELS.load_now(used)


def _used_plain() -> list[Entry]:
    """Return the kernels that have run, and are still plain Python."""
    return [kernel for kernel in KERNELS.entries if kernel.used and kernel.compiled is None]


class GameKernelPolicy:
    """Says when a game's own kernels are compiled.

    One plain call may take minutes, so a run that is not in real time compiles each at its first call.
    """

    compiling: Literal["at once", "in the background", "never"] = "at once"

    def __init__(self) -> None:
        # In real time, this is called in the middle of a tick for a kernel that is too slow to run plain.
        self.wait_for: Callable[[Entry], None] = KernelWait(KERNELS, lambda _text: None).block_for
        self.on_compiled: Callable[[Entry], None] = lambda _kernel: None  # for one compiled at once


JIT_TRIGGER = JitTrigger()
GAME_KERNELS = GameKernelPolicy()


@asynccontextmanager
async def compiling_in_background(
    warn: Callable[[str], None], wait: KernelWait | None = None
) -> AsyncIterator[None]:
    """Compile kernels in the background for the length of a run in real time.

    The run must call `KERNELS.switch_if_ready` between its ticks. A failure is given to `warn` at the end.
    """
    GAME_KERNELS.wait_for = (wait or KernelWait(KERNELS, warn)).block_for
    if GAME_KERNELS.compiling == "in the background":  # an outer run has started the loader, and will stop it
        yield
        return
    async with KERNELS.loading_in_background():
        if not KERNELS.compiled:
            KERNELS.load_in_background()
        GAME_KERNELS.compiling = "in the background"
        try:
            yield
        finally:
            GAME_KERNELS.compiling = "at once"
    if KERNELS.problem:
        warn(f"the kernels ran as plain Python, since compiling them failed: {KERNELS.problem}")
