"""`TimingOverlay`, which makes the F3 report's lines on where the time of a tick goes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio

from protocol.host.tasks import open_background
from protocol.kernels.loader import COMPILING, without_stalling_ticks
from sim_proc.compiling.kernels import KERNELS
from sim_proc.game_kernels.advice import KernelStatus, kernel_status
from sim_proc.runs.timing.report import ReportRow, as_overlay, is_costly
from sim_proc.runs.timing.stage_timer import StageTime, StageTimer
from sim_proc.step.advance import System
from sim_proc.step.world import ReadWorld, World, engine_of
from sim_proc.store.copies import copy_of

REFRESH_TIME = 0.5  # seconds of ticks that the figures are the mean of


class TimingOverlay:
    """Times a world's ticks for as long as the report is shown, and has a thread find the advice."""

    def __init__(self, world: ReadWorld) -> None:
        self._engine = engine_of(world)
        self._timer = StageTimer()
        self._times: list[StageTime] = []
        self._statuses: dict[int, KernelStatus] = {}  # by the id of a system
        self._switches = KERNELS.switches
        self._refreshed = trio.Event()

    def lines(self, *, shown: bool) -> list[str]:
        """Return the lines for the next frame, and time the ticks that follow only if they are `shown`."""
        if not shown:
            self._engine.stopwatch = None
            self._timer.reset()
            self._times = []
            return []
        self._engine.stopwatch = self._timer
        if self._timer.ticks >= REFRESH_TIME * self._engine.store.tick_rate:
            self._times = self._timer.times()
            self._timer.reset()
            self._refreshed.set()
        return as_overlay([ReportRow(time, self._statuses.get(id(time.system))) for time in self._times])

    @asynccontextmanager
    async def advising(self) -> AsyncIterator[None]:
        """Run the task that asks for the status of each costly system, beside the block."""
        async with open_background() as nursery:
            nursery.start_soon(self._advise)
            yield

    async def _advise(self) -> None:
        while True:
            await self._refreshed.wait()
            self._refreshed = trio.Event()
            self._forget_those_compiling()
            for time in filter(is_costly, self._times):
                if time.system is not None and id(time.system) not in self._statuses:
                    self._statuses[id(time.system)] = await trio.to_thread.run_sync(
                        _status_beside_ticks, time.system, self._copy_of_world(), abandon_on_cancel=True
                    )

    def _forget_those_compiling(self) -> None:
        """Have the systems that were waiting for the compiler asked again, if a kernel has been switched."""
        if self._switches != KERNELS.switches:
            self._switches = KERNELS.switches
            self._statuses = {key: each for key, each in self._statuses.items() if each.state != "compiling"}

    def _copy_of_world(self) -> World:
        """Return a world that a thread can look at while the ticks go on."""
        engine = self._engine.empty_copy()
        engine.restore(copy_of(self._engine.store))
        return World(engine)


def _status_beside_ticks(system: System, world: World) -> KernelStatus:
    with COMPILING, without_stalling_ticks():
        return kernel_status(system, world)
