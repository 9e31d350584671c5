"""Finds where a view or a bot calls a method that changes an entity, which raises once it is reached."""

import ast
from collections.abc import Iterable, Iterator

from sim_proc.checking.reading.hazards import Finding
from sim_proc.checking.reading.names import Names
from sim_proc.checking.reading.reachability import Phase, Reachability
from sim_proc.source.scopes import Function, Scope, parameters_of

ADVICE = "changes the world, which `view` and `bot` cannot do; do it in a system"
_CHANGING_METHODS = ("attach", "detach", "wear", "animate", "push", "force", "torque", "drive")


class WorldChangeFinder:
    """Looks through the code that runs only for a view or a bot. Each of `showing` takes a world first."""

    def __init__(self, names: Names, reach: Reachability, showing: Iterable[Scope]) -> None:
        functions = [scope.node for scope in showing if isinstance(scope.node, Function)]
        self._worlds = {parameter for function in functions for parameter, _ in parameters_of(function)[:1]}
        self._names = names
        self._reach = reach

    def find(self) -> Iterator[Finding]:
        for node in self._reach.nodes[Phase.SHOWING]:
            if not isinstance(node, ast.Call) or node in self._reach.nodes[Phase.STEPPING]:
                continue
            method = node.func
            if not isinstance(method, ast.Attribute) or method.attr not in _CHANGING_METHODS:
                continue
            if not self._names.callees(node) and self._is_from_the_world(method.value, set()):
                yield method, f".{method.attr}() {ADVICE}"

    def _is_from_the_world(self, node: ast.expr, seen: set[ast.expr]) -> bool:
        """Return whether a value was reached from a world, unlike a library's object with such a method."""
        if node in seen:
            return False
        seen.add(node)
        match node:
            case ast.Attribute(owner) | ast.Subscript(owner) | ast.Call(ast.Attribute(owner)):
                return self._is_from_the_world(owner, seen)
            case ast.Name():
                bindings = self._names.bindings(node)
                if any(binding.site in self._worlds for binding in bindings):
                    return True
                sources = [source for binding in bindings for source in self._names.sources(binding)]
                return any(self._is_from_the_world(source, seen) for source in sources)
        return False
