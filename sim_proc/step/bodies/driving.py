"""The vehicles' part of a tick: it casts the wheels' rays, runs the wheels, and presses on their ground."""

from functools import lru_cache
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from protocol.host.errors import GameError
from protocol.kernels.decorators import FloatRows, Ints
from protocol.values.vectors import ZERO, Vec3
from sim_proc.collision.casts import LEVEL, Hits
from sim_proc.dynamics import wheels
from sim_proc.dynamics.inertia import usable_factors
from sim_proc.step.bodies.masses import own_frame
from sim_proc.step.bodies.rigid_body import RigidBody
from sim_proc.step.bodies.shaped import scales_of, shape_of
from sim_proc.step.bodies.stored import LastPose
from sim_proc.step.bodies.vehicles import MAX_WHEELS, Vehicle, rear_of, steering_of
from sim_proc.step.entities import Entity, teleport_count
from sim_proc.step.physics import Physics
from sim_proc.step.scene.oriented import parent_of, rotation_of
from sim_proc.store.kinds import fields_of
from sim_proc.store.store import Store
from sim_proc.store.table import Table

if TYPE_CHECKING:
    from sim_proc.step.engine_state import EngineState

LARGEST_SETTING = 1000.0
# One wheel speeds up a body by no more m/s² than this, or it would press a light one into the floor.
MOST_PRESSURE = 100.0
SKIP = 1e-4  # metres by which a ray goes into its own vehicle, which it then ignores
_SETTINGS = "top_speed", "acceleration", "braking", "grip", "max_steer", "spring", "spring_damping", "assist"
_COLUMNS = tuple(
    name if name in fields_of(Vehicle) else f"_tc_{name}" for name in wheels.VehicleColumns._fields
)


def run_vehicles(engine: "EngineState") -> None:
    """Give each vehicle its wheels' forces. Kinds go by their tags, so that sums have a fixed order."""
    for table in sorted(engine.store.nonempty(Vehicle), key=lambda table: table.tag):
        _run_kind(engine, table)


def _run_kind(engine: "EngineState", table: Table[Any]) -> None:
    store = engine.store
    kind: Any = table.kind
    layout, wheelbase = _layout_of(kind)
    columns = wheels.VehicleColumns._make(table.columns(_COLUMNS))
    _check_settings(table)
    frames = np.array([_frame_of(kind, *factors) for factors in np.nan_to_num(scales_of(table)).tolist()])
    count = table.count * len(layout)
    origins, directions = np.empty((2, count, 3))
    reach = wheels.aim_rays(columns, layout, frames, origins, directions)
    riders = table.ids().repeat(len(layout))
    hits, owners = _cast(engine, kind, riders, origins, directions, reach)
    velocities, forces = np.zeros((2, count, 3))
    ground = wheels.Ground(
        hits.distances, hits.normals, velocities, _grips(engine.physics, kind, hits), forces, np.zeros(count)
    )
    under: list[tuple[int, Any, Vec3]] = []
    for ray in np.flatnonzero(owners).tolist():
        entity = store.find(owners.item(ray))
        point = Vec3(*(origins[ray] + directions[ray] * hits.distances[ray]).tolist())
        move = _move_of(store, entity, point)
        hits.distances[ray] += move.dot(
            Vec3(*hits.normals[ray].tolist())
        )  # it has moved, and the vehicle not yet
        velocities[ray] = move * store.tick_rate + _velocity_of(entity, point)
        under.append((ray, entity, point))
    gravity = engine.body_settings.gravity
    rows = np.empty((MAX_WHEELS * wheels.ROWS_A_WHEEL, wheels.ROW_WIDTH))
    wheels.run_wheels(columns, layout, wheelbase, frames, ground, gravity[:], 1 / store.tick_rate, rows)
    for ray, entity, point in under:
        if isinstance(entity, RigidBody) and not entity.kinematic and hits.distances[ray] < inf:
            force = ZERO - Vec3(*forces[ray].tolist())
            _press(
                store.find(riders.item(ray)),
                entity,
                point,
                force,
                gravity.normalized() * ground.loads.item(ray),
            )


@lru_cache(maxsize=256)
def _layout_of(kind: type[Vehicle]) -> tuple[FloatRows, float]:
    """Return a row for each of a kind's wheels, and the metres between its first axle and its last."""
    if not kind.wheels:
        raise GameError(
            f"{kind.__name__} has no wheels; give the kind some, as in `wheels = [tc.Wheel(...), ...]`"
        )
    driven = sum(wheel.driven for wheel in kind.wheels)
    rows = [
        (*wheel.pos, wheel.radius, wheel.travel, steers, 1 / driven if wheel.driven else 0.0, is_rear)
        for wheel, steers, is_rear in zip(
            kind.wheels, steering_of(kind.wheels), rear_of(kind.wheels), strict=True
        )
    ]
    layout = np.array(rows, float)
    return layout, float(np.ptp(layout[:, 2]))


@lru_cache(maxsize=256)
def _frame_of(kind: type[Vehicle], x: float, y: float, z: float) -> tuple[float, ...]:
    """Return the factors, the centre of mass and the inverse inertia of a vehicle with this scale."""
    factors = Vec3(*usable_factors((min(x, 1e5), min(y, 1e5), min(z, 1e5))))
    center = (offset * factor for offset, factor in zip(kind.center_of_mass or ZERO, factors, strict=True))
    return (*factors, *center, *own_frame(shape_of(kind), factors)[1])


def _check_settings(table: Table[Any]) -> None:
    settings = np.array(table.columns(_SETTINGS))
    if not (settings.min() >= 0 and settings.max() <= LARGEST_SETTING):
        field, row = np.argwhere(~((settings >= 0) & (settings <= LARGEST_SETTING)))[0]
        raise GameError(
            f"{table.name}.{_SETTINGS[field]} must be from 0 to {LARGEST_SETTING:g}, and is "
            f"{settings[field, row]} in row {row} on tick {table.store.tick}"
        )


def _cast(
    engine: "EngineState",
    kind: type[Vehicle],
    riders: Ints,
    origins: FloatRows,
    directions: FloatRows,
    reach: float,
) -> tuple[Hits, Ints]:
    """Return what each ray meets beyond its own vehicle, and the id of that entity or 0."""
    physics = engine.physics
    layers = physics.scenery() & ~physics.mask(kind.passes)
    hits = physics.cast(origins, directions, reach, layers)
    owners = np.zeros(len(riders), np.int64)
    for ray in np.flatnonzero(hits.bodies != LEVEL).tolist():
        while (owner := _owner_of(physics, hits, ray)) and _is_part_of(
            engine.store.find(owner), riders.item(ray)
        ):
            passed = hits.distances[ray] + SKIP
            start = origins[ray] + directions[ray] * passed
            further = physics.cast(start[None], directions[ray, None], max(reach - passed, SKIP), layers)
            further.distances[0] += passed
            for column, value in zip(hits, further, strict=True):
                column[ray] = value[0]
        owners[ray] = owner
    return hits, owners


def _owner_of(physics: Physics, hits: Hits, ray: int) -> int:
    """Return the id of the entity that a ray met, or 0. For a shape, that is in place of a leaf."""
    body = hits.bodies.item(ray)
    if body == LEVEL:
        return 0
    return int(hits.leaves[ray] if body < LEVEL else physics.colliders.owners[body])


def _is_part_of(entity: Entity | None, vehicle: int) -> bool:
    """Return whether an entity is the vehicle of this id, or hangs from it."""
    while entity is not None and entity.id != vehicle:
        entity = parent_of(entity)
    return entity is not None


def _grips(physics: Physics, kind: type[Vehicle], hits: Hits) -> np.ndarray:
    """Return the share of its grip that each tyre has on its ground."""
    if not kind.grips:
        return np.ones(len(hits.distances))
    rows = zip(*(column.tolist() for column in hits), strict=True)
    return np.array(
        [
            kind.grips.get(physics.material_of(body, leaf, Vec3(*normal)), 1.0) if distance < inf else 1.0
            for distance, normal, body, leaf in rows
        ],
        float,
    )


def _move_of(store: Store, entity: Entity, point: Vec3) -> Vec3:
    """Return how far the game has moved a point of an entity since the bodies last moved."""
    poses = store.table(LastPose)
    for last in poses.handles_with("owner", [entity.id]):
        teleports = (
            last.teleports // 2 if isinstance(entity, RigidBody) else last.teleports
        )  # see `load_bodies`
        if teleports == teleport_count(entity):
            return point - (last.pos + last.rotation * (rotation_of(entity).inverse() * (point - entity.pos)))
    return ZERO


def _velocity_of(entity: Entity, point: Vec3) -> Vec3:
    """Return the velocity that a point of an entity has of its own."""
    if not isinstance(entity, RigidBody):
        return ZERO
    return entity.velocity + entity.angular_velocity.cross(
        point - (entity.pos if entity.kinematic else entity.center)
    )


def _press(vehicle: Any, body: RigidBody, point: Vec3, force: Vec3, weight: Vec3) -> None:
    """Give a body the force of a wheel that stands on it. `weight` is the part that the spring bears.

    The wheels are solved as if their ground could not give way. A body that is lighter than the vehicle would
    overshoot under the rest of their force, so it gets only a share of that. A vehicle at rest wakes no body.
    """
    if vehicle.kinematic:
        return
    if not vehicle.asleep and vehicle._tc_still == 0:
        body._wake()
    if not body.asleep:
        force = weight + (force - weight) * (body.mass / (body.mass + 2 * vehicle.mass))
        force *= MOST_PRESSURE / max(MOST_PRESSURE, force.length / body.mass)
        body._tc_force += force
        body._tc_torque += (point - body.center).cross(force)
