"""The models that ship with Tercet. They are mostly white, so that a look's colour shows on them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from protocol.formats.models import Material, Model, Part
from render_proc.features.models.robot import robot
from render_proc.features.models.shapes import ball, block, lathe
from render_proc.features.models.vehicles import kart, wheel

GLEAMING = Material(emissive=(0.16, 0.1, 0.01), metallic=0.5, roughness=0.35)
BROKEN = Material(color=(1.0, 0.0, 1.0, 1.0), unlit=True)


def _coin() -> Model:
    face = [(0.0, 0.055), (0.09, 0.055), (0.13, 0.03), (0.26, 0.03), (0.29, 0.06), (0.34, 0.06)]
    face.append((0.36, 0.035))
    return Model([Part(lathe(face + [(radius, -z) for radius, z in reversed(face)], GLEAMING))])


def _key() -> Model:
    ring = [(0.13 + 0.04 * np.sin(a), 0.04 * np.cos(a)) for a in np.linspace(0, 2 * np.pi, 9)]
    meshes = [
        lathe(ring, GLEAMING),
        block((0, -0.38, 0), (0.07, 0.48, 0.07), 0.02, material=GLEAMING),
        block((0.08, -0.46, 0), (0.16, 0.06, 0.06), 0.02, material=GLEAMING),
        block((0.08, -0.58, 0), (0.16, 0.06, 0.06), 0.02, material=GLEAMING),
    ]
    lift = np.array((0, 0.22, 0), np.float32)
    return Model([Part(replace(mesh, positions=mesh.positions + lift)) for mesh in meshes])


def placeholder() -> Model:
    """Return the pink cube that is drawn for a model that cannot be read."""
    return Model([Part(block((0, 0, 0), (0.8, 0.8, 0.8), 0, material=BROKEN))])


MAKERS: dict[str, Callable[[], Model]] = {
    "builtin:coin": _coin,
    "builtin:cube": lambda: Model([Part(block((0, 0, 0), (1, 1, 1), 0))]),
    "builtin:kart": kart,
    "builtin:key": _key,
    "builtin:robot": robot,
    "builtin:sphere": lambda: Model([Part(ball(0.5))]),
    "builtin:wheel": wheel,
}
