"""Casts rays and swept boxes against the level and the bodies in it, one or many in a call."""

from math import inf, sqrt
from typing import NamedTuple

from protocol.kernels.decorators import Flags, FloatRows, Floats, Ints, entry, inline_kernel, kernel
from sim_proc.collision.box_tree import PATH_MARGIN, ROW, BoxTree, next_in_box, next_on_path
from sim_proc.collision.trace import (
    LAYERS,
    MISS,
    SKIP,
    Solids,
    enters_bounds,
    invert,
    penetration,
    push_from_level,
    sweep,
)
from sim_proc.collision.vectors import ZERO, Triple, add, dot, load, pad, save, scale, subtract

LEVEL, SHAPE = -1, -2  # in place of a body's index
RAY_RADIUS = 1e-9  # or a ray would slip through the seam between two solids


class Hits(NamedTuple):
    """The output of `cast`: one row for each ray."""

    distances: Floats  # infinite for a miss
    normals: FloatRows
    bodies: Ints  # the row of the body that was hit, or LEVEL, or SHAPE for an entity with a shape
    leaves: Ints  # for LEVEL the row of its tree that was hit, and for SHAPE the entity's id


class Moving(NamedTuple):
    """The bodies, and the trees by which the movers' pieces and the characters among them are found."""

    solids: Solids
    pieces: BoxTree
    characters: BoxTree


class Probe(NamedTuple):
    """The box that is cast, by its half extents, and the mask of the layers that it meets."""

    x: float
    y: float
    z: float
    layers: int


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


@kernel
def _cast_bodies(
    bodies: Solids, tree: BoxTree, start: Triple, move: Triple, half: Triple, layers: int, nearest: float
) -> tuple[float, Triple, int]:
    """Return the fraction, the normal and the row of the first body that a box meets before `nearest`.

    The row is LEVEL if there is none. Of bodies that are equally near, the lowest row counts.
    """
    ahead, behind = add(start, pad(half, PATH_MARGIN)), subtract(start, pad(half, PATH_MARGIN))
    inverse = invert(move[0]), invert(move[1]), invert(move[2])
    normal, found = ZERO, LEVEL
    node = next_on_path(tree, 0, ahead, behind, inverse, nearest)
    while node >= 0:
        body = tree.links[node, ROW]
        if bodies.links[body, LAYERS] & layers != 0:
            fraction, facing = sweep(bodies, body, start, move, half)
            if fraction < nearest or (fraction == nearest and body < found):
                nearest, normal, found = fraction, facing, body
        node = next_on_path(tree, node + 1, ahead, behind, inverse, nearest)
    return nearest, normal, found


@kernel
def _is_in_a_body(bodies: Solids, tree: BoxTree, center: Triple, half: Triple, layers: int) -> bool:
    low, high = subtract(center, pad(half, PATH_MARGIN)), add(center, pad(half, PATH_MARGIN))
    node = next_in_box(tree, 0, low, high)
    while node >= 0:
        body = tree.links[node, ROW]
        if bodies.links[body, LAYERS] & layers != 0 and penetration(bodies, body, center, half)[0] > 0:
            return True
        node = next_in_box(tree, node + 1, low, high)
    return False


@inline_kernel
def first_hit(
    level: Solids,
    bodies: Moving,
    start: Triple,
    direction: Triple,
    reach: float,
    half: Triple,
    layers: int,
    stack: Ints,
    entries: Floats,
) -> tuple[float, Triple, int, int]:
    """Sweep one box for `reach` metres, and return what is one row of `Hits`."""
    length = sqrt(dot(direction, direction))
    if not (0 < length < inf and dot(start, start) < inf):
        raise ValueError("a ray needs a finite origin, and a finite direction that is not zero")
    move = scale(direction, reach / length)
    padded = pad(half, RAY_RADIUS)
    nearest, normal, leaf = _cast_level(level, start, move, padded, layers, stack, entries)
    found = LEVEL
    for tree in (bodies.pieces, bodies.characters):
        if len(tree.links) > 0:
            nearest, facing, body = _cast_bodies(bodies.solids, tree, start, move, padded, layers, nearest)
            if body != LEVEL:
                normal, found = facing, body
    distance = nearest * reach + RAY_RADIUS if nearest < MISS else inf
    return distance, normal, found, leaf


@entry
def cast(
    level: Solids,
    bodies: Moving,
    origins: FloatRows,
    directions: FloatRows,
    reach: float,
    probe: Probe,
    hits: Hits,
    stack: Ints,
    entries: Floats,
) -> None:
    """Sweep the probe for `reach` metres from each origin."""
    half = probe.x, probe.y, probe.z
    for ray in range(len(origins)):
        start, direction = load(origins, ray, 0), load(directions, ray, 0)
        hit = first_hit(level, bodies, start, direction, reach, half, probe.layers, stack, entries)
        hits.distances[ray], normal, hits.bodies[ray], hits.leaves[ray] = hit
        save(hits.normals, ray, 0, normal)


@entry
def cast_one(
    level: Solids,
    bodies: Moving,
    start: Triple,
    direction: Triple,
    reach: float,
    half: Triple,
    layers: int,
    stack: Ints,
    entries: Floats,
) -> tuple[float, Triple, int, int]:
    """Do what `cast` does for one origin, with tuples in place of its arrays."""
    return first_hit(level, bodies, start, direction, reach, half, layers, stack, entries)


@entry
def overlap(level: Solids, bodies: Moving, centers: FloatRows, probe: Probe, met: Flags) -> None:
    """Set `met` for each centre at which the probe overlaps the level or a body."""
    half = probe.x, probe.y, probe.z
    for row in range(len(centers)):
        center = load(centers, row, 0)
        if not dot(center, center) < inf:
            raise ValueError("an overlap needs a finite centre")
        met[row] = (
            push_from_level(level, center, half, 0.0, probe.layers) != ZERO
            or _is_in_a_body(bodies.solids, bodies.pieces, center, half, probe.layers)
            or _is_in_a_body(bodies.solids, bodies.characters, center, half, probe.layers)
        )
