"""The types that a field may have, and how each lies in a column."""

from dataclasses import dataclass
from enum import Enum
from operator import index
from typing import TYPE_CHECKING, Any

from protocol import checks, colors
from protocol.vectors import Vec2, Vec3

if TYPE_CHECKING:
    from sim_proc.store.store import Store

Cells = Any  # a column as a flat memoryview, which reads and writes ten times faster than an array


@dataclass(frozen=True, slots=True)
class MaxLength:
    """Bounds a string or a tuple: `Annotated[str, MaxLength(16)]`."""

    length: int

    def __post_init__(self) -> None:
        checks.whole(self.length, "MaxLength", 1, 4096)


class Codec:
    """`write` raises TypeError or ValueError, and changes nothing, if the value does not fit."""

    expected: str
    dtype: str
    shape: tuple[int, ...] = ()

    def read(self, cells: Cells, row: int, store: "Store") -> Any:
        return cells[row]

    def write(self, cells: Cells, row: int, value: Any) -> None:
        raise NotImplementedError


class IntCodec(Codec):
    expected, dtype = "a whole number of 64 bits", "int64"

    def write(self, cells: Cells, row: int, value: Any) -> None:
        cells[row] = value


class FloatCodec(Codec):
    expected, dtype = "a number", "float64"

    def write(self, cells: Cells, row: int, value: Any) -> None:
        if value != value:
            raise ValueError
        cells[row] = value


class BoolCodec(Codec):
    expected, dtype = "True or False", "bool"

    def write(self, cells: Cells, row: int, value: Any) -> None:
        if value not in (True, False):
            raise TypeError
        cells[row] = value


class Vec2Codec(Codec):
    expected, dtype, shape = "a Vec2 of numbers", "float64", (2,)

    def read(self, cells: Cells, row: int, store: "Store") -> Vec2:
        return tuple.__new__(Vec2, (cells[2 * row], cells[2 * row + 1]))

    def write(self, cells: Cells, row: int, value: Any) -> None:
        x, y = value
        if abs(x) + abs(y) >= 0:  # neither NaN nor text
            cells[2 * row], cells[2 * row + 1] = x, y
        else:
            raise ValueError


class Vec3Codec(Codec):
    expected, dtype, shape = "a Vec3 of numbers", "float64", (3,)

    def read(self, cells: Cells, row: int, store: "Store") -> Vec3:
        at = 3 * row
        return tuple.__new__(Vec3, (cells[at], cells[at + 1], cells[at + 2]))

    def write(self, cells: Cells, row: int, value: Any) -> None:
        x, y, z = value
        if abs(x) + abs(y) + abs(z) >= 0:
            at = 3 * row
            cells[at], cells[at + 1], cells[at + 2] = x, y, z
        else:
            raise ValueError


class EnumCodec(Codec):
    """Holds a member's place in its class."""

    dtype = "int64"

    def __init__(self, kind: type[Enum]) -> None:
        self.expected = f"a {kind.__name__}"
        self._members = list(kind)

    def read(self, cells: Cells, row: int, store: "Store") -> Enum:
        member: Enum = self._members[cells[row]]
        return member

    def write(self, cells: Cells, row: int, value: Any) -> None:
        cells[row] = self._members.index(value)


class NumberedEnumCodec(EnumCodec):
    """Holds the value of an IntEnum or a Flag, so that its column compares and masks as members do."""

    def __init__(self, kind: type[Enum]) -> None:
        super().__init__(kind)
        self._kind = kind

    def read(self, cells: Cells, row: int, store: "Store") -> Enum:
        return self._kind(cells[row])

    def write(self, cells: Cells, row: int, value: Any) -> None:
        cells[row] = self._kind(value).value


class ReferenceCodec(Codec):
    """Holds an entity's id, or 0. Kinds are matched by name, since one may be defined further down."""

    dtype = "int64"

    def __init__(self, kind_names: list[str], *, optional: bool, guessed: bool) -> None:
        self.expected = f"a {' or '.join(kind_names)}{' or None' * optional}"
        if guessed:
            self.expected += " (an entity; any other type must be defined or imported above this class)"
        self._kind_names = kind_names
        self._optional = optional

    def read(self, cells: Cells, row: int, store: "Store") -> Any:
        entity = store.find(cells[row])
        if entity is None and not self._optional:
            raise ReferenceError(
                f"the {self._kind_names[0]} in this field was despawned; let the field be None"
            )
        return entity

    def write(self, cells: Cells, row: int, value: Any) -> None:
        if value is None and self._optional:
            cells[row] = 0
        elif hasattr(value, "_table") and any(
            kind.__name__ in self._kind_names for kind in type(value).__mro__
        ):
            cells[row] = value.id
        else:
            raise TypeError


class TupleCodec(Codec):
    """Holds the length, then the items, then zeros."""

    def __init__(self, item: type[int] | type[float], longest: int) -> None:
        self.expected = f"at most {longest} {'numbers' if item is float else 'whole numbers'}"
        self.dtype = "float64" if item is float else "int64"
        self.shape = (1 + longest,)

    def read(self, cells: Cells, row: int, store: "Store") -> Any:
        start = row * self.shape[0]
        return tuple(cells[start + 1 : start + 1 + int(cells[start])])

    def write(self, cells: Cells, row: int, value: Any) -> None:
        items = [item + 0.0 if self.dtype == "float64" else index(item) for item in value]
        spare = self.shape[0] - 1 - len(items)
        if spare < 0 or any(not abs(item) < 1 << 63 for item in items):
            raise ValueError
        for at, item in enumerate([len(items), *items, *[0] * spare], row * self.shape[0]):
            cells[at] = item


class TextCodec(TupleCodec):
    def __init__(self, longest: int) -> None:
        super().__init__(int, longest)
        self.expected, self.dtype = f"a string of at most {longest} characters", "int32"

    def read(self, cells: Cells, row: int, store: "Store") -> str:
        return "".join(map(chr, super().read(cells, row, store)))

    def write(self, cells: Cells, row: int, value: Any) -> None:
        if not isinstance(value, str):
            raise TypeError
        super().write(cells, row, map(ord, value))


class TintCodec(Codec):
    """Holds 0xFFRRGGBB, or 0 for None."""

    expected, dtype = "a colour or None", "uint32"

    def read(self, cells: Cells, row: int, store: "Store") -> str | None:
        return f"#{cells[row] & 0xFFFFFF:06x}" if cells[row] else None

    def write(self, cells: Cells, row: int, value: Any) -> None:
        cells[row] = 0 if value is None else int("ff" + colors.color(value, "tint")[1:], 16)
