"""Defines the tape format.

    MAGIC, then msgpack values one after another:
    version    a whole number
    header     a map: a `Header`
    records    arrays, each beginning with its tag: see the classes below

Joins, leaves and profiles come between ticks. A block of inputs covers the seats that are taken, in order,
and the texts that were typed on its first tick stand just before it. A tape is appended to as the game runs,
so one that is cut short reads as far as its last whole record.

Version 1 had no texts or profiles, and at most 16 seats of 128 words. So it reads as version 2.
"""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from protocol.host.files import MIB
from protocol.host.overwriting import refuse_to_clobber
from protocol.values.results import Result
from sim_proc.game.limits import MAX_BLOCK_TICKS, MAX_SEATS, MAX_TICK_RATE
from sim_proc.step.inputs import MAX_WORDS
from sim_proc.step.texts import MAX_TEXT
from sim_proc.store.profiles import MAX_PROFILE_BYTES

MAGIC = b"TERCET TAPE\n"
TAPE_VERSION = 2
FIRST_TAPE_VERSION = 1

MAX_BYTES = 256 * MIB
MAX_RECORD_BYTES = 8 * MIB
MAX_BLOCK_WORDS = MAX_BLOCK_TICKS * 16 * 128  # over all its ticks and seats, so that a block fits in a record
MAX_TICKS = 10_000_000

Bits64 = Annotated[int, Meta(ge=0)]
Name = Annotated[str, Meta(max_length=256)]
Seat = Annotated[int, Meta(ge=0, lt=MAX_SEATS)]
Text = Annotated[str, Meta(min_length=1, max_length=MAX_TEXT)]
ProfileData = Annotated[bytes, Meta(max_length=MAX_PROFILE_BYTES)]  # see store/profiles.py


class Header(Struct, frozen=True):
    """What a run was played with: the game, the level, the seed and the size of an input."""

    rules: int  # the version of the engine's rules
    game: Name
    game_fingerprint: Bits64
    level: Name | None  # a file's name, or None for the game's own level
    level_fingerprint: Bits64
    seed: Bits64
    tick_rate: Annotated[int, Meta(ge=1, le=MAX_TICK_RATE)]
    words: Annotated[int, Meta(ge=0, le=MAX_WORDS)]  # in one seat's input


class _Record(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """The base of the records. Each is stored as an array of its tag and its fields."""


class InputBlock(_Record, frozen=True, tag=0):
    """The inputs of all taken seats for some consecutive ticks."""

    ticks: Annotated[int, Meta(ge=1, le=MAX_BLOCK_TICKS)]
    changes: bytes  # see packing.py


class Checkpoint(_Record, frozen=True, tag=1):
    """The world's digest after all the records before this one."""

    digest: Bits64


class Join(_Record, frozen=True, tag=2):
    """A player takes a seat."""

    seat: Seat


class Leave(_Record, frozen=True, tag=3):
    """A player gives up a seat."""

    seat: Seat


class End(_Record, frozen=True, tag=4):
    """The last record of a complete tape, with the final digest and the game's result."""

    digest: Bits64
    result: Result | None


class Unverifiable(_Record, frozen=True, tag=5):
    """Marks a run that no replay can reproduce, such as one whose game was edited halfway."""

    reason: Name


class NewLevel(_Record, frozen=True, tag=6):
    """Names the level that the last tick led to.

    A replay gets there by itself, and needs this record only to explain a divergence.
    """

    name: Name
    fingerprint: Bits64


class TypedText(_Record, frozen=True, tag=7):
    """What a player entered, for the first tick of the block that follows."""

    seat: Seat
    text: Text


class SetProfile(_Record, frozen=True, tag=8):
    """Gives a seat its player's profiles: before the player joins, or after a load."""

    seat: Seat
    data: ProfileData


SeatChange = Join | Leave | SetProfile
Record = InputBlock | Checkpoint | SeatChange | End | Unverifiable | NewLevel | TypedText


def upgraded(tape: bytes) -> bytes:
    """Return a tape marked with the present version, so that any record may be appended to it."""
    opening = MAGIC + bytes([FIRST_TAPE_VERSION])
    if not tape.startswith(opening):
        return tape
    return MAGIC + bytes([TAPE_VERSION]) + tape[len(opening) :]


def check_tape_file(path: Path) -> None:
    """Refuse a path for a tape, if it holds a file of another kind."""
    refuse_to_clobber(path, ".tape", MAGIC)
