"""Turns movers and characters into solids, and finds the characters that touch a sensor."""

from math import sqrt
from typing import NamedTuple

from protocol.kernels.decorators import Flags, FloatRows, Floats, IntRows, Ints, entry, kernel
from sim_proc.collision.box_tree import BoxTree, find_in_box
from sim_proc.collision.nearby import HOLDER, NOBODY, PASSES
from sim_proc.collision.trace import (
    DISTANCE,
    END_PLANE,
    FIRST_PLANE,
    HIGH,
    LAYERS,
    LOW,
    MISS,
    NORMAL,
    ROUNDING,
    SKIP,
    Solids,
    box_overlaps,
    invert,
    penetration,
    sweep,
)
from sim_proc.collision.vectors import ZERO, Triple, add, dot, load, pad, save, scale, subtract

FARTHEST = 1e9  # metres
CROWD_CHECK_TICKS = 4  # between a sensor's checks for characters that are not players; see `Sensor.crowds`
MOVE = 6  # a row of paths is the box around a character's whole last move, and then that move
PATH_WIDTH = 9
NO_PIECE = -1
TIME_ROUNDING = 1e-6  # of a move; one that began on a sensor's very face began outside
SENSOR, CHARACTER, PASSED_THROUGH = 0, 1, 2  # columns of `Touches.pairs`


class Shapes(NamedTuple):
    """The collision shapes that a level gives to its entities, where they were drawn. Shape 0 is a box."""

    pieces: Solids  # the convex pieces of all shapes
    starts: Ints  # the first piece of each shape, and then the end of the last
    homes: FloatRows  # the `pos` at which each shape lies as it was drawn


class BoxColumns(NamedTuple):
    """The columns of a kind of entity that has a size, such as a mover or a trigger."""

    pos: FloatRows
    size: FloatRows
    shape: Ints


class Sensor(NamedTuple):
    """How far beyond its box, in metres, a mechanism notices characters."""

    around: float
    above: float
    below: float
    exact: bool  # whether it tests against its shape, and not only its box
    # If False, it looks for non-players only every few ticks, and stops at the first that it finds.
    crowds: bool = True


@kernel
def write_solid(
    out: Solids, row: int, low: Triple, high: Triple, planes: tuple[int, int], layer: int
) -> None:
    """Write one row of `out`: a box, a range of planes and a layer."""
    save(out.boxes, row, LOW, low)
    save(out.boxes, row, HIGH, high)
    out.links[row, FIRST_PLANE], out.links[row, END_PLANE] = planes
    out.links[row, SKIP], out.links[row, LAYERS] = row + 1, layer
    out.links[row, HOLDER], out.links[row, PASSES] = NOBODY, 0


@kernel
def _half(boxed: BoxColumns, row: int) -> Triple:
    return abs(boxed.size[row, 0]) / 2, abs(boxed.size[row, 1]) / 2, abs(boxed.size[row, 2]) / 2


@entry
def write_mover_solids(
    shapes: Shapes,
    movers: BoxColumns,
    ids: Ints,
    layer: int,
    out: Solids,
    owners: Ints,
    copied: Ints,
    end: int,
) -> int:
    """Write the movers' pieces into `out` from row `end` on, and each piece's entity id into `owners`.

    `copied` gets the row of `shapes.pieces` that each is a copy of, or NO_PIECE for a plain box.
    Return the new end, or -1 - row for the first mover whose place or size is absurd or not a number.
    """
    pieces = shapes.pieces
    for row in range(len(ids)):
        at, half, shape = load(movers.pos, row, 0), _half(movers, row), movers.shape[row]
        if not dot(at, at) + dot(half, half) < FARTHEST * FARTHEST:
            return -1 - row
        if not 0 < shape < len(shapes.homes):
            write_solid(out, end, subtract(at, half), add(at, half), (0, 0), layer)
            owners[end], copied[end] = ids[row], NO_PIECE
            end += 1
            continue
        # Moving a plane n·p = d by an offset makes it n·p = d + n·offset.
        offset = subtract(at, load(shapes.homes, shape, 0))
        for piece in range(shapes.starts[shape], shapes.starts[shape + 1]):
            planes = pieces.links[piece, FIRST_PLANE], pieces.links[piece, END_PLANE]
            low, high = load(pieces.boxes, piece, LOW), load(pieces.boxes, piece, HIGH)
            write_solid(out, end, add(low, offset), add(high, offset), planes, layer)
            for plane in range(planes[0], planes[1]):
                shift = dot(load(pieces.planes, plane, NORMAL), offset)
                out.planes[plane, DISTANCE] = pieces.planes[plane, DISTANCE] + shift
            owners[end], copied[end] = ids[row], piece
            end += 1
    return end


class CharacterBoxes(NamedTuple):
    """The columns and measures that give each character of one kind its box."""

    ids: Ints
    feet: FloatRows
    crouched: Flags
    width: float
    height: float
    crouch_height: float
    layer: int


@entry
def write_character_solids(kind: CharacterBoxes, out: Solids, owners: Ints, first: int) -> int:
    """Write the characters' boxes into `out` from row `first` on, and their ids into `owners`.

    Return the first row whose place is absurd or not a number, or NOBODY.
    """
    for row in range(len(kind.ids)):
        x, y, z = load(kind.feet, row, 0)
        if not abs(x) + abs(y) + abs(z) < FARTHEST:
            return row
        height = kind.crouch_height if kind.crouched[row] else kind.height
        half = kind.width / 2, height / 2, kind.width / 2
        center = x, y + half[1], z
        write_solid(out, first + row, subtract(center, half), add(center, half), (0, 0), kind.layer)
        owners[first + row] = kind.ids[row]
    return NOBODY


class MoveColumns(NamedTuple):
    """The columns that hold the last move of each character of one kind."""

    pos: FloatRows
    came_from: FloatRows
    came_to: FloatRows


class Paths(NamedTuple):
    """The last moves of the characters, with the players first."""

    rows: FloatRows
    tree: BoxTree  # over all of the rows, or over the players' if no other is looked for
    found: Ints  # scratch space, with a place for each row


class Touches(NamedTuple):
    """The output of `find_touches`: one row for each character that touches a sensor."""

    pairs: IntRows  # a sensor's row, a character's row, and 1 if it went right through
    times: Floats  # the fraction of the character's last move at which it came in, or 0 if it was in


@entry
def record_paths(kind: MoveColumns, boxes: FloatRows, paths: FloatRows, first: int) -> None:
    """Record each character's last move in `paths`, from row `first` on.

    A character that the game has put elsewhere since that move counts as not having moved.
    """
    for row in range(len(kind.pos)):
        body = first + row
        end = load(kind.came_to, row, 0)
        move = subtract(end, load(kind.came_from, row, 0)) if end == load(kind.pos, row, 0) else ZERO
        for axis in range(3):
            paths[body, LOW + axis] = boxes[body, LOW + axis] - max(move[axis], 0.0)
            paths[body, HIGH + axis] = boxes[body, HIGH + axis] - min(move[axis], 0.0)
        save(paths, body, MOVE, move)


@kernel
def _meets_shape(shapes: Shapes, shape: int, center: Triple, half: Triple) -> bool:
    for piece in range(shapes.starts[shape], shapes.starts[shape + 1]):
        if penetration(shapes.pieces, piece, center, half)[0] > 0:
            return True
    return False


@kernel
def _touch_of_shape(
    shapes: Shapes, shape: int, center: Triple, half: Triple, move: Triple
) -> tuple[bool, float]:
    """Return whether a box that came to `center` is in a shape, and when in its move it came in, or MISS."""
    inside = _meets_shape(shapes, shape, center, half)
    start = subtract(center, move)
    first = MISS
    if move != ZERO and not _meets_shape(shapes, shape, start, pad(half, -ROUNDING / 2)):
        for piece in range(shapes.starts[shape], shapes.starts[shape + 1]):
            first = min(first, sweep(shapes.pieces, piece, start, move, half)[0])
    return inside, first


@kernel
def _entry_into_box(boxes: FloatRows, body: int, move: Triple, low: Triple, high: Triple) -> float:
    """Return when in its last move a body came into a box, or MISS if it did not or was in it already."""
    enter, leave = -1.0, 1.0
    for axis in range(3):
        one = (low[axis] - boxes[body, HIGH + axis] + move[axis]) * invert(move[axis])
        other = (high[axis] - boxes[body, LOW + axis] + move[axis]) * invert(move[axis])
        enter, leave = max(enter, min(one, other)), min(leave, max(one, other))
    return max(enter, 0.0) if -TIME_ROUNDING < enter < leave and leave > 0 else MISS


@entry
def find_touches(
    shapes: Shapes,
    sensors: BoxColumns,
    sensor: Sensor,
    boxes: FloatRows,
    paths: Paths,
    players: int,
    tick: int,
    touches: Touches,
) -> int:
    """Pair each sensor with each box that is in it or went through it.

    Return the count, even if they do not all fit.
    """
    count = 0
    for row in range(len(sensors.pos)):
        at, half, shape = load(sensors.pos, row, 0), _half(sensors, row), sensors.shape[row]
        x, z = max(0.0, half[0] + sensor.around), max(0.0, half[2] + sensor.around)
        low, high = subtract(at, (x, half[1] + sensor.below, z)), add(at, (x, half[1] + sensor.above, z))
        shaped = sensor.exact and 0 < shape < len(shapes.homes)
        checks_everyone = sensor.crowds or (tick + row) % CROWD_CHECK_TICKS == 0
        for place in range(find_in_box(paths.tree, low, high, paths.found)):
            body = paths.found[place]
            if body >= (len(boxes) if checks_everyone else players):
                break
            move = load(paths.rows, body, MOVE)
            inside = box_overlaps(boxes, body, low, high)
            if shaped:
                bottom, top = load(boxes, body, LOW), load(boxes, body, HIGH)
                center = add(scale(add(bottom, top), 0.5), subtract(load(shapes.homes, shape, 0), at))
                reach = pad(scale(subtract(top, bottom), 0.5), sensor.around)
                in_shape, time = _touch_of_shape(shapes, shape, center, reach, move)
                inside = inside and in_shape
            else:
                time = MISS if move == ZERO else _entry_into_box(boxes, body, move, low, high)
            if not inside and time == MISS:
                continue
            if count < len(touches.pairs):
                touches.pairs[count, SENSOR] = row
                touches.pairs[count, CHARACTER] = body
                touches.pairs[count, PASSED_THROUGH] = 0 if inside else 1
                touches.times[count] = 0.0 if time == MISS else time
            count += 1
            if body >= players and not sensor.crowds:
                break
    return count


@entry
def find_near(places: FloatRows, x: float, y: float, z: float, radius: float, rows: Ints) -> int:
    """Write into `rows` those that lie within the radius of a point, and return how many there are."""
    count = 0
    for row in range(len(places)):
        way = subtract(load(places, row, 0), (x, y, z))
        if sqrt(dot(way, way)) <= radius:
            rows[count] = row
            count += 1
    return count
