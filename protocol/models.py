"""A model in memory, wherever it came from."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.rigs import Array, Rig

Floats = NDArray[np.float32]
REPEAT, LINEAR, TRILINEAR = 10497, 9729, 9987  # glTF uses OpenGL's numbers
Slot = Literal["base", "metal", "normal", "occlusion", "emissive"]


@dataclass(frozen=True, eq=False)
class Texture:
    pixels: NDArray[np.uint8]  # (height, width, 4), top row first
    wrap: tuple[int, int] = (REPEAT, REPEAT)
    filters: tuple[int, int] = (TRILINEAR, LINEAR)  # when it is made smaller, and larger


@dataclass(frozen=True)
class Map:
    slot: Slot
    texture: Texture
    # Its u and v, each as weights of both sets of a vertex's coordinates, and then an offset.
    u: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 0.0)
    v: tuple[float, ...] = (0.0, 1.0, 0.0, 0.0, 0.0)
    strength: float = 1.0


@dataclass(frozen=True)
class Material:
    color: tuple[float, float, float, float] = (1.0, 1.0, 1.0, 1.0)  # linear
    emissive: tuple[float, float, float] = (0.0, 0.0, 0.0)
    metallic: float = 0.0
    roughness: float = 0.55
    maps: tuple[Map, ...] = ()
    alpha: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    cutoff: float = 0.5
    double_sided: bool = False
    unlit: bool = False


@dataclass(frozen=True, eq=False)
class Mesh:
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
    joints: list[int]  # nodes
    inverse_binds: NDArray[np.float64]  # (joints, 4, 4)


@dataclass(frozen=True, eq=False)
class Part:
    """A mesh at one node of a model."""

    mesh: Mesh
    node: int = 0
    skin: Skin | None = None
    first_weight: int = 0  # of its morph targets, among the rig's


class Note(NamedTuple):
    """What a level makes use of in a node."""

    place: str  # in the file
    name: str
    properties: dict[str, Any]
    lamp: Any


@dataclass(frozen=True, eq=False)
class Model:
    parts: list[Part]
    rig: Rig = field(default_factory=Rig.still)
    notes: dict[int, Note] = field(default_factory=dict)  # by node

    @property
    def triangles(self) -> int:
        return sum(part.mesh.indices.size // 3 for part in self.parts if part.mesh.indices.shape[1] == 3)

    def bounds(self, pose: Array | None = None) -> NDArray[np.float64]:
        """The low corner and the high one, with each mesh at its node and no skin or morph applied."""
        nodes = self.rig.placed((self.rig.rest if pose is None else pose)[None])[0]
        places = [p.mesh.positions @ nodes[p.node, :3, :3].T + nodes[p.node, :3, 3] for p in self.parts]
        points = np.concatenate(places or [np.zeros((1, 3))])
        return np.stack((points.min(axis=0), points.max(axis=0)))


def unit_rows(vectors: NDArray[np.floating]) -> Floats:
    sizes = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(sizes > 0, sizes, 1), np.float32)
