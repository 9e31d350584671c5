"""Finds what is wrong with a level that loads: broken links, missing assets, and starts inside walls."""

from collections.abc import Iterator
from typing import Any

from protocol.values.vectors import Vec3
from sim_proc.game.rule_versions import RULE_VERSIONS, RULES_VERSION
from sim_proc.levels.baking.bake import value_of
from sim_proc.levels.level import Level, content_of
from sim_proc.levels.level_set import LevelSet
from sim_proc.levels.meshes import asset_near
from sim_proc.levels.parts import Box, Heightfield, Part, Shaped
from sim_proc.step.advance import spawn_level_entities
from sim_proc.step.bodies.rigid_body import RigidBody
from sim_proc.step.bodies.settings import Physics
from sim_proc.step.bodies.shapes import Capsule, Cuboid, Cylinder, Sphere
from sim_proc.step.body import Body
from sim_proc.step.characters import Character
from sim_proc.step.engine_state import EngineState
from sim_proc.step.inputs import Input, InputLayout
from sim_proc.step.layers import LEVEL_LAYER
from sim_proc.step.level_data import LevelData, Placement, Start
from sim_proc.step.liquids.liquid import Liquid
from sim_proc.step.mechanisms.mechanism import Mechanism, landing
from sim_proc.step.mechanisms.sliders import Door, Platform
from sim_proc.step.mechanisms.triggers import Checkpoint, Exit, Key, Teleport
from sim_proc.step.routes import Route
from sim_proc.step.world import World, engine_of
from sim_proc.store.store import Store

LEEWAY = 0.15  # metres by which a body may be in a solid, since it is simply pushed out
LONGEST_FALL = 1e6  # metres
DOWN = Vec3(0.0, -1.0, 0.0)


def problems_of(level: Level, level_set: LevelSet) -> list[tuple[str, str]]:
    """Return each problem's place in the file and its message. A level built in Python has empty places."""
    content = content_of(level)
    builder = content.builder
    places = builder.places if builder else {}
    found = list(builder.problems) if builder else []
    validator = _Validator(level, level_set, builder.other_names if builder else set())
    for part in content.parts:
        found += [(places.get(id(part), ""), text) for text in validator.problems_of(part)]
    if content.next and not level_set.has(content.next):
        found.append(("next" if builder else "", f"the next level, {content.next!r}, is missing"))
    return list(dict.fromkeys(found))


class _Validator:
    """Checks the parts of one level against each other, and against a world in which it has begun."""

    def __init__(self, level: Level, level_set: LevelSet, other_names: set[str]) -> None:
        self._content = content_of(level)
        self._level_set = level_set
        self._data = self._content.baked.level_data
        placed = self._data.placements
        self._mechanisms = {value_of(p, "name") for p in placed if issubclass(p.kind, Mechanism)} - {""}
        self._names = self._mechanisms | other_names
        self._keys = {value_of(p, "name") for p in placed if issubclass(p.kind, Key)}
        self._locks = {value_of(p, "key") for p in placed if issubclass(p.kind, Door)} - {""}
        self._destinations = {value_of(p, "target") for p in placed if issubclass(p.kind, Teleport)} - {""}
        defaults = RULE_VERSIONS[RULES_VERSION]
        levels = LevelSet(level, {}, tuple, defaults.levels)
        self._world = World(EngineState(Store(0), levels, InputLayout(Input), defaults.body, Physics()))
        spawn_level_entities(self._world)

    def problems_of(self, part: Part) -> Iterator[str]:
        match part:
            case Shaped():
                yield from self._placement_problems(part.placement)
            case Placement():
                yield from self._placement_problems(part)
            case Start():
                yield from self._spawn_problems("the start", part.pos, Body())
            case Route():
                for stop in part.stops:
                    if stop.pos is None and stop.name not in self._mechanisms:
                        yield f"the route {part.name!r} stops at {stop.name!r}, and no trigger has that name"
            case Box(material=material) | Heightfield(material=material):
                albedo = material.albedo if material else None
                # The reader of a file has looked for its pictures already.
                if albedo and not self._content.builder and not asset_near(self._content.folder, albedo):
                    yield f"{albedo} is missing"

    def _placement_problems(self, placed: Placement) -> Iterator[str]:
        kind = placed.kind
        pos = Vec3(*value_of(placed, "pos"))
        subject = f"the {kind.__name__.removeprefix('tc.')} at {_formatted(pos)}"

        def value(field: str) -> Any:
            return value_of(placed, field)

        if issubclass(kind, Character):
            yield from self._spawn_problems(f"the {kind.__name__}", pos, kind.body)
        if issubclass(kind, RigidBody) and self._is_stuck(placed):
            yield f"{subject} is inside a solid"
        if issubclass(kind, Liquid) and self._is_buried(pos, Vec3(*value("size"))):
            yield f"{subject} is inside a solid, where nothing can float in it"
        if not issubclass(kind, Mechanism):
            return
        for field in ("target", "removes"):
            if value(field) and value(field) not in self._names:
                yield f"{subject} has {value(field)!r} in `{field}`, and nothing has that name"
        if issubclass(kind, Teleport) and not value("target"):
            yield f"{subject} has no target"
        if issubclass(kind, Checkpoint) or value("name") in self._destinations:
            feet = landing(self._world, pos, Vec3(*value("size")))
            yield from self._spawn_problems(
                f"one who is sent to the {kind.__name__.removeprefix('tc.')}", feet, Body()
            )
        if issubclass(kind, Door) and value("key") and value("key") not in self._keys:
            yield f"{subject} needs the key {value('key')!r}, which is not in the level"
        if issubclass(kind, Key) and value("name") not in self._locks and not value("target"):
            yield f"{subject}, {value('name')!r}, opens no door"
        if issubclass(kind, Key) and self._is_buried(pos, Vec3(*value("size"))):
            yield f"{subject} is inside a solid, where it cannot be found"
        if issubclass(kind, Platform) and value("route") and value("route") not in self._data.routes:
            yield f"{subject} follows the route {value('route')!r}, which is not in the level"
        if issubclass(kind, Exit) and value("to") and not self._level_set.has(value("to")):
            yield f"{subject} leads to {value('to')!r}, which is missing"

    def _is_stuck(self, body: Placement) -> bool:
        """Return whether physics would have to move a rigid body out of the level's solids."""
        kind: Any = body.kind
        is_free = value_of(body, "kinematic") or not value_of(body, "solid") or LEVEL_LAYER in kind.passes
        # The shape of any other kind need not be around its `pos`.
        is_centred = isinstance(kind.shape, Sphere | Cuboid | Cylinder | Capsule)
        return (
            is_centred
            and not is_free
            and self._is_buried(Vec3(*value_of(body, "pos")), Vec3(2, 2, 2) * LEEWAY)
        )

    def _is_buried(self, pos: Vec3, size: Vec3) -> bool:
        """Return whether a box's middle and all its corners are inside the level's solids."""
        corners = [
            pos + Vec3(size.x * x, size.y * y, size.z * z) / 2
            for x in (-1, 1)
            for y in (-1, 1)
            for z in (-1, 1)
        ]
        return bool(self._world.overlaps([pos, *corners], Vec3(), layers="level").all())

    def _spawn_problems(self, who: str, feet: Vec3, body: Body) -> Iterator[str]:
        """Yield a message if a body that is put here is stuck, or would fall for ever."""
        physics = engine_of(self._world).physics
        size = Vec3(*(max(side - 2 * LEEWAY, side / 2) for side in (body.width, body.height, body.width)))
        middle = feet + Vec3(0.0, body.height / 2, 0.0)
        layers = (physics.scenery() | physics.mask(["clip"])) & ~physics.mask(body.passes)
        if physics.overlap(middle.array[None], layers, size / 2)[0]:
            yield f"{who} at {_formatted(feet)} is inside a solid"
        elif body.gravity:
            fall = physics.cast(middle.array[None], DOWN.array[None], LONGEST_FALL, layers, size / 2)
            if fall.distances[0] > LONGEST_FALL:
                yield f"{who} at {_formatted(feet)} is over nothing"


def _formatted(pos: Vec3) -> str:
    return f"({', '.join(f'{part + 0.0:.4g}' for part in pos)})"


def levels_after(level_data: LevelData) -> list[str]:
    """Return the names of the levels that a level leads to, by its `next` and by its exits."""
    exits = (value_of(placed, "to") for placed in level_data.placements if issubclass(placed.kind, Exit))
    return list(dict.fromkeys((level_data.next, *exits)))
