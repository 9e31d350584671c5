"""Everything that a step reads or writes."""

from typing import Any

from protocol.errors import GameError
from protocol.results import Result
from sim_proc.maths.rng import Rng
from sim_proc.store.kinds import Row
from sim_proc.store.table import SERIAL_BITS, R, Table

Words = tuple[int, ...]  # one seat's input for one tick


class Store:
    def __init__(self, seed: int, tick_rate: int = 60) -> None:
        self.tick_rate = tick_rate
        self.tick = 0
        self.rng = Rng(seed)
        self.seats: dict[int, Words] = {}  # those that are taken, in order, with their last input
        self.result: Result | None = None
        self.tables: dict[type[Row], Table[Any]] = {}
        self.read_only = False
        self.gapped: dict[Table[Any], None] = {}  # tables with despawned rows
        self.clip_names: dict[int, str] = {}  # by code; only for naming one that a model lacks
        self.arrivals: dict[int, tuple[int, float]] = {}  # only for the camera; see `Entity._arrive`
        self._by_tag: dict[int, Table[Any]] = {}
        self._families: dict[type[Row], list[Table[Any]]] = {}

    def table(self, kind: type[R]) -> Table[R]:
        if kind not in self.tables:
            table = Table(kind, self)
            if (rival := self._by_tag.get(table.tag)) is not None:
                raise GameError(f"the kinds {rival.name} and {table.name} cannot be told apart; rename one")
            self.tables[kind] = self._by_tag[table.tag] = table
            self._families.clear()
        return self.tables[kind]

    def family(self, kind: type[R]) -> list[Table[R]]:
        """The tables of a kind and its subclasses, by name, so that the order of first use never matters."""
        if kind not in self._families:
            members = (table for table in self.tables.values() if issubclass(table.kind, kind))
            self._families[kind] = sorted(members, key=lambda table: table.name)
        return self._families[kind]

    def peopled(self, kind: type[R]) -> list[Table[R]]:
        """Those of the family that have rows."""
        tables = self._families[kind] if kind in self._families else self.family(kind)
        return tables and [table for table in tables if table.count]

    def close_gaps(self) -> None:
        """After each change, so that the tables are alike whether or not anything presents them."""
        while self.gapped:
            self.gapped.popitem()[0].close_gaps()

    def find(self, id_: int) -> Any:
        """The entity with this id, or None."""
        table = self._by_tag.get(id_ >> SERIAL_BITS)
        return None if table is None else table.find(id_)
