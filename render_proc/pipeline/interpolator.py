"""Interpolates between the simulation's frames, so that motion is smooth at any frame rate."""

from collections import deque
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from msgspec.msgpack import encode
from msgspec.structs import replace
from numpy.typing import NDArray

from protocol.ipc.columns import Columns, unpacked
from protocol.ipc.messages.frame import (
    ENDS,
    SEGMENT_WIDTH,
    Batch,
    Burst,
    Camera,
    Frame,
    HeldEffect,
    Pane,
    Track,
    panes_of,
)
from protocol.values.hud import Label, PlacedPart, Widget, is_in_world
from protocol.values.looks import Light, Sky, Sun
from protocol.values.vectors import ZERO, Vec3
from render_proc.pipeline.poses import blended_columns, slerp
from render_proc.pipeline.view_camera import shortest_turn

MOST_STILL = 4096  # batches that are cached

LEAP = 0.9  # metres; a line's end that has come further since the last frame is not drawn on the way

Placed = TypeVar("Placed", bound=Light | Label | PlacedPart | Burst)


@dataclass(frozen=True, slots=True)
class PosedBatch:
    """The entities of one kind, with their positions and rotations in `columns` interpolated."""

    batch: Batch
    columns: Columns


@dataclass(frozen=True, slots=True)
class InterpolatedPane:
    """What one player sees at a time between two frames."""

    camera: Camera
    hud: list[Widget]
    sun: Sun | None
    sky: Sky | None
    insets: list[Camera]
    segments: NDArray[np.float32] | None  # of its lines


@dataclass(frozen=True, slots=True)
class InterpolatedFrame:
    """What one picture shows: the state of the game at a time between two frames."""

    frame: Frame  # the newest
    seconds: float  # of game time
    panes: list[InterpolatedPane]
    posed: list[PosedBatch]
    lights: list[Light]
    held: list[HeldEffect]


class Interpolator:
    """Keeps the latest frames, and blends them into the state of one tick ago."""

    def __init__(self) -> None:
        # Three, since a frame may arrive before the moment shown has reached the one before it.
        self._frames: deque[Frame] = deque(maxlen=3)
        # By kind and variant, each with its batch's bytes.
        self._still: dict[tuple[str, int], tuple[bytes, PosedBatch]] = {}

    def add(self, frame: Frame) -> None:
        """Keep a frame. If it does not follow the last one, as after a load, drop the earlier ones."""
        if self._frames and not frame.stamp.follows(self._frames[-1].stamp):
            self._frames.clear()
        self._frames.append(frame)

    def at(self, now: float) -> InterpolatedFrame:
        """Return what to show at `now`, in seconds on the clock of the frames' stamps."""
        newest = self._frames[-1]
        speed = 1 if newest.stamp.paused else min(newest.stamp.speed, 1)
        time = now - newest.stamp.tick_length / speed
        old, new = self._frames_around(time)
        span = new.stamp.time - old.stamp.time
        share = min(max((time - old.stamp.time) / span, 0.0), 1.0) if span > 0 else 1.0
        earlier: dict[str, list[Batch]] = {}
        for batch in old.batches:
            earlier.setdefault(batch.kind, []).append(batch)
        posed = [self._posed(earlier.get(batch.kind, []), batch, share) for batch in new.batches]
        ticks = old.stamp.tick + (new.stamp.tick - old.stamp.tick) * share
        blender = _Blender(old, new, posed, share)
        panes = zip(panes_of(old), panes_of(new), panes_of(newest), strict=True)
        return InterpolatedFrame(
            frame=newest,
            seconds=ticks * new.stamp.tick_length,
            panes=[blender.pane(*each) for each in panes],
            posed=posed,
            lights=blender.lights(),
            held=blender.held(),
        )

    def _frames_around(self, time: float) -> tuple[Frame, Frame]:
        """Return the frames before and after `time`, or the nearest that are kept."""
        reached = (n for n, frame in enumerate(self._frames) if frame.stamp.time >= time)
        later = next(reached, len(self._frames) - 1)
        return self._frames[max(0, later - 1)], self._frames[later]

    def _posed(self, olds: list[Batch], new: Batch, share: float) -> PosedBatch:
        """Interpolate a batch from the earlier ones of its kind.

        One that stands still gives the same object, so callers can cache by it.
        """
        if not any(old.variant == new.variant and _alike(old, new) for old in olds):
            return PosedBatch(new, blended_columns(olds, new, share))
        key = new.kind, new.variant
        encoded = encode(new)
        if key not in self._still or self._still[key][0] != encoded:
            if len(self._still) > MOST_STILL:
                self._still.clear()
            self._still[key] = encoded, PosedBatch(new, unpacked(new))
        return self._still[key][1]


def _alike(old: Batch, new: Batch) -> bool:
    """Return whether two batches are equal. Their bytes compare many times faster than their fields."""
    return old is new or encode(old) == encode(new)


def _in_world(pane: Pane) -> list[Label | PlacedPart]:
    return [widget for widget in pane.hud if is_in_world(widget)]


class _Blender:
    """Interpolates the panes, lights and held effects of two frames, matching things by their tracks."""

    def __init__(self, old: Frame, new: Frame, posed: list[PosedBatch], share: float) -> None:
        self._old, self._new = old, new
        self._posed = posed
        self._share = share

    def pane(self, old: Pane, new: Pane, newest: Pane) -> InterpolatedPane:
        """Blend a pane. What is fixed to the screen comes from the `newest` frame, and so has no delay."""
        in_world = self._blended(_in_world(old), old.tracks, _in_world(new), new.tracks)
        on_screen = [widget for widget in newest.hud if not is_in_world(widget)]
        insets = newest.insets
        if len(old.insets) == len(new.insets) == len(insets):
            insets = [_camera(*pair, self._share) for pair in zip(old.insets, new.insets, strict=True)]
        return InterpolatedPane(
            camera=_camera(old.camera, new.camera, self._share),
            hud=[*in_world, *on_screen],
            sun=newest.sun,
            sky=newest.sky,
            insets=insets,
            segments=_segments(old.segments, new.segments, self._share),
        )

    def lights(self) -> list[Light]:
        old, new = self._old, self._new
        return self._blended(old.lights, old.tracks.lights, new.lights, new.tracks.lights)

    def held(self) -> list[HeldEffect]:
        old, new = self._old, self._new
        before = [each.burst for each in old.held]
        now = [each.burst for each in new.held]
        bursts = self._blended(before, old.tracks.held, now, new.tracks.held)
        return [replace(each, burst=burst) for each, burst in zip(new.held, bursts, strict=True)]

    def _blended(
        self, old: list[Placed], old_tracks: list[Track], new: list[Placed], tracks: list[Track]
    ) -> list[Placed]:
        if self._share == 1 or not tracks:
            return new
        earlier = {track.key: each for track, each in zip(old_tracks, old, strict=False)}
        blended = []
        for track, each in zip(tracks, new, strict=True):
            if track.key in earlier:
                blended.append(_between(earlier[track.key], each, self._share))
            else:  # it has just appeared, so it goes where its entity is drawn
                blended.append(replace(each, at=each.at + self._lag(track)))
        return blended

    def _lag(self, track: Track) -> Vec3:
        """Return how far the track's entity is drawn from where the newer frame has it."""
        for posed in self._posed:
            if posed.batch.kind == track.kind:
                for row in np.flatnonzero(posed.columns.ids == track.entity):
                    lag = posed.columns.positions[row] - unpacked(posed.batch).positions[row]
                    return Vec3(*lag.tolist()) if np.isfinite(lag).all() else ZERO
        return ZERO


def _between(old: Placed, new: Placed, share: float) -> Placed:
    """Interpolate a place, and a direction if there is one. `share` runs from 0 (old) to 1 (new)."""
    if old.at != new.at:
        new = replace(new, at=old.at + (new.at - old.at) * share)
    if not (isinstance(old, Light | Burst) and isinstance(new, Light | Burst)):
        return new
    if not (old.direction and new.direction) or old.direction == new.direction:
        return new
    direction = old.direction + (new.direction - old.direction) * share
    return replace(new, direction=direction.normalized()) if direction.length > 1e-6 else new


def _camera(old: Camera, new: Camera, share: float) -> Camera:
    """Interpolate the camera, unless it has jumped between the two frames."""
    if old.jumps != new.jumps:
        return new
    blended = replace(new, pivot=old.pivot + (new.pivot - old.pivot) * share)
    if old.rotation and new.rotation:
        x, y, z, w = slerp(np.array([old.rotation]), np.array([new.rotation]), np.array([share]))[0].tolist()
        return replace(
            blended,
            rotation=(x, y, z, w),
            fov=old.fov + (new.fov - old.fov) * share,
            height=old.height + (new.height - old.height) * share,
        )
    if new.distance > old.distance:  # pulling in at a wall cannot wait
        blended = replace(blended, distance=old.distance + (new.distance - old.distance) * share)
    if new.slack == 0:  # the simulation steers, so its angles are all there is
        yaw = old.yaw + shortest_turn(old.yaw, new.yaw) * share
        blended = replace(blended, yaw=yaw, pitch=old.pitch + (new.pitch - old.pitch) * share)
    return blended


def _segments(old: memoryview | None, new: memoryview | None, share: float) -> NDArray[np.float32] | None:
    """Interpolate the ends of lines, if there are as many as before."""
    if new is None:
        return None
    segments = np.frombuffer(new, np.float32).reshape(-1, SEGMENT_WIDTH)
    if old is None or old.nbytes != new.nbytes or share == 1:
        return segments
    back = np.frombuffer(old, np.float32).reshape(-1, SEGMENT_WIDTH)[:, ENDS] - segments[:, ENDS]
    back[np.abs(back).max(axis=1) > LEAP] = 0
    segments = segments.copy()
    segments[:, ENDS] += back * (1 - share)
    return segments
