"""Finds the code that runs in a step, and the code that makes what a step uses while the game loads.

What runs at loading counts only on demand: `STARS = ...` is left alone until a step or a level reads STARS.
"""

import ast
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from enum import Enum, auto

from sim_proc.checking.reading.names import Names, Variable
from sim_proc.source.scopes import Function, Scope, parameters_of

# What is passed to these is only seen or heard, and so need not be deterministic.
_PRESENTATION_TYPES = (
    "Look",
    "Sun",
    "Sky",
    "Light",
    "Text",
    "Sound",
    "Effect",
    "Cue",
    "Shake",
    "Music",
    "Bank",
    "Ribbon",
    "Ribbons",
    "Audio",
)
_PRESENTATION_ARGUMENTS = {"tercet.Game": ("view", "bot", "audio"), "tercet.Box": ("color",)}
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__init_subclass__")
_HINTS = ("annotation", "returns")
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Phase(Enum):
    """When a piece of a game's code runs: while loading, in a step, or for a view, a bot or a sound."""

    LOADING = auto()
    STEPPING = auto()
    SHOWING = auto()


class Reachability:
    """Works out, for each phase, the nodes that may run and the functions that may be entered.

    It starts from the scopes that are known to be `stepping` or `showing`, and from the variable `game`.
    """

    def __init__(self, names: Names, stepping: Iterable[Scope], showing: Iterable[Scope]) -> None:
        self.nodes: dict[Phase, dict[ast.AST, None]] = {phase: {} for phase in Phase}
        self.entered: dict[Phase, set[Scope]] = {phase: set() for phase in Phase}
        self.read: set[Variable] = set()  # by a step, or for one
        self._names = names
        self._modules = names.modules
        self._showing = set(showing)
        self._pending: deque[tuple[ast.AST, Phase]] = deque()
        # The statements that count once their variable is read.
        self._waiting: defaultdict[Variable, list[ast.AST]] = defaultdict(list)
        self._attributes: set[tuple[str, Phase]] = set()
        self._classes: dict[Scope, set[Phase]] = defaultdict(set)
        # The functions that a decorator may have put in each variable.
        self._registered: defaultdict[Variable, list[Scope]] = defaultdict(list)
        for scope in set(self._modules.opened_by.values()) - self._showing:
            for variable in self._registries_of(scope.node):
                self._registered[variable].append(scope)
        self._mark_read((self._modules.main, "game"))
        for scope in self._modules.by_path.values():
            self._enter(scope, Phase.LOADING)
        for scope in stepping:
            self._enter(scope, Phase.STEPPING)
        for scope in self._showing:
            self._enter(scope, Phase.SHOWING)
        while self._pending:
            self._visit(*self._pending.popleft())

    def _queue(self, nodes: Iterable[ast.AST | None], phase: Phase) -> None:
        self._pending.extend((node, phase) for node in nodes if node is not None)

    def _enter(self, scope: Scope, phase: Phase) -> None:
        if scope in self.entered[phase]:
            return
        self.entered[phase].add(scope)
        node = scope.node
        if isinstance(node, Function) and phase is not Phase.SHOWING:
            defaults = (default for _, default in parameters_of(node))
            self._queue([*defaults, *getattr(node, "decorator_list", ())], Phase.LOADING)
        body = getattr(node, "body", [])
        if phase is Phase.LOADING and isinstance(body, list):
            self._run_on_demand(body)
        else:
            self._queue(body if isinstance(body, list) else [body], phase)

    def _run_on_demand(self, statements: Iterable[ast.AST]) -> None:
        """Take in statements that run while loading. One that only sets variables waits until one is read."""
        for statement in statements:
            if isinstance(statement, Function | ast.ClassDef) or _is_main_guard(statement):
                continue
            if blocks := [child for child in ast.iter_child_nodes(statement) if _is_block_item(child)]:
                self._run_on_demand(blocks)
            elif (set_variables := self._variables_set_by(statement)) is None or not self.read.isdisjoint(
                set_variables
            ):
                self._run_while_loading(statement)
            else:
                for variable in set_variables:
                    self._waiting[variable].append(statement)

    def _variables_set_by(self, statement: ast.AST) -> list[Variable] | None:
        """Return the variables that a statement exists to set, or None if that cannot be told."""
        match statement:
            case ast.Assign(targets):
                changed = targets
            case ast.AnnAssign(target) | ast.AugAssign(target):
                changed = [target]
            case ast.Expr(ast.Call(function, arguments) as call) if not self._names.callees(call):
                if self._names.dotted(function):  # as in random.shuffle(DECK)
                    changed = [argument for argument in arguments if isinstance(argument, ast.Name)]
                else:  # as in DECK.append(card)
                    changed = [function]
            case _:
                return None
        set_variables = []
        for target in (part for whole in changed for part in getattr(whole, "elts", [whole])):
            root = root_of(target)
            variables = self._names.variables(root)
            rebound = root is target and not isinstance(statement, ast.Expr)
            if not (variables and (rebound or all(map(_is_unshared, variables)))):
                return None
            set_variables += variables
        return set_variables

    def _run_while_loading(self, statement: ast.AST) -> None:
        """Count a statement as reached, with the conditions and loops that decide whether it runs."""
        self._queue([statement], Phase.LOADING)
        outer = self._modules.parent_of[statement]
        while not isinstance(outer, Function | ast.ClassDef | ast.Module):
            heads = (child for child in ast.iter_child_nodes(outer) if not _is_block_item(child))
            self._queue(heads, Phase.LOADING)
            self.nodes[Phase.LOADING][outer] = None
            outer = self._modules.parent_of[outer]

    def _registries_of(self, function: ast.AST) -> Iterator[Variable]:
        """Yield the globals that a function's decorators may put it in.

        That is `RULES` for `@RULES.append`, and for an `@rule` whose code adds to `RULES`.
        """
        if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            return
        for decorator in function.decorator_list:
            named = decorator.func if isinstance(decorator, ast.Call) else decorator
            bodies = [meaning.node for meaning in self._names.meanings(named) if isinstance(meaning, Scope)]
            for node in (named, *(node for body in bodies for node in ast.walk(body))):
                if isinstance(node, ast.Attribute | ast.Subscript) and not self._names.dotted(node):
                    variables = self._names.variables(root_of(node))
                    yield from (variable for variable in variables if variable[0].parent is None)

    def _mark_read(self, variable: Variable) -> None:
        self.read.add(variable)
        for function in self._registered.pop(variable, []):
            self._enter(function, Phase.STEPPING)
        for statement in self._waiting.pop(variable, []):
            self._run_while_loading(statement)

    def _visit(self, node: ast.AST, phase: Phase) -> None:
        if node in self.nodes[phase] or isinstance(node, _Definition):
            return
        self.nodes[phase][node] = None
        if isinstance(node, ast.Name | ast.Attribute | ast.Lambda):
            self._follow_reference(node, phase)
        if not isinstance(node, ast.Lambda):
            self._queue(self._children(node), phase)

    def _children(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield the parts of a node that can change a result. Hints and what is only presented cannot."""
        called = self._names.dotted(node.func) if isinstance(node, ast.Call) else set()
        if called.isdisjoint(f"tercet.{name}" for name in _PRESENTATION_TYPES):
            skipped = [argument for name in called for argument in _PRESENTATION_ARGUMENTS.get(name, ())]
            hints = [getattr(node, field, None) for field in _HINTS]
            for child in ast.iter_child_nodes(node):
                if child not in hints and not (isinstance(child, ast.keyword) and child.arg in skipped):
                    yield child

    def _follow_reference(self, node: ast.expr, phase: Phase) -> None:
        """Reach the variables, functions and classes that a name, an attribute or a lambda stands for."""
        if phase is not Phase.SHOWING and not isinstance(getattr(node, "ctx", None), ast.Store):
            for variable in self._names.variables(node):
                self._mark_read(variable)
        # A function that is handed on while loading, and not called, is kept for the step.
        later = Phase.STEPPING if phase is Phase.LOADING and not self._is_called(node) else phase
        for meaning in self._names.meanings(node):
            if isinstance(meaning, Scope) and isinstance(meaning.node, ast.ClassDef):
                self._use_class(meaning, phase)
            elif isinstance(meaning, Scope) and isinstance(meaning.node, Function):
                is_kept_for_showing = later is not phase and meaning in self._showing
                self._enter(meaning, Phase.SHOWING if is_kept_for_showing else later)
        if isinstance(node, ast.Attribute) and (node.attr, later) not in self._attributes:
            self._attributes.add((node.attr, later))
            for owner, _ in self._names.members.get(node.attr, ()):
                self._enter_methods(owner)

    def _is_called(self, node: ast.expr) -> bool:
        """Return whether a function is called at once: directly, as a decorator, or by the likes of `map`."""
        parent = self._modules.parent_of[node]
        if isinstance(parent, ast.keyword):
            return parent.arg == "key"
        if isinstance(parent, ast.Call):
            applies = self._names.dotted(parent.func) & {"builtins.map", "builtins.filter"}
            return parent.func is node or bool(applies)
        return isinstance(parent, ast.FunctionDef | ast.ClassDef | ast.Attribute)

    def _use_class(self, scope: Scope, phase: Phase) -> None:
        node = scope.node
        if phase in self._classes[scope] or not isinstance(node, ast.ClassDef):
            return
        self._classes[scope].add(phase)
        self._queue(node.bases, phase)
        if phase is not Phase.SHOWING:
            looks = [binding.site for binding in scope.bindings.get("look", ())]
            self._queue((statement for statement in node.body if statement not in looks), Phase.LOADING)
        self._enter_methods(scope)

    def _enter_methods(self, owner: Scope) -> None:
        """Enter the methods whose name is used somewhere, since we seldom know what `x` is in `x.name`."""
        uses = self._classes[owner]
        if not uses:
            return
        for name, bindings in owner.bindings.items():
            phases = {phase for phase in Phase if (name, phase) in self._attributes}
            if name.startswith("__") and name not in ("__repr__", "__str__"):
                phases |= uses if name in _CONSTRUCTORS else {Phase.STEPPING}
            if uses == {Phase.SHOWING}:
                phases &= uses
            for binding in bindings:
                if isinstance(binding.site, Function):
                    for phase in phases:
                        self._enter(self._modules.opened_by[binding.site], phase)


def root_of(node: ast.expr) -> ast.expr:
    """Return the `a` of an expression such as `a.b[c].d`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node


def _is_unshared(variable: Variable) -> bool:
    """Return whether a change to a variable's value can show only under this one name."""
    scope, name = variable
    return all(
        isinstance(binding.site, ast.Assign | ast.AnnAssign | ast.AugAssign)
        and not isinstance(binding.value, ast.Name | ast.Attribute | ast.Subscript)
        for binding in scope.bindings[name]
    )


def _is_block_item(node: ast.AST) -> bool:
    return isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case)


def _is_main_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
