"""The models that ship with Tercet. They are mostly white, so that a look's colour shows on them."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from protocol.models import Material, Mesh, Model, Part, unit_rows

Triple = tuple[float, float, float]
PLAIN, GLEAMING = Material(), Material(emissive=(0.16, 0.11, 0.02))
GLOWING = Material(color=(0.0, 0.0, 0.0, 1.0), emissive=(0.75, 1.0, 1.0))
BROKEN = Material(color=(0.0, 0.0, 0.0, 1.0), emissive=(1.0, 0.0, 1.0))


def _mesh(
    points: NDArray[np.floating], normals: NDArray[np.floating], shade: float, material: Material
) -> Mesh:
    """Join each grid in (grids, rows, columns, 3) into triangles."""
    corner = np.arange(points[..., 0].size, dtype=np.uint32).reshape(points.shape[:3])
    a, b, c, d = corner[:, :-1, :-1], corner[:, 1:, :-1], corner[:, 1:, 1:], corner[:, :-1, 1:]
    triangles = np.stack((a, b, c, a, c, d), axis=-1).reshape(-1, 3)
    colors = np.tile(np.array((shade, shade, shade, 1), np.float32), (corner.size, 1))
    positions, uvs = points.reshape(-1, 3).astype(np.float32), np.zeros((corner.size, 2), np.float32)
    return Mesh(positions, unit_rows(normals.reshape(-1, 3)), uvs, colors, triangles, material)


def _block(center: Triple, size: Triple, radius: float, shade: float = 1, material: Material = PLAIN) -> Part:
    """A box with rounded edges: the six sides of a sphere, pulled apart."""
    half = np.array(size) / 2
    slopes = np.array([-1, -0.4, -1e-6, 1e-6, 0.4, 1] if radius else [-1, 1])
    u, v = np.meshgrid(slopes, slopes, indexing="ij")
    top, bottom = np.stack((u, v, np.ones_like(u)), axis=-1), np.stack((v, u, -np.ones_like(u)), axis=-1)
    sides = np.stack([np.roll(side, axis, axis=-1) for side in (top, bottom) for axis in range(3)])
    normals = (
        unit_rows(sides) if radius else np.broadcast_to(sides.mean(axis=(1, 2), keepdims=True), sides.shape)
    )
    return Part(_mesh(np.sign(sides) * (half - radius) + normals * radius + center, normals, shade, material))


def _turned(profile: Sequence[tuple[float, float]], material: Material, *, smooth: bool) -> Part:
    """Spin a profile of (radius, z), from front to back, about the Z axis."""
    line = np.array(profile)
    strips = line[None] if smooth else np.stack((line[:-1], line[1:]), axis=1)
    tangents = np.gradient(strips, axis=1)
    angles = np.linspace(0, 2 * np.pi, 25)

    def spun(radius: NDArray[np.floating], z: NDArray[np.floating]) -> NDArray[np.floating]:
        x, y = radius[..., None] * np.cos(angles), radius[..., None] * np.sin(angles)
        return np.stack((x, y, np.broadcast_to(z[..., None], x.shape)), axis=-1)

    points = spun(strips[..., 0], strips[..., 1])
    return Part(_mesh(points, points if smooth else spun(-tangents[..., 1], tangents[..., 0]), 1, material))


def _sphere() -> Model:
    angles = np.linspace(0, np.pi, 15)
    return Model([_turned([(0.5 * np.sin(a), 0.5 * np.cos(a)) for a in angles], PLAIN, smooth=True)])


def _coin() -> Model:
    face = [
        (0.0, 0.055),
        (0.09, 0.055),
        (0.13, 0.03),
        (0.26, 0.03),
        (0.29, 0.06),
        (0.34, 0.06),
        (0.36, 0.035),
    ]
    return Model([_turned(face + [(radius, -z) for radius, z in reversed(face)], GLEAMING, smooth=False)])


def _robot() -> Model:
    """1.8 m tall, standing on the origin and facing +Z."""
    dark, joint = 0.03, 0.14
    parts = [
        _block((0, 0.9, 0), (0.56, 0.6, 0.4), 0.11),
        _block((0, 0.58, 0), (0.42, 0.14, 0.3), 0.05, joint),
        _block((0, 0.94, -0.24), (0.36, 0.38, 0.16), 0.05, joint),
        _block((0, 1.02, -0.32), (0.18, 0.05, 0.03), 0, material=GLOWING),
        _block((0, 1.22, 0), (0.18, 0.1, 0.18), 0, joint),
        _block((0, 1.45, 0.01), (0.52, 0.4, 0.44), 0.12),
        _block((0, 1.46, 0.2), (0.4, 0.2, 0.1), 0.045, dark),
        _block((0, 1.69, 0), (0.03, 0.1, 0.03), 0, joint),
        _block((0, 1.76, 0), (0.08, 0.08, 0.08), 0.039, material=GLOWING),
    ]
    for side in (-1, 1):
        parts += [
            _block((0.09 * side, 1.46, 0.25), (0.06, 0.09, 0.02), 0, material=GLOWING),
            _block((0.36 * side, 0.95, 0), (0.15, 0.42, 0.17), 0.07),
            _block((0.36 * side, 0.68, 0.01), (0.14, 0.16, 0.16), 0.06, joint),
            _block((0.14 * side, 0.34, 0), (0.18, 0.44, 0.2), 0.07),
            _block((0.14 * side, 0.07, 0.04), (0.21, 0.14, 0.32), 0.05, joint),
        ]
    return Model(parts)


def stand_in() -> Model:
    """What is drawn for a model that cannot be read."""
    return Model([_block((0, 0, 0), (0.8, 0.8, 0.8), 0, material=BROKEN)])


MAKERS: dict[str, Callable[[], Model]] = {
    "builtin:coin": _coin,
    "builtin:cube": lambda: Model([_block((0, 0, 0), (1, 1, 1), 0)]),
    "builtin:robot": _robot,
    "builtin:sphere": _sphere,
}
