"""Builds a bounding-volume tree quickly, for boxes that move. Each node is split at the middle of its longest side."""

from math import inf
from typing import NamedTuple

import numpy as np

from protocol.kernels.decorators import FloatRows, IntRows, Ints, inline_kernel, kernel
from sim_proc.collision.vectors import Triple, add, subtract
from sim_proc.dynamics.geometry.algebra import UNCHECKED, get, highest, lowest, put

KERNEL_OPTIONS = UNCHECKED

SKIP, ITEM, START = 0, 1, 2  # columns of a link: the node after its descendants, a leaf's box, and scratch
INNER = -1


class BoxTree(NamedTuple):
    """A tree in depth-first order. One of n boxes has 2n - 1 nodes."""

    boxes: FloatRows
    links: IntRows


def new_tree(items: int) -> BoxTree:
    return BoxTree(np.empty((2 * items, 6)), np.empty((2 * items, 3), np.int64))


@inline_kernel
def overlaps(boxes: FloatRows, row: int, low: Triple, high: Triple) -> bool:
    bottom, top = get(boxes, row, 0), get(boxes, row, 3)
    below = (bottom[0] <= high[0]) & (bottom[1] <= high[1]) & (bottom[2] <= high[2])
    return below & (top[0] >= low[0]) & (top[1] >= low[1]) & (top[2] >= low[2])


@inline_kernel
def _partition(boxes: FloatRows, items: Ints, start: int, end: int) -> int:
    """Put the items of the lower half of a range first, and return where the others begin."""
    low, high = (inf, inf, inf), (-inf, -inf, -inf)
    for place in range(start, end):
        center = add(get(boxes, items[place], 0), get(boxes, items[place], 3))  # doubled
        low, high = lowest(low, center), highest(high, center)
    x, y, z = subtract(high, low)
    axis = 0 if x >= max(y, z) else 1 if y >= z else 2
    middle, cut = 0.5 * (low[axis] + high[axis]), start
    for place in range(start, end):  # with no branch, which would be guessed wrong half of the time
        item = items[place]
        items[place] = items[cut]
        items[cut] = item
        cut += int(boxes[item, axis] + boxes[item, axis + 3] < middle)
    return cut if start < cut < end else (start + end) // 2


@kernel
def build(tree: BoxTree, boxes: FloatRows, items: Ints, count: int) -> int:
    """Build a tree over the boxes whose rows are the first `count` of `items`. Return its number of nodes."""
    nodes, links = max(0, 2 * count - 1), tree.links
    links[0, SKIP], links[0, START] = nodes, 0
    for node in range(nodes):
        start = links[node, START]
        end = start + (links[node, SKIP] - node + 1) // 2
        if end - start == 1:
            links[node, ITEM] = items[start]
            continue
        cut = start + 1 if end - start == 2 else _partition(boxes, items, start, end)
        right = node + 2 * (cut - start)
        links[node, ITEM] = INNER
        links[node + 1, SKIP], links[node + 1, START] = right, start
        links[right, SKIP], links[right, START] = links[node, SKIP], cut
    for node in range(nodes - 1, -1, -1):
        item = links[node, ITEM]
        if item == INNER:
            right = links[node + 1, SKIP]
            put(tree.boxes, node, 0, lowest(get(tree.boxes, node + 1, 0), get(tree.boxes, right, 0)))
            put(tree.boxes, node, 3, highest(get(tree.boxes, node + 1, 3), get(tree.boxes, right, 3)))
        else:
            put(tree.boxes, node, 0, get(boxes, item, 0))
            put(tree.boxes, node, 3, get(boxes, item, 3))
    return nodes
