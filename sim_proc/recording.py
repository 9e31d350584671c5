"""Keeps a file abreast of a run's tape, through rewinds and loads."""

from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from protocol.errors import BadInput
from sim_proc.run import Run
from sim_proc.tapes.tape import Tape, streamed


class Recording:
    """However its `with` block ends, the file then holds the whole tape. With no path it does nothing.

    The command has checked the path before, and holds its lock.
    """

    def __init__(self, run: Run, path: str | None, warn: Callable[[str], None]) -> None:
        self._run = run
        self._path = None if path is None else Path(path)
        self._given_path = path
        self._lost = False
        self._warn = warn
        self._file: BinaryIO | None = None
        self._written: object = None

    def __enter__(self) -> None:
        if self._path is not None:
            try:
                # Over what is there, since that may be all there is of a run whose simulation died.
                self._path.touch()
                self._file = self._path.open("r+b")
            except OSError as error:
                self._give_up(error)
            self.keep_up()

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self.finish(failed=isinstance(error, Exception | SystemExit))

    @property
    def path(self) -> str | None:
        """Where the tape is, or None if none could be written."""
        return None if self._lost else self._given_path

    def finish(self, *, failed: bool) -> None:
        """Write the rest of the tape, and close the file."""
        if self._file is None:
            return
        self._write(bytes(self._run.tape()))
        self._close()
        if failed and not self._lost:
            self._warn(f"the tape so far is in {self._path}")

    def keep_up(self) -> None:
        """Call between ticks."""
        run = self._run
        if (state := (run.cuts, len(run.recorder.written), run.over)) != self._written:
            self._written = state
            self._write(bytes(run.tape()) if run.over else run.recorder.written)

    def set_aside(self, tape: Tape) -> None:
        """Keep a tape that the run has left behind, beside the one that goes on."""
        if (path := self._path) is None:
            return
        siblings = (path.with_stem(f"{path.stem}-{number}") for number in count(1))
        try:
            tape.save(place := next(sibling for sibling in siblings if not sibling.exists()))
            self._warn(f"the tape until now is in {place}")
        except (BadInput, OSError) as error:
            self._warn(f"the tape until now is lost: {error}")

    def _write(self, tape: bytes | bytearray) -> None:
        """A full disk costs the rest of the recording, and not the game."""
        if self._file is None:
            return
        recorder = self._run.recorder
        try:
            # Cut first: a crash in between then leaves a short tape, and not a mixture of two.
            if self._file.tell() != recorder.copied:
                self._file.truncate(self._file.seek(recorder.copied))
            self._file.write(tape[recorder.copied :])
            self._file.truncate()
            recorder.copied = len(recorder.written)
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        """Stop recording. A file that does not even hold the tape's header is removed."""
        assert self._path is not None
        cause = (error.strerror or str(error)).lower()
        opened = self._file is not None
        self._close()
        self._lost = not (opened and _has_header(self._path))
        if not self._lost:
            self._warn(f"{self._path}: the recording stops here: {cause}")
            return
        self._warn(f"{self._path}: cannot write: {cause}; going on without a tape")
        if opened:
            with suppress(OSError):
                self._path.unlink()

    def _close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            with suppress(OSError):
                file.close()


def _has_header(path: Path) -> bool:
    try:
        with streamed(path):
            return True
    except BadInput:
        return False
