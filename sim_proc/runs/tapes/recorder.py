"""Builds a tape in memory as a run goes on."""

from collections.abc import Mapping
from itertools import chain

import msgspec

from sim_proc.game.limits import MAX_BLOCK_TICKS
from sim_proc.runs.tapes.packing import pack
from sim_proc.runs.tapes.records import (
    MAGIC,
    MAX_BLOCK_WORDS,
    TAPE_VERSION,
    Header,
    InputBlock,
    Record,
    TypedText,
)
from sim_proc.step.texts import text_after
from sim_proc.store.store import Words

_encode = msgspec.msgpack.encode


class Recorder:
    """Appends records to a tape in memory.

    Ticks gather in an open block, which is packed into `written` when it is full or another record follows.
    """

    def __init__(self, header: Header) -> None:
        self.header = header
        self.written = bytearray(MAGIC + _encode(TAPE_VERSION) + _encode(header))
        self.copied = 0  # how much of `written` a file is known to hold
        self._neutral = (0,) * header.words
        self._before: dict[int, Words] = {}  # each seat's last input before the open block
        self._block: list[Mapping[int, Words]] = []  # the open block

    @staticmethod
    def continuing(header: Header, tape: bytes, last_inputs: Mapping[int, Words]) -> "Recorder":
        """Return a recorder that appends to an unfinished tape, such as that of a save."""
        recorder = Recorder(header)
        recorder.written = bytearray(tape)
        recorder.cut(len(tape), last_inputs)
        return recorder

    def fork(self) -> "Recorder":
        """Return an independent recorder that holds the same tape, of which no file holds anything."""
        branch = Recorder(self.header)
        branch.written = self.written.copy()
        branch._before = dict(self._before)
        branch._block = list(self._block)
        return branch

    @property
    def last_inputs(self) -> dict[int, Words]:
        """The last input of every seat that has played. The next block is packed as changes from these."""
        return {**self._before, **(self._block[-1] if self._block else {})}

    def add_tick(self, inputs: Mapping[int, Words]) -> None:
        """Append a tick. One with typed text begins a block, after a record for each text."""
        width = self.header.words
        row_length = width * len(inputs)
        if sum(map(len, inputs.values())) > row_length:
            for seat, words in inputs.items():
                if text := text_after(words, width):
                    self.add(TypedText(seat, text))
            inputs = {seat: words[:width] for seat, words in inputs.items()}
        self._block.append(inputs)
        if len(self._block) == MAX_BLOCK_TICKS or (len(self._block) + 1) * row_length > MAX_BLOCK_WORDS:
            self.flush()

    def add(self, record: Record) -> None:
        self.flush()
        self.written += _encode(record)

    def cut(self, size: int, last_inputs: Mapping[int, Words]) -> None:
        """Drop all but the first `size` bytes, which end with a record and leave these inputs."""
        del self.written[size:]
        self.copied = min(self.copied, size)
        self._before = dict(last_inputs)
        self._block = []

    def ending_with(self, *records: Record) -> bytes:
        """Return the tape as it would be if it stopped here with these records. The recording goes on."""
        return b"".join((self.written, self._open_block_bytes(), *map(_encode, records)))

    def since(self, offset: int) -> bytes:
        """Return the tape from a byte offset on, with the open block."""
        return b"".join((self.written[offset:], self._open_block_bytes()))

    def flush(self) -> None:
        """Close the open block of inputs."""
        self.written += self._open_block_bytes()
        self._before = self.last_inputs
        self._block = []

    def _open_block_bytes(self) -> bytes:
        if not self._block:
            return b""
        before = tuple(chain.from_iterable(self._before.get(seat, self._neutral) for seat in self._block[0]))
        ticks = [tuple(chain.from_iterable(inputs.values())) for inputs in self._block]
        return _encode(InputBlock(len(ticks), pack(before, ticks)))
