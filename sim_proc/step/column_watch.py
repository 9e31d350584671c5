"""`ColumnWatch` and `TableWatch`, by which a cache knows that the columns behind it have changed."""

from collections.abc import Callable
from itertools import accumulate
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim_proc.store.codecs import Cells
from sim_proc.store.table import Table

FEW_ROWS = 256  # up to so many, it is quicker to copy a column than to compare it in place
FEW_BYTES = 16 << 10  # the same, for several columns together
_ROWS_STAMP = Struct("3q")  # in place of a table's ids


class ColumnWatch:
    """Keeps a copy of some columns' bytes. A game can write to a column at any time, and nothing is told."""

    def __init__(self) -> None:
        self._known: list[bytes] | None = None

    def matches(self, columns: list[NDArray[Any]]) -> bool:
        known = self._known
        if not columns or len(columns[0]) <= FEW_ROWS:
            return known == list(map(np.ndarray.tobytes, columns))
        if known is None or list(map(len, known)) != [column.nbytes for column in columns]:
            return False
        return all(cells.startswith(column.data) for cells, column in zip(known, columns, strict=True))

    def remember(self, columns: list[NDArray[Any]]) -> None:
        self._known = list(map(np.ndarray.tobytes, columns))

    def forget(self) -> None:
        self._known = None


class TableWatch:
    """Watches the ids and some fields of several tables of entities, for a cache that every ray consults.

    It keeps views of the columns for as long as the tables do, so a check is little more than a comparison
    of bytes. `fields_of` returns the names of the fields to watch in a kind.
    """

    def __init__(self, fields_of: Callable[[Any], tuple[str, ...]]) -> None:
        self._fields_of = fields_of
        self._tables: list[Table[Any]] | None = None
        self._marks: list[tuple[Table[Any], int, NDArray[Any]]] = []  # each table's rows and view of `pos`
        self._views: list[Cells] = []
        self._sizes: list[int] = []
        self._is_small = True
        self._known: bytes | None = None  # the views' bytes, end to end

    def matches(self, tables: list[Table[Any]]) -> bool:
        """Return whether these tables are as they were at `remember`. Pass the same list while it holds."""
        if tables is not self._tables:
            self._view(tables)
        for table, count, positions in self._marks:
            if (
                table.count != count or table.peek("pos") is not positions
            ):  # a table drops all its views at once
                self._view(tables)
                break
        if self._is_small:
            return b"".join(self._views) == self._known
        starts = accumulate(self._sizes, initial=0)
        return self._known is not None and all(map(self._known.startswith, self._views, starts))

    def remember(self) -> None:
        """Copy the columns of the tables that `matches` was last given."""
        self._known = b"".join(self._views)

    def forget(self) -> None:
        self._known = None

    def _view(self, tables: list[Table[Any]]) -> None:
        self._tables = tables
        self._marks = []
        self._views = []
        for table in tables:
            if table in table.store.tables_with_gaps:
                self._views += self._cells_with_gaps(table)
                self._tables = None  # since nothing tells when those cells move
                continue
            self._marks.append((table, table.count, table.peek("pos")))
            if table.count:
                self._views += [column.data for column in table.peek_all(self._fields_of(table.kind))]
        sizes = [view.nbytes for view in self._views]
        if sizes != self._sizes:
            self._sizes = sizes
            self._is_small = sum(sizes) <= FEW_BYTES
            self.forget()

    def _cells_with_gaps(self, table: Table[Any]) -> list[Cells]:
        """Return what stands for a table that has despawned rows, whose live rows only a slow copy gives."""
        cells = [table.cells[table.fields[name].index] for name in self._fields_of(table.kind)]
        return [*cells, memoryview(_ROWS_STAMP.pack(table.tag, table.changes, table.count))]
