"""Works out which actors hear a noise."""

from math import inf

import numpy as np

from protocol.values.vectors import Vec3
from sim_proc.maths.functions import length
from sim_proc.step.actors import Actor, hear
from sim_proc.step.engine_state import EngineState
from sim_proc.step.entities import Entity
from sim_proc.step.physics import Physics


def spread_noise(engine: EngineState, at: Vec3, reach: float, source: Entity | None) -> None:
    """Let each actor but the source hear a noise within `reach` metres, or half as far through a wall."""
    for table in engine.store.nonempty(Actor):
        in_reach = length(table.peek("pos") - at) <= reach * table.kind.senses.hearing
        for actor in table.handles(np.flatnonzero(in_reach)):
            far = (actor.pos - at).length > reach * actor.senses.hearing / 2
            muffled = far and _is_wall_between(engine.physics, at, actor.eyes)
            if actor is not source and not muffled:
                hear(actor, at, engine.store.tick)


def _is_wall_between(physics: Physics, start: Vec3, end: Vec3) -> bool:
    way = end - start
    if way.length > 0:
        distance, *_ = physics.cast_one(start, way, way.length, physics.scenery())
        return distance < inf
    return False
