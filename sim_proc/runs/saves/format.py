"""Reads and writes the save format.

    MAGIC
    version, size of the body, xxh3 of the body     little-endian, of 4, 8 and 8 bytes
    body                                            a msgpack map: a `Save`

The body of an older version is upgraded as it is read; see migrations.py.
"""

import io
import struct
import sys
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from xxhash import xxh3_64_intdigest

from protocol.host.errors import BadInput
from protocol.host.files import MIB, check_file, explaining_os_errors
from protocol.host.overwriting import refuse_to_clobber
from protocol.host.writing import atomic_write
from sim_proc.game.limits import MAX_SEATS
from sim_proc.runs.saves.migrations import upgrade
from sim_proc.runs.tapes import records
from sim_proc.runs.tapes.reader import TapeReader
from sim_proc.runs.tapes.records import Bits64, Header, Seat
from sim_proc.step.texts import MAX_TEXT
from sim_proc.store.images import StoreImage
from sim_proc.store.store import Words

MAGIC = b"TERCET SAVE\n"
SAVE_VERSION = 1
FIRST_SAVE_VERSION = 1
SUFFIX = ".save"
MAX_BYTES = 512 * MIB
_HEAD = struct.Struct(f"<{len(MAGIC)}sIQQ")

Angle = Annotated[float, Meta(ge=-7, le=7)]


class Save(Struct, frozen=True, omit_defaults=True):
    """The body of a save: a run's world, and its tape up to that moment."""

    header: Header  # as a run begun by the game that saved would have it
    digest: Bits64
    image: StoreImage
    tape: bytes  # so far, with no end
    last_inputs: dict[Seat, Words]  # on that tape
    look: tuple[Angle, Angle] | None = None  # the player's yaw and pitch
    players: dict[Seat, Annotated[bytes, Meta(max_length=64)]] = {}  # of a match: a hash of each one's id


def encoded(save: Save) -> bytes:
    """Return the bytes of a save's file."""
    body = msgspec.msgpack.encode(save)
    return _HEAD.pack(MAGIC, SAVE_VERSION, len(body), xxh3_64_intdigest(body)) + body


def write_save(path: Path, save: Save, *, over_any_file: bool = False) -> None:
    """Write a save. A file of another kind is refused, unless the caller has kept a copy of it."""
    data = encoded(save)
    if len(data) > MAX_BYTES:
        raise BadInput(f"{path}: would be {len(data) / MIB:.0f} MiB; the limit is {MAX_BYTES // MIB} MiB")
    if not over_any_file:
        refuse_to_clobber(path, SUFFIX, MAGIC)
    with atomic_write(path) as scratch:
        scratch.write_bytes(data)


def read_save(path: Path) -> Save:
    """Read a save, and check all that can be checked without its game. Raises BadInput."""
    check_file(path, MAX_BYTES)
    with explaining_os_errors(path, "read"), path.open("rb") as file:
        version, size, checksum = _parse_head(path, file.read(_HEAD.size))
        body = file.read()
    if len(body) < size:
        raise BadInput(f"{path}: is cut short: it has {len(body):,} of its {size:,} bytes")
    if len(body) > size or xxh3_64_intdigest(body) != checksum:
        raise BadInput(f"{path}: is damaged: its checksum does not match")
    try:
        save = _decode_body(body, version)
        _check(save)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise BadInput(f"{path}: is damaged: {str(error)[:200]}") from None
    return save


def _decode_body(body: bytes, version: int) -> Save:
    if version < SAVE_VERSION:
        fields = msgspec.msgpack.decode(body, type=dict[str, Any])
        upgrade(fields, version, SAVE_VERSION)
        body = msgspec.msgpack.encode(fields)
    return msgspec.msgpack.decode(body, type=Save)


def _parse_head(path: Path, head: bytes) -> tuple[int, int, int]:
    """Return the version, the size of the body and its checksum."""
    if not MAGIC.startswith(head[: len(MAGIC)]):
        problem = "is a tape, not a save" if head.startswith(records.MAGIC) else "not a Tercet save"
        raise BadInput(f"{path}: {problem}")
    if len(head) < _HEAD.size:
        raise BadInput(f"{path}: is cut short, and holds nothing")
    _, version, size, checksum = _HEAD.unpack(head)
    if not FIRST_SAVE_VERSION <= version <= SAVE_VERSION:
        raise BadInput(
            f"{path}: is of save version {version}, and this Tercet reads up to {SAVE_VERSION}; "
            "it may be from a newer one"
        )
    return version, size, checksum


def _check(save: Save) -> None:
    check_image(save.image, save.last_inputs, save.header.words)
    if len(save.tape) > records.MAX_BYTES or not save.tape.startswith(records.MAGIC):
        raise ValueError(f"it holds no tape, or one beyond the limit of {records.MAX_BYTES // MIB} MiB")
    TapeReader(io.BytesIO(save.tape), "its tape")  # a rewind reads this header again


def check_image(image: StoreImage, last_inputs: dict[int, Words], width: int) -> None:
    """Check an image's tick, seats and inputs, of `width` words each. Raises ValueError."""
    if image.tick > records.MAX_TICKS:
        raise ValueError(f"it is at tick {image.tick:,}; the limit is {records.MAX_TICKS:,}")
    for seat, words in image.seats.items():
        text = words[width:]
        if len(text) > MAX_TEXT or not all(0 <= point <= sys.maxunicode for point in text):
            raise ValueError(f"the input of seat {seat} is impossible")
    seated = [(seat, words[:width]) for seat, words in image.seats.items()]
    for seat, words in (*seated, *last_inputs.items()):
        if not 0 <= seat < MAX_SEATS:
            raise ValueError(f"it uses seat {seat}; the limit is {MAX_SEATS} seats")
        if len(words) != width or not all(-(1 << 15) <= word < 1 << 15 for word in words):
            raise ValueError(f"the input of seat {seat} is impossible")
