"""Gathers the columns that the renderer needs into batches: one for each kind and each look that it wears."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.ipc.columns import Columns, packed
from protocol.ipc.messages.frame import Batch, Fit
from protocol.values import clips
from protocol.values.looks import Look
from sim_proc.presenting.mounts import hidden_with_parents
from sim_proc.presenting.wheels import wheel_batches
from sim_proc.step.bodies.vehicles import Vehicle
from sim_proc.step.body import crouched_height
from sim_proc.step.characters import Character
from sim_proc.step.components import PartialClip
from sim_proc.step.entities import Entity
from sim_proc.step.liquids.liquid import Liquid
from sim_proc.step.movers import Mover, Sized
from sim_proc.step.scene.oriented import Oriented
from sim_proc.step.scene.styled import Styled, worn_look
from sim_proc.store.store import Store
from sim_proc.store.table import SERIAL_BITS, Table

STANDING_PACE = 0.3  # m/s; a slower character is shown standing
WALKING_PACE = 4.0  # m/s; at this pace the walk clip plays as it was made
_COLUMNS = ("pos", "_teleports", "yaw", "tint", "static", "_clip", "_clip_began")
_WALK = clips.code_of(clips.WALK)
_IDLE = clips.packed(clips.code_of(clips.IDLE), clips.SPEED_STEPS)
_JUMP = clips.packed(clips.code_of(clips.JUMP), clips.SPEED_STEPS, loops=False, fade=0.1)


def batches(store: Store) -> list[Batch]:
    """Return the batches of all entities that have a look."""
    left_out = hidden_with_parents(store)
    return [batch for table in store.nonempty(Entity) for batch in _batches_of(table, left_out)]


def _batches_of(table: Table[Any], left_out: list[int]) -> Iterator[Batch]:
    kind = table.kind
    is_styled = issubclass(kind, Styled)
    is_vehicle = issubclass(kind, Vehicle)
    if kind.look is None and not is_styled and not is_vehicle:
        return
    shown = table.peek("visible")
    if issubclass(kind, Sized):
        shown = shown & (table.peek("_shape") == 0)  # one with a shape of the level is in `LevelModels`
    if own := [id_ for id_ in left_out if id_ >> SERIAL_BITS == table.tag]:
        shown = shown & ~np.isin(table.peek_ids(), own)
    columns = _columns(table)
    if is_vehicle:
        yield from wheel_batches(table, columns.select(shown))
    if not is_styled:
        if kind.look is not None:
            yield _batch(table, kind.look, 0, columns, shown)
        return
    worn = table.peek("_tc_look")
    for code in np.unique(worn).tolist():
        look = (code and worn_look(table.store, code)) or kind.look
        if look is not None:
            yield _batch(table, look, code, columns, shown & (worn == code))


def _columns(table: Table[Any]) -> Columns:
    """Return the columns of all of a table's entities, with only the clips that the game has asked for."""
    pos, teleports, yaw, tint, static, playing, began, ids = table.peek_all(_COLUMNS)
    columns = Columns(ids, pos, teleports, yaw, _scales(table), tint, static, playing, began)
    if issubclass(table.kind, Oriented):
        columns = columns._replace(yaws=np.zeros(len(ids), np.float32), rotations=table.peek("rotation"))
    if issubclass(table.kind, Styled):
        opacities = np.clip(table.peek("opacity"), 0.0, 1.0)
        columns = columns._replace(opacities=opacities, emissives=table.peek("emissive"))
    for partials in table.store.nonempty(PartialClip):
        columns = _with_partial_clips(columns, partials)
    return columns


def _with_partial_clips(columns: Columns, partials: Table[PartialClip]) -> Columns:
    owners = partials.peek("owner")
    rows = np.searchsorted(columns.ids[:-1], owners)
    is_own = columns.ids[rows] == owners
    if not is_own.any():
        return columns
    values = np.zeros((3, len(columns.ids)), np.int64)
    values[:, rows[is_own]] = [partials.peek(name)[is_own] for name in ("clip", "began", "joint")]
    return columns._replace(partial_clips=values[0], partial_began=values[1], partial_joints=values[2])


def _batch(table: Table[Any], look: Look, variant: int, columns: Columns, shown: NDArray[np.bool_]) -> Batch:
    fit = fit_of(table.kind)
    asked = columns.clips
    if look.clip is not None:
        usual = clips.packed(clips.code_of(look.clip), clips.SPEED_STEPS)
        columns = columns._replace(clips=np.where(asked, asked, usual))
    elif fit == "feet":
        columns = columns._replace(clips=np.where(asked, asked, _gaits(table)))
    if np.count_nonzero(shown) < len(shown):
        columns = columns.select(shown)
        asked = asked[shown]
    clip_names = _names(table.store, asked) + _names(table.store, columns.partial_clips)
    if look.clip is not None:
        clip_names.append(look.clip)
    joint_names = _names(table.store, columns.partial_joints)
    return Batch(
        table.name,
        look,
        fit,
        clip_names=clip_names,
        joint_names=joint_names,
        variant=variant,
        **packed(columns),
    )


def _names(store: Store, column: NDArray[np.int64] | None) -> list[str]:
    """Return the known names in a column of packed clips, or of the codes of names."""
    if column is None or not np.count_nonzero(column):
        return []
    codes = np.unique(clips.unpacked(column).name).tolist()
    return [store.art_names[code] for code in codes if code in store.art_names]


def fit_of(kind: type[Entity]) -> Fit:
    """Return which part of a kind's model goes where its entity is."""
    if issubclass(kind, Mover | Liquid):
        return "box"
    return "feet" if issubclass(kind, Character) else "origin"


def _scales(table: Table[Any]) -> Any:
    """Return each entity's scale along the three axes. A mover fills its box, and a crouch is lower."""
    fit = fit_of(table.kind)
    scale = table.peek("scale")
    is_scaled = np.count_nonzero(scale != 1)  # most kinds are not, and are spared the work
    if issubclass(table.kind, Oriented):
        scales = table.peek("stretch") * scale[:, None] if is_scaled else table.peek("stretch")
    else:
        scales = scale[:, None].repeat(3, axis=1) if is_scaled else _ones(len(scale))
    if fit == "box":
        return scales * table.peek("size")
    if fit == "feet" and np.count_nonzero(crouched := table.peek("crouched")):
        body = table.kind.body
        return scales * np.where(crouched[:, None], (1, crouched_height(body) / body.height, 1), 1)
    return scales


@lru_cache(maxsize=64)
def _ones(count: int) -> NDArray[np.float64]:
    return np.broadcast_to(1.0, (count, 3))


def _gaits(table: Table[Any]) -> Any:
    """Return the clip that suits each character's movement: idle, a walk at its pace, or a jump."""
    velocity = table.peek("velocity")
    pace = np.hypot(velocity[:, 0], velocity[:, 2])
    speeds = np.minimum(np.fmax(pace / WALKING_PACE, 0.5), 2)  # `fmax` turns a NaN into the slowest
    steps = (speeds * clips.SPEED_STEPS).astype(np.int64)
    on_foot = np.where(pace > STANDING_PACE, clips.packed(_WALK, steps), _IDLE)
    return np.where(table.peek("grounded") | (table.peek("_coyote_left") > 0), on_foot, _JUMP)
