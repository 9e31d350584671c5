"""One seat's inputs at the server, which has one for every turn whether or not it came in time."""

from collections.abc import Sequence

from sim_proc.net.limits import LATEST_INPUT, LONGEST_REPEAT, turns_in
from sim_proc.step.inputs import Layout
from sim_proc.store.store import Words


class InputQueue:
    def __init__(self, layout: Layout, tick_rate: int) -> None:
        self.replaced = 0
        self._layout = layout
        self._patience, self._latest = turns_in(LONGEST_REPEAT, tick_rate), turns_in(LATEST_INPUT, tick_rate)
        self._waiting: dict[int, Words] = {}
        self._last, self._last_turn = layout.neutral, -1
        self._fresh_on = 0  # the turn on which the last became so
        self._owed: dict[int, int] = {}  # presses that came late, and happen on the next turn

    def offer(self, first_turn: int, inputs: Sequence[Words], next_turn: int) -> None:
        for turn, words in enumerate(inputs, first_turn):
            if turn >= next_turn:
                self._waiting.setdefault(turn, words)
            elif turn > self._last_turn and next_turn - turn <= self._latest:
                self._owed |= self._layout.presses(words, self._last)
                self._last, self._last_turn, self._fresh_on = words, turn, next_turn

    def take(self, turn: int) -> Words:
        if (words := self._waiting.pop(turn, None)) is not None:
            self._last, self._last_turn, self._fresh_on = words, turn, turn
        else:
            self.replaced += 1
            if turn - self._fresh_on > self._patience:
                self._last = self._layout.neutral
            words = self._layout.repeated(self._last)
        if self._owed:
            words, self._owed = self._layout.with_presses(words, self._owed), {}
        return words
