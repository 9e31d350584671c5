"""How joints are laid out for the solver, and how they are loaded from the store and put back.

A joint holds a frame on B to one on A. The third axis of each frame is the joint's own. Here B is the body
that a game calls `a`, and A is its `b`, or the level.
"""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from protocol.kernels.decorators import Flags, FloatRows, Floats, IntRows, Ints, entry, inline_kernel, kernel
from sim_proc.collision.vectors import ZERO, add, length, save, scale, subtract
from sim_proc.dynamics.geometry.algebra import (
    UNCHECKED,
    get,
    get_rotation,
    put,
    put_rotation,
    rotation_by,
)
from sim_proc.dynamics.slots import (
    AWAKE,
    CENTER,
    MOVING,
    NONE,
    POS,
    ROTATION,
    SHIFT,
    START_SPIN,
    TURN,
    Slots,
    index_of,
)
from sim_proc.maths.rotations import product, rotated

KERNEL_OPTIONS = UNCHECKED

HINGE, BALL, SLIDER, WELD, ROPE = range(5)  # the forms of joint

# The columns of `Joints.links`.
SLOT_A, SLOT_B, FORM, IS_CHANGED, IS_ACTIVE = range(5)
IS_DRIVING = 5  # whether its motor is on, and it has moved in this tick
LOCKS = 6  # how many freedoms it takes away

# A drive acts along one of the freedoms that a joint leaves. A ball has two: its twist, and its swing.
LOW, HIGH, MOTOR_SPEED, MOTOR_STRENGTH, SPRING, SPRING_DAMPING, REST = range(7)
DRIVE_WIDTH = 7
SPRING_IMPULSE, MOTOR_IMPULSE, LOW_IMPULSE, HIGH_IMPULSE = range(4)
MOST_LOCKS, DRIVES = 6, 2
IMPULSES_WIDTH = MOST_LOCKS + 4 * DRIVES

# The columns of `Joints.data`.
ARM_A, ARM_B, FRAME_A, FRAME_B = 0, 3, 6, 10  # in the world, at the start of the tick
TOTAL = 14  # the linear impulse on B, summed over the substeps
LAST_FORCE = 17
IMPULSES = 18  # of one substep: one for each lock, and four for each drive
SETTINGS = IMPULSES + IMPULSES_WIDTH  # of each drive
DATA_WIDTH = SETTINGS + DRIVES * DRIVE_WIDTH

# The columns of `Joints.rows`, of which each joint has one for each lock and each drive.
LINEAR, ANGULAR_A, ANGULAR_B, TURN_A, TURN_B = (
    0,
    3,
    6,
    9,
    12,
)  # the last two are the spins from a unit impulse
MASS, ERROR = 15, 16
RESIDUAL, DIRECTION, RESPONSE, CHANGE = 17, 18, 19, 20  # scratch for `solve_locks`
FACTORS = 21  # how much of each earlier lock was taken out of this row
ROW_WIDTH = FACTORS + MOST_LOCKS
ROWS = MOST_LOCKS + DRIVES

STALLED = (
    0.001  # metres or radians a second; a motor is stalled below this, and below a tenth of its own speed
)


class Joints(NamedTuple):
    """One tick's joints, in the order of their ids."""

    links: IntRows
    data: FloatRows
    rows: FloatRows


class JointColumns(NamedTuple):
    """The columns of one kind of joint."""

    a: Ints
    b: Ints
    pos: FloatRows
    broken: Flags
    breaks_at: Floats
    collides: Flags
    force: Floats
    anchor_a: FloatRows
    anchor_b: FloatRows
    frame_a: FloatRows
    frame_b: FloatRows
    impulses: FloatRows
    stamp: Floats
    measure: Floats


def new_joints(count: int) -> Joints:
    return Joints(
        np.zeros((count, LOCKS + 1), np.int64),
        np.zeros((count, DATA_WIDTH)),
        np.zeros((count * ROWS, ROW_WIDTH)),
    )


@kernel
def _compressed(value: float) -> float:
    """Return a number that rises with a setting, and is small enough to hide no other in a sum."""
    if abs(value) <= 1e3:
        return value
    size = 1e3 + sqrt(sqrt(min(abs(value), 1e24)))
    return size if value > 0.0 else -size


@inline_kernel
def _are_drives_usable(data: FloatRows, joint: int, form: int) -> bool:
    is_usable = form != ROPE or data[joint, SETTINGS + HIGH] >= 0.0
    for column in range(SETTINGS, DATA_WIDTH):
        is_usable &= data[joint, column] >= -inf  # which a NaN is not
    low, high = data[joint, SETTINGS + LOW], data[joint, SETTINGS + HIGH]
    is_usable &= low <= high and low < inf and high > -inf and (form != ROPE or low > 0.0 or low == -inf)
    is_usable &= min(get(data, joint, SETTINGS + MOTOR_STRENGTH)) >= 0.0  # and the spring's two
    return bool(is_usable and data[joint, SETTINGS + DRIVE_WIDTH + HIGH] >= 0.0)


@entry
def link_joints(
    slots: Slots, count: int, joints: Joints, first: int, columns: JointColumns, form: int
) -> int:
    """Find the slots of one kind's joints, whose settings are in place. Return a bad row, or NONE.

    A broken joint links the level to itself, once it has woken its bodies.
    """
    for row in range(len(columns.a)):
        joint = first + row
        a, b = index_of(slots.ids, count, columns.b[row]), index_of(slots.ids, count, columns.a[row])
        if NONE in (a, b) or not (
            _are_drives_usable(joints.data, joint, form) and columns.breaks_at[row] >= 0.0
        ):
            return row
        stamp = (2.0 if columns.broken[row] else 1.0) + (0.7320508 if columns.collides[row] else 0.0)
        stamp += 1.4142135 * _compressed(columns.breaks_at[row])
        for column in range(SETTINGS, DATA_WIDTH):
            stamp += sqrt(column + 0.5) * _compressed(joints.data[joint, column])
        is_changed = stamp != columns.stamp[row]
        columns.stamp[row] = stamp
        links = joints.links
        links[joint, SLOT_A], links[joint, SLOT_B] = (
            (0, 0) if columns.broken[row] and not is_changed else (a, b)
        )
        links[joint, FORM], links[joint, IS_CHANGED] = form, int(is_changed)
    return NONE


@entry
def load_joints(slots: Slots, joints: Joints, first: int, columns: JointColumns, dt: float) -> None:
    """Load those of one kind's joints that have an awake body."""
    links, data = joints.links, joints.data
    for row in range(len(columns.a)):
        joint = first + row
        a, b = links[joint, SLOT_A], links[joint, SLOT_B]
        links[joint, IS_ACTIVE] = int(
            max(slots.states[a], slots.states[b]) == AWAKE and not columns.broken[row]
        )
        links[joint, LOCKS] = links[joint, IS_DRIVING] = 0
        if links[joint, IS_ACTIVE] == 0:
            continue
        for slot, anchors, frames, arm, frame in (
            (a, columns.anchor_b, columns.frame_b, ARM_A, FRAME_A),
            (b, columns.anchor_a, columns.frame_a, ARM_B, FRAME_B),
        ):
            rotation, offset = get_rotation(slots.data, slot, ROTATION), ZERO
            if slots.states[slot] == MOVING:  # whose rotation is that at the end of the tick
                rotation = product(rotation_by(scale(get(slots.data, slot, START_SPIN), -dt)), rotation)
            else:
                offset = subtract(get(slots.data, slot, POS), get(slots.data, slot, CENTER))
            put(data, joint, arm, add(offset, rotated(rotation, get(anchors, row, 0))))
            put_rotation(data, joint, frame, product(rotation, get_rotation(frames, row, 0)))
        put(data, joint, TOTAL, ZERO)
        data[joint, LAST_FORCE] = min(max(columns.force[row], 0.0), 1e15)
        for item in range(IMPULSES_WIDTH):
            data[joint, IMPULSES + item] = columns.impulses[row, item]


@entry
def store_joints(slots: Slots, joints: Joints, first: int, columns: JointColumns, dt: float) -> None:
    """Put back the impulses and the measures of one kind's joints, and break those that bore too much."""
    for row in range(len(columns.a)):
        joint = first + row
        if joints.links[joint, IS_ACTIVE] == 0:
            continue
        a = joints.links[joint, SLOT_A]
        arm = rotated(rotation_by(get(slots.motion, a, TURN)), get(joints.data, joint, ARM_A))
        save(columns.pos, row, 0, add(add(get(slots.data, a, CENTER), get(slots.motion, a, SHIFT)), arm))
        measure = joints.rows[joint * ROWS + MOST_LOCKS, ERROR] + 0.0
        wanted = abs(joints.data[joint, SETTINGS + MOTOR_SPEED])
        is_on = wanted > 0.0 and joints.data[joint, SETTINGS + MOTOR_STRENGTH] > 0.0
        has_moved = abs(measure - columns.measure[row]) > min(0.1 * wanted, STALLED) * dt
        joints.links[joint, IS_DRIVING] = int(is_on and has_moved)
        columns.measure[row] = measure
        columns.force[row] = length(get(joints.data, joint, TOTAL)) / dt
        columns.broken[row] = columns.force[row] > columns.breaks_at[row]
        for item in range(IMPULSES_WIDTH):
            columns.impulses[row, item] = (
                0.0 if columns.broken[row] else joints.data[joint, IMPULSES + item] + 0.0
            )
