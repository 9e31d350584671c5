"""One run of a game, recorded as it goes. Every driver that makes a tape steps one of these."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from protocol.errors import GameError
from protocol.reports import Outcome
from sim_proc.game import Bot, Game
from sim_proc.levels.level import Level
from sim_proc.maths.rng import MASK
from sim_proc.step.world import ReadWorld, World
from sim_proc.store.snapshot import digest
from sim_proc.store.store import Words
from sim_proc.tapes.recorder import Recorder
from sim_proc.tapes.records import MAX_TICKS, RULES_VERSION, Checkpoint, End, Header, Join, Leave
from sim_proc.tapes.tape import Tape

T = TypeVar("T")


class Run:
    def __init__(self, game: Game, seed: int, level: Level | None = None) -> None:
        """`level` takes the place of the game's own."""
        self.game = game
        self.rules = game._rules
        self.level = level or game.level
        self.world = self.rules.begin(self.level._baked.stage, seed)
        self.store = self.world._store
        header = Header(
            rules=RULES_VERSION,
            game=game.name,
            game_fingerprint=game._fingerprint,
            level=None if self.level is game.level else _name(self.level),
            level_fingerprint=self.level._baked.fingerprint,
            seed=seed & MASK,
            tick_rate=self.rules.tick_rate,
            words=len(self.rules.layout.neutral),
        )
        self.recorder = Recorder(header)
        self._failed = False

    @property
    def over(self) -> bool:
        return self.store.result is not None or self.store.tick >= MAX_TICKS

    def ticks_in(self, seconds: float) -> int:
        return round(min(seconds * self.rules.tick_rate, MAX_TICKS))

    def join(self, seat: int) -> None:
        self.recorder.add(Join(seat))
        self._change(self.rules.join, seat)

    def leave(self, seat: int) -> None:
        self.recorder.add(Leave(seat))
        self._change(self.rules.leave, seat)

    def step(self, inputs: Mapping[int, Words]) -> None:
        self.recorder.add_tick(inputs)
        self._change(self.rules.step, inputs)
        if self.store.tick % self.game._digest_every == 0:
            self._change(lambda _world, _: self.recorder.add(Checkpoint(digest(self.store))), None)

    def ask(self, bot: Bot | None, seat: int) -> Words:
        layout = self.rules.layout
        if bot is None:
            return layout.neutral
        answer = self.reading(bot, seat)
        if type(answer) is not layout.kind:
            raise GameError(f"{describe(bot)} must return a {layout.kind.__name__}, not {answer!r}")
        try:
            return layout.encode(answer)
        except (TypeError, ValueError) as error:
            raise GameError(f"{describe(bot)} returned a bad input: {error}") from None

    def reading(self, function: Callable[[ReadWorld, int], T], seat: int) -> T:
        self.store.read_only = True
        try:
            return function(self.world, seat)
        finally:
            self.store.read_only = False

    def outcome(self) -> Outcome:
        return Outcome(self.store.tick, f"{digest(self.store):016x}", self.store.result)

    def tape(self) -> Tape:
        """After a failure it has no end, and its last inputs lead to that failure again."""
        try:
            ending = [] if self._failed else [End(digest(self.store), self.store.result)]
        except GameError:
            ending = []
        return Tape(self.recorder.ending_with(*ending))

    def _change(self, change: Callable[[World, T], None], argument: T) -> None:
        self._failed = True
        change(self.world, argument)
        self._failed = False


def describe(function: object) -> str:
    """Name a game's function and its place, for a mistake that shows only after it has returned."""
    code = getattr(function, "__code__", None)
    return f"{code.co_filename}: line {code.co_firstlineno}: {code.co_name}" if code else repr(function)


def _name(level: Level) -> str:
    name = level._file.name if level._file else "another level"
    return name.encode(errors="replace").decode()[:256]
