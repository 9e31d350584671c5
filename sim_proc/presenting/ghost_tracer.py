"""Traces a ghost's path by replaying a tape, a tick at a time, so that a caller can spread the work out."""

from typing import Any

import numpy as np

from protocol.host.errors import BadInput
from protocol.host.files import MIB
from protocol.ipc.columns import unpacked
from protocol.ipc.messages.frame import Batch
from sim_proc.game.game import Game
from sim_proc.levels.level import Level
from sim_proc.presenting.batches import batches
from sim_proc.presenting.wheels import vehicles_of, wheels_name
from sim_proc.runs.playback import Playback
from sim_proc.runs.players.ghost_paths import (
    CHUNK_TICKS,
    MAX_POSES,
    POSE,
    Appearance,
    GhostPath,
    Poses,
    Visit,
    packed_chunk,
)
from sim_proc.runs.tapes.tape import Tape, reader_of
from sim_proc.step.entities import Entity
from sim_proc.step.world import ReadWorld, engine_of
from sim_proc.store.table import Table

MAX_PATH_BYTES = 16 * MIB
MAX_APPEARANCES = 4096  # a path ends at either of these two limits


class GhostTracer:
    """Replays a tape, and adds to `path` how a kind's entities are drawn on each tick.

    Of a kind with a `seat`, it takes only the entities of this `seat`.
    """

    def __init__(self, game: Game, level: Level, tape: Tape, kind: type[Entity], seat: int) -> None:
        self.path = GhostPath()
        self.done = False
        self._open_chunk: list[Poses] = []  # for each tick
        self._game = game
        self._level = level
        self._tape = tape
        self._kind = kind
        self._seat = seat
        self._playback: Playback | None = None
        self._appearances: dict[Appearance, int] = {}  # with their indices
        self._size = 0  # of the chunks

    def advance(self) -> None:
        """Trace one more tick. Raises BadInput if the game no longer plays the tape as it was recorded."""
        if self._playback is None:
            self._playback = Playback(self._game, reader_of(self._tape), self._level)
        else:
            self._playback.advance()
        verdict = self._playback.verdict
        if verdict is not None and not verdict.ok:
            raise BadInput(str(verdict.reason))
        self._trace(self._playback.world)
        is_full = self._size > MAX_PATH_BYTES or len(self._appearances) > MAX_APPEARANCES
        self.done = verdict is not None or is_full
        if self.done or len(self._open_chunk) == CHUNK_TICKS:
            self.path.chunks.append(
                packed_chunk(np.frombuffer(b"".join(poses.tobytes() for poses in self._open_chunk), POSE))
            )
            self._size += len(self.path.chunks[-1])
            self._open_chunk = []

    def unpacked_poses(self, tick: int) -> Poses | None:
        """Return the poses of a traced tick, if they are in no chunk yet."""
        index = tick - CHUNK_TICKS * len(self.path.chunks)
        return self._open_chunk[index] if index >= 0 else None

    def _trace(self, world: ReadWorld) -> None:
        store = engine_of(world).store
        if world.level_tick == 0:
            self.path.visits.append(Visit(world.level, world.tick))
        tables = {table.name: table for table in store.nonempty(self._kind)}
        tables |= {wheels_name(table): table for table in tables.values()}
        shown = batches(store) if tables else []
        parts = [self._poses_in(batch, tables[batch.kind]) for batch in shown if batch.kind in tables]
        poses = np.frombuffer(bytearray().join(part.tobytes() for part in parts), POSE)[:MAX_POSES]
        poses["tick"] = world.tick
        self._open_chunk.append(poses)
        self.path.end = world.tick + 1

    def _poses_in(self, batch: Batch, table: Table[Any]) -> Poses:
        columns = unpacked(batch)
        if "seat" in table.fields and table.fields["seat"].codec.holds == "int":
            own = table.peek_ids()[table.peek("seat") == self._seat]
            owners = columns.ids if batch.kind == table.name else vehicles_of(table, columns.ids)
            columns = columns.select(np.isin(owners, own))
        worn = batch.look if batch.variant else None
        appearance = Appearance(table.stored_name, worn, batch.fit, columns.rotations is not None)
        if appearance not in self._appearances:
            self._appearances[appearance] = len(self.path.appearances)
            self.path.appearances.append(appearance)
        poses = np.zeros(min(len(columns.ids), MAX_POSES), POSE)
        poses["appearance"] = self._appearances[appearance]
        poses["opacities"] = 1
        for name, column in columns._asdict().items():
            if column is not None and name in (POSE.names or ()):
                poses[name] = column[:MAX_POSES]
        return poses
