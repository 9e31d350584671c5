"""Holds a host's address on a TURN server (RFC 8656), through which players with no direct path reach it.

The server passes on packets only from IP addresses that have a *permission*. A player's packet comes to the
host in a Data indication, and the host's goes in a Send indication. A player needs to know nothing of TURN.
"""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import md5
from math import inf
from typing import Any

from protocol.formats.join_codes import Address
from protocol.lobby import stun
from protocol.lobby.candidates import candidate_at
from protocol.lobby.messages import RelayAccess
from protocol.lobby.stun import Class, Message, Method
from sim_proc.net.quic.sockets import DatagramSocket

UDP = 17  # its number among the protocols over IP
UNAUTHENTICATED, STALE_NONCE = 401, 438
MOST_CHALLENGES = 3  # for one request
FIRST_RETRY, LONGEST_RETRY = 0.25, 2.0  # seconds; the wait doubles with each try
REFRESH_TIME = 10.0  # seconds; far within the lifetime, since it also keeps the host's router open
PERMISSION_REFRESH_TIME = 120.0  # seconds; a permission lasts for 300


@dataclass(slots=True)
class _Request:
    """A request that is repeated until it has an answer."""

    method: Method
    attributes: dict[str, Any]
    transaction: bytes = field(default_factory=lambda: os.urandom(12))
    send_at: float = -inf
    retry: float = FIRST_RETRY
    challenges: int = 0


class Allocation:
    """One allocation, on a socket that talks only to the server. After a `refusal` it is of no more use."""

    def __init__(self, connected: DatagramSocket, access: RelayAccess) -> None:
        self.socket = connected
        self._access = access
        self.relayed: Address | None = None
        self.refusal: int | None = None  # the server's error code
        self._realm = ""
        self._nonce = b""
        # By the IP address that each would permit. The allocation's own request is under "".
        self._requests = {"": _Request(Method.ALLOCATE, {"REQUESTED-TRANSPORT": UDP})}
        self._refresh_at = inf
        self._permitted_at: dict[str, float] = {}

    def advance(self, now: float, players: list[str]) -> None:
        """Send the requests that are due. `players` are the IP addresses that should have a permission."""
        if now >= self._refresh_at:
            self._refresh_at = inf
            self._requests[""] = _Request(Method.REFRESH, {})
        if self.relayed is not None:
            self._permit(players, now)
        for request in self._requests.values():
            if now >= request.send_at:
                request.send_at = now + request.retry
                request.retry = min(2 * request.retry, LONGEST_RETRY)
                self._send_request(request)

    def send(self, packet: bytes, player: Address) -> None:
        attributes = {"XOR-PEER-ADDRESS": player, "DATA": packet}
        self._send(stun.write(Method.SEND, Class.INDICATION, os.urandom(12), attributes))

    def receive(self, packet: bytes, now: float) -> tuple[bytes, Address] | None:
        """Take a packet from the server. If it carries a player's packet, return that and its sender."""
        message = stun.read(packet)
        if message is None:
            return None
        attributes = message.attributes
        if message.message_class == Class.INDICATION:
            if message.message_method == Method.DATA and attributes.keys() >= {"DATA", "XOR-PEER-ADDRESS"}:
                return attributes["DATA"], Address(*attributes["XOR-PEER-ADDRESS"])
            return None
        for subject, request in list(self._requests.items()):
            if request.transaction == message.transaction_id:
                self._take_answer(subject, request, message, now)
        return None

    def release(self) -> None:
        """Ask the server once to free the address. If that is lost, the allocation expires."""
        if self.relayed is not None:
            self._send_request(_Request(Method.REFRESH, {"LIFETIME": 0}))

    def _permit(self, players: list[str], now: float) -> None:
        for gone in self._permitted_at.keys() - set(players):
            del self._permitted_at[gone]
            self._requests.pop(gone, None)
        for host in players:
            if now - self._permitted_at.get(host, -inf) >= PERMISSION_REFRESH_TIME:
                self._permitted_at[host] = now
                # One request for each, since the server refuses all of a request if it forbids one address.
                self._requests[host] = _Request(Method.CREATE_PERMISSION, {"XOR-PEER-ADDRESS": (host, 9)})

    def _take_answer(self, subject: str, request: _Request, answer: Message, now: float) -> None:
        attributes = answer.attributes
        if answer.message_class == Class.ERROR:
            is_challenge = answer.error_code in (UNAUTHENTICATED, STALE_NONCE) and "NONCE" in attributes
            if is_challenge and request.challenges < MOST_CHALLENGES:
                self._realm = attributes.get("REALM", self._realm)
                self._nonce = attributes["NONCE"]
                challenges = request.challenges + 1
                self._requests[subject] = _Request(request.method, request.attributes, challenges=challenges)
                return
            del self._requests[subject]
            if request.method != Method.CREATE_PERMISSION:
                self.relayed = None
                self.refusal = answer.error_code or 0
        elif answer.message_class == Class.RESPONSE and answer.check_message_integrity(self._key()):
            if request.method == Method.ALLOCATE:
                if "XOR-RELAYED-ADDRESS" not in attributes:
                    return
                self.relayed = candidate_at(attributes["XOR-RELAYED-ADDRESS"])
            if request.method != Method.CREATE_PERMISSION:
                self._refresh_at = now + REFRESH_TIME
            del self._requests[subject]

    def _key(self) -> bytes:
        """Return the key of long-term credentials, for which the standard prescribes MD5."""
        login = f"{self._access.username}:{self._realm}:{self._access.password}"
        return md5(login.encode(), usedforsecurity=False).digest()

    def _send_request(self, request: _Request) -> None:
        attributes, key = request.attributes, None
        if self._nonce:
            login = {"USERNAME": self._access.username, "REALM": self._realm, "NONCE": self._nonce}
            attributes, key = attributes | login, self._key()
        self._send(stun.write(request.method, Class.REQUEST, request.transaction, attributes, key))

    def _send(self, packet: bytes) -> None:
        with suppress(OSError):
            self.socket.send(packet)
