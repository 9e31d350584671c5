"""One run of a game, recorded as it goes. Every driver that makes a tape steps one of these."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from protocol.errors import GameError
from protocol.reports import Outcome
from sim_proc.game import Game
from sim_proc.keyframes import DENSE, SPARSE, Keyframes
from sim_proc.levels.level import Level
from sim_proc.maths.rng import MASK
from sim_proc.step.world import World
from sim_proc.store.copies import Copy, put_back
from sim_proc.store.snapshot import digest
from sim_proc.store.store import Words
from sim_proc.tapes.reader import Place
from sim_proc.tapes.recorder import Recorder
from sim_proc.tapes.records import MAX_TICKS, RULES_VERSION, Checkpoint, End, Header, Join, Leave, NewLevel
from sim_proc.tapes.tape import Tape, reader_of

T = TypeVar("T")


class Run:
    def __init__(self, game: Game, seed: int, level: Level | None = None) -> None:
        """`level` takes the place of the game's own."""
        self.game = game
        self.rules = game._rules
        self.level = level or game.level
        self.itinerary = game._itinerary(level)
        self.world = self.rules.begin(self.itinerary, seed)
        self.store = self.world._store
        self.header = Header(
            rules=RULES_VERSION,
            game=game.name,
            game_fingerprint=game._fingerprint,
            level=None if self.level is game.level else _name(self.level),
            level_fingerprint=self.level._baked.stage.fingerprint,
            seed=seed & MASK,
            tick_rate=self.rules.tick_rate,
            words=len(self.rules.layout.neutral),
        )
        self.recorder = Recorder(self.header)
        self.cuts = 0  # rewinds and loads
        self.expects_rewinds = False  # most runs never have one, and need not pay for many keyframes
        self._keyframes = Keyframes(self.store, self._place())
        self._failed = False

    @property
    def over(self) -> bool:
        return self.store.result is not None or self.store.tick >= MAX_TICKS

    def ticks_in(self, seconds: float) -> int:
        return round(min(seconds * self.rules.tick_rate, MAX_TICKS))

    def join(self, seat: int) -> None:
        self.recorder.add(Join(seat))
        self._change(self.rules.join, seat)

    def take(self, seat: int) -> None:
        """Join, unless the seat is taken or the run is over, as either may be after a load."""
        if seat not in self.store.seats and not self.over:
            self.join(seat)

    def leave(self, seat: int) -> None:
        self.recorder.add(Leave(seat))
        self._change(self.rules.leave, seat)

    def step(self, inputs: Mapping[int, Words]) -> None:
        self._step(inputs)
        if (tick := self.world._rewind_to) is not None:
            self.rewind(tick)

    def rewind(self, tick: int) -> None:
        """Return to just before a tick, or as near as the start or a load allows. The tape forks there."""
        tick = max(tick, self._keyframes.first_tick)
        if tick >= self.store.tick and not self._failed:
            return
        (copy, place), past = self._keyframes.at_or_before(tick), reader_of(Tape(self.recorder.ending_with()))
        saves, self.expects_rewinds = self.world._saves, True
        self.world._saves = {}
        self._keyframes.forget_after(copy.tick)
        self.recorder.cut(place.offset, place.last_inputs)
        self._put_back(copy)
        past.go_to(place)
        for event in past.events():
            if isinstance(event, Join):
                self.join(event.seat)
            elif isinstance(event, Leave):
                self.leave(event.seat)
            elif isinstance(event, dict):
                if self.store.tick == tick:
                    break
                self._step(event)
        self.world._cues.clear()  # the past was heard, and its saves were made
        self.world._saves = saves

    def jump(self, copy: Copy, recorder: Recorder) -> None:
        """Become another run, which cannot be rewound beyond this point."""
        self.recorder = recorder
        self._put_back(copy)
        self.world._saves.clear()
        self._keyframes = Keyframes(self.store, self._place())

    def outcome(self) -> Outcome:
        return Outcome(self.store.tick, f"{digest(self.store):016x}", self.store.result)

    def tape(self) -> Tape:
        """After a failure it has no end, and its last inputs lead to that failure again."""
        try:
            ending = [] if self._failed else [End(digest(self.store), self.store.result)]
        except GameError:
            ending = []
        return Tape(self.recorder.ending_with(*ending))

    def _step(self, inputs: Mapping[int, Words]) -> None:
        self.recorder.add_tick(inputs)
        self._change(self.rules.step, inputs)
        if self.world.level_tick == 0:
            self.recorder.add(NewLevel(self.world.level, self.world._stage.fingerprint))
        if self.store.tick % self.game._digest_every == 0:
            self._change(lambda _world, _: self.recorder.add(Checkpoint(digest(self.store))), None)
            if self._keyframes.wanted(self.store.tick, DENSE if self.expects_rewinds else SPARSE):
                self._keyframes.add(self.store, self._place())

    def _change(self, change: Callable[[World, T], None], argument: T) -> None:
        self._failed = True
        change(self.world, argument)
        self._failed = False

    def _put_back(self, copy: Copy) -> None:
        put_back(self.store, copy)
        self.world._forget_output()
        self.cuts += 1
        self._failed = False

    def _place(self) -> Place:
        return Place(len(self.recorder.written), self.store.tick, self.world.seats, self.recorder.last_inputs)


def _name(level: Level) -> str:
    name = level._file.name if level._file else "another level"
    return name.encode(errors="replace").decode()[:256]
