"""Writes the saves that a match's game asks for at its host, and begins a match from a save."""

from collections.abc import Iterable, Mapping
from functools import partial

from msgspec.structs import replace

from protocol.host.errors import BadInput
from protocol.ipc.worker import SimWorker
from sim_proc.drivers.tick_clock import TickClock
from sim_proc.drivers.write_queue import WriteQueue
from sim_proc.runs.run import Run
from sim_proc.runs.saves.folder import SaveFolder
from sim_proc.runs.saves.format import Save, read_save
from sim_proc.runs.saves.resuming import resume, save_of

SUBFOLDER = "matches"  # of the game's saves, so that a match never displaces the save of a player alone


class MatchSaves(WriteQueue):
    """Writes a host's saves beside its loop.

    A match does not wait for each save. While the disk is behind, only the newest save of each name is kept.
    """

    def __init__(self, worker: SimWorker, run: Run) -> None:
        super().__init__(worker, TickClock(worker, run.world))
        self._run = run
        self._folder = match_folder(run.game.name)
        self._unwritten: dict[str, Save] = {}

    def save(self, names: Iterable[str], players: Mapping[int, bytes], *, redone: bool = False) -> None:
        """Queue the run as it is now under each name. A restarted simulation's saves are `redone`."""
        seats = self._run.store.seats
        save = replace(save_of(self._run), players={seat: players.get(seat, b"") for seat in seats})
        for name in names:
            self._unwritten[name] = save
        if len(self._pending) < 2:  # a second call has not begun yet, and so will find these saves
            self.add(partial(self._write_newest, redone=redone))

    def _write_newest(self, *, redone: bool) -> None:
        for name in list(self._unwritten):
            result = self._folder.write(name, self._unwritten.pop(name), redone=redone)
            self._problems.extend(filter(None, (result.problem, result.news)))


def load_match(worker: SimWorker, run: Run, wanted: str, seats: int) -> dict[int, bytes]:
    """Make a new run go on from a save, and return who had each of its seats. Raises BadInput.

    `wanted` is a file, the name of a match's save, or else the name of a save that was made alone.
    """
    try:
        path = match_folder(run.game.name).find(wanted)
    except BadInput as missing:
        try:
            path = SaveFolder(run.game.name, by_hand=False).find(wanted)
        except BadInput:
            raise missing from None
    save = read_save(path)
    if save.header.rules < run.header.rules:
        raise BadInput(
            f"{path}: keeps version {save.header.rules} of the engine's rules, and a match needs version "
            f"{run.header.rules}; `tercet play --load` still opens it"
        )
    warning = resume(run, save, path)
    if (last := max(run.store.seats, default=0)) >= seats:
        raise BadInput(f"--seats {seats}: {path} has a player in seat {last}, and so needs {last + 1}")
    if warning:
        worker.notice(warning)
    return {seat: save.players.get(seat, b"") for seat in run.store.seats}


def match_folder(game_name: str) -> SaveFolder:
    """Return the folder of the saves that a game's matches write."""
    folder = SaveFolder(game_name, by_hand=True)  # which keeps the save of an earlier match
    folder.path /= SUBFOLDER
    return folder
