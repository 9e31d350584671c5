"""Makes the batches of a level's own models, and of the level's shapes that movers carry."""

from typing import Any

import numpy as np

from protocol.ipc.columns import Columns, packed
from protocol.ipc.messages.frame import Batch, Fit
from protocol.values.looks import Look
from sim_proc.levels.baking.bake import BakedLevel, BakedMesh
from sim_proc.maths.rotations import about_y
from sim_proc.step.movers import Mover
from sim_proc.store.store import Store

_MOVER_COLUMNS = ("_shape", "pos", "_teleports", "visible")
_NO_LOOK = Look("builtin:cube")


class LevelModels:
    """Keeps the batches of the models that stand still, and makes those of moving shapes for each frame."""

    def __init__(self, level: BakedLevel) -> None:
        by_look: dict[Look, list[BakedMesh]] = {}
        for mesh in level.meshes:
            if mesh.shape == 0:
                by_look.setdefault(mesh.look, []).append(mesh)
        self._still = []
        for number, (look, meshes) in enumerate(by_look.items()):
            positions = [mesh.pos for mesh in meshes]
            yaws = [mesh.yaw for mesh in meshes]
            columns = _level_columns(range(len(meshes)), positions, yaws=yaws, static=True)
            columns = _with_rotations(columns, meshes)
            self._still.append(_level_batch(f"prop {number}", look, "origin", columns))
        self._moving = {mesh.shape: mesh for mesh in level.meshes if mesh.shape}
        self._homes = level.level_data.shapes.homes

    def batches(self, store: Store) -> list[Batch]:
        if len(self._homes) == 1 or not (tables := store.nonempty(Mover)):
            return self._still
        shapes, pos, teleports, visible = (
            np.concatenate([table.peek(name) for table in tables]) for name in _MOVER_COLUMNS
        )
        rows = np.flatnonzero(visible & (shapes > 0) & (shapes < len(self._homes)))
        rows = rows[np.argsort(shapes[rows])]
        shapes = shapes[rows]
        teleports = teleports[rows]
        offsets = pos[rows] - self._homes[shapes]
        found = list(self._still)
        if self._moving:
            for row, shape in enumerate(shapes.tolist()):
                if mesh := self._moving.get(shape):
                    columns = _level_columns([0], [offsets[row] + mesh.pos], teleports[row], mesh.yaw)
                    columns = _with_rotations(columns, [mesh])
                    found.append(_level_batch(f"shape {shape}", mesh.look, "origin", columns))
        found.append(_level_batch("shapes", _NO_LOOK, "shape", _level_columns(shapes, offsets, teleports)))
        return found


def _level_columns(
    ids: Any, positions: Any, teleports: Any = 0, yaws: Any = 0, static: bool = False
) -> Columns:
    """Return columns for things with no scale, tint or clip. A single value stands for every row."""
    count = len(ids)
    zeros = np.broadcast_to(0, count)
    return Columns(
        ids=np.array(ids),
        positions=np.array(positions),
        teleports=np.broadcast_to(teleports, count),
        yaws=np.broadcast_to(yaws, count),
        scales=np.broadcast_to(1, count),
        tints=zeros,
        statics=np.broadcast_to(static, count),
        clips=zeros,
        clips_began=zeros,
    )


def _with_rotations(columns: Columns, meshes: list[BakedMesh]) -> Columns:
    """Add the column of rotations, unless a yaw is all that each mesh has."""
    if all(mesh.rotation is None for mesh in meshes):
        return columns
    return columns._replace(rotations=np.array([mesh.rotation or about_y(mesh.yaw) for mesh in meshes]))


def _level_batch(name: str, look: Look, fit: Fit, columns: Columns) -> Batch:
    return Batch(name, look, fit, **packed(columns))
