"""Notices that a file has changed, once whoever writes it has finished."""

from pathlib import Path


class Watch:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._read = self._seen = self._look()

    def changed(self) -> bool:
        """True once, on the second call that finds it alike and new."""
        before, self._seen = self._seen, self._look()
        if self._seen in (self._read, None) or self._seen != before:
            return False
        self._read = self._seen
        return True

    def _look(self) -> tuple[int, int, int] | None:
        try:
            status = self.path.stat()
        except (OSError, ValueError):
            return None
        return status.st_mtime_ns, status.st_size, status.st_ino
