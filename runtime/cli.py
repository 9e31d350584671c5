"""The command line. Each command imports what it needs when it runs, so that `sim` never meets a window."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from protocol.errors import BadInput, GameError
from protocol.reports import Options
from runtime.console import tell

LARGEST_SIDE = 8192

app = typer.Typer(
    help="Plays, simulates and verifies Tercet games.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Game = Annotated[str, typer.Argument(help="A Python file, a folder, or a bundled game: yard or arena.")]
File = Annotated[Path, typer.Argument()]
Level = Annotated[Path | None, typer.Option(metavar="FILE", help="A level in place of the game's own.")]
Seed = Annotated[
    int | None,
    typer.Option(metavar="N", min=-(1 << 63), max=(1 << 64) - 1, help="0 for a bot, and random for a person."),
]
Seconds = Annotated[float | None, typer.Option(metavar="S", help="Stop after this much game time.")]
Bot = Annotated[bool, typer.Option("--bot", help="Let the game's bot play.")]
Record = Annotated[Path | None, typer.Option(metavar="TAPE", help="Where the tape goes.")]
Headless = Annotated[bool, typer.Option("--headless", help="Draw off screen.")]
Size = Annotated[str, typer.Option(metavar="WxH", help="Of the window, in pixels.")]
Screenshot = Annotated[Path | None, typer.Option(metavar="PNG", help="Save the last frame.")]
RecordAudio = Annotated[Path | None, typer.Option(metavar="WAV", help="Save the mix.")]
EventsFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Append JSON Lines as things happen.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]


@app.command()
def play(
    game: Game = "yard",
    level: Level = None,
    seed: Seed = None,
    seconds: Seconds = None,
    bot: Bot = False,
    record: Record = None,
    headless: Headless = False,
    size: Size = "1280x720",
    screenshot: Screenshot = None,
    record_audio: RecordAudio = None,
    events: EventsFile = None,
    as_json: Json = False,
) -> None:
    """Play a game in real time, and record its tape."""
    from runtime import playing

    if seed is None:
        seed = 0 if bot else int.from_bytes(os.urandom(4))
    options = Options(
        subject=game,
        level=_text(level),
        seed=seed,
        seconds=_seconds(seconds),
        bot=bot,
        record=_text(record),
        headless=headless,
        size=_size(size),
        screenshot=_text(screenshot),
        record_audio=_text(record_audio),
    )
    raise typer.Exit(playing.play(options, events, as_json))


@app.command()
def sim(
    game: Game,
    level: Level = None,
    seed: Seed = None,
    seconds: Seconds = None,
    bot: Annotated[bool, typer.Option("--bot", help="The bot plays in any case.")] = True,
    record: Record = None,
    as_json: Json = False,
) -> None:
    """Run the simulation alone with the game's bot, as fast as it goes."""
    from runtime.simulating import simulate

    options = Options(subject=game, level=_text(level), seed=seed or 0, seconds=_seconds(seconds), record=_text(record))
    raise typer.Exit(simulate(options, as_json))


@app.command()
def verify(
    game: Game,
    tapes: Annotated[list[Path], typer.Argument(help="Tapes, or folders of them.")],
    level: Annotated[Path | None, typer.Option(metavar="FILE", help="The level they were played on.")] = None,
    jobs: Annotated[int, typer.Option(metavar="N", min=1, max=256, help="Processes to replay in.")] = 1,
    as_json: Json = False,
) -> None:
    """Replay tapes, and say whether each gives what it claims."""
    from runtime.verifying import verify_tapes

    raise typer.Exit(verify_tapes(game, tapes, level, jobs, as_json))


@app.command()
def inspect(file: File, as_json: Json = False) -> None:
    """Read a map, a model, a sound or a tape in full, and describe it."""
    from runtime import inspecting

    raise typer.Exit(inspecting.inspect(file, as_json))


@app.command()
def view(
    file: File,
    seconds: Seconds = None,
    headless: Headless = False,
    size: Size = "1280x720",
    screenshot: Screenshot = None,
    events: EventsFile = None,
) -> None:
    """Show a model or a level."""
    from runtime import playing

    options = Options(
        subject=str(file),
        viewing=True,
        seconds=_seconds(seconds),
        headless=headless,
        size=_size(size),
        screenshot=_text(screenshot),
    )
    raise typer.Exit(playing.view(options, events))


def _text(path: Path | None) -> str | None:
    return None if path is None else str(path)


def _seconds(seconds: float | None) -> float | None:
    if seconds is not None and not 0 <= seconds < 1e9:
        raise BadInput(f"--seconds: expected a number from 0 up, got {seconds}")
    return seconds


def _size(size: str) -> tuple[int, int]:
    sides = re.fullmatch(r"(\d{1,5})[xX×](\d{1,5})", size.strip())
    if not sides or not all(1 <= int(side) <= LARGEST_SIDE for side in sides.groups()):
        raise BadInput(f"--size: expected a size such as 1280x720, up to {LARGEST_SIDE} a side, got {size!r}")
    return int(sides[1]), int(sides[2])


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="tercet")
    except (BadInput, GameError) as error:
        tell(str(error))
        sys.exit(error.exit_code)
