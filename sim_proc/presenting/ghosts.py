"""Keeps the runs that `w.keep` names, and makes the batches of the ghosts that a view asks for.

A kept run is stored as its tape, which is whole whatever rewinds, loads and restarts led to it. Its path is
traced beside the present run, a little on each frame, and is then stored with the tape.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from protocol.host.errors import BadInput
from protocol.ipc.columns import Columns, packed
from protocol.ipc.messages.frame import Batch
from protocol.values.looks import Look
from sim_proc.game.game import definition_of
from sim_proc.game.ghost import Ghost
from sim_proc.presenting.ghost_tracer import GhostTracer
from sim_proc.runs.players.folder import PlayerFolder
from sim_proc.runs.players.ghost_file import GHOST_FORMAT, KeptRun, add_path, write_kept_run
from sim_proc.runs.players.ghost_paths import CHUNK_TICKS, GhostPath, Poses, unpacked_chunk
from sim_proc.runs.run import Run
from sim_proc.runs.tapes.tape import Tape
from sim_proc.step.entities import Entity
from sim_proc.step.world import ReadWorld
from sim_proc.store.stored_names import stored_name_of

GHOST_ID_BIT = np.int64(-(1 << 63))  # no entity's id has it, so nothing is mounted on a ghost by mistake


class _Track:
    """The path of one kind in one kept run, which its `tracer` may still be adding to."""

    def __init__(self, path: GhostPath, tracer: GhostTracer | None = None) -> None:
        self.path = path
        self.tracer = tracer
        self._chunk: tuple[int, Poses] | None = None  # the last that was inflated, with its number

    def poses_at(self, tick: int) -> Poses:
        """Return the poses of a tick that the path has. Raises ValueError for damage."""
        if self.tracer and (poses := self.tracer.unpacked_poses(tick)) is not None:
            return poses
        number = tick // CHUNK_TICKS
        if self._chunk is None or self._chunk[0] != number:
            self._chunk = number, unpacked_chunk(self.path, number)
        chunk = self._chunk[1]
        return chunk.compress(chunk["tick"] == tick)


class _KeptGhost:
    """One player's kept run of one name, if there is one, with a track for each kind that was asked for."""

    def __init__(self, file: Path, kept: KeptRun | None) -> None:
        self.file = file
        self.kept = kept
        self.tracks: dict[type[Entity], _Track] = {}
        self.successor: _KeptGhost | None = None  # a run that was kept under this name since
        self.cuts = 0  # of the present run, when that was kept


class Ghosts:
    """The ghosts of a local run's players.

    `write_later` takes a call that writes a file, and makes it beside the loop of ticks. `warn` tells the
    player of a ghost that cannot be kept or shown.
    """

    def __init__(
        self,
        run: Run,
        folder: PlayerFolder,
        write_later: Callable[[Callable[[], None]], None],
        warn: Callable[[str], None],
    ) -> None:
        self._run = run
        self._folder = folder
        self._write_later = write_later
        self._warn = warn
        self._ghosts: dict[tuple[str, int], _KeptGhost] = {}  # by name and seat
        self._tracing: dict[_Track, tuple[_KeptGhost, type[Entity]]] = {}

    @property
    def is_tracing(self) -> bool:
        return bool(self._tracing)

    def batches(self, world: ReadWorld, ghosts: Sequence[Ghost], seat: int) -> list[Batch]:
        """Return the batches of these ghosts of a seat's player, at the time that the world is at."""
        found: dict[tuple[str, int], Batch] = {}
        for ghost in ghosts:
            held = self._held(ghost.name, seat)
            try:
                for batch in self._batches_of(self._track(held, ghost.kind), ghost, world, seat):
                    found[batch.kind, batch.variant] = batch
            except ValueError as error:
                self._give_up(held, ghost.kind, f"is damaged: {error}")
            if held.successor:
                self._track(held.successor, ghost.kind)
        return list(found.values())

    def keep(self, name: str, seat: int) -> None:
        """Keep the run as it stands for a seat's player, and begin to trace the kinds that were asked for.

        It is shown once the run has jumped in time. Until then it would only cover the player.
        """
        run = self._run
        file = self._folder.ghost(seat, name)
        if run.is_marked_unverifiable():
            self._warn(f"{file}: this run is not kept, since no replay can reproduce it")
            return
        held = self._held(name, seat)
        kept = KeptRun(seat, run.header.level, bytes(run.tape()))
        self._write_later(partial(write_kept_run, file, kept))
        if held.successor:
            self._stop_tracing(held.successor)
        held.successor = _KeptGhost(file, kept)
        held.cuts = run.cuts
        for kind in held.tracks:
            self._track(held.successor, kind)

    def trace(self, least_ticks: int, seconds: float) -> None:
        """Go on tracing each path by `least_ticks`, and then for what is left of `seconds`."""
        deadline = time.perf_counter() + seconds
        while self._tracing and (least_ticks > 0 or time.perf_counter() < deadline):
            least_ticks -= 1
            for track in list(self._tracing):
                self._trace_one_tick(track)

    def _trace_one_tick(self, track: _Track) -> None:
        held, kind = self._tracing[track]
        assert track.tracer is not None and held.kept is not None
        try:
            track.tracer.advance()
        except BadInput as error:
            self._give_up(held, kind, f"its run cannot be replayed: {error}")
            return
        if track.tracer.done:
            track.tracer = None
            del self._tracing[track]
            self._write_later(partial(add_path, held.file, held.kept.tape, stored_name_of(kind), track.path))

    def _stop_tracing(self, held: _KeptGhost) -> None:
        for track in held.tracks.values():
            self._tracing.pop(track, None)

    def _give_up(self, held: _KeptGhost, kind: type[Entity], why: str) -> None:
        self._tracing.pop(held.tracks[kind], None)
        held.tracks[kind] = _Track(GhostPath())
        self._warn(f"{held.file}: {why}; the ghost is not shown")

    def _held(self, name: str, seat: int) -> _KeptGhost:
        """Return a player's ghost of this name, reading its file the first time."""
        if (name, seat) not in self._ghosts:
            held = self._ghosts[name, seat] = _KeptGhost(self._folder.ghost(seat, name), None)
            try:
                kept = GHOST_FORMAT.read(held.file)
            except BadInput as error:
                self._warn(f"{error}; the ghost is not shown")
            else:
                held.kept = kept if kept and kept.level == self._run.header.level else None
        held = self._ghosts[name, seat]
        if held.successor and held.cuts != self._run.cuts:
            self._stop_tracing(held)
            self._ghosts[name, seat] = held.successor
        return self._ghosts[name, seat]

    def _track(self, held: _KeptGhost, kind: type[Entity]) -> _Track:
        """Return a kind's track. If the file has no path for it, begin to trace one."""
        if kind in held.tracks:
            return held.tracks[kind]
        kept = held.kept
        if kept is None:
            track = _Track(GhostPath())
        elif (path := kept.paths.get(stored_name_of(kind))) is not None:
            track = _Track(path)
        else:
            tracer = GhostTracer(
                self._run.game, self._run.level, Tape(kept.tape, "its tape"), kind, kept.seat
            )
            track = _Track(tracer.path, tracer)
            self._tracing[track] = held, kind
        held.tracks[kind] = track
        return track

    def _batches_of(self, track: _Track, ghost: Ghost, world: ReadWorld, seat: int) -> Iterator[Batch]:
        tick = track.path.tick_for(world.level, world.tick - world.level_tick, world.level_tick)
        if tick is None:
            return
        poses = track.poses_at(tick)
        for index in sorted(set(poses["appearance"].tolist())):
            appearance = track.path.appearances[index]
            look = appearance.worn or self._looks.get(appearance.kind)
            if look is None:
                continue
            columns = _columns(poses[poses["appearance"] == index], ghost.opacity, world.tick - tick)
            if not appearance.is_oriented:
                columns = columns._replace(rotations=None)
            kind = f"{appearance.kind} (ghost {ghost.name!r} of seat {seat})"
            yield Batch(kind, replace(look, shadow=False), appearance.fit, variant=index, **packed(columns))

    @cached_property
    def _looks(self) -> dict[str, Look | None]:
        """The look that each kind has now, by its stored name."""
        kinds = definition_of(self._run.game).kinds(self._run.level)
        return {name: kind.look for name, kind in kinds.items() if issubclass(kind, Entity)}


def _columns(poses: Poses, opacity: float, ticks_later: int) -> Columns:
    """Return poses as a ghost's columns, in a run that got to this moment `ticks_later`."""
    columns = Columns(
        ids=poses["ids"] | GHOST_ID_BIT,
        positions=poses["positions"],
        teleports=poses["teleports"],
        yaws=poses["yaws"],
        scales=poses["scales"],
        tints=poses["tints"],
        statics=np.zeros(len(poses), bool),
        clips=poses["clips"],
        clips_began=poses["clips_began"] + ticks_later,
        rotations=poses["rotations"],
        opacities=poses["opacities"] * opacity,
        emissives=poses["emissives"],
    )
    if not poses["partial_clips"].any():
        return columns
    return columns._replace(
        partial_clips=poses["partial_clips"],
        partial_began=poses["partial_began"] + ticks_later,
        partial_joints=poses["partial_joints"],
    )
