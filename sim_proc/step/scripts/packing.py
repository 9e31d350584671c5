"""Converts the values of a script's variables to their stored forms and back, and refuses all others."""

import sys
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, Flag
from functools import reduce
from operator import or_
from types import NoneType, TracebackType
from typing import Any

import numpy as np

from protocol.values.vectors import Vec2, Vec3
from sim_proc.maths.quaternions import Quat
from sim_proc.step.entities import Entity
from sim_proc.step.events import Event
from sim_proc.step.scripts import packed
from sim_proc.step.scripts.control import Jump, Loop
from sim_proc.step.scripts.directory import Directory, Names
from sim_proc.step.scripts.limits import MAX_ITEMS, MAX_LOOP_ITEMS, MAX_NESTING
from sim_proc.step.scripts.packed import Value, Variable, Variables
from sim_proc.step.scripts.script import LOOP_PREFIX, Script
from sim_proc.store.handles import id_of, invalidate, new_handle
from sim_proc.store.kinds import BUILT_IN, Kind, Row
from sim_proc.store.store import Store
from sim_proc.store.table import SERIAL_BITS, SERIAL_MASK

STORABLE = "a number, a bool, a string, a vector, a Quat, an enum, an entity, None, or a tuple of those"
MAX_TRACEBACKS = 64
_ADVICE: dict[type, str] = {
    list: "make it a tuple",
    set: "make it a sorted tuple",
    dict: "make it a tuple of pairs",
}


class Unstorable(ValueError):
    """A value cannot be stored, or a stored form stands for none. The message says what it is."""

    variable = ""  # the one that holds it


class Packer:
    """Packs and unpacks the values of one world."""

    def __init__(self, world: object, store: Store, directory: Directory) -> None:
        self._store = store
        self._directory = directory
        self._tracebacks: dict[str, TracebackType | None] = {}  # only for the report of a held error
        self._nesting = 0
        self._room = 0  # the items that the outermost tuple may still have
        self._as_they_are: set[type] = {NoneType, bool, type(world)}  # types of which each value can be kept
        packed_world = packed.PackedWorld()
        self._packers: dict[type, Callable[[Any], Any]] = {
            NoneType: lambda _: None,
            bool: bool,
            int: _whole,
            float: _number,
            str: _text,
            type(world): lambda _: packed_world,
            Vec2: lambda vector: packed.PackedVec2(*map(_number, vector)),
            Vec3: lambda vector: packed.PackedVec3(*map(_number, vector)),
            Quat: lambda q: packed.PackedQuat((_number(q[0]), _number(q[1]), _number(q[2]), _number(q[3]))),
            tuple: lambda items: packed.PackedTuple(self._pack_items(items, MAX_ITEMS)),
            Event: self._pack_event,
            Kind: lambda kind: packed.PackedKind(_name_in(directory.kinds, kind)),
        }
        self._unpackers: dict[type, Callable[[Any], Any]] = {
            str: sys.intern,
            float: lambda number: number * 1,
            int: lambda number: number * 1,
            packed.PackedWorld: lambda _: world,
            packed.PackedText: lambda form: form.encoded.decode(errors="surrogatepass"),
            packed.PackedVec2: lambda form: Vec2(form.x, form.y),
            packed.PackedVec3: lambda form: Vec3(form.x, form.y, form.z),
            packed.PackedQuat: lambda form: tuple.__new__(Quat, form.parts),
            packed.PackedRow: self._unpack_row,
            packed.PackedKind: lambda form: _named_in(directory.kinds, form.name),
            packed.PackedMember: self._unpack_member,
            packed.PackedTuple: lambda form: tuple(map(self.unpack, form.items)),
            packed.PackedEvent: self._unpack_event,
            packed.PackedRange: lambda form: Loop(range(form.start, form.stop, form.step), False, True),
            packed.PackedLoop: lambda form: Loop(
                tuple(map(self.unpack, form.items)), form.skips_despawned, True
            ),
            packed.PackedJump: lambda form: Jump(form.kind, self.unpack(form.value)),
            packed.PackedError: self._unpack_error,
        }

    def pack(self, value: object) -> Value:
        """Return the stored form of a value that a field could hold. Raises Unstorable."""
        packer = self._packers.get(type(value)) or self._packer_for(type(value))
        form: Value = packer(value)
        return form

    def unpack(self, form: Variable) -> Any:
        unpacker = self._unpackers.get(type(form))
        return form if unpacker is None else unpacker(form)

    def keep(self, script: Script, values: dict[str, Any]) -> None:
        """Make each of a script's variables what packing and unpacking would make it. Raises Unstorable.

        A number becomes a new object, so that not even `is` can tell whether the frame was decoded.
        """
        as_they_are = self._as_they_are
        for name, value in values.items():
            kind = type(value)
            if kind in as_they_are:
                continue
            if (kind is int and value.bit_length() < 64) or (kind is float and value == value):
                values[name] = value * 1
            elif not (kind is Loop and value.was_unpacked):
                values[name] = self.unpack(self._pack_variable(script, name, value))

    def pack_variables(self, script: Script, place: int, values: Mapping[str, Any]) -> Variables:
        """Return those of a script's variables that are live at a place and have a value."""
        live = script.places[place].live
        return {name: self._pack_variable(script, name, values[name]) for name in live if name in values}

    def unpack_variables(self, forms: Variables) -> dict[str, Any]:
        return {name: self.unpack(form) for name, form in forms.items()}

    def _pack_variable(self, script: Script, name: str, value: object) -> Variable:
        """Pack any value, or what only a loop, a handler or a `finally` holds."""
        try:
            if type(value) is Loop and name.startswith(LOOP_PREFIX):
                return self._pack_loop(value)
            if not (isinstance(value, BaseException) and name in script.error_variables):
                return self.pack(value)
            if isinstance(value, Jump):
                return packed.PackedJump(value.kind, self.pack(value.value))
            return self._pack_error(value)
        except Unstorable as error:
            error.variable = name
            raise

    def _pack_loop(self, loop: Loop) -> packed.PackedRange | packed.PackedLoop:
        left = loop.remaining
        if isinstance(left, range):
            return packed.PackedRange(_whole(left.start), _whole(left.stop), _whole(left.step))
        return packed.PackedLoop(self._pack_items(left, MAX_LOOP_ITEMS), loop.skips_despawned)

    def _packer_for(self, kind: type) -> Callable[[Any], Any]:
        """Choose the packer for a type that is met for the first time."""
        if issubclass(kind, Row) and not _is_the_engines_own(kind):
            self._packers[kind] = lambda row: packed.PackedRow(id_of(row))
            self._as_they_are.add(kind)
        elif issubclass(kind, Enum):
            self._packers[kind] = self._pack_member
        elif issubclass(kind, np.bool_ | np.integer | np.float32 | np.float64):
            self._packers[kind] = lambda number: self.pack(number.item())
        else:
            advice = _ADVICE.get(kind, "keep the parts of it that you need, or make it again after the await")
            raise Unstorable(f"a {kind.__name__}; {advice}. A script can keep {STORABLE}")
        return self._packers[kind]

    def _pack_items(self, items: Sequence[object], most: int) -> tuple[Value, ...]:
        if self._nesting == MAX_NESTING:
            raise Unstorable(f"tuples within tuples, more than {MAX_NESTING} deep")
        self._room = (self._room if self._nesting else MAX_LOOP_ITEMS) - len(items)
        if len(items) > most:
            raise Unstorable(f"{len(items):,} items; the limit is {most:,}")
        if self._room < 0:
            raise Unstorable(f"more than {MAX_LOOP_ITEMS:,} items in all")
        self._nesting += 1
        try:
            return tuple(map(self.pack, items))
        finally:
            self._nesting -= 1

    def _unpack_row(self, form: packed.PackedRow) -> Row:
        """Return the one handle on a row, so that `is` tells the same whenever a frame was decoded."""
        store = self._store
        assert store.despawned is not None
        row: Row | None = store.find(form.id)
        if row is None and (row := store.despawned.get(form.id)) is None:
            table = store.table_with_tag(form.id >> SERIAL_BITS)
            if table is None or not 0 < form.id & SERIAL_MASK <= table.spawned:
                raise Unstorable("an entity that this world has never had")
            row = store.despawned[form.id] = new_handle(table, [], form.id, 0)
            invalidate(row)
        return row

    def _pack_member(self, member: Enum) -> packed.PackedMember:
        enum = _name_in(self._directory.classes, type(member))
        if not isinstance(member, Flag):
            return packed.PackedMember(enum, (member.name,), 0)
        parts = [part for part in type(member) if part in member]
        unnamed = member.value & ~sum(part.value for part in parts)
        return packed.PackedMember(enum, tuple(str(part.name) for part in parts), _whole(unnamed))

    def _unpack_member(self, form: packed.PackedMember) -> Enum:
        enum = _named_in(self._directory.classes, form.enum)
        if not issubclass(enum, Enum) or any(name not in enum.__members__ for name in form.names):
            raise Unstorable(f"{'|'.join(form.names)}, which is no member of {form.enum}")
        members = [enum[name] for name in form.names]
        if issubclass(enum, Flag):
            return enum(reduce(or_, (member.value for member in members), form.unnamed_bits))
        return members[0]

    def _pack_event(self, event: Event[Any]) -> packed.PackedEvent:
        source = packed.PackedRow(event.source.id)
        who, entity = (
            None if each is None else packed.PackedRow(each.id) for each in (event.who, event.entity)
        )
        return packed.PackedEvent(event.what, source, who, event.stop, entity)

    def _unpack_event(self, form: packed.PackedEvent) -> Event[Any]:
        source, who, entity = map(self.unpack, (form.source, form.who, form.entity))
        return Event(form.what, source, who, form.stop, entity)

    def _pack_error(self, error: BaseException) -> packed.PackedError:
        """Pack an exception. One that cannot be kept is raised at once, since it says more than a refusal."""
        try:
            name = _name_in(self._directory.classes, type(error))
            attributes = {key: self.pack(value) for key, value in vars(error).items()}
            form = packed.PackedError(name, self._pack_items(error.args, MAX_ITEMS), attributes)
            self._unpack_error(form)
        except Unstorable as cause:
            raise Unstorable(f"the error {error!r}, which has {cause}") from error
        if len(self._tracebacks) >= MAX_TRACEBACKS:
            self._tracebacks.clear()
        self._tracebacks[repr(form)] = error.__traceback__
        return form

    def _unpack_error(self, form: packed.PackedError) -> BaseException:
        """Make an exception without calling its constructor, which is the game's code."""
        kind = _named_in(self._directory.classes, form.name)
        built_in = next(base for base in kind.__mro__ if base.__module__ == "builtins")
        if not issubclass(built_in, Exception) or issubclass(built_in, BaseExceptionGroup):
            raise Unstorable(f"the class {form.name}, which cannot be made again")
        error: Exception = built_in.__new__(kind)
        error.args = tuple(map(self.unpack, form.arguments))
        vars(error).update((key, self.unpack(value)) for key, value in form.attributes.items())
        return error.with_traceback(self._tracebacks.get(repr(form)))


def _is_the_engines_own(kind: type[Row]) -> bool:
    """Return whether a kind holds the engine's private state, so that no game can have one of its rows."""
    return kind.__name__.startswith(BUILT_IN) and not issubclass(kind, Entity) and kind.__name__ != "tc.Task"


def _whole(value: int) -> int:
    if -(1 << 63) <= value < 1 << 63:
        return value
    raise Unstorable("a whole number of more than 64 bits")


def _number(value: float) -> float:
    if value != value:
        raise Unstorable("NaN")
    return float(value)


def _text(value: str) -> str | packed.PackedText:
    if len(value) > MAX_ITEMS:
        raise Unstorable(f"a string of {len(value):,} characters; the limit is {MAX_ITEMS:,}")
    if not value.isascii() and any("\ud800" <= char <= "\udfff" for char in value):
        return packed.PackedText(value.encode(errors="surrogatepass"))
    return value


def _name_in(names: Names[type], kind: type) -> str:
    if kind not in names.names:
        raise Unstorable(f"the class {kind.__name__}, which no save could find; name it at the top of a file")
    return names.names[kind]


def _named_in(names: Names[type], name: str) -> type:
    if name not in names.things:
        raise Unstorable(f"the class {name}, which the game does not have")
    return names.things[name]
