"""Where a host is, and which host it is: HOST:PORT/FINGERPRINT."""

import re
import socket
from base64 import b32decode, b32encode
from typing import Any, NamedTuple

from protocol.errors import BadInput

FINGERPRINT_BYTES = 15  # of the SHA-256 of its certificate
_ADDRESS = re.compile(r"(?:\[([\w:.%-]{2,64})\]|([\w.-]{1,253})):([0-9]{1,5})")
_FINGERPRINT = re.compile(r"[A-Z2-7]{24}")


class Address(NamedTuple):
    host: str
    port: int

    @staticmethod
    def parse(written: str) -> "Address":
        if not (parts := _ADDRESS.fullmatch(written.strip())) or int(parts[3]) > 65535:
            raise BadInput(f"expected HOST:PORT, such as 0.0.0.0:4500 or [::1]:4500, got {written[:300]!r}")
        return Address(parts[1] or parts[2], int(parts[3]))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def cannot_listen(self, error: OSError) -> BadInput:
        return BadInput(f"--bind {self}: cannot listen there: {(error.strerror or str(error)).lower()}")

    def resolved(self) -> list[tuple[socket.AddressFamily, Any]]:
        """IPv4 first, so that both ends take `localhost` for the same thing."""
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_DGRAM)
        except (OSError, UnicodeError):
            raise BadInput(f"{self}: no address is known for the name {self.host}") from None
        return sorted(((family, place) for family, *_, place in found), key=lambda each: each[0])


class JoinCode(NamedTuple):
    address: Address
    fingerprint: bytes

    @staticmethod
    def parse(written: str) -> "JoinCode":
        address, slash, fingerprint = written.strip().partition("/")
        if not slash or not _ADDRESS.fullmatch(address):
            raise BadInput(f"expected a join code, HOST:PORT/FINGERPRINT, got {written[:300]!r}")
        if not _FINGERPRINT.fullmatch(fingerprint.upper()):
            raise BadInput(f"the join code {written[:300]!r} should end in 24 letters and digits from 2 to 7")
        return JoinCode(Address.parse(address), b32decode(fingerprint.upper()))

    def __str__(self) -> str:
        return f"{self.address}/{b32encode(self.fingerprint).decode().lower()}"
