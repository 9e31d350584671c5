"""Works out the boxes of the movers that are drawn turned or scaled, and those that navigation avoids."""

from typing import Any, NamedTuple

import numpy as np

from protocol.kernels.decorators import Ints
from sim_proc.maths.functions import Array
from sim_proc.maths.rotations import rotated, squared_length
from sim_proc.step.bodies.shaped import Shaped, rotations_of, scales_of
from sim_proc.step.column_watch import ColumnWatch
from sim_proc.step.movers import Mover, box_corners, obstacle_fields, obstacles_of
from sim_proc.step.scene.oriented import Oriented
from sim_proc.store.table import Table


class DrawnBoxes(NamedTuple):
    """The boxes of one kind of mover."""

    bounds: Array  # for each mover, the size of the upright box around it
    rows: Ints  # those that are turned or scaled
    sizes: Array  # of those, along their own axes
    rotations: Array  # of those


_UPRIGHT_FIELDS = "size", "_shape", "scale", "yaw"
_ORIENTED_FIELDS = "size", "_shape", "scale", "rotation", "stretch"
_NONE_TURNED = np.empty(0, np.int64), np.empty((0, 3)), np.empty((0, 4))


def form_fields(kind: type[Mover]) -> tuple[str, ...]:
    """Return the fields besides `pos` that decide how a kind of mover collides."""
    fields = _ORIENTED_FIELDS if issubclass(kind, Oriented) else _UPRIGHT_FIELDS
    return (*fields, "solid") if issubclass(kind, Shaped) else fields


def unit_rotations(rotations: Array) -> Array:
    """Return rotations with length 1. A column that the game has just written may hold others."""
    columns: Any = rotations.T
    units: Array = rotations / np.sqrt(np.maximum(squared_length(columns), 1e-300))[:, None]
    return units


def turned_by(rotations: Array, vectors: Array) -> Array:
    """Return each row of vectors turned by its row of rotations."""
    columns: Any = rotations.T, vectors.T
    return np.column_stack(rotated(*columns))


class DrawnMovers:
    """Keeps each table's boxes and obstacles, until a column that they depend on changes.

    A mover that has a shape from the level is drawn neither turned nor scaled. Without `as_drawn`, every
    mover collides so.
    """

    def __init__(self, as_drawn: bool) -> None:
        self._as_drawn = as_drawn
        self._boxes: dict[Table[Any], tuple[ColumnWatch, DrawnBoxes]] = {}
        self._obstacles: dict[Table[Any], tuple[ColumnWatch, DrawnBoxes, Array]] = {}

    def boxes_of(self, table: Table[Any]) -> DrawnBoxes:
        columns = table.peek_all(form_fields(table.kind))
        known = self._boxes.get(table)
        if known is None or not known[0].matches(columns):
            known = self._boxes[table] = ColumnWatch(), self._work_out(table)
            known[0].remember(columns)
        return known[1]

    def bounds_of(self, table: Table[Any]) -> Array:
        """Return the size of the upright box around each entity of any kind that has a `size`."""
        return self.boxes_of(table).bounds if issubclass(table.kind, Mover) else table.peek("size")

    def obstacles_of(self, table: Table[Mover]) -> Array:
        """Return the boxes that navigating characters must go around."""
        boxes, columns = self.boxes_of(table), table.peek_all(obstacle_fields(table.kind))
        known = self._obstacles.get(table)
        if known is None or known[1] is not boxes or not known[0].matches(columns):
            places, blocking = obstacles_of(table)
            solid = table.peek("solid") if issubclass(table.kind, Shaped) else np.ones(table.count, bool)
            corners = box_corners(places, boxes.bounds)[solid & blocking]
            known = self._obstacles[table] = ColumnWatch(), boxes, corners
            known[0].remember(columns)
        return known[2]

    def _work_out(self, table: Table[Any]) -> DrawnBoxes:
        bounds = table.peek("size").copy()
        can_turn = issubclass(table.kind, Oriented) or np.count_nonzero(table.peek("yaw"))
        if not (self._as_drawn and (can_turn or np.count_nonzero(table.peek("scale") != 1))):
            return DrawnBoxes(bounds, *_NONE_TURNED)
        rotations, scales = rotations_of(table), scales_of(table)
        differs = rotations[:, :3].any(axis=1) | (scales != 1).any(axis=1)
        rows = np.flatnonzero(differs & (table.peek("_shape") == 0)).astype(np.int64)
        if not len(rows):
            return DrawnBoxes(bounds, *_NONE_TURNED)
        with np.errstate(all="ignore"):  # an absurd size is refused when the mover is laid out
            sizes, rotations = np.abs(bounds[rows] * scales[rows]), unit_rotations(rotations[rows])
            edges = (sizes[:, :, None] * np.identity(3)).reshape(-1, 3)
            spans = np.abs(turned_by(rotations.repeat(3, axis=0), edges))
            bounds[rows] = spans[0::3] + spans[1::3] + spans[2::3]
        return DrawnBoxes(bounds, rows, sizes, rotations)
