"""Makes short-lived credentials for a TURN server, in the form that coturn's `use-auth-secret` checks.

username = EXPIRY:NAME, where EXPIRY is a Unix time
password = base64(HMAC-SHA1(the shared secret, username))
"""

import hmac
import os
from base64 import b64encode
from dataclasses import dataclass, field

from protocol.formats.join_codes import Address
from protocol.host.errors import BadInput
from protocol.lobby.messages import RelayAccess

SECRET_VARIABLE = "TERCET_TURN_SECRET"
CREDENTIAL_TIME = 600  # seconds within which an allocation must be made; it may then last for longer


@dataclass(frozen=True, slots=True)
class Relay:
    """A TURN server, and the secret that the lobby shares with it."""

    address: Address
    secret: bytes = field(repr=False)

    @staticmethod
    def at(address: Address) -> "Relay":
        """Return the relay at an address, with the environment's secret. Raises BadInput if it has none."""
        secret = os.environ.get(SECRET_VARIABLE, "").strip()
        if not secret:
            raise BadInput(f"--turn needs the TURN server's static-auth-secret in {SECRET_VARIABLE}")
        return Relay(address, os.fsencode(secret))

    def access_for(self, name: str, unix_time: float) -> RelayAccess:
        username = f"{int(unix_time) + CREDENTIAL_TIME}:{name}"
        password = b64encode(hmac.digest(self.secret, username.encode(), "sha1")).decode()
        return RelayAccess(str(self.address), username, password)
