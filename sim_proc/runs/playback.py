"""Follows a tape through our own copy of the game, a tick at a time, and checks it against its digests."""

from collections.abc import Callable
from dataclasses import dataclass, field

from protocol.host.errors import BadInput
from protocol.values.results import Result
from sim_proc.game.game import Game, definition_of
from sim_proc.game.rule_versions import RULE_VERSIONS, unknown_rules
from sim_proc.levels.level import Level
from sim_proc.runs.keyframes import Keyframe, Keyframes
from sim_proc.runs.stepping import change_seat, run_tick
from sim_proc.runs.tapes.reader import TapeReader, Tick
from sim_proc.runs.tapes.records import Checkpoint, End, NewLevel, SeatChange, SetProfile, Unverifiable
from sim_proc.step.outputs import TickOutput
from sim_proc.step.world import engine_of
from sim_proc.store.snapshot import digest

ENDED_EARLY = "the game ended there, and the tape goes on"


@dataclass(frozen=True, slots=True)
class Verdict:
    """The outcome of verifying a tape. It is true in an `if` when the tape is `ok`.

    `ticks`, `digest` and `result` are the replay's own, as far as it went. `reason` says why a tape was
    rejected, `tick` is that of the first checkpoint that disagrees, and `error` is the exception that stopped
    the replay.
    """

    ok: bool
    ticks: int = 0
    digest: str | None = None
    result: Result | None = None
    reason: str | None = None
    tick: int | None = None  # of the first checkpoint that disagrees
    error: BaseException | None = field(default=None, compare=False, repr=False)  # what stopped the replay

    def __bool__(self) -> bool:
        return self.ok


def level_for(game: Game, reader: TapeReader, level: Level | None) -> Level:
    """Return the level to replay a tape on. Raises BadInput if the tape needs one that was not given."""
    if reader.header.level is not None and level is None:
        raise BadInput(f"{reader.name}: was played on {reader.header.level}; say where that is with --level")
    return level or game.level


class Playback:
    """Runs a tape's moves forwards, and compares the world with each digest on the tape.

    Between calls it stands just before a tick, or has a `verdict`, and its world is read-only. If it is
    `seekable`, it takes keyframes as it goes, to which it can return. If it is `without_profiles`, every
    player has the defaults, and so the tape's digests and result are not compared.
    """

    def __init__(
        self,
        game: Game,
        reader: TapeReader,
        level: Level | None,
        *,
        seekable: bool = False,
        without_profiles: bool = False,
    ) -> None:
        definition = definition_of(game)
        header = reader.header
        level_for(game, reader, level)  # refuses a tape whose level is missing
        if header.rules not in RULE_VERSIONS:
            raise BadInput(f"{reader.name}: {unknown_rules(header.rules)}")
        self._game = game
        self._rules = definition.rules
        self._reader = reader
        self._header = header
        self._without_profiles = without_profiles
        self.world = definition.begin(level, header.seed, header.rules)
        self._engine = engine_of(self.world)
        self._store = self._engine.store
        self._level_differs = header.level_fingerprint != self._engine.level_data.fingerprint
        self.keyframes = Keyframes.starting_at(self._store, reader.place) if seekable else None
        self.verdict: Verdict | None = None
        self.output = TickOutput()  # of the last tick
        self._next_inputs: Tick = {}
        self._begin()

    def advance(self) -> None:
        """Run the next tick, and then the records that stand between it and the tick after."""
        self._attempt(self._step)

    def return_to(self, keyframe: Keyframe) -> None:
        """Jump to one of this playback's keyframes."""
        self._engine.restore(keyframe.copy)
        self.output = TickOutput()
        self._reader.go_to(keyframe.place)
        self._begin()

    def _begin(self) -> None:
        self._events = self._reader.events()
        self._agreed_at = self._store.tick  # the tick of the last checkpoint
        self._attempt(self._check_header)

    def _attempt(self, work: Callable[[], Verdict | None]) -> None:
        """Do some work with the world writable, and turn any failure into a verdict."""
        store = self._store
        store.read_only = False
        try:
            self.verdict = work()
        except BadInput as error:
            self.verdict = Verdict(ok=False, ticks=store.tick, reason=str(error), error=error)
        except (Exception, SystemExit) as error:
            reason = f"the game failed on tick {store.tick}: {type(error).__name__}: {error}"
            self.verdict = Verdict(ok=False, ticks=store.tick, reason=reason, error=error)
        store.read_only = True

    def _check_header(self) -> Verdict | None:
        header = self._header
        if (header.words, header.tick_rate) == (len(self._rules.layout.neutral), self._rules.tick_rate):
            return self._read_to_next_tick()
        return self._rejected(f"its inputs or tick rate are not this game's{self._likely_cause()}")

    def _step(self) -> Verdict | None:
        self.output = run_tick(self._rules, self.world, self._next_inputs)
        if self.output.rewind_to is not None:
            return self._diverged("the game undid that tick, and the tape keeps it")
        return self._read_to_next_tick()

    def _read_to_next_tick(self) -> Verdict | None:
        for event in self._events:
            if isinstance(event, dict):
                return self._note_tick(event)
            if (verdict := self._follow(event)) is not None:
                return verdict
        return self._rejected(f"it is incomplete: it stops after tick {self._store.tick} with no end")

    def _note_tick(self, inputs: Tick) -> Verdict | None:
        """Keep the inputs of the next tick, or return a verdict if there can be none."""
        if self._store.result is not None:
            return self._diverged(ENDED_EARLY)
        self._next_inputs = inputs
        if self.keyframes and self.keyframes.wanted(self._store.tick):
            self.keyframes.add(self._store, self._reader.place_before_tick)
        return None

    def _follow(self, event: Checkpoint | SeatChange | End | Unverifiable | NewLevel) -> Verdict | None:
        """Act on a record between two ticks, and return a verdict if it ends the replay."""
        if isinstance(event, Checkpoint | End):
            return self._compare(event)
        if isinstance(event, Unverifiable):
            return self._rejected(f"it is marked as not verifiable: {event.reason}")
        if isinstance(event, NewLevel):
            self._level_differs |= event.fingerprint != self._engine.level_data.fingerprint
            if event.name != self.world.level:
                return self._diverged(
                    f"the tape goes on in the level {event.name!r}, and the replay does not"
                )
            return None
        if self._store.result is not None:
            return self._diverged(ENDED_EARLY)
        if event.seat >= self._game.seats:
            return self._rejected(f"it uses seat {event.seat}, and the game has {self._game.seats}")
        if not (isinstance(event, SetProfile) and self._without_profiles):
            change_seat(self._rules, self.world, event)
        return None

    def _compare(self, claim: Checkpoint | End) -> Verdict | None:
        store = self._store
        ours = digest(store)
        if self._without_profiles:
            return Verdict(True, store.tick, f"{ours:016x}", store.result) if isinstance(claim, End) else None
        if ours != claim.digest:
            return self._diverged(f"the tape's digest is {claim.digest:016x}, the replay's {ours:016x}")
        self._agreed_at = store.tick
        if isinstance(claim, Checkpoint):
            return None
        if claim.result != store.result:
            return self._rejected(f"it claims the result {claim.result}, and the replay gives {store.result}")
        return Verdict(True, store.tick, f"{ours:016x}", store.result)

    def _diverged(self, how: str) -> Verdict:
        tick = self._store.tick
        reason = f"it diverges at tick {tick}, having agreed at tick {self._agreed_at}: {how}"
        return self._rejected(reason + self._likely_cause(), tick)

    def _rejected(self, reason: str, tick: int | None = None) -> Verdict:
        store = self._store
        return Verdict(False, store.tick, f"{digest(store):016x}", store.result, reason, tick)

    def _likely_cause(self) -> str:
        """Return a clause that names what differs from when the tape was recorded, or ""."""
        header = self._header
        suspects = {
            f"the game {header.game!r}": header.game != self._game.name,
            "other game code": header.game_fingerprint != definition_of(self._game).fingerprint,
            "another level": self._level_differs,
        }
        causes = " and ".join(cause for cause, differs in suspects.items() if differs)
        return f"; the likely cause is that it was recorded with {causes}" if causes else ""
