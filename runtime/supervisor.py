"""Starts the workers, passes on what they report, and ends them all when one run is over."""

from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import trio

from protocol.channels import CHANNELS
from protocol.reports import Backend, Failure, Launch, Notice, Options, Outcome, Progress, Ready, Report, Role
from protocol.slot import slot_size
from protocol.system import STOP_SIGNALS, OwnedMemory
from runtime.child import Child
from runtime.console import tell
from runtime.events import Events

PATIENCE = 1.5  # seconds that a worker has to stop
SAVING_PATIENCE = 20.0  # for one that has a file to finish
_NAMES = {"sim": "the simulation", "render": "the renderer", "audio": "the mixer"}


@dataclass(slots=True)
class Ending:
    outcome: Outcome | None = None
    failure: Failure | None = None


class Supervisor:
    def __init__(self, options: Options, events: Events, roles: Sequence[Role]) -> None:
        self._options = options
        self._events = events
        self._roles = roles
        self._children: dict[Role, Child] = {}
        self._counts = {"tick": 0, "frames": 0, "underruns": 0}
        self._ending = Ending()
        self._over = trio.Event()

    async def run(self) -> Ending:
        with ExitStack() as stack:
            signals = stack.enter_context(trio.open_signal_receiver(*STOP_SIGNALS))
            memory = {}
            for channel in CHANNELS:
                owned = OwnedMemory(channel.name, slot_size(channel.capacity))
                stack.callback(owned.close)
                memory[channel.name] = owned.memory
            async with trio.open_nursery() as chores:
                chores.start_soon(self._end_on, signals)
                chores.start_soon(self._emit_status)
                await self._run_children(Launch(incarnation=1, memory=memory, options=self._options))
                chores.cancel_scope.cancel()
        return self._ending

    async def _run_children(self, launch: Launch) -> None:
        async with trio.open_nursery() as watchers:
            try:
                for role in self._roles:
                    self._children[role] = child = await Child.start(role, launch)
                    self._events.emit("started", process=role, pid=child.process.pid)
                    watchers.start_soon(self._watch, child)
                await self._over.wait()
            finally:
                # The simulation goes first, so that a screenshot shows its last frame.
                for role in sorted(self._children, key=lambda role: role != "sim"):
                    await self._children[role].stop(self._patience(role))

    def _patience(self, role: Role) -> float:
        failed = self._ending.failure is not None
        files = {"sim": None, "render": self._options.screenshot, "audio": self._options.record_audio}
        return SAVING_PATIENCE if files[role] and not failed else PATIENCE

    async def _watch(self, child: Child) -> None:
        async for report in child.reports():
            self._note(child, report)
        status = child.process.returncode or 0
        self._events.emit("exited", process=child.role, pid=child.process.pid, code=status)
        how = f"was killed by signal {-status}" if status < 0 else f"exited with code {status}"
        if child.role == "audio":
            if status and not child.asked_to_stop:
                tell(f"the mixer {how}; the game plays on in silence")
            return
        if status and not child.asked_to_stop:
            self._fail(Failure(f"{_NAMES[child.role]} {how}", 1))
        elif status and child.role == "sim" and self._counts["tick"] and not self._ending.outcome:
            self._fail(Failure("the simulation did not stop when asked; is there an endless loop in the game?", 1))
        self._over.set()

    def _note(self, child: Child, report: Report) -> None:
        match report:
            case Ready():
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
