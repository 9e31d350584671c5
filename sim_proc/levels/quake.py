"""What the entities and brushes of a Quake map mean in a level. The map is Z up, and we are Y up."""

from collections.abc import Iterator
from contextlib import suppress
from math import pi

import numpy as np

from protocol.errors import BadInput
from protocol.looks import Light, Sky, Sun
from protocol.messages import Paint
from protocol.vectors import Vec3
from sim_proc.collision.hulls import cross
from sim_proc.levels.bake import Part
from sim_proc.levels.parts import UNSEEN, Brushes
from sim_proc.levels.quake_syntax import FARTHEST_POINT, MapEntity, MapFile
from sim_proc.levels.stand_ins import stand_in
from sim_proc.maths.functions import dot, facing, length
from sim_proc.step.stage import LEVEL_LAYER, Start

UNITS_PER_METRE = 32
STEP_HEIGHT = 18 / UNITS_PER_METRE
ORIGIN_ABOVE_FEET = 24 / UNITS_PER_METRE
INDOOR_AMBIENT = 1.25  # the sun reaches little of a map
USUAL_LIGHT = 300  # a light's brightness is also how many units it reaches
DEGREE = pi / 180

START_CLASSES = ("info_player_start", "info_player_deathmatch", "info_player_coop")
# Nothing opens a door, so one that stood shut would wall the player in.
ABSENT_CLASSES = ("trigger_", "func_door")
UNSEEN_ENDINGS = ("clip", "skip", "nodraw", "caulk")
EMPTY_TEXTURES = {"trigger", "hint", "hintskip", "origin", "areaportal"}
LIQUID_PREFIXES = ("*", "!")


def parts_of(source: MapFile) -> Iterator[Part]:
    entities = _exported(source.entities)
    yield _brushes([entity for entity in entities if not entity.classname.startswith(ABSENT_CLASSES)])
    for classname in START_CLASSES:
        yield from (_start(source, entity) for entity in entities if entity.classname == classname)
    lights = [_light(source, entity) for entity in entities if entity.classname.startswith("light")]
    yield from lights
    if lights:
        yield Sky(ambient=INDOOR_AMBIENT)
    if "_sun_mangle" in (world := source.entities[0]).keys:
        yaw, pitch, _ = _numbers(source, world, "_sun_mangle", 3)
        yield Sun(direction=facing(_yaw(yaw), pitch * DEGREE))


def _exported(entities: list[MapEntity]) -> list[MapEntity]:
    """Leave out the layers that TrenchBroom is told to omit, with their groups and what is in them."""
    omitted = {e.keys.get("_tb_id") for e in entities if e.keys.get("_tb_layer_omit_from_export") == "1"}
    omitted.discard(None)
    kept = []
    for entity in entities:  # a group comes before its members
        if omitted.isdisjoint(entity.keys.get(key) for key in ("_tb_id", "_tb_layer", "_tb_group")):
            kept.append(entity)
        elif "_tb_id" in entity.keys:
            omitted.add(entity.keys["_tb_id"])
    return kept


def _brushes(entities: list[MapEntity]) -> Brushes:
    paints: list[Paint] = []
    places: dict[str, int] = {}
    points, painted, counts, solid, layers, casting, lines = [], [], [], [], [], [], []
    for entity in entities:
        for brush in entity.brushes:
            names = [texture.rpartition("/")[2] for texture in brush.textures]
            if not EMPTY_TEXTURES.isdisjoint(names):
                continue
            for name in names:
                if name not in places:
                    unseen = name.endswith(UNSEEN_ENDINGS)
                    places[name] = UNSEEN if unseen else len(paints)
                    paints += [] if unseen else [stand_in(name, liquid=name.startswith(LIQUID_PREFIXES))]
                painted.append(places[name])
            liquid = any(name.startswith(LIQUID_PREFIXES) for name in names)
            solid.append(not liquid and not entity.classname.endswith("illusionary"))
            layers.append("clip" if all(name.endswith("clip") for name in names) else LEVEL_LAYER)
            casting.append(not liquid and not any(name.startswith("sky") for name in names))
            points += brush.points
            counts.append(len(names))
            lines.append(brush.line)
    corners = np.array(points, np.float64).reshape(-1, 3, 3)[..., [0, 2, 1]] * (1, 1, -1) / UNITS_PER_METRE
    normals = cross(corners[:, 0] - corners[:, 1], corners[:, 2] - corners[:, 1])
    sizes = length(normals)
    normals /= np.where(sizes > 0, sizes, 1.0)[:, None]
    # Three points in a line make no plane. With a distance of 1 and no normal, that face cuts nothing.
    faces = np.column_stack((normals, np.where(sizes > 0, dot(normals, corners[:, 1]), 1.0)))
    return Brushes(
        faces, np.array(counts, np.intp), np.array(painted, np.intp), solid, paints, layers, casting, lines
    )


def _start(source: MapFile, entity: MapEntity) -> Start:
    x, y, z = _numbers(source, entity, "origin", 3)
    if "angles" in entity.keys:
        degrees = _numbers(source, entity, "angles", 3)[1]
    else:
        degrees = _numbers(source, entity, "angle", 1)[0]
    return Start(Vec3(x, z, -y) / UNITS_PER_METRE - Vec3(0, ORIGIN_ABOVE_FEET, 0), _yaw(degrees))


def _light(source: MapFile, entity: MapEntity) -> Light:
    x, y, z = _numbers(source, entity, "origin", 3)
    # Each compiler has its own ideas about these two keys, so what cannot be read is left at its default.
    brightness, tint = ([*_leniently(entity.keys.get(key, ""))] for key in ("light", "_color"))
    reach = min(max(brightness[-1] if brightness else USUAL_LIGHT, 1), 2000) / UNITS_PER_METRE
    red, green, blue = (
        (part / max(tint) for part in tint) if len(tint) == 3 and max(tint) else (1, 0.95, 0.85)
    )
    return Light(
        Vec3(x, z, -y) / UNITS_PER_METRE, (red, green, blue), intensity=reach * reach / 14, range=reach
    )


def _leniently(written: str) -> Iterator[float]:
    for word in written.split():
        with suppress(ValueError):
            yield min(max(0.0, float(word)), 1e6)


def _yaw(degrees: float) -> float:
    return ((degrees + 270) % 360 - 180) * DEGREE


def _numbers(source: MapFile, entity: MapEntity, key: str, count: int) -> list[float]:
    """The numbers of a key; zeros if it is absent or blank."""
    written = entity.keys.get(key, "")
    try:
        numbers = [float(word) for word in written.split()] or [0.0] * count
        if len(numbers) == count and all(abs(number) < FARTHEST_POINT for number in numbers):
            return numbers
    except ValueError:
        pass
    expected = "a number" if count == 1 else "three numbers"
    place = f'{source.path}: line {entity.line}: {entity.classname}: "{key}"'
    raise BadInput(f"{place}: expected {expected}, got {written[:60]!r}")
