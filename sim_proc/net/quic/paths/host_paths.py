"""The host's end of every path: one socket to the `Listener`, which also speaks STUN and TURN."""

from typing import Any, NamedTuple

from cachetools import LRUCache

from protocol.formats.join_codes import Address
from protocol.host.token_buckets import TokenBucket, TokenBuckets
from protocol.lobby import stun
from protocol.lobby.candidates import candidate_at, is_loopback, may_probe
from protocol.lobby.messages import MOST_CANDIDATES
from protocol.lobby.stun import Class, Message
from sim_proc.net.quic.paths import reflexive
from sim_proc.net.quic.paths.checks import Checks
from sim_proc.net.quic.paths.punching import Puncher
from sim_proc.net.quic.paths.reflexive import StunBinding
from sim_proc.net.quic.paths.relaying import MOST_PERMISSIONS, RelayKeeper
from sim_proc.net.quic.paths.socket_set import SocketSet
from sim_proc.net.quic.sockets import DatagramSocket, Endpoint, Network

KEEP_ALIVE = 10.0  # seconds between two questions to the lobby; routers forget a quiet mapping after 30
# STUN packets a second that are parsed, so that a flood of them cannot hold up the ticks.
SENDER_RATE, SENDER_BURST = 300, 300
TOTAL_RATE, TOTAL_BURST = 2000, 500


class Relayed(NamedTuple):
    """A player's address as the relay sees it. To QUIC it differs from the same address reached directly."""

    host: str
    port: int
    relayed: bool = True


class HostPaths:
    """A `ListeningSocket` over a host's bound socket, which it takes over. Call `advance` often.

    A packet that is not QUIC's is dealt with as it is read, and is returned empty, so that it still counts
    against the reader's limit. A player who changes paths shows up at another address, and QUIC follows.
    """

    def __init__(
        self,
        network: Network,
        bound: DatagramSocket,
        secret: bytes,
        token: bytes,
        lobby_is_local: bool = False,
    ) -> None:
        """`secret` is the join code's, and `token` is the registration's."""
        self.token = token
        self.bindings: list[StunBinding] = []
        self._bound = bound
        self._lobby_is_local = lobby_is_local
        self._sockets = SocketSet(network, bound)
        self.relay = RelayKeeper(self._sockets)
        self._checks = Checks(secret, "host")
        self._puncher = Puncher(self._sockets, self._checks)
        self._seen_on_relay: LRUCache[Address, bool] = LRUCache(MOST_PERMISSIONS)
        self._sender_rates = TokenBuckets(TokenBucket(SENDER_RATE, SENDER_BURST))
        self._total_rate = TokenBucket(TOTAL_RATE, TOTAL_BURST)
        self._now = 0.0  # as of the last `advance`, since the lifeline's thread may read too

    def use_lobby(self, endpoints: list[Endpoint], short_code: str) -> None:
        """Tell the lobby's STUN port, now and from now on, where this match's host is."""
        servers = reflexive.one_of_each_family(endpoints)
        if servers != [binding.server for binding in self.bindings]:
            self.bindings = [StunBinding(self._sockets, server, KEEP_ALIVE) for server in servers]
        for binding in self.bindings:
            binding.forgotten = False
            binding.sign_as(short_code, self.token)

    def candidates(self) -> list[Address]:
        """Return the addresses at which a player may reach the host directly."""
        found = reflexive.reflexive_candidates(self.bindings) + self._sockets.local_candidates(
            self._lobby_is_local
        )
        found.sort(key=lambda each: not is_loopback(each.host))  # or a player here would try the others
        return list(dict.fromkeys(found))[:MOST_CANDIDATES]

    def advance(self, now: float) -> None:
        """Send the STUN and TURN packets that are due."""
        self._now = now
        for binding in self.bindings:
            binding.advance(now)
        self._puncher.advance(now)
        self.relay.advance(now)

    def getsockname(self) -> Any:
        return self._bound.getsockname()

    async def wait_readable(self) -> None:
        await self._sockets.wait_readable()

    def recvfrom(self, size: int, /) -> tuple[bytes, Any]:
        packet, sender, source = self._sockets.receive(size)
        allocation = self.relay.allocation
        if allocation is not None and source is allocation.socket:
            carried = allocation.receive(packet, self._now)
            if carried is None:
                return b"", sender
            packet, player = carried
            sender = Relayed(player.host, player.port)
        if not stun.is_stun(packet):
            return packet, sender
        if self._sender_rates.grants(sender[0], self._now) and self._total_rate.grants(self._now):
            message = stun.read_binding(packet)
            if message is not None:
                self._take(message, sender)
        return b"", sender

    def sendto(self, packet: bytes, address: Any, /) -> int:
        if not isinstance(address, Relayed):
            self._sockets.send(packet, address)
        elif self.relay.allocation is not None:
            self.relay.allocation.send(packet, Address(address.host, address.port))
        return len(packet)

    def close(self) -> None:
        if self.relay.allocation is not None:
            self.relay.allocation.release()
        self._sockets.close()

    def _take(self, message: Message, sender: Any) -> None:
        if message.message_class == Class.REQUEST:
            self._answer_check(message, sender)
        elif message.message_class == Class.INDICATION:
            player = message.attributes.get("XOR-PEER-ADDRESS")
            if player is not None and message.check_message_integrity(self.token):
                self._open_towards(candidate_at(player))
        elif (candidate := self._checks.confirmed(message)) is not None:
            self._puncher.answered(candidate)
        else:
            for binding in self.bindings:
                binding.receive(message, self._now)

    def _answer_check(self, message: Message, sender: Any) -> None:
        player = candidate_at(sender)
        answer = self._checks.answer(message, player)
        if answer is None:
            return
        self.sendto(answer, sender)
        self.relay.permit(player.host, self._now)
        if isinstance(sender, Relayed) and player not in self._seen_on_relay:
            # The relay has told where the player is now, so a direct path can be found without the lobby.
            self._seen_on_relay[player] = True
            self._open_towards(player)

    def _open_towards(self, player: Address) -> None:
        if may_probe(player, self._lobby_is_local):
            self._puncher.punch(player, self._now)
            self.relay.permit(player.host, self._now)
