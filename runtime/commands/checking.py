"""`tercet check`: looks for mistakes by reading a game's source, running it and opening its assets."""

import ast
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path

import msgspec

from audio_proc.assets.decoding import read_sound, survey
from protocol.formats.gltf.reader import read_gltf
from protocol.formats.images import read_image
from protocol.host.errors import BadInput, GameError
from render_proc.ui.hud.text_renderer import read_font
from runtime.commands.cancelling import run_until_signal
from runtime.commands.declared_assets import AssetKind, assets_of_looks, declared_assets
from runtime.commands.misspelt_names import misspelt_names
from runtime.commands.misused_calls import misused_calls
from runtime.commands.model_names import missing_names
from runtime.reporting.console import printing_answers, tell
from runtime.reporting.interrupts import ending_on_signals
from sim_proc.checking.level_validator import levels_after, problems_of
from sim_proc.checking.problem import Problem
from sim_proc.checking.reading.modules import Modules
from sim_proc.checking.reading.names import Names
from sim_proc.checking.reading.review import excused_lines, review
from sim_proc.checking.reading.spellings import Spellings
from sim_proc.checking.running.fresh_process import run_in_fresh_process
from sim_proc.checking.running.trials import Findings, Trial, problem_from_error, run_trials
from sim_proc.checking.unreached import Unreached, unreached
from sim_proc.game.game import Game, definition_of
from sim_proc.game.loader import GameFile
from sim_proc.levels.level import Level, content_of
from sim_proc.runs.tapes.records import End
from sim_proc.runs.tapes.tape import Tape, reader_of

HASH_SEED = {"PYTHONHASHSEED": "1"}  # so that a check finds the same each time
# The limits of the text about what was never reached.
MAX_LINES = 8
MAX_ON_A_LINE = 12


def check(trial: Trial, as_json: bool) -> int:
    """Check a game, and print a line for each problem. Return 1 if there is any, or else 0."""
    source = GameFile(trial.target.game)
    with ending_on_signals(source.files), printing_answers(as_json) as answers:
        findings, missed = _examine(trial, source)
        problems = findings.problems
        lines = [
            f"{_from_working_folder(problem.file)}:{problem.line}: {problem.message}" for problem in problems
        ]
        if findings.ticks:  # or else the last line says it all
            lines += _unreached_lines(missed)
        noun = "problem" if len(problems) == 1 else "problems"
        lines.append(f"{len(problems) or 'no'} {noun} in the source and in {findings.ticks} ticks of play")
        facts = {"ok": not problems, "problems": problems, "ticks": findings.ticks, "unreached": missed}
        answers.give(msgspec.to_builtins(facts), "\n".join(lines))
    return 1 if problems else 0


def _examine(trial: Trial, source: GameFile) -> tuple[Findings, list[Unreached]]:
    """Run every check, and return what they found and the parts of the game that no run reached."""
    try:
        game = source.load()
    except BadInput:
        raise
    except (Exception, SystemExit) as error:
        return Findings([problem_from_error(source, error)], 0), []
    level = definition_of(game).read_level(trial.target.level) or game.level
    modules = Modules(source.path)
    levels: dict[str, Level] = {}
    names = Names(modules)
    spellings = Spellings(names)
    found_by_reading = [*review(game, modules), *_level_problems(game, level, source.path, spellings, levels)]
    on_cancel = partial(_tell_where_interrupted, files=source.files)
    trials = partial(run_in_fresh_process, run_trials, trial, HASH_SEED, on_cancel=on_cancel)
    try:
        run = run_until_signal(trials)
    except GameError as error:
        run = Findings([Problem(str(source.path), 1, str(error))], 0)
    if trial.tape and not _is_complete(Tape.load(trial.tape)):
        tell(f"{trial.tape}: is incomplete, and was followed as far as it goes")
    # These name the glTF extensions that are not read. Several levels and looks may share a model.
    warnings = [text for each in levels.values() for text in content_of(each).model_warnings()]
    broken = list(_asset_problems(game, level, run, source.path, modules, warnings))
    for warning in dict.fromkeys(warnings):
        tell(warning)
    misspelt = _misspellings(game, levels, run, spellings, modules)
    # The first level may have a name too.
    visited = [levels[name] for name in run.trace.levels if name in levels]
    others = [name for name, each in levels.items() if not any(each is seen for seen in visited)]
    missed = unreached(game, names, others, run.trace) if run.trace.levels else []
    return Findings([*found_by_reading, *broken, *misspelt, *run.problems], run.ticks), missed


def _is_complete(tape: Tape) -> bool:
    return any(isinstance(event, End) for event in reader_of(tape).events())


def _misspellings(
    game: Game, levels: dict[str, Level], run: Findings, spellings: Spellings, modules: Modules
) -> list[Problem]:
    """Return the misspelt names, except on lines that the author has excused or on which a run has failed."""
    main = modules.main.file
    constants = (node.value for node in modules.scope_of if isinstance(node, ast.Constant))
    texts = {value for value in constants if isinstance(value, str)}
    problems = {
        *missing_names(game, levels[""], run, spellings, texts, main),
        *misspelt_names(game, levels, run, spellings, main),
        *misused_calls(spellings),
    }
    left_out = {(str(file), line) for file, text in modules.texts.items() for line in excused_lines(text)}
    left_out |= {(problem.file, problem.line) for problem in run.problems}
    kept = (problem for problem in problems if (problem.file, problem.line) not in left_out)
    return sorted(kept, key=lambda problem: (problem.file, problem.line, problem.message))


def _unreached_lines(missed: list[Unreached]) -> list[str]:
    """Return a line for the levels, and for each file one for whole functions and one for other lines."""
    groups: dict[tuple[str, str | None], list[str]] = {}
    for each in missed:
        span = f"{each.line}" if each.line == each.last_line else f"{each.line}-{each.last_line}"
        words = {"level": repr(each.name), "function": f"{each.name} (line {each.line})", "lines": span}
        groups.setdefault((each.kind, each.file), []).append(words[each.kind])
    lines = []
    for kind, heading in ("level", "levels"), ("function", "functions"), ("lines", "lines"):
        for (group_kind, file), items in groups.items():
            if group_kind == kind:
                more = f", and {len(items) - MAX_ON_A_LINE} more" if len(items) > MAX_ON_A_LINE else ""
                place = f" of {_from_working_folder(file)}" if file else ""
                lines.append(f"never reached: {heading}{place}: {', '.join(items[:MAX_ON_A_LINE])}{more}")
    if len(groups) > MAX_LINES:
        lines[MAX_LINES - 1 :] = ["never reached: more, which --json lists"]
    return lines


def _tell_where_interrupted(stack: str, files: Collection[str]) -> None:
    """Print the game's own lines of a stack from faulthandler, which escapes all but ASCII."""
    quoted = [f'File "{file.encode("ascii", "backslashreplace").decode()}",' for file in files]
    lines = [line for line in stack.splitlines() if any(each in line for each in quoted)]
    if lines:
        tell("\n".join(["the game was interrupted here:", *reversed(lines)]))


def _level_problems(
    game: Game, first: Level, main: Path, spellings: Spellings, loaded: dict[str, Level]
) -> Iterator[Problem]:
    """Check the first level, those that the game names, and all that their exits lead to.

    Each that loads is put in `loaded`, under its name.
    """
    definition = definition_of(game)
    level_set = definition.level_set(first)
    goals = [spelling.text for spelling in spellings.passed_to("go_to", 0, "level")]
    names = list(dict.fromkeys(["", *definition.levels, *goals]))
    for name in names:  # which grows
        try:
            level = level_set.level(name)
            if level is None:
                continue
            content = content_of(level)
            level_data = content.baked.level_data
        except BadInput as error:
            if not name:
                raise
            yield Problem(str(main), 1, str(error))
            continue
        loaded[name] = level
        for warning in content.warnings():
            tell(warning)
        for place, text in problems_of(level, level_set):
            file = str(content.file or main)
            line = place.removeprefix("line ")
            if line.isdigit():
                yield Problem(file, int(line), text)
            else:
                yield Problem(file, 1, f"{place}: {text}".removeprefix(": "))
        names += [each for each in levels_after(level_data) if each not in names]


def _asset_problems(
    game: Game, level: Level, run: Findings, main: Path, modules: Modules, warnings: list[str]
) -> Iterator[Problem]:
    """Read each asset, and yield a problem at the line that names any that cannot be read.

    The models' warnings are added to `warnings`.
    """

    def read_model(path: Path) -> None:
        warnings.extend(read_gltf(path, main.parent).warnings)

    readers: dict[AssetKind, Callable[[Path], object]] = {
        "model": read_model,
        "image": read_image,
        "music": survey,
        "sound": read_sound,
        "font": read_font,
    }
    assets = declared_assets(game, level) | assets_of_looks(sorted(run.trace.art.looks, key=repr))
    assets |= dict.fromkeys(sorted(run.images), "image")
    assets |= dict.fromkeys(sorted(run.fonts), "font")
    constants = [node for node in modules.scope_of if isinstance(node, ast.Constant)]
    for asset, kind in assets.items():
        try:
            if not asset.startswith("builtin:"):
                readers[kind](main.parent / asset)
        except BadInput as error:
            places = ((modules.scope_of[node].file, node.lineno) for node in constants if node.value == asset)
            file, line = next(places, (main, 1))
            yield Problem(str(file), line, str(error))


def _from_working_folder(file: str) -> Path:
    """Return a path as it is shown: relative to the working folder if it lies there."""
    path = Path(file)
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
