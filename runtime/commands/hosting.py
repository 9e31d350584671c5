"""`tercet host`: follows a match of `runtime.live`, says how to join it, and prints its outcome."""

import signal
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

from protocol.formats.join_codes import JoinCode
from protocol.host.errors import TercetError
from protocol.host.terminal import shell_command
from protocol.ipc.options import Options
from protocol.values.service_urls import without_password
from runtime.commands.following import follow
from runtime.commands.playing import print_outcome
from runtime.live import launching
from runtime.reporting.console import tell

if TYPE_CHECKING:
    from runtime.live.match import Match


def host(game: str, flags: dict[str, Any], as_json: bool) -> int:
    """Host a match to its end, and return the exit code."""
    pending = launching.host(game, **flags)
    printed = False
    stdout = sys.stdout  # `--single-process` redirects it for as long as the game runs

    async def until_done(match: "Match") -> None:
        nonlocal printed
        _tell_how_to_join(pending.options, match.code, match.short_code)
        await match.finished()
        printed = True
        with redirect_stdout(stdout):
            print_outcome(pending, as_json)
        if match.player is not None:  # a person looks at the ending until they close the window
            await match.player.finished()

    try:
        stop_signal = follow(pending, until_done)
    except TercetError:
        if not printed:  # the host's own player has failed, and so ended the match
            print_outcome(pending, as_json)
        raise
    if stop_signal and pending.ending.outcome is None:  # the game was still loading
        signal.raise_signal(stop_signal)
    return 0


def _tell_how_to_join(options: Options, code: str, short_code: str) -> None:
    built = getattr(sys, "frozen", False)  # a built program holds its game
    command = [sys.argv[0], "join"] if built else ["tercet", "join", options.subject]
    if options.level:
        command += ["--level", options.level]
    if not short_code:
        tell(f"to join: {shell_command([*command, code])}")
    else:
        lobby = ["--lobby", without_password(options.lobby)] if options.lobby else []
        tell(f"to join: {shell_command([*command, short_code, *lobby])}")
        tell(f"or without the lobby: {shell_command([*command, code])}")
    if JoinCode.parse(code).address.host in ("127.0.0.1", "::1"):
        tell("only this machine can join; --bind 0.0.0.0:PORT lets others in")
