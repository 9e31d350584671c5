import itertools
import textwrap
from types import SimpleNamespace

import pytest

from sim_proc.game.loader import GameFile

HEAD = "import tercet as tc; from tercet import Vec3; TRACE = []"


@pytest.fixture
def load(tmp_path):
    """Load some source as a game's file, and give its globals. Its first line of code is line 2."""
    numbers = itertools.count()

    def load(source):
        path = tmp_path / str(next(numbers)) / "game.py"
        path.parent.mkdir()
        text = HEAD + "\n" + textwrap.dedent(source).lstrip("\n")
        if "tc.Game(" not in text:
            text += "\ngame = tc.Game('Test', scripts=[main])\n"
        path.write_text(text + "\ngame.scope = globals()\n")
        return SimpleNamespace(**GameFile(str(path)).load().scope)

    return load
