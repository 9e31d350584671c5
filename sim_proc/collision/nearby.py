"""Collects, once for a character's whole step, everything that the step could touch.

Bodies are the boxes that move: movers first, then characters. Characters are found through a grid
over the ground, which wraps around at its edges.
"""

from math import floor
from typing import NamedTuple

from protocol.kernel import FloatRows, IntRows, Ints, entry, inline_kernel, kernel
from sim_proc.collision.trace import END_PLANE, FIRST_PLANE, HIGH, LOW, Solids, box_overlaps, next_leaf
from sim_proc.collision.vectors import Triple, add, load, pad, save, subtract

GRID_SIDE = 64  # cells
NOBODY = -1
REMEMBERED, LOOK_AHEAD = 48, 0.75  # solids for each body, and metres beyond what was asked for
BODY = 2  # the third column of a nearby solid's link: its body, or NOBODY for the level


class Bodies(NamedTuple):
    boxes: FloatRows
    links: IntRows  # zeros: a body is a box, and has no other planes
    ids: Ints  # of the movers
    first_in_cell: Ints
    next_in_cell: Ints
    known: IntRows  # for each body, the level's solids in a box that it was lately in, ending in NOBODY
    known_within: FloatRows  # those boxes. They hold for any body, so they never go stale
    cell_size: float  # at least the widest character's width


@inline_kernel
def _cell(bodies: Bodies, body: int) -> int:
    """A character belongs to the cell that holds its low corner."""
    x = floor(bodies.boxes[body, LOW] / bodies.cell_size)
    z = floor(bodies.boxes[body, LOW + 2] / bodies.cell_size)
    return int(x % GRID_SIDE * GRID_SIDE + z % GRID_SIDE)


@inline_kernel
def put_down(bodies: Bodies, body: int, center: Triple, half: Triple) -> None:
    save(bodies.boxes, body, LOW, subtract(center, half))
    save(bodies.boxes, body, HIGH, add(center, half))
    cell = _cell(bodies, body)
    bodies.next_in_cell[body] = bodies.first_in_cell[cell]
    bodies.first_in_cell[cell] = body


@inline_kernel
def pick_up(bodies: Bodies, body: int) -> None:
    cell = _cell(bodies, body)
    other = bodies.first_in_cell[cell]
    if other == body:
        bodies.first_in_cell[cell] = bodies.next_in_cell[body]
        return
    while bodies.next_in_cell[other] != body:
        other = bodies.next_in_cell[other]
    bodies.next_in_cell[other] = bodies.next_in_cell[body]


@entry
def put_all_down(bodies: Bodies, first_body: int, feet: FloatRows, width: float, height: float) -> int:
    """Return the first row that is at no real place, or NOBODY."""
    half = width / 2, height / 2, width / 2
    for row in range(len(feet)):
        at = load(feet, row, 0)
        if not abs(at[0]) + abs(at[1]) + abs(at[2]) < 1e9:
            return row
        put_down(bodies, first_body + row, (at[0], at[1] + half[1], at[2]), half)
    return NOBODY


@inline_kernel
def _note(near: Solids, count: int, boxes: FloatRows, row: int, planes: tuple[int, int], body: int) -> int:
    for column in range(6):
        near.boxes[count, column] = boxes[row, column]
    near.links[count, FIRST_PLANE], near.links[count, END_PLANE] = planes
    near.links[count, BODY] = body
    return count + 1


@kernel
def _remember(level: Solids, bodies: Bodies, body: int, low: Triple, high: Triple) -> bool:
    """Note the level's solids within a box for later ticks. Return False if there are too many."""
    count, node = 0, next_leaf(level, 0, low, high)
    while node >= 0 and count < REMEMBERED - 1:
        bodies.known[body, count] = node
        count, node = count + 1, next_leaf(level, node + 1, low, high)
    bodies.known[body, count] = NOBODY
    save(bodies.known_within, body, LOW, low)
    save(bodies.known_within, body, HIGH, high if node < 0 else low)
    return node < 0


@inline_kernel
def _gather_level(level: Solids, bodies: Bodies, body: int, near: Solids, low: Triple, high: Triple) -> int:
    """From memory or from the tree, the same solids come in the same order."""
    inner, outer = (
        subtract(low, load(bodies.known_within, body, LOW)),
        subtract(load(bodies.known_within, body, HIGH), high),
    )
    known = min(inner[0], inner[1], inner[2], outer[0], outer[1], outer[2]) >= 0
    known = known or _remember(level, bodies, body, pad(low, -LOOK_AHEAD), pad(high, LOOK_AHEAD))
    count, place = 0, 0
    node = bodies.known[body, 0] if known else next_leaf(level, 0, low, high)
    while node >= 0:
        if box_overlaps(level.boxes, node, low, high):
            planes = level.links[node, FIRST_PLANE], level.links[node, END_PLANE]
            count = _note(near, count, level.boxes, node, planes, NOBODY)
        place += 1
        node = bodies.known[body, place] if known else next_leaf(level, node + 1, low, high)
    return count


@kernel
def gather(level: Solids, bodies: Bodies, body: int, near: Solids, low: Triple, high: Triple) -> int:
    """Copy into `near` all that overlaps the box, and return how many rows that took."""
    count = _gather_level(level, bodies, body, near, low, high)
    for mover in range(len(bodies.ids)):
        if box_overlaps(bodies.boxes, mover, low, high):
            count = _note(near, count, bodies.boxes, mover, (0, 0), mover)
    first_x, first_z = floor(low[0] / bodies.cell_size) - 1, floor(low[2] / bodies.cell_size) - 1
    end_x = min(floor(high[0] / bodies.cell_size) + 1, first_x + GRID_SIDE)
    end_z = min(floor(high[2] / bodies.cell_size) + 1, first_z + GRID_SIDE)
    for x in range(first_x, end_x):
        for z in range(first_z, end_z):
            other = bodies.first_in_cell[x % GRID_SIDE * GRID_SIDE + z % GRID_SIDE]
            while other != NOBODY:
                if box_overlaps(bodies.boxes, other, low, high):
                    count = _note(near, count, bodies.boxes, other, (0, 0), other)
                other = bodies.next_in_cell[other]
    return count
