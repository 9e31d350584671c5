"""The built-in robot: 1.8 m tall, standing on the origin and facing +Z. It idles, walks and jumps."""

from dataclasses import replace

import numpy as np

from protocol.formats.models import Material, Model, Part
from protocol.formats.rigs import NODE_WIDTH, ROTATION, TRANSLATION, UNMOVED, Array, Channel, Clip, Rig
from protocol.values.clips import IDLE, JUMP, WALK
from render_proc.features.models.shapes import block

GLOWING = Material(color=(0.0, 0.0, 0.0, 1.0), emissive=(0.9, 1.6, 1.6))
DARK, JOINT = 0.03, 0.14  # shades
HIPS, CHEST, HEAD, ARMS, LEGS = 0, 1, 2, (3, 4), (5, 6)
_PARENTS = [-1, HIPS, CHEST, CHEST, CHEST, HIPS, HIPS]
_NAMES = ["hips", "chest", "head", "arm.r", "arm.l", "leg.r", "leg.l"]
_PIVOTS = np.array(
    [
        (0, 0.58, 0),
        (0, 0.62, 0),
        (0, 1.24, 0),
        (-0.36, 1.1, 0),
        (0.36, 1.1, 0),
        (-0.14, 0.55, 0),
        (0.14, 0.55, 0),
    ]
)
X, Y, Z = range(3)


def robot() -> Model:
    meshes = [
        (HIPS, block((0, 0.58, 0), (0.42, 0.14, 0.3), 0.05, JOINT)),
        (CHEST, block((0, 0.9, 0), (0.56, 0.6, 0.4), 0.11)),
        (CHEST, block((0, 0.94, -0.24), (0.36, 0.38, 0.16), 0.05, JOINT)),
        (CHEST, block((0, 1.02, -0.32), (0.18, 0.05, 0.03), 0, material=GLOWING)),
        (CHEST, block((0, 1.22, 0), (0.18, 0.1, 0.18), 0, JOINT)),
        (HEAD, block((0, 1.45, 0.01), (0.52, 0.4, 0.44), 0.12)),
        (HEAD, block((0, 1.46, 0.2), (0.4, 0.2, 0.1), 0.045, DARK)),
        (HEAD, block((0, 1.69, 0), (0.03, 0.1, 0.03), 0, JOINT)),
        (HEAD, block((0, 1.76, 0), (0.08, 0.08, 0.08), 0.039, material=GLOWING)),
    ]
    for side, arm, leg in zip((-1, 1), ARMS, LEGS, strict=True):
        meshes += [
            (HEAD, block((0.09 * side, 1.46, 0.25), (0.06, 0.09, 0.02), 0, material=GLOWING)),
            (arm, block((0.36 * side, 0.95, 0), (0.15, 0.42, 0.17), 0.07)),
            (arm, block((0.36 * side, 0.68, 0.01), (0.14, 0.16, 0.16), 0.06, JOINT)),
            (leg, block((0.14 * side, 0.34, 0), (0.18, 0.44, 0.2), 0.07)),
            (leg, block((0.14 * side, 0.07, 0.04), (0.21, 0.14, 0.32), 0.05, JOINT)),
        ]
    parts = [
        Part(replace(mesh, positions=(mesh.positions - _PIVOTS[n]).astype(np.float32)), n)
        for n, mesh in meshes
    ]
    rest = np.tile(UNMOVED, (len(_PARENTS), 1))
    rest[:, TRANSLATION] = _PIVOTS - np.vstack((_PIVOTS, (0, 0, 0)))[_PARENTS]
    return Model(parts, Rig(_PARENTS, rest.ravel(), clips=[_idle(), _walk(), _jump()], names=_NAMES))


def _turn(node: int, axis: int, seconds: float, angles: Array) -> Channel:
    """Return a channel that turns a node about one axis, through angles spread evenly over `seconds`."""
    turns = np.zeros((len(angles), 4))
    turns[:, axis], turns[:, 3] = np.sin(angles / 2), np.cos(angles / 2)
    return Channel(
        node * NODE_WIDTH + ROTATION.start, np.linspace(0, seconds, len(angles)), turns, rotates=True
    )


def _lift(node: int, seconds: float, heights: Array) -> Channel:
    """Return a channel that raises a node above its rest, through heights spread evenly over `seconds`."""
    rest = _PIVOTS[node, Y] - (_PIVOTS[_PARENTS[node], Y] if node != HIPS else 0)
    return Channel(node * NODE_WIDTH + Y, np.linspace(0, seconds, len(heights)), (rest + heights)[:, None])


def _idle() -> Clip:
    """Return the clip in which the robot breathes and looks about."""
    seconds = 4.0
    phase = np.linspace(0, 2 * np.pi, 49)
    breath = np.sin(2 * phase)
    arms = [
        _turn(arm, Z, seconds, side * (0.07 + 0.03 * breath)) for side, arm in zip((-1, 1), ARMS, strict=True)
    ]
    return Clip(
        IDLE,
        [_lift(CHEST, seconds, 0.012 * breath), _turn(HEAD, Y, seconds, 0.3 * np.sin(phase) ** 3), *arms],
    )


def _walk() -> Clip:
    seconds = 0.62
    phase = np.linspace(0, 2 * np.pi, 25)
    swing = np.sin(phase)
    channels = [_lift(HIPS, seconds, 0.03 - 0.1 * swing**2), _turn(CHEST, X, seconds, 0.1 + 0 * swing)]
    for side, arm, leg in zip((-1, 1), ARMS, LEGS, strict=True):
        channels += [_turn(leg, X, seconds, 0.8 * side * swing), _turn(arm, X, seconds, -0.85 * side * swing)]
    return Clip(WALK, [*channels, _turn(HIPS, Y, seconds, 0.08 * swing)])


def _jump() -> Clip:
    """Return the clip in which the robot throws its arms out, and holds them there."""
    seconds = 0.25
    rise = np.sin(np.linspace(0, np.pi / 2, 9))
    channels = [_turn(HEAD, X, seconds, -0.2 * rise)]
    for side, arm, leg in zip((-1, 1), ARMS, LEGS, strict=True):
        channels += [
            _turn(arm, Z, seconds, 2.1 * side * rise),
            _turn(leg, X, seconds, (0.6 * side - 0.1) * rise),
        ]
    return Clip(JUMP, channels)
