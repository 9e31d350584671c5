"""Adds the `Shaped` entities to a cast of `casting.py`. Only a game that has some imports this."""

from math import inf, sqrt
from typing import Any

from protocol.kernels.decorators import kernel
from sim_proc.collision.box_tree import BoxTree
from sim_proc.collision.nearby import NOBODY
from sim_proc.collision.trace import MISS
from sim_proc.collision.vectors import Triple, dot, scale
from sim_proc.dynamics.geometry.polytopes import Polytopes
from sim_proc.dynamics.queries.placed import PlacedParts, first_met
from sim_proc.game_kernels.systems import casting
from sim_proc.game_kernels.systems.casting import ARRAY, SHAPES, Cast, cast
from sim_proc.game_kernels.systems.machine import SCENE, word

KERNEL_CASTS = {**casting.KERNEL_CASTS, "flags": "boolean array"}
flags: Any = None
ints: Any = None
float_rows: Any = None
int_rows: Any = None


@kernel
def cast_with_shapes(base: int, start: Triple, way: Triple, reach: float, half: Triple, layers: int) -> Cast:
    """Do for one ray what `Physics.cast` does."""
    found = cast(base, start, way, reach, half, layers)
    at = word(base, SCENE) + SHAPES
    kinds = word(at, 0) if reach > 0 else 0
    at += 8
    for _ in range(kinds):
        layer, each = word(at, 0), word(at, 1)
        at += 16
        if layer & word(base, layers):
            polytopes = Polytopes(
                float_rows(at),
                float_rows(at + ARRAY),
                ints(at + 2 * ARRAY),
                int_rows(at + 3 * ARRAY),
                int_rows(at + 4 * ARRAY),
                float_rows(at + 5 * ARRAY),
            )
            parts, boxes = float_rows(at + 6 * ARRAY), float_rows(at + 7 * ARRAY)
            placed = PlacedParts(
                polytopes, parts, boxes, each, ints(at + 8 * ARRAY), float_rows(at + 9 * ARRAY)
            )
            tree = BoxTree(float_rows(at + 10 * ARRAY), int_rows(at + 11 * ARRAY))
            move = scale(way, reach / sqrt(dot(way, way)))
            by = MISS if found[0] == inf else found[0] / reach
            fraction, normal, row = first_met(placed, tree, flags(at + 12 * ARRAY), start, move, half, by)
            if row != NOBODY:
                owner = ints(at + 13 * ARRAY)[row // each]
                found = fraction * reach + 0.0, normal[0], normal[1], normal[2], owner
        at += 14 * ARRAY
    return found
