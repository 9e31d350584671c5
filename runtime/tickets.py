"""The secret that leads back to a seat. It is kept in a file, so that it outlives a killed command."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from protocol.files import home_folder
from protocol.join_codes import JoinCode
from protocol.system import try_to_lock

TICKET_BYTES = 16
FORGOTTEN_AFTER = 86_400  # seconds


class Ticket:
    """One of this match's that no running command holds, or else a new one. Its file's name is the secret."""

    def __init__(self, code: JoinCode) -> None:
        self.secret = os.urandom(TICKET_BYTES)
        self._file: BinaryIO | None = None
        folder, match = home_folder() / "tickets", code.fingerprint.hex()
        with suppress(OSError):  # it then lasts only as long as the command
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for path in (*folder.iterdir(), folder / f"{match}.{self.secret.hex()}"):
                with suppress(OSError, ValueError):
                    if path.stem == match and self._take(path):
                        break
                    if time.time() - path.stat().st_mtime > FORGOTTEN_AFTER:
                        path.unlink()

    def close(self, *, keep: bool) -> None:
        if self._file is not None:
            self._file.close()
            if not keep:
                with suppress(OSError):
                    Path(self._file.name).unlink()

    def _take(self, path: Path) -> bool:
        if len(secret := bytes.fromhex(path.suffix[1:])) != TICKET_BYTES:
            return False
        if try_to_lock(file := path.open("ab")):
            self.secret, self._file = secret, file
        else:
            file.close()
        return self._file is not None
