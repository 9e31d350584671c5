"""A model in memory, wherever it came from."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
REPEAT = 10497  # glTF uses OpenGL's numbers for wrapping


@dataclass(frozen=True, eq=False)
class Texture:
    pixels: NDArray[np.uint8]  # (height, width, 4), sRGB, top row first
    wrap: tuple[int, int] = (REPEAT, REPEAT)
    smooth: bool = True


@dataclass(frozen=True)
class Material:
    color: tuple[float, float, float, float] = (1.0, 1.0, 1.0, 1.0)  # linear
    emissive: tuple[float, float, float] = (0.0, 0.0, 0.0)
    texture: Texture | None = None
    alpha: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    cutoff: float = 0.5
    double_sided: bool = False
    unlit: bool = False


@dataclass(frozen=True, eq=False)
class Mesh:
    positions: Floats  # (vertices, 3)
    normals: Floats  # (vertices, 3)
    uvs: Floats  # (vertices, 2)
    colors: Floats  # (vertices, 4), linear
    triangles: NDArray[np.uint32]  # (triangles, 3), anticlockwise from outside
    material: Material


@dataclass(frozen=True, eq=False)
class Part:
    """A mesh at one place in a model."""

    mesh: Mesh
    transform: NDArray[np.float64] = field(default_factory=lambda: np.identity(4))

    def positions(self) -> NDArray[np.float64]:
        return self.mesh.positions @ self.transform[:3, :3].T + self.transform[:3, 3]


@dataclass(frozen=True, eq=False)
class Model:
    parts: list[Part]
    clips: int = 0

    @property
    def triangles(self) -> int:
        return sum(len(part.mesh.triangles) for part in self.parts)

    def bounds(self) -> NDArray[np.float64]:
        """The low corner and the high one."""
        points = np.concatenate([part.positions() for part in self.parts] or [np.zeros((1, 3))])
        return np.stack((points.min(axis=0), points.max(axis=0)))


def unit_rows(vectors: NDArray[np.floating]) -> Floats:
    sizes = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(sizes > 0, sizes, 1), np.float32)
