"""Keeps the parts of the `Shaped` entities where they are drawn, and answers queries about them.

Only a game that has such entities imports this module.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from protocol.kernels.decorators import Flags, IntRows, Ints
from sim_proc.collision.box_tree import BoxIndex
from sim_proc.collision.casts import Hits, Probe
from sim_proc.collision.controller import CharacterColumns, Tuning
from sim_proc.collision.nearby import PASSES
from sim_proc.collision.turned_boxes import BOX_PLANES
from sim_proc.dynamics.geometry.distance import SIMPLEX_ROWS
from sim_proc.dynamics.geometry.parts import PART_WIDTH
from sim_proc.dynamics.queries.blockers import (
    FORECAST_WIDTH,
    PART,
    PLANES_A_CHARACTER,
    Blockers,
    find_reachable,
    forecast,
    write_blockers,
)
from sim_proc.dynamics.queries.placed import (
    POSE_WIDTH,
    PlacedParts,
    Regions,
    cast_at_parts,
    count_crossed,
    find_in_regions,
    place_parts,
)
from sim_proc.maths.functions import Array
from sim_proc.step.bodies.rigid_body import RigidBody
from sim_proc.step.bodies.shape_library import ShapeLibrary
from sim_proc.step.bodies.shaped import Shaped, rotations_of, scales_of, shape_of
from sim_proc.step.bodies.shapes import Cuboid
from sim_proc.step.characters import Character
from sim_proc.step.column_watch import ColumnWatch
from sim_proc.step.dynamic_colliders import DynamicColliders, refuse_bad_row
from sim_proc.step.holders import held_with, root_ids
from sim_proc.step.layers import Layers
from sim_proc.step.movers import Mover
from sim_proc.step.scene.following import EntityRows
from sim_proc.step.scene.oriented import Oriented
from sim_proc.store.store import Store
from sim_proc.store.table import Table


class KindParts:
    """The parts of one table's entities. A mover's is its box, for triggers to find."""

    def __init__(self, table: Table[Any]) -> None:
        self.table = table
        self._is_mover = issubclass(table.kind, Mover)
        turn = ("rotation", "stretch") if issubclass(table.kind, Oriented) else ("yaw",)
        self._fields = "pos", "scale", *turn, *(("size",) if self._is_mover else ())
        self._library = ShapeLibrary()
        self._library.range_of(Cuboid() if self._is_mover else shape_of(table.kind))
        self._watch = ColumnWatch()
        self.index = BoxIndex()
        self._reserve(0)

    def update(self) -> None:
        """Place the parts of the entities that have changed."""
        table = self.table
        columns = table.peek_all(self._fields)[:-1]  # the ids do not matter
        if self._watch.matches(columns):
            return
        self._watch.forget()
        if table.count > len(self._poses):
            self._reserve(table.count + table.count // 2)
        scales = scales_of(table) * table.peek("size") if self._is_mover else scales_of(table)
        poses = columns[0], rotations_of(table), scales, self._poses
        refuse_bad_row(table, "pos, rotation or scale", place_parts(self._library.parts, *poses, self.placed))
        self.index.set_boxes(self.placed.boxes, 0, table.count * self.placed.each)
        self._watch.remember(columns)

    @property
    def boxes(self) -> Array:
        """The bounds of the parts, with a row of them for each entity."""
        return self.placed.boxes[: self.table.count * self.placed.each].reshape(-1, self.placed.each, 6)

    def solid(self, ignored: Ints | None = None) -> Flags:
        """Return which entities are solid, and have none of the ids `ignored`."""
        solid = self.table.peek("solid")
        return solid if ignored is None else solid & ~np.isin(self.table.peek_ids(), ignored)

    def in_boxes(self, boxes: Array, counted: Flags) -> IntRows:
        """Return pairs of a box's row and the row of an entity in it, among those that are counted."""
        count = len(boxes)
        return self.in_regions(
            boxes, np.zeros((count, 2), np.int64), np.empty((0, 4)), np.zeros((count, 3)), counted
        )

    def in_regions(
        self, boxes: Array, links: IntRows, planes: Array, offsets: Array, counted: Flags
    ) -> IntRows:
        """Do what `in_boxes` does, for boxes that are cut by planes as `Regions` are."""
        regions = Regions(boxes, links, planes, offsets)
        return _all_pairs(
            partial(find_in_regions, self.placed, self.index.tree(len(boxes)), counted, regions), len(boxes)
        )

    def lay_blockers(
        self, forecasts: Array, out: DynamicColliders, row: int, plane: int, layers: Layers
    ) -> tuple[int, int]:
        """Lay out the parts within reach of characters, from a row and a plane on. Return both ends."""
        placed, kind = self.placed, self.table.kind
        tree = self.index.tree(len(forecasts))
        pairs = _all_pairs(
            partial(find_reachable, tree, self.solid(), placed.each, forecasts, placed.found), len(forecasts)
        )
        if not len(pairs):
            return row, plane
        pairs = pairs[pairs[:, PART].argsort(kind="stable")]
        parts = np.unique(pairs[:, PART])
        end = row + len(parts)
        most_faces = max(BOX_PLANES, len(placed.polytopes.planes))
        out.reserve(end, plane + most_faces * len(parts) + PLANES_A_CHARACTER * len(pairs))
        plane = write_blockers(
            placed, pairs, forecasts, Blockers(out.solids, row, plane, layers.bit(kind.layer))
        )
        out.owners[row:end] = self.table.peek_ids()[parts // placed.each]
        if issubclass(kind, RigidBody):
            out.solids.links[row:end, PASSES] = layers.mask(kind.passes)
        return end, plane

    def _reserve(self, entities: int) -> None:
        each = len(self._library.parts)
        rows = entities * each
        self._poses = np.full((entities, POSE_WIDTH), np.nan)
        scratch = np.empty(rows, np.int64), np.empty((SIMPLEX_ROWS, 3))
        self.placed = PlacedParts(
            self._library.polytopes, np.empty((rows, PART_WIDTH)), np.empty((rows, 6)), each, *scratch
        )


class ShapeColliders:
    """The parts of all kinds that have a shape. It keeps only caches, so making it anew changes no result."""

    def __init__(self, store: Store, layers: Layers) -> None:
        self._store = store
        self._layers = layers
        self._kinds: dict[Table[Any], KindParts] = {}

    def parts_of(self, table: Table[Any]) -> KindParts:
        """Return a table's parts, as they now lie."""
        if table not in self._kinds:
            self._kinds[table] = KindParts(table)
        self._kinds[table].update()
        return self._kinds[table]

    def on(self, layers: int, unless: Any = ()) -> Iterator[KindParts]:
        """Yield the parts of each kind on the layers of this mask, unless it derives from a given base."""
        for table in self._store.nonempty(Shaped):
            kind = table.kind
            if not issubclass(kind, (Character, Mover, unless)) and self._layers.bit(kind.layer) & layers:
                yield self.parts_of(table)

    def cast(
        self, origins: Array, directions: Array, reach: float, probe: Probe, hits: Hits, ignoring: int
    ) -> None:
        """Replace each hit that a shape comes before. `ignoring` is as for `Physics.cast`."""
        ignored = held_with(self._store, ignoring) if ignoring else None
        for kind in self.on(probe.layers):
            tree, ids = kind.index.tree(len(origins)), kind.table.peek_ids()
            cast_at_parts(
                kind.placed, tree, kind.solid(ignored), ids, origins, directions, reach, probe, hits
            )

    def overlap(self, centers: Array, probe: Probe, overlapping: Flags) -> None:
        """Set `overlapping` for each centre at which the probe is in a shape."""
        boxes = np.hstack((centers - probe[:3], centers + probe[:3]))
        for kind in self.on(probe.layers):
            overlapping[kind.in_boxes(boxes, kind.solid())[:, 0]] = True

    def count_walls(self, ends: Array, layers: int, counts: Ints) -> None:
        """Add the shapes on each of the rays that `walls.count_walls` has cast."""
        for kind in self.on(layers):
            count_crossed(kind.placed, kind.index.tree(len(counts)), kind.solid(), ends, counts)

    def obstacles(self, layers: int) -> Iterator[Array]:
        """Yield the boxes that navigating characters go around, which leave out what characters carry."""
        for kind in self.on(layers, unless=RigidBody):
            is_carried = EntityRows(
                self._store, root_ids(self._store, kind.table.peek_ids()), Character
            ).found
            yield kind.boxes[kind.solid() & ~is_carried].reshape(-1, 6)

    def lay_blockers(self, kinds: list[tuple[CharacterColumns, Array, Tuning]], out: DynamicColliders) -> int:
        """Lay out the parts that these characters can reach after the movers' pieces, and return their end.

        Each kind of character is given with how far its riders are carried.
        """
        forecasts = np.empty((sum(len(carries) for _, carries, _ in kinds), FORECAST_WIDTH))
        first = blockers = 0
        for columns, carries, tuning in kinds:
            forecast(columns, carries, tuning, forecasts[first : first + len(carries)])
            first += len(carries)
            blockers |= tuning.blockers
        row, plane = out.pieces, out.plane_end
        for kind in self.on(blockers):
            row, plane = kind.lay_blockers(forecasts, out, row, plane, self._layers)
        return row


def _all_pairs(find: Callable[[IntRows], int], searches: int) -> IntRows:
    """Return the pairs that a kernel finds. It is run again if they did not fit."""
    pairs = np.empty((4 * searches + 64, 2), np.int64)
    while (count := find(pairs)) > len(pairs):
        pairs = np.empty((count, 2), np.int64)
    return pairs[:count]
