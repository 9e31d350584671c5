"""Checks a tape against a leaderboard's rules, and identifies its run however the tape is encoded."""

from collections.abc import Iterator
from hashlib import sha256
from typing import BinaryIO

from msgspec.msgpack import encode

from protocol.values.boards import Board
from sim_proc.maths.rng import MASK
from sim_proc.runs.tapes.reader import Event, TapeReader, Tick
from sim_proc.runs.tapes.records import Join, Leave, SetProfile
from sim_proc.step.inputs import InputLayout
from sim_proc.store.store import Words

LARGEST_HEADER = 4096


class VettedReader(TapeReader):
    """A tape reader that stops at the first thing that the board does not accept.

    `objection` then says what that was.
    """

    def __init__(self, stream: BinaryIO, name: str, board: Board, layout: InputLayout) -> None:
        super().__init__(stream, name)
        self.objection: str | None = None
        self.has_profiles = False  # whether a profile has been read so far
        self._board = board
        self._layout = layout
        self._hash = sha256(self.header.seed.to_bytes(8))
        self._last_words: dict[int, Words] = {}
        self._last_seen = b""  # the last inputs, as the game sees them
        if self.place.offset > LARGEST_HEADER:  # or a board would publish any file that it was sent
            self._fail(f"its header is larger than {LARGEST_HEADER:,} bytes")

    @property
    def identity(self) -> bytes:
        """A hash that is the same for all tapes of one seed whose inputs the game cannot tell apart."""
        return sha256(self._hash.digest() + self.ticks.to_bytes(8)).digest()

    def events(self) -> Iterator[Event]:
        board = self._board
        joins = 0
        last: Tick = {}
        settled = False  # whether `last` has been hashed on two ticks in a row
        if board.seed is not None and self.header.seed != board.seed & MASK:
            self.objection = f"it has the seed {self.header.seed}, and this board accepts only {board.seed}"
            return
        for event in super().events():
            if isinstance(event, dict):
                if joins < board.seats:
                    break
                if event != last or not settled:  # a held button is no longer pressed on its second tick
                    settled = event == last
                    last = event
                    self._hash_tick(event)
            elif isinstance(event, Join | Leave):
                if event != Join(joins) or joins == board.seats:
                    break
                joins += 1
            elif isinstance(event, SetProfile):
                self.has_profiles = True
            yield event
        else:
            return
        players = (
            "one player, in seat 0," if board.seats == 1 else f"{board.seats} players, in the first seats,"
        )
        self.objection = f"this board accepts only runs with {players} from start to finish"

    def _hash_tick(self, tick: Tick) -> None:
        """Add a tick's inputs to the identity, if the game sees them differ from the last."""
        layout = self._layout
        before = self._last_words
        self._last_words = {
            seat: layout.with_edges(words, before.get(seat, layout.neutral)) for seat, words in tick.items()
        }
        seen = encode([list(vars(layout.decode(words)).values()) for words in self._last_words.values()])
        if seen != self._last_seen:
            self._last_seen = seen
            self._hash.update(self.ticks.to_bytes(8) + seen)
