"""The command line. Each command imports what it needs when it runs, so that `sim` never meets a window."""

import atexit
import gc
import os
import sys
from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from protocol.host.errors import BadInput, TercetError
from protocol.host.files import describe_full_disk
from protocol.host.terminal import expand_wildcards, print_any_text
from protocol.host.text import reporting_encodings
from protocol.ipc.options import Options
from protocol.values.service_urls import has_password, without_password
from runtime.arguments import ARGUMENTS
from runtime.reporting.console import fill_closed_streams, tell
from runtime.reporting.interrupts import ending_on_signals
from runtime.reporting.notices import printing_notices

INTERRUPTED = 130  # the exit code after Ctrl-C
# The commands that a built program has, and whether each takes the game as its first argument.
BUILT_COMMANDS = {
    **dict.fromkeys(("play", "sim", "host", "join", "verify", "replay"), True),
    **dict.fromkeys(("doctor", "submit", "fetch"), False),
}
UNBUILT_FLAGS = "--video", "--fps"  # a built program has no FFmpeg


def _keywords(given: Namespace) -> dict[str, Any]:
    """Return the flags that were given, as the keywords of the command's function in `runtime.live`."""
    names = (name[2:].replace("-", "_") for name in _COMMANDS[given.run].split() if name.startswith("--"))
    values = {name: getattr(given, name, None) for name in names if name != "json"}
    return {name: value for name, value in values.items() if value is not None}


def _tapes(given: Namespace) -> list[Path]:
    return [Path(path) for pattern in given.tapes for path in expand_wildcards(str(pattern))]


def play(given: Namespace) -> int:
    """Play a game in real time, and record its tape."""
    from runtime.commands import playing

    return playing.play(given.game, _keywords(given), given.json)


def sim(given: Namespace) -> int:
    """Run the simulation alone with the game's bot, as fast as it goes."""
    from runtime.commands.simulating import simulate
    from runtime.reporting.outputs import claimed_outputs

    flags = _keywords(given)
    events = flags.pop("events", None)
    timed = flags.pop("profile")
    options = Options(subject=given.game, seed_given="seed" in flags, **flags)
    with claimed_outputs(options, events):
        return simulate(options, events, given.json, timed=timed)


def host(given: Namespace) -> int:
    """Run a match's server, and record its tape."""
    from runtime.commands import hosting

    return hosting.host(given.game, _keywords(given), given.json)


def join(given: Namespace) -> int:
    """Play in a match, or watch it."""
    from runtime.commands import playing

    return playing.join(given.game, given.code, _keywords(given), given.json)


def verify(given: Namespace) -> int:
    """Replay tapes, and say whether each gives what it claims."""
    from runtime.commands.verifying import verify_tapes

    return verify_tapes(given.game, _tapes(given), _keywords(given), given.json)


def serve(given: Namespace) -> int:
    """Run a leaderboard that verifies the runs that it is sent."""
    from runtime.commands import serving

    return serving.serve(given.game, _keywords(given))


def lobby(given: Namespace) -> int:
    """Run a lobby, through which players join matches over the internet by short codes."""
    from runtime.commands import serving

    return serving.lobby(_keywords(given))


def submit(given: Namespace) -> int:
    """Send runs to a leaderboard, and print its verdicts."""
    from runtime.commands.submitting import submit_tapes

    return submit_tapes(_tapes(given), given.url, given.name or "", given.json)


def fetch(given: Namespace) -> int:
    """Download the tape of one of your runs from a leaderboard."""
    from runtime.commands.fetching import fetch_tape
    from runtime.reporting.outputs import claimed_outputs

    with claimed_outputs(Options(subject=given.run_id, record=given.file), None):  # as for --record
        return fetch_tape(given.url, given.run_id, Path(given.file), given.json)


def replay(given: Namespace) -> int:
    """Show a tape, with keys to pause, step and seek."""
    flags = _keywords(given)
    if "video" in flags or "fps" in flags:
        return _write_video(given, flags)
    from runtime.commands import playing

    return playing.replay(given.game, given.tape, flags, given.json)


def _write_video(given: Namespace, flags: dict[str, Any]) -> int:
    from runtime.commands.video.request import video_request
    from runtime.reporting.extras import requiring_extra

    request = video_request(flags)
    with requiring_extra("video", "--video"):
        from runtime.commands.video.command import write_video

    return write_video(given.game, given.tape, request, given.json)


def check(given: Namespace) -> int:
    """Find what would make a game's runs differ, by reading it and by running it."""
    from runtime.commands import checking
    from sim_proc.checking.running.staged_run import CheckTarget
    from sim_proc.checking.running.trials import Trial

    trial = Trial(CheckTarget(given.game, given.level), given.seed or 0, given.seconds, given.tape)
    return checking.check(trial, given.json)


def inspect(given: Namespace) -> int:
    """Read a level, a model, a sound, ribbons, a tape or a save in full, and describe it."""
    from runtime.commands import inspecting

    with ending_on_signals():
        return inspecting.inspect(Path(given.file), given.json)


def view(given: Namespace) -> int:
    """Show a model or a level."""
    from runtime.commands import playing

    return playing.view(given.file, _keywords(given))


def editor(given: Namespace) -> int:
    """Write what TrenchBroom needs to place a game's kinds, and the JSON Schema of levels."""
    from runtime.commands.editing import write_definitions

    with ending_on_signals():
        return write_definitions(given.game, given.folder)


def new(given: Namespace) -> int:
    """Start a project, with a game, its tests and a README."""
    from runtime.commands.scaffolding import scaffold

    return scaffold(given.folder)


def build(given: Namespace) -> int:
    """Make a folder that plays the game on this kind of system, without Python."""
    from runtime.reporting.extras import requiring_extra

    with requiring_extra("build", "`tercet build`"):
        from runtime.commands.building.command import build

    with ending_on_signals():
        return build(given.game, given.out, given.include, given.exclude, given.icon, given.json)


def doctor(given: Namespace) -> int:
    """Report on this machine's OpenGL, sound, gamepads and folders."""
    from runtime.commands.doctor import doctor

    with ending_on_signals():
        return doctor(given.json)


_RUN = "--level --seed --load --seconds --bot --record --events --json"
_PICTURE = "--headless --size --quality --overlay --shake --screenshot --patience --single-process"
_VERIFIERS = "--jobs --scheduler --time-limit --memory-limit"
_SOUND = "--record-audio --audio-device"
# The arguments of each command, by their keys in ARGUMENTS. A function's docstring is its command's help.
_COMMANDS = {
    play: f"game? {_RUN} --players --watch --no-title --submit --name {_PICTURE} {_SOUND}",
    sim: f"game {_RUN} --profile",
    host: "game --bind --seats --wait-for --password --level --seed --load --seconds --record --events "
    f"--json --lobby --public --play --bot {_PICTURE} {_SOUND}",
    join: "game code --lobby --password --spectate --sim-only --level --seconds --bot --events --json "
    f"{_PICTURE} {_SOUND}",
    verify: f"game tapes --level --json {_VERIFIERS}",
    serve: f"game --bind --data --level --seats --seed --rate --queue --behind-proxy --events {_VERIFIERS}",
    lobby: "--bind --stun --turn --behind-proxy --events",
    submit: "tapes url --name --json",
    fetch: "url run_id file --json",
    replay: f"game tape --level --seconds --events --json {_PICTURE} {_SOUND} --video --fps",
    check: "game tape? --level --seed --seconds --json",
    inspect: "file --json",
    editor: "game folder",
    new: "folder",
    build: "game --out --include --exclude --icon --json",
    doctor: "--json",
    view: f"file --seconds --events {_PICTURE}",
}


class _Parser(ArgumentParser):
    """An argument parser that raises BadInput, and keeps the passwords of URLs out of its message."""

    def error(self, message: str) -> NoReturn:
        for argument in sys.argv[1:]:
            for quoted in filter(has_password, (argument, argument.partition("=")[2])):
                message = message.replace(repr(quoted), repr(without_password(quoted)))
                message = message.replace(quoted, without_password(quoted))
        raise BadInput(f"{message}; see `{self.prog} --help`")


class _PrintVersion(Action):
    """Looks the version up only when it is asked for, since that takes longer than parsing does."""

    def __call__(self, parser: ArgumentParser, *_given: object, **_more: object) -> None:
        from importlib.metadata import version

        print(f"tercet {version('tercet')}")
        parser.exit()


def parser(built: str | None = None) -> ArgumentParser:
    """Return the parser of the command line.

    `built` names a program that holds one game. Such a program has fewer commands, and fills in GAME itself.
    """
    about = "Alone, it plays." if built else "Plays, simulates and verifies games."
    # No abbreviations: a later flag would change what one means.
    root = _Parser(prog=built or "tercet", description=about, allow_abbrev=False)
    root.add_argument(
        "--version", action=_PrintVersion, nargs=0, default=SUPPRESS, help="print Tercet's version, and exit"
    )
    commands = root.add_subparsers(metavar="COMMAND", required=True)
    for run, names in _COMMANDS.items():
        if built and run.__name__ not in BUILT_COMMANDS:
            continue
        command = commands.add_parser(
            run.__name__, help=run.__doc__, description=run.__doc__, allow_abbrev=False
        )
        command.set_defaults(run=run)
        for name in names.split():
            if built and name in UNBUILT_FLAGS:
                continue
            hidden: dict[str, Any] = {"help": SUPPRESS} if built and name in ("game", "game?") else {}
            command.add_argument(name.rstrip("?"), **ARGUMENTS[name] | hidden)
    return root


@reporting_encodings(tell)
@printing_notices()
def main(built: str | None = None, arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command that the arguments name, by default those in `sys.argv`, and exit with its code."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    fill_closed_streams()
    print_any_text()
    atexit.register(gc.freeze)  # or Python spends half a second on collecting numba before it exits
    try:
        given = parser(built).parse_args(arguments or sys.argv[1:] or ["--help"])
        sys.exit(given.run(given))
    except TercetError as error:
        tell(str(error))
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:  # as in `tercet verify ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(1)
    except OSError as error:
        if not (problem := describe_full_disk(error)):
            raise
        tell(problem)
        sys.exit(BadInput.exit_code)
