"""Hands the tables of bodies, shaped entities, movers and characters to the kernels of the slots."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from protocol.host.errors import GameError
from protocol.values import checks
from protocol.values.vectors import ZERO, Vec3
from sim_proc.dynamics import loading, storing
from sim_proc.dynamics.columns import (
    BodyColumns,
    BodyKind,
    CharacterColumns,
    ObstacleColumns,
    Placing,
    PoseColumns,
)
from sim_proc.dynamics.manifolds import Remembered
from sim_proc.dynamics.slots import ABSENT, NONE, SLEEPING, WOKEN, Slots, new_slots
from sim_proc.maths.quaternions import IDENTITY
from sim_proc.step.bodies.level_geometry import LevelGeometry
from sim_proc.step.bodies.rigid_body import RigidBody
from sim_proc.step.bodies.shape_library import ShapeLibrary
from sim_proc.step.bodies.shaped import Shaped, rotations_of, scales_of, shape_of
from sim_proc.step.bodies.shapes import Cuboid
from sim_proc.step.bodies.stored import LastPose, replace_rows
from sim_proc.step.body import crouched_height
from sim_proc.step.characters import Character
from sim_proc.step.components import Attachment
from sim_proc.step.holders import root_ids
from sim_proc.step.layers import CLIP_LAYER
from sim_proc.step.level_data import LevelData
from sim_proc.step.movers import Mover
from sim_proc.store.store import Store
from sim_proc.store.table import Table

_BODY_COLUMNS = (
    "pos",
    "rotation",
    "yaw",
    "_tc_yaw",
    "scale",
    "stretch",
    "_teleports",
    "solid",
    "velocity",
    "angular_velocity",
    "mass",
    "friction",
    "restitution",
    "rolling_resistance",
    "damping",
    "angular_damping",
    "gravity_scale",
    "kinematic",
    "asleep",
    "_tc_force",
    "_tc_torque",
    "_tc_still",
    "_tc_island",
    "_tc_stamp",
    "_tc_low",
    "_tc_high",
)
_NOT_NEGATIVE = "friction", "restitution", "rolling_resistance", "damping", "angular_damping"
_NOT_SIZES = "mass", "_tc_island", "_tc_stamp", "_teleports"
_UNIT_BOX = Cuboid()
_ASLEEP = bytes([SLEEPING])


class _Entry(NamedTuple):
    """One table, as this tick's kernels take it."""

    table: Table[Any]
    placing: Placing
    columns: BodyColumns | ObstacleColumns | CharacterColumns


class SlotTables:
    """Keeps the slots of one level. `count` of them are in use, and `last` has the last tick's poses."""

    def __init__(self, store: Store, level: LevelData, geometry: LevelGeometry, gravity: Vec3) -> None:
        self.library = ShapeLibrary(geometry.polytopes, geometry.pieces)
        self.slots: Slots = new_slots(1, 0)
        self.count = 1
        self.last = _new_poses(0)
        self._store = store
        self._level = level
        self._gravity = gravity.x, gravity.y, gravity.z
        self._dt = 1 / store.tick_rate
        self._entries: list[_Entry] = []
        self._kinds: dict[type, BodyKind] = {}
        self._layers: dict[type, tuple[int, int]] = {}
        self._poses = _new_poses(0)
        self._has_groups = False
        self._seen_changes: dict[Table[Any], int] = {}  # each table's count when it was last loaded

    def lay_out(self) -> None:
        """Give each table its slots. Tables go by their tags, so that the slots are in the order of ids."""
        store = self._store
        tables: set[Table[Any]] = {
            *store.nonempty(Shaped),
            *store.nonempty(Mover),
            *store.nonempty(Character),
        }
        before = {entry.table: entry.placing for entry in self._entries}
        self._entries = []
        self.count, parts = 1, 0
        for table in sorted(tables, key=lambda table: table.tag):
            columns, part_count = self._columns_of(table)
            self._entries.append(
                _Entry(table, Placing(self.count, parts, *self._layers_of(table.kind)), columns)
            )
            self.count += table.count
            parts += part_count
        if self.count > len(self.slots.ids) or parts > len(self.slots.parts):
            self.slots = new_slots(self.count + self.count // 4, parts + parts // 4)
        for table, placing, _ in self._entries:
            if before.get(table) != placing:
                self.slots.states[placing.first_slot : placing.first_slot + table.count] = ABSENT
        self.slots.states[self.count :] = ABSENT
        self.last = PoseColumns._make(store.table(LastPose).columns(PoseColumns._fields))
        self._note_groups()

    def load(self) -> None:
        """Fill the slots."""
        for table, placing, columns in self._entries:
            shared = self.slots, self.library.polytopes, self.library.parts, self.last
            if isinstance(columns, BodyColumns):
                is_unwritten = self._seen_changes.get(table) == table.changes and not table.has_loans
                if is_unwritten and self._all_sleep(placing, columns) and 0 not in columns.asleep.tobytes():
                    continue
                row = loading.load_bodies(
                    *shared, columns, self._kinds[table.kind], placing, is_unwritten, self._gravity, self._dt
                )
                self._seen_changes[table] = -1 if table.has_loans or row != NONE else table.changes
            elif isinstance(columns, ObstacleColumns):
                row = loading.load_obstacles(*shared, columns, placing, self._dt)
            else:
                row = loading.load_characters(
                    self.slots, self.last, columns, placing, self._gravity, self._dt
                )
            if row != NONE:
                raise GameError(
                    f"{table.name}.{_fault_in(table, row)} in row {row} on tick {self._store.tick}"
                )

    def note_woken(self) -> None:
        """Clear `asleep` for the bodies whose islands have been woken."""
        for placing, columns in self._bodies():
            columns.asleep[self.slots.states[placing.first_slot :][: len(columns.ids)] == WOKEN] = False

    def store(self, manifolds: Remembered) -> None:
        """Put the slots back into the tables, and note the poses of all that physics does not move."""
        for _, placing, columns in self._entries:
            if isinstance(columns, BodyColumns):
                if not self._all_sleep(placing, columns):
                    storing.store_bodies(self.slots, columns, placing.first_slot)
            elif isinstance(columns, CharacterColumns):
                storing.knock_characters(
                    self.slots, columns.ids, placing.first_slot, columns.velocity, *manifolds
                )
        if len(self._poses.owner) < self.count:
            self._poses = _new_poses(len(self.slots.ids))
        if (found := storing.store_poses(self.slots, self.count, self._poses)) or len(self.last.owner):
            replace_rows(self._store.table(LastPose), *(column[:found] for column in self._poses))

    def sleeping_ids(self) -> np.ndarray:
        return np.concatenate([columns.ids[columns.asleep] for _, columns in self._bodies()])

    def _all_sleep(self, placing: Placing, columns: BodyColumns) -> bool:
        """Return whether all of a table's slots sleep. Comparing bytes is far quicker than a loop."""
        count = len(columns.ids)
        return self.slots.states[placing.first_slot : placing.first_slot + count].tobytes() == _ASLEEP * count

    def _bodies(self) -> Iterator[tuple[Placing, BodyColumns]]:
        return (
            (placing, columns) for _, placing, columns in self._entries if isinstance(columns, BodyColumns)
        )

    def _columns_of(self, table: Table[Any]) -> tuple[BodyColumns | ObstacleColumns | CharacterColumns, int]:
        """Return a table's columns, and how many parts its entities have."""
        if issubclass(table.kind, RigidBody):
            kind = self._kind_of(table.kind)
            return BodyColumns(table.ids(), *table.columns(_BODY_COLUMNS)), table.count * (
                kind.end_part - kind.first_part
            )
        solid = table.column("solid") if issubclass(table.kind, Shaped) else np.ones(table.count, bool)
        if issubclass(table.kind, Character):
            body = table.kind.body
            pos, teleports, *others = table.columns(
                ("pos", "_teleports", "velocity", "wish", "_tc_carried", "grounded", "crouched")
            )
            measures = body.width, body.height, crouched_height(body), body.mass, body.strength
            return CharacterColumns._make(
                (table.ids(), pos, teleports, solid, *others, *measures)
            ), table.count
        if issubclass(table.kind, Mover):
            box, starts, shapes = (
                self.library.range_of(_UNIT_BOX),
                self._level.shapes.starts,
                table.column("_shape"),
            )
            is_box = (shapes <= 0) | (shapes >= len(self._level.shapes.homes))
            first, end = (
                np.where(is_box, box[side], starts[np.where(is_box, 0, shapes) + side]) for side in (0, 1)
            )
            # A mover with a shape from the level is drawn neither turned nor scaled.
            factors = np.where(is_box[:, None], table.column("size") * scales_of(table), 1.0)
            rotations = np.where(is_box[:, None], rotations_of(table), IDENTITY)
        else:
            first, end = (
                np.full(table.count, side, np.int64) for side in self.library.range_of(shape_of(table.kind))
            )
            factors, rotations = scales_of(table), rotations_of(table)
        columns = ObstacleColumns(
            table.ids(),
            table.column("pos"),
            rotations,
            factors,
            table.column("_teleports"),
            solid,
            first,
            end,
        )
        return columns, int((end - first).sum())

    def _kind_of(self, kind: type[RigidBody]) -> BodyKind:
        if kind not in self._kinds:
            x, y, z = map(float, kind.center_of_mass or ZERO)
            parts = self.library.range_of(shape_of(kind))
            self._kinds[kind] = BodyKind(
                *parts, kind.center_of_mass is not None, (x, y, z), bool(kind.sleeps)
            )
        return self._kinds[kind]

    def _layers_of(self, kind: Any) -> tuple[int, int]:
        """Return a kind's layer, and the layers that block it."""
        if kind not in self._layers:
            layers = self._level.layers
            passes: tuple[str, ...] = ()
            if issubclass(kind, Character):
                passes = kind.body.passes
            elif issubclass(kind, RigidBody):
                passes = CLIP_LAYER, *checks.names(kind.passes, "passes")
            self._layers[kind] = layers.bit(kind.layer), ~layers.mask(passes)
        return self._layers[kind]

    def _note_groups(self) -> None:
        """Give each slot the id at the top of its chain of attachments, if anything is attached."""
        if self._has_groups:
            self.slots.groups.fill(0)
        self._has_groups = bool(self._store.nonempty(Attachment))
        if self._has_groups:
            ids = np.concatenate([entry.columns.ids for entry in self._entries])
            self.slots.groups[1 : self.count] = root_ids(self._store, ids)


def _new_poses(count: int) -> PoseColumns:
    owner, teleports = np.empty((2, count), np.int64)
    pos, factors, low, high = np.empty((4, count, 3))
    rotation, is_borne = np.empty((count, 4)), np.empty(count, bool)
    return PoseColumns(owner, teleports, pos, rotation, factors, low, high, is_borne, *np.empty((2, count)))


def _fault_in(table: Table[Any], row: int) -> str:
    """Say which field of a row the kernels could not use, and why."""
    if issubclass(table.kind, RigidBody):
        if not loading.LEAST_MASS <= (mass := table.column("mass")[row]) <= loading.MOST_MASS:
            return f"mass must be from {loading.LEAST_MASS:g} to {loading.MOST_MASS:g} kg, and is {mass}"
        for name in _NOT_NEGATIVE:
            if not 0 <= (value := table.column(name)[row]) <= loading.LARGEST_SETTING:
                return f"{name} must be from 0 to {loading.LARGEST_SETTING:g}, and is {value}"
    names = [
        name for name in (*_BODY_COLUMNS, "size", "wish") if name in table.fields and name not in _NOT_SIZES
    ]
    largest = max(
        names, key=lambda name: np.nan_to_num(np.abs(table.column(name)[row], dtype=float), nan=np.inf).max()
    )
    if "rotation" in names and not np.abs(table.column("rotation")[row]).max() > 1e-3:
        return "rotation is zero or NaN"
    return f"{largest.removeprefix('_tc_')} is NaN or absurdly large"
