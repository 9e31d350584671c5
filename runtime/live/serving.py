"""`serve` and `Service`: a leaderboard that runs for as long as a block lasts."""

import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import TYPE_CHECKING, Unpack

from protocol.host.system import cores
from runtime.live import keywords
from runtime.live.event_feed import EventFeed
from runtime.live.event_stream import EventStream
from runtime.live.keywords import FileName
from runtime.live.verifying import MEMORY_LIMIT, VerifyFlags
from runtime.reporting.event_log import EventLog
from runtime.reporting.events import ServingEvent
from runtime.reporting.extras import requiring_extra
from runtime.verify.messages import VerifierConfig
from runtime.verify.pending import PendingVerifiers

if TYPE_CHECKING:
    from sim_proc.game.game import Game

# The defaults.
BIND = "127.0.0.1:8000"
TIME_LIMIT = 60.0  # seconds for one replay
RATE = 20.0  # runs a second from one client
QUEUE = 10_000  # runs that may wait


class ServeFlags(VerifyFlags, total=False):
    """The keywords of `live.serve`."""

    bind: str | None
    data: FileName | None
    seats: int | None
    seed: int | None
    rate: float | None
    queue: int | None
    behind_proxy: bool
    events: FileName | None


class Service(EventStream):
    """A server that listens at `url`, such as "http://127.0.0.1:8000". `serve` and `lobby` give one."""

    def __init__(self, url: str, feed: EventFeed) -> None:
        super().__init__(feed)
        self.url = url


def serve(game: "FileName | Game", **flags: Unpack[ServeFlags]) -> AbstractAsyncContextManager[Service]:
    """Run a leaderboard, as `tercet serve` does. Use it as `async with live.serve(game) as service`.

    The block begins once the service listens at `service.url`. `game` is as for `play`, and the keywords are
    the command's flags. `bind` is by default "127.0.0.1:8000", and the port 0 takes any that is free.
    Leaving the block gives the requests under way three seconds, and runs that have no verdict stay queued.
    """
    from protocol.formats.join_codes import Address

    launched = time.perf_counter()
    values = keywords.checked("live.serve", flags, ServeFlags)
    with requiring_extra("server", "live.serve"):
        from runtime.service.serving import ServeOptions, open_service
    options = ServeOptions(
        bind=Address.parse(values.get("bind") or BIND),
        data=values.get("data"),
        rate=values.get("rate", RATE),
        queue=values.get("queue", QUEUE),
        behind_proxy=values.get("behind_proxy", False),
    )
    config = VerifierConfig(
        game=keywords.game_name("live.serve", game),
        level=values.get("level"),
        time_limit=values.get("time_limit", TIME_LIMIT),
        memory_limit=values.get("memory_limit", MEMORY_LIMIT),
        ranks=True,
        seats=values.get("seats"),
        seed=values.get("seed"),
        full_identity=True,
    )
    keywords.check_input_file(config.level)
    verifiers = PendingVerifiers(config, values.get("jobs") or cores(), values.get("scheduler"))
    event_log = EventLog(values.get("events"), launched)
    return with_events(open_service(verifiers, options), event_log)


@asynccontextmanager
async def with_events(
    listening: AbstractAsyncContextManager[str], event_log: EventLog
) -> AsyncIterator[Service]:
    """Yield a server as a `Service`, once it listens at the URL that its block gives."""
    feed = EventFeed(event_log)
    try:
        async with listening as url:
            event_log.add(ServingEvent("listening", event_log.now(), url))
            yield Service(url, feed)
    finally:
        feed.end()
