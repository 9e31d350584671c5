"""Translates reading and assigning attributes: fields, methods, properties and constants.

A row may be of several kinds, which may each define a name in their own way. The code then branches by kind.
"""

from collections.abc import Callable
from functools import partial
from inspect import getattr_static
from types import FunctionType, MethodType, ModuleType
from typing import Any

from protocol.values.vectors import Vec3
from sim_proc.game_kernels.systems import cells, hosting, machine, models
from sim_proc.game_kernels.systems.cells import Cells
from sim_proc.game_kernels.systems.context import Advice, Bound, Context, Part
from sim_proc.game_kernels.systems.layout import Kinds
from sim_proc.game_kernels.systems.shapes import (
    FLOAT,
    INT,
    NONE,
    Bits,
    Choice,
    Fixed,
    Handle,
    Record,
    SeatInput,
    Value,
    constant,
    described,
    fixed,
    is_known,
    record,
)
from sim_proc.game_kernels.values import NotCompilable
from sim_proc.step.bodies.shaped import Shaped
from sim_proc.step.characters import Character
from sim_proc.step.inputs import PointerAction, TextAction
from sim_proc.step.movers import Mover
from sim_proc.step.pointers import Pointer
from sim_proc.store import codecs
from sim_proc.store.advice import Constant
from sim_proc.store.containers import SequenceCodec
from sim_proc.store.handles import write_unfollowed
from sim_proc.store.kinds import Field, after_writes_of
from sim_proc.store.store import Store
from sim_proc.store.table import Table

# The fields that decide where a ray meets an entity, with the bases of the kinds for which they do.
_COLLIDING: dict[str, Any] = {
    **dict.fromkeys(("pos", "solid", "crouched"), (Character, Mover, Shaped)),
    **dict.fromkeys(("yaw", "scale", "size", "rotation", "stretch"), (Mover, Shaped)),
}
_MISSING = object()


def get(context: Context, owner: Value, name: str) -> Value:
    if owner == NONE:
        context.code.fall_back()
    owner = context.present(owner)
    shape = owner.shape
    if isinstance(shape, Handle):
        if name == "_table":
            return fixed(Part(Table, shape.kinds))
        return _by_kind(context, owner, name, partial(_of_row, context, name))
    if isinstance(shape, SeatInput):
        return _of_input(context, owner, name)
    if isinstance(shape, Record) and name in shape.names:
        return owner.items[shape.names.index(name)]
    if isinstance(shape, Record | Bits):
        is_value = isinstance(shape, Bits) and name == "value"
        return Value(INT, owner.leaves) if is_value else of_class(context, shape.kind, name, owner)
    if isinstance(shape, Fixed) and isinstance(shape.value, Part):
        return _of_part(context, owner, name)
    if isinstance(shape, Choice) and is_known(owner):
        options = [partial(_of_constant, context, option.value, name) for option in shape.options]
        return context.either_of(owner, options)
    if isinstance(shape, Fixed) and is_known(owner):
        return _of_constant(context, shape.value, name)
    raise NotCompilable(f"{described(shape)} has no .{name} in a kernel")


def of_class(context: Context, kind: type, name: str, owner: Value) -> Value:
    """Return a method, a property or a constant of a class, for one of its instances."""
    found = getattr_static(kind, name, _MISSING)
    if found is _MISSING:
        raise NotCompilable(f"a {kind.__name__} has no .{name}")
    return _member(context, found, kind, name, owner)


def _member(context: Context, found: Any, kind: type, name: str, owner: Value) -> Value:
    if isinstance(found, FunctionType) and not kind.__module__.startswith("sim_proc."):
        context.assume(kind, name, partial(getattr, kind, name))
    if isinstance(found, property):
        return context.call(found.fget, owner)
    if isinstance(found, classmethod):
        return fixed(Bound(found.__func__, fixed(kind)))
    if callable(found) and not isinstance(found, staticmethod | type):
        return fixed(Bound(found, owner))
    return context.assume(kind, name, partial(getattr, kind, name))


def _of_constant(context: Context, owner: Any, name: str) -> Value:
    if not hasattr(owner, name):
        raise NotCompilable(f"{getattr(owner, '__name__', type(owner).__name__)} has no .{name}")
    found = getattr(owner, name)
    if isinstance(found, MethodType):
        return fixed(Bound(found.__func__, constant(found.__self__)))
    if getattr(found, "__self__", None) is owner and not isinstance(owner, ModuleType | type):
        return fixed(Bound(getattr(type(owner), name), constant(owner)))
    is_library = isinstance(owner, ModuleType) and owner.__name__ in ("tercet", "math")
    return constant(found) if is_library else context.assume(owner, name, partial(getattr, owner, name))


def _of_part(context: Context, owner: Value, name: str) -> Value:
    """Return an attribute of the world or of a query, or one that the engine's own methods read."""
    kind = owner.shape.value.kind
    if (kind, name) in ((Table, "store"), (Table, "changes")):
        return fixed(Part(Store)) if name == "store" else constant(0)
    if kind is Store and name in ("tick", "tick_rate"):
        return hosting.header_word(context, machine.TICK if name == "tick" else machine.TICK_RATE)
    return of_class(context, kind, name, owner)


def _of_input(context: Context, seat: Value, name: str) -> Value:
    inputs = context.layout.inputs
    if name not in inputs.actions:
        return of_class(context, inputs.kind, name, seat)
    action = inputs.actions[name]
    if isinstance(action, TextAction):
        raise NotCompilable("a kernel cannot read typed text; do that in a system without @tc.kernel")
    first = sum(each.width for each in list(inputs.actions.values())[: list(inputs.actions).index(name)])
    offsets = (context.code.let("{} + {}", seat.leaf, first + place) for place in range(action.width))
    words = [hosting.header_word(context, offset) for offset in offsets]
    arguments = fixed(action), record(tuple, words)
    if isinstance(action, PointerAction):
        return hosting.call_in_python(
            context, PointerAction.decode, arguments, {}, hosting.shape_of_hint(Pointer)
        )
    return context.call(type(action).decode, *arguments)


def _definition(kind: type, name: str, *, for_writing: bool) -> object:
    """Return what a name is to a kind, in a form that is equal for kinds whose code would be the same."""
    found = getattr_static(kind, name, _MISSING)
    if isinstance(found, Field):
        codec = found.codec
        hook = after_writes_of(kind).get(name) if for_writing else None
        return type(codec), codec.shape, codec.expected, (codec.item or codec).enum, hook
    if isinstance(found, Constant):
        return type(value := getattr(kind, name)), repr(value) if isinstance(
            value, int | float | tuple
        ) else id(value)
    is_defined = any(name in vars(base) for base in kind.__mro__[:-2])  # the last two have only advice
    return (id(found), kind if isinstance(found, classmethod) else None) if is_defined else _MISSING


def _by_kind(
    context: Context,
    row: Value,
    name: str,
    translate: Callable[[Value, Any], Value],
    *,
    for_writing: bool = False,
) -> Value:
    """Translate something once for each group of kinds that define a name alike. The others fall back."""
    groups: dict[object, list[type]] = {}
    for kind in context.layout.kinds:
        if kind in row.shape.kinds:
            groups.setdefault(_definition(kind, name, for_writing=for_writing), []).append(kind)
    lacking = groups.pop(_MISSING, None)
    if not groups:
        context.code.require(bool(row.shape.kinds))
        raise NotCompilable(f"{described(row.shape)} has no .{name}")

    def from_group(remaining: list[list[type]]) -> Value:
        if not remaining:
            context.code.fall_back()
        kinds: Kinds = frozenset(remaining[0])
        this = partial(translate, Value(Handle(kinds), row.leaves), remaining[0][0])
        if len(remaining) == 1 and not lacking:
            return this()
        is_it = context.code.call(machine.is_among, "base", context.layout.column(kinds), row.leaf)
        return context.branch(is_it, this, partial(from_group, remaining[1:]))

    return from_group(list(groups.values()))


def _of_row(context: Context, name: str, row: Value, kind: Any) -> Value:
    code = context.code
    found = getattr_static(kind, name)
    if not isinstance(found, Field):
        return _member(context, None if isinstance(found, Constant) else found, kind, name, row)
    codec = found.codec
    column = context.layout.column(name)
    if isinstance(codec, codecs.FloatCodec):
        return Value(FLOAT, (code.call(machine.get_float, "base", column, row.leaf, may_fail=False),))
    if isinstance(codec, codecs.Vec3Codec):
        parts = code.call_for(3, machine.get_vec3, "base", column, row.leaf, may_fail=False)
        return Value(Record(Vec3, (FLOAT,) * 3), parts)
    value = cells.read(codec, _cells_of(context, row, found))
    item = codec.item
    if isinstance(codec, SequenceCodec) and isinstance(item, codecs.ReferenceCodec) and not item.optional:
        gone_too = codecs.ReferenceCodec(item.kind_names, optional=True, guessed=False)
        return context.call(models.without_none, Value(type(value.shape)(gone_too), value.leaves))
    return value


def _cells_of(context: Context, row: Value, field: Field) -> Cells:
    column = context.layout.column(field.name)
    size = cells.size_of(field.codec)
    address = context.code.call(machine.cell_address, "base", column, row.leaf, size, may_fail=False)
    return Cells(context, field.codec.dtype, address)


def put(context: Context, owner: Value, name: str, value: Value, *, is_followed: bool = True) -> None:
    """Translate `owner.name = value`. `is_followed` says whether the kind's `after_writes_of` acts on it."""
    owner = context.present(owner)
    shape = owner.shape
    if isinstance(shape, Handle):
        _by_kind(context, owner, name, partial(_to_row, context, name, value, is_followed), for_writing=True)
    elif (
        isinstance(shape, Fixed)
        and isinstance(shape.value, Part)
        and (shape.value.kind, name) == (Table, "changes")
    ):
        context.layout.touched |= shape.value.kinds
    else:
        raise NotCompilable(f"a kernel can assign only fields, and this is .{name} of {described(shape)}")


def _to_row(context: Context, name: str, value: Value, is_followed: bool, row: Value, kind: Any) -> Value:
    code, layout = context.code, context.layout
    field = getattr_static(kind, name)
    if isinstance(field, property) and not isinstance(field, Field) and isinstance(field.fset, FunctionType):
        return context.call(field.fset, row, value)
    if not isinstance(field, Field):
        raise NotCompilable(f"{kind.__name__}.{name} is no field; declare it with a type")
    codec = field.codec
    if cells.is_variable_length(codec):
        raise Advice(
            f"a kernel cannot assign {field.label}, a tuple of any length; use one of a fixed length"
        )
    layout.written.setdefault(name, set()).update(row.shape.kinds)
    if type(codec) in (codecs.FloatCodec, codecs.Vec3Codec):
        kernel = machine.put_vec3 if codec.shape else machine.put_float
        code.call_for(
            0, kernel, "base", layout.column(name), row.leaf, *cells.floats_in(context, codec, value)
        )
    elif cells.can_write(codec, value):
        cells.write(codec, _cells_of(context, row, field), value)
    else:
        hosting.call_in_python(context, write_unfollowed, [row, constant(name), value], {})
    if colliders := row.shape.kinds & layout.family(_COLLIDING.get(name, ())):
        code.call_for(0, machine.note_move, "base", layout.column(colliders), row.leaf)
    if is_followed and (follow := after_writes_of(kind).get(name)):
        context.call(follow, row)
    return NONE
