"""The server's run, and the last few seconds of it in the forms that clients are sent."""

from collections import deque
from math import ceil

from sim_proc.net.limits import BLOCK_TIME, CHECK_TIME, HISTORY, turns_in
from sim_proc.net.snapshots import Standing, squeezed
from sim_proc.net.turns import Turn, block_of, change_seats
from sim_proc.run import Run
from sim_proc.store.images import image_of
from sim_proc.store.snapshot import digest


class Chronicle:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.turn = self.block = 0  # the next of each
        self.blocks: dict[int, bytes] = {}
        self._stride = turns_in(BLOCK_TIME, run.rules.tick_rate)
        self._most_blocks = ceil(HISTORY * run.rules.tick_rate / self._stride)
        self._check_every = self._next_check = turns_in(CHECK_TIME, run.rules.tick_rate)
        self._checked: deque[Standing] = deque(maxlen=round(HISTORY / CHECK_TIME))
        self._before: Turn = {}
        self._open: list[Turn] = []
        self._last_snapshot = -1, b""  # by turn, for the many who join at once

    def take(self, turn: Turn) -> None:
        run, cuts = self.run, self.run.cuts
        if self._open and self._open[0].keys() != turn.keys():
            self.close_block()
        change_seats(run.store, turn, run.join, run.leave)
        if not run.over:
            run.step(turn)
        run.world._cues.clear()
        self.turn += 1
        self._open.append(turn)
        if len(self._open) == self._stride or run.cuts != cuts:
            self.close_block()

    def close_block(self) -> None:
        if not (turns := self._open):
            return
        before, self._before, self._open, claim = self._before, turns[-1], [], None
        self.block += 1
        if self.turn >= self._next_check:
            self._next_check += self._check_every
            self._checked.append(standing := self._standing())
            claim = standing.digest
        self.blocks[self.block - 1] = block_of(turns, before, self.run.header, claim)
        self.blocks.pop(self.block - 1 - self._most_blocks, None)

    def snapshot(self, turn: int | None) -> tuple[int, bytes]:
        """Of a turn that was checked, if it is still kept, or else of the present; and the block after it."""
        if standing := next((each for each in self._checked if each.turn == turn), None):
            return standing.block, squeezed(standing)
        self.close_block()
        if self._last_snapshot[0] != self.turn:
            self._last_snapshot = self.turn, squeezed(self._standing())
        return self.block, self._last_snapshot[1]

    def _standing(self) -> Standing:
        store = self.run.store
        return Standing(self.turn, self.block, self._before, digest(store), image_of(store))
