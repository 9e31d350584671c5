"""Looks up a model's poses by clip and time."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from protocol.formats.rigs import ROTATION, Array
from protocol.values.clips import GAITS, code_of
from render_proc.features.models.skeleton import Skeleton

REST = -1  # in place of a clip's number
SAMPLES_A_SECOND = 60
MAX_SAMPLED = 4_000_000  # numbers in a table; a very long clip is sampled less often


class ClipTable:
    """A model's animation clips. Each is sampled into a table of poses when it is first played."""

    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton = skeleton
        self._rig = skeleton.rig
        self.names = [clip.name for clip in self._rig.clips]
        self.seconds = np.array([*(clip.seconds for clip in self._rig.clips), 0.0])
        self._numbers = {code_of(name): number for number, name in reversed(list(enumerate(self.names)))}
        for gait in GAITS:  # such as "Walking_A" or "Armature|Walk"
            likely = [name for name in self.names if gait in name.casefold()]
            if not likely and gait == "walk":
                likely = [name for name in self.names if "run" in name.casefold()]
            if likely:
                self._numbers.setdefault(code_of(gait), self.names.index(min(likely, key=len)))
        self.samples = cache(self._sampled)  # takes a clip, and returns its poses at even steps
        self.columns_below = cache(self._columns_below)

    def number_of(self, code: int) -> int:
        """Return the index of the clip whose name has this code, or REST if there is none."""
        return self._numbers.get(code, REST)

    def numbers_of(self, codes: NDArray[np.int64]) -> NDArray[np.intp]:
        return np.array([self._numbers.get(code, REST) for code in codes.tolist()], np.intp)

    def poses(self, clips: NDArray[np.intp], times: Array) -> Array:
        """Return a pose for each clip and time in seconds. A time beyond a clip's end counts as its end."""
        poses = np.empty((len(clips), len(self._rig.rest)), np.float32)
        for clip in set(clips.tolist()):
            table = self.samples(clip)
            chosen = clips == clip
            at = np.minimum(times[chosen] / max(self.seconds[clip], 1e-9), 1) * (len(table) - 1)
            rows = np.minimum(at.astype(np.intp), len(table) - 2)
            shares = (at - rows)[:, None].astype(np.float32)
            poses[chosen] = table[rows] + (table[rows + 1] - table[rows]) * shares
        return poses

    def blended(self, old: Array, new: Array, shares: Array) -> Array:
        """Return poses that lie `shares` of the way from `old` to `new`. It may alter `old`.

        There is a share for each pose, or for each column of each.
        """
        turns = self._rig.nodes_of(old)[..., ROTATION]
        goals = self._rig.nodes_of(new)[..., ROTATION]
        turns *= np.where((turns * goals).sum(axis=2, keepdims=True) < 0, -1, 1)  # the short way round
        return old + (new - old) * shares.reshape(len(old), -1).astype(np.float32)

    def _columns_below(self, node: int) -> NDArray[np.bool_]:
        """Return which columns of a pose belong to a node, or to those below it."""
        return self._rig.at_or_below([node])[self.skeleton.column_nodes]

    def _sampled(self, clip: int) -> Array:
        rig, seconds = self._rig, self.seconds[clip]
        if clip == REST:
            return np.array((rig.rest, rig.rest), np.float32)
        count = max(2, min(round(seconds * SAMPLES_A_SECOND) + 1, MAX_SAMPLED // len(rig.rest)))
        table = rig.sampled(rig.clips[clip], np.linspace(0, seconds, count)).astype(np.float32)
        turns = rig.nodes_of(table)[..., ROTATION]
        flips = np.where((turns[1:] * turns[:-1]).sum(axis=2, keepdims=True) < 0, -1, 1)
        turns[1:] *= np.cumprod(flips, axis=0)  # so that neighbours blend the short way round
        return table
