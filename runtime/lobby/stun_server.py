"""Answers STUN on a lobby's UDP port, and passes introductions to hosts. `protocol/lobby/stun.py` has both.

The source of a UDP packet can be forged. So a stranger, an address that has neither repeated a nonce nor made
an HTTP request, gets only a few answers. An introduction goes only to an address that has repeated a nonce.
"""

import hmac
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NoReturn

import trio
from cachetools import TTLCache

from protocol.formats.join_codes import Address
from protocol.host.token_buckets import MAX_CLIENTS, TokenBucket, TokenBuckets, client_at
from protocol.lobby import stun
from protocol.lobby.candidates import candidate_at
from protocol.lobby.stun import Class, Method
from runtime.lobby.metrics import LobbyMetrics
from runtime.lobby.registry import RegisteredMatch, Registry
from sim_proc.net.quic.sockets import DatagramSocket

STRANGER_RATE, STRANGER_BURST = 1 / 60, 5  # answers a second
CLIENT_RATE, CLIENT_BURST = 20, 200
KNOWN_TIME = 60.0  # seconds for which an address that has shown itself is no stranger
NONCE_TIME = 120.0  # seconds; a nonce is good for up to twice as long
READ_AT_ONCE = 32  # packets, so that a flood leaves time for HTTP
LARGEST_PACKET = 1500


class StunServer:
    """Serves a bound UDP socket."""

    def __init__(self, bound: DatagramSocket, registry: Registry, metrics: LobbyMetrics) -> None:
        self.port: int = bound.getsockname()[1]
        self._socket = bound
        self._registry = registry
        self._metrics = metrics
        self._nonce_key = os.urandom(16)
        self._known: TTLCache[str, bool] = TTLCache(MAX_CLIENTS, KNOWN_TIME, trio.current_time)
        self._stranger_rates = TokenBuckets(TokenBucket(STRANGER_RATE, STRANGER_BURST))
        self._client_rates = TokenBuckets(TokenBucket(CLIENT_RATE, CLIENT_BURST))

    async def run(self) -> NoReturn:
        while True:
            await self._socket.wait_readable()
            for _ in range(READ_AT_ONCE):
                try:
                    packet, sender = self._socket.recvfrom(LARGEST_PACKET)
                except BlockingIOError:
                    break
                except OSError:  # Windows tells here of an earlier packet that found no port
                    continue
                outcome = self.answer(packet, sender, trio.current_time())
                self._metrics.stun.labels(outcome).inc()

    def expect(self, client: str) -> None:
        """Note a client that has made an HTTP request, and so is no stranger."""
        self._known[client] = True

    def introduce(self, match: RegisteredMatch, candidates: Iterable[Address], now: float) -> None:
        """Send a player's candidates to a match's host, if it has lately shown where it is."""
        if now - match.host_seen_at > KNOWN_TIME:
            return
        token = match.registration.token
        for candidate in candidates:
            attributes = {"XOR-PEER-ADDRESS": candidate}
            packet = stun.write(Method.BINDING, Class.INDICATION, os.urandom(12), attributes, token)
            self._send(packet, match.host_address)

    def answer(self, packet: bytes, sender: Any, now: float) -> str:
        """Answer one packet, and return what became of it: "answered", "limited" or "ignored"."""
        request = stun.read_binding(packet)
        if request is None or request.message_class != Class.REQUEST:
            return "ignored"
        address = candidate_at(sender)
        client = client_at(address.host)
        nonce = self._nonce(address, now)
        given = request.attributes.get("NONCE", b"")
        proven = hmac.compare_digest(given, nonce) or hmac.compare_digest(
            given, self._nonce(address, now - NONCE_TIME)
        )
        if proven:
            self.expect(client)
        rates = self._client_rates if client in self._known else self._stranger_rates
        if not rates.grants(client, now):
            return "limited"
        key = None
        match = self._registry.find(request.attributes.get("USERNAME", ""), now)
        if match is not None and request.check_message_integrity(match.registration.token):
            key = match.registration.token
            if proven:
                match.host_address = sender
                match.host_seen_at = now
        attributes = {"XOR-MAPPED-ADDRESS": address, "NONCE": nonce}
        self._send(
            stun.write(Method.BINDING, Class.RESPONSE, request.transaction_id, attributes, key), sender
        )
        return "answered"

    def _nonce(self, address: Address, now: float) -> bytes:
        statement = f"{address} {now // NONCE_TIME}".encode()
        return hmac.digest(self._nonce_key, statement, "sha256").hex()[:16].encode()

    def _send(self, packet: bytes, address: Any) -> None:
        with suppress(OSError):  # whoever asked will ask again
            self._socket.sendto(packet, address)
