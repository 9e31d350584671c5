"""Turns a glTF file's default scene into a model."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from protocol.files import as_stored
from protocol.gltf.materials import Materials
from protocol.gltf.meshes import MAX_MORPHED, MAX_VERTICES, mesh_of
from protocol.gltf.nodes import Nodes
from protocol.gltf.source import Source
from protocol.models import Mesh, Model, Part

MODEL_SUFFIXES = (".gltf", ".glb")
MAX_TRIANGLES = 5_000_000  # as drawn
FARTHEST = 1e9


def read_gltf(
    path: Path, game_folder: Path | None = None, warn: Callable[[str], None] | None = None
) -> Model:
    """It may name files in the game's folder or, with no game around it, under its own folder's parent.

    With `warn`, a texture that cannot be read is reported there and gets a stand-in.
    """
    path = as_stored(path)
    whole = Path(os.path.abspath(path))  # noqa: PTH100 (a link's own place counts, not its target's)
    in_game = game_folder is not None and whole.is_relative_to(game_folder)
    source = Source(path, game_folder if game_folder and in_game else whole.parent.parent)
    with np.errstate(all="ignore"):
        rig = (nodes := Nodes(source)).rig()
        model = Model(list(_parts(source, nodes, Materials(source, warn))), rig, nodes.notes())
        if not all((np.abs(each) < FARTHEST).all() for each in (model.bounds(), rig.placed(rig.rest[None]))):
            source.fail("nodes", f"the model reaches beyond {FARTHEST:g} m")
    return model


def _parts(source: Source, nodes: Nodes, materials: Materials) -> Iterator[Part]:
    """One primitive at a time, so that the limits stop a huge mesh early."""
    meshes: dict[str, Mesh] = {}
    drawn, limits = np.zeros(3, int), (MAX_VERTICES, MAX_TRIANGLES, MAX_MORPHED)
    for index in nodes.shown:
        node = source.document.nodes[index]
        for number, primitive in enumerate(
            [] if node.mesh is None else source.document.meshes[node.mesh].primitives
        ):
            if "POSITION" not in primitive.attributes:
                continue
            place = f"meshes[{node.mesh}].primitives[{number}]"
            mesh = meshes[place] = meshes.get(place) or mesh_of(source, materials, primitive, place)
            drawn += len(mesh.positions), len(mesh.indices), len(mesh.positions) * len(primitive.targets)
            if (drawn > limits).any():
                most = f"{MAX_TRIANGLES:,} triangles or vertices, or {MAX_MORPHED:,} morphs"
                source.fail(place, f"takes the model past the limit of {most}")
            skin = None if node.skin is None or mesh.joints is None else nodes.skin(node.skin)
            if (
                skin
                and mesh.joints is not None
                and ((mesh.joints < 0) | (mesh.joints >= len(skin.joints))).any()
            ):
                source.fail(place, f"uses a joint beyond the {len(skin.joints)} of skins[{node.skin}]")
            if len(mesh.indices):
                yield Part(mesh, nodes.numbers[index], skin, nodes.weights[index].start)
