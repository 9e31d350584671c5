"""The player's end: checks the host's candidates, chooses a path, and finds another when that one fails."""

import socket
from collections import deque
from math import inf
from typing import Any, Literal, NamedTuple

from protocol.formats.join_codes import Address
from protocol.lobby import stun
from protocol.lobby.candidates import candidate_at, is_loopback, may_probe, parse_candidate, to_probe
from protocol.lobby.messages import MOST_INTRODUCED, Contact
from protocol.lobby.stun import Message
from sim_proc.net.quic.paths import reflexive
from sim_proc.net.quic.paths.checks import Checks
from sim_proc.net.quic.paths.reflexive import StunBinding
from sim_proc.net.quic.paths.socket_set import SocketSet
from sim_proc.net.quic.sockets import Endpoint, Network

# The one address at which QUIC sees the host, whatever the path. No packet is ever sent to it.
HOST_ENDPOINT: Endpoint = socket.AF_INET, ("192.0.2.1", 1)
MOST_LEARNT = 4  # candidates that the host's own checks came from

# All in seconds.
SILENCE = 1.0  # on a path, before another is searched for
CHECK_INTERVAL, SLOW_CHECK_INTERVAL = 0.15, 1.0
FAST_SEARCH_TIME = 15.0  # after which a search goes on slowly
RELAY_AFTER = 1.0  # from the relay's first answer, in which a direct path may still answer
UPGRADE_TIME = 10.0  # on the relay, in which direct paths are still checked
SETTLING_TIME = 3.0  # for which a new path is not left for a better one, since a handshake cannot move
KEEP_ALIVE = 5.0  # between two checks of the path in use, which keep up the permission on the relay
STUN_INTERVAL = 2.0  # between two questions to the lobby, during a search


class Path(NamedTuple):
    """A way to the host that has answered a check."""

    kind: Literal["direct", "relay"]
    address: Address  # to send to
    source: Address  # of the answer, which differs if the host has several addresses


class ClientPaths:
    """Carries a player's packets over the path that works now. Call `advance` often.

    It is both a `Dialer` and the `ConnectedSocket` that it dials. A new connection must not get a new port,
    since the routers are open only for this one. So `close` does nothing, and `shut` closes the sockets.
    """

    def __init__(
        self, network: Network, contact: Contact, stun_endpoints: list[Endpoint], now: float
    ) -> None:
        self.path: Path | None = None
        self.searching_since: float | None = now
        self._sockets = SocketSet(network)
        servers = reflexive.one_of_each_family(stun_endpoints)
        self._bindings = [StunBinding(self._sockets, server, STUN_INTERVAL) for server in servers]
        self._lobby_is_local = any(is_loopback(server[0]) for server in servers)
        self._checks = Checks(contact.secret, "player")
        self._direct: list[Address] = []
        self._learnt: deque[Address] = deque(maxlen=MOST_LEARNT)
        self.relayed: Address | None = None
        self._relay_answer: tuple[Path, float] | None = None  # the first in this search, and its time
        self._now = now  # as of the last `advance`
        self._heard_at = now
        self._chosen_at = now
        self._checked_at = -inf
        self._stopped = False
        self.update(contact)

    @property
    def has_reflexive(self) -> bool:
        """Whether the lobby's STUN port has answered."""
        return bool(reflexive.reflexive_candidates(self._bindings))

    def update(self, contact: Contact) -> None:
        """Take the host's candidates, as the lobby has them now."""
        self._direct = to_probe(map(parse_candidate, contact.candidates), self._lobby_is_local)
        relayed = parse_candidate(contact.relayed) if contact.relayed else None
        self.relayed = relayed if relayed and may_probe(relayed, self._lobby_is_local) else None

    def candidates(self) -> list[Address]:
        """Return the addresses to introduce to the host. A lobby on loopback is told of no interface."""
        found = reflexive.reflexive_candidates(self._bindings)
        if not self._lobby_is_local:
            found += self._sockets.local_candidates()
        return list(dict.fromkeys(found))[:MOST_INTRODUCED]

    def advance(self, now: float) -> None:
        """Notice a silence, and send the checks that are due."""
        if self._stopped:
            return
        self._now = now
        if self.searching_since is None and now - self._heard_at > SILENCE:
            self.searching_since = now
            self._relay_answer = None
            for binding in self._bindings:
                binding.ask_now()
        if self.searching_since is not None:
            self._search(now, now - self.searching_since)
        elif self.path is not None and self.path.kind == "relay" and now - self._chosen_at < UPGRADE_TIME:
            self._check([*self._direct, *self._learnt], SLOW_CHECK_INTERVAL)
        elif self.path is not None:
            self._check([self.path.address], KEEP_ALIVE)

    def stop(self) -> None:
        """Check and search no more, since the match is over."""
        self._stopped = True
        self.searching_since = None

    def shut(self) -> None:
        self._sockets.close()

    def connect(self, _endpoint: Endpoint) -> "ClientPaths":
        return self

    def close(self) -> None:
        pass

    def getpeername(self) -> Any:
        return HOST_ENDPOINT[1]

    async def wait_readable(self) -> None:
        await self._sockets.wait_readable()

    def send(self, packet: bytes, /) -> int:
        if self.path is not None:
            self._sockets.send(packet, self.path.address)
        return len(packet)

    def recvfrom(self, size: int, /) -> tuple[bytes, Any]:
        """Return the next packet. A STUN packet is dealt with here, and is returned empty."""
        packet, sender, _ = self._sockets.receive(size)
        if stun.is_stun(packet):
            message = stun.read_binding(packet)
            if message is not None:
                self._take(message, sender)
            packet = b""
        elif self.path is not None and sender[:2] in (self.path.address, self.path.source):
            self._heard_at = self._now
            self.searching_since = None
        return packet, HOST_ENDPOINT[1]

    def _search(self, now: float, elapsed: float) -> None:
        if self._relay_answer is not None and now - self._relay_answer[1] >= RELAY_AFTER:
            self._choose(self._relay_answer[0])
            return
        for binding in self._bindings:
            binding.advance(now)
        candidates = [*self._direct, *self._learnt]
        if self.relayed is not None:
            candidates.append(self.relayed)
        self._check(candidates, CHECK_INTERVAL if elapsed < FAST_SEARCH_TIME else SLOW_CHECK_INTERVAL)

    def _check(self, candidates: list[Address], interval: float) -> None:
        if self._now - self._checked_at >= interval:
            self._checked_at = self._now
            for candidate in dict.fromkeys(candidates):
                self._sockets.send(self._checks.new(candidate), candidate)

    def _take(self, message: Message, sender: Any) -> None:
        source = candidate_at(sender)
        if (answer := self._checks.answer(message, source)) is not None:
            self._sockets.send(answer, sender)
            if source not in self._learnt and may_probe(source, self._lobby_is_local):
                self._learnt.append(source)  # a symmetric router gives the host a port that no lobby saw
        elif (candidate := self._checks.confirmed(message)) is not None:
            if candidate == self.relayed:
                self._relay_answer = self._relay_answer or (Path("relay", candidate, source), self._now)
            elif candidate in self._direct or candidate in self._learnt:
                self._consider_direct(Path("direct", candidate, source))
        else:
            for binding in self._bindings:
                binding.receive(message, self._now)

    def _consider_direct(self, path: Path) -> None:
        on_relay = self.path is not None and self.path.kind == "relay"
        if self.searching_since is not None or (on_relay and self._now - self._chosen_at >= SETTLING_TIME):
            self._choose(path)

    def _choose(self, path: Path) -> None:
        self.path = path
        self.searching_since = None
        self._heard_at = self._chosen_at = self._now
