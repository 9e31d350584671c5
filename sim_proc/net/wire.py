"""Defines the messages between a client and a server. Each is one msgpack value.

    client                                  server
    Hello                            ->
                                     <-     Welcome and a SnapshotMessage, or Refused
    ProfilePart, if it has a profile ->
    Loaded                           ->
    InputPacket, each tick           ~>                          (~ is a datagram)
                                     <~     Report, with blocks, 30 times a second
    TextMessage, for each typed text ->
                                     <-     TextsTaken
    SnapshotRequest, when it is lost ->
                                     <-     SnapshotMessage
                                     <-     MatchEnd
    Bye                              ->

Hello is a map. All the others are arrays of their fields, which begin with a tag unless they are datagrams.
Only Welcome names a seat: a client's inputs are for the seat of the connection that they came on.
"""

from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from protocol.ipc.options import MAX_PASSWORD
from sim_proc.game.limits import MAX_SEATS
from sim_proc.runs.tapes.records import Bits64, Header, Seat, Text

PROTOCOL_VERSION = 3

T = TypeVar("T")
Count = Annotated[int, Meta(ge=0, lt=1 << 40)]


class ProtocolViolation(Exception):
    """The other end broke the protocol. The message is written to follow a subject: "sent ..."."""


class Greeting(Struct, frozen=True):
    """The part of a Hello that is the same in every version of the protocol, as all of Refused is."""

    protocol: int


class Hello(Greeting, frozen=True):
    """A client's first message: which game it has, and its right to join."""

    header: Header
    ticket: Annotated[bytes, Meta(min_length=16, max_length=16)]  # a secret that leads back to the same seat
    password: Annotated[str, Meta(max_length=MAX_PASSWORD)]
    spectates: bool
    secret: Annotated[bytes, Meta(max_length=64)]  # of the join code
    player: Annotated[bytes, Meta(max_length=64)] = (
        b""  # an id that leads back to the player's seat in a save
    )


class _Message(Struct, frozen=True, array_like=True):
    """The base of the messages that are encoded as arrays."""


class Refused(_Message, frozen=True, tag=0):
    """Why a client is not let in, or is disconnected, in words for its player."""

    text: Annotated[str, Meta(max_length=1000)]
    mistake: bool = False  # whether the player can mend it, with another code, password or version


class Welcome(_Message, frozen=True, tag=1):
    """The server has let the client in. A spectator has no seat, and an open-ended match no last turn."""

    seat: Seat | None
    last_turn: Count | None


class SnapshotMessage(_Message, frozen=True, tag=2):
    """The server's whole world, for the client to load."""

    compressed: bytes  # see snapshots.py


class BigBlock(_Message, frozen=True, tag=3):
    """A block that is too large for a datagram."""

    number: Count
    block: bytes


class MatchEnd(_Message, frozen=True, tag=4):
    """The match has ended before `turn`, with this digest."""

    turn: Count
    digest: Bits64


class Loaded(_Message, frozen=True, tag=5):
    """The client has loaded the snapshot."""

    checksum: Bits64  # of the snapshot, so that nobody can ask for another without having read it


class SnapshotRequest(_Message, frozen=True, tag=6):
    """The client cannot go on without a snapshot. `differs` says that the cause is a desync."""

    turn: Count | None  # one that had a digest, or None for the present
    differs: bool = False


class Bye(_Message, frozen=True, tag=7):
    """The client leaves, and gives up its seat."""


class ProfilePart(_Message, frozen=True, tag=8):
    """The next bytes of the profile with which the client's player joins; see store/profiles.py."""

    data: bytes


class TextMessage(_Message, frozen=True, tag=9):
    """A text that the player has typed, for this turn or the first after it. No two have the same turn."""

    turn: Count
    text: Text


class TextsTaken(_Message, frozen=True, tag=10):
    """The client's texts that were meant for turns before this one have reached the game."""

    before: Count


class InputPacket(_Message, frozen=True):
    """A client's datagram: its inputs that are not acknowledged, and which blocks it has."""

    serial: Count
    heard: Count  # the serial of the newest report
    wanted: Count  # the first block that is missing
    beyond: Annotated[bytes, Meta(max_length=32)]  # a bit for each later block that has come
    first_turn: Count  # of the inputs for consecutive turns, which come last
    turns: Count  # how many those are
    changes: bytes  # of all the inputs, from neutral; see tapes/packing.py
    earlier: tuple[Count, ...] = ()  # for each input before those, how many turns it precedes `first_turn`


class Report(_Message, frozen=True):
    """The server's datagram: blocks, and when the client's last packet came."""

    serial: Count
    heard: Count  # the serial of the newest inputs
    heard_on: Count  # the turn that was next when they came
    held: Count  # milliseconds since then
    missed: Count  # the most that were lost in a row, since the last report
    awaited: Annotated[int, Meta(ge=0, le=MAX_SEATS)]  # players, before the match begins
    oldest: Count  # no block before this one will come
    blocks: dict[Count, bytes]  # see turns.py
    received: Count  # the turn after that of the newest input that the server has taken in


Request = Loaded | SnapshotRequest | Bye | ProfilePart | TextMessage
Answer = Refused | Welcome | SnapshotMessage | BigBlock | MatchEnd | TextsTaken

encode = msgspec.msgpack.Encoder().encode
GREETING, HELLO = msgspec.msgpack.Decoder(Greeting), msgspec.msgpack.Decoder(Hello)
INPUTS, REPORT = msgspec.msgpack.Decoder(InputPacket), msgspec.msgpack.Decoder(Report)
REQUEST: msgspec.msgpack.Decoder[Request] = msgspec.msgpack.Decoder(Request)
ANSWER: msgspec.msgpack.Decoder[Answer] = msgspec.msgpack.Decoder(Answer)


def decode(decoder: msgspec.msgpack.Decoder[T], data: bytes) -> T:
    """Decode a message from the other end. Raises ProtocolViolation."""
    try:
        return decoder.decode(data)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise ProtocolViolation(f"sent a malformed packet ({str(error)[:100]})") from None
