"""Steps one run of a game, and records it as it goes. Every driver that makes a tape uses a `Run`."""

from collections.abc import Callable
from copy import copy as shallow_copy

from msgspec.structs import replace

from protocol.host.errors import GameError
from protocol.ipc.reports import Outcome
from sim_proc.game.game import Game, definition_of
from sim_proc.game.rule_versions import RULES_VERSION
from sim_proc.levels.level import Level, content_of
from sim_proc.maths.rng import MASK
from sim_proc.runs.keyframes import DENSE, SPARSE, Keyframes, is_keyframe_tick
from sim_proc.runs.stepping import Inputs, Move, change_seat, run_tick
from sim_proc.runs.tapes.reader import Place, Tick
from sim_proc.runs.tapes.recorder import Recorder
from sim_proc.runs.tapes.records import (
    MAX_TICKS,
    Checkpoint,
    End,
    Header,
    Join,
    Leave,
    NewLevel,
    SeatChange,
    SetProfile,
    Unverifiable,
)
from sim_proc.runs.tapes.tape import Tape, reader_of
from sim_proc.step.outputs import TickOutput
from sim_proc.step.world import World, engine_of
from sim_proc.store.copies import StoreCopy, copy_of
from sim_proc.store.profiles import ProfileCells, encode_profile, profile_in
from sim_proc.store.snapshot import digest


class Run:
    """A game's world together with the tape that leads to it.

    Every move is recorded before it is made, so the tape of a run that fails leads to that failure. A rewind
    cuts the tape, so that it holds only the moves that still count.
    """

    def __init__(
        self, game: Game, seed: int, level: Level | None = None, version: int = RULES_VERSION
    ) -> None:
        """`level` takes the place of the game's own. `version` is that of the engine's rules."""
        definition = definition_of(game)
        self.game = game
        self._definition = definition
        self.rules = definition.rules
        self.level = level or game.level
        self.level_set = definition.level_set(level, version)
        self.world = definition.begin(level, seed, version)
        self.engine = engine_of(self.world)
        self.store = self.engine.store
        self.header = Header(
            rules=version,
            game=game.name,
            game_fingerprint=definition.fingerprint,
            level=None if self.level is game.level else _name_on_tape(self.level),
            level_fingerprint=self.engine.level_data.fingerprint,
            seed=seed & MASK,
            tick_rate=self.rules.tick_rate,
            words=len(self.rules.layout.neutral),
        )
        self.recorder = Recorder(self.header)
        self.cuts = 0  # how often a rewind or a load has replaced the world
        self.expects_rewinds = False  # most runs never have one, and need not pay for many keyframes
        self.floor = 0  # the earliest tick that a rewind reaches
        # Called when a move is on the tape, and the game's code is about to run.
        self.before_change: Callable[[Run], None] | None = None
        self.keyframes = Keyframes.starting_at(self.store, self._place())
        self.first_keyframe = self.keyframes.at_or_before(0)
        self.failed = False  # whether the last change raised an exception halfway

    @property
    def over(self) -> bool:
        """Whether the game has finished, or the tape has reached its longest."""
        return self.store.result is not None or self.store.tick >= MAX_TICKS

    def header_under(self, version: int) -> Header:
        """Return the header that this run would have under another version of the engine's rules."""
        stage = self._definition.level_set(self.level, version).level_data("")
        assert stage is not None
        return replace(self.header, rules=version, level_fingerprint=stage.fingerprint)

    def ticks_in(self, seconds: float) -> int:
        """Return the nearest number of ticks to so many seconds, up to the most that a tape holds."""
        return round(min(seconds * self.rules.tick_rate, MAX_TICKS))

    def join(self, seat: int) -> None:
        self.apply(Join(seat))

    def take(self, seat: int) -> None:
        """Join a seat, unless it is taken or the run is over, as either may be after a load."""
        if seat not in self.store.seats and not self.over:
            self.join(seat)

    def give_profile(self, seat: int, cells: ProfileCells, *, even_if_same: bool = False) -> None:
        """Replace a seat's profiles, unless they are these already or the run is over."""
        data = encode_profile(cells)
        if (even_if_same or data != encode_profile(profile_in(self.store, seat))) and not self.over:
            self.apply(SetProfile(seat, data))

    def leave(self, seat: int) -> None:
        self.apply(Leave(seat))

    def apply(self, move: Move) -> None:
        """Record a move and make it, for a driver that has no use for a tick's output."""
        if isinstance(move, SeatChange):
            self.recorder.add(move)
            self._begin_change()
            change_seat(self.rules, self.world, move)
            self.failed = False
        else:
            self.step(move)

    def step(self, inputs: Inputs) -> TickOutput:
        """Record a tick and run it. If it rewinds the run, only its saves are left in the output."""
        output = self._step(inputs)
        if output.rewind_to is None:
            return output
        last_kept = self.rewind(output.rewind_to)
        return TickOutput(held=last_kept.held, saves=output.saves)

    def rewind(self, tick: int) -> TickOutput:
        """Return to just before a tick, or as near as the start or a load allows. The tape forks there.

        The result is the output of the last tick that was run again on the way, which was presented before.
        """
        tick = max(tick, self.floor)
        if tick >= self.store.tick and not self.failed:
            return TickOutput()
        copy, place = self.keyframes.at_or_before(tick)
        past = Tape(self.recorder.ending_with())
        self.expects_rewinds = True
        self.keyframes.forget_after(copy.tick)
        self.recorder.cut(place.offset, place.last_inputs)
        self.restore(copy)
        output = self.follow(past, place.offset, place.last_inputs, self._step, until=tick)
        self.engine.take_output()  # a join at the very end was also presented before
        return output

    def follow(
        self,
        tape: Tape,
        offset: int,
        last_inputs: Tick,
        step: Callable[[Tick], TickOutput],
        until: int = MAX_TICKS,
    ) -> TickOutput:
        """Make a tape's moves from an offset at which it stands as this run does. Return the last output."""
        reader = reader_of(tape)
        reader.go_to(Place(offset, self.store.tick, self.world.seats, last_inputs))
        output = TickOutput()
        for event in reader.events():
            if isinstance(event, SeatChange):
                self.apply(event)
            elif isinstance(event, dict):
                if self.store.tick == until:
                    break
                output = step(event)
        return output

    def jump(self, copy: StoreCopy, recorder: Recorder) -> None:
        """Take over another run's world and tape, as a load does. No rewind reaches before this point."""
        self._select_rules(recorder.header.rules)
        self.recorder = recorder
        self.restore(copy)
        self.keyframes = Keyframes.starting_at(self.store, self._place())
        self.floor = copy.tick

    def reach_back(self, floor: int) -> None:
        """After a jump, let rewinds reach an earlier tick, if the tape leads here from our own start."""
        if self.recorder.header == self.header and not self.is_marked_unverifiable():
            self.keyframes.begin_with(self.first_keyframe)
            self.floor = floor

    def is_marked_unverifiable(self) -> bool:
        """Return whether the tape begins with the mark that no replay can reproduce it."""
        reader = reader_of(Tape(self.recorder.ending_with()))
        return isinstance(next(reader.events(), None), Unverifiable)

    def fork(self) -> "Run":
        """Return an independent run with this one's state and tape. It runs none of the game's code.

        The two share only what never changes: the game, its levels, and the keyframes taken so far.
        """
        engine = self.engine.empty_copy()
        engine.restore(copy_of(self.store))
        engine.output = self.engine.output.copy()  # what a join or a leave has asked of the next tick
        engine.store.art_names = dict(self.store.art_names)
        engine.store.arrivals = dict(self.store.arrivals)
        branch = shallow_copy(self)
        branch.world = World(engine)
        branch.engine = engine
        branch.store = engine.store
        branch.recorder = self.recorder.fork()
        branch.keyframes = self.keyframes.fork()
        branch.before_change = None
        return branch

    def outcome(self) -> Outcome:
        """Return the tick, the digest and the result, as they stand."""
        return Outcome(self.store.tick, f"{digest(self.store):016x}", self.store.result)

    def tape(self) -> Tape:
        """Return the tape so far. After a failure it has no end, and its last inputs lead to that failure."""
        try:
            ending = [] if self.failed else [End(digest(self.store), self.store.result)]
        except GameError:
            ending = []
        return Tape(self.recorder.ending_with(*ending))

    def _select_rules(self, version: int) -> None:
        """Switch to another version of the engine's rules, which a loaded save may have."""
        if version != self.header.rules:
            fresh = Run(self.game, self.header.seed, self.level, version)
            self.level_set = fresh.level_set
            self.header = fresh.header
            self.first_keyframe = fresh.first_keyframe
            self.engine.adopt_rules_of(fresh.engine)

    def _step(self, inputs: Inputs) -> TickOutput:
        """Record a tick and run it, but leave its request for a rewind to the caller."""
        self.recorder.add_tick(inputs)
        self._begin_change()
        output = run_tick(self.rules, self.world, inputs)
        self.failed = False
        if self.world.level_tick == 0:
            self.recorder.add(NewLevel(self.world.level, self.engine.level_data.fingerprint))
        tick = self.store.tick
        digest_every = self._definition.digest_every
        if tick % digest_every == 0:
            self._begin_change()  # a digest fails if the game has left a NaN
            self.recorder.add(Checkpoint(digest(self.store)))
            self.failed = False
        spacing = DENSE if self.expects_rewinds else SPARSE
        if is_keyframe_tick(tick, digest_every) and self.keyframes.wanted(tick, spacing):
            self.recorder.flush()
            self.keyframes.add(self.store, self._place())
        return output

    def _begin_change(self) -> None:
        """Count the run as failed, until the caller has seen the change through."""
        if self.before_change is not None:
            self.before_change(self)
        self.failed = True

    def restore(self, copy: StoreCopy) -> None:
        """Replace the world with a copy, and leave the tape as it is."""
        self.engine.restore(copy)
        self.cuts += 1
        self.failed = False

    def _place(self) -> Place:
        return Place(len(self.recorder.written), self.store.tick, self.world.seats, self.recorder.last_inputs)


def _name_on_tape(level: Level) -> str:
    file = content_of(level).file
    name = file.name if file else "another level"
    return name.encode(errors="replace").decode()[:256]
