"""Joins a host's match to a lobby: its socket, its registration, and the tasks that keep both up."""

import hmac
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from protocol.formats.join_codes import JoinCode
from protocol.host.tasks import open_background
from protocol.ipc.worker import SimWorker
from protocol.lobby.client import LobbyClient
from protocol.lobby.messages import TOKEN_BYTES, Listing, listed_text
from sim_proc.drivers.resolving import unless_stopped
from sim_proc.net.quic.identity import secret_for
from sim_proc.net.quic.paths.host_paths import HostPaths
from sim_proc.net.quic.paths.registering import Registrar
from sim_proc.net.quic.sockets import DatagramSocket, Network
from sim_proc.net.server import MatchSettings
from sim_proc.runs.run import Run


class LobbyLink:
    """A host's link to a lobby. The listener takes `socket` in place of the bound one, and closes it.

    The registration's token follows from the match key, so a restarted host has the same short code.
    """

    def __init__(
        self, worker: SimWorker, network: Network, lobby: LobbyClient, bound: DatagramSocket, match_key: bytes
    ) -> None:
        token = hmac.digest(match_key, b"tercet lobby token", "sha256")[:TOKEN_BYTES]
        self.socket = HostPaths(network, bound, secret_for(match_key), token, lobby.is_local)
        self._worker = worker
        self._network = network
        self._lobby = lobby

    @asynccontextmanager
    async def registered(
        self, code: JoinCode, run: Run, settings: MatchSettings, resumed: bool
    ) -> AsyncIterator[str]:
        """Yield the short code, and keep the match registered until the block ends.

        A new match waits for the lobby, and raises LobbyUnavailable. A resumed one has players waiting, and
        so registers in the background.
        """
        worker = self._worker
        listing = _listing_of(run, settings, worker.options.name)
        public = worker.options.public
        registrar = Registrar(self._network, self._lobby, self.socket, code, listing, public, worker.notice)
        async with self._lobby:
            if not resumed:
                await unless_stopped(worker, registrar.register)
            try:
                async with open_background() as nursery:
                    nursery.start_soon(registrar.run)
                    yield registrar.short_code
            finally:
                await registrar.withdraw()


def _listing_of(run: Run, settings: MatchSettings, name: str) -> Callable[[], Listing]:
    game, name = listed_text(run.game.name), listed_text(name)
    return lambda: Listing(game, name, len(run.store.seats), settings.seats, bool(settings.password))
