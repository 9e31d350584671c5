"""Translates reading and writing the cells of one value, as each codec lays them out."""

from math import prod
from typing import Any

import numpy as np

from protocol.values.vectors import Vec2, Vec3
from sim_proc.game_kernels.systems import arithmetic, machine
from sim_proc.game_kernels.systems.context import Context
from sim_proc.game_kernels.systems.emitter import text
from sim_proc.game_kernels.systems.shapes import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    Bits,
    Choice,
    Fixed,
    Handle,
    Leaf,
    Maybe,
    Record,
    StoredTuple,
    Unusable,
    Value,
    constant,
    is_known,
    record,
)
from sim_proc.maths.quaternions import Quat, checked_rotation
from sim_proc.store import codecs
from sim_proc.store.codecs import Codec
from sim_proc.store.containers import FixedTupleCodec, OptionalCodec, SequenceCodec

MOST_CELLS = 64  # that compiled code writes for one value
_VECTORS: dict[type, type] = {codecs.Vec2Codec: Vec2, codecs.Vec3Codec: Vec3, codecs.QuatCodec: Quat}
_NUMBERS = {"float64": codecs.FloatCodec(), "int64": codecs.IntCodec()}


class Cells:
    """The cells at an address, from the one at `first` on."""

    def __init__(self, context: Context, dtype: str, address: Leaf, first: int = 0) -> None:
        self.context = context
        self.dtype = dtype
        self.address = address
        self.first = first

    def after(self, cells: int) -> "Cells":
        return Cells(self.context, self.dtype, self.address, self.first + cells)

    def _cell(self, index: int) -> str:
        return f"{self.dtype.replace('bool', 'uint8')}_at({text(self.address)})[{self.first + index}]"

    def get(self, index: int = 0, template: str = "{}") -> str:
        return self.context.code.let(template, self._cell(index))

    def put(self, *leaves: Leaf) -> None:
        for index, leaf in enumerate(leaves):
            self.context.code.statement(f"{self._cell(index)} = {text(leaf)}")


def size_of(codec: Codec) -> int:
    """Return the bytes of one value."""
    return prod(codec.shape) * np.dtype(codec.dtype).itemsize


def is_variable_length(codec: Codec) -> bool:
    return isinstance(codec, SequenceCodec) or type(codec) is codecs.TupleCodec


def read(codec: Codec, cells: Cells) -> Value:
    context = cells.context
    code = context.code
    if type(codec) in _VECTORS:
        return record(_VECTORS[type(codec)], [Value(FLOAT, (cells.get(at),)) for at in range(codec.shape[0])])
    if isinstance(codec, codecs.FloatCodec | codecs.IntCodec):
        return Value(FLOAT if codec.dtype == "float64" else INT, (cells.get(),))
    if isinstance(codec, codecs.BoolCodec):
        return Value(BOOL, (cells.get(0, "{} != 0"),))
    if isinstance(codec, codecs.EnumCodec):
        return _read_member(codec, cells)
    if isinstance(codec, codecs.ReferenceCodec):
        return entity_with_id(
            context, cells.get(), frozenset(filter(codec.takes, context.layout.kinds)), codec.optional
        )
    if isinstance(codec, OptionalCodec):
        return context.branch(cells.get(0, "{} != 0"), lambda: read(codec.item, cells.after(1)), lambda: NONE)
    if isinstance(codec, FixedTupleCodec):
        width = prod(codec.item.shape)
        return record(
            tuple, [read(codec.item, cells.after(place * width)) for place in range(codec.shape[0])]
        )
    item = codec.item or _NUMBERS.get(codec.dtype)
    if is_variable_length(codec) and item is not None:
        count = cells.get(0, "wrap({})")
        code.require(code.let("0 <= {} <= {}", count, (codec.shape[0] - 1) // prod(item.shape)))
        items = code.let("{} + {}", cells.address, np.dtype(codec.dtype).itemsize)
        return Value(StoredTuple(item), (items, count))
    return Value(
        Unusable(f"a kernel cannot read a field that holds {codec.expected}; keep a number or an enum")
    )


def read_item(context: Context, codec: Codec, items: Leaf, place: Leaf) -> Value:
    """Return an item of a stored tuple."""
    address = context.code.let("{} + {} * {}", items, place, size_of(codec))
    return read(codec, Cells(context, codec.dtype, address))


def entity_with_id(context: Context, id_: Leaf, kinds: frozenset[type], may_be_gone: bool) -> Value:
    code = context.code
    handle = code.call(machine.find, "base", context.layout.rows_of(kinds), id_)
    entity = Value(Maybe(Handle(kinds)), (code.let("{} >= 0", handle), handle))
    return entity if may_be_gone else context.present(entity)


def _read_member(codec: codecs.EnumCodec, cells: Cells) -> Value:
    code = cells.context.code
    enum: Any = codec.enum
    cell = cells.get()
    if isinstance(codec, codecs.FlagCodec):
        return Value(Bits(enum), (cell,))
    members = list(enum)
    if isinstance(codec, codecs.NumberedEnumCodec):
        places = (f"({cell} == {member.value}) * {place + 1}" for place, member in enumerate(members))
        cell = code.let(f"{' + '.join(places)} - 1")
    code.require(code.let("0 <= {} < {}", cell, len(members)))
    return Value(Choice(tuple(map(Fixed, members))), (cell,)) if len(members) > 1 else constant(members[0])


def can_write(codec: Codec, value: Value) -> bool:
    """Return whether compiled code can store such a value by itself. Python stores any other for it."""
    if isinstance(value.shape, Maybe):
        return can_write(codec, value.inner)
    if prod(codec.shape) > MOST_CELLS:
        return False
    if is_known(value) and not isinstance(codec, codecs.ReferenceCodec):
        return True
    if isinstance(codec, OptionalCodec):
        return can_write(codec.item, value)
    if isinstance(codec, FixedTupleCodec):
        is_tuple = isinstance(value.shape, Record) and len(value.items) == codec.shape[0]
        return is_tuple and all(can_write(codec.item, item) for item in value.items)
    if isinstance(codec, codecs.FlagCodec):
        return bool(value.shape == Bits(codec.enum))  # type: ignore[arg-type]
    if isinstance(codec, codecs.BoolCodec):
        return bool(value.shape == BOOL)
    return type(codec) in (*_VECTORS, codecs.FloatCodec, codecs.IntCodec, codecs.ReferenceCodec)


def write(codec: Codec, cells: Cells, value: Value) -> None:
    context = cells.context
    code = context.code

    def written(value: Value) -> Value:
        write(codec, cells, value)
        return NONE

    if isinstance(value.shape, Maybe):
        context.branch(value.leaf, lambda: written(value.inner), lambda: written(NONE))
    elif is_known(value):
        cells.put(*context.folded(lambda known: _encoded(codec, known), value).leaves)
    elif isinstance(codec, OptionalCodec):
        cells.put(1)
        write(codec.item, cells.after(1), value)
    elif isinstance(codec, FixedTupleCodec):
        for place, item in enumerate(value.items):
            write(codec.item, cells.after(place * prod(codec.item.shape)), item)
    elif isinstance(codec, codecs.ReferenceCodec):
        code.require(isinstance(value.shape, Handle))
        fitting = frozenset(filter(codec.takes, value.shape.kinds))
        if fitting != value.shape.kinds:
            code.require(code.call(machine.is_among, "base", context.layout.column(fitting), value.leaf))
        cells.put(code.call(machine.id_of, "base", value.leaf))
    elif codec.dtype == "float64":
        parts = floats_in(context, codec, value)
        code.require(code.let(" & ".join(f"({text(part)} == {text(part)})" for part in parts)))
        cells.put(*parts)
    elif isinstance(codec, codecs.IntCodec):
        cells.put(arithmetic.as_int(code, context.number(value)))
    else:
        cells.put(code.whole(value))


def floats_in(context: Context, codec: Codec, value: Value) -> list[Leaf]:
    """Return the cells of a float, a vector or a Quat."""
    value = context.present(value)
    if isinstance(codec, codecs.QuatCodec):
        value = context.call(checked_rotation, value, constant(""))
    if codec.shape and not (isinstance(value.shape, Record) and len(value.items) == codec.shape[0]):
        context.code.fall_back()
    return [
        arithmetic.as_float(context.code, context.number(part))
        for part in (value.items if codec.shape else [value])
    ]


def _encoded(codec: Codec, value: object) -> tuple[Any, ...]:
    cells = np.zeros(prod(codec.shape), codec.dtype)
    codec.write(cells.data, 0, value)
    return tuple(cells.tolist())
