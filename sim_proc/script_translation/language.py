"""Refuses, by line, what a script cannot do, and says what to write instead."""

import ast
import inspect
from collections.abc import Iterator

from sim_proc.source.functions import FunctionSource
from sim_proc.source.scopes import Comprehension, Scopes
from sim_proc.source.trees import has_await, own_nodes
from sim_proc.step.scripts import vocabulary
from sim_proc.step.scripts.runner import OUTSIDE_THE_STEP, why_not_awaitable
from sim_proc.step.scripts.script import script_of

_GROUPS = vocabulary.race, vocabulary.gather
_WAITS = (
    *_GROUPS,
    vocabulary.sleep,
    vocabulary.next_tick,
    vocabulary.until,
    vocabulary.tween,
    vocabulary.event,
    vocabulary.chosen,
)
_OWN_LINE = "give it a line of its own, as in `result = await ...`, and use the result after that"


def check_language(source: FunctionSource) -> None:
    """Raise at the first thing in a script that cannot be translated."""
    scopes = source.scopes()
    for node in own_nodes(source.tree.body):
        if problem := _problem_with(node, source, scopes):
            raise source.refusal(node.lineno, problem)  # type: ignore[attr-defined]
    for name in scopes.opened_by[source.tree].bindings:
        if name.startswith("__") and not name.endswith("__"):
            raise source.refusal(
                source.tree.lineno, f"Python may rename the variable {name}; call it {name[1:]}"
            )


def _problem_with(node: ast.AST, source: FunctionSource, scopes: Scopes) -> str | None:
    match node:
        case ast.Await():
            return _problem_with_await(node, scopes)
        case ast.Yield() | ast.YieldFrom():
            return "a script cannot yield; to wait for a tick, write `await tc.next_tick()`"
        case ast.AsyncWith() | ast.AsyncFor():
            word = "with" if isinstance(node, ast.AsyncWith) else "for"
            return f"a script cannot use `async {word}`: {OUTSIDE_THE_STEP}"
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp() if any(
            each.is_async for each in node.generators
        ):
            return "a script cannot use `async for`; write a `for` loop that awaits"
        case ast.AsyncFunctionDef(name):
            return f"no save could find {name} in here; move it to the top of the file, under @tc.script"
        case ast.With() if has_await(*node.body):
            return "no save could hold the `with` around this await; use `try` and `finally`"
        case ast.TryStar() if has_await(node):
            return "a script cannot await in a `try` that has `except*`; use a plain `except`"
        case ast.Call(function) if source.value_of(function) is vocabulary.until:
            return _problem_with_until(node, scopes)
    return None


def _problem_with_await(node: ast.Await, scopes: Scopes) -> str | None:
    if isinstance(scopes.scope_of[node].node, Comprehension):
        return "a comprehension cannot await; write a `for` loop, or `await tc.gather(*[...])`"
    match scopes.parent_of[node]:
        case ast.Expr() | ast.Return() | ast.If() | ast.While() | ast.Match():
            return None
        case ast.AugAssign(ast.Subscript()):
            return f"this await is inside an update of an item; {_OWN_LINE}"
        case ast.Assign() | ast.AnnAssign() | ast.AugAssign() as assignment if assignment.value is node:
            return None
    return (
        "an await must be a statement, the value of an assignment or a `return`, or the whole condition of "
        f"an `if`, a `while` or a `match`; {_OWN_LINE}"
    )


def _problem_with_until(call: ast.Call, scopes: Scopes) -> str | None:
    outer: ast.AST = call
    while not isinstance(outer, ast.Await | ast.stmt):
        outer = scopes.parent_of[outer]
    if not isinstance(outer, ast.Await):
        return "write tc.until in the await that waits for it, so that a save can find its condition"
    if isinstance(scopes.scope_of[call].node, Comprehension):
        return "tc.until cannot be in a comprehension; write one condition, with all(...) or any(...)"
    match [*call.args, *(keyword.value for keyword in call.keywords)]:
        case [ast.Lambda(parameters)] if not any(ast.iter_child_nodes(parameters)):
            return None
        case [ast.Name() | ast.Attribute(ast.Name())]:
            return None
    return "tc.until takes a lambda with no parameters, as in tc.until(lambda: boss.health <= 50)"


def check_calls(source: FunctionSource, awaited: list[ast.expr], discarded: list[ast.Call]) -> None:
    """Raise if a script awaits what it cannot, or only calls what it must await. Unknown names pass."""
    for node in (each for root in awaited for each in _awaited_parts(root, source)):
        called = node.func if isinstance(node, ast.Call) else node
        value = source.value_of(called)
        if value is None:
            continue
        name = ast.unparse(called)
        if script_of(value) or any(value is wait for wait in _WAITS):
            if called is node:
                raise source.refusal(node.lineno, f"{name} is not called; write {name}(...)")
            continue
        module = str(getattr(value, "__module__", ""))
        text = why_not_awaitable(name, module)
        if inspect.iscoroutinefunction(value) or OUTSIDE_THE_STEP in text:
            raise source.refusal(node.lineno, text)
    for call in discarded:
        value = source.value_of(call.func)
        if script_of(value) or any(value is wait for wait in _WAITS):
            raise source.refusal(
                call.lineno, f"{ast.unparse(call.func)}(...) does nothing unless it is awaited"
            )


def _awaited_parts(node: ast.expr, source: FunctionSource) -> Iterator[ast.expr]:
    """Yield what is awaited, and the parts of a race or a gather."""
    yield node
    if isinstance(node, ast.Call) and any(source.value_of(node.func) is group for group in _GROUPS):
        for argument in node.args:
            yield from _awaited_parts(argument, source)
