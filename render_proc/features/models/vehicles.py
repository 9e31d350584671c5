"""The built-in wheel and kart."""

from dataclasses import replace
from math import cos, sin, tau

import numpy as np

from protocol.formats.models import Material, Mesh, Model, Part
from render_proc.features.models.shapes import Triple, ball, block, lathe

RUBBER = Material(color=(0.025, 0.025, 0.03, 1.0), roughness=0.8)
ALLOY = Material(color=(0.8, 0.82, 0.85, 1.0), metallic=0.3, roughness=0.4)
PAINT = Material(roughness=0.35)
SPOKES = 5


def _turned(mesh: Mesh, axis: int, angle: float, to: Triple = (0, 0, 0)) -> Mesh:
    """Return a mesh that is turned about one of the axes, and then moved."""
    a, b = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3, dtype=np.float32)
    matrix[[a, a, b, b], [a, b, a, b]] = cos(angle), sin(angle), -sin(angle), cos(angle)
    return replace(
        mesh, positions=mesh.positions @ matrix + np.array(to, np.float32), normals=mesh.normals @ matrix
    )


def _both_sides(face: list[tuple[float, float]], material: Material) -> Mesh:
    return lathe(face + [(radius, -z) for radius, z in reversed(face)], material)


def wheel() -> Model:
    """Return a wheel that is one metre across, with its axle along X."""
    meshes = [
        _both_sides([(0.0, 0.08), (0.3, 0.08), (0.33, 0.2), (0.42, 0.22), (0.48, 0.19), (0.5, 0.12)], RUBBER),
        _both_sides([(0.27, 0.08), (0.28, 0.2), (0.32, 0.21), (0.33, 0.19)], ALLOY),
        _both_sides([(0.0, 0.2), (0.07, 0.2), (0.1, 0.16)], ALLOY),
    ]
    spoke = block((0, 0.17, 0), (0.08, 0.24, 0.34), 0, material=ALLOY)
    meshes += [_turned(spoke, 2, tau * number / SPOKES) for number in range(SPOKES)]
    return Model([Part(_turned(mesh, 1, tau / 4)) for mesh in meshes])


def kart() -> Model:
    """Return a kart and its driver, 1.4 m wide and 2.6 m long. Its axles go at y = -0.1 and z = ±0.85."""
    meshes = [
        block((0, -0.16, 0), (1.1, 0.1, 2.3), 0.04, material=RUBBER),  # the floor
        block((0, 0.02, -0.1), (0.86, 0.34, 1.7), 0.14, material=PAINT),
        _turned(
            block((0, 0, 0), (0.62, 0.24, 1.0), 0.11, material=PAINT), 0, 0.2, (0, 0.06, 0.75)
        ),  # the nose
        block((0, -0.1, 1.24), (1.36, 0.1, 0.2), 0.05, material=PAINT),  # the front wing
        block((0, 0.56, -1.14), (1.36, 0.06, 0.34), 0.03, material=PAINT),  # the rear wing
        block((0, 0.1, -0.92), (0.6, 0.36, 0.5), 0.06, material=RUBBER),  # the engine
        block((0, 0.3, -0.5), (0.56, 0.5, 0.14), 0.06, material=RUBBER),  # the seat
        block((0, 0.32, -0.26), (0.5, 0.44, 0.34), 0.14, 0.45),  # the driver
        _turned(replace(ball(0.21), material=PAINT), 0, 0, (0, 0.7, -0.22)),
        block((0, 0.71, -0.12), (0.32, 0.14, 0.26), 0.06, material=RUBBER),  # the visor
        block((0, 0.36, 0.24), (0.36, 0.2, 0.05), 0.025, material=RUBBER),  # the steering wheel
    ]
    for side in (-1, 1):
        meshes += [
            block((0.56 * side, -0.04, 0), (0.28, 0.24, 0.86), 0.1, material=PAINT),
            block((0.24 * side, 0.38, -1.1), (0.05, 0.34, 0.14), 0, material=RUBBER),
            block((0.68 * side, 0.56, -1.14), (0.04, 0.22, 0.4), 0.02, 0.45),
            block((0.21 * side, 0.38, 0.02), (0.12, 0.12, 0.46), 0.055, 0.45),
            _turned(
                _both_sides([(0.0, 0.1), (0.05, 0.1), (0.07, 0.14)], ALLOY), 0, 0, (0.16 * side, 0.04, -1.2)
            ),
        ]
    return Model([Part(mesh) for mesh in meshes])
