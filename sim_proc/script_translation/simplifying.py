"""Rewrites a script so that each await is a statement `<value> = await ...`, and no `for` loop awaits.

What Python keeps on its own stack across an await, such as an iterator, moves into a hidden variable.
"""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sim_proc.source.trees import Block, code, expression, has_await, hidden, place_at

_WHILE_ELSE = """
GOING = True
while GOING:
    AWAIT
    if not value:
        GOING = False
        continue
    BODY
else:
    ELSE
"""


class HiddenNames:
    """Names hidden variables by what they are for, so that an edit elsewhere in a script renames none."""

    def __init__(self) -> None:
        self.in_use: list[str] = []

    @contextmanager
    def new(self, label: str) -> Iterator[str]:
        name = hidden(label)
        while name in self.in_use:
            name = hidden(f"{name[1:-1]}'")
        self.in_use.append(name)
        yield name
        self.in_use.pop()


class Simplifier(ast.NodeTransformer):
    """Simplifies the statements of one script. `error_variables` gets those that may hold an exception."""

    def __init__(self) -> None:
        self.error_variables: set[str] = set()
        self._names = HiddenNames()

    def block(self, statements: Block) -> Block:
        module = ast.Module(statements, [])
        self.generic_visit(module)
        return module.body

    def visit(self, node: ast.AST) -> Any:
        return super().visit(node) if has_await(node) and not isinstance(node, ast.expr) else node

    def visit_Expr(self, node: ast.Expr) -> Block:
        return _awaiting(node.value)

    def visit_Assign(self, node: ast.Assign) -> Block:
        return _hoisted(node, "value")

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Block:
        return _hoisted(node, "value")

    def visit_Return(self, node: ast.Return) -> Block:
        return _hoisted(node, "value")

    def visit_If(self, node: ast.If) -> Block:
        return _hoisted(self.generic_visit(node), "test")

    def visit_Match(self, node: ast.Match) -> Block:
        return _hoisted(self.generic_visit(node), "subject")

    def visit_AugAssign(self, node: ast.AugAssign) -> Block:
        """Read the old value before the await, as Python does."""
        target = node.target
        before = []
        if isinstance(target, ast.Attribute):
            before = code("updated = OWNER", node.lineno, OWNER=target.value)
            target.value = expression("updated", node.lineno)
        read = place_at(type(target)(**{**dict(ast.iter_fields(target)), "ctx": ast.Load()}), node.lineno)
        if isinstance(read, ast.Attribute):
            read.value = expression("updated", node.lineno)
        node.target = place_at(ast.Name(hidden("old"), ast.Store()), node.lineno)
        before += code("old = READ", node.lineno, READ=read)
        return [*before, *_hoisted(node, "value"), *code("TARGET = old", node.lineno, TARGET=target)]

    def visit_While(self, node: ast.While) -> Block:
        if not isinstance(node.test, ast.Await):
            self.generic_visit(node)
            return [node]
        parts: dict[str, Any] = {"AWAIT": _awaiting(node.test), "ELSE": self.block(node.orelse)}
        if not node.orelse:
            return code(
                "while True:\n AWAIT\n if not value: break\n BODY", BODY=self.block(node.body), **parts
            )
        with self._names.new("while") as going:
            return code(_WHILE_ELSE, GOING=going, BODY=self.block(node.body), **parts)

    def visit_For(self, node: ast.For) -> Block:
        if not has_await(*node.body):  # only its `else` does, which must be reached without its items
            template = "ended = False\nLOOP\nif ended: ELSE"
            otherwise = self.block(node.orelse)
            node.orelse = code("ended = True")
            return code(template, LOOP=[node], ELSE=otherwise)
        with self._names.new(f"for {ast.unparse(node.target)}") as loop:
            template = "LOOP = control.Loop.over(ITEMS)\nwhile LOOP.advance():\n TARGET = LOOP.item\n BODY"
            made = code(
                template,
                node.lineno,
                LOOP=loop,
                ITEMS=node.iter,
                TARGET=node.target,
                BODY=self.block(node.body),
            )
        assert isinstance(made[1], ast.While)
        made[1].orelse = self.block(node.orelse)
        return made

    def visit_Try(self, node: ast.Try) -> ast.Try:
        """Give a name to the error of each handler that raises it again, if any handler awaits."""
        runs_outside = has_await(*node.handlers)
        node.body, node.orelse, node.finalbody = map(self.block, (node.body, node.orelse, node.finalbody))
        for handler in node.handlers:
            with self._names.new("except") as error:
                if runs_outside and (raises := list(_bare_raises(handler.body))):
                    for each in raises:
                        each.exc = expression("ERROR", each.lineno, ERROR=error)
                    if handler.name:
                        handler.body[:0] = code("ERROR = NAME", ERROR=error, NAME=handler.name)
                    handler.name = handler.name or error
                self.error_variables |= {error, handler.name or error}
                handler.body = self.block(handler.body)
        return node


def _awaiting(awaited: ast.expr) -> Block:
    return code("value = AWAIT", awaited.lineno, AWAIT=awaited)


def _hoisted(node: Any, field: str) -> Block:
    """Return a statement, after one that awaits in place of its field, if that field is an await."""
    awaited = getattr(node, field)
    if not isinstance(awaited, ast.Await):
        return [node]
    setattr(node, field, expression("value", awaited.lineno))
    return [*_awaiting(awaited), node]


def _bare_raises(nodes: list[Any]) -> Iterator[ast.Raise]:
    """Yield each bare `raise` that raises the error of the handler whose statements these are."""
    for node in nodes:
        if isinstance(node, ast.Raise) and node.exc is None:
            yield node
        elif not isinstance(node, ast.ExceptHandler | ast.FunctionDef | ast.ClassDef | ast.expr):
            yield from _bare_raises(list(ast.iter_child_nodes(node)))
