"""Turns a glTF file's default scene, at rest, into a model."""

import os
from collections.abc import Iterator
from math import cos, sin
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.gltf import schema
from protocol.gltf.materials import Materials
from protocol.gltf.source import Source
from protocol.models import Mesh, Model, Part, unit_rows

MODEL_SUFFIXES = (".gltf", ".glb")
MAX_VERTICES = MAX_TRIANGLES = 5_000_000  # as drawn
MAX_PARTS = 100_000
FARTHEST = 1e9
TRIANGLES, STRIP, FAN = 4, 5, 6


def read_gltf(path: Path, game_folder: Path | None = None) -> Model:
    """It may name files in the game's folder or, if it lies elsewhere, under its own folder's parent."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100 (a link's own place counts, not its target's)
    in_game = game_folder is not None and whole.is_relative_to(game_folder)
    source = Source(path, game_folder if game_folder and in_game else whole.parent.parent)
    materials = Materials(source)
    meshes: dict[int, list[Mesh]] = {}
    parts: list[Part] = []
    vertices = triangles = 0
    with np.errstate(all="ignore"):
        for index, transform in _placed_meshes(source):
            for mesh in meshes[index] if index in meshes else _meshes(source, materials, index, meshes):
                parts.append(Part(mesh, transform))
                vertices, triangles = vertices + len(mesh.positions), triangles + len(mesh.triangles)
                if vertices > MAX_VERTICES or triangles > MAX_TRIANGLES or len(parts) > MAX_PARTS:
                    limits = f"{MAX_TRIANGLES:,} triangles or vertices, or {MAX_PARTS:,} parts"
                    source.fail(f"meshes[{index}]", f"takes the model past the limit of {limits}")
        model = Model(parts, len(source.document.animations))
        if not (np.abs(model.bounds()) < FARTHEST).all():
            source.fail("nodes", f"the model reaches beyond {FARTHEST:g} m")
    return model


def _placed_meshes(source: Source) -> Iterator[tuple[int, NDArray[np.float64]]]:
    document = source.document
    if document.scenes:
        roots = source.pick(document.scenes, document.scene, "scenes").nodes
    else:
        roots = sorted(
            set(range(len(document.nodes))).difference(*(node.children for node in document.nodes))
        )
    pending, visited = [(root, np.identity(4)) for root in reversed(roots)], set()
    while pending:
        index, parent = pending.pop()
        node = source.pick(document.nodes, index, "nodes")
        if index in visited:
            source.fail(f"nodes[{index}]", "has two parents, or is its own ancestor")
        visited.add(index)
        transform = parent @ _local_transform(node)
        if node.mesh is not None:
            yield node.mesh, transform
        pending += [(child, transform) for child in reversed(node.children)]


def _local_transform(node: schema.Node) -> NDArray[np.float64]:
    if node.matrix is not None:
        return np.array(node.matrix).reshape(4, 4).T
    x, y, z, w = np.array(node.rotation) / (np.linalg.norm(node.rotation) or 1)
    crossing = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    transform = np.identity(4)
    transform[:3, :3] = (np.identity(3) + 2 * w * crossing + 2 * crossing @ crossing) * node.scale
    transform[:3, 3] = node.translation
    return transform


def _meshes(source: Source, materials: Materials, index: int, done: dict[int, list[Mesh]]) -> Iterator[Mesh]:
    """One primitive at a time, so that the limits stop a huge mesh early. Points and lines are left out."""
    done[index] = []
    for number, primitive in enumerate(source.pick(source.document.meshes, index, "meshes").primitives):
        if primitive.mode >= TRIANGLES and "POSITION" in primitive.attributes:
            mesh = _mesh(source, materials, primitive, f"meshes[{index}].primitives[{number}]")
            if len(mesh.triangles):
                done[index].append(mesh)
                yield mesh


def _mesh(source: Source, materials: Materials, primitive: schema.Primitive, place: str) -> Mesh:
    positions = source.accessor(primitive.attributes["POSITION"], "VEC3").astype(np.float32)

    def attribute(name: str, default: tuple[float, ...], *types: str) -> NDArray[np.float32]:
        rows = np.tile(np.array(default, np.float32), (len(positions), 1))
        if name in primitive.attributes:
            given = source.accessor(primitive.attributes[name], *types)
            if len(given) != len(positions):
                source.fail(place, f"{name} has {len(given)} elements, and POSITION {len(positions)}")
            rows[:, : given.shape[1]] = given
        return rows

    material, use = materials.get(primitive.material)
    colors, uvs = (
        attribute("COLOR_0", (1, 1, 1, 1), "VEC3", "VEC4"),
        np.zeros((len(positions), 2), np.float32),
    )
    if use is not None:
        change = use.extensions.transform
        which = use.tex_coord if change.tex_coord is None else change.tex_coord
        turn = np.array(
            [[cos(change.rotation), -sin(change.rotation)], [sin(change.rotation), cos(change.rotation)]]
        )
        uvs[:] = attribute(f"TEXCOORD_{which}", (0, 0), "VEC2") * change.scale @ turn + change.offset
    triangles = _triangles(source, primitive, len(positions), place)
    if "NORMAL" in primitive.attributes:
        return Mesh(positions, attribute("NORMAL", (0, 0, 0), "VEC3"), uvs, colors, triangles, material)
    # With no normals, each triangle is flat, and so needs corners of its own.
    corners, order = positions[triangles], triangles.ravel()
    normals = unit_rows(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])).repeat(
        3, axis=0
    )
    own = np.arange(len(order), dtype=np.uint32).reshape(-1, 3)
    return Mesh(positions[order], normals, uvs[order], colors[order], own, material)


def _triangles(source: Source, primitive: schema.Primitive, vertices: int, place: str) -> NDArray[np.uint32]:
    order: NDArray[Any] = np.arange(vertices)
    if primitive.indices is not None:
        order = source.accessor(primitive.indices, "SCALAR")[:, 0]
        if order.dtype.kind != "u" or (order >= vertices).any():
            source.fail(place, f"its indices must be unsigned integers below {vertices}")
    if primitive.mode == TRIANGLES:
        return order[: len(order) // 3 * 3].reshape(-1, 3).astype(np.uint32)
    first = np.arange(max(0, len(order) - 2))
    if primitive.mode == STRIP:
        corners = first, first + 1 + first % 2, first + 2 - first % 2
    else:
        corners = first + 1, first + 2, first * 0
    return order[np.stack(corners, axis=1)].astype(np.uint32)
