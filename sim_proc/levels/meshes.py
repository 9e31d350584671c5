"""The triangles of models and heightfields, in operations that round alike everywhere."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from protocol.errors import BadInput
from protocol.files import check_file, spelt_anyhow
from protocol.models import Model
from protocol.rigs import ROTATION, SCALE, TRANSLATION
from sim_proc.levels.brushes import FARTHEST
from sim_proc.levels.parts import Mesh
from sim_proc.maths.functions import Array, dot, facing

ASSET_PARENTS = 2  # folders above a level's own in which its assets are looked for


def asset_near(folder: Path, name: str) -> Path | None:
    folders = [folder, *folder.absolute().parents[:ASSET_PARENTS]]
    return next((path.absolute() for each in folders if (path := spelt_anyhow(each, name))), None)


def model_at(path: Path) -> Model:
    check_file(path, 1 << 40)
    return _read(path, path.stat().st_mtime_ns, path.stat().st_size)


@lru_cache(maxsize=1)
def _read(path: Path, *_edition: int) -> Model:
    from protocol.gltf.reader import read_gltf  # most games start sooner without it

    return read_gltf(path, warn=lambda _text: None)  # the renderer tells of a broken texture


def node_matrices(model: Model) -> Array:
    """Each node's place in the model: (nodes, 4, 4)."""
    rig = model.rig
    matrices = np.empty((len(rig.parents), 4, 4))
    poses = rig.nodes_of(rig.rest[None])[0].tolist()
    for node, (parent, pose) in enumerate(zip(rig.parents, poses, strict=True)):
        own = np.asarray(rig.matrices[node], np.float64) if node in rig.matrices else _matrix(pose)
        matrices[node] = own if parent < 0 else dot(matrices[parent][:, None], own.T[None])
    return matrices


def _matrix(pose: list[float]) -> Array:
    x, y, z, w = pose[ROTATION]
    square = x * x + y * y + z * z + w * w
    s, matrix = 2 / (square if square > 1e-300 else 1.0), np.identity(4)  # or it would be infinite
    matrix[:3, :3] = (
        (1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)),
        (s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)),
        (s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)),
    )
    matrix[:3, :3] *= pose[SCALE]
    matrix[:3, 3] = pose[TRANSLATION]
    return matrix


def triangles_by_node(model: Model) -> dict[int, Array]:
    matrices, found = node_matrices(model), dict[int, list[Array]]()
    for part in model.parts:
        if part.mesh.indices.shape[1] == 3:
            matrix = matrices[part.node]
            points = dot(part.mesh.positions[:, None], matrix[None, :3, :3]) + matrix[:3, 3]
            found.setdefault(part.node, []).append(points[part.mesh.indices])
    return {node: np.concatenate(parts) for node, parts in found.items()}


def triangles_of(mesh: Mesh, nodes: dict[int, Array]) -> Array:
    chosen = [nodes[node] for node in (nodes if mesh._nodes is None else mesh._nodes) if node in nodes]
    x, y, z = np.moveaxis(np.concatenate([np.empty((0, 3, 3)), *chosen]) * mesh.scale, -1, 0)
    sin, _, cos = facing(mesh.yaw)
    triangles: Array = np.stack((x * cos + z * sin, y, z * cos - x * sin), axis=-1) + mesh.pos
    if not (np.abs(triangles) <= FARTHEST).all():
        raise BadInput(f"{mesh.model}: a level must lie within {FARTHEST:,.0f} m of the origin")
    return triangles


def tiled(corners: Array) -> Array:
    """Two triangles for each cell of a grid, anticlockwise from above."""
    a, b, c, d = corners[:-1, :-1], corners[1:, :-1], corners[1:, 1:], corners[:-1, 1:]
    return np.stack((a, b, c, a, c, d), axis=2).reshape(-1, 3, corners.shape[-1])
