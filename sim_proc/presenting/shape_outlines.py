"""Makes the lines by which the `colliders` overlay shows shapes."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from protocol.values.vectors import Vec3
from sim_proc.collision.trace import EVERY_LAYER, HIGH
from sim_proc.dynamics.geometry.parts import AXES, BOX, CENTER, CYLINDER, HULL, RADIUS, SIZE, get_part
from sim_proc.dynamics.geometry.polytopes import END_FACE, FIRST_FACE, Polytopes
from sim_proc.maths.functions import Array
from sim_proc.step.bodies.rigid_body import RigidBody
from sim_proc.step.shape_colliders import ShapeColliders

AWAKE, ASLEEP = "yellow", "azure"
SEGMENTS = 24  # of a circle

_ANGLES = (np.arange(SEGMENTS)[:, None] + (0, 1)).ravel() * (2 * np.pi / SEGMENTS)
_RING = np.column_stack((np.cos(_ANGLES), np.zeros(len(_ANGLES)), np.sin(_ANGLES)))
_UP = np.array((0.0, 1.0, 0.0))
_RIMS = np.concatenate((_RING, _RING))
_RIM_ENDS = np.repeat((_UP, -_UP), len(_RING), axis=0)
_SIDES = np.repeat(((1.0, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1)), 2, axis=0)
_SIDE_ENDS = np.tile((_UP, -_UP), (4, 1))


def shape_outlines(shapes: ShapeColliders, eye: Vec3, reach: float, most: int) -> Iterator[tuple[Array, str]]:
    """Yield about `most` lines at most for each solid kind, nearest first, with their colours."""
    for kind in shapes.on(EVERY_LAYER):
        table, placed, boxes = kind.table, kind.placed, kind.boxes
        gaps = np.maximum(boxes[..., :HIGH] - eye, eye.array - boxes[..., HIGH:]).max(axis=2).min(axis=1)
        rows = np.flatnonzero((gaps < reach) & kind.solid())
        if not len(rows):
            continue
        firsts = [get_part(placed.parts, member) for member in range(placed.each)]
        figures = [_figure(placed.polytopes, part.form, part.polytope) for part in firsts]
        lines = sum(len(core) for core, _ in figures) // 2
        rows = rows[gaps[rows].argsort()][: most // lines + 1]
        asleep = (
            table.peek("asleep")[rows] if issubclass(table.kind, RigidBody) else np.zeros(len(rows), bool)
        )
        for member, (core, rounding) in enumerate(figures):
            parts = placed.parts[rows * placed.each + member]
            local = core * parts[:, None, SIZE:RADIUS] + rounding * parts[:, None, RADIUS, None]
            points = local @ parts[:, AXES:SIZE].reshape(-1, 3, 3) + parts[:, None, CENTER:AXES]
            yield points[~asleep], AWAKE
            yield points[asleep], ASLEEP


def _figure(polytopes: Polytopes, form: int, polytope: int) -> tuple[Array, Array]:
    """Return the ends of a form's lines, as the shares of a part's size and of its radius that give each."""
    if form == HULL:
        faces = polytopes.corner_ranges[
            polytopes.ranges[polytope, FIRST_FACE] : polytopes.ranges[polytope, END_FACE]
        ]
        loops = [polytopes.corners[first:end] for first, end in faces]
        edges = np.concatenate([np.column_stack((loop, np.roll(loop, 1))) for loop in loops])
        core = polytopes.vertices[edges[edges[:, 0] < edges[:, 1]].ravel()]
    elif form == BOX:
        corners = np.array(list(product((-1.0, 1.0), repeat=3)))
        core = corners[[end for a in range(8) for b in range(a) if a ^ b in (1, 2, 4) for end in (a, b)]]
    elif form == CYLINDER:
        core = np.concatenate((_RIMS + _RIM_ENDS, _SIDES + _SIDE_ENDS))
    else:
        arcs = np.concatenate((_RING[:, [0, 2, 1]], _RING[:, [1, 2, 0]]))
        arc_ends = np.sign(arcs[0::2, 1] + arcs[1::2, 1]).repeat(2)[:, None] * _UP
        return np.concatenate((_RIM_ENDS, _SIDE_ENDS, arc_ends)), np.concatenate((_RIMS, _SIDES, arcs))
    return core, np.zeros_like(core)
