"""The files that a run writes: their default names, and the checks and the locks that come before the run."""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from protocol.errors import BadInput
from protocol.files import (
    cache_folder,
    check_suffix,
    home_folder,
    naming,
    prepare_to_write,
    refuse_to_clobber,
)
from protocol.reports import Options
from protocol.scratch_files import lock_for, locked, remove_leftovers
from runtime.console import tell
from sim_proc.tapes.records import MAGIC

LOCK_WAIT = 0.5  # seconds; another command holds a free lock for a moment when it looks for leftovers
TRIAL_BYTES = 512  # about the size of a tape's header


def run_name(subject: str) -> str:
    """Return a new name for a run's tape, screenshot, log and crash folder: GAME-DATE-TIME-NUMBER."""
    path = Path(subject).resolve()
    if getattr(sys, "frozen", False):  # a built program is named after its game, and its main file is not
        game = Path(sys.executable).name.removesuffix(".exe")
    else:
        game = path.parent.name if path.stem == "__init__" else path.stem
    words = re.sub(r"\W+", "-", game)[:60]
    # A process id would not do: containers that share a folder give their processes the same ids.
    return f"{words}-{time.strftime('%Y%m%d-%H%M%S')}-{int.from_bytes(os.urandom(3)):08d}"


def new_file(name: str, suffix: str) -> str | None:
    """Return a place among the user's runs, or None with a warning if that folder cannot be written."""
    path = home_folder() / "runs" / (name + suffix)
    try:
        prepare_to_write(path)
        _try_writing(path)
    except BadInput as error:
        tell(f"{error}; going on without it")
        return None
    return str(path)


@contextmanager
def claimed_outputs(options: Options, events: Path | None) -> Iterator[None]:
    """Refuse an output that is misnamed, cannot be written or is another run's, and lock the others.

    The command's own process holds the locks, so a worker that is restarted finds its file still free.
    """
    outputs = (
        (options.record, ".tape", MAGIC),
        (options.screenshot, ".png", b"\x89PNG"),
        (options.record_audio, ".wav", b"RIFF"),
    )
    taken = {os.path.realpath(events)} if events else set()
    with ExitStack() as locks:
        for given, suffix, opening in outputs:
            if given is None:
                continue
            if os.path.realpath(given) in taken:
                raise BadInput(f"{given}: is named for two outputs; give each a file of its own")
            taken.add(os.path.realpath(given))
            path = Path(given)
            refuse_to_clobber(path, suffix, opening)
            check_suffix(path, suffix)
            remove_leftovers(path.parent, name=path.name)
            _lock(path, locks)
            _try_writing(path)
            if given == options.record and path.exists():  # a tape is written in place, unlike the others
                with naming(path, "write"):
                    path.open("r+b").close()
        yield
    remove_own_leftovers()


def _try_writing(path: Path) -> None:
    """Find a full disk or a file-size limit now, while an earlier file of this name is still whole."""
    import tempfile

    with naming(path, "write"), tempfile.TemporaryFile(dir=path.parent) as file:
        file.write(bytes(TRIAL_BYTES))


def _lock(path: Path, locks: ExitStack) -> None:
    with naming(path, "write"):
        try:
            locks.enter_context(locked(lock_for(Path(os.path.realpath(path))), LOCK_WAIT))
        except TimeoutError:
            raise BadInput(f"{path}: another run is writing this file; choose another name") from None


def remove_own_leftovers() -> None:
    """Remove what dead writers have left in the user's data folder and in the cache."""
    home = home_folder()
    folders = [home / "runs", cache_folder() / "levels"]
    for purpose in ("saves", "settings", "crashes", "boards"):
        with suppress(OSError):
            folders += (home / purpose).iterdir()
    for folder in folders:
        remove_leftovers(folder, ours=True)
