"""Packs a model's parts into the rows of vertex data that posed.glsl reads."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.formats.models import Floats, Part, unit_rows
from render_proc.features.models.skeleton import Skeleton

# The widths of the inputs in posed.glsl: for each instance, and for each vertex of the two sorts of model.
INSTANCE, STILL, RIGGED = (4, 4, 4, 4), (3, 3, 4, 4, 4), (3, 3, 4, 4, 4, 4, 4, 3)
JOINTS, WEIGHTS = slice(18, 22), slice(22, 26)  # among the columns of a rigged vertex


class PackedPart(NamedTuple):
    """The vertex rows and the indices of one part of a model."""

    rows: Floats
    indices: NDArray[np.uint32]
    at_rest: Floats  # where each vertex is


class VertexPacker:
    """Packs the parts of one model, and collects their morph targets in `morphs`.

    A model with clips keeps its joints and weights for the shader. One without is posed here, once.
    """

    def __init__(self, skeleton: Skeleton) -> None:
        self.morphs = [np.zeros((0, 4), np.float32)]
        self._skeleton = skeleton
        rest = skeleton.rig.rest[None]
        self._matrices = skeleton.matrices(rest)[0]
        self._weights = skeleton.weights(rest)[0]

    def pack(self, part: Part) -> PackedPart:
        mesh = part.mesh
        size = len(mesh.positions), 4
        joints, weights = self._skeleton.joints_of(part)
        colors = np.ones(size, np.float32) if mesh.colors is None else mesh.colors
        uvs = np.zeros(size, np.float32) if mesh.uvs is None else mesh.uvs
        tangents = np.zeros(size, np.float32) if mesh.tangents is None else mesh.tangents
        if part.skin:
            skin = np.einsum("vk,vkab->vab", weights, self._matrices[joints])
        else:
            skin = self._matrices[joints[0, :1]]  # one matrix for all of a rigid part
        linear = skin[..., :3]
        shape = np.stack((mesh.positions, mesh.normals), axis=1)
        if mesh.morphs is not None:
            shares = self._weights[part.first_weight :][: mesh.morphs.shape[1]]
            shape = shape + np.einsum("vtpa,t->vpa", mesh.morphs, shares)
        at_rest = (_applied(linear, shape[:, 0]) + skin[..., 3]).astype(np.float32)
        cofactors = np.cross(np.roll(linear, -1, axis=1), np.roll(linear, -2, axis=1))  # these carry normals
        handedness = -1 if linear[0, 0] @ cofactors[0, 0] < 0 else 1
        columns: list[Any]
        if self._skeleton.rig.clips:
            columns = [
                mesh.positions,
                mesh.normals,
                colors,
                uvs,
                tangents,
                3 * joints,
                weights,
                self._morphs_of(part),
            ]
        else:
            normals = unit_rows(_applied(cofactors, shape[:, 1]) * handedness)
            columns = [
                at_rest,
                normals,
                colors,
                uvs,
                _applied(linear, tangents[:, :3]),
                tangents[:, 3:] * handedness,
            ]
        return PackedPart(
            np.hstack(columns, dtype=np.float32, casting="unsafe"), mesh.indices[:, ::handedness], at_rest
        )

    def _morphs_of(self, part: Part) -> Floats:
        """Add a part's morph targets to `morphs`, and return where each vertex finds its own."""
        where = np.zeros((len(part.mesh.positions), 3), np.float32)
        if (morphs := part.mesh.morphs) is not None:
            where[:, 0] = sum(map(len, self.morphs)) + np.arange(len(morphs)) * 2 * morphs.shape[1]
            where[:, 1:] = morphs.shape[1], self._skeleton.first_weight + part.first_weight
            self.morphs.append(np.pad(morphs.reshape(-1, 3), ((0, 0), (0, 1))))
        return where


def _applied(matrices: NDArray[np.floating], vectors: NDArray[np.floating]) -> NDArray[np.floating]:
    """Multiply each vector by its own matrix, or all of them by a single one."""
    return vectors @ matrices[0].T if len(matrices) == 1 else (matrices @ vectors[..., None])[..., 0]
