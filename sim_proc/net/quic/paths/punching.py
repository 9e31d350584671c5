"""Sends the few checks that open a host's router towards a player.

Anyone with the short code can name any address as their own. So each IP address has a small budget of checks,
which only an answer from that address fills up again.
"""

from protocol.formats.join_codes import Address
from protocol.host.token_buckets import TokenBucket, TokenBuckets, client_at
from sim_proc.net.quic.paths.checks import Checks
from sim_proc.net.quic.paths.socket_set import SocketSet

ADDRESS_RATE, ADDRESS_BURST = 1 / 60, 8  # unanswered checks a second, to one IP address or IPv6 /64
TOTAL_RATE, TOTAL_BURST = 20, 400  # checks a second, to all addresses together
REPEAT_AFTER = 0.3  # seconds; a check goes out twice, in case one is lost before the router


class Puncher:
    """Punches holes, within the budgets."""

    def __init__(self, sockets: SocketSet, checks: Checks) -> None:
        self._sockets = sockets
        self._checks = checks
        self._budgets = TokenBuckets(TokenBucket(ADDRESS_RATE, ADDRESS_BURST))
        self._total = TokenBucket(TOTAL_RATE, TOTAL_BURST)
        self._repeat_at: dict[Address, float] = {}

    def punch(self, candidate: Address, now: float) -> None:
        if candidate not in self._repeat_at and self._send(candidate, now):
            self._repeat_at[candidate] = now + REPEAT_AFTER

    def answered(self, candidate: Address) -> None:
        """Note that a candidate has answered a check, and so is a player's."""
        self._repeat_at.pop(candidate, None)
        self._budgets.refund(client_at(candidate.host), ADDRESS_BURST)

    def advance(self, now: float) -> None:
        for candidate in [each for each, due in self._repeat_at.items() if now >= due]:
            del self._repeat_at[candidate]
            self._send(candidate, now)

    def _send(self, candidate: Address, now: float) -> bool:
        if not (self._budgets.grants(client_at(candidate.host), now) and self._total.grants(now)):
            return False
        self._sockets.send(self._checks.new(candidate), candidate)
        return True
