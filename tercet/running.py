"""`tc.run`, with which a game's file plays itself as a script."""

import sys

from protocol.host.errors import BadInput, escape_controls
from sim_proc.game.game import Game, checked_game, definition_of, file_of
from sim_proc.store.registry import PRIVATE_PACKAGE


def run(game: Game) -> None:
    """Play the game as `tercet play` would, with the script's arguments as its flags, and then exit.

    End a game's file with `tc.run(game)`, and `python game.py` plays it. When that file is only imported, as
    by a test or by Tercet's own processes, the call does nothing.
    """
    scope = definition_of(checked_game(game, "tc.run")).module_scope
    caller = sys._getframe(1)
    module = scope.get("__name__", "")
    is_being_imported = module != "__main__" and caller.f_locals is scope
    if is_being_imported or module.startswith(PRIVATE_PACKAGE):
        return
    try:
        file = file_of(game)
    except BadInput as error:
        print(f"tercet: {escape_controls(str(error))}", file=sys.stderr)
        sys.exit(error.exit_code)
    from runtime.cli import main

    main(arguments=["play", file, *sys.argv[1:]])
