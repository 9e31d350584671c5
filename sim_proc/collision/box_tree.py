"""The broad phase for what moves: a bounding-volume tree over an array of boxes, quick to build and refit.

The nodes are in depth-first order, as the level's are. A node's first child follows it, and its SKIP is the
node after its last descendant. So a plain list of boxes is a tree too, of leaves alone.

A tree's shape depends on its past. No result may therefore depend on the order in which leaves are found.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from protocol.kernels.decorators import FloatRows, IntRows, Ints, entry, inline_kernel, kernel
from sim_proc.collision.trace import HIGH, LOW, box_overlaps, enters_bounds
from sim_proc.collision.vectors import Triple, add, load, subtract

SKIP, ROW = 0, 1  # columns of a node's link; ROW is that of a leaf's box
INNER = -1  # in place of a row
FEW_BOXES = 16  # up to so many are searched as a list
FEW_SEARCHES = 16  # so many searches of a list cost about as much as a tree does
LOOSEST = 1.5  # a tree is built anew once refitting has made its nodes so many times as large
PATH_MARGIN = 1e-3  # metres around a path, so that rounding hides no box from it


class BoxTree(NamedTuple):
    """The nodes of a tree."""

    boxes: FloatRows
    links: IntRows


NO_BOXES = BoxTree(np.empty((0, 6)), np.empty((0, 2), np.int64))


class BoxIndex:
    """Keeps a tree over some boxes that move. They are a list until a tree would repay its cost."""

    def __init__(self) -> None:
        self._list = self._tree = NO_BOXES
        self._boxes = NO_BOXES.boxes
        self._rows = range(0)
        self._searches = 0  # since the boxes last moved
        self._is_fitted = False
        self._built_size = 0.0

    def set_boxes(self, boxes: FloatRows, first: int, end: int) -> None:
        """Take some rows of an array as the boxes. Call it whenever one of them has moved."""
        if boxes is not self._boxes or self._rows != range(first, end):
            links = self._list.links
            if self._rows != range(first, end):
                links = np.arange(end - first, dtype=np.int64)[:, None] + (1, first)
                self._tree = NO_BOXES
            self._boxes, self._rows = boxes, range(first, end)
            self._list = BoxTree(boxes[first:end], links)
        self._searches = 0
        self._is_fitted = False

    def tree(self, searches: int) -> BoxTree:
        """Return the tree in which to make so many searches."""
        self._searches += searches
        if self._searches <= FEW_SEARCHES or len(self._rows) <= FEW_BOXES:
            return self._list
        if not self._is_fitted:
            if self._tree is NO_BOXES or refit(self._tree, self._boxes) > LOOSEST * self._built_size:
                self._build()
            self._is_fitted = True
        return self._tree

    def _build(self) -> None:
        nodes = 2 * len(self._rows) - 1
        self._tree = BoxTree(np.empty((nodes, 6)), np.empty((nodes, 2), np.int64))
        self._built_size = rebuild(self._tree, self._boxes, self._list.links[:, ROW].copy())


@kernel
def _split(boxes: FloatRows, rows: Ints, first: int, end: int) -> int:
    """Part some rows at the middle of their centres' longest extent. Return how many come first."""
    low, high = (inf, inf, inf), (-inf, -inf, -inf)
    for place in range(first, end):
        x, y, z = add(load(boxes, rows[place], LOW), load(boxes, rows[place], HIGH))  # its centre, doubled
        low = min(low[0], x), min(low[1], y), min(low[2], z)
        high = max(high[0], x), max(high[1], y), max(high[2], z)
    x, y, z = subtract(high, low)
    axis = 0 if x >= max(y, z) else 1 if y >= z else 2
    middle, cut = (low[axis] + high[axis]) / 2, first
    for place in range(first, end):  # with no branch, which would be guessed wrong half of the time
        row = rows[place]
        rows[place], rows[cut] = rows[cut], row
        cut += int(boxes[row, LOW + axis] + boxes[row, HIGH + axis] < middle)
    return cut - first if first < cut < end else (end - first) // 2


@kernel
def _fit(tree: BoxTree, count: int, boxes: FloatRows) -> float:
    """Fit the first `count` nodes around their leaves' boxes, and return the sum of their extents."""
    nodes, links = tree
    total = 0.0
    for node in range(count - 1, -1, -1):
        row = links[node, ROW]
        if row == INNER:
            second = links[node + 1, SKIP]
            for axis in range(3):
                nodes[node, LOW + axis] = min(nodes[node + 1, LOW + axis], nodes[second, LOW + axis])
                nodes[node, HIGH + axis] = max(nodes[node + 1, HIGH + axis], nodes[second, HIGH + axis])
        else:
            for column in range(6):
                nodes[node, column] = boxes[row, column]
        x, y, z = subtract(load(nodes, node, HIGH), load(nodes, node, LOW))
        total += x + y + z
    return total


@kernel
def build(tree: BoxTree, boxes: FloatRows, rows: Ints, count: int) -> float:
    """Build a tree over the first `count` of some rows of boxes, and return the sum of its nodes' extents.

    A subtree of n leaves has 2n - 1 nodes. So the root's SKIP is their number, which is 0 for no boxes.
    """
    links, first = tree.links, 0
    links[0, SKIP] = max(2 * count - 1, 0)
    for node in range(links[0, SKIP]):
        leaves = (links[node, SKIP] - node + 1) // 2
        if leaves == 1:
            links[node, ROW] = rows[first]
            first += 1
        else:
            second = node + 2 * (1 if leaves == 2 else _split(boxes, rows, first, first + leaves))
            links[node, ROW] = INNER
            links[node + 1, SKIP], links[second, SKIP] = second, links[node, SKIP]
    return _fit(tree, links[0, SKIP], boxes)


@entry
def rebuild(tree: BoxTree, boxes: FloatRows, rows: Ints) -> float:
    return build(tree, boxes, rows, len(rows))


@entry
def refit(tree: BoxTree, boxes: FloatRows) -> float:
    return _fit(tree, len(tree.links), boxes)


@inline_kernel
def next_in_box(tree: BoxTree, node: int, low: Triple, high: Triple) -> int:
    """Return the first leaf from `node` on that overlaps a box, or -1."""
    while node < len(tree.links):
        if not box_overlaps(tree.boxes, node, low, high):
            node = tree.links[node, SKIP]
        elif tree.links[node, ROW] == INNER:
            node += 1
        else:
            return node
    return -1


@kernel
def next_on_path(tree: BoxTree, node: int, ahead: Triple, behind: Triple, inverse: Triple, by: float) -> int:
    """Return the first leaf from `node` on that a box's path enters by the fraction `by`, or -1.

    The path is given as for `enters_bounds`.
    """
    while node < len(tree.links):
        if enters_bounds(tree.boxes, node, ahead, behind, inverse) > min(by, 1.0):
            node = tree.links[node, SKIP]
        elif tree.links[node, ROW] == INNER:
            node += 1
        else:
            return node
    return -1


@kernel
def find_in_box(tree: BoxTree, low: Triple, high: Triple, rows: Ints) -> int:
    """Write into `rows`, in order, those whose boxes overlap a box. Return how many there are."""
    count = 0
    node = next_in_box(tree, 0, low, high)
    while node >= 0:
        rows[count] = tree.links[node, ROW]
        count += 1
        node = next_in_box(tree, node + 1, low, high)
    stride = count
    while stride > 1:  # Shell's sort
        stride = stride // 3 + 1
        for place in range(stride, count):
            row, free = rows[place], place
            while free >= stride and rows[free - stride] > row:
                rows[free] = rows[free - stride]
                free -= stride
            rows[free] = row
    return count
