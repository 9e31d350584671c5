"""Keeps a file abreast of a tape that is being recorded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from protocol.files import naming, refuse_to_clobber
from sim_proc.run import Run
from sim_proc.tapes.records import MAGIC


@contextmanager
def recording(run: Run, path: str | None, warn: Callable[[str], None]) -> Iterator[Callable[[], None]]:
    """Yield a function to call between ticks. However the block ends, the file then holds the whole tape."""
    if path is None:
        yield lambda: None
        return
    file = _TapeFile(Path(path), warn)
    try:
        file.catch_up(run.recorder.written)
        yield lambda: file.catch_up(run.recorder.written)
    except (Exception, SystemExit):
        warn(f"the tape so far is in {path}")
        raise
    finally:
        file.catch_up(bytes(run.tape()))
        file.close()


class _TapeFile:
    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self._path = path
        self._warn = warn
        self._size = 0
        refuse_to_clobber(path, ".tape", MAGIC)
        with naming(path, "write"):
            self._file = path.open("wb")

    def catch_up(self, written: bytes | bytearray) -> None:
        """Append what is new. A full disk costs the rest of the recording, and not the game."""
        if len(written) == self._size or self._file.closed:
            return
        try:
            self._file.write(written[self._size :])
            self._file.flush()
            self._size = len(written)
        except OSError as error:
            self._warn(f"{self._path}: the recording stops here: {(error.strerror or str(error)).lower()}")
            self.close()

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()
