"""Finds what a game reads from the disk, so that a change to any of it counts as a change to the game.

Each thing that was read is a *dependency*. Its key is a path, with a prefix unless the game opened a file.
`fingerprint_now` gives its present state, which the service stores and compares at its next start.
"""

import inspect
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import wraps
from hashlib import file_digest, sha256
from importlib.util import source_from_cache
from pathlib import Path
from traceback import walk_stack
from typing import Any
from urllib.parse import urlsplit

from xxhash import xxh3_64_intdigest

from protocol.host.folders import cache_folder
from protocol.host.packages import ENGINE_PACKAGES

MOST_FILES = 4096  # dependencies that are followed, besides the files in the game's identity
TOO_MANY = b"too many\0"  # the key that stands for all further ones
CHANGED = "changed"  # a fingerprint that matches no state

# The prefixes of keys. No path holds a zero byte.
_DATABASE = b"database\0"  # a file that the game may also write, with its SQLite write-ahead log
_LISTING = b"listing\0"  # the names in a folder
_PRESENCE = b"presence\0"  # whether a path exists, its size, and where it leads if it is a link

_SYSTEM = "/dev", "/proc", "/sys"
_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "__pycache__"}


@dataclass
class Reads:
    """What a game has read during one block of code."""

    files: set[Path] = field(default_factory=set)  # that it opened
    others: set[bytes] = field(default_factory=set)  # the keys of its other dependencies


class ReadTracker:
    """Notes what the game in `folder` reads, but not the files of Python, its libraries or Tercet.

    It hooks into the whole process for good, so only a verifier's process makes one.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: set[tuple[bytes, str]] | None = None  # prefixes and paths, while a block is tracked
        root = Path(__file__).parents[2]
        self._engine = tuple(f"{root / name}{os.sep}" for name in ENGINE_PACKAGES)
        self._foreign = [cache_folder(), Path(os.__file__).parent, *map(Path, _SYSTEM + self._engine)]
        sys.addaudithook(self._on_audit_event)
        # These raise no audit event, and `exists`, `is_file` and `resolve` are built on them.
        os.stat = self._noting_presence(os.stat)
        os.lstat = self._noting_presence(os.lstat)
        for name in "exists", "lexists", "isfile", "isdir":
            if inspect.isbuiltin(check := getattr(os.path, name)):  # as on Windows, where it calls neither
                setattr(os.path, name, self._noting_presence(check))

    @contextmanager
    def tracking(self) -> Iterator[Reads]:
        """Yield a `Reads`, which is filled once the block ends."""
        reads = Reads()
        seen = self._seen = set()
        try:
            yield reads
        finally:
            self._seen = None
        for prefix, written in seen:
            path = _source_of(written)
            if not self._is_the_games(path):
                continue
            if prefix:
                reads.others.add(prefix + os.fsencode(path))
            else:
                reads.files.add(path)

    def _on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._seen is None:
            return
        if event == "open":
            path, _, flags = arguments
            if flags & os.O_RDWR:
                self._note_if_by_game(_DATABASE, path)
            elif not flags & os.O_WRONLY:
                self._note(b"", path)
        elif event == "sqlite3.connect":
            self._note(_DATABASE, _database_file(arguments[0]))
        elif event in ("os.listdir", "os.scandir"):
            self._note_if_by_game(_LISTING, arguments[0] or ".")

    def _noting_presence(self, stat: Callable[..., object]) -> Any:
        @wraps(stat)
        def noting(path: Any, **options: Any) -> object:
            self._note_if_by_game(_PRESENCE, path)
            return stat(path, **options)

        return noting

    def _note(self, prefix: bytes, path: object) -> None:
        if self._seen is not None and isinstance(path, str | bytes | os.PathLike):
            self._seen.add((prefix, os.fsdecode(path)))

    def _note_if_by_game(self, prefix: bytes, path: object) -> None:
        """Note a path if the game's code asked for it, itself or through a library.

        Imports and the engine also look around in the game's folder, where logs and tapes come and go.
        """
        if self._seen is None:
            return
        for frame, _ in walk_stack(inspect.currentframe()):
            file = frame.f_code.co_filename
            if file.startswith("<frozen importlib"):
                return
            if file == __file__ or file.startswith("<"):
                continue
            if self._is_the_games(Path(file)):
                self._note(prefix, path)
                return
            if file.startswith(self._engine):
                return

    def _is_the_games(self, path: Path) -> bool:
        if path.is_relative_to(self._folder):  # a game may be installed, or hold its own virtual environment
            foreign = [other for other in self._foreign if other.is_relative_to(self._folder)]
            parts = path.relative_to(self._folder).parts
        else:
            foreign = self._foreign
            parts = path.parts
        return _LIBRARY_FOLDERS.isdisjoint(parts) and not any(map(path.is_relative_to, foreign))


def _source_of(opened: str) -> Path:
    """Return the file, or for a module's cached bytecode, the module."""
    if opened.endswith(".pyc"):
        with suppress(ValueError):
            opened = source_from_cache(opened)
    return Path(opened).absolute()


def _database_file(database: object) -> str | None:
    """Return the file that an argument of `sqlite3.connect` names, or None if it names none."""
    from urllib.request import url2pathname

    if not isinstance(database, str | bytes | os.PathLike):
        return None
    name = os.fsdecode(database)
    if name.startswith("file:"):
        name = url2pathname(urlsplit(name).path)
    return None if name in ("", ":memory:") else name


def fingerprint_of(files: Iterable[Path], folder: Path) -> int:
    """Return a number that changes with some files of a folder, but not with line endings or its place."""
    hashes = []
    for file in files:
        with suppress(OSError):
            if file.is_file():
                content = file.read_bytes().replace(b"\r\n", b"\n")
                hashes.append((file.relative_to(folder).as_posix(), xxh3_64_intdigest(content)))
    return xxh3_64_intdigest(repr(sorted(hashes)).encode())


def fingerprint_now(key: bytes) -> str:
    """Return the present state of a dependency, or an empty string if there is nothing to read."""
    path = Path(os.fsdecode(key.partition(b"\0")[2] or key))
    with suppress(OSError, ValueError):
        if key.startswith(_LISTING):
            names = sorted(entry.name for entry in path.iterdir() if entry.name != "__pycache__")
            return sha256(ascii(names).encode()).hexdigest()
        if key.startswith(_PRESENCE):
            target = path.readlink() if path.is_symlink() else None
            size = path.stat().st_size if path.is_file() else None
            return ascii((str(target), path.exists(), size))
        if key.startswith(_DATABASE):
            log = Path(f"{path.resolve()}-wal")
            has_log = log.is_file() and log.stat().st_size > 0  # a reader alone makes an empty one
            return _hash_of(path) + (_hash_of(log) if has_log else "")
        return _hash_of(path)
    return ""


def _hash_of(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
