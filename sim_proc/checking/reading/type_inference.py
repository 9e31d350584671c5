"""Infers just enough of an expression's type to tell `n ** 2` from `x ** 2`, and a set from a list."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import wraps

from sim_proc.checking.reading.names import Names, Variable
from sim_proc.source.scopes import Binding, Function


def _dotted_names(**modules: str) -> set[str]:
    return {f"{module}.{name}" for module, names in modules.items() for name in names.split()}


_GIVE_INTEGERS = _dotted_names(
    builtins="len int bool range ord any all isinstance",
    math="floor ceil trunc isqrt gcd comb factorial",
    numpy="count_nonzero flatnonzero nonzero argmin argmax argsort any all isin isclose isfinite "
    "searchsorted int64 bool_ logical_and logical_or logical_not",
    tercet="clip_passed",
)
_KEEP_INTEGERS = _dotted_names(
    builtins="abs min max sum sorted reversed list tuple set divmod pow",
    numpy="array asarray arange abs minimum maximum clip sum cumsum concatenate stack bincount unique",
    tercet="clamp approach",
)
_ELEMENTWISE = _dotted_names(
    tercet="sin cos tan asin acos atan atan2 exp log pow length lerp clamp approach wrap_angle",
    builtins="abs",
)
_INTEGER_ATTRIBUTES = {
    "tick",
    "id",
    "seats",
    "held",
    "pressed",
    "released",
    "grounded",
    "visible",
    "alive",
    "shape",
    *("asleep", "kinematic", "solid", "began", "broken", "collides", "swimming"),
}
_OPERAND_KEYWORDS = {"x", "low", "high", "value", "goal", "step"}  # of tc.clamp and tc.approach
_INTEGER_METHODS = {"integer", "count", "index", "any", "all", "argmin", "argmax", "argsort", "bit_count"}
_KEEPING_METHODS = {"copy", "sum", "min", "max", "values", "get", "pop", "reshape", "ravel", "tolist", "item"}
_SET_METHODS = {"union", "intersection", "difference", "symmetric_difference", "copy"}
_INTEGER_HINT = re.compile(r"\b(u?int\d*|intp|bool_?)\b")
_OTHER_HINT = re.compile(r"\b(float\d*|floating|Vec[23]|Quat|Any|object)\b")
_ARRAY_HINT = re.compile(r"\b(NDArray|ndarray)\b")
_SET_HINT = re.compile(r"^(\w+\.)?(set|frozenset|(Abstract|Frozen)?Set)\b")
_SETS_HINT = re.compile(r"\[.*\b(frozen)?set\b")

Predicate = Callable[["TypeInference", ast.AST], bool]


def _memoized(*, in_a_cycle: bool) -> Callable[[Predicate], Predicate]:
    """Keep a predicate's answer for each node. A node that depends on itself gets `in_a_cycle` there."""

    def decorate(predicate: Predicate) -> Predicate:
        @wraps(predicate)
        def memoized(self: "TypeInference", node: ast.AST) -> bool:
            if (predicate, node) not in self._known:
                self._known[predicate, node] = in_a_cycle
                with suppress(RecursionError):  # a sum of hundreds of terms is left to the runs
                    self._known[predicate, node] = predicate(self, node)
            return self._known[predicate, node]

        return memoized

    return decorate


class TypeInference:
    """Answers whether an expression is an integer, an array or a set, from hints and assignments."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._known: dict[tuple[Predicate, ast.AST], bool] = {}
        self._added: defaultdict[Variable, list[ast.expr]] = defaultdict(list)  # to a container
        for node in names.modules.scope_of:
            match node:
                case (
                    ast.Call(
                        ast.Attribute(owner, "append" | "add" | "extend" | "insert" | "setdefault"),
                        [*_, value],
                    )
                    | ast.Assign([ast.Subscript(owner)], value)
                    | ast.AugAssign(ast.Subscript(owner), _, value)
                ):
                    for variable in names.variables(owner):
                        self._added[variable].append(value)

    @_memoized(in_a_cycle=True)
    def is_integer(self, node: ast.AST) -> bool:
        """Return whether an expression is surely an int or a bool, or holds only those."""
        match node:
            case ast.Constant(value):
                return isinstance(value, int)
            case (
                ast.Compare()
                | ast.UnaryOp(ast.Not() | ast.Invert())
                | ast.BinOp(op=ast.LShift() | ast.RShift())
            ):
                return True
            case ast.BinOp(op=ast.Div()) | ast.BinOp(op=ast.Pow(), right=ast.UnaryOp(ast.USub())):
                return False
            case ast.BinOp(first, _, second) | ast.IfExp(_, first, second):
                return self._all_integers([first, second])
            case (
                ast.List(items)
                | ast.Tuple(items)
                | ast.Set(items)
                | ast.Dict(_, items)
                | ast.BoolOp(_, items)
            ):
                return self._all_integers(items)
            case ast.UnaryOp(_, inner) | ast.Subscript(inner) | ast.Starred(inner) | ast.NamedExpr(_, inner):
                return self.is_integer(inner)
            case (
                ast.ListComp(inner)
                | ast.SetComp(inner)
                | ast.GeneratorExp(inner)
                | ast.DictComp(_, ast.expr() as inner)
            ):
                return self.is_integer(inner)
            case ast.Attribute(owner, "shape") if self.is_array(owner):  # whatever a kind's `shape` is
                return True
            case ast.Name() | ast.Attribute() if bindings := self._names.bindings(node):
                added = (value for variable in self._names.variables(node) for value in self._added[variable])
                if hints := [binding.hint for binding in bindings if binding.hint is not None]:
                    return all(map(_is_integer_hint, hints))
                return all(map(self._binds_integer, bindings)) and self._all_integers(added)
            case ast.Attribute(_, name):
                return name in _INTEGER_ATTRIBUTES
        return isinstance(node, ast.Call) and self._call_gives_integer(node)

    @_memoized(in_a_cycle=False)
    def is_array(self, node: ast.AST) -> bool:
        """Return whether an expression is likely a numpy array."""
        match node:
            case ast.Attribute(_, "array") | ast.Call(ast.Attribute(_, "column" | "rays")):
                return True
            case ast.BinOp(first, _, second) | ast.IfExp(_, first, second):
                return self.is_array(first) or self.is_array(second)
            case ast.UnaryOp(_, inner) | ast.Subscript(inner) | ast.Attribute(inner, "T"):
                return self.is_array(inner)
            case ast.Call(function) if any(
                name.startswith("numpy.") for name in self._names.dotted(function)
            ):
                return True
            case ast.Call(function, [first, *_]) if self._names.dotted(function) & _ELEMENTWISE:
                return self.is_array(first)
            case ast.Call(ast.Attribute(inner, name)) if name != "tolist" and self.is_array(inner):
                return True
        return self._comes_from(node, self.is_array, _ARRAY_HINT, items_too=True)

    @_memoized(in_a_cycle=False)
    def is_set(self, node: ast.AST) -> bool:
        """Return whether an expression is likely a set."""
        match node:
            case ast.Set() | ast.SetComp():
                return True
            case ast.BinOp(first, ast.BitOr() | ast.BitAnd() | ast.BitXor() | ast.Sub(), second):
                return any(self.is_set(side) or _is_view_of_dict(side) for side in (first, second))
            case ast.IfExp(_, first, second):
                return self.is_set(first) or self.is_set(second)
            case ast.Call(function) if self._names.dotted(function) & {"builtins.set", "builtins.frozenset"}:
                return True
            case ast.Call(ast.Attribute(inner, name)) if name in _SET_METHODS:
                return self.is_set(inner)
            case ast.Subscript(inner) | ast.Call(ast.Attribute(inner, "get" | "setdefault" | "pop")):
                return self.holds_sets(inner) or any(map(self.is_set, getattr(node, "args", [])[1:]))
        for binding in self.latest_bindings(node):
            match binding.value:
                case ast.Call(ast.Attribute(inner, "values" | "items")) if binding.is_item:
                    return self.holds_sets(inner)
        return self._comes_from(node, self.is_set, _SET_HINT, items_too=False)

    @_memoized(in_a_cycle=False)
    def holds_sets(self, node: ast.AST) -> bool:
        """Return whether an expression is likely a container of sets."""
        match node:
            case ast.Dict(_, items) | ast.List(items) | ast.Tuple(items):
                return any(map(self.is_set, items))
            case ast.DictComp(_, ast.expr() as item) | ast.ListComp(item):
                return self.is_set(item)
            case ast.Call(_, [ast.Name("set"), *_]):  # a defaultdict
                return True
        added = (value for variable in self._names.variables(node) for value in self._added[variable])
        return any(map(self.is_set, added)) or self._comes_from(
            node, self.holds_sets, _SETS_HINT, items_too=False
        )

    def latest_bindings(self, node: ast.AST) -> list[Binding]:
        """Return a local variable's last binding before this use, or all the bindings of any other name."""
        bindings, modules = self._names.bindings(node), self._names.modules
        if not isinstance(node, ast.Name) or node.id not in modules.function_of(node).bindings:
            return bindings
        before = [b for b in bindings if not isinstance(b.site, ast.AugAssign) and _ends_before(b, node)]
        return before[-1:] or bindings

    def _comes_from(
        self,
        node: ast.AST,
        predicate: Callable[[ast.AST], bool],
        pattern: re.Pattern[str],
        *,
        items_too: bool,
    ) -> bool:
        """Return whether a name or a call has a hint that fits `pattern`, or a value that fits `predicate`.

        With `items_too`, a loop's variable counts as having the value that it goes through.
        """
        hints: list[ast.expr | None] = []
        values: list[ast.expr] = []
        if isinstance(node, ast.Call):
            for function in self._names.callees(node):
                hints.append(getattr(function, "returns", None))
                values += self._returned(function)
        for binding in self.latest_bindings(node):
            hints.append(binding.hint)
            if items_too or not binding.is_item:
                values += self._names.sources(binding)
        is_hinted = any(hint and pattern.search(ast.unparse(hint).strip("'")) for hint in hints)
        return is_hinted or any(map(predicate, values))

    def _all_integers(self, nodes: Iterable[ast.AST]) -> bool:
        return all(map(self.is_integer, nodes))

    def _binds_integer(self, binding: Binding) -> bool:
        if isinstance(binding.site, ast.AugAssign) and isinstance(binding.site.op, ast.Div):
            return False
        if isinstance(binding.site, ast.FunctionDef):  # a property
            return self._returns_integer(binding.site)
        if isinstance(binding.site, ast.arg) and binding.site.arg == "seat":
            return True
        sources = self._names.sources(binding)
        return bool(sources) and self._all_integers(sources)

    def _call_gives_integer(self, call: ast.Call) -> bool:
        called = self._names.dotted(call.func)
        for keyword in call.keywords:
            if keyword.arg == "dtype":
                return _is_integer_hint(keyword.value)
        if called & _GIVE_INTEGERS or ("builtins.round" in called and len(call.args) == 1):
            return True
        if "numpy.where" in called:
            return self._all_integers(call.args[1:])
        if called & _KEEP_INTEGERS:
            limits = [keyword.value for keyword in call.keywords if keyword.arg in _OPERAND_KEYWORDS]
            return self._all_integers([*call.args, *limits])
        if "collections.Counter" in called:
            return True
        if "builtins.map" in called and call.args:
            return bool(self._names.dotted(call.args[0]) & _GIVE_INTEGERS)
        if called & {"numpy.zeros", "numpy.ones"}:
            return any(map(_is_integer_hint, call.args[1:]))
        if functions := self._names.callees(call):
            return all(map(self._returns_integer, functions))
        match call:
            case ast.Call(ast.Attribute(_, "column" | "choice" | "shuffled"), [source]):
                return self.is_integer(source)
            case ast.Call(ast.Attribute(_, "astype"), [hint]):
                return _is_integer_hint(hint)
            case ast.Call(ast.Attribute(owner, name)):
                return name in _INTEGER_METHODS or (name in _KEEPING_METHODS and self.is_integer(owner))
        return False

    def _returns_integer(self, function: Function) -> bool:
        if hint := getattr(function, "returns", None):
            return _is_integer_hint(hint)
        values = self._returned(function)
        return bool(values) and self._all_integers(values)

    def _returned(self, function: Function) -> list[ast.expr]:
        """Return the expressions that a function returns or yields, but not those of functions inside it."""
        if isinstance(function, ast.Lambda):
            return [function.body]
        exits = (node for node in ast.walk(function) if isinstance(node, ast.Return | ast.Yield))
        return [n.value for n in exits if n.value and self._names.modules.function_of(n).node is function]


def _is_integer_hint(hint: ast.expr) -> bool:
    text = ast.unparse(hint)
    return bool(_INTEGER_HINT.search(text)) and not _OTHER_HINT.search(text)


def _is_view_of_dict(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", None) in ("keys", "items")


def _ends_before(binding: Binding, use: ast.Name) -> bool:
    end = binding.site if binding.value is None or not hasattr(binding.value, "lineno") else binding.value
    return (getattr(end, "end_lineno", 0), getattr(end, "end_col_offset", 0)) <= (use.lineno, use.col_offset)
