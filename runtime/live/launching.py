"""`play`, `replay`, `host` and `join`: each checks its arguments, and returns a run that has yet to start."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from msgspec.structs import replace

from protocol.host.errors import BadInput
from protocol.host.system import has_display
from protocol.ipc.options import PASSWORD_VARIABLE, Options, Role
from runtime.live import keywords
from runtime.live.keywords import FileName, HostFlags, JoinFlags, PlayFlags, ReplayFlags, ViewFlags
from runtime.live.pending import PendingMatch, PendingRun

if TYPE_CHECKING:
    from sim_proc.game.game import Game

ALL_ROLES: tuple[Role, ...] = ("render", "sim", "audio")  # in the order in which they are started


def play(game: "FileName | Game", **flags: Unpack[PlayFlags]) -> PendingRun:
    """Play a game in real time, as `tercet play` does. Use it as `async with live.play(game) as run`.

    `game` is a bundled game's name, a path, or a `tc.Game` that a file defines as `game`. The keywords are
    the command's flags, such as `bot=True`, `headless=True`, `seed=7` and `record="a.tape"`.
    """
    options, events = _options("live.play", game, _with_default(flags, "name", "TERCET_NAME"), PlayFlags)
    if options.by_hand and not options.seed_given:
        options = replace(options, seed=_random_seed())
    _check_save(options)
    _check_display(options)
    return PendingRun(options, ALL_ROLES, events, records=True, sends_outbox=options.submit != "")


def replay(game: "FileName | Game", tape: FileName | None, **flags: Unpack[ReplayFlags]) -> PendingRun:
    """Show a tape in real time, as `tercet replay` does. Use it as `async with live.replay(game, tape)`.

    A tape that does not verify fails the run. The other arguments are as for `play`.
    """
    options, events = _options("live.replay", game, flags, ReplayFlags)
    options = replace(options, replay=keywords.tape_name("live.replay", tape))
    _check_display(options)
    return PendingRun(options, ALL_ROLES, events)


def join(game: "FileName | Game", code: str, **flags: Unpack[JoinFlags]) -> PendingRun:
    """Play in a match, as `tercet join` does. Use it as `async with live.join(game, match.code) as run`.

    `code` is the host's join code, or its short code. The other arguments are as for `play`.
    """
    from protocol.formats.join_codes import JoinCode
    from protocol.formats.short_codes import is_short_code, parse_short_code

    options, events = _options(
        "live.join", game, _with_default(flags, "password", PASSWORD_VARIABLE), JoinFlags
    )
    if not isinstance(code, str):
        raise TypeError(f"live.join: expected the host's join code, got a {type(code).__name__}")
    options = replace(
        options, code=parse_short_code(code) if is_short_code(code) else str(JoinCode.parse(code))
    )
    _check_client(options)
    return PendingRun(options, ("sim",) if options.sim_only else ALL_ROLES, events)


def host(game: "FileName | Game", **flags: Unpack[HostFlags]) -> PendingMatch:
    """Run a match's server, as `tercet host` does. Use it as `async with live.host(game) as match`.

    The block begins once clients can join with `match.code`. The arguments are as for `play`.
    """
    from protocol.formats.join_codes import Address

    options, events = _options(
        "live.host", game, _with_default(flags, "password", PASSWORD_VARIABLE), HostFlags
    )
    bind = options.bind or "127.0.0.1:0"
    Address.parse(bind)
    _check_save(options)
    if options.seats is not None and options.wait_for > options.seats:
        noun = "seats" if options.seats > 1 else "seat"
        raise BadInput(f"--wait-for {options.wait_for}: the match has {options.seats} {noun}")
    player = None
    if flags.get("play"):
        player_options = replace(options, bind=None, load=None, record=None, single_process=False)
        _check_client(player_options)
        player = PendingRun(player_options, ALL_ROLES, events)
    elif options.bot or options.screenshot or options.record_audio:
        raise BadInput(
            "--bot, --screenshot and --record-audio are for the host's own player; give --play too"
        )
    seed = options.seed if options.seed_given else _random_seed()
    options = replace(options, bind_given=bool(options.bind))
    options = replace(options, bind=bind, seed=seed, bot=False, screenshot=None, record_audio=None)
    return PendingMatch(options, events, player)


def view(file: FileName, **flags: Unpack[ViewFlags]) -> PendingRun:
    """Show a model or a level, as `tercet view` does."""
    values = keywords.checked("view", flags, ViewFlags)
    events = values.pop("events", None)
    options = Options(subject=keywords.file_name(file), viewing=True, **values)
    _check_display(options)
    return PendingRun(options, ("render", "sim"), events)


def _options(call: str, game: "FileName | Game", given: Any, flags: type) -> tuple[Options, Path | None]:
    """Return a run's options, and the file for its events."""
    values = keywords.checked(call, given, flags)
    fields = {name: value for name, value in values.items() if name in Options.__struct_fields__}
    options = Options(subject=keywords.game_name(call, game), seed_given="seed" in values, **fields)
    keywords.check_input_file(options.level)
    if not isinstance(game, str | os.PathLike):
        _check_against_game(game, options)
    return options, values.get("events")


def _check_against_game(game: "Game", options: Options) -> None:
    """Refuse now what the simulation would refuse once it has loaded the game."""
    if options.bot and game.bot is None:
        raise BadInput(f"{options.subject}: the game has no bot, which bot=True needs")
    if (seats := max(options.seats or 0, options.wait_for, options.players)) > game.seats:
        raise BadInput(f"{seats} seats were asked for, and the game has {game.seats}")


def _with_default(given: Any, keyword: str, variable: str) -> dict[str, object]:
    """Return the keywords, with one of them taken from the environment if it was not given."""
    value = given.get(keyword)
    return {**given, keyword: os.environ.get(variable) if value is None else value}


def _random_seed() -> int:
    return int.from_bytes(os.urandom(4))


def _check_save(options: Options) -> None:
    if options.load is not None and Path(options.load).name != options.load:  # a save's name has no folder
        keywords.check_input_file(options.load)


def _check_display(options: Options) -> None:
    if not (options.headless or has_display()):
        raise BadInput("there is no display; give headless=True to draw off screen")


def _check_client(options: Options) -> None:
    """Raise BadInput if a match's client needs a display or a renderer that it will not have."""
    if options.sim_only and (options.screenshot or options.record_audio):
        raise BadInput("--sim-only has no picture or sound to save")
    if not (options.sim_only or options.headless or has_display()):
        raise BadInput("there is no display; give --headless to draw off screen, or join with --sim-only")
