"""Hands the joints' tables to the kernels."""

from math import inf, isnan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.host.errors import GameError
from protocol.kernels.decorators import Ints
from sim_proc.dynamics import joint_layout as layout
from sim_proc.dynamics.drive_margins import widen_margins
from sim_proc.dynamics.joint_layout import DRIVE_WIDTH, JointColumns, Joints, new_joints
from sim_proc.dynamics.slots import NONE, Slots
from sim_proc.step.bodies.joints import (
    BallJoint,
    DrivenJoint,
    HingeJoint,
    Joint,
    RopeJoint,
    SliderJoint,
    WeldJoint,
)
from sim_proc.step.bodies.rigid_body import RigidBody
from sim_proc.step.components import despawn
from sim_proc.step.scene.following import EntityRows
from sim_proc.store.store import Store
from sim_proc.store.table import Table

_FORMS = {
    HingeJoint: layout.HINGE,
    BallJoint: layout.BALL,
    SliderJoint: layout.SLIDER,
    WeldJoint: layout.WELD,
    RopeJoint: layout.ROPE,
}
_COLUMNS = (
    "a",
    "b",
    "pos",
    "broken",
    "breaks_at",
    "collides",
    "force",
    "_tc_anchor_a",
    "_tc_anchor_b",
    "_tc_frame_a",
    "_tc_frame_b",
    "_tc_impulses",
    "_tc_stamp",
    "_tc_measure",
)
_DRIVE_COLUMNS = "motor_speed", "motor_strength", "spring", "spring_damping", "rest"  # from MOTOR_SPEED on
_NOT_NEGATIVE = (
    *("breaks_at", "motor_strength", "spring", "spring_damping"),
    *("max_swing", "max_twist", "length", "min_length"),
)
_NO_DRIVES = np.tile((-inf, inf, 0.0, 0.0, 0.0, 0.0, 0.0), layout.DRIVES)
_DRIVING_SETTINGS = np.add(layout.SETTINGS, (layout.MOTOR_SPEED, layout.SPRING))


def despawn_loose_joints(store: Store) -> None:
    """Despawn the joints that have lost a body."""
    for table in store.nonempty(Joint):
        a, b = table.columns(("a", "b"))
        is_whole = (
            EntityRows(store, a, RigidBody).found
            & (EntityRows(store, b, RigidBody).found | (b == 0))
            & (a != b)
        )
        for joint in table.handles(np.flatnonzero(~is_whole)):
            if joint.alive:
                despawn(joint)
    store.close_gaps()


class JointTables:
    """One tick's joints. `exempt` is as `select_pairs` takes it."""

    def __init__(self) -> None:
        self.joints: Joints = new_joints(0)
        self.exempt: Ints = np.empty(0, np.int64)
        self._loaded: list[tuple[int, JointColumns]] = []  # each table's first joint, and its columns

    def link(self, store: Store, slots: Slots, count: int) -> None:
        """Read the joints' settings, and find their bodies among the slots."""
        tables = sorted(store.nonempty(Joint), key=lambda table: table.tag)
        if not tables and not self._loaded:
            return
        if (total := sum(map(len, tables))) != len(self.joints.links):
            self.joints = new_joints(total)
        self._loaded = []
        first = 0
        exempt = [self.exempt[:0]]
        for table in tables:
            rows = slice(first, first + table.count)
            form = next((form for base, form in _FORMS.items() if issubclass(table.kind, base)), layout.WELD)
            _write_settings(table, self.joints.data[rows, layout.SETTINGS :])
            columns = JointColumns._make(table.columns(_COLUMNS))
            if (row := layout.link_joints(slots, count, self.joints, first, columns, form)) != NONE:
                raise GameError(f"{table.name}.{_fault_in(table, row)} in row {row} on tick {store.tick}")
            ends = self.joints.links[rows, :2][~(columns.collides | columns.broken)]
            exempt.append(ends.min(axis=1) * count + ends.max(axis=1))
            self._loaded.append((first, columns))
            first += table.count
        self.exempt = np.sort(np.concatenate(exempt))

    def load(self, slots: Slots, dt: float) -> None:
        for first, columns in self._loaded:
            layout.load_joints(slots, self.joints, first, columns, dt)

    def widen_margins(self, slots: Slots, dt: float) -> None:
        """Allow for what motors and springs will do in this tick. Call it after each load of the slots."""
        if self._loaded and self.joints.data[:, _DRIVING_SETTINGS].any():
            self.load(slots, dt)
            widen_margins(slots, self.joints, dt)

    def store(self, slots: Slots, dt: float) -> None:
        for first, columns in self._loaded:
            layout.store_joints(slots, self.joints, first, columns, dt)


def _fault_in(table: Table[Any], row: int) -> str:
    """Say which setting of a joint the kernels could not use, and why."""
    (joint,) = table.handles(np.array([row]))
    names = [name for name in (*_NOT_NEGATIVE, "low", "high", "motor_speed", "rest") if name in table.fields]
    values = {name: getattr(joint, name) for name in names if getattr(joint, name) is not None}
    for name, value in values.items():
        if isnan(value):
            return f"{name} is NaN"
        if name in _NOT_NEGATIVE and value < 0:
            return f"{name} must be 0 or more, and is {value}"
    low, high = ("min_length", "length") if "min_length" in values else ("low", "high")
    if values.get(low) == inf:
        return f"{low} must be less than inf, and is inf"
    if values.get(high) == -inf:
        return f"{high} must be more than -inf, and is -inf"
    if values.get(low, -inf) > values.get(high, inf):
        return f"{low} must be at most {high}, which is {values[high]}, and is {values[low]}"
    return "a or b is not a living body"


def _write_settings(table: Table[Any], drives: NDArray[np.float64]) -> None:
    drives[:] = _NO_DRIVES
    if issubclass(table.kind, DrivenJoint):
        for index, column in enumerate(table.columns(_DRIVE_COLUMNS), layout.MOTOR_SPEED):
            drives[:, index] = column
    if issubclass(table.kind, HingeJoint | SliderJoint):
        drives[:, layout.LOW], drives[:, layout.HIGH] = table.columns(("low", "high"))
    elif issubclass(table.kind, RopeJoint):
        has_length, lengths = table.column("length").T
        drives[:, layout.LOW] = np.where(table.column("min_length") != 0, table.column("min_length"), -inf)
        drives[:, layout.HIGH] = np.where(has_length, lengths, inf)
    elif issubclass(table.kind, BallJoint):
        drives[:, layout.LOW], drives[:, layout.HIGH] = -table.column("max_twist"), table.column("max_twist")
        swing = drives[:, DRIVE_WIDTH:]
        swing[:, layout.HIGH] = table.column("max_swing")
        swing[:, layout.SPRING], swing[:, layout.SPRING_DAMPING] = table.columns(("spring", "spring_damping"))
