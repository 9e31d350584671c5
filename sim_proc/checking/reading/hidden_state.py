"""Finds changes to what outlives a tick and is not in the world, which no save or rollback can restore."""

import ast
import re
from collections.abc import Iterator

from sim_proc.checking.reading.hazards import Finding
from sim_proc.checking.reading.names import Names
from sim_proc.checking.reading.reachability import Phase, Reachability, root_of
from sim_proc.checking.reading.type_inference import TypeInference
from sim_proc.source.scopes import Binding, Function, Scope

ADVICE = "which saves, replays and rollback do not restore; keep it in a field of a tc.State or an entity"
_CHANGING_METHODS = {
    *("append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse", "add", "discard", "update"),
    *("setdefault", "popitem", "appendleft", "popleft", "rotate", "subtract", "fill", "put", "send"),
    *("__next__", "difference_update", "intersection_update"),
}
_CHANGING_FUNCTIONS = {
    *("builtins.next", "builtins.setattr", "builtins.delattr", "numpy.copyto", "numpy.put", "numpy.add.at"),
    *("heapq.heappush", "heapq.heappop", "heapq.heapify", "bisect.insort"),
}
_SHARING_METHODS = ("get", "setdefault", "values", "items", "reshape", "ravel")
_CONTAINERS = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp


class HiddenStateFinder:
    """Finds code that changes a global, a class, a closure or a default, and caches of the world."""

    def __init__(self, names: Names, types: TypeInference, reach: Reachability) -> None:
        self._names = names
        self._types = types
        self._reach = reach
        self._modules = names.modules
        stored = (
            n for n in self._modules.scope_of if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)
        )
        self._set_on_self = {node.attr for node in stored if ast.unparse(node.value) == "self"}
        self._seen: set[ast.AST] = set()

    def find(self) -> Iterator[Finding]:
        """Yield each such change in a step. One in a view or a bot counts only if a step reads the value."""
        reach = self._reach
        for phase in (Phase.STEPPING, Phase.SHOWING):
            for node in reach.nodes[phase]:
                for changed in self._changed_by(node):
                    self._seen.clear()
                    read = not reach.read.isdisjoint(self._names.variables(root_of(changed)))
                    if (phase is Phase.STEPPING or read) and (what := self._lasting_owner(changed, phase)):
                        yield node, f"this changes {what}, {ADVICE}"
        for scope in reach.entered[Phase.STEPPING]:
            yield from self._caches_of_the_world(scope.node)

    def _changed_by(self, node: ast.AST) -> list[ast.expr]:
        """Return the expressions whose values a node changes."""
        match node:
            case ast.Attribute(owner, _, ast.Store() | ast.Del()):
                return [owner]
            case ast.Subscript(owner, _, ast.Store() | ast.Del()):
                return [owner]
            case ast.Name(name, ast.Store() | ast.Del()):
                in_place = isinstance(self._modules.parent_of[node], ast.AugAssign) and self._is_mutable(node)
                if in_place or name in self._modules.function_of(node).outer_names:
                    return [node]
            case ast.Call(function, arguments, keywords) if not self._names.callees(node):
                outputs = [keyword.value for keyword in keywords if keyword.arg == "out"]
                if dotted := self._names.dotted(function):
                    return outputs + arguments[:1] if dotted & _CHANGING_FUNCTIONS else outputs
                if isinstance(function, ast.Attribute) and function.attr in _CHANGING_METHODS:
                    return [function.value]
        return []

    def _is_mutable(self, name: ast.Name) -> bool:
        """Return whether `+=` changes a name's value in place. An item of an array may be a mere number."""
        bindings = [binding for binding in self._types.latest_bindings(name) if not binding.is_item]
        values = [value for binding in bindings for value in self._names.sources(binding)]
        named = [value for value in values if isinstance(value, ast.Name | ast.Attribute)]
        made = [binding.value for value in named for binding in self._names.bindings(value)]
        return any(map(self._types.is_array, named)) or any(isinstance(m, _CONTAINERS) for m in made)

    def _lasting_owner(self, node: ast.expr, phase: Phase) -> str | None:
        """Describe what outlives the tick and holds this value, as in "the global SEEN", or return None."""
        if node in self._seen:
            return None
        self._seen.add(node)
        match node:
            case ast.Attribute(_, "__class__") | ast.Call(ast.Name("type"), [_]):
                return "a class's attribute"
            case ast.Call(ast.Name("globals")):
                return "a global"
            case ast.Attribute(owner, name):
                return self._lasting_owner(owner, phase) or self._shared_by_class(name)
            case ast.Subscript(owner, index):
                copies = isinstance(index, ast.Slice) and not self._types.is_array(owner)
                return None if copies else self._lasting_owner(owner, phase)
            case ast.Call(ast.Attribute(owner, name)) if name in _SHARING_METHODS:
                return self._lasting_owner(owner, phase)
            case ast.Name() if variables := self._names.variables(node):
                scope, name = variables[0]
                if not self._lasts_one_call(scope, phase):
                    return _described(scope, name)
                if isinstance(node.ctx, ast.Store) and not self._is_mutable(node):
                    return None
                owners = (
                    self._lasting_owner_of_local(scope, binding, phase)
                    for binding in self._types.latest_bindings(node)
                )
                return next(filter(None, owners), None)
        return None

    def _lasting_owner_of_local(self, scope: Scope, binding: Binding, phase: Phase) -> str | None:
        if binding.imported:
            return "a module's global"
        if isinstance(binding.site, ast.arg):
            if binding.site.arg == "cls":
                return "a class's attribute"
            if binding.site.arg == "self" and scope.parent and self._is_made_only_at_loading(scope.parent):
                return "an object that was made while loading"
            if isinstance(binding.value, _CONTAINERS | ast.Call):
                return f"the default of {binding.site.arg}"
        sources = (source for source in self._names.sources(binding) if source in self._reach.nodes[phase])
        return next(filter(None, (self._lasting_owner(source, phase) for source in sources)), None)

    def _lasts_one_call(self, scope: Scope, phase: Phase) -> bool:
        if not isinstance(scope.node, Function | ast.ClassDef | ast.Module) and scope.parent:
            return self._lasts_one_call(scope.parent, phase)
        return isinstance(scope.node, Function) and scope in self._reach.entered[phase]

    def _is_made_only_at_loading(self, kind: Scope) -> bool:
        def is_made(phase: Phase) -> bool:
            calls = (node for node in self._reach.nodes[phase] if isinstance(node, ast.Call))
            return any(kind in self._names.meanings(call.func) for call in calls)

        return is_made(Phase.LOADING) and not is_made(Phase.STEPPING)

    def _shared_by_class(self, name: str) -> str | None:
        """Describe an attribute whose one value all of a class's objects share, or return None."""
        if name in self._set_on_self:
            return None
        for scope, _ in self._names.members.get(name, ()):
            for binding in scope.bindings[name]:
                is_field = binding.hint is not None and "ClassVar" not in ast.unparse(binding.hint)
                if not is_field and isinstance(binding.value, _CONTAINERS | ast.Call):
                    return f"the class attribute {name}"
        return None

    def _caches_of_the_world(self, function: ast.AST) -> Iterator[Finding]:
        if not isinstance(function, ast.FunctionDef):
            return
        for decorator in function.decorator_list:
            named = self._names.dotted(decorator.func if isinstance(decorator, ast.Call) else decorator)
            caches = named & {"functools.cache", "functools.lru_cache"}
            if caches and re.search(r"World|\bw\.", ast.unparse(function)):
                yield decorator, f"this cache keeps what the world once held, {ADVICE}"


def _described(scope: Scope, name: str) -> str:
    site = scope.bindings[name][0].site
    if isinstance(site, ast.ClassDef | ast.FunctionDef | ast.Import):
        return f"an attribute of {name}"
    return f"the global {name}" if scope.parent is None else f"{name} in a closure"
