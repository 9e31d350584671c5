"""Small tools for syntax trees: walking them, and making new code from templates."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any

from sim_proc.source.scopes import Function

NOWHERE = -1  # the line of added code, at which no breakpoint stops
Block = list[ast.stmt]


def own_nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yield these nodes and all below them in source order, but nothing inside a nested function or class."""
    for root in roots:
        yield root
        if not isinstance(root, Function | ast.ClassDef):
            yield from own_nodes(ast.iter_child_nodes(root))


def has_await(*nodes: ast.AST) -> bool:
    return any(isinstance(node, ast.Await) for node in own_nodes(nodes))


def awaited_in(statement: ast.AST) -> ast.Await | None:
    """Return the await of a simplified statement `<value> = await ...`, or None for any other statement."""
    is_await = isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Await)
    return statement.value if is_await else None  # type: ignore[attr-defined]


def hidden(name: str) -> str:
    """Return a name that no author can write."""
    return f"<{name}>"


def code(template: str, line: int = NOWHERE, **parts: Any) -> Block:
    """Return statements made from a template, all at one line.

    A name in capitals stands for the part of that name: an expression, statements, a variable's name or a
    number. Any other name becomes a hidden one, so `at` is `<at>`.
    """
    tree = ast.parse(template)
    for node in ast.walk(tree):
        place_at(node, line)
    _Substitution(parts, line).visit(tree)
    return tree.body


def expression(template: str, line: int = NOWHERE, **parts: Any) -> ast.expr:
    statement = code(template, line, **parts)[0]
    assert isinstance(statement, ast.Expr)
    return statement.value


def place_at(node: Any, line: int) -> Any:
    """Put one node at a line, with no columns, and return it."""
    node.lineno = node.end_lineno = line
    node.col_offset = node.end_col_offset = -1
    return node


class _Substitution(ast.NodeTransformer):
    """Fills a template in."""

    def __init__(self, parts: dict[str, Any], line: int) -> None:
        self._parts = parts
        self._line = line

    def visit_Expr(self, node: ast.Expr) -> Any:
        part = self._parts.get(node.value.id) if isinstance(node.value, ast.Name) else None
        if isinstance(part, list):
            return part or place_at(ast.Pass(), NOWHERE)
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> Any:
        part = self._parts[node.id] if node.id.isupper() else hidden(node.id)
        if isinstance(part, str):
            node.id = part
            return node
        return place_at(ast.Constant(part), self._line) if isinstance(part, int) else part

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> Any:
        node.name = node.name and hidden(node.name)
        return self.generic_visit(node)
