"""The times of the systems in the F3 report, in a live loop on a mock clock."""

from functools import partial
from pathlib import Path

import pytest
import trio

import tercet as tc
from protocol.ipc import channels
from protocol.ipc.messages.intent import Intent
from sim_proc.compiling.kernels import KERNELS
from sim_proc.drivers import timing_overlay
from sim_proc.drivers.local_session import LocalSession
from sim_proc.game_kernels.advice import KernelStatus
from sim_proc.runs.timing.stage_timer import StageTimer
from sim_proc.step.world import engine_of
from tests.sim_proc.drivers.harness import load_no_kernels, open_workers

ADVISING_TIME = 0.2  # seconds


class Rig:
    """Plays three seconds of a game with a costly system and a cheap one, and keeps what happened."""

    def __init__(self):
        self.statuses = [KernelStatus("compilable", "")]  # the answers, in turn
        self.asked = []  # each system, with the world that came with it
        self.tick_times = []
        self.clock_reads = 0
        self.actions = {}  # by tick
        self._now = 0.0

    def clock(self):
        self.clock_reads += 1
        return self._now

    def kernel_status(self, system, world):
        self.asked.append((system, world))
        return self.statuses.pop(0)

    def heavy(self, w):
        self._now += 0.004

    def light(self, w):
        self.tick_times.append(trio.current_time())
        if w.tick in self.actions:
            self.actions[w.tick]()

    def show(self, *overlays):
        self._worker.writer(channels.INTENT).write(Intent(1, [], [], 0.0, 0.0, (0, 0), [], list(overlays)))

    async def play(self):
        """Return the texts of the last frame."""
        with open_workers(headless=True, seconds=3) as workers:
            self._worker = workers.start()
            game = tc.Game("Timed", systems=[self.heavy, self.light])
            self.session = LocalSession(self._worker, game, None, Path())
            await self.session.play()
            return [text.text for text in self._worker.reader(channels.FRAME).poll().hud]


@pytest.fixture
def rig(monkeypatch):
    async def run_sync(function, *arguments, abandon_on_cancel=False):
        await trio.sleep(ADVISING_TIME)
        return function(*arguments)

    rig = Rig()
    load_no_kernels(monkeypatch)
    monkeypatch.setattr(trio.to_thread, "run_sync", run_sync)
    monkeypatch.setattr(timing_overlay, "StageTimer", partial(StageTimer, rig.clock))
    monkeypatch.setattr(timing_overlay, "kernel_status", rig.kernel_status)
    return rig


async def test_nothing_is_timed_while_the_report_is_hidden(autojump_clock, rig):
    assert await rig.play() == []
    assert rig.clock_reads == 0 and rig.asked == []


async def test_the_report_has_each_system_and_asks_once_about_the_costly_one(autojump_clock, rig):
    rig.actions[10] = partial(rig.show, "report")
    assert await rig.play() == [
        "step: 4.00 ms a tick",
        "heavy(): 4.00 ms, 100%, would gain from @tc.kernel",
        "light(): 0.00 ms, 0%",
    ]
    ((system, world),) = rig.asked
    assert system == rig.heavy and engine_of(world).store is not rig.session.run.store
    assert rig.tick_times[-1] - rig.tick_times[0] == pytest.approx(179 / 60)  # no tick waited for the advice


async def test_hiding_the_report_stops_the_timing(autojump_clock, rig):
    rig.actions = {10: partial(rig.show, "report"), 100: rig.show}
    assert await rig.play() == []
    assert rig.clock_reads > 0 and rig.session.run.engine.stopwatch is None


async def test_a_system_that_was_being_compiled_is_asked_about_again(autojump_clock, rig, monkeypatch):
    rig.statuses = [KernelStatus("compiling", ""), KernelStatus("compiled", "")]
    switch = partial(monkeypatch.setattr, KERNELS, "switches", KERNELS.switches + 1)
    rig.actions = {10: partial(rig.show, "report"), 80: switch}
    assert (await rig.play())[1] == "heavy(): 4.00 ms, 100%, compiled"
