"""Defines a model's tree of nodes, and the animation clips that move them.

A pose is one row of numbers: a translation, a rotation and a scale for each node, and then the morph weights.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from protocol.values.clips import code_of

Array = NDArray[np.floating]
NODE_WIDTH = 10
TRANSLATION, ROTATION, SCALE = slice(0, 3), slice(3, 7), slice(7, 10)
UNMOVED = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0)


@dataclass(frozen=True, eq=False)
class Channel:
    """The keys that animate one property of one node."""

    first: int  # of the columns of a pose that it sets
    times: Array
    values: Array  # (times, width), or for a spline (times, 3, width) with the tangents around the value
    interpolation: Literal["LINEAR", "STEP", "CUBICSPLINE"] = "LINEAR"
    rotates: bool = False

    def at(self, times: Array) -> Array:
        """Return the value at each of these times, in seconds. Beyond the keys, the nearest one holds."""
        keys, values = self.times, self.values
        before = np.clip(np.searchsorted(keys, times, side="right") - 1, 0, len(keys) - 1)
        after = np.minimum(before + 1, len(keys) - 1)
        spans = (keys[after] - keys[before])[:, None]
        t = np.clip((times - keys[before])[:, None] / np.maximum(spans, 1e-9), 0, 1)
        a, b = values[before], values[after]
        if self.interpolation == "STEP":
            return a
        if self.interpolation == "CUBICSPLINE":
            slopes = spans * t * (1 - t) * ((1 - t) * a[:, 2] - t * b[:, 0])
            curve: Array = a[:, 1] + (b[:, 1] - a[:, 1]) * t * t * (3 - 2 * t) + slopes
            return curve
        return _slerp(a, b, t) if self.rotates else a + (b - a) * t


@dataclass(frozen=True, eq=False)
class Clip:
    """A named animation."""

    name: str
    channels: list[Channel]

    @cached_property
    def seconds(self) -> float:
        """The clip's length, which is the time of its last key."""
        return max([0.0, *(float(channel.times[-1]) for channel in self.channels)])


@dataclass(frozen=True, eq=False)
class Rig:
    """A tree of nodes, with its pose at rest and its clips."""

    parents: list[int]  # each comes before its children; -1 for none
    rest: Array  # a pose
    matrices: dict[int, Array] = field(default_factory=dict)  # for nodes that have one in place of the three
    clips: list[Clip] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # of the nodes, with "" for none; or empty if none has one

    @staticmethod
    def still() -> "Rig":
        """Return the rig of a model that has one node and no clips."""
        return Rig([-1], np.array(UNMOVED))

    @property
    def node_names(self) -> list[str]:
        """The names that its nodes have, each once. Those with the most nodes below them come first."""
        sizes = [1] * len(self.parents)
        for node, parent in reversed(list(enumerate(self.parents))):
            if parent >= 0:
                sizes[parent] += sizes[node]
        nodes = sorted(range(len(self.names)), key=lambda node: -sizes[node])
        return list(dict.fromkeys(self.names[node] for node in nodes if self.names[node]))

    def node_with(self, code: int) -> int | None:
        """Return the first node whose name has this code (see `clips.code_of`), or None."""
        return self._nodes_by_code.get(code)

    def matching(self, pattern: str) -> list[int]:
        """Return the nodes whose names fit a pattern, in any case. Only `*` is special in it."""
        glob = pattern.casefold().replace("[", "[[]").replace("?", "[?]")
        return [node for node, name in enumerate(self.names) if name and fnmatchcase(name.casefold(), glob)]

    def at_or_below(self, nodes: Iterable[int]) -> NDArray[np.bool_]:
        """Return which of all the nodes are among these, or below one of them."""
        marked = np.zeros(len(self.parents), bool)
        marked[list(nodes)] = True
        for children, parents in self._generations:
            marked[children] |= marked[parents]
        return marked

    def nodes_of(self, poses: Array) -> Array:
        """Return a view of the poses' nodes, in the shape (poses, nodes, 10)."""
        return poses[:, : len(self.parents) * NODE_WIDTH].reshape(len(poses), -1, NODE_WIDTH)

    def weights_of(self, pose: Array) -> Array:
        """Return the morph weights of one pose."""
        return pose[len(self.parents) * NODE_WIDTH :]

    def sampled(self, clip: Clip, times: Array) -> Array:
        """Return a clip's pose at each of these times, in seconds."""
        poses = np.tile(self.rest, (len(times), 1))
        for channel in clip.channels:
            poses[:, channel.first : channel.first + channel.values.shape[-1]] = channel.at(times)
        return poses

    def placed(self, poses: Array) -> Array:
        """Return each node's matrix in the model's space, in the shape (poses, nodes, 4, 4)."""
        nodes = self.nodes_of(poses)
        quaternions = nodes[..., ROTATION]
        products = quaternions[..., :, None] * quaternions[..., None, :]
        squares = np.maximum(np.einsum("...ii", products), 1e-20)[..., None]
        unit_products = products.reshape(*quaternions.shape[:2], 16) / squares
        rotations = (unit_products @ _PRODUCTS_TO_ROTATION.astype(poses.dtype)).reshape(
            *quaternions.shape[:2], 3, 3
        )
        matrices = np.zeros((*nodes.shape[:2], 4, 4), poses.dtype)
        matrices[..., :3, :3] = (rotations + np.identity(3, poses.dtype)) * nodes[..., None, SCALE]
        matrices[..., :3, 3] = nodes[..., TRANSLATION]
        matrices[..., 3, 3] = 1
        for node, matrix in self.matrices.items():
            matrices[:, node] = matrix
        for children, parents in self._generations:
            matrices[:, children] = matrices[:, parents] @ matrices[:, children]
        return matrices

    @cached_property
    def _nodes_by_code(self) -> dict[int, int]:
        return {code_of(name): node for node, name in reversed(list(enumerate(self.names))) if name}

    @cached_property
    def _generations(self) -> list[tuple[list[int], list[int]]]:
        """The nodes at each depth below the roots, with their parents."""
        depths: list[int] = []
        generations: dict[int, list[int]] = {}
        for node, parent in enumerate(self.parents):
            depths.append(0 if parent < 0 else depths[parent] + 1)
            generations.setdefault(depths[-1], []).append(node)
        return [(nodes, [self.parents[n] for n in nodes]) for depth, nodes in generations.items() if depth]


def matrices_of(nodes: Array) -> Array:
    """Turn rows of a translation, a rotation and a scale into matrices: (rows, 4, 4).

    Unlike `Rig.placed`, it rounds alike on every machine, so a level may collide with the result.
    """
    x, y, z, w = nodes[:, ROTATION].T
    square = x * x + y * y + z * z + w * w
    s = 2 / np.where(square > 1e-300, square, 1.0)  # or it would be infinite
    rotations = (
        (1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)),
        (s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)),
        (s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)),
    )
    matrices = np.tile(np.identity(4), (len(nodes), 1, 1))
    matrices[:, :3, :3] = np.array(rotations).transpose(2, 0, 1) * nodes[:, None, SCALE]
    matrices[:, :3, 3] = nodes[:, TRANSLATION]
    return matrices


def _slerp(a: Array, b: Array, t: Array) -> Array:
    """Interpolate between rows of quaternions, along the shorter arc."""
    cosines = (a * b).sum(axis=1, keepdims=True)
    angles = np.maximum(np.arccos(np.minimum(np.abs(cosines), 1)), 1e-4)
    shortest = np.where(cosines < 0, -b, b)
    between: Array = (a * np.sin((1 - t) * angles) + shortest * np.sin(t * angles)) / np.sin(angles)
    return between


def _products_to_rotation() -> Array:
    """Return the matrix that maps a unit quaternion's 16 products to its rotation less the identity.

    That difference is 2w[v] + 2[v]², which is linear in the products.
    """
    crossings = np.array([np.cross(np.identity(3), axis) for axis in np.identity(3)])
    terms = np.zeros((4, 4, 3, 3))
    terms[:3, :3] = crossings[:, None] @ crossings[None]
    terms[3, :3] = crossings
    return 2 * terms.reshape(16, 9)


_PRODUCTS_TO_ROTATION = _products_to_rotation()
