"""Writes what TrenchBroom needs in order to place a game's kinds: an FGD file and a game configuration."""

import json
from collections.abc import Mapping
from enum import Enum, Flag
from typing import Any

from protocol.values import colors
from sim_proc.levels.builder import MECHANISMS, type_of
from sim_proc.levels.field_values import holds_entities, is_stretch, normalized_name
from sim_proc.levels.quake.brushes import TEXTURE_FOLDER, TEXTURE_SUFFIXES, UNITS_PER_METRE
from sim_proc.step.characters import Character
from sim_proc.step.entities import Entity
from sim_proc.step.liquids.liquid import Liquid
from sim_proc.step.mechanisms.triggers import Trigger
from sim_proc.step.movers import Mover
from sim_proc.step.scene.oriented import Oriented
from sim_proc.store.codecs import Codec
from sim_proc.store.containers import OptionalCodec
from sim_proc.store.kinds import REQUIRED, Field, fields_of

_UNLISTED = {*fields_of(Character), "size", "holder"} - {"tint", "scale", "visible"}
_TYPES = {
    "name": "target_source",
    "target": "target_destination",
    "removes": "target_destination",
    "route": "target_destination",
}
_NUMBER_TYPES = {"int": "integer", "Flag": "integer", "float": "float"}
_BUILT_IN_CLASSES = """\
@SolidClass = worldspawn : "The level" [
    message(string) : "Its name"
    _sun_mangle(string) : "The sun's yaw, pitch and roll"
]
@SolidClass = func_detail : "Solid brushes" []
@SolidClass = func_illusionary : "Brushes that are seen, and not solid" []
@SolidClass = zone : "A space for w.inside" [ name(target_source) : "name" ]
@PointClass size(-16 -16 -24, 16 16 32) color(0 255 0) = info_player_start : "A player's start" [
    angle(float) : "Yaw in degrees"
]
@PointClass size(-8 -8 -8, 8 8 8) color(255 255 0) = light : "A light" [
    light(integer) : "Reach in units" : 300
    _color(color1) : "Colour"
]
@PointClass size(-8 -8 -8, 8 8 8) color(128 76 0) = path_corner : "A stop of a route" [
    targetname(target_source) : "Its name"
    target(target_destination) : "The next stop"
    wait(float) : "Seconds"
]
"""


def definitions(kinds: Mapping[str, type[Entity]]) -> str:
    """Return the text of an FGD file that defines the mechanisms and `kinds`, which are by their types."""
    taken = set(map(normalized_name, kinds))
    every = {type_of(kind): kind for kind in MECHANISMS if type_of(kind) not in taken} | dict(kinds)
    return _BUILT_IN_CLASSES + "".join(_definition(name, kind) for name, kind in sorted(every.items()))


def configuration(game_name: str, fgd: str) -> str:
    """Return the text of a game configuration of version 9, which TrenchBroom reads from 2024.2 on."""
    hidden = [
        {"name": name, "attribs": ["transparent"], "match": "material", "pattern": f"*{name}"}
        for name in ("clip", "skip", "trigger")
    ]
    settings = {
        "version": 9,
        "name": game_name,
        "fileformats": [{"format": "Valve"}, {"format": "Standard"}],
        "filesystem": {"searchpath": ".", "packageformat": {"extension": ".zip", "format": "zip"}},
        "materials": {"root": TEXTURE_FOLDER, "extensions": TEXTURE_SUFFIXES[:4]},
        "entities": {"definitions": [fgd], "defaultcolor": "0.6 0.6 0.6 1.0"},
        "tags": {"brush": [], "brushface": hidden},
    }
    return json.dumps(settings, indent=2, ensure_ascii=False) + "\n"


def _definition(name: str, kind: type[Entity]) -> str:
    """Return a kind's class in the FGD format. Movers, liquids and unseen triggers are brushes."""
    color = " ".join(str(round(255 * part)) for part in colors.srgb(kind.look.color if kind.look else "gray"))
    lines = [_property(field) for field in fields_of(kind).values() if _is_listed(field)]
    if issubclass(kind, Mover | Liquid) or (issubclass(kind, Trigger) and kind.look is None):
        head = "@SolidClass"
    else:
        head = f"@PointClass size({_editor_box(kind)})"
        if issubclass(kind, Oriented):
            lines.append('angles(string) : "Pitch, yaw and roll in degrees" : "0 0 0"')
        else:
            lines.append('angle(float) : "Yaw in degrees"')
    summary = _quoted((kind.__doc__ or kind.__name__).strip().split("\n")[0])
    body = "".join(f"    {line}\n" for line in lines)
    return f"{head} color({color}) = {name} : {summary} [\n{body}]\n"


def _editor_box(kind: type[Entity]) -> str:
    """Return the corners of the box that the editor shows for an entity, in map units."""
    if not issubclass(kind, Character):
        return "-8 -8 -8, 8 8 8"
    half = round(kind.body.width * UNITS_PER_METRE / 2)
    feet = -24  # where Quake has them
    head = feet + round(kind.body.height * UNITS_PER_METRE)
    return f"{-half} {-half} {feet}, {half} {half} {head}"


def _is_listed(field: Field) -> bool:
    if field.name == "rotation" and issubclass(field.kind, Oriented):  # the editor's "angles" sets it
        return False
    return not (field.name.startswith("_") or field.name in _UNLISTED or holds_entities(field.codec))


def _property(field: Field) -> str:
    """Return a field's line in an FGD class: its name, type, label and default."""
    name, holds = field.name, field.codec.holds
    default: Any = None if field.default is REQUIRED else field.default
    if holds in ("bool", "Enum"):
        return _choice_property(field, default)
    type_ = _TYPES.get(name, "string") if holds == "str" else _NUMBER_TYPES.get(holds, "string")
    in_map_units = _innermost(field.codec).holds == "Vec3" and not is_stretch(field)
    label = f"{name}, in map units" if in_map_units else name
    line = f"{name}({type_}) : {_quoted(label)}"
    if default in (None, ""):
        return line
    shown = _shown(default, field.codec, in_map_units=in_map_units)
    return f"{line} : {shown if type_ == 'integer' else _quoted(shown)}"


def _innermost(codec: Codec) -> Codec:
    return codec if codec.item is None else _innermost(codec.item)


def _shown(value: Any, codec: Codec, *, in_map_units: bool) -> str:
    """Return a value as a map writes it."""
    if codec.item is not None:
        items = [value] if isinstance(codec, OptionalCodec) else value
        return " ".join(_shown(item, codec.item, in_map_units=in_map_units) for item in items)
    if in_map_units:  # adding 0.0 turns -0 into 0
        value = [part * UNITS_PER_METRE + 0.0 for part in (value[0], -value[2], value[1])]
    if isinstance(value, list | tuple):
        return " ".join(f"{part:g}" for part in value)
    if isinstance(value, Enum):
        return str(value.value) if isinstance(value, Flag) else value.name.lower()
    return str(value)


def _choice_property(field: Field, default: Any) -> str:
    is_bool = field.codec.holds == "bool"
    options = ["false", "true"] if is_bool else [member.lower() for member in field.codec.members]
    chosen = "" if default is None else f" : {_quoted(str(getattr(default, 'name', default)).lower())}"
    listed = " ".join(f"{_quoted(option)} : {_quoted(option)}" for option in options)
    return f"{field.name}(choices) : {_quoted(field.name)}{chosen} = [ {listed} ]"


def _quoted(text: str) -> str:
    """Return text as an FGD string, which has no escapes."""
    return '"' + text.replace('"', "'").replace("\n", " ").replace("\\", "/") + '"'
