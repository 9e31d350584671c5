"""Opens the data folder and the port, and runs the service for as long as a block lasts."""

import os
import secrets
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import trio
from filelock import FileLock, Timeout

from protocol.formats.join_codes import Address
from protocol.host.errors import BadInput
from protocol.host.files import explaining_os_errors
from protocol.host.folders import game_folder
from protocol.host.tasks import open_background
from protocol.host.text import read_secret
from protocol.host.token_buckets import client_at
from protocol.host.writing import atomic_write
from protocol.values.boards import MAX_UPLOAD
from runtime.reporting.notices import notify
from runtime.service.admission import Admission
from runtime.service.changes import ReplayLimits, location_of
from runtime.service.disk_thread import DiskThread
from runtime.service.dispatcher import Dispatcher
from runtime.service.http_server.connection import ServerConfig
from runtime.service.http_server.listening import listening_socket
from runtime.service.http_server.server import MOST_CONNECTIONS, HttpServer
from runtime.service.middleware import finish_response
from runtime.service.routes import application
from runtime.service.store import BoardStore
from runtime.verify.messages import GameIdentity
from runtime.verify.pending import PendingVerifiers

SHORTEST_TOKEN = 16
WANTED_DESCRIPTORS = 2 * MOST_CONNECTIONS  # with fewer, the server keeps fewer connections


class ServeOptions(NamedTuple):
    """The flags of `tercet serve` that concern the service, and not a single replay."""

    bind: Address
    data: Path | None  # the data folder, or None for the game's usual one
    rate: float  # runs a second from one client
    queue: int  # runs that may wait
    behind_proxy: bool


@asynccontextmanager
async def open_service(pending: PendingVerifiers, options: ServeOptions) -> AsyncIterator[str]:
    """Yield the service's URL once it listens. However the block ends, nothing of the service is left."""
    config = pending.config
    with ExitStack() as owned:
        disk_thread = owned.enter_context(closing(DiskThread()))
        listener = owned.enter_context(await disk_thread.call(listening_socket, options.bind))
        async with pending.open() as verifiers:
            game = verifiers.game
            folder = options.data or game_folder("boards", game.name)
            _lock_folder(folder, owned)
            limits = ReplayLimits(config.time_limit, config.memory_limit)
            location = location_of(config.game, config.level)
            store = await disk_thread.call(BoardStore, folder / "board.sqlite", game, limits, location)
            owned.callback(store.close)
            dispatcher = Dispatcher(store, verifiers, disk_thread)
            admission = Admission(options.rate, options.queue, await disk_thread.call(_token, folder), folder)
            app = application(dispatcher, admission, game)
            finish = partial(finish_response, dispatcher.metrics.responses)
            server_config = ServerConfig(app, MAX_UPLOAD, options.behind_proxy, client_at, finish)
            url = f"http://{Address(*listener.getsockname()[:2])}"
            async with _running(HttpServer(listener, server_config), dispatcher):
                notify(f"serving {game.name} on {url}, {_describe_order(game)}; its data is in {folder}")
                yield url


@asynccontextmanager
async def _running(server: HttpServer, dispatcher: Dispatcher) -> AsyncIterator[None]:
    """Run the server and the dispatcher beside the block, and answer the requests under way after it."""

    async def serve() -> None:
        with trio.CancelScope(shield=True):  # it returns by itself, soon after `stop`
            await server.run()

    async with open_background() as nursery:
        nursery.start_soon(dispatcher.run)
        nursery.start_soon(serve)
        try:
            yield
        finally:
            server.stop()
            dispatcher.release_waiters()


def _describe_order(game: GameIdentity) -> str:
    if game.board.best is None:
        return (
            "by the shortest time, and only results with no keys but won, ticks and seconds, "
            "since no `tc.Board` states an order"
        )
    return f"by the {game.board.best} {game.board.by or 'number of ticks'}"


def _lock_folder(folder: Path, owned: ExitStack) -> None:
    """Make the data folder, and keep other services out of it until `owned` is closed."""
    with explaining_os_errors(folder, "write"):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            owned.enter_context(FileLock(folder / "lock", timeout=0))
        except Timeout:
            raise BadInput(f"{folder}: another service is using this folder; give another --data") from None


def _token(folder: Path) -> str:
    """Return the operator's token: TERCET_TOKEN, or else the folder's file `token`, made on first use."""
    source = "TERCET_TOKEN"
    token = os.environ.get(source)
    if not token:
        path = folder / "token"
        if not path.exists():
            with atomic_write(path) as scratch:
                scratch.touch(0o600)
                scratch.write_text(secrets.token_urlsafe(24) + "\n")
        source = str(path)
        token = read_secret(path, 1 << 20)
    token = token.strip()
    if len(token) < SHORTEST_TOKEN or not token.isascii():
        raise BadInput(f"{source}: a token has at least {SHORTEST_TOKEN} characters, in ASCII")
    return token
