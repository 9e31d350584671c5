"""Lists the levels, the functions and the lines of a game that no run of `check` reached."""

import ast
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal

from msgspec import Struct

from sim_proc.checking.reading.names import Names
from sim_proc.checking.reading.review import code_of
from sim_proc.checking.running.tracing import Trace
from sim_proc.game.game import Game
from sim_proc.source.scopes import Definition, Function, Scope, first_line


class Unreached(Struct, frozen=True, omit_defaults=True):
    """A level, a function or a stretch of lines that no run reached, and that was therefore not tested."""

    kind: Literal["level", "function", "lines"]
    name: str  # of the level, of the function, or of the function that holds the lines
    file: str | None = None  # the file and the lines are None for a level
    line: int | None = None
    last_line: int | None = None


def unreached(game: Game, names: Names, levels: Iterable[str], trace: Trace) -> list[Unreached]:
    """Return the levels first, and then the code in the order of its files and lines.

    Tests and the bot are not the game, and a compiled kernel leaves no trace, so those are left out.
    """
    found = [Unreached("level", name) for name in levels if name not in trace.levels]
    bot = code_of(game.bot)
    for module in sorted(names.modules.by_path.values(), key=lambda scope: scope.file):
        file = str(module.file)
        skipped = (bot.co_firstlineno, bot.co_name) if bot and bot.co_filename == file else None
        code = _ModuleCoverage(module, names, trace, skipped).unreached_in(module.node, "")
        found += sorted(code, key=lambda each: each.line or 0)
    return found


class _ModuleCoverage:
    """Compares the functions of one module with a trace. `bot` is the bot's first line and name."""

    def __init__(self, module: Scope, names: Names, trace: Trace, bot: tuple[int, str] | None) -> None:
        self._file = str(module.file)
        self._names = names
        self._bot = bot
        self._lines = trace.lines.get(self._file, set())
        self._calls = trace.calls.get(self._file, set())

    def unreached_in(self, node: ast.AST, prefix: str) -> Iterator[Unreached]:
        """Yield what was not reached in the functions that a node defines. `prefix` qualifies their names."""
        for child in ast.iter_child_nodes(node):
            if isinstance(child, Definition):
                yield from self._function(child, prefix + child.name)
            elif isinstance(child, ast.ClassDef):
                yield from self.unreached_in(child, f"{prefix}{child.name}.")
            elif not isinstance(child, ast.expr):
                yield from self.unreached_in(child, prefix)

    def _function(self, function: Definition, name: str) -> Iterator[Unreached]:
        key = first_line(function), function.name
        is_kernel = any("tercet.kernel" in self._names.dotted(each) for each in function.decorator_list)
        if is_kernel or key == self._bot or name.startswith("test_") or not _with_code(function.body):
            return
        if key not in self._calls:
            yield Unreached("function", name, self._file, function.lineno, function.end_lineno)
            return
        yield from self._block(function.body, name)
        yield from self.unreached_in(function, f"{name}.")

    def _block(self, statements: list[ast.stmt], name: str) -> Iterator[Unreached]:
        for ran, group in groupby(_with_code(statements), self._ran):
            stretch = list(group)
            if not ran:
                yield Unreached("lines", name, self._file, stretch[0].lineno, stretch[-1].end_lineno)
                continue
            for statement in stretch:
                for block in _blocks_of(statement):
                    yield from self._block(block, name)

    def _ran(self, statement: ast.stmt) -> bool:
        return not self._lines.isdisjoint(range(statement.lineno, (statement.end_lineno or 0) + 1))


def _with_code(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Leave out the statements that do nothing when they run, such as a docstring."""

    def is_inert(statement: ast.stmt) -> bool:
        match statement:
            case (
                ast.Pass()
                | ast.Global()
                | ast.Nonlocal()
                | ast.Expr(ast.Constant())
                | ast.AnnAssign(value=None)
            ):
                return True
        return False

    return [statement for statement in statements if not is_inert(statement)]


def _blocks_of(statement: ast.stmt) -> Iterator[list[ast.stmt]]:
    """Yield the blocks of statements inside a statement. A definition's body does not run with it."""
    if isinstance(statement, Function | ast.ClassDef):
        return
    for holder in (statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())):
        for field in ("body", "orelse", "finalbody"):
            yield getattr(holder, field, [])
