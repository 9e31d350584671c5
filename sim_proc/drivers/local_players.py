"""Seats the players of a local run, and keeps their profiles and ghosts from run to run."""

from collections.abc import Sequence

import trio

from protocol.ipc.worker import SimWorker
from sim_proc.drivers.write_queue import WriteQueue
from sim_proc.presenting.ghosts import Ghosts
from sim_proc.runs.players.folder import PlayerFolder
from sim_proc.runs.players.profile_file import ProfileFile
from sim_proc.runs.run import Run
from sim_proc.runs.tapes.tape import reader_of
from sim_proc.step.outputs import TickOutput
from sim_proc.store.profiles import ProfileCells, decode_profile, profile_in

STORE_INTERVAL = 1.0  # seconds between two looks at whether a profile has changed
MOST_WAITING_WRITES = 16  # a game that keeps a run on every tick then waits for the disk
# Seconds that go into tracing ghosts: in a round of play, in one after the run's end, and at exit.
TRACING_IN_PLAY, TRACING_WHEN_IDLE, TRACING_AT_EXIT = 0.002, 0.008, 2.0
PLAYED_FOR_A_BOARD = (
    "a run with --submit starts from the default profile, as the leaderboard's replay does; "
    "it changes neither your profile nor your ghosts"
)


class LocalPlayers:
    """The players at this machine. Each has one of the `seats`, and the files of that seat's number.

    A profile's file follows the world, so a rewind undoes a change in both. What a run has finished with
    stays, and so does the profile when a save is loaded or the run starts again: it is then put on the
    tape anew. A bot has no files.
    """

    def __init__(self, worker: SimWorker, run: Run, writes: WriteQueue, seats: Sequence[int]) -> None:
        options = worker.options
        folder = PlayerFolder(run.game.name, by_hand=options.by_hand)
        kinds = run.rules.profile_kinds()
        self.seats = tuple(seats)
        self.ghosts = None if options.bot else Ghosts(run, folder, writes.add, writes.warn_once)
        self._worker = worker
        self._run = run
        self._writes = writes
        self._is_for_a_board = bool(kinds and options.submit and not options.bot)
        self._files: dict[int, ProfileFile] = {}
        if self._is_for_a_board:
            writes.warn_once(PLAYED_FOR_A_BOARD)
        elif kinds and not options.bot:
            self._files = {seat: ProfileFile(folder.profile(seat), kinds, writes.warn_once) for seat in seats}
        self._next_store = 0.0
        self._settled: dict[int, ProfileCells] = {}  # the profiles that no rewind undoes
        self._settled_on = 0  # the tick from which the world has those

    def enter(self) -> None:
        """Give the world the players' profiles, and seat them, at the start or after a load or a restart."""
        self._settle()
        self._give_settled()
        self._take_seats()

    def resume(self) -> None:
        """Go on in a run that a simulation which died has left. Its profiles are as new as the files'."""
        if not set(self.seats) <= self._run.store.seats.keys():
            self.enter()
        elif self._files:
            self._settle_as_on_tape()
        self.store()

    def after_rewind(self) -> None:
        if self._run.store.tick < self._settled_on:
            self._give_settled(even_if_same=True)  # so that a simulation which takes over finds them
        self._take_seats()

    def take_output(self, output: TickOutput) -> None:
        """Keep the run under the names that a tick gave, and store the profiles if it has ended the run."""
        for name, seat in output.keeps:
            if self.ghosts and seat in self.seats and not self._is_for_a_board:
                self.ghosts.keep(name, seat)
        if self._run.over:
            self.store()

    async def keep_up(self, ticks: int) -> None:
        """Do the work of a round of the loop in which so many ticks have run."""
        if self._files and trio.current_time() >= self._next_store and not self._writes.busy:
            self._next_store = trio.current_time() + STORE_INTERVAL
            self.store()
        if self.ghosts and self.ghosts.is_tracing:
            is_idle = self._run.over and not ticks
            self.ghosts.trace(ticks + 1, TRACING_WHEN_IDLE if is_idle else TRACING_IN_PLAY)
        await self._writes.wait(most_pending=MOST_WAITING_WRITES)

    def store(self) -> None:
        """Queue a write of each profile that has changed."""
        run = self._run
        # A finished save takes no more moves, so it has kept the profiles that it was saved with.
        if run.failed or (run.over and run.store.tick == run.floor):
            return
        for seat, file in self._files.items():
            if seat in run.store.seats and (write := file.update(profile_in(run.store, seat))):
                self._writes.add(write)
        if run.over:
            self._settle()

    async def finish(self) -> None:
        """Store the profiles, and trace the ghosts for a moment more, since the game may be edited next."""
        self.store()
        for _ in range(round(TRACING_AT_EXIT / TRACING_WHEN_IDLE)):
            if self._worker.hurried or not (self.ghosts and self.ghosts.is_tracing):
                return
            self.ghosts.trace(0, TRACING_WHEN_IDLE)
            self._worker.progress(trio.current_time(), tick=self._run.store.tick)
            await trio.lowlevel.checkpoint()

    def _settle(self) -> None:
        self._settled = {seat: file.cells for seat, file in self._files.items()}
        self._settled_on = self._run.store.tick

    def _settle_as_on_tape(self) -> None:
        for seat, (tick, data) in reader_of(self._run.tape()).last_profiles().items():
            self._settled[seat] = decode_profile(data, self._run.rules.profile_kinds())
            self._settled_on = max(self._settled_on, tick)

    def _give_settled(self, *, even_if_same: bool = False) -> None:
        self._settled_on = self._run.store.tick
        for seat, cells in self._settled.items():
            self._run.give_profile(seat, cells, even_if_same=even_if_same)

    def _take_seats(self) -> None:
        for seat in self.seats:
            self._run.take(seat)
