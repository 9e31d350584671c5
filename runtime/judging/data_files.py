"""A fingerprint of the files that a game opens in its own folder while it loads."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_intdigest

from protocol.files import cache_folder


@contextmanager
def noting_opened(folder: Path) -> Iterator[set[Path]]:
    opened: set[Path] = set()
    listening, cache = True, cache_folder()

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if listening and event == "open" and isinstance(arguments[0], str | bytes | os.PathLike):
            path = Path(os.fsdecode(arguments[0])).absolute()
            reads = not arguments[2] & (os.O_WRONLY | os.O_RDWR)
            not_the_games = path.is_relative_to(cache) or path.is_relative_to(sys.prefix)
            if reads and path.is_relative_to(folder) and not not_the_games:
                opened.add(path)

    sys.addaudithook(hook)  # which cannot be taken away again
    try:
        yield opened
    finally:
        listening = False


def fingerprint_of(files: set[Path]) -> int:
    """Blind to line endings, and to Python's files, which have their own."""
    hashes = []
    for file in files:
        with suppress(OSError):
            if file.suffix not in (".py", ".pyc") and file.is_file():
                hashes.append(xxh3_64_intdigest(file.read_bytes().replace(b"\r\n", b"\n")))
    return xxh3_64_intdigest(repr(sorted(hashes)).encode())
