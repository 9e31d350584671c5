"""Runs a fresh copy of a game one stage at a time, so that its state can be compared after every system.

A move is a tick, or a change to a seat. A tick's stages are the game's systems, its scripts, and then the
engine's own work. Any other move is one stage.
"""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from types import FrameType
from typing import Any

from msgspec import Struct
from xxhash import xxh3_64

from sim_proc.checking.running.tracing import Trace, Tracer
from sim_proc.compiling.kernels import JIT_TRIGGER
from sim_proc.game.game import definition_of
from sim_proc.game.loader import GameFile
from sim_proc.runs.stepping import apply
from sim_proc.runs.tapes.reader import Tick
from sim_proc.runs.tapes.records import Join, SeatChange, SetProfile
from sim_proc.step.advance import run_scripts
from sim_proc.step.outputs import TickOutput
from sim_proc.step.world import World, engine_of
from sim_proc.store.copies import copy_of
from sim_proc.store.images import StoreImage
from sim_proc.store.kinds import Row, fixed_rows
from sim_proc.store.store import Store

Move = Tick | SeatChange
MAX_TRACED_LINES, MAX_TRACED_BYTES = 20_000, 500 << 20  # the world is hashed before each line
UNTRACED = "", 0, 0  # stands for the lines beyond those limits


class CheckTarget(Struct, frozen=True):
    """The game that is checked, and the file that `--level` puts in place of its first level."""

    game: str
    level: str | None


class StageState(Struct):
    """The state of the world after one stage of a move."""

    state_hash: int
    image: StoreImage | None = None
    lines: list[tuple[str, int, int]] = []  # each file and line that ran, with the hash before it


class StagedRun:
    """A newly loaded copy of a game and its world, which gives the state after each stage of a move."""

    def __init__(self, target: CheckTarget, seed: int, version: int, trace: Trace | None = None) -> None:
        """`version` is that of the engine's rules. A `trace` gets the lines that run under `self.tracing`."""
        self.source = GameFile(target.game)
        self.tracing = nullcontext if trace is None else Tracer(trace, self.source.files).tracing
        with self.tracing():
            self.game = self.source.load()
        self.definition = definition_of(self.game)
        self.level = self.definition.read_level(target.level) or self.game.level
        self.world = self.definition.begin(self.level, seed, version)
        self.store = engine_of(self.world).store
        self.output: TickOutput | None = None  # of the last move, if that was a tick
        rules = self.definition.rules
        stages = [partial(self._run_stage, system) for system in (*rules.systems, run_scripts)]
        self._rules = replace(rules, systems=stages)
        # These three are of the move that is being made.
        self._states: list[StageState] = []
        self._with_images = False
        self._traced_stage: int | None = None

    def initial_state(self) -> StageState:
        """Return the state before any move. Its hash covers the level's solids and starts too."""
        solids = engine_of(self.world).level_data.solids
        level_hash = xxh3_64(
            solids.boxes.tobytes() + solids.planes.tobytes() + repr(self.world.starts).encode()
        )
        return StageState(
            state_hash(self.store) ^ level_hash.intdigest(), self.definition.image_of(self.store)
        )

    def make_move(
        self,
        move: Move,
        *,
        with_images: bool = False,
        traced_stage: int | None = None,
        with_coverage: bool = False,
    ) -> list[StageState]:
        """Make a move, and return the state after each of its stages.

        The state of `traced_stage` lists the lines that ran. `with_coverage` adds them to the run's trace.
        """
        tracing = self.tracing if with_coverage else nullcontext
        self._states = []
        self._with_images = with_images
        self._traced_stage = traced_stage
        engine_of(self.world).take_output()
        self.output = None
        if isinstance(move, dict):
            with JIT_TRIGGER, tracing():
                self.output = apply(self._rules, self.world, move)
            self._run_stage(lambda _world: None, self.world)  # for the state after the engine's own work
        else:
            with tracing():
                self._run_stage(lambda world: apply(self._rules, world, move), self.world)
        return self._states

    def function_at(self, move: Move, stage: int) -> object | None:
        """Return the game's function that runs in a stage of a move, or None if it is the engine's stage."""
        rules = self.definition.rules
        if isinstance(move, dict):
            return [*rules.systems, run_scripts, None][stage]
        if isinstance(move, SetProfile):
            return None
        return rules.on_join if isinstance(move, Join) else rules.on_leave

    def _run_stage(self, function: Callable[[World], object], world: World) -> None:
        """Call a function, and record the state that it leaves."""
        lines: list[tuple[str, int, int]] = []
        is_traced = len(self._states) == self._traced_stage
        most = min(MAX_TRACED_LINES, MAX_TRACED_BYTES // (1 + copy_of(self.store).size)) if is_traced else 0

        def trace(frame: FrameType, event: str, _argument: object) -> Any:
            file = frame.f_code.co_filename
            if file not in self.source.files or len(lines) >= most:
                return None
            if event == "line":
                lines.append((file, frame.f_lineno, state_hash(self.store)))
            return trace

        previous_hook = sys.gettrace()
        sys.settrace(trace if is_traced else previous_hook)
        try:
            function(world)
        finally:
            sys.settrace(previous_hook)
        if is_traced and len(lines) >= most:
            lines.append(UNTRACED)
        sys.settrace(None)  # a hook would only slow the hashing down
        state = StageState(state_hash(self.store), lines=lines)
        if self._with_images:
            state.image = self.definition.image_of(self.store)
        self._states.append(state)
        sys.settrace(previous_hook)


def state_hash(store: Store) -> int:
    """Return a hash that tells as much as a digest. It moves no rows, so it can be taken inside a system."""
    hasher = xxh3_64(repr((store.tick, store.rng.state, store.seats, store.result)).encode())
    for table in store.family(Row):
        if not table.spawned:
            continue
        columns = [field.codec.encoded(table.peek(name)).tobytes() for name, field in table.fields.items()]
        rows = fixed_rows(table.kind)
        if rows and columns == [field.blank.tobytes() * rows for field in table.fields.values()]:
            continue  # a state or a profile that has only its defaults is as one that was never asked for
        heading = f"{table.name} {table.spawned}".encode()
        hasher.update(b"".join((heading, table.peek_ids().tobytes(), *columns)))
    return hasher.intdigest()
