"""Saves, loads, restarts and rewinds a local run when the player asks, and says on screen how that went."""

from pathlib import Path

from protocol.host.errors import BadInput
from protocol.host.long_work import may_take_long
from protocol.ipc.messages.intent import Load, Restart, Save
from protocol.ipc.worker import SimWorker
from sim_proc.drivers.frontend_link import FrontendLink
from sim_proc.drivers.local_players import LocalPlayers
from sim_proc.drivers.save_writer import SaveWriter
from sim_proc.drivers.status_note import StatusNote
from sim_proc.game.game import definition_of
from sim_proc.maths.rng import mix
from sim_proc.runs.recording import Recording
from sim_proc.runs.run import Run
from sim_proc.runs.saves.format import read_save
from sim_proc.runs.saves.resuming import resume
from sim_proc.step.inputs import Aim
from sim_proc.store.copies import copy_of

REWIND_NOTE_TIME = 0.2  # seconds; the note is renewed for as long as the key is held


class SaveControls:
    """Carries out the player's requests to save the run or to move it to another time.

    A move rewrites the run's tape. A tape that is worth keeping is set aside in a file of its own.
    """

    def __init__(
        self,
        worker: SimWorker,
        run: Run,
        saves: SaveWriter,
        recording: Recording,
        link: FrontendLink,
        note: StatusNote,
        players: LocalPlayers,
    ) -> None:
        self._worker = worker
        self._run = run
        self._saves = saves
        self._recording = recording
        self._link = link
        self._note = note
        self._players = players

    async def carry_out(self, request: Save | Load | Restart, *, has_played: bool) -> None:
        """Obey a menu or a hotkey. `has_played` says whether the session has run a tick yet."""
        match request:
            case Save() if self._run.over:
                self._note.show("The game is over, so it was not saved")
            case Save(name):
                await self._saves.save(self._run, [name], self._link.look)
            case Load(name):
                await self._load_by_name(name, has_played=has_played)
            case Restart():
                self._restart()

    @may_take_long
    def load(self, path: Path, *, has_played: bool) -> None:
        """Go on from a save. Raise BadInput if it cannot be read or does not fit the game."""
        run = self._run
        save = read_save(path)
        is_another_run = save.header.seed != run.recorder.header.seed
        worth_keeping = run.tape() if run.over or is_another_run else None
        self._players.store()
        if warning := resume(run, save, path):
            self._worker.notice(warning)
        if worth_keeping and has_played:
            self._recording.set_aside(worth_keeping)
        self._players.enter()
        self._cut(Aim(*save.look) if save.look else None)

    def rewind(self, ticks: int) -> None:
        """Go back by this many ticks, or as far as the run reaches."""
        run = self._run
        cuts_before = run.cuts
        finished_tape = run.tape() if run.over else None
        run.rewind(run.store.tick - ticks)
        if run.cuts == cuts_before:
            self._note.show("Nothing more to rewind", REWIND_NOTE_TIME)
            return
        if finished_tape:
            self._recording.set_aside(finished_tape)
        self.after_rewind()
        self._note.show("Rewinding", REWIND_NOTE_TIME)

    def after_rewind(self) -> None:
        """Seat the players again and cut the picture, once the run has gone back in time."""
        self._players.after_rewind()
        self._cut()

    def report_written_saves(self) -> None:
        """Tell the player about each save that has been written, or has failed, since the last call."""
        for path, problem, news in self._saves.take_written():
            if problem:
                self._worker.notice(problem)
                self._note.show(f"Not saved: {problem.removeprefix(f'{path}: ')}")
            elif news:
                self._worker.notice(news)
                self._note.show("Saved; the earlier save is kept too")
            else:
                self._note.show("Saved")

    def _cut(self, look: Aim | None = None) -> None:
        """Cut the picture. The player is turned to `look`, or else to where they aimed at the new time."""
        presenter = self._link.presenter
        self._note.expire_soon()
        presenter.cut(look or presenter.aim())

    async def _load_by_name(self, name: str, *, has_played: bool) -> None:
        await self._saves.wait()
        self.report_written_saves()
        path = self._saves.folder.place_for(name)
        if not path.exists():
            self._note.show("Nothing to load")
            return
        try:
            self.load(path, has_played=has_played)
            self._note.show("Loaded")
        except BadInput as error:
            self._worker.notice(str(error))
            self._note.show(f"The save {str(error).removeprefix(f'{path}: ')}")

    @may_take_long
    def _restart(self) -> None:
        """Begin a new run. It gets a new seed, unless the command line or the leaderboard chose one."""
        run = self._run
        if self._worker.options.seed_given or definition_of(run.game).board.seed is not None:
            seed = run.header.seed
        else:
            seed = mix(run.recorder.header.seed, 1)
        fresh = Run(run.game, seed, run.level)
        if run.store.tick:
            self._recording.set_aside(run.tape())
        self._players.store()
        run.jump(copy_of(fresh.store), fresh.recorder)
        self._players.enter()
        self._cut()
        for pane in self._link.presenter.panes:
            pane.rig.cut(None)
            pane.rig.start_afresh()
