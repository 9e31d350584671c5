"""`Liquid`, the kind that bodies float in and characters swim in, and the rows that the step reads of it."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from protocol.host.errors import GameError
from protocol.kernels.decorators import FloatRows
from protocol.values import checks
from protocol.values.looks import Look
from protocol.values.materials import Material
from protocol.values.vectors import ZERO, Vec3
from sim_proc.step.bodies.stored import Departure
from sim_proc.step.components import Component
from sim_proc.step.movers import Sized, box_corners
from sim_proc.store.handles import table_of
from sim_proc.store.kinds import DESPAWN, SPAWN, built_in
from sim_proc.store.store import Store
from sim_proc.store.table import Table

# The least and the most of each field, or of each of its three numbers.
LIMITS = {
    "density": (0.0, 1e6),
    "drag": (0.0, 1e3),
    "current": (-500.0, 500.0),
    "pos": (-1e9, 1e9),
    "size": (-1e9, 1e9),
}
WATER = Look("builtin:cube", shadow=False, material=Material(color="#2f7fb8a0", roughness=0.15))

LiquidRow = tuple[float, float, float, float, float, float, float, float, float, float, float]


def _check_fields(liquid: "Liquid") -> None:
    for name in "density", "drag":
        checks.number(getattr(liquid, name), f"{type(liquid).__name__}.{name}", *LIMITS[name])


def _before_despawn(liquid: "Liquid") -> None:
    if any(liquid._tc_felt):
        wake_bodies_in(table_of(liquid).store, liquid._tc_felt)


@built_in
class Liquid(Sized):
    """A box of liquid, in which rigid bodies float and characters swim. It is drawn as water.

    `pos` is its centre, and `size` is in metres (1 each way). Its top is its surface. `yaw` and `scale`
    change only its picture. `density` is in kg/m³ (1000). `drag` (2) is the newtons that resist each m/s, for
    each kilogram of liquid that a body displaces. `current` is the velocity at which it flows, in m/s.
    """

    _tc_after_writes: ClassVar[dict[str, Callable[[Any], None]]] = {
        **dict.fromkeys(("density", "drag", SPAWN), _check_fields),
        DESPAWN: _before_despawn,
    }
    look: ClassVar[Look | None] = WATER
    density: float = 1000.0
    drag: float = 2.0
    current: Vec3 = ZERO
    _tc_felt: LiquidRow = (0.0,) * 11  # its row when the bodies last moved, which shows that it has changed

    @property
    def surface(self) -> float:
        """The height of the liquid's top. Assigning it fills or drains the box, whose bottom stays."""
        return self.pos.y + abs(self.size.y) / 2

    @surface.setter
    def surface(self, height: float) -> None:
        height = checks.number(height, f"{type(self).__name__}.surface", *LIMITS["pos"])
        if height != self.surface:
            bottom = self.pos.y - abs(self.size.y) / 2
            depth = max(height - bottom, 0.0)
            self.pos = self.pos.replace(y=bottom + depth / 2)
            self.size = self.size.replace(y=depth)


@built_in
class Swimmer(Component):
    """Marks a character that swims."""

    leaping: bool = False  # it has jumped, and the liquid lets it go until it falls again


def rows_of(table: Table[Any]) -> FloatRows:
    """Return a row for each liquid of a table: its low and high corners, density, drag and current."""
    for name, (least, most) in LIMITS.items():
        column = table.peek(name)
        if not (column.min() >= least and column.max() <= most):
            row = np.argwhere(~((column >= least) & (column <= most)))[0, 0]
            raise GameError(
                f"{table.name}.{name} must be from {least:g} to {most:g}, and is {column[row].tolist()} "
                f"in row {row} on tick {table.store.tick}"
            )
    corners = box_corners(table.peek("pos"), table.peek("size"))
    return np.column_stack((corners, table.peek("density"), table.peek("drag"), table.peek("current")))


def wake_bodies_in(store: Store, row: Any) -> None:
    """Have the next step wake the bodies in the box of a liquid's row."""
    store.table(Departure).add({"low": Vec3(*row[:3]), "high": Vec3(*row[3:6])})
