"""Wraps every response: with safe headers, and after reading what is left of a refused upload.

Hypercorn stalls on a body that nobody reads, and a client that is still writing may never see the answer.
"""

import trio
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from protocol.boards import MAX_UPLOAD
from runtime.service.metrics import Metrics

MOST_DISCARDED, DISCARDING_TIME = 8 * MAX_UPLOAD, 2.0  # bytes and seconds, before the answer goes anyway
HEADERS = [
    (b"content-security-policy", b"default-src 'none'; style-src 'unsafe-inline'; img-src data:"),
    (b"x-content-type-options", b"nosniff"),
]


class Manners:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        more = True

        async def noting() -> Message:
            nonlocal more
            more = (message := await receive()).get("more_body", False)
            return message

        async def discard(most: float) -> None:
            while more and most > 0:
                most -= len((await noting()).get("body", b""))

        async def polite(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._metrics.responses.labels(message["status"]).inc()
                with trio.move_on_after(DISCARDING_TIME):
                    await discard(MOST_DISCARDED)
                message["headers"] = [*message["headers"], *HEADERS, *[(b"connection", b"close")] * more]
            if not more:
                return await send(message)
            async with trio.open_nursery() as meanwhile:
                meanwhile.start_soon(discard, float("inf"))
                await send(message)
                meanwhile.cancel_scope.cancel()

        await self._app(scope, noting, polite)
