"""`tercet play --watch`: reloads the game whenever its files change, and keeps the running world.

Each version of the game gets a new session under a new incarnation, so the renderer and the mixer treat an
edit as they treat a restart. A version that fails while it runs gives way to the one before it.
"""

from typing import NamedTuple

import trio

from protocol.host.errors import BadInput, GameError
from protocol.host.long_work import may_take_long
from protocol.host.tasks import open_background
from protocol.host.watching import POLL_INTERVAL, FileSetWatch
from protocol.ipc.worker import SimWorker
from sim_proc.compiling.kernels import compiling_in_background
from sim_proc.drivers.edits import carry_over
from sim_proc.drivers.load_status import LoadStatusWriter
from sim_proc.drivers.loaded_game import LoadedGame, load_game
from sim_proc.drivers.local_session import Handover, LocalSession
from sim_proc.drivers.submission import Submissions
from sim_proc.runs.run import Run
from sim_proc.store.copies import copy_of

INCARNATION_STEP = 1 << 20  # beyond any incarnation that the supervisor will give


class _Reload(NamedTuple):
    """The version of the game to play next, and the run to go on with."""

    loaded: LoadedGame
    handover: Handover
    fallback: LoadedGame | None  # the version to return to if this one fails
    problem: str  # the error that forced a return to an earlier version, if one did
    restarts: list[str]  # a sentence for each script that could not go on where it was


class _EditWatch:
    """Notices edits to the game's files. Make it in the task that loads the game, whose reads it follows."""

    def __init__(self) -> None:
        self.files = FileSetWatch.begin()
        self._edited = False

    async def watch(self) -> None:
        """Poll the files until this task is cancelled."""
        while True:
            if await trio.to_thread.run_sync(self.files.changed, trio.current_time(), abandon_on_cancel=True):
                self._edited = True
            await trio.sleep(POLL_INTERVAL)

    def take_edit(self) -> bool:
        """Return whether a file has changed since the last call."""
        edited = self._edited
        self._edited = False
        return edited


async def play_watching(worker: SimWorker, load_status: LoadStatusWriter) -> None:
    """Play one version of the game after another, until the run ends or the worker is stopped."""
    edits = _EditWatch()
    submissions = Submissions(worker)
    version = _WatchedVersion(worker, load_game(worker), edits, load_status, submissions)
    async with compiling_in_background(worker.notice), submissions.sending(), open_background() as nursery:
        nursery.start_soon(edits.watch)
        while (reload := await version.play_until_reload()) is not None:
            worker.incarnation += INCARNATION_STEP
            version = _WatchedVersion(worker, reload.loaded, edits, load_status, submissions, reload)


class _WatchedVersion:
    """Plays one version of the game in a `LocalSession`, and takes up any edit before each round."""

    def __init__(
        self,
        worker: SimWorker,
        loaded: LoadedGame,
        edits: _EditWatch,
        load_status: LoadStatusWriter,
        submissions: Submissions,
        reload: _Reload | None = None,
    ) -> None:
        self._worker = worker
        self._loaded = loaded
        self._edits = edits
        self._load_status = load_status
        self._fallback = reload.fallback if reload else None
        self._next: _Reload | None = None
        self._failed = False  # the world then stands still until the next edit
        worker.game_files = loaded.source.files
        handover = reload.handover if reload else None
        with loaded.source.reporting_errors():
            folder = loaded.source.path.parent
            self._session = LocalSession(worker, loaded.game, loaded.level, folder, handover, submissions)
        if reload:
            load_status.show_problem(reload.problem)
            for restart in reload.restarts:
                worker.notice(restart)
            done = f"Reloaded; {reload.restarts[0]}" if reload.restarts else "Reloaded"
            self._session.note.show("The last version runs on" if reload.problem else done)

    async def play_until_reload(self) -> _Reload | None:
        """Return the version to play next, or None once the session has ended for good."""
        with self._loaded.source.reporting_errors():
            await self._session.play(self._advance)
        return self._next

    async def _advance(self, due: int) -> None:
        if self._edits.take_edit():
            self._switch_to(None)
        if self._next or self._failed:
            return
        run = self._session.run
        before = copy_of(run.store)
        try:
            with self._loaded.source.reporting_errors():
                await self._session.advance(due)
        except (BadInput, GameError) as error:
            run.restore(before)
            self._failed = True
            self._report(str(error))
            if self._fallback is not None:
                self._switch_to(self._fallback, str(error))

    @may_take_long
    def _switch_to(self, loaded: LoadedGame | None, problem: str = "") -> None:
        """Carry the world over to this version, or with None to the game as its files are now."""
        old_run = self._session.run
        try:
            loaded = loaded or load_game(self._worker)
            with loaded.source.reporting_errors():
                new_run = Run(loaded.game, old_run.recorder.header.seed, loaded.level)
                restarts = carry_over(old_run, new_run)
        except (BadInput, GameError) as error:
            if "ModuleNotFoundError" in str(error) or "ImportError" in str(error):
                self._edits.files.expect_in(self._loaded.source.path.parent)  # the module may yet be written
            self._report(problem or str(error))
            return
        # A version that has failed is no fallback, or two that both fail would take turns for ever.
        fallback = None if self._failed else self._loaded
        self._next = _Reload(loaded, self._session.hand_over(new_run), fallback, problem, restarts)

    def _report(self, problem: str) -> None:
        self._worker.notice(problem)
        self._load_status.show_problem(problem)
