"""A client's two worlds: one that follows the server's turns, and one that runs ahead of it on guesses.

When a guess was wrong, the second becomes a copy of the first and runs ahead again. So no past is kept.
"""

from collections import deque
from functools import partial

from protocol.effects import Cue
from sim_proc.net.cues import CueLedger, Raised
from sim_proc.net.turns import Turn, change_seats
from sim_proc.presenting.smoothing import Smoother
from sim_proc.run import Run
from sim_proc.step.world import Signal, World
from sim_proc.store.copies import copy_of, put_back
from sim_proc.store.store import Store, Words


class Prediction:
    def __init__(self, run: Run) -> None:
        self.confirmed = run.world
        self.world = run.game._begin(run.level, 0, run.header.rules)  # the one that is shown
        self.world._store.arrivals = self.confirmed._store.arrivals
        self.turn = self.head = 0  # the next of each
        self.last_turn: Turn = {}  # that was confirmed
        self.seat: int | None = None
        self.own: dict[int, Words] = {}  # the seat's inputs that are not confirmed, by turn
        self.smoother: Smoother | None = None
        self.rollbacks = self.resimulated = 0
        self._rules = run.rules
        self._ledger = CueLedger(run.rules.tick_rate)
        self._raised: list[Raised] = []
        self._fresh: list[Signal] = []
        self._guesses: deque[Turn] = deque()
        self._usual: Turn | None = None  # the guess, but for our own seat
        self._wrong_from: int | None = None  # a turn

    @property
    def rewound(self) -> bool:
        """The game has asked for a past that only the server has."""
        return self.confirmed._rewind_to is not None

    def become(self, store: Store, turn: int, last_turn: Turn) -> None:
        put_back(self.confirmed._store, copy_of(store))
        self.confirmed._forget_output()
        self._doubt(self.turn)
        self.turn, self.last_turn, self._usual = turn, last_turn, None
        self.own = {at: words for at, words in self.own.items() if at >= turn}

    def confirm(self, turn: Turn) -> None:
        rules, world = self._rules, self.confirmed
        change_seats(world._store, turn, partial(rules.join, world), partial(rules.leave, world))
        if world._store.result is None:
            rules.step(world, turn)
        if not self._guesses or self._guesses.popleft() != turn or world.level_tick == 0:
            self._doubt(self.turn)
        self._collect(world, self.turn)
        self.own.pop(self.turn, None)
        self.turn, self.last_turn, self._usual = self.turn + 1, turn, None

    def stop_at(self, last_turn: int) -> None:
        """The match ends sooner than we have guessed."""
        if self.head > max(last_turn, self.turn):
            self.head = max(last_turn, self.turn)
            self._doubt(self.turn)

    def correct(self) -> None:
        """Run ahead again if any turn since the last call was guessed wrong, however many were."""
        if (wrong_from := self._wrong_from) is None:
            return
        world, head = self.world, self.head
        self._wrong_from, self.head = None, self.turn
        self._ledger.doubt(wrong_from, head)
        before = self.smoother.note(world._store) if self.smoother else None
        put_back(world._store, copy_of(self.confirmed._store))
        world._held[:] = self.confirmed._held
        world._leaving_for, world._rewind_to = None, self.confirmed._rewind_to
        while self.head < head:
            self.predict()
        if wrong_from < head:
            self.rollbacks += 1
            self.resimulated += self.head - self.turn
        if self.smoother and before:
            self.smoother.absorb(before, world._store)

    def predict(self) -> None:
        """Go one turn ahead. The world stands still where it would end, rewind or change its level."""
        world, layout = self.world, self._rules.layout
        if self._usual is None:
            self._usual = {
                seat: layout.repeated(self.last_turn.get(seat, layout.neutral)) for seat in world.seats
            }
        guess = self._usual
        if self.seat is not None and self.seat in guess and self.head in self.own:
            guess = {**guess, self.seat: self.own[self.head]}
        self._guesses.append(guess)
        if world._store.result is None and world._rewind_to is None and world._leaving_for is None:
            self._rules.step(world, guess, may_leave=False)
            self._collect(world, self.head)
        self.head += 1

    def sift_cues(self, stale_before: int) -> None:
        raised, self._raised = self._raised, []
        self._fresh += [
            cue.signal for cue in self._ledger.sift(raised, self.turn) if cue.turn >= stale_before
        ]

    def take_output(self) -> tuple[list[Signal], dict[int, str]]:
        """The cues to present since the last call, and each seat's note."""
        output, self._fresh, self.confirmed._notes = (self._fresh, self.confirmed._notes), [], {}
        return output

    def _doubt(self, turn: int) -> None:
        self._guesses.clear()
        if self._wrong_from is None:
            self._wrong_from = turn

    def _collect(self, world: World, turn: int) -> None:
        confirmed = world is self.confirmed
        for signal in world._cues:
            if confirmed or not (isinstance(signal.what, Cue) and signal.what.confirmed_only):
                self._raised.append(Raised(turn, signal, confirmed))
        world._cues.clear()
