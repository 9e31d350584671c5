"""Typed pieces of translated source, and the operators and functions that combine them."""

import ast
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sim_proc.game_kernels.values import NUMBERS, ArrayType, NotCompilable, TupleType, Type, type_name, widest
from sim_proc.maths import functions, helpers
from sim_proc.maths.rng import noise


class Term(NamedTuple):
    """A translated expression: its source text, and the type of its value."""

    text: str
    type: Type

    def cast_to(self, wanted: Type) -> str:
        """Return the text of this term converted to a wider type. Refuse a narrower one."""
        if self.type == wanted:
            return self.text
        if widest(self.type, wanted) != wanted and not isinstance(wanted, TupleType):
            hint = "; convert it with int() or math.floor()" if wanted is int else ""
            raise NotCompilable(f"expected {type_name(wanted)}, and this may be {type_name(self.type)}{hint}")
        if isinstance(wanted, TupleType):
            items = ", ".join(map(Term.cast_to, Term("group", self.type).items, wanted.items))
            return f"(lambda group: ({items},))({self.text})"  # so that it is worked out once
        whole = f"int({self.text})" if self.type is bool else self.text  # numba has no float() of a bool
        return whole if wanted is int else f"float({whole})"

    @property
    def items(self) -> list["Term"]:
        """The terms for the items of this tuple or vector."""
        if not isinstance(self.type, TupleType):
            raise NotCompilable(f"expected a tuple or a vector, not {type_name(self.type)}")
        return [Term(f"{self.text}[{place}]", item) for place, item in enumerate(self.type.items)]


def common_type(*terms: Term, least: type = bool) -> type:
    """Return the widest type among some numbers, and no narrower than `least`. Refuse all but numbers."""
    for term in terms:
        if term.type not in NUMBERS:
            raise NotCompilable(
                f"a kernel works on one number at a time, not on {type_name(term.type)}; use a loop"
            )
    return max(least, *(term.type for term in terms), key=NUMBERS.index)  # type: ignore[return-value]


def group(terms: list[Term], kind: type = tuple) -> Term:
    """Return the term for a tuple, or for a vector of the class `kind`, that holds these terms."""
    if not terms or any(term.type is None or isinstance(term.type, ArrayType) for term in terms):
        raise NotCompilable("a tuple in a kernel holds numbers")
    return Term(f"({', '.join(term.text for term in terms)},)", TupleType(tuple(t.type for t in terms), kind))


_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"}
_BITWISE = {ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"}


def binary_operation(operator: ast.operator, left: Term, right: Term) -> Term:
    """Translate a binary operator. Whole numbers wrap around at 64 bits."""
    kind = type(operator)
    if kind in (ast.Pow, ast.MatMult):
        raise NotCompilable("** and @ differ between machines; write x * x, tc.pow(x, y) or 1 << n")
    if kind in _BITWISE:
        type_ = bool if common_type(left, right) is bool else int
        return Term(f"({left.cast_to(type_)} {_BITWISE[kind]} {right.cast_to(type_)})", type_)
    if kind in (ast.LShift, ast.RShift):
        a = left.cast_to(int)
        count = f"shift_count({right.cast_to(int)})"
        return Term(f"({a} >> {count})" if kind is ast.RShift else _wrapped(a, "<<", count), int)
    number = common_type(left, right, least=float if kind is ast.Div else int)
    a, b = left.cast_to(number), right.cast_to(number)
    if number is float or kind is ast.Mod:
        return Term(f"({a} {_SIGNS[kind]} {b})", number)
    return Term(f"quotient({a}, {b})" if kind is ast.FloorDiv else _wrapped(a, _SIGNS[kind], b), int)


def _wrapped(a: str, sign: str, b: str) -> str:
    return f"wrap(unsigned({a}) {sign} unsigned({b}))"


def _of_floats(template: str, gives: type = float) -> Callable[..., Term]:
    """Return the translator of a function whose arguments fill a template, each as a float."""

    def call(*terms: Term) -> Term:
        if len(terms) != template.count("{}"):
            raise NotCompilable(f"this function takes {template.count('{}')}, not {len(terms)} arguments")
        return Term(template.format(*(term.cast_to(float) for term in terms)), gives)

    return call


def _to_int(name: str, x: Term) -> Term:
    return Term(f"{name}({x.text})" if common_type(x) is float else x.cast_to(int), int)


def _extreme(name: str, first: Term, second: Term, *others: Term) -> Term:
    """Translate `min` or `max` into nested calls of the helper `name`."""
    type_ = common_type(first, second, *others, least=int)
    text = first.cast_to(type_)
    for term in (second, *others):
        text = f"{name}({text}, {term.cast_to(type_)})"
    return Term(text, type_)


def _abs(x: Term) -> Term:
    return (
        Term(f"abs({x.text})", float)
        if common_type(x) is float
        else Term(f"magnitude({x.cast_to(int)})", int)
    )


def _len(x: Term) -> Term:
    if not isinstance(x.type, ArrayType | TupleType):
        raise NotCompilable(f"{type_name(x.type)} has no len")
    return Term(f"len({x.text})", int)


def length_of(vector: Term) -> Term:
    squares = (f"{item.cast_to(float)} * {item.cast_to(float)}" for item in Term("group", vector.type).items)
    return Term(f"sqrt((lambda group: {' + '.join(squares)})({vector.text}))", float)


def _clamp(x: Term, low: Term, high: Term) -> Term:
    type_ = common_type(x, low, high, least=int)
    return Term(f"clamp({x.cast_to(type_)}, {low.cast_to(type_)}, {high.cast_to(type_)})", type_)


def _wrap_angle(angle: Term) -> Term:
    return Term(f"wrap_angle({angle.cast_to(float)})", float)


def _noise(*keys: Term) -> Term:
    bits = "0"
    for key in keys:
        bits = f"mix_round({bits}, {key.cast_to(int)})"
    return Term(f"fraction({bits})", float)


_PORTABLE = ("sin", "cos", "tan", "asin", "acos", "exp", "log")
# Each function of numbers that a kernel may call, and what translates a call of it.
FUNCTIONS: dict[Any, Callable[..., Term]] = {
    **{getattr(functions, name): _of_floats(f"{name}({{}})") for name in _PORTABLE},
    functions.atan: _of_floats("atan2({}, 1.0)"),
    functions.atan2: _of_floats("atan2({}, {})"),
    functions.pow: _of_floats("power({}, {})"),
    functions.length: length_of,
    helpers.clamp: _clamp,
    helpers.wrap_angle: _wrap_angle,
    noise: _noise,
    **dict.fromkeys((math.sqrt, np.sqrt), _of_floats("sqrt({})")),
    **dict.fromkeys((int, math.trunc), partial(_to_int, "truncated")),
    **dict.fromkeys((abs, np.abs), _abs),
    **{test: _of_floats(f"math.{test.__name__}({{}})", bool) for test in (math.isfinite, math.isinf)},
    math.floor: partial(_to_int, "floor"),
    math.ceil: partial(_to_int, "ceil"),
    round: partial(_to_int, "rounded"),
    min: partial(_extreme, "least"),
    max: partial(_extreme, "most"),
    float: _of_floats("{}"),
    bool: _of_floats("({} != 0.0)", bool),
    len: _len,
}
