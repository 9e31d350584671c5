"""Handles a lobby's HTTP requests. `protocol/lobby/messages.py` lists the routes and their bodies."""

import time
from hmac import compare_digest
from typing import Annotated, TypeVar

import msgspec
import trio
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from protocol.formats.short_codes import parse_short_code
from protocol.host.errors import BadInput
from protocol.host.token_buckets import TokenBucket, TokenBuckets
from protocol.lobby import messages
from protocol.lobby.candidates import parse_candidate
from protocol.lobby.messages import Introduction, Lease, MatchDetails, Registration
from runtime.lobby.metrics import LobbyMetrics
from runtime.lobby.registry import MOST_MATCHES, LobbyFull, RegisteredMatch, Registry, TooManyMatches
from runtime.lobby.relay import Relay
from runtime.lobby.stun_server import StunServer
from runtime.service.admission import client_of, retry_later
from runtime.service.json_responses import json_response, refusal_as_json

MAX_BODY = 4096  # bytes
REQUEST_RATE, REQUEST_BURST = 20, 200  # of one client, a second
GUESS_RATE, GUESS_BURST = 0.1, 30  # unknown codes of one client, a second

_T = TypeVar("_T")


class _ListQuery(msgspec.Struct):
    game: str
    offset: Annotated[int, msgspec.Meta(ge=0, le=MOST_MATCHES)] = 0
    limit: Annotated[int, msgspec.Meta(ge=1, le=messages.LONGEST_PAGE)] = messages.LONGEST_PAGE


def application(
    registry: Registry, stun: StunServer, metrics: LobbyMetrics, relay: Relay | None
) -> Starlette:
    """Return the lobby as an ASGI application."""
    handlers = _Handlers(registry, stun, metrics, relay)
    routes = [
        Route("/matches", handlers.register, methods=["POST"]),
        Route("/matches", handlers.public_matches, methods=["GET"]),
        Route("/matches/{code}", handlers.resolve, methods=["GET"]),
        Route("/matches/{code}", handlers.withdraw, methods=["DELETE"]),
        Route("/matches/{code}/introductions", handlers.introduce, methods=["POST"]),
        Route("/health", handlers.health, methods=["GET"]),
        Route("/metrics", handlers.metrics, methods=["GET"]),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: refusal_as_json})


class _Handlers:
    """The routes' handlers, and each client's rate limits."""

    def __init__(
        self, registry: Registry, stun: StunServer, metrics: LobbyMetrics, relay: Relay | None
    ) -> None:
        self._registry = registry
        self._stun = stun
        self._metrics = metrics
        self._relay = relay
        self._requests = TokenBuckets(TokenBucket(REQUEST_RATE, REQUEST_BURST))
        self._guesses = TokenBuckets(TokenBucket(GUESS_RATE, GUESS_BURST))

    async def register(self, request: Request) -> Response:
        client = self._admit(request)
        registration = await _body(request, Registration)
        try:
            match = self._registry.register(registration, client, trio.current_time())
        except TooManyMatches as error:
            raise retry_later(429, str(error), messages.LEASE_TIME) from None
        except LobbyFull as error:
            raise retry_later(503, str(error), messages.LEASE_TIME) from None
        access = self._relay.access_for(match.short_code, time.time()) if self._relay else None
        return json_response(Lease(match.short_code, self._stun.port, access))

    async def withdraw(self, request: Request) -> Response:
        match = self._match(request)
        given = request.headers.get(messages.TOKEN_HEADER, "").encode("latin-1")
        if not compare_digest(given, match.registration.token.hex().encode()):
            raise HTTPException(403, "only its host may withdraw a match")
        self._registry.remove(match)
        return json_response({})

    async def public_matches(self, request: Request) -> Response:
        self._admit(request)
        try:
            query = msgspec.convert(dict(request.query_params), _ListQuery, strict=False)
        except msgspec.ValidationError as error:
            raise HTTPException(400, f"the query is wrong: {error}"[:300]) from None
        return json_response(self._registry.page(query.game, query.offset, query.limit, trio.current_time()))

    async def resolve(self, request: Request) -> Response:
        return self._details(self._match(request))

    async def introduce(self, request: Request) -> Response:
        match = self._match(request)
        introduction = await _body(request, Introduction)
        self._stun.introduce(match, map(parse_candidate, introduction.candidates), trio.current_time())
        self._metrics.introductions.inc()
        return self._details(match)

    async def health(self, request: Request) -> Response:
        self._admit(request)
        matches = self._registry.count(trio.current_time())
        has_room = matches < MOST_MATCHES
        return json_response({"ok": has_room, "matches": matches}, 200 if has_room else 503)

    async def metrics(self, request: Request) -> Response:
        self._admit(request)
        return Response(generate_latest(self._metrics.registry), media_type=CONTENT_TYPE_LATEST)

    def _admit(self, request: Request) -> str:
        """Count a request and return its client, or refuse it if the client is over the rate."""
        client = client_of(request)
        if not self._requests.grants(client, trio.current_time()):
            raise retry_later(429, f"one address may make {REQUEST_RATE} requests a second")
        self._stun.expect(client)
        return client

    def _match(self, request: Request) -> RegisteredMatch:
        """Admit a request, and return the match that its path names.

        A client that has guessed too often is refused a right code too, or it could go on guessing.
        """
        client = self._admit(request)
        now = trio.current_time()
        if not self._guesses.grants(client, now):
            raise retry_later(429, "this address has tried too many unknown codes; wait a minute", 60)
        try:
            match = self._registry.find(parse_short_code(request.path_params["code"]), now)
        except BadInput:
            match = None
        if match is None:
            raise HTTPException(404, messages.NO_SUCH_MATCH)
        self._guesses.refund(client)
        return match

    def _details(self, match: RegisteredMatch) -> Response:
        contact, listing = match.registration.contact, match.registration.listing
        return json_response(MatchDetails(contact, listing, self._stun.port, self._relay is not None))


async def _body(request: Request, shape: type[_T]) -> _T:
    try:
        return messages.decode(await request.body(), shape)
    except ValueError as error:
        raise HTTPException(400, f"the body is wrong: {error}"[:300]) from None
