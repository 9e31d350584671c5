"""Keeps a host's match registered at a lobby, with its newest candidates, for as long as the match lasts."""

from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import NoReturn

import trio

from protocol.formats.join_codes import Address, JoinCode
from protocol.formats.short_codes import short_code_for
from protocol.host.errors import BadInput
from protocol.host.tasks import open_nursery
from protocol.lobby.client import LobbyClient
from protocol.lobby.failures import LobbyUnavailable
from protocol.lobby.messages import RENEWAL_TIME, Contact, Lease, Listing, Registration
from sim_proc.net.quic.paths import reflexive
from sim_proc.net.quic.paths.host_paths import HostPaths
from sim_proc.net.quic.sockets import Network

# All in seconds.
STEP = 0.05
LEAST_PAUSE = 0.25  # between two registrations
FIRST_RETRY, LONGEST_RETRY = 1.0, 15.0  # after a failure; the wait doubles with each
WITHDRAWING_TIME = 1.0


class Registrar:
    """Registers one match. A lobby that fails later costs a notice, and never the match."""

    def __init__(
        self,
        network: Network,
        lobby: LobbyClient,
        paths: HostPaths,
        code: JoinCode,
        listing: Callable[[], Listing],
        public: bool,
        notice: Callable[[str], None],
    ) -> None:
        """`listing` describes the match as it is now, and `notice` tells the host's user of a problem."""
        self.short_code = short_code_for(paths.token)  # until the lobby says otherwise
        self._network = network
        self._lobby = lobby
        self._paths = paths
        self._code = code
        self._listing = listing
        self._public = public
        self._notice = notice
        self._registered_state: object = None
        self._registered_at = -inf

    async def register(self) -> None:
        """Register once. Raises LobbyUnavailable."""
        paths = self._paths
        state = self._state()
        candidates = tuple(map(str, paths.candidates()))
        relayed = str(paths.relay.relayed) if paths.relay.relayed else None
        contact = Contact(self._code.fingerprint, self._code.secret, candidates, relayed)
        lease = await self._lobby.register(Registration(paths.token, contact, self._listing(), self._public))
        if self.short_code != lease.short_code:
            self._notice(f"the short code {self.short_code} is taken, so this match has {lease.short_code}")
        self.short_code = lease.short_code
        self._registered_state = state
        self._registered_at = trio.current_time()
        await self._use(lease)

    async def run(self) -> None:
        """Keep the paths open and the match registered, until cancelled."""
        async with open_nursery() as nursery:
            nursery.start_soon(self._advance_forever)
            nursery.start_soon(self._renew_forever)

    async def withdraw(self) -> None:
        """Tell the lobby that the match is over. If that fails, the lease runs out."""
        with trio.move_on_after(WITHDRAWING_TIME, shield=True), suppress(LobbyUnavailable):
            await self._lobby.withdraw(self.short_code, self._paths.token)

    def _state(self) -> object:
        """Return all that the lobby should hear of at once when it changes."""
        paths = self._paths
        return reflexive.reflexive_candidates(paths.bindings), paths.relay.relayed, self._listing()

    async def _use(self, lease: Lease) -> None:
        """Look up the servers that a lease names. If a name fails, what was known before stays in use."""
        with suppress(BadInput):
            stun_endpoints = await self._network.resolve(Address(self._lobby.host, lease.stun_port))
            self._paths.use_lobby(stun_endpoints, lease.short_code)
        if lease.relay is not None:
            with suppress(BadInput):
                endpoints = await self._network.resolve(Address.parse(lease.relay.address))
                self._paths.relay.offer(endpoints[0], lease.relay)

    async def _advance_forever(self) -> NoReturn:
        told = False
        while True:
            self._paths.advance(trio.current_time())
            if self._paths.relay.problem and not told:
                told = True
                self._notice(f"the lobby's relay {self._paths.relay.problem}; players need a direct path")
            await trio.sleep(STEP)

    async def _renew_forever(self) -> NoReturn:
        retry = FIRST_RETRY
        while True:
            await trio.sleep(LEAST_PAUSE)
            if not self._is_due():
                continue
            try:
                await self.register()
            except LobbyUnavailable as failure:
                if retry == FIRST_RETRY:
                    self._notice(f"{failure}. The match goes on, but its short code may not work for now")
                await trio.sleep(retry)
                retry = min(2 * retry, LONGEST_RETRY)
            else:
                if retry != FIRST_RETRY:
                    self._notice(f"the lobby answers again, and the short code is {self.short_code}")
                retry = FIRST_RETRY

    def _is_due(self) -> bool:
        age = trio.current_time() - self._registered_at
        is_forgotten = age >= FIRST_RETRY and any(binding.forgotten for binding in self._paths.bindings)
        return age >= RENEWAL_TIME or is_forgotten or self._state() != self._registered_state
