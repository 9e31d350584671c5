"""Handles the requests to each route that `api.py` declares."""

import sqlite3
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from protocol.host.errors import BadInput
from protocol.leaderboard.player_keys import download, signer, submission
from protocol.values.boards import Entry, player_name
from runtime.service import api
from runtime.service.admission import Admission, client_of
from runtime.service.dispatcher import Dispatcher
from runtime.service.json_responses import json_response, refusal_as_json
from runtime.service.names import NameRefused
from runtime.service.page import page_of
from runtime.service.store import id_of
from runtime.verify.messages import GameIdentity


def application(dispatcher: Dispatcher, admission: Admission, game: GameIdentity) -> Starlette:
    """Return the service as an ASGI application."""
    handlers = _Handlers(dispatcher, admission, game)
    routes = [Route(each.path, handlers.endpoint(each), methods=[each.method]) for each in api.OPERATIONS]
    return Starlette(routes=routes, exception_handlers={HTTPException: refusal_as_json})


class _Handlers:
    """The routes' handlers. Each is named by an `api.Operation`, and takes a request and its parsed query."""

    def __init__(self, dispatcher: Dispatcher, admission: Admission, game: GameIdentity) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._admission = admission
        self._game = game
        self._openapi = api.openapi(game.name)

    def endpoint(self, operation: api.Operation) -> Callable[[Request], Awaitable[Response]]:
        """Return a route's handler, wrapped so that it admits and parses a request, and refuses errors."""
        handler: Callable[[Request, Any], Awaitable[Response]] = getattr(self, operation.name)

        async def endpoint(request: Request) -> Response:
            if operation.method != "POST":
                self._admission.admit_read(request)
            if operation.access == "token":
                self._admission.require_token(request)
            try:
                query = msgspec.convert(dict(request.query_params), operation.query, strict=False)
                return await handler(request, query)
            except msgspec.ValidationError as error:
                cause, _, parameter = str(error).lower().replace("`", "").partition(" - at $.")
                raise HTTPException(400, f"{parameter}: {cause}"[:300]) from None
            except BadInput as error:
                raise HTTPException(400, str(error)[:300]) from None
            except NameRefused as error:
                raise HTTPException(403, str(error)) from None
            except sqlite3.Error as error:
                raise HTTPException(503, f"the database fails: {error}", {"Retry-After": "5"}) from None

        return endpoint

    async def submit(self, request: Request, query: api.SubmitQuery) -> Response:
        client = client_of(request)
        with self._admission.upload(client, self._dispatcher.queue):
            name = player_name(query.name)
            tape = await _body(request)
            self._admission.admit_transfer(client, len(tape))
            player = _signer(request, submission(tape, query.name))
            await self._dispatcher.submit(client, tape, name, player)
        run = id_of(tape)
        del tape  # it may be large, and the wait long
        await self._dispatcher.wait_for(run, query.wait)
        entry = await self._entry(run)
        return json_response(entry, 202 if entry.status == "queued" else 200)

    async def verdict(self, request: Request, query: api.WaitQuery) -> Response:
        run = request.path_params["id"]
        await self._dispatcher.wait_for(run, query.wait)
        return json_response(await self._entry(run))

    async def tape(self, request: Request, _query: api.NoQuery) -> Response:
        entry = await self._entry(request.path_params["id"])
        await self._require_access(request, entry)
        if (tape := await self._dispatcher.call_store(self._store.tape, entry.id)) is None:
            raise HTTPException(404, "the tape of this run was not kept")
        self._admission.admit_transfer(client_of(request), len(tape))
        return Response(
            tape,
            media_type=api.TAPE,
            headers={
                "Content-Disposition": f'attachment; filename="{entry.id}.tape"',
                "Cache-Control": "no-store",
            },
        )

    async def remove(self, request: Request, query: api.RemoveQuery) -> Response:
        run = request.path_params["id"]
        entry = await self._entry(run)
        if entry.status == "queued":  # only its replay finds the identity by which its copies are kept out
            raise HTTPException(409, "the run is still queued; remove it once it has its verdict")
        await self._dispatcher.call_store(self._store.remove, run, query.erase_name)
        return json_response(await self._entry(run))

    async def inspect(self, _request: Request, query: api.StatusQuery) -> Response:
        total, entries = await self._dispatcher.call_store(
            self._store.page, query.status, query.offset, query.limit
        )
        return json_response(api.Page(total, query.offset, entries))

    async def leaderboard(self, _request: Request, query: api.PageQuery) -> Response:
        return json_response(await self._leaderboard(query))

    async def page(self, _request: Request, query: api.PageQuery) -> Response:
        leaderboard = await self._leaderboard(query)
        return HTMLResponse(page_of(leaderboard, self._game.board, query.limit))

    async def health(self, _request: Request, _query: api.NoQuery) -> Response:
        """Say whether runs can be stored and verified.

        The details of a failure name files and workers, so they go only to the service's own output.
        """
        reason = None
        if self._admission.disk_is_full():
            reason = "the disk is nearly full"
        elif not self._dispatcher.can_verify:
            reason = "no run can be verified"
        health = api.Health(ok=reason is None, queued=self._dispatcher.queue.size, reason=reason)
        return json_response(health, 200 if health.ok else 503)

    async def metrics(self, _request: Request, _query: api.NoQuery) -> Response:
        return Response(generate_latest(self._dispatcher.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    async def openapi(self, _request: Request, _query: api.NoQuery) -> Response:
        return json_response(self._openapi)

    async def _entry(self, run: str) -> Entry:
        """Return a run's entry, or refuse the request with 404."""
        if (entry := await self._dispatcher.call_store(self._store.entry, run)) is None:
            raise HTTPException(404, "there is no such run")
        return entry

    async def _leaderboard(self, query: api.PageQuery) -> api.Leaderboard:
        total, entries = await self._dispatcher.call_store(self._store.standings, query.offset, query.limit)
        board = self._game.board
        return api.Leaderboard(
            total,
            query.offset,
            entries,
            game=self._game.name,
            by=board.by,
            best=board.best or "lowest",
            seats=board.seats,
            seed=board.seed,
            tick_rate=self._game.tick_rate,
            public_tapes=board.public_tapes,
            provisional=self._store.count_due(),
        )

    async def _require_access(self, request: Request, entry: Entry) -> None:
        """Refuse a tape that is not public to all but its player and the token's holder."""
        if self._admission.has_token(request) or (self._game.board.public_tapes and entry.status == "ranked"):
            return
        player = _signer(request, download(entry.id))
        if player is None:
            reason = "this tape needs its player's signature, or the service's token"
            raise HTTPException(401, reason, {"WWW-Authenticate": "Bearer"})
        if entry.status == "duplicate" or not await self._dispatcher.call_store(
            self._store.is_sent_by, entry.id, player
        ):
            raise HTTPException(403, "this tape is not yours")


def _signer(request: Request, statement: bytes) -> bytes | None:
    """Return the key that signed the statement, or None if unsigned. Refuse a wrong signature with 401."""
    try:
        return signer(request.headers, statement)
    except BadInput as error:
        raise HTTPException(401, str(error), {"WWW-Authenticate": "Tercet-Signature"}) from None


async def _body(request: Request) -> bytes:
    """Return an upload, which the server has already read whole and within its limits."""
    body = b"".join([part async for part in request.stream()])  # `request.body()` would keep a copy
    if not body:
        raise HTTPException(400, "the body is empty; it should be the bytes of a tape")
    return body
