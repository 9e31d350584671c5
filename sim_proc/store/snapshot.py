"""A store as canonical bytes, and the digest of those bytes.

    [version, tick, random state, [[seat, input]...], result, [table...]]       msgpack
    table:  [name, spawns so far, ids, {field: column}]                          little-endian columns

Tables and fields are in order of name. Left out are columns that hold only their default, kinds that
were never spawned, and states still at their defaults. So merely reading a kind changes no digest,
and neither does a new field that nothing writes.
"""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from protocol.errors import GameError
from protocol.results import Result
from sim_proc.store.kinds import Row, State
from sim_proc.store.store import Store, Words
from sim_proc.store.table import Table

SNAPSHOT_VERSION = 1
FEW_ROWS = 64
_encoder = msgspec.msgpack.Encoder()


class _TableImage(msgspec.Struct, array_like=True):
    name: str
    spawned: int
    ids: memoryview
    columns: dict[str, memoryview]


class _Image(msgspec.Struct, array_like=True):
    version: int
    tick: int
    rng: int
    seats: list[tuple[int, Words]]
    result: Result | None
    tables: list[_TableImage]


def digest(store: Store) -> int:
    _encoder.encode_into(_image(store), store.scratch)
    return xxh3_64_intdigest(store.scratch)


def _image(store: Store) -> _Image:
    tables = [image for table in store.family(Row) if (image := _table_image(table))]
    seats = list(store.seats.items())
    return _Image(SNAPSHOT_VERSION, store.tick, store.rng.state, seats, store.result, tables)


def _table_image(table: Table[Any]) -> _TableImage | None:
    columns, names = {}, tuple(sorted(table.fields))
    for name, column in zip(names, table.columns(names) if table.count else (), strict=False):
        if _holds_only(column, (field := table.fields[name]).blank.tobytes()):
            continue
        # The bits of a NaN differ between processors, so no digest of one could be trusted.
        if column.dtype == np.float64 and np.isnan(column.min()):
            row = np.argwhere(np.isnan(column))[0][0]
            raise GameError(
                f"{field.label} is NaN in row {row} by tick {table.store.tick}; was 0 divided by 0?"
            )
        columns[name] = column.data
    if not columns and (table.spawned == 0 or issubclass(table.kind, State)):
        return None
    return _TableImage(table.name, table.spawned, table.ids().data, columns)


def _holds_only(column: NDArray[Any], blank: bytes) -> bool:
    """By bits, since -0.0 equals 0.0."""
    if len(column) <= FEW_ROWS:
        return column.tobytes() == blank * len(column)
    cells = column.tobytes() if column[:1].tobytes() == blank else None
    return cells is not None and cells.startswith(memoryview(cells)[len(blank) :])
