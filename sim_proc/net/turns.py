"""Encodes turns in blocks. A block is a msgpack array:

    seats      a mask, with a bit for each seat that is taken
    turns      how many turns it holds
    changes    their inputs, as changes from the turn before; see runs/tapes/packing.py
    digest     of the world after them, or nil
    texts      the typed texts, each as [turn in the block, seat, text]
    profiles   a map from seats to the profiles that they get before the first turn

The last two are left out while they are empty.

A turn is the input of each seat that is taken, so it also tells who has joined or left since the last.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from sim_proc.net.limits import BLOCK_TIME, turns_in
from sim_proc.net.wire import ProtocolViolation, decode, encode
from sim_proc.runs.run import Run
from sim_proc.runs.tapes.packing import pack, unpack
from sim_proc.runs.tapes.records import Bits64, Header, ProfileData, Seat, Text
from sim_proc.step.texts import code_points, text_after
from sim_proc.store.profiles import MAX_PROFILE_BYTES
from sim_proc.store.store import Words

Turn = dict[int, Words]


class _Block(Struct, frozen=True, array_like=True):
    """Some consecutive turns that have the same seats."""

    seats: Bits64
    turns: Annotated[int, Meta(ge=1)]
    changes: bytes
    digest: Bits64 | None
    texts: list[tuple[Annotated[int, Meta(ge=0)], Seat, Text]] = []
    profiles: dict[Seat, ProfileData] = {}


class DecodedBlock(NamedTuple):
    """A block's turns, the profiles that come before them, and the digest after them, if it has one."""

    turns: list[Turn]
    profiles: dict[int, bytes]
    digest: int | None


_BLOCK = msgspec.msgpack.Decoder(_Block)


def block_of(
    turns: Sequence[Turn], before: Turn, header: Header, digest: int | None, profiles: dict[int, bytes]
) -> bytes:
    """Encode turns that all have the same seats, in order. `before` is the turn before the first."""
    seats = list(turns[0])
    width = header.words
    rows = [tuple(chain.from_iterable(turn.values())) for turn in turns]
    texts = []
    for index, turn in enumerate(turns):
        if len(rows[index]) > width * len(seats):
            rows[index] = _row(turn, seats, header)
            texts += [
                (index, seat, text_after(words, width)) for seat, words in turn.items() if words[width:]
            ]
    changes = pack(_row(before, seats, header), rows)
    fields = sum(1 << seat for seat in seats), len(turns), changes, digest
    return encode(_Block(*fields, texts, profiles) if texts or profiles else fields)


def turns_of(data: bytes, before: Turn, header: Header, most_seats: int) -> DecodedBlock:
    """Decode a block. Raises ProtocolViolation."""
    block = decode(_BLOCK, data)
    width = header.words
    if block.seats >> most_seats or block.turns > turns_in(BLOCK_TIME, header.tick_rate):
        raise ProtocolViolation("sent a block with too many seats or turns")
    seats = [seat for seat in range(most_seats) if block.seats >> seat & 1]
    rows = unpacked(_row(before, seats, header), block.turns, block.changes)
    turns = [{seat: row[at * width : (at + 1) * width] for at, seat in enumerate(seats)} for row in rows]
    for index, seat, text in block.texts:
        if index >= len(turns) or seat not in seats:
            raise ProtocolViolation("sent a text for a turn or a seat that its block lacks")
        turns[index][seat] = turns[index][seat][:width] + code_points(text)
    if not block.profiles.keys() <= set(seats):
        raise ProtocolViolation("sent a profile for a seat that its block lacks")
    return DecodedBlock(turns, block.profiles, block.digest)


def largest_block(run: Run) -> int:
    """Return the most bytes that a block of this game can take. No change takes over 6, or character 4."""
    rules = run.rules
    turns = turns_in(BLOCK_TIME, rules.tick_rate)
    for_a_seat = rules.layout.width * (2 + 6 * turns)
    if rules.layout.text_limit:
        for_a_seat += turns * (8 + 4 * rules.layout.text_limit)
    if rules.profile_kinds():
        for_a_seat += 8 + MAX_PROFILE_BYTES
    return 48 + run.game.seats * for_a_seat


def unpacked(before: Words, turns: int, changes: bytes) -> list[Words]:
    """Unpack inputs that came from the other end. Raises ProtocolViolation."""
    try:
        return unpack(before, turns, changes)
    except ValueError as error:
        raise ProtocolViolation(f"sent a malformed packet ({error})") from None


def _row(turn: Turn, seats: Sequence[int], header: Header) -> Words:
    """Return the words of these seats in one tuple, with no text. A seat that the turn lacks has zeros."""
    width = header.words
    return tuple(chain.from_iterable(turn.get(seat, (0,) * width)[:width] for seat in seats))
