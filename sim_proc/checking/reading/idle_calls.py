"""Finds a call of a script, or of something for scripts to await, that stands alone and so does nothing."""

import ast
from collections.abc import Iterator

from sim_proc.checking.reading.hazards import Finding
from sim_proc.checking.reading.names import Names
from sim_proc.checking.reading.reachability import Phase, Reachability

_WAITS = {
    f"tercet.{name}" for name in ("sleep", "next_tick", "until", "race", "gather", "tween", "event", "chosen")
}


def idle_calls(names: Names, reach: Reachability) -> Iterator[Finding]:
    for node in reach.nodes[Phase.STEPPING]:
        if not (isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call)):
            continue
        called = ast.unparse(call.func)
        callees = names.callees(call)
        if names.dotted(call.func) & _WAITS:
            yield call, f"{called}(...) does nothing unless a script awaits it"
        elif callees and all(isinstance(callee, ast.AsyncFunctionDef) for callee in callees):
            yield call, f"{called}(...) does nothing by itself; await it, or write w.start({called}, ...)"
