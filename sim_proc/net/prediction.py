"""Keeps a client's two worlds: one that follows the server's turns, and one that runs ahead on guesses.

When a guess was wrong, the second becomes a copy of the first and runs ahead again. So no past is kept.
"""

from collections import deque

from protocol.values.effects import Cue
from sim_proc.game.game import definition_of
from sim_proc.net.cues import PresentedCues, RaisedCue
from sim_proc.net.smoothing import Smoother
from sim_proc.net.turns import Turn
from sim_proc.runs.run import Run
from sim_proc.runs.stepping import NO_PROFILES, Profiles, run_tick, run_turn
from sim_proc.step.outputs import Signal, TickOutput
from sim_proc.step.world import engine_of
from sim_proc.store.copies import copy_of
from sim_proc.store.store import Store, Words


class Prediction:
    """The `confirmed` world, which stands before `turn`, and the predicted `world`, before `head`.

    The guess is that every other seat repeats its last confirmed input. A guess may put the game in a state
    that never happens, so an exception on a predicted tick only stops the prediction before that tick.
    """

    def __init__(self, run: Run) -> None:
        self.confirmed = run.world
        self.turn = 0  # the next to be confirmed
        self.last_turn: Turn = {}  # the inputs of the last confirmed turn
        self._confirmed_engine = run.engine
        self._confirmed_output = TickOutput()  # of its last tick

        self.world = definition_of(run.game).begin(run.level, 0, run.header.rules)  # the one that is shown
        self.head = 0  # the next turn to be predicted
        self._engine = engine_of(self.world)
        self._engine.store.arrivals = run.store.arrivals
        self._output = TickOutput()  # of its last tick

        self.seat: int | None = None
        self.own: dict[int, Words] = {}  # the seat's inputs that are not confirmed, by turn
        self.smoother: Smoother | None = None
        self.rollbacks = 0
        self.resimulated = 0  # turns
        self._rules = run.rules
        self._guesses: deque[Turn] = deque()  # one for each turn from `turn` to `head`
        self._repeated_inputs: Turn | None = None  # the guess, before our own input is put in
        self._wrong_from: int | None = None  # the first turn that was guessed wrong
        self._failed = False  # whether a predicted tick has raised an exception since the last rollback

        self._presented_cues = PresentedCues(run.rules.tick_rate)
        self._raised: list[RaisedCue] = []  # for `filter_cues`
        self._new_cues: list[Signal] = []  # for `take_output`
        self._messages: dict[int, str] = {}  # for `take_output`

    @property
    def rewound(self) -> bool:
        """Whether the confirmed world has asked for a rewind, to a past that only the server has."""
        return self._confirmed_output.rewind_to is not None

    def load_snapshot(self, store: Store, turn: int, last_turn: Turn) -> None:
        """Replace the confirmed world with the server's, which stands before `turn`."""
        self._confirmed_engine.restore(copy_of(store))
        self._confirmed_output = TickOutput()
        self._messages = {}
        self._mark_wrong(self.turn)
        self._move_to(turn, last_turn)
        self.own = {at: words for at, words in self.own.items() if at >= turn}

    def confirm(self, turn: Turn, profiles: Profiles = NO_PROFILES) -> None:
        """Run one of the server's turns in the confirmed world, and note whether we guessed it right."""
        output = run_turn(self._rules, self.confirmed, turn, profiles)
        self._confirmed_output = output
        self._messages |= output.messages
        guess = self._guesses.popleft() if self._guesses else None
        changed_level = self.confirmed.level_tick == 0  # which the prediction never does
        if guess != turn or changed_level or profiles or self._failed:
            self._mark_wrong(self.turn)
        self._note_cues(output, self.turn, confirmed=True)
        self.own.pop(self.turn, None)
        self._move_to(self.turn + 1, turn)

    def stop_at(self, last_turn: int) -> None:
        """Take back the guesses beyond the end of the match."""
        if self.head > max(last_turn, self.turn):
            self.head = max(last_turn, self.turn)
            self._mark_wrong(self.turn)

    def correct(self) -> None:
        """Roll back and predict again, once, if any turn since the last call was guessed wrong."""
        wrong_from = self._wrong_from
        if wrong_from is None:
            return
        store = self._engine.store
        head = self.head
        self._wrong_from = None
        self.head = self.turn
        self._presented_cues.begin_rollback(wrong_from, head)
        before = self.smoother.note(store) if self.smoother else None
        self._copy_confirmed()
        self._failed = False
        while self.head < head:
            self.predict()
        if wrong_from < head:
            self.rollbacks += 1
            self.resimulated += self.head - self.turn
        if self.smoother and before:
            self.smoother.absorb(before, store)

    def predict(self) -> None:
        """Go one turn ahead. The world stands still where it would end, rewind, change its level or fail."""
        world = self.world
        layout = self._rules.layout
        if self._repeated_inputs is None:
            self._repeated_inputs = {
                seat: layout.repeated(self.last_turn.get(seat, layout.neutral)) for seat in world.seats
            }
        guess = self._repeated_inputs
        if self.seat is not None and self.seat in guess and self.head in self.own:
            guess = {**guess, self.seat: self.own[self.head]}
        self._guesses.append(guess)
        waits_for_host = self._output.rewind_to is not None or self._output.next_level is not None
        if self._engine.store.result is None and not (waits_for_host or self._failed):
            if self._try_tick(guess):
                self._note_cues(self._output, self.head, confirmed=False)
            else:
                self._undo_failed_tick()
        self.head += 1

    def filter_cues(self, stale_before: int) -> None:
        """Pass on the cues that were raised since the last call, but not repeats or those of stale turns."""
        new = self._presented_cues.filter_new(self._raised, self.turn)
        self._raised = []
        self._new_cues += [cue.signal for cue in new if cue.turn >= stale_before]

    def take_output(self) -> TickOutput:
        """Return the cues and the messages that are new since the last call, and what is held now."""
        output = TickOutput(cues=self._new_cues, held=self._output.held, messages=self._messages)
        self._new_cues = []
        self._messages = {}
        return output

    def _copy_confirmed(self) -> None:
        """Make the predicted world a copy of the confirmed one."""
        self._engine.restore(copy_of(self._confirmed_engine.store))
        last = self._confirmed_output
        self._output = TickOutput(held=last.held, rewind_to=last.rewind_to)

    def _try_tick(self, guess: Turn) -> bool:
        """Run a tick of the predicted world, and return whether it ended without an exception."""
        try:
            self._output = run_tick(self._rules, self.world, guess, may_change_level=False)
        except (Exception, SystemExit):  # if the guess was right, the confirmed world will raise it again
            return False
        return True

    def _undo_failed_tick(self) -> None:
        """Bring the predicted world back to before the last guess, so that no half-made tick is shown."""
        self._failed = True
        self._copy_confirmed()
        if not all(map(self._try_tick, list(self._guesses)[:-1])):  # the game is not deterministic
            self._copy_confirmed()

    def _move_to(self, turn: int, last_turn: Turn) -> None:
        self.turn = turn
        self.last_turn = last_turn
        self._repeated_inputs = None

    def _mark_wrong(self, turn: int) -> None:
        """Make the next `correct` roll back."""
        self._guesses.clear()
        if self._wrong_from is None:
            self._wrong_from = turn

    def _note_cues(self, output: TickOutput, turn: int, *, confirmed: bool) -> None:
        for signal in output.cues:
            if confirmed or not (isinstance(signal.what, Cue) and signal.what.confirmed_only):
                self._raised.append(RaisedCue(turn, signal, confirmed))
