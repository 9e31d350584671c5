"""Casts rays and swept boxes against the level and the bodies in it, many in one call."""

from math import inf, sqrt
from typing import NamedTuple

from protocol.kernels.decorators import Flags, FloatRows, Floats, Ints, entry, inline_kernel, kernel
from sim_proc.collision.trace import (
    HIGH,
    LAYERS,
    LOW,
    MISS,
    SKIP,
    Solids,
    penetration,
    push_from_level,
    sweep,
)
from sim_proc.collision.vectors import ZERO, Triple, add, dot, load, save, scale, subtract

LEVEL = -1  # in place of a body's index
RAY_RADIUS = 1e-9  # or a ray would slip through the seam between two solids
HUGE_INVERSE = 1e200  # stands for 1 / 0, and is small enough to multiply by a distance


class Hits(NamedTuple):
    """The output of `cast`: one row for each ray."""

    distances: Floats  # infinite for a miss
    normals: FloatRows
    bodies: Ints  # the row of the body that was hit, or LEVEL
    leaves: Ints  # the row of the level's tree that was hit, if no body was


class Probe(NamedTuple):
    """The box that is cast, by its half extents, and the mask of the layers that it meets."""

    x: float
    y: float
    z: float
    layers: int


@inline_kernel
def enters_bounds(boxes: FloatRows, node: int, ahead: Triple, behind: Triple, inverse: Triple) -> float:
    """Return the fraction of a box's path at which it enters a node's bounds, or MISS.

    This is the slab test. `ahead` and `behind` are the box's high and low corners at the start, and `inverse`
    is 1 / move on each axis. On each axis the box overlaps the bounds for one interval of the path, and it
    meets the node where all three intervals overlap.
    """
    enter, leave = 0.0, 1.0
    for axis in range(3):
        one = (boxes[node, LOW + axis] - ahead[axis]) * inverse[axis]
        other = (boxes[node, HIGH + axis] - behind[axis]) * inverse[axis]
        enter, leave = max(enter, min(one, other)), min(leave, max(one, other))
    return enter if enter <= leave else MISS


@kernel
def invert(x: float) -> float:
    """Return 1 / x, or a huge finite number if x is about 0."""
    return 1 / x if abs(x) * HUGE_INVERSE > 1 else HUGE_INVERSE


@kernel
def _cast_level(
    level: Solids, start: Triple, move: Triple, half: Triple, layers: int, stack: Ints, entries: Floats
) -> tuple[float, Triple, int]:
    """Return the fraction of `move` at which a box first meets the level, or MISS, the normal and the leaf.

    It walks the tree nearer child first, so that an early hit prunes most of it. `stack` and `entries` are
    scratch space for the farther children, and the fractions at which the path enters them.
    """
    boxes, links, _ = level
    ahead, behind = add(start, half), subtract(start, half)
    inverse = invert(move[0]), invert(move[1]), invert(move[2])
    nearest, normal, leaf = MISS, ZERO, 0
    stack[0], entries[0] = 0, 0.0
    depth = min(1, len(boxes))
    while depth > 0:
        depth -= 1
        node, enter = stack[depth], entries[depth]
        while enter < nearest:
            if links[node, SKIP] == node + 1:
                fraction, facing = sweep(level, node, start, move, half)
                if fraction < nearest and links[node, LAYERS] & layers != 0:
                    nearest, normal, leaf = fraction, facing, node
                break
            node, far = node + 1, links[node + 1, SKIP]  # its two children
            enter = enters_bounds(boxes, node, ahead, behind, inverse)
            far_enter = enters_bounds(boxes, far, ahead, behind, inverse)
            if far_enter < enter:
                node, enter, far, far_enter = far, far_enter, node, enter
            if far_enter < nearest:
                stack[depth], entries[depth] = far, far_enter
                depth += 1
    return nearest, normal, leaf


@entry
def cast(
    level: Solids,
    bodies: Solids,
    origins: FloatRows,
    directions: FloatRows,
    reach: float,
    probe: Probe,
    hits: Hits,
    stack: Ints,
    entries: Floats,
) -> None:
    """Sweep the probe for `reach` metres from each origin."""
    half = probe.x + RAY_RADIUS, probe.y + RAY_RADIUS, probe.z + RAY_RADIUS
    for ray in range(len(origins)):
        start, direction = load(origins, ray, 0), load(directions, ray, 0)
        length = sqrt(dot(direction, direction))
        if not (0 < length < inf and dot(start, start) < inf):
            raise ValueError("a ray needs a finite origin, and a finite direction that is not zero")
        move = scale(direction, reach / length)
        nearest, normal, leaf = _cast_level(level, start, move, half, probe.layers, stack, entries)
        hits.bodies[ray], hits.leaves[ray] = LEVEL, leaf
        for body in range(len(bodies.boxes)):
            if bodies.links[body, LAYERS] & probe.layers != 0:
                fraction, facing = sweep(bodies, body, start, move, half)
                if fraction < nearest:
                    nearest, normal, hits.bodies[ray] = fraction, facing, body
        hits.distances[ray] = nearest * reach + RAY_RADIUS if nearest < MISS else inf
        save(hits.normals, ray, 0, normal)


@entry
def overlap(level: Solids, bodies: Solids, centers: FloatRows, probe: Probe, met: Flags) -> None:
    """Set `met` for each centre at which the probe overlaps the level or a body."""
    half = probe.x, probe.y, probe.z
    for row in range(len(centers)):
        center = load(centers, row, 0)
        if not dot(center, center) < inf:
            raise ValueError("an overlap needs a finite centre")
        met[row] = push_from_level(level, center, half, 0.0, probe.layers) != ZERO
        for body in range(len(bodies.boxes)):
            if (
                bodies.links[body, LAYERS] & probe.layers != 0
                and penetration(bodies, body, center, half)[0] > 0
            ):
                met[row] = True
