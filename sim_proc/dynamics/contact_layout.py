"""How the contact solver's constraints are laid out: in blocks, with a lane for each manifold.

No two lanes of a block share a body that can move, so a loop over the lanes can do several at once. A block
is one row, in which each quantity takes LANES columns. Each lane's sums keep their order, so the bits are
those of plain Python.
"""

from typing import NamedTuple

import numpy as np

from protocol.kernels.decorators import FloatRows, IntRows, Ints, entry, inline_kernel
from sim_proc.collision.vectors import Triple
from sim_proc.dynamics.geometry.algebra import UNCHECKED, Symmetric
from sim_proc.dynamics.manifolds import PLACE, A, B
from sim_proc.dynamics.slots import INVERSE_MASS, Slots

KERNEL_OPTIONS = UNCHECKED

LANES = 16
COLORS = 62  # a manifold that fits none of these gets a block to itself

# The quantities of a lane. Its frame is two tangents and the normal, at the manifold's centre.
NORMAL, TANGENT, BITANGENT = 0, 3, 6
ARM_A, ARM_B = 9, 12  # from each centre of mass to the manifold's centre
INVERSE_MASS_A, INVERSE_MASS_B, INVERSE_INERTIA_A, INVERSE_INERTIA_B = 15, 16, 17, 23
RESPONSE = 29  # a matrix: how a push and two tilts change the speed of parting and the two rates of tilting
ACROSS, ALONG = 35, 39  # four each, one for each point: its place along the tangent and the bitangent
FIRST_GAP, GAP, POINT_MASS, POINT_IMPULSE = 43, 47, 51, 55  # four each
TOTAL = 59  # the push and the two tilts, summed over the substeps
SLIDE_MASS = 62  # a symmetric matrix of two rows: its diagonal, and then its corner
FRICTION, TWIST_RADIUS, ROLL_RADIUS = 65, 66, 67  # the radii include their coefficients
TWIST_MASS, ROLL_MASS = 68, 69
SLIDE_IMPULSE, TWIST_IMPULSE, ROLL_IMPULSE = 70, 72, 73  # two, one and two
BLOCK_MASS = 75  # for solving the four points together: the lower half of a matrix, row by row
POINT_RESPONSE = 85  # four: the inverses of the points' masses
QUANTITIES = 89

LANE_COUNT = 2 * LANES  # a column of `Blocks.slots`, after the lanes' slots A and their slots B
CACHE_LINE = 64  # bytes


class Blocks(NamedTuple):
    """The blocks of one tick, and scratch space for the motions of one block's bodies."""

    values: FloatRows
    slots: IntRows
    motions: FloatRows


def _aligned(rows: int, width: int) -> FloatRows:
    """Return an array that starts on a cache line, so that no vector of lanes lies across two lines."""
    room = np.empty(rows * width + CACHE_LINE // 8)
    first = -room.ctypes.data % CACHE_LINE // 8
    return room[first : first + rows * width].reshape(rows, width)


def new_blocks(count: int) -> Blocks:
    return Blocks(
        _aligned(count, QUANTITIES * LANES),
        np.empty((count, LANE_COUNT + 1), np.int64),
        _aligned(1, 24 * LANES),
    )


@inline_kernel
def read(values: FloatRows, block: int, quantity: int, lane: int) -> float:
    return values[block, quantity * LANES + lane]  # type: ignore[no-any-return]


@inline_kernel
def write(values: FloatRows, block: int, quantity: int, lane: int, value: float) -> None:
    values[block, quantity * LANES + lane] = value


@inline_kernel
def read_vector(values: FloatRows, block: int, quantity: int, lane: int) -> Triple:
    first = quantity * LANES + lane
    return values[block, first], values[block, first + LANES], values[block, first + 2 * LANES]


@inline_kernel
def write_vector(values: FloatRows, block: int, quantity: int, lane: int, vector: Triple) -> None:
    first = quantity * LANES + lane
    values[block, first], values[block, first + LANES], values[block, first + 2 * LANES] = vector


@inline_kernel
def read_matrix(values: FloatRows, block: int, quantity: int, lane: int) -> Symmetric:
    return read_vector(values, block, quantity, lane) + read_vector(values, block, quantity + 3, lane)


@inline_kernel
def write_matrix(values: FloatRows, block: int, quantity: int, lane: int, m: Symmetric) -> None:
    write_vector(values, block, quantity, lane, (m[0], m[1], m[2]))
    write_vector(values, block, quantity + 3, lane, (m[3], m[4], m[5]))


@inline_kernel
def lever_of(values: FloatRows, block: int, lane: int, point: int) -> Triple:
    """Return the push and the two tilts of a unit impulse at a point."""
    return 1.0, read(values, block, ALONG + point, lane), -read(values, block, ACROSS + point, lane)


@entry
def assign_lanes(slots: Slots, moving: Ints, links: IntRows, kept: Ints, masks: Ints, sizes: Ints) -> int:
    """Give each manifold the first colour that neither of its bodies has, and a lane.

    Return the number of blocks. The last colour gets the first blocks. So contacts with the level are solved
    last, and have the last word.
    """
    for slot in moving:
        masks[slot] = 0
    for color in range(COLORS + 1):
        sizes[color] = 0
    for row in kept:
        a, b = links[row, A], links[row, B]
        moves_a, moves_b = slots.data[a, INVERSE_MASS] > 0.0, slots.data[b, INVERSE_MASS] > 0.0
        taken, color = (masks[a] if moves_a else 0) | (masks[b] if moves_b else 0), 0
        while color < COLORS and taken >> color & 1:
            color += 1
        masks[a] |= 1 << color
        masks[b] |= 1 << color
        links[row, PLACE] = color
        sizes[color] += 1 if color < COLORS else LANES
    blocks = 0
    for color in range(COLORS, -1, -1):
        sizes[color], blocks = blocks * LANES, blocks + (sizes[color] + LANES - 1) // LANES
    for row in kept:
        color = links[row, PLACE]
        links[row, PLACE] = sizes[color]
        sizes[color] += 1 if color < COLORS else LANES
    return blocks
