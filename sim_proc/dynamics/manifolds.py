"""Manifolds: the points at which two parts touch, and what is remembered of them for the next tick.

What is remembered is the resultant of a manifold's impulses, and where it acts. So it can be shared out anew
among whatever points the next tick finds, and no point needs a name.
"""

from typing import NamedTuple

import numpy as np

from protocol.kernels.decorators import FloatRows, IntRows, Ints, entry
from sim_proc.dynamics.geometry.algebra import UNCHECKED
from sim_proc.dynamics.slots import FIRST_PART, NONE, Slots

KERNEL_OPTIONS = UNCHECKED

# The columns of `Manifolds.links`.
A, B = 0, 1  # slots; A is the lower
PART_A, PART_B = 2, 3  # rows of the slots' parts, or for the level a row of its tree
COUNT = 4  # of points
EARLIER = 5  # its row among those that are remembered, or NONE
WAS_TOUCHING = 6  # whether any parts of these two touched on the last tick
PLACE = 7  # its block times LANES, plus its lane

# The columns of `Manifolds.shapes`.
NORMAL = 0  # from A to B
ADVANCE = 3  # how far B was moved to where it would meet A, before the points were found
POINTS = 6  # each is a point of B, and its gap there
RADIUS = 22  # of the rounder part, for rolling
# For `seams.py`: the plane of A that B is on, B's gap to it or infinity, and whether it is one of A's faces.
PLANE, CLEARANCE, IS_FACE = 23, 27, 28
SHAPES_WIDTH = 29

# The columns of what is remembered: first of its keys, and then of its values.
ID_A, ID_B, PARTS, TOUCH = range(4)
APART, BEGAN, GOES_ON = range(3)  # what TOUCH can be
LOAD = 0  # the normal impulse of one substep
PRESSURE = 1  # where that acts, from the manifold's centre
SLIDE, TWIST, ROLL = 4, 7, 8  # the impulses of friction
LAST_NORMAL, POINT = 11, 14
IMPULSE = 17  # along the normal, over the whole tick
VALUES_WIDTH = 18


class Manifolds(NamedTuple):
    """One tick's manifolds, in the order of A, B, B's part and A's part."""

    links: IntRows
    shapes: FloatRows


class Remembered(NamedTuple):
    """The manifolds as the store keeps them, in the same order."""

    keys: IntRows
    values: FloatRows


def new_manifolds(count: int) -> Manifolds:
    return Manifolds(np.empty((count, PLACE + 1), np.int64), np.empty((count, SHAPES_WIDTH)))


@entry
def match_manifolds(
    slots: Slots, manifolds: Manifolds, count: int, earlier: IntRows, keys: IntRows, kept: Ints
) -> int:
    """List the manifolds that have points, write their keys, and find each among the `earlier` keys.

    Return their number.
    """
    links, found, row, end = manifolds.links, 0, 0, 0
    last_a, last_b, was_touching = NONE, NONE, False
    for manifold in range(count):
        if links[manifold, COUNT] == 0:
            continue
        a, b = links[manifold, A], links[manifold, B]
        id_a, id_b = slots.ids[a], slots.ids[b]
        parts = (
            (links[manifold, PART_B] - slots.info[b, FIRST_PART] << 32)
            + links[manifold, PART_A]
            - slots.info[a, FIRST_PART]
        )
        if a != last_a or b != last_b:
            while row < len(earlier) and (
                earlier[row, ID_A] < id_a or (earlier[row, ID_A] == id_a and earlier[row, ID_B] < id_b)
            ):
                row += 1
            last_a, last_b, was_touching, end = a, b, False, row
            while end < len(earlier) and earlier[end, ID_A] == id_a and earlier[end, ID_B] == id_b:
                was_touching |= earlier[end, TOUCH] != APART
                end += 1
        while row < end and earlier[row, PARTS] < parts:
            row += 1
        links[manifold, EARLIER] = row if row < end and earlier[row, PARTS] == parts else NONE
        links[manifold, WAS_TOUCHING] = int(was_touching)
        keys[found, ID_A], keys[found, ID_B], keys[found, PARTS] = id_a, id_b, parts
        kept[found] = manifold
        found += 1
    return found
