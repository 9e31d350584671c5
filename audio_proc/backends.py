"""What pulls blocks from the mixer: the clock, or a sound device."""

import threading
import time
from collections.abc import Callable
from typing import Any

from audio_proc.clips import RATE, Samples
from protocol.pacer import Pacer

Render = Callable[[int], Samples]

BLOCK = 512
LATENCY = 0.04  # seconds
LONGEST_GAP = 0.5  # seconds without a callback, after which a device counts as lost


class Silent:
    """Keeps time, so that sounds begin and end as they would if they were heard."""

    def __init__(self, render: Render, now: float) -> None:
        self._render = render
        self._pacer = Pacer(BLOCK / RATE, now, max_catch_up=round(LONGEST_GAP * RATE / BLOCK))

    def advance(self, now: float, *, in_charge: bool) -> None:
        for _ in range(self._pacer.take_due(now) * in_charge):
            self._render(BLOCK)


class Device:
    """Opens the default output in a thread, and never closes it: either can take minutes."""

    def __init__(self, render: Render) -> None:
        self.underruns = 0
        self.problem: str | None = None
        self._render = render
        self._last_call = -LONGEST_GAP
        self._stream: Any = None
        threading.Thread(target=self._open, name="device", daemon=True).start()

    def is_playing(self, now: float) -> bool:
        """Judged by callbacks: with a frozen sound server, a stream still says that it is active."""
        return now - self._last_call < LONGEST_GAP

    def _open(self) -> None:
        try:
            import sounddevice
        except Exception as error:
            self.problem = f"PortAudio did not load ({error})"
            return
        try:
            self._stream = sounddevice.OutputStream(
                RATE, BLOCK, channels=2, dtype="float32", latency=LATENCY, callback=self._fill
            )
            self._stream.start()
        except Exception as error:
            self.problem = f"no output device could be opened ({error})"

    def _fill(self, out: Samples, frames: int, _timing: object, status: Any) -> None:
        self._last_call = time.monotonic()
        self.underruns += status.output_underflow
        out[:] = self._render(frames)
