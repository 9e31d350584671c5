"""Translates calls that leave the translated function: of other kernels, and of Python, the *host*."""

import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from sim_proc.game_kernels.systems import arithmetic, machine
from sim_proc.game_kernels.systems.context import Context, Part
from sim_proc.game_kernels.systems.emitter import Assignment, text
from sim_proc.game_kernels.systems.layout import HostCall
from sim_proc.game_kernels.systems.shapes import (
    INT,
    NONE,
    Fixed,
    Internal,
    Leaf,
    Listed,
    Record,
    Scalar,
    Shape,
    StoredTuple,
    Value,
    described,
)
from sim_proc.game_kernels.values import NotCompilable
from sim_proc.step.world import World


def header_word(context: Context, offset: Leaf) -> Value:
    return Value(INT, (context.code.call(machine.word, "base", offset, may_fail=False),))


def shape_of_hint(hint: Any) -> Shape:
    """Return the shape of an engine function's annotation: a number, or a tuple of such."""
    if hint is type(None):
        return Fixed(None)
    if typing.get_origin(hint) is tuple:
        return Record(tuple, tuple(map(shape_of_hint, typing.get_args(hint))))
    if hasattr(hint, "_fields"):
        return Record(hint, tuple(map(shape_of_hint, typing.get_type_hints(hint).values())))
    assert hint in (bool, int, float), hint
    return Scalar(hint)


def argument_text(context: Context, value: Value, shape: Shape) -> str:
    """Return a value as the number or the tuple that a kernel takes."""
    value = context.present(value)
    if isinstance(shape, Record):
        context.code.require(isinstance(value.shape, Record) and len(value.items) == len(shape.items))
        items = (
            argument_text(context, item, each) for item, each in zip(value.items, shape.items, strict=True)
        )
        return f"({', '.join(items)},)"
    convert = arithmetic.as_float if shape.types == (float,) else arithmetic.as_int
    return text(value.leaf if shape == value.shape else convert(context.code, context.number(value)))


def result_of(context: Context, call: str, shape: Shape) -> Value:
    """Translate a call whose result is a number, or tuples of them."""
    names = tuple(context.code.variable() for _ in shape.types)
    if names:
        context.code.statement(f"{_pattern(shape, iter(names))} = {call}")
    else:
        context.code.block.append(Assignment((), call, False))
    return Value(shape, names)


def _pattern(shape: Shape, names: Iterator[str]) -> str:
    if isinstance(shape, Record):
        return f"({', '.join(_pattern(item, names) for item in shape.items)},)"
    return next(names)


def call_kernel(context: Context, kernel: Callable[..., Any], arguments: Sequence[Value]) -> Value:
    """Translate a call of one of the engine's kernels, by its annotations."""
    *parameters, result = map(shape_of_hint, typing.get_type_hints(kernel).values())
    texts = [argument_text(context, value, shape) for value, shape in zip(arguments, parameters, strict=True)]
    return result_of(context, context.code.call_text(kernel, *texts), result)


def call_in_python(
    context: Context,
    function: Callable[..., Any],
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
    result: Shape = NONE.shape,
) -> Value:
    """Translate a call that Python makes for the compiled code. It must be one that can be undone."""
    code, layout = context.code, context.layout
    given = [*arguments, *keywords.values()]
    for value in given:
        inner = value.shape.value if isinstance(value.shape, Fixed) else None
        if isinstance(value.shape, Listed | StoredTuple) or (
            isinstance(inner, Internal) and inner != Part(World)
        ):
            raise NotCompilable(f"{function.__name__} cannot take {described(value.shape)} in a kernel")
        if not value.leaves and not isinstance(value.shape, Fixed | Record):
            context.present(value)
    leaves = [pair for value in given for pair in zip(value.leaves, value.shape.types, strict=True)]
    offset = layout.reserve(len(leaves) + len(result.types))
    buffer = layout.buffer() if isinstance(result, Listed) else 0
    layout.host_calls.append(HostCall(function, arguments, keywords, offset, result, buffer))
    for at, (leaf, kind) in enumerate(leaves, offset):
        code.statement(f"{_word(kind, at)} = {text(leaf)}")
    code.call_for(0, machine.call_host, "base", len(layout.host_calls))
    places = enumerate(result.types, offset + len(leaves))
    return Value(
        result, tuple(code.let(_word(kind, at) + (" != 0" if kind is bool else "")) for at, kind in places)
    )


def _word(kind: type, offset: int) -> str:
    return f"{'float64' if kind is float else 'int64'}_at(base)[{offset}]"
