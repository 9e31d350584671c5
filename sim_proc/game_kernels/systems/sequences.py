"""Translates what a system does with tuples, ranges, queries and lists: lengths, items and iteration."""

import ast
import operator
from collections.abc import Callable, Collection, Sized
from enum import EnumType
from typing import Any, NamedTuple

from sim_proc.game_kernels import support
from sim_proc.game_kernels.systems import arithmetic, cells, machine, models
from sim_proc.game_kernels.systems.context import Advice, Closure, Context, Iterated, Part
from sim_proc.game_kernels.systems.shapes import (
    INT,
    Fixed,
    Handle,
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
    if is_known(value) and not (isinstance(value.shape, Fixed) and not isinstance(value.shape.value, Sized)):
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
    if isinstance(sequence.shape, Fixed) and isinstance(sequence.shape.value, dict):
        return context.call(models.looked_up, context.folded(dict.items, sequence), index)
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
        raise NotCompilable(
            f"{described(shape)} can take only a constant index here; use a tuple of up to 1,000 items"
        )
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
        raise NotCompilable("this takes a tuple or a vector, whose length is known; for a query, make a list")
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
    if isinstance(inner, Iterated):
        return _cursor_of_iterator(context, inner, skip_if)
    if is_known(items) and not isinstance(items.shape, Record):
        items = context.folded(_items_of, items)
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


def _items_of(collection: Any) -> tuple[Any, ...]:
    """Return the items of a constant. An iterator has none, since taking them would change it."""
    return tuple(collection) if isinstance(collection, Collection | EnumType) else collection


def _cursor_of_iterator(context: Context, iterator: Iterated, skip_if: Callable[[Value], None]) -> Cursor:
    if iterator.is_used or iterator.loops != context.loop_depth:
        raise Advice("a kernel can use an iterator only once; make it again where it is used, or make a list")
    iterator.is_used = True
    parts = [
        cursor(context, each, _refuse_filter if iterator.gives_tuples else skip_if)
        for each in iterator.sequences
    ]
    if (generator := iterator.generator) is not None:
        return Cursor(parts[0].advance, lambda: _generated(context, generator, parts[0].item(), skip_if))

    def advance_all() -> Leaf:
        more: Leaf = True
        for part in parts:
            more = arithmetic.both(context.code, more, part.advance())
        return more

    return (
        Cursor(advance_all, lambda: record(tuple, [part.item() for part in parts]))
        if iterator.gives_tuples
        else parts[0]
    )


def iterator_in(value: Value) -> Iterated | None:
    return (
        value.shape.value
        if isinstance(value.shape, Fixed) and isinstance(value.shape.value, Iterated)
        else None
    )


def _advanced(context: Context, place: str, step: str, test: str, *leaves: Leaf) -> Leaf:
    context.code.statement(f"{place} = {step}")
    return context.code.let(test, place, *leaves)


def _refuse_filter(_condition: Value) -> None:
    raise NotCompilable("enumerate cannot take a generator that has an `if`; make it a list")


def _generated(
    context: Context, generator: Closure, source: Value, skip_if: Callable[[Value], None]
) -> Value:
    """Return a generator's item for one item of its source."""
    node = generator.node
    assert not isinstance(node, ast.Lambda)
    frame = context.frame_of(generator, {})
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
    if is_known(items):
        return context.folded(_items_of, items)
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
