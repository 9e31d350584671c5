"""Defines a model in memory, whether it was read from a file or built in."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.formats.rigs import Array, Rig

Floats = NDArray[np.float32]
REPEAT, CLAMP, NEAREST, LINEAR, TRILINEAR = 10497, 33071, 9728, 9729, 9987  # glTF uses OpenGL's numbers
MAX_VERTICES = MAX_TRIANGLES = 5_000_000  # in a model, as it is drawn
Slot = Literal["base", "metal", "normal", "occlusion", "emissive"]


@dataclass(frozen=True, eq=False)
class Texture:
    """An image, and how it is sampled."""

    pixels: NDArray[np.uint8]  # (height, width, 4), top row first
    wrap: tuple[int, int] = (REPEAT, REPEAT)
    filters: tuple[int, int] = (TRILINEAR, LINEAR)  # when it is made smaller, and larger

    @cached_property
    def has_holes(self) -> bool:
        """Whether any of its pixels is less than half opaque."""
        return bool(self.pixels[..., 3].min() < 128)


@dataclass(frozen=True)
class Map:
    """A texture as one slot of a material uses it."""

    slot: Slot
    texture: Texture
    # Its u and v, each as weights of both sets of a vertex's coordinates, and then an offset.
    u: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 0.0)
    v: tuple[float, ...] = (0.0, 1.0, 0.0, 0.0, 0.0)
    strength: float = 1.0


@dataclass(frozen=True)
class Material:
    """How a surface looks, in glTF's metallic-roughness model."""

    color: tuple[float, float, float, float] = (1.0, 1.0, 1.0, 1.0)  # linear
    emissive: tuple[float, float, float] = (0.0, 0.0, 0.0)
    metallic: float = 0.0
    roughness: float = 0.55
    maps: tuple[Map, ...] = ()
    alpha: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    cutoff: float = 0.5
    double_sided: bool = False
    unlit: bool = False
    # The colour of its reflections, in place of `metallic`. The "metal" map then has that and the glossiness.
    specular: tuple[float, float, float] | None = None
    name: str = field(default="", compare=False)  # in its file; it changes nothing in the picture

    @property
    def is_matt(self) -> bool:
        """Whether it mirrors nothing anywhere."""
        varies = self.specular is not None or any(each.slot == "metal" for each in self.maps)
        return self.roughness >= 1 and self.metallic == 0 and not varies

    def with_albedo(self, picture: Texture, texels_per_unit: float | None) -> "Material":
        """Return the material with a picture as its only map, and with that picture's holes.

        The picture is tiled, with so many of its texels to a unit of the coordinates. With None, the whole
        picture covers one unit.
        """
        height, width = picture.pixels.shape[:2]
        across, down = (
            (1.0, 1.0) if texels_per_unit is None else (texels_per_unit / width, texels_per_unit / height)
        )
        base = Map("base", picture, (across, 0.0, 0.0, 0.0, 0.0), (0.0, down, 0.0, 0.0, 0.0))
        return replace(self, maps=(base,), alpha="MASK" if picture.has_holes else "OPAQUE")


@dataclass(frozen=True, eq=False)
class Mesh:
    """Vertices, and the triangles, lines or points between them, with one material."""

    positions: Floats  # (vertices, 3)
    normals: Floats  # (vertices, 3); all zero where the faces are flat
    indices: NDArray[np.uint32]  # (triangles, 3), anticlockwise from outside; or lines, or points
    material: Material
    colors: Floats | None = None  # (vertices, 4), linear
    uvs: Floats | None = None  # (vertices, 4): two sets
    tangents: Floats | None = None  # (vertices, 4)
    joints: NDArray[np.intp] | None = None  # (vertices, 4), among those of the part's skin
    weights: Floats | None = None  # (vertices, 4)
    morphs: Floats | None = None  # (vertices, targets, 2, 3): what each adds to the position and the normal


@dataclass(frozen=True, eq=False)
class Skin:
    """The joints that bend a mesh, and where each stood when the mesh was bound to it."""

    joints: list[int]  # nodes
    inverse_binds: NDArray[np.float64]  # (joints, 4, 4)


@dataclass(frozen=True, eq=False)
class Part:
    """A mesh at one node of a model."""

    mesh: Mesh
    node: int = 0
    skin: Skin | None = None
    first_weight: int = 0  # of its morph targets, among the rig's

    def points(self, nodes: Array, weights: Array) -> Array:
        """Return where each vertex is drawn, given the matrices of the rig's nodes and its morph weights.

        A skinned part follows its joints, and not its own node. The result rounds alike on every machine.
        """
        mesh = self.mesh
        points: Array = mesh.positions
        if mesh.morphs is not None:
            shares = weights[self.first_weight :][: mesh.morphs.shape[1]]
            for target in np.flatnonzero(shares):
                points = points + mesh.morphs[:, target, 0].astype(np.float64) * shares[target]
        if self.skin is None or mesh.joints is None or mesh.weights is None:
            return transformed(points, nodes[self.node])
        joints = nodes[self.skin.joints]
        binds = self.skin.inverse_binds
        matrices = np.zeros((len(joints), 3, 4))
        for n in range(4):
            matrices += joints[:, :3, n, None] * binds[:, None, n]
        blended = np.zeros(points.shape)
        for n in range(4):
            blended += transformed(points, matrices[mesh.joints[:, n]]) * mesh.weights[:, n, None]
        return blended


class Note(NamedTuple):
    """The name, the custom properties and the light of one node, from which a level makes entities."""

    place: str  # in the file
    name: str
    properties: dict[str, Any]
    lamp: Any


@dataclass(frozen=True, eq=False)
class Model:
    """Meshes placed at the nodes of a rig."""

    parts: list[Part]
    rig: Rig = field(default_factory=Rig.still)
    notes: dict[int, Note] = field(default_factory=dict)  # by node
    warnings: tuple[str, ...] = ()  # of what its file holds and it leaves out

    @property
    def triangles(self) -> int:
        """How many triangles the model draws."""
        return sum(part.mesh.indices.size // 3 for part in self.parts if part.mesh.indices.shape[1] == 3)

    def bounds(self, pose: Array | None = None) -> NDArray[np.float64]:
        """Return the low corner and the high one of the model as it is drawn, by default at rest."""
        pose = self.rig.rest if pose is None else pose
        nodes = self.rig.placed(pose[None])[0]
        weights = self.rig.weights_of(pose)
        places = [part.points(nodes, weights) for part in self.parts]
        points = np.concatenate(places or [np.zeros((1, 3))])
        return np.stack((points.min(axis=0), points.max(axis=0)))


def transformed(points: Array, matrices: Array) -> Array:
    """Move points by matrices of three or four rows, which numpy broadcasts against them.

    The sums are in float64 and in a fixed order, which a matrix product does not promise.
    """
    moved: Array = np.multiply(points[..., 0, None], matrices[..., :3, 0], dtype=np.float64)
    for axis in (1, 2):
        moved += np.multiply(points[..., axis, None], matrices[..., :3, axis], dtype=np.float64)
    moved += matrices[..., :3, 3]
    return moved


def unit_rows(vectors: NDArray[np.floating]) -> Floats:
    """Return the vectors scaled to a length of 1. One of length 0 stays as it is."""
    sizes = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(sizes > 0, sizes, 1), np.float32)
