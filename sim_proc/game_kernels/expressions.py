"""Translates a kernel's expressions, and works out their types."""

import ast
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from sim_proc.game_kernels import geometry
from sim_proc.game_kernels.geometry import GEOMETRY_FUNCTIONS, METHODS, PROPERTIES, VECTORS, WIDTHS, kind_of
from sim_proc.game_kernels.source import KernelSource, source_of
from sim_proc.game_kernels.terms import FUNCTIONS, Term, common_type, group
from sim_proc.game_kernels.values import (
    ArrayType,
    NotCompilable,
    TupleType,
    Type,
    literal,
    to_kernel_value,
    type_name,
    widest,
)

Translate = Callable[
    [KernelSource, tuple[Type, ...]], Term
]  # gives the name of a translation, and its result

_COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_CALLABLE = (
    "other kernels, tc's maths and noise, the methods of vectors and Quats, math.sqrt, floor and ceil, "
    "abs, min, max, round, int, float and len"
)
_FUNCTIONS = FUNCTIONS | GEOMETRY_FUNCTIONS


def local(name: str) -> str:
    """Return the translation's name for an author's variable. No name of the dialect ends in `_`."""
    return f"{name}_"


class ArrayRow(NamedTuple):
    """An array with an index for all but its last axis. It holds the numbers of a vector or a Quat."""

    array: str
    array_type: ArrayType
    indexes: list[str]

    def cells(self, width: int) -> list[Term]:
        """Return its cells. Using the first raises if the row does not have `width` of them."""
        places = [f"check_row({self.array}.shape[{len(self.indexes)}], {width})", *range(1, width)]
        return [
            Term(f"{self.array}[{', '.join(self.indexes)}, {at}]", self.array_type.element) for at in places
        ]

    def read_as(self, kind: type) -> Term:
        names = [f"index{axis}" for axis in range(len(self.indexes))]
        cells = ArrayRow("rows", self.array_type, names).cells(WIDTHS[kind])
        parts = ", ".join(cell.cast_to(float) for cell in cells)
        text = f"(lambda rows, {', '.join(names)}: ({parts}))({self.array}, {', '.join(self.indexes)})"
        return Term(text, geometry.floats_of(kind))


class ExpressionTranslator:
    """Translates the expressions of one kernel into terms. `translate` is for the kernels that it calls."""

    def __init__(self, source: KernelSource, types: dict[str, Type], translate: Translate) -> None:
        self._source = source
        self._types = types  # of the variables; the caller widens them between passes
        self._translate = translate

    @contextmanager
    def at(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        """Report what cannot be compiled as a mistake at this node's line."""
        try:
            yield
        except NotCompilable as error:
            raise self._source.refusal(node.lineno, str(error)) from None

    def term(self, node: ast.expr) -> Term:
        with self.at(node):
            return self._term(node)

    def test(self, node: ast.expr) -> str:
        """Translate the condition of an `if`, a `while` or an `assert`."""
        term = self.term(node)
        common_type(term)  # refuses all but a number
        return term.text

    def outer(self, node: ast.expr) -> Any:
        """Return the value of a name from outside the kernel, as it was first seen. Other nodes give None."""
        if not self._source.is_outer(node):
            return None
        name = ast.unparse(node)
        outside = self._source.outside
        try:
            if name not in outside and isinstance(node, ast.Attribute):
                outside[name] = getattr(self.outer(node.value), node.attr)
            elif name not in outside:
                outside[name] = self._source.outer_names[name]
        except (AttributeError, KeyError):
            raise NotCompilable(f"{name} is not defined") from None
        return outside[name]

    def cell(
        self, node: ast.Subscript, hold: Callable[[Term], Term] = lambda term: term
    ) -> tuple[Term, ArrayType] | None:
        """Translate `a[i, j]` or `a[i][j]`, and return it with the array's type, or None if `a` is no array.

        Each index is passed through `hold`, which may put it in a temporary so that it is worked out once.
        """
        if (found := self._indexed(node)) is None:
            return None
        name, array, indexes = found
        if len(indexes) != array.dimensions or any(isinstance(index, ast.Slice) for index in indexes):
            example = ", ".join("ijklmn"[: array.dimensions])
            advice = f", or a row as in tc.Vec3(*{name}[i])" if array.dimensions == 2 else ""
            raise NotCompilable(
                f"a kernel takes one number of an array at a time, as in {name}[{example}]{advice}"
            )
        places = ", ".join(hold(self.term(index)).cast_to(int) for index in indexes)
        return Term(f"{local(name)}[{places}]", array.element), array

    def row(self, node: ast.expr, hold: Callable[[Term], Term] = lambda term: term) -> ArrayRow | None:
        """Translate `a[i]` if it is a row of an array, or else return None. `hold` is as for `cell`."""
        if not isinstance(node, ast.Subscript) or (found := self._indexed(node)) is None:
            return None
        name, array, indexes = found
        if len(indexes) != array.dimensions - 1 or any(isinstance(index, ast.Slice) for index in indexes):
            return None
        return ArrayRow(local(name), array, [hold(self.term(index)).cast_to(int) for index in indexes])

    def _indexed(self, node: ast.Subscript) -> tuple[str, ArrayType, list[ast.expr]] | None:
        """Return the name, the type and the indexes of `a[i, j]` or `a[i][j]`, or None if `a` is no array."""
        base: ast.expr = node
        indexes: list[ast.expr] = []
        while isinstance(base, ast.Subscript):
            indexes[:0] = base.slice.elts if isinstance(base.slice, ast.Tuple) else [base.slice]
            base = base.value
        if not isinstance(base, ast.Name) or not isinstance(array := self._types.get(base.id), ArrayType):
            return None
        return base.id, array, indexes

    def _term(self, node: ast.expr) -> Term:
        match node:
            case ast.Constant(value):
                return _constant(value)
            case ast.Name() | ast.Attribute() if self._source.is_outer(node):
                return _constant(self.outer(node))
            case ast.Name(name):
                return Term(local(name), self._types.get(name, bool))  # a later pass will know better
            case ast.Attribute(owner, name):
                return _attribute(self.term(owner), name)
            case ast.Subscript(owner, index):
                if cell := self.cell(node):
                    return cell[0]
                return self._item(self.term(owner), index)
            case ast.Tuple(items):
                return group([self.term(item) for item in items])
            case ast.BinOp(ast.Constant(int(base)), ast.Pow(), ast.Constant(int(power))) if power <= 64:
                return _constant(base**power)
            case ast.BinOp(left, operator, right):
                return geometry.operation(operator, self.term(left), self.term(right))
            case ast.UnaryOp(operator, operand):
                return _unary(operator, self.term(operand))
            case ast.BoolOp(operator, operands):
                terms = [self.term(operand) for operand in operands]
                type_ = common_type(*terms)
                word = " and " if isinstance(operator, ast.And) else " or "
                return Term(f"({word.join(term.cast_to(type_) for term in terms)})", type_)
            case ast.Compare(first, operators, others) if all(type(o) in _COMPARISONS for o in operators):
                terms = [self.term(operand) for operand in (first, *others)]
                type_ = common_type(*terms, least=int)
                signs = ["", *(_COMPARISONS[type(operator)] for operator in operators)]
                chain = (f"{sign} {term.cast_to(type_)}" for sign, term in zip(signs, terms, strict=True))
                return Term(f"({' '.join(chain)})", bool)
            case ast.IfExp(condition, chosen, other):
                a, b = self.term(chosen), self.term(other)
                either = widest(a.type, b.type)
                return Term(
                    f"({a.cast_to(either)} if {self.test(condition)} else {b.cast_to(either)})", either
                )
            case ast.Call():
                return self._call(node)
        raise NotCompilable(
            f"`{ast.unparse(node)[:60]}` cannot be compiled; use numbers, tuples, arrays and loops"
        )

    def _item(self, owner: Term, index: ast.expr) -> Term:
        """Translate an index into a tuple. An index that varies needs all items widened to one type."""
        items = owner.items
        if isinstance(index, ast.Constant) and index.value in range(len(items)):
            return items[int(index.value)]  # type: ignore[arg-type]
        alike = TupleType((element_of(owner),) * len(items))
        # Without the int(), numba would refuse the whole kernel for a constant that is out of range.
        return Term(f"{owner.cast_to(alike)}[int({self.term(index).cast_to(int)})]", alike.items[0])

    def _call(self, node: ast.Call) -> Term:
        """Translate a call of another kernel, of a known function, or of a method of a vector or a Quat."""
        name = ast.unparse(node.func)
        callee = self.outer(node.func)
        match node:
            case ast.Call(_, [ast.Starred(items)], []) if isinstance(callee, type) and callee in WIDTHS:
                row = self.row(items)
                return row.read_as(callee) if row else geometry.made_from(callee, self.term(items))
        source = source_of(callee)
        function = next((make for known, make in _FUNCTIONS.items() if known is callee), None)
        function = function or self._method(node.func)
        if function is None and not isinstance(source, KernelSource):
            raise NotCompilable(
                f"{name} cannot be called here. A kernel makes no arrays, and calls {_CALLABLE}"
            )
        signature = source.signature if isinstance(source, KernelSource) else inspect.signature(function)  # type: ignore[arg-type]
        named = {str(keyword.arg): self.term(keyword.value) for keyword in node.keywords}
        terms = [self.term(argument) for argument in node.args]
        try:
            bound = signature.bind(*terms, **named)
        except TypeError:
            raise NotCompilable(f"{name} cannot take these arguments in a kernel") from None
        if function is not None:
            return function(*bound.args, **bound.kwargs)
        assert isinstance(source, KernelSource)
        bound.apply_defaults()
        given = [a if isinstance(a, Term) else _constant(a) for a in bound.arguments.values()]
        made = self._translate(source, tuple(term.type for term in given))
        return Term(f"{made.text}({', '.join(term.text for term in given)})", made.type)

    def _method(self, node: ast.expr) -> Callable[..., Term] | None:
        """Return what translates a call of `node`, if that is a method of a vector or a Quat."""
        if not isinstance(node, ast.Attribute) or not any(node.attr == name for _, name in METHODS):
            return None
        if self._source.is_outer(node) and type(self.outer(node.value)) not in WIDTHS:
            return None
        owner = self.term(node.value)
        method = METHODS.get((kind_of(owner), node.attr))
        return partial(method, owner) if method else None


def element_of(sequence: Term) -> Type:
    """Return the type of the items that a loop over this array or tuple yields."""
    if isinstance(sequence.type, ArrayType) and sequence.type.dimensions == 1:
        return sequence.type.element
    if not isinstance(sequence.type, TupleType):
        raise NotCompilable("loop over range(len(...)), and take one number at a time")
    element, *others = sequence.type.items
    for other in others:
        element = widest(element, other)
    return element


def _constant(value: Any) -> Term:
    value, type_ = to_kernel_value(value)
    if isinstance(type_, ArrayType):
        raise NotCompilable("pass an array to a kernel as an argument")
    return Term(literal(value), type_)


def _attribute(owner: Term, name: str) -> Term:
    if isinstance(owner.type, ArrayType) and name == "shape":
        return Term(f"{owner.text}.shape", TupleType((int,) * owner.type.dimensions))
    if isinstance(owner.type, TupleType) and name in (fields := getattr(owner.type.kind, "_fields", ())):
        return owner.items[fields.index(name)]
    if (kind_of(owner), name) in PROPERTIES:
        return PROPERTIES[kind_of(owner), name](owner)
    raise NotCompilable(f"{type_name(owner.type)} has no .{name} in a kernel; work on one number at a time")


def _unary(operator: ast.unaryop, operand: Term) -> Term:
    kind = kind_of(operand)
    if kind in VECTORS and isinstance(operator, ast.USub):
        return geometry.negated(operand, kind)
    number = common_type(operand, least=int)
    match operator:
        case ast.Not():
            return Term(f"(not {operand.text})", bool)
        case ast.Invert():
            return Term(f"(~{operand.cast_to(int)})", int)
        case ast.USub():
            return Term(f"{'-' if number is float else 'negative'}({operand.cast_to(number)})", number)
    return Term(operand.cast_to(number), number)
