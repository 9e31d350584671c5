"""The liquids' part in a step of the rigid bodies."""

import numpy as np

from protocol.kernels.decorators import Ints
from protocol.values.vectors import Vec3
from sim_proc.dynamics import buoyancy
from sim_proc.dynamics.geometry.polytopes import Polytopes
from sim_proc.dynamics.slots import Slots
from sim_proc.step.liquids.liquid import Liquid, rows_of, wake_bodies_in
from sim_proc.store.store import Store


def wake_in_changed_liquids(store: Store) -> None:
    """Have this step wake the bodies where a liquid was and where it is, if it is new or has changed."""
    for table in store.nonempty(Liquid):
        felt = table.column("_tc_felt")
        rows = rows_of(table) + 0.0
        for row in np.flatnonzero((rows != felt).any(axis=1)):
            if felt[row].any():
                wake_bodies_in(store, felt[row].tolist())
            wake_bodies_in(store, rows[row].tolist())
            felt[row] = rows[row]


def float_bodies(store: Store, slots: Slots, polytopes: Polytopes, moving: Ints, gravity: Vec3) -> None:
    """Add buoyancy and drag to the slots. `wake_in_changed_liquids` must have run on this tick."""
    if tables := store.nonempty(Liquid):
        liquids = np.concatenate([table.peek("_tc_felt") for table in tables])
        room = buoyancy.Scratch(*np.empty((2, buoyancy.SUMS_WIDTH)))
        x, y, z = gravity
        buoyancy.float_bodies(slots, polytopes, moving, liquids, (x, y, z), 1 / store.tick_rate, room)
