"""Translates what a system does with tuples, ranges, queries and lists: lengths, items and iteration."""

import ast
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from sim_proc.game_kernels import support
from sim_proc.game_kernels.systems import arithmetic, cells, machine
from sim_proc.game_kernels.systems.context import Closure, Context, Frame, Part
from sim_proc.game_kernels.systems.shapes import (
    INT,
    Fixed,
    Handle,
    Internal,
    Leaf,
    Listed,
    Record,
    StoredTuple,
    Value,
    constant,
    described,
    is_known,
    record,
)
from sim_proc.game_kernels.values import NotCompilable
from sim_proc.step.rows import Rows


@dataclass(frozen=True)
class Zipped(Internal):
    """Some sequences that are gone through together, as `zip` and `enumerate` do."""

    sequences: tuple[Value, ...]


class Cursor(NamedTuple):
    """Goes through some items. `advance` translates a step and says whether there is an `item`."""

    advance: Callable[[], Leaf]
    item: Callable[[], Value]


def is_query(value: Value) -> bool:
    return (
        isinstance(value.shape, Fixed)
        and isinstance(value.shape.value, Part)
        and value.shape.value.kind is Rows
    )


def has_length(value: Value) -> bool:
    if isinstance(value.shape, Record):
        return issubclass(value.shape.kind, tuple | list | range)
    return isinstance(value.shape, Listed | StoredTuple) or is_query(value)


def length(context: Context, value: Value) -> Value:
    code = context.code
    value = context.present(value)
    if is_known(value):
        return context.folded(len, value)
    if is_query(value):
        family = context.layout.rows_of(value.shape.value.kinds)
        return Value(INT, (code.call(machine.count_rows, "base", family, may_fail=False),))
    if not has_length(value):
        raise NotCompilable(f"{described(value.shape)} has no length, and no items that a kernel can reach")
    if not isinstance(value.shape, Record):
        return Value(INT, value.leaves[-1:])
    if value.shape.kind is range:
        return Value(INT, (code.call(support.range_length, *value.leaves),))
    return constant(len(value.shape.items))


def item(context: Context, sequence: Value, index: Value) -> Value:
    """Translate `sequence[index]`."""
    sequence, index = context.present(sequence), context.present(index)
    if is_known(sequence) and is_known(index):
        return context.folded(operator.getitem, sequence, index)
    count = length(context, sequence).leaf
    place = arithmetic.as_int(context.code, context.number(index))
    if isinstance(place, str) or isinstance(count, str):
        return _item_at(context, sequence, context.code.call(machine.position, place, count))
    context.code.require(-count <= place < count)
    return _item_at(context, sequence, place % count)


def _item_at(context: Context, sequence: Value, place: Leaf) -> Value:
    """Return the item at a place that is in range."""
    code = context.code
    shape = sequence.shape
    if is_query(sequence):
        kinds = shape.value.kinds
        return Value(
            Handle(kinds), (code.call(machine.row_at, "base", context.layout.rows_of(kinds), place),)
        )
    if isinstance(shape, Listed):
        return Value(shape.item, (code.call(machine.list_item, "base", *sequence.leaves[:2], place),))
    if isinstance(shape, StoredTuple):
        return cells.read_item(context, shape.codec, sequence.leaf, place)
    if not isinstance(shape, Record):
        raise NotCompilable(f"an index into {described(shape)} must be a constant or an enum; use a tuple")
    if shape.kind is range:
        start, _, step = sequence.leaves
        return Value(
            INT, (place if (start, step) == (0, 1) else code.let("{} + {} * {}", start, place, step),)
        )
    code.require(bool(shape.items))
    return code.select(place, sequence.items)


def unpacked(context: Context, sequence: Value, count: int | None = None) -> list[Value]:
    """Return the items of a sequence that must have `count` of them, or whose length is known."""
    sequence = context.present(sequence)
    found = length(context, sequence).leaf
    if count is None and isinstance(found, str):
        raise NotCompilable("* takes a tuple or a vector, whose length is known")
    count = int(found) if count is None else count
    context.code.require(
        context.code.let("{} == {}", found, count) if isinstance(found, str) else found == count
    )
    return [_item_at(context, sequence, place) for place in range(count)]


def cursor(context: Context, items: Value, skip_if: Callable[[Value], None]) -> Cursor:
    """Begin to go through some items. `skip_if` goes on to the next one if a value is false."""
    code = context.code
    items = context.present(items)
    inner = items.shape.value if isinstance(items.shape, Fixed) else None
    if isinstance(inner, Closure) and inner.items is not None:
        source = cursor(context, inner.items, skip_if)
        return Cursor(source.advance, lambda: _generated(context, inner, source.item(), skip_if))
    if isinstance(inner, Zipped):
        parts = [cursor(context, each, _refuse_filter) for each in inner.sequences]

        def advance_all() -> Leaf:
            more: Leaf = True
            for part in parts:
                more = arithmetic.both(code, more, part.advance())
            return more

        return Cursor(advance_all, lambda: record(tuple, [part.item() for part in parts]))
    if is_known(items) and not isinstance(items.shape, Record):
        items = context.folded(tuple, items)
    place = code.let("{}", machine.NO_ROW)
    if is_query(items):
        kinds = items.shape.value.kinds
        step = code.call_text(machine.next_row, "base", context.layout.rows_of(kinds), place)
        return Cursor(
            lambda: _advanced(context, place, step, "{} >= 0"),
            lambda: Value(Handle(kinds), (code.let(place),)),
        )
    count = length(context, items).leaf
    return Cursor(
        lambda: _advanced(context, place, f"{place} + 1", "{} < {}", count),
        lambda: _item_at(context, items, code.let(place)),
    )


def _advanced(context: Context, place: str, step: str, test: str, *leaves: Leaf) -> Leaf:
    context.code.statement(f"{place} = {step}")
    return context.code.let(test, place, *leaves)


def _refuse_filter(_condition: Value) -> None:
    raise NotCompilable("zip and enumerate cannot take a generator that has an `if`; make it a list")


def _generated(
    context: Context, generator: Closure, source: Value, skip_if: Callable[[Value], None]
) -> Value:
    """Return a generator's item for one item of its source."""
    node = generator.node
    assert not isinstance(node, ast.Lambda)
    frame = Frame(generator.frame.function, dict(generator.frame.variables))
    (clause,) = node.generators
    with context.entering(frame):
        context.assign(clause.target, source)
    for condition in clause.ifs:
        with context.entering(frame):
            passes = context.evaluate(condition)
        skip_if(passes)
    with context.entering(frame):
        return context.evaluate(node.elt)


def listed(context: Context, items: Value) -> Value:
    """Translate `list(items)` for entities or ints. Each place that makes a list has one buffer."""
    code = context.code
    buffer = context.layout.buffer()
    filling = code.call(machine.begin_list, "base", buffer)
    count = code.let("0")
    shapes = [INT]

    def append(value: Value) -> None:
        value = context.present(value)
        if not (isinstance(value.shape, Handle) or value.shape == INT):
            raise NotCompilable(
                f"a list in a kernel holds entities or ints, and not {described(value.shape)}"
            )
        shapes.append(value.shape)
        code.statement(f"{count} = {code.call_text(machine.append, 'base', buffer, count, value.leaf)}")

    context.repeat(items, append)
    return Value(Listed(shapes[-1]), (buffer, filling, code.let(count)))
