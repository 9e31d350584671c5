"""Writes a tape as a run goes on."""

from collections.abc import Mapping
from itertools import chain

import msgspec

from sim_proc.store.store import Words
from sim_proc.tapes.packing import pack
from sim_proc.tapes.records import MAGIC, MAX_BLOCK_TICKS, TAPE_VERSION, Header, Inputs, Record

_encode = msgspec.msgpack.encode


class Recorder:
    def __init__(self, header: Header) -> None:
        self.written = bytearray(MAGIC + _encode(TAPE_VERSION) + _encode(header))  # only ever grows
        self._neutral = (0,) * header.words
        self._before: dict[int, Words] = {}
        self._block: list[Mapping[int, Words]] = []

    def add_tick(self, inputs: Mapping[int, Words]) -> None:
        self._block.append(inputs)
        if len(self._block) == MAX_BLOCK_TICKS:
            self.flush()

    def add(self, record: Record) -> None:
        self.flush()
        self.written += _encode(record)

    def flush(self) -> None:
        if self._block:
            self.written += self._pending()
            self._before.update(self._block[-1])
            self._block = []

    def ending_with(self, *records: Record) -> bytes:
        """The tape as it would be if it stopped here. The recording itself goes on."""
        return b"".join((self.written, self._pending(), *map(_encode, records)))

    def _pending(self) -> bytes:
        if not self._block:
            return b""
        before = tuple(chain.from_iterable(self._before.get(seat, self._neutral) for seat in self._block[0]))
        ticks = [tuple(chain.from_iterable(inputs.values())) for inputs in self._block]
        return _encode(Inputs(len(ticks), pack(before, ticks)))
