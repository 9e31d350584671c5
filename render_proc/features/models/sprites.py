"""Makes the model of a sprite, which is a picture on a flat rectangle."""

from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from protocol.formats.models import (
    CLAMP,
    LINEAR,
    NEAREST,
    TRILINEAR,
    Map,
    Material,
    Mesh,
    Model,
    Part,
    Texture,
)

Pixels = NDArray[np.uint8]

PIXEL_ART_SIDE = 256  # a sprite that is no larger keeps its squares from close by,
PIXEL_ART_ALPHAS = 16  # unless it has more degrees of opacity than this
SOLID = 0.98  # where a soft sprite is as opaque as this, it is drawn with the opaque things


def alpha_kind(pixels: Pixels) -> Literal["none", "cut-out", "soft"]:
    """Return whether a picture is opaque, has only holes, or has pixels that are partly clear."""
    alphas = pixels[..., 3]
    if alphas.min() == 255:
        return "none"
    return "soft" if ((alphas > 0) & (alphas < 255)).any() else "cut-out"


def sprite_model(pixels: Pixels) -> Model:
    """Return a rectangle that is one metre high, stands on the origin and faces +Z.

    A soft picture makes two parts. The first has its solid pixels, which hide what is behind them whatever
    the order of drawing. The second has the rest, and is blended.
    """
    half_width = pixels.shape[1] / pixels.shape[0] / 2
    corners = np.array(
        [(-half_width, 0, 0), (half_width, 0, 0), (half_width, 1, 0), (-half_width, 1, 0)], "f4"
    )
    normals = np.tile(np.array((0, 0, 1), "f4"), (4, 1))
    uvs = np.tile(np.array([(0, 1), (1, 1), (1, 0), (0, 0)], "f4"), 2)
    triangles = np.array([(0, 1, 2), (0, 2, 3)], np.uint32)
    return Model([Part(Mesh(corners, normals, triangles, each, uvs=uvs)) for each in _materials(pixels)])


def _materials(pixels: Pixels) -> list[Material]:
    kind = alpha_kind(pixels)
    is_small = max(pixels.shape) <= PIXEL_ART_SIDE
    is_pixel_art = is_small and len(np.unique(pixels[..., 3])) <= PIXEL_ART_ALPHAS
    filters = TRILINEAR, NEAREST if is_pixel_art else LINEAR
    texture = Texture(pixels if kind == "none" else _bled(pixels), (CLAMP, CLAMP), filters)
    plain = Material(roughness=1.0, maps=(Map("base", texture),), double_sided=True)
    if kind == "soft":
        return [replace(plain, alpha="MASK", cutoff=SOLID), replace(plain, alpha="BLEND", cutoff=SOLID)]
    return [plain if kind == "none" else replace(plain, alpha="MASK")]


def _bled(pixels: Pixels) -> Pixels:
    """Return a picture whose clear pixels have their neighbours' colours, or else the picture's mean one.

    Filtering mixes in the colours of clear pixels, which are often black and would outline the sprite.
    """
    bled = pixels.copy()
    colors, filled = bled[..., :3], pixels[..., 3] > 0
    if filled.any():
        colors[~filled] = colors[filled].mean(axis=0)
    before, after = slice(None, -1), slice(1, None)
    for image, known in (colors, filled), (colors.swapaxes(0, 1), filled.T):
        for source, target in (before, after), (after, before):
            beside = known[source] & ~known[target]
            image[target][beside] = image[source][beside]
            known[target] |= beside
    return bled
