"""The system's UDP sockets and name resolution, behind an interface that a test can fill in memory."""

import socket
from contextlib import suppress
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any, Protocol

import trio

from protocol.formats.join_codes import Address

if TYPE_CHECKING:
    from protocol.lobby.client import LobbyClient

Endpoint = tuple[socket.AddressFamily, Any]  # an address as a socket takes it, after its family

RECEIVE_BUFFER = 1 << 20  # bytes, for a host


class _Readable(Protocol):
    """The reading part of a non-blocking UDP socket, and a way to wait for it."""

    def recvfrom(self, size: int, /) -> tuple[bytes, Any]: ...
    def close(self) -> None: ...

    async def wait_readable(self) -> None:
        """Wait until a packet or an error can be read, or until the socket is closed."""


class ListeningSocket(_Readable, Protocol):
    """What a host uses of a socket."""

    def getsockname(self) -> Any: ...
    def sendto(self, packet: bytes, address: Any, /) -> int: ...


class ConnectedSocket(_Readable, Protocol):
    """What a client uses of a socket."""

    def getpeername(self) -> Any: ...
    def send(self, packet: bytes, /) -> int: ...


class DatagramSocket(ListeningSocket, ConnectedSocket, Protocol):
    """A socket that can serve as either."""


class Dialer(Protocol):
    """Gives a client the socket for each new connection. A `Network` is one."""

    def connect(self, endpoint: Endpoint, /) -> ConnectedSocket: ...


class Network(Protocol):
    """Resolves names, and opens sockets."""

    async def resolve(self, address: Address) -> list[Endpoint]:
        """Return the endpoints that an address stands for, the best first. Raises BadInput."""

    def listen(self, endpoint: Endpoint, *, one_family: bool = False) -> DatagramSocket:
        """Return a socket that is bound to this endpoint. Raises OSError.

        With `one_family`, an IPv6 socket takes no IPv4, and so can have the port of an IPv4 socket.
        """

    def connect(self, endpoint: Endpoint) -> DatagramSocket:
        """Return a socket that talks only to this endpoint. Raises OSError."""

    def local_hosts(self) -> list[str]:
        """Return the IP addresses of this machine's interfaces that are up. Asking sends nothing."""

    def lobby(self, url: str) -> "LobbyClient":
        """Return a client for the lobby at a URL. Raises BadInput."""


class _UdpSocket(socket.socket):
    """A non-blocking UDP socket that one trio task may wait for.

    Trio's own sockets yield at every packet, and work only in trio's thread. A host reads many packets at one
    wake-up, and sends from the lifeline's thread when a tick is stuck.
    """

    def __init__(self, family: socket.AddressFamily) -> None:
        super().__init__(family, socket.SOCK_DGRAM)
        self.setblocking(False)
        self._awaited = False

    async def wait_readable(self) -> None:
        self._awaited = True
        try:
            with suppress(trio.ClosedResourceError):
                await trio.lowlevel.wait_readable(self)
        finally:
            self._awaited = False

    def close(self) -> None:
        if self._awaited and self.fileno() != -1:
            trio.lowlevel.notify_closing(self)
        super().close()


class SystemNetwork:
    """The real `Network`."""

    async def resolve(self, address: Address) -> list[Endpoint]:
        try:
            ip_address(address.host)
        except ValueError:  # it is a name, and a name server may take many seconds to answer
            return await trio.to_thread.run_sync(address.resolved, abandon_on_cancel=True)
        await trio.lowlevel.checkpoint()
        return address.resolved()

    def listen(self, endpoint: Endpoint, *, one_family: bool = False) -> DatagramSocket:
        family, address = endpoint
        opened = _UdpSocket(family)
        try:
            if one_family and family == socket.AF_INET6:
                opened.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
            opened.bind(address)
        except OSError:
            opened.close()
            raise
        with suppress(OSError):
            opened.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)
        return opened

    def connect(self, endpoint: Endpoint) -> DatagramSocket:
        family, address = endpoint
        opened = _UdpSocket(family)
        try:
            opened.connect(address)
        except OSError:
            opened.close()
            raise
        return opened

    def local_hosts(self) -> list[str]:
        import psutil

        try:
            up = {name for name, state in psutil.net_if_stats().items() if state.isup}
            addresses = [
                each for name, found in psutil.net_if_addrs().items() if name in up for each in found
            ]
        except OSError:
            return []
        return [each.address for each in addresses if each.family in (socket.AF_INET, socket.AF_INET6)]

    def lobby(self, url: str) -> "LobbyClient":
        from protocol.lobby.client import LobbyClient  # a match with no lobby need not load httpx

        return LobbyClient(url)


SYSTEM_NETWORK = SystemNetwork()
