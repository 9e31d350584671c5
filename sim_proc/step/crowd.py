"""`Crowd`: all the characters of a world, in the form that the controller's kernels take."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from protocol.kernels.decorators import Ints
from sim_proc.collision.controller import CharacterColumns, Tuning
from sim_proc.step.characters import Character
from sim_proc.store.table import Table

SMALLEST_CELL = 1.0  # metres
# The fields of a character that fill the kernels' `CharacterColumns` and `SteeringColumns`, in their order.
CONTROLLER_COLUMNS = (
    "pos",
    "velocity",
    "wish",
    "yaw",
    "grounded",
    "_coyote_left",
    "_jump_left",
    "_carrier",
    "_carrier_at",
    "_crouching",
    "crouched",
    "squeezed_by",
    "_tc_carried",
    "_tc_inherited",
    "_tc_flown",
    "_tc_slope",
    "_tc_came_from",
    "_tc_came_to",
)
STEERING_COLUMNS = (
    "pos",
    "velocity",
    "wish",
    "nav_goal",
    "nav_speed",
    "_asked",
    "_planned",
    "_waypoint",
    "_manner",
    "_steered",
    "_yield_left",
    "_tc_stalled",
)


class CrowdKind(NamedTuple):
    """The characters of one kind."""

    table: Table[Character]
    first: int  # the row of its first character among the moving solids
    columns: CharacterColumns
    tuning: Tuning
    nav_speeds: memoryview
    at_rest: bytes  # what `nav_speeds` holds while none navigates; comparing is quicker than numpy's `any`


class Crowd:
    """The characters, when they are laid out as solids from row `first` on.

    Putting these arguments together takes longer than moving a few characters, so a crowd is kept for as long
    as it `fits`.
    """

    def __init__(
        self, tables: list[Table[Character]], first: int, tuning_of: Callable[[type[Character]], Tuning]
    ) -> None:
        self.first = first
        self.cell_size = max(SMALLEST_CELL, *[table.kind.body.width for table in tables])
        self.kinds: list[CrowdKind] = []
        self.blockers: Ints = np.zeros(first + sum(map(len, tables)), np.int64)  # the layers that block each
        self._tables = tables
        self._positions = []
        for table in tables:
            columns = CharacterColumns._make(table.columns(CONTROLLER_COLUMNS))
            tuning = tuning_of(table.kind)
            speeds = table.column("nav_speed").data
            self.kinds.append(CrowdKind(table, first, columns, tuning, speeds, bytes(speeds.nbytes)))
            self.blockers[first : first + table.count] = tuning.blockers
            self._positions.append((table, table.peek("pos")))
            first += table.count

    def fits(self, tables: list[Table[Character]], first: int) -> bool:
        """Return whether these are its characters, with the same rows in the same memory."""
        if first != self.first or tables != self._tables:
            return False
        for table, positions in self._positions:  # noqa: SIM110 - a generator would cost more than the loop
            if table.peek("pos") is not positions:  # a table drops all its views at once
                return False
        return True
