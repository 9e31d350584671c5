"""Carries characters round with what they stand on, if that is a shape or a turned mover.

The controller carries a rider by as much as the low corner of its carrier has moved from the rider's
`_carrier_at`. That is right only for a carrier that does not turn. For the others, the last pose is kept in a
`CarrierPose`, and `_carrier_at` is set just before the move so that the controller finds the right carry.
"""

from typing import Any

import numpy as np

from protocol.kernels.decorators import Flags, Ints
from protocol.values.vectors import ZERO, Vec3
from sim_proc.collision.trace import HIGH
from sim_proc.maths.functions import Array, atan2
from sim_proc.maths.quaternions import IDENTITY, Quat
from sim_proc.maths.rotations import conjugate, product
from sim_proc.step.bodies.shaped import Shaped
from sim_proc.step.bodies.stored import replace_rows
from sim_proc.step.characters import Character
from sim_proc.step.drawn_movers import turned_by
from sim_proc.step.dynamic_colliders import DynamicColliders
from sim_proc.step.holders import root_ids
from sim_proc.step.movers import Mover
from sim_proc.step.scene.following import EntityRows
from sim_proc.step.scene.kernels import Poses
from sim_proc.store.kinds import Spawned, built_in
from sim_proc.store.store import Store
from sim_proc.store.table import Table

LEAST_UPRIGHT = 0.05  # the y of a normal; ground that has turned steeper than this counts as this steep


@built_in
class CarrierPose(Spawned):
    """Where a shape or a turned mover was when a character last stood on it. The rows are in order of id."""

    owner: int
    pos: Vec3 = ZERO
    rotation: Quat = IDENTITY


class Riders:
    """The characters of one kind that ride a shape or a turned mover, and how far each is to be carried."""

    def __init__(self, table: Table[Character], colliders: DynamicColliders) -> None:
        self.table = table
        self.carries = np.zeros((table.count, 3))
        carriers = table.column("_carrier")
        self.rows = rows = np.flatnonzero(carriers)
        if not len(rows):
            return
        found = EntityRows(table.store, carriers[rows])
        now = found.poses()
        is_known, before = _last_poses(table.store, carriers[rows])
        is_new = ~is_known & _is_turned(colliders, carriers[rows])
        if is_new.any():  # such a mover was upright until now
            sizes = EntityRows(table.store, carriers[rows[is_new]]).gather("size", np.float64, 3)
            before.pos[is_new] = table.column("_carrier_at")[rows[is_new]] + np.abs(sizes) / 2
        is_held = root_ids(table.store, carriers[rows]) == table.ids()[rows]
        if is_held.any():  # it has picked up what it stood on, which must not carry it
            is_held &= EntityRows(table.store, carriers[rows], Shaped).found
        rides = (is_known | is_new) & found.found & ~is_held
        self.rows = rows[rides | is_held]
        self.carries[rows[rides]] = (now.pos - before.pos)[rides]
        turns = rides & (now.rotation != before.rotation).any(axis=1)
        if turns.any():
            self._turn(rows[turns], Poses(*(each[turns] for each in before)), now.rotation[turns])

    def hand_over(self, colliders: DynamicColliders, pieces: int) -> None:
        """Set `_carrier_at` for the controller, given the number of pieces that are laid out."""
        if len(self.rows) and pieces:
            order = colliders.owners[:pieces].argsort(kind="stable")
            places = colliders.owners[order[:-1]].searchsorted(self.table.column("_carrier")[self.rows])
            corners = colliders.solids.boxes[order[places], :HIGH]
            self.table.column("_carrier_at")[self.rows] = corners - self.carries[self.rows] + 0.0

    def _turn(self, rows: Ints, before: Poses, rotations: Array) -> None:
        """Turn some riders, and add the carry that comes of their carriers' turns.

        A box rests on a slope by its uphill corner, so its feet are above the ground. It is the point of the
        ground below them that is carried, or a rider would creep along a seesaw.
        """
        columns: Any = rotations.T, before.rotation.T
        turns = np.column_stack(product(columns[0], conjugate(columns[1])))
        turns[turns[:, 3] < 0] *= -1
        normals = (0.0, 1.0, 0.0) - self.table.column("_tc_slope")[rows]
        arms = self.table.column("pos")[rows] - before.pos
        lifts = self._clearance(normals)
        arms[:, 1] -= lifts
        self.carries[rows] += turned_by(turns, arms) - arms
        self.carries[rows, 1] += self._clearance(turned_by(turns, normals)) - lifts
        self.table.column("yaw")[rows] += 2 * atan2(turns[:, 1], turns[:, 3])

    def _clearance(self, normals: Array) -> Array:
        """Return how far a rider's feet are above ground that has these normals."""
        x, y, z = normals.T
        heights: Array = self.table.kind.body.width / 2 * (abs(x) + abs(z)) / np.maximum(y, LEAST_UPRIGHT)
        return heights


def note_carriers(store: Store, tables: list[Table[Character]], colliders: DynamicColliders) -> None:
    """Keep the poses of the shapes and the turned movers that these characters stand on."""
    carriers = np.concatenate([table.column("_carrier") for table in tables])
    ids = np.unique(carriers[carriers != 0])
    if len(ids):
        ids = ids[~EntityRows(store, ids, Mover).found | _is_turned(colliders, ids)]
    if len(ids):
        replace_rows(store.table(CarrierPose), ids, *EntityRows(store, ids).poses())
    else:
        for table in store.nonempty(CarrierPose):
            table.clear()


def _is_turned(colliders: DynamicColliders, ids: Ints) -> Flags:
    return np.isin(ids, np.concatenate(colliders.turned)) if colliders.turned else np.zeros(len(ids), bool)


def _last_poses(store: Store, ids: Ints) -> tuple[Flags, Poses]:
    """Return which of these entities have a last pose, and the poses. The others are upright."""
    poses = Poses(np.zeros((len(ids), 3)), np.tile(IDENTITY, (len(ids), 1)))
    is_known = np.zeros(len(ids), bool)
    for table in store.nonempty(CarrierPose):
        rows = table.peek("owner")[:-1].searchsorted(ids)
        is_known = table.peek("owner")[rows] == ids
        poses.pos[is_known] = table.peek("pos")[rows[is_known]]
        poses.rotation[is_known] = table.peek("rotation")[rows[is_known]]
    return is_known, poses
