"""Opens a lobby's two ports, and runs it for as long as a block lasts."""

import socket
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing
from functools import partial
from typing import NamedTuple

import trio

from protocol.formats.join_codes import Address
from protocol.host.errors import BadInput, cause_of
from protocol.host.tasks import open_background
from protocol.host.token_buckets import client_at
from runtime.lobby.metrics import LobbyMetrics
from runtime.lobby.registry import Registry
from runtime.lobby.relay import Relay
from runtime.lobby.routes import MAX_BODY, application
from runtime.lobby.stun_server import StunServer
from runtime.reporting.notices import notify
from runtime.service.http_server.connection import ServerConfig
from runtime.service.http_server.listening import listening_socket
from runtime.service.http_server.server import MOST_CONNECTIONS, HttpServer
from runtime.service.middleware import finish_response
from sim_proc.net.quic.sockets import SYSTEM_NETWORK, DatagramSocket

WANTED_DESCRIPTORS = 2 * MOST_CONNECTIONS  # with fewer, the server keeps fewer connections
MOST_TRIES = 10  # to find a port that is free for both TCP and UDP


class LobbyOptions(NamedTuple):
    """The flags of `tercet lobby`."""

    bind: Address
    stun: Address | None  # where to answer STUN, if not at `bind`
    relay: Relay | None
    behind_proxy: bool


@asynccontextmanager
async def open_lobby(options: LobbyOptions) -> AsyncIterator[str]:
    """Yield the lobby's URL once it listens. However the block ends, nothing of the lobby is left."""
    listener, bound = await trio.to_thread.run_sync(_open_ports, options)
    with listener, closing(bound):
        registry = Registry()
        metrics = LobbyMetrics(registry)
        stun = StunServer(bound, registry, metrics)
        app = application(registry, stun, metrics, options.relay)
        finish = partial(finish_response, metrics.responses)
        server = HttpServer(listener, ServerConfig(app, MAX_BODY, options.behind_proxy, client_at, finish))
        url = f"http://{Address(*listener.getsockname()[:2])}"
        async with open_background() as nursery:
            nursery.start_soon(stun.run)
            nursery.start_soon(server.run)
            relay = f"the relay at {options.relay.address}" if options.relay else "no relay"
            notify(f"the lobby is at {url}, with STUN on UDP port {stun.port} and {relay}")
            yield url


def _open_ports(options: LobbyOptions) -> tuple[socket.socket, DatagramSocket]:
    """Return the TCP socket and the UDP one, or raise BadInput."""
    tries_left = MOST_TRIES if options.stun is None and options.bind.port == 0 else 1
    while True:
        with ExitStack() as owned:
            listener = owned.enter_context(listening_socket(options.bind))
            address = options.stun or Address(*listener.getsockname()[:2])
            try:
                bound = SYSTEM_NETWORK.listen(address.resolved()[0])
            except OSError as error:
                tries_left -= 1
                if tries_left:
                    continue
                flag = "--stun" if options.stun else "--bind"
                raise BadInput(f"{flag} {address}: cannot answer STUN there: {cause_of(error)}") from None
            owned.pop_all()
            return listener, bound
