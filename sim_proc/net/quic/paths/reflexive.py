"""Asks a lobby's STUN port at which address it sees this machine, which is the router's outer address."""

import os
from math import inf
from typing import Any

from protocol.formats.join_codes import Address
from protocol.lobby import stun
from protocol.lobby.candidates import candidate_at
from protocol.lobby.stun import Class, Message, Method
from sim_proc.net.quic.paths.socket_set import SocketSet
from sim_proc.net.quic.sockets import Endpoint

FIRST_RETRY, LONGEST_RETRY = 0.25, 2.0  # seconds; the wait doubles with each try


class StunBinding:
    """Keeps asking one address of the lobby. That also keeps the router open for the lobby's packets."""

    def __init__(self, sockets: SocketSet, server: Any, interval: float) -> None:
        """`interval` is the seconds from an answer to the next question."""
        self.server = server
        self.reflexive: Address | None = None
        self.forgotten = (
            False  # whether the lobby has answered without knowing the match; the owner clears it
        )
        self._sockets = sockets
        self._interval = interval
        self._short_code = ""
        self._token: bytes | None = None
        self._nonce = b""
        self._transaction = os.urandom(12)
        self._ask_at = -inf
        self._retry = FIRST_RETRY
        self._repeated = False  # whether the last question was asked early, only to repeat a new nonce

    def sign_as(self, short_code: str, token: bytes) -> None:
        """Ask as a match's host from now on, so that the lobby learns where to send introductions."""
        self._short_code = short_code
        self._token = token
        self.ask_now()

    def ask_now(self) -> None:
        self._transaction = os.urandom(12)
        self._ask_at = -inf
        self._retry = FIRST_RETRY

    def advance(self, now: float) -> None:
        if now < self._ask_at:
            return
        self._ask_at = now + self._retry
        self._retry = min(2 * self._retry, LONGEST_RETRY)
        given = {"USERNAME": self._short_code, "NONCE": self._nonce}
        attributes = {name: value for name, value in given.items() if value}
        request = stun.write(Method.BINDING, Class.REQUEST, self._transaction, attributes, self._token)
        self._sockets.send(request, self.server)

    def receive(self, message: Message, now: float) -> None:
        """Take a message, if it is the answer to the last question."""
        mapped = message.attributes.get("XOR-MAPPED-ADDRESS")
        if (
            message.transaction_id != self._transaction
            or message.message_class != Class.RESPONSE
            or not mapped
        ):
            return
        self.reflexive = candidate_at(mapped)
        self.forgotten = self._token is not None and not message.check_message_integrity(self._token)
        nonce = message.attributes.get("NONCE", b"")
        self._repeated = nonce != self._nonce and not self._repeated
        self._nonce = nonce
        self.ask_now()
        if not self._repeated:
            self._ask_at = now + self._interval


def one_of_each_family(endpoints: list[Endpoint]) -> list[Any]:
    """Return the first IPv4 address and the first IPv6 address of a server."""
    first: dict[int, Any] = {}
    for family, address in endpoints:
        first.setdefault(family, address)
    return list(first.values())


def reflexive_candidates(bindings: list[StunBinding]) -> list[Address]:
    return [binding.reflexive for binding in bindings if binding.reflexive is not None]
