"""Interpolates between the simulation's frames, so that motion is smooth at any frame rate."""

from collections import deque
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from msgspec.msgpack import encode
from msgspec.structs import replace

from protocol.ipc.columns import Columns, unpacked
from protocol.ipc.messages.frame import Batch, Burst, Camera, Frame, HeldEffect, Track
from protocol.values.hud import Label, Widget
from protocol.values.looks import Light
from protocol.values.vectors import ZERO, Vec3
from render_proc.pipeline.poses import blended_columns
from render_proc.pipeline.view_camera import shortest_turn

MOST_STILL = 4096  # batches that are cached

Placed = TypeVar("Placed", Light, Label, Burst)


@dataclass(frozen=True, slots=True)
class PosedBatch:
    """The entities of one kind, with their positions and rotations in `columns` interpolated."""

    batch: Batch
    columns: Columns


@dataclass(frozen=True, slots=True)
class InterpolatedFrame:
    """What one picture shows: the state of the game at a time between two frames."""

    frame: Frame  # the newest
    seconds: float  # of game time
    camera: Camera
    posed: list[PosedBatch]
    lights: list[Light]
    hud: list[Widget]
    held: list[HeldEffect]


class Interpolator:
    """Keeps the latest frames, and blends them into the state of one tick ago."""

    def __init__(self) -> None:
        # Three, since a frame may arrive before the moment shown has reached the one before it.
        self._frames: deque[Frame] = deque(maxlen=3)
        self._still: dict[
            tuple[str, int], tuple[bytes, PosedBatch]
        ] = {}  # by kind and variant, each with its batch's bytes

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
        screen_widgets = [widget for widget in newest.hud if not isinstance(widget, Label)]
        return InterpolatedFrame(
            frame=newest,
            seconds=ticks * new.stamp.tick_length,
            camera=_camera(old.camera, new.camera, share),
            posed=posed,
            lights=blender.lights(),
            hud=[*blender.labels(), *screen_widgets],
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


def _labels(frame: Frame) -> list[Label]:
    return [widget for widget in frame.hud if isinstance(widget, Label)]


class _Blender:
    """Interpolates the labels, lights and held effects of two frames, matching them by their tracks."""

    def __init__(self, old: Frame, new: Frame, posed: list[PosedBatch], share: float) -> None:
        self._old, self._new = old, new
        self._posed = posed
        self._share = share

    def labels(self) -> list[Label]:
        old, new = self._old, self._new
        return self._blended(_labels(old), old.tracks.labels, _labels(new), new.tracks.labels)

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
    if isinstance(new, Label) or not (old.direction and new.direction) or old.direction == new.direction:
        return new
    direction = old.direction + (new.direction - old.direction) * share
    return replace(new, direction=direction.normalized()) if direction.length > 1e-6 else new


def _camera(old: Camera, new: Camera, share: float) -> Camera:
    """Interpolate the camera, unless it has jumped between the two frames."""
    if old.jumps != new.jumps:
        return new
    blended = replace(new, pivot=old.pivot + (new.pivot - old.pivot) * share)
    if new.distance > old.distance:  # pulling in at a wall cannot wait
        blended = replace(blended, distance=old.distance + (new.distance - old.distance) * share)
    if new.slack == 0:  # the simulation steers, so its angles are all there is
        yaw = old.yaw + shortest_turn(old.yaw, new.yaw) * share
        blended = replace(blended, yaw=yaw, pitch=old.pitch + (new.pitch - old.pitch) * share)
    return blended
