"""Widens the margins of the bodies that a motor or a spring will speed up within this tick.

Contacts are found once, from the speeds at the start of the tick. Without this, a flipper that starts from
rest would pass through a ball that lies just in front of it.
"""

from math import pi

from protocol.kernels.decorators import FloatRows, entry, inline_kernel, kernel
from sim_proc.collision.vectors import length, pad, subtract
from sim_proc.dynamics.geometry.algebra import UNCHECKED, get, put
from sim_proc.dynamics.joint_layout import (
    DRIVE_WIDTH,
    DRIVES,
    ERROR,
    FORM,
    HIGH,
    IS_ACTIVE,
    LINEAR,
    LOW,
    MASS,
    MOST_LOCKS,
    MOTOR_SPEED,
    MOTOR_STRENGTH,
    REST,
    ROPE,
    ROWS,
    SETTINGS,
    SLOT_A,
    SLOT_B,
    SPRING,
    TURN_A,
    TURN_B,
    WELD,
    Joints,
)
from sim_proc.dynamics.joint_rows import prepare_rows
from sim_proc.dynamics.joint_solver import row_speed
from sim_proc.dynamics.slots import (
    AWAKE,
    CENTER,
    GAINED_SPEED,
    GAINED_SPIN,
    INVERSE_MASS,
    MAX_SPEED,
    PIVOT,
    REACH,
    SWING,
    VELOCITY,
    Slots,
)

KERNEL_OPTIONS = UNCHECKED

MOST_SWEEPS = 8  # over the joints, to pass a gain along a chain whose joints are in no order


@kernel
def _impulse_within_tick(slots: Slots, joints: Joints, joint: int, drive: int, dt: float) -> float:
    """Return the most impulse by which a drive can add to its speed, short of its limits."""
    data, rows = joints.data, joints.rows
    row, settings = joint * ROWS + MOST_LOCKS + drive, SETTINGS + drive * DRIVE_WIDTH
    mass, measure = rows[row, MASS], rows[row, ERROR]
    if mass == 0.0:
        return 0.0
    speed = row_speed(
        slots.motion, VELOCITY, rows, row, joints.links[joint, SLOT_A], joints.links[joint, SLOT_B]
    )
    most = data[joint, settings + MOTOR_STRENGTH] * dt / mass
    wanted = min(max(data[joint, settings + MOTOR_SPEED], -MAX_SPEED), MAX_SPEED)
    by_motor = min(max(wanted - speed, -most), most)
    frequency = 2.0 * pi * min(data[joint, settings + SPRING], 1e4)
    stretch = min(max(data[joint, settings + REST], -1e5), 1e5) - measure
    by_spring = stretch * min(frequency * frequency * dt, 2.0 / dt)  # it overshoots by its stretch at most
    least = min((data[joint, settings + LOW] - measure) / dt, 0.0)
    greatest = max((data[joint, settings + HIGH] - measure) / dt, 0.0)
    final = min(max(speed + by_motor + by_spring, least), greatest)
    gain: float = max(final - max(speed, 0.0), min(speed, 0.0) - final, 0.0)
    return gain * mass  # type: ignore[no-any-return]


@inline_kernel
def _add_gains(slots: Slots, joints: Joints, joint: int, dt: float) -> None:
    prepare_rows(slots, joints, joint)
    for drive in range(DRIVES):
        impulse, row = (
            _impulse_within_tick(slots, joints, joint, drive, dt),
            joint * ROWS + MOST_LOCKS + drive,
        )
        for end, turn in ((SLOT_A, TURN_A), (SLOT_B, TURN_B)):
            slot = joints.links[joint, end]
            linear = length(get(joints.rows, row, LINEAR)) * slots.data[slot, INVERSE_MASS]
            slots.data[slot, GAINED_SPEED] += impulse * linear
            slots.data[slot, GAINED_SPIN] += impulse * length(get(joints.rows, row, turn))


@kernel
def _gain_at(data: FloatRows, source: int, slot: int) -> float:
    """Return the most speed that a point of a slot gains, if it moves as one with the slot `source`."""
    arm = length(subtract(get(data, slot, CENTER), get(data, source, PIVOT))) + data[slot, REACH]
    return data[source, GAINED_SPEED] + data[source, GAINED_SPIN] * arm  # type: ignore[no-any-return]


@kernel
def _pass_on(slots: Slots, source: int, slot: int) -> bool:
    """Give a body the gain of one that carries it, if that is more than its own. Return whether it is."""
    data = slots.data
    if slots.states[slot] != AWAKE or _gain_at(data, source, slot) <= _gain_at(data, slot, slot):
        return False
    data[slot, GAINED_SPEED], data[slot, GAINED_SPIN] = data[source, GAINED_SPEED], data[source, GAINED_SPIN]
    put(data, slot, PIVOT, get(data, source, PIVOT))
    return True


@inline_kernel
def _pass_along_joints(slots: Slots, joints: Joints) -> None:
    """Let a body carry what hangs from it or is welded to it. So a wheel does not carry its cart."""
    links = joints.links
    for sweep in range(MOST_SWEEPS):
        has_passed = False
        for place in range(len(links)):
            joint = len(links) - 1 - place if sweep % 2 == 1 else place
            if links[joint, IS_ACTIVE] != 0 and links[joint, FORM] != ROPE:
                has_passed |= _pass_on(slots, links[joint, SLOT_A], links[joint, SLOT_B])
                if links[joint, FORM] == WELD:
                    has_passed |= _pass_on(slots, links[joint, SLOT_B], links[joint, SLOT_A])
        if not has_passed:
            break


@entry
def widen_margins(slots: Slots, joints: Joints, dt: float) -> None:
    """Add to the swings and the boxes of freshly loaded bodies what their joints' drives may move them by."""
    links, data = joints.links, slots.data
    for joint in range(len(links)):
        for slot in (links[joint, SLOT_A], links[joint, SLOT_B]):
            data[slot, GAINED_SPEED] = data[slot, GAINED_SPIN] = 0.0
            put(data, slot, PIVOT, get(data, slot, CENTER))
    for joint in range(len(links)):
        has_motor = joints.data[joint, SETTINGS + MOTOR_SPEED] != 0.0
        if links[joint, IS_ACTIVE] != 0 and (has_motor or joints.data[joint, SETTINGS + SPRING] > 0.0):
            _add_gains(slots, joints, joint, dt)
    _pass_along_joints(slots, joints)
    for joint in range(len(links)):
        for slot in (links[joint, SLOT_A], links[joint, SLOT_B]):
            if slots.states[slot] == AWAKE:
                data[slot, GAINED_SPIN] = min(data[slot, GAINED_SPIN], 1.0 / dt)
                margin = min(_gain_at(data, slot, slot), MAX_SPEED) * dt
                data[slot, GAINED_SPEED] = data[slot, GAINED_SPIN] = 0.0  # so that it is added only once
                data[slot, SWING] += margin
                put(slots.boxes, slot, 0, pad(get(slots.boxes, slot, 0), -margin))
                put(slots.boxes, slot, 3, pad(get(slots.boxes, slot, 3), margin))
