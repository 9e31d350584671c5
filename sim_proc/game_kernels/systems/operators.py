"""Translates Python's operators on any values: arithmetic, comparisons, truth and `isinstance`."""

import ast
import operator
from collections.abc import Callable
from functools import partial
from types import FunctionType, NoneType
from typing import Any

from sim_proc.game_kernels.systems import arithmetic, machine, models, sequences
from sim_proc.game_kernels.systems.arithmetic import BITWISE, both, either, opposite
from sim_proc.game_kernels.systems.context import Context, Part, advice_on_constant
from sim_proc.game_kernels.systems.emitter import Block
from sim_proc.game_kernels.systems.shapes import (
    BOOL,
    INT,
    MIXED,
    NONE,
    Bits,
    Choice,
    Fixed,
    Handle,
    Leaf,
    Listed,
    Maybe,
    Record,
    Scalar,
    SeatInput,
    StoredTuple,
    Unusable,
    Value,
    described,
    is_known,
    options_of,
)
from sim_proc.game_kernels.values import NotCompilable

# The name of each operator's special method.
_NAMES: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.Pow: "pow", ast.MatMult: "matmul", ast.LShift: "lshift", ast.RShift: "rshift",
    ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor",
    ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert",
    ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge",
}  # fmt: skip


def boolean(truth: Leaf) -> Value:
    return Value(BOOL, (truth,))


def _in_python(kind: type) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(operator, f"__{_NAMES[kind]}__")
    return function


def _method(value: Value, name: str) -> FunctionType | None:
    """Return a special method of a record's class, if it is written in Python."""
    method = getattr(value.shape.kind, f"__{name}__", None) if isinstance(value.shape, Record) else None
    return method if isinstance(method, FunctionType) else None


def binary(context: Context, kind: type[ast.operator], a: Value, b: Value) -> Value:
    a, b = context.present(a), context.present(b)
    is_portable = kind is not ast.Pow or a.shape == b.shape == INT
    if is_known(a) and is_known(b) and is_portable:
        return context.folded(_in_python(kind), a, b)
    if kind in BITWISE and isinstance(a.shape, Bits) and a.shape == b.shape:
        return Value(a.shape, (context.code.let(f"{{}} {BITWISE[kind]} {{}}", a.leaf, b.leaf),))
    name = _NAMES[kind]
    method, reflected = _method(a, name), _method(b, f"r{name}")
    if method or reflected:
        return context.call(method, a, b) if method else context.call(reflected, b, a)
    x, y = context.as_number(a), context.as_number(b)
    if x is None or y is None:
        raise NotCompilable(
            f"this operator cannot take {described(a.shape)} and {described(b.shape)}"
            + advice_on_constant(a, b)
        )
    return arithmetic.binary(context.code, kind, x, y)


def unary(context: Context, kind: type[ast.unaryop], value: Value) -> Value:
    if kind is ast.Not:
        return boolean(opposite(context.code, truth(context, value)))
    value = context.present(value)
    if is_known(value):
        return context.folded(_in_python(kind), value)
    if method := _method(value, _NAMES[kind]):
        return context.call(method, value)
    if isinstance(value.shape, Bits):
        raise NotCompilable("only a constant Flag can be inverted; write `a & ~CONSTANT`, or `a ^ (a & b)`")
    number = context.number(value)
    if kind is ast.Invert:
        return Value(INT, (context.code.let("~{}", arithmetic.as_int(context.code, number)),))
    return arithmetic.negated(context.code, number) if kind is ast.USub else number


def truth(context: Context, value: Value) -> Leaf:
    shape = value.shape
    if shape == BOOL:
        return value.leaf
    if is_known(value):
        return context.folded(bool, value).leaf
    if isinstance(shape, Maybe):
        return _if_present(context, value, lambda: truth(context, value.inner), otherwise=False)
    if isinstance(shape, Scalar | Bits) or shape == MIXED:
        return context.code.let("{} != 0", value.leaf)
    if method := _method(value, "bool"):
        return truth(context, context.call(method, value))
    if isinstance(shape, Handle) and any(
        hasattr(each, "__bool__") or hasattr(each, "__len__") for each in shape.kinds
    ):
        raise NotCompilable("a kind has its own `__bool__` or `__len__`; write `is not None`")
    if sequences.has_length(value):
        return truth(context, sequences.length(context, value))
    context.present(value)
    return True


def _if_present(context: Context, value: Value, test: Callable[[], Leaf], *, otherwise: Leaf) -> Leaf:
    """Return a test of what a `Maybe` holds, which is made only if it holds something."""
    code = context.code
    if isinstance(value.inner.shape, Handle | Record | Fixed):
        trial: Block = []
        with code.within(trial):
            result = test()
        if not trial and not isinstance(result, str):
            return either(
                code, both(code, value.leaf, result), both(code, opposite(code, value.leaf), otherwise)
            )
    return context.branch(value.leaf, lambda: boolean(test()), lambda: boolean(otherwise)).leaf


def compare(context: Context, kind: type[ast.cmpop], a: Value, b: Value) -> Leaf:
    code = context.code
    if kind in (ast.NotEq, ast.IsNot, ast.NotIn):
        positive = {ast.NotEq: ast.Eq, ast.IsNot: ast.Is, ast.NotIn: ast.In}[kind]
        return opposite(code, compare(context, positive, a, b))
    if kind in (ast.Eq, ast.Is):
        return _equal(context, a, b, identical=kind is ast.Is)
    if kind is ast.In:
        return _contains(context, context.present(b), a)
    a, b = context.present(a), context.present(b)
    if is_known(a) and is_known(b):
        return context.folded(_in_python(kind), a, b).leaf
    if isinstance(a.shape, Record) and isinstance(b.shape, Record) and a.shape.kind is b.shape.kind is tuple:
        return _compare_tuples(context, kind, a.items, b.items)
    return arithmetic.compared(code, kind, context.number(a), context.number(b))


def _compare_tuples(context: Context, kind: type[ast.cmpop], a: list[Value], b: list[Value]) -> Leaf:
    """The first items that differ decide, and otherwise the lengths."""
    if not (a and b):
        return bool(_in_python(kind)(len(a), len(b)))
    return context.branch(
        _equal(context, a[0], b[0], identical=False),
        lambda: boolean(_compare_tuples(context, kind, a[1:], b[1:])),
        lambda: boolean(compare(context, kind, a[0], b[0])),
    ).leaf


def _equal(context: Context, a: Value, b: Value, *, identical: bool) -> Leaf:
    code = context.code
    equal = partial(_equal, context, identical=identical)
    if isinstance(b.shape, Maybe) and not isinstance(a.shape, Maybe):
        a, b = b, a
    if isinstance(a.shape, Maybe):
        if b == NONE:
            return opposite(code, a.leaf)
        return _if_present(context, a, lambda: equal(a.inner, b), otherwise=equal(b, NONE))
    for each in (a, b):
        if isinstance(each.shape, Unusable):
            context.present(each)
    if NONE in (a, b):
        return a == b
    if isinstance(a.shape, Choice) and a.shape == b.shape and _are_distinct(a.shape):
        return code.let("{} == {}", a.leaf, b.leaf)
    if identical and isinstance(a.shape, Fixed | Choice) != isinstance(b.shape, Fixed | Choice):
        return False
    if identical and not all(
        isinstance(each.shape, Handle | Fixed | Choice | Bits) or each.shape == BOOL for each in (a, b)
    ):
        raise NotCompilable("`is` compares entities, enums, bools and None; for other values, write `==`")
    if is_known(a) and is_known(b):
        return context.folded(operator.is_ if identical else operator.eq, a, b).leaf
    if type(a.shape) is type(b.shape) is Handle or (isinstance(a.shape, Bits) and a.shape == b.shape):
        return code.let("{} == {}", a.leaf, b.leaf)
    if (x := context.as_number(a)) and (y := context.as_number(b)):
        return arithmetic.compared(code, ast.Eq, x, y)
    if isinstance(a.shape, Record) and isinstance(b.shape, Record):
        kinds = a.shape.kind, b.shape.kind
        are_alike = all(issubclass(kind, tuple) for kind in kinds) or kinds[0] is kinds[1]
        if not are_alike or len(a.items) != len(b.items):
            return False
        all_equal: Leaf = True
        for pair in zip(a.items, b.items, strict=True):
            all_equal = both(code, all_equal, equal(*pair))
        return all_equal
    if any(
        isinstance(each.shape, Listed | StoredTuple | SeatInput) or sequences.is_query(each)
        for each in (a, b)
    ):
        raise NotCompilable(
            f"{described(a.shape)} and {described(b.shape)} cannot be compared; compare their items"
        )
    for each in (
        option.value
        for value in (a, b)
        if isinstance(value.shape, Fixed | Choice)
        for option in options_of(value.shape)
    ):
        if not (
            isinstance(each, str | type)
            or all("__eq__" not in vars(base) for base in type(each).__mro__[:-1])
        ):
            raise NotCompilable(
                f"a kernel cannot compare a {type(each).__name__} with this{advice_on_constant(a, b)}"
            )
    return False


def _are_distinct(choice: Choice) -> bool:
    values = [option.value for option in choice.options]
    return all(values.index(value) == place for place, value in enumerate(values))


def _contains(context: Context, items: Value, item: Value) -> Leaf:
    code = context.code
    if is_known(items) and is_known(item):
        return context.folded(operator.contains, items, item).leaf
    if isinstance(items.shape, Bits):
        code.require(context.present(item).shape == items.shape)
        member = context.present(item).leaf
        return code.let("{} & {} == {}", items.leaf, member, member)
    if isinstance(items.shape, Fixed) and isinstance(items.shape.value, set | frozenset | dict):
        items = context.folded(lambda keys: tuple(sorted(keys, key=repr)), items)
    if isinstance(items.shape, Record) and items.shape.kind is not range:
        is_found: Leaf = False
        for each in items.items:
            is_found = either(code, is_found, _equal(context, each, item, identical=False))
        return is_found
    return context.call(models.contains, items, item).leaf


def is_instance(context: Context, value: Value, classes: Any) -> Leaf:
    shape = value.shape
    code = context.code
    match shape:
        case Maybe():
            test = partial(is_instance, context, value.inner, classes)
            return _if_present(context, value, test, otherwise=issubclass(NoneType, classes))
        case Handle(kinds):
            passing = frozenset(kind for kind in kinds if issubclass(kind, classes))
            if passing in (kinds, frozenset()):
                return bool(passing)
            return code.call(
                machine.is_among, "base", context.layout.column(passing), value.leaf, may_fail=False
            )
        case Scalar(kind) | Record(kind) | Bits(kind):
            return issubclass(kind, classes)
        case Fixed() if isinstance(shape.value, Part):
            return issubclass(shape.value.kind, classes)
    if shape == MIXED:
        is_int = value.leaves[1]
        as_int = both(code, is_int, issubclass(int, classes))
        return either(code, as_int, both(code, opposite(code, is_int), issubclass(float, classes)))
    if not is_known(context.present(value)):
        raise NotCompilable(f"isinstance cannot take {described(shape)}")
    return context.folded(lambda known: isinstance(known, classes), value).leaf
