"""`tercet check`: reads a game, runs it, and opens its assets."""

import ast
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import msgspec

from audio_proc.decoding import read_sound, survey
from protocol.effects import Effect
from protocol.errors import BadInput, GameError
from protocol.gltf.reader import read_gltf
from protocol.images import read_image
from protocol.looks import Look
from protocol.sounds import Music
from render_proc.hud.lettering import read_font
from runtime.console import answering, tell
from sim_proc.checking.problem import Problem
from sim_proc.checking.reading.review import review
from sim_proc.checking.reading.scopes import Modules
from sim_proc.checking.running.elsewhere import elsewhere
from sim_proc.checking.running.trials import Findings, Trial, failure, run_trials
from sim_proc.game import Game
from sim_proc.game_loader import GameFile
from sim_proc.levels.level import Level
from sim_proc.levels.validator import levels_after, problems_of
from sim_proc.presenting.declared import acoustics_of, declared
from sim_proc.tapes.records import End
from sim_proc.tapes.tape import Tape, reader_of

HASH_SEED = {"PYTHONHASHSEED": "1"}  # so that a check finds the same each time


def check(trial: Trial, as_json: bool) -> int:
    with answering(as_json) as answers:
        findings = _examine(trial)
        problems = findings.problems
        lines = [f"{_short(problem.file)}:{problem.line}: {problem.message}" for problem in problems]
        count = f"{len(problems) or 'no'} problem{'s' * (len(problems) != 1)}"
        facts = {"ok": not problems, "problems": msgspec.to_builtins(problems), "ticks": findings.ticks}
        answers.give(
            facts, "\n".join([*lines, f"{count} in the source and in {findings.ticks} ticks of play"])
        )
    return int(bool(problems))


def _examine(trial: Trial) -> Findings:
    source, level_file = GameFile(trial.subject.game), trial.subject.level
    try:
        game = source.load()
    except BadInput:
        raise
    except (Exception, SystemExit) as error:
        return Findings([failure(source, error)], 0)
    level = game._read_level(level_file) or game.level
    modules = Modules(source.path)
    read = [*review(game, modules), *_broken_levels(game, level, source.path)]
    try:
        run = elsewhere(run_trials, trial, HASH_SEED)
    except GameError as error:
        run = Findings([Problem(str(source.path), 1, str(error))], 0)
    if trial.tape and not any(isinstance(event, End) for event in reader_of(Tape.load(trial.tape)).events()):
        tell(f"{trial.tape}: is incomplete, and was followed as far as it goes")
    broken = _broken_assets(game, level, run, source.path, modules)
    return Findings([*read, *broken, *run.problems], run.ticks)


def _broken_levels(game: Game, first: Level, main: Path) -> Iterator[Problem]:
    """The first, those that the game names, and all that their exits lead to."""
    itinerary, names = game._itinerary(first), ["", *game._levels]
    for name in names:
        try:
            if (level := itinerary.level(name)) is None:
                continue
            stage = level._baked.stage
        except BadInput as error:
            if not name:
                raise
            yield Problem(str(main), 1, str(error))
            continue
        for warning in level._warnings():
            tell(warning)
        for place, text in problems_of(level, itinerary):
            line = place.removeprefix("line ")
            said = (int(line), text) if line.isdigit() else (1, f"{place}: {text}".removeprefix(": "))
            yield Problem(str(level._file or main), *said)
        names += [each for each in levels_after(stage) if each not in names]


def _broken_assets(
    game: Game, level: Level, run: Findings, main: Path, modules: Modules
) -> Iterator[Problem]:
    read_model = partial(read_gltf, game_folder=main.parent)
    readers: dict[str, Callable[[Path], object]] = {look.model: read_model for look in declared(game, Look)}
    effects = declared(game, Effect)
    readers |= {effect.mesh: read_model for effect in effects if effect.mesh}
    readers |= {effect.flipbook.image: read_image for effect in effects if effect.flipbook}
    readers |= {music.asset: survey for music in declared(game, Music)}
    readers |= {sound.asset: read_sound for sound in acoustics_of(game, level).sounds}
    readers |= dict.fromkeys(sorted(run.images), read_image) | dict.fromkeys(sorted(run.fonts), read_font)
    texts = [node for node in modules.scope_of if isinstance(node, ast.Constant)]
    for asset, read in readers.items():
        try:
            if not asset.startswith("builtin:"):
                read(main.parent / asset)
        except BadInput as error:
            places = ((modules.scope_of[text].file, text.lineno) for text in texts if text.value == asset)
            file, line = next(places, (main, 1))
            yield Problem(str(file), line, str(error))


def _short(file: str) -> Path:
    path = Path(file)
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
