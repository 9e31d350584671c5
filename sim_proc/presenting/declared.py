"""Finds the looks and sounds to load before they are needed. Any other is loaded when it is first used."""

from itertools import islice
from types import ModuleType
from typing import Any, TypeVar

from msgspec.structs import replace

from protocol.ipc.messages.manifest import Acoustics
from protocol.values.effects import Cue
from protocol.values.looks import Look
from protocol.values.ribbon import Ribbon, emitter_sounds
from protocol.values.sounds import Bank, Sound
from sim_proc.game.game import Game, definition_of
from sim_proc.levels.level import Level, content_of
from sim_proc.levels.level_set import LevelSet
from sim_proc.step.entities import Entity
from sim_proc.step.mechanisms.mechanism import Mechanism
from sim_proc.step.world import ReadWorld, engine_of

T = TypeVar("T")

MOST_ITEMS = 1024  # that are looked at in one collection


def _own_scopes(game: Game) -> list[dict[str, Any]]:
    """Return the globals of the game's functions, and of the modules of its package that those import."""
    scopes = list(definition_of(game).scopes)
    inside = f"{scopes[0].get('__package__')}."
    for scope in scopes:  # the list grows as modules are found
        for value in list(scope.values()):
            own = type(value) is ModuleType and value.__name__.startswith(inside)
            if own and not any(vars(value) is known for known in scopes):
                scopes.append(vars(value))
    return scopes


def declared(game: Game, kind: type[T]) -> list[T]:
    """Return the values of this type among the game's globals, and in the cues and kinds among them.

    Looks are also found in the lists, tuples and dictionaries among them.
    """
    values = [value for scope in _own_scopes(game) for value in list(scope.values())]
    if kind is Look:  # such as the looks of a knight's weapons
        values += [item for value in values for item in _items_of(value)]
    values += [value.look for value in values if isinstance(value, type) and issubclass(value, Entity)]
    # A cue plays its sounds once.
    parts = [part for value in values if isinstance(value, Cue) for part in value.parts]
    values += [replace(part, loop=False) if isinstance(part, Sound) else part for part in parts]
    return list(dict.fromkeys(value for value in values if isinstance(value, kind)))


def _items_of(value: object) -> list[object]:
    if type(value) is dict:
        return list(islice(value.values(), MOST_ITEMS))
    return list(value[:MOST_ITEMS]) if type(value) is list or type(value) is tuple else []


def level_of(world: ReadWorld) -> Level:
    """Return the level that a world is in."""
    levels = engine_of(world).levels
    level = levels.level(world.level) if isinstance(levels, LevelSet) else None
    assert level is not None
    return level


def looks_of(game: Game, level: Level) -> list[Look]:
    """Return the looks that the game declares, and those of the level's entities and meshes."""
    looks = declared(game, Look)
    looks += [kind.look for kind in _placed_kinds(level) if kind.look]
    looks += [mesh.look for mesh in content_of(level).baked.meshes]
    return list(dict.fromkeys(looks))


def acoustics_of(game: Game, level: Level) -> Acoustics:
    """Return what the mixer is to load for this level. A sound in a bank is loaded only with that bank."""
    audio = definition_of(game).audio
    ribbons = _parts_of(level, Ribbon)
    banked = _banked_assets(game)
    sounds = [sound for sound in declared(game, Sound) if sound.asset not in banked]
    sounds += _mechanism_sounds(level)
    for bank in (*audio.banks, *_parts_of(level, Bank)):
        sounds += bank.sounds
    for ribbon in (*ribbons, *declared(game, Ribbon)):
        sounds += [replace(sound, loop=True) for sound in emitter_sounds(ribbon) if sound]
    unique = list(dict.fromkeys(sounds))
    return Acoustics(unique, ribbons, audio.voices, audio.occlusion_time, audio.ribbon_range)


def _placed_kinds(level: Level) -> list[type[Entity]]:
    return list(dict.fromkeys(placement.kind for placement in content_of(level).baked.level_data.placements))


def _parts_of(level: Level, kind: type[T]) -> list[T]:
    return [part for part in content_of(level).parts if isinstance(part, kind)]


def _banked_assets(game: Game) -> set[str]:
    """Return the assets of the sounds in all banks that the game declares or that any of its levels holds."""
    banks = declared(game, Bank)
    for level in (*declared(game, Level), game.level, *definition_of(game).levels.values()):
        banks += _parts_of(level, Bank)
    return {sound.asset for bank in banks for sound in bank.sounds}


def _mechanism_sounds(level: Level) -> list[Sound]:
    """Return the sounds that the level's mechanisms make, by themselves or as parts of a cue."""
    sounds = []
    for kind in _placed_kinds(level):
        if issubclass(kind, Mechanism):
            for name in ("sound", "cue"):
                made = getattr(kind, name, None)
                sounds += [part for part in getattr(made, "parts", [made]) if isinstance(part, Sound)]
    return sounds
