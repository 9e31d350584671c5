"""Gives a level's solids the vertices and faces that bodies need. It is done when a body first moves."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from protocol.kernels.decorators import FloatRows
from sim_proc.dynamics.geometry.parts import CENTER, PART_WIDTH, put_part
from sim_proc.dynamics.geometry.polytopes import Polytopes, polytopes_of
from sim_proc.dynamics.level_parts import LevelParts, level_part
from sim_proc.step.level_data import LevelData, LevelSources


class LevelGeometry(NamedTuple):
    """A level's solids as parts, and the pieces of its entities' shapes, each relative to its home."""

    solids: LevelParts
    polytopes: Polytopes  # one for each brush
    pieces: FloatRows


_KNOWN: WeakKeyDictionary[LevelSources, LevelGeometry] = WeakKeyDictionary()


def geometry_of(level: LevelData) -> LevelGeometry:
    if level.sources not in _KNOWN:
        _KNOWN[level.sources] = _made(level)
    return _KNOWN[level.sources]


def _made(level: LevelData) -> LevelGeometry:
    polytopes = polytopes_of(level.sources.faces, level.sources.face_counts)
    sheets = [
        np.column_stack((each.reshape(-1, 9), np.full(len(each), depth)))
        for each, depth in level.sources.sheets
    ]
    triangles = np.concatenate([np.empty((0, 10)), *sheets])
    _, leaf_sources, piece_sources = level.surfaces
    solids = LevelParts(
        level.solids, np.ascontiguousarray(leaf_sources, np.int32), polytopes.measures, triangles
    )
    of_shapes = solids._replace(
        solids=level.shapes.pieces, sources=np.ascontiguousarray(piece_sources, np.int32)
    )
    pieces = np.empty((len(piece_sources), PART_WIDTH))
    for row in range(len(pieces)):
        put_part(pieces, row, level_part(of_shapes, row))
    pieces[:, CENTER : CENTER + 3] -= np.repeat(level.shapes.homes, np.diff(level.shapes.starts), axis=0)
    return LevelGeometry(solids, polytopes, pieces)
