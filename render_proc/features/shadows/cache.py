"""Plans the least drawing that brings the shadow atlas up to date. It touches no OpenGL.

There are two atlases. The static one holds the static casters. A tile of the live one, which the shaders
read, is a copy of the static tile with the moving casters drawn on top.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.values.vectors import Vec3
from render_proc.features.shadows.cascades import CASCADES, Array, CascadeFit, Tile, fit_cascades, light_frame
from render_proc.pipeline.shadow_casters import LEVEL, ShadowCasters

STATIC_ATLAS, LIVE_ATLAS = 0, 1
TexelRect = tuple[int, int, int, int]  # texels of a tile: left, bottom, right and top


class Reset(NamedTuple):
    """A step of the plan: clear a rectangle of a tile."""

    atlas: int
    cascade: int
    rect: TexelRect


class Copy(NamedTuple):
    """A step of the plan: copy a rectangle of a tile from one atlas to the other."""

    atlas: int  # to this one, from the other
    cascade: int
    rect: TexelRect
    shift: tuple[int, int] = (0, 0)  # from the rectangle that is written to the one that is read


class Draw(NamedTuple):
    """A step of the plan: draw the casters with these indices into a rectangle of a tile."""

    atlas: int
    cascade: int
    rect: TexelRect
    casters: ShadowCasters
    numbers: NDArray[np.intp]


Step = Reset | Copy | Draw


@dataclass(slots=True)
class _Group:
    """Some casters, with the corners of their boxes in the light's frame."""

    casters: ShadowCasters
    lows: Array
    highs: Array
    bounds: Array


@dataclass(slots=True)
class _Drawn:
    """What a cascade held after the last plan: its tile, its moving casters and the area they cover."""

    tile: Tile
    movers: list[tuple[Hashable, bytes]]
    under_movers: TexelRect | None


class ShadowCache:
    """Remembers what the atlases hold, and plans each picture's steps. Tiles are `size` texels wide."""

    def __init__(self, size: int) -> None:
        self.enabled = True
        self.frame: Array = np.identity(3)
        self.bounds: Array = np.zeros((2, 3))
        self._size = size
        self._whole = (0, 0, size, size)
        self._direction: Vec3 | None = None
        self._depths = 0.0, 0.0
        self._statics: dict[Hashable, _Group] = {}
        self._drawn: list[_Drawn | None] = [None] * CASCADES

    def plan(
        self, direction: Vec3, pivot: Vec3, casters: Sequence[ShadowCasters], reach: float = 0.0
    ) -> tuple[CascadeFit, list[Step]]:
        """Return where the tiles lie and the steps to take. The cache assumes that they are taken.

        `direction` is that of the sunlight, and `pivot` is the point that the near tiles are centred on.
        They serve at least `reach` metres around it.
        """
        if direction != self._direction:
            self._direction = direction
            self.frame = light_frame(direction)
            self._statics = {}
            self._drawn = [None] * CASCADES
        changes = self._take_statics([each for each in casters if each.static and len(each.keys)])
        statics = list(self._statics.values())
        movers = [self._placed(each) for each in casters if not each.static and len(each.keys)]
        level = [group for name, group in self._statics.items() if name == LEVEL]
        things = [group for name, group in self._statics.items() if name != LEVEL] + movers
        fit = fit_cascades(self.frame @ pivot, _bounds(level), _bounds(things), self._size, reach)
        if (bounds := _bounds(statics + movers)) is not None:
            self.bounds = bounds
        if fit.depths != self._depths or not self.enabled:
            self._depths = fit.depths
            self._drawn = [None] * CASCADES
        steps: list[Step] = []
        for cascade, tile in enumerate(fit.tiles):
            if self.enabled:
                steps += self._refresh(cascade, tile, changes, movers)
            else:
                steps += self._redraw(LIVE_ATLAS, cascade, tile, self._whole, statics + movers)
        return fit, steps

    def _refresh(self, cascade: int, tile: Tile, changes: Array, movers: list[_Group]) -> Iterator[Step]:
        """Yield the steps for one cascade: redraw it, scroll it, mend a part of it, or nothing."""
        before = self._drawn[cascade]
        whole = self._whole
        statics = list(self._statics.values())
        draws = list(self._draws(LIVE_ATLAS, cascade, tile, whole, movers))
        keys = [(draw.casters.name, draw.casters.keys[draw.numbers].tobytes()) for draw in draws]
        changed = self._rect_around(tile, changes[0], changes[1])
        x, y = (tile.x - before.tile.x, tile.y - before.tile.y) if before else (0, 0)
        if before is None or before.tile.texel != tile.texel or max(abs(x), abs(y)) > self._size // 2:
            yield from self._redraw(STATIC_ATLAS, cascade, tile, whole, statics)
            yield Copy(LIVE_ATLAS, cascade, whole)
        elif x or y:
            # A copy within one texture must not overlap itself, so the scroll goes by way of the other atlas.
            overlap = max(0, -x), max(0, -y), self._size - max(0, x), self._size - max(0, y)
            yield Copy(LIVE_ATLAS, cascade, overlap, (x, y))
            for rect in filter(None, (*self._around(overlap), changed)):
                yield from self._redraw(LIVE_ATLAS, cascade, tile, rect, statics)
            yield Copy(STATIC_ATLAS, cascade, whole)
        elif changed or keys != before.movers:
            if changed:
                yield from self._redraw(STATIC_ATLAS, cascade, tile, changed, statics)
            if stale := _union(changed, before.under_movers):
                yield Copy(LIVE_ATLAS, cascade, stale)
        else:
            return
        yield from draws
        under = _union(*(self._rect_around(tile, group.lows, group.highs) for group in movers))
        self._drawn[cascade] = _Drawn(tile, keys, under)

    def _redraw(
        self, atlas: int, cascade: int, tile: Tile, rect: TexelRect, groups: list[_Group]
    ) -> Iterator[Step]:
        yield Reset(atlas, cascade, rect)
        yield from self._draws(atlas, cascade, tile, rect, groups)

    def _draws(
        self, atlas: int, cascade: int, tile: Tile, rect: TexelRect, groups: list[_Group]
    ) -> Iterator[Draw]:
        for group in groups:
            numbers = np.flatnonzero(touching(tile, rect, group.lows, group.highs))
            if len(numbers):
                yield Draw(atlas, cascade, rect, group.casters, numbers)

    def _take_statics(self, casters: list[ShadowCasters]) -> Array:
        """Keep the static casters, and return the boxes of those that came, went or changed.

        The result has the shape (2, any number, 3): the low corners, and then the high ones.
        """
        before = self._statics
        self._statics = {}
        changes = [np.empty((2, 0, 3))]
        for each in casters:
            old = before.pop(each.name, None)
            if old and (old.casters.keys is each.keys or np.array_equal(old.casters.keys, each.keys)):
                self._statics[each.name] = _Group(each, old.lows, old.highs, old.bounds)
                continue
            self._statics[each.name] = new = self._placed(each)
            for group, other in ((new, old), (old, new)):
                if group is not None:
                    differs = ~np.isin(group.casters.keys, other.casters.keys if other else [])
                    changes.append(np.array((group.lows[differs], group.highs[differs])))
        changes += [np.array((gone.lows, gone.highs)) for gone in before.values()]
        return np.concatenate(changes, axis=1)

    def _placed(self, casters: ShadowCasters) -> _Group:
        centers = casters.centers @ self.frame.T
        halves = casters.halves @ np.abs(self.frame.T)
        lows, highs = centers - halves, centers + halves
        return _Group(casters, lows, highs, np.array((lows.min(axis=0), highs.max(axis=0))))

    def _rect_around(self, tile: Tile, lows: Array, highs: Array) -> TexelRect | None:
        """Return the rectangle of a tile that these boxes cover, or None if none touches it."""
        if not len(lows):
            return None
        within = touching(tile, self._whole, lows, highs)
        if not within.any():
            return None
        corners = np.array((lows[within, :2].min(axis=0), highs[within, :2].max(axis=0))) / tile.texel
        texels = np.clip(corners - (tile.x, tile.y) + [[-1], [2]], 0, self._size)
        left, bottom, right, top = texels.astype(int).ravel().tolist()
        return left, bottom, right, top

    def _around(self, inner: TexelRect) -> list[TexelRect]:
        """Return the strips of a tile that lie outside `inner`."""
        left, bottom, right, top = inner
        size = self._size
        strips = (
            (0, 0, left, size),
            (right, 0, size, size),
            (left, 0, right, bottom),
            (left, top, right, size),
        )
        return [strip for strip in strips if strip[0] < strip[2] and strip[1] < strip[3]]


def touching(tile: Tile, rect: TexelRect, lows: Array, highs: Array) -> NDArray[np.bool_]:
    """Return which boxes touch a rectangle of a tile.

    Depth does not matter, since a caster beyond either end of the range is flattened against it.
    """
    left, right = (rect[0] + tile.x) * tile.texel, (rect[2] + tile.x) * tile.texel
    bottom, top = (rect[1] + tile.y) * tile.texel, (rect[3] + tile.y) * tile.texel
    return (highs[:, 0] >= left) & (lows[:, 0] <= right) & (highs[:, 1] >= bottom) & (lows[:, 1] <= top)


def _bounds(groups: list[_Group]) -> Array | None:
    corners = [group.bounds for group in groups]
    return np.array((np.min(corners, axis=(0, 1)), np.max(corners, axis=(0, 1)))) if groups else None


def _union(*rects: TexelRect | None) -> TexelRect | None:
    real = [rect for rect in rects if rect]
    if not real:
        return None
    lefts, bottoms, rights, tops = zip(*real, strict=True)
    return min(lefts), min(bottoms), max(rights), max(tops)
