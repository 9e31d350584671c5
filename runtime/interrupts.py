"""Signals and a watchdog for a command whose main thread cannot stop just anywhere."""

import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from protocol.errors import GameError
from protocol.long_work import LONG_WORK
from protocol.system import STOP_SIGNALS

ROUND = 0.25  # seconds. Time counts only as it is watched, so a machine's sleep counts for nothing.
HURRIED = 1.0  # seconds that a tick may take once the signal has come twice


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """The first signal to stop is only put in the list. The second does not wait."""
    received: list[int] = []

    def note(number: int, _frame: object) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)

    usual = {number: signal.signal(number, note) for number in STOP_SIGNALS}
    try:
        yield received
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


class Interrupts:
    """A signal only counts, to be acted on between two ticks. A tick that never ends gets an exception."""

    def __init__(self, patience: float) -> None:
        self.count = 0
        self._patience = patience or float("inf")
        self._quiet, self._barking = 0.0, False

    def progressed(self) -> None:
        self._quiet = 0.0

    @contextmanager
    def watching(self) -> Iterator[None]:
        for number in STOP_SIGNALS:
            signal.signal(number, self._handle)
        over = threading.Event()
        (watchdog := threading.Thread(target=self._watch, args=[over], daemon=True)).start()
        try:
            yield
        finally:
            over.set()
            watchdog.join()

    def _watch(self, over: threading.Event) -> None:
        while not over.wait(ROUND):
            self._quiet += ROUND
            if self._is_stuck() and not self._barking:
                self._barking = True
                signal.raise_signal(signal.SIGINT)

    def _is_stuck(self) -> bool:
        return self._quiet >= (HURRIED if self.count > 1 else self._patience) + ROUND

    def _handle(self, _number: int, frame: FrameType | None) -> None:
        if not self._barking:
            self.count += 1
            return
        stuck, quiet, self._barking, self._quiet = self._is_stuck(), self._quiet - ROUND, False, 0.0
        excused = self.count < 2 and any(f.f_code in LONG_WORK for f, _ in traceback.walk_stack(frame))
        if stuck and not excused:
            raise GameError(f"a tick has taken {quiet:.0f} s, as if in an endless loop")
