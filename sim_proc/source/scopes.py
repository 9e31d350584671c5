"""Works out the scopes of a syntax tree, and where each name is bound."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

Definition = ast.FunctionDef | ast.AsyncFunctionDef
Function = Definition | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Imported = tuple[Path | str, str | None]  # a module, the game's or not, and a name in it


@dataclass(frozen=True, slots=True)
class Binding:
    """One place at which a name gets a value: an assignment, a parameter, a definition or an import."""

    site: ast.AST
    value: ast.expr | None = None
    hint: ast.expr | None = None
    is_item: bool = False  # the name takes an item of the value
    imported: Imported | None = None


@dataclass(eq=False, slots=True)
class Scope:
    """A module, a class, a function or a comprehension, with the names that it binds."""

    node: ast.AST
    parent: "Scope | None"
    file: Path
    bindings: defaultdict[str, list[Binding]] = field(default_factory=lambda: defaultdict(list))
    outer_names: set[str] = field(default_factory=set)  # declared global or nonlocal


class Scopes:
    """The scopes of some syntax trees, and where each of their nodes stands."""

    def __init__(self) -> None:
        self.scope_of: dict[ast.AST, Scope] = {}  # in which a node is evaluated
        self.opened_by: dict[ast.AST, Scope] = {}  # the scope inside a module, a definition and the like
        self.parent_of: dict[ast.AST, ast.AST] = {}

    def owner(self, start: Scope, name: str) -> Scope | None:
        """Return the scope in which Python finds a name that is used in `start`, or None for a builtin."""
        scope: Scope | None = start
        while scope is not None:
            visible = scope is start or not isinstance(scope.node, ast.ClassDef)
            if visible and name in scope.bindings and name not in scope.outer_names:
                return scope
            scope = scope.parent
        return None

    def module_of(self, scope: Scope) -> Scope:
        return scope if scope.parent is None else self.module_of(scope.parent)

    def function_of(self, node: ast.AST) -> Scope:
        """Return the function, class or module whose code a node is. A comprehension does not count."""
        scope = self.scope_of[node]
        while isinstance(scope.node, Comprehension) and scope.parent:
            scope = scope.parent
        return scope

    def add(self, tree: ast.Module, file: Path) -> Scope:
        """Take in a module, and return its scope."""
        known = len(self.opened_by)
        module = Scope(tree, None, file)
        self.opened_by[tree] = module
        pending: list[tuple[ast.AST, Scope]] = [(tree, module)]
        while pending:
            node, scope = pending.pop()
            self.scope_of[node] = scope
            self._bind(node, scope)
            inside = self._inside(node, scope)
            for child in reversed(list(ast.iter_child_nodes(node))):
                self.parent_of[child] = node
                if self._is_first_iterable(child, node):
                    pending.append((child, scope.parent or scope))
                else:
                    pending.append((child, inside if _is_inside(child, node) else scope))
        for scope in list(self.opened_by.values())[known:]:
            for name in scope.outer_names & scope.bindings.keys():
                owner = self.owner(scope, name) or module
                owner.bindings[name] += scope.bindings.pop(name)
        return module

    def imported(self, node: ast.Import | ast.ImportFrom, alias: ast.alias, file: Path) -> Imported | None:
        """Return what an import stands for. Only a subclass that knows the game's other files can tell."""
        return None

    def _is_first_iterable(self, child: ast.AST, node: ast.AST) -> bool:
        """Return whether a child is the one part of a comprehension that is evaluated outside it."""
        if not (isinstance(node, ast.comprehension) and child is node.iter):
            return False
        comprehension = self.parent_of[node]
        return isinstance(comprehension, Comprehension) and comprehension.generators[0] is node

    def _inside(self, node: ast.AST, scope: Scope) -> Scope:
        """Return the scope of a node's body, which is new if the node opens one."""
        if not isinstance(node, Function | ast.ClassDef | Comprehension):
            return scope
        self.opened_by[node] = inside = Scope(node, scope, scope.file)
        if isinstance(node, Function):
            for parameter, default in parameters_of(node):
                inside.bindings[parameter.arg].append(Binding(parameter, default, parameter.annotation))
            for parameter in filter(None, (node.args.vararg, node.args.kwarg)):
                inside.bindings[parameter.arg].append(Binding(parameter, hint=parameter.annotation))
        return inside

    def _bind(self, node: ast.AST, scope: Scope) -> None:
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                scope.bindings[name].append(Binding(node))
            case ast.Global(names) | ast.Nonlocal(names) if scope.parent is not None:
                scope.outer_names.update(names)
            case ast.Assign(targets, value):
                for target in targets:
                    _bind_target(scope, target, Binding(node, value))
            case ast.AnnAssign(target, hint, value):
                _bind_target(scope, target, Binding(node, value, hint))
            case ast.NamedExpr(target, value):
                _bind_target(self.function_of(node), target, Binding(node, value))
            case ast.AugAssign(target, _, value) | ast.withitem(value, ast.expr() as target):
                _bind_target(scope, target, Binding(node, value))
            case ast.For(target, value) | ast.comprehension(target, value):
                _bind_target(scope, target, Binding(node, value, is_item=True))
            case ast.MatchAs(name=str(name)) | ast.MatchStar(str(name)) | ast.ExceptHandler(name=str(name)):
                scope.bindings[name].append(Binding(node))
            case ast.MatchMapping(rest=str(name)):
                scope.bindings[name].append(Binding(node))
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                for alias in aliases:
                    binding = Binding(node, imported=self.imported(node, alias, scope.file))
                    scope.bindings[imported_name(alias)].append(binding)


def imported_name(alias: ast.alias) -> str:
    """Return the name that an import binds."""
    return alias.asname or alias.name.partition(".")[0]


def first_line(function: Function) -> int:
    """Return the line at which a function's code object says that it begins: that of its first decorator."""
    return min([function.lineno, *(each.lineno for each in getattr(function, "decorator_list", ()))])


def parameters_of(function: Function) -> list[tuple[ast.arg, ast.expr | None]]:
    """Return a function's named parameters, each with its default or None."""
    given = function.args
    positional = [*given.posonlyargs, *given.args]
    defaults = [*[None] * (len(positional) - len(given.defaults)), *given.defaults, *given.kw_defaults]
    return list(zip([*positional, *given.kwonlyargs], defaults, strict=True))


def _is_inside(child: ast.AST, node: ast.AST) -> bool:
    """Return whether a child is evaluated in the scope that `node` opens.

    Defaults, decorators and bases are evaluated outside it.
    """
    if isinstance(node, ast.Lambda):
        return child is node.body
    return isinstance(child, ast.stmt) or isinstance(node, Comprehension)


def _bind_target(scope: Scope, target: ast.expr, binding: Binding) -> None:
    if isinstance(target, ast.Name):
        scope.bindings[target.id].append(binding)
    elif isinstance(target, ast.Starred):
        _bind_target(scope, target.value, binding)
    elif isinstance(target, ast.Tuple | ast.List):
        for part, part_binding in zip(target.elts, _unpacked(binding, len(target.elts)), strict=True):
            _bind_target(scope, part, part_binding)


def _unpacked(binding: Binding, count: int) -> list[Binding]:
    """Return the binding that each name of `a, b = ...` or `for a, b in ...` gets."""
    match binding.value:
        case ast.Tuple(items) if not binding.is_item and len(items) == count:
            return [Binding(binding.site, item) for item in items]
        case ast.Call(ast.Name("zip"), items) if binding.is_item and len(items) == count:
            return [Binding(binding.site, item, is_item=True) for item in items]
        case ast.Call(ast.Name("enumerate"), [items, *_]) if binding.is_item and count == 2:
            return [Binding(binding.site, ast.Constant(0)), Binding(binding.site, items, is_item=True)]
        case ast.Call(ast.Attribute(_, "items")) if binding.is_item and count == 2:
            return [Binding(binding.site), binding]
    return [Binding(binding.site, binding.value, is_item=True)] * count
