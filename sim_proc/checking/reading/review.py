"""Runs all the checks on a game's source, and leaves out the lines marked `# tercet: allow`."""

import ast
import io
import re
import tokenize
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from types import CodeType

from sim_proc.checking.problem import Problem
from sim_proc.checking.reading.hazards import Finding, HazardFinder
from sim_proc.checking.reading.hidden_state import HiddenStateFinder
from sim_proc.checking.reading.idle_calls import idle_calls
from sim_proc.checking.reading.modules import Modules
from sim_proc.checking.reading.names import Names
from sim_proc.checking.reading.reachability import Phase, Reachability
from sim_proc.checking.reading.type_inference import TypeInference
from sim_proc.checking.reading.world_changes import WorldChangeFinder
from sim_proc.game.game import Game, definition_of
from sim_proc.source.scopes import Function, Scope, first_line
from sim_proc.step.actors import Actor

ALLOW_COMMENT = re.compile(r"#\s*tercet:\s*allow\b")


def review(game: Game, modules: Modules) -> list[Problem]:
    """Return the problems in a game's source, in the order of its files and lines."""
    excused = {file: excused_lines(text) for file, text in modules.texts.items()}
    problems = set()
    for node, message in _findings(game, modules):
        assert isinstance(node, ast.expr | ast.stmt)
        file = modules.scope_of[node].file
        if excused[file].isdisjoint((node.lineno, node.end_lineno)):
            line = node.end_lineno if isinstance(node, ast.Attribute) else None  # where its last word is
            problems.add(Problem(str(file), line or node.lineno, message))
    return sorted(problems, key=lambda problem: (problem.file, problem.line, problem.message))


def _findings(game: Game, modules: Modules) -> Iterator[Finding]:
    definition = definition_of(game)
    rules = definition.rules
    brains = [kind.think for kind in definition.kinds().values() if issubclass(kind, Actor)]
    stepping = _scopes_of([*brains, *rules.systems, *rules.scripts, rules.on_join, rules.on_leave], modules)
    showing = _scopes_of([game.view, game.bot, definition.audio.occlusion], modules)
    names = Names(modules)
    reach = Reachability(names, stepping, showing)
    types = TypeInference(names)
    yield from HiddenStateFinder(names, types, reach).find()
    yield from WorldChangeFinder(names, reach, showing).find()
    yield from idle_calls(names, reach)
    hazards = HazardFinder(names, types)
    for phase in (Phase.STEPPING, Phase.LOADING):
        for node in reach.nodes[phase]:
            yield from hazards.find(node, stepping=phase is Phase.STEPPING)


def code_of(function: object) -> CodeType | None:
    """Return the code object of a function, a method, a partial or an object that can be called."""
    while isinstance(function, partial) or hasattr(function, "__wrapped__"):
        function = function.func if isinstance(function, partial) else function.__wrapped__
    return getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)


def _scopes_of(functions: Iterable[object], modules: Modules) -> list[Scope]:
    """Return the scopes in which these functions are written, found by file, line and name."""
    codes = [code for function in functions if (code := code_of(function))]
    wanted = {(Path(code.co_filename), code.co_firstlineno, code.co_name) for code in codes}
    found: dict[object, list[Scope]] = {}
    for node, scope in modules.opened_by.items():
        if isinstance(node, Function):
            place = scope.file, first_line(node), getattr(node, "name", "<lambda>")
            found.setdefault(place, []).append(scope)
    # Lambdas on one line cannot be told apart here, but are found from where they are written.
    return [scopes[0] for place, scopes in found.items() if place in wanted and len(scopes) == 1]


def excused_lines(text: str) -> set[int]:
    """Return the lines that `# tercet: allow` covers: its own, or the next if the comment stands alone."""
    lines = set()
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT and ALLOW_COMMENT.search(token.string):
            line = token.start[0]
            stands_alone = token.line.lstrip().startswith("#")
            lines.add(line + 1 if stands_alone else line)
    return lines
