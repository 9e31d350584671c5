"""The JSON bodies of a lobby's routes, and the limits and times on which both sides rely.

    POST   /matches                      Registration -> Lease
    DELETE /matches/CODE                 with the registration's token, in hex, in the header Tercet-Token
    GET    /matches?game=&offset=&limit= -> MatchPage
    GET    /matches/CODE                 -> MatchDetails
    POST   /matches/CODE/introductions   Introduction -> MatchDetails

Each struct checks itself as it is decoded, since neither side trusts the other. Bytes are in base 64.
"""

from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from protocol.formats.join_codes import FINGERPRINT_BYTES, SECRET_BYTES, Address
from protocol.host.errors import BadInput
from protocol.lobby.candidates import parse_candidate

LEASE_TIME = 90.0  # seconds for which a lobby keeps a match that is not registered again
RENEWAL_TIME = 30.0  # seconds between a host's registrations
TOKEN_BYTES = 16
TOKEN_HEADER = "Tercet-Token"
LONGEST_TEXT = 64  # characters of a name
MOST_CANDIDATES = 8  # of a host
MOST_INTRODUCED = 4  # candidates of a player
LONGEST_PAGE = 100  # matches
NO_SUCH_MATCH = "there is no such match"  # the reason of a 404, as against that of a wrong URL

_T = TypeVar("_T")
_Text = Annotated[str, Meta(max_length=LONGEST_TEXT)]
_Count = Annotated[int, Meta(ge=0, le=1 << 16)]
_Port = Annotated[int, Meta(ge=1, le=65535)]
_Candidate = Annotated[str, Meta(max_length=64)]
_Credential = Annotated[str, Meta(pattern=r"\A[!-~]{1,128}\Z")]
_ShortCode = Annotated[str, Meta(pattern=r"\A[0-9A-Z]{3}-[0-9A-Z]{3}\Z")]


def listed_text(text: str) -> str:
    """Return a name as a listing may hold it: cut to length, and with no control characters."""
    return "".join(letter if letter.isprintable() else " " for letter in text[:LONGEST_TEXT])


class Listing(Struct, frozen=True):
    """What the public list says of a match. The host chose all of it, so show its texts only as text."""

    game: _Text  # the game's name
    name: _Text  # what the host calls the match, or nothing
    players: _Count
    seats: _Count
    has_password: bool

    def __post_init__(self) -> None:
        if not (self.game + self.name).isprintable():
            raise ValueError("a name may have no control characters")


class Contact(Struct, frozen=True):
    """The two halves of a join code's key, and the host's candidates, each as IP:PORT."""

    fingerprint: Annotated[bytes, Meta(min_length=FINGERPRINT_BYTES, max_length=FINGERPRINT_BYTES)]
    secret: Annotated[bytes, Meta(min_length=SECRET_BYTES, max_length=SECRET_BYTES)]
    candidates: Annotated[tuple[_Candidate, ...], Meta(max_length=MOST_CANDIDATES)]
    relayed: _Candidate | None = None  # the host's address on the relay

    def __post_init__(self) -> None:
        for candidate in self.candidates:
            parse_candidate(candidate)
        if self.relayed is not None:
            parse_candidate(self.relayed)

    def __repr__(self) -> str:
        return f"<Contact at {', '.join(self.candidates)}>"  # the secret stays out of logs


class Registration(Struct, frozen=True):
    """A host's request to be known at a lobby. The same `token` gets the same short code again."""

    token: Annotated[bytes, Meta(min_length=TOKEN_BYTES, max_length=TOKEN_BYTES)]  # known to no player
    contact: Contact
    listing: Listing
    public: bool = False


class RelayAccess(Struct, frozen=True):
    """A TURN server's HOST:PORT, and short-lived credentials for it."""

    address: Annotated[str, Meta(max_length=260)]
    username: _Credential
    password: _Credential

    def __post_init__(self) -> None:
        try:
            Address.parse(self.address)
        except BadInput:
            raise ValueError("expected the relay's HOST:PORT") from None


class Lease(Struct, frozen=True):
    """A lobby's answer to a registration. The lobby answers STUN at its own host, on `stun_port`."""

    short_code: _ShortCode
    stun_port: _Port
    relay: RelayAccess | None = None


class Introduction(Struct, frozen=True):
    """A player's candidates, towards which the host is asked to open its router."""

    candidates: Annotated[tuple[_Candidate, ...], Meta(max_length=MOST_INTRODUCED)]

    def __post_init__(self) -> None:
        for candidate in self.candidates:
            parse_candidate(candidate)


class MatchDetails(Struct, frozen=True):
    """All that a short code stands for."""

    contact: Contact
    listing: Listing
    stun_port: _Port
    has_relay: bool  # whether the lobby has a relay at all


class PublicMatch(Struct, frozen=True):
    """One row of the public list."""

    short_code: _ShortCode
    listing: Listing


class MatchPage(Struct, frozen=True):
    """A part of the public list, the oldest match first. `total` counts the whole list."""

    total: Annotated[int, Meta(ge=0)]
    matches: Annotated[tuple[PublicMatch, ...], Meta(max_length=LONGEST_PAGE)]


class Problem(Struct, frozen=True):
    """The body of a refusal."""

    reason: str


def decode(body: bytes, shape: type[_T]) -> _T:
    """Return the message in a body. Raises ValueError, which says what is wrong."""
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from None
