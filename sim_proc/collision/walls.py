"""Counts the walls between a sound and an ear, on each ray of a fan."""

from math import sqrt
from typing import NamedTuple

from protocol.kernels.decorators import FloatRows, Ints, entry, kernel
from sim_proc.collision.casts import RAY_RADIUS
from sim_proc.collision.trace import LAYERS, MISS, SKIP, Solids, enters_bounds, invert, penetration, sweep
from sim_proc.collision.vectors import ZERO, Triple, add, dot, load, save, scale, subtract

MAX_SPANS = 64  # solids on one ray; any more are not looked for
ENTER, LEAVE = 0, 1  # columns of a span, as fractions of the ray
# In metres.
EMBEDDED = 1e-6  # a source this deep in a solid is that solid's own sound
CLEARANCE = 1e-3  # rays stop this short of the source, which may lie on a surface
SEAM = 0.02  # solids with less than this between them are one wall


class Walls(NamedTuple):
    """Some solids, and the mask of the layers among them that block sound."""

    solids: Solids
    layers: int


@kernel
def _add_spans(
    walls: Walls, source: Triple, start: Triple, move: Triple, radius: float, spans: FloatRows, count: int
) -> int:
    """Append where a ray enters and leaves each solid that it meets, and return the new count of spans."""
    solids, layers = walls
    half = radius, radius, radius
    inverse = invert(move[0]), invert(move[1]), invert(move[2])
    node = 0
    while node < len(solids.boxes) and count < len(spans):
        if enters_bounds(solids.boxes, node, add(start, half), subtract(start, half), inverse) == MISS:
            node = solids.links[node, SKIP]
            continue
        if solids.links[node, LAYERS] & layers != 0 and penetration(solids, node, source, ZERO)[0] < EMBEDDED:
            enter = _hit_fraction(solids, node, start, move, half)
            if enter < MISS:
                back = _hit_fraction(solids, node, add(start, move), scale(move, -1.0), half)
                spans[count, ENTER] = enter
                spans[count, LEAVE] = 1.0 - back if back < MISS else 1.0
                count += 1
        node += 1
    return count


@kernel
def _hit_fraction(solids: Solids, node: int, start: Triple, move: Triple, half: Triple) -> float:
    return sweep(solids, node, start, move, half)[0]


@kernel
def _count_separate(spans: FloatRows, count: int, seam: float) -> int:
    """Return how many walls the spans make: one for each that does not begin in or just after another."""
    walls = 0
    for one in range(count):
        begins = spans[one, ENTER]
        joined = False
        for other in range(count):
            earlier = spans[other, ENTER] < begins or (spans[other, ENTER] == begins and other < one)
            joined = joined or (earlier and spans[other, LEAVE] + seam >= begins)
        if not joined:
            walls += 1
    return walls


@kernel
def _arm(way: Triple, ray: int) -> Triple:
    """Return one arm of a cross that faces the ear: for rays 0 to 4, none, right, left, up and down.

    `way` is the unit vector from the ear to the source.
    """
    level = sqrt(way[0] * way[0] + way[2] * way[2])
    x, z = (way[0] / level, way[2] / level) if level > 0 else (0.0, 1.0)
    arm = (-z, 0.0, x) if ray <= 2 else (-x * way[1], level, -z * way[1])
    if ray == 0:
        return scale(arm, 0.0)
    return scale(arm, 1.0 if ray % 2 == 1 else -1.0)


@entry
def count_walls(
    level: Walls, movers: Walls, ends: FloatRows, spread: float, spans: FloatRows, counts: Ints
) -> None:
    """Fill `counts` with the number of walls on each ray from an ear to a cross around a source.

    `ends` holds the source and then the ear, and its further rows get each ray's move from the ear. The cross
    is `spread` metres wide.
    """
    # The ear is lifted a little, or a ray along a floor would catch on the seams between its tiles.
    source, ear = load(ends, 0, 0), add(load(ends, 1, 0), (0.0, CLEARANCE, 0.0))
    way = subtract(source, ear)
    distance = sqrt(dot(way, way))
    for ray in range(len(counts)):
        counts[ray] = 0
        if distance <= 2 * CLEARANCE:
            continue
        # An arm of the cross stops short of what it meets, or a footstep's own floor would muffle it.
        arm = scale(_arm(scale(way, 1 / distance), ray), spread / 2)
        free = 1.0
        if ray > 0:
            met = _add_spans(level, source, source, arm, 0.0, spans, 0)
            met = _add_spans(movers, source, source, arm, 0.0, spans, met)
            for span in range(met):
                free = min(free, 0.9 * spans[span, ENTER])
        move = scale(add(way, scale(arm, free)), 1 - CLEARANCE / distance)
        save(ends, 2 + ray, 0, move)
        met = _add_spans(level, source, ear, move, RAY_RADIUS, spans, 0)
        met = _add_spans(movers, source, ear, move, RAY_RADIUS, spans, met)
        counts[ray] = _count_separate(spans, met, SEAM / distance)
