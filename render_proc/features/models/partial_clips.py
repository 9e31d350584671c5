"""Lays a second clip over one joint of each entity's pose, and over the joints below that one."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.formats.rigs import Array
from protocol.ipc.columns import Columns
from protocol.values import clips
from render_proc.features.models.clip_table import REST, ClipTable
from render_proc.features.models.clip_times import eased, rates_of, within_clip

Codes = NDArray[np.int64]


class Layer(NamedTuple):
    """A partial clip for each entity, at one moment."""

    clips: Codes  # the codes of their names
    joints: Codes  # likewise
    times: Array  # seconds into the clip
    weights: Array  # from 0, for an entity that has none, to 1


class PartialOrders:
    """The partial clips that a batch's columns ask for, at the game time `seconds`."""

    def __init__(self, table: ClipTable, columns: Columns, tick_length: float, seconds: float) -> None:
        none = np.zeros(len(columns.ids), np.int64)
        self.settings = clips.unpacked(none if columns.partial_clips is None else columns.partial_clips)
        self.joints = none if columns.partial_joints is None else columns.partial_joints.astype(np.int64)
        self.began = none if columns.partial_began is None else columns.partial_began
        self.elapsed = np.maximum(seconds - self.began * tick_length, 0)
        self._lengths = np.maximum(table.seconds[table.numbers_of(self.settings.name)], 1e-9)
        self.rates = rates_of(self.settings, self._lengths, tick_length)

    def layer(self, played: Array) -> Layer:
        """Return the clips when so many of their own seconds have played.

        Each fades in from when it began. One that does not loop holds its last pose while it fades out.
        """
        settings = self.settings
        fades = settings.fade + 1e-9
        overtime = np.where(settings.loops, 0, (played - self._lengths) / np.maximum(self.rates, 1e-12))
        risen = np.minimum((self.elapsed + 1e-9) / fades, 1)
        fallen = np.clip((overtime - 1e-6) / fades, 0, 1)
        weights = np.where(settings.name, eased(risen) * (1 - eased(fallen)), 0)
        return Layer(settings.name, self.joints, within_clip(played, settings, self._lengths), weights)


def layered(
    table: ClipTable, poses: Array, choices: NDArray[np.intp], *layers: Layer
) -> tuple[Array, NDArray[np.intp]]:
    """Take distinct poses and the index of each entity's, and return both with these layers laid on top."""
    rows = np.flatnonzero(np.any([layer.weights > 0 for layer in layers], axis=0))
    if not len(rows):
        return poses, choices
    own = poses[choices[rows]]
    for layer in layers:
        _lay(table, own, Layer._make(column[rows] for column in layer))
    choices = choices.copy()
    choices[rows] = len(poses) + np.arange(len(rows))
    used, choices = np.unique(choices, return_inverse=True)
    return np.concatenate((poses, own))[used], choices


def _lay(table: ClipTable, poses: Array, layer: Layer) -> None:
    """Blend a layer into poses, in place. A clip or a joint that the model lacks changes nothing."""
    numbers = table.numbers_of(layer.clips)
    playing = (layer.weights > 0) & (numbers != REST)
    for code in set(layer.joints[playing].tolist()):
        node = table.skeleton.rig.node_with(code)
        if node is not None:
            rows = playing & (layer.joints == code)
            shares = layer.weights[rows, None] * table.columns_below(node)
            poses[rows] = table.blended(poses[rows], table.poses(numbers[rows], layer.times[rows]), shares)
