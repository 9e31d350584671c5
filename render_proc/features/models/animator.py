"""Plays animation clips: it keeps each entity's time in its clip, and crossfades to the next clip."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from protocol.formats.rigs import Array
from protocol.ipc.columns import Columns
from protocol.values import clips
from render_proc.features.models.clip_table import ClipTable
from render_proc.features.models.clip_times import eased, rates_of, within_clip
from render_proc.features.models.partial_clips import Layer, PartialOrders, layered

CROWD = 200  # among more entities than this, those at nearly the same time in a clip share a pose
CROWD_STEP = 1 / 30  # seconds
RARE_PICTURES = 0.3  # seconds between two; a change that is found after longer is taken to be over
# One entity's playback. It has the clip that the game asked for (its name's code and the tick it began), that
# clip's number in the model, and the clip that fades out. The share is the new clip's.
_WHOLE = [
    *((name, "i8") for name in ("id", "code", "began", "clip", "old_code", "old_clip")),
    *((name, "f8") for name in ("time", "old_time", "share")),
]
# Likewise for the clip on a part of its skeleton, and for the one that the game has stopped or replaced.
# `left` is the share of that one's fade that is still to come.
_PARTIAL = [
    *((f"{prefix}_{name}", "i8") for prefix in ("part", "gone") for name in ("code", "joint")),
    *((f"{prefix}_{name}", "f8") for prefix in ("part", "gone") for name in ("time", "weight", "fade")),
    *(("part_began", "i8"), ("played", "f8"), ("left", "f8")),
]
_PLAYBACK = np.dtype(_WHOLE + _PARTIAL)

Playbacks = NDArray[np.void]


class Animator:
    """Plays the clips of the entities of one batch. `playbacks` is a new array after each picture."""

    def __init__(self, clip_table: ClipTable) -> None:
        self.clip_table = clip_table
        self.playbacks: Playbacks = np.zeros(0, _PLAYBACK)
        self._has_partials = False

    def advance(
        self,
        columns: Columns,
        tick_length: float,
        seconds: float,
        dt: float,
        others: Iterable[Playbacks] = (),
    ) -> tuple[Array, NDArray[np.intp]]:
        """Advance by `dt` to the game time `seconds`. Return poses, and the index of each entity's.

        `others` are the last picture's playbacks of the kind's other batches. An entity that has changed its
        look is found there, and plays on.
        """
        playbacks, known = self._matched(columns.ids, others)
        self._advance_whole(playbacks, known, columns, tick_length, seconds, dt)
        self.playbacks = playbacks
        if len(playbacks) > CROWD:
            firsts, choices = _shared(playbacks)
            poses = self._poses(playbacks[firsts])
        else:
            poses, choices = self._poses(playbacks), np.arange(len(playbacks))
        if columns.partial_clips is None and not self._has_partials:
            return poses, choices
        layers = _advance_partial(
            playbacks, PartialOrders(self.clip_table, columns, tick_length, seconds), dt
        )
        self._has_partials = columns.partial_clips is not None or bool(playbacks["left"].any())
        return layered(self.clip_table, poses, choices, *layers)

    def _advance_whole(
        self,
        playbacks: Playbacks,
        known: NDArray[np.bool_],
        columns: Columns,
        tick_length: float,
        seconds: float,
        dt: float,
    ) -> None:
        orders = clips.unpacked(columns.clips)
        fitted = orders.ticks > 0
        playbacks["time"] += dt * np.where(fitted, 0, orders.speed)
        playbacks["share"] = np.minimum(playbacks["share"] + (dt + 1e-9) / (orders.fade + 1e-9), 1)
        changed = ~known | (playbacks["code"] != orders.name) | (playbacks["began"] != columns.clips_began)
        if changed.any():
            # If a clip changes during a fade, the new fade starts from whichever clip showed more.
            settled = changed & (playbacks["share"] >= 0.5)
            for field in ("code", "clip", "time"):
                playbacks[f"old_{field}"][settled] = playbacks[field][settled]
            playbacks["clip"][changed] = self.clip_table.numbers_of(orders.name[changed])
            elapsed = np.maximum(seconds - columns.clips_began * tick_length, 0)
            # A character's gait has no tick on which it began, so it begins now, unless pictures are rare.
            is_timed = ~known | fitted | (elapsed <= dt + tick_length) | (dt > RARE_PICTURES)
            elapsed = np.where(is_timed, elapsed, 0)
            playbacks["time"][changed] = (elapsed * orders.speed)[changed]
            shares = np.minimum(elapsed / (orders.fade + 1e-9), 1)
            playbacks["share"][changed] = np.where(~known | (orders.fade == 0), 1, shares)[changed]
            playbacks["code"] = orders.name
            playbacks["began"] = columns.clips_began
        lengths = np.maximum(self.clip_table.seconds[playbacks["clip"]], 1e-9)
        if fitted.any():  # the game counts these in ticks, so they follow its time and never drift
            elapsed = np.maximum(seconds - columns.clips_began * tick_length, 0)
            playbacks["time"][fitted] = (elapsed * rates_of(orders, lengths, tick_length))[fitted]
        playbacks["time"] = within_clip(playbacks["time"], orders, lengths)

    def _matched(
        self, ids: NDArray[np.int64], others: Iterable[Playbacks]
    ) -> tuple[Playbacks, NDArray[np.bool_]]:
        """Return a playback for each of these entities, and which of them had one in the last picture."""
        if np.array_equal(self.playbacks["id"], ids):
            return self.playbacks.view(np.uint8).copy().view(_PLAYBACK), np.ones(len(ids), bool)
        playbacks = np.zeros(len(ids), _PLAYBACK)
        known = _take(playbacks, ids, self.playbacks)
        for other in others:
            if known.all():
                break
            if (moved := _take(playbacks, ids, other)).any():
                known |= moved
                self._has_partials = True
                for prefix in ("", "old_"):  # the other look may have another model
                    codes = playbacks[f"{prefix}code"][moved]
                    playbacks[f"{prefix}clip"][moved] = self.clip_table.numbers_of(codes)
        playbacks["id"] = ids
        return playbacks, known

    def _poses(self, playbacks: Playbacks) -> Array:
        poses = self.clip_table.poses(playbacks["clip"], playbacks["time"])
        rows = np.flatnonzero(playbacks["share"] < 1)
        if len(rows):
            fading = playbacks[rows]
            old_poses = self.clip_table.poses(fading["old_clip"], fading["old_time"])
            poses[rows] = self.clip_table.blended(old_poses, poses[rows], eased(fading["share"]))
        return poses


def _take(playbacks: Playbacks, ids: NDArray[np.int64], earlier: Playbacks) -> NDArray[np.bool_]:
    """Copy the earlier playbacks of those entities that have one, and return which they are."""
    if not len(earlier):
        return np.zeros(len(ids), bool)
    rows = np.searchsorted(earlier["id"][:-1], ids)
    found: NDArray[np.bool_] = earlier["id"][rows] == ids
    playbacks[found] = earlier[rows[found]]
    return found


def _advance_partial(playbacks: Playbacks, orders: PartialOrders, dt: float) -> tuple[Layer, Layer]:
    """Advance the partial clips by `dt`. Return the layer of those that fade out, and that of the others."""
    settings = orders.settings
    changed = (playbacks["part_code"] != settings.name) | (playbacks["part_joint"] != orders.joints)
    changed |= playbacks["part_began"] != orders.began
    playbacks["left"] = np.maximum(playbacks["left"] - (dt + 1e-9) / (playbacks["gone_fade"] + 1e-9), 0)
    # Of two clips that would have to fade out, the one that shows more is kept.
    going = changed & (playbacks["part_weight"] > playbacks["gone_weight"] * eased(playbacks["left"]))
    for field in ("code", "joint", "time", "weight"):
        playbacks[f"gone_{field}"][going] = playbacks[f"part_{field}"][going]
    fades = np.where(settings.name, settings.fade, playbacks["part_fade"])
    playbacks["gone_fade"][going] = fades[going]
    playbacks["left"][going] = (fades[going] > 0) & (dt <= RARE_PICTURES)
    from_start = orders.elapsed * orders.rates
    playbacks["played"] = np.where(
        changed | (settings.ticks > 0), from_start, playbacks["played"] + dt * orders.rates
    )
    layer = orders.layer(playbacks["played"])
    for field, values in zip(("code", "joint", "time", "weight"), layer, strict=True):
        playbacks[f"part_{field}"] = values
    playbacks["part_fade"] = settings.fade
    playbacks["part_began"] = orders.began
    weights = playbacks["gone_weight"] * eased(playbacks["left"])
    return Layer(playbacks["gone_code"], playbacks["gone_joint"], playbacks["gone_time"], weights), layer


def _shared(playbacks: Playbacks) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the rows of the distinct playbacks, and the index of each entity's. One that fades is alone."""
    alike = (playbacks["clip"] << 32) + (playbacks["time"] / CROWD_STEP).astype(np.int64)
    alike = np.where(playbacks["share"] < 1, (1 << 60) + np.arange(len(playbacks)), alike)
    _, firsts, choices = np.unique(alike, return_index=True, return_inverse=True)
    return firsts, choices
