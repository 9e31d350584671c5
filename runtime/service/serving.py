"""Opens the data folder and the port, and runs the service until it is told to stop."""

import os
import secrets
import socket
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import hypercorn.trio
import trio
from hypercorn.config import Config
from hypercorn.middleware import ProxyFixMiddleware

from protocol.errors import BadInput
from protocol.files import game_folder, naming, read_text, replacing
from protocol.join_codes import Address
from protocol.system import STOP_SIGNALS, try_to_lock
from runtime.console import tell
from runtime.events import Events
from runtime.judging import judges_for
from runtime.judging.messages import Brief, Copy
from runtime.service.court import Court
from runtime.service.doorman import Doorman
from runtime.service.manners import Manners
from runtime.service.routes import application
from runtime.service.store import Store

TIME_LIMIT = 60.0  # seconds
SHORTEST_TOKEN = 16
BACKLOG = 1024
STOPPING_TIME, SENDING_TIME = 6, 60  # seconds


class Serving(NamedTuple):
    bind: str
    data: Path | None
    jobs: int
    scheduler: str | None
    rate: float
    queue: int
    behind_proxy: bool


def serve(brief: Brief, asked: Serving, events: Path | None) -> int:
    log = Events(events)
    with ExitStack() as owned:
        listener = owned.enter_context(_listener(Address.parse(asked.bind)))
        judges = owned.enter_context(closing(judges_for(brief, asked.jobs, asked.scheduler)))
        copy = judges.copy()
        folder = asked.data or game_folder("boards", copy.game)
        _claim(folder, owned)
        court = Court(owned.enter_context(closing(Store(folder / "board.sqlite", copy))), judges)
        doorman = Doorman(asked.rate, asked.queue, _token(folder), folder)
        app: Any = Manners(application(court, doorman, copy), court.metrics)
        url = f"http://{Address(*listener.getsockname()[:2])}"
        config = Config()
        config.bind, config.backlog = [f"fd://{listener.detach()}"], BACKLOG
        config.loglevel, config.include_server_header = "WARNING", False

        def announce() -> None:
            tell(f"serving {copy.game} on {url}, {_order(copy)}; its data is in {folder}")
            log.emit("listening", url=url)

        trio.run(_run, ProxyFixMiddleware(app) if asked.behind_proxy else app, config, court, announce)
    return 0


async def _run(app: Any, config: Config, court: Court, announce: Callable[[], None]) -> None:
    async def stopped(signals: AsyncIterator[int]) -> None:
        await anext(signals)
        court.release_waiters()
        # Hypercorn waits for ever on a client that does not read. All that matters is on disk.
        (deadline := threading.Timer(STOPPING_TIME, os._exit, [0])).daemon = True
        deadline.start()

    with trio.open_signal_receiver(*STOP_SIGNALS) as signals:
        async with trio.open_nursery() as judging:
            judging.start_soon(court.sit)
            async with trio.open_nursery() as http:
                await http.start(
                    partial(hypercorn.trio.serve, app, config, shutdown_trigger=partial(stopped, signals))
                )
                announce()
            judging.cancel_scope.cancel()


def _order(copy: Copy) -> str:
    if copy.board.by is None:
        return f"by the {copy.board.best} number of ticks, since no `tc.Board` names a result"
    return f"by the {copy.board.best} {copy.board.by}"


def _listener(address: Address) -> socket.socket:
    family, place = address.resolved()[0]
    listener = socket.socket(family, socket.SOCK_STREAM)
    try:
        if sys.platform != "win32":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if sys.platform == "linux":
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * SENDING_TIME)
        listener.bind(place)
        listener.listen(BACKLOG)
    except OSError as error:
        listener.close()
        raise address.cannot_listen(error) from None
    return listener


def _claim(folder: Path, owned: ExitStack) -> None:
    with naming(folder, "write"):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not try_to_lock(owned.enter_context((folder / "lock").open("ab"))):
            raise BadInput(f"{folder}: another service is using this folder")


def _token(folder: Path) -> str:
    path = folder / "token"
    if not (token := os.environ.get("TERCET_TOKEN")) and not path.exists():
        with replacing(path) as scratch:
            scratch.touch(0o600)
            scratch.write_text(secrets.token_urlsafe(24) + "\n")
    if len(given := (token or read_text(path, 1 << 20)).strip()) < SHORTEST_TOKEN or not given.isascii():
        raise BadInput(
            f"{'TERCET_TOKEN' if token else path}: a token has at least {SHORTEST_TOKEN} characters, in ASCII"
        )
    return given
