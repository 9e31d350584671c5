"""Reads a glTF scene as a level: its meshes collide, and nodes with custom properties become entities."""

import re
from math import pi, sqrt

import numpy as np

from protocol.formats.models import Model, Note
from protocol.values.looks import Light, Sun
from protocol.values.vectors import Vec3
from sim_proc.levels.brushes import bounds_around
from sim_proc.levels.builder import FileEntity, LevelBuilder
from sim_proc.levels.meshes import model_at, node_matrices, triangles_by_node
from sim_proc.levels.parts import Mesh, MeshSubset
from sim_proc.maths.functions import Array, atan2, length, pow
from sim_proc.maths.quaternions import Quat
from sim_proc.step.bodies.shaped import Shaped
from sim_proc.step.layers import LEVEL_LAYER
from sim_proc.step.movers import Sized
from sim_proc.step.scene.oriented import Oriented

LUMENS = 683 * pi  # that Blender writes for a light of our intensity 1
FAINTEST = 0.05  # the brightness at which a light with no range ends
UNSCALED = 1e-4  # a scale that is this near to 1 is only rounding
_MESH_KEYS = ("solid", "layer")  # custom properties that do not make a node an entity


def read_scene(builder: LevelBuilder) -> None:
    """Read the glTF file at `builder.path` into the builder."""
    model = model_at(builder.path, builder.defaults)
    file = str(builder.path.absolute())
    matrices = node_matrices(model)
    triangles = triangles_by_node(model, builder.defaults)
    builder.depends_on_defaults = True
    builder.convert_vector = _from_blender_axes
    owned = _mesh_nodes_by_owner(model, triangles)
    static = {(True, LEVEL_LAYER): owned[0]}  # the nodes that stand still, by solidity and layer
    for node, note in model.notes.items():
        place = f"{note.place} ({note.name[:60]})"
        with builder.at(place):
            if note.lamp is not None:
                builder.parts.append(_light(note, matrices[node]))
            if not note.properties:
                continue
            own_triangles = np.concatenate([np.empty((0, 3, 3)), *(triangles[each] for each in owned[node])])
            form = MeshSubset(file, nodes=tuple(owned[node]))
            entity = _entity(note, matrices[node], form, own_triangles.reshape(-1, 3))
            is_entity = not note.properties.keys() <= set(_MESH_KEYS)
            kind = builder.kind_for(entity.type)
            if is_entity and kind and issubclass(kind, Oriented):
                entity = _oriented(entity, matrices[node], is_sized=issubclass(kind, Sized))
            if kind and issubclass(kind, Shaped) and "solid" in note.properties:  # it is a field there
                entity = entity._replace(keys={**entity.keys, "solid": note.properties["solid"]})
            if is_entity and builder.add(entity, place):
                continue
            solid = note.properties.get("solid", True) not in (False, "0", "false")
            layer = str(note.properties.get("layer", LEVEL_LAYER))
            static.setdefault((solid, layer), []).extend(owned[node])
            if is_entity and owned[node]:
                builder.note_scenery(entity.type, solid=solid)
    with builder.at("nodes"):
        for (solid, layer), nodes in static.items():
            if nodes:
                builder.parts.append(MeshSubset(file, solid=solid, layer=layer, nodes=tuple(nodes)))


def _from_blender_axes(given: Vec3) -> Vec3:
    """Turn a vector from Z up to Y up. Blender's exporter does not do that for a custom property."""
    return Vec3(given.x, given.z, 0.0 - given.y)


def _mesh_nodes_by_owner(model: Model, triangles: dict[int, Array]) -> dict[int, list[int]]:
    """Group the nodes that have triangles under the nearest node with custom properties, or the root, 0."""
    owners = [0]
    owned: dict[int, list[int]] = {0: []}
    for node, parent in enumerate(model.rig.parents[1:], 1):
        has_properties = node in model.notes and model.notes[node].properties
        owner = node if has_properties else owners[parent]
        owners.append(owner)
        owned.setdefault(owner, [])
        if node in triangles:
            owned[owner].append(node)
    return owned


def type_in(note: Note) -> str:
    """Return a node's `type` property, or else its name without the ".001" that Blender gives a copy."""
    return str(note.properties.get("type") or re.sub(r"\.\d+$", "", note.name))


def _entity(note: Note, matrix: Array, form: Mesh, points: Array) -> FileEntity:
    keys = {key: value for key, value in note.properties.items() if key not in ("type", *_MESH_KEYS)}
    type_ = type_in(note)
    fields = {"pos": Vec3(*matrix[:3, 3].tolist()), "yaw": atan2(float(matrix[0, 2]), float(matrix[2, 2]))}
    if bounds := bounds_around(points):
        return FileEntity(type_, keys, {"yaw": fields["yaw"]}, form, bounds)
    if np.abs(length(matrix[:3, :3].T) - 1).max() > UNSCALED:  # an empty cube is two metres wide
        fields["size"] = Vec3(*(2 * np.abs(matrix[:3, :3]).max(axis=1)).tolist())
    return FileEntity(type_, keys, fields)


def _oriented(entity: FileEntity, matrix: Array, *, is_sized: bool) -> FileEntity:
    """Give an entity its node's whole rotation. The node's scale is its `stretch`, unless it has a size."""
    left, up, forward = (Vec3(*axis) for axis in matrix[:3, :3].T.tolist())
    if not up.cross(forward).length > 0:
        raise ValueError("scale: a node that is scaled to nothing has no rotation")
    fields = {name: value for name, value in entity.fields.items() if name != "yaw"}
    fields["rotation"] = Quat.looking(forward, up)
    scale = Vec3(left.length, up.length, forward.length)
    if is_sized:
        if "size" in fields:
            fields["size"] = scale * 2
        return entity._replace(fields=fields)
    if left.dot(up.cross(forward)) < 0:  # the node is mirrored
        scale = scale.replace(x=-scale.x)
    if max(abs(part - 1) for part in scale) > UNSCALED:
        fields["stretch"] = scale
    return entity._replace(fields=fields)


def _light(note: Note, matrix: Array) -> Light | Sun:
    lamp = note.lamp
    direction = -Vec3(*matrix[:3, 2].tolist())
    red, green, blue = (pow(min(max(part, 0.0), 1.0), 1 / 2.2) for part in lamp.color)  # glTF's are linear
    color = red, green, blue
    intensity = max(lamp.intensity, 0.0) / LUMENS
    if lamp.type == "directional":
        return Sun(direction, color, min(pi * intensity, 1.5))
    pos = Vec3(*matrix[:3, 3].tolist())
    reach = min(max(lamp.range or sqrt(intensity / FAINTEST), 0.1), 1000)
    intensity = min(intensity, 1e6)
    if lamp.type == "spot" and lamp.spot:
        return Light(pos, color, intensity, reach, direction, max(lamp.spot.outer_cone_angle, 0.01))
    return Light(pos, color, intensity, reach)
