"""Keeps the latest frames, and blends them into the moment that is shown, one tick behind the newest."""

from collections import deque
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from msgspec.msgpack import encode
from msgspec.structs import replace

from protocol.columns import Columns, unpacked
from protocol.hud import Label, Widget
from protocol.looks import Light
from protocol.messages import Batch, Camera, Frame
from render_proc.lens import shortest_turn

Placed = TypeVar("Placed", Light, Label)

LEAP = 2.0  # metres; a light or label that has come further in a tick is another, or has teleported


@dataclass(frozen=True, slots=True)
class Posed:
    batch: Batch
    columns: Columns


@dataclass(frozen=True, slots=True)
class Moment:
    frame: Frame  # the newest
    seconds: float  # of game time
    camera: Camera
    posed: list[Posed]
    lights: list[Light]
    hud: list[Widget]


class Timeline:
    def __init__(self) -> None:
        # Three, since a frame may arrive before the moment shown has reached the one before it.
        self._frames: deque[Frame] = deque(maxlen=3)
        self._still: dict[str, Posed] = {}  # by kind

    def add(self, frame: Frame) -> None:
        if self._frames and not frame.stamp.follows(self._frames[-1].stamp):
            self._frames.clear()
        self._frames.append(frame)

    def at(self, now: float) -> Moment:
        newest = self._frames[-1]
        time = now - newest.stamp.tick_length / (1 if newest.stamp.paused else min(newest.stamp.speed, 1))
        later = next(
            (n for n, frame in enumerate(self._frames) if frame.stamp.time >= time), len(self._frames) - 1
        )
        old, new = self._frames[max(0, later - 1)], self._frames[later]
        span = new.stamp.time - old.stamp.time
        share = min(max((time - old.stamp.time) / span, 0.0), 1.0) if span > 0 else 1.0
        earlier = {batch.kind: batch for batch in old.batches}
        posed = [self._posed(earlier.get(batch.kind), batch, share) for batch in new.batches]
        ticks = old.stamp.tick + (new.stamp.tick - old.stamp.tick) * share
        return Moment(
            newest,
            ticks * new.stamp.tick_length,
            _camera(old.camera, new.camera, share),
            posed,
            _blended(old.lights, new.lights, share),
            [
                *_blended(_labels(old), _labels(new), share),
                *(w for w in newest.hud if not isinstance(w, Label)),
            ],
        )

    def _posed(self, old: Batch | None, new: Batch, share: float) -> Posed:
        """A kind that stands still gives the same object each time, so what is made of it can be kept."""
        if old is None or not _alike(old, new):
            return _pose(old, new, share)
        if new.kind not in self._still or not _alike(self._still[new.kind].batch, new):
            self._still[new.kind] = Posed(new, unpacked(new))
        return self._still[new.kind]


def _alike(old: Batch, new: Batch) -> bool:
    """As bytes, which compare many times faster than fields and memoryviews do."""
    return old is new or encode(old) == encode(new)


def _labels(frame: Frame) -> list[Label]:
    return [widget for widget in frame.hud if isinstance(widget, Label)]


def _blended(old: list[Placed], new: list[Placed], share: float) -> list[Placed]:
    if len(old) != len(new):
        return new
    ways = (before.at - each.at for before, each in zip(old, new, strict=True))
    return [
        replace(each, at=each.at + way * (1 - share)) if 0 < way.length < LEAP else each
        for each, way in zip(new, ways, strict=True)
    ]


def _camera(old: Camera, new: Camera, share: float) -> Camera:
    if old.jumps != new.jumps:
        return new
    blended = replace(new, pivot=old.pivot + (new.pivot - old.pivot) * share)
    if new.distance > old.distance:  # pulling in at a wall cannot wait
        blended = replace(blended, distance=old.distance + (new.distance - old.distance) * share)
    if new.slack == 0:  # the simulation steers, so its angles are all there is
        yaw = old.yaw + shortest_turn(old.yaw, new.yaw) * share
        blended = replace(blended, yaw=yaw, pitch=old.pitch + (new.pitch - old.pitch) * share)
    return blended


def _pose(old_batch: Batch | None, batch: Batch, share: float) -> Posed:
    new = unpacked(batch)
    if old_batch is None or share == 1 or not old_batch.ids.nbytes:
        return Posed(batch, new)
    old = unpacked(old_batch)
    rows = slice(None) if np.array_equal(old.ids, new.ids) else np.searchsorted(old.ids[:-1], new.ids)
    same = (old.ids[rows] == new.ids) & (old.teleports[rows] == new.teleports)
    back = np.where(same, np.float32(1 - share), 0)
    with np.errstate(invalid="ignore"):  # a game may put something at infinity
        positions = new.positions + (old.positions[rows] - new.positions) * back[:, None]
        yaws = new.yaws + ((old.yaws[rows] - new.yaws + np.pi) % (2 * np.pi) - np.pi) * back
    return Posed(batch, new._replace(positions=positions, yaws=yaws))
