"""Makes the meshes of the built-in models: rounded boxes, and surfaces of revolution."""

from collections.abc import Sequence

import numpy as np

from protocol.formats.models import Material, Mesh, unit_rows
from protocol.formats.rigs import Array

Triple = tuple[float, float, float]
PLAIN = Material()
# For each side of a block, as seen from outside: the directions of its picture's right and of its bottom.
_SIDE_AXES = np.array(
    [
        [(1, 0, 0), (0, -1, 0)],  # +Z
        [(0, 0, -1), (0, -1, 0)],  # +X
        [(1, 0, 0), (0, 0, 1)],  # +Y
        [(-1, 0, 0), (0, -1, 0)],  # -Z
        [(0, 0, 1), (0, -1, 0)],  # -X
        [(1, 0, 0), (0, 0, -1)],  # -Y
    ]
)


def _mesh(points: Array, normals: Array, uvs: Array, shade: float, material: Material) -> Mesh:
    """Join each grid in (grids, rows, columns, 3) into triangles."""
    corner = np.arange(points[..., 0].size, dtype=np.uint32).reshape(points.shape[:3])
    a, b, c, d = corner[:, :-1, :-1], corner[:, 1:, :-1], corner[:, 1:, 1:], corner[:, :-1, 1:]
    triangles = np.stack((a, b, c, a, c, d), axis=-1).reshape(-1, 3)
    colors = np.tile(np.array((shade, shade, shade, 1), np.float32), (corner.size, 1))
    positions = points.reshape(-1, 3).astype(np.float32)
    both_sets = np.tile(uvs.reshape(-1, 2), 2).astype(np.float32)
    return Mesh(positions, unit_rows(normals.reshape(-1, 3)), triangles, material, colors, both_sets)


def block(center: Triple, size: Triple, radius: float, shade: float = 1, material: Material = PLAIN) -> Mesh:
    """Return a box with edges rounded to `radius`, and a whole picture on each side.

    It is made of the six sides of a sphere, pulled apart.
    """
    half = np.array(size) / 2
    slopes = np.array([-1, -0.4, -1e-6, 1e-6, 0.4, 1] if radius else [-1, 1])
    u, v = np.meshgrid(slopes, slopes, indexing="ij")
    top = np.stack((u, v, np.ones_like(u)), axis=-1)
    bottom = np.stack((v, u, -np.ones_like(u)), axis=-1)
    sides = np.stack([np.roll(side, axis, axis=-1) for side in (top, bottom) for axis in range(3)])
    normals = (
        unit_rows(sides) if radius else np.broadcast_to(sides.mean(axis=(1, 2), keepdims=True), sides.shape)
    )
    points = np.sign(sides) * (half - radius) + normals * radius
    uvs = np.einsum("srca,sua->srcu", points / size, _SIDE_AXES) + 0.5
    return _mesh(points + center, normals, uvs, shade, material)


def ball(radius: float) -> Mesh:
    """Return a sphere with its poles on the Y axis. A picture wraps it like a map, centred on +Z."""
    down, around = np.meshgrid(np.linspace(0, 1, 15), np.linspace(0, 1, 25), indexing="ij")
    latitudes, longitudes = np.pi * down, 2 * np.pi * (around - 0.5)
    rings = np.sin(latitudes)
    normals = np.stack((rings * np.sin(longitudes), np.cos(latitudes), rings * np.cos(longitudes)), axis=-1)
    return _mesh(radius * normals[None], normals[None], np.stack((around, down), axis=-1), 1, PLAIN)


def lathe(profile: Sequence[tuple[float, float]], material: Material) -> Mesh:
    """Spin a profile of (radius, z), from front to back, about the Z axis. Each end has a whole picture."""
    line = np.array(profile)
    strips = np.stack((line[:-1], line[1:]), axis=1)
    tangents = np.gradient(strips, axis=1)
    angles = np.linspace(0, 2 * np.pi, 25)

    def spun(radius: Array, z: Array) -> Array:
        x, y = radius[..., None] * np.cos(angles), radius[..., None] * np.sin(angles)
        return np.stack((x, y, np.broadcast_to(z[..., None], x.shape)), axis=-1)

    points = spun(strips[..., 0], strips[..., 1])
    normals = spun(-tangents[..., 1], tangents[..., 0])
    rightward = np.where(normals[..., 2] < 0, -points[..., 0], points[..., 0])
    uvs = np.stack((rightward, -points[..., 1]), axis=-1) / (2 * line[:, 0].max()) + 0.5
    return _mesh(points, normals, uvs, 1, material)
