"""Places the cascades' tiles, as a pure function of the sun, the camera's pivot and the casters' bounds."""

from math import ceil, floor, log2
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.values.vectors import Vec3

Array = NDArray[np.floating]

CASCADES = 3
NEAR_WIDTHS = 20.0, 72.0  # metres
STRIDES = 32  # across a tile. It moves only by whole ones, so that in most frames it does not move at all.
SERVED = 0.5 - 1 / STRIDES  # of a near tile's width, around the pivot
DEPTH_STEP = 128.0  # metres
STRAY = 100.0  # metres; entities that are further from the level do not widen the last tile
EVERYWHERE = 1e15  # metres; a radius whose square a shader can still hold


class Tile(NamedTuple):
    """The square that one cascade covers, in the light's frame."""

    texel: float  # metres
    x: int  # its corner, in texels from the world's origin
    y: int


class CascadeFit(NamedTuple):
    """Where all the cascades lie for one picture."""

    tiles: list[Tile]
    depths: tuple[float, float]  # one range for all, so that walking along the light changes nothing
    focus: Array
    radii: list[float]  # metres from the focus within which each of the near tiles serves


def light_frame(direction: Vec3) -> Array:
    """Return the rotation into the light's frame, whose rows point across, up and along the light."""
    across = direction.cross(Vec3(0, 1, 0) if abs(direction.y) < 0.9999 else Vec3(0, 0, 1)).normalized()
    return np.array((across, across.cross(direction), direction))


def fit_cascades(
    focus: Array, level: Array | None, things: Array | None, size: int, reach: float = 0.0
) -> CascadeFit:
    """Centre the near tiles on `focus`, and make the last one cover all casters.

    All is in the light's frame. `level` and `things` are the low and high corners of the level's casters
    and of the others, if there are any. `size` is a tile's width in texels. The near tiles widen until the
    first serves `reach` metres around the focus, as a distant camera needs.
    """
    home = np.array((focus, focus)) if level is None else level
    low, high = home
    if things is not None:
        low, high = np.minimum(np.maximum(things, low - STRAY), high + STRAY)
        if level is not None:
            low, high = np.minimum(low, level[0]), np.maximum(high, level[1])
    across, up, _ = (high - low).tolist()
    needed = max(max(across, up) / (2 * SERVED), 4)
    # The width grows by steps of √2, so that a caster that jumps does not redraw it or make edges crawl.
    widest = 2 ** (ceil(2 * log2(needed)) / 2)
    widening = 2 ** (ceil(2 * log2(max(reach / (SERVED * NEAR_WIDTHS[0]), 1))) / 2)
    tiles = [_tile(focus, min(width * widening, widest), size) for width in NEAR_WIDTHS]
    tiles.append(_tile((low + high) / 2, widest, size))
    near = (floor(low[2] / DEPTH_STEP - 0.5) - 0.5) * DEPTH_STEP
    far = (ceil(high[2] / DEPTH_STEP + 0.5) + 0.5) * DEPTH_STEP
    return CascadeFit(tiles, (near, far), focus, [SERVED * size * tile.texel for tile in tiles[:-1]])


def without_spare_tile(fit: CascadeFit) -> CascadeFit:
    """If the middle tile is no finer than the last, let it cover all casters, and leave the last unused."""
    near, middle, last = fit.tiles
    if middle.texel < last.texel:
        return fit
    return fit._replace(tiles=[near, last, last], radii=[fit.radii[0], EVERYWHERE])


def _tile(middle: Array, width: float, size: int) -> Tile:
    """Return the tile of this width in metres that is centred on `middle`, to the nearest stride."""
    x, y = (round(at / width * STRIDES) * (size // STRIDES) - size // 2 for at in middle[:2].tolist())
    return Tile(width / size, x, y)
