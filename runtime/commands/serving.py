"""`tercet serve` and `tercet lobby`: each runs a server of `runtime.live` until a signal to stop comes."""

import os
import signal
import threading
from contextlib import AbstractAsyncContextManager
from typing import Any

import trio

from protocol.host.signals import STOP_SIGNALS
from protocol.host.system import raise_open_file_limit
from protocol.host.tasks import open_background
from runtime.live import lobbies, serving
from runtime.reporting.extras import requiring_extra
from runtime.reporting.interrupts import SIGNAL_EXIT_BASE

STOPPING_TIME = 6.0  # seconds from a stop signal until the process exits in any case


def serve(game: str, flags: dict[str, Any]) -> int:
    """Run a leaderboard, and return the exit code."""
    with requiring_extra("server", "`tercet serve`"):
        from runtime.service.serving import WANTED_DESCRIPTORS
    return _run(serving.serve(game, **flags), WANTED_DESCRIPTORS)


def lobby(flags: dict[str, Any]) -> int:
    """Run a lobby, and return the exit code."""
    with requiring_extra("server", "`tercet lobby`"):
        from runtime.lobby.serving import WANTED_DESCRIPTORS
    return _run(lobbies.lobby(**flags), WANTED_DESCRIPTORS)


def _run(service: AbstractAsyncContextManager[serving.Service], descriptors: int) -> int:
    """Run a server that wants so many open files. Until it listens, a signal has its usual effect."""
    raise_open_file_limit(descriptors)
    early_signal = trio.run(_serve_until_signal, service)
    if early_signal is not None:
        signal.raise_signal(early_signal)
    return 0


async def _serve_until_signal(service: AbstractAsyncContextManager[serving.Service]) -> int | None:
    """Return the signal that stopped the service, if that came before it listened."""
    listening = trio.Event()

    async def run() -> None:
        async with service:
            listening.set()
            await trio.sleep_forever()

    with trio.open_signal_receiver(*STOP_SIGNALS) as signals:
        async with open_background() as nursery:
            nursery.start_soon(run)
            number = await anext(signals)
            # A slow disk or cluster must not hold up the exit, since all that matters is on disk. This is a
            # bare thread, since it must also run while trio's is blocked, and after trio has ended.
            code = 0 if listening.is_set() else SIGNAL_EXIT_BASE + number
            deadline = threading.Timer(STOPPING_TIME, os._exit, [code])
            deadline.daemon = True
            deadline.start()
    return None if listening.is_set() else number
