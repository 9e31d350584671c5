"""Makes a convex solid of a box that is turned."""

from typing import NamedTuple

from protocol.kernels.decorators import FloatRows, Ints, entry, kernel
from sim_proc.collision.trace import DISTANCE, END_PLANE, FIRST_PLANE, NORMAL, Solids
from sim_proc.collision.vectors import Triple, along_axis, cross, dot, length, load, save, scale
from sim_proc.maths.rotations import rotated

BOX_PLANES = 24  # six faces, and two bevels for each of its axes crossed with each of the world's
AXIAL = 1e-9  # a normal that leans less than this from an axis of the world is left to the solid's bounds
SHORTEST = 1e-6  # of a cross product that gives a direction


class TurnedBoxes(NamedTuple):
    """Some boxes, and the row of the solids that each has."""

    rows: Ints
    pos: FloatRows
    size: FloatRows
    rotation: FloatRows


@kernel
def is_axial(normal: Triple) -> bool:
    x, y, z = abs(normal[0]), abs(normal[1]), abs(normal[2])
    return min(x + y, y + z, z + x) < AXIAL


@kernel
def write_plane(planes: FloatRows, plane: int, normal: Triple, distance: float) -> None:
    save(planes, plane, NORMAL, normal)
    planes[plane, DISTANCE] = distance


@kernel
def write_box_planes(
    planes: FloatRows, end: int, center: Triple, axes: tuple[Triple, Triple, Triple], half: Triple
) -> int:
    """Write a box's faces and bevels from row `end` on, and return the new end.

    With its bounds, these are all the planes that can part it from an upright box.
    """
    for which in range(BOX_PLANES // 2):
        way = axes[which % 3]
        if which >= 3:
            way = cross(way, along_axis(which // 3 - 1, 1.0))
        if length(way) < SHORTEST:
            continue
        normal = scale(way, 1 / length(way))
        if not is_axial(normal):
            spans = abs(dot(normal, axes[0])), abs(dot(normal, axes[1])), abs(dot(normal, axes[2]))
            write_plane(planes, end, normal, dot(spans, half) + dot(normal, center))
            write_plane(planes, end + 1, scale(normal, -1.0), dot(spans, half) - dot(normal, center))
            end += 2
    return end


@entry
def cut_turned_boxes(boxes: TurnedBoxes, out: Solids, end: int) -> int:
    """Cut solids, which are the bounds of these boxes, by planes from row `end` on. Return the new end."""
    for box in range(len(boxes.rows)):
        x, y, z = load(boxes.rotation, box, 0)
        turn = x, y, z, boxes.rotation[box, 3]
        axes = rotated(turn, (1.0, 0.0, 0.0)), rotated(turn, (0.0, 1.0, 0.0)), rotated(turn, (0.0, 0.0, 1.0))
        out.links[boxes.rows[box], FIRST_PLANE] = end
        half = scale(load(boxes.size, box, 0), 0.5)
        end = write_box_planes(out.planes, end, load(boxes.pos, box, 0), axes, half)
        out.links[boxes.rows[box], END_PLANE] = end
    return end
