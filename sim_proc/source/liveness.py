"""Finds the variables of a function that are *live* at some places: those that may be read afterwards.

The analysis goes backwards through the statements. Each method takes the variables that are live after a
piece of code, and returns those that are live before it.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sim_proc.source.scopes import Comprehension, Definition, Function, Scopes, imported_name
from sim_proc.source.trees import Block, awaited_in, own_nodes

Live = frozenset[str]
NONE: Live = frozenset()


class Exits(NamedTuple):
    """What is live at each place to which a statement may jump."""

    on_break: Live = NONE
    on_continue: Live = NONE
    on_return: Live = NONE
    on_raise: Live = NONE


class Liveness:
    """Holds what is live `at_start`, `after` each statement, `at_head` of each loop, and `across` each await.

    An await must be the whole value of an assignment.
    """

    def __init__(self, tree: Definition, scopes: Scopes) -> None:
        self._scopes = scopes
        self._scope = scopes.opened_by[tree]
        self._in_first_pass = False  # over some loop
        self.across: defaultdict[ast.Await, Live] = defaultdict(frozenset)
        self.after: defaultdict[ast.stmt, Live] = defaultdict(frozenset)
        self.at_head: defaultdict[ast.stmt, Live] = defaultdict(frozenset)
        self.at_start = self._block(tree.body, NONE, Exits())

    def reads(self, node: ast.AST) -> Live:
        """Return the function's variables that a node reads, in nested functions and comprehensions too."""
        names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
        return frozenset(
            each.id for each in names if self._is_variable(each) and not self._is_only_stored(each)
        )

    def _is_variable(self, name: ast.Name) -> bool:
        return self._scopes.owner(self._scopes.scope_of[name], name.id) is self._scope

    def _is_only_stored(self, name: ast.Name) -> bool:
        return isinstance(name.ctx, ast.Store) and not isinstance(self._scopes.parent_of[name], ast.AugAssign)

    def _block(self, statements: Block, live: Live, exits: Exits) -> Live:
        for statement in reversed(statements):
            self.after[statement] |= live
            live = self._statement(statement, live, exits) | exits.on_raise
        return live

    def _statement(self, node: ast.stmt, live: Live, exits: Exits) -> Live:
        if awaited := awaited_in(node):
            live = self._all(node.targets, live)  # type: ignore[attr-defined]
            self.across[awaited] |= live | exits.on_raise
            return self._expression(awaited.value, live)
        match node:
            case ast.Break():
                return exits.on_break
            case ast.Continue():
                return exits.on_continue
            case ast.Return(value):
                return self._all([value], exits.on_return)
            case ast.Raise(error, cause):
                return self._all([error, cause], NONE)
            case ast.Assign(targets, value):
                return self._all([value, *targets], live)
            case ast.AnnAssign(target, _, value):
                return live if value is None else self._all([value, target], live)
            case ast.AugAssign(target, _, value):
                return self._expression(value, live) | self.reads(target)
            case ast.If(test, body, otherwise):
                return self._test(test, self._block(body, live, exits), self._block(otherwise, live, exits))
            case ast.While() | ast.For():
                return self._loop(node, live, exits)
            case ast.Try() | ast.TryStar():
                return self._try(node, live, exits)
            case ast.Match():
                return self._match(node, live, exits)
            case ast.With(items, body):
                inside = self._block(body, live, exits._replace(on_raise=exits.on_raise | live))
                return self._all(items, inside)
            case ast.FunctionDef(name) | ast.ClassDef(name):
                return (live | self.reads(node)) - {name}
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                return live - set(map(imported_name, aliases))
        return self._all(ast.iter_child_nodes(node), live)

    def _loop(self, node: ast.While | ast.For, after: Live, exits: Exits) -> Live:
        """One pass finds what is live at the loop's head, and a second tells that to the awaits in it."""
        ended = self._block(node.orelse, after, exits)
        in_first_pass, self._in_first_pass = self._in_first_pass, True
        body = self._block(node.body, NONE, exits._replace(on_break=after, on_continue=NONE))
        self._in_first_pass = in_first_pass
        if isinstance(node, ast.While):
            head = self._test(node.test, body, ended) | exits.on_raise
        else:
            head = self._expression(node.target, body) | ended | exits.on_raise
        if not in_first_pass:
            self.at_head[node] |= head
            self._block(node.body, head, exits._replace(on_break=after, on_continue=head))
        return head if isinstance(node, ast.While) else self._expression(node.iter, head)

    def _try(self, node: ast.Try | ast.TryStar, after: Live, exits: Exits) -> Live:
        if node.finalbody:
            after, *through = (self._block(node.finalbody, live, exits) for live in (after, *exits))
            exits = Exits(*through)
        on_raise = exits.on_raise
        for handler in node.handlers:
            on_raise |= self._all([handler.type], self._block(handler.body, after, exits) - {handler.name})
        return self._block(
            node.body, self._block(node.orelse, after, exits), exits._replace(on_raise=on_raise)
        )

    def _match(self, node: ast.Match, after: Live, exits: Exits) -> Live:
        unmatched = after
        for case in reversed(node.cases):
            matched = self._block(case.body, after, exits)
            if case.guard:
                matched = self._test(case.guard, matched, unmatched)
            captured = {
                getattr(each, "name", None) or getattr(each, "rest", None) for each in ast.walk(case.pattern)
            }
            always = isinstance(case.pattern, ast.MatchAs) and case.pattern.pattern is None
            unmatched = (matched - captured) | self.reads(case.pattern) | (NONE if always else unmatched)
        return self._expression(node.subject, unmatched)

    def _test(self, node: ast.expr, if_true: Live, if_false: Live) -> Live:
        """Follow a condition's short circuits, so that `a and (hit := ...)` sets `hit` if it is true."""
        match node:
            case ast.Constant(value):
                return if_true if value else if_false
            case ast.UnaryOp(ast.Not(), operand):
                return self._test(operand, if_false, if_true)
            case ast.BoolOp(operator, [*firsts, last]):
                live = self._test(last, if_true, if_false)
                for each in reversed(firsts):
                    ways = (live, if_false) if isinstance(operator, ast.And) else (if_true, live)
                    live = self._test(each, *ways)
                return live
        return self._expression(node, if_true | if_false)

    def _expression(self, node: ast.AST, live: Live) -> Live:
        match node:
            case ast.Name(name, ast.Store()):
                return live - {name}
            case ast.Name(name):
                return live | {name} if self._is_variable(node) else live
            case ast.NamedExpr(target, value):
                return self._all([value, target], live)
            case ast.BoolOp():
                return self._test(node, live, live)
            case ast.IfExp(test, body, otherwise):
                return self._test(test, self._expression(body, live), self._expression(otherwise, live))
        if isinstance(node, Function | Comprehension):
            walruses = [each for each in own_nodes([node]) if isinstance(each, ast.NamedExpr)]
            assigned = {each.target.id for each in walruses}.difference(
                *(self.reads(each.value) for each in walruses)
            )
            return live | (self.reads(node) - assigned)
        return self._all(ast.iter_child_nodes(node), live)

    def _all(self, nodes: Iterable[ast.AST | None], live: Live) -> Live:
        """Follow some nodes that are evaluated in order."""
        for node in reversed(list(filter(None, nodes))):
            live = self._expression(node, live)
        return live
