"""Buffers one seat's inputs at the server, and has one for every turn, whether or not it came in time."""

from collections import deque
from collections.abc import Iterable

from sim_proc.net.edges import EdgeQueue
from sim_proc.net.limits import LONGEST_REPEAT, most_queued, turns_in
from sim_proc.net.server_state import InputQueueState
from sim_proc.net.text_queues import TextQueue
from sim_proc.step.inputs import InputLayout
from sim_proc.store.store import Words


class InputQueue:
    """Holds a seat's inputs until their turns. A late edge happens late, and a missing input is repeated.

    Every packet starts with the oldest edge that is not acknowledged, so one number, `received`, tells what
    is new.
    """

    def __init__(self, layout: InputLayout, tick_rate: int, first_turn: int) -> None:
        """Inputs before `first_turn` are ignored: they were for a seat that has been given up."""
        self.received = first_turn  # the turn after that of the newest input
        self.replaced = 0  # turns whose own input had not come
        self.texts = TextQueue(tick_rate, first_turn)
        self._layout = layout
        self._tick_rate = tick_rate
        self._longest_repeat = turns_in(LONGEST_REPEAT, tick_rate)
        self._capacity = most_queued(tick_rate)
        self._waiting: deque[tuple[int, Words]] = deque()  # for their turns
        self._due = EdgeQueue(layout, tick_rate)
        self._fresh_on = first_turn  # the last turn on which an input became due

    def __len__(self) -> int:
        return len(self._waiting) + len(self._due)

    def state(self) -> InputQueueState:
        return InputQueueState(
            self.received, list(self._waiting), self._due.state(), self._fresh_on, self.texts.taken_before
        )

    def resume(self, state: InputQueueState) -> None:
        """Take over the contents of another queue, so that no input is lost or taken twice."""
        self.received = state.received
        self.texts = TextQueue(self._tick_rate, state.texts_taken_before)
        self._waiting = deque(state.waiting)
        self._due.resume(state.due)
        self._fresh_on = state.fresh_on

    def offer(self, inputs: Iterable[tuple[int, Words]]) -> None:
        """Take the new inputs, each with its turn. The client sends again those that find no room."""
        for turn, words in inputs:
            if turn >= self.received and len(self) < self._capacity:
                self._waiting.append((turn, self._layout.as_sent(words)))
                self.received = turn + 1

    def take(self, turn: int) -> Words:
        """Return the seat's input for a turn. After LONGEST_REPEAT of silence, its controls are idle."""
        meant_for = None
        while self._waiting and self._waiting[0][0] <= turn:
            meant_for, words = self._waiting.popleft()
            self._due.add(words)
            self._fresh_on = turn
        if meant_for != turn:
            self.replaced += 1
        is_silent = not self._due and turn - self._fresh_on > self._longest_repeat
        words = self._layout.suspended(self._due.take()) if is_silent else self._due.take()
        if text := self.texts.take(turn):
            return self._layout.with_text(words, text)
        return words
