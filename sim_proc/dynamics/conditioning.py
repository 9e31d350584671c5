"""Steadies the light bodies that bear heavy loads, by adding to their inertia for one tick.

An iterative solver passes a load through a body at a rate that goes with that body's mass. So a light crate
would sink and rock under a heavy one, and a light chain would lash about. Forces and weights stay as they
are, so whatever stands still is balanced just as before.
"""

from protocol.kernels.decorators import FloatRows, IntRows, Ints, entry, inline_kernel
from sim_proc.collision.vectors import ZERO, length, scale
from sim_proc.dynamics.geometry.algebra import (
    NO_MATRIX,
    UNCHECKED,
    add_scaled,
    apply,
    blend,
    get,
    get_matrix,
    inverted,
    put,
    put_matrix,
)
from sim_proc.dynamics.islands import join, root_of
from sim_proc.dynamics.joint_layout import ARM_A, ARM_B, IS_ACTIVE, LAST_FORCE, Joints
from sim_proc.dynamics.manifolds import EARLIER, LAST_NORMAL, LOAD, A, B
from sim_proc.dynamics.slots import (
    ACCELERATION,
    ANGULAR_ACCELERATION,
    AWAKE,
    FREE_SPIN,
    HEAVIEST,
    INERTIA,
    INVERSE_INERTIA,
    INVERSE_MASS,
    JOINT_COUNT,
    NET_LOAD,
    NONE,
    SPIN,
    START_VELOCITY,
    TUMBLE,
    WHOLE_LOAD,
    Slots,
)

KERNEL_OPTIONS = UNCHECKED

BEARABLE = 0.1  # metres a second; a body is as heavy as it must be for its load to add no more in a substep
RESTING_SPEED = 0.5  # metres a second; a faster body has only its own mass
TENSION_INERTIA = (
    4.0  # times h² and the moment of a joint's pull: the least inertia that a substep can follow
)


@inline_kernel
def _add_mass(slots: Slots, slot: int, share: float) -> None:
    """Give a body the mass of which its own is this share, and keep the forces on it."""
    data = slots.data
    data[slot, INVERSE_MASS] *= share
    put_matrix(data, slot, INVERSE_INERTIA, blend(NO_MATRIX, get_matrix(data, slot, INVERSE_INERTIA), share))
    put_matrix(data, slot, INERTIA, blend(NO_MATRIX, get_matrix(data, slot, INERTIA), 1.0 / share))
    put(data, slot, ACCELERATION, scale(get(data, slot, ACCELERATION), share))
    put(data, slot, ANGULAR_ACCELERATION, scale(get(data, slot, ANGULAR_ACCELERATION), share))


@entry
def steady_squeezed(
    slots: Slots, moving: Ints, links: IntRows, kept: Ints, earlier: FloatRows, parents: Ints
) -> None:
    """Make each resting body that was squeezed on the last tick heavier, up to the heaviest near it."""
    data, first, is_mixed = slots.data, 0.0, False
    for slot in moving:
        first = first if first > 0.0 else data[slot, INVERSE_MASS]
        is_mixed |= 0.0 < data[slot, INVERSE_MASS] != first
    if not is_mixed:
        return
    for slot in moving:
        parents[slot] = slot
        put(data, slot, NET_LOAD, ZERO)
        data[slot, WHOLE_LOAD] = data[slot, HEAVIEST] = 0.0
    for row in kept:
        a, b, before = links[row, A], links[row, B], links[row, EARLIER]
        if before != NONE and earlier[before, LOAD] > 0.0:
            for slot, load in ((a, -earlier[before, LOAD]), (b, earlier[before, LOAD])):
                if data[slot, INVERSE_MASS] > 0.0:
                    put(
                        data,
                        slot,
                        NET_LOAD,
                        add_scaled(get(data, slot, NET_LOAD), get(earlier, before, LAST_NORMAL), load),
                    )
                    data[slot, WHOLE_LOAD] += abs(load)
            if min(data[a, INVERSE_MASS], data[b, INVERSE_MASS]) > 0.0:
                join(parents, a, b)
    for slot in moving:
        if data[slot, INVERSE_MASS] > 0.0:
            root = root_of(parents, slot)
            data[root, HEAVIEST] = max(data[root, HEAVIEST], 1.0 / data[slot, INVERSE_MASS])
    for slot in moving:
        if slots.states[slot] == AWAKE:
            squeeze = 0.5 * (data[slot, WHOLE_LOAD] - length(get(data, slot, NET_LOAD)))
            rest = 1.0 - length(get(data, slot, START_VELOCITY)) / RESTING_SPEED
            times = (
                max(rest, 0.0)
                * min(squeeze / BEARABLE, data[root_of(parents, slot), HEAVIEST])
                * data[slot, INVERSE_MASS]
            )
            if times > 1.0 + 1e-9:
                _add_mass(slots, slot, 1.0 / times)


@entry
def steady_tensed(slots: Slots, joints: Joints, h: float) -> None:
    """Give more inertia to each body that its joints would swing past straight within a substep.

    It keeps its angular momentum, so that this takes energy and never gives any. A body on one joint
    cannot turn without moving, and needs none.
    """
    for joint in range(len(joints.links)):
        slots.data[joints.links[joint, 0], JOINT_COUNT] = slots.data[joints.links[joint, 1], JOINT_COUNT] = (
            0.0
        )
    for joint in range(len(joints.links)):
        for end in range(2):
            slots.data[joints.links[joint, end], JOINT_COUNT] += joints.links[joint, IS_ACTIVE]
    for joint in range(len(joints.links)):
        for end, arm in ((0, ARM_A), (1, ARM_B)):
            slot = joints.links[joint, end]
            if (
                joints.links[joint, IS_ACTIVE] == 0
                or slots.states[slot] != AWAKE
                or slots.data[slot, JOINT_COUNT] < 2.0
            ):
                continue
            own = get_matrix(slots.data, slot, INERTIA)
            moment = joints.data[joint, LAST_FORCE] * length(get(joints.data, joint, arm))
            lack = TENSION_INERTIA * h * h * moment - (own[0] + own[1] + own[2]) / 3.0
            if lack > 0.0:
                inertia = blend(own, (1.0, 1.0, 1.0, 0.0, 0.0, 0.0), lack)
                spin = apply(inverted(inertia), apply(own, get(slots.motion, slot, SPIN)))
                put_matrix(slots.data, slot, INERTIA, inertia)
                put_matrix(slots.data, slot, INVERSE_INERTIA, inverted(inertia))
                put(slots.data, slot, TUMBLE, ZERO)
                put(slots.motion, slot, SPIN, spin)
                put(slots.motion, slot, FREE_SPIN, spin)
