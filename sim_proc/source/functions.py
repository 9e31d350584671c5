"""Finds the source of one of a game's functions and the names that it sees, and refuses a line of it."""

import ast
import builtins
import inspect
import linecache
from collections import ChainMap
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from types import CellType, FunctionType
from typing import Any

from protocol.host.errors import GameErrorAtLine
from protocol.host.text import decode_python
from sim_proc.source.scopes import Definition, Scopes, first_line


class FunctionSource:
    """A function as its author wrote it. `noun` is what messages call it, such as "kernel" or "script"."""

    def __init__(self, function: FunctionType, noun: str) -> None:
        self.function = function
        self.noun = noun
        self.name = function.__code__.co_name
        self.file = function.__code__.co_filename
        self.signature = inspect.signature(function, follow_wrapped=False)
        linecache.checkcache(self.file)
        self._lines = linecache.getlines(self.file, function.__globals__)  # now, before anyone edits the file
        path = Path(self.file)
        if not self._lines and path.is_file():
            decode_python(path.read_bytes(), path)  # raises if the encoding is the cause
        if not self._lines or self.name == "<lambda>":
            raise TypeError(f"tc.{noun}: {self.name} must be written with `def`, in a file")

    @cached_property
    def tree(self) -> Definition:
        """The function's `def`, from the file as it was when the function was defined. It may be changed."""
        first = self.function.__code__.co_firstlineno
        last = _last_lines("".join(self._lines)).get((self.name, first))
        if last is None:
            raise TypeError(f"tc.{self.noun}: the source of {self.name} is not in {self.file}")
        lines = self._lines[first - 1 : last]
        above = ["\n"] * (first - 1)
        if lines[0][0].isspace():
            above[-1] = "if True:\n"
        return next(
            node for node in ast.walk(ast.parse("".join(above + lines))) if isinstance(node, Definition)
        )

    def scopes(self) -> Scopes:
        """Return the scopes of `tree` as it now stands."""
        scopes = Scopes()
        scopes.add(ast.Module([self.tree], []), Path(self.file))
        return scopes

    @property
    def cells(self) -> dict[str, CellType]:
        """The function's closure, by name."""
        return dict(zip(self.function.__code__.co_freevars, self.function.__closure__ or (), strict=True))

    @property
    def outer_names(self) -> ChainMap[str, Any]:
        """The names outside the function: those of its closure, its module and the builtins."""
        captured = {}
        for name, cell in self.cells.items():
            with suppress(ValueError):  # a cell may be empty
                captured[name] = cell.cell_contents
        return ChainMap(captured, self.function.__globals__, vars(builtins))

    def is_outer(self, node: ast.expr) -> bool:
        """Return whether a node names something outside the function, such as SPEED or tc.sin."""
        if isinstance(node, ast.Attribute):
            return self.is_outer(node.value)
        code = self.function.__code__
        return isinstance(node, ast.Name) and node.id not in (*code.co_varnames, *code.co_cellvars)

    def value_of(self, node: ast.expr) -> Any:
        """Return what a name from outside now stands for. Any other node, or an unknown name, gives None."""
        if isinstance(node, ast.Attribute):
            owner = self.value_of(node.value)
            return None if owner is None else getattr(owner, node.attr, None)
        return self.outer_names.get(node.id) if isinstance(node, ast.Name) and self.is_outer(node) else None

    def refusal(self, line: int, text: str) -> GameErrorAtLine:
        """Return the error for something that the function may not do at a line."""
        return GameErrorAtLine(self.file, line, f"in the {self.noun} {self.name}: {text}")


@lru_cache(maxsize=4)
def _last_lines(text: str) -> dict[tuple[str, int], int | None]:
    """Return where each function of a file ends, by its name and its first line."""
    found = (node for node in ast.walk(ast.parse(text)) if isinstance(node, Definition))
    return {(node.name, first_line(node)): node.end_lineno for node in found}
