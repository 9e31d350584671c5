"""Makes the rows of instance data that posed.glsl reads, and the instances' boxes in the world."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from protocol.formats.rigs import Array
from protocol.ipc.columns import Columns
from protocol.ipc.messages.frame import Batch
from protocol.values.colors import alpha_of, decoded, linear
from protocol.values.looks import Look
from render_proc.features.models import quaternions
from render_proc.features.models.appearances import Appearance
from render_proc.features.models.vertices import INSTANCE
from render_proc.pipeline.shadow_casters import hash_rows

# A row for each instance, with these columns.
Instances = NDArray[np.float32]
PLACE = slice(0, 3)
OPACITY = 3
SCALE = slice(4, 7)
POSE = 7  # the first texel of its pose
ROTATION = slice(8, 12)
TINT = slice(12, 15)  # linear
GLOW = 15  # 0xRRGGBB in sRGB, which a float32 holds exactly

_UPRIGHT_SHAPE = [0, 1, 2, 4, 5, 6, 9, 11]  # the columns that can change the shadow of an upright instance
_SHAPE = [*_UPRIGHT_SHAPE, 8, 10]
_BYTE_SHIFTS = np.array([16, 8, 0], np.uint32)
_DECODED = decoded(np.arange(256) / 255).astype(np.float32)


def blank_rows(count: int) -> Instances:
    """Return the rows of opaque instances, with zero in every other column."""
    rows = np.zeros((count, sum(INSTANCE)), np.float32)
    rows[:, OPACITY] = 1
    return rows


def instances_of(batch: Batch, columns: Columns, appearance: Appearance, seconds: float) -> Instances:
    """Return each entity's row, with the model fitted to its feet or its box."""
    look = batch.look
    rows = np.zeros((len(columns.ids), sum(INSTANCE)), np.float32)
    rows[:, PLACE] = columns.positions
    _turn(rows, columns, appearance, look.spin * seconds % (2 * np.pi))
    # A sprite has two sides, so a negative stretch can mirror it.
    rows[:, SCALE] = (columns.scales if appearance.is_sprite else np.abs(columns.scales)) * look.scale
    if batch.fit == "feet":
        # The whole model counts, so that a character stands as before when it hides or shows a part.
        lifts = -appearance.model.bounds[0, 1] * rows[:, SCALE][:, 1]
        if columns.rotations is None:
            rows[:, 1] += lifts
        else:
            rows[:, PLACE] += (quaternions.matrices(rows[:, ROTATION])[:, 1] * lifts).T
    elif batch.fit == "box":
        low, high = appearance.bounds
        rows[:, SCALE] /= np.maximum(high - low, 1e-6)
        rows[:, PLACE] -= quaternions.rotated(rows[:, ROTATION], (low + high) / 2 * rows[:, SCALE])
    _paint(rows, columns, look)
    return rows


def world_boxes(
    rows: Instances, boxes: Array, appearance: Appearance, *, upright: bool
) -> tuple[Array, Array]:
    """Take boxes in the model's space, and return the centres and half sizes of their world bounds.

    Instances that are `upright` are turned only about the vertical, which takes less work.
    """
    low, high = boxes[:, 0], boxes[:, 1]
    half_scales = rows[:, SCALE] / 2
    middles = (low + high) * half_scales
    halves = np.abs((high - low) * half_scales)
    if appearance.facing != "fixed":  # it may point any way from its foot
        reach = 1.01 * np.hypot(halves[:, 0], 2 * halves[:, 1])
        return rows[:, PLACE], reach[:, None].repeat(3, axis=1)
    if not upright:
        turns = quaternions.matrices(rows[:, ROTATION])
        return rows[:, PLACE] + quaternions.applied(turns, middles), quaternions.applied(
            np.abs(turns), halves
        )
    _, half_sin, _, half_cos = rows[:, ROTATION].T
    twice = 2 * half_sin
    cos, sin = 1 - twice * half_sin, twice * half_cos
    _turn_about_y(middles, cos, sin, -sin)
    cos, sin = np.abs(cos), np.abs(sin)
    _turn_about_y(halves, cos, sin, sin)
    return rows[:, PLACE] + middles, halves


def shape_keys(rows: Instances, *, upright: bool) -> NDArray[np.uint64]:
    """Return a hash of each instance's place, scale and rotation."""
    return hash_rows(rows.take(_UPRIGHT_SHAPE if upright else _SHAPE, axis=1))


def _turn(rows: Instances, columns: Columns, appearance: Appearance, spun: float) -> None:
    """Fill in the rotations. A look spins about its entity's own vertical axis."""
    rotations = rows[:, ROTATION]
    if appearance.facing != "fixed":  # the shader turns it
        rotations[:, 3] = 1
    elif columns.rotations is None:
        halves = (columns.yaws + spun) / 2
        rotations[:, 1], rotations[:, 3] = np.sin(halves), np.cos(halves)
    elif spun:
        rotations[:] = quaternions.product(columns.rotations, quaternions.about_y(np.array([spun])))
    else:
        rotations[:] = columns.rotations


def _paint(rows: Instances, columns: Columns, look: Look) -> None:
    """Fill in the tints, the opacities and the glows. A tint takes the place of the look's colour."""
    color, color_alpha, material_alpha = _colors_of(look)
    rows[:, TINT] = color
    rows[:, OPACITY] = color_alpha * material_alpha
    if np.count_nonzero(columns.tints):
        tinted = columns.tints > 0
        tints = columns.tints[tinted]
        rows[tinted, TINT] = _DECODED[tints[:, None] >> _BYTE_SHIFTS & 255]
        rows[tinted, OPACITY] = _alphas(tints) * material_alpha
    if columns.opacities is not None:
        rows[:, OPACITY] *= columns.opacities
    if columns.emissives is not None:
        channels = (columns.emissives[:, None] >> _BYTE_SHIFTS & 255) * _alphas(columns.emissives)[:, None]
        rows[:, GLOW] = np.round(channels) @ (65536, 256, 1)


@lru_cache(maxsize=1024)
def _colors_of(look: Look) -> tuple[tuple[float, float, float], float, float]:
    """Return a look's linear colour, that colour's alpha, and its material's alpha."""
    return linear(look.color), alpha_of(look.color), alpha_of(look.material.color) if look.material else 1.0


def _alphas(colors: NDArray[np.uint32]) -> Array:
    """Return the alphas of colours in 0xAARRGGBB. One that a game wrote to a column without any is opaque."""
    alphas = colors >> 24
    return np.where(alphas, alphas / 255, 1)


def _turn_about_y(vectors: Array, cos: Array, z_to_x: Array, x_to_z: Array) -> None:
    """Turn vectors in place. For a yaw, the last two are its sine and minus its sine."""
    x, z = vectors[:, 0], vectors[:, 2]
    vectors[:, 0], vectors[:, 2] = x * cos + z * z_to_x, z * cos + x * x_to_z
