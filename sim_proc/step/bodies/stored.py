"""The kinds that hold what one step of the bodies hands to the next, so that it is saved and rolled back."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from protocol.values.vectors import ZERO, Vec3
from sim_proc.maths.quaternions import IDENTITY, Quat
from sim_proc.store.codecs import FloatCodec
from sim_proc.store.containers import FixedTupleCodec
from sim_proc.store.kinds import Spawned, built_in
from sim_proc.store.table import SERIAL_BITS, Table, TableContents

Keys = tuple[int, int, int, int]
Impulses = Annotated[tuple[float, ...], FixedTupleCodec(FloatCodec(), 18)]


@built_in
class Manifold(Spawned):
    """Where two convex parts touched or nearly did on the last tick. See `dynamics/manifolds.py`."""

    keys: Keys
    values: Impulses


@built_in
class DormantManifold(Spawned):
    """A manifold of a sleeping body. These are kept apart, so that a tick need not go through them."""

    keys: Keys
    values: Impulses


@built_in
class LastPose(Spawned):
    """Where a solid entity that physics does not move was on the last tick, and how far it reached."""

    owner: int
    teleports: int = 0
    pos: Vec3 = ZERO
    rotation: Quat = IDENTITY
    factors: Vec3 = ZERO  # its size, whose change wakes what is near
    low: Vec3 = ZERO
    high: Vec3 = ZERO
    is_borne: bool = False  # whether it is a character that stood on an awake body; see `footings.py`
    height: float = 0.0  # if so, these two are the y of the solver's box and of that box's velocity
    rise: float = 0.0


@built_in
class Departure(Spawned):
    """The box around a sleeping body that has been despawned since the bodies last moved."""

    low: Vec3
    high: Vec3


def replace_rows(table: Table[Any], *columns: NDArray[Any]) -> None:
    """Replace all the rows of one of these tables. Nothing refers to them, so their ids are used again."""
    count = len(columns[0])
    if count or table.count:
        first = (table.tag << SERIAL_BITS) + 1
        table.load(
            TableContents(max(count, 1), np.arange(first, first + count, dtype=np.int64), list(columns))
        )
