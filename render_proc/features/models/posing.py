"""Poses the entities of every batch, once for each picture however many views it has."""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.formats.models import Floats
from protocol.formats.rigs import Array
from protocol.ipc.columns import Columns
from render_proc.features.models.animator import Animator, Playbacks
from render_proc.features.models.appearances import Appearance
from render_proc.features.models.clip_table import ClipTable
from render_proc.pipeline.interpolator import PosedBatch
from render_proc.pipeline.passes import FrameContext

BatchKey = tuple[str, int, int, str]  # its kind, its pane, its variant and its model


class Poses(NamedTuple):
    """The distinct poses of a batch's entities."""

    choices: NDArray[np.intp]  # the index of each entity's
    texels: Floats  # (poses, texels, 4), as posed.glsl reads them
    boxes: Array  # (poses, 2, 3): the corners of what is shown
    nodes: Array | None  # the poses as a rig takes them; None if they were baked and nothing needs them


@dataclass(slots=True)
class ModelBatch:
    """A batch that has a model, on its way to being drawn in one picture."""

    posed: PosedBatch
    appearance: Appearance
    columns: Columns  # the batch's, but with the mounted entities at their bones
    poses: Poses | None = None  # if the model has clips

    @property
    def key(self) -> BatchKey:
        batch = self.posed.batch
        return batch.kind, batch.pane, batch.variant, batch.look.model


class Poser:
    """Keeps an animator for each batch whose model has clips."""

    def __init__(self) -> None:
        self._animators: dict[BatchKey, Animator] = {}
        self._seconds = inf  # of game time, in the last picture

    def pose(self, batches: list[ModelBatch], context: FrameContext) -> None:
        """Advance the clips, and fill in the batches' `poses`.

        A batch that the last picture did not have finds its place in its clips anew, from when they began.
        """
        before, self._animators = self._animators, {}
        earlier: dict[tuple[str, int], dict[int, Playbacks]] = {}  # by kind and pane, and then by variant
        for (kind, pane, variant, _), animator in before.items():
            earlier.setdefault((kind, pane), {})[variant] = animator.playbacks
        interpolated = context.interpolated
        time = interpolated.frame.stamp.tick_length, interpolated.seconds
        # A screenshot is drawn with no `dt`, however far the game has gone since the last picture.
        dt = context.dt or max(interpolated.seconds - self._seconds, 0.0)
        self._seconds = interpolated.seconds
        for batch in batches:
            if (table := batch.appearance.model.clip_table) is None:
                continue
            if context.repeatable:
                batch.poses = _baked(table, batch, *time, needs_nodes=bool(interpolated.frame.mounts))
                continue
            kind, pane, variant, _ = key = batch.key
            others = (each for code, each in earlier.get((kind, pane), {}).items() if code != variant)
            animator = self._animators[key] = before.get(key) or Animator(table)
            nodes, choices = animator.advance(batch.columns, *time, dt, others)
            batch.poses = _poses(table, batch.appearance, nodes, choices)


def _baked(
    table: ClipTable, batch: ModelBatch, tick_length: float, seconds: float, *, needs_nodes: bool
) -> Poses:
    """Return poses that depend on no earlier picture. Those of a whole model in one clip are looked up."""
    appearance, columns = batch.appearance, batch.columns
    baked = appearance.model.baked_clips
    if needs_nodes or appearance.key.hide or columns.partial_clips is not None:
        return _poses(table, appearance, *baked.poses(columns, tick_length, seconds))
    texels, boxes, choices = baked.at(columns, tick_length, seconds)
    return Poses(choices, texels, boxes, None)


def _poses(table: ClipTable, appearance: Appearance, nodes: Array, choices: NDArray[np.intp]) -> Poses:
    assert appearance.joint_boxes is not None
    matrices = table.skeleton.matrices(nodes)
    return Poses(
        choices, table.skeleton.texels(nodes, matrices), appearance.joint_boxes.posed(matrices), nodes
    )
