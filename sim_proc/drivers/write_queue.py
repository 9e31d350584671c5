"""Writes a live run's files beside its loop, since a disk may be slow."""

import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import trio

from protocol.host.errors import BadInput
from protocol.host.long_work import may_take_long
from protocol.host.tasks import open_background
from protocol.ipc.worker import SimWorker
from sim_proc.drivers.tick_clock import TickClock

ALIVE_INTERVAL = 0.05  # seconds between two reports of progress, while a run waits for the disk


class WriteQueue:
    """Queues calls that write files, which the task of `writing` makes in their order, in a thread.

    If one raises BadInput, the player is told, once for each message, and the run goes on.
    """

    def __init__(self, worker: SimWorker, clock: TickClock) -> None:
        self._worker = worker
        self._clock = clock
        self._pending: deque[Callable[[], None]] = deque()  # the first stays until it has returned
        self._problems: deque[str] = deque()  # that the player has yet to hear of
        self._told: set[str] = set()
        self._writing = threading.Lock()
        self._added = trio.Event()
        self._advanced = trio.Event()

    @property
    def busy(self) -> bool:
        """Whether a file has yet to be written."""
        return bool(self._pending)

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[None]:
        """Write files beside the block. However the block ends, none is then left unwritten."""
        try:
            async with open_background() as nursery:
                nursery.start_soon(self._write_in_background)
                yield
                await self.wait()
        finally:
            self.write_pending()

    def add(self, write: Callable[[], None]) -> None:
        self._pending.append(write)
        self._added.set()

    def warn_once(self, text: str) -> None:
        """Tell the player of a problem with a file, unless they have been told already."""
        if text not in self._told:
            self._told.add(text)
            self._worker.notice(text)

    async def wait(self, most_pending: int = 0) -> None:
        """Wait until the files so far are on disk. The run does not count as stuck meanwhile."""
        while len(self._pending) > most_pending:
            if self._worker.hurried:  # a signal's handler can break off a call, but not an idle loop
                self.write_pending()
                return
            self._clock.report_progress()
            self._advanced = trio.Event()
            with trio.move_on_after(ALIVE_INTERVAL):
                await self._advanced.wait()

    @may_take_long
    def write_pending(self) -> None:
        """Block until every file is on disk. Any thread may call this, such as when a tick is stuck."""
        while self._pending:
            self._write_next()
        self._report_problems()

    async def _write_in_background(self) -> None:
        while True:
            await self._added.wait()
            self._added = trio.Event()
            while self._pending:
                # If the task is cancelled, `write_pending` waits for the thread.
                await trio.to_thread.run_sync(self._write_next, abandon_on_cancel=True)
                self._report_problems()
                self._advanced.set()

    def _write_next(self) -> None:
        with self._writing:
            if self._pending:
                try:
                    self._pending[0]()
                except BadInput as error:
                    self._problems.append(str(error))
                finally:
                    self._pending.popleft()

    def _report_problems(self) -> None:
        while self._problems:
            self.warn_once(self._problems.popleft())
