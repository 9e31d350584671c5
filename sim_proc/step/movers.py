"""The kinds that take up a box: `Sized`, and the solid `Mover`."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from protocol.values.vectors import Vec3
from sim_proc.step.entities import Entity
from sim_proc.store.kinds import settings_of
from sim_proc.store.table import Table

Obstacles = tuple[NDArray[np.float64], NDArray[np.bool_] | bool]


class Sized(Entity):
    """An entity that takes up a box of `size` metres around `pos`, or a shape that the level gives it."""

    size: Vec3 = Vec3(1.0, 1.0, 1.0)
    _shape: int = 0


class Mover(Sized):
    """A solid box that the game moves. It blocks, pushes and carries characters.

    `pos` is its centre, and `size` is in metres (1 each way). It is turned and scaled as its picture is.
    The kind sets its `layer`.
    """

    _settings: ClassVar[dict[str, tuple[type, ...]]] = {**settings_of(Entity), "layer": (str,)}
    layer: ClassVar[str] = "movers"
    _obstacle_fields: ClassVar[tuple[str, ...]] = ("pos",)  # all that `_obstacles` reads

    def move_toward(self, target: Vec3, speed: float) -> bool:
        """Move for one tick at `speed` metres a second, never past `target`. Return whether it is there."""
        pos = self.pos
        stride = speed / self._table.store.tick_rate
        way = Vec3(*target) - pos
        arrived = way.length <= stride
        self.pos = target if arrived else pos + way.normalized() * stride
        return arrived

    @staticmethod
    def _obstacles(table: Table[Any]) -> Obstacles:
        """Return where navigating characters take the movers to be, and which they must go around."""
        return table.peek("pos"), True


def obstacles_of(table: Table[Mover]) -> Obstacles:
    return table.kind._obstacles(table)


def obstacle_fields(kind: type[Mover]) -> tuple[str, ...]:
    """Return the fields that `obstacles_of` reads."""
    return kind._obstacle_fields


def box_corners(pos: NDArray[np.float64], size: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a row for each box, with its low corner and then its high one."""
    half = np.abs(size) / 2
    return np.concatenate((pos - half, pos + half), axis=1)
