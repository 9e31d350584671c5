"""What a system may call besides its author's own functions, and how each of those is translated.

A function of the engine's that is not listed here is translated from its own source, if that can be done.
"""

import math
import typing
from collections.abc import Callable
from functools import partial
from typing import Any

from protocol.values import checks
from protocol.values.leniency import LENIENT
from protocol.values.vectors import Vec2, Vec3
from sim_proc.game_kernels import support
from sim_proc.game_kernels.systems import arithmetic, attributes, machine, models, operators, sequences
from sim_proc.game_kernels.systems.context import Advice, Context, Iterated, Part
from sim_proc.game_kernels.systems.shapes import (
    BOOL,
    FLOAT,
    INT,
    MIXED,
    NONE,
    Fixed,
    Record,
    Value,
    constant,
    described,
    fixed,
    is_known,
    rebuilt,
    record,
)
from sim_proc.game_kernels.values import NotCompilable
from sim_proc.maths import blending, elementary, functions, helpers
from sim_proc.maths.quaternions import checked_rotation
from sim_proc.maths.rng import noise
from sim_proc.store.handles import table_of, write_unfollowed
from sim_proc.store.table import Table

Translate = Callable[..., Value]  # takes the context, and then the values of the call's arguments
_ZERO = constant(0)


def known(value: Value, what: str) -> Any:
    """Return the Python object of a value that must be a constant."""
    if not is_known(value) or any(isinstance(leaf, str) for leaf in value.leaves):
        raise Advice(f"in a kernel, {what} must be a constant")
    return rebuilt(value.shape, iter(value.leaves))


def like(function: Callable[..., Any]) -> Translate:
    """Translate a call as one of another function."""
    return lambda context, *arguments, **keywords: context.call(function, *arguments, **keywords)


def _float(context: Context, value: Value) -> Value:
    if isinstance(value.shape, Fixed) and is_known(value):
        return context.folded(float, value)
    return Value(FLOAT, (arithmetic.as_float(context.code, context.number(value)),))


def _to_int(kernel: Callable[[float], int], context: Context, value: Value) -> Value:
    number = context.number(value)
    if number.shape in (FLOAT, MIXED):
        return Value(INT, (context.code.call(kernel, number.leaf),))
    return Value(INT, (context.code.whole(number),))


def _of_float(template: str, gives: Any, context: Context, value: Value) -> Value:
    return Value(gives, (context.code.let(template, _float(context, value).leaf),))


def _extreme(is_least: bool, context: Context, first: Value, *others: Value, **keywords: Value) -> Value:
    if keywords or not others:
        items = record(tuple, [first, *others]) if others else first
        return context.call(models.extreme, items, constant(is_least), **keywords)
    for other in others:
        first = context.call(models.better, first, other, constant(is_least))
    return first


def _range(context: Context, first: Value, *others: Value) -> Value:
    bounds = [
        Value(INT, (arithmetic.as_int(context.code, context.number(each)),)) for each in (first, *others)
    ]
    if not others:
        bounds.insert(0, constant(0))
    return record(range, [*bounds, constant(1)][:3])


def _enumerate(context: Context, items: Value, start: Value = _ZERO) -> Value:
    return fixed(
        Iterated((_range(context, start, constant(1 << 62)), items), context.loop_depth, gives_tuples=True)
    )


def _zip(context: Context, *items: Value, strict: Value = _ZERO) -> Value:
    if known(strict, "`strict`"):
        raise NotCompilable("zip cannot be strict in a kernel; compare the lengths first")
    if any(map(sequences.iterator_in, items)):
        raise NotCompilable("zip cannot take an iterator in a kernel; make it a list")
    return fixed(Iterated(items, context.loop_depth, gives_tuples=True))


def _next(context: Context, items: Value, *default: Value) -> Value:
    if not sequences.iterator_in(items):
        raise NotCompilable("in a kernel, next takes a generator, or iter(...) of a sequence")
    return context.call(models.first, items, *default)


def _get(context: Context, mapping: Value, key: Value, default: Value = NONE) -> Value:
    if all(map(is_known, (mapping, key, default))):
        return context.folded(dict.get, mapping, key, default)
    return context.call(models.looked_up, context.folded(dict.items, mapping), key, default)


def _new_tuple(context: Context, kind: Value, items: Value) -> Value:
    return record(known(kind, "a class"), sequences.unpacked(context, items))


def _isinstance(context: Context, value: Value, classes: Value) -> Value:
    return operators.boolean(operators.is_instance(context, value, known(classes, "the class of isinstance")))


def _type(context: Context, value: Value) -> Value:
    shape = context.present(value).shape
    if not isinstance(shape, Record):
        raise NotCompilable(f"a kernel cannot ask for the type of {described(shape)}; use isinstance")
    return fixed(shape.kind)


def _noise(context: Context, *keys: Value) -> Value:
    bits: Any = 0
    for key in keys:
        bits = context.code.call(
            support.mix_round, bits, arithmetic.as_int(context.code, context.number(key))
        )
    return Value(FLOAT, (context.code.call(support.fraction, bits),))


def _write_unfollowed(context: Context, row: Value, name: Value, value: Value) -> Value:
    attributes.put(context, row, known(name, "a field's name"), value, is_followed=False)
    return NONE


def _refuse(_context: Context, advice: Value) -> Value:
    raise Advice(known(advice, "advice"))


def refusing(advice: str) -> Translate:
    return lambda context, *_arguments, **_keywords: _refuse(context, constant(advice))


_ELEMENTARY = "sin", "cos", "tan", "asin", "acos", "exp", "log", "atan2"
LIBRARY: dict[Any, Translate] = {
    len: sequences.length,
    abs: lambda context, value: arithmetic.magnitude(context.code, context.number(value)),
    bool: lambda context, value: operators.boolean(operators.truth(context, value)),
    float: _float,
    **dict.fromkeys((int, math.trunc), partial(_to_int, support.truncated)),
    math.floor: partial(_to_int, support.floor),
    math.ceil: partial(_to_int, support.ceil),
    round: partial(_to_int, support.rounded),
    min: partial(_extreme, True),
    max: partial(_extreme, False),
    range: _range,
    enumerate: _enumerate,
    zip: _zip,
    list: sequences.listed,
    tuple.__new__: _new_tuple,
    isinstance: _isinstance,
    type: _type,
    typing.cast: lambda _context, _kind, value: value,
    any: like(models.any_of),
    all: like(models.all_of),
    sum: like(models.total),
    next: _next,
    iter: lambda context, items: fixed(Iterated((items,), context.loop_depth)),
    dict.get: _get,
    tuple: lambda context, items: record(
        tuple, sequences.unpacked(context, sequences.listed(context, items) if is_known(items) else items)
    ),
    list.append: refusing("a kernel cannot change a list; make it with a comprehension"),
    print: refusing("a kernel cannot print; take @tc.kernel off while you look for a fault"),
    sorted: refusing("a kernel cannot sort; use min or max with a key"),
    math.sqrt: like(support.sqrt),
    math.fabs: partial(_of_float, "abs({})", FLOAT),
    math.radians: like(models.radians),
    math.degrees: like(models.degrees),
    **{
        test: partial(_of_float, f"math.{test.__name__}({{}})", BOOL)
        for test in (math.isfinite, math.isinf, math.isnan)
    },
    **{
        getattr(math, name): refusing(f"math.{name} differs between machines; use tc.{name}")
        for name in (*_ELEMENTARY, "atan", "pow")
    },
    **{getattr(functions, name): like(getattr(elementary, name)) for name in _ELEMENTARY},
    functions.pow: like(elementary.power),
    functions.length: lambda context, vector: attributes.get(context, vector, "length"),
    helpers.lerp: like(models.lerp),
    helpers.clamp: like(models.clamp),
    helpers.approach: like(models.approach),
    helpers.wrap_angle: like(blending.wrap_angle),
    noise: _noise,
    **dict.fromkeys((Vec2.__bool__, Vec3.__bool__), like(models.is_nonzero)),
    # What only the engine's own methods and the models call.
    checks.number: like(models.number),
    checks.vector: like(models.vector),
    checked_rotation: like(models.rotation),
    type(LENIENT).get: lambda _context, _variable: constant(False),  # the oldest rules run as plain Python
    table_of: lambda _context, row: fixed(Part(Table, row.shape.kinds)),
    write_unfollowed: _write_unfollowed,
    models.refuse: _refuse,
    models.present: Context.present,
    models.random_below: lambda context, count: Value(
        INT, (context.code.call(machine.random_below, "base", count.leaf),)
    ),
}
