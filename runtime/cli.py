"""The command line. Each command imports what it needs when it runs, so that `sim` never meets a window."""

import atexit
import gc
import os
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from protocol.errors import BadInput, GameError
from protocol.reports import MAX_PASSWORD, OVERLAYS, QUALITIES, Options
from protocol.system import cores, has_display
from runtime.console import fill_closed_streams, tell

LARGEST_SIDE = 8192
INTERRUPTED = 130


def _number(kind: Callable[[str], float], least: float, most: float, written: str) -> float:
    try:
        if least <= (number := kind(written)) <= most:
            return number
    except ValueError:
        pass
    raise ArgumentTypeError(
        f"expected a {'whole ' * (kind is int)}number from {least} to {most}, got {written!r}"
    )


def _size(written: str) -> tuple[int, int]:
    sides = re.fullmatch(r"(\d{1,5})[xX×](\d{1,5})", written.strip())
    if not sides or not all(1 <= int(side) <= LARGEST_SIDE for side in sides.groups()):
        raise ArgumentTypeError(
            f"expected a size such as 1280x720, up to {LARGEST_SIDE} a side, got {written!r}"
        )
    return int(sides[1]), int(sides[2])


def _path(written: str) -> str:
    if not written or written != written.encode(errors="replace").decode():
        raise ArgumentTypeError(f"expected a file's name in UTF-8, got {written!r}")
    return written


def _password(written: str) -> str:
    if len(written) > MAX_PASSWORD or written != written.encode(errors="replace").decode():
        raise ArgumentTypeError(f"expected a password of up to {MAX_PASSWORD} characters in UTF-8")
    return written


def _name(written: str) -> str:
    from protocol.boards import player_name

    try:
        return player_name(written)
    except BadInput as error:
        raise ArgumentTypeError(str(error)) from None


def _url(written: str) -> str:
    from protocol.boards import service_url

    try:
        return "" if written == "no" else service_url(written)
    except BadInput as error:
        raise ArgumentTypeError(str(error)) from None


def _flag(
    text: str, metavar: str, parse: Callable[[str], object] = _path, default: object = None
) -> dict[str, Any]:
    return {"help": text, "metavar": metavar, "type": parse, "default": default}


_GAME = "a Python file, a folder, or a bundled game: gorge, yard or arena"
# Each means the same wherever it applies.
_ARGUMENTS: dict[str, dict[str, Any]] = {
    "game": _flag(_GAME, "GAME"),
    "game?": {**_flag(_GAME, "GAME", default="gorge"), "nargs": "?"},
    "file": _flag("the file", "FILE"),
    "folder": _flag("where the files go", "DIR", Path),
    "tapes": {**_flag("tapes, or folders of them", "TAPE", Path), "nargs": "+"},
    "tape": _flag("the tape", "TAPE"),
    "tape?": {**_flag("a run to follow, in place of the bot's", "TAPE"), "nargs": "?"},
    "code": _flag("what the host printed: HOST:PORT/FINGERPRINT", "CODE", str),
    "--load": _flag("go on from a save: a file, or the name of one of this game's", "SAVE"),
    "--level": _flag("a level in place of the game's own", "FILE"),
    "--seed": _flag(
        "by default 0 for a bot, and random for a person", "N", partial(_number, int, -(2**63), 2**64 - 1)
    ),
    "--seconds": _flag("stop after this much game time", "S", partial(_number, float, 0, 10**9)),
    "--bot": {"help": "let the game's bot play", "action": "store_true"},
    "--record": _flag("where the tape goes", "TAPE"),
    "--watch": {"help": "reload files as they are edited, and keep the world", "action": "store_true"},
    "--no-title": {"help": "skip the title screen", "action": "store_true"},
    "--headless": {"help": "draw off screen", "action": "store_true"},
    "--size": _flag("of the window, in pixels", "WxH", _size),
    "--quality": {"help": "by default low on software OpenGL, and otherwise high", "choices": QUALITIES},
    "--overlay": {"help": "begin with this shown", "choices": OVERLAYS, "action": "append"},
    "--shake": _flag(
        "how much the camera shakes, where 1 is as the game means it", "N", partial(_number, float, 0, 2)
    ),
    "--screenshot": _flag("save the last frame", "PNG"),
    "--record-audio": _flag("save the mix", "WAV"),
    "--audio-device": _flag("all or a part of its name", "NAME"),
    "--events": _flag("append JSON Lines as things happen", "FILE", Path),
    "--patience": _flag(
        "how long a tick may take before it counts as an endless loop; 0 for ever",
        "S",
        partial(_number, float, 0, 10**6),
    ),
    "--single-process": {
        "help": "use threads, so that debuggers work; nothing recovers",
        "action": "store_true",
    },
    "--bind": _flag("where to listen; by default on this machine only", "HOST:PORT", str),
    "--seats": _flag(
        "of a match, by default all that the game has; or of a board's runs",
        "N",
        partial(_number, int, 1, 16),
    ),
    "--wait-for": _flag("players, before the match begins", "N", partial(_number, int, 0, 16), default=1),
    "--password": _flag(
        "of the match; by default TERCET_PASSWORD", "WORD", _password, os.environ.get("TERCET_PASSWORD")
    ),
    "--play": {"help": "also play, in a window", "action": "store_true"},
    "--spectate": {"help": "watch, and take no seat", "action": "store_true"},
    "--sim-only": {"help": "run no renderer and no mixer", "action": "store_true"},
    "--jobs": _flag(
        "processes to replay in; by default one for each core", "N", partial(_number, int, 1, 256)
    ),
    "--scheduler": _flag("replay on this dask.distributed cluster", "ADDRESS", str),
    "--time-limit": _flag("for one replay", "S", partial(_number, float, 0.1, 10**6)),
    "--memory-limit": _flag(
        "for a process that replays", "MIB", partial(_number, int, 256, 1 << 20), default=2048
    ),
    "--out": _flag("where the build goes; by default in dist/", "DIR", Path),
    "--data": _flag("where the database goes", "DIR", Path),
    "--rate": _flag(
        "runs a second that one client may send", "N", partial(_number, float, 0.001, 10**6), default=20
    ),
    "--queue": _flag("runs that may wait", "N", partial(_number, int, 1, 10**6), default=10_000),
    "--behind-proxy": {"help": "take a client's address from X-Forwarded-For", "action": "store_true"},
    "--name": _flag(
        "the player's, for the leaderboard; by default TERCET_NAME",
        "NAME",
        _name,
        os.environ.get("TERCET_NAME"),
    ),
    "--submit": _flag("send a finished run to this service, or with `no` to none", "URL", _url),
    "url": _flag("of the service", "URL", str),
    "--json": {"help": "print one JSON object a line", "action": "store_true"},
}


def _options(given: Namespace, **settled: Any) -> Options:
    settled["seed_given"] = getattr(given, "seed", None) is not None
    flags = {name: value for name, value in vars(given).items() if name in Options.__struct_fields__}
    return Options(**{name: value for name, value in (flags | settled).items() if value is not None})


def _brief(given: Namespace, usual_time_limit: float, **settled: Any) -> Any:
    from runtime.judging.messages import Brief

    limits = {"time_limit": given.time_limit or usual_time_limit, "memory_limit": given.memory_limit}
    return Brief(game=given.game, level=given.level, **limits, **settled)


def play(given: Namespace) -> int:
    """Play a game in real time, and record its tape."""
    from runtime import playing

    by_hand = has_display() and not (given.bot or given.headless)
    seed = int.from_bytes(os.urandom(4)) if given.seed is None and by_hand else given.seed
    return playing.play(_options(given, subject=given.game, seed=seed), given.events, given.json)


def sim(given: Namespace) -> int:
    """Run the simulation alone with the game's bot, as fast as it goes."""
    from runtime.simulating import simulate

    return simulate(_options(given, subject=given.game), given.events, given.json)


def host(given: Namespace) -> int:
    """Run a match's server, and record its tape."""
    from runtime.hosting import Hosting, host

    seed = int.from_bytes(os.urandom(4)) if given.seed is None else given.seed
    hosting = Hosting(given.bind or "127.0.0.1:0", given.seats, given.wait_for, given.play)
    return host(_options(given, subject=given.game, seed=seed), hosting, given.events, given.json)


def join(given: Namespace) -> int:
    """Play in a match, or watch it."""
    from runtime import playing

    return playing.join(_options(given, subject=given.game), given.events, given.json)


def verify(given: Namespace) -> int:
    """Replay tapes, and say whether each gives what it claims."""
    from runtime.verifying import TIME_LIMIT, verify_tapes

    return verify_tapes(
        _brief(given, TIME_LIMIT), given.tapes, given.jobs or cores(), given.scheduler, given.json
    )


def serve(given: Namespace) -> int:
    """Run a leaderboard that verifies the runs that it is sent."""
    from runtime.extras import needing

    with needing("server", "`tercet serve`"):
        from runtime.service.serving import TIME_LIMIT, Serving, serve

    brief = _brief(given, TIME_LIMIT, ranks=True, whole=True, seats=given.seats, seed=given.seed)
    place = given.bind or "127.0.0.1:8000", given.data, given.jobs or cores(), given.scheduler
    return serve(brief, Serving(*place, given.rate, given.queue, given.behind_proxy), given.events)


def submit(given: Namespace) -> int:
    """Send runs to a leaderboard, and print its verdicts."""
    from runtime.submitting import submit_tapes

    return submit_tapes(given.tapes, given.url, given.name or "", given.json)


def replay(given: Namespace) -> int:
    """Show a tape, with keys to pause, step and seek."""
    from runtime import playing

    return playing.replay(_options(given, subject=given.game, replay=given.tape), given.events, given.json)


def check(given: Namespace) -> int:
    """Find what would make a game's runs differ, by reading it and by running it."""
    from runtime import checking
    from sim_proc.checking.running.rehearsal import Subject
    from sim_proc.checking.running.trials import Trial

    trial = Trial(Subject(given.game, given.level), given.seed or 0, given.seconds, given.tape)
    return checking.check(trial, given.json)


def inspect(given: Namespace) -> int:
    """Read a level, a model, a sound, ribbons, a tape or a save in full, and describe it."""
    from runtime import inspecting

    return inspecting.inspect(Path(given.file), given.json)


def view(given: Namespace) -> int:
    """Show a model or a level."""
    from runtime import playing

    return playing.view(_options(given, subject=given.file, viewing=True), given.events)


def editor(given: Namespace) -> int:
    """Write what TrenchBroom needs to place a game's kinds, and the JSON Schema of levels."""
    from runtime.editing import write_definitions

    return write_definitions(given.game, given.folder)


def new(given: Namespace) -> int:
    """Start a project, with a game, its tests and a README."""
    from runtime.scaffolding import scaffold

    return scaffold(given.folder)


def build(given: Namespace) -> int:
    """Make a folder that plays the game on this kind of system, without Python."""
    from runtime import building

    return building.build(given.game, given.out, given.json)


def doctor(given: Namespace) -> int:
    """Report on this machine's OpenGL, sound, gamepads and folders."""
    from runtime.doctor import doctor

    return doctor(given.json)


_RUN = "--level --seed --load --seconds --bot --record --events --json"
_PICTURE = "--headless --size --quality --overlay --shake --screenshot --patience --single-process"
_JUDGES = "--jobs --scheduler --time-limit --memory-limit"
_SOUND = "--record-audio --audio-device"
_COMMANDS = {
    play: f"game? {_RUN} --watch --no-title --submit --name {_PICTURE} {_SOUND}",
    sim: f"game {_RUN}",
    host: "game --bind --seats --wait-for --password --level --seed --seconds --record --events --json "
    f"--play --bot {_PICTURE} {_SOUND}",
    join: "game code --password --spectate --sim-only --level --seconds --bot --events --json "
    f"{_PICTURE} {_SOUND}",
    verify: f"game tapes --level --json {_JUDGES}",
    serve: f"game --bind --data --level --seats --seed --rate --queue --behind-proxy --events {_JUDGES}",
    submit: "tapes url --name --json",
    replay: f"game tape --level --seconds --events --json {_PICTURE} {_SOUND}",
    check: "game tape? --level --seed --seconds --json",
    inspect: "file --json",
    editor: "game folder",
    new: "folder",
    build: "game --out --json",
    doctor: "--json",
    view: f"file --seconds --events {_PICTURE}",
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}; see `{self.prog} --help`")


def parser() -> ArgumentParser:
    # No abbreviations: a later flag would change what one means.
    root = _Parser(prog="tercet", description="Plays, simulates and verifies games.", allow_abbrev=False)
    commands = root.add_subparsers(metavar="COMMAND", required=True)
    for run, names in _COMMANDS.items():
        command = commands.add_parser(
            run.__name__, help=run.__doc__, description=run.__doc__, allow_abbrev=False
        )
        command.set_defaults(run=run)
        for name in names.split():
            command.add_argument(name.rstrip("?"), **_ARGUMENTS[name])
    return root


def main() -> NoReturn:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    fill_closed_streams()
    atexit.register(gc.freeze)  # or Python spends half a second on collecting numba before it exits
    try:
        given = parser().parse_args(sys.argv[1:] or ["--help"])
        sys.exit(given.run(given))
    except (BadInput, GameError) as error:
        tell(str(error))
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:  # as in `tercet verify ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(1)
