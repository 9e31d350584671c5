"""The keywords of `tercet.live`, which are the commands' flags, and the check of each one's value."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from protocol.formats.game_files import find_game
from protocol.host.errors import BadInput
from protocol.host.files import check_file
from protocol.host.paths import with_actual_case
from protocol.ipc.options import MAX_PASSWORD, OVERLAYS, QUALITIES
from protocol.values.service_urls import has_password, service_url, without_password

if TYPE_CHECKING:
    from sim_proc.game.game import Game

FileName = str | os.PathLike[str]

MAX_PLAYERS = 4  # of a split screen
LARGEST_SIDE = 8192  # of a window, in pixels
# The type, the least value and the greatest value of each keyword that is a number.
NUMBERS: dict[str, tuple[type[int] | type[float], float, float]] = {
    "seed": (int, -(2**63), 2**64 - 1),
    "seconds": (float, 0, 10**9),
    "shake": (float, 0, 2),
    "patience": (float, 0, 10**6),
    "players": (int, 1, MAX_PLAYERS),
    "seats": (int, 1, 64),
    "wait_for": (int, 0, 64),
    "jobs": (int, 1, 256),
    "time_limit": (float, 0.1, 10**6),
    "memory_limit": (int, 256, 1 << 20),
    "rate": (float, 0.001, 10**6),
    "queue": (int, 1, 10**6),
}


class ViewFlags(TypedDict, total=False):
    """The keywords of every run that can have a picture. Each is the flag of that name, and None omits it."""

    seconds: float | None
    events: FileName | None
    headless: bool
    size: tuple[int, int] | str | None
    quality: Literal["low", "medium", "high"] | None
    overlay: str | Sequence[str] | None
    shake: float | None
    screenshot: FileName | None
    patience: float | None
    single_process: bool


class ReplayFlags(ViewFlags, total=False):
    """The keywords of `live.replay`, which every other run of a game has too."""

    level: FileName | None
    record_audio: FileName | None
    audio_device: str | None


class PlayFlags(ReplayFlags, total=False):
    """The keywords of `live.play`."""

    seed: int | None
    load: FileName | None
    bot: bool
    record: FileName | None
    watch: bool
    no_title: bool
    players: int | None
    submit: str | None
    name: str | None


class JoinFlags(ReplayFlags, total=False):
    """The keywords of `live.join`."""

    password: str | None
    lobby: str | None
    spectate: bool
    sim_only: bool
    bot: bool


class HostFlags(ReplayFlags, total=False):
    """The keywords of `live.host`."""

    bind: str | None
    lobby: str | None
    public: bool
    seats: int | None
    wait_for: int | None
    password: str | None
    seed: int | None
    load: FileName | None
    record: FileName | None
    play: bool
    bot: bool


def checked(call: str, given: Mapping[str, object], flags: type) -> dict[str, Any]:
    """Return the keywords that are not None, each in the form in which the engine takes it.

    `flags` is the TypedDict of those that `call` has. Raises TypeError for another, and else BadInput.
    """
    values = {}
    for keyword, value in given.items():
        if keyword not in flags.__annotations__:
            raise TypeError(f"{call} has no keyword {keyword!r}; it has {', '.join(flags.__annotations__)}")
        if value is not None:
            try:
                values[keyword] = CHECKS[keyword](value)
            except BadInput as error:
                raise BadInput(f"{call}: {keyword}: {error}") from None
    return values


def game_name(call: str, game: "FileName | Game") -> str:
    """Return what another process needs to load a game: its file or folder, or a bundled game's name."""
    if isinstance(game, str | os.PathLike):
        name = file_name(game)
        find_game(name)
        return name
    from sim_proc.game.game import Game, file_of  # whoever has a Game has imported this already

    if not isinstance(game, Game):
        raise TypeError(f"{call}: expected a tc.Game, a path or a bundled game's name, got {game!r:.100}")
    return file_of(game)


def tape_name(call: str, tape: FileName | None) -> str:
    """Return the name of a tape that exists. None is what an outcome has if its run wrote no tape."""
    if tape is None:
        raise BadInput(
            f"{call}: there is no tape; a replay and a client write none, and nor does a full disk"
        )
    if not isinstance(tape, str | os.PathLike):
        raise TypeError(
            f"{call}: expected a tape's file, got a {type(tape).__name__}; `tape.save` writes one"
        )
    name = file_name(tape)
    check_input_file(name)
    return name


def check_input_file(name: str | None) -> None:
    """Raise BadInput if a file that a worker is to read is missing, empty or not a file."""
    if name is not None:
        check_file(with_actual_case(Path(name)), limit=1 << 62)  # its reader knows how large it may be


def number(keyword: str, value: Any) -> float:
    """Return a number that is within the keyword's range."""
    kind, least, most = NUMBERS[keyword]
    is_number = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    if is_number and least <= value <= most:
        converted: float = kind(value)
        return converted
    what = "a whole number" if kind is int else "a number"
    raise BadInput(f"expected {what} from {least} to {most}, got {value!r:.100}")


def size(value: object) -> tuple[int, int]:
    """Return a picture's width and height, from a pair or from a text such as "1280x720"."""
    written = "x".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    sides = re.fullmatch(r"(\d{1,5})[xX×](\d{1,5})", written.strip())
    if not sides or not all(1 <= int(side) <= LARGEST_SIDE for side in sides.groups()):
        example = "1280x720" if isinstance(value, str) else "(1280, 720)"
        raise BadInput(f"expected a size such as {example}, up to {LARGEST_SIDE} a side, got {value!r:.100}")
    return int(sides[1]), int(sides[2])


def any_path(value: object) -> Path:
    """Return a path. A URL with a password is refused, since a failure to open it would quote it whole."""
    if not isinstance(value, str | os.PathLike) or "\0" in (name := os.fsdecode(value)):
        raise BadInput(f"expected a file's name, got {value!r:.100}")
    if "://" in name and has_password(name):
        raise BadInput(f"expected a file, got the URL {without_password(name)}")
    return Path(name)


def file_name(value: object) -> str:
    """Return a file's name as it was written, if it can be sent to another process."""
    any_path(value)
    assert isinstance(value, str | os.PathLike)
    name = os.fsdecode(value)
    if not name or not _is_utf8(name):
        raise BadInput(f"expected a file's name in UTF-8, got {name!r}")
    return name


def _is_utf8(text: str) -> bool:
    return text == text.encode(errors="replace").decode()


def _text(value: object) -> str:
    if not isinstance(value, str) or not _is_utf8(value):
        raise BadInput(f"expected a text in UTF-8, got {value!r:.100}")
    return value


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise BadInput(f"expected True or False, got {value!r:.100}")
    return value


def _one_of(choices: Sequence[str], value: object) -> str:
    if not isinstance(value, str) or value not in choices:
        raise BadInput(f"expected one of {', '.join(choices)}, got {value!r:.100}")
    return value


def _overlays(value: object) -> tuple[str, ...]:
    names = value if isinstance(value, tuple | list) else [value]
    return tuple(_one_of(OVERLAYS, name) for name in names)


def _password(value: object) -> str:
    if not isinstance(value, str) or len(value) > MAX_PASSWORD or not _is_utf8(value):
        raise BadInput(f"expected a password of up to {MAX_PASSWORD} characters in UTF-8")
    return value


def _player_name(value: object) -> str:
    from protocol.values.boards import player_name

    return player_name(value if isinstance(value, str) else _text(value))


def _url_or_none(what: str, value: object) -> str:
    """Return a service's URL, or an empty text for none."""
    if not isinstance(value, str):
        raise BadInput(f"expected a service's URL or 'no', got a {type(value).__name__}")
    return "" if value in ("no", "") else service_url(value, what)


CHECKS: dict[str, Callable[[Any], Any]] = {
    **{keyword: partial(number, keyword) for keyword in NUMBERS},
    **dict.fromkeys(("level", "load", "record", "screenshot", "record_audio"), file_name),
    **dict.fromkeys(("events", "data"), any_path),
    **dict.fromkeys(("audio_device", "bind", "stun", "turn", "scheduler"), _text),
    **dict.fromkeys(("bot", "headless", "watch", "no_title", "single_process"), _switch),
    **dict.fromkeys(("play", "spectate", "sim_only", "behind_proxy", "public"), _switch),
    "size": size,
    "quality": partial(_one_of, QUALITIES),
    "overlay": _overlays,
    "password": _password,
    "name": _player_name,
    "submit": partial(_url_or_none, "the service's address"),
    "lobby": partial(_url_or_none, "the lobby's address"),
}
