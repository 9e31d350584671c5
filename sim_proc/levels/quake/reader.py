"""Reads a Quake map as a level: its entities become solids, mechanisms, starts, lights and routes."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from protocol.values.looks import Light, Sky, Sun
from protocol.values.vectors import Vec3
from sim_proc.levels.brushes import Brushes, bounds_of
from sim_proc.levels.builder import SPAWN, ZONE, FileEntity, LevelBuilder, type_of
from sim_proc.levels.quake import keys
from sim_proc.levels.quake.brushes import DEGREE, UNITS_PER_METRE, BrushConverter
from sim_proc.levels.quake.layers import omitted_entities, omitted_in_file_order
from sim_proc.levels.quake.mechanisms import MECHANISM_CLASSES, link_doors, mechanism_fields
from sim_proc.levels.quake.syntax import MapEntity, read_map
from sim_proc.maths.functions import facing
from sim_proc.step.characters import Character
from sim_proc.step.entities import Entity
from sim_proc.step.level_data import Bounds, Start
from sim_proc.step.movers import Mover
from sim_proc.step.routes import MAX_STOPS, Route, Stop
from sim_proc.step.scene.oriented import Oriented
from sim_proc.store.kinds import fields_of

STEP_HEIGHT = 18 / UNITS_PER_METRE
FEET = Vec3(0, -24 / UNITS_PER_METRE, 0)  # from a character's origin
NO_OFFSET = FEET * 0  # its y is -0.0, which leaves the sign of a zero, and so the fingerprint, as it is
INDOOR_AMBIENT = 1.25  # the sun reaches little of a map
DEFAULT_LIGHT = 300  # a light's brightness is also how many units it reaches
NOT_ON_NORMAL_SKILL = 512  # a flag
START_CLASSES = ("info_player_start", "info_player_deathmatch", "info_player_coop")
CORNER = "path_corner"
# The keys of worldspawn by which the compilers take the sun's yaw and pitch. Each may lack its underscore.
SUN_KEYS = ("_sun_mangle", "_sunlight_mangle", "_sun_angle")
# The classnames of entities that only hold brushes, and how some more of them begin.
_STATIC_CLASSES = ("worldspawn", "func_group", "func_wall", "func_illusionary")
_STATIC_PREFIXES = ("func_detail", "_")
_MARKER_CLASSES = ("info_null", "info_notnull", "info_intermission", CORNER, *START_CLASSES)
_PLACEMENT_KEYS = ("classname", "origin", "angle", "angles", "spawnflags")
_RELAYS = ("trigger_relay", "trigger_counter")

MAX_RELAYS_PER_NAME = 100  # whose count is lowered for a sender that is missing
MAX_ROUTE_STOPS = 10 * MAX_STOPS  # in all of a map's routes

_Kinds = dict[int, type[Entity]]  # by the id of each entity that has one


def read_quake(builder: LevelBuilder) -> None:
    """Read the map at `builder.path` into the builder."""
    source = read_map(builder.path, guess_encoding=builder.defaults.guess_encoding)
    builder.depends_on_defaults |= source.code_page is not None
    builder.counts = {"brushes": len(source.brushes), "entities": len(source.entities)}
    builder.convert_vector = keys.in_metres
    builder.step_height = STEP_HEIGHT
    builder.name = source.entities[0].keys.get("message", "")[:256]
    builder.skipped += [f"line {line}" for line in source.map_text.patch_lines]

    entities = list(_exported(builder, source.entities))
    converter = BrushConverter(source, builder.path.absolute().parent, builder.defaults)
    kinds: _Kinds = {}
    for entity in entities:
        if kind := _kind(builder, entity):
            kinds[id(entity)] = kind
    without_kind = [entity for entity in entities if id(entity) not in kinds]
    builder.parts.append(converter.brushes_of([entity for entity in without_kind if not _is_volume(entity)]))
    _drop_unknown_senders(entities, kinds)
    _add_entities(builder, entities, kinds, converter)
    _add_starts_and_lights(builder, without_kind)
    _add_routes(builder, entities)

    builder.depends_on_defaults |= converter.met_bare_clip
    if converter.missing:
        listed = ", ".join(sorted(converter.missing)[:20])
        builder.problems.append(("line 1", f"{len(converter.missing)} of its textures are missing: {listed}"))


def _exported(builder: LevelBuilder, entities: list[MapEntity]) -> Iterator[MapEntity]:
    """Yield the entities, but for those in layers that are omitted from export and those of other skills."""
    in_any_order = omitted_entities(entities)
    in_order = omitted_in_file_order(entities)
    builder.depends_on_defaults |= in_any_order != in_order
    omitted = in_any_order if builder.defaults.omit_any_layer else in_order
    for index, entity in enumerate(entities):
        with builder.at(f"line {entity.line}"):
            absent = index in omitted or keys.has_flag(entity, NOT_ON_NORMAL_SKILL)
        if not absent:
            yield entity
        elif entity.classname == "worldspawn" and index in omitted:
            yield MapEntity(entity.line, entity.keys)  # its brushes go, and the map's settings stay
        else:
            builder.other_names.add(entity.keys.get("targetname", ""))


def _kind(builder: LevelBuilder, entity: MapEntity) -> type[Entity] | None:
    """Return the kind that an entity is spawned as, or None.

    A game's kind that derives from a mechanism, and has its name, takes that mechanism's place.
    """
    kind = builder.kind_for(entity.classname)
    if kind is not None or entity.classname not in MECHANISM_CLASSES:
        return kind
    if entity.classname == "func_wall" and not entity.keys.get("targetname"):
        return None
    ours = MECHANISM_CLASSES[entity.classname][0]
    theirs = builder.kind_for(type_of(ours))
    return theirs if theirs and issubclass(theirs, ours) else ours


def _drop_unknown_senders(entities: list[MapEntity], kinds: _Kinds) -> None:
    """Stop relays and counters from waiting for entities that are not spawned.

    So a door that waits for a monster's death opens by itself in a game that has no such monster.
    """
    relays: dict[str, list[MapEntity]] = {}
    for entity in entities:
        if entity.classname in _RELAYS:
            relays.setdefault(entity.keys.get("targetname", ""), []).append(entity)
    senders = Counter(entity.keys.get("target") for entity in entities)
    silent = [entity for entity in entities if id(entity) not in kinds]
    for entity in silent:  # which grows, since a relay that nothing fires sends nothing either
        target = entity.keys.get("target", "")
        if not target:
            continue
        senders[target] -= 1
        for relay in relays.get(target, [])[:MAX_RELAYS_PER_NAME]:
            with suppress(ValueError):  # which is reported when the relay is added
                relay.keys["count"] = str(max(1, keys.number(relay, "count", 2) - 1))
            if senders[target] == 0 and "target" in relay.keys:
                silent.append(MapEntity(relay.line, {"target": relay.keys.pop("target")}))


def _add_entities(
    builder: LevelBuilder, entities: list[MapEntity], kinds: _Kinds, converter: BrushConverter
) -> None:
    forms = _forms(entities, kinds, converter)
    doors = []
    for entity in entities:
        _, bounds = forms.get(id(entity), (None, None))
        if entity.classname == "func_door" and bounds:
            doors.append((entity, bounds))
    link_doors(doors)

    for entity in entities:
        kind = kinds.get(id(entity))
        form, bounds = forms.get(id(entity), (None, None))
        place = f"line {entity.line}"
        with builder.at(place):
            if form is not None and bounds is None:
                builder.skipped += form.places
            elif kind and _is_quake_mechanism(entity, kind):
                builder.add(_as_mechanism(entity, kind, form, bounds), place, kind)
            elif kind or not _is_read_separately(entity):
                is_known = builder.add(_as_entity(entity, kind, form, bounds), place, kind)
                if not is_known and form is None and entity.brushes:
                    solid = converter.brushes_of([entity]).solid
                    if solid:
                        builder.note_scenery(entity.classname, solid=any(solid))
            else:
                builder.other_names.add(entity.keys.get("targetname", ""))


def _forms(
    entities: list[MapEntity], kinds: _Kinds, converter: BrushConverter
) -> dict[int, tuple[Brushes, Bounds | None]]:
    """Return, by an entity's id, the brushes that are its own and not the level's, with their bounds."""
    brushes = {}
    for entity in entities:
        if entity.brushes and (id(entity) in kinds or _is_volume(entity)):
            moves = issubclass(kinds.get(id(entity), Entity), Mover)
            brushes[id(entity)] = converter.brushes_of([entity], as_trigger=not moves)
    bounds = bounds_of(list(brushes.values()))
    return {key: (brushes[key], box) for key, box in zip(brushes, bounds, strict=True)}


def _as_mechanism(
    entity: MapEntity, kind: type[Entity], form: Brushes | None, bounds: Bounds | None
) -> FileEntity:
    """Translate one of Quake's mechanisms. Only the keys of fields that a game's kind adds pass unchanged."""
    ours, _ = MECHANISM_CLASSES[entity.classname]
    added_fields = fields_of(kind).keys() - fields_of(ours)
    own_keys = {key: value for key, value in entity.keys.items() if key in added_fields}
    return FileEntity(entity.classname, own_keys, mechanism_fields(entity, bounds), form, bounds)


def _as_entity(
    entity: MapEntity, kind: type[Entity] | None, form: Brushes | None, bounds: Bounds | None
) -> FileEntity:
    fields: dict[str, Any] = {}
    if not bounds:
        stands = issubclass(kind, Character) if kind else entity.classname.startswith((SPAWN, "monster_"))
        fields["pos"] = keys.origin(entity) + (FEET if stands else NO_OFFSET)
        if kind and issubclass(kind, Oriented):
            fields["rotation"] = keys.rotation(entity)
        else:
            fields["yaw"] = keys.yaw(entity)
    own_keys = {key: value for key, value in entity.keys.items() if key not in _PLACEMENT_KEYS}
    return FileEntity(entity.classname, own_keys, fields, form, bounds)


def _add_starts_and_lights(builder: LevelBuilder, entities: list[MapEntity]) -> None:
    for classname in START_CLASSES:
        for entity in entities:
            if entity.classname == classname:
                with builder.at(f"line {entity.line}"):
                    builder.parts.append(Start(keys.origin(entity) + FEET, keys.yaw(entity)))
    has_sky = False
    for entity in entities:
        with builder.at(f"line {entity.line}"):
            if _is_light(entity):
                builder.parts.append(_light(entity))
                if not has_sky:
                    builder.parts.append(Sky(ambient=INDOOR_AMBIENT))
                    has_sky = True
            elif entity.classname == "worldspawn":
                _add_sun(builder, entity)


def _add_sun(builder: LevelBuilder, world: MapEntity) -> None:
    spellings = (spelling for key in SUN_KEYS for spelling in (key, key.removeprefix("_")))
    key = next((key for key in spellings if world.keys.get(key, "").strip()), None)
    if key is None:
        return
    count = 2 if len(world.keys[key].split()) == 2 else 3  # the roll, which means nothing, may be left out
    try:
        yaw, pitch, *_ = keys.numbers(world, key, count)
    except ValueError as error:
        builder.typos.append(f"line {world.line}: {error}; the sun keeps its usual direction")
    else:
        builder.parts.append(Sun(direction=facing(keys.yaw_of(yaw), pitch * DEGREE)))


def _is_volume(entity: MapEntity) -> bool:
    """Return whether an entity's brushes only mark a space, as a trigger's or a zone's do."""
    return entity.classname.startswith(("trigger_", ZONE))


def _is_quake_mechanism(entity: MapEntity, kind: type[Entity]) -> bool:
    return entity.classname in MECHANISM_CLASSES and issubclass(kind, MECHANISM_CLASSES[entity.classname][0])


def _is_read_separately(entity: MapEntity) -> bool:
    """Return whether an entity is geometry, a light or a marker, which is no unknown type to warn of."""
    return _is_static_geometry(entity) or _is_light(entity) or entity.classname in _MARKER_CLASSES


def _is_static_geometry(entity: MapEntity) -> bool:
    return entity.classname in _STATIC_CLASSES or entity.classname.startswith(_STATIC_PREFIXES)


def _is_light(entity: MapEntity) -> bool:
    return entity.classname.partition("_")[0] == "light"


def _light(entity: MapEntity) -> Light:
    # Each compiler has its own ideas about these two keys, so what cannot be read is left at its default.
    brightness = list(_readable_numbers(entity.keys.get("light", "")))
    tint = list(_readable_numbers(entity.keys.get("_color", "")))
    units = brightness[-1] if brightness else DEFAULT_LIGHT
    reach = min(max(units, 1), 2000) / UNITS_PER_METRE
    if len(tint) == 3 and max(tint):
        red, green, blue = (part / max(tint) for part in tint)
    else:
        red, green, blue = 1, 0.95, 0.85
    return Light(keys.origin(entity), (red, green, blue), intensity=reach * reach / 14, range=reach)


def _readable_numbers(text: str) -> Iterator[float]:
    for word in text.split():
        with suppress(ValueError):
            yield min(max(0.0, float(word)), 1e6)


def _add_routes(builder: LevelBuilder, entities: list[MapEntity]) -> None:
    """Add a route for each chain of path corners that an entity follows, named after its first corner."""
    corners: dict[str, MapEntity] = {}
    followed = []
    for entity in entities:
        if entity.classname == CORNER:
            corners.setdefault(entity.keys.get("targetname", ""), entity)
        else:
            followed += [entity.keys.get("target"), entity.keys.get("route")]
    stop_count = 0
    for first in dict.fromkeys(name for name in followed if name and name in corners):
        stops: dict[str, Stop] = {}
        name = first
        while name and name in corners and name not in stops:
            corner = corners[name]
            stop_count += 1
            with builder.at(f"line {corner.line}"):
                if stop_count > MAX_ROUTE_STOPS:
                    raise ValueError(
                        f"the routes have more than {MAX_ROUTE_STOPS:,} stops, which is the limit"
                    )
                stops[name] = Stop(name, keys.origin(corner), keys.number(corner, "wait") or None)
            name = corner.keys.get("target", "")
        loop = name if name in stops else False
        with builder.at(f"line {corners[first].line}"):
            builder.parts.append(Route(first, list(stops.values()), loop=loop))
