"""`Store`, which holds everything that a step reads or writes."""

from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from protocol.host.errors import GameError
from protocol.values.results import Result
from sim_proc.maths.rng import Rng
from sim_proc.store.defaults import CodeDefaults
from sim_proc.store.handles import R
from sim_proc.store.kinds import Row
from sim_proc.store.loans import StaleColumn
from sim_proc.store.outlines import ScriptOutline
from sim_proc.store.registry import SITES
from sim_proc.store.table import SERIAL_BITS, Table

Words = tuple[int, ...]  # one seat's input for one tick


class Store:
    """The state of a run: a table for each kind, the tick, the random generator, the seats and the result."""

    def __init__(self, seed: int, tick_rate: int = 60, defaults: CodeDefaults | None = None) -> None:
        self.defaults = defaults  # None for a store that no game's code runs on
        self.tick_rate = tick_rate
        self.tick = 0
        self.rng = Rng(seed)
        self.seats: dict[int, Words] = {}  # those that are taken, in order, with their last input
        self.result: Result | None = None
        self.tables: dict[type[Row], Table[Any]] = {}
        self.read_only = False
        self.removals = 0  # goes up whenever a row is removed
        # The handles of despawned entities that are still held, if a blob may have to give one back.
        self.despawned: WeakValueDictionary[int, Row] | None = None
        self.tables_with_gaps: dict[Table[Any], None] = {}  # tables with despawned rows
        self.stale: list[StaleColumn] = []  # since the last `check_columns`
        self.unchecked: dict[tuple[Table[Any], str], None] = {}  # columns that were lent since then
        self.art_names: dict[int, str] = {}  # of clips and bones, by code; for naming one that a model lacks
        self.arrivals: dict[int, tuple[int, float]] = {}  # only for the camera; see `note_arrival`
        self.outline_of: Callable[[str], ScriptOutline | None] = lambda _script: None  # only to name lines
        self._by_tag: dict[int, Table[Any]] = {}
        self._families: dict[type[Row], list[Table[Any]]] = {}

    def table(self, kind: type[R]) -> Table[R]:
        """Return the table of exactly this kind, making it on first use."""
        if kind not in self.tables:
            self._add_table(kind)
        return self.tables[kind]

    def family(self, kind: type[R]) -> list[Table[R]]:
        """Return the tables of a kind and its subclasses that have ever had a row in this run.

        They are sorted by stored name. So neither the order of first use matters, nor a table that a query or
        an undone spawn has left.
        """
        try:
            return self._families[kind]
        except KeyError:
            used = (table for table in self.tables.values() if table.spawned)
            members = (table for table in used if issubclass(table.kind, kind))
            self._families[kind] = sorted(members, key=lambda table: table.stored_name)
            return self._families[kind]

    def forget_families(self) -> None:
        """Drop the cached answers of `family`, after a table has joined or left one."""
        self._families.clear()

    def nonempty(self, kind: type[R]) -> list[Table[R]]:
        """Return the tables of a kind and its subclasses that have rows. Do not change the list."""
        tables = self._families[kind] if kind in self._families else self.family(kind)
        for table in tables:
            if not table.count:
                return [table for table in tables if table.count]
        return tables

    def close_gaps(self) -> None:
        """Take despawned rows out of all tables.

        The step does this after each change, so that the tables are alike whether or not anything presents
        them.
        """
        while self.tables_with_gaps:
            table, _ = self.tables_with_gaps.popitem()
            table.close_gaps()

    def check_columns(self) -> None:
        """Raise if the game has written to a stale column since the last call, or written an invalid cell."""
        stale, self.stale = self.stale, []
        lent, self.unchecked = self.unchecked, {}
        for column in stale:
            if column.was_written:
                raise GameError(
                    f"{column.label}: a part of this column was written after its kind spawned or despawned, "
                    f"so the write is lost; ask for `.column({column.label})` again after those"
                )
        if self.defaults is not None and self.defaults.checks_columns:
            for table, name in lent:
                field = table.fields[name]
                if table.count and (problem := field.codec.problem_in(table.peek(name))):
                    raise GameError(f"{field.label}: its column {problem}")

    def find(self, id_: int) -> Any:
        """Return the entity with this id, or None."""
        table = self._by_tag.get(id_ >> SERIAL_BITS)
        return None if table is None else table.find(id_)

    def table_with_tag(self, tag: int) -> Table[Any] | None:
        """Return the table whose ids have these high bits, if there is one."""
        return self._by_tag.get(tag)

    def _add_table(self, kind: type[Row]) -> None:
        if SITES[kind].late and self.defaults is not None and self.defaults.refuses_late_kinds:
            raise GameError(
                f"{kind.__name__} was defined while the game ran, so no save that holds one could be loaded; "
                "define it, or import its module, at the top of a file"
            )
        table = Table(kind, self)
        if (other := self._by_tag.get(table.tag)) is not None:
            if other.spawned:
                raise GameError(f"the kinds {other.name} and {table.name} cannot be told apart; rename one")
            del self.tables[other.kind]
        self.tables[kind] = self._by_tag[table.tag] = table
        if table.blob_fields and self.despawned is None:
            self.despawned = WeakValueDictionary()
        self.forget_families()
