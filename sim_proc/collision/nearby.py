"""The broad phase: collects, once for a character's whole step, everything that the step could touch.

Bodies are the solids that move: the pieces of movers and of shapes first, then characters. Pieces are found
through a tree. Characters move one after another, so they are found through a grid over the ground, which is
cheaper to change and wraps around at its edges.
"""

from math import floor
from typing import NamedTuple

from protocol.kernels.decorators import FloatRows, IntRows, Ints, SmallInts, entry, inline_kernel, kernel
from sim_proc.collision.box_tree import ROW, BoxTree, next_in_box
from sim_proc.collision.trace import (
    END_PLANE,
    FIRST_PLANE,
    HIGH,
    LAYERS,
    LOW,
    Solids,
    box_overlaps,
    next_leaf,
)
from sim_proc.collision.vectors import Triple, add, load, pad, save, subtract

GRID_SIDE = 128  # cells
NOBODY = -1
CACHED_SOLIDS = 48  # the level's solids that are cached for each body
CACHE_MARGIN = 0.75  # metres beyond what was asked for, so that the cache serves the next ticks too
BODY = 2  # the third column of a nearby solid's link: its body, or NOBODY for the level
# Further columns of a piece's link.
HOLDER = 4  # the character that it is attached to, as a body, or NOBODY
PASSES = 5  # the layers of the characters that it does not block
BY_ID = 6  # down this column, the pieces are listed in the order of their owners' ids
LINK_WIDTH = 7


class Bodies(NamedTuple):
    """The solids that move, and the grid and caches by which those near a place are found."""

    boxes: FloatRows
    links: IntRows
    ids: Ints  # of the entity that each piece belongs to
    tree: BoxTree  # over the pieces
    first_in_cell: SmallInts  # the head of each cell's linked list of characters
    next_in_cell: Ints  # for each character, the next in its cell's list
    cached_solids: IntRows  # for each body, the level's solids in a box that it was lately in, then NOBODY
    cached_bounds: FloatRows  # those boxes. They hold for any body, so they never go stale
    cell_size: float  # at least the widest character's width


@inline_kernel
def _cell(bodies: Bodies, body: int) -> int:
    """Return a character's cell, which is the one that holds the low corner of its box."""
    x = floor(bodies.boxes[body, LOW] / bodies.cell_size)
    z = floor(bodies.boxes[body, LOW + 2] / bodies.cell_size)
    return int(x % GRID_SIDE * GRID_SIDE + z % GRID_SIDE)


@inline_kernel
def _add_to_cell(bodies: Bodies, body: int) -> None:
    cell = _cell(bodies, body)
    bodies.next_in_cell[body] = bodies.first_in_cell[cell]
    bodies.first_in_cell[cell] = body


@inline_kernel
def place_in_grid(bodies: Bodies, body: int, center: Triple, half: Triple) -> None:
    """Give a character its new box, and put it back in the grid."""
    save(bodies.boxes, body, LOW, subtract(center, half))
    save(bodies.boxes, body, HIGH, add(center, half))
    _add_to_cell(bodies, body)


@inline_kernel
def remove_from_grid(bodies: Bodies, body: int) -> None:
    """Take a character out of the grid, so that it does not meet itself while it moves."""
    cell = _cell(bodies, body)
    other = bodies.first_in_cell[cell]
    if other == body:
        bodies.first_in_cell[cell] = bodies.next_in_cell[body]
        return
    while bodies.next_in_cell[other] != body:
        other = bodies.next_in_cell[other]
    bodies.next_in_cell[other] = bodies.next_in_cell[body]


@entry
def fill_grid(bodies: Bodies, end: int) -> None:
    """Enter the characters up to row `end` in an empty grid."""
    for body in range(len(bodies.ids), end):
        _add_to_cell(bodies, body)


@inline_kernel
def piece_of(bodies: Bodies, owner: int) -> int:
    """Return the first piece of the entity with this id, or NOBODY."""
    if owner == 0:
        return NOBODY
    first, end = 0, len(bodies.ids)
    while first < end:
        middle = (first + end) // 2
        if bodies.ids[bodies.links[middle, BY_ID]] < owner:
            first = middle + 1
        else:
            end = middle
    if first == len(bodies.ids) or bodies.ids[bodies.links[first, BY_ID]] != owner:
        return NOBODY
    return int(bodies.links[first, BY_ID])


@inline_kernel
def blocks(bodies: Bodies, piece: int, body: int, layers: int) -> bool:
    """Return whether a piece blocks a character, which these layers block."""
    links = bodies.links
    passes = links[piece, HOLDER] == body or links[piece, PASSES] & links[body, LAYERS] != 0
    return bool(links[piece, LAYERS] & layers != 0 and not passes)


@inline_kernel
def cells_under(bodies: Bodies, low: float, high: float) -> tuple[int, int]:
    """Return the range of cells on one axis whose characters may reach between two points."""
    first = floor(low / bodies.cell_size) - 1
    return first, min(floor(high / bodies.cell_size) + 1, first + GRID_SIDE)


@inline_kernel
def _copy_solid(near: Solids, count: int, boxes: FloatRows, links: IntRows, row: int, body: int) -> int:
    """Copy one solid to row `count` of `near`, and return the new count."""
    for column in range(6):
        near.boxes[count, column] = boxes[row, column]
    near.links[count, FIRST_PLANE] = links[row, FIRST_PLANE]
    near.links[count, END_PLANE] = links[row, END_PLANE]
    near.links[count, BODY] = body
    return count + 1


@kernel
def _cache_solids(level: Solids, bodies: Bodies, body: int, low: Triple, high: Triple) -> bool:
    """Cache the level's solids within a box, for later ticks. Return False if there are too many."""
    count = 0
    node = next_leaf(level, 0, low, high)
    while node >= 0 and count < CACHED_SOLIDS - 1:
        bodies.cached_solids[body, count] = node
        count += 1
        node = next_leaf(level, node + 1, low, high)
    bodies.cached_solids[body, count] = NOBODY
    save(bodies.cached_bounds, body, LOW, low)
    save(bodies.cached_bounds, body, HIGH, high if node < 0 else low)
    return node < 0


@inline_kernel
def _gather_level(
    level: Solids, bodies: Bodies, body: int, near: Solids, low: Triple, high: Triple, layers: int
) -> int:
    """Copy the level's solids that overlap a box into `near`, and return how many there are.

    The same solids come in the same order from the cache as from the tree, so the cache changes no result.
    """
    inner = subtract(low, load(bodies.cached_bounds, body, LOW))
    outer = subtract(load(bodies.cached_bounds, body, HIGH), high)
    cached = min(inner[0], inner[1], inner[2], outer[0], outer[1], outer[2]) >= 0
    cached = cached or _cache_solids(level, bodies, body, pad(low, -CACHE_MARGIN), pad(high, CACHE_MARGIN))
    count = place = 0
    node = bodies.cached_solids[body, 0] if cached else next_leaf(level, 0, low, high)
    while node >= 0:
        if box_overlaps(level.boxes, node, low, high) and level.links[node, LAYERS] & layers != 0:
            count = _copy_solid(near, count, level.boxes, level.links, node, NOBODY)
        place += 1
        node = bodies.cached_solids[body, place] if cached else next_leaf(level, node + 1, low, high)
    return count


@inline_kernel
def _gather_pieces(
    bodies: Bodies, body: int, near: Solids, first: int, low: Triple, high: Triple, layers: int
) -> int:
    """Copy the pieces that overlap a box into `near` from row `first` on, in order. Return the new count."""
    count = first
    node = next_in_box(bodies.tree, 0, low, high)
    while node >= 0:
        piece = bodies.tree.links[node, ROW]
        if blocks(bodies, piece, body, layers):
            place = count
            while place > first and near.links[place - 1, BODY] > piece:
                near.links[place, BODY] = near.links[place - 1, BODY]
                place -= 1
            near.links[place, BODY] = piece
            count += 1
        node = next_in_box(bodies.tree, node + 1, low, high)
    for row in range(first, count):
        _copy_solid(near, row, bodies.boxes, bodies.links, near.links[row, BODY], near.links[row, BODY])
    return count


@kernel
def gather(
    level: Solids, bodies: Bodies, body: int, near: Solids, low: Triple, high: Triple, layers: int
) -> int:
    """Copy into `near` each solid on these layers that overlaps a box, and return how many there are.

    The level's come first, then the pieces, and the characters last.
    """
    count = _gather_level(level, bodies, body, near, low, high, layers)
    first_x, end_x = cells_under(bodies, low[0], high[0])
    first_z, end_z = cells_under(bodies, low[2], high[2])
    count = _gather_pieces(bodies, body, near, count, low, high, layers)
    for x in range(first_x, end_x):
        for z in range(first_z, end_z):
            other = bodies.first_in_cell[x % GRID_SIDE * GRID_SIDE + z % GRID_SIDE]
            while other != NOBODY:
                if box_overlaps(bodies.boxes, other, low, high) and bodies.links[other, LAYERS] & layers != 0:
                    count = _copy_solid(near, count, bodies.boxes, bodies.links, other, other)
                other = bodies.next_in_cell[other]
    return count
