"""Lays out the world's movers and characters as solids, for the collision kernels."""

from typing import Any

import numpy as np

from protocol.host.errors import GameError
from protocol.kernels.decorators import Ints
from sim_proc.collision.bodies import (
    NO_PIECE,
    BoxColumns,
    CharacterBoxes,
    write_character_solids,
    write_mover_solids,
)
from sim_proc.collision.box_tree import NO_BOXES, BoxIndex, BoxTree
from sim_proc.collision.casts import Moving
from sim_proc.collision.nearby import BY_ID, LINK_WIDTH, NOBODY
from sim_proc.collision.trace import LAYERS, Solids
from sim_proc.collision.turned_boxes import BOX_PLANES, TurnedBoxes, cut_turned_boxes
from sim_proc.step.bodies.shaped import Shaped
from sim_proc.step.body import crouched_height
from sim_proc.step.characters import Character
from sim_proc.step.column_watch import TableWatch
from sim_proc.step.drawn_movers import DrawnMovers, form_fields
from sim_proc.step.level_data import LevelData
from sim_proc.step.movers import Mover
from sim_proc.store.store import Store
from sim_proc.store.table import Table

_CHARACTER_COLUMNS = "pos", "crouched"
MOST_MASKS = 256  # that are remembered


class DynamicColliders:
    """The solids that move, in one array: the movers' pieces first, then the characters, kind by kind.

    `owners` has the id of the entity that each solid belongs to. While characters move, the pieces of the
    shapes that are near to them lie between the two groups.
    """

    def __init__(self, store: Store, level: LevelData, movers_as_drawn: bool) -> None:
        self._store = store
        self._level = level
        self.drawn = DrawnMovers(movers_as_drawn)
        self.pieces = 0  # the rows that the movers have
        self.plane_end = len(level.solids.planes)  # of the planes that the level and the movers have
        self.turned: list[Ints] = []  # the ids of the movers that are turned or scaled
        self._movers, self._characters = TableWatch(_mover_fields), TableWatch(_character_fields)
        self._character_family: list[Table[Character]] = []  # as it was when `_tables_on` was emptied
        self._tables_on: dict[int, list[Table[Character]]] = {}  # by the mask of the layers
        self._character_boxes: dict[Table[Character], CharacterBoxes] = {}
        self._characters_end = 0
        self._piece_index, self._character_index, self._blocker_index = BoxIndex(), BoxIndex(), BoxIndex()
        self._is_sorted = False  # whether the column BY_ID lists just the movers' pieces
        self._shape_pieces = len(level.shapes.pieces.boxes)
        # A shape's planes move with it.
        planes = level.solids.planes.copy() if self._shape_pieces else level.solids.planes
        self.solids = Solids(np.empty((0, 6)), np.empty((0, LINK_WIDTH), np.int64), planes)
        self.owners = self._copied = np.empty(0, np.int64)
        self._moving = Moving(self.solids, NO_BOXES, NO_BOXES)  # the last that `searchable` returned

    def update_movers(self) -> None:
        """Lay out the movers, unless none has changed."""
        if self._movers.matches(self._store.family(Mover)):
            return
        self._movers.forget()  # in case a mover is refused half way
        self._characters.forget()
        tables = self._store.nonempty(Mover)
        self.pieces, self.plane_end, self.turned = 0, len(self._level.solids.planes), []
        self.reserve(self._shape_pieces + sum(map(len, tables)), 0)
        for table in tables:
            self._lay_movers(table)
        self._piece_index.set_boxes(self.solids.boxes, 0, self.pieces)
        self._is_sorted = False
        self._movers.remember()

    def lay_characters(self, tables: list[Table[Character]], first: int) -> int:
        """Lay out these characters from row `first` on, and return the end. The caller may change them."""
        self._characters.forget()
        for table in tables:
            end = first + table.count
            if end > len(self.owners):
                self.reserve(end, 0)
            bad_row = write_character_solids.current(self._boxes_of(table), self.solids, self.owners, first)
            if bad_row != NOBODY:
                refuse_bad_row(table, "pos", bad_row)
            if issubclass(table.kind, Shaped):
                self.solids.links[first:end, LAYERS] *= table.peek("solid")
            first = end
        return first

    def on(self, layers: int) -> Solids:
        """Return solids that include all those on the layers of this mask, and may include others."""
        end = self._update(layers)
        return Solids(self.solids.boxes[:end], self.solids.links[:end], self.solids.planes)

    def searchable(self, layers: int, searches: int) -> Moving:
        """Return the solids of `on`, with the trees in which to make so many searches."""
        has_characters = self._update(layers) > self.pieces
        characters = self._character_index.tree(searches) if has_characters else NO_BOXES
        pieces = self._piece_index.tree(searches) if self.pieces else NO_BOXES
        last = self._moving
        if not (last.solids is self.solids and last.pieces is pieces and last.characters is characters):
            self._moving = Moving(self.solids, pieces, characters)
        return self._moving

    def index_pieces(self, end: int, searches: int) -> BoxTree:
        """Fill the column BY_ID for the pieces up to row `end`, and return a tree over them."""
        has_only_movers = end == self.pieces
        if not (has_only_movers and self._is_sorted):
            self.solids.links[:end, BY_ID] = self.owners[:end].argsort(kind="stable")
            self._is_sorted = has_only_movers
        if has_only_movers:
            return self._piece_index.tree(searches)
        self._blocker_index.set_boxes(self.solids.boxes, 0, end)
        return self._blocker_index.tree(searches)

    def piece_at(self, row: int) -> int:
        """Return which piece of the level's shapes the solid in a row is, or NO_PIECE for a plain box."""
        return int(self._copied[row]) if row < self.pieces else NO_PIECE

    def reserve(self, rows: int, planes: int) -> None:
        """Make room for so many solids and planes in all. This may replace `solids` by a larger copy."""
        if rows > len(self.owners):
            boxes, links, self.owners, self._copied = (
                _grown(array, 2 * rows) for array in (*self.solids[:2], self.owners, self._copied)
            )
            self.solids = Solids(boxes, links, self.solids.planes)
            self._piece_index.set_boxes(boxes, 0, self.pieces)
        if planes > len(self.solids.planes):
            spare = planes - len(self._level.solids.planes)
            self.solids = self.solids._replace(planes=_grown(self.solids.planes, planes + spare))

    def _update(self, layers: int) -> int:
        """Lay out the movers and the characters on these layers, if any has changed. Return their end."""
        self.update_movers()
        tables = self._characters_on(layers)
        if not tables:
            return self.pieces
        if not self._characters.matches(tables):
            self._characters_end = self.lay_characters(
                [table for table in tables if table.count], self.pieces
            )
            self._character_index.set_boxes(self.solids.boxes, self.pieces, self._characters_end)
            self._characters.remember()
        return self._characters_end

    def _characters_on(self, layers: int) -> list[Table[Character]]:
        """Return the tables of the characters on these layers, of which some may be empty."""
        family = self._store.family(Character)
        if family is not self._character_family or len(self._tables_on) > MOST_MASKS:
            self._character_family = family
            self._tables_on.clear()
        if layers not in self._tables_on:
            bit = self._level.layers.bit
            tables = [table for table in family if bit(table.kind.layer) & layers]
            self._tables_on[layers] = family if tables == family else tables
        return self._tables_on[layers]

    def _boxes_of(self, table: Table[Character]) -> CharacterBoxes:
        """Return what the kernel takes to lay out a table. It is kept until the table drops its views."""
        boxes = self._character_boxes.get(table)
        if boxes is None or boxes.feet is not table.peek("pos"):
            feet, crouched, ids = table.peek_all(_CHARACTER_COLUMNS)
            body = table.kind.body
            layer = self._level.layers.bit(table.kind.layer)
            boxes = CharacterBoxes(ids, feet, crouched, body.width, body.height, crouched_height(body), layer)
            self._character_boxes[table] = boxes
        return boxes

    def _lay_movers(self, table: Table[Mover]) -> None:
        first = self.pieces
        pos, shape, ids = table.peek_all(("pos", "_shape"))
        bounds, turned, sizes, rotations = self.drawn.boxes_of(table)
        layer = self._level.layers.bit(table.kind.layer)
        boxed = BoxColumns(pos, bounds, shape)
        end = write_mover_solids(
            self._level.shapes, boxed, ids, layer, self.solids, self.owners, self._copied, first
        )
        if end < 0:  # the kernel returns -1 - row for a row that it refuses
            refuse_bad_row(table, "pos or size", -1 - end)
        self.pieces = end
        if len(turned):
            self.turned.append(ids[turned])
            self.reserve(0, self.plane_end + BOX_PLANES * len(turned))
            rows = first + self.owners[first:end].searchsorted(ids[turned])
            boxes = TurnedBoxes(rows, pos[turned], sizes, rotations)
            self.plane_end = cut_turned_boxes(boxes, self.solids, self.plane_end)
        if issubclass(table.kind, Shaped):
            self.solids.links[first:end, LAYERS] *= table.peek("solid")[
                ids.searchsorted(self.owners[first:end])
            ]


def _mover_fields(kind: type[Mover]) -> tuple[str, ...]:
    return "pos", *form_fields(kind)


def _character_fields(kind: type[Character]) -> tuple[str, ...]:
    return (*_CHARACTER_COLUMNS, "solid") if issubclass(kind, Shaped) else _CHARACTER_COLUMNS


def _grown(array: np.ndarray[Any, Any], rows: int) -> np.ndarray[Any, Any]:
    grown = np.empty((rows, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


def refuse_bad_row(table: Table[Any], field: str, row: int) -> None:
    """Raise if a kernel has returned a row that it could not use, in place of NOBODY."""
    if row != NOBODY:
        raise GameError(
            f"{table.name}.{field} is NaN or absurdly large in row {row} on tick {table.store.tick}"
        )
