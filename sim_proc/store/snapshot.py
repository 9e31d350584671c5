"""A store as canonical bytes, and the digest of those bytes.

    [version, tick, random state, [[seat, input]...], result, [table...]]       msgpack
    table:  [name, spawns so far, ids, {field: column}]                          little-endian columns

Tables and fields are in order of stored name. Left out are columns that hold only their default, kinds
that were never spawned, and states and profiles still at their defaults. So merely reading a kind changes no
digest, and neither does a new field that nothing writes. Cosmetic fields and kinds are left out too.
"""

from collections.abc import Iterator
from math import isnan
from typing import Any

import msgspec
import numpy as np
from msgpack import Packer
from numpy.typing import NDArray
from xxhash import xxh3_64

from protocol.host.errors import GameError
from sim_proc.maths.float_mode import check_float_mode
from sim_proc.store.kinds import Row, fixed_rows
from sim_proc.store.store import Store
from sim_proc.store.table import Table

SNAPSHOT_VERSION = 1
FEW_ROWS = 64
_ZEROS = bytes(8 << 20)  # never written, so it takes no memory, and is quick to compare with
LONG_BINARY = 1 << 16  # bytes
BIN_32 = b"\xc6"  # msgpack's marker for a binary of at least that length
_encode = msgspec.msgpack.Encoder().encode
_map_header = Packer().pack_map_header


class _CanonicalTable(msgspec.Struct, array_like=True):
    """The parts of a table that a digest covers."""

    name: str
    spawned: int
    ids: memoryview
    columns: dict[str, memoryview]


def digest(store: Store) -> int:
    """Return a 64-bit hash of the store's state, which is the same on every machine."""
    check_float_mode()
    bits = xxh3_64()
    for piece in _canonical_bytes(store):
        bits.update(piece)
    return bits.intdigest()


def _canonical_bytes(store: Store) -> Iterator[bytes | memoryview]:
    tables = list(filter(None, map(_canonical_table, store.family(Row))))
    head = SNAPSHOT_VERSION, store.tick, store.rng.state, list(store.seats.items()), store.result
    yield _encode_prefix([*head, [None] * len(tables)], len(tables))
    for table in tables:
        if table.ids.nbytes >= LONG_BINARY:
            yield from _large_table_bytes(table)
        else:
            yield _encode(table)


def _large_table_bytes(table: _CanonicalTable) -> Iterator[bytes | memoryview]:
    """Yield the encoding of a table in pieces, so that its columns are not copied."""
    yield _encode_prefix([table.name, table.spawned, None, None], 2)
    yield from _binary(table.ids)
    yield _map_header(len(table.columns))
    for name, cells in table.columns.items():
        yield _encode(name)
        yield from _binary(cells)


def _encode_prefix(value: list[Any], placeholders: int) -> bytes:
    """Encode a list up to the Nones at its end, each of which takes one byte."""
    return _encode(value)[: -placeholders or None]


def _binary(cells: memoryview) -> tuple[bytes | memoryview, ...]:
    if cells.nbytes < LONG_BINARY:
        return (_encode(cells),)
    return BIN_32 + cells.nbytes.to_bytes(4), cells


def _canonical_table(table: Table[Any]) -> _CanonicalTable | None:
    """Return what a digest covers of a table, or None if it leaves the table out."""
    if table.cosmetic:
        return None
    columns = {}
    names, stored_names, blanks = table.digest_order
    arrays = table.columns(names) if table.count else ()
    for name, stored_name, blank, column in zip(names, stored_names, blanks, arrays, strict=False):
        if column.dtype.hasobject:
            columns[stored_name] = table.fields[name].codec.encoded(column)
            continue
        if _holds_only(column, blank):
            continue
        # The bits of a NaN differ between processors, so no digest of one could be trusted.
        if column.dtype.kind == "f" and isnan(column.item(column.argmin())):  # which finds any NaN
            row = np.argwhere(np.isnan(column))[0][0]
            raise GameError(
                f"{table.name}.{name} is NaN in row {row} by tick {table.store.tick}; was 0 divided by 0?"
            )
        columns[stored_name] = column.data
    if not columns and (table.spawned == 0 or fixed_rows(table.kind)):
        return None
    return _CanonicalTable(table.stored_name, table.spawned, table.ids().data, columns)


def _holds_only(column: NDArray[Any], blank: bytes) -> bool:
    """Return whether each row of a column has the bits of `blank`. Values would not do: -0.0 equals 0.0."""
    if len(column) <= FEW_ROWS:
        return column.tobytes() == blank * len(column)
    if column.nbytes <= len(_ZEROS) and _ZEROS.startswith(blank):
        return _ZEROS.startswith(column.data)
    if column[:1].tobytes() != blank:
        return False
    cells = column.tobytes()
    return cells.startswith(memoryview(cells)[len(blank) :])  # each row equals the one before it
