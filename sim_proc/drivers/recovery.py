"""Lets a local run survive the death of its simulation, by keeping the journal and resuming from it."""

from sim_proc.drivers.frontend_link import FrontendLink
from sim_proc.drivers.journal import Journal
from sim_proc.drivers.local_players import LocalPlayers
from sim_proc.drivers.save_writer import SaveWriter
from sim_proc.runs.run import Run
from sim_proc.runs.sim import step_headless
from sim_proc.step.outputs import TickOutput
from sim_proc.store.store import Words


class Recovery:
    """Decides when a session writes its journal, and restores a session from a dead simulation's journal."""

    def __init__(
        self, journal: Journal, run: Run, saves: SaveWriter, link: FrontendLink, players: LocalPlayers
    ) -> None:
        self._journal = journal
        self._run = run
        self._saves = saves
        self._link = link
        self._players = players

    @property
    def has_run_to_resume(self) -> bool:
        """Whether an earlier simulation has left a run in the journal."""
        return self._journal.inherited is not None

    async def write_keyframe_if_due(self, steps: int) -> None:
        """Write a keyframe if the run has jumped in time, or if the last one is old enough.

        The saves and ghosts so far must be on disk first, since a successor repeats only those after the
        keyframe.
        """
        run, journal = self._run, self._journal
        if journal.is_outdated(run) or (journal.is_due(run) and not self._saves.busy):
            await self._saves.wait()
            journal.write_keyframe(run, steps)

    def write_tail(self, run: Run) -> None:
        """Record the inputs of the change that is about to happen, so that a successor can repeat it."""
        self._journal.write_tail(run, [sampler.used_presses() for sampler in self._link.samplers])

    def resume(self) -> int:
        """Bring the run to the tick on which the last simulation died. Return its session's step count."""
        run, link, journal = self._run, self._link, self._journal
        assert journal.inherited is not None
        steps = journal.inherited.steps

        def repeat_tick(inputs: dict[int, Words]) -> TickOutput:
            nonlocal steps
            run.before_change = lambda _run: link.clock.report_progress()  # loading is over
            output = step_headless(run, inputs)
            self._saves.redo(run, output, link.inherited_look)
            self._players.take_output(output)
            self._saves.write_pending()  # no task writes yet
            steps += 1
            return output

        last_output = journal.resume(run, repeat_tick)
        for sampler, presses in zip(link.samplers, journal.inherited_presses, strict=False):
            sampler.inherit_presses(presses)
        link.presenter.cut(link.inherited_look, link.inherited_other_looks)
        link.presenter.collect(last_output, link.now, heard=False)
        return steps
