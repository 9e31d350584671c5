"""The command line's arguments and flags: the help of each, and how its value is read."""

import os
import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from protocol.host.errors import BadInput
from protocol.ipc.options import OVERLAYS, PASSWORD_VARIABLE, QUALITIES
from protocol.values.service_urls import without_password
from runtime.live import keywords


def _checked(check: Callable[[str], object], written: str) -> object:
    """Return what a check of `runtime.live` makes of an argument, with its error in argparse's form."""
    try:
        return check(written)
    except BadInput as error:
        raise ArgumentTypeError(str(error)) from None


def _as_keyword(keyword: str) -> Callable[[str], object]:
    """Return the reader of a flag that has the checks of this keyword."""
    return partial(
        _checked, partial(_number, keyword) if keyword in keywords.NUMBERS else keywords.CHECKS[keyword]
    )


def _number(keyword: str, written: str) -> float:
    kind, _least, _most = keywords.NUMBERS[keyword]
    with suppress(ValueError):
        return keywords.number(keyword, kind(written))
    return keywords.number(keyword, written)  # which refuses it, and quotes it as it was written


_path = partial(_checked, keywords.file_name)
_any_path = partial(_checked, keywords.any_path)


def _run_id(written: str) -> str:
    if not re.fullmatch(r"[0-9A-Za-z]{1,128}", written):
        raise ArgumentTypeError(
            f"expected a run's id, of letters and digits, got {without_password(written)[:200]!r}"
        )
    return written


def _flag(
    text: str, metavar: str, parse: Callable[[str], object] = _path, default: object = None
) -> dict[str, Any]:
    return {"help": text, "metavar": metavar, "type": parse, "default": default}


def _paths(text: str) -> dict[str, Any]:
    return {**_flag(text, "PATH", Path, default=[]), "nargs": "+", "action": "extend"}


def _switch(text: str) -> dict[str, Any]:
    return {"help": text, "action": "store_true"}


_GAME = "a Python file, a folder, or a bundled game: gorge, yard, arena, towers, marble, rally or keep"
# What `add_argument` is given for each, in every command that has it. A final "?" marks an optional one.
ARGUMENTS: dict[str, dict[str, Any]] = {
    "game": _flag(_GAME, "GAME"),
    "game?": {**_flag(_GAME, "GAME", default="gorge"), "nargs": "?"},
    "file": _flag("the file", "FILE"),
    "folder": _flag("where the files go", "DIR", Path),
    "tapes": {**_flag("tapes, or folders of them", "TAPE", _any_path), "nargs": "+"},
    "tape": _flag("the tape", "TAPE"),
    "tape?": {**_flag("a run to follow, in place of the bot's", "TAPE"), "nargs": "?"},
    "code": _flag("what the host printed: HOST:PORT/KEY, or a short code such as K7F-Q2M", "CODE", str),
    "--load": _flag("go on from a save: a file, or the name of one of this game's", "SAVE"),
    "--level": _flag("a level in place of the game's own", "FILE"),
    "--seed": _flag(
        "the seed of the run's random numbers; by default the leaderboard's seed if the game sets one, and "
        "otherwise random for a person or a match, and 0 for a bot",
        "N",
        _as_keyword("seed"),
    ),
    "--seconds": _flag("stop after this much game time", "S", _as_keyword("seconds")),
    "--bot": _switch("let the game's bot play"),
    "--record": _flag("where the tape goes", "TAPE"),
    "--watch": _switch("reload files as they are edited, and keep the world"),
    "--players": _flag("split the screen for this many players, up to 4", "N", _as_keyword("players")),
    "--no-title": _switch("skip the title screen"),
    "--headless": _switch("draw off screen"),
    "--size": _flag("the size of the window, in pixels", "WxH", _as_keyword("size")),
    "--quality": {"help": "by default low on software OpenGL, and otherwise high", "choices": QUALITIES},
    "--overlay": {"help": "begin with this overlay shown", "choices": OVERLAYS, "action": "append"},
    "--shake": _flag(
        "how much the camera shakes, where 1 is as the game means it", "N", _as_keyword("shake")
    ),
    "--screenshot": _flag("save the last frame", "PNG"),
    "--video": _flag("write every frame and the sound to this .mp4, .webm or .gif, and show nothing", "FILE"),
    "--fps": _flag("the video's frames a second; by default 60, and 25 for a GIF", "N", str),
    "--record-audio": _flag("save the sound that was played", "WAV"),
    "--audio-device": _flag("the sound device to play on, by all or a part of its name", "NAME"),
    "--events": _flag("append JSON Lines as things happen", "FILE", Path),
    "--profile": _switch("show the time of each system, and which would gain from @tc.kernel"),
    "--patience": _flag(
        "how long a tick may take before it counts as an endless loop; 0 sets no limit",
        "S",
        _as_keyword("patience"),
    ),
    "--single-process": _switch("use threads, so that debuggers work; nothing recovers"),
    "--bind": _flag(
        "where to listen; by default on this machine only, unless a host has a lobby elsewhere",
        "HOST:PORT",
        str,
    ),
    "--lobby": _flag(
        "use this lobby in place of the game's own, or with `no` none", "URL", _as_keyword("lobby")
    ),
    "--public": _switch("put the match on the lobby's public list"),
    "--stun": _flag("where to answer STUN; by default on the UDP port of --bind", "HOST:PORT", str),
    "--turn": _flag("the relay: a TURN server whose secret is in TERCET_TURN_SECRET", "HOST:PORT", str),
    "--seats": _flag(
        "the number of seats in a match (by default all that the game has), or in a leaderboard's runs",
        "N",
        _as_keyword("seats"),
    ),
    "--wait-for": _flag(
        "how many players must join before the match begins", "N", _as_keyword("wait_for"), default=1
    ),
    "--password": _flag(
        "the match's password; by default TERCET_PASSWORD",
        "WORD",
        _as_keyword("password"),
        os.environ.get(PASSWORD_VARIABLE),
    ),
    "--play": _switch("also play, in a window"),
    "--spectate": _switch("watch, and take no seat"),
    "--sim-only": _switch("run no renderer and no mixer"),
    "--jobs": _flag(
        "how many processes replay tapes; by default one for each core", "N", _as_keyword("jobs")
    ),
    "--scheduler": _flag("replay on this dask.distributed cluster", "ADDRESS", str),
    "--time-limit": _flag("the most seconds that one replay may take", "S", _as_keyword("time_limit")),
    "--memory-limit": _flag(
        "the most memory that a replaying process may use",
        "MIB",
        _as_keyword("memory_limit"),
        default=2048,
    ),
    "--out": _flag("where the build goes; by default in dist/", "DIR", Path),
    "--include": _paths(
        "ship these files or folders, though they are private or the game does not name them"
    ),
    "--exclude": _paths("leave out these files or folders, which the game plays without"),
    "--icon": _flag("the program's icon: a PNG, JPEG, ICO or ICNS file", "FILE", Path),
    "--data": _flag("where the database goes", "DIR", Path),
    "--rate": _flag(
        "how many runs one client may send each second",
        "N",
        _as_keyword("rate"),
        default=20,
    ),
    "--queue": _flag("how many runs may wait to be verified", "N", _as_keyword("queue"), default=10_000),
    "--behind-proxy": _switch("take a client's address from X-Forwarded-For"),
    "--name": _flag(
        "the player's name on the leaderboard; by default TERCET_NAME, or else anonymous",
        "NAME",
        _as_keyword("name"),
        os.environ.get("TERCET_NAME"),
    ),
    "--submit": _flag(
        "send a finished run to this service, or with `no` to none", "URL", _as_keyword("submit")
    ),
    "url": _flag("the URL of the leaderboard service", "URL", str),
    "run_id": _flag("the run's id, as `submit --json` or the leaderboard gives it", "RUN_ID", _run_id),
    "--json": _switch("print one JSON object a line"),
}
