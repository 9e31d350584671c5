"""Lists the asset files that a game declares. Only the renderer and the mixer open these as it plays."""

from collections.abc import Iterable
from typing import Literal

from protocol.values.assets import is_picture
from protocol.values.effects import Effect
from protocol.values.looks import Look
from protocol.values.sounds import Music
from sim_proc.game.game import Game
from sim_proc.levels.level import Level
from sim_proc.presenting.declared import acoustics_of, declared

AssetKind = Literal["model", "image", "music", "sound", "font"]


def declared_assets(game: Game, level: Level) -> dict[str, AssetKind]:
    """Return the kind of each asset, by its path from the game's folder. Built-in assets are left out."""
    assets = assets_of_looks(declared(game, Look))
    effects = declared(game, Effect)
    assets |= {effect.mesh: _kind_of_model(effect.mesh) for effect in effects if effect.mesh}
    assets |= {effect.flipbook.image: "image" for effect in effects if effect.flipbook}
    assets |= {music.asset: "music" for music in declared(game, Music)}
    assets |= {sound.asset: "sound" for sound in acoustics_of(game, level).sounds}
    return {name: kind for name, kind in assets.items() if not name.startswith("builtin:")}


def assets_of_looks(looks: Iterable[Look]) -> dict[str, AssetKind]:
    """Return the kind of each look's model, and the pictures of the looks' materials."""
    assets: dict[str, AssetKind] = {}
    for look in looks:
        assets[look.model] = _kind_of_model(look.model)
        if look.material and look.material.albedo:
            assets[look.material.albedo] = "image"
    return assets


def _kind_of_model(name: str) -> AssetKind:
    return "image" if is_picture(name) else "model"
