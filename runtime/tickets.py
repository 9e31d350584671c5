"""The secret that leads back to a seat. It is kept in a file, so that it outlives a killed command."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from protocol.files import home_folder
from protocol.join_codes import JoinCode
from protocol.system import try_to_lock

TICKET_BYTES = 16
MOST_AT_ONCE = 64  # for one match, from one home
FORGOTTEN_AFTER = 86_400  # seconds


@contextmanager
def ticket_for(code: JoinCode) -> Iterator[bytes]:
    """If the folder cannot be written, it lasts only as long as the command."""
    ticket, folder = os.urandom(TICKET_BYTES), home_folder() / "tickets"
    with ExitStack() as held:
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for old in folder.iterdir():
                with suppress(OSError):
                    if time.time() - old.stat().st_mtime > FORGOTTEN_AFTER:
                        old.unlink()
            for number in range(MOST_AT_ONCE):
                path = folder / f"{code.fingerprint.hex()}-{number}"
                if try_to_lock(file := held.enter_context(path.open("a+b", buffering=0))):
                    file.seek(0)
                    if len(kept := file.read(TICKET_BYTES)) == TICKET_BYTES:
                        ticket = kept
                    else:
                        file.truncate(0)
                        file.write(ticket)
                    break
        yield ticket
