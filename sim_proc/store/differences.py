"""Names what differs between two stores: the kind, the entity and the field, with both values."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim_proc.store.blobs import BlobCodec, settle
from sim_proc.store.kinds import Field, Profile, Row, fixed_rows
from sim_proc.store.store import Store
from sim_proc.store.table import SERIAL_MASK, Table


@dataclass(frozen=True, slots=True)
class Difference:
    """One value that differs between two worlds, which are called `left` and `right`.

    `kind` is the kind's name, or None for a field of the world itself. `entity` is an id, or None for a
    State. An entity that only one side has differs in the field `alive`. A field that refers to an entity
    gives its id.
    """

    kind: str | None
    entity: int | None
    field: str
    left: object
    right: object

    def __str__(self) -> str:
        owner = self.kind or "world"
        if self.entity is not None:
            owner += f" #{self.entity & SERIAL_MASK}"
        return f"{owner}: {self.field} is {self.left!r} against {self.right!r}"


def differences(left: Store, right: Store) -> Iterator[Difference]:
    """Yield all that differs between two stores, comparing bits as a digest does.

    Kinds are matched by stored name, so the stores may be of two copies of a game.
    """
    sides = [
        {table.stored_name: table for table in store.family(Row) if not table.cosmetic}
        for store in (left, right)
    ]
    for name, table in sorted((sides[0] | sides[1]).items()):
        ours, theirs = (side[name] if name in side else Store(0).table(table.kind) for side in sides)
        yield from _table_differences(ours, theirs)
    for field, a, b in (
        ("tick", left.tick, right.tick),
        ("rng", left.rng.state, right.rng.state),
        ("seats", left.seats, right.seats),
        ("result", left.result, right.result),
    ):
        if repr(a) != repr(b):
            yield Difference(None, None, field, a, b)


def _table_differences(left: Table[Any], right: Table[Any]) -> Iterator[Difference]:
    left_ids, right_ids = left.peek_ids(), right.peek_ids()
    for id_ in np.setxor1d(left_ids, right_ids).tolist():
        yield Difference(left.name, id_, "alive", id_ in left_ids, id_ in right_ids)
    shared, left_rows, right_rows = np.intersect1d(left_ids, right_ids, return_indices=True)
    fields = [*left.fields.values(), *right.fields.values()]
    names = {field.stored_name: field.name for field in fields if not field.codec.cosmetic}
    if len(shared):
        for stored_name, name in names.items():
            if name in left.fields and isinstance(codec := left.fields[name].codec, BlobCodec):
                blobs = (
                    shared.tolist(),
                    settle(left.peek(name)[left_rows]),
                    settle(right.peek(name)[right_rows]),
                )
                for id_, ours_blob, theirs_blob in zip(*blobs, strict=True):
                    if ours_blob != theirs_blob:
                        parts = codec.parts(ours_blob, left.store), codec.parts(theirs_blob, right.store)
                        yield from _part_differences(left.name, id_, *parts)
                continue
            ours = _Column(left, stored_name, left_rows)
            theirs = _Column(right, stored_name, right_rows)
            for row in ours.rows_unlike(theirs):
                entity = None if fixed_rows(left.kind) else int(shared[row])
                label = f"{name} of seat {row}" if issubclass(left.kind, Profile) else name
                yield Difference(left.name, entity, label, ours.value(row), theirs.value(row))
    if left.spawned != right.spawned:
        yield Difference(left.name, None, "spawns so far", left.spawned, right.spawned)


def _part_differences(
    kind: str, id_: int, left: dict[str, object], right: dict[str, object]
) -> Iterator[Difference]:
    for label in left | right:
        if repr(left.get(label)) != repr(right.get(label)):
            yield Difference(kind, id_, label, left.get(label), right.get(label))


class _Column:
    """Some rows of one field, on one side of a comparison. A side that lacks the field holds None."""

    def __init__(self, table: Table[Any], stored_name: str, rows: NDArray[np.intp]) -> None:
        self._store = table.store
        self._field: Field | None = next(
            (f for f in table.fields.values() if f.stored_name == stored_name), None
        )
        self._cells = table.peek(self._field.name)[rows] if self._field else np.empty((len(rows), 0))
        self.bits = self._cells.reshape(len(rows), -1).view(np.uint8)

    def rows_unlike(self, other: "_Column") -> list[int]:
        if self.bits.shape != other.bits.shape:
            return [row for row in range(len(self.bits)) if self.value(row) != other.value(row)]
        rows: list[int] = np.flatnonzero((self.bits != other.bits).any(axis=1)).tolist()
        return rows

    def value(self, row: int) -> object:
        if self._field is None:
            return None
        return self._field.codec.read_detached(self._cells.reshape(-1).data, row, self._store)
