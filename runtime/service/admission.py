"""Decides whether a request is let in: by its client's rates, the queue's size, the disk and the token.

A refusal is an HTTPException, with a reason and when to try again.
"""

import shutil
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from hmac import compare_digest
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request

from protocol.host.files import MIB
from protocol.host.token_buckets import TokenBucket, TokenBuckets, client_at
from protocol.values.boards import MAX_UPLOAD
from runtime.service.fair_queue import FairQueue

BURST = 10  # seconds' worth of a rate that a client may use at once
READS_PER_RUN = 5  # other requests that are allowed for each run that may be sent
BYTES_PER_RUN = 64 << 10  # of tapes that may be sent or fetched for each run that may be sent
QUEUE_SHARES = 10  # a client may fill a tenth of the queue
MOST_UPLOADS = 256  # that are being stored at once
MOST_UPLOADS_EACH = 64  # of those, from one client
LEAST_FREE_DISK = 256 * MIB


def client_of(request: Request) -> str:
    """Return the client that sent a request: an IPv4 address, or an IPv6 /64, as one household has."""
    return client_at(request.client.host if request.client else "")


class Admission:
    """Applies the service's limits to each client, and checks the operator's token.

    `rate` is in runs a second for one client, `queue_limit` is in runs, and `folder` is the data folder.
    """

    def __init__(self, rate: float, queue_limit: int, token: str, folder: Path) -> None:
        self._rate = rate
        self._queue_limit = queue_limit
        self._token = token
        self._folder = folder
        self._runs = TokenBuckets(TokenBucket(rate, max(1, BURST * rate)))
        self._bytes = TokenBuckets(
            TokenBucket(rate * BYTES_PER_RUN, max(MAX_UPLOAD, BURST * rate * BYTES_PER_RUN))
        )
        self._read_rate = max(10, READS_PER_RUN * rate)
        self._reads = TokenBuckets(TokenBucket(self._read_rate, BURST * self._read_rate))
        self._uploads = Counter[str]()

    def admit_read(self, request: Request) -> None:
        """Count a request that is not an upload, or refuse it if its client is over the rate."""
        if not self._reads.grants(client_of(request), time.perf_counter()):
            raise retry_later(429, f"one client may make {self._read_rate:g} requests a second")

    def has_token(self, request: Request) -> bool:
        given = request.headers.get("Authorization", "")
        return compare_digest(given.encode("latin-1"), f"Bearer {self._token}".encode())

    def require_token(self, request: Request) -> None:
        if not self.has_token(request):
            raise HTTPException(401, "this needs the service's token", {"WWW-Authenticate": "Bearer"})

    @contextmanager
    def upload(self, client: str, queue: FairQueue) -> Iterator[None]:
        """Admit an upload or refuse it. An admitted one holds a place in the queue until the block ends."""
        if not self._runs.grants(client, time.perf_counter()):
            raise retry_later(429, f"one client may send {self._rate:g} runs a second", 1 / self._rate)
        if queue.size + self._uploads.total() >= self._queue_limit:
            raise retry_later(503, f"the queue is full, with {self._queue_limit:,} runs", 5)
        share = max(MOST_UPLOADS_EACH, self._queue_limit // QUEUE_SHARES)
        if queue.size_for(client) + self._uploads[client] >= share:
            raise retry_later(429, f"one client may have {share:,} runs waiting", 5)
        if self._uploads[client] >= MOST_UPLOADS_EACH:
            raise retry_later(429, f"one client may have {MOST_UPLOADS_EACH} uploads under way")
        if self._uploads.total() >= MOST_UPLOADS:
            raise retry_later(503, f"{MOST_UPLOADS} uploads are under way, which is the limit")
        if self.disk_is_full():
            raise retry_later(503, "the service's disk is nearly full", 60)
        self._uploads[client] += 1
        try:
            yield
        finally:
            self._uploads -= {client: 1}

    def admit_transfer(self, client: str, size: int) -> None:
        """Count the bytes of a tape that is sent or fetched, or refuse them if they pass the rate."""
        if not self._bytes.grants(client, time.perf_counter(), size):
            per_second = self._rate * BYTES_PER_RUN
            raise retry_later(
                429,
                f"one client may send or fetch {per_second / 1024:g} KiB of tapes a second",
                size / per_second,
            )

    def disk_is_full(self) -> bool:
        return shutil.disk_usage(self._folder).free < LEAST_FREE_DISK


def retry_later(code: int, reason: str, seconds: float = 1) -> HTTPException:
    """Return a refusal that says when to try again."""
    return HTTPException(code, reason, {"Retry-After": str(max(1, round(seconds)))})
