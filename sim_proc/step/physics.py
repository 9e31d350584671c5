"""Hands the store's columns to the collision kernels, and owns the scratch space that they need."""

from typing import Any

import numpy as np

from protocol.errors import GameError
from protocol.vectors import Vec3
from sim_proc.collision.casts import Hits, cast, touches
from sim_proc.collision.controller import Columns, Tuning, move_characters
from sim_proc.collision.nearby import GRID_SIDE, NOBODY, REMEMBERED, Bodies, put_all_down
from sim_proc.collision.trace import SKIP, Solids
from sim_proc.collision.tree import MAX_DEPTH
from sim_proc.collision.walls import MAX_SPANS, Walls, count_walls
from sim_proc.maths.elementary import cos
from sim_proc.maths.functions import Array
from sim_proc.step.entities import Character, Mover
from sim_proc.step.stage import Stage
from sim_proc.store.store import Store
from sim_proc.store.table import Table

SMALLEST_CELL = 2.0  # metres
SLOPE_ALLOWANCE = 1e-9  # a ramp of exactly the steepest slope is walkable
_COLUMNS = (
    "pos",
    "velocity",
    "wish",
    "yaw",
    "grounded",
    "_coyote_left",
    "_jump_left",
    "_carrier",
    "_carrier_at",
)
_NO_BOXES, _NO_IDS = np.empty((0, 6)), np.empty(0, np.int64)


class Physics:
    def __init__(self, store: Store, stage: Stage) -> None:
        self._store = store
        self._stage = stage
        self._tunings: dict[type[Character], Tuning] = {}
        self._cells = np.empty(GRID_SIDE * GRID_SIDE, np.int64)
        self._stack = np.empty(MAX_DEPTH, np.int64), np.empty(MAX_DEPTH)
        self._on_layers: dict[tuple[str, ...], Any] = {}
        self._spans = np.empty((MAX_SPANS, 2))
        self._reserve(16)

    def move_characters(self) -> None:
        tables = [table for table in self._store.family(Character) if len(table)]
        if not tables:
            return
        movers, ids = self._movers()
        self._reserve_for(len(ids) + sum(map(len, tables)))
        self._boxes[: len(ids)] = movers.boxes
        self._cells.fill(NOBODY)
        cell_size = max(SMALLEST_CELL, *(table.kind.body.width for table in tables))
        bodies = Bodies(self._boxes, self._no_links, ids, self._cells, self._next, *self._known, cell_size)
        first, firsts = len(ids), []
        for table in tables:
            body = table.kind.body
            _refuse(table, "pos", put_all_down(bodies, first, table.column("pos"), body.width, body.height))
            firsts.append(first)
            first += len(table)
        for table, first in zip(tables, firsts, strict=True):
            columns, tuning = Columns._make(table.columns(_COLUMNS)), self._tuning(table.kind)
            row = move_characters(self._stage.solids, bodies, self._near, first, columns, tuning)
            _refuse(table, "velocity or wish", row)

    def cast(self, origins: Array, directions: Array, reach: float, radius: float = 0.0) -> tuple[Hits, Any]:
        """Return the hits, and the ids of the movers that they index."""
        (movers, ids), count = self._movers(), len(origins)
        hits = Hits(np.empty(count), np.empty((count, 3)), np.empty(count, np.int64))
        cast(self._stage.solids, movers, origins, directions, reach, radius, hits, *self._stack)
        return hits, ids

    def touches(self, center: Vec3, radius: float) -> bool:
        return touches(self._stage.solids, self._movers()[0], *center, radius)

    def count_walls(
        self, source: Vec3, ear: Vec3, layers: tuple[str, ...], rays: int, spread: float
    ) -> list[int]:
        """On each ray of a fan, among the solids on these layers."""
        if layers not in self._on_layers:
            self._on_layers[layers] = np.array([layer in layers for layer in self._stage.layers], bool)
        boxes = self._movers(layers)[0].boxes
        links = np.zeros((len(boxes), 3), np.int64)  # a row of leaves
        links[:, SKIP] = np.arange(1, len(boxes) + 1)
        level = Walls(self._stage.solids, self._on_layers[layers])
        movers = Walls(Solids(boxes, links, level.solids.planes), np.ones(len(boxes), bool))
        count_walls(
            level,
            movers,
            np.array((source, ear), float),
            spread,
            self._spans,
            counts := np.empty(rays, np.int64),
        )
        walls: list[int] = counts.tolist()
        return walls

    def _movers(self, layers: tuple[str, ...] | None = None) -> tuple[Solids, Any]:
        boxes, ids = _NO_BOXES, _NO_IDS
        for table in self._store.family(Mover):
            if layers is not None and table.kind.layer not in layers:
                continue
            pos, half = table.peek("pos"), np.abs(table.peek("size")) / 2
            if not np.isfinite(corners := np.concatenate((pos - half, pos + half), axis=1)).all():
                _refuse(table, "pos or size", int(np.argmin(np.isfinite(corners).all(axis=1))))
            boxes, ids = np.concatenate((boxes, corners)), np.concatenate((ids, table.peek_ids()))
        self._reserve_for(len(ids))
        return Solids(boxes, self._no_links, self._stage.solids.planes), ids

    def _tuning(self, kind: type[Character]) -> Tuning:
        if kind not in self._tunings:
            body = kind.body
            derived = {
                "dt": 1 / self._store.tick_rate,
                "step_height": self._stage.step_height if body.step_height is None else body.step_height,
                "flattest_wall": cos(body.max_slope) - SLOPE_ALLOWANCE,
            }
            given = {name: getattr(body, name) for name in Tuning._fields if name not in derived}
            self._tunings[kind] = Tuning(**given, **derived)
        return self._tunings[kind]

    def _reserve_for(self, bodies: int) -> None:
        if bodies > len(self._next):
            self._reserve(2 * bodies)

    def _reserve(self, bodies: int) -> None:
        level = self._stage.solids
        self._boxes, self._next = np.empty((bodies, 6)), np.empty(bodies, np.int64)
        self._no_links = np.zeros((bodies, 3), np.int64)
        self._known = np.full((bodies, REMEMBERED), NOBODY, np.int64), np.zeros((bodies, 6))
        everything = bodies + len(level.boxes)
        self._near = Solids(np.empty((everything, 6)), np.empty((everything, 3), np.int64), level.planes)


def _refuse(table: Table[Any], field: str, row: int) -> None:
    if row != NOBODY:
        raise GameError(
            f"{table.name}.{field} is NaN or absurdly large in row {row} on tick {table.store.tick}"
        )
