"""The inside of a handle, which is the object that a game holds for one row of a table.

A handle has four slots: `_table`, `_cells` (the table's columns), `_row` and `_id`. Games subclass the
kinds, so the slots have private names. Only this module and the kinds' own methods use them.

Reading and writing fields is the inner loop of most games, so the usual types take one Python call and no
more. A write that is not plainly right goes to a slower setter, which converts it or says what is wrong.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from struct import Struct
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from protocol.values.vectors import Vec3
from sim_proc.store.codecs import Cells, Codec, FloatCodec, Vec3Codec

if TYPE_CHECKING:
    from sim_proc.store.kinds import Field, Row
    from sim_proc.store.table import Table

R = TypeVar("R", bound="Row")
F = TypeVar("F", bound=Callable[..., Any])
Getter = Callable[["Row"], Any]
Setter = Callable[["Row", Any], None]

READ_ONLY = "`view` and `bot` cannot change the world; do it in a system"
_TRIPLE = Struct("3d")  # a Vec3 in a column, which takes 24 bytes
_new = tuple.__new__
_unpack = _TRIPLE.unpack_from
_pack = _TRIPLE.pack_into
_cells_of = attrgetter("_cells")


def getter(codec: Codec, index: int) -> Getter:
    """Return the method that reads a field, given its codec and the index of its column."""
    read = codec.read

    def get_number(self: "Row") -> Any:
        return self._cells[index][self._row]

    def get_vector(self: "Row") -> Vec3:
        return _new(Vec3, _unpack(self._cells[index], 24 * self._row))

    def get_any(self: "Row") -> Any:
        return read(self._cells[index], self._row, self._table.store)

    if type(codec) is Vec3Codec:
        return _with_own_code(get_vector)
    if type(codec).read is Codec.read:
        return _with_own_code(get_number)
    return _with_own_code(get_any)


def setter(field: "Field", after_write: Callable[[Any], None] | None) -> Setter:
    """Return the method that writes a field, and then calls any `after_write` with the row."""
    index = field.index
    write = field.codec.write

    def set_any(self: "Row", value: Any) -> None:
        if self._table.store.read_only:
            raise RuntimeError(f"{field.label}: {READ_ONLY}")
        try:
            write(self._cells[index], self._row, value)
        except (TypeError, ValueError, OverflowError):
            field.put(self._cells[index], self._row, value)  # which says what is wrong

    def set_float(self: "Row", value: Any) -> None:
        if type(value) is float and value == value and not self._table.store.read_only:
            self._cells[index][self._row] = value
        else:
            set_any(self, value)

    def set_vector(self: "Row", value: Any) -> None:
        try:
            x, y, z = value
            plain = x * x + y * y + z * z + 0.0 >= 0  # neither NaN, nor text, nor too large for a float
        except (TypeError, ValueError, OverflowError):
            plain = False
        if plain and not self._table.store.read_only:
            _pack(self._cells[index], 24 * self._row, x, y, z)
        else:
            set_any(self, value)

    def set_and_follow(self: "Row", value: Any) -> None:
        set_any(self, value)
        after_write(self)  # type: ignore[misc]

    if after_write is not None:
        return set_and_follow
    if type(field.codec) is Vec3Codec:
        return _with_own_code(set_vector)
    if type(field.codec) is FloatCodec:
        return _with_own_code(set_float)
    return _with_own_code(set_any)


def _with_own_code(function: F) -> F:
    """Give a function a copy of its code, and return the function.

    The interpreter specialises code for the class that it last met there. Code that the fields of all kinds
    share would meet another class on nearly every call.
    """
    function.__code__ = function.__code__.replace()
    return function


def new_handle(table: "Table[R]", cells: list[Cells], id_: int, row: int) -> R:
    """Return a handle on a row. It shares `cells` with its table, and so sees columns that move."""
    handle = object.__new__(table.kind)
    handle._table = table
    handle._cells = cells
    handle._id = id_
    handle._row = row
    return handle


def table_of(handle: R) -> "Table[R]":
    return handle._table


def id_of(handle: "Row") -> int:
    """Return the id of any row, that of a State or a Profile too."""
    return handle._id


def row_of(handle: "Row") -> int:
    """Return the index of a handle's row in its table, or -1 if it was despawned."""
    return handle._row


def stored_value(handle: "Row", name: str) -> Any:
    """Return a field of one cell as its column holds it. For a reference, that is an id."""
    return handle._cells[handle._table.fields[name].index][handle._row]


def write_unfollowed(handle: "Row", name: str, value: Any) -> None:
    """Write a field without calling what follows a write to it."""
    field = handle._table.fields[name]
    field.put(handle._cells[field.index], handle._row, value)


def living(handles: Iterable[R]) -> Iterator[R]:
    """Iterate over each handle that has not been despawned by the time that its turn comes."""
    return filter(_cells_of, handles)


def move_to_row(handle: "Row", row: int) -> None:
    handle._row = row


def shift_past_gaps(handles: Iterable["Row"], gaps: list[int]) -> None:
    """Make handles follow their rows, once the rows in the sorted list `gaps` have been taken out."""
    for handle in handles:
        handle._row -= bisect_left(gaps, handle._row)


def invalidate(handle: "Row") -> None:
    """Mark a handle as despawned, so that each use of its fields raises."""
    handle._row = -1
    handle._cells = _DespawnedCells(type(handle).__name__)


def refuse_despawned(kind_name: str) -> NoReturn:
    raise ReferenceError(f"this {kind_name} was despawned; ask `.alive` before using it")


class _DespawnedCells:
    """Takes the place of a despawned handle's cells and raises, so that live handles need no check."""

    def __init__(self, kind_name: str) -> None:
        self._kind_name = kind_name

    def __bool__(self) -> bool:
        """`living` tells by this, since the cells of a live entity are a list that is never empty."""
        return False

    def __getitem__(self, _index: int) -> NoReturn:
        refuse_despawned(self._kind_name)
