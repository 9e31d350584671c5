"""The program in a built folder. It is `tercet` for one game, and `python -m` for its own children."""

import os
import runpy
import sys
from pathlib import Path

GAME_FOLDER, MAIN_FILE = "game", "main-file.txt"


def main() -> None:
    program, *arguments = sys.argv
    if arguments[:2] == ["-P", "-m"]:  # as `module_command` has it
        sys.argv = arguments[2:]
        runpy.run_module(arguments[2], run_name="__main__", alter_sys=True)
        return
    from runtime import cli

    if arguments not in (["-h"], ["--help"]):
        inside = Path(__file__).parents[1]
        game = inside / GAME_FOLDER / (inside / MAIN_FILE).read_text(encoding="utf-8")
        command = arguments.pop(0) if arguments[:1] and arguments[0] in cli.BUILT_COMMANDS else "play"
        sys.argv = [program, command, *[os.fspath(game)] * cli.BUILT_COMMANDS[command], *arguments]
    cli.main(built=Path(program).name)
