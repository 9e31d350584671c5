"""Moving 10,000 entities by their velocities."""

from dataclasses import astuple, dataclass

import esper
import numpy as np

import tercet as tc
from benchmarks.measuring import Measure, race, timed

COUNT, TICKS = 10_000, 60


class Mote(tc.Entity):
    velocity: tc.Vec3


def drift(w):
    motes = w.all(Mote)
    pos = motes.column(Mote.pos)
    pos += motes.column(Mote.velocity) * w.dt


@dataclass(slots=True)
class Position:
    x: float
    y: float
    z: float


@dataclass(slots=True)
class Velocity:
    x: float
    y: float
    z: float


class Drift(esper.Processor):
    def process(self, dt):
        for _, (position, velocity) in esper.get_components(Position, Velocity):
            position.x += velocity.x * dt
            position.y += velocity.y * dt
            position.z += velocity.z * dt


def run():
    velocities = np.random.default_rng(1).normal(size=(COUNT, 3)).tolist()
    level = tc.Level(*(tc.place(Mote, velocity=velocity) for velocity in velocities))
    sim = tc.Sim(tc.Game("Motes", level=level, systems=[drift]))
    theirs = [esper.create_entity(Position(0, 0, 0), Velocity(*velocity)) for velocity in velocities]
    esper.add_processor(Drift())
    places, speeds = np.zeros((COUNT, 3)), np.array(velocities)

    def process():
        for _ in range(TICKS):
            esper.process(1 / 60)

    def add_arrays():
        for _ in range(TICKS):
            np.add(places, speeds * (1 / 60), out=places)

    times = race(timed(lambda: sim.play(seconds=TICKS / 60)), timed(process), timed(add_arrays), rounds=30)
    ends = [astuple(esper.component_for_entity(entity, Position)) for entity in theirs]
    assert np.array_equal(sim.world.all(Mote).column(Mote.pos), ends) and np.array_equal(places, ends)
    ours, peer, bare = (seconds / TICKS * 1e6 for seconds in times)
    note = (
        "Ours is the whole step, on columns. esper has no columns, and loops in Python; see also `handles`."
    )
    yield Measure("entities", "µs a tick", ours, peer, "esper", 30, note)
    note = "Both work on columns. Ours is the whole step, with input, tape and digests."
    yield Measure("entities_numpy", "µs a tick", ours, bare, "bare numpy arrays", None, note)
