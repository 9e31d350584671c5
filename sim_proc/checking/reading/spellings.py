"""Finds the names that a game's source gives as strings, and reports those that look misspelt.

A bus, a layer or a mechanism may have any name, and a level that `check` does not see may define it. So an
unknown name is a problem only where it is close to a known one.
"""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from typing import NamedTuple

from sim_proc.checking.problem import Problem
from sim_proc.checking.reading.names import Names

CLOSE_ENOUGH = 0.7  # the likeness, as difflib measures it, of a name of four letters with two of them swapped
MAX_DEPTH = 8  # variables that are followed to a string


class Spelling(NamedTuple):
    """A string in the game's source, and where it is written."""

    file: str
    line: int
    text: str


class Spellings:
    """The strings that the source passes to the engine, directly or through variables."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._calls = [node for node in names.modules.scope_of if isinstance(node, ast.Call)]

    def calls_of(self, method: str) -> list[ast.Call]:
        """Return the calls of a method, unless the game has a method of that name too."""
        calls = (call for call in self._calls if getattr(call.func, "attr", None) == method)
        return [call for call in calls if not self._names.callees(call)]

    def problem_at(self, node: ast.expr, message: str) -> Problem:
        return Problem(str(self._names.modules.scope_of[node].file), node.lineno, message)

    def passed_to(self, method: str, place: int, keyword: str) -> list[Spelling]:
        """Return one argument of each of the `calls_of` a method."""
        found = []
        for call in self.calls_of(method):
            named = [each.value for each in call.keywords if each.arg == keyword]
            found += self._strings_in([*call.args[place : place + 1], *named])
        return found

    def passed_as(self, *keywords: str) -> list[Spelling]:
        """Return the arguments with these keywords, in calls of anything but the game's own functions."""
        calls = (call for call in self._calls if call.keywords and not self._names.callees(call))
        return self._strings_in(
            each.value for call in calls for each in call.keywords if each.arg in keywords
        )

    def anywhere(self, text: str) -> Spelling | None:
        """Return the first place at which a string is written."""
        nodes = (node for node in self._names.modules.scope_of if isinstance(node, ast.Constant))
        return next(iter(self._strings_in(node for node in nodes if node.value == text)), None)

    def _strings_in(self, nodes: Iterable[ast.expr | None], depth: int = 0) -> list[Spelling]:
        """Return the strings that these expressions are or hold, following variables that are set once."""
        if depth >= MAX_DEPTH:
            return []
        found = []
        for node in nodes:
            match node:
                case ast.Constant(str(text)):
                    found.append(Spelling(str(self._names.modules.scope_of[node].file), node.lineno, text))
                case ast.IfExp(_, one, other):
                    found += self._strings_in([one, other], depth)
                case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                    found += self._strings_in(items, depth)
                case ast.Dict(keys):
                    found += self._strings_in(keys, depth)
                case ast.Name() | ast.Attribute() if self._names.variables(node):
                    bindings = self._names.bindings(node)
                    if len(bindings) == 1 and not isinstance(bindings[0].site, ast.AugAssign):
                        found += self._strings_in([bindings[0].value], depth + 1)
        return found


def nearest(text: str, known: Iterable[str]) -> str | None:
    """Return the known name that a text most likely stands for."""
    folded = {name.casefold(): name for name in sorted(known)}
    matches = get_close_matches(text.casefold(), folded, 1, CLOSE_ENOUGH)
    return folded[matches[0]] if matches else None


def misspelt(used: Iterable[Spelling], known: Collection[str], lack: str) -> Iterator[Problem]:
    """Yield a problem for each used name that is unknown, but close to a known one.

    `lack` begins the message, as in "no solid is on the layer".
    """
    for file, line, text in used:
        match = None if text in known else nearest(text, known)
        # A name that differs only in its digits is no slip: gate2 is not meant to be gate1.
        if match is not None and _without_digits(match) != _without_digits(text):
            yield Problem(file, line, f"{lack} {text!r}; did you mean {match!r}?")


def _without_digits(name: str) -> str:
    return re.sub(r"\d+", "", name)
