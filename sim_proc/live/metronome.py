"""Paces a world in real time, and does what must fall between two ticks."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

from protocol.pacer import Pacer
from protocol.worker import Worker
from sim_proc.kernels import KERNELS, compiling_in_background
from sim_proc.step.world import ReadWorld


class Metronome:
    def __init__(self, worker: Worker, world: ReadWorld) -> None:
        self._worker, self._world = worker, world
        self._pacer = Pacer(world.dt, next_deadline=time.monotonic())

    @property
    def now(self) -> float:
        return self._pacer.last_deadline

    @contextmanager
    def running(self) -> Iterator[None]:
        self._pacer.next_deadline = time.monotonic()
        with compiling_in_background(self._worker.notice):
            yield

    def set_speed(self, speed: float) -> None:
        self._pacer.retime(self._world.dt / speed)

    def next_due(self, at_least_every: float = inf) -> int:
        """Wait for the next deadline, and say how many have passed. One that is far off gives 0."""
        due = 0
        if (wait := self._pacer.wait(time.monotonic())) > 1.5 * at_least_every:
            time.sleep(at_least_every)
        else:
            while not due:
                time.sleep(wait)
                due, wait = self._pacer.take_due(time.monotonic()), self._pacer.wait(time.monotonic())
        KERNELS.switch_if_ready()
        self.report_progress()
        return due

    def report_progress(self) -> None:
        """Call it before every tick, so that the supervisor's patience is with one tick."""
        self._worker.progress(time.monotonic(), tick=self._world.tick)
