"""Finds the `Shaped` entities that are in triggers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from protocol.kernels.decorators import IntRows, Ints
from sim_proc.collision.bodies import Shapes
from sim_proc.collision.trace import END_PLANE
from sim_proc.maths.functions import Array
from sim_proc.step.bodies.shaped import Shaped
from sim_proc.step.characters import Character, is_player
from sim_proc.step.entities import Entity
from sim_proc.step.mechanisms.triggers import Trigger
from sim_proc.step.movers import box_corners
from sim_proc.step.world import World, engine_of
from sim_proc.store.table import Table


def shapes_in(w: World) -> Iterator[tuple[Trigger, Entity]]:
    """Yield each trigger with each solid `Shaped` entity in it that it notices. Characters are left out."""
    engine = engine_of(w)
    shapes, level_shapes = engine.physics.shapes, engine.level_data.shapes
    shaped: list[Table[Any]] = engine.store.nonempty(Shaped)
    for table in shaped:
        if shapes is None or issubclass(table.kind, Character | Trigger):
            continue
        noticing = [
            each
            for each in engine.store.nonempty(Trigger)
            if is_player(table.kind) or not each.kind.players_only
        ]
        if not noticing:
            continue
        parts = shapes.parts_of(table)
        for triggers in noticing:
            rows, boxes, links, offsets = _regions(triggers, level_shapes)
            pairs = parts.in_regions(boxes, links, level_shapes.pieces.planes, offsets, parts.solid())
            if len(pairs):
                keys = np.unique(rows[pairs[:, 0]] * table.count + pairs[:, 1])
                yield from zip(
                    triggers.handles(keys // table.count), table.handles(keys % table.count), strict=True
                )


def _regions(triggers: Table[Trigger], shapes: Shapes) -> tuple[Ints, Array, IntRows, Array]:
    """Return the convex pieces of some triggers: each one's trigger, box, range of planes and offset."""
    pos, size, shape, _ = triggers.peek_all(("pos", "size", "_shape"))
    has_shape = (shape > 0) & (shape < len(shapes.homes))
    rows = np.arange(triggers.count)
    if not has_shape.any():
        return rows, box_corners(pos, size), np.zeros((len(rows), 2), np.int64), pos
    shape = np.where(has_shape, shape, 0)
    counts = np.where(has_shape, np.diff(shapes.starts)[shape], 1)
    rows = rows.repeat(counts)
    offsets = (pos - shapes.homes[shape])[rows]
    boxes, links = box_corners(pos, size)[rows], np.zeros((len(rows), 2), np.int64)
    is_piece = has_shape[rows]
    pieces = ((shapes.starts[shape] - counts.cumsum() + counts)[rows] + np.arange(len(rows)))[is_piece]
    boxes[is_piece] = shapes.pieces.boxes[pieces] + np.tile(offsets[is_piece], 2)
    links[is_piece] = shapes.pieces.links[pieces, : END_PLANE + 1]
    return rows, boxes, links, offsets
