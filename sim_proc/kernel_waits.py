"""Decides when a run in real time stops to wait for compiled kernels, so that it is never in slow motion."""

import time
from collections.abc import Callable
from math import exp, inf

from protocol.kernel_loader import Entry, KernelLoader
from protocol.long_work import begin_stage, may_take_long
from protocol.pacer import Pacer

# Time spent in plain kernels is summed with a weight that falls by a factor of e in MEMORY seconds.
# So a steady tenth of real time gives a sum of HEAVY, which is the cause if a run is late again and again.
# A sum of VERY_HEAVY is the cause the first time.
MEMORY, HEAVY, VERY_HEAVY = 0.5, 0.05, 0.15  # seconds
OPENING_SHARE = 0.25  # of a tick for each look; this is very heavy too, before the sums have built up
LATEST = 0.1  # seconds by which a tick may be late, however long the game's ticks are
HARMLESS_SHARE = 0.05  # of a tick for each look; kernels that together cost less are not waited for
POLL_INTERVAL = 0.01  # seconds
USUAL_TIME = 3.0  # seconds for one kernel, which paces the loading bar


class KernelWait:
    """Measures the kernels that are still plain, and begins a wait when they make a run fall behind.

    A run that is slow for another reason never waits, since that would not help it.
    """

    def __init__(self, loader: KernelLoader, tell: Callable[[str], None]) -> None:
        self._loader, self._tell = loader, tell
        self._seen: dict[Entry, float] = {}  # each kernel's plain time at the last look
        self._recent: dict[Entry, float] = {}
        self._looks = 0.0  # weighted as those sums are
        self._looked_at = 0.0
        self._missed = -inf  # the last deadline for which the run was late
        self._awaited: list[Entry] = []
        self._loaded = 0  # how many of those
        self._advanced_at = 0.0
        self._told = False

    def forget(self) -> None:
        """Leave out the time spent so far, such as on loading a level."""
        self._seen = {kernel: kernel.plain_time for kernel in (*self._loader.entries, *self._loader.pending)}
        self._recent, self._looks = {}, 0.0

    def begin_if_slow(self, now: float, pacer: Pacer, *, behind: bool = False) -> bool:
        """Call it after a tick. The run counts as `behind` too when the pacer is about to drop ticks."""
        if self._awaited or not (pending := self._loader.pending):
            return False
        # A machine that is short of time must not make the kernels seem light.
        self._add_up(pending, min(now - self._looked_at, 2 * pacer.tick_length))
        self._looked_at, deadline = now, pacer.next_deadline
        if not behind and now - deadline <= min(LATEST, (pacer.max_catch_up - 1) * pacer.tick_length):
            return False
        again = 0 < deadline - self._missed < 2 * MEMORY
        self._missed = deadline
        looked_for = self._looks * pacer.tick_length
        if sum(self._recent.values()) < min(HEAVY if again else VERY_HEAVY, OPENING_SHARE * looked_for):
            return False
        self.begin(now, self._costly(HARMLESS_SHARE * looked_for))
        return True

    def begin(self, now: float, kernels: list[Entry]) -> None:
        self._awaited, self._loaded = kernels, 0
        self._advanced_at = now
        self._loader.hurry(kernels)

    def goes_on(self, now: float) -> bool:
        """Return whether the run must still wait, and move the loading bar. It does not block."""
        if not self._awaited:
            return False
        pending = self._loader.pending
        loaded = sum(kernel not in pending for kernel in self._awaited)
        if loaded == len(self._awaited):
            self._loader.switch_if_ready()
            self._awaited = []
            self.forget()
            return False
        if loaded != self._loaded:
            self._loaded, self._advanced_at = loaded, now
        next_share = 1 - exp((self._advanced_at - now) / USUAL_TIME)
        begin_stage("Preparing the game's code", (loaded + next_share) / len(self._awaited))
        if self._loader.hurrying and not self._told:
            self._told = True
            self._tell("the game waits while its kernels are compiled; later runs will find them cached")
        return True

    @may_take_long
    def block_for(self, kernel: Entry) -> None:
        """Wait in the middle of a tick, which cannot end without this kernel."""
        self.begin(time.monotonic(), [kernel])
        while self.goes_on(time.monotonic()):
            time.sleep(POLL_INTERVAL)

    def _add_up(self, kernels: list[Entry], elapsed: float) -> None:
        weight = exp(-elapsed / MEMORY)
        self._recent = {
            kernel: weight * self._recent.get(kernel, 0.0) + kernel.plain_time - self._seen.get(kernel, 0.0)
            for kernel in kernels
        }
        self._seen = {kernel: kernel.plain_time for kernel in kernels}
        self._looks = weight * self._looks + 1

    def _costly(self, harmless: float) -> list[Entry]:
        """Return the kernels without the cheapest ones, which together cost no more than `harmless`."""
        kernels = sorted(self._recent, key=self._recent.__getitem__, reverse=True)
        while len(kernels) > 1 and self._recent[kernels[-1]] <= harmless:
            harmless -= self._recent[kernels.pop()]
        return kernels
