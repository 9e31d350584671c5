"""Turns a short code into a path to its host, and keeps a path for as long as the match lasts."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from math import inf
from typing import NoReturn

import trio

from protocol.formats.join_codes import Address, JoinCode
from protocol.host.errors import BadInput
from protocol.host.tasks import open_background
from protocol.lobby.client import LobbyClient
from protocol.lobby.failures import LobbyUnavailable, NoPath, UnknownCode
from protocol.lobby.messages import Introduction, MatchDetails
from sim_proc.net.quic.paths.client_paths import ClientPaths
from sim_proc.net.quic.sockets import Network
from sim_proc.net.quic.transport import LARGEST_PACKET, MOST_PACKETS

# All in seconds.
STEP = 0.05
SEARCH_TIME = 15.0  # for the first path
INTRODUCTION_INTERVAL = 1.0
PAUSE_AFTER_FAILURE = 3.0  # of the lobby


class LobbyRoute:
    """A player's way to the match that a short code names. `open_route` gives one."""

    paths: ClientPaths  # `find` makes it

    def __init__(
        self, network: Network, lobby: LobbyClient, short_code: str, nursery: trio.Nursery, owned: ExitStack
    ) -> None:
        self._network = network
        self._lobby = lobby
        self._short_code = short_code
        self._nursery = nursery
        self._owned = owned
        self._lobby_failure: Exception | None = None  # of the last introduction

    async def find(self) -> JoinCode:
        """Return the host's join code, once `paths` has a path. From then on, tasks keep one.

        Raises UnknownCode, LobbyUnavailable or NoPath.
        """
        details = await self._lobby.resolve(self._short_code)
        stun_endpoints = []
        with suppress(BadInput):  # only a proxy knows the name, and the host's own candidates may still work
            stun_endpoints = await self._network.resolve(Address(self._lobby.host, details.stun_port))
        self.paths = ClientPaths(self._network, details.contact, stun_endpoints, trio.current_time())
        self._owned.callback(self.paths.shut)
        self._nursery.start_soon(self._advance_forever)
        self._nursery.start_soon(self._introduce_forever, details)
        with trio.move_on_after(SEARCH_TIME):
            while self.paths.path is None:
                await trio.sleep(STEP / 2)
                self._read_waiting()
            return JoinCode(self.paths.path.address, details.contact.fingerprint, details.contact.secret)
        raise self._lobby_failure or NoPath(self._why_no_path(details))

    def _read_waiting(self) -> None:
        """Read the sockets, as QUIC will once it runs."""
        with suppress(BlockingIOError):
            for _ in range(MOST_PACKETS):
                self.paths.recvfrom(LARGEST_PACKET)

    async def _advance_forever(self) -> NoReturn:
        while True:
            self.paths.advance(trio.current_time())
            await trio.sleep(STEP)

    async def _introduce_forever(self, first: MatchDetails) -> NoReturn:
        """During each search, keep the host and the player told of each other's candidates."""
        paths = self.paths
        had_reflexive = False
        due_at = -inf
        while True:
            await trio.sleep(STEP)
            is_due = trio.current_time() >= due_at or paths.has_reflexive != had_reflexive
            if paths.searching_since is None or not is_due:
                continue
            had_reflexive = paths.has_reflexive
            introduction = Introduction(tuple(map(str, paths.candidates())))
            try:
                details = await self._lobby.introduce(self._short_code, introduction)
            except (LobbyUnavailable, UnknownCode) as failure:  # the known candidates may still work
                self._lobby_failure = failure
                due_at = trio.current_time() + PAUSE_AFTER_FAILURE
                continue
            self._lobby_failure = None
            due_at = trio.current_time() + INTRODUCTION_INTERVAL
            if details.contact.fingerprint == first.contact.fingerprint:  # or the code is another match's now
                paths.update(details.contact)

    def _why_no_path(self, details: MatchDetails) -> str:
        text = f"no path leads to the host of {self._short_code}"
        if not self.paths.has_reflexive:
            return (
                f"{text}: the lobby's UDP port {details.stun_port} does not answer either, "
                "so this network or the lobby's firewall blocks UDP"
            )
        if not details.has_relay:
            return (
                f"{text}, and the lobby has no relay: the routers between you let no direct path through, "
                "or the host has gone; let another player host, or forward the host's UDP port"
            )
        if self.paths.relayed is None:
            return (
                f"{text}: no direct path answers, and the host could not get an address on the lobby's relay"
            )
        return f"{text}, directly or through the relay; the host may have gone"


@asynccontextmanager
async def open_route(network: Network, url: str, short_code: str) -> AsyncIterator[LobbyRoute]:
    """Yield a route whose `find` has yet to be called. Leaving the block ends its tasks and its sockets."""
    async with network.lobby(url) as lobby:
        with ExitStack() as owned:
            async with open_background() as nursery:
                yield LobbyRoute(network, lobby, short_code, nursery, owned)
