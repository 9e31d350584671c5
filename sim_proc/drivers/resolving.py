"""Waits for a name server or a lobby, without keeping a worker from stopping."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from protocol.formats.join_codes import Address
from protocol.host.tasks import open_background
from protocol.ipc.stopping import wait_for_stop
from protocol.ipc.worker import SimWorker
from sim_proc.net.quic.sockets import Endpoint, Network

_T = TypeVar("_T")


async def unless_stopped(worker: SimWorker, wait: Callable[[], Awaitable[_T]]) -> _T | None:
    """Return what `wait` returns, or None if the worker is stopped first."""
    async with open_background() as nursery:

        async def cancel_at_stop() -> None:
            await wait_for_stop(worker)
            nursery.cancel_scope.cancel()

        nursery.start_soon(cancel_at_stop)
        return await wait()
    return None


async def resolve_unless_stopped(worker: SimWorker, network: Network, address: Address) -> list[Endpoint]:
    """Return the address's endpoints, or none if the worker is stopped first. Raises BadInput."""
    return await unless_stopped(worker, partial(network.resolve, address)) or []
