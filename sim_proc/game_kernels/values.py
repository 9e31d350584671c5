"""The types that a kernel knows, and how Python's values become theirs."""

from math import isfinite, nan
from operator import index
from typing import Any, NamedTuple

import numpy as np

from protocol.values.vectors import Vec2, Vec3
from sim_proc.game_kernels.support import wrap
from sim_proc.maths.quaternions import Quat

NUMBERS = (bool, int, float)  # each widens to those after it
_ELEMENTS: dict[Any, type] = {np.dtype(kind): kind for kind in NUMBERS}


class ArrayType(NamedTuple):
    """The type of an array that is passed to a kernel."""

    element: type
    dimensions: int
    contiguous: bool
    writable: bool


class TupleType(NamedTuple):
    """The type of a tuple, a vector or a Quat in a kernel."""

    items: tuple["Type", ...]
    kind: type = tuple  # or Vec2, Vec3 or Quat


Type = type | ArrayType | TupleType | None


class NotCompilable(Exception):
    """Raised for something that no kernel may do. The caller that knows the line adds it."""


def to_kernel_value(value: Any) -> tuple[Any, Type]:
    """Return a Python value as a kernel takes it, and its type."""
    if type(value) is float:
        return value, float
    if isinstance(value, np.ndarray):
        element = _ELEMENTS.get(value.dtype)
        if element is None or not value.ndim or not value.flags.aligned:
            raise NotCompilable(f"an array must hold float64, int64 or bool, and this holds {value.dtype}")
        if type(value) is not np.ndarray or value.dtype.byteorder in "<>":
            # Plain Python reads it through a memoryview, which knows no subclass and no stated byte order.
            value = np.asarray(value).view(element)
        return value, ArrayType(element, value.ndim, value.flags.c_contiguous, value.flags.writeable)
    if isinstance(value, bool | np.bool_):
        return bool(value), bool
    if isinstance(value, int | np.integer):
        if not -(1 << 63) <= index(value) < 1 << 64:
            raise NotCompilable(f"{value} does not fit 64 bits")
        return wrap(index(value)), int
    if isinstance(value, float | np.floating):
        return float(value), float
    if isinstance(value, Vec2 | Vec3 | Quat):
        return tuple(map(float, value)), TupleType((float,) * len(value), type(value))
    if isinstance(value, tuple) and value and not any(isinstance(item, np.ndarray) for item in value):
        items, types = zip(*map(to_kernel_value, value), strict=True)
        return items, TupleType(types)
    raise NotCompilable(
        f"a kernel takes numbers, tuples of them, vectors, Quats and arrays, not {type(value).__name__}"
    )


def to_python_value(value: Any, type_: Type) -> Any:
    """Return a kernel's result as Python takes it, with its vectors rebuilt."""
    if not isinstance(type_, TupleType):
        return value if value == value else nan  # the bits of a NaN depend on the processor and the compiler
    items = map(to_python_value, value, type_.items)
    return tuple(items) if type_.kind is tuple else type_.kind(*items)


def widest(first: Type, second: Type) -> Type:
    """Return the narrowest type that holds both, or refuse if there is none."""
    if first == second:
        return first
    if first in NUMBERS and second in NUMBERS:
        return max(first, second, key=NUMBERS.index)
    if (
        isinstance(first, TupleType)
        and isinstance(second, TupleType)
        and len(first.items) == len(second.items)
    ):
        return TupleType(tuple(map(widest, first.items, second.items)), first.kind)
    raise NotCompilable(f"one value cannot be both {type_name(first)} and {type_name(second)}")


def type_name(type_: Type) -> str:
    """Name a type for a message, with its article."""
    if isinstance(type_, ArrayType):
        return "an array"
    if isinstance(type_, TupleType):
        return f"a {type_.kind.__name__} of {len(type_.items)}"
    if type_ is None:
        return "None"
    return "an int" if type_ is int else f"a {type_.__name__}"


def literal(value: Any) -> str:
    """Return source text for a number, or for a tuple of them."""
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))},)"
    if isinstance(value, float) and not isfinite(value):
        sign = "-" if value < 0 else ""
        return f"({sign}math.{abs(value)})"  # math.inf or math.nan
    return f"({value!r})"


def zero(type_: Type) -> Any:
    """Return the value that a variable of this type has before it is assigned."""
    if isinstance(type_, TupleType):
        return tuple(map(zero, type_.items))
    if type_ is float:
        return 0.0
    return 0 if type_ is int else False
