"""Replays a tape from tick 0 through our own copy of the game, and trusts nothing else."""

from dataclasses import dataclass, field
from os import PathLike

from protocol.errors import BadInput
from protocol.results import Result
from sim_proc.game import Game
from sim_proc.kernels import PATIENCE
from sim_proc.levels.level import Level
from sim_proc.store.snapshot import digest
from sim_proc.tapes.records import RULES_VERSION, Checkpoint, End, Header, Join, Leave, Unverifiable
from sim_proc.tapes.tape import Event, Tape, TapeReader


@dataclass(frozen=True, slots=True)
class Verdict:
    """`ticks`, `digest` and `result` are the replay's own, as far as it went."""

    ok: bool
    ticks: int = 0
    digest: str | None = None
    result: Result | None = None
    reason: str | None = None
    tick: int | None = None  # of the first checkpoint that disagrees
    error: BaseException | None = field(default=None, compare=False, repr=False)  # what stopped the replay

    def __bool__(self) -> bool:
        return self.ok


def verify(game: Game, tape: Tape | str | PathLike[str], *, level: Level | None = None) -> Verdict:
    """Give `level` for a run that was not played on the game's own. A bad tape is a verdict, not an error."""
    try:
        tape = tape if isinstance(tape, Tape) else Tape.load(tape)
        reader = TapeReader(tape)
        if reader.header.level is not None and level is None:
            raise BadInput(
                f"{tape._name}: was played on {reader.header.level}; say where that is with --level"
            )
    except BadInput as error:
        return Verdict(ok=False, reason=str(error), error=error)
    return _Replay(game, level or game.level, reader.header).judge(reader)


class _Replay:
    def __init__(self, game: Game, level: Level, header: Header) -> None:
        self._game, self._level, self._header = game, level, header
        self._rules = game._rules
        self._world = self._rules.begin(level._baked.stage, header.seed)
        self._store = self._world._store
        self._agreed = 0  # the tick of the last checkpoint

    def judge(self, reader: TapeReader) -> Verdict:
        header = self._header
        if (header.words, header.tick_rate) != (len(self._rules.layout.neutral), self._rules.tick_rate):
            return self._rejected(f"its inputs or tick rate are not this game's{self._likely_cause()}")
        try:
            for event in reader.events():
                if (verdict := self._follow(event)) is not None:
                    return verdict
            digest(self._store)  # a NaN that stopped the run stops the replay too
        except BadInput as error:
            return Verdict(ok=False, ticks=self._store.tick, reason=str(error), error=error)
        except (Exception, SystemExit) as error:
            reason = f"the game failed on tick {self._store.tick}: {type(error).__name__}: {error}"
            return Verdict(ok=False, ticks=self._store.tick, reason=reason, error=error)
        return self._rejected(f"it is incomplete: it stops after tick {self._store.tick} with no end")

    def _follow(self, event: Event) -> Verdict | None:
        store = self._store
        if isinstance(event, Checkpoint | End):
            return self._compare(event)
        if isinstance(event, Unverifiable):
            return self._rejected(f"it is marked as not verifiable: {event.reason}")
        if store.result is not None:
            return self._diverged("the game ended there, and the tape goes on")
        if isinstance(event, Join):
            if event.seat >= self._game.seats:
                return self._rejected(f"it uses seat {event.seat}, and the game has {self._game.seats}")
            self._rules.join(self._world, event.seat)
        elif isinstance(event, Leave):
            self._rules.leave(self._world, event.seat)
        else:
            with PATIENCE:
                self._rules.step(self._world, event)
            self._world._cues.clear()
        return None

    def _compare(self, claim: Checkpoint | End) -> Verdict | None:
        store, ours = self._store, digest(self._store)
        if ours != claim.digest:
            return self._diverged(f"the tape's digest is {claim.digest:016x}, the replay's {ours:016x}")
        self._agreed = store.tick
        if isinstance(claim, Checkpoint):
            return None
        if claim.result != store.result:
            return self._rejected(f"it claims the result {claim.result}, and the replay gives {store.result}")
        return Verdict(True, store.tick, f"{ours:016x}", store.result)

    def _diverged(self, how: str) -> Verdict:
        tick = self._store.tick
        reason = f"it diverges at tick {tick}, having agreed at tick {self._agreed}: {how}"
        return self._rejected(reason + self._likely_cause(), tick)

    def _rejected(self, reason: str, tick: int | None = None) -> Verdict:
        return Verdict(
            False, self._store.tick, f"{digest(self._store):016x}", self._store.result, reason, tick
        )

    def _likely_cause(self) -> str:
        header = self._header
        suspects = {
            f"the game {header.game!r}": header.game != self._game.name,
            "other game code": header.game_fingerprint != self._game._fingerprint,
            "another level": header.level_fingerprint != self._level._baked.fingerprint,
            f"version {header.rules} of the engine's rules": header.rules != RULES_VERSION,
        }
        causes = " and ".join(cause for cause, differs in suspects.items() if differs)
        return f"; the likely cause is that it was recorded with {causes}" if causes else ""
