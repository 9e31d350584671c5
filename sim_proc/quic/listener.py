"""The host's socket: finds each packet's connection, and lets new ones in at a bounded rate."""

import os
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any

from aioquic.buffer import Buffer
from aioquic.quic import events
from aioquic.quic.configuration import SMALLEST_MAX_DATAGRAM_SIZE
from aioquic.quic.connection import QuicConnection
from aioquic.quic.packet import QuicHeader, QuicPacketType, encode_quic_retry, pull_quic_header
from aioquic.quic.retry import QuicRetryTokenHandler

from protocol.allowance import Allowance, Allowances
from protocol.join_codes import Address, JoinCode
from sim_proc.net import limits
from sim_proc.net.line import Line
from sim_proc.quic.connection import (
    CONNECTION_ID_BYTES,
    LARGEST_PACKET,
    MOST_PACKETS,
    Connection,
    configuration,
)
from sim_proc.quic.identity import fingerprint_of, new_identity

MAX_CONNECTIONS = 256
CALL_RATE, CALL_BURST = 2, 48  # new connections from one address
# In one tick, so that no crowd of strangers holds up the match.
MOST_RETRIES, MOST_HANDSHAKES = 32, 4
WINDOW = 16 << 10  # bytes of a client's stream that may wait
SOCKET_BUFFER = 1 << 20
ELSEWHERE = {socket.AF_INET: "192.0.2.1", socket.AF_INET6: "2001:db8::1"}  # addresses that are never in use


@dataclass(slots=True)
class _Caller:
    ids: set[bytes] = field(default_factory=set)
    allowance: Allowance = field(default_factory=lambda: Allowance(limits.PACKET_RATE, limits.PACKET_BURST))


class Listener:
    def __init__(self, address: Address) -> None:
        self._socket = _bound(address)
        certificate, key = new_identity()
        self._configuration = configuration(
            is_client=False, certificate=certificate, private_key=key, max_data=WINDOW, max_stream_data=WINDOW
        )
        self.code = JoinCode(_reachable(self._socket), fingerprint_of(certificate))
        self._tokens = QuicRetryTokenHandler()
        self._callers: dict[Connection, _Caller] = {}
        self._by_id: dict[bytes, Connection] = {}
        self._call_rates = Allowances(Allowance(CALL_RATE, CALL_BURST))
        self._retries = self._handshakes = 0

    def drain(self, now: float) -> list[Line]:
        """Fill each line's tray, and return the new lines."""
        self._retries = self._handshakes = 0
        for _ in range(MOST_PACKETS):
            try:
                packet, sender = self._socket.recvfrom(LARGEST_PACKET)
            except BlockingIOError:
                break
            except OSError:  # Windows tells here of an earlier packet that found no port
                continue
            self._route(packet, sender, now)
        return [connection.line for connection in self._callers if self._take_events(connection)]

    def flush(self, now: float) -> None:
        for connection in list(self._callers):
            self._send(connection.packets(now))
            if connection.ended:
                for id_ in self._callers.pop(connection).ids:
                    self._by_id.pop(id_, None)

    def close(self, now: float) -> None:
        for connection in self._callers:
            self._send(connection.last_packets(now))
        self._socket.close()

    def _send(self, packets: list[tuple[bytes, Any]]) -> None:
        for packet, address in packets:
            with suppress(OSError):  # to QUIC, that is one more lost packet
                self._socket.sendto(packet, address)

    def _route(self, packet: bytes, sender: Any, now: float) -> None:
        header = None
        if packet[:1] >= b"\x80":  # a long header, as in a handshake
            try:
                header = pull_quic_header(Buffer(data=packet), host_cid_length=CONNECTION_ID_BYTES)
            except ValueError:
                return
        connection = self._by_id.get(
            header.destination_cid if header else packet[1 : 1 + CONNECTION_ID_BYTES]
        )
        if connection is None and header and len(packet) >= SMALLEST_MAX_DATAGRAM_SIZE:
            connection = self._answer(header, sender, now)
        if connection is None or connection.ended:
            return
        if self._callers[connection].allowance.grants(now):
            connection.receive(packet, sender, now)
        elif not connection.line.closed:
            connection.line.offence = f"sent more than {limits.PACKET_RATE} packets a second"

    def _answer(self, header: QuicHeader, sender: Any, now: float) -> Connection | None:
        """A caller must first echo a token, so that a forged address costs us no memory and no handshake."""
        if (
            header.packet_type != QuicPacketType.INITIAL
            or header.version not in self._configuration.supported_versions
        ):
            return None
        if not header.token:
            self._retry(header, sender, now)
            return None
        try:
            first_id = self._tokens.validate_token(
                address=sender, destination_cid=header.destination_cid, token=header.token, now=now
            )
        except ValueError:
            return None
        if (
            self._handshakes >= MOST_HANDSHAKES
            or len(self._callers) >= MAX_CONNECTIONS
            or not self._call_rates.grants(sender[0], now)
        ):
            return None
        self._handshakes += 1
        quic = QuicConnection(
            configuration=self._configuration,
            original_destination_connection_id=first_id,
            retry_source_connection_id=header.destination_cid,
        )
        connection = Connection(quic, Line(), limits.MAX_REQUEST)
        self._callers[connection] = _Caller({header.destination_cid, quic.host_cid})
        self._by_id |= dict.fromkeys(self._callers[connection].ids, connection)
        return connection

    def _retry(self, header: QuicHeader, sender: Any, now: float) -> None:
        self._retries += 1
        if self._retries > MOST_RETRIES or header.version is None:
            return
        theirs, ours = header.destination_cid, os.urandom(CONNECTION_ID_BYTES)
        token = self._tokens.create_token(
            address=sender,
            original_destination_connection_id=theirs,
            retry_source_connection_id=ours,
            now=now,
        )
        retry = encode_quic_retry(
            version=header.version,
            source_cid=ours,
            destination_cid=header.source_cid,
            original_destination_cid=theirs,
            retry_token=token,
        )
        self._send([(retry, sender)])

    def _take_events(self, connection: Connection) -> bool:
        """Return whether its handshake has just ended."""
        ids, was_trusted = self._callers[connection].ids, connection.trusted
        for event in connection.events():
            if isinstance(event, events.HandshakeCompleted):
                connection.trusted = True
            elif isinstance(event, events.ConnectionIdIssued):
                ids.add(event.connection_id)
                self._by_id[event.connection_id] = connection
            elif isinstance(event, events.ConnectionIdRetired):
                ids.discard(event.connection_id)
                self._by_id.pop(event.connection_id, None)
        return connection.trusted and not was_trusted


def _bound(address: Address) -> socket.socket:
    family, place = address.resolved()[0]
    bound = socket.socket(family, socket.SOCK_DGRAM)
    try:
        bound.bind(place)
    except OSError as error:
        bound.close()
        raise address.cannot_listen(error) from None
    bound.setblocking(False)
    with suppress(OSError):
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, SOCKET_BUFFER)
    return bound


def _reachable(bound: socket.socket) -> Address:
    """For a socket on every interface, the address of the one that leads out. Asking sends nothing."""
    host, port = bound.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = "127.0.0.1" if bound.family == socket.AF_INET else "::1"
        with suppress(OSError), socket.socket(bound.family, socket.SOCK_DGRAM) as probe:
            probe.connect((ELSEWHERE[bound.family], port))
            host = probe.getsockname()[0]
    return Address(host, port)
