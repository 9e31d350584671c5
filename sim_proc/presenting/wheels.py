"""Makes the batches of vehicles' wheels, which roll, steer and follow the suspension."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.ipc.columns import Columns, packed
from protocol.ipc.messages.frame import Batch
from protocol.values.looks import Look
from sim_proc.step.bodies.vehicles import MAX_WHEELS, Wheel, steering_of
from sim_proc.store.table import SERIAL_BITS, SERIAL_MASK, Table

USUAL_LOOK = Look("builtin:wheel")  # it is one metre across

Array = NDArray[Any]


def wheels_name(table: Table[Any]) -> str:
    """Return the `kind` of the batches of a table's wheels."""
    return f"{table.name} (wheels)"


def vehicles_of(table: Table[Any], wheel_ids: Array) -> Array:
    """Return the id of the vehicle that each of a table's wheels belongs to."""
    ids: Array = wheel_ids // MAX_WHEELS + (table.tag << SERIAL_BITS)
    return ids


def wheel_batches(table: Table[Any], vehicles: Columns) -> Iterator[Batch]:
    """Return a batch for each look of the wheels of these vehicles, which are some of a table's."""
    assert vehicles.rotations is not None
    wheels = tuple(table.kind.wheels)
    rows = np.searchsorted(table.peek_ids(), vehicles.ids)
    locks, lifts, turns = (table.peek(name)[rows] for name in ("_tc_lock", "_tc_lifts", "_tc_turns"))
    chassis, scales = vehicles.rotations[:, None], vehicles.scales[:, None]
    for variant, (look, indices, places, steering, sizes) in enumerate(_groups(wheels), 1):
        offsets = (places + lifts[:, indices, None] * (0, 1, 0)) * scales
        is_right = places[:, 0] < 0  # such a wheel is turned round, so that its outer side shows
        headings = _about(1, locks[:, None] * steering + np.where(is_right, np.pi, 0))
        rolls = _about(0, turns[:, indices] * np.where(is_right, -1, 1))
        each = vehicles.select(np.arange(len(rows)).repeat(len(indices)))
        nothing = np.zeros(len(each.ids), np.int64)
        columns = Columns(
            ids=((vehicles.ids & SERIAL_MASK)[:, None] * MAX_WHEELS + indices).ravel(),
            positions=each.positions + _rotated(chassis, offsets).reshape(-1, 3),
            teleports=each.teleports,
            yaws=nothing,
            scales=(scales[..., [0, 1, 1]] * sizes[:, None]).reshape(-1, 3),
            tints=nothing,
            statics=each.statics,
            clips=nothing,
            clips_began=nothing,
            rotations=_product(chassis, _product(headings, rolls)).reshape(-1, 4),
            opacities=each.opacities,
        )
        yield Batch(wheels_name(table), look, "origin", variant=variant, **packed(columns))


@lru_cache(maxsize=256)
def _groups(wheels: tuple[Wheel, ...]) -> list[tuple[Look, Array, Array, Array, Array]]:
    """Return each look of a kind's wheels, with their indices, places, shares of the steering and scales."""
    looks = [wheel.look or USUAL_LOOK for wheel in wheels]
    places = np.array([wheel.pos for wheel in wheels])
    steering = np.array(steering_of(wheels))
    sizes = np.array([1.0 if wheel.look else 2 * wheel.radius for wheel in wheels])
    indices = {look: np.flatnonzero([each == look for each in looks]) for look in looks}
    return [(look, own, places[own], steering[own], sizes[own]) for look, own in indices.items()]


def _about(axis: int, angles: Array) -> Array:
    rotations = np.zeros((*angles.shape, 4))
    rotations[..., axis], rotations[..., 3] = np.sin(angles / 2), np.cos(angles / 2)
    return rotations


def _cross(a: Array, b: Array) -> Array:
    """Return what `np.cross` does, in a third of its time."""
    crossed: Array = a[..., [1, 2, 0]] * b[..., [2, 0, 1]] - a[..., [2, 0, 1]] * b[..., [1, 2, 0]]
    return crossed


def _product(a: Array, b: Array) -> Array:
    vector = a[..., 3:] * b[..., :3] + b[..., 3:] * a[..., :3] + _cross(a, b)
    return np.concatenate((vector, (a * b * (-1, -1, -1, 1)).sum(axis=-1, keepdims=True)), axis=-1)


def _rotated(rotations: Array, vectors: Array) -> Array:
    twice = 2 * _cross(rotations, vectors)
    turned: Array = vectors + rotations[..., 3:] * twice + _cross(rotations, twice)
    return turned
