"""Keeps the inputs that must not be skipped, and hands them out one a turn.

An *edge* is an input on which a button goes down or up, a choice is made, the wheel turns, or an axis of a
stick crosses half of its travel, as it does when a movement key goes down or up. Any other input only steers,
so a newer one can take its place.
"""

from collections import deque

from sim_proc.net.limits import LONGEST_REPLAY, turns_in
from sim_proc.net.server_state import EdgeQueueState
from sim_proc.step.inputs import HELD, MAX_NOTCHES, NOTCH_STEPS, PRESSED, RELEASED, STICK_STEPS, InputLayout
from sim_proc.store.store import Words

HALF_TILT = STICK_STEPS // 2


def is_edge(layout: InputLayout, words: Words, before: Words) -> bool:
    """Return whether an input is an edge, given the input before it."""
    return (
        any(words[at] & PRESSED or (words[at] ^ before[at]) & HELD for at in layout.buttons)
        or any(words[at] for at in layout.momentary)
        or any(_direction(words[at]) != _direction(before[at]) for at in layout.axes)
    )


def _direction(tilt: int) -> int:
    """Return 1 or -1 for an axis that is tilted more than halfway, and otherwise 0."""
    if abs(tilt) <= HALF_TILT:
        return 0
    return 1 if tilt > 0 else -1


class EdgeQueue:
    """Takes inputs as they come, several at once or none, and gives one for each turn.

    While one comes for each turn, it is given unchanged. After a burst, the edges are replayed in order and
    the inputs between them are left out, which is how the queue catches up. If it is still behind after
    LONGEST_REPLAY, sticks and aim follow the newest input, and each turn takes all the edges that it can
    hold. Even then, a press, a release or a choice keeps the pointer that it was made with.
    """

    def __init__(self, layout: InputLayout, tick_rate: int) -> None:
        self._layout = layout
        self._longest_replay = turns_in(LONGEST_REPLAY, tick_rate)
        self._edges: deque[Words] = deque()
        self._newest = self._given = layout.neutral
        self._turns_behind = 0

    def __len__(self) -> int:
        return len(self._edges)

    def state(self) -> EdgeQueueState:
        return EdgeQueueState(list(self._edges), self._newest, self._given, self._turns_behind)

    def resume(self, state: EdgeQueueState) -> None:
        """Take over the contents of another queue."""
        self._edges = deque(state.edges)
        self._newest = state.newest
        self._given = state.given
        self._turns_behind = state.turns_behind

    def add(self, words: Words) -> None:
        if is_edge(self._layout, words, self._newest):
            self._edges.append(words)
        self._newest = words

    def take(self) -> Words:
        """Return the input for the next turn."""
        if not self._edges:
            self._given = self._layout.repeated(self._newest)
        elif self._turns_behind < self._longest_replay:
            self._given = self._edges.popleft()
        else:
            self._given = self._take_merged()
        self._turns_behind = self._turns_behind + 1 if self._edges else 0
        return self._given

    def _take_merged(self) -> Words:
        """Return the newest steering, with as many of the oldest edges as one turn can show."""
        layout = self._layout
        merged = list(layout.repeated(self._newest))
        for at in layout.buttons:
            merged[at] = self._given[at] & HELD
        while self._edges:
            so_far = layout.with_edges(tuple(merged), self._given)
            edge = layout.with_edges(self._edges[0], so_far)
            if self._conflict(so_far, edge):
                break
            self._edges.popleft()
            for at in layout.buttons:
                merged[at] = edge[at] & HELD | (so_far[at] | edge[at]) & PRESSED
            for at in layout.momentary:
                merged[at] = so_far[at] + edge[at]
            if self._clicks(edge):
                merged[layout.pointer] = edge[layout.pointer]
        return tuple(merged)

    def _conflict(self, first: Words, second: Words) -> bool:
        """Return whether one turn could not show both. It can show a press and the release after it."""
        layout = self._layout
        again = any(first[at] & (PRESSED | RELEASED) and second[at] & PRESSED for at in layout.buttons)
        if again or any(first[at] and second[at] for at in layout.choices):
            return True
        for at in layout.wheels:  # notches add up, unless they would cancel out or be clamped
            cancel_out = first[at] * second[at] < 0
            if first[at] and (cancel_out or abs(first[at] + second[at]) > MAX_NOTCHES * NOTCH_STEPS):
                return True
        return (
            first[layout.pointer] != second[layout.pointer] and self._clicks(first) and self._clicks(second)
        )

    def _clicks(self, words: Words) -> bool:
        """Return whether an input, with its edges marked, does something at the place that it points to."""
        layout = self._layout
        return any(words[at] & (PRESSED | RELEASED) for at in layout.buttons) or any(
            words[at] for at in layout.choices
        )
