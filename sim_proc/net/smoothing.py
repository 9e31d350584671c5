"""Hides the jump of a rollback: an entity is shown where it was, and slides to where it is."""

from math import exp, pi
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sim_proc.maths.rotations import product
from sim_proc.step.entities import Entity
from sim_proc.step.scene.oriented import Oriented
from sim_proc.step.world import ReadWorld, engine_of
from sim_proc.store.copies import copy_of, put_back
from sim_proc.store.store import Store
from sim_proc.store.table import Table

RATE = 12.0  # an offset shrinks by exp(-RATE) in a second
FURTHEST = 4.0  # metres; a longer slide would be worse than a jump
SETTLED = 1e-3  # metres or radians; a smaller offset is dropped
# In a pose, a quaternion. In an offset, a quaternion with 0 in place of its w, so that it fades by scaling.
ROTATION = slice(4, 8)


class _Poses(NamedTuple):
    """A pose, or an offset to one, for some of the entities of one table."""

    ids: NDArray[np.int64]
    teleports: NDArray[np.int64]
    poses: NDArray[np.float64]  # x, y, z and yaw; for an `Oriented` kind also ROTATION


class ShownPoses(NamedTuple):
    """Where every entity was shown just before a rollback."""

    tick: int
    shown: dict[Table[Any], _Poses]


class Smoother:
    """Keeps a fading offset for each entity that a rollback has moved. It never writes to the world."""

    def __init__(self) -> None:
        self._offsets: dict[Table[Any], _Poses] = {}
        self._overlay: ReadWorld | None = None

    def note(self, store: Store) -> ShownPoses:
        """Return where the entities are shown. Call it before a rollback, and `absorb` after."""
        shown = {table: _poses(table) for table in store.nonempty(Entity)}
        for table, offsets in self._offsets.items():
            if table in shown:
                rows, found = _rows_of(offsets, table)
                shown[table].poses[rows] = _offset(shown[table].poses[rows], offsets.poses[found])
        return ShownPoses(store.tick, shown)

    def absorb(self, before: ShownPoses, store: Store) -> None:
        """Set the offsets so that the entities are shown where they were before the rollback."""
        self._offsets = {}
        if before.tick != store.tick:
            return
        for table, shown in before.shown.items():
            rows, found = _rows_of(shown, table)
            with np.errstate(invalid="ignore", over="ignore"):  # a game may put something at infinity
                errors = _errors(shown.poses[found], _poses(table).poses[rows])
                has_moved = np.abs(errors).max(axis=1, initial=0) > SETTLED
                is_near = (errors[:, :3] ** 2).sum(axis=1) < FURTHEST**2
            slides = has_moved & is_near
            if slides.any():
                self._offsets[table] = _Poses(
                    shown.ids[found][slides], shown.teleports[found][slides], errors[slides]
                )

    def fade(self, seconds: float) -> None:
        """Shrink the offsets by as much as this time allows."""
        for table, offsets in list(self._offsets.items()):
            offsets.poses[:] *= exp(-RATE * seconds)
            if np.abs(offsets.poses).max() < SETTLED:
                del self._offsets[table]

    def overlay_of(self, world: ReadWorld) -> ReadWorld | None:
        """Return a copy of the world with its entities where they are to be shown, or None if none slides."""
        if not self._offsets:
            return None
        engine = engine_of(world)
        if self._overlay is None:
            self._overlay = ReadWorld(engine.empty_copy())
        store = engine_of(self._overlay).store
        put_back(store, copy_of(engine.store))
        for table, offsets in self._offsets.items():
            rows, found = _rows_of(offsets, table)
            shown = store.table(table.kind)
            poses = _offset(_poses(shown).poses[rows], offsets.poses[found])
            shown.column("pos")[rows] = poses[:, :3]
            shown.column("yaw")[rows] = poses[:, 3]
            if issubclass(table.kind, Oriented):
                shown.column("rotation")[rows] = poses[:, ROTATION]
        return self._overlay


def _poses(table: Table[Any]) -> _Poses:
    pos, yaw, teleports = table.columns(("pos", "yaw", "_teleports"))
    rotations = [table.column("rotation")] if issubclass(table.kind, Oriented) else []
    return _Poses(table.ids().copy(), teleports.copy(), np.column_stack((pos, yaw, *rotations)))


def _errors(shown: NDArray[np.float64], actual: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the offsets that take the `actual` poses to those that were `shown`, the short way round."""
    errors = shown - actual
    errors[:, 3] = (errors[:, 3] + pi) % (2 * pi) - pi
    if errors.shape[1] > ROTATION.start:
        turns = _products(shown[:, ROTATION], actual[:, ROTATION] * (-1, -1, -1, 1))
        errors[:, ROTATION] = turns * np.where(turns[:, 3:] < 0, -1, 1) * (1, 1, 1, 0)
    return errors


def _offset(poses: NDArray[np.float64], offsets: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return poses that are moved and turned by these offsets."""
    moved = poses + offsets
    if poses.shape[1] > ROTATION.start:
        turns = offsets[:, ROTATION].copy()
        turns[:, 3] = np.sqrt(np.maximum(0, 1 - np.square(turns).sum(axis=1)))
        moved[:, ROTATION] = _products(turns, poses[:, ROTATION])
    return moved


def _products(first: Any, second: Any) -> NDArray[np.float64]:
    """Multiply quaternions row by row."""
    return np.column_stack(product(first.T, second.T))


def _rows_of(earlier: _Poses, table: Table[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Find the entities that still exist and have not teleported.

    Return their rows in the table, and their rows in `earlier`.
    """
    ids = table.ids()
    if not len(ids):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    rows = np.searchsorted(ids[:-1], earlier.ids)
    found = np.flatnonzero(
        (ids[rows] == earlier.ids) & (table.column("_teleports")[rows] == earlier.teleports)
    )
    return rows[found], found
