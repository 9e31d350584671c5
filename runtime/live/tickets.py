"""Keeps the secret with which a player gets their seat in a match back, even after the command is killed."""

import os
import re
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

from filelock import lock_descriptor

from protocol.formats.join_codes import JoinCode
from protocol.host.folders import home_folder

TICKET_BYTES = 16
EXPIRES_AFTER = 86_400  # seconds


class Ticket:
    """A secret for one match, kept in a locked file.

    It is an earlier ticket of this match that no running command holds, or else a new one. Only its owner can
    read the file. The file's name holds the host's fingerprint, or a hash of the match's short code.
    """

    def __init__(self, code: JoinCode | str) -> None:
        self.secret = os.urandom(TICKET_BYTES)
        self._file: BinaryIO | None = None
        folder = home_folder() / "tickets"
        fingerprint = code.fingerprint.hex() if isinstance(code, JoinCode) else _hashed(code)
        with suppress(OSError):  # it then lasts only as long as the command
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            new_path = folder / f"{fingerprint}.{os.urandom(4).hex()}"
            for path in (*folder.iterdir(), new_path):
                with suppress(OSError):
                    if path.stem == fingerprint and self._take(path):
                        break
                    if _is_expired_ticket(path):
                        path.unlink()

    def close(self, *, keep: bool) -> None:
        """Unlock the file, and remove it unless `keep` asks to leave it for a later command."""
        if self._file is not None:
            self._file.close()
            if not keep:
                with suppress(OSError):
                    Path(self._file.name).unlink()

    def _take(self, path: Path) -> bool:
        """Lock the file and adopt its secret. A file that is new, or was cut short, gets ours."""
        file = open(path, "a+b", buffering=0, opener=_open_privately)  # noqa: SIM115 (it stays locked)
        if not lock_descriptor(file.fileno(), blocking=False):  # until it is closed, or this process ends
            file.close()
            return False
        self._file = file
        with suppress(OSError):
            file.seek(0)
            kept = file.read(TICKET_BYTES)
            if len(kept) == TICKET_BYTES:
                self.secret = kept
            else:
                file.truncate(0)
                file.write(self.secret)
        return True


def _hashed(short_code: str) -> str:
    return sha256(short_code.encode()).hexdigest()[:30]


def _is_expired_ticket(path: Path) -> bool:
    if not re.fullmatch(r"[0-9a-f]{16,}\.[0-9a-f]{8,}", path.name):
        return False
    return time.time() - path.stat().st_mtime > EXPIRES_AFTER


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
