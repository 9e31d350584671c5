from pathlib import Path

import pytest

from sim_proc.checking.reading.modules import Modules
from sim_proc.checking.reading.review import review
from sim_proc.game.loader import GameFile
from tests.sim_proc.checking.planted import HARMLESS, MISTAKES, written


def problems_in(path):
    source = GameFile(str(path))
    return review(source.load(), Modules(source.path))


@pytest.mark.parametrize("name", MISTAKES)
def test_a_planted_mistake_is_found_at_its_line_with_what_to_write(name, tmp_path):
    advice, case = MISTAKES[name]
    path, marked = written(tmp_path, case.replace("#! ---", "#!\n---"))
    problems = problems_in(path)
    assert marked and [(problem.file, problem.line) for problem in problems] == [
        (str(path), n) for n in marked
    ]
    assert advice in problems[-1].message


@pytest.mark.parametrize("name", HARMLESS)
def test_what_is_harmless_is_left_alone(name, tmp_path):
    assert problems_in(written(tmp_path, HARMLESS[name])[0]) == []


def test_mistakes_are_followed_through_a_games_modules_and_packages(tmp_path):
    files = {
        "tools/__init__.py": "from .waves import swell as heave",
        "tools/waves.py": "from math import sin as s\ndef swell(x):\n    return s(x)\ndef idle():\n    s(1)",
        "shared.py": "import random as dice\nscore = 0\nSEEN = []",
        "late.py": "\ndef rule():\n    return hash('x')",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    body = "tools.heave(1)\nshared.score += 1  #!\ndice.random()  #!\nSEEN.clear()  #!\n"
    body += "import late\nlate.rule()"
    path, marked = written(tmp_path, f"import tools, shared\nfrom shared import * --- {body}")
    found = [(Path(problem.file).name, problem.line) for problem in problems_in(path)]
    assert found == [*(("game.py", line) for line in marked), ("late.py", 3), ("waves.py", 3)]


def test_a_file_with_a_byte_order_mark_and_windows_line_ends_keeps_its_lines(tmp_path):
    path, marked = written(tmp_path, "hash('é')  #!\nhash('x')  # tercet: allow")
    path.write_bytes(path.read_text(encoding="utf-8").replace("\n", "\r\n").encode("utf-8-sig"))
    assert [problem.line for problem in problems_in(path)] == marked


def test_a_module_whose_name_begins_like_ours_is_read_too(tmp_path):
    (tmp_path / "tercet_tools.py").write_text("def rule():\n    return hash('x')")
    path, _ = written(tmp_path, "import tercet_tools --- tercet_tools.rule()")
    found = [(Path(problem.file).name, problem.line) for problem in problems_in(path)]
    assert found == [("tercet_tools.py", 2)]
