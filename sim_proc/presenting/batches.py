"""The columns of each kind that the renderer needs."""

from typing import Any

import numpy as np

from protocol.columns import Columns, packed
from protocol.messages import Batch, Fit
from sim_proc.step.entities import Character, Entity, Mover
from sim_proc.store.store import Store
from sim_proc.store.table import Table


def batches(store: Store, hidden: Entity | None = None) -> list[Batch]:
    tables = (table for table in store.family(Entity) if table.kind.look is not None and len(table))
    return [_batch(table, hidden) for table in tables]


def _batch(table: Table[Any], hidden: Entity | None) -> Batch:
    kind = table.kind
    shown = table.column("visible")
    if hidden is not None and hidden._table is table:
        shown = shown & (table.ids() != hidden.id)
    fit: Fit = "box" if issubclass(kind, Mover) else "feet" if issubclass(kind, Character) else "origin"
    scales = table.column("scale")[:, None]
    scales = scales * table.column("size") if fit == "box" else np.broadcast_to(scales, (len(table), 3))
    pos, teleports, yaw, tint = table.columns(("pos", "_teleports", "yaw", "tint"))
    columns = Columns(table.ids(), pos, teleports, yaw, scales, tint)
    if not shown.all():
        columns = Columns._make(column[shown] for column in columns)
    return Batch(table.name, kind.look, fit, *packed(columns))
