"""Works out what a name stands for, through imports, aliases and attributes."""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from sim_proc.checking.reading.modules import Modules
from sim_proc.source.scopes import Binding, Function, Scope, parameters_of

Meaning = str | Scope  # a dotted name from outside the game, or one of its functions, classes or modules
Variable = tuple[Scope, str]  # a name, and the scope that binds it
MAX_IMPORT_DEPTH = 20  # modules through which one name is followed

# What these make is followed, so that `dice.random()` is known for what it is.
_FOLLOWED_CONSTRUCTORS = {
    *("random.Random", "random.SystemRandom", "builtins.open", "io.open", "socket.socket"),
    *("numpy.random.default_rng", "numpy.random.RandomState", "numpy.random.Generator"),
}


class Names:
    """Resolves the names in a game's source to library names, or to the game's own definitions."""

    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        self.members: defaultdict[str, list[Variable]] = defaultdict(list)  # of all the game's classes
        self._known: dict[ast.AST, list[Meaning]] = {}
        self._arguments: defaultdict[ast.AST, list[ast.expr]] = defaultdict(list)
        for scope in modules.opened_by.values():
            if isinstance(scope.node, ast.ClassDef):
                for name in scope.bindings:
                    self.members[name].append((scope, name))
        for node in modules.scope_of:
            if isinstance(node, ast.Call):
                self._note_arguments(node)

    def meanings(self, node: ast.AST) -> list[Meaning]:
        """Return all that an expression may stand for."""
        if node not in self._known:
            self._known[node] = []  # which ends a cycle
            self._known[node] = list(dict.fromkeys(self._meanings(node)))
        return self._known[node]

    def dotted(self, node: ast.AST) -> set[str]:
        """Return the library names that an expression may stand for, such as "math.sin"."""
        return {meaning for meaning in self.meanings(node) if isinstance(meaning, str)}

    def variables(self, node: ast.AST) -> list[Variable]:
        """Return the game's own variables that `x` or `module.x` reads, followed through imports."""
        if isinstance(node, ast.Name):
            scope = self.modules.scope_of[node]
            return self._through_imports(
                self.modules.owner(scope, node.id) or self.modules.module_of(scope), node.id
            )
        if isinstance(node, ast.Attribute):
            owners = (owner for owner in self.meanings(node.value) if isinstance(owner, Scope))
            namespaces = (owner for owner in owners if not isinstance(owner.node, Function))
            return [variable for scope in namespaces for variable in self._through_imports(scope, node.attr)]
        return []

    def bindings(self, node: ast.AST) -> list[Binding]:
        """Return where a name is bound. An attribute of an unknown object may be any class's member."""
        variables = self.variables(node)
        if not variables and isinstance(node, ast.Attribute) and not self.dotted(node):
            variables = self.members.get(node.attr, [])
        return [binding for scope, name in variables for binding in scope.bindings[name]]

    def sources(self, binding: Binding) -> list[ast.expr]:
        """Return the values that a binding may give its name. A parameter gets those of every call too."""
        return [*filter(None, [binding.value]), *self._arguments.get(binding.site, [])]

    def callees(self, call: ast.Call) -> list[Function]:
        """Return the game's own functions that a call may enter."""
        found = [meaning.node for meaning in self.meanings(call.func) if isinstance(meaning, Scope)]
        if not found and isinstance(call.func, ast.Attribute):
            found = [binding.site for binding in self.bindings(call.func)]
        return [node for node in found if isinstance(node, Function)]

    def _note_arguments(self, call: ast.Call) -> None:
        """Record each argument of a call under the parameter that receives it."""
        for function in self.callees(call):
            parameters = [parameter for parameter, _ in parameters_of(function)]
            positional = call.args
            if isinstance(call.func, ast.Attribute) and parameters and parameters[0].arg in ("self", "cls"):
                positional = [call.func.value, *positional]
            named = {keyword.arg: keyword.value for keyword in call.keywords}
            for index, parameter in enumerate(parameters):
                argument = positional[index] if index < len(positional) else named.get(parameter.arg)
                if argument:
                    self._arguments[parameter].append(argument)

    def _meanings(self, node: ast.AST) -> Iterator[Meaning]:
        match node:
            case ast.Lambda():
                yield self.modules.opened_by[node]
            case ast.Name(name):
                scope = self.modules.scope_of[node]
                owner = self.modules.owner(scope, name) or self.modules.module_of(scope)
                found = list(self._member(owner, name))
                if found or self.variables(node):
                    yield from found
                else:
                    yield f"builtins.{name}"
            case ast.Attribute(value, name) | ast.Call(
                ast.Name("getattr"), [value, ast.Constant(str(name)), *_]
            ):
                for meaning in self.meanings(value):
                    yield from self._member(meaning, name)
            case ast.Call(function, arguments):
                for name in self.dotted(function):
                    if name in ("builtins.__import__", "importlib.import_module"):
                        yield from (str(a.value) for a in arguments[:1] if isinstance(a, ast.Constant))
                    elif name in _FOLLOWED_CONSTRUCTORS:
                        yield f"{name}()"

    def _member(self, owner: Meaning | Path, name: str, depth: int = 0) -> Iterator[Meaning]:
        """Yield what `owner.name` may stand for. A path is that of one of the game's modules or packages."""
        if isinstance(owner, str):
            yield f"{owner}.{name}"
        elif depth < MAX_IMPORT_DEPTH:
            scope = self.modules.by_path.get(owner) if isinstance(owner, Path) else owner
            folder = owner if isinstance(owner, Path) else owner.file.parent
            if (scope is None or scope.file.stem == "__init__") and folder / name in self.modules.by_path:
                yield self.modules.by_path[folder / name]
            if scope:
                for binding in self._bound(scope, name):
                    yield from self._bound_to(binding, name, depth)

    def _bound_to(self, binding: Binding, name: str, depth: int) -> Iterator[Meaning]:
        match binding.imported:
            case (module, None):
                folder = Scope(binding.site, None, Path(module, "__init__.py"))  # for one with no such file
                yield module if isinstance(module, str) else self.modules.by_path.get(module, folder)
            case (module, str(member)):
                yield from self._member(module, name if member == "*" else member, depth + 1)
            case _ if isinstance(binding.site, Function | ast.ClassDef):
                yield self.modules.opened_by[binding.site]
            case _ if binding.value is not None and not binding.is_item:
                yield from self.meanings(binding.value)

    def _bound(self, scope: Scope, name: str) -> list[Binding]:
        """Return a scope's bindings of a name, or else each `import *` that may bring the name in."""
        stars = scope.bindings.get("*", [])
        return scope.bindings.get(name) or [
            s for s in stars if s.imported and _may_export(s.imported[0], name)
        ]

    def _through_imports(self, scope: Scope, name: str, depth: int = 0) -> list[Variable]:
        """Return the variables that a name was imported from, or else the scope's own of that name."""
        found = []
        if depth < MAX_IMPORT_DEPTH:
            for binding in self._bound(scope, name):
                module, member = binding.imported or (None, None)
                if isinstance(module, Path) and member and (home := self.modules.by_path.get(module)):
                    found += self._through_imports(home, name if member == "*" else member, depth + 1)
        if not found and name in scope.bindings:
            return [(scope, name)]
        return found


def _may_export(module: Path | str, name: str) -> bool:
    if isinstance(module, Path):
        return True
    loaded = sys.modules.get(module)  # by the game, which has run
    return name in getattr(loaded, "__all__", dir(loaded))
