"""Collects what a reader finds in a level's file, and turns the file's entities into a game's kinds."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from protocol.host.errors import BadInput
from protocol.values.sounds import Music
from protocol.values.vectors import Vec3
from sim_proc.levels.brushes import FARTHEST, Brushes
from sim_proc.levels.field_values import extent, field_value, normalized_name, sets_field
from sim_proc.levels.options import NEWEST_LEVEL_DEFAULTS, LevelDefaults
from sim_proc.levels.parts import Mesh, Part, Shaped, UnknownEntity, Zone
from sim_proc.step.characters import Character
from sim_proc.step.entities import Entity
from sim_proc.step.level_data import Bounds, Placement, Start
from sim_proc.step.mechanisms.mechanism import Relay
from sim_proc.step.mechanisms.sliders import Block, Door, Lift, Platform, Switch
from sim_proc.step.mechanisms.triggers import Checkpoint, Exit, Key, Pickup, Teleport, Trigger
from sim_proc.step.movers import Mover, Sized
from sim_proc.store.kinds import BUILT_IN, fields_of
from sim_proc.store.store import Store

EntityKinds = Iterable[type[Entity]] | Mapping[str, type[Entity]]

SPAWN, ZONE = "player_spawn", "zone"  # the types of entity that become a Start and a Zone
MECHANISMS: tuple[type[Entity], ...] = (
    Block,
    Checkpoint,
    Door,
    Exit,
    Key,
    Lift,
    Pickup,
    Platform,
    Relay,
    Switch,
    Teleport,
    Trigger,
)
_SYNONYMS = {"color": "tint", "next": "to", "targetname": "name"}  # a file's key, and our field
_SPATIAL = "pos", "size", "travel", "offset", "velocity", "wish", "nav_goal"  # the engine's own vectors


def type_of(kind: type[Entity]) -> str:
    """Return the type by which level files name a kind: `GoldKey` is gold_key."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", kind.__name__.removeprefix(BUILT_IN)).lower()
    return "button" if kind is Switch else words


def kinds_by_type(kinds: EntityKinds) -> dict[str, type[Entity]]:
    """Check the `kinds` argument of `Level.load`, and return it as a mapping from types to kinds."""
    given = list(kinds.values() if isinstance(kinds, Mapping) else kinds)
    for kind in given:
        if not (isinstance(kind, type) and issubclass(kind, Entity)):
            raise TypeError(f"kinds: expected subclasses of tc.Entity, got {kind!r}")
    return dict(kinds) if isinstance(kinds, Mapping) else {type_of(kind): kind for kind in given}


class FileEntity(NamedTuple):
    """An entity as a reader found it in a file, before it is matched with a kind."""

    type: str
    keys: Mapping[str, Any]  # as the file has them, still to be matched with fields and converted
    fields: Mapping[str, Any]  # those that the reader has worked out, in our axes and units
    form: Brushes | Mesh | None = None
    bounds: Bounds | None = None  # of the form


@dataclass(slots=True)
class LevelBuilder:
    """Collects the parts, settings and problems that a reader finds in one level's file.

    A "place" says where something stands in the file, such as "line 12" or "brushes[3]".
    """

    path: Path
    types: dict[str, type[Entity]]  # the game's kinds that the file may place
    defaults: LevelDefaults = NEWEST_LEVEL_DEFAULTS
    depends_on_defaults: bool = False  # whether other defaults might have given other parts
    convert_vector: Callable[[Vec3], Vec3] = lambda given: given  # from the file's axes and units
    parts: list[Part] = field(default_factory=list)
    places: dict[int, str] = field(default_factory=dict)  # in the file, by the id of a part
    skipped: list[str] = field(default_factory=list)  # the places of what could not be used
    # For each unknown type whose brushes or meshes stay in the level, whether any of them is solid.
    scenery_types: dict[str, bool] = field(default_factory=dict)
    typos: list[str] = field(default_factory=list)
    problems: list[tuple[str, str]] = field(default_factory=list)  # places and messages, for the validator
    other_names: set[str] = field(default_factory=set)  # of what is in the file, but is no mechanism here
    name: str = ""
    music: Music | None = None
    next: str = ""
    step_height: float = 0.4
    document: Any = None  # of a JSON level
    counts: dict[str, int] = field(default_factory=dict)  # of what the file holds
    _scratch_store: Store = field(default_factory=lambda: Store(0))  # in which fields are tried out
    _kinds: dict[str, type[Entity]] = field(init=False)

    def __post_init__(self) -> None:
        self._kinds = {
            normalized_name(name): kind for name, kind in (kinds_by_type(MECHANISMS) | self.types).items()
        }

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Give a place to the parts that are added in the `with` block, and to any error raised in it."""
        first = len(self.parts)
        try:
            yield
        except BadInput:
            raise
        except (TypeError, ValueError, OverflowError) as error:
            raise BadInput(f"{self.path}: {place}: {str(error)[:300]}") from None
        self.places |= {id(part): place for part in self.parts[first:]}

    def kind_for(self, type_: str) -> type[Entity] | None:
        return self._kinds.get(normalized_name(type_))

    def note_scenery(self, type_: str, *, solid: bool) -> None:
        """Record that an entity of an unknown type has left its brushes or meshes in the level."""
        self.scenery_types[type_] = solid or self.scenery_types.get(type_, False)

    def note_typos(self, place: str, keys: Iterable[str], known: Iterable[str]) -> None:
        """Record a warning for each of the unused `keys` that is close to a `known` one."""
        names = {normalized_name(name): name for name in known}
        for key in keys:
            if len(self.typos) < 100 and (
                close := get_close_matches(normalized_name(key), names, 1, cutoff=0.75)
            ):
                self.typos.append(f"{place}: {key[:60]!r} is not used; did you mean {names[close[0]]!r}?")

    def add(self, entity: FileEntity, place: str, kind: type[Entity] | None = None) -> bool:
        """Add an entity as a part, and return whether its type is known. `kind` overrides its type."""
        kind = kind or self.kind_for(entity.type)
        fields = dict(entity.fields)
        if entity.bounds is not None:
            low, high = entity.bounds
            fields = {"pos": (low + high) / 2, "size": high - low, **fields}
        if kind is not None:
            self._add_placement(kind, entity, fields, place)
        elif normalized_name(entity.type) in (normalized_name(SPAWN), ZONE):
            self.parts.append(self._start_or_zone(entity, fields, place))
        else:
            self._add_unknown(entity, fields)
            return False
        return True

    def _add_unknown(self, entity: FileEntity, fields: dict[str, Any]) -> None:
        keys = {**entity.keys, "type": entity.type}
        if "pos" in fields:
            keys["at"] = list(fields["pos"])
        if "size" in fields:
            keys["size"] = list(fields["size"])
        keys["yaw"] = fields.get("yaw", 0.0)
        self.parts.append(UnknownEntity(keys))
        self.other_names.add(str(entity.keys.get("name") or entity.keys.get("targetname")))

    def _start_or_zone(self, entity: FileEntity, fields: dict[str, Any], place: str) -> Start | Zone:
        known = "pos", "name", "size"
        self.note_typos(place, [key for key in entity.keys if normalized_name(key) not in known], known)
        keys = {normalized_name(key): value for key, value in entity.keys.items()}
        if "pos" in keys:
            pos = field_value(fields_of(Entity)["pos"], "pos", keys["pos"], self.convert_vector)
        else:
            pos = fields.get("pos", Vec3())
        if normalized_name(entity.type) != ZONE:
            _check_within_level("pos", pos)
            return Start(pos, fields.get("yaw", 0.0))
        if "size" in keys:
            size = extent(keys["size"], self.convert_vector)
        else:
            size = fields.get("size", Vec3(2, 2, 2))
        return Zone(keys.get("name", ""), pos, size)

    def _add_placement(
        self, kind: type[Entity], entity: FileEntity, fields: dict[str, Any], place: str
    ) -> None:
        size = fields.pop("size", None)
        if size is not None and issubclass(kind, Sized):
            fields["size"] = size
        elif size is not None and entity.bounds is not None and issubclass(kind, Character):
            fields["pos"] -= Vec3(0.0, size.y / 2, 0.0)  # a character's position is at its feet
        fields |= self._fields_from_keys(kind, entity.keys, place)
        if issubclass(kind, Key) and "name" not in fields and isinstance(entity.keys.get("color"), str):
            fields["name"] = entity.keys["color"]

        self._scratch_store.table(kind).add(fields)  # so that a bad value is reported with its place
        vectors = _SPATIAL if issubclass(kind, Sized | Character) else ("pos",)
        for name in vectors:
            if isinstance(fields.get(name), Vec3):
                _check_within_level(name, fields[name])

        placement = Placement(kind, fields)
        is_brush_volume = issubclass(kind, Sized) and isinstance(entity.form, Brushes) and kind.look is None
        keeps_form = issubclass(kind, Mover) or is_brush_volume
        if keeps_form and entity.form is not None and entity.bounds is not None:
            low, high = entity.bounds
            self.parts.append(Shaped(placement, entity.form, (low + high) / 2))
        else:
            self.parts.append(placement)

    def _fields_from_keys(self, kind: type[Entity], keys: Mapping[str, Any], place: str) -> dict[str, Any]:
        """Convert the keys that name a public field of the kind, and look for typos among the others."""
        public = {
            normalized_name(name): each for name, each in fields_of(kind).items() if not name.startswith("_")
        }
        fields = {}
        unused = []
        for key, value in keys.items():
            target = public.get(normalized_name(key)) or public.get(_SYNONYMS.get(normalized_name(key), ""))
            if target is None:
                if not key.startswith("_"):  # such a key is an editor's own
                    unused.append(key)
                continue
            if sets_field(target, value):
                fields[target.name] = field_value(target, key, value, self.convert_vector)
        self.note_typos(place, unused, (each.name for each in public.values()))
        return fields


def _check_within_level(name: str, vector: Vec3) -> None:
    """Refuse a vector that is too long. The step would fail on it, with no mention of the file."""
    most = FARTHEST if name == "pos" else 2 * FARTHEST
    if not all(abs(part) <= most for part in vector):
        raise ValueError(f"{name}: expected numbers within {most:,.0f} m, got {tuple(vector)}")
