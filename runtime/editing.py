"""`tercet editor`: writes the files that make an editor know a game."""

import json
from pathlib import Path

from protocol.files import replacing
from runtime.console import answering, tell
from sim_proc.game_loader import GameFile
from sim_proc.levels import editor
from sim_proc.levels.json_format import schema

DEFINITIONS = "entities.fgd"


def write_definitions(game_name: str, folder: Path) -> int:
    source = GameFile(game_name)
    with answering(as_json=False), source.blamed():
        game = source.load()
    texts = {
        "GameConfig.cfg": editor.configuration(game.name, DEFINITIONS),
        DEFINITIONS: editor.definitions(game._types()),
        "level.schema.json": json.dumps(schema(), indent=2) + "\n",
    }
    for name, text in texts.items():
        with replacing(folder / name) as scratch:
            scratch.write_text(text, encoding="utf-8")
    tell(f"wrote {', '.join(texts)} in {folder}")
    tell(f"copy it into TrenchBroom's `games`, and set the game's path to {source.path.absolute().parent}")
    return 0
