"""Owns a client's socket, and connects only to the host whose certificate the join code pins."""

from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import cycle

from aioquic.quic import events
from aioquic.quic.connection import QuicConnection

from protocol.formats.join_codes import JoinCode
from protocol.host.errors import BadInput
from protocol.host.files import MIB
from sim_proc.net.connection import Connection
from sim_proc.net.limits import MAX_SNAPSHOT
from sim_proc.net.quic.identity import fingerprint_of, invitation_for
from sim_proc.net.quic.internals import client_settings
from sim_proc.net.quic.sockets import SYSTEM_NETWORK, ConnectedSocket, Dialer, Endpoint
from sim_proc.net.quic.transport import LARGEST_PACKET, MOST_PACKETS, QuicTransport, configuration


class Connector:
    """Carries whichever connection a client has now. Each new one gets a new socket and handshake."""

    def __init__(
        self, code: JoinCode, endpoints: Sequence[Endpoint] = (), network: Dialer = SYSTEM_NETWORK
    ) -> None:
        """The host's `endpoints` are tried in turn. With none, this blocks while it resolves the code."""
        self.sent = self.received = 0  # bytes of UDP payload
        self.port_is_closed = False  # as far as the system has been told
        self._code = code
        self._endpoints = cycle(endpoints or code.address.resolved())
        self._network = network
        self._configuration = configuration(token=invitation_for(code.secret), **client_settings())
        self._socket: ConnectedSocket | None = None
        self._transport: QuicTransport | None = None
        self._packets_left = MOST_PACKETS  # that may be read before the next `drain` ends

    async def wait_readable(self) -> None:
        """Wait until there is something to read, or the socket is replaced. With no socket, do not wait."""
        if self._socket is not None:
            await self._socket.wait_readable()

    def receive(self, now: float) -> None:
        """Hand the packets that have come to QUIC, as far as this tick's limit allows. It sends nothing."""
        while self._packets_left and self._transport and self._socket:
            try:
                packet, sender = self._socket.recvfrom(LARGEST_PACKET)
            except OSError as error:
                self.port_is_closed |= isinstance(error, ConnectionError)
                return
            self._packets_left -= 1
            self.port_is_closed = False
            self.received += len(packet)
            if packet:
                self._transport.receive(packet, sender, now)

    def drain(self, now: float) -> None:
        """Deliver all that has come, once a tick. Raises BadInput if the host has the wrong certificate."""
        self.receive(now)
        self._packets_left = MOST_PACKETS
        transport = self._transport
        if transport is None or self._socket is None:
            return
        for event in transport.events():
            if isinstance(event, events.HandshakeCompleted):
                if [fingerprint_of(each) for each in event.peer_certificates[:1]] != [self._code.fingerprint]:
                    raise BadInput(
                        f"{self._code.address}: the host there is not the one that this code is for; "
                        "the code is mistyped, or from an earlier match"
                    )
                transport.trusted = True

    def flush(self, connection: Connection, now: float) -> None:
        """Send a connection's outgoing packets. If it is a new connection, start its handshake."""
        if self._transport is None or self._transport.connection is not connection:
            self._connect(connection, now)
        if self._transport and self._socket:
            for packet, _ in self._transport.packets(now):
                try:
                    self.sent += self._socket.send(packet)
                except OSError as error:  # to QUIC, that is one more lost packet
                    self.port_is_closed |= isinstance(error, ConnectionError)

    def close(self, now: float) -> None:
        if self._transport and self._socket:
            with closing(self._socket), suppress(OSError):
                for packet, _ in self._transport.last_packets(now):
                    self._socket.send(packet)
        self._socket = None

    def _connect(self, connection: Connection, now: float) -> None:
        """Start a handshake from a new socket, since the network may have changed under the old one."""
        self.close(now)
        quic = QuicConnection(configuration=self._configuration)
        self._transport = QuicTransport(quic, connection, MAX_SNAPSHOT + MIB)
        try:
            self._socket = self._network.connect(next(self._endpoints))
            quic.connect(self._socket.getpeername(), now)
        except OSError:  # there is no route just now; the client will connect again
            self._transport.drop()
