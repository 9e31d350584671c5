"""The engine's side of a game. An author sees `Game`, and the engine works on this."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from weakref import WeakSet

from msgspec import msgpack
from msgspec.structs import replace

from protocol.host.errors import GameError
from protocol.host.packages import ENGINE_PACKAGES
from protocol.ipc.options import Options, SimOptions
from protocol.values.boards import Board
from sim_proc.compiling.kernels import DYNAMICS, KERNELS
from sim_proc.game.audio import Audio
from sim_proc.game.fingerprint import fingerprint, sources_of
from sim_proc.game.kinds import GameKinds, Kinds
from sim_proc.game.reach import Reach
from sim_proc.game.rule_versions import RULE_VERSIONS, RULES_VERSION
from sim_proc.game_kernels.kernel import prepare_systems
from sim_proc.levels.builder import type_of
from sim_proc.levels.field_values import normalized_name
from sim_proc.levels.level import Level, content_of, read_level
from sim_proc.levels.level_set import LevelSet
from sim_proc.levels.parts import Shaped
from sim_proc.step.advance import StepRules
from sim_proc.step.bodies.shaped import has_shaped_kinds
from sim_proc.step.entities import Entity
from sim_proc.step.level_data import Placement
from sim_proc.step.scripts.directory import Directory
from sim_proc.step.scripts.script import DEFINED_SCRIPTS
from sim_proc.step.scripts.tasks import Task
from sim_proc.step.world import World
from sim_proc.store.images import StoreImage, image_of
from sim_proc.store.kinds import Profile, Row, fields_of
from sim_proc.store.profiles import MAX_PROFILE_BYTES, ProfileKinds, profile_image
from sim_proc.store.registry import PRIVATE_PACKAGE, Site
from sim_proc.store.store import Store


@dataclass(kw_only=True, eq=False)
class GameDefinition:
    """A game's checked arguments, and what the engine works out from them: its kinds, levels and sources."""

    rules: StepRules
    first_level: Level
    levels: Mapping[str, Level]  # the further ones, by name
    audio: Audio
    board: Board
    lobby: str | None  # its URL
    digest_every: int
    quicksave: bool  # whether the player has the keys to save and load
    rewind: bool  # whether the player has the key to rewind
    functions: list[object]  # its systems, scripts, seat handlers, view and bot
    scopes: list[dict[str, Any]]  # the globals of the module that made the game, and those of its functions
    site: Site  # where the game was made
    module_scope: dict[str, Any]  # the globals of the module whose top level was running then

    def __post_init__(self) -> None:
        if has_shaped_kinds():
            KERNELS.include(DYNAMICS)
        self._game_kinds = GameKinds(self.site, self.scopes)
        self._given_levels = WeakSet[Level]()  # those that were read with all of its kinds, for `--level`
        self._last_level_sets: dict[int, tuple[Level, LevelSet]] = {}  # by version of the rules
        if DEFINED_SCRIPTS:
            for script in Reach([*self.scopes, *self.functions], self._is_own_module).scripts:
                script.check_calls()
        others = (
            [value for scope in self.scopes for value in list(scope.values())] if self.site.package else []
        )
        prepare_systems(
            self.rules.systems, others, lambda each: each.prepare(self.kinds().values(), self.rules.layout)
        )

    def begin(self, first: Level | None, seed: int, version: int = RULES_VERSION) -> World:
        """Make a new world, under one version of the engine's rules."""
        defaults = RULE_VERSIONS[version]
        return self.rules.begin(self.level_set(first, version), defaults.body, defaults.code, seed)

    def level_set(self, first: Level | None, version: int = RULES_VERSION) -> LevelSet:
        """Return the levels of a run that begins in `first`, or in the game's own first level.

        The last set is kept, so that many tapes of one game read each level once.
        """
        first = first or self.first_level
        last = self._last_level_sets.get(version)
        if last is not None and last[0] is first:
            return last[1]
        types = partial(self.types, version)
        levels = LevelSet(
            self._with_kinds_of(first, version), self.levels, types, RULE_VERSIONS[version].levels
        )
        self._last_level_sets[version] = first, levels
        return levels

    def _with_kinds_of(self, level: Level, version: int) -> Level:
        """Read a level from `--level` again, if an older version of the rules knows other kinds."""
        content = content_of(level)
        if level not in self._given_levels or not content.file or version == RULES_VERSION:
            return level
        types = self.types(version)
        if types == self.types():
            return level
        return read_level(content.folder / content.file.name, kinds=types)

    def seed(self, options: Options | SimOptions) -> int:
        """Return a new run's seed: the one that was asked for, or else the board's, or else the default."""
        return options.seed if options.seed_given or self.board.seed is None else self.board.seed

    def lobby_url(self, options: SimOptions) -> str | None:
        """Return the URL of a match's lobby: the one that was asked for, or else the game's, or None."""
        return self.lobby if options.lobby is None else options.lobby or None

    def read_level(self, path: str | Path | None) -> Level | None:
        """Read the file that `--level` names, with all the game's kinds. With no path, return None."""
        if not path:
            return None
        level = read_level(Path(path), kinds=self.types())
        self._given_levels.add(level)
        return level

    def kinds(self, *levels: Level, version: int = RULES_VERSION) -> Kinds:
        """Return the game's kinds and the engine's, by stored name, with any that `levels` place."""
        placed = set()
        for level in (self.first_level, *self.levels.values(), *levels):
            for part in content_of(level).parts:
                if isinstance(part, Shaped):
                    placed.add(part.placement.kind)
                elif isinstance(part, Placement):
                    placed.add(part.kind)
        given: list[object] = [*placed, *(self.rules.carry or ())]
        given += [value for function in self.functions for value in _closure_values(function)]
        if not RULE_VERSIONS[version].code.registers_kinds:
            return self._game_kinds.reachable(given)
        return self._game_kinds.own(given, self.sources)

    def image_of(self, store: Store) -> StoreImage:
        """Return an image of one of its worlds, which says where each of its kinds is defined."""
        origins = self._game_kinds.origins(table.kind for table in store.family(Row))
        scripts = self.script_directory.scripts.things if store.nonempty(Task) else {}
        outlines = {name: script.outline for name, script in scripts.items()}
        return replace(image_of(store), origins=origins, scripts=outlines)

    def kinds_in(self, image: StoreImage, level: Level, store: Store) -> Kinds:
        """Return the kinds that an image's names stand for, when it is loaded into this store."""
        known = self.kinds(level)
        if not image.origins:  # it may be from the first release, and must get the kinds that it got there
            known |= self.kinds(level, version=min(RULE_VERSIONS))
        known |= {table.stored_name: table.kind for table in store.family(Row)}
        return self._game_kinds.named(image.tables, image.origins, known)

    def types(self, version: int = RULES_VERSION) -> dict[str, type[Entity]]:
        """Return the game's own kinds of entity, by the types that level files call them."""
        entities = (kind for kind in self.kinds(version=version).values() if issubclass(kind, Entity))
        own = {type_of(kind): kind for kind in entities if not kind.__module__.startswith("sim_proc.")}
        builders = (content_of(level).builder for level in (self.first_level, *self.levels.values()))
        chosen = {name: kind for builder in builders if builder for name, kind in builder.types.items()}
        taken = set(map(normalized_name, chosen))
        return {name: kind for name, kind in own.items() if normalized_name(name) not in taken} | chosen

    @cached_property
    def profile_kinds(self) -> ProfileKinds:
        """The game's kinds of profile, by stored name. Raises GameError if together they are too large."""
        if not Profile.__subclasses__():
            return {}
        found = {
            name: kind for name, kind in self.kinds().items() if issubclass(kind, Profile) and fields_of(kind)
        }
        cells = {
            field: field.blank.tobytes() for kind in found.values() for field in fields_of(kind).values()
        }
        if (size := len(msgpack.encode(profile_image(cells)))) > MAX_PROFILE_BYTES:
            raise GameError(
                f"the profiles {', '.join(sorted(found))} take {size:,} bytes together; "
                f"the limit is {MAX_PROFILE_BYTES:,}"
            )
        return found

    @cached_property
    def script_directory(self) -> Directory:
        """The names under which its scripts, and the classes that they may keep, are stored."""
        kinds = self.kinds()
        return Reach([*self.scopes, *self.functions, *kinds.values()], self._is_own_module).directory(kinds)

    def _is_own_module(self, scope: dict[str, Any]) -> bool:
        """Return whether the module with these globals is the game's, and no library."""
        name = str(scope.get("__name__"))
        if name.startswith(PRIVATE_PACKAGE) or any(scope is own for own in self.scopes):
            return True
        if name.partition(".")[0] in ENGINE_PACKAGES:  # a game may lie beside a checkout of the engine
            return False
        file = Path(scope.get("__file__") or "")
        beside = bool(self.site.file) and file.is_relative_to(Path(self.site.file).parent)
        return beside and "site-packages" not in file.relative_to(Path(self.site.file).parent).parts

    @cached_property
    def sources(self) -> dict[Path, str]:
        """The text of each of the game's Python files."""
        return sources_of(Path(scope["__file__"]) for scope in self.scopes if scope.get("__file__"))

    @cached_property
    def fingerprint(self) -> int:
        """A hash of the game's source, by which a tape or a match tells one version from another."""
        return fingerprint(self.sources.values())


def _closure_values(function: object) -> Iterator[object]:
    """Yield what a function holds in its closure."""
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # a cell may be empty
            yield cell.cell_contents
