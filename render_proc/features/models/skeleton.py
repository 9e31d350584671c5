"""Turns a model's poses into joint matrices and bounding boxes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.formats.models import Floats, Model, Part
from protocol.formats.rigs import NODE_WIDTH, Array


class JointBoxes(NamedTuple):
    """The joints that move any vertex, and the centre and half size of a box around each one's vertices."""

    joints: NDArray[np.intp]
    centers: Floats
    halves: Floats

    def posed(self, matrices: Array) -> Array:
        """Return the low and high corner of a box around the model, for the skinning matrices of each pose.

        It holds every vertex, since a vertex is a blend of points that lie in its joints' boxes.
        """
        used = matrices[:, self.joints]
        centers = np.einsum("pjab,jb->pja", used[..., :3], self.centers) + used[..., 3]
        halves = np.einsum("pjab,jb->pja", np.abs(used[..., :3]), self.halves)
        return np.stack(((centers - halves).min(axis=1), (centers + halves).max(axis=1)), axis=1)


class _PartBoxes(NamedTuple):
    """The corners of a box around those of one part's vertices that each of its joints moves."""

    node: int
    joints: NDArray[np.intp]
    lows: Floats
    highs: Floats


class Skeleton:
    """A model's joints. Each is a node, with the matrix that binds vertices to it.

    A rigid part has a single joint, so that it is drawn in the same way as a skinned one.
    """

    def __init__(self, model: Model) -> None:
        self.rig = model.rig
        self._firsts: dict[object, int] = {}  # of each skin, and of each rigid part's node
        nodes = [0]
        binds = [np.identity(4)[None]]
        for part in model.parts:
            owner = part.skin or part.node
            if owner not in self._firsts:
                self._firsts[owner] = len(nodes)
                nodes += part.skin.joints if part.skin else [part.node]
                binds.append(part.skin.inverse_binds if part.skin else binds[0])
        self._nodes = np.array(nodes)
        self._binds = np.concatenate(binds).astype(np.float32)
        self.first_weight = 3 * len(nodes)  # among the texels of a pose
        self._part_boxes = [self._boxes_of(part) for part in model.parts] if self.rig.clips else []
        self.whole = self.joint_boxes(np.zeros(len(self.rig.parents), bool))
        self.column_nodes = _column_nodes(model)  # the node that each column of a pose belongs to

    def joints_of(self, part: Part) -> tuple[NDArray[np.intp], Floats]:
        """Return four joints for each vertex of a part, and their weights."""
        mesh = part.mesh
        first = self._firsts[part.skin or part.node]
        if part.skin and mesh.joints is not None and mesh.weights is not None:
            return mesh.joints + first, mesh.weights
        count = len(mesh.positions)
        return np.full((count, 4), first), np.tile(np.array((1, 0, 0, 0), np.float32), (count, 1))

    def matrices(self, poses: Array) -> Array:
        """Return the skinning matrices of these poses, with the shape (poses, joints, 3, 4)."""
        return (self.rig.placed(poses)[:, self._nodes, :3] @ self._binds).astype(np.float32, copy=False)

    def weights(self, poses: Array) -> Array:
        """Return the weights of the morph targets in these poses."""
        return poses[:, len(self.rig.parents) * NODE_WIDTH :]

    def texels(self, poses: Array, matrices: Array) -> Floats:
        """Return matrices and morph weights as posed.glsl reads them, with the shape (poses, texels, 4)."""
        weights = np.repeat(self.weights(poses)[..., None], 4, axis=2)
        return np.concatenate((matrices.reshape(len(poses), -1, 4), weights), axis=1, dtype=np.float32)

    def boxes(self, matrices: Array) -> Array:
        """Return the low and high corner of a box around the whole model in each pose."""
        return self.whole.posed(matrices)

    def joint_boxes(self, hidden: NDArray[np.bool_]) -> JointBoxes:
        """Return the boxes of the parts whose nodes are not hidden."""
        lows = np.full((len(self._nodes), 3), np.inf, np.float32)
        highs = -lows
        for part in self._part_boxes:
            if not hidden[part.node]:
                lows[part.joints] = np.minimum(lows[part.joints], part.lows)
                highs[part.joints] = np.maximum(highs[part.joints], part.highs)
        used = np.flatnonzero(np.isfinite(lows[:, 0]))
        if not len(used):
            return JointBoxes(
                np.zeros(1, np.intp), np.zeros((1, 3), np.float32), np.zeros((1, 3), np.float32)
            )
        return JointBoxes(used, (lows[used] + highs[used]) / 2, (highs[used] - lows[used]) / 2)

    def _boxes_of(self, part: Part) -> _PartBoxes:
        mesh = part.mesh
        joints, weights = self.joints_of(part)
        rows, places = np.nonzero(weights)
        used, owners = np.unique(joints[rows, places], return_inverse=True)
        slack = 0 * mesh.positions if mesh.morphs is None else np.abs(mesh.morphs[:, :, 0]).sum(axis=1)
        lows = np.full((len(used), 3), np.inf, np.float32)
        highs = -lows
        np.minimum.at(lows, owners, (mesh.positions - slack)[rows])
        np.maximum.at(highs, owners, (mesh.positions + slack)[rows])
        return _PartBoxes(part.node, used, lows, highs)


def _column_nodes(model: Model) -> NDArray[np.intp]:
    rig = model.rig
    weight_nodes = np.zeros(len(rig.weights_of(rig.rest)), np.intp)
    for part in model.parts:
        if part.mesh.morphs is not None:
            weight_nodes[part.first_weight :][: part.mesh.morphs.shape[1]] = part.node
    return np.concatenate((np.arange(len(rig.parents)).repeat(NODE_WIDTH), weight_nodes))
