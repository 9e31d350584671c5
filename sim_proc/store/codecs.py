"""Codecs: one for each type that a field may have, which says how its values are laid out in a column.

The codecs that are made of another, such as that of a tuple of vectors, are in `containers.py`.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from itertools import islice
from operator import index
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from protocol.values import checks, colors
from protocol.values.vectors import Vec2, Vec3, advice_for_vec3
from sim_proc.maths.quaternions import Quat, checked_rotation

if TYPE_CHECKING:
    from sim_proc.store.store import Store

Cells = Any  # a column as a flat memoryview, which reads and writes ten times faster than an array
Stored = NDArray[Any]  # a column from a save, as rows of cells
Members = dict[str, int]  # an enum's names, and what stands for each in a cell
KindOf = Callable[[int], type | None]  # by an entity's id


@dataclass(frozen=True, slots=True)
class MaxLength:
    """The most characters or items that a string or tuple field holds, from 1 to 4,096.

    Such a field needs one, as in `name: Annotated[str, MaxLength(16)]`, because each row has a fixed size.
    """

    length: int

    def __post_init__(self) -> None:
        checks.whole(self.length, "MaxLength", 1, 4096)


class Codec:
    """Converts between the values of one type and the cells of a column."""

    expected: str  # what an error calls a value that fits
    holds: str  # the type's name in a save
    dtype: str
    shape: tuple[int, ...] = ()  # of one row
    cosmetic = (
        False  # whether it changes only the picture, so that no game can read it and no digest holds it
    )
    has_invalid_cells = False  # whether its cells can hold numbers that stand for no value
    enum: type[Enum] | None = None  # whose members it holds, if it holds any
    item: "Codec | None" = None  # of what it holds, if it is a container

    @property
    def members(self) -> Members:
        """The names of an enum's members with their cells. It is empty for any other type."""
        return {}

    def cells_of(self, column: NDArray[Any]) -> Cells:
        """Return the view of a column through which single values are read and written."""
        return column.reshape(-1).data

    def encoded(self, column: NDArray[Any]) -> memoryview:
        """Return a contiguous column as digests and images hold it. The result may share its memory."""
        return column.data

    def read(self, cells: Cells, row: int, store: "Store") -> Any:
        return cells[row]

    def read_detached(self, cells: Cells, row: int, store: "Store") -> Any:
        """Return a value that means the same outside its world. That is the id in place of an entity."""
        return self.read(cells, row, store)

    def write(self, cells: Cells, row: int, value: Any) -> None:
        """Store a value. If it does not fit, change nothing and raise TypeError or ValueError."""
        raise NotImplementedError

    def advice_for(self, value: Any) -> str:
        """Return what follows the refusal of a value, if there is more to say."""
        return ""

    def adopt(self, stored: Stored, members: Members, kind_of: KindOf) -> Stored:
        """Return a saved column as this field lays it out. A ValueError says what is wrong with a value."""
        return stored

    def problem_in(self, column: Stored) -> str | None:
        """Say what is wrong, if a cell that the game wrote through a column stands for no value."""
        return None

    def problem_among(self, items: Stored) -> str | None:
        """Do as `problem_in` for the items of containers, whose indices are not the numbers of rows."""
        return self.problem_in(items)


class IntCodec(Codec):
    """Stores an int in 64 bits."""

    expected = "a whole number of 64 bits"
    holds = "int"
    dtype = "int64"

    def write(self, cells: Cells, row: int, value: Any) -> None:
        cells[row] = value

    def advice_for(self, value: Any) -> str:
        return "; declare the field as a float, or use `round`" if isinstance(value, float) else ""


class CosmeticIntCodec(IntCodec):
    """Stores an int that is saved and rolled back, and left out of the digest."""

    cosmetic = True


class FloatCodec(Codec):
    """Stores a float in 64 bits, and refuses NaN."""

    expected = "a number"
    holds = "float"
    dtype = "float64"

    def write(self, cells: Cells, row: int, value: Any) -> None:
        if value != value:
            raise ValueError
        cells[row] = value


class BoolCodec(Codec):
    """Stores a bool in one byte."""

    expected = "True or False"
    holds = "bool"
    dtype = "bool"

    def write(self, cells: Cells, row: int, value: Any) -> None:
        if value not in (True, False):
            raise TypeError
        cells[row] = value

    def adopt(self, stored: Stored, members: Members, kind_of: KindOf) -> Stored:
        return stored.view(np.uint8).astype(bool)


class Vec2Codec(Codec):
    """Stores a Vec2 as two floats, and refuses NaN."""

    expected = "a Vec2 of numbers"
    holds = "Vec2"
    dtype = "float64"
    shape = (2,)

    def read(self, cells: Cells, row: int, store: "Store") -> Vec2:
        return tuple.__new__(Vec2, (cells[2 * row], cells[2 * row + 1]))

    def write(self, cells: Cells, row: int, value: Any) -> None:
        x, y = value
        if abs(x) + abs(y) >= 0:  # neither NaN nor text
            cells[2 * row], cells[2 * row + 1] = x, y
        else:
            raise ValueError


class Vec3Codec(Codec):
    """Stores a Vec3 as three floats, and refuses NaN."""

    expected = "a Vec3 of numbers"
    holds = "Vec3"
    dtype = "float64"
    shape = (3,)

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

    def advice_for(self, value: Any) -> str:
        return advice_for_vec3(value)


class QuatCodec(Codec):
    """Stores a Quat as four floats, scaled to length 1. It refuses one that is zero or NaN."""

    expected = "a Quat that is neither zero nor NaN"
    holds = "Quat"
    dtype = "float64"
    shape = (4,)
    has_invalid_cells = True

    def read(self, cells: Cells, row: int, store: "Store") -> Quat:
        return tuple.__new__(Quat, cells[4 * row : 4 * row + 4])

    def write(self, cells: Cells, row: int, value: Any) -> None:
        at = 4 * row
        cells[at], cells[at + 1], cells[at + 2], cells[at + 3] = checked_rotation(value, "")

    def advice_for(self, value: Any) -> str:
        return "" if isinstance(value, Quat) else "; make one of angles with tc.Quat.euler(yaw, pitch, roll)"

    def adopt(self, stored: Stored, members: Members, kind_of: KindOf) -> Stored:
        if stored.shape[1] != 4 or self.problem_in(stored):
            raise ValueError("is no rotation")
        return stored

    def problem_in(self, column: Stored) -> str | None:
        row = self._first_wrong(column)
        if row is None:
            return None
        return f"holds {tuple(column[row].tolist())} in row {row}, which is no rotation"

    def problem_among(self, items: Stored) -> str | None:
        at = self._first_wrong(items)
        return None if at is None else f"holds {tuple(items[at].tolist())}, which is no rotation"

    def _first_wrong(self, rows: Stored) -> int | None:
        with np.errstate(all="ignore"):
            squares = np.einsum("ij,ij->i", rows, rows)
        wrong = np.flatnonzero(~((squares > 1e-200) & (squares < 1e200)))
        return int(wrong[0]) if len(wrong) else None


class EnumCodec(Codec):
    """Stores a member of an Enum as its index in the class."""

    holds = "Enum"
    dtype = "int64"
    has_invalid_cells = True

    def __init__(self, kind: type[Enum]) -> None:
        self.expected = f"a {kind.__name__}"
        self.enum = self._kind = kind
        self._members = list(kind)

    @property
    def members(self) -> Members:
        return {name: self._members.index(member) for name, member in self._kind.__members__.items()}

    def read(self, cells: Cells, row: int, store: "Store") -> Enum:
        member: Enum = self._members[cells[row]]
        return member

    def write(self, cells: Cells, row: int, value: Any) -> None:
        cells[row] = self._members.index(value)

    def adopt(self, stored: Stored, members: Members, kind_of: KindOf) -> Stored:
        """Match saved members by name, since members may have been added or moved."""
        cells, places = np.unique(stored, return_inverse=True)
        renumbered = [self.renumbered(cell, members) for cell in cells.tolist()]
        return np.array(renumbered, np.int64)[places].reshape(stored.shape)

    def problem_in(self, column: Stored) -> str | None:
        for cell in np.unique(column).tolist():
            if not self._is_member(cell):
                known = ", ".join(f"{number} for {name}" for name, number in islice(self.members.items(), 8))
                return f"holds {cell}, which is no {self._kind.__name__}; write {known}"
        return None

    def _is_member(self, cell: int) -> bool:
        return 0 <= cell < len(self._members)

    def renumbered(self, cell: int, before: Members) -> int:
        """Return the cell that stands for the member which `cell` stood for among the members `before`."""
        names = [name for name, old in before.items() if old == cell]
        current = self.members
        for name in names:
            if name in current:
                return current[name]
        raise ValueError(f"is {names[0] if names else cell}, which is no member of it")


class NumberedEnumCodec(EnumCodec):
    """Stores the value of an IntEnum or a Flag, so that its column compares and masks as members do."""

    @property
    def members(self) -> Members:
        values = {name: member.value for name, member in self._kind.__members__.items()}
        return {name: value for name, value in values.items() if -(1 << 63) <= value < 1 << 63}

    def read(self, cells: Cells, row: int, store: "Store") -> Enum:
        return self._kind(cells[row])

    def write(self, cells: Cells, row: int, value: Any) -> None:
        cells[row] = self._kind(value).value

    def _is_member(self, cell: int) -> bool:
        try:
            self._kind(cell)
        except ValueError:
            return False
        return True


class FlagCodec(NumberedEnumCodec):
    """Stores a Flag as its bits, and matches a saved one bit by bit."""

    holds = "Flag"

    def renumbered(self, cell: int, before: Members) -> int:
        if before == self.members:  # an IntFlag may hold bits that have no name
            return int(self._kind(cell).value)
        renumbered = 0
        for bit in (1 << place for place in range(64) if cell >> place & 1):
            renumbered |= super().renumbered(bit, before)
        return renumbered


class ReferenceCodec(Codec):
    """Stores an entity as its id, and None as 0.

    Kinds are matched by name, since an annotation may name one that is defined further down.
    """

    holds = "entity"
    dtype = "int64"

    def __init__(self, kind_names: list[str], *, optional: bool, guessed: bool) -> None:
        self.expected = f"a {' or '.join(kind_names)}"
        if optional:
            self.expected += " or None"
        if guessed:
            self.expected += " (an entity; any other type must be defined or imported above this class)"
        self.kind_names = kind_names
        self.optional = optional

    def read(self, cells: Cells, row: int, store: "Store") -> Any:
        entity = store.find(cells[row])
        if entity is None and not self.optional:
            raise ReferenceError(
                f"the {self.kind_names[0]} in this field was despawned; let the field be None"
            )
        return entity

    def read_detached(self, cells: Cells, row: int, store: "Store") -> int | None:
        return int(cells[row]) or None

    def write(self, cells: Cells, row: int, value: Any) -> None:
        if value is None and self.optional:
            cells[row] = 0
        elif hasattr(value, "_table") and self.takes(type(value)):
            cells[row] = value.id
        else:
            raise TypeError

    def adopt(self, stored: Stored, members: Members, kind_of: KindOf) -> Stored:
        for id_ in np.unique(stored).tolist():
            if id_ == 0 and not self.optional:
                raise ValueError("is None")
            kind = kind_of(id_)
            if kind is not None and not self.takes(kind):
                raise ValueError(f"is a {kind.__name__}")
        return stored

    def takes(self, kind: type) -> bool:
        """Return whether the field can refer to an entity of this kind."""
        return any(base.__name__ in self.kind_names for base in kind.__mro__)


class TupleCodec(Codec):
    """Stores a tuple of numbers as its length, then its items, then zeros."""

    has_invalid_cells = True

    def __init__(self, item: type[int] | type[float], longest: int) -> None:
        self.expected = f"at most {longest} {'numbers' if item is float else 'whole numbers'}"
        self.holds = f"tuple[{item.__name__}, ...]"
        self.dtype = "float64" if item is float else "int64"
        self.shape = (1 + longest,)

    def read(self, cells: Cells, row: int, store: "Store") -> Any:
        start = row * self.shape[0]
        length = cells[start]
        if not -1 < length < self.shape[0]:  # or it would read into other rows
            raise ValueError(f"a row {self._bad_length(length)}")
        return tuple(cells[start + 1 : start + 1 + int(length)])

    def write(self, cells: Cells, row: int, value: Any) -> None:
        items = [item + 0.0 if self.dtype == "float64" else index(item) for item in value]
        spare = self.shape[0] - 1 - len(items)
        if spare < 0 or any(not abs(item) < 1 << 63 for item in items):
            raise ValueError
        padding = [0] * spare
        for at, item in enumerate([len(items), *items, *padding], row * self.shape[0]):
            cells[at] = item

    def adopt(self, stored: Stored, members: Members, kind_of: KindOf) -> Stored:
        lengths = stored[:, 0]
        width = self.shape[0]
        if not np.isin(lengths, range(stored.shape[1])).all():
            raise ValueError("has an impossible length")
        if lengths.max() >= width:
            raise ValueError(f"has {lengths.max():.0f}")
        missing = max(0, width - stored.shape[1])
        return np.pad(stored[:, :width], ((0, 0), (0, missing)))

    def problem_in(self, column: Stored) -> str | None:
        lengths = column[:, 0]
        wrong = lengths[(lengths < 0) | (lengths >= self.shape[0]) | (lengths != np.floor(lengths))]
        return self._bad_length(wrong[0].item()) if len(wrong) else None

    def _bad_length(self, length: float) -> str:
        return f"has the length {length}; the first cell of a row is its length, and the items are `[:, 1:]`"


class TextCodec(TupleCodec):
    """Stores a string as a tuple of its code points."""

    def __init__(self, longest: int) -> None:
        super().__init__(int, longest)
        self.expected = f"a string of at most {longest} characters"
        self.holds = "str"
        self.dtype = "int32"

    def read(self, cells: Cells, row: int, store: "Store") -> str:
        return "".join(map(chr, super().read(cells, row, store)))

    def write(self, cells: Cells, row: int, value: Any) -> None:
        if not isinstance(value, str):
            raise TypeError
        super().write(cells, row, map(ord, value))

    def adopt(self, stored: Stored, members: Members, kind_of: KindOf) -> Stored:
        if stored.min() < 0 or stored.max() > sys.maxunicode:
            raise ValueError("is not text")
        return super().adopt(stored, members, kind_of)

    def problem_in(self, column: Stored) -> str | None:
        if column[:, 1:].min() < 0 or column[:, 1:].max() > sys.maxunicode:
            return "holds a number that is no character; assign a string to each row's field"
        return super().problem_in(column)


class CosmeticTextCodec(TextCodec):
    """Stores a string that is saved and rolled back, and left out of the digest."""

    cosmetic = True


class TintCodec(Codec):
    """Stores a colour as 0xAARRGGBB, and None as 0. So the least alpha is 1."""

    expected = "a colour or None"
    holds = "colour"
    dtype = "uint32"

    def read(self, cells: Cells, row: int, store: "Store") -> str | None:
        if not cells[row]:
            return None
        alpha = cells[row] >> 24
        return f"#{cells[row] & 0xFFFFFF:06x}" + ("" if alpha == 0xFF else f"{alpha:02x}")

    def write(self, cells: Cells, row: int, value: Any) -> None:
        cells[row] = 0 if value is None else colors.as_argb(colors.color_with_alpha(value, "tint"))
