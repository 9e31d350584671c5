"""A Python loop over 1,000 entities, one at a time: with vectors, and with single numbers."""

from dataclasses import dataclass

import esper

import tercet as tc
from benchmarks.measuring import Measure, race, timed
from tercet import Vec3

COUNT, TICKS = 1_000, 30


class Mote(tc.Entity):
    velocity: Vec3 = Vec3(1, 2, 3)
    heat: float = 0
    warming: float = 0.5


@dataclass(slots=True)
class PlainMote:
    pos: Vec3 = Mote.pos.default
    velocity: Vec3 = Vec3(1.0, 2.0, 3.0)
    heat: float = 0.0
    warming: float = 0.5


def move(w):
    dt = w.dt
    for mote in w.all(Mote):
        mote.pos += mote.velocity * dt


def move_plain(dt):
    for _, mote in esper.get_component(PlainMote):
        mote.pos += mote.velocity * dt


def warm(w):
    dt = w.dt
    for mote in w.all(Mote):
        mote.heat += mote.warming * dt


def warm_plain(dt):
    for _, mote in esper.get_component(PlainMote):
        mote.heat += mote.warming * dt


def measure(name, system, plain, field, note, target=0.5):
    sim = tc.Sim(tc.Game("Motes", level=tc.Level(*[tc.place(Mote)] * COUNT), systems=[system]))
    esper.clear_database()
    theirs = [esper.create_entity(PlainMote()) for _ in range(COUNT)]
    contenders = (
        timed(lambda: sim.play(seconds=TICKS / 60)),
        timed(lambda: [plain(1 / 60) for _ in range(TICKS)]),
    )
    ours, peer = (seconds / TICKS * 1e6 for seconds in race(*contenders, rounds=40))
    last = sim.world.all(Mote)[-1], esper.component_for_entity(theirs[-1], PlainMote)
    assert getattr(last[0], field) == getattr(last[1], field)
    return Measure(name, "µs a tick", ours, peer, "esper", target, f"{note} Ours is the whole step.")


def run():
    yield measure("handles", move, move_plain, "pos", "`pos += velocity * dt`; both hold tc.Vec3.")
    yield measure("handles_scalar", warm, warm_plain, "heat", "`heat += warming * dt`.")
