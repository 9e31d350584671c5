"""Reads a level's models and gives their triangles, with arithmetic that rounds alike on every machine."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from protocol.host.errors import BadInput
from protocol.host.files import check_file
from protocol.host.paths import find_in_any_case
from protocol.values.materials import plain_name
from sim_proc.levels.brushes import FARTHEST, turned
from sim_proc.levels.options import LevelDefaults
from sim_proc.levels.parts import Mesh, nodes_of, whole_rotation
from sim_proc.maths.functions import Array, dot, facing

# The modules of models are imported where they are used, since most games start sooner without them.
if TYPE_CHECKING:
    from protocol.formats.models import Model

T = TypeVar("T")

ASSET_PARENTS = 2  # folders above a level's own in which its assets are looked for


def asset_near(folder: Path, name: str) -> Path | None:
    """Find an asset in a level's folder or just above it, whatever its letter case and its separators."""
    for candidate in (folder, *folder.absolute().parents[:ASSET_PARENTS]):
        if path := find_in_any_case(candidate, name):
            return path.absolute()
    return None


def model_at(path: Path, defaults: LevelDefaults) -> "Model":
    """Return the model in a glTF file. The last one is kept until its file changes."""
    check_file(path, 1 << 40)
    return _read(path, defaults, path.stat().st_mtime_ns, path.stat().st_size)


@lru_cache(maxsize=1)
def _read(path: Path, defaults: LevelDefaults, *_file_version: int) -> "Model":
    from protocol.formats.gltf.reader import read_gltf

    return read_gltf(
        path,
        warn=lambda _text: None,  # the renderer tells of a broken texture
        skipped=defaults.skipped_extensions,
        guess_encoding=defaults.guess_encoding,
    )


def node_matrices(model: "Model") -> Array:
    """Return the matrix that places each node in the model at rest: (nodes, 4, 4)."""
    from protocol.formats.rigs import matrices_of

    rig = model.rig
    matrices = np.asarray(matrices_of(rig.nodes_of(rig.rest[None])[0]), np.float64)
    for node, parent in enumerate(rig.parents):
        own = rig.matrices.get(node, matrices[node])
        matrices[node] = own if parent < 0 else dot(matrices[parent][:, None], own.T[None])
    return matrices


def triangles_by_node(model: "Model", defaults: LevelDefaults) -> dict[int, Array]:
    """Return the triangles of the model at rest, by the node that has their mesh."""
    from protocol.formats.models import transformed

    matrices = node_matrices(model)
    weights = model.rig.weights_of(model.rig.rest)
    found: dict[int, list[NDArray[np.floating]]] = {}
    for part in model.parts:
        if part.mesh.indices.shape[1] != 3:
            continue
        if defaults.pose_meshes:
            points = part.points(matrices, weights)
        else:
            points = transformed(part.mesh.positions, matrices[part.node])
        found.setdefault(part.node, []).append(points[part.mesh.indices])
    return {node: np.concatenate(parts, dtype=np.float64) for node, parts in found.items()}


def materials_by_node(model: "Model") -> dict[int, list[tuple[str, int]]]:
    """Return the materials of what `triangles_by_node` gives, as names with their numbers of triangles."""
    found: dict[int, list[tuple[str, int]]] = {}
    for part in model.parts:
        count, corners = part.mesh.indices.shape
        if corners == 3:
            found.setdefault(part.node, []).append((plain_name(part.mesh.material.name), count))
    return found


def chosen_by(mesh: Mesh, by_node: dict[int, T]) -> list[T]:
    """Return the values of the nodes that are part of a mesh."""
    subset = nodes_of(mesh)
    return list(by_node.values()) if subset is None else [by_node[node] for node in subset if node in by_node]


def triangles_of(mesh: Mesh, nodes: dict[int, Array]) -> Array:
    """Return a mesh's triangles where they lie in the level. `nodes` is from `triangles_by_node`."""
    scaled = np.concatenate([np.empty((0, 3, 3)), *chosen_by(mesh, nodes)]) * mesh.scale
    rotation = whole_rotation(mesh)
    triangles: Array
    if rotation is None:
        x, y, z = np.moveaxis(scaled, -1, 0)
        sin, _, cos = facing(mesh.yaw)
        triangles = np.stack((x * cos + z * sin, y, z * cos - x * sin), axis=-1) + mesh.pos
    else:
        triangles = turned(scaled, rotation) + mesh.pos
    if not (np.abs(triangles) <= FARTHEST).all():
        raise BadInput(f"{mesh.model}: a level must lie within {FARTHEST:,.0f} m of the origin")
    return triangles


def grid_triangles(corners: Array) -> Array:
    """Return two triangles for each cell of a grid, anticlockwise from above."""
    a, b, c, d = corners[:-1, :-1], corners[1:, :-1], corners[1:, 1:], corners[:-1, 1:]
    return np.stack((a, b, c, a, c, d), axis=2).reshape(-1, 3, corners.shape[-1])
