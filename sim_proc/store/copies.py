"""Copies a store in memory and puts it back, for rewinding and rollback."""

from typing import Any, NamedTuple

from protocol.values.results import Result
from sim_proc.store.kinds import Row
from sim_proc.store.store import Store, Words
from sim_proc.store.table import PackedContents, Table, TableContents

MOST_PACKED = 1000  # rows; in a longer table, the cost of an array for each column no longer counts


class StoreCopy(NamedTuple):
    """All that a store held at one moment, in arrays of its own."""

    tick: int
    rng: int
    seats: dict[int, Words]
    result: Result | None
    tables: dict[type[Row], TableContents | PackedContents]

    @property
    def size(self) -> int:
        """The bytes that its arrays take, including those that it shares with another copy."""
        return sum(map(_size_of, self.tables.values()))


def _size_of(contents: TableContents | PackedContents) -> int:
    if isinstance(contents, PackedContents):
        return contents.ids.nbytes + len(contents.data)
    blobs = sum(sum(map(len, array.tolist())) for array in contents.columns if array.dtype.hasobject)
    return blobs + contents.ids.nbytes + sum(array.nbytes for array in contents.columns)


def _contents_of(table: Table[Any], like: StoreCopy | None) -> TableContents | PackedContents:
    if like is None:
        return table.contents() if table.blob_fields or table.count > MOST_PACKED else table.packed()
    earlier = like.tables.get(table.kind)
    return table.contents(earlier if isinstance(earlier, TableContents) else None)


def copy_of(store: Store, like: StoreCopy | None = None) -> StoreCopy:
    """Copy a store. The result shares with the copy `like` each column that has not changed since.

    A copy that is made with no `like` packs its small tables, and has none of their columns to share.
    """
    tables = {kind: _contents_of(table, like) for kind, table in store.tables.items()}
    return StoreCopy(store.tick, store.rng.state, dict(store.seats), store.result, tables)


def put_back(store: Store, copy: StoreCopy) -> None:
    """Make a store hold what a copy holds. Handles on entities that are in the copy stay valid.

    The copy stays as it is, and may come from another store.
    """
    for kind, table in store.tables.items():
        if kind not in copy.tables:
            table.reset()
    for kind, contents in copy.tables.items():
        store.table(kind).load(contents)
    store.tick = copy.tick
    store.rng.state = copy.rng
    store.seats = dict(copy.seats)
    store.result = copy.result
