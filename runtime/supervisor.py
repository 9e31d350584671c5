"""Watches the workers under trio, passes on what they report, and ends them in order."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

import trio

from protocol.reports import Backend, Failure, Notice, Outcome, Progress, Ready, Report
from protocol.system import STOP_SIGNALS
from runtime.console import tell
from runtime.crew import Child, Crew

PATIENCE = 1.5  # seconds that a worker has to stop
SAVING_PATIENCE = 20.0  # for one that has a file to finish
_NAMES = {"sim": "the simulation", "render": "the renderer", "audio": "the mixer"}


@dataclass(slots=True)
class Ending:
    outcome: Outcome | None = None
    failure: Failure | None = None


def supervise(crew: Crew) -> Ending:
    return trio.run(_Supervisor(crew).run)


class _Supervisor:
    def __init__(self, crew: Crew) -> None:
        self._crew = crew
        self._events = crew.events
        self._counts = {"tick": 0, "frames": 0, "underruns": 0}
        self._ending = Ending()
        self._began = False  # the first picture starts the game's clock
        self._over = trio.Event()
        self._exited = {child: trio.Event() for child in crew.children.values()}

    async def run(self) -> Ending:
        with trio.open_signal_receiver(*STOP_SIGNALS) as signals:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._end_on, signals)
                nursery.start_soon(self._emit_status)
                for child in self._exited:
                    nursery.start_soon(self._watch, child)
                await self._over.wait()
                # The simulation goes first, so that a screenshot shows its last frame.
                await self._stop(self._crew.children["sim"])
                async with trio.open_nursery() as stopping:
                    for child in self._exited:
                        stopping.start_soon(self._stop, child)
                nursery.cancel_scope.cancel()
        return self._ending

    async def _stop(self, child: Child) -> None:
        options = self._crew.options
        saving = {"sim": None, "render": options.screenshot, "audio": options.record_audio}[child.role]
        child.ask_to_stop()
        with trio.move_on_after(SAVING_PATIENCE if saving and not self._ending.failure else PATIENCE):
            await self._exited[child].wait()
        child.process.kill()
        await self._exited[child].wait()

    async def _watch(self, child: Child) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._listen, child)
            status = await trio.to_thread.run_sync(child.process.wait, abandon_on_cancel=True)
            nursery.cancel_scope.relative_deadline = (
                PATIENCE  # a process that the game forked may hold the pipe
            )
        self._events.emit("exited", process=child.role, pid=child.process.pid, code=status)
        self._exited[child].set()
        how = f"was killed by signal {-status}" if status < 0 else f"exited with code {status}"
        if child.role == "audio":
            if status and not child.asked_to_stop:
                tell(f"the mixer {how}; the game plays on in silence")
            return
        tape = self._crew.options.record
        kept = f"; the tape so far is in {tape}" if tape and self._began and not self._ending.outcome else ""
        if status and not child.asked_to_stop:
            self._fail(Failure(f"{_NAMES[child.role]} {how}{kept * (child.role == 'sim')}", 1))
        elif status and child.role == "sim" and self._began and not self._ending.outcome:
            self._fail(Failure(f"the simulation did not stop, as if in an endless loop{kept}", 1))
        self._over.set()

    async def _listen(self, child: Child) -> None:
        while (
            report := await trio.to_thread.run_sync(child.next_report, abandon_on_cancel=True)
        ) is not None:
            self._note(child, report)

    def _note(self, child: Child, report: Report) -> None:
        match report:
            case Ready():
                self._began |= child.role == "render"
                self._events.emit("ready", process=child.role, pid=child.process.pid)
            case Progress(counts):
                self._counts.update(counts)
            case Backend(name):
                self._events.emit("audio_backend", backend=name)
            case Notice(text):
                if self._ending.failure is None:
                    tell(text)
            case Failure(text) if child.role == "audio":
                tell(f"the mixer stopped: {text}")
            case Failure():
                self._fail(report)
            case Outcome():
                self._ending.outcome = report

    def _fail(self, failure: Failure) -> None:
        """The first failure is the cause, and any other follows from it."""
        self._ending.failure = self._ending.failure or failure

    async def _end_on(self, signals: AsyncIterator[int]) -> None:
        async for _ in signals:
            self._over.set()

    async def _emit_status(self) -> None:
        deadline = trio.current_time()
        while True:
            await trio.sleep_until(deadline := max(deadline + 1, trio.current_time()))
            self._events.emit("status", **self._counts)
