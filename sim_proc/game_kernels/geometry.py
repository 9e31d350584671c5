"""Translates what a kernel does with vectors and Quats: their constructors, operators and methods.

Each is a tuple of floats there, and goes through the same operations in the same order as outside a kernel.
A lambda names an operand that is used more than once, so that it is worked out only once.
"""

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from protocol.values.vectors import Vec2, Vec3
from sim_proc.game_kernels.terms import Term, binary_operation, common_type, group, length_of
from sim_proc.game_kernels.values import NUMBERS, NotCompilable, TupleType, Type, literal, type_name
from sim_proc.maths import helpers, rotations
from sim_proc.maths.quaternions import IDENTITY, Quat

WIDTHS: dict[Any, int] = {Vec2: 2, Vec3: 3, Quat: 4}
VECTORS = Vec2, Vec3


def floats_of(kind: type) -> TupleType:
    return TupleType((float,) * WIDTHS[kind], kind)


def kind_of(term: Term) -> type | None:
    """Return the class of a term that is a tuple, a vector or a Quat, and None for any other."""
    return term.type.kind if isinstance(term.type, TupleType) else None


_VEC3, _QUAT = floats_of(Vec3), floats_of(Quat)
_ZERO = Term("0.0", float)
_UP = Term(literal(rotations.UP), _VEC3)


def _as(kind: type, term: Term) -> str:
    """Return the text of a term as the floats of this class. A plain tuple of that length will do."""
    if kind_of(term) not in (kind, tuple) or len(term.items) != WIDTHS[kind]:
        raise NotCompilable(f"expected a {kind.__name__}, not {type_name(term.type)}")
    return term.cast_to(floats_of(kind))


def _each(kind: type, template: str, **operands: str) -> Term:
    """Return the vector whose parts are `template`, filled with each index in turn."""
    parts = ", ".join(template.format(i=index) for index in range(WIDTHS[kind]))
    return Term(_with(f"({parts},)", **operands), floats_of(kind))


def _with(body: str, **operands: str) -> str:
    return f"(lambda {', '.join(operands)}: {body})({', '.join(operands.values())})"


def operation(operator: ast.operator, left: Term, right: Term) -> Term:
    """Translate a binary operator, whether on numbers, vectors or Quats."""
    if Quat in (kind_of(left), kind_of(right)):
        return _quat_operation(operator, left, right)
    kind = next((kind for kind in (kind_of(left), kind_of(right)) if kind in VECTORS), None)
    if kind is None:
        return binary_operation(operator, left, right)
    match operator:
        case ast.Add():
            return _each(kind, "a[{i}] + b[{i}]", a=_as(kind, left), b=_as(kind, right))
        case ast.Sub():
            return _each(kind, "a[{i}] - b[{i}]", a=_as(kind, left), b=_as(kind, right))
        case ast.Mult() if right.type in NUMBERS:
            return _each(kind, "a[{i}] * b", a=_as(kind, left), b=right.cast_to(float))
        case ast.Mult() if left.type in NUMBERS:
            return _each(kind, "b[{i}] * a", a=left.cast_to(float), b=_as(kind, right))
        case ast.Div() if right.type in NUMBERS:
            return _each(kind, "a[{i}] / b", a=_as(kind, left), b=right.cast_to(float))
    raise NotCompilable("vectors add and subtract, and a number multiplies or divides one")


def _quat_operation(operator: ast.operator, left: Term, right: Term) -> Term:
    if isinstance(operator, ast.Mult) and kind_of(left) is Quat:
        if kind_of(right) is Quat:
            return Term(f"rotation_product({_as(Quat, left)}, {_as(Quat, right)})", _QUAT)
        if kind_of(right) and len(right.items) == 3:
            return Term(f"rotation_rotated({_as(Quat, left)}, {_as(Vec3, right)})", _VEC3)
    raise NotCompilable("a Quat multiplies a Quat or a Vec3, as in `a * b` and `q * v`")


def negated(vector: Term, kind: type) -> Term:
    return _each(kind, "-a[{i}]", a=_as(kind, vector))


def _made(kind: type, *parts: Term) -> Term:
    if kind is Quat and not parts:
        return Term(literal(tuple(IDENTITY)), _QUAT)
    if len(parts) != WIDTHS[kind]:
        raise NotCompilable(f"give {kind.__name__} all its {WIDTHS[kind]} numbers")
    return group([Term(part.cast_to(float), float) for part in parts], kind)


def made_from(kind: type, items: Term) -> Term:
    """Translate the likes of `Vec3(*items)`."""
    if len(items.items) != WIDTHS[kind]:
        raise NotCompilable(f"give {kind.__name__} all its {WIDTHS[kind]} numbers")
    return Term(items.cast_to(floats_of(kind)), floats_of(kind))


def _euler(yaw: Term = _ZERO, pitch: Term = _ZERO, roll: Term = _ZERO) -> Term:
    angles = ", ".join(angle.cast_to(float) for angle in (yaw, pitch, roll))
    return Term(f"rotation_from_euler({angles})", _QUAT)


def _axis_angle(axis: Term, angle: Term) -> Term:
    return Term(f"rotation_from_axis_angle({_as(Vec3, axis)}, {angle.cast_to(float)})", _QUAT)


def _looking(direction: Term, up: Term = _UP) -> Term:
    return Term(f"rotation_looking({_as(Vec3, direction)}, {_as(Vec3, up)})", _QUAT)


def _inverse(q: Term) -> Term:
    return Term(f"rotation_conjugate({_as(Quat, q)})", _QUAT)


def _slerp(q: Term, other: Term, t: Term) -> Term:
    ends = f"rotation_unit({_as(Quat, q)}), rotation_unit({_as(Quat, other)})"
    return Term(f"rotation_slerp({ends}, {t.cast_to(float)})", _QUAT)


def _aligned(q: Term, up: Term) -> Term:
    return Term(f"rotation_aligned(rotation_unit({_as(Quat, q)}), {_as(Vec3, up)})", _QUAT)


def _of_quat(template: str, gives: Type) -> Callable[[Term], Term]:
    return lambda q: Term(template.format(_as(Quat, q)), gives)


def _dot(kind: type, vector: Term, other: Term) -> Term:
    products = " + ".join(f"a[{index}] * b[{index}]" for index in range(WIDTHS[kind]))
    return Term(_with(products, a=_as(kind, vector), b=_as(kind, other)), float)


def _cross(vector: Term, other: Term) -> Term:
    parts = ", ".join(f"a[{i}] * b[{j}] - a[{j}] * b[{i}]" for i, j in ((1, 2), (2, 0), (0, 1)))
    return Term(_with(f"({parts})", a=_as(Vec3, vector), b=_as(Vec3, other)), _VEC3)


def _normalized(kind: type, vector: Term) -> Term:
    length = length_of(Term("v", floats_of(kind))).text
    scaled = _each(kind, "a[{i}] / b", a="v", b=f"({length} or 1.0)")
    return Term(_with(scaled.text, v=_as(kind, vector)), scaled.type)


def _lerp(a: Term, b: Term, t: Term) -> Term:
    kind = next((kind for kind in (kind_of(a), kind_of(b)) if kind in VECTORS), None)
    if kind is not None:
        return _each(kind, "lerp(a[{i}], b[{i}], t)", a=_as(kind, a), b=_as(kind, b), t=t.cast_to(float))
    if kind_of(a) is Quat:
        raise NotCompilable("for rotations, use `a.slerp(b, t)`")
    return Term(f"lerp({a.cast_to(float)}, {b.cast_to(float)}, {t.cast_to(float)})", float)


def _approach(value: Term, goal: Term, step: Term) -> Term:
    kind = next((kind for kind in (kind_of(value), kind_of(goal)) if kind in VECTORS), None)
    if kind is None:
        type_ = common_type(value, goal, step, least=int)
        arguments = ", ".join(term.cast_to(type_) for term in (value, goal, step))
        return Term(f"approach({arguments})" if type_ is float else f"approach_whole({arguments})", type_)
    start, end = Term("start", floats_of(kind)), Term("end", floats_of(kind))
    distance = length_of(operation(ast.Sub(), end, start))
    moved = _lerp(start, end, Term(f"share_of_way({distance.text}, step)", float))
    text = _with(moved.text, start=_as(kind, value), end=_as(kind, goal), step=step.cast_to(float))
    return Term(text, moved.type)


# Each function that takes or gives a vector or a Quat, and what translates a call of it.
GEOMETRY_FUNCTIONS: dict[Any, Callable[..., Term]] = {
    **{kind: partial(_made, kind) for kind in WIDTHS},
    Quat.euler: _euler,
    Quat.axis_angle: _axis_angle,
    Quat.looking: _looking,
    helpers.lerp: _lerp,
    helpers.approach: _approach,
}
# By class and name. Each takes the value itself first.
METHODS: dict[tuple[type | None, str], Callable[..., Term]] = {
    (Quat, "inverse"): _inverse,
    (Quat, "slerp"): _slerp,
    (Quat, "aligned"): _aligned,
    (Vec3, "cross"): _cross,
    **{(kind, "dot"): partial(_dot, kind) for kind in VECTORS},
    **{(kind, "normalized"): partial(_normalized, kind) for kind in VECTORS},
}
PROPERTIES: dict[tuple[type | None, str], Callable[[Term], Term]] = {
    (Quat, "forward"): _of_quat("rotation_rotated({}, rotation_FORWARD)", _VEC3),
    (Quat, "up"): _of_quat("rotation_rotated({}, rotation_UP)", _VEC3),
    (Quat, "right"): _of_quat("rotation_rotated({}, rotation_RIGHT)", _VEC3),
    (Quat, "yaw"): _of_quat("rotation_heading({})", float),
    (Quat, "pitch"): _of_quat("rotation_pitch_of({})", float),
    (Quat, "roll"): _of_quat("rotation_roll_of({})", float),
    **{(kind, "length"): length_of for kind in VECTORS},
}
