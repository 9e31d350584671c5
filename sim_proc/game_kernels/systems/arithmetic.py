"""Translates Python's operators on numbers. Where 64 bits would give another result, the code falls back."""

import ast

from sim_proc.game_kernels.systems import machine
from sim_proc.game_kernels.systems.emitter import Emitter
from sim_proc.game_kernels.systems.shapes import BOOL, FLOAT, INT, MIXED, Leaf, Value
from sim_proc.game_kernels.values import NotCompilable

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"}
BITWISE = {ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"}
COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_OF_INTS = {
    ast.Add: machine.add_ints,
    ast.Sub: machine.subtract_ints,
    ast.Mult: machine.multiply_ints,
    ast.FloorDiv: machine.divide_ints,
    ast.Mod: machine.remainder_of_ints,
    ast.LShift: machine.shift_left,
    ast.RShift: machine.shift_right,
}


def as_float(code: Emitter, number: Value) -> Leaf:
    """Return a number as Python's `float` would."""
    if number.shape in (FLOAT, MIXED):
        return number.leaf
    whole = code.whole(number)
    return code.let("float({})", whole) if isinstance(whole, str) else float(whole)


def as_int(code: Emitter, number: Value) -> Leaf:
    """Return a number that must be an int. A float falls back."""
    if number.shape in (BOOL, INT):
        return code.whole(number)
    code.require(number.shape == MIXED and number.leaves[1])
    return code.let("int({})", number.leaf)


def _exactly(code: Emitter, number: Value) -> Leaf:
    return number.leaf if number.shape in (FLOAT, MIXED) else code.exact_float(code.whole(number))


def binary(code: Emitter, operator: type[ast.operator], a: Value, b: Value) -> Value:
    shapes = {a.shape, b.shape}
    if operator in (ast.Pow, ast.MatMult):
        raise NotCompilable("** and @ differ between machines; write x * x, tc.pow(x, y) or 1 << n")
    if operator in BITWISE:
        template = f"{{}} {BITWISE[operator]} {{}}"
        if shapes == {BOOL}:
            return Value(BOOL, (code.let(template, a.leaf, b.leaf),))
        return Value(INT, (code.let(template, as_int(code, a), as_int(code, b)),))
    if operator not in _SIGNS or (shapes <= {BOOL, INT} and operator is not ast.Div):
        return Value(INT, (code.call(_OF_INTS[operator], as_int(code, a), as_int(code, b)),))
    template = f"{{}} {_SIGNS[operator]} {{}}"
    may_fail = operator in (ast.Div, ast.FloorDiv, ast.Mod) and (isinstance(b.leaf, str) or not b.leaf)
    if FLOAT in shapes:
        return Value(FLOAT, (code.let(template, as_float(code, a), as_float(code, b), may_fail=may_fail),))
    result = code.let(template, _exactly(code, a), _exactly(code, b), may_fail=may_fail)
    if operator is ast.Div:
        return Value(FLOAT, (result,))
    flags = [each.leaves[1] for each in (a, b) if each.shape == MIXED]
    return _mixed(code, result, code.let("{} & {}", *flags) if len(flags) == 2 else flags[0])


def _mixed(code: Emitter, result: Leaf, is_int: Leaf) -> Value:
    return Value(MIXED, (code.call(machine.as_python_has_it, result, is_int), is_int))


def negated(code: Emitter, number: Value) -> Value:
    if number.shape in (BOOL, INT):
        return Value(INT, (code.call(machine.subtract_ints, 0, code.whole(number)),))
    result = code.let("-{}", number.leaf)
    return Value(FLOAT, (result,)) if number.shape == FLOAT else _mixed(code, result, number.leaves[1])


def magnitude(code: Emitter, number: Value) -> Value:
    if number.shape in (FLOAT, MIXED):
        return Value(number.shape, (code.let("abs({})", number.leaf), *number.leaves[1:]))
    whole = code.whole(number)
    return Value(INT, (code.let("max({}, {})", whole, negated(code, number).leaf),))


def compared(code: Emitter, operator: type[ast.cmpop], a: Value, b: Value) -> Leaf:
    template = f"{{}} {COMPARISONS[operator]} {{}}"
    if {a.shape, b.shape} <= {BOOL, INT}:
        return code.let(template, code.whole(a), code.whole(b))
    return code.let(template, _exactly(code, a), _exactly(code, b))


def both(code: Emitter, a: Leaf, b: Leaf) -> Leaf:
    """Return `a and b` for two bools."""
    if isinstance(a, str) and isinstance(b, str):
        return code.let("{} & {}", a, b)
    return a and b if not isinstance(a, str) else b and a


def either(code: Emitter, a: Leaf, b: Leaf) -> Leaf:
    """Return `a or b` for two bools."""
    if isinstance(a, str) and isinstance(b, str):
        return code.let("{} | {}", a, b)
    return a or b if not isinstance(a, str) else b or a


def opposite(code: Emitter, truth: Leaf) -> Leaf:
    return code.let("not {}", truth) if isinstance(truth, str) else not truth
