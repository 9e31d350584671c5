"""Adds to a simplified script the guards by which it finds its way back to an await.

The statements keep their structure, so Python's own loops, handlers and line numbers do the work. The hidden
variable `<at>` is 0 while the script runs. While it is the number of an await, each guard skips what comes
before that await, and each condition takes the branch that holds it. To wait, the script sets `<at>` and
returns its variables, and a `finally` does not run while `<at>` is set.
"""

import ast
from itertools import groupby
from typing import Any, NamedTuple

from sim_proc.script_translation.simplifying import HiddenNames
from sim_proc.source.functions import FunctionSource
from sim_proc.source.trees import (
    NOWHERE,
    Block,
    awaited_in,
    code,
    expression,
    has_await,
    hidden,
    place_at,
)

_AWAIT = """
if at:
    at = 0
    RESUME
else:
    BEGIN
    if frame.wait is not None:
        at = PLACE
        try:
            return KEPT
        except unbound:
            return frame.bound(variables())
"""
_AWAITING_FINALLY = """
if at <= LAST:
    try:
        BODY
    except anything as caught:
        PENDING = control.held(caught)
    else:
        PENDING = None
FINALLY
if PENDING is not None:
    JUMPS
    RAISE
"""
_JUMPS = {"break": "break", "continue": "continue", "return": "return PENDING.value"}


class LoweredAwait(NamedTuple):
    node: ast.Await
    pending: tuple[str, ...]  # the hidden variables of the `finally` clauses that it is in
    kept: ast.Dict  # what it returns when it has to wait; the caller fills in the live variables


class Lowering:
    """Lowers the statements of one script. `awaits` gets its awaits, in order."""

    def __init__(self, source: FunctionSource) -> None:
        self.awaits: list[LoweredAwait] = []
        self._source = source
        self._pending = HiddenNames()

    def block(self, statements: Block) -> Block:
        lowered: Block = []
        groups = [(awaits, list(group)) for awaits, group in groupby(statements, has_await)]
        for awaits, group in groups:
            if not awaits:
                is_last = group is groups[-1][1] and len(groups) > 1
                lowered += group if is_last else code("if not at: BODY", BODY=group)
                continue
            for statement in group:
                body = self._statement(statement)
                lowered += code("if at <= LAST: BODY", BODY=body, LAST=len(self.awaits))
        return lowered

    def _statement(self, node: ast.stmt) -> Block:
        if awaited := awaited_in(node):
            kept = place_at(ast.Dict([], []), NOWHERE)
            self.awaits.append(LoweredAwait(awaited, tuple(self._pending.in_use), kept))
            place = len(self.awaits)
            begin = code("value = frame.begin_wait(PLACE, IT)", awaited.lineno, PLACE=place, IT=awaited.value)
            return code(
                _AWAIT,
                PLACE=place,
                KEPT=kept,
                BEGIN=begin,
                RESUME=code("value = outcome and outcome.result()", awaited.lineno),
            )
        if isinstance(node, ast.If | ast.While):
            node.body = self.block(node.body)
            node.test = self._branch(node.test)
            node.orelse = self.block(node.orelse)
            return [place_at(node, NOWHERE)]
        if isinstance(node, ast.Match):
            return self._match(node)
        assert isinstance(node, ast.Try)
        return self._try(node)

    def _branch(self, test: ast.expr) -> ast.expr:
        """Return the condition of the block that was lowered last."""
        return expression("at <= LAST if at else TEST", LAST=len(self.awaits), TEST=test)

    def _branches(self, blocks: list[Block], otherwise: Block) -> Block:
        """Return a chain of `if` that runs the block whose index is in `<case>`, or else `otherwise`."""
        chain: list[Any] = []
        for index, block in enumerate(blocks):
            body = self.block(block)
            test = self._branch(expression("case == INDEX", INDEX=index))
            chain += code("if TEST: BODY", TEST=test, BODY=body)
        for statement, following in zip(
            chain, [*([each] for each in chain[1:]), self.block(otherwise)], strict=True
        ):
            statement.orelse = following
        return chain[:1]

    def _match(self, node: ast.Match) -> Block:
        blocks = [case.body for case in node.cases]
        for index, case in enumerate(node.cases):
            case.body = code("case = INDEX", INDEX=index)
        return code("if not at:\n case = None\n MATCH\nCHAIN", MATCH=[node], CHAIN=self._branches(blocks, []))

    def _try(self, node: ast.Try) -> Block:
        final, node.finalbody = node.finalbody, []
        if not has_await(*final):
            body = self._handled(node)
            return (
                code("try: BODY\nfinally:\n if not at: FINALLY", BODY=body, FINALLY=final) if final else body
            )
        jumps = _JumpsAsErrors(self._source)
        jumps.visit(node)
        body = self._handled(node)
        last = len(self.awaits)
        with self._pending.new("finally") as pending:
            lowered = self.block(final)
        template = "if control.is_jump(PENDING, '{}'): {}"
        ends = [
            each
            for kind in jumps.kinds
            for each in code(template.format(kind, _JUMPS[kind]), PENDING=pending)
        ]
        raising = code("raise PENDING", node.lineno, PENDING=pending)
        return code(
            _AWAITING_FINALLY,
            LAST=last,
            BODY=body,
            PENDING=pending,
            FINALLY=lowered,
            JUMPS=ends,
            RAISE=raising,
        )

    def _handled(self, node: ast.Try) -> Block:
        """Lower a `try` that has no `finally`. If a handler awaits, all handlers run after the `try`."""
        body = self.block(node.body)
        node.body = code("if at <= LAST: BODY", LAST=len(self.awaits), BODY=body)
        place_at(node, NOWHERE)
        if not node.handlers:
            return node.body
        handlers = node.handlers
        node.handlers = [
            _passing("GameError", handlers[-1].lineno),
            *handlers,
        ]  # or a loop could swallow a refusal for ever
        if not has_await(*handlers):
            node.orelse = self.block(node.orelse)
            return [node]
        blocks = []
        for index, handler in enumerate(handlers):
            naming = code("NAME = error", NAME=handler.name) if handler.name else []
            blocks.append([*naming, *handler.body])
            handler.name = hidden("caught")
            handler.body = code("case = INDEX; error = caught", INDEX=index)
        otherwise, node.orelse = node.orelse, code("case = None")
        return [node, *self._branches(blocks, otherwise)]


def _passing(error: str, line: int) -> ast.ExceptHandler:
    """Return a handler that lets one of the errors of `control` pass the handlers after it."""
    (statement,) = code(f"try: pass\nexcept control.{error} as passed: raise passed")
    assert isinstance(statement, ast.Try)
    place_at(statement.handlers[0].body[0], line)
    return statement.handlers[0]


class _JumpsAsErrors(ast.NodeTransformer):
    """Turns each `break`, `continue` and `return` that leaves a `try` into a `raise`, which can be held."""

    def __init__(self, source: FunctionSource) -> None:
        self.kinds: dict[str, None] = {}
        self._source = source
        self._loops = 0
        self._count = 0

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        return node

    def visit_Return(self, node: ast.Return) -> Any:
        return self._raising("return", node, node.value or expression("None"))

    def visit_Break(self, node: ast.Break) -> Any:
        return node if self._loops else self._raising("break", node, expression("None"))

    def visit_Continue(self, node: ast.Continue) -> Any:
        return node if self._loops else self._raising("continue", node, expression("None"))

    def visit_While(self, node: ast.While | ast.For) -> ast.AST:
        self._loops += 1
        node.body = list(map(self.visit, node.body))
        self._loops -= 1
        node.orelse = list(map(self.visit, node.orelse))
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        return self.visit_While(node)

    def visit_Try(self, node: ast.Try) -> ast.AST:
        """Let no bare `except` catch a jump."""
        self.generic_visit(node)
        if node.handlers:
            node.handlers.insert(0, _passing("Jump", node.lineno))
        return node

    def visit_With(self, node: ast.With) -> ast.AST:
        before = self._count
        self.generic_visit(node)
        if self._count > before:
            text = (
                "a jump cannot leave this `with` for a `finally` that awaits; set a flag, and jump after it"
            )
            raise self._source.refusal(node.lineno, text)
        return node

    def _raising(self, kind: str, node: ast.stmt, value: ast.expr) -> ast.stmt:
        self.kinds[kind] = None
        self._count += 1
        return code(f"raise control.Jump({kind!r}, VALUE)", node.lineno, VALUE=value)[0]
