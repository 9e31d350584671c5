import subprocess
import sys

import pytest

from tests import needs
from tests.system.runs import SMALL


def run(*command, **options):
    subprocess.run(command, check=True, timeout=480, **options)


def built_wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, needs.ROOT)
    return next(folder.glob("*.whl"))


def git_url(_folder):
    needs.program("git")
    return f"git+{needs.ROOT.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, pytest.param(git_url, marks=pytest.mark.long)])
def test_installed_outside_the_checkout_the_bot_wins(start, tmp_path, source):
    programs = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", programs.parent)
    run(
        programs / "pip",
        "install",
        "--quiet",
        "--no-compile",
        "--constraint",
        needs.ROOT / "constraints.txt",
        source(tmp_path),
    )
    played = start("play", "--bot", "--headless", *SMALL, "--json", program=programs / "tercet").ended()
    assert played.answer["result"] == {"ticks": 377} and played.complaints == []

    # Its author's type checker sees the installed package's types.
    (tmp_path / "mine.py").write_bytes((needs.ROOT / "tercet" / "examples" / "yard.py").read_bytes())
    run(
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--python-executable",
        programs / "python",
        "mine.py",
        cwd=tmp_path,
    )
