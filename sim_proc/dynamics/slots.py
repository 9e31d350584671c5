"""Slots: one tick's working copy of everything that a body can meet, in the order of the entities' ids.

Slot 0 is the level. All that is here follows from the store, so making it anew changes no result.
"""

from typing import NamedTuple

import numpy as np

from protocol.kernels.decorators import Codes, Flags, FloatRows, Floats, IntRows, Ints, kernel
from sim_proc.dynamics.geometry.algebra import UNCHECKED
from sim_proc.dynamics.geometry.parts import PART_WIDTH

KERNEL_OPTIONS = UNCHECKED

LEVEL = 0
NONE = -1

# The states of a slot. An obstacle is whatever physics does not move, which includes a kinematic body.
ABSENT = 0  # an obstacle that is not solid
STILL = 1  # an obstacle that has not moved
SLEEPING = 2
WOKEN = 3  # a sleeping body that must be loaded again
MOVING = 4  # an obstacle
AWAKE = 5

# The columns of `Slots.info`.
FIRST_PART, END_PART, LAYER, BLOCKERS, ROLE, SHAPE, TELEPORTS = range(7)
FOOTING = 7  # of a character
INFO_WIDTH = 8
AIRBORNE, GROUNDED, ON_BODY = range(3)  # footings; see `footings.py`
OBSTACLE, BODY, CHARACTER = range(3)  # roles

# The columns of `Slots.data`. They hold for the start of the tick, and are along the world's axes.
CENTER = 0  # of mass
INVERSE_MASS = 3
INVERSE_INERTIA = 4
FRICTION = 10  # negative for what takes the friction of the body that touches it
RESTITUTION = 11
ROLLING = 12
SWING = 13  # how far its turning may take a point of its surface in this tick
MOVE = 14  # how far its centre would go in this tick
ACCELERATION = 17
ANGULAR_ACCELERATION = 20
DAMPING = 23  # linear, and then angular
START_VELOCITY = 25
START_SPIN = 28
TUMBLE = 31  # by how much the solver's spin differs from that; see `mean_spin`
INERTIA = 34
POS = 40  # for an obstacle, these two are where it will be at the end of the tick
ROTATION = 43
FACTORS = 47  # that scale an obstacle; for a character, its half size
REACH = 50  # from its centre to the farthest corner of its bounds
STILL_TIME = 51
NET_LOAD, WHOLE_LOAD, HEAVIEST = 52, 55, 56  # scratch for `steady_squeezed`
PIVOT, GAINED_SPEED, GAINED_SPIN = 52, 55, 56  # scratch for `widen_margins`
JOINT_COUNT = 52  # scratch for `steady_tensed`
AWAY = 52  # scratch for `disperse_crowds`
TRIAL = 52  # scratch for `solve_locks`: a velocity and a spin
OVERLAPS, SPEED_LIMIT = 58, 59  # see `overlaps.py`
RESTED_IN = 60  # the box in which a body slept, if it has just left it
CLIMB = 60  # how fast a character rises by walking up its ground
DATA_WIDTH = 66

# The columns of `Slots.motion`, which the solver changes.
VELOCITY, SPIN = 0, 3
SHIFT, TURN = 6, 9  # since the start of the tick
FREE_VELOCITY, FREE_SPIN = 12, 15  # as they would be without this substep's contacts
MOTION_WIDTH = 18

MARGIN = 0.02  # metres; parts that are nearer get a contact, which acts only if they would meet
SIDEWAYS = 0.7  # a contact whose normal has less of the vertical can knock a character, and is no footing
MAX_PUSH = 3.0  # metres a second at which bodies that overlap are parted
MAX_SPEED = 500.0  # metres a second
MAX_SPIN = 150.0  # radians a second


class Slots(NamedTuple):
    """The arrays that have a row for each slot, and the slots' parts in the world."""

    ids: Ints
    states: Codes
    stamps: Floats  # of a sleeping body when it was loaded, so that it need not be loaded again
    islands: Ints  # the island in which a body slept before this tick, or 0
    groups: Ints  # the root of what an entity is attached to, or 0; a group does not collide with itself
    is_in_tree: Flags  # whether the tree of resting slots has it, with its present box
    info: IntRows
    boxes: FloatRows  # around all of its way in this tick
    data: FloatRows
    motion: FloatRows
    parts: FloatRows


def new_slots(count: int, parts: int) -> Slots:
    data = np.zeros((count, DATA_WIDTH))
    data[LEVEL, FRICTION] = -1.0
    data[LEVEL, ROTATION + 3] = 1.0
    return Slots(
        ids=np.zeros(count, np.int64),
        states=np.zeros(count, np.int8),
        stamps=np.zeros(count),
        islands=np.zeros(count, np.int64),
        groups=np.zeros(count, np.int64),
        is_in_tree=np.zeros(count, bool),
        info=np.zeros((count, INFO_WIDTH), np.int64),
        boxes=np.zeros((count, 6)),
        data=data,
        motion=np.zeros((count, MOTION_WIDTH)),
        parts=np.zeros((parts, PART_WIDTH)),
    )


@kernel
def place_among(ids: Ints, count: int, wanted: int) -> int:
    """Return the index of the first of some sorted ids that is not less than `wanted`, or `count`."""
    low, high = 0, count
    while low < high:
        middle = (low + high) >> 1
        if ids[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def index_of(ids: Ints, count: int, wanted: int) -> int:
    """Return the index of an id among some sorted ones, or NONE."""
    place = place_among(ids, count, wanted)
    return place if place < count and ids[place] == wanted else NONE
