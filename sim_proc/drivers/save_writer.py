"""Writes a live run's saves beside its loop, and keeps how each of them ended."""

from collections import deque
from collections.abc import Iterator
from functools import partial

from protocol.ipc.worker import SimWorker
from sim_proc.drivers.tick_clock import TickClock
from sim_proc.drivers.write_queue import WriteQueue
from sim_proc.runs.run import Run
from sim_proc.runs.saves.folder import SaveFolder, SaveResult
from sim_proc.runs.saves.format import Save
from sim_proc.runs.saves.resuming import save_of
from sim_proc.step.outputs import TickOutput

Look = tuple[float, float] | None  # the player's yaw and pitch


class SaveWriter(WriteQueue):
    """A queue of writes that also takes saves."""

    def __init__(self, worker: SimWorker, folder: SaveFolder, clock: TickClock) -> None:
        super().__init__(worker, clock)
        self.folder = folder
        self._written: deque[SaveResult] = deque()

    async def save(self, run: Run, names: list[str], look: Look) -> None:
        """Queue the run as it is now under each name. Wait only while the disk is over one save behind."""
        if names:
            save = save_of(run, look)
            for name in names:
                self.add(partial(self._write, name, save))
            await self.wait(most_pending=1)

    def redo(self, run: Run, output: TickOutput, look: Look) -> None:
        """Write at once the saves of a tick that a simulation which died has run before."""
        self._written += self.folder.write_asked(run, output, look, redone=True)

    def take_written(self) -> Iterator[SaveResult]:
        """Yield the result of each save that has ended since the last call."""
        while self._written:
            yield self._written.popleft()

    def _write(self, name: str, save: Save) -> None:
        self._written.append(self.folder.write(name, save))
