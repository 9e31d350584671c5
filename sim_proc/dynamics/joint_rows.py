"""Writes a joint as rows, each of which ties one speed of B to one of A.

Each row is made independent of the joint's earlier locks, as Gram and Schmidt would with the bodies' masses
as the measure. Solving the rows one after another is then exact for that joint, however long its arms are.
"""

from math import floor, pi

from protocol.kernels.decorators import FloatRows, inline_kernel, kernel
from sim_proc.collision.vectors import ZERO, Triple, add, cross, dot, length, subtract
from sim_proc.dynamics.geometry.algebra import (
    UNCHECKED,
    UPRIGHT,
    add_scaled,
    apply,
    axes_of,
    get,
    get_matrix,
    get_rotation,
    normalized,
    put,
    rotation_by,
)
from sim_proc.dynamics.joint_layout import (
    ANGULAR_A,
    ANGULAR_B,
    ARM_A,
    ARM_B,
    BALL,
    DRIVES,
    ERROR,
    FACTORS,
    FORM,
    FRAME_A,
    FRAME_B,
    HIGH,
    HINGE,
    IMPULSES,
    LINEAR,
    LOCKS,
    LOW,
    MASS,
    MOST_LOCKS,
    ROPE,
    ROWS,
    SETTINGS,
    SLIDER,
    SLOT_A,
    SLOT_B,
    TURN_A,
    TURN_B,
    WELD,
    Joints,
)
from sim_proc.dynamics.slots import CENTER, INVERSE_INERTIA, INVERSE_MASS, SHIFT, TURN, Slots
from sim_proc.maths.elementary import atan2
from sim_proc.maths.rotations import conjugate, product, rotated

KERNEL_OPTIONS = UNCHECKED


@kernel
def _set_row(
    rows: FloatRows, row: int, linear: Triple, angular_a: Triple, angular_b: Triple, error: float
) -> None:
    put(rows, row, LINEAR, linear)
    put(rows, row, ANGULAR_A, angular_a)
    put(rows, row, ANGULAR_B, angular_b)
    rows[row, ERROR] = error


@kernel
def _nearest_to_limits(angle: float, low: float, high: float) -> float:
    """Return an angle, changed by the whole turns that bring it nearest to the middle of its limits."""
    if not high - low < 2.0 * pi:
        return angle
    return angle - 2.0 * pi * floor((angle - 0.5 * (low + high)) / (2.0 * pi) + 0.5)


@kernel
def _write_rows(slots: Slots, joints: Joints, joint: int) -> int:
    """Write a joint's rows as its bodies stand now, and return the number of its locks."""
    a, b, form = joints.links[joint, SLOT_A], joints.links[joint, SLOT_B], joints.links[joint, FORM]
    data, rows, first = joints.data, joints.rows, joint * ROWS
    turn_a, turn_b = rotation_by(get(slots.motion, a, TURN)), rotation_by(get(slots.motion, b, TURN))
    arm_a, arm_b = rotated(turn_a, get(data, joint, ARM_A)), rotated(turn_b, get(data, joint, ARM_B))
    centers = subtract(get(slots.data, b, CENTER), get(slots.data, a, CENTER))
    apart = add(
        add(centers, subtract(get(slots.motion, b, SHIFT), get(slots.motion, a, SHIFT))),
        subtract(arm_b, arm_a),
    )
    frame_a, frame_b = (
        product(turn_a, get_rotation(data, joint, FRAME_A)),
        product(turn_b, get_rotation(data, joint, FRAME_B)),
    )
    axes, axis_b = axes_of(frame_a), axes_of(frame_b)[2]
    x, y, z, w = product(conjugate(frame_a), frame_b)
    twice = 2.0 if w >= 0.0 else -2.0
    bend = cross(axes[2], axis_b)
    if form == SLIDER:
        arm_a = add(arm_a, apart)

    locks = 0
    for index in range(0 if form == ROPE else 2 if form == SLIDER else 3):
        axis = axes[index] if form == SLIDER else UPRIGHT[index]
        _set_row(rows, first + locks, axis, cross(arm_a, axis), cross(arm_b, axis), dot(apart, axis))
        locks += 1
    for index in range(2 if form == HINGE else 3 if form in (SLIDER, WELD) else 0):
        error = dot(bend, axes[index]) if form == HINGE else twice * (x, y, z)[index]
        _set_row(rows, first + locks, ZERO, axes[index], axes[index], error)
        locks += 1

    drive = first + MOST_LOCKS
    _set_row(rows, drive, ZERO, ZERO, ZERO, 0.0)
    _set_row(rows, drive + 1, ZERO, ZERO, ZERO, 0.0)
    if form in (SLIDER, ROPE):
        axis = axes[2] if form == SLIDER else normalized(apart, ZERO)
        _set_row(rows, drive, axis, cross(arm_a, axis), cross(arm_b, axis), dot(apart, axis))
    elif form != WELD:
        axis, angle = normalized(add(axes[2], axis_b), axes[2]), 2.0 * atan2(0.5 * twice * z, abs(w))
        _set_row(
            rows,
            drive,
            ZERO,
            axis,
            axis,
            _nearest_to_limits(angle, data[joint, SETTINGS + LOW], data[joint, SETTINGS + HIGH]),
        )
    if form == BALL:
        axis = normalized(bend, ZERO)
        _set_row(rows, drive + 1, ZERO, axis, axis, atan2(length(bend), dot(axes[2], axis_b)))
    return locks


@inline_kernel
def _coupling(rows: FloatRows, row: int, other: int, inverse_mass: float) -> float:
    """Return how much a unit impulse in one row, whose turns are known, changes the speed of another."""
    angular = dot(get(rows, row, ANGULAR_A), get(rows, other, TURN_A)) + dot(
        get(rows, row, ANGULAR_B), get(rows, other, TURN_B)
    )
    return inverse_mass * dot(get(rows, row, LINEAR), get(rows, other, LINEAR)) + angular


@inline_kernel
def row_impulse(joints: Joints, joint: int, index: int) -> float:
    """Return the impulse of a lock, or the sum of a drive's four."""
    if index < MOST_LOCKS:
        return joints.data[joint, IMPULSES + index]  # type: ignore[no-any-return]
    first = IMPULSES + MOST_LOCKS + 4 * (index - MOST_LOCKS)
    spring, motor, low = get(joints.data, joint, first)
    total: float = spring + motor + low + joints.data[joint, first + 3]
    return total


@inline_kernel
def _carry_over(joints: Joints, joint: int, lock: int, sign: float) -> None:
    """Add to a lock's impulse, or take from it, what the later rows' impulses put along that lock."""
    for index in range(lock + 1, ROWS):
        if index < joints.links[joint, LOCKS] or index >= MOST_LOCKS:
            share = joints.rows[joint * ROWS + index, FACTORS + lock] * row_impulse(joints, joint, index)
            joints.data[joint, IMPULSES + lock] += sign * share


@kernel
def restore_impulses(joints: Joints, joint: int) -> None:
    """Turn the impulses of the independent rows into those of the rows as they were written."""
    for lock in range(joints.links[joint, LOCKS] - 1, -1, -1):
        _carry_over(joints, joint, lock, -1.0)


@kernel
def prepare_rows(slots: Slots, joints: Joints, joint: int) -> None:
    """Write a joint's rows, make them independent, and turn its impulses into theirs."""
    a, b, rows, first = joints.links[joint, SLOT_A], joints.links[joint, SLOT_B], joints.rows, joint * ROWS
    locks = joints.links[joint, LOCKS] = _write_rows(slots, joints, joint)
    inverse_mass = slots.data[a, INVERSE_MASS] + slots.data[b, INVERSE_MASS]
    for place in range(locks + DRIVES):
        row = first + (place if place < locks else MOST_LOCKS + place - locks)
        for lock in range(min(place, locks)):
            factor = rows[row, FACTORS + lock] = (
                _coupling(rows, row, first + lock, inverse_mass) * rows[first + lock, MASS]
            )
            for column in (LINEAR, ANGULAR_A, ANGULAR_B):
                put(
                    rows,
                    row,
                    column,
                    add_scaled(get(rows, row, column), get(rows, first + lock, column), -factor),
                )
            if place < locks:
                rows[row, ERROR] -= factor * rows[first + lock, ERROR]
        put(rows, row, TURN_A, apply(get_matrix(slots.data, a, INVERSE_INERTIA), get(rows, row, ANGULAR_A)))
        put(rows, row, TURN_B, apply(get_matrix(slots.data, b, INVERSE_INERTIA), get(rows, row, ANGULAR_B)))
        response = _coupling(rows, row, row, inverse_mass)
        rows[row, MASS] = 1.0 / max(response, 1e-30) if place < locks or response > 1e-30 else 0.0
    for lock in range(locks):
        _carry_over(joints, joint, lock, 1.0)
