"""`Rows`, the sequence of a kind's entities that `w.all` returns."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from sim_proc.step.entities import Entity
from sim_proc.store.handles import R, living
from sim_proc.store.kinds import Field, Profile
from sim_proc.store.store import Store
from sim_proc.store.table import Table

E = TypeVar("E", bound=Entity)


class Rows(Sequence[E]):
    """The living entities of a kind and its subclasses, which `w.all` returns.

    Each kind's entities come oldest first, and the kinds come in the order of their stored names.
    """

    __slots__ = ("_kind", "_store")

    def __init__(self, store: Store, kind: type[E]) -> None:
        self._store = store
        self._kind = kind

    def __len__(self) -> int:
        return sum(map(len, self._store.family(self._kind)))

    def __iter__(self) -> Iterator[E]:
        """Iterate, skipping entities that are despawned meanwhile and not reaching those that are spawned."""
        return living(self._handles())

    @overload
    def __getitem__(self, index: int) -> E: ...
    @overload
    def __getitem__(self, index: slice) -> list[E]: ...
    def __getitem__(self, index: int | slice) -> E | list[E]:
        if isinstance(index, slice):
            return list(self._handles()[index])
        place = index + len(self) if index < 0 else index
        for table in self._store.family(self._kind):
            if 0 <= place < len(table):
                return table.handles(np.array([place]))[0]
            place -= len(table)
        raise IndexError(f"there is no {self._kind.__name__} number {index}; there are {len(self)}")

    def __repr__(self) -> str:
        return f"<{len(self)} of {self._kind.__name__}>"

    def one(self, test: Callable[[E], object] | None = None) -> E:
        """Return the only entity, or the only one that passes `test`. Raise LookupError otherwise."""
        found = list(filter(test, self._handles()) if test else self._handles())
        if len(found) != 1:
            raise LookupError(f"expected exactly one {self._kind.__name__}, found {len(found)}")
        return found[0]

    def column(self, field: object) -> NDArray[Any]:
        """Return one field of every entity as a numpy array, as in `w.all(Coin).column(Coin.pos)`.

        A system may change the array in place. It is valid until the kind next spawns or despawns.
        """
        table = self._only_table()
        if table is None:
            table = self._store.table(self._kind_with(field))
        if isinstance(field, Field) and field.name in table.fields:
            return table.lend(field.name)
        given = field.label if isinstance(field, Field) else repr(field)
        raise TypeError(f"column: expected a field such as {table.name}.pos, got {given}")

    def where(self, mask: NDArray[np.bool_]) -> list[E]:
        """Return the entities for which `mask` is true. The mask has a flag for each row of a column."""
        table = self._only_table()
        rows = 0 if table is None else len(table)
        if np.shape(mask) != (rows,):
            raise ValueError(f"where: expected a flag for each of {rows} rows, got {np.shape(mask)}")
        return [] if table is None else table.handles(np.flatnonzero(mask))

    def _kind_with(self, field: object) -> type[Any]:
        """Choose the table that gives an empty column. A subclass's field would work if it had rows."""
        if isinstance(field, Field) and issubclass(field.kind, self._kind):
            return field.kind
        return self._kind

    def _handles(self) -> Sequence[E]:
        tables = self._store.family(self._kind)
        if len(tables) == 1:
            return tables[0].all_handles()
        return [entity for table in tables if table.count for entity in table.all_handles()]

    def _only_table(self) -> Table[E] | None:
        """Return the table that has the rows, or None if there are none."""
        tables = self._store.family(self._kind)
        if len(tables) != 1 or not tables[0].count:
            tables = self._store.nonempty(self._kind)
        if len(tables) > 1:
            names = " and ".join(table.name for table in tables)
            raise TypeError(f"{names} are separate tables; ask for the columns of each")
        return tables[0] if tables else None


def checked_kind(kind: type[R], base: type) -> type[R]:
    """Return a kind that a game has passed, or raise if it is not a subclass of `base`."""
    if not (isinstance(kind, type) and issubclass(kind, base)):
        is_profile = isinstance(kind, type) and issubclass(kind, Profile)
        advice = "; ask for a profile with `w.profile`" if is_profile else ""
        raise TypeError(f"expected a subclass of tc.{base.__name__}, got {kind!r}{advice}")
    return kind
