"""What the translation knows of a value: its *shape*, and the *leaves* that hold its numbers.

A leaf is a constant, or the name of a variable in the translated code.
"""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Flag
from typing import Any, NamedTuple

import numpy as np

from sim_proc.game_kernels.values import NotCompilable
from sim_proc.store.kinds import Row

Leaf = bool | int | float | str
MAX_ITEMS = 1000  # of a constant tuple or list


class Internal:
    """The base of the objects that exist only during the translation, such as a bound method or a query."""


class Shape:
    """The base of the shapes."""

    @property
    def types(self) -> tuple[type, ...]:
        """The type of each leaf."""
        return (int,)


@dataclass(frozen=True)
class Scalar(Shape):
    """A bool, an int of 64 bits, or a float."""

    type: type

    @property
    def types(self) -> tuple[Any, ...]:
        return (self.type,)


@dataclass(frozen=True)
class Mixed(Shape):
    """A number that is an int on some paths and a float on others: its value, and whether it is an int.

    The two differ in more than type, since `-0` is 0 and `-0.0` is not.
    """

    @property
    def types(self) -> tuple[type, ...]:
        return float, bool


@dataclass(frozen=True)
class Record(Shape):
    """A tuple, a vector, or any other class of a fixed number of items."""

    kind: type
    items: tuple[Shape, ...]

    @property
    def types(self) -> tuple[type, ...]:
        return tuple(each for item in self.items for each in item.types)

    @property
    def names(self) -> tuple[str, ...]:
        if dataclasses.is_dataclass(self.kind):
            return tuple(field.name for field in dataclasses.fields(self.kind))
        return getattr(self.kind, "_fields", ())


@dataclass(frozen=True)
class Handle(Shape):
    """A row of one of these kinds. Its leaf has its table's slot above its index in that table."""

    kinds: frozenset[type]


@dataclass(frozen=True)
class Maybe(Shape):
    """A value that may be `absent`, which is None or UNBOUND. Its first leaf says whether it is present."""

    inner: Shape
    absent: object = None

    @property
    def types(self) -> tuple[type, ...]:
        return bool, *self.inner.types


class Fixed(Shape):
    """An object that is known during the translation, such as a kind, a function or a string."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Fixed) or type(self.value) is not type(other.value):
            return False
        return self.value is other.value or (
            isinstance(self.value, str | Internal) and self.value == other.value
        )

    def __hash__(self) -> int:
        return hash(type(self.value))

    @property
    def types(self) -> tuple[type, ...]:
        return ()


@dataclass(frozen=True)
class Choice(Shape):
    """One of several known objects, such as the members of an enum. Its leaf is an index."""

    options: tuple[Fixed, ...]


@dataclass(frozen=True)
class Bits(Shape):
    """Any combination of the members of a Flag."""

    kind: type[Flag]


@dataclass(frozen=True)
class Listed(Shape):
    """A list of entities or of ints, in a buffer: its offset, how often it was filled, and a length."""

    item: Shape

    @property
    def types(self) -> tuple[type, ...]:
        return int, int, int


@dataclass(frozen=True)
class StoredTuple(Shape):
    """A field that holds a tuple of any length. Its leaves are the address of its items, and their number."""

    codec: Any  # of an item

    @property
    def types(self) -> tuple[type, ...]:
        return int, int


@dataclass(frozen=True)
class SeatInput(Shape):
    """A seat's input. Its leaf is the offset of the seat's words."""


@dataclass(frozen=True)
class Unusable(Shape):
    """A value that cannot be compiled. It is refused only if it is used."""

    reason: str

    @property
    def types(self) -> tuple[type, ...]:
        return ()


class Value(NamedTuple):
    shape: Any
    leaves: tuple[Leaf, ...] = ()

    @property
    def leaf(self) -> Leaf:
        return self.leaves[0]

    @property
    def items(self) -> list["Value"]:
        """The items of a record."""
        leaves = iter(self.leaves)
        return [Value(item, tuple(next(leaves) for _ in item.types)) for item in self.shape.items]

    @property
    def inner(self) -> "Value":
        """The value of a `Maybe`, if it is present."""
        return Value(self.shape.inner, self.leaves[1:])


BOOL, INT, FLOAT, MIXED = Scalar(bool), Scalar(int), Scalar(float), Mixed()
UNBOUND = Internal()  # what a variable holds before it is assigned
NONE = Value(Fixed(None))


def fixed(value: object) -> Value:
    return Value(Fixed(value))


def record(kind: type, items: list[Value]) -> Value:
    leaves = tuple(leaf for item in items for leaf in item.leaves)
    return Value(Record(kind, tuple(item.shape for item in items)), leaves)


def constant(value: Any) -> Value:
    """Return the value that stands for a Python object."""
    kind = type(value)
    if kind in (bool, float) or (kind is int and -(1 << 63) <= value < 1 << 63):
        return Value(Scalar(kind), (value,))
    if kind is np.float64:
        return constant(float(value))
    if isinstance(value, Row):
        return Value(Unusable("this entity is held outside the world; keep it in a field of a tc.State"))
    if isinstance(value, Flag):
        return Value(Bits(kind), (value.value,))
    if (isinstance(value, tuple) or kind is list) and len(value) <= MAX_ITEMS:
        return record(kind, list(map(constant, value)))
    if kind is range:
        return record(range, list(map(constant, (value.start, value.stop, value.step))))
    return fixed(value)


def is_known(value: Value) -> bool:
    """Return whether a value is a constant, or a choice among constants."""
    if isinstance(value.shape, Record):
        return all(is_known(item) and not isinstance(item.shape, Choice) for item in value.items)
    if isinstance(value.shape, Fixed | Choice):
        return not any(isinstance(each.value, Internal) for each in options_of(value.shape))
    return isinstance(value.shape, Scalar | Bits) and not isinstance(value.leaf, str)


def options_of(shape: Fixed | Choice) -> tuple[Fixed, ...]:
    return shape.options if isinstance(shape, Choice) else (shape,)


def rebuilt(shape: Shape, leaves: Iterator[Any], row_at: Any = None) -> Any:
    """Return the Python object that some constant leaves stand for. `row_at` gives a handle's row."""
    match shape:
        case Fixed():
            return shape.value
        case Scalar(kind):
            return kind(next(leaves))
        case Mixed():
            number, is_int = next(leaves), next(leaves)
            return int(number) if is_int else number
        case Choice(options):
            return options[next(leaves)].value
        case Bits(kind):
            return kind(next(leaves))
        case Handle():
            return row_at(next(leaves))
        case Maybe(inner):
            is_present, rest = next(leaves), [next(leaves) for _ in inner.types]
            return rebuilt(inner, iter(rest), row_at) if is_present else None
        case Record(kind, items):
            parts = [rebuilt(item, leaves, row_at) for item in items]
            return kind(parts) if kind in (tuple, list) else kind(*parts)
    raise NotCompilable(f"{described(shape)} cannot be passed on")


def unify(a: Shape, b: Shape) -> Shape:
    """Return the narrowest shape that holds the values of both."""
    if a == b or isinstance(a, Unusable):
        return a
    for absent in (UNBOUND, None):
        inner = [each for shape in (a, b) if (each := _without(shape, absent)) is not None]
        if inner != [a, b]:
            joined = unify(inner[0], inner[-1])
            return joined if isinstance(joined, Unusable) else Maybe(joined, absent)
    match a, b:
        case _, Unusable():
            return b
        case Scalar() | Mixed(), Scalar() | Mixed():
            return INT if {a, b} == {BOOL, INT} else MIXED
        case Record(), Record() if a.kind is b.kind and len(a.items) == len(b.items):
            return Record(a.kind, tuple(map(unify, a.items, b.items)))
        case Handle(), Handle():
            return Handle(a.kinds | b.kinds)
        case Listed(), Listed() if type(a.item) is type(b.item):
            return Listed(unify(a.item, b.item))
        case Fixed() | Choice(), Fixed() | Choice():
            return Choice(tuple(dict.fromkeys(options_of(a) + options_of(b))))
    return Unusable(f"this is {described(a)} on one path and {described(b)} on another; give it one type")


def _without(shape: Shape, absent: object) -> Shape | None:
    if isinstance(shape, Maybe) and shape.absent is absent:
        return shape.inner
    return None if shape == Fixed(absent) else shape


def described(shape: Shape) -> str:
    """Name a shape for a message, with its article."""
    match shape:
        case Scalar() | Mixed():
            return "a bool" if shape == BOOL else "a number"
        case Record(kind, items) if kind in (tuple, list):
            return f"a {kind.__name__} of {len(items)}"
        case Record(kind) | Bits(kind):
            return f"a {kind.__name__}"
        case Handle(kinds):
            return f"a {min(kinds, key=lambda kind: len(kind.__mro__)).__name__}" if kinds else "an entity"
        case Maybe(inner):
            return described(inner)
        case Choice(options):
            return described(options[0])
        case Fixed() if not isinstance(shape.value, Internal):
            return "None" if shape.value is None else f"a {type(shape.value).__name__}"
        case Listed() | StoredTuple():
            return "a list" if isinstance(shape, Listed) else "a tuple"
    return "an input" if isinstance(shape, SeatInput) else "a query, an iterator or a function"
