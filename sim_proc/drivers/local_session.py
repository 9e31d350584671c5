"""Plays a run on this machine in real time, with keys to save, load and rewind it."""

from collections.abc import Awaitable, Callable
from math import inf
from pathlib import Path
from typing import NamedTuple

from protocol.host.errors import BadInput
from protocol.ipc.messages.intent import Load, Save
from protocol.ipc.messages.manifest import MenuOptions
from protocol.ipc.reports import Ready
from protocol.ipc.worker import SimWorker
from protocol.values.hud import Text
from sim_proc.drivers.frontend_link import FrontendLink
from sim_proc.drivers.input_sampler import InputSampler
from sim_proc.drivers.journal import Journal
from sim_proc.drivers.local_players import LocalPlayers
from sim_proc.drivers.recovery import Recovery
from sim_proc.drivers.save_controls import SaveControls
from sim_proc.drivers.save_writer import SaveWriter
from sim_proc.drivers.status_note import NOTE_TIME, StatusNote
from sim_proc.drivers.stopping import until_stopped
from sim_proc.drivers.submission import Submissions
from sim_proc.game.callbacks import bot_inputs
from sim_proc.game.game import Game, definition_of
from sim_proc.levels.level import Level
from sim_proc.presenting.presenter import FrameOptions, Presenter
from sim_proc.runs.recording import Recording
from sim_proc.runs.run import Run
from sim_proc.runs.saves.folder import SaveFolder
from sim_proc.store.store import Words

SAVE_KEY, LOAD_KEY, REWIND_KEY = "f5", "f9", "f6"
QUICK_SAVE_NAME = "quick"
REWIND_SPEED = 2  # ticks undone for each tick of real time


class Handover(NamedTuple):
    """A run that is under way, as one session passes it to the next after an edit under `--watch`."""

    run: Run
    steps: int


class LocalSession:
    """The loop of a local run: it steps the ticks that are due, and presents a frame after them.

    `SaveControls` obeys those keys, `SaveWriter` writes saves beside the loop, `Recovery` keeps the journal,
    `LocalPlayers` keeps profiles and ghosts, and `StatusNote` holds the note on screen. `folder` is where the
    paths of the game's assets start. Sessions that follow one another share their `submissions`.
    """

    def __init__(
        self,
        worker: SimWorker,
        game: Game,
        level: Level | None,
        folder: Path,
        handover: Handover | None = None,
        submissions: Submissions | None = None,
    ) -> None:
        options = worker.options
        definition = definition_of(game)
        if options.players > game.seats:
            noun = "seat" if game.seats == 1 else "seats"
            raise BadInput(
                f"--players {options.players}: {options.subject} has {game.seats} {noun}; "
                f"give its tc.Game seats={options.players}"
            )
        journal = Journal(worker, definition.seed(options))
        run = handover.run if handover else Run(game, journal.seed, level)
        run.expects_rewinds = definition.rewind

        self.run = run
        self.steps = handover.steps if handover else 0  # ticks run, even those that a rewind has undone
        self._worker = worker
        self._options = options
        self._most_steps = inf if options.seconds is None else run.ticks_in(options.seconds)
        self._took_over = handover is not None
        self._handed_over = False
        self._reported_ready = self._took_over

        seats = range(options.players)
        samplers = [InputSampler(run.rules.layout, worker.incarnation, _hotkeys_of(run)) for _ in seats]
        self._sampler = samplers[0]  # that of the keyboard, and of the menus
        self._presenter = Presenter(game, run.world, folder, worker.incarnation, options.players)
        menus = MenuOptions(self._sampler.labels, saves=definition.quicksave, loads=not options.viewing)
        self._link = FrontendLink(worker, self._presenter, self._sampler, menus, samplers[1:])
        self.note = StatusNote(lambda: self._link.now)

        self._saves = SaveWriter(worker, SaveFolder(game.name, by_hand=options.by_hand), self._link.clock)
        self._players = LocalPlayers(worker, run, self._saves, seats)
        self._presenter.ghosts = self._players.ghosts
        self._recovery = Recovery(journal, run, self._saves, self._link, self._players)
        resumed = self._took_over or self._recovery.has_run_to_resume
        self._recording = Recording(run, options.record, worker.notice, resumed=resumed)
        self._controls = SaveControls(
            worker, run, self._saves, self._recording, self._link, self.note, self._players
        )
        self._submissions = submissions or Submissions(worker)
        suits_board = options.by_hand and level is None and options.players <= definition.board.seats
        self._submissions.use_own_board(definition.board.url if suits_board else None)

    async def play(self, advance: Callable[[int], Awaitable[None]] | None = None) -> None:
        """Play until the run ends, the worker is stopped or the run is handed over.

        A caller may give its own `advance`, which the loop then calls in place of the method of that name.
        """
        async with self._submissions.sending():
            self._go_to_first_tick()
            self._recording.refuse_input()
            # The keyframe comes before the tape's file, so a successor can finish any tape that is begun.
            await self._recovery.write_keyframe_if_due(self.steps)
            self._worker.on_rescue = self._rescue
            with self._recording:
                async with self._saves.writing():
                    await self._loop(advance or self.advance)
                    await self._players.finish()
            self._controls.report_written_saves()
            if self._handed_over:
                return
            self._worker.report(self.run.outcome())
            if self.run.over:
                await self._link.let_sounds_end(self._frame_options())
            await self._submissions.wait(lambda: self._worker.stopping)

    async def advance(self, due: int) -> None:
        """Do one round of the loop: obey the player's requests, run `due` ticks, and present a frame."""
        sampler = self._sampler
        steps_before = self.steps
        for key in sampler.take_hotkeys():
            await self._obey_hotkey(key)
        while sampler.requests:
            await self._controls.carry_out(sampler.requests.popleft(), has_played=self.steps > 0)
        if sampler.holds(REWIND_KEY):
            self._controls.rewind(due * REWIND_SPEED)
        elif not sampler.paused:
            for _ in range(due):
                if not (self.run.over or self._must_stop()):
                    await self._step()
        await self._recovery.write_keyframe_if_due(self.steps)
        await self._players.keep_up(self.steps - steps_before)
        self._link.present(self._frame_options())
        self._recording.keep_up()
        self._controls.report_written_saves()
        self._report_submission()

    def hand_over(self, run: Run) -> Handover:
        """Make `play` return without an outcome. Return what a new session needs to go on with `run`."""
        self._handed_over = True
        return Handover(run, self.steps)

    def _go_to_first_tick(self) -> None:
        """Go on from the last session, from a simulation that died or from `--load`, if there is one."""
        if self._took_over:
            self._presenter.cut(self._link.inherited_look, self._link.inherited_other_looks)
        elif self._recovery.has_run_to_resume:
            self.steps = self._recovery.resume()
            self._submissions.add_if_finished(self.run)  # the last process may have died before it could
        elif self._options.load is not None:
            self._controls.load(self._saves.folder.find(self._options.load), has_played=False)

    async def _loop(self, advance: Callable[[int], Awaitable[None]]) -> None:
        run, link = self.run, self._link
        run.before_change = self._recovery.write_tail
        if self._recovery.has_run_to_resume and not self._took_over:
            self._players.resume()
        else:
            self._players.enter()
        if not self._took_over:  # an edited game waits for `advance`, where an error in `view` is survived
            link.present(self._frame_options())
        async with link.running(), until_stopped(self._worker):
            run.before_change = self._before_change  # loading is over
            if self._sampler.paused or (run.over and self._recovery.has_run_to_resume):
                self._report_ready()  # no tick is coming that would report it
            while not (self._must_stop() or self._handed_over):
                if run.over and not link.stays_after_end:
                    break
                await advance(await link.next_due())

    def _must_stop(self) -> bool:
        """Return whether no further tick may run. A cancellation would let the round's other ticks run."""
        return self._worker.stopping or self.steps == self._most_steps

    async def _step(self) -> None:
        run, link = self.run, self._link
        cuts_before = run.cuts
        await self._recovery.write_keyframe_if_due(self.steps)
        if self._options.bot:
            inputs = bot_inputs(run.game.bot, run.world)
        else:
            inputs = bot_inputs(None, run.world)
            for seat in self._players.seats:
                inputs[seat] = self._input_of(seat)
        output = run.step(inputs)
        self._players.take_output(output)
        self._submissions.add_if_finished(run)
        if run.cuts != cuts_before:
            # The game has rewound itself. The key that made it do so must not seem pressed anew.
            for sampler in link.samplers:
                sampler.ignore_until_released()
            self._controls.after_rewind()
        self._presenter.collect(output, link.now)
        self.steps += 1
        await self._saves.save(run, list(reversed(output.saves)), link.look)
        # A heavy game waits for its kernels before it is first seen to move.
        await link.clock.wait_if_slow(behind=not self._reported_ready)
        self._report_ready()
        if run.over:
            self._presenter.release_held()
            self._worker.report(run.outcome())

    def _input_of(self, seat: int) -> Words:
        """Return a local player's input for the next tick, with any text that they have entered."""
        sampler = self._link.samplers[seat]
        words = sampler.take_input(self._presenter.panes[seat].rig.order)
        return self.run.rules.layout.with_text(words, sampler.take_text())

    def _before_change(self, run: Run) -> None:
        self._recovery.write_tail(run)
        self._link.clock.report_progress()

    def _rescue(self) -> None:
        """Finish the files from the lifeline's thread, when a tick cannot be left."""
        self._recording.finish(failed=True)
        self._saves.write_pending()

    def _report_ready(self) -> None:
        if not self._reported_ready:
            self._reported_ready = True
            self._worker.report(Ready())

    async def _obey_hotkey(self, key: str) -> None:
        if key != REWIND_KEY:
            request = Save(QUICK_SAVE_NAME) if key == SAVE_KEY else Load(QUICK_SAVE_NAME)
            await self._controls.carry_out(request, has_played=self.steps > 0)
        elif not self._sampler.holds(REWIND_KEY):  # a tap that fell between two ticks
            self._controls.rewind(REWIND_SPEED)

    def _report_submission(self) -> None:
        if (news := self._submissions.news()) is not None:
            self.note.show(news, seconds=inf if self.run.over else NOTE_TIME)

    def _frame_options(self) -> FrameOptions:
        notes = self.note.widgets()
        if self.run.over and self._link.stays_after_end:
            notes.append(Text("Esc: menu", "bottom", size=20))
        paused = self._sampler.paused or self._sampler.holds(REWIND_KEY)
        return FrameOptions(steered=self._options.bot, paused=paused, notes=notes)


def _hotkeys_of(run: Run) -> dict[str, str]:
    """Return the label of each hotkey that the game allows and has not bound to an action of its own."""
    definition = definition_of(run.game)
    labels = {}
    if definition.quicksave:
        labels[SAVE_KEY] = "quick save"
        labels[LOAD_KEY] = "quick load"
    if definition.rewind:
        labels[REWIND_KEY] = "rewind time"
    bound = {name for control in run.rules.layout.controls for name in control}
    return {key: label for key, label in labels.items() if key not in bound}
