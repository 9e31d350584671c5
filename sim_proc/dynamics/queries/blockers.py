"""Turns the parts that are near to characters into the convex solids that the controller moves among.

A solid is a box cut by planes, so a round part has no exact one. But any plane that touches a part leaves all
of it inside, and the one at its nearest point to a character is exact for that character. So each part gets
its flat faces, and such a plane for each place at which a character is likely to be on this tick.
"""

from math import inf
from typing import NamedTuple

from protocol.kernels.decorators import Flags, FloatRows, IntRows, Ints, entry, kernel
from sim_proc.collision.bodies import write_solid
from sim_proc.collision.box_tree import BoxTree, find_in_box
from sim_proc.collision.controller import CharacterColumns, Tuning
from sim_proc.collision.moves import STUCK
from sim_proc.collision.trace import HIGH, LOW, NORMAL, Solids
from sim_proc.collision.turned_boxes import is_axial, write_box_planes, write_plane
from sim_proc.collision.vectors import ZERO, Triple, add, dot, length, pad, scale
from sim_proc.dynamics.geometry.algebra import (
    KERNEL_OPTIONS,  # noqa: F401
    add_scaled,
    get,
    highest,
    lowest,
    negate,
    put,
)
from sim_proc.dynamics.geometry.parts import BOX, CYLINDER, HULL, Part, extent, face_normal, get_part
from sim_proc.dynamics.geometry.polytopes import END_FACE, FIRST_FACE, Polytopes
from sim_proc.dynamics.geometry.separation import separation
from sim_proc.dynamics.queries.boxes import upright_box, way_to_box
from sim_proc.dynamics.queries.placed import PlacedParts

# A row of forecasts is the box around all that a character can reach, and then these columns.
FEET, CARRY, MOVE, MEASURES, STEP, FORECAST_WIDTH = 6, 9, 12, 15, 18, 19
# MEASURES are half its width, its present height and its full height.
MARGIN = 0.5  # metres beyond its move that it may be pushed
PLANES_A_CHARACTER = 5
SAME_WAY = 1 - 1e-12  # the cosine between two planes that count as one
PART, CHARACTER = 0, 1  # columns of a pair


class Blockers(NamedTuple):
    """Where the solids of some parts go: from a row and a plane on, with the mask of their layer."""

    solids: Solids
    row: int
    plane: int
    layer: int


@entry
def forecast(kind: CharacterColumns, carries: FloatRows, tuning: Tuning, out: FloatRows) -> None:
    """Write where each character is likely to go."""
    for row in range(len(kind.pos)):
        feet, carry = get(kind.pos, row, 0), get(carries, row, 0)
        if carry == ZERO and kind.carrier[row] != 0:  # a mover that does not turn
            carry = scale(get(kind.carried, row, 0), tuning.dt)
        move = scale(get(kind.velocity, row, 0), tuning.dt)
        gain = tuning.jump_speed + (tuning.acceleration + tuning.gravity) * tuning.dt
        reach = length(move) + gain * tuning.dt + tuning.width + MARGIN
        put(out, row, LOW, add(lowest(feet, add(feet, carry)), (-reach, -reach - tuning.step_height, -reach)))
        top = reach + tuning.height + tuning.step_height
        put(out, row, HIGH, add(highest(feet, add(feet, carry)), (reach, top, reach)))
        put(out, row, FEET, feet)
        put(out, row, CARRY, carry)
        put(out, row, MOVE, move)
        height = tuning.crouch_height if kind.crouched[row] else tuning.height
        put(out, row, MEASURES, (tuning.width / 2, height, tuning.height))
        out[row, STEP] = tuning.step_height


@entry
def find_reachable(
    tree: BoxTree, solid: Flags, each: int, forecasts: FloatRows, found: Ints, pairs: IntRows
) -> int:
    """Pair each character with the parts within its reach. Return the count, even if they do not all fit."""
    count = 0
    for character in range(len(forecasts)):
        low, high = get(forecasts, character, LOW), get(forecasts, character, HIGH)
        for place in range(find_in_box(tree, low, high, found)):
            if solid[found[place] // each]:
                if count < len(pairs):
                    pairs[count, PART], pairs[count, CHARACTER] = found[place], character
                count += 1
    return count


@kernel
def _add_plane(
    polytopes: Polytopes, part: Part, normal: Triple, planes: FloatRows, first: int, end: int
) -> int:
    """Add the plane with this normal that touches a part, unless it is there already. Return the new end."""
    for plane in range(first, end):
        if dot(get(planes, plane, NORMAL), normal) > SAME_WAY:
            return end
    if is_axial(normal):
        return end
    write_plane(planes, end, normal, extent(polytopes, part, normal))
    return end + 1


@kernel
def _add_faces(polytopes: Polytopes, part: Part, planes: FloatRows, end: int) -> int:
    if part.form == BOX:
        return write_box_planes(planes, end, part.center, part.axes, part.size)
    if part.form == CYLINDER:
        for normal in (part.axes[1], negate(part.axes[1])):
            end = _add_plane(polytopes, part, normal, planes, end, end)
    elif part.form == HULL:
        for face in range(
            polytopes.ranges[part.polytope, FIRST_FACE], polytopes.ranges[part.polytope, END_FACE]
        ):
            end = _add_plane(polytopes, part, face_normal(polytopes, part, face), planes, end, end)
    return end


@kernel
def _way_to(placed: PlacedParts, part: Part, feet: Triple, half_width: float, height: float) -> Triple:
    """Return the direction from a part to a character's box, or that of the shortest way out of it."""
    center, half = add(feet, (0.0, height / 2, 0.0)), pad((half_width, height / 2, half_width), STUCK)
    is_clear, normal = way_to_box(placed.polytopes, part, center, half, placed.simplex)
    if is_clear:
        return normal
    return separation(placed.polytopes, part, upright_box(center, half), inf, placed.simplex).normal


@kernel
def _add_tangents(
    placed: PlacedParts, part: Part, forecasts: FloatRows, row: int, planes: FloatRows, first: int, end: int
) -> int:
    """Add the planes for a character: as it is, carried, moved, a step higher, and standing up."""
    half_width, height, full_height = get(forecasts, row, MEASURES)
    feet, move = get(forecasts, row, FEET), get(forecasts, row, MOVE)
    carried = add(feet, get(forecasts, row, CARRY))
    stepped = add_scaled(add(carried, move), (0.0, 1.0, 0.0), forecasts[row, STEP])
    last = feet, 0.0
    for place in (
        (feet, height),
        (carried, height),
        (carried, full_height),
        (add(carried, move), height),
        (stepped, height),
    ):
        if place != last:
            normal = _way_to(placed, part, place[0], half_width, place[1])
            end = _add_plane(placed.polytopes, part, normal, planes, first, end)
        last = place
    return end


@entry
def write_blockers(placed: PlacedParts, pairs: IntRows, forecasts: FloatRows, out: Blockers) -> int:
    """Write a solid for each part among the pairs, which are in order. Return the end of the planes."""
    row, first, end = out.row - 1, out.plane, out.plane
    planes = out.solids.planes
    for pair in range(len(pairs)):
        index = pairs[pair, PART]
        part = get_part(placed.parts, index)
        if pair == 0 or index != pairs[pair - 1, PART]:
            row, first = row + 1, end
            end = _add_faces(placed.polytopes, part, planes, end)
        if part.form != BOX:
            end = _add_tangents(placed, part, forecasts, pairs[pair, CHARACTER], planes, first, end)
        low, high = get(placed.boxes, index, LOW), get(placed.boxes, index, HIGH)
        write_solid(out.solids, row, low, high, (first, end), out.layer)
    return end
