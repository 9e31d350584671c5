"""Moving 10,000 entities by their velocities."""

from dataclasses import dataclass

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

    def process():
        for _ in range(TICKS):
            esper.process(1 / 60)

    ours, peer = race(timed(lambda: sim.play(seconds=TICKS / 60)), timed(process), rounds=30)
    assert sim.world.all(Mote)[-1].pos.x == esper.component_for_entity(theirs[-1], Position).x
    note = "Ours is the whole step, with input, tape and digests. Both end at the same positions."
    yield Measure("entities", "µs a tick", ours / TICKS * 1e6, peer / TICKS * 1e6, "esper", 30, note)
