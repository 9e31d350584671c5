"""One run of a game, recorded as it goes. Every driver that makes a tape steps one of these."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import TypeVar

from msgspec.structs import replace

from protocol.errors import GameError
from protocol.reports import Outcome
from sim_proc.game import Game
from sim_proc.keyframes import DENSE, SPARSE, Keyframes, is_keyframe_tick
from sim_proc.levels.level import Level
from sim_proc.maths.rng import MASK
from sim_proc.rule_versions import RULES_VERSION
from sim_proc.step.world import World
from sim_proc.store.copies import Copy, copy_of, put_back
from sim_proc.store.snapshot import digest
from sim_proc.store.store import Words
from sim_proc.tapes.reader import Place, Tick
from sim_proc.tapes.recorder import Recorder
from sim_proc.tapes.records import (
    MAX_TICKS,
    Checkpoint,
    End,
    Header,
    Join,
    Leave,
    NewLevel,
    Unverifiable,
)
from sim_proc.tapes.tape import Tape, reader_of

T = TypeVar("T")


class Run:
    def __init__(
        self, game: Game, seed: int, level: Level | None = None, version: int = RULES_VERSION
    ) -> None:
        """`level` takes the place of the game's own. `version` is that of the engine's rules."""
        self.game = game
        self.rules = game._rules
        self.level = level or game.level
        self.itinerary = game._itinerary(level, version)
        self.world = game._begin(level, seed, version)
        self.store = self.world._store
        self.header = Header(
            rules=version,
            game=game.name,
            game_fingerprint=game._fingerprint,
            level=None if self.level is game.level else _name(self.level),
            level_fingerprint=self.world._stage.fingerprint,
            seed=seed & MASK,
            tick_rate=self.rules.tick_rate,
            words=len(self.rules.layout.neutral),
        )
        self.recorder = Recorder(self.header)
        self.cuts = 0  # rewinds and loads
        self.expects_rewinds = False  # most runs never have one, and need not pay for many keyframes
        self.floor = 0  # the earliest tick that a rewind reaches
        self.before_change: Callable[[Run], None] | None = None  # when its cause is on the tape
        self._keyframes = Keyframes(self.store, self._place())
        self._start = self._keyframes.at_or_before(0)
        self._failed = False

    @property
    def over(self) -> bool:
        return self.store.result is not None or self.store.tick >= MAX_TICKS

    def header_under(self, version: int) -> Header:
        """Return the header that this run would have under another version of the engine's rules."""
        stage = self.game._itinerary(self.level, version).stage("")
        assert stage is not None
        return replace(self.header, rules=version, level_fingerprint=stage.fingerprint)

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
        tick = max(tick, self.floor)
        if tick >= self.store.tick and not self._failed:
            return
        (copy, place), past = self._keyframes.at_or_before(tick), Tape(self.recorder.ending_with())
        saves, self.expects_rewinds = self.world._saves, True
        self.world._saves = {}
        self._keyframes.forget_after(copy.tick)
        self.recorder.cut(place.offset, place.last_inputs)
        self._put_back(copy)
        self.follow(past, place.offset, place.last_inputs, self._step, until=tick)
        self.world._cues.clear()  # the past was heard, and its saves were made
        self.world._saves = saves

    def follow(
        self, tape: Tape, offset: int, last_inputs: Tick, step: Callable[[Tick], None], until: int = MAX_TICKS
    ) -> None:
        """Do what a tape holds from an offset, at which it must stand as this run does."""
        (reader := reader_of(tape)).go_to(Place(offset, self.store.tick, self.world.seats, last_inputs))
        for event in reader.events():
            if isinstance(event, Join):
                self.join(event.seat)
            elif isinstance(event, Leave):
                self.leave(event.seat)
            elif isinstance(event, dict):
                if self.store.tick == until:
                    break
                step(event)

    def jump(self, copy: Copy, recorder: Recorder) -> None:
        """Become another run, which cannot be rewound beyond this point."""
        self._select_rules(recorder.header.rules)
        self.recorder = recorder
        self._put_back(copy)
        self.world._saves.clear()
        self._keyframes, self.floor = Keyframes(self.store, self._place()), copy.tick

    def reach_back(self, floor: int) -> None:
        """After a jump, let rewinds reach an earlier tick, if the tape leads here from our own start."""
        first = next(reader_of(Tape(self.recorder.ending_with())).events(), None)
        if self.recorder.header == self.header and not isinstance(first, Unverifiable):
            self._keyframes.begin_with(self._start)
            self.floor = floor

    def fork(self) -> "Run":
        """Return an independent run with this one's state and tape."""
        twin = Run(self.game, self.recorder.header.seed, self.level, self.header.rules)
        twin.jump(copy_of(self.store), deepcopy(self.recorder))
        twin._keyframes, twin.floor, twin._failed = self._keyframes.fork(), self.floor, self._failed
        return twin

    def outcome(self) -> Outcome:
        return Outcome(self.store.tick, f"{digest(self.store):016x}", self.store.result)

    def tape(self) -> Tape:
        """After a failure it has no end, and its last inputs lead to that failure again."""
        try:
            ending = [] if self._failed else [End(digest(self.store), self.store.result)]
        except GameError:
            ending = []
        return Tape(self.recorder.ending_with(*ending))

    def _select_rules(self, version: int) -> None:
        if version != self.header.rules:
            fresh = Run(self.game, self.header.seed, self.level, version)
            self.itinerary, self.header, self._start = fresh.itinerary, fresh.header, fresh._start
            self.world._take_rules_of(fresh.world)

    def _step(self, inputs: Mapping[int, Words]) -> None:
        self.recorder.add_tick(inputs)
        self._change(self.rules.step, inputs)
        if self.world.level_tick == 0:
            self.recorder.add(NewLevel(self.world.level, self.world._stage.fingerprint))
        tick, digest_every = self.store.tick, self.game._digest_every
        if tick % digest_every == 0:
            self._change(lambda _world, _: self.recorder.add(Checkpoint(digest(self.store))), None)
        spacing = DENSE if self.expects_rewinds else SPARSE
        if is_keyframe_tick(tick, digest_every) and self._keyframes.wanted(tick, spacing):
            self.recorder.flush()
            self._keyframes.add(self.store, self._place())

    def _change(self, change: Callable[[World, T], None], argument: T) -> None:
        if self.before_change is not None:
            self.before_change(self)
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
