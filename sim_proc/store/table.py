"""`Table`, which holds the rows of one kind in the order in which they were spawned.

Removing a row only marks it as a gap, so that a column in a game's hands keeps its rows. The gaps close when
a column is next asked for, and at the end of the tick.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from inspect import getattr_static
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, Generic, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from sim_proc.store.advice import Constant, advice_on
from sim_proc.store.blobs import BlobCodec, settle
from sim_proc.store.codecs import Cells
from sim_proc.store.handles import (
    R,
    invalidate,
    move_to_row,
    new_handle,
    refuse_despawned,
    row_of,
    shift_past_gaps,
)
from sim_proc.store.kinds import DESPAWN, REQUIRED, SPAWN, Field, Row, after_writes_of, fields_of, fixed_rows
from sim_proc.store.loans import isolated, recall
from sim_proc.store.stored_names import stored_name_of

if TYPE_CHECKING:
    from sim_proc.store.store import Store


MAX_ROWS = 1_000_000
FIRST_CAPACITY = 8
FEW_GAPS = 8  # up to this many are closed by moving slices
# An id is its kind's tag above a count of that kind's spawns, so no other kind can shift it.
SERIAL_BITS = 36
SERIAL_MASK = (1 << SERIAL_BITS) - 1
TAG_MASK = (1 << 27) - 1
_ALL, _BYTES = "*", "* as bytes"  # keys among a table's views, unlike any field's name


def tag_of(kind_name: str) -> int:
    """Return the high bits that all ids of a kind share, given its stored name."""
    return xxh3_64_intdigest(kind_name.encode()) & TAG_MASK


class TableContents(NamedTuple):
    """A copy of a table's rows."""

    spawned: int
    ids: NDArray[np.int64]
    columns: list[NDArray[Any]]  # in the order of the fields


class PackedContents(NamedTuple):
    """A copy of a table's rows as one run of bytes, which for a small table is quicker than many arrays."""

    spawned: int
    ids: NDArray[np.int64]
    data: bytes  # the columns, one after another


class DigestOrder(NamedTuple):
    """The fields that a digest takes from a table, in the order of their stored names."""

    names: tuple[str, ...]
    stored_names: list[str]
    blanks: list[bytes]  # a row that holds the field's default


def _digest_order(fields: Mapping[str, Field]) -> DigestOrder:
    digested = (field for field in fields.values() if not field.codec.cosmetic)
    ordered = sorted(digested, key=lambda field: field.stored_name)
    return DigestOrder(
        tuple(field.name for field in ordered),
        [field.stored_name for field in ordered],
        [field.blank.tobytes() for field in ordered],
    )


class Table(Generic[R]):
    """The rows of one kind, as one numpy array for each field, and the handles on those rows."""

    def __init__(self, kind: type[R], store: "Store") -> None:
        self.kind = kind
        self.name = kind.__name__
        self.fields = fields_of(kind)
        self.blob_fields = [name for name, field in self.fields.items() if isinstance(field.codec, BlobCodec)]
        self.stored_name = stored_name_of(kind)
        self.digest_order = _digest_order(self.fields)
        self.cosmetic = bool(self.fields) and not self.digest_order.names  # so no digest holds its rows
        self.store = store
        self.tag = tag_of(self.stored_name)
        self.spawned = 0  # the rows that it has ever had
        self.count = 0  # the live rows
        self.changes = 0  # goes up when rows come, go or move, and when a kind's `after_writes_of` says so
        self._used = 0  # the live rows and the gaps
        self._gaps: set[int] = set()
        self._handles: dict[int, R] = {}  # by id
        self._required = [name for name, field in self.fields.items() if field.default is REQUIRED]
        self._after_spawn = after_writes_of(kind).get(SPAWN)
        self._before_despawn = after_writes_of(kind).get(DESPAWN)
        self._ids: NDArray[np.int64] = np.empty(0, np.int64)
        self._arrays = {name: field.blank[:0] for name, field in self.fields.items()}
        self._views: dict[str | tuple[str, ...], list[NDArray[Any]]] = {}
        self._lent: dict[str, NDArray[Any]] = {}
        self._all_handles: list[R] | None = None
        self._visited = False  # whether the game has looped over all rows since gaps last closed
        self._cells: list[Cells] = []  # shared with every handle
        self._reserve(FIRST_CAPACITY)
        self.reset()

    def __len__(self) -> int:
        return self.count

    def add(self, values: Mapping[str, Any]) -> R:
        """Append a row with these values and the defaults of the other fields, and return its handle."""
        check_names(self.kind, values, self._required)
        if len(self) >= MAX_ROWS:
            raise OverflowError(f"{self.name}: a world holds at most {MAX_ROWS:,} of one kind")
        if self._lent:
            self._recall_loans()
        if self._used == len(self._ids):
            self._reserve(2 * self._used)
        row = self._used
        try:
            for name, value in values.items():
                field = self.fields[name]
                field.put(self._cells[field.index], row, value)
        except Exception:
            self._blank(row, row + 1)
            raise
        self._resize(row + 1)
        self.spawned += 1
        if self.spawned == 1:
            self.store.forget_families()
        self._ids[row] = self.tag << SERIAL_BITS | self.spawned
        handle = self._new_handle(self._id_cells[row], row)
        if self._after_spawn:
            try:
                self._after_spawn(handle)
            except Exception:
                self.remove(handle)
                raise
        return handle

    def remove(self, handle: R) -> None:
        """Turn a handle's row into a gap, and invalidate the handle."""
        row = row_of(handle)
        if row < 0:
            refuse_despawned(self.name)
        if self._before_despawn:
            self._before_despawn(handle)
        self._gaps.add(row)
        self.count -= 1
        self._all_handles = None
        self.store.tables_with_gaps[self] = None
        self.store.removals += 1
        self._invalidate(self._id_cells[row])

    def column(self, name: str) -> NDArray[Any]:
        """Return a column for the engine to write to. This closes the gaps, and so may move rows."""
        self.close_gaps()
        return self._arrays[name][: self._used]

    def lend(self, name: str) -> NDArray[Any]:
        """Return a column for the game. It is good until rows come or go; see `loans.py`."""
        if self.store.read_only:
            return isolated(self.column(name), writable=False)
        if self._gaps or name not in self._lent:
            self._lent[name] = isolated(self.column(name), writable=True)
        if self.fields[name].codec.has_invalid_cells:
            self.store.unchecked[self, name] = None
        return self._lent[name]

    @property
    def cells(self) -> list[Cells]:
        """Each field's cells, gaps included, for the engine. The list stays, and its items may change."""
        return self._cells

    @property
    def has_loans(self) -> bool:
        """Whether the game has been lent a column, to which it may write at any time."""
        return bool(self._lent)

    def columns(self, names: tuple[str, ...]) -> list[NDArray[Any]]:
        """Return several columns, for a kernel that takes them on every tick.

        The list is cached until the rows change.
        """
        if self._gaps or names not in self._views:
            self._views[names] = [self.column(name) for name in names]
        return self._views[names]

    def ids(self) -> NDArray[np.int64]:
        """Return the ids of the rows. This closes the gaps."""
        self.close_gaps()
        return self._ids[: self._used]

    def peek(self, name: str) -> NDArray[Any]:
        """Return a column's live rows, only to be read. It moves no row, so with gaps it is a copy."""
        if self._gaps:
            return self._live(self._arrays[name])
        if (views := self._views.get(name)) is None:
            views = self._views[name] = [self._live(self._arrays[name])]
        return views[0]

    def peek_all(self, names: tuple[str, ...]) -> list[NDArray[Any]]:
        """Return `peek` of each name, followed by the ids."""
        if self._gaps:
            return [*map(self.peek, names), self.peek_ids()]
        key = (*names, "")  # unlike any key of `columns`
        if (views := self._views.get(key)) is None:
            views = self._views[key] = [*map(self.peek, names), self.peek_ids()]
        return views

    def peek_ids(self) -> NDArray[np.int64]:
        return self._live(self._ids)

    def handles(self, places: NDArray[np.intp] | None = None) -> list[R]:
        """Return handles on all live rows, or on those at the indices `places` among them."""
        if places is None:
            return list(self.all_handles())
        return self._handles_at(places)

    def all_handles(self) -> Sequence[R]:
        """Return handles on all live rows, in a list that is cached until the rows change."""
        self._visited = True
        if self._all_handles is None:
            self._all_handles = self._handles_at(None)
        return self._all_handles

    def _handles_at(self, places: NDArray[np.intp] | None) -> list[R]:
        if places is None and not self._gaps and len(self._handles) == self._used:
            return list(map(self._handles.__getitem__, self._id_cells[: self._used]))
        rows: Any = range(self._used) if places is None else places.tolist()
        if self._gaps:
            live = np.delete(np.arange(self._used), list(self._gaps))
            rows = (live if places is None else live[places]).tolist()
        ids, known = self._id_cells, self._handles
        return [known[ids[row]] if ids[row] in known else self._new_handle(ids[row], row) for row in rows]

    def find(self, id_: int) -> R | None:
        """Return the handle of the entity with this id, or None if it is not alive."""
        if id_ in self._handles:
            return self._handles[id_]
        row = bisect_left(self._id_cells, id_, hi=self._used)
        if row < self._used and self._id_cells[row] == id_ and row not in self._gaps:
            return self._new_handle(id_, row)
        return None

    def handles_with(self, name: str, values: Sequence[int]) -> list[R]:
        """Return handles on the live rows whose field has one of these values. It moves no row."""
        column = self._arrays[name][: self._used]
        rows = np.flatnonzero(column == values[0] if len(values) == 1 else np.isin(column, values)).tolist()
        found = (self.find(self._id_cells[row]) for row in rows)
        return [handle for handle in found if handle is not None]

    def contents(self, like: TableContents | None = None) -> TableContents:
        """Return a copy of the rows, which shares with `like` the columns that have not changed since."""
        arrays = self._all_columns()
        for name in self.blob_fields:
            settle(self.column(name))
        if like is None or len(like.ids) != self.count:
            ids, *columns = map(np.ndarray.copy, arrays)
        else:
            ids, *columns = map(_shared_or_copied, arrays, (like.ids, *like.columns))
        return TableContents(self.spawned, ids, columns)

    def packed(self) -> PackedContents:
        """Return a copy of the rows. The table must have no blobs."""
        ids, *columns = self._all_columns()
        return PackedContents(self.spawned, ids.copy(), b"".join(columns))  # type: ignore[arg-type]

    def load(self, contents: TableContents | PackedContents) -> None:
        """Replace all rows. A handle follows its entity, and is invalidated if that is not among them."""
        ids = contents.ids
        count = len(ids)
        if self._lent:
            self._recall_loans()
        if bool(contents.spawned) != bool(self.spawned):
            self.store.forget_families()
        self.spawned = contents.spawned
        if self._handles and (self._gaps or ids.tobytes() != self._ids[: self._used].tobytes()):
            self._move_handles(ids.data)
        if self._gaps or count != self._used:
            self._make_room(count)
        self.changes += 1
        self._all_handles = None
        own_ids, *arrays = self._all_columns()
        own_ids[...] = ids
        if isinstance(contents, PackedContents):
            data = memoryview(contents.data)
            for cells, span in self._byte_spans():
                cells[:] = data[span]
        else:
            for array, column in zip(arrays, contents.columns, strict=True):
                array[...] = column

    def _all_columns(self) -> list[NDArray[Any]]:
        """Return the ids and then every column, in a list that is cached until the rows change."""
        if self._gaps or _ALL not in self._views:
            self._views[_ALL] = [self.ids(), *map(self.column, self.fields)]
        return self._views[_ALL]

    def _byte_spans(self) -> list[Any]:
        """Return each column as bytes, with the part of `PackedContents.data` that fills it."""
        if _BYTES not in self._views:
            columns = [array.data.cast("B") for array in self._all_columns()[1:] if array.size]
            ends = pairwise(accumulate(map(len, columns), initial=0))
            spans: list[Any] = [(cells, slice(*span)) for cells, span in zip(columns, ends, strict=True)]
            self._views[_BYTES] = spans
        return self._views[_BYTES]

    def _make_room(self, count: int) -> None:
        """Give the table this many rows and no gaps. The caller fills them."""
        if count > len(self._ids):
            self._reserve(max(count, len(self._ids) * 3 // 2))
        elif count < self._used:
            self._blank(count, self._used)
        self._gaps = set()
        self._resize(count)

    def reset(self) -> None:
        """Make the table as it is in a new world: empty, but for the rows of a State or a Profile."""
        rows = fixed_rows(self.kind)
        if rows:
            check_names(self.kind, {}, self._required)
        ids = np.arange(1, rows + 1, dtype=np.int64) + (self.tag << SERIAL_BITS)
        # A column's one blank row is broadcast to all the rows.
        self.load(TableContents(rows, ids, [field.blank[:rows] for field in self.fields.values()]))

    def clear(self) -> None:
        """Remove all rows. Unlike after `reset`, their ids are not used again."""
        self.load(
            TableContents(self.spawned, self._ids[:0], [field.blank[:0] for field in self.fields.values()])
        )

    def _move_handles(self, ids: Cells) -> None:
        for id_, handle in list(self._handles.items()):
            row = bisect_left(ids, id_)
            if row < len(ids) and ids[row] == id_:
                move_to_row(handle, row)
            else:
                self._invalidate(id_)

    def _invalidate(self, id_: int) -> None:
        handle = self._handles.pop(id_)
        invalidate(handle)
        if self.store.despawned is not None:
            self.store.despawned[id_] = handle

    def _live(self, array: NDArray[Any]) -> NDArray[Any]:
        return np.delete(array[: self._used], list(self._gaps), axis=0) if self._gaps else array[: self._used]

    def _new_handle(self, id_: int, row: int) -> R:
        handle = self._handles[id_] = new_handle(self, self._cells, id_, row)
        return handle

    def _resize(self, used: int) -> None:
        self.changes += 1
        self._used = used
        self.count = used - len(self._gaps)
        self._all_handles = None
        self._views.clear()

    def _recall_loans(self) -> None:
        """Move each column that the game still holds to new memory, before any row comes or goes."""
        for name, stale in recall(self._lent, lambda name: self.fields[name].label):
            self._arrays[name] = array = self._arrays[name].copy()
            self._cells[self.fields[name].index] = array.reshape(-1).data
            self._views.clear()
            self.store.stale.append(stale)
            self.changes += 1

    def _reserve(self, capacity: int) -> None:
        self.changes += 1
        self._views.clear()
        self._ids = np.resize(self._ids, capacity)
        self._id_cells: Cells = self._ids.data
        for name, old in self._arrays.items():
            spare = np.repeat(self.fields[name].blank, capacity - self._used, axis=0)
            self._arrays[name] = np.concatenate((old[: self._used], spare))
        self._cells[:] = [field.codec.cells_of(self._arrays[name]) for name, field in self.fields.items()]

    def _blank(self, start: int, stop: int) -> None:
        """Fill rows with the defaults. Unused rows hold those, so a spawn writes only what it is given."""
        for name, array in self._arrays.items():
            array[start:stop] = self.fields[name].blank

    def close_gaps(self) -> None:
        """Take out the despawned rows, keeping the others in order."""
        if not self._gaps:
            return
        if self._lent:
            self._recall_loans()
        gaps = sorted(self._gaps)
        self._gaps = set()
        left = self._used - len(gaps)
        for array in (self._ids, *self._arrays.values()):
            if len(gaps) > FEW_GAPS:
                array[:left] = np.delete(array[: self._used], gaps, axis=0)
                continue
            for shift, (gap, end) in enumerate(pairwise([*gaps, self._used]), 1):
                array[gap + 1 - shift : end - shift] = array[gap + 1 : end]
        self._blank(left, self._used)
        self._resize(left)
        if not self._visited:  # a game that works by columns should not pay for handles that nobody holds
            held = WeakValueDictionary(self._handles)
            self._handles.clear()
            self._handles.update(held)
        self._visited = False
        shift_past_gaps(self._handles.values(), gaps)


def _shared_or_copied(array: NDArray[Any], earlier: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.hasobject:  # equal addresses mean equal blobs
        return earlier if array.tobytes() == earlier.tobytes() else array.copy()
    bits = f"u{array.itemsize}"  # since -0.0 equals 0.0
    return earlier if (array.view(bits) == earlier.view(bits)).all() else array.copy()


def check_names(kind: type[Row], values: Mapping[str, Any], required: list[str]) -> None:
    """Raise if `values` names a field that the kind does not have, or lacks one of those `required`."""
    for name in values:
        if name not in fields_of(kind):
            raise TypeError(f"{kind.__name__} has no field {name!r}{_unknown_field_advice(kind, name)}")
    for name in required:
        if name not in values:
            raise TypeError(f"{kind.__name__}.{name} has no default, and was not given")


def _unknown_field_advice(kind: type[Row], name: str) -> str:
    if "pos" in fields_of(kind) and (advice := advice_on(name)):
        return f"; {advice}"
    if isinstance(getattr_static(kind, name, None), Constant):
        return "; it is a constant of the kind, until it is declared with a type"
    if close := get_close_matches(name, fields_of(kind), 1):
        return f"; did you mean {close[0]}?"
    return ""
