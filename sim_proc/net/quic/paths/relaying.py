"""Keeps a host on the relay: replaces an allocation that is lost, and remembers whom it should let in."""

from collections import OrderedDict
from contextlib import suppress
from math import inf

from protocol.formats.join_codes import Address
from protocol.lobby.messages import RelayAccess
from sim_proc.net.quic.paths.allocation import Allocation
from sim_proc.net.quic.paths.socket_set import SocketSet
from sim_proc.net.quic.sockets import Endpoint

MOST_PERMISSIONS = 256
PERMISSION_TIME = 60.0  # seconds for which a permission is renewed after its player was last heard of
ALLOCATING_TIME = 20.0  # seconds, after which the host begins again with newer credentials
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 60.0  # seconds between two allocations; it doubles with each failure


class RelayKeeper:
    """Makes an allocation as soon as it has credentials, and a new one from a new socket after a loss."""

    def __init__(self, sockets: SocketSet) -> None:
        self.allocation: Allocation | None = None
        self.problem = ""  # why the last try to allocate failed
        self._sockets = sockets
        self._offer: tuple[Endpoint, RelayAccess] | None = None
        self._players: OrderedDict[str, float] = OrderedDict()  # when each was last heard of, oldest first
        self._began_at = -inf
        self._pause = FIRST_PAUSE
        self._has_worked = False  # of the present allocation

    @property
    def relayed(self) -> Address | None:
        return self.allocation.relayed if self.allocation else None

    def offer(self, server: Endpoint, access: RelayAccess) -> None:
        """Take the lobby's newest credentials, for the next allocation."""
        self._offer = server, access

    def permit(self, host: str, now: float) -> None:
        """Let a player's IP address reach the host through the relay, for a while."""
        if ":" in host:  # the relayed address is an IPv4 one
            return
        self._players[host] = now
        self._players.move_to_end(host)
        if len(self._players) > MOST_PERMISSIONS:
            self._players.popitem(last=False)

    def advance(self, now: float) -> None:
        while self._players and now - next(iter(self._players.values())) > PERMISSION_TIME:
            self._players.popitem(last=False)
        if self.allocation is not None:
            self._drop_if_failed(self.allocation, now)
        if self.allocation is None and self._offer is not None and now - self._began_at >= self._pause:
            self._allocate(*self._offer, now)
        if self.allocation is not None:
            self.allocation.advance(now, list(self._players))

    def _allocate(self, server: Endpoint, access: RelayAccess, now: float) -> None:
        self._began_at = now
        self._pause = min(2 * self._pause, LONGEST_PAUSE)
        self._has_worked = False
        with suppress(OSError):  # there is no route just now
            self.allocation = Allocation(self._sockets.connect(server), access)

    def _drop_if_failed(self, allocation: Allocation, now: float) -> None:
        if allocation.relayed is not None:
            self._has_worked = True
            self._pause = FIRST_PAUSE
            self.problem = ""
        elif allocation.refusal is not None or now - self._began_at > ALLOCATING_TIME:
            if allocation.refusal is None:
                self.problem = "does not answer"
            elif not self._has_worked:
                self.problem = f"refuses this host, with the error {allocation.refusal}"
            self._sockets.remove(allocation.socket)
            self.allocation = None
