"""Owns the host's socket: finds each packet's connection, and lets new ones in at a bounded rate.

Clients that show an invitation, and so have the join code, have a quota of their own. Strangers are let in
only to be told what is wrong, and cannot use that quota up.
"""

import os
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from hmac import compare_digest
from ipaddress import ip_address
from typing import Any

from aioquic.quic import events
from aioquic.quic.connection import QuicConnection

from protocol.formats.join_codes import Address, JoinCode
from protocol.host.token_buckets import TokenBucket, TokenBuckets
from sim_proc.net import limits
from sim_proc.net.connection import Connection
from sim_proc.net.quic import internals
from sim_proc.net.quic.identity import (
    INVITATION_BYTES,
    Identity,
    fingerprint_of,
    invitation_for,
    new_identity,
)
from sim_proc.net.quic.sockets import ListeningSocket
from sim_proc.net.quic.transport import (
    CONNECTION_ID_BYTES,
    LARGEST_PACKET,
    MOST_PACKETS,
    QuicTransport,
    configuration,
)

MAX_CONNECTIONS, MAX_STRANGERS = 256, 32
CONNECT_RATE, CONNECT_BURST = 2, 48  # new connections from one address
# In one tick, so that no crowd of new clients holds up the match.
MOST_RETRIES, MOST_HANDSHAKES, MOST_STRANGERS_HANDSHAKES = 32, 4, 1
WINDOW = 16 << 10  # bytes of a client's stream that may wait
ELSEWHERE = {socket.AF_INET: "192.0.2.1", socket.AF_INET6: "2001:db8::1"}  # addresses that are never in use


class _Quota:
    """The limits on one class of clients. A retry token tells the class by the handler that accepts it."""

    def __init__(self, most_connections: int, most_handshakes: int) -> None:
        self.tokens = internals.QuicRetryTokenHandler()
        self.connections = 0
        self.retries = self.handshakes = 0  # in this tick
        self._most_connections = most_connections
        self._most_handshakes = most_handshakes
        self._connect_rates = TokenBuckets(TokenBucket(CONNECT_RATE, CONNECT_BURST))

    def admits(self, host: str, now: float) -> bool:
        """Count one more connection from this address, unless that is too many."""
        if (
            self.handshakes >= self._most_handshakes
            or self.connections >= self._most_connections
            or not self._connect_rates.grants(host, now)
        ):
            return False
        self.handshakes += 1
        self.connections += 1
        return True


def _packet_rate_limit() -> TokenBucket:
    return TokenBucket(limits.PACKET_RATE, limits.PACKET_BURST)


@dataclass(slots=True)
class _Peer:
    """What the listener keeps for one QUIC connection: its quota, its ids and its limits on packets."""

    quota: _Quota
    ids: set[bytes] = field(default_factory=set)
    rate_limit: TokenBucket = field(default_factory=_packet_rate_limit)
    from_elsewhere: TokenBucket = field(default_factory=_packet_rate_limit)


class Listener:
    """Accepts QUIC connections on a bound UDP socket, which it takes over.

    `code` is the join code that leads to it. Its limits for one tick count from one `drain` to the next.
    """

    def __init__(self, bound: ListeningSocket, secret: bytes, identity: Identity | None = None) -> None:
        self._socket = bound
        certificate, key = identity or new_identity()
        self._configuration = configuration(
            max_data=WINDOW, max_stream_data=WINDOW, **internals.host_settings(certificate, key)
        )
        self.code = JoinCode(_reachable(self._socket), fingerprint_of(certificate), secret)
        self._invitation = invitation_for(secret)
        self._invited = _Quota(MAX_CONNECTIONS, MOST_HANDSHAKES)
        self._strangers = _Quota(MAX_STRANGERS, MOST_STRANGERS_HANDSHAKES)
        self._peers: dict[QuicTransport, _Peer] = {}
        self._by_id: dict[bytes, QuicTransport] = {}
        self._packets_left = MOST_PACKETS  # that may be read in this tick
        self._retries: list[tuple[bytes, Any]] = []  # to send, each with its address

    async def wait_readable(self) -> None:
        await self._socket.wait_readable()

    def receive(self, now: float) -> None:
        """Hand the packets that have come to QUIC, as far as this tick's limit allows. It sends nothing."""
        while self._packets_left:
            try:
                packet, sender = self._socket.recvfrom(LARGEST_PACKET)
            except BlockingIOError:
                return
            except OSError:  # Windows tells here of an earlier packet that found no port
                pass
            else:
                self._route(packet, sender, now)
            self._packets_left -= 1

    def drain(self, now: float) -> list[Connection]:
        """Deliver all that has come, and return the connections that are new. Call it once a tick."""
        self.receive(now)
        self._packets_left = MOST_PACKETS
        for quota in self._invited, self._strangers:
            quota.retries = quota.handshakes = 0
        return [transport.connection for transport in self._peers if self._take_events(transport)]

    def flush(self, now: float) -> None:
        """Send every connection's outgoing packets, and forget the connections that have ended."""
        self._send(self._retries)
        self._retries.clear()
        for transport in list(self._peers):
            self._send(transport.packets(now))
            if transport.ended:
                peer = self._peers.pop(transport)
                peer.quota.connections -= 1
                for id_ in peer.ids:
                    self._by_id.pop(id_, None)

    def close(self, now: float) -> None:
        for transport in self._peers:
            self._send(transport.last_packets(now))
        self._socket.close()

    def _send(self, packets: list[tuple[bytes, Any]]) -> None:
        for packet, address in packets:
            with suppress(OSError):  # to QUIC, that is one more lost packet
                self._socket.sendto(packet, address)

    def _route(self, packet: bytes, sender: Any, now: float) -> None:
        """Pass a packet to its connection, or answer it if it opens a new one."""
        header = None
        if packet[:1] >= b"\x80":  # a long header, as in a handshake
            try:
                header = internals.long_header(packet, CONNECTION_ID_BYTES)
            except ValueError:
                return
        connection_id = header.destination_cid if header else packet[1 : 1 + CONNECTION_ID_BYTES]
        transport = self._by_id.get(connection_id)
        if transport is None and header and len(packet) >= internals.SMALLEST_MAX_DATAGRAM_SIZE:
            transport = self._answer(header, sender, now)
        if transport is None or transport.ended:
            return
        peer = self._peers[transport]
        if sender != transport.quic.get_peer_address():
            # The client has moved, or a stranger has copied its id. So too many are not the client's fault.
            if peer.from_elsewhere.grants(now):
                transport.receive(packet, sender, now)
        elif peer.rate_limit.grants(now):
            transport.receive(packet, sender, now)
        elif not transport.connection.closed:
            transport.connection.violation = f"sent more than {limits.PACKET_RATE} packets a second"

    def _answer(self, header: internals.QuicHeader, sender: Any, now: float) -> QuicTransport | None:
        """Answer a first packet with a retry, or open a connection if it echoes a retry's token.

        So a forged address costs us no memory and no handshake.
        """
        if not internals.opens_connection(header, self._configuration):
            return None
        if len(header.token) <= INVITATION_BYTES:  # a retry token is longer
            invited = compare_digest(header.token, self._invitation)
            self._retry(self._invited if invited else self._strangers, header, sender, now)
            return None
        for quota in self._invited, self._strangers:
            try:
                first_id = quota.tokens.validate_token(
                    address=sender, destination_cid=header.destination_cid, token=header.token, now=now
                )
            except ValueError:
                continue
            return self._open(quota, header, first_id) if quota.admits(sender[0], now) else None
        return None

    def _open(self, quota: _Quota, header: internals.QuicHeader, first_id: bytes) -> QuicTransport:
        quic = QuicConnection(
            configuration=self._configuration,
            original_destination_connection_id=first_id,
            retry_source_connection_id=header.destination_cid,
        )
        transport = QuicTransport(quic, Connection(), limits.MAX_REQUEST)
        self._peers[transport] = _Peer(quota, {header.destination_cid, internals.first_id_of(quic)})
        self._by_id |= dict.fromkeys(self._peers[transport].ids, transport)
        return transport

    def _retry(self, quota: _Quota, header: internals.QuicHeader, sender: Any, now: float) -> None:
        quota.retries += 1
        if quota.retries > MOST_RETRIES or header.version is None:
            return
        theirs = header.destination_cid
        ours = os.urandom(CONNECTION_ID_BYTES)
        token = quota.tokens.create_token(
            address=sender,
            original_destination_connection_id=theirs,
            retry_source_connection_id=ours,
            now=now,
        )
        retry = internals.encode_quic_retry(
            version=header.version,
            source_cid=ours,
            destination_cid=header.source_cid,
            original_destination_cid=theirs,
            retry_token=token,
        )
        self._retries.append((retry, sender))

    def _take_events(self, transport: QuicTransport) -> bool:
        """Act on a connection's events, and return whether its handshake has just ended."""
        ids = self._peers[transport].ids
        was_trusted = transport.trusted
        for event in transport.events():
            if isinstance(event, events.HandshakeCompleted):
                transport.trusted = True
            elif isinstance(event, events.ConnectionIdIssued):
                ids.add(event.connection_id)
                self._by_id[event.connection_id] = transport
            elif isinstance(event, events.ConnectionIdRetired):
                ids.discard(event.connection_id)
                self._by_id.pop(event.connection_id, None)
        return transport.trusted and not was_trusted


def _reachable(bound: ListeningSocket) -> Address:
    """Return the address that others can reach a socket at.

    For a socket on every interface, that is the address of the interface that leads out. Asking sends
    nothing.
    """
    host, port = bound.getsockname()[:2]
    if ip_address(host).is_unspecified:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        host = "127.0.0.1" if family == socket.AF_INET else "::1"
        with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect((ELSEWHERE[family], port))
            host = probe.getsockname()[0]
    return Address(host, port)
