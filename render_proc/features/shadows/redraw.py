"""Plans the shadow atlas of a picture that must not depend on those before it. It touches no OpenGL.

The cache's atlas depends on its past: a texel that was drawn about another focus may round another way. This
planner keeps only whole tiles of the level, each drawn about its own middle, so equal frames give equal
pixels. The other casters that a picture needs are drawn anew on a copy of them.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from protocol.values.vectors import Vec3
from render_proc.features.shadows.cache import LIVE_ATLAS, STATIC_ATLAS, Copy, Draw, Reset, Step, touching
from render_proc.features.shadows.cascades import (
    CASCADES,
    EVERYWHERE,
    Array,
    CascadeFit,
    Tile,
    fit_cascades,
    light_frame,
    without_spare_tile,
)
from render_proc.pipeline.shadow_casters import LEVEL, ShadowCasters
from render_proc.pipeline.view_camera import ViewCamera

# These two are as in sunlit.glsl.
SOFTEST = 0.035  # metres; the filter's lookups may be this far apart where texels are finer
BLENDED_FROM = 0.75**0.5  # beyond this share of a cascade's radius, a filter of several taps reads the next

_NO_BOXES: tuple[Array, Array] = np.empty((0, 3)), np.empty((0, 3))
_Placing = tuple[Tile, tuple[float, float]]  # a tile and its range of depths


class ShadowRedraw:
    """Plans each picture's steps. Tiles are `size` texels wide, and the filter has `taps` each way."""

    def __init__(self, size: int, taps: int) -> None:
        self.frame: Array = np.identity(3)
        self._size = size
        self._filter_reach = 2.0 + 1.3 * taps  # in lookups: the lean off the surface, and half of the filter
        self._inner_share = BLENDED_FROM if taps > 1 else 1.0
        self._direction: Vec3 | None = None
        self._level: ShadowCasters | None = None
        self._level_boxes = _NO_BOXES  # the low and the high corners of its casters, in the light's frame
        self._level_bounds: Array | None = None
        self._held: dict[int, _Placing] = {}  # by cascade: what the static atlas holds
        self._planned: dict[int, _Placing] = {}

    def plan(
        self, direction: Vec3, pivot: Vec3, casters: Sequence[ShadowCasters], camera: ViewCamera
    ) -> tuple[CascadeFit, list[Step]]:
        """Return where the tiles lie and the steps to take. Call `taken` once they have been taken."""
        groups = [each for each in casters if len(each.keys) and each.name != LEVEL]
        level = next((each for each in casters if len(each.keys) and each.name == LEVEL), None)
        if direction != self._direction or level is not self._level:
            self._place_level(direction, level)
        size = self._size
        centers = np.concatenate([each.centers for each in groups] or _NO_BOXES)
        halves = np.concatenate([each.halves for each in groups] or _NO_BOXES)
        middles, spans = self._in_light(centers, halves)
        things = _bounds(middles - spans, middles + spans)
        fit = without_spare_tile(
            fit_cascades(self.frame @ pivot, self._level_bounds, things, size, camera.reach)
        )
        used = CASCADES - fit.radii.count(EVERYWHERE)
        steps = [*self._level_steps(fit, used), Copy(LIVE_ATLAS, 0, (0, 0, used * size, size))]
        margins = np.array([[self._filter_reach * max(tile.texel, SOFTEST)] for tile in fit.tiles])
        needed = self._in_rings(fit, middles, spans, margins)
        needed &= camera.sees_shadows(centers, halves, direction.array, margins)
        first = 0
        for group in groups:
            for cascade in range(used):
                (numbers,) = needed[cascade, first : first + len(group.keys)].nonzero()
                if len(numbers):
                    steps.append(Draw(LIVE_ATLAS, cascade, (0, 0, size, size), group, numbers))
            first += len(group.keys)
        return fit, steps

    def taken(self) -> None:
        """Note that the last plan's steps were all taken, and not interrupted."""
        self._held |= self._planned

    def _place_level(self, direction: Vec3, level: ShadowCasters | None) -> None:
        self._held = {}
        self.frame = light_frame(direction)
        middles, spans = self._in_light(level.centers, level.halves) if level else _NO_BOXES
        self._level_boxes = middles - spans, middles + spans
        self._level_bounds = _bounds(*self._level_boxes)
        self._direction, self._level = direction, level

    def _level_steps(self, fit: CascadeFit, used: int) -> Iterator[Step]:
        """Yield the steps that draw the level into those tiles of the static atlas that have moved."""
        whole = 0, 0, self._size, self._size
        self._planned = {cascade: (fit.tiles[cascade], fit.depths) for cascade in range(used)}
        for cascade, placing in self._planned.items():
            if self._held.get(cascade) == placing:
                continue
            self._held.pop(cascade, None)
            yield Reset(STATIC_ATLAS, cascade, whole)
            (numbers,) = touching(fit.tiles[cascade], whole, *self._level_boxes).nonzero()
            if self._level and len(numbers):
                yield Draw(STATIC_ATLAS, cascade, whole, self._level, numbers)

    def _in_light(self, centers: Array, halves: Array) -> tuple[Array, Array]:
        """Return the centres and the half sizes of boxes around these ones, in the light's frame."""
        return centers @ self.frame.T, halves @ np.abs(self.frame.T)

    def _in_rings(self, fit: CascadeFit, middles: Array, spans: Array, margins: Array) -> NDArray[np.bool_]:
        """Return, for each cascade and caster, whether it lies over the ring that the cascade serves."""
        across, up = np.abs(middles[:, :2] - fit.focus[:2]).T
        wide, tall = spans[:, :2].T
        nearest = np.hypot(np.maximum(across - wide, 0), np.maximum(up - tall, 0))
        farthest = np.hypot(across + wide, up + tall)
        inner = np.array([0.0, *fit.radii])[:, None] * self._inner_share
        outer = np.array([*fit.radii, np.inf])[:, None]
        return np.asarray((nearest <= outer + margins) & (farthest >= inner - margins))


def _bounds(lows: Array, highs: Array) -> Array | None:
    return np.array((lows.min(axis=0), highs.max(axis=0))) if len(lows) else None
