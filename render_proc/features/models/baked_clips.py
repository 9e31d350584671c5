"""Poses entities by looking up their clips' samples, for pictures that depend on no earlier one."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from protocol.formats.models import Floats
from protocol.formats.rigs import Array
from protocol.ipc.columns import Columns
from protocol.values import clips
from render_proc.features.models.clip_table import ClipTable
from render_proc.features.models.partial_clips import PartialOrders, layered


class BakedClips:
    """The joint matrices and the bounds of each sample of a model's clips, worked out once for each clip.

    An entity takes the sample that is nearest to its time in its clip, with no fade from the clip before.
    """

    def __init__(self, clip_table: ClipTable) -> None:
        self._clip_table = clip_table
        self._baked = cache(self._bake)

    def at(
        self, columns: Columns, tick_length: float, seconds: float
    ) -> tuple[Floats, Array, NDArray[np.intp]]:
        """Return the texels and the boxes of the poses at this game time, and the index of each entity's."""
        samples, choices = self._samples(columns, tick_length, seconds)
        texels = np.array([self._baked(clip)[0][row] for clip, row in samples])
        boxes = np.array([self._baked(clip)[1][row] for clip, row in samples])
        return texels, boxes, choices

    def poses(self, columns: Columns, tick_length: float, seconds: float) -> tuple[Array, NDArray[np.intp]]:
        """Return the poses themselves, with the partial clips on top, and the index of each entity's."""
        table = self._clip_table
        samples, choices = self._samples(columns, tick_length, seconds)
        poses = np.array([table.samples(clip)[row] for clip, row in samples])
        if columns.partial_clips is None:
            return poses, choices
        orders = PartialOrders(table, columns, tick_length, seconds)
        return layered(table, poses, choices, orders.layer(orders.elapsed * orders.rates))

    def _samples(
        self, columns: Columns, tick_length: float, seconds: float
    ) -> tuple[list[tuple[int, int]], NDArray[np.intp]]:
        """Return the distinct clips and rows of their samples, and the index of each entity's."""
        indices: dict[tuple[int, int], int] = {}
        choices = []
        for order, began in zip(columns.clips.tolist(), columns.clips_began.tolist(), strict=True):
            sample = self._sample(order, max(seconds - began * tick_length, 0.0), tick_length)
            choices.append(indices.setdefault(sample, len(indices)))
        return list(indices), np.array(choices)

    def _sample(self, order: int, elapsed: float, tick_length: float) -> tuple[int, int]:
        """Return the clip that a packed order names, and its sample so many seconds after it began."""
        table = self._clip_table
        settings = clips.unpacked(order)
        clip = table.number_of(settings.name)
        if settings.ticks:
            rounds = elapsed / (settings.ticks * tick_length)
        else:
            rounds = elapsed * settings.speed / max(float(table.seconds[clip]), 1e-9)
        share = rounds % 1 if settings.loops else min(rounds, 1)
        return clip, round(share * (len(table.samples(clip)) - 1))

    def _bake(self, clip: int) -> tuple[Floats, Array]:
        skeleton = self._clip_table.skeleton
        poses = self._clip_table.samples(clip)
        matrices = skeleton.matrices(poses)
        return skeleton.texels(poses, matrices), skeleton.boxes(matrices)
