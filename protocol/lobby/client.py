"""Makes the HTTP requests of a host, a player or a menu to a lobby."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import httpx
import msgspec
import trio

from protocol.formats.short_codes import parse_short_code
from protocol.host.errors import BadInput
from protocol.leaderboard.connections import NETWORK_ERRORS, describe_error, exchange, new_client
from protocol.leaderboard.failures import Unavailable
from protocol.lobby import messages
from protocol.lobby.candidates import is_loopback
from protocol.lobby.failures import LobbyUnavailable, UnknownCode
from protocol.lobby.messages import Introduction, Lease, MatchDetails, MatchPage, Problem, Registration
from protocol.values.service_urls import basic_authorization, service_url, without_password

LONGEST_EXCHANGE = 8.0  # seconds for a request and its whole answer
LARGEST_ANSWER = 256 << 10  # bytes

_T = TypeVar("_T")


async def open_http(url: httpx.URL) -> httpx.AsyncClient:
    """Return an HTTP client for a URL, which uses the proxy that the environment names."""
    return await trio.to_thread.run_sync(new_client, url, abandon_on_cancel=True)


class LobbyClient(trio.abc.AsyncResource):
    """A client for one lobby, to be used with `async with`, by one task at a time.

    Each call makes one request, and raises LobbyUnavailable if that fails. No redirect is followed, so no
    server is contacted but the one in the URL.
    """

    def __init__(
        self, url: str, open_http: Callable[[httpx.URL], Awaitable[httpx.AsyncClient]] = open_http
    ) -> None:
        """Raises BadInput if the URL is malformed."""
        checked = service_url(url, "the lobby's address")
        self.url = without_password(checked)
        try:
            self.host = httpx.URL(self.url).host
        except (httpx.InvalidURL, UnicodeError) as error:
            raise BadInput(f"the lobby's address: {self.url} is no URL: {error}") from None
        self.is_local = self.host == "localhost" or is_loopback(self.host)
        self._authorization = basic_authorization(checked)
        self._open_http = open_http
        self._http: httpx.AsyncClient | None = None

    async def aclose(self) -> None:
        if self._http is not None:
            with trio.CancelScope(shield=True):
                await self._http.aclose()

    async def public_matches(self, game: str, offset: int = 0) -> MatchPage:
        """Return up to 100 of the public matches of the game with this name."""
        query = httpx.QueryParams(game=messages.listed_text(game), offset=offset)
        return self._read(*await self._ask("GET", f"matches?{query}"), MatchPage)

    async def resolve(self, short_code: str) -> MatchDetails:
        """Return what a typed short code stands for. Raises UnknownCode, or BadInput if it is malformed."""
        short_code = parse_short_code(short_code)
        return self._details(short_code, *await self._ask("GET", f"matches/{short_code}"))

    async def introduce(self, short_code: str, introduction: Introduction) -> MatchDetails:
        """Have the lobby pass a player's candidates to the host, and return the match as it is now."""
        path = f"matches/{short_code}/introductions"
        return self._details(short_code, *await self._ask("POST", path, introduction))

    async def register(self, registration: Registration) -> Lease:
        """Register a match, or renew its lease."""
        return self._read(*await self._ask("POST", "matches", registration), Lease)

    async def withdraw(self, short_code: str, token: bytes) -> None:
        """Tell the lobby that a match is over."""
        await self._ask("DELETE", f"matches/{short_code}", headers={messages.TOKEN_HEADER: token.hex()})

    async def _ask(
        self, method: str, path: str, body: object = None, headers: dict[str, str] | None = None
    ) -> tuple[int, bytes]:
        # A kept connection would be dead after a change of address, which is when the lobby is needed.
        headers = {"Accept-Encoding": "identity", "Connection": "close", **(headers or {})}
        if self._authorization:
            headers["Authorization"] = self._authorization
        content = None
        if body is not None:
            content = msgspec.json.encode(body)
            headers["Content-Type"] = "application/json"
        try:
            with trio.fail_after(LONGEST_EXCHANGE):
                self._http = self._http or await self._open_http(httpx.URL(self.url))
                request = self._http.build_request(
                    method, f"{self.url}/{path}", content=content, headers=headers
                )
                response, answer = await exchange(self._http, request, LARGEST_ANSWER)
        except (Unavailable, *NETWORK_ERRORS) as error:
            raise LobbyUnavailable(
                f"the lobby at {self.url} cannot be reached: {describe_error(error)}"
            ) from None
        return response.status_code, answer

    def _details(self, short_code: str, status: int, body: bytes) -> MatchDetails:
        if status == 404 and _reason_in(body) == messages.NO_SUCH_MATCH:
            raise UnknownCode(
                f"the lobby at {self.url} knows no match with the code {short_code}; "
                "the code is mistyped, or has expired because its match is over"
            )
        return self._read(status, body, MatchDetails)

    def _read(self, status: int, body: bytes, shape: type[_T]) -> _T:
        if status == 200:
            try:
                return messages.decode(body, shape)
            except ValueError:
                pass
        elif status != 404 and (reason := _reason_in(body)):
            raise LobbyUnavailable(f"the lobby at {self.url} refuses the request: {reason}")
        elif status >= 500:  # a proxy says this for the lobby behind it
            raise LobbyUnavailable(f"the lobby at {self.url} cannot be reached: its server answers {status}")
        raise LobbyUnavailable(f"{self.url} does not answer as a lobby does (status {status}); check the URL")


def _reason_in(body: bytes) -> str:
    """Return the reason that a lobby gives for a refusal, made safe to print, or nothing."""
    try:
        reason = messages.decode(body, Problem).reason
    except ValueError:
        return ""
    return "".join(filter(str.isprintable, reason[:300]))
