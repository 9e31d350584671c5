"""Runs whose arguments have been checked, and which start when they are entered with `async with`."""

import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, closing, contextmanager
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Generic, NoReturn, TypeVar

from msgspec.structs import replace

from protocol.formats.game_files import find_game
from protocol.host.errors import RunFailed
from protocol.ipc.options import MATCH_KEY_BYTES, Options, Role
from runtime.reporting.event_log import EventLog
from runtime.reporting.log import RunLog
from runtime.reporting.outputs import claimed_outputs, new_file, run_name
from runtime.supervisor.run_reporter import Ending, RunReporter
from runtime.supervisor.worker_group import Spawn, WorkerGroup, spawn_worker

if TYPE_CHECKING:
    from runtime.live.match import Match
    from runtime.live.run import Run
    from runtime.live.supervision import Supervision

R = TypeVar("R", bound="Run")


class Pending(Generic[R]):
    """An async context manager that claims a run's files, starts its workers, and supervises them.

    It can be entered once. A run that `records` gets a tape in the user's folder, unless it names one.
    """

    def __init__(
        self,
        options: Options,
        roles: tuple[Role, ...],
        events: Path | None,
        *,
        records: bool = False,
        sends_outbox: bool = False,
    ) -> None:
        self.options = options
        self.name = run_name(options.subject)  # of its tape, screenshot, log and crash folder
        self._launched = (
            time.perf_counter()
        )  # a host's own player is made with the host, and shares its clock
        self._roles = roles
        self._events = events
        self._records = records
        self._sends_outbox = sends_outbox
        self._owned = ExitStack()
        self._group: WorkerGroup | None = None
        self._supervision: Supervision | None = None
        self._stopped_early = False
        self._context: AbstractAsyncContextManager[R] | None = None

    @property
    def ending(self) -> Ending:
        """How the run has ended, so far."""
        return self._group.reporter.ending if self._group else Ending()

    @property
    def tape(self) -> str | None:
        """The run's tape as it was named, or None if it has written none."""
        record = self._group.options.record if self._group else None
        return record if record and Path(record).is_file() else None

    def stop(self) -> None:
        """Stop the run as `Run.stop` does, even before its block has begun."""
        self._stopped_early = self._supervision is None
        if self._supervision is not None:
            self._supervision.stop()

    def start_workers(self) -> WorkerGroup:
        """Start the workers now, unless that has been done. A command calls this before it imports trio."""
        if self._group is None:
            with ExitStack() as owned:
                self._group = self._open_group(owned)
                self._owned = owned.pop_all()
        return self._group

    def fix_paths(self) -> None:
        """Make the paths absolute, so that the run keeps its files if the program changes its folder."""
        options = self.options
        outputs = {name: getattr(options, name) for name in ("record", "screenshot", "record_audio")}
        inputs = {name: getattr(options, name) for name in ("subject", "level", "replay", "load")}
        # A bundled game and a save may be given by a name that is no path.
        paths = outputs | {name: path for name, path in inputs.items() if path and Path(path).exists()}
        if find_game(
            options.subject
        ).is_absolute():  # a folder that holds no game may have a bundled one's name
            paths.pop("subject", None)
        self.options = replace(
            options, **{name: str(Path(path).absolute()) for name, path in paths.items() if path}
        )
        self._events = self._events and self._events.absolute()

    def __await__(self) -> NoReturn:
        raise TypeError("a run is a block, so write `async with live.play(...) as run:` in place of `await`")

    async def __aenter__(self) -> R:
        if self._context is not None:
            raise RuntimeError("this run has been started already; call the function again for another")
        if self._group is None:  # a command has started its workers already, and never changes its folder
            self.fix_paths()
        self._context = self._open()
        return await self._context.__aenter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        assert self._context is not None
        await self._context.__aexit__(kind, error, traceback)

    @asynccontextmanager
    async def _started(self) -> AsyncIterator["Supervision"]:
        """Start the workers, and yield their supervision, which is not running yet."""
        import trio

        from runtime.live.supervision import Supervision

        try:
            await trio.lowlevel.checkpoint()
            self._supervision = Supervision(self.start_workers())
            if self._stopped_early:
                self._supervision.stop()
            yield self._supervision
        finally:
            self._owned.close()

    def _open(self) -> AbstractAsyncContextManager[R]:
        raise NotImplementedError

    def _check_more(self) -> None:
        """Refuse anything else that is wrong, before a process starts."""

    def _new_reporter(self, event_log: EventLog, log: RunLog) -> RunReporter:
        return RunReporter(event_log, log)

    def _open_group(self, owned: ExitStack) -> WorkerGroup:
        options = self.options
        name = self.name
        owned.enter_context(claimed_outputs(options, self._events))
        self._check_more()
        event_log = EventLog(self._events, self._launched)
        if self._records and options.record is None:
            options = replace(options, record=new_file(name, ".tape", owned))
        if options.code is not None:
            options = replace(options, ticket=owned.enter_context(self._ticket(options.code)))
        if options.bind is not None:
            options = replace(options, match_key=os.urandom(MATCH_KEY_BYTES))
        reporter = self._new_reporter(event_log, owned.enter_context(closing(RunLog(name))))
        group = owned.enter_context(closing(WorkerGroup(options, reporter, _spawner(options))))
        try:
            for role in self._roles:
                group.start(role)
        except OSError as error:
            raise RunFailed(f"a process cannot be started: {os.strerror(error.errno or 0).lower()}") from None
        return group

    @contextmanager
    def _ticket(self, code: str) -> Iterator[bytes]:
        """Yield the secret that holds a client's seat. If the match fails midway, it is kept for later."""
        from protocol.formats.join_codes import JoinCode
        from protocol.formats.short_codes import is_short_code
        from runtime.live.tickets import Ticket

        ticket = Ticket(code if is_short_code(code) else JoinCode.parse(code))
        try:
            yield ticket.secret
        finally:
            ticket.close(keep=self.ending.failure is not None and self.ending.outcome is not None)


class PendingRun(Pending["Run"]):
    """What `play`, `replay` and `join` return. Entering it gives the `Run`."""

    @asynccontextmanager
    async def supervised(self, code: str | None = None) -> AsyncIterator["Supervision"]:
        """Run the run beside the block. A host gives its own player the `code`, once that is known."""
        if code is not None:
            self.options = replace(self.options, code=code)
        async with self._started() as supervision, supervision.running(sends_outbox=self._sends_outbox):
            yield supervision

    @asynccontextmanager
    async def _open(self) -> AsyncIterator["Run"]:
        from runtime.live.run import Run

        async with self.supervised() as supervision:
            yield Run(supervision)


class PendingMatch(Pending["Match"]):
    """What `host` returns. Entering it gives the `Match`, once clients can join."""

    def __init__(self, options: Options, events: Path | None, player: PendingRun | None) -> None:
        super().__init__(options, ("sim",), events, records=True)
        self._player = player

    @asynccontextmanager
    async def _open(self) -> AsyncIterator["Match"]:
        from runtime.live.match import hosting

        join = self._player.supervised if self._player else None
        async with self._started() as supervision, hosting(supervision, join) as match:
            yield match

    def fix_paths(self) -> None:
        super().fix_paths()
        if self._player is not None:
            self._player.fix_paths()

    def _check_more(self) -> None:
        if self._player is not None:
            with claimed_outputs(self._player.options, self._events):
                pass

    def _new_reporter(self, event_log: EventLog, log: RunLog) -> RunReporter:
        # In the events of a host that also plays, the processes are those of its player.
        return RunReporter(event_log, log, about_processes=self._player is None)


def _spawner(options: Options) -> Spawn:
    if not options.single_process:
        return spawn_worker
    from runtime.supervisor.single_process import WorkerThread

    return WorkerThread
