"""The `--events` file: one JSON object a line, appended as things happen."""

import json
import time
from pathlib import Path

from protocol.files import check_suffix, refuse_to_clobber
from runtime import LAUNCHED
from runtime.console import tell


class Events:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        if path is not None and not (path.is_char_device() or path.is_fifo()):  # such as /dev/stdout
            refuse_to_clobber(path, ".jsonl", b"{")
            check_suffix(path, ".jsonl")

    def emit(self, event: str, **facts: object) -> None:
        if self._path is None:
            return
        line = json.dumps({"event": event, "t": round(time.monotonic() - LAUNCHED, 4), **facts})
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(line + "\n")
        except OSError as error:
            tell(f"{self._path}: the events stop here: {error.strerror}")
            self._path = None
