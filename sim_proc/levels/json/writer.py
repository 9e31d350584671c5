"""Saves any level as JSON. One that was read from JSON keeps every key that it had."""

import base64
import json
import os
from collections.abc import Iterator
from copy import deepcopy
from enum import Enum, Flag
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import asdict

from protocol.formats.loose_json import comments_in, parsed
from protocol.formats.ribbons.files import keys_of
from protocol.host.edited_files import write_editable
from protocol.host.errors import BadInput
from protocol.host.files import read_bytes
from protocol.host.overwriting import refuse_other_kind
from protocol.host.text import is_utf8, peek_text
from protocol.ipc.messages.manifest import Paint
from protocol.values import colors
from protocol.values.looks import Light, Sky, Sun
from protocol.values.materials import name_of
from protocol.values.ribbon import Ribbon
from protocol.values.sounds import Bank
from sim_proc.levels.brushes import UNSEEN, Brushes
from sim_proc.levels.builder import SPAWN, ZONE, type_of
from sim_proc.levels.content import LevelContent
from sim_proc.levels.json import schema
from sim_proc.levels.json.versions import as_newest, is_version_1
from sim_proc.levels.meshes import asset_near
from sim_proc.levels.parts import (
    Box,
    Heightfield,
    Mesh,
    Part,
    Shaped,
    UnknownEntity,
    Zone,
    material_of,
    nodes_of,
    paint_of,
)
from sim_proc.maths.quaternions import IDENTITY, Quat
from sim_proc.step.level_data import Placement, Start
from sim_proc.step.routes import Route
from sim_proc.store.kinds import fields_of


def _as_json(value: object) -> Any:
    """Return a value as plain lists, dicts and numbers, even if it holds numpy's."""
    return msgspec.to_builtins(value, enc_hook=lambda number: np.asarray(number).tolist())


def write_level(content: LevelContent, name: str, path: Path) -> None:
    """Write a level to `path`. An existing file is first copied, if replacing it would lose anything."""
    if path.suffix.lower() != ".json":
        raise BadInput(f"{path}: a level is saved as .json")
    document = _document_of(content, name)
    _rebase_assets(document, content.folder, path.absolute().parent)
    text = _formatted({"version": 1, **document}) + "\n"

    old_text, old_document = _existing(path)
    builder = content.builder
    is_its_source = old_document is not None and builder is not None and _same(old_document, builder.document)
    refuse_other_kind(path, "JSON level", lambda _path: is_its_source or _is_level(old_document))
    loses_nothing = is_its_source and not comments_in(old_text) and _is_unicode(path)
    write_editable(path, text, carries_over=loses_nothing)


def _document_of(content: LevelContent, name: str) -> dict[str, Any]:
    """Return a level as JSON. One from JSON is its own document, with the parts that Python added.

    It is of version 1, unless it was of a later one or a new part needs that.
    """
    builder = content.builder
    if builder is not None and builder.document is not None:
        document = deepcopy(builder.document)
        new_parts = content.parts[len(builder.parts) :]
    else:
        settings = schema.Level(
            name=name or None,
            music=schema.Music(**asdict(content.music)) if content.music else None,
            next=content.next or None,
            step_height=content.step_height,
        )
        document = {"version": 1, **_as_json(settings)}
        new_parts = content.parts
    if is_version_1(document) and any(map(_needs_version_2, new_parts)):
        document = as_newest(document) | {"version": 2}
    types: dict[type, str] = {kind: type_ for type_, kind in builder.types.items()} if builder else {}
    writer = _JsonWriter(document, types)
    for part in new_parts:
        writer.add(part)
    return writer.document


def _needs_version_2(part: Part) -> bool:
    if isinstance(part, Box | Mesh) and part.rotation != IDENTITY:
        return True
    return isinstance(part, Box | Heightfield) and colors.alpha_of(material_of(part).color) < 1


def _existing(path: Path) -> tuple[str, Any]:
    """Return the text and the JSON of the file that is to be replaced, or nothing if it holds no JSON."""
    try:
        text = peek_text(path, schema.MAX_BYTES) if os.path.lexists(path) else ""
        return text, parsed(text)
    except ValueError:
        return "", None


def _is_unicode(path: Path) -> bool:
    """Return whether a file is read exactly. The text of one in a code page is a guess, and may be wrong."""
    data = read_bytes(path, schema.MAX_BYTES)
    return is_utf8(data) or json.detect_encoding(data).startswith(("utf-16", "utf-32"))


def _same(one: Any, other: Any) -> bool:
    """Compare two documents as text, since a NaN under an unknown key does not equal itself."""
    return json.dumps(one) == json.dumps(other)


def _is_level(document: Any) -> bool:
    """Return whether JSON is a level's. Nearly any object would load as one, so it must look like one too."""
    if not isinstance(document, dict):
        return False
    keys = document.keys() - {"name", "version"}
    if keys and keys <= {field.encode_name for field in msgspec.structs.fields(schema.Level)}:
        return True
    lists = (document.get(key) for key in ("brushes", "entities", "lights", "ribbons"))
    has_parts = any(isinstance(each, list) and all(isinstance(part, dict) for part in each) for each in lists)
    return has_parts or not keys.isdisjoint(("stepHeight", "fogColor", "heightfield"))


class _JsonWriter:
    """Adds parts to the JSON document of a level."""

    def __init__(self, document: dict[str, Any], types: dict[type, str]) -> None:
        self.document = document
        self._types = types  # what the level's own file calls each kind
        self._material_keys: dict[tuple[str, Paint | None, float], str] = {}  # by what `_material_key` takes

    def add(self, part: Part) -> None:
        match part:
            case Box():
                self._append("brushes", self._box(part))
            case Brushes():
                self._append("brushes", *self._brushes(part))
            case Heightfield():
                self._add_heightfield(part)
            case Mesh():
                self._append("meshes", _mesh(part))
            case Sun() | Light():
                self._append("lights", _light(part))
            case Sky():
                sky = schema.Sky(str(part.zenith), str(part.ground), part.ambient, part.exposure)
                self.document |= {"fogColor": part.horizon, "fogDensity": part.fog, "sky": _as_json(sky)}
            case Route():
                stops = [schema.Stop(stop.name, stop.pos, stop.wait) for stop in part.stops]
                route = schema.Route([*stops], part.loop)
                self.document.setdefault("routes", {})[part.name] = _as_json(route)
            case Ribbon():
                self._append("ribbons", keys_of(part))
            case Bank():
                self.document.setdefault("banks", {})[part.name] = [sound.asset for sound in part.sounds]
            case _:
                self._append("entities", self._entity(part))

    def _append(self, key: str, *items: object) -> None:
        self.document.setdefault(key, []).extend(map(_as_json, items))

    def _entity(self, part: Start | Zone | UnknownEntity | Placement | Shaped) -> dict[str, Any]:
        match part:
            case Start():
                return {"type": SPAWN, "at": part.pos, "yaw": part.yaw}
            case Zone():
                return {"type": ZONE, "name": part.name, "at": part.center, "size": part.size}
            case UnknownEntity():
                return part.keys
            case Shaped(form=Mesh() as mesh):
                return {**self._entity(part.placement), "mesh": _mesh(mesh)}
            case Shaped(form=Brushes() as brushes):
                return {**self._entity(part.placement), "brushes": self._brushes(brushes)}
        assert isinstance(part, Placement)
        fields = {_key(name): _field_value(part, name) for name in part.fields}
        return {"type": self._types.get(part.kind) or type_of(part.kind), **fields}

    def _box(self, box: Box) -> schema.Brush:
        material = material_of(box)
        return schema.Brush(
            at=box.center,
            size=box.size,
            rotation=_rotation(box.rotation),
            ramp=box.ramp,
            material=self._material_key(name_of(material), paint_of(material), material.texels_per_metre),
            solid=bool(box.solid),
            casts_shadow=bool(box.shadow),
            layer=box.layer,
        )

    def _brushes(self, brushes: Brushes) -> list[schema.Brush]:
        made = []
        first = 0
        for number, count in enumerate(brushes.face_counts.tolist()):
            brush = schema.Brush(
                faces=[self._face(brushes, row) for row in range(first, first + count)],
                solid=brushes.solid[number],
                casts_shadow=brushes.casts_shadow[number],
                layer=brushes.layers[number],
            )
            made.append(brush)
            first += count
        return made

    def _face(self, brushes: Brushes, row: int) -> schema.Face:
        index = brushes.face_paints[row]
        paint = None if index == UNSEEN else brushes.paints[index]
        face = schema.Face(
            brushes.faces[row].tolist(), self._material_key(brushes.face_materials[row], paint)
        )
        if paint and paint.texture:
            face.u, face.v = brushes.mappings[row].tolist()
        return face

    def _add_heightfield(self, part: Heightfield) -> None:
        """Add a heightfield. The key holds one by itself, and several as a list."""
        heights = np.asarray(part.heights, "<f4")
        material = material_of(part)
        ground = schema.Heightfield(
            columns=heights.shape[1],
            rows=len(heights),
            heights=base64.b64encode(heights.tobytes()).decode(),
            cell_size=part.cell_size,
            origin=part.origin,
            material=self._material_key(name_of(material), paint_of(material), material.texels_per_metre),
            layer=part.layer,
        )
        others = self.document.get("heightfield")
        if not others:
            self.document["heightfield"] = _as_json(ground)
        elif isinstance(others, list):
            others.append(_as_json(ground))
        else:
            self.document["heightfield"] = [others, _as_json(ground)]

    def _material_key(self, name: str, paint: Paint | None, texels_per_metre: float = 64.0) -> str:
        """Return a material's key in "materials", where it is added on first use.

        An unseen face has no paint. `plain_name` turns the key back into `name`.
        """
        identity = name, paint, texels_per_metre
        if identity not in self._material_keys:
            material = _material(paint, texels_per_metre)
            materials = self.document.setdefault("materials", {})
            key = name or str(material.base_color or "#unseen")
            while key in materials:
                key += "+"
            materials[key] = _as_json(material)
            self._material_keys[identity] = key
        return self._material_keys[identity]


def _material(paint: Paint | None, texels_per_metre: float) -> schema.Material:
    if paint is None:
        return schema.Material(finish="unseen")
    alpha = f"{round(255 * paint.opacity):02x}" if paint.opacity < 1 else ""
    return schema.Material(
        base_color=_hex(paint.color) + alpha,
        roughness=paint.roughness,
        metallic=paint.metallic,
        emissive=_hex(paint.emissive) if any(paint.emissive) else 0.0,
        albedo=paint.texture,
        texels_per_metre=texels_per_metre,
        finish=paint.finish,
    )


def _hex(linear: tuple[float, float, float]) -> str:
    """Return the "#rrggbb" that is nearest to a linear colour."""
    steps = colors.decoded((np.arange(255) + 0.5) / 255)
    return "#" + bytes(np.searchsorted(steps, linear).tolist()).hex()


def _light(light: Sun | Light) -> schema.Light:
    keys: dict[str, Any] = {"color": str(light.color), "intensity": light.intensity}
    if isinstance(light, Sun):
        return schema.Light("directional", direction=light.direction, **keys)
    if light.direction:
        keys |= {"type": "spot", "direction": light.direction, "half_angle": light.half_angle}
    return schema.Light(at=light.at, range=light.range, **keys)


def _mesh(mesh: Mesh) -> schema.Mesh:
    nodes = nodes_of(mesh)
    return schema.Mesh(
        model=mesh.model,
        at=mesh.pos,
        yaw=mesh.yaw,
        rotation=_rotation(mesh.rotation),
        scale=mesh.scale,
        solid=bool(mesh.solid),
        layer=mesh.layer,
        nodes=None if nodes is None else list(nodes),
        casts_shadow=bool(mesh.shadow),
    )


def _rotation(rotation: Quat) -> list[float] | None:
    """Return a rotation as its quaternion, since angles would not give the very same bits again."""
    return None if rotation == IDENTITY else list(rotation)


def _key(field: str) -> str:
    """Return the key under which a field is written.

    A field that is named like one of the format's own keys gets an underscore, which the reader ignores.
    """
    if field == "pos":
        return "at"
    if field != "yaw" and field.lower() in schema.PLACEMENT_KEYS:
        return f"{field}_"
    return field


def _field_value(placement: Placement, name: str) -> Any:
    value = placement.fields[name]
    is_color = fields_of(placement.kind)[name].codec.holds == "colour"
    if is_color and isinstance(value, tuple | list) and len(value) == 4:  # a fourth number would be dropped
        return colors.color_with_alpha(value, name)
    return _value(value)


def _value(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value if isinstance(value, Flag) else value.name
    if isinstance(value, tuple | list) and any(isinstance(item, Enum) for item in value):
        return [_value(item) for item in value]
    return np.asarray(value).tolist() if isinstance(value, np.generic | np.ndarray | tuple) else value


def _rebase_assets(document: dict[str, Any], old: Path, new: Path) -> None:
    """Rewrite the paths of assets, so that the folder `new` finds the files that the folder `old` did."""
    for holder, key in _asset_keys(document):
        name = holder.get(key) if isinstance(holder, dict) else None
        file = asset_near(old, name) if name else None
        if name and file and (Path(name).is_absolute() or asset_near(new, name) != file):
            holder[key] = Path(os.path.relpath(file, new)).as_posix()


def _asset_keys(document: dict[str, Any]) -> Iterator[tuple[Any, str]]:
    """Yield each object that may name an asset, with the key that would hold the path."""
    if isinstance(document.get("music"), dict):
        yield document["music"], "asset"
    else:
        yield document, "music"
    for material in document.get("materials", {}).values():
        yield material, "albedo"
    for mesh in document.get("meshes", []):
        yield mesh, "model"
    for entity in document.get("entities", []):
        yield entity.get("mesh"), "model"


def _formatted(value: Any, depth: int = 0) -> str:
    """Return JSON with one line for each brush, entity or material, which reads well and merges well."""
    if depth < 2 and value and isinstance(value, dict):
        opening, closing = "{", "}"
        items = [f"{_one_line(key)}: {_formatted(item, depth + 1)}" for key, item in value.items()]
    elif depth < 2 and value and isinstance(value, list) and isinstance(value[0], dict):
        opening, closing = "[", "]"
        items = [_one_line(item) for item in value]
    else:
        return _one_line(value)
    indent = "  " * depth
    body = ",\n".join(f"{indent}  {item}" for item in items)
    return f"{opening}\n{body}\n{indent}{closing}"


def _one_line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
