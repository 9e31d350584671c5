"""Solves the joints' rows: their locks, and their springs, motors and limits."""

from math import inf, pi

from protocol.kernels.decorators import FloatRows, inline_kernel, kernel
from sim_proc.collision.vectors import dot, subtract
from sim_proc.dynamics.contact_solver import Softness
from sim_proc.dynamics.geometry.algebra import KERNEL_OPTIONS, add_scaled, get, put  # noqa: F401
from sim_proc.dynamics.joint_layout import (
    ANGULAR_A,
    ANGULAR_B,
    DRIVE_WIDTH,
    DRIVES,
    ERROR,
    HIGH,
    HIGH_IMPULSE,
    IMPULSES,
    IS_ACTIVE,
    LINEAR,
    LOCKS,
    LOW,
    LOW_IMPULSE,
    MASS,
    MOST_LOCKS,
    MOTOR_IMPULSE,
    MOTOR_SPEED,
    MOTOR_STRENGTH,
    REST,
    ROWS,
    SETTINGS,
    SLOT_A,
    SLOT_B,
    SPRING,
    SPRING_DAMPING,
    SPRING_IMPULSE,
    TOTAL,
    TURN_A,
    TURN_B,
    Joints,
)
from sim_proc.dynamics.joint_rows import row_impulse
from sim_proc.dynamics.slots import FREE_VELOCITY, INVERSE_MASS, SPIN, VELOCITY, Slots

MAX_CORRECTION = 20.0  # metres or radians a second


@kernel
def soft_step(hertz: float, damping_ratio: float, h: float) -> Softness:
    """Return a spring's coefficients for one implicit step of `h` seconds."""
    frequency = 2.0 * pi * hertz
    damping = 2.0 * damping_ratio + h * frequency
    stiffness = h * frequency * damping
    return Softness(frequency / damping, stiffness / (1.0 + stiffness), 1.0 / (1.0 + stiffness))


@inline_kernel
def _speed(motion: FloatRows, rows: FloatRows, row: int, a: int, b: int) -> float:
    linear = dot(get(rows, row, LINEAR), subtract(get(motion, b, VELOCITY), get(motion, a, VELOCITY)))
    return (
        linear
        + dot(get(rows, row, ANGULAR_B), get(motion, b, SPIN))
        - dot(get(rows, row, ANGULAR_A), get(motion, a, SPIN))
    )


@inline_kernel
def _push(slots: Slots, rows: FloatRows, row: int, slot: int, turn: int, impulse: float) -> None:
    """Apply a row's impulse to one body. It counts among what the body would do without its contacts, too."""
    motion, linear = slots.motion, impulse * slots.data[slot, INVERSE_MASS]
    for column in (VELOCITY, FREE_VELOCITY):
        put(motion, slot, column, add_scaled(get(motion, slot, column), get(rows, row, LINEAR), linear))
        put(
            motion, slot, column + 3, add_scaled(get(motion, slot, column + 3), get(rows, row, turn), impulse)
        )


@inline_kernel
def _apply(slots: Slots, rows: FloatRows, row: int, a: int, b: int, impulse: float) -> None:
    if impulse != 0.0:
        _push(slots, rows, row, a, TURN_A, -impulse)
        _push(slots, rows, row, b, TURN_B, impulse)


@kernel
def _correction(error: float, rate: float) -> float:
    return min(max(rate * error, -MAX_CORRECTION), MAX_CORRECTION)


@inline_kernel
def _drive_impulse(joints: Joints, joint: int, drive: int, speed: float, rate: float, h: float) -> float:
    """Solve a drive's spring, motor and limits in turn, and return the impulse that they add."""
    data, row = joints.data, joint * ROWS + MOST_LOCKS + drive
    settings, impulses = SETTINGS + drive * DRIVE_WIDTH, IMPULSES + MOST_LOCKS + 4 * drive
    mass, measure, added = joints.rows[row, MASS], joints.rows[row, ERROR], 0.0
    for item in range(4):
        before, impulse = data[joint, impulses + item], 0.0
        stopping = mass * speed + added  # the impulse that would stop it, negated
        if item == SPRING_IMPULSE and data[joint, settings + SPRING] > 0.0:
            soft = soft_step(
                min(data[joint, settings + SPRING], 1e4),
                min(max(data[joint, settings + SPRING_DAMPING], 0.0), 1e4),
                h,
            )
            pull = mass * soft.rate * (measure - min(max(data[joint, settings + REST], -1e5), 1e5))
            impulse = before - soft.mass_scale * (stopping + pull) - soft.impulse_scale * before
        elif item == MOTOR_IMPULSE and data[joint, settings + MOTOR_STRENGTH] > 0.0:
            most = min(data[joint, settings + MOTOR_STRENGTH], 1e15) * h
            wanted = mass * min(max(data[joint, settings + MOTOR_SPEED], -500.0), 500.0)
            impulse = min(max(before - stopping + wanted, -most), most)
        elif item == LOW_IMPULSE and data[joint, settings + LOW] > -inf:
            gap = measure - data[joint, settings + LOW]
            impulse = max(
                before - stopping - mass * (gap / h if gap > 0.0 else _correction(max(gap, -1e5), rate)), 0.0
            )
        elif item == HIGH_IMPULSE and data[joint, settings + HIGH] < inf:
            gap = data[joint, settings + HIGH] - measure
            impulse = min(
                before - stopping + mass * (gap / h if gap > 0.0 else _correction(max(gap, -1e5), rate)), 0.0
            )
        data[joint, impulses + item] = impulse
        added += impulse - before
    return added


@kernel
def warm_start_joints(slots: Slots, joints: Joints) -> None:
    """Apply the impulses that the joints needed in the last substep."""
    links = joints.links
    for joint in range(len(links)):
        for index in range(ROWS if links[joint, IS_ACTIVE] else 0):
            if index < links[joint, LOCKS] or index >= MOST_LOCKS:
                impulse = row_impulse(joints, joint, index)
                _apply(
                    slots,
                    joints.rows,
                    joint * ROWS + index,
                    links[joint, SLOT_A],
                    links[joint, SLOT_B],
                    impulse,
                )


@kernel
def solve_joints(slots: Slots, joints: Joints, sweeps: int, rate: float, h: float) -> None:
    """Solve all joints, forwards and backwards in turn. `rate` is the share of an error to correct in a second."""
    links, rows = joints.links, joints.rows
    for sweep in range(sweeps):
        for place in range(len(links)):
            joint = place if sweep % 2 == 0 else len(links) - 1 - place
            if links[joint, IS_ACTIVE] == 0:
                continue
            a, b = links[joint, SLOT_A], links[joint, SLOT_B]
            for drive in range(DRIVES):
                row = joint * ROWS + MOST_LOCKS + drive
                if rows[row, MASS] > 0.0:
                    speed = _speed(slots.motion, rows, row, a, b)
                    _apply(slots, rows, row, a, b, _drive_impulse(joints, joint, drive, speed, rate, h))
            for lock in range(links[joint, LOCKS]):
                row = joint * ROWS + lock
                impulse = -rows[row, MASS] * (
                    _speed(slots.motion, rows, row, a, b) + _correction(rows[row, ERROR], rate)
                )
                joints.data[joint, IMPULSES + lock] += impulse
                _apply(slots, rows, row, a, b, impulse)


@kernel
def add_up_forces(joints: Joints) -> None:
    """Add this substep's linear impulses to each joint's total."""
    for joint in range(len(joints.links)):
        for index in range(ROWS if joints.links[joint, IS_ACTIVE] else 0):
            if index < joints.links[joint, LOCKS] or index >= MOST_LOCKS:
                linear = get(joints.rows, joint * ROWS + index, LINEAR)
                put(
                    joints.data,
                    joint,
                    TOTAL,
                    add_scaled(get(joints.data, joint, TOTAL), linear, row_impulse(joints, joint, index)),
                )
