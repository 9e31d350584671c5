"""Keeps a run for ghosts in a file, whose body is a `KeptRun`.

The file first holds only the run's tape. A path is added for each kind that is traced from that tape. A path
needs no replay, so it outlasts an edit to the game.
"""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from protocol.host.errors import BadInput
from protocol.host.files import MIB
from protocol.host.overwriting import keep_copy
from sim_proc.runs.players.file_format import FileFormat, locked
from sim_proc.runs.players.ghost_paths import GhostPath
from sim_proc.runs.tapes.records import Name, Seat


class KeptRun(Struct, frozen=True):
    """A run that `w.keep` has kept for the player in `seat`."""

    seat: Seat
    level: Name | None  # as in its tape's header
    tape: bytes
    paths: dict[Name, GhostPath] = {}  # by the stored name of a kind


GHOST_FORMAT = FileFormat("ghost", b"TERCET GHOST\n", 1, KeptRun, 64 * MIB)


def write_kept_run(path: Path, kept: KeptRun) -> None:
    """Replace a ghost. A file that cannot be read is copied first. Raises BadInput."""
    with locked(path):
        try:
            GHOST_FORMAT.read(path)
        except BadInput:
            keep_copy(path, ".unreadable-")
        GHOST_FORMAT.write(path, kept)


def add_path(path: Path, tape: bytes, kind: str, traced: GhostPath) -> None:
    """Add what was traced from a tape, unless another run has taken its place since. Raises BadInput."""
    with locked(path):
        kept = GHOST_FORMAT.read(path)
        if kept is not None and kept.tape == tape:
            GHOST_FORMAT.write(path, replace(kept, paths=kept.paths | {kind: traced}))
