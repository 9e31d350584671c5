"""The level's solids as parts."""

from typing import NamedTuple

from protocol.kernels.decorators import FloatRows, SmallInts, kernel
from sim_proc.collision.trace import END_PLANE, FIRST_PLANE, Solids
from sim_proc.collision.vectors import add, cross, scale, subtract
from sim_proc.dynamics.geometry.algebra import UNCHECKED, UPRIGHT, get, normalized
from sim_proc.dynamics.geometry.parts import BOX, HULL, TRIANGLE, Part
from sim_proc.dynamics.geometry.polytopes import CENTROID

KERNEL_OPTIONS = UNCHECKED

DEPTH = 9  # a column of a triangle, after its corners


class LevelParts(NamedTuple):
    """Some of a level's solids, with what each was made from: a brush, or after those a triangle."""

    solids: Solids
    sources: SmallInts
    brush_measures: FloatRows  # the first polytopes are the brushes
    triangles: FloatRows


@kernel
def level_part(level: LevelParts, row: int) -> Part:
    source = level.sources[row] + 0  # as a whole number of 64 bits
    triangle = source - len(level.brush_measures)
    if triangle >= 0:
        corner = get(level.triangles, triangle, 0)
        one = subtract(get(level.triangles, triangle, 3), corner)
        other = subtract(get(level.triangles, triangle, 6), corner)
        axes = one, other, normalized(cross(one, other), UPRIGHT[1])
        return Part(TRIANGLE, corner, axes, (0.0, level.triangles[triangle, DEPTH], 0.0), 0.0, 0)
    if level.solids.links[row, FIRST_PLANE] == level.solids.links[row, END_PLANE]:
        low, high = get(level.solids.boxes, row, 0), get(level.solids.boxes, row, 3)
        return Part(BOX, scale(add(low, high), 0.5), UPRIGHT, scale(subtract(high, low), 0.5), 0.0, 0)
    return Part(HULL, get(level.brush_measures, source, CENTROID), UPRIGHT, (1.0, 1.0, 1.0), 0.0, source)
