"""Builds the bounding-volume tree, by the surface-area heuristic (MacDonald and Booth, 1990)."""

import numpy as np

from sim_proc.collision.hulls import Hulls, Indices
from sim_proc.collision.trace import END_PLANE, FIRST_PLANE, HIGH, SKIP, Solids
from sim_proc.maths.functions import Array

EVEN_SPLITS_BELOW = 40  # from this depth on a node is halved, which bounds the depth
MAX_DEPTH = EVEN_SPLITS_BELOW + 24
_FLIP = np.repeat([-1.0, 1.0], 3)  # with its low corner negated, a union of boxes is one maximum


def build_tree(hulls: Hulls, members: Indices) -> tuple[Solids, Indices]:
    """Also returns the hull of each node that is a leaf, and -1 for the others."""
    nodes = max(0, 2 * len(members) - 1)
    boxes, links = np.empty((nodes, 6)), np.zeros((nodes, 3), np.int64)
    leaves = np.full(nodes, -1)
    flipped, centers = hulls.boxes * _FLIP, np.zeros((3, len(hulls.boxes)))
    centers[:, members] = (hulls.boxes[members, :HIGH] + hulls.boxes[members, HIGH:]).T
    pending = [(0, 0, members)] if nodes else []
    while pending:
        node, depth, group = pending.pop()
        links[node, SKIP] = node + 2 * len(group) - 1
        if len(group) == 1:
            boxes[node], leaves[node] = flipped[group[0]], group[0]
            links[node, FIRST_PLANE : END_PLANE + 1] = hulls.plane_starts[group[0] : group[0] + 2]
            continue
        boxes[node] = flipped[group].max(axis=0)
        group, cut = _split(group, flipped, centers, evenly=depth >= EVEN_SPLITS_BELOW)
        pending += [(node + 1, depth + 1, group[:cut]), (node + 2 * cut, depth + 1, group[cut:])]
    return Solids(boxes * _FLIP + 0.0, links, hulls.planes), leaves


def _split(group: Indices, flipped: Array, centers: Array, evenly: bool) -> tuple[Indices, int]:
    """Return the group sorted along the best axis, and how many go to the first child."""
    if len(group) == 2 or evenly:
        return group, len(group) // 2
    orders = group[np.argsort(centers[:, group], axis=1, kind="stable")]
    counts = np.arange(1, len(group))
    from_each_end = np.maximum.accumulate(flipped[np.stack((orders[:, :-1], orders[:, :0:-1]))], axis=2)
    x, y, z = np.moveaxis(from_each_end[..., :HIGH] + from_each_end[..., HIGH:], -1, 0)
    costs = (x * y + y * z + z * x) * counts
    axis, place = divmod(int(np.argmin(costs[0] + costs[1, :, ::-1])), len(counts))
    return orders[axis], place + 1
