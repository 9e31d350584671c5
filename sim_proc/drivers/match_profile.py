"""Keeps the profile of a match's player on their own machine."""

import trio

from protocol.ipc.worker import SimWorker
from sim_proc.drivers.local_players import STORE_INTERVAL
from sim_proc.drivers.write_queue import WriteQueue
from sim_proc.runs.players.folder import PlayerFolder
from sim_proc.runs.players.profile_file import ProfileFile
from sim_proc.runs.run import Run
from sim_proc.store.profiles import ProfileCells, profile_in


class MatchProfile:
    """Reads the first local player's profile, and writes what the confirmed world of `run` makes of it.

    A bot and a spectator have none.
    """

    def __init__(self, worker: SimWorker, run: Run, writes: WriteQueue) -> None:
        options = worker.options
        kinds = run.rules.profile_kinds()
        self._run = run
        self._writes = writes
        self._next_store = 0.0
        self._file: ProfileFile | None = None
        if kinds and not (options.bot or options.spectate):
            path = PlayerFolder(run.game.name, by_hand=options.by_hand).profile(0)
            self._file = ProfileFile(path, kinds, writes.warn_once)

    @property
    def cells(self) -> ProfileCells:
        return self._file.cells if self._file else {}

    def store_if_due(self, seat: int | None) -> None:
        if trio.current_time() >= self._next_store and not self._writes.busy:
            self._next_store = trio.current_time() + STORE_INTERVAL
            self.store(seat)

    def store(self, seat: int | None) -> None:
        """Queue a write if the profile has changed. `seat` is None unless the player is in the world."""
        if (
            self._file
            and seat is not None
            and (write := self._file.update(profile_in(self._run.store, seat)))
        ):
            self._writes.add(write)
