"""Reads one primitive of a glTF mesh."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.formats.gltf import schema
from protocol.formats.gltf.draco import DracoMesh
from protocol.formats.gltf.materials import Materials
from protocol.formats.gltf.source import Source
from protocol.formats.models import MAX_VERTICES, Floats, Mesh
from protocol.host.errors import BadInput

POINTS, LINES, LINE_LOOP, LINE_STRIP, TRIANGLES, STRIP, FAN = range(7)
MAX_MORPHED = 4_000_000  # vertices times targets
MAX_JOINT_SETS = 4


def mesh_of(source: Source, materials: Materials, primitive: schema.Primitive, place: str) -> Mesh:
    """Return a primitive as a mesh. `place` is where it stands in the file, for messages."""
    given = primitive.attributes
    # Before anything is unpacked: an accessor with no data costs a file nothing, however long it is.
    count = source.pick(source.document.accessors, given["POSITION"], "accessors").count
    if count > MAX_VERTICES:
        source.fail(place, f"has {count:,} vertices; the limit is {MAX_VERTICES:,}")
    draco = _decompressed(source, primitive, place)

    def rows_of(name: str, among: dict[str, int], *types: str) -> NDArray[Any]:
        if draco and among is given and name in draco.ids:  # morph targets are never compressed
            return draco.attribute(name, among[name], *types)
        return source.accessor(among[name], *types)

    positions = rows_of("POSITION", given, "VEC3").astype(np.float32)

    def attribute(
        name: str, default: tuple[float, ...], *types: str, among: dict[str, int] = given
    ) -> Floats:
        rows = np.tile(np.array(default, np.float32), (len(positions), 1))
        if name in among:
            values = rows_of(name, among, *types)
            if len(values) != len(positions):
                source.fail(place, f"{name} has {len(values)} elements, and POSITION {len(positions)}")
            rows[:, : values.shape[1]] = values
        return rows

    material, sets = materials.get(primitive.material)
    if primitive.mode < TRIANGLES and "NORMAL" not in given:
        material = replace(material, unlit=True)
    optional: dict[str, Any] = {}
    if sets:
        optional["uvs"] = np.hstack([attribute(f"TEXCOORD_{n}", (0, 0), "VEC2") for n in (sets[0], sets[-1])])
    elif "TEXCOORD_0" in given:
        with suppress(BadInput):  # only a look's material would use them, so a fault in them does no harm
            optional["uvs"] = np.tile(attribute("TEXCOORD_0", (0, 0), "VEC2"), 2)
    if "COLOR_0" in given:
        optional["colors"] = attribute("COLOR_0", (1, 1, 1, 1), "VEC3", "VEC4")
    if "TANGENT" in given and "NORMAL" in given:
        optional["tangents"] = attribute("TANGENT", (0, 0, 0, 0), "VEC4")
    if skinned := [n for n in range(MAX_JOINT_SETS) if f"JOINTS_{n}" in given]:
        joints, weights = (
            np.hstack([attribute(f"{name}_{n}", (0,) * 4, "VEC4") for n in skinned])
            for name in ("JOINTS", "WEIGHTS")
        )
        optional["joints"], optional["weights"] = _strongest(joints, weights)
    if len(primitive.targets) * len(positions) > MAX_MORPHED:
        source.fail(place, f"its vertices times its morph targets are beyond the limit of {MAX_MORPHED:,}")
    if primitive.targets:
        moves = [
            [attribute(name, (0, 0, 0), "VEC3", among=target) for name in ("POSITION", "NORMAL")]
            for target in primitive.targets
        ]
        optional["morphs"] = np.array(moves).transpose(2, 0, 1, 3)
    if draco and primitive.mode >= TRIANGLES:
        indices = draco.triangles
        if (indices >= len(positions)).any():
            source.fail(place, f"its Draco stream uses a vertex beyond the {len(positions)} of POSITION")
    else:
        indices = _indices(source, primitive, len(positions), place)
    return Mesh(positions, attribute("NORMAL", (0, 0, 0), "VEC3"), indices, material, **optional)


def _decompressed(source: Source, primitive: schema.Primitive, place: str) -> DracoMesh | None:
    """Return a primitive's Draco mesh, or None if the file holds it uncompressed, which is exact."""
    extension = primitive.extensions.draco
    if extension is None or schema.DRACO in source.skipped:
        return None
    positions = source.document.accessors[primitive.attributes["POSITION"]]
    if positions.buffer_view is not None and schema.DRACO not in source.document.extensions_required:
        return None
    return DracoMesh(source, extension, place)


def _strongest(joints: Floats, weights: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Return each vertex's four joints of the most weight, with weights that add up to 1."""
    order = np.argsort(-weights, axis=1, kind="stable")[:, :4]
    joints, weights = (np.take_along_axis(each, order, axis=1) for each in (joints, np.maximum(weights, 0)))
    weights[:, 0] += weights[:, 0] == 0  # a vertex with no weight follows its first joint
    totals = weights[:, 0] + weights[:, 1] + weights[:, 2] + weights[:, 3]  # in an order that never varies
    return (joints * (weights > 0)).astype(np.intp), weights / totals[:, None]


def _indices(source: Source, primitive: schema.Primitive, vertices: int, place: str) -> NDArray[np.uint32]:
    """Return the vertices of each triangle, line or point, with strips, fans and loops written out."""
    order: NDArray[Any] = np.arange(vertices)
    if primitive.indices is not None:
        order = source.accessor(primitive.indices, "SCALAR")[:, 0]
        if order.dtype.kind != "u" or (order >= vertices).any():
            source.fail(place, f"its indices must be unsigned integers below {vertices}")
    order = order.astype(np.uint32)
    mode = primitive.mode
    if size := {POINTS: 1, LINES: 2, TRIANGLES: 3}.get(mode):
        return order[: len(order) // size * size].reshape(-1, size)
    if mode in (LINE_LOOP, LINE_STRIP):
        loop = np.column_stack((order, np.roll(order, -1)))
        return loop if mode == LINE_LOOP else loop[:-1]
    n = np.arange(max(0, len(order) - 2))
    corners = (n, n + 1 + n % 2, n + 2 - n % 2) if mode == STRIP else (n + 1, n + 2, n * 0)
    return order[np.stack(corners, axis=1)]
