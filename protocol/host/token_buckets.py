"""Limits the rate of requests or packets with token buckets."""

from dataclasses import dataclass, replace
from functools import lru_cache
from ipaddress import IPv6Address, ip_address, ip_network

MAX_CLIENTS = 65_536


def client_at(host: str) -> str:
    """Return the client that an IP address belongs to: an IPv4 address, or an IPv6 /64, as a home has."""
    try:
        address = ip_address(host)
    except ValueError:
        return "unknown"
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or ip_network((int(address), 64), strict=False))
    return str(address)


@dataclass(slots=True)
class TokenBucket:
    """A rate limit. The bucket holds `burst` tokens, starts full, and gains `per_second` tokens a second."""

    per_second: float
    burst: float
    _spent: float = 0.0
    _spent_at: float = 0.0

    def grants(self, now: float, count: int = 1) -> bool:
        """Take `count` tokens if the bucket has them, and return whether it did. `now` is in seconds."""
        self._spent = max(0.0, self._spent - (now - self._spent_at) * self.per_second)
        self._spent_at = now
        if self._spent + count > self.burst:
            return False
        self._spent += count
        return True

    def refund(self, count: float = 1) -> None:
        """Put tokens back, as far as the bucket has room for them."""
        self._spent = max(0.0, self._spent - count)


class TokenBuckets:
    """A copy of one token bucket for each client. Those that have been quiet longest are forgotten first."""

    def __init__(self, each: TokenBucket) -> None:
        self._bucket_of = lru_cache(MAX_CLIENTS)(lambda _client: replace(each))

    def grants(self, client: str, now: float, count: int = 1) -> bool:
        """Take `count` tokens from a client's bucket if it has them, and return whether it did."""
        return self._bucket_of(client).grants(now, count)

    def refund(self, client: str, count: float = 1) -> None:
        """Put tokens back in a client's bucket."""
        self._bucket_of(client).refund(count)
