"""Reads a tape, and trusts nothing in it. The layout is in records.py."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO, NamedTuple, NoReturn

import msgpack
import msgspec

from protocol.host.errors import BadInput
from sim_proc.runs.tapes import records
from sim_proc.runs.tapes.packing import unpack
from sim_proc.runs.tapes.records import (
    Checkpoint,
    End,
    Header,
    InputBlock,
    Join,
    Leave,
    NewLevel,
    Record,
    SeatChange,
    SetProfile,
    TypedText,
    Unverifiable,
)
from sim_proc.step.texts import code_points
from sim_proc.store.store import Words

Tick = dict[int, Words]  # the inputs of each seat that is taken, with any typed text after the words
Event = Tick | Checkpoint | SeatChange | End | Unverifiable | NewLevel

MAX_RECORDS_BETWEEN_TICKS = 1000
_LIMITS = {"max_buffer_size": records.MAX_RECORD_BYTES, "max_array_len": 16, "max_map_len": 256}
_CUT_SHORT = object()


class _Boxed(msgspec.Struct, array_like=True):
    """Holds a record. msgspec works out a Struct's types once, but those of a bare union on every call."""

    record: Record


class Place(NamedTuple):
    """A position between two records of a tape, with all that it takes to read or write on from there."""

    offset: int
    ticks: int
    seats: tuple[int, ...]
    last_inputs: Tick
    skipped: int = 0  # ticks of the next block that are done already; only a reader can go on from there


class TapeReader:
    """Reads a tape's header at once, and then its records as events. Any damage raises BadInput."""

    def __init__(self, stream: BinaryIO, name: str) -> None:
        self.name = name
        self._stream = stream
        opening = stream.read(len(records.MAGIC))
        if opening != records.MAGIC:
            if opening and records.MAGIC.startswith(opening):
                raise BadInput(f"{name}: is cut short, and holds nothing")
            raise BadInput(f"{name}: not a Tercet tape")
        self.go_to(Place(len(records.MAGIC), 0, (), {}))
        version = self._read(int)
        if version is not _CUT_SHORT and not records.FIRST_TAPE_VERSION <= version <= records.TAPE_VERSION:
            raise BadInput(
                f"{name}: is of tape version {version}, and this Tercet reads up to "
                f"{records.TAPE_VERSION}; it may be from a newer one"
            )
        self.header: Header = self._read(Header)
        if self.header is _CUT_SHORT:
            self._fail("it ends inside its header")

    @property
    def place(self) -> Place:
        """The reader's position. It is valid before `events`, and after any event but a tick."""
        return Place(self._offset(), self.ticks, self._seats, self._last_inputs)

    @property
    def place_before_tick(self) -> Place:
        """The position from which the tick that was just yielded would be yielded again."""
        skipped = self.ticks - 1 - self._block_began
        return Place(self._block_start, self._block_began, self._seats, self._last_inputs, skipped)

    def go_to(self, place: Place) -> None:
        """Move to a position. Call `events` anew to read on from there."""
        self._start, self.ticks, self._seats, self._last_inputs, self._skipped = place
        self._block_began = self.ticks
        self._record_start = self._stream.seek(place.offset)
        self._block_start = place.offset  # of the block, or of the texts before it
        self._values = msgpack.Unpacker(self._stream, **_LIMITS)

    def events(self) -> Iterator[Event]:
        """Yield the records in order, and each block as its ticks. A tape that is cut short has no `End`."""
        between_ticks = 0  # records since the last tick
        texts: dict[int, str] = {}  # for the next tick, by seat
        while (record := self._read(Record)) is not _CUT_SHORT:
            if not texts:
                self._block_start = self._record_start
            if isinstance(record, InputBlock):
                between_ticks = 0
                yield from self._ticks(record, texts)
                texts = {}
                continue
            if isinstance(record, TypedText):
                if record.seat in texts or record.seat not in self._seats:
                    self._fail(f"seat {record.seat} has two texts on one tick, or has one and is not taken")
                texts[record.seat] = record.text
                continue
            if texts:
                self._fail("a typed text has no tick after it")
            between_ticks += 1
            if between_ticks > MAX_RECORDS_BETWEEN_TICKS:
                self._fail(f"more than {MAX_RECORDS_BETWEEN_TICKS} records stand between two ticks")
            if isinstance(record, Join | Leave):
                if (record.seat in self._seats) == isinstance(record, Join):
                    self._fail(f"seat {record.seat} joins twice, or leaves without having joined")
                self._seats = tuple(sorted({*self._seats} ^ {record.seat}))
            if isinstance(record, End) and self._values.read_bytes(1):
                self._fail("more follows its end")
            yield record

    def count_ticks(self) -> int:
        """Count the ticks up to the end or the first damage, without unpacking them or moving on."""
        place = self.place
        total = place.ticks
        with suppress(BadInput):
            while total < records.MAX_TICKS and (record := self._read(Record)) is not _CUT_SHORT:
                if isinstance(record, InputBlock):
                    total += record.ticks
        self.go_to(place)
        return total

    def last_profiles(self) -> dict[int, tuple[int, bytes]]:
        """Read to the end. Return for each seat the tick on which it was last given profiles, and those."""
        found = {}
        while (record := self._read(Record)) is not _CUT_SHORT:
            if isinstance(record, InputBlock):
                self.ticks += record.ticks
            elif isinstance(record, SetProfile):
                found[record.seat] = self.ticks, record.data
        return found

    def _ticks(self, block: InputBlock, texts: dict[int, str]) -> Iterator[Tick]:
        if self.ticks + block.ticks > records.MAX_TICKS:
            self._fail(f"it is longer than {records.MAX_TICKS:,} ticks, which is the limit")
        width = self.header.words
        seats = self._seats
        if block.ticks * len(seats) * width > records.MAX_BLOCK_WORDS:
            self._fail(f"a block has more than {records.MAX_BLOCK_WORDS:,} words, which is the limit")
        start = tuple(word for seat in seats for word in self._last_inputs.get(seat, (0,) * width))
        try:
            rows = unpack(start, block.ticks, block.changes)
        except ValueError as error:
            self._fail(str(error))
        self._block_began = self.ticks
        skipped = self._skipped
        self._skipped = 0
        self.ticks += skipped
        spans = [(seat, slice(at * width, (at + 1) * width)) for at, seat in enumerate(seats)]
        for row in islice(rows, skipped, None):
            self.ticks += 1
            tick = {}
            for seat, span in spans:
                tick[seat] = row[span]
            if texts and self.ticks == self._block_began + 1:
                yield {seat: words + code_points(texts.get(seat, "")) for seat, words in tick.items()}
            else:
                yield tick
        self._last_inputs = self._last_inputs | tick

    def _offset(self) -> int:
        return self._start + int(self._values.tell())

    def _read(self, kind: Any) -> Any:
        """Return the next value as this type, or `_CUT_SHORT` if the tape ends first."""
        self._record_start = self._offset()
        try:
            return _converted(self._values.unpack(), kind)
        except msgpack.OutOfData:
            return _CUT_SHORT
        except msgpack.BufferFull:
            self._fail(f"a record is larger than {records.MAX_RECORD_BYTES >> 20} MiB, which is the limit")
        except (OSError, ValueError, msgpack.UnpackException, msgspec.ValidationError) as error:
            self._fail(str(error)[:200] or "what stands there is no record")

    def _fail(self, cause: str) -> NoReturn:
        raise BadInput(f"{self.name}: damaged at byte {self._record_start}, after tick {self.ticks}: {cause}")


def _converted(value: object, kind: Any) -> Any:
    """Return a value that msgpack has read as this type, or raise msgspec's ValidationError."""
    if kind is Record:
        with suppress(msgspec.ValidationError):  # the error below does not mention the box
            return msgspec.convert((value,), _Boxed, builtin_types=(bytes,)).record
    return msgspec.convert(value, kind, builtin_types=(bytes,))
