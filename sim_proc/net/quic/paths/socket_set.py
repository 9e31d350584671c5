"""Reads and writes several UDP sockets as one: a socket for IPv4, one for IPv6, and one for the relay."""

import socket
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

import trio

from protocol.formats.join_codes import Address
from protocol.host.tasks import open_nursery
from protocol.lobby.candidates import candidate_at, may_probe
from sim_proc.net.quic.sockets import DatagramSocket, Endpoint, Network

EVERY_INTERFACE = {socket.AF_INET: "0.0.0.0", socket.AF_INET6: "::"}


def family_of(address: Any) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address[0] else socket.AF_INET


class SocketSet:
    """Owns a socket for each family of addresses that this machine has, and any that is added."""

    def __init__(self, network: Network, bound: DatagramSocket | None = None) -> None:
        """A `bound` socket is taken over. If it is on one interface, no other socket is opened."""
        self._network = network
        self._by_family: dict[socket.AddressFamily, DatagramSocket] = {}
        if bound is not None:
            self._by_family[family_of(bound.getsockname())] = bound
        if bound is None or ip_address(bound.getsockname()[0]).is_unspecified:
            for family in EVERY_INTERFACE.keys() - self._by_family.keys():
                self._open(family, bound.getsockname()[1] if bound else 0)
        self._all = list(self._by_family.values())

    def _open(self, family: socket.AddressFamily, wanted_port: int) -> None:
        """Open a socket on every interface, with the wanted port if that is free."""
        for port in wanted_port, 0:
            with suppress(OSError):  # the port is taken, or the machine lacks this family
                endpoint = family, (EVERY_INTERFACE[family], port)
                self._by_family[family] = self._network.listen(endpoint, one_family=True)
                return

    def connect(self, endpoint: Endpoint) -> DatagramSocket:
        """Add a socket that talks only to this endpoint. Raises OSError."""
        added = self._network.connect(endpoint)
        self._all.append(added)
        return added

    def remove(self, added: DatagramSocket) -> None:
        self._all.remove(added)
        added.close()

    def close(self) -> None:
        while self._all:
            self._all.pop().close()

    def local_candidates(self, with_loopback: bool = False) -> list[Address]:
        """Return the addresses of the sockets on this machine's interfaces.

        The families take turns, so that a list that is cut short still has both.
        """
        ranked = []
        for family, bound in self._by_family.items():
            host, port = bound.getsockname()[:2]
            hosts = self._network.local_hosts() if ip_address(host).is_unspecified else [host]
            found = [candidate_at((each, port)) for each in hosts]
            usable = [each for each in found if family_of(each) == family and may_probe(each, with_loopback)]
            ranked += list(enumerate(usable))
        return [candidate for _, candidate in sorted(ranked)]

    def send(self, packet: bytes, address: Any) -> None:
        """Send a packet from the socket of its address's family. A failure counts as a lost packet."""
        bound = self._by_family.get(family_of(address))
        if bound is not None:
            with suppress(OSError):
                bound.sendto(packet, address)

    def receive(self, size: int) -> tuple[bytes, Any, DatagramSocket]:
        """Return a packet, its sender and its socket, or raise BlockingIOError. The sockets take turns."""
        for _ in range(len(self._all)):
            source = self._all.pop(0)
            self._all.append(source)
            try:
                packet, sender = source.recvfrom(size)
            except OSError:  # nothing has come, or an earlier packet found no port
                continue
            return packet, sender, source
        raise BlockingIOError

    async def wait_readable(self) -> None:
        async def wait_for(source: DatagramSocket, scope: trio.CancelScope) -> None:
            if source in self._all:  # it may have been closed before this task began
                await source.wait_readable()
            scope.cancel()

        async with open_nursery() as nursery:
            for source in self._all:
                nursery.start_soon(wait_for, source, nursery.cancel_scope)
