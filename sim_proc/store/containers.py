"""The codecs that are made of another codec: tuples of any item, and values that may be None.

    tuple[T, ...]    [length, the cells of each item, zeros]
    tuple[T, T]      [the cells of each item]
    T | None         [1, the cells of the value], or zeros

A container's cells have the type of its item's.
"""

from collections.abc import Iterable, Mapping, Set
from itertools import islice
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from sim_proc.store.codecs import BoolCodec, Cells, Codec, KindOf, Members, ReferenceCodec, Stored

if TYPE_CHECKING:
    from sim_proc.store.store import Store


class _Container(Codec):
    """The base of the codecs whose rows hold the cells of some items."""

    item: Codec

    def __init__(self, item: Codec) -> None:
        self.item = item
        self.dtype = item.dtype
        self._width = prod(item.shape)  # cells of one item

    @property
    def members(self) -> Members:
        return self.item.members

    def _encoded(self, values: Iterable[Any], room: int) -> tuple[int, Cells]:
        """Return how many values there are, and their cells with zeros for the rest of `room` items."""
        if isinstance(values, str | bytes | Set | Mapping):  # a set has no order that a replay could repeat
            raise TypeError
        items = list(islice(values, room + 1))
        if len(items) > room:
            raise ValueError
        cells = np.zeros(room * self._width, self.dtype).data
        for place, value in enumerate(items):
            self.item.write(cells, place, value)
        return len(items), cells

    def _problem_in_items(self, cells: Stored) -> str | None:
        if not (self.item.has_invalid_cells and cells.size):
            return None
        return self.item.problem_among(cells.reshape(-1, *self.item.shape))

    def advice_for(self, value: Any) -> str:
        return "; a set has no fixed order, so sort it" if isinstance(value, Set) else ""


class _WideBoolCodec(BoolCodec):
    """Stores a bool as 0 or 1, in a cell that is wide enough for a tuple's length too."""

    dtype = "int16"
    has_invalid_cells = True

    def read(self, cells: Cells, row: int, store: "Store") -> bool:
        return bool(cells[row])

    def write(self, cells: Cells, row: int, value: Any) -> None:
        if value not in (True, False):
            raise TypeError
        cells[row] = int(value)

    def adopt(self, stored: Stored, members: Members, kind_of: KindOf) -> Stored:
        if self.problem_in(stored):
            raise ValueError("is neither True nor False")
        return stored

    def problem_in(self, column: Stored) -> str | None:
        wrong = column[(column < 0) | (column > 1)]
        return f"holds {wrong[0]}, which is no bool; write 0 or 1" if len(wrong) else None


class SequenceCodec(_Container):
    """Stores a tuple of up to `longest` items.

    An entity that has been despawned is left out when the tuple is read. If the items may be None, it keeps
    its place and reads as None.
    """

    has_invalid_cells = True

    def __init__(self, item: Codec, longest: int) -> None:
        super().__init__(_WideBoolCodec() if isinstance(item, BoolCodec) else item)
        self.expected = f"a tuple of at most {longest} items, each {item.expected}"
        self.holds = f"tuple[{item.holds}, ...]"
        self.shape = (1 + longest * self._width,)
        self._longest = longest
        self._drops_despawned = isinstance(item, ReferenceCodec) and not item.optional

    def read(self, cells: Cells, row: int, store: "Store") -> tuple[Any, ...]:
        length, items = self._row(cells, row)
        if self._drops_despawned:
            found = map(store.find, items[:length])
            return tuple(entity for entity in found if entity is not None)
        return tuple(self.item.read(items, place, store) for place in range(length))

    def read_detached(self, cells: Cells, row: int, store: "Store") -> tuple[Any, ...]:
        length, items = self._row(cells, row)
        return tuple(self.item.read_detached(items, place, store) for place in range(length))

    def write(self, cells: Cells, row: int, value: Any) -> None:
        length, items = self._encoded(value, self._longest)
        start = row * self.shape[0]
        cells[start] = length
        cells[start + 1 : start + self.shape[0]] = items

    def adopt(self, stored: Stored, members: Members, kind_of: KindOf) -> Stored:
        room, spare = divmod(stored.shape[1] - 1, self._width)
        lengths = stored[:, 0]
        if spare or not np.isin(lengths, range(room + 1)).all():
            raise ValueError("has an impossible length")
        if lengths.max() > self._longest:
            raise ValueError(f"has {lengths.max():.0f}")
        items = np.zeros((len(stored), self._longest, self._width), self.dtype)
        shared = min(room, self._longest)
        items[:, :shared] = stored[:, 1 : 1 + shared * self._width].reshape(len(stored), shared, self._width)
        used = np.arange(self._longest) < lengths[:, None]
        if used.any():
            items[used] = self.item.adopt(items[used], members, kind_of)
        return np.column_stack((lengths, items.reshape(len(stored), -1)))

    def problem_in(self, column: Stored) -> str | None:
        lengths = column[:, 0]
        wrong = lengths[(lengths < 0) | (lengths > self._longest) | (lengths != np.floor(lengths))]
        if len(wrong):
            return self._bad_length(wrong[0].item())
        if not self.item.has_invalid_cells:
            return None
        used = np.arange(self._longest) < lengths[:, None]
        return self._problem_in_items(column[:, 1:].reshape(len(column), self._longest, self._width)[used])

    def _row(self, cells: Cells, row: int) -> tuple[int, Cells]:
        """Return a row's length, and the cells of its items."""
        start = row * self.shape[0]
        length = cells[start]
        if not 0 <= length <= self._longest:
            raise ValueError(f"a row {self._bad_length(length)}")
        return int(length), cells[start + 1 : start + self.shape[0]]

    def _bad_length(self, length: float) -> str:
        return f"has the length {length}; the first cell of a row is its length, and the items are `[:, 1:]`"


class FixedTupleCodec(_Container):
    """Stores a tuple of exactly `length` items of one type. Its column has an axis for them."""

    def __init__(self, item: Codec, length: int) -> None:
        super().__init__(item)
        self.expected = f"a tuple of {length} items, each {item.expected}"
        self.holds = f"tuple[{', '.join([item.holds] * length)}]"
        self.shape = (length, *item.shape)
        self.has_invalid_cells = item.has_invalid_cells

    def read(self, cells: Cells, row: int, store: "Store") -> tuple[Any, ...]:
        return tuple(self.item.read(cells, place, store) for place in self._places(row))

    def read_detached(self, cells: Cells, row: int, store: "Store") -> tuple[Any, ...]:
        return tuple(self.item.read_detached(cells, place, store) for place in self._places(row))

    def write(self, cells: Cells, row: int, value: Any) -> None:
        length, items = self._encoded(value, self.shape[0])
        if length != self.shape[0]:
            raise ValueError
        cells[row * len(items) : (row + 1) * len(items)] = items

    def adopt(self, stored: Stored, members: Members, kind_of: KindOf) -> Stored:
        if stored.shape[1] != prod(self.shape):
            raise ValueError("has an impossible length")
        return self.item.adopt(stored.reshape(-1, self._width), members, kind_of).reshape(stored.shape)

    def problem_in(self, column: Stored) -> str | None:
        return self._problem_in_items(column)

    def _places(self, row: int) -> range:
        return range(row * self.shape[0], (row + 1) * self.shape[0])


class OptionalCodec(_Container):
    """Stores a value or None, after a cell that is 1 for a value and 0 for None."""

    has_invalid_cells = True

    def __init__(self, item: Codec) -> None:
        super().__init__(_WideBoolCodec() if isinstance(item, BoolCodec) else item)
        self.expected = f"{item.expected}, or None"
        self.holds = f"{item.holds} | None"
        self.shape = (1 + self._width,)

    def read(self, cells: Cells, row: int, store: "Store") -> Any:
        start = row * self.shape[0]
        return self.item.read(cells[start + 1 : start + self.shape[0]], 0, store) if cells[start] else None

    def write(self, cells: Cells, row: int, value: Any) -> None:
        length, items = self._encoded(() if value is None else (value,), 1)
        start = row * self.shape[0]
        cells[start] = length
        cells[start + 1 : start + self.shape[0]] = items

    def advice_for(self, value: Any) -> str:
        return self.item.advice_for(value)

    def adopt(self, stored: Stored, members: Members, kind_of: KindOf) -> Stored:
        if stored.shape[1] < 2 or not np.isin(stored[:, 0], (0, 1)).all():
            raise ValueError("is impossible")
        present = stored[:, 0] == 1
        adopted = np.zeros((len(stored), *self.shape), self.dtype)
        adopted[:, 0] = stored[:, 0]
        if (
            stored.shape[1] == adopted.shape[1]
        ):  # a column may have left cells behind a 0, and digests hold them
            adopted[:] = stored
        if present.any():
            values = self.item.adopt(stored[present, 1:], members, kind_of)
            if values.shape[1] != self._width:
                raise ValueError("is impossible")
            adopted[present, 1:] = values
        return adopted

    def problem_in(self, column: Stored) -> str | None:
        flags = column[:, 0]
        wrong = flags[(flags != 0) & (flags != 1)]
        if len(wrong):
            return f"has a row that begins with {wrong[0]}; write 0 for None, or 1 and the value in `[:, 1:]`"
        return self._problem_in_items(column[flags == 1, 1:])
