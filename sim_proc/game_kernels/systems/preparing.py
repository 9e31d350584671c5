"""Prepares a function: `match` and a loop's `else` become `if`, and its live variables are found."""

import ast
from functools import cache
from itertools import count
from types import FunctionType
from typing import Any

from sim_proc.source.functions import FunctionSource
from sim_proc.source.liveness import Liveness
from sim_proc.source.scopes import Scopes
from sim_proc.source.trees import Block, code, expression, hidden, place_at

_ENGINE = "sim_proc.", "protocol."


class Prepared:
    """A function's simplified source, with what is live in it."""

    def __init__(self, source: FunctionSource) -> None:
        self.source = source
        self.is_the_engines = source.function.__module__.startswith(_ENGINE)
        _Simplifier(source).generic_visit(source.tree)
        scopes = source.scopes()
        self.variables = scopes.opened_by[source.tree].bindings.keys()
        self.liveness = Liveness(source.tree, scopes)
        closures = [
            each
            for each in ast.walk(source.tree)
            if isinstance(each, ast.Lambda | ast.GeneratorExp | ast.ListComp)
        ]
        lasting = (each for each in closures if not _is_used_at_once(each, scopes))
        # These may be read at any later time, whatever `liveness` says.
        self.captured = frozenset().union(*map(self.liveness.reads, lasting))
        self.leaks = [each for each in closures if _assigns_outer_variable(each, source.tree)]


def _is_used_at_once(closure: ast.expr, scopes: Scopes) -> bool:
    parent = scopes.parent_of[closure]
    call = scopes.parent_of[parent] if isinstance(parent, ast.keyword) else parent
    called = ast.unparse(call.func).rpartition(".")[2] if isinstance(call, ast.Call) else ""
    return isinstance(closure, ast.ListComp) or called in (
        "any",
        "all",
        "sum",
        "min",
        "max",
        "next",
        "list",
        "tuple",
        "one",
    )


def _assigns_outer_variable(closure: ast.expr, function: ast.AST) -> bool:
    """Return whether a `:=` in a comprehension sets a variable that the function also uses outside it."""
    inside = set(ast.walk(closure))
    assigned = {each.target.id for each in inside if isinstance(each, ast.NamedExpr)}
    outside = (each for each in ast.walk(function) if each not in inside)
    names = (getattr(each, "id", None) or getattr(each, "arg", None) for each in outside)
    return bool(assigned) and not isinstance(closure, ast.Lambda) and not assigned.isdisjoint(names)


def prepared(function: FunctionType) -> Prepared:
    """Return a function as it was when it was first asked for, which is before anyone edits its file."""
    if function.__module__.startswith(_ENGINE):
        return _of_the_engine(function)
    kept: dict[FunctionType, Prepared] = vars(function).setdefault("_tc_prepared", {})
    if function not in kept:  # `functools.wraps` copies the attributes of one function to another
        kept[function] = Prepared(FunctionSource(function, "kernel"))
    return kept[function]


@cache
def _of_the_engine(function: FunctionType) -> Prepared:
    return Prepared(FunctionSource(function, "kernel"))


class _Simplifier(ast.NodeTransformer):
    def __init__(self, source: FunctionSource) -> None:
        self._source = source
        self._numbers = count()

    def visit_While(self, node: ast.While | ast.For) -> Any:
        self.generic_visit(node)
        if not node.orelse:
            return node
        ended = hidden(f"ended {next(self._numbers)}")
        otherwise, node.orelse = node.orelse, []
        _NotingBreaks(ended).generic_visit(node)
        return code(
            "ENDED = True\nLOOP\nif ENDED: ELSE", node.lineno, ENDED=ended, LOOP=[node], ELSE=otherwise
        )

    def visit_For(self, node: ast.For) -> Any:
        return self.visit_While(node)

    def visit_Match(self, node: ast.Match) -> Block:
        self.generic_visit(node)
        subject = hidden(f"subject {next(self._numbers)}")
        rest: Block = []
        for case in reversed(node.cases):
            test = self._test(case.pattern, subject)
            if case.guard:
                test = expression("TEST and GUARD", test.lineno, TEST=test, GUARD=case.guard)
            rest = code("if TEST: BODY\nelse: REST", test.lineno, TEST=test, BODY=case.body, REST=rest)
        return code("SUBJECT = VALUE\nREST", node.lineno, SUBJECT=subject, VALUE=node.subject, REST=rest)

    def _test(self, pattern: ast.pattern, subject: str) -> ast.expr:
        line = pattern.lineno
        match pattern:
            case ast.MatchValue(value):
                return expression("SUBJECT == VALUE", line, SUBJECT=subject, VALUE=value)
            case ast.MatchSingleton(value):
                return expression(f"SUBJECT is {value}", line, SUBJECT=subject)
            case ast.MatchAs(None, None):
                return expression("True", line)
            case ast.MatchAs(None, str(name)):
                return expression("(NAME := SUBJECT, True)[1]", line, NAME=name, SUBJECT=subject)
            case ast.MatchOr(patterns):
                either: ast.expr = place_at(
                    ast.BoolOp(ast.Or(), [self._test(each, subject) for each in patterns]), line
                )
                return either
        raise self._source.refusal(
            line, "a `case` can only compare with constants; use `if` and `isinstance`"
        )


class _NotingBreaks(ast.NodeTransformer):
    """Makes each `break` of one loop clear a variable first. The loops within it have no `else` any more."""

    def __init__(self, ended: str) -> None:
        self._ended = ended

    def visit_Break(self, node: ast.Break) -> Block:
        return [*code("ENDED = False", node.lineno, ENDED=self._ended), node]

    def visit_While(self, node: ast.While) -> ast.While:
        return node

    def visit_For(self, node: ast.For) -> ast.For:
        return node
