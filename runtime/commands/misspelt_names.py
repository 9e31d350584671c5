"""Finds misspelt names for `tercet check`: buses, layers, mechanisms, zones, routes, levels and kept runs."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from protocol.formats.volumes import USUAL_BUSES
from protocol.values.sounds import Music, Sound
from sim_proc.checking.problem import Problem
from sim_proc.checking.reading.spellings import Spelling, Spellings, misspelt
from sim_proc.checking.running.trials import Findings
from sim_proc.game.game import Game, definition_of
from sim_proc.levels.level import Level, content_of
from sim_proc.levels.parts import Shaped
from sim_proc.presenting.declared import acoustics_of, declared
from sim_proc.step.bodies import shaped
from sim_proc.step.characters import Character
from sim_proc.step.layers import CLIP_LAYER, LEVEL_LAYER
from sim_proc.step.movers import Mover


def misspelt_names(
    game: Game, levels: Mapping[str, Level], run: Findings, spellings: Spellings, main: Path
) -> Iterator[Problem]:
    """Yield the names in the source that no layer, mechanism, zone, route, level or bus has.

    `levels` holds all that could be read, by name.
    """
    all_level_data = [content_of(level).baked.level_data for level in levels.values()]
    kinds = definition_of(game).kinds(*levels.values()).values()

    layers = {LEVEL_LAYER, CLIP_LAYER, Mover.layer, Character.layer, *_texts_passed_as(spellings, "layer")}
    layers |= {kind.layer for kind in kinds if issubclass(kind, Mover | Character | shaped.Shaped)}
    layers |= {layer for level in levels.values() for layer in _layers_of(level)}
    yield from misspelt(spellings.passed_as("layers", "passes"), layers, "no solid is on the layer")

    placed = [placement.fields for level_data in all_level_data for placement in level_data.placements]
    names = [*(fields.get("name") for fields in placed), *(_default_name(kind) for kind in kinds)]
    mechanisms = {name for name in names if isinstance(name, str) and name}
    mechanisms |= _texts_passed_as(spellings, "name")
    yield from misspelt(spellings.passed_to("fire", 0, "target"), mechanisms, "no mechanism has the name")

    zones = {zone for level_data in all_level_data for zone in level_data.zones}
    yield from misspelt(spellings.passed_to("inside", 1, "zone"), zones, "no level has the zone")
    routes = {route for level_data in all_level_data for route in level_data.routes}
    yield from misspelt(spellings.passed_to("route", 0, "name"), routes, "no level has the route")
    level_set = definition_of(game).level_set(levels[""])
    unknown_levels = [
        each for each in spellings.passed_to("go_to", 0, "level") if not level_set.has(each.text)
    ]
    yield from misspelt(unknown_levels, levels.keys(), "the game has no level")

    kept = {each.text for each in spellings.passed_to("keep", 0, "name")}
    yield from misspelt(spellings.passed_to("Ghost", 0, "name"), kept, "no run is kept under the name")

    yield from _misspelt_buses(game, levels, run, spellings, main)


def _misspelt_buses(
    game: Game, levels: Mapping[str, Level], run: Findings, spellings: Spellings, main: Path
) -> Iterator[Problem]:
    """Yield the buses that a view adjusts and no sound is on, and those that nearly have a usual name."""
    sounds: list[Sound | Music] = [*declared(game, Sound), *declared(game, Music)]
    for level in levels.values():
        sounds += acoustics_of(game, level).sounds
        if music := content_of(level).music:
            sounds.append(music)
    played = {*USUAL_BUSES, *(sound.bus for sound in sounds), *_texts_passed_as(spellings, "bus")}
    adjusted = spellings.passed_as("buses")
    for bus in sorted(run.buses - _texts_passed_as(spellings, "buses")):
        adjusted.append(spellings.anywhere(bus) or Spelling(str(main), 1, bus))
    yield from misspelt(adjusted, played, "no sound is on the bus")
    # Naming a bus creates it, so only a near miss of a bus in the player's settings can be detected.
    adjusted_names = {each.text for each in adjusted}
    created = [each for each in spellings.passed_as("bus") if each.text not in adjusted_names]
    unusual = [each for each in created if not each.text.startswith(USUAL_BUSES)]
    yield from misspelt(unusual, USUAL_BUSES, "neither the player's settings nor a view has the bus")


def _texts_passed_as(spellings: Spellings, keyword: str) -> set[str]:
    return {spelling.text for spelling in spellings.passed_as(keyword)}


def _layers_of(level: Level) -> Iterator[str]:
    for part in content_of(level).parts:
        form = part.form if isinstance(part, Shaped) else part
        yield from getattr(form, "layers", [getattr(form, "layer", LEVEL_LAYER)])


def _default_name(kind: type) -> object:
    """Return the default of a kind's field `name`, or None if it has no such field."""
    field = getattr(kind, "_fields", {}).get("name")
    return getattr(field, "default", None)
