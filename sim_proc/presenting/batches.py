"""The columns of each kind that the renderer needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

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
    rows = slice(None) if shown.all() else shown

    def cells(column: NDArray[Any], dtype: type[np.generic]) -> memoryview:
        return column[rows].astype(dtype, copy=False).data

    fit: Fit = "box" if issubclass(kind, Mover) else "feet" if issubclass(kind, Character) else "origin"
    scales = table.column("scale")[:, None] * (table.column("size") if fit == "box" else np.ones(3))
    with np.errstate(over="ignore"):
        return Batch(
            kind=table.name,
            look=kind.look,
            fit=fit,
            ids=cells(table.ids(), np.int64),
            teleports=cells(table.column("_teleports"), np.uint32),
            positions=cells(table.column("pos"), np.float32),
            yaws=cells(table.column("yaw"), np.float32),
            scales=cells(scales, np.float32),
            tints=cells(table.column("tint"), np.uint32),
        )
