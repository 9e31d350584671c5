"""Reads a JSON level: checks it against the format's types, and turns it into parts."""

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import asdict, replace

from protocol.formats.ribbons.files import MAX_RIBBONS, ribbon_of
from protocol.formats.versioned_json import reading_json
from protocol.host.errors import BadInput
from protocol.host.files import read_bytes
from protocol.host.text import decode_text
from protocol.ipc.messages.manifest import Paint
from protocol.values import checks, colors
from protocol.values.leniency import LENIENT
from protocol.values.looks import Light, Sky, Sun
from protocol.values.materials import Material, name_of, plain_name
from protocol.values.sounds import Bank, Music, Sound
from protocol.values.vectors import Vec3
from sim_proc.levels.brushes import UNSEEN, Brushes, aligned_mappings, bounds_around, bounds_of, join_brushes
from sim_proc.levels.builder import FileEntity, LevelBuilder
from sim_proc.levels.file_rotations import EXPECTED, rotation_in
from sim_proc.levels.json import schema
from sim_proc.levels.json.versions import ROTATION, as_newest, ignored_rotations
from sim_proc.levels.meshes import asset_near, model_at, triangles_by_node, triangles_of
from sim_proc.levels.options import LevelDefaults
from sim_proc.levels.parts import THINNEST, Box, Heightfield, Mesh, MeshSubset, faces_of, paint_of
from sim_proc.maths.functions import Array, length
from sim_proc.maths.quaternions import IDENTITY, Quat
from sim_proc.step.engine_kinds import LONGEST_LEVEL_NAME
from sim_proc.step.layers import LEVEL_LAYER
from sim_proc.step.level_data import Bounds
from sim_proc.step.routes import Route, Stop
from sim_proc.store.kinds import fields_of


def read_json(builder: LevelBuilder) -> None:
    """Read the JSON level at `builder.path` into the builder."""
    document, level = _decoded(builder)
    for place in islice(ignored_rotations(builder.document), 1):
        builder.typos.append(f"""{place}: 'rotation' is not used in version 1; write "version": 2""")
    _note_typos(builder, document, level, "")
    builder.counts = {"brushes": len(level.brushes), "entities": len(level.entities)}
    _JsonReader(builder, level).read()


def _with_lowercase_entity_keys(document: Any) -> Any:
    """Return a document with "Type", "AT" and the like in lower case, as case counts in no entity's key."""
    if not (isinstance(document, dict) and isinstance(document.get("entities"), list)):
        return document
    entities = []
    for entity in document["entities"]:
        if isinstance(entity, dict):
            entity = {_lowercase_if_ours(key): value for key, value in entity.items()}
        entities.append(entity)
    return document | {"entities": entities}


def _lowercase_if_ours(key: str) -> str:
    return key.lower() if key.lower() in schema.PLACEMENT_KEYS else key


def _decoded(builder: LevelBuilder) -> tuple[Any, schema.Level]:
    """Read the file, and return it as the newest version has it, both raw and with its types checked.

    The builder keeps the document as it was written, so that a save loses no key.
    """
    path = builder.path
    data = read_bytes(path, schema.MAX_BYTES)
    text, code_page = decode_text(data, path, guess_encoding=builder.defaults.guess_encoding)
    builder.depends_on_defaults |= code_page is not None
    with reading_json(text, path, schema.LEVEL_VERSION) as document:
        builder.document = document
        with _keeping_alpha():
            newest = _with_lowercase_entity_keys(as_newest(document))
        try:
            # Without `strict`, 3.0 and "3" are both 3.
            return newest, msgspec.convert(newest, schema.Level, strict=False)
        except msgspec.ValidationError as error:
            raise BadInput(f"{path}: {_described(error, document)}") from None


@contextmanager
def _keeping_alpha() -> Iterator[None]:
    """Let colours keep their alpha, which is otherwise dropped while a level's file is read."""
    token = LENIENT.set(False)
    try:
        yield
    finally:
        LENIENT.reset(token)


def _described(error: msgspec.ValidationError, document: Any) -> str:
    """Reword msgspec's error as a place and a cause, as in "brushes[3].size: expected three numbers"."""
    cause, _, place = str(error).replace("`", "").partition(" - at $.")
    cause = re.sub(r"^Expected array of length 3\b", "expected three numbers", cause)
    place = _with_key_named(place, document) or "the level"
    if place.endswith(("].rotation", ".mesh.rotation")):
        cause = f"expected {EXPECTED}"
    return f"{place}: {cause[0].lower()}{cause[1:200]}"


def _with_key_named(place: str, document: Any) -> str:
    """Replace the "[...]" that msgspec writes for a mapping's key with the first key that fails by itself."""
    table, ellipsis, _ = place.partition("[...]")
    if not ellipsis or table not in document:
        return place
    for key, value in document[table].items():
        try:
            msgspec.convert({table: {key: value}}, schema.Level, strict=False)
        except msgspec.ValidationError:
            return place.replace("[...]", f".{key[:60]}", 1)
    return place


def _note_typos(builder: LevelBuilder, raw: Any, typed: Any, place: str) -> None:
    """Walk the raw document beside the typed one, and note each unused key that looks misspelt."""
    if isinstance(typed, msgspec.Struct):
        names = dict(zip(typed.__struct_encode_fields__, typed.__struct_fields__, strict=True))
        if not isinstance(typed, schema.Entity):
            unused = [key for key in raw if key not in names and key.lstrip("_") != ROTATION]
            builder.note_typos(place or "the level", unused, names)
        for key in raw.keys() & names.keys():
            _note_typos(builder, raw[key], getattr(typed, names[key]), f"{place}.{key}".lstrip("."))
    elif isinstance(typed, list):
        for number, item in enumerate(typed):
            if isinstance(item, msgspec.Struct):
                _note_typos(builder, raw[number], item, f"{place}[{number}]")
    elif isinstance(typed, dict):
        for key, item in typed.items():
            _note_typos(builder, raw[key], item, f"{place}.{key[:60]}")


def _color(value: str | list[float], what: str, brightness: float = 1.0) -> str:
    """Return a file's colour times `brightness`, without its alpha. An error names `what`."""
    parts = colors.srgb(colors.color(value, what)) if isinstance(value, str) else value[:3]
    return colors.color([min(max(part * brightness, 0.0), 1.0) for part in parts], what)


def _alpha(value: str | list[float]) -> str:
    """Return the two digits that a file's colour has after its "#rrggbb", or "" if it is opaque."""
    if not isinstance(value, str):
        value = [0.0, 0.0, 0.0, *(min(max(part, 0.0), 1.0) for part in value[3:])]
    with _keeping_alpha():
        return colors.color_with_alpha(value, "baseColor")[7:]


def _rotation(value: Any) -> Quat:
    return IDENTITY if value is None else rotation_in(value, ROTATION)


def _layer(value: str | int) -> str:
    """Return a layer's name. flutter3d numbers its layers, and its 0 and 1 are the level's own."""
    return LEVEL_LAYER if value in (0, 1) else checks.name(str(value), "layer")


class _JsonReader:
    """Turns a level whose types have been checked into parts."""

    def __init__(self, builder: LevelBuilder, level: schema.Level) -> None:
        self._builder = builder
        self._level = level
        # By name: each material and its finish. None stands for a brush that names no material.
        self._materials: dict[str | None, tuple[Material, str]] = {None: (Material("gray"), "solid")}

    def read(self) -> None:
        self._read_settings()
        self._add_geometry()
        for number, light in enumerate(self._level.lights):
            with self._builder.at(f"lights[{number}]"):
                self._builder.parts.append(_light(light))
        self._add_entities()
        for name, route in self._level.routes.items():
            with self._builder.at(f"routes.{name[:60]}"):
                self._builder.parts.append(
                    Route(name, [_stop(stop) for stop in route.stops], loop=route.loop)
                )
        self._add_sounds()

    def _read_settings(self) -> None:
        builder, level = self._builder, self._level
        with builder.at("the level"):
            builder.name = checks.text(level.name or "", "name", 256)
            builder.next = checks.text(level.next or "", "next", LONGEST_LEVEL_NAME)
            builder.step_height = checks.number(level.step_height, "stepHeight", 0, 100)
            if music := level.music:
                keys: dict[str, Any] = {"asset": music} if isinstance(music, str) else asdict(music)
                keys["asset"] = self._asset(keys["asset"], "music")
                builder.music = Music(**keys)
            builder.parts.append(self._sky())

    def _add_geometry(self) -> None:
        builder, level = self._builder, self._level
        for name, material in level.materials.items():
            place = f"materials.{name[:60]}"
            with builder.at(place):
                self._materials[name] = self._material(name, material, place), material.finish
        builder.parts.append(self._brushes(level.brushes, "brushes"))
        grounds = level.heightfield or []
        if isinstance(grounds, schema.Heightfield):
            grounds = [grounds]
        for ground in grounds:
            with builder.at("heightfield"):
                builder.parts.append(self._heightfield(ground))
        for number, mesh in enumerate(level.meshes):
            with builder.at(f"meshes[{number}]"):
                builder.parts.append(self._mesh(mesh))

    def _add_sounds(self) -> None:
        builder, level = self._builder, self._level
        for number, ribbon in enumerate(level.ribbons):
            with builder.at(f"ribbons[{number}]"):
                if number == MAX_RIBBONS:
                    raise ValueError(f"there are more than {MAX_RIBBONS:,} ribbons, which is the limit")
                builder.parts.append(ribbon_of(ribbon))
        for name, sounds in level.banks.items():
            with builder.at(f"banks.{name[:60]}"):
                builder.parts.append(Bank(name, *map(Sound, sounds)))

    def _asset(self, name: str, place: str) -> str:
        """Return the full path of an asset. A missing one is a problem for the validator, and no error."""
        if name.startswith("builtin:"):
            return name
        path = asset_near(self._builder.path.parent, name)
        if path is None:
            self._builder.problems.append((place, f"{name[:200]} is missing"))
        return str(path or self._builder.path.absolute().parent / name.replace("\\", "/"))

    def _sky(self) -> Sky:
        level = self._level
        sky = level.sky or schema.Sky()
        given = {"zenith": sky.zenith, "horizon": level.fog_color, "ground": sky.ground}
        tones: dict[str, Any] = {
            name: _color(color, name) for name, color in given.items() if color is not None
        }
        fog = Sky().fog if level.fog_density is None else level.fog_density
        return Sky(**tones, ambient=sky.ambient, fog=fog, exposure=sky.exposure)

    def _material(self, name: str, material: schema.Material, place: str) -> Material:
        base = material.base_color or ("white" if material.albedo else "gray")
        color = _color(base, "baseColor") + _alpha(base)
        if isinstance(material.emissive, int | float):
            emissive = _color(base, "emissive", brightness=material.emissive)
        else:
            emissive = _color(material.emissive, "emissive")
        albedo = self._asset(material.albedo, f"{place}.albedo") if material.albedo else None
        with _keeping_alpha():
            return Material(
                color=color,
                albedo=albedo,
                texels_per_metre=material.texels_per_metre,
                roughness=material.roughness,
                metallic=material.metallic,
                emissive=emissive,
                name=plain_name(name),
            )

    def _material_named(self, name: str | None, place: str) -> tuple[Material, str]:
        """Return a material and its finish. An unknown name is noted once, and gives plain gray."""
        if name not in self._materials:
            self._builder.problems.append((place, f"there is no material called {name!r}"))
            self._materials[name] = Material("gray", name=plain_name(name or "")), "solid"
        return self._materials[name]

    def _brushes(self, brushes: list[schema.Brush], place: str) -> Brushes:
        sets = []
        for number, brush in enumerate(brushes):
            here = f"{place}[{number}]"
            with self._builder.at(here):
                sets.append(self._brush(brush, here))
        return join_brushes(sets)

    def _brush(self, brush: schema.Brush, place: str) -> Brushes:
        if brush.faces is None:
            planes, mappings = _box_faces(brush)
            faces = [schema.Face(plane) for plane in planes.tolist()]
        else:
            planes, mappings = _listed_faces(brush.faces, brush.rotation)
            faces = brush.faces
        paints: dict[Paint, int] = {}
        face_paints = []
        face_materials = []
        for row, face in enumerate(faces):
            material, finish = self._material_named(face.material or brush.material, place)
            face_materials.append(name_of(material))
            if face.u and face.v:
                mappings[row] = face.u, face.v
            else:
                mappings[row] *= material.texels_per_metre
            if finish == "unseen":
                face_paints.append(UNSEEN)
            else:
                paint = _paint(material, finish)
                face_paints.append(paints.setdefault(paint, len(paints)))
        return Brushes(
            faces=planes,
            face_counts=np.array([len(planes)]),
            face_paints=np.array(face_paints, np.intp),
            face_materials=face_materials,
            mappings=mappings,
            paints=list(paints),
            solid=[brush.solid],
            layers=[_layer(brush.layer)],
            casts_shadow=[brush.casts_shadow],
            places=[place],
        )

    def _heightfield(self, ground: schema.Heightfield) -> Heightfield:
        data = base64.b64decode(ground.heights)
        if len(data) != 4 * ground.rows * ground.columns:
            raise ValueError(
                f"heights: holds {len(data) / 4:g} numbers, and not {ground.rows} rows of {ground.columns}"
            )
        heights = np.frombuffer(data, "<f4").reshape(ground.rows, ground.columns)
        material = self._material_named(ground.material, "heightfield")[0] if ground.material else None
        return Heightfield(
            heights,
            origin=Vec3(*ground.origin),
            cell_size=ground.cell_size,
            material=material,
            layer=_layer(ground.layer),
        )

    def _mesh(self, mesh: schema.Mesh) -> Mesh:
        path = asset_near(self._builder.path.parent, mesh.model)
        if path is None:
            raise ValueError(f"model: {mesh.model[:200]} is missing")
        options: dict[str, Any] = {
            "pos": Vec3(*mesh.at),
            "yaw": mesh.yaw,
            "rotation": _rotation(mesh.rotation),
            "scale": mesh.scale,
            "solid": mesh.solid,
            "layer": _layer(mesh.layer),
            "shadow": mesh.casts_shadow,
        }
        if mesh.nodes is None:
            return Mesh(str(path), **options)
        return MeshSubset(str(path), nodes=tuple(mesh.nodes), **options)

    def _add_entities(self) -> None:
        builder, entities = self._builder, self._level.entities
        brushes = {
            number: self._brushes(entity.brushes, f"entities[{number}].brushes")
            for number, entity in enumerate(entities)
            if entity.brushes
        }
        brush_bounds = dict(zip(brushes, bounds_of(list(brushes.values())), strict=True))
        raw_entities = _with_lowercase_entity_keys(builder.document).get("entities", [])
        for number, (entity, raw) in enumerate(zip(entities, raw_entities, strict=True)):
            place = f"entities[{number}]"
            with builder.at(place):
                form: Brushes | Mesh | None = brushes.get(number)
                bounds = brush_bounds.get(number)
                if entity.mesh is not None:
                    form = self._mesh(entity.mesh)
                    bounds = _mesh_bounds(form, builder.defaults)
                    builder.depends_on_defaults = True
                keys, fields = self._keys_and_fields(entity, raw, place)
                builder.add(FileEntity(entity.type, keys, fields, form, bounds), place)

    def _keys_and_fields(
        self, entity: schema.Entity, raw: dict[str, Any], place: str
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the keys that are left for an entity's kind, and the fields that our own keys set."""
        keys = {key: value for key, value in raw.items() if key not in schema.PLACEMENT_KEYS}
        fields: dict[str, Any] = {}
        if "yaw" in raw:
            fields["yaw"] = entity.yaw
        if entity.at:
            fields["pos"] = Vec3(*entity.at)
        if "material" in raw:
            kind = self._builder.kind_for(entity.type)
            if kind and "material" in fields_of(kind):
                keys["material"] = raw["material"]
            elif isinstance(raw["material"], str):
                material, _finish = self._material_named(raw["material"], place)
                fields["tint"] = material.color
        return keys, fields


@lru_cache(maxsize=256)
def _paint(material: Material, finish: str) -> Paint:
    with _keeping_alpha():
        return replace(paint_of(material), finish=finish)


def _box_faces(brush: schema.Brush) -> tuple[Array, Array]:
    """Return the planes and mappings of a box or a ramp. A flat one has none, and so is skipped."""
    if brush.at is None or brush.size is None:
        raise ValueError('expected "at" and "size", or else "faces"')
    if min(brush.size) < THINNEST:
        return np.empty((0, 4)), np.empty((0, 2, 4))
    rotation = _rotation(brush.rotation)
    return faces_of(Box(Vec3(*brush.at), Vec3(*brush.size), rotation=rotation, ramp=brush.ramp))


def _listed_faces(faces: list[schema.Face], rotation: Any) -> tuple[Array, Array]:
    """Return the planes and mappings of a brush that is given by its faces."""
    if rotation is not None:
        raise ValueError('rotation: only a brush with "at" and "size" is turned, and this one has "faces"')
    planes = np.array([face.plane for face in faces], float).reshape(-1, 4)
    # A normal of length 1 keeps its very bits, so that a level is the same after a save.
    lengths = length(planes[:, :3])
    planes /= np.where((np.abs(lengths - 1) > 1e-12) & (lengths > 0), lengths, 1.0)[:, None]
    return planes, aligned_mappings(planes)


def _stop(stop: str | schema.Stop) -> Stop:
    if isinstance(stop, str):
        return Stop(stop)
    return Stop(stop.name, None if stop.at is None else Vec3(*stop.at), stop.wait)


def _mesh_bounds(mesh: Mesh, defaults: LevelDefaults) -> Bounds | None:
    model = model_at(Path(mesh.model), defaults)
    points = triangles_of(mesh, triangles_by_node(model, defaults)).reshape(-1, 3)
    return bounds_around(points)


def _light(light: schema.Light) -> Light | Sun:
    color = _color(light.color, "color")
    direction = Vec3(*light.direction)
    if light.type == "directional":
        return Sun(direction, color, Sun().intensity if light.intensity is None else light.intensity)
    intensity = Light().intensity if light.intensity is None else light.intensity
    return Light(
        Vec3(*light.at),
        color,
        intensity,
        light.range,
        direction if light.type == "spot" else None,
        light.half_angle,
    )
