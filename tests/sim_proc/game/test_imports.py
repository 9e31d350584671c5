"""The fingerprint and the checker follow a game's imports with one walker, each by its own rule."""

from sim_proc.checking.reading.modules import Modules
from sim_proc.game.fingerprint import sources_of

FILES = {
    "game.py": "import os, tools.waves\ndef late():\n    import enemies",
    "enemies.py": "import game",
    "tools/__init__.py": "",
    "tools/waves.py": "from . import noise\nfrom ..shared import SPEED",
    "tools/noise.py": "",
    "shared.py": "SPEED = 1",
    "unused.py": "",
}
IMPORTED = {"game.py", "enemies.py", "tools/waves.py", "tools/noise.py", "shared.py"}


def write_game(folder):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return folder / "game.py"


def test_a_fingerprint_covers_what_is_imported_but_not_the_package_above_it(tmp_path):
    assert set(sources_of([write_game(tmp_path)])) == {tmp_path / name for name in IMPORTED}


def test_the_checker_reads_every_file_that_an_import_runs(tmp_path):
    expected = {tmp_path / name for name in (*IMPORTED, "tools/__init__.py")}
    assert set(Modules(write_game(tmp_path)).texts) == expected
