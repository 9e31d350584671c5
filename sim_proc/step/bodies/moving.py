"""The rigid bodies' part of a tick. A game that has none never imports the simulation."""

from typing import TYPE_CHECKING

from sim_proc.step.bodies.joints import Joint
from sim_proc.step.bodies.rigid_body import RigidBody
from sim_proc.step.bodies.stored import Departure, DormantManifold, LastPose, Manifold
from sim_proc.step.bodies.vehicles import Vehicle
from sim_proc.step.scene.following import settle_after_bodies
from sim_proc.store.store import Store

if TYPE_CHECKING:
    from sim_proc.step.engine_state import EngineState


def move_bodies(engine: "EngineState") -> None:
    store = engine.store
    if not store.family(RigidBody):
        return
    from sim_proc.step.bodies.driving import run_vehicles
    from sim_proc.step.bodies.joint_tables import despawn_loose_joints
    from sim_proc.step.bodies.simulation import BodySimulation

    if store.nonempty(Joint):
        despawn_loose_joints(store)
    if not store.nonempty(RigidBody):
        for kind in Manifold, DormantManifold, LastPose, Departure:
            for table in store.nonempty(kind):
                table.clear()
        return
    if engine.bodies is None or engine.bodies.level_data is not engine.level_data:
        engine.bodies = BodySimulation(store, engine.level_data, engine.body_settings)
    if store.nonempty(Vehicle):
        run_vehicles(engine)
    engine.bodies.step()
    settle_after_bodies(store)


def wake_all(store: Store) -> None:
    """Wake the bodies that have been carried to another level."""
    for table in store.nonempty(RigidBody):
        table.column("asleep").fill(False)
