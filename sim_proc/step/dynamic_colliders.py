"""Lays out the world's movers and characters as solids, for the collision kernels."""

from typing import Any

import numpy as np

from protocol.host.errors import GameError
from sim_proc.collision.bodies import (
    NO_PIECE,
    BoxColumns,
    CharacterBoxes,
    write_character_solids,
    write_mover_solids,
)
from sim_proc.collision.nearby import NOBODY
from sim_proc.collision.trace import Solids
from sim_proc.step.body import crouched_height
from sim_proc.step.characters import Character
from sim_proc.step.level_data import LevelData
from sim_proc.step.movers import Mover
from sim_proc.store.store import Store
from sim_proc.store.table import Table

_MOVER_COLUMNS = "pos", "size", "_shape"


class DynamicColliders:
    """The solids that move, in one array: the movers' pieces first, then the characters, kind by kind.

    `owners` has the id of the entity that each solid belongs to.
    """

    def __init__(self, store: Store, level: LevelData) -> None:
        self._store = store
        self._level = level
        self._laid_from: list[bytes] | None = None  # the columns from which the pieces were laid
        self._pieces = 0
        self._shape_pieces = len(level.shapes.pieces.boxes)
        # A shape's planes move with it.
        self._planes = level.solids.planes.copy() if self._shape_pieces else level.solids.planes
        self._reserve(self._shape_pieces + 16)

    def update(self, characters: list[Table[Character]]) -> tuple[int, int]:
        """Lay out all movers and these characters. Return the index at which each of the two groups ends."""
        movers = self._store.family(Mover)
        needed = self._shape_pieces
        mover_columns: list[bytes] = []
        for table in characters:
            needed += table.count
        for mover in movers:
            needed += mover.count
            mover_columns += map(np.ndarray.tobytes, mover.peek_all(_MOVER_COLUMNS))
        if needed > len(self.owners):
            self._reserve(2 * needed)
        if mover_columns != self._laid_from:
            self._laid_from = None  # in case a mover is refused half way
            self._pieces = self._lay_movers(movers)
            self._laid_from = mover_columns
        return self._pieces, self._lay_characters(characters, self._pieces)

    def on(self, layers: int) -> Solids:
        """Return solids that include all those on the layers of this mask, and may include others."""
        bit = self._level.layers.bit
        characters = [table for table in self._store.family(Character) if bit(table.kind.layer) & layers]
        _, end = self.update(characters)
        return Solids(self.solids.boxes[:end], self.solids.links[:end], self._planes)

    def piece_at(self, row: int) -> int:
        """Return which piece of the level's shapes the solid in a row is, or NO_PIECE for a plain box."""
        return int(self._copied[row]) if row < self._pieces else NO_PIECE

    def _lay_movers(self, tables: list[Table[Mover]]) -> int:
        end = 0
        for table in tables:
            pos, size, shape, ids = table.peek_all(_MOVER_COLUMNS)
            boxed = BoxColumns(pos, size, shape)
            layer = self._level.layers.bit(table.kind.layer)
            end = write_mover_solids(
                self._level.shapes, boxed, ids, layer, self.solids, self.owners, self._copied, end
            )
            if end < 0:  # the kernel returns -1 - row for a row that it refuses
                refuse_bad_row(table, "pos or size", -1 - end)
        return end

    def _lay_characters(self, tables: list[Table[Character]], end: int) -> int:
        for table in tables:
            feet, crouched, ids = table.peek_all(("pos", "crouched"))
            body = table.kind.body
            layer = self._level.layers.bit(table.kind.layer)
            standing = CharacterBoxes(
                ids, feet, crouched, body.width, body.height, crouched_height(body), layer
            )
            refuse_bad_row(table, "pos", write_character_solids(standing, self.solids, self.owners, end))
            end += table.count
        return end

    def _reserve(self, rows: int) -> None:
        self.solids = Solids(np.empty((rows, 6)), np.empty((rows, 4), np.int64), self._planes)
        self.owners = np.empty(rows, np.int64)
        self._copied = np.empty(rows, np.int64)
        self._laid_from = None


def refuse_bad_row(table: Table[Any], field: str, row: int) -> None:
    """Raise if a kernel has returned a row that it could not use, in place of NOBODY."""
    if row != NOBODY:
        raise GameError(
            f"{table.name}.{field} is NaN or absurdly large in row {row} on tick {table.store.tick}"
        )
