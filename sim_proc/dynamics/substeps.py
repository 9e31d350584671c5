"""Runs a tick's substeps: speed up, solve with springs, move, and solve again without them."""

from typing import NamedTuple

from protocol.kernels.decorators import Ints, entry, kernel
from sim_proc.collision.vectors import add, scale, subtract
from sim_proc.dynamics.contact_layout import Blocks
from sim_proc.dynamics.contact_solver import Softness, push_apart, relax
from sim_proc.dynamics.geometry.algebra import UNCHECKED, add_scaled, get, put
from sim_proc.dynamics.joint_layout import IS_ACTIVE, Joints
from sim_proc.dynamics.joint_rows import prepare_rows, restore_impulses
from sim_proc.dynamics.joint_solver import add_up_forces, solve_joints, warm_start_joints
from sim_proc.dynamics.slots import ACCELERATION, DAMPING, FREE_VELOCITY, SHIFT, VELOCITY, Slots

KERNEL_OPTIONS = UNCHECKED


class Tuning(NamedTuple):
    """How a tick is solved."""

    substeps: int
    h: float  # the length of one
    contacts: Softness  # and the joints' limits
    joint_rate: float  # the share of a joint's error that is corrected in a second


@kernel
def _speed_up(slots: Slots, moving: Ints, h: float) -> None:
    """Apply forces and damping, and then once more what the contacts did to each body in the last substep.

    That is the warm start of all contacts, with no pass over them.
    """
    motion = slots.motion
    for slot in moving:
        for part in range(2):  # linear, and then angular
            velocity = get(motion, slot, VELOCITY + 3 * part)
            from_contacts = subtract(velocity, get(motion, slot, FREE_VELOCITY + 3 * part))
            free = add_scaled(velocity, get(slots.data, slot, ACCELERATION + 3 * part), h)
            if slots.data[slot, DAMPING + part] > 0.0:
                free = scale(free, 1.0 / (1.0 + h * slots.data[slot, DAMPING + part]))
            put(motion, slot, FREE_VELOCITY + 3 * part, free)
            put(motion, slot, VELOCITY + 3 * part, add(free, from_contacts))


@kernel
def _move(slots: Slots, moving: Ints, h: float) -> None:
    for slot in moving:
        for item in range(6):
            slots.motion[slot, SHIFT + item] += h * slots.motion[slot, VELOCITY + item]


@kernel
def _redo_joints(slots: Slots, joints: Joints, restores: bool, prepares: bool) -> None:
    for joint in range(len(joints.links)):
        if restores and joints.links[joint, IS_ACTIVE]:
            restore_impulses(joints, joint)
        if prepares and joints.links[joint, IS_ACTIVE]:
            prepare_rows(slots, joints, joint)


@entry
def run_substeps(
    slots: Slots, moving: Ints, blocks: Blocks, block_count: int, joints: Joints, tuning: Tuning
) -> None:
    h = tuning.h
    soft = tuning.contacts
    _redo_joints(slots, joints, False, True)
    for _ in range(tuning.substeps):
        _speed_up(slots, moving, h)
        warm_start_joints(slots, joints)
        solve_joints(slots, joints, soft, tuning.joint_rate, h)
        push_apart(slots.motion, blocks, block_count, soft, 1.0 / h)
        _move(slots, moving, h)
        _redo_joints(slots, joints, True, True)
        solve_joints(slots, joints, Softness(0.0, 1.0, 0.0), 0.0, h)
        relax(slots.motion, blocks, block_count, 1.0 / h)
        add_up_forces(joints)
    _redo_joints(slots, joints, True, False)
