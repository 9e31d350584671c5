"""A player's key, and the signatures by which a leaderboard service knows who sent a request.

The key is an Ed25519 key in `TERCET_HOME`. It never leaves the machine, so one service cannot pose as the
player at another. A signed request has two headers, both in URL-safe base64:

    Tercet-Player       the public key, 32 bytes
    Tercet-Signature    the signature of a statement, 64 bytes

The statement says what is asked: `submission` and `download` make the two that there are.
"""

import os
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from protocol.host.errors import BadInput
from protocol.host.files import MIB, explaining_os_errors
from protocol.host.folders import home_folder
from protocol.host.private_files import write_private
from protocol.host.scratch_files import holding_lock, lock_for
from protocol.host.text import read_secret
from protocol.host.writing import prepare_to_write

PLAYER_HEADER = "Tercet-Player"
SIGNATURE_HEADER = "Tercet-Signature"
KEY_FILE = "player.key"
KEY_BYTES = 32


def key_path() -> Path:
    return home_folder() / KEY_FILE


def submission(tape: bytes, name: str) -> bytes:
    """Return the statement that is signed to submit this tape under this name, as the query spells it."""
    return b"tercet submit\n" + sha256(tape).digest() + name.encode()


def download(run: str) -> bytes:
    """Return the statement that is signed to download the tape of the run with this id."""
    return b"tercet download\n" + run.encode()


class PlayerKey:
    """The secret by which a player owns their names and runs."""

    def __init__(self, secret: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(secret)
        self.public = self._key.public_key().public_bytes_raw()

    @staticmethod
    def load() -> "PlayerKey":
        """Read the user's key, or make it on first use. A damaged file is refused and never replaced."""
        path = key_path()
        if not os.path.lexists(path):
            prepare_to_write(path)
            with explaining_os_errors(path, "write"), holding_lock(lock_for(path), wait=-1):
                if not os.path.lexists(path):  # another command may have made it meanwhile
                    write_private(path, f"{os.urandom(KEY_BYTES).hex()}\n".encode())
        try:
            return PlayerKey(bytes.fromhex(read_secret(path, MIB)))
        except ValueError:
            raise BadInput(
                f"{path}: expected a player's key of {2 * KEY_BYTES} hexadecimal digits; "
                "restore it from a backup, or move it away to start as a new player"
            ) from None

    def id_in(self, game: str) -> bytes:
        """Return the 16 bytes by which hosts of a game know this player. They do not lead to the key."""
        return sha256(self._key.sign(b"tercet seat\n" + game.encode())).digest()[:16]

    def headers(self, statement: bytes) -> dict[str, str]:
        """Return the headers that prove that this player makes the statement."""
        return {
            PLAYER_HEADER: urlsafe_b64encode(self.public).decode(),
            SIGNATURE_HEADER: urlsafe_b64encode(self._key.sign(statement)).decode(),
        }


def signer(headers: Mapping[str, str], statement: bytes) -> bytes | None:
    """Return the public key that signed the statement, or None if the request has neither header."""
    player = headers.get(PLAYER_HEADER)
    signature = headers.get(SIGNATURE_HEADER)
    if player is None and signature is None:
        return None
    try:
        public = urlsafe_b64decode(player or "")
        Ed25519PublicKey.from_public_bytes(public).verify(urlsafe_b64decode(signature or ""), statement)
    except (ValueError, InvalidSignature):
        raise BadInput(f"{SIGNATURE_HEADER} is not {PLAYER_HEADER}'s signature of this request") from None
    return public
