"""Lays movers and characters out as solids, and finds the characters that touch a sensor."""

from math import sqrt
from typing import NamedTuple

from protocol.kernel import Flags, FloatRows, IntRows, Ints, entry, kernel
from sim_proc.collision.nearby import NOBODY
from sim_proc.collision.trace import (
    DISTANCE,
    END_PLANE,
    FIRST_PLANE,
    HIGH,
    LAYERS,
    LOW,
    NORMAL,
    SKIP,
    Solids,
    box_overlaps,
    way_out,
)
from sim_proc.collision.vectors import Triple, add, dot, load, save, scale, subtract

FARTHEST = 1e9  # metres
GLANCE = 4  # ticks


class Shapes(NamedTuple):
    """The forms that a level gives to its entities, where they were drawn. Shape 0 is a plain box."""

    pieces: Solids
    starts: Ints  # of each shape's pieces, and their end
    homes: FloatRows  # the `pos` at which each lies as it was drawn


class Boxed(NamedTuple):
    """Columns of a kind that has a size."""

    pos: FloatRows
    size: FloatRows
    shape: Ints


class Sensor(NamedTuple):
    """How far beyond its box a mechanism notices characters."""

    around: float
    above: float
    below: float
    exact: bool  # whether it keeps to its shape
    crowds: bool = True  # or else, of those who are no players, one is enough, on every few ticks


@kernel
def _lay(out: Solids, row: int, low: Triple, high: Triple, planes: tuple[int, int], layer: int) -> None:
    save(out.boxes, row, LOW, low)
    save(out.boxes, row, HIGH, high)
    out.links[row, FIRST_PLANE], out.links[row, END_PLANE] = planes
    out.links[row, SKIP], out.links[row, LAYERS] = row + 1, layer


@kernel
def _half(boxed: Boxed, row: int) -> Triple:
    return abs(boxed.size[row, 0]) / 2, abs(boxed.size[row, 1]) / 2, abs(boxed.size[row, 2]) / 2


@entry
def lay_movers(
    shapes: Shapes, movers: Boxed, ids: Ints, layer: int, out: Solids, owners: Ints, end: int
) -> int:
    """Add their pieces from `end` on, and return the new end, or -1 - row for one that is nowhere."""
    pieces = shapes.pieces
    for row in range(len(ids)):
        at, half, shape = load(movers.pos, row, 0), _half(movers, row), movers.shape[row]
        if not dot(at, at) + dot(half, half) < FARTHEST * FARTHEST:
            return -1 - row
        if not 0 < shape < len(shapes.homes):
            _lay(out, end, subtract(at, half), add(at, half), (0, 0), layer)
            owners[end], end = ids[row], end + 1
            continue
        way = subtract(at, load(shapes.homes, shape, 0))
        for piece in range(shapes.starts[shape], shapes.starts[shape + 1]):
            planes = pieces.links[piece, FIRST_PLANE], pieces.links[piece, END_PLANE]
            low, high = load(pieces.boxes, piece, LOW), load(pieces.boxes, piece, HIGH)
            _lay(out, end, add(low, way), add(high, way), planes, layer)
            for plane in range(planes[0], planes[1]):
                shift = dot(load(pieces.planes, plane, NORMAL), way)
                out.planes[plane, DISTANCE] = pieces.planes[plane, DISTANCE] + shift
            owners[end], end = ids[row], end + 1
    return end


class Standing(NamedTuple):
    """A kind of character."""

    ids: Ints
    feet: FloatRows
    crouched: Flags
    width: float
    height: float
    crouch_height: float
    layer: int


@entry
def lay_characters(kind: Standing, out: Solids, owners: Ints, first: int) -> int:
    """Return the first row that is at no real place, or NOBODY."""
    for row in range(len(kind.ids)):
        x, y, z = load(kind.feet, row, 0)
        if not abs(x) + abs(y) + abs(z) < FARTHEST:
            return row
        half = kind.width / 2, (kind.crouch_height if kind.crouched[row] else kind.height) / 2, kind.width / 2
        center = x, y + half[1], z
        _lay(out, first + row, subtract(center, half), add(center, half), (0, 0), kind.layer)
        owners[first + row] = kind.ids[row]
    return NOBODY


@kernel
def _meets_shape(shapes: Shapes, shape: int, at: Triple, boxes: FloatRows, row: int, margin: float) -> bool:
    low, high = load(boxes, row, LOW), load(boxes, row, HIGH)
    center = add(scale(add(low, high), 0.5), subtract(load(shapes.homes, shape, 0), at))
    half = add(scale(subtract(high, low), 0.5), (margin, margin, margin))
    for piece in range(shapes.starts[shape], shapes.starts[shape + 1]):
        if way_out(shapes.pieces, piece, center, half)[0] > 0:
            return True
    return False


@entry
def find_touches(
    shapes: Shapes, sensors: Boxed, sensor: Sensor, boxes: FloatRows, players: int, tick: int, pairs: IntRows
) -> int:
    """Pair each sensor with each box that touches it. Return the count, even if they do not all fit."""
    count = 0
    for row in range(len(sensors.pos)):
        at, half, shape = load(sensors.pos, row, 0), _half(sensors, row), sensors.shape[row]
        x, z = max(0.0, half[0] + sensor.around), max(0.0, half[2] + sensor.around)
        low, high = subtract(at, (x, half[1] + sensor.below, z)), add(at, (x, half[1] + sensor.above, z))
        shaped = sensor.exact and 0 < shape < len(shapes.homes)
        for body in range(len(boxes) if sensor.crowds or (tick + row) % GLANCE == 0 else players):
            if box_overlaps(boxes, body, low, high) and (
                not shaped or _meets_shape(shapes, shape, at, boxes, body, sensor.around)
            ):
                if count < len(pairs):
                    pairs[count, 0], pairs[count, 1] = row, body
                count += 1
                if body >= players and not sensor.crowds:
                    break
    return count


@entry
def find_near(places: FloatRows, x: float, y: float, z: float, radius: float, rows: Ints) -> int:
    """Note the rows within the radius of a point, and return how many there are."""
    count = 0
    for row in range(len(places)):
        way = subtract(load(places, row, 0), (x, y, z))
        if sqrt(dot(way, way)) <= radius:
            rows[count] = row
            count += 1
    return count
