"""Reads a tape, trusting nothing in it."""

import io
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

import msgpack
import msgspec

from protocol.errors import BadInput
from protocol.files import read_bytes, replacing
from sim_proc.store.store import Words
from sim_proc.tapes import records
from sim_proc.tapes.packing import unpack
from sim_proc.tapes.records import Checkpoint, End, Header, Inputs, Join, Leave, Record, Unverifiable

Tick = dict[int, Words]  # the inputs of each seat that is taken
Event = Tick | Checkpoint | Join | Leave | End | Unverifiable

MAX_RECORDS_BETWEEN_TICKS = 1000
_CUT_SHORT = object()


class Tape:
    """A recorded run. `bytes(tape)` is its file."""

    def __init__(self, data: bytes, name: str = "the tape") -> None:
        self._data = bytes(data)
        self._name = name

    @staticmethod
    def load(path: str | PathLike[str]) -> "Tape":
        return Tape(read_bytes(Path(path), records.MAX_BYTES), str(path))

    def save(self, path: str | PathLike[str]) -> None:
        with replacing(Path(path)) as scratch:
            scratch.write_bytes(self._data)

    def __bytes__(self) -> bytes:
        return self._data


class TapeReader:
    def __init__(self, tape: Tape) -> None:
        self.ticks = 0
        self._name, self._size = tape._name, len(tape._data)
        self._offset = 0
        if not tape._data.startswith(records.MAGIC):
            raise BadInput(f"{self._name}: not a Tercet tape")
        stream = io.BytesIO(tape._data)
        stream.seek(len(records.MAGIC))
        limits = {"max_buffer_size": records.MAX_RECORD_BYTES, "max_array_len": 16, "max_map_len": 256}
        self._values = msgpack.Unpacker(stream, **limits)
        if (version := self._read(int)) not in (records.TAPE_VERSION, _CUT_SHORT):
            raise BadInput(
                f"{self._name}: is of tape version {version}, and this Tercet reads up to "
                f"{records.TAPE_VERSION}; it may be from a newer one"
            )
        self.header: Header = self._read(Header)
        if self.header is _CUT_SHORT:
            self._fail("it ends inside its header")

    def events(self) -> Iterator[Event]:
        """What happened, in order. A tape that was cut short yields no `End`."""
        seats: list[int] = []
        before: dict[int, Words] = {}
        idle = 0
        while (record := self._read(Record)) is not _CUT_SHORT:
            if isinstance(record, Inputs):
                idle = 0
                yield from self._ticks(record, seats, before)
                continue
            if (idle := idle + 1) > MAX_RECORDS_BETWEEN_TICKS:
                self._fail(f"more than {MAX_RECORDS_BETWEEN_TICKS} records stand between two ticks")
            if isinstance(record, Join | Leave):
                if (record.seat in seats) == isinstance(record, Join):
                    self._fail(f"seat {record.seat} joins twice, or leaves without having joined")
                seats = sorted({*seats} ^ {record.seat})
            if isinstance(record, End) and len(records.MAGIC) + self._values.tell() < self._size:
                self._fail("more follows its end")
            yield record

    def _ticks(self, block: Inputs, seats: list[int], before: dict[int, Words]) -> Iterator[Tick]:
        if self.ticks + block.ticks > records.MAX_TICKS:
            self._fail(f"it is longer than {records.MAX_TICKS:,} ticks, which is the limit")
        width = self.header.words
        start = tuple(word for seat in seats for word in before.get(seat, (0,) * width))
        try:
            rows = unpack(start, block.ticks, block.changes)
        except ValueError as error:
            self._fail(str(error))
        for row in rows:
            self.ticks += 1
            yield (tick := {seat: row[at * width : (at + 1) * width] for at, seat in enumerate(seats)})
        before.update(tick)

    def _read(self, kind: Any) -> Any:
        self._offset = len(records.MAGIC) + self._values.tell()
        try:
            return msgspec.convert(self._values.unpack(), kind, builtin_types=(bytes,))
        except msgpack.OutOfData:
            return _CUT_SHORT
        except (ValueError, msgpack.UnpackException, msgspec.ValidationError) as error:
            self._fail(str(error)[:200] or "what stands there is no record")

    def _fail(self, cause: str) -> NoReturn:
        raise BadInput(f"{self._name}: damaged at byte {self._offset}, after tick {self.ticks}: {cause}")
