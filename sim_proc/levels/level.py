"""A level, built in Python or read from a file."""

import sys
from os import PathLike
from pathlib import Path
from types import NoneType
from typing import Any, get_args

from protocol.host.errors import BadInput
from protocol.host.long_work import begin_load_stage
from protocol.host.paths import relative_to_caller, with_actual_case
from protocol.values import checks
from protocol.values.leniency import leniently
from protocol.values.sounds import Music
from sim_proc.levels.brushes import Brushes
from sim_proc.levels.builder import EntityKinds, LevelBuilder, kinds_by_type
from sim_proc.levels.content import LevelContent
from sim_proc.levels.options import NEWEST_LEVEL_DEFAULTS, LevelDefaults
from sim_proc.levels.parts import Heightfield, Mesh, Part, Shaped
from sim_proc.step.characters import Character
from sim_proc.step.engine_kinds import LONGEST_LEVEL_NAME
from sim_proc.step.layers import CLIP_LAYER, LEVEL_LAYER, MAX_LAYERS
from sim_proc.step.movers import Mover

LEVEL_SUFFIXES = (".json", ".map", ".glb", ".gltf")


class Level:
    """A place to play in: its solids, lights, starts, and the entities that it spawns when it begins.

    - `parts`: any number of `Box`, `Heightfield`, `Mesh`, `Zone`, `Start`, `Route`, `Sun`, `Sky`, `Light`,
      `Bank`, `Ribbon` and `place(...)`. A level with no `Start` gets one above its middle.
    - `step_height`: the highest step that a character walks up, in metres, unless its `Body` has its own.
      Default 0.4.
    - `name`: what the level is called, which can be read back as `level.name`. Default "".
    - `music`: the `Music` that plays in it, unless the view gives another. Default None.
    - `next`: the name of the level that an `Exit` with no `to` leads to. Default "", for none.

    `Level.load` reads a level from a file.
    """

    def __init__(
        self,
        *parts: Part,
        step_height: float = 0.4,
        name: str = "",
        music: Music | None = None,
        next: str = "",
    ) -> None:
        for part in parts:
            if not isinstance(part, get_args(Part)):
                raise TypeError(
                    f"Level: expected a part such as tc.Box, tc.Start or tc.place(...), got {part!r}"
                )
        self.name = checks.text(name, "Level: name", 256)
        self._content = LevelContent(
            parts=parts,
            step_height=checks.number(step_height, "Level: step_height", 0, 100),
            music=checks.instance(music, "Level: music", Music, NoneType),
            next=checks.text(next, "Level: next", LONGEST_LEVEL_NAME),
            folder=Path(sys._getframe(1).f_globals.get("__file__") or "").parent,
        )

    @staticmethod
    def load(path: str | PathLike[str], *parts: Part, kinds: EntityKinds = ()) -> "Level":
        """Read a level from a JSON, Quake .map or glTF file.

        - `path`: the file. A relative path starts at the folder of the calling file.
        - `parts`: parts to add to those of the file.
        - `kinds`: the game's kinds that the file may place, as a list, or as a mapping from the file's types
          to kinds. In a list, `GoldChest` is the type "gold_chest". The built-in mechanisms are always known.
        """
        return read_level(relative_to_caller(path), *parts, kinds=kinds)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the level to `path` as JSON, whatever it was made from.

        A relative path starts at the folder of the calling file. An existing file that is no level raises
        ValueError. One that holds what this level would lose (a person's edits, comments, or text that is not
        Unicode) is first copied to NAME.kept-1.json.
        """
        from sim_proc.levels.json.writer import write_level  # few games save a level

        write_level(self._content, self.name, relative_to_caller(path))

    @property
    def unknown(self) -> list[dict[str, Any]]:
        """The keys of each entity in the level's file whose type is none of the kinds. None is spawned."""
        return self._content.unknown


def content_of(level: Level) -> LevelContent:
    """Return the engine's side of a level. It is not a property, so that an author does not see it."""
    return level._content


def level_under(level: Level, defaults: LevelDefaults) -> Level:
    """Return a level as other defaults read it. It is the very same object if they cannot change it."""
    content = content_of(level)
    if defaults == content.defaults:
        return level
    if defaults not in content.variants:
        content.variants[defaults] = _variant(level, defaults)
    return content.variants[defaults]


def _variant(level: Level, defaults: LevelDefaults) -> Level:
    """Read a level again if the defaults may change its parts, or copy it if they may change its models."""
    content = content_of(level)
    builder = content.builder
    if builder and builder.depends_on_defaults:
        added = content.parts[len(builder.parts) :]
        return read_level(content.folder / builder.path.name, *added, kinds=builder.types, defaults=defaults)
    if not content.models():
        return level
    variant = Level(
        *content.parts,
        step_height=content.step_height,
        name=level.name,
        music=content.music,
        next=content.next,
    )
    _set_source(variant, builder, content.folder, defaults)
    return variant


def _set_source(level: Level, builder: LevelBuilder | None, folder: Path, defaults: LevelDefaults) -> None:
    content = content_of(level)
    content.builder = builder
    content.folder = folder
    content.defaults = defaults


def read_level(
    path: Path, *parts: Part, kinds: EntityKinds = (), defaults: LevelDefaults = NEWEST_LEVEL_DEFAULTS
) -> Level:
    """Read a level's file with the reader that its suffix calls for, and add `parts` to it."""
    begin_load_stage(f"Reading {path.name}", 0.35)
    builder = LevelBuilder(with_actual_case(path), kinds_by_type(kinds), defaults)
    suffix = path.suffix.lower()
    # Each reader is imported when it is needed, so that a game starts sooner.
    if suffix == ".map":
        from sim_proc.levels.quake.reader import read_quake as read
    elif suffix == ".json":
        from sim_proc.levels.json.reader import read_json as read
    elif suffix in LEVEL_SUFFIXES:
        from sim_proc.levels.gltf import read_scene as read
    else:
        raise BadInput(
            f"{path}: not a kind of level that Tercet reads; expected one of {' '.join(LEVEL_SUFFIXES)}"
        )
    with leniently():  # a file may give any colour an alpha, which is dropped
        read(builder)
    _check_layers(builder)
    level = Level(
        *builder.parts,
        *parts,
        step_height=builder.step_height,
        name=builder.name,
        music=builder.music,
        next=builder.next,
    )
    _set_source(level, builder, builder.path.absolute().parent, defaults)
    return level


def _check_layers(builder: LevelBuilder) -> None:
    names = {LEVEL_LAYER, CLIP_LAYER, Mover.layer, Character.layer}
    for part in builder.parts:
        form = part.form if isinstance(part, Shaped) else part
        if isinstance(form, Brushes):
            names.update(form.layers)
        elif isinstance(form, Mesh | Heightfield):
            names.add(form.layer)
    if len(names) > MAX_LAYERS:
        raise BadInput(
            f"{builder.path}: has {len(names)} layers, with the built-in four; the limit is {MAX_LAYERS}"
        )
