"""The columns of each kind that the renderer needs."""

from typing import Any

import numpy as np

from protocol import clips
from protocol.columns import Columns, packed
from protocol.messages import Batch, Fit
from sim_proc.step.entities import Character, Entity, Mover
from sim_proc.store.store import Store
from sim_proc.store.table import Table

STANDING_PACE, WALKING_PACE = 0.3, 4.0  # m/s; at the second, the walk plays as it was made
_COLUMNS = ("pos", "_teleports", "yaw", "tint", "static", "_clip", "_clip_began")
_WALK = clips.code_of(clips.WALK)
_IDLE = clips.packed(clips.code_of(clips.IDLE), clips.SPEED_STEPS)
_JUMP = clips.packed(clips.code_of(clips.JUMP), clips.SPEED_STEPS, loops=False, fade=0.1)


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
    pos, teleports, yaw, tint, static, orders, began = table.columns(_COLUMNS)
    known, names = table.store.clip_names, []
    if orders.any():
        names = [known[code] for code in np.unique(clips.unpacked(orders).name).tolist() if code in known]
    if kind.look.clip is not None:
        names.append(kind.look.clip)
        orders = np.where(orders, orders, clips.packed(clips.code_of(kind.look.clip), clips.SPEED_STEPS))
    elif fit == "feet":
        orders = np.where(orders, orders, _gaits(table))
    columns = Columns(table.ids(), pos, teleports, yaw, scales, tint, static, orders, began)
    if not shown.all():
        columns = Columns._make(column[shown] for column in columns)
    return Batch(table.name, kind.look, fit, clip_names=names, **packed(columns))


def _gaits(table: Table[Any]) -> Any:
    velocity, grounded, coyote_left = table.columns(("velocity", "grounded", "_coyote_left"))
    pace = np.hypot(velocity[:, 0], velocity[:, 2])
    steps = (np.clip(np.nan_to_num(pace / WALKING_PACE), 0.5, 2) * clips.SPEED_STEPS).astype(np.int64)
    on_foot = np.where(pace > STANDING_PACE, clips.packed(_WALK, steps), _IDLE)
    return np.where(grounded | (coyote_left > 0), on_foot, _JUMP)
