"""Takes each stored run to a judge, and stores its verdict. All but the store may be lost."""

import os
from collections.abc import Callable
from hashlib import blake2s
from typing import TypeVar, TypeVarTuple

import trio

from runtime.console import tell
from runtime.judging import Judges
from runtime.judging.messages import Job
from runtime.service.docket import Docket
from runtime.service.metrics import Metrics
from runtime.service.store import Store, id_of

T = TypeVar("T")
Rest = TypeVarTuple("Rest")

TRY_AGAIN = 5.0  # seconds
MOST_THREADS = 1024
MOST_TRACEBACKS = 20


class Court:
    def __init__(self, store: Store, judges: Judges) -> None:
        self.store, self.docket, self.metrics = store, Docket(), Metrics(store)
        self.trouble: str | None = None  # why no verdicts are given just now
        self._judges = judges
        self._store_thread, self._judge_threads = trio.CapacityLimiter(1), trio.CapacityLimiter(MOST_THREADS)
        self._changed = trio.Event()
        self._verdicts: dict[str, trio.Event] = {}  # of the runs that are queued
        self._under_way = 0
        self._tracebacks: set[str] = set()
        self._salt = os.urandom(16)  # never stored, so a client's tag cannot be traced back
        for client, run in store.queued():
            self._enqueue(client, run)

    @property
    def in_session(self) -> bool:
        return self.trouble is None and not (self._judges.absent and self.docket.size)

    async def ask(self, method: Callable[[*Rest], T], *arguments: *Rest) -> T:
        """Call a method of the store."""
        return await trio.to_thread.run_sync(method, *arguments, limiter=self._store_thread)

    async def submit(self, client: str, tape: bytes, name: str) -> None:
        sender = blake2s(client.encode(), key=self._salt).hexdigest()[:12]
        with trio.CancelScope(shield=True):  # or a run could be stored, and not be queued until a restart
            if await self.ask(self.store.add, tape, name, sender):
                self._enqueue(client, id_of(tape))

    async def wait_for(self, run: str, seconds: float) -> None:
        if (verdict := self._verdicts.get(run)) is not None:
            with trio.move_on_after(seconds):
                await verdict.wait()

    def release_waiters(self) -> None:
        for verdict in self._verdicts.values():
            verdict.set()

    async def sit(self) -> None:
        async with trio.open_nursery() as hearings:
            while True:
                while self._under_way < self._judges.capacity and (case := self.docket.take()):
                    self._under_way += 1
                    hearings.start_soon(self._hear, *case)
                await self._changed.wait()
                self._changed = trio.Event()

    def _enqueue(self, client: str, run: str) -> None:
        self._verdicts[run] = trio.Event()
        self.docket.add(client, run)
        self._changed.set()

    async def _hear(self, client: str, run: str) -> None:
        try:
            self.docket.done(client, await self._judge(run))
            self._verdicts.pop(run).set()
            self.trouble = None
        except Exception as error:  # whatever a cluster or the disk does, the service stays up
            if self.trouble != str(error):
                tell(f"runs stay queued, since {error}")
            self.trouble = str(error)
            await trio.sleep(TRY_AGAIN)
            self.docket.put_back(client, run)
        self._under_way -= 1
        self._changed.set()

    async def _judge(self, run: str) -> float:
        job = Job(b"the upload", await self.ask(self.store.tape, run) or b"")
        ruling = await trio.to_thread.run_sync(
            self._judges.judge, job, abandon_on_cancel=True, limiter=self._judge_threads
        )
        await self.ask(self.store.settle, run, ruling)
        self.metrics.replays.observe(ruling.seconds)
        traceback, told = ruling.traceback, self._tracebacks
        if traceback and traceback not in told and len(told) < MOST_TRACEBACKS:
            told.add(traceback)
            tell(f"the game failed on the run {run}:\n{traceback}")
        return ruling.seconds
