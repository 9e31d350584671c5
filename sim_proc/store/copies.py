"""Copies a store in memory and puts it back, for rewinding and rollback."""

from typing import NamedTuple

from protocol.values.results import Result
from sim_proc.store.kinds import Row
from sim_proc.store.store import Store, Words
from sim_proc.store.table import TableContents


class StoreCopy(NamedTuple):
    """All that a store held at one moment, in arrays of its own."""

    tick: int
    rng: int
    seats: dict[int, Words]
    result: Result | None
    tables: dict[type[Row], TableContents]

    @property
    def size(self) -> int:
        """The bytes that its arrays take, including those that it shares with another copy."""
        arrays = [array for table in self.tables.values() for array in (table.ids, *table.columns)]
        blobs = sum(sum(map(len, array.tolist())) for array in arrays if array.dtype.hasobject)
        return blobs + sum(array.nbytes for array in arrays)


def copy_of(store: Store, like: StoreCopy | None = None) -> StoreCopy:
    """Copy a store. The result shares with the copy `like` each column that has not changed since."""
    earlier = like.tables if like else {}
    tables = {kind: table.contents(earlier.get(kind)) for kind, table in store.tables.items()}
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
