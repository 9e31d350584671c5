"""`StageTimer`, the stopwatch with a real clock that is handed to a world's step."""

from collections import defaultdict
from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple

from sim_proc.compiling.kernels import KERNELS
from sim_proc.step.advance import System


class StageTime(NamedTuple):
    """What one stage of the step costs."""

    name: str
    system: System | None  # None for a stage of the engine's
    seconds: float  # in the mean tick
    share: float  # of the whole step, from 0 to 1


class StageTimer:
    """Adds up the time of each stage over the ticks of a world. Set it as that world's `stopwatch`.

    Loading or compiling a kernel is no cost of the stage that it falls in, and makes the earlier ticks
    obsolete. So the count starts again after a kernel has been switched.
    """

    def __init__(self, clock: Callable[[], float] = perf_counter) -> None:
        self.ticks = 0  # those that the times cover
        self._clock = clock
        self._since = 0.0
        self._switches = KERNELS.switches  # as when the ticks that are counted ran
        self._switches_before_tick = KERNELS.switches
        # A stage's key is its name, and a system's is its id, since a callable may have no hash.
        self._laps: list[tuple[str | int, float]] = []  # of the tick that is under way
        self._totals: defaultdict[str | int, float] = defaultdict(float)
        self._systems: dict[int, System] = {}

    def start(self) -> None:
        self._laps.clear()
        self._switches_before_tick = KERNELS.switches
        self._since = self._clock()

    def lap(self, stage: str | System) -> None:
        now = self._clock()
        if isinstance(stage, str):
            self._laps.append((stage, now - self._since))
        else:
            self._laps.append((id(stage), now - self._since))
            self._systems[id(stage)] = stage
        self._since = now

    def stop(self) -> None:
        if KERNELS.switches != self._switches_before_tick:
            return
        if KERNELS.switches != self._switches:
            self._switches = KERNELS.switches
            self.reset()
        self.ticks += 1
        for key, seconds in self._laps:
            self._totals[key] += seconds

    def reset(self) -> None:
        """Forget the ticks so far."""
        self.ticks = 0
        self._totals.clear()

    def times(self) -> list[StageTime]:
        """Return the time of each stage, the costliest first."""
        whole = sum(self._totals.values()) or 1.0
        times = []
        for key, seconds in self._totals.items():
            system = None if isinstance(key, str) else self._systems[key]
            name = str(key) if system is None else _name_of(system)
            times.append(StageTime(name, system, seconds / self.ticks, seconds / whole))
        return sorted(times, key=lambda time: -time.seconds)


def _name_of(system: System) -> str:
    function = getattr(system, "func", system)  # that of a `partial`
    return getattr(function, "__name__", type(function).__name__)
