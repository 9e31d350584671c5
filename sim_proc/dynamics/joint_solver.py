"""Solves the joints' rows: their locks, and their springs, motors and limits."""

from math import inf, pi

from protocol.kernels.decorators import FloatRows, inline_kernel, kernel
from sim_proc.collision.vectors import dot, subtract
from sim_proc.dynamics.contact_solver import Softness
from sim_proc.dynamics.geometry.algebra import UNCHECKED, add_scaled, get, put
from sim_proc.dynamics.joint_layout import (
    ANGULAR_A,
    ANGULAR_B,
    CHANGE,
    DIRECTION,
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
    RESIDUAL,
    RESPONSE,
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
from sim_proc.dynamics.slots import FREE_VELOCITY, INVERSE_MASS, TRIAL, VELOCITY, Slots

KERNEL_OPTIONS = UNCHECKED

MAX_CORRECTION = 20.0  # metres or radians a second
SOLVED = 1e-4  # metres or radians a second; an error of speed that is less needs no more work
MOST_SWEEPS, MOST_ROUNDS = 8, 48
COMPLIANCE = 1e-4  # by which a lock gives, so that joints which contradict each other still have a solution


@kernel
def soft_step(hertz: float, damping_ratio: float, h: float) -> Softness:
    """Return a spring's coefficients for one implicit step of `h` seconds."""
    frequency = 2.0 * pi * hertz
    damping = 2.0 * damping_ratio + h * frequency
    stiffness = h * frequency * damping
    return Softness(frequency / damping, stiffness / (1.0 + stiffness), 1.0 / stiffness)


@inline_kernel
def row_speed(motions: FloatRows, column: int, rows: FloatRows, row: int, a: int, b: int) -> float:
    """Return a row's speed, given the column at which each slot has a velocity and then a spin."""
    linear = dot(get(rows, row, LINEAR), subtract(get(motions, b, column), get(motions, a, column)))
    of_a = dot(get(rows, row, ANGULAR_A), get(motions, a, column + 3))
    return linear + dot(get(rows, row, ANGULAR_B), get(motions, b, column + 3)) - of_a


@inline_kernel
def _push(
    motions: FloatRows,
    column: int,
    rows: FloatRows,
    row: int,
    slot: int,
    inverse_mass: float,
    turn: int,
    impulse: float,
) -> None:
    put(
        motions,
        slot,
        column,
        add_scaled(get(motions, slot, column), get(rows, row, LINEAR), impulse * inverse_mass),
    )
    put(motions, slot, column + 3, add_scaled(get(motions, slot, column + 3), get(rows, row, turn), impulse))


@kernel
def _apply(slots: Slots, rows: FloatRows, row: int, a: int, b: int, impulse: float) -> None:
    """Apply a row's impulse. It counts among what the bodies would do without their contacts, too."""
    for column in (VELOCITY, FREE_VELOCITY):
        _push(slots.motion, column, rows, row, a, slots.data[a, INVERSE_MASS], TURN_A, -impulse)
        _push(slots.motion, column, rows, row, b, slots.data[b, INVERSE_MASS], TURN_B, impulse)


@kernel
def _correction(error: float, rate: float) -> float:
    return min(max(rate * error, -MAX_CORRECTION), MAX_CORRECTION)


@kernel
def _limit_impulse(
    before: float, stopping: float, mass: float, gap: float, soft: Softness, h: float
) -> float:
    if gap > 0.0:
        return max(before - stopping - mass * gap / h, 0.0)
    push = stopping + mass * _correction(max(gap, -1e5), soft.rate)
    return max(before - soft.mass_scale * (push + soft.compliance * before), 0.0)


@inline_kernel
def _drive_impulse(joints: Joints, joint: int, drive: int, speed: float, limits: Softness, h: float) -> float:
    """Solve a drive's spring, motor and limits in turn, and return the impulse that they add."""
    data, row = joints.data, joint * ROWS + MOST_LOCKS + drive
    settings, impulses = SETTINGS + drive * DRIVE_WIDTH, IMPULSES + MOST_LOCKS + 4 * drive
    mass, measure, added = joints.rows[row, MASS], joints.rows[row, ERROR], 0.0
    for item in range(4):
        before, impulse = data[joint, impulses + item], 0.0
        stopping = mass * speed + added  # the impulse that would stop it, negated
        if item == SPRING_IMPULSE and data[joint, settings + SPRING] > 1e-6:
            soft = soft_step(
                min(data[joint, settings + SPRING], 1e4),
                min(data[joint, settings + SPRING_DAMPING], 1e4),
                h,
            )
            pull = mass * soft.rate * (measure - min(max(data[joint, settings + REST], -1e5), 1e5))
            impulse = before - soft.mass_scale * (stopping + pull + soft.compliance * before)
        elif item == MOTOR_IMPULSE and data[joint, settings + MOTOR_STRENGTH] > 0.0:
            most = min(data[joint, settings + MOTOR_STRENGTH], 1e15) * h
            wanted = mass * min(max(data[joint, settings + MOTOR_SPEED], -500.0), 500.0)
            impulse = min(max(before - stopping + wanted, -most), most)
        elif item == LOW_IMPULSE and data[joint, settings + LOW] > -inf:
            impulse = _limit_impulse(before, stopping, mass, measure - data[joint, settings + LOW], limits, h)
        elif item == HIGH_IMPULSE and data[joint, settings + HIGH] < inf:
            impulse = -_limit_impulse(
                -before, -stopping, mass, data[joint, settings + HIGH] - measure, limits, h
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
def _solve_drives(slots: Slots, joints: Joints, soft: Softness, h: float, backwards: bool) -> float:
    """Solve each drive once, and return the largest change of speed."""
    links, rows, largest = joints.links, joints.rows, 0.0
    for place in range(len(links)):
        joint = len(links) - 1 - place if backwards else place
        a, b = links[joint, SLOT_A], links[joint, SLOT_B]
        for drive in range(DRIVES if links[joint, IS_ACTIVE] else 0):
            row = joint * ROWS + MOST_LOCKS + drive
            if rows[row, MASS] > 0.0:
                impulse = _drive_impulse(
                    joints, joint, drive, row_speed(slots.motion, VELOCITY, rows, row, a, b), soft, h
                )
                _apply(slots, rows, row, a, b, impulse)
                largest = max(largest, abs(impulse) / rows[row, MASS])
    return largest


@kernel
def _respond(slots: Slots, joints: Joints) -> float:
    """Work out how each lock's speed would answer the impulses in DIRECTION, and return the work of those."""
    links, rows, data, work = joints.links, joints.rows, slots.data, 0.0
    for joint in range(len(links)):
        for item in range(6 if links[joint, LOCKS] else 0):
            data[links[joint, SLOT_A], TRIAL + item] = data[links[joint, SLOT_B], TRIAL + item] = 0.0
    for joint in range(len(links)):
        a, b = links[joint, SLOT_A], links[joint, SLOT_B]
        for row in range(joint * ROWS, joint * ROWS + links[joint, LOCKS]):
            _push(data, TRIAL, rows, row, a, data[a, INVERSE_MASS], TURN_A, -rows[row, DIRECTION])
            _push(data, TRIAL, rows, row, b, data[b, INVERSE_MASS], TURN_B, rows[row, DIRECTION])
    for joint in range(len(links)):
        for row in range(joint * ROWS, joint * ROWS + links[joint, LOCKS]):
            speed = row_speed(data, TRIAL, rows, row, links[joint, SLOT_A], links[joint, SLOT_B])
            rows[row, RESPONSE] = speed + COMPLIANCE * rows[row, DIRECTION] / rows[row, MASS]
            work += rows[row, DIRECTION] * rows[row, RESPONSE]
    return work


@kernel
def solve_locks(slots: Slots, joints: Joints, rate: float) -> None:
    """Solve all the locks together, by conjugate gradients.

    One joint takes one round, and a chain about as many as it has links, however heavy its end is.
    """
    links, rows = joints.links, joints.rows
    energy = worst = 0.0
    for joint in range(len(links)):
        for lock in range(links[joint, LOCKS]):
            row = joint * ROWS + lock
            speed = row_speed(slots.motion, VELOCITY, rows, row, links[joint, SLOT_A], links[joint, SLOT_B])
            give = COMPLIANCE * joints.data[joint, IMPULSES + lock] / rows[row, MASS] if rate > 0.0 else 0.0
            residual = -speed - _correction(rows[row, ERROR], rate) - give
            rows[row, RESIDUAL], rows[row, DIRECTION], rows[row, CHANGE] = (
                residual,
                rows[row, MASS] * residual,
                0.0,
            )
            energy += rows[row, MASS] * residual * residual
    for _ in range(MOST_ROUNDS):
        work = _respond(slots, joints)
        if not work > 0.0:
            break
        step, before, energy, worst = energy / work, energy, 0.0, 0.0
        for joint in range(len(links)):
            for row in range(joint * ROWS, joint * ROWS + links[joint, LOCKS]):
                rows[row, CHANGE] += step * rows[row, DIRECTION]
                rows[row, RESIDUAL] -= step * rows[row, RESPONSE]
                energy += rows[row, MASS] * rows[row, RESIDUAL] * rows[row, RESIDUAL]
                worst = max(worst, abs(rows[row, RESIDUAL]))
        if worst < SOLVED or not before > 0.0:
            break
        for joint in range(len(links)):
            for row in range(joint * ROWS, joint * ROWS + links[joint, LOCKS]):
                rows[row, DIRECTION] = (
                    rows[row, MASS] * rows[row, RESIDUAL] + energy / before * rows[row, DIRECTION]
                )
    for joint in range(len(links)):
        for lock in range(links[joint, LOCKS]):
            row = joint * ROWS + lock
            joints.data[joint, IMPULSES + lock] += rows[row, CHANGE]
            _apply(slots, rows, row, links[joint, SLOT_A], links[joint, SLOT_B], rows[row, CHANGE])


@kernel
def solve_joints(slots: Slots, joints: Joints, soft: Softness, rate: float, h: float) -> None:
    """Solve the drives as springs, and then the locks, which correct `rate` of an error in a second."""
    for sweep in range(MOST_SWEEPS):
        if _solve_drives(slots, joints, soft, h, sweep % 2 == 1) < SOLVED:
            break
    solve_locks(slots, joints, rate)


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
