"""Tercet as a stranger gets it: installed, and with no checkout in sight."""

import re
import shlex
import subprocess
import sys

import pytest

from tests import needs, systems
from tests.system.runs import SMALL, Command

TUTORIAL = (needs.ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")


def run(*command, **options):
    subprocess.run(command, check=True, timeout=480, **options)


pytestmark = systems.only_linux("a shell for the tutorial's commands")


def installed(folder, *requirements):
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    pip = sys.executable, "-m", "pip", "--python", folder / "venv" / "bin" / "python"
    run(
        *pip,
        "install",
        "--quiet",
        "--no-compile",
        "--constraint",
        needs.ROOT / "constraints.txt",
        *requirements,
    )
    return folder / "venv" / "bin"


class Reader:
    """Does as the tutorial says. Each window is left once the game in it runs."""

    def __init__(self, folder, programs, screen):
        self.folder, self.commands, self._programs, self._screen = folder, [], programs, screen

    def edit(self, code):
        name, how = re.match(r"# (\S+), (.*)", code).groups()
        text = (self.folder / name).read_text()
        kept = {"at the end": text, "from `game = tc.Game(` on": text.rpartition("game = tc.Game(")[0]}
        (self.folder / name).write_text(f"{kept[how]}\n\n{code}")

    def type(self, line):
        match shlex.split(line):
            case ["cd", name]:
                self.folder /= name
            case ["tercet", "host", *_] as words:
                self._host = self.start(*words)
            case ["tercet", "join", *words, "CODE"]:
                self.leave(self.start("tercet", "join", *words, self._host.until("listening")["code"]))
                self.leave(self._host)
            case ["tercet", "play" | "replay", *_] as words:
                self.leave(self.start(*words))
            case ["tercet" | "python", *_] as words:
                self.start(*words).process.wait(480)
                self.commands[-1].ended()
            case [built]:
                self.leave(self.start(self.folder / built, "play", "--no-title", PATH="/nowhere"))

    def start(self, program, *words, **environment):
        environment |= self._screen.env | {"PYTHONDONTWRITEBYTECODE": ""}
        self.commands.append(Command(self.folder, words, environment, self._programs / program))
        return self.commands[-1]

    def leave(self, command):
        command.until("status", lambda status: status["tick"] > 0)
        command.interrupt()
        assert "Traceback" not in command.ended().err


@pytest.mark.unhurried
@pytest.mark.parametrize("last", ["A match", "A build"])
@pytest.mark.long
def test_the_tutorial_is_followed_with_only_the_wheel(tmp_path, screen, last):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, needs.ROOT)
    wheel = f"{next(tmp_path.glob('*.whl'))}{'[build]' * (last == 'A build')}"
    programs = installed(tmp_path, wheel, "pytest", "pytest-trio")
    (empty := tmp_path / "Ein Spiel für mich").mkdir()
    reader, text = (
        Reader(empty, programs, screen),
        re.match(rf".*## {last}.*?(\n## |$)", TUTORIAL, re.DOTALL)[0],
    )
    try:
        for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
            for step in [block] if language == "python" else block.splitlines():
                (reader.edit if language == "python" else reader.type)(step)
        said = "".join(command.out for command in reader.commands)
        assert (
            "no problems" in said
            and "4 passed" in said
            and re.search(r"win.tape: verified: \d+ ticks, (?!unfinished)", said)
        )

        # Its author's type checker sees the installed package's types.
        run(
            sys.executable,
            "-m",
            "mypy",
            "--strict",
            "--python-executable",
            programs / "python",
            "game.py",
            cwd=reader.folder,
        )
        if last == "A build":
            options = "--bot", "--headless", *SMALL, "--record", "built.tape", "--json"
            (programs.parent / "lib").rename(tmp_path / "gone")
            played = reader.start(
                reader.folder / "dist/island/island", "play", *options, PATH="/nowhere"
            ).ended()
            assert played.answer["result"] and played.answer["digest"] in said
            assert (
                reader.start(reader.folder / "dist/island/island", "--help")
                .ended()
                .out.startswith("usage: island")
            )
        else:
            options = "--bot", "--headless", *SMALL, "--seconds", 0.5, "--json"
            played = reader.start("tercet", "play", *options).ended()
            assert played.answer["ticks"] == 30 and "gorge" in played.answer["tape"]
        assert played.complaints == []
    finally:
        for command in reader.commands:
            command.kill_all()


@pytest.mark.long
def test_installed_from_a_git_url_the_bot_wins(start, tmp_path):
    needs.program("git")
    tercet = installed(tmp_path, f"git+{needs.ROOT.as_uri()}") / "tercet"
    played = start("play", "yard", "--bot", "--headless", *SMALL, "--json", program=tercet).ended()
    assert played.answer["result"] == {"ticks": 377} and played.complaints == []
