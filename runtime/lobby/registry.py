"""Holds the matches that a lobby knows, by short code, until their leases run out."""

from collections import Counter, OrderedDict
from dataclasses import dataclass
from itertools import count, islice
from math import inf
from typing import Any

from protocol.formats.short_codes import short_code_for
from protocol.lobby.messages import LEASE_TIME, MatchPage, PublicMatch, Registration

MOST_MATCHES = 20_000
MOST_MATCHES_EACH = 32  # of one client


class LobbyFull(Exception):
    """The lobby has as many matches as it may hold."""


class TooManyMatches(Exception):
    """One client has as many matches as it may have."""


@dataclass(slots=True)
class RegisteredMatch:
    """One match, as its host last described it."""

    short_code: str
    client: str  # that first registered it
    registration: Registration
    expires_at: float
    host_address: Any = None  # where the host has shown that it receives UDP, and when it last did
    host_seen_at: float = -inf


class Registry:
    """The table of matches. Its methods are told the time, in seconds, and drop what has expired by then."""

    def __init__(self) -> None:
        self._by_code: OrderedDict[str, RegisteredMatch] = OrderedDict()  # the next to expire is first
        self._by_token: dict[bytes, RegisteredMatch] = {}
        self._public: dict[str, dict[str, RegisteredMatch]] = {}  # by game, and then by short code
        self._of_client = Counter[str]()

    def register(self, registration: Registration, client: str, now: float) -> RegisteredMatch:
        """Add a match, or renew the one with the same token. Raises LobbyFull or TooManyMatches."""
        self._expire(now)
        match = self._by_token.get(registration.token) or self._add(registration, client)
        if not registration.public or registration.listing.game != match.registration.listing.game:
            self._unlist(match)
        match.registration = registration
        match.expires_at = now + LEASE_TIME
        self._by_code.move_to_end(match.short_code)
        if registration.public:
            self._public.setdefault(registration.listing.game, {})[match.short_code] = match
        return match

    def find(self, short_code: str, now: float) -> RegisteredMatch | None:
        self._expire(now)
        return self._by_code.get(short_code)

    def remove(self, match: RegisteredMatch) -> None:
        self._unlist(match)
        del self._by_code[match.short_code]
        del self._by_token[match.registration.token]
        self._of_client[match.client] -= 1
        if not self._of_client[match.client]:
            del self._of_client[match.client]

    def page(self, game: str, offset: int, limit: int, now: float) -> MatchPage:
        """Return a part of one game's public matches."""
        self._expire(now)
        listed = self._public.get(game, {})
        part = islice(listed.values(), offset, offset + limit)
        rows = tuple(PublicMatch(match.short_code, match.registration.listing) for match in part)
        return MatchPage(len(listed), rows)

    def count(self, now: float) -> int:
        self._expire(now)
        return len(self._by_code)

    def count_public(self, now: float) -> int:
        self._expire(now)
        return sum(map(len, self._public.values()))

    def _add(self, registration: Registration, client: str) -> RegisteredMatch:
        if self._of_client[client] >= MOST_MATCHES_EACH:
            raise TooManyMatches(f"one address may host {MOST_MATCHES_EACH} matches at a time")
        if len(self._by_code) >= MOST_MATCHES:
            raise LobbyFull(f"it has {MOST_MATCHES:,} matches, which is its limit")
        match = RegisteredMatch(self._free_code(registration.token), client, registration, 0.0)
        self._by_code[match.short_code] = match
        self._by_token[registration.token] = match
        self._of_client[client] += 1
        return match

    def _free_code(self, token: bytes) -> str:
        """Derive a code from the token, so that a match gets its code back from a lobby that restarted."""
        codes = (short_code_for(token, attempt) for attempt in count())
        return next(code for code in codes if code not in self._by_code)

    def _unlist(self, match: RegisteredMatch) -> None:
        game = match.registration.listing.game
        listed = self._public.get(game, {})
        if listed.pop(match.short_code, None) and not listed:
            del self._public[game]

    def _expire(self, now: float) -> None:
        while self._by_code:
            oldest = next(iter(self._by_code.values()))
            if oldest.expires_at > now:
                return
            self.remove(oldest)
