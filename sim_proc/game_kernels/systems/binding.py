"""`Binding`, which fills in a translated system's words for one world, and undoes a run that falls back."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim_proc.collision.box_tree import FEW_SEARCHES
from sim_proc.game_kernels.systems import casting, machine
from sim_proc.game_kernels.systems.context import Part
from sim_proc.game_kernels.systems.layout import HostCall, Layout
from sim_proc.game_kernels.systems.shapes import Fixed, Listed, Value, constant, rebuilt
from sim_proc.step.world import World, engine_of
from sim_proc.store.handles import row_of
from sim_proc.store.kinds import PROFILE_ROWS, Row, fixed_rows
from sim_proc.store.store import Words
from sim_proc.store.table import Table

LEAST_CAPACITY = 4096  # of a list's buffer
MANY_RAYS = 1 << 40
_HostFunction = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


class Binding:
    """The words of one layout for one world. It keeps each array that they point to alive."""

    def __init__(self, layout: Layout, world: World) -> None:
        self.layout = layout
        self._world = world
        self._engine = engine_of(world)
        self._store = store = self._engine.store
        slots = len(layout.kinds)
        self._slots = {kind: slot for slot, kind in enumerate(layout.kinds)}
        self._base = base = layout.reserved
        self._memory = np.zeros(
            base + machine.HEADER + slots * (machine.TAGS + 1 + len(layout.columns)), np.int64
        )
        self._address = self._memory.ctypes.data + 8 * base
        self._header = self._memory[base:].data
        self._unsigned = self._memory[base:].view(np.uint64).data
        self._columns = self._memory[base + machine.HEADER :].reshape(-1, slots)
        self._columns[machine.TAGS] = -1
        for key, column in layout.columns.items():
            if not isinstance(key, str):
                self._columns[column] = [kind in key for kind in layout.kinds]
        self._host = _HostFunction(self._answer)
        self._header[machine.SLOTS] = slots
        self._header[machine.HOST] = ctypes.cast(self._host, ctypes.c_void_p).value or 0
        for kind in filter(fixed_rows, layout.used):
            store.table(kind)
        self._tables: list[Table[Any]] = []
        self._changes: list[int] = []  # of those tables, when their addresses were taken
        self._table_count = 0
        self._arrays: dict[Table[Any], list[NDArray[Any]]] = {}
        self._written: dict[Table[Any], list[NDArray[Any]]] = {}
        self._buffers: NDArray[np.int64] = np.empty((0, 0), np.int64)
        self._seats: dict[int, Words] = {}
        self._scene: list[Any] = []
        self._interruption: BaseException | None = None

    def unknown_kinds(self) -> list[type]:
        """Return the kinds that the world has gained, and that the translation has not allowed for."""
        tables = self._store.tables
        if len(tables) == self._table_count:
            return []
        self._table_count = len(tables)
        self._tables = [table for kind, table in tables.items() if kind in self.layout.used]
        self._changes = []
        return [kind for kind in tables if kind not in self._slots]

    def run(self, compiled: Callable[[int], None]) -> bool:
        """Run the machine code. If it falls back, leave the world as it was and return False."""
        store, header = self._store, self._header
        if store.tables_with_gaps:
            store.close_gaps()
        if self._changes != [table.changes for table in self._tables]:
            self._take_addresses()
        if self._seats != store.seats:
            self._take_seats()
        header[machine.TICK] = store.tick
        header[machine.LEVEL_TICK] = store.tick - self._engine.current_level.began
        header[machine.TICK_RATE] = store.tick_rate
        header[machine.RAYS_LEFT] = machine.STALE
        self._unsigned[machine.RNG] = store.rng.state
        copies = [(column, column.copy()) for columns in self._written.values() for column in columns]
        output = self._engine.output
        cues, held = len(output.cues), len(output.held)
        try:
            compiled(self._address)
        except Exception:
            for column, copy in copies:
                column[...] = copy
            del output.cues[cues:], output.held[held:]
            interruption, self._interruption = self._interruption, None
            if interruption is not None:
                raise interruption from None
            return False
        store.rng.state = self._unsigned[machine.RNG]
        if self.layout.touched:
            self._note_changes()
        return True

    def _note_changes(self) -> None:
        for place, table in enumerate(self._tables):
            if table.kind in self.layout.touched:
                self._changes[place] += 1
                table.changes += 1

    def _take_addresses(self) -> None:
        """Point the words to the columns of the tables that have changed."""
        layout, columns = self.layout, self._columns
        seen = dict(zip(self._tables, self._changes, strict=False))
        for table in self._tables:
            if seen.get(table) == table.changes:
                continue
            slot = self._slots[table.kind]
            names = tuple(name for name in layout.columns if name in table.fields)
            self._arrays[table] = arrays = [table.ids(), *map(table.column, map(str, names))]
            places = machine.IDS, *(layout.columns[name] for name in names)
            for place, array in zip(places, arrays, strict=True):
                columns[place, slot] = array.ctypes.data
            columns[machine.COUNTS, slot] = table.count
            columns[machine.TAGS, slot] = table.tag
            written = (name for name, kinds in layout.written.items() if table.kind in kinds and table.count)
            self._written[table] = list(map(table.column, written))
        self._changes = [table.changes for table in self._tables]
        rows = sum(table.count for table in self._tables)
        if layout.buffers and self._buffers.shape[1] <= rows:
            self._buffers = np.empty((len(layout.buffers), max(LEAST_CAPACITY, 2 * rows)), np.int64)
            for offset, buffer in zip(layout.buffers, self._buffers, strict=True):
                self._memory[self._base + offset :][:2] = buffer.ctypes.data, len(buffer)

    def _take_seats(self) -> None:
        seats = self._store.seats
        width = self.layout.inputs.width
        if self.layout.input_words is not None:
            rows = self._memory[self._base + self.layout.input_words :][: PROFILE_ROWS * width]
            for seat in self._seats.keys() | seats.keys():
                if self._seats.get(seat) != seats.get(seat):
                    rows[seat * width : (seat + 1) * width] = seats[seat][:width] if seat in seats else 0
        if self._seats.keys() != seats.keys():
            self._unsigned[machine.SEATS] = sum(1 << seat for seat in seats)
        self._seats = dict(seats)

    def _answer(self, number: int) -> int:
        """Make a call for the compiled code, and return 0, or else 1 to have it fall back."""
        try:
            if number == casting.LOOK_ANEW:
                self._describe_scene()
            else:
                self._make_call(self.layout.host_calls[number - 1])
        except Exception:
            return 1
        except BaseException as error:  # such as a signal's, which cannot pass through machine code
            self._interruption = error
            return 1
        return 0

    def _describe_scene(self) -> None:
        """Describe what rays can meet. The first few search lists, and only then are trees worth making."""
        is_stale = self._header[machine.RAYS_LEFT] == machine.STALE
        for layers, offset in self.layout.masks.items():
            self._memory[self._base + offset] = self._world._mask(layers)
        scene = casting.scene_of(self._engine.physics, 1 if is_stale else MANY_RAYS)
        words = casting.words_of(scene)
        self._scene = [words, *scene]
        self._header[machine.SCENE] = words.ctypes.data
        self._header[machine.RAYS_LEFT] = FEW_SEARCHES if is_stale else MANY_RAYS

    def _make_call(self, call: HostCall) -> None:
        ints = self._memory[self._base + call.offset :]
        floats = ints.view(np.float64)
        given = [*call.arguments, *call.keywords.values()]
        types = [kind for value in given for kind in value.shape.types]
        leaves = ((floats if kind is float else ints).item(at) for at, kind in enumerate(types))
        arguments = [self._argument(value, leaves) for value in call.arguments]
        keywords = {name: self._argument(value, leaves) for name, value in call.keywords.items()}
        result = call.function(*arguments, **keywords)
        if call.function not in (World.cue, World.hold):  # it may have rebuilt what the scene points to
            self._header[machine.RAYS_LEFT] = machine.STALE
        results = (
            self._listed(result, call.buffer) if isinstance(call.result, Listed) else constant(result).leaves
        )
        for at, (kind, leaf) in enumerate(zip(call.result.types, results, strict=True), len(types)):
            (floats if kind is float else ints)[at] = leaf

    def _argument(self, value: Value, leaves: Iterator[Any]) -> Any:
        return (
            self._world if value.shape == Fixed(Part(World)) else rebuilt(value.shape, leaves, self._row_at)
        )

    def _row_at(self, handle: int) -> Row:
        table = self._store.tables[self.layout.kinds[handle >> machine.ROW_BITS]]
        row: Row = table.handles(np.array([handle & machine.ROW_MASK]))[0]
        return row

    def _listed(self, rows: list[Row], buffer: int) -> tuple[int, int, int]:
        handles = [self._slots[type(row)] << machine.ROW_BITS | row_of(row) for row in rows]
        self._buffers[self.layout.buffers.index(buffer), : len(rows)] = handles
        fills = self._base + buffer + machine.FILLS
        self._memory[fills] += 1
        return buffer, self._memory.item(fills), len(rows)
