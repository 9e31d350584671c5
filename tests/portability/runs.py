"""The runs whose every digest is frozen. As a program, it prints them, and needs nothing but Tercet.

python -m tests.portability.runs MAP plain|compiled|switching [NAME...]
"""

import json
import platform
import sys
from pathlib import Path

import numpy as np

import tercet as tc
from sim_proc.kernels import KERNELS
from sim_proc.levels.quake_syntax import read_map
from tercet import Vec3
from tercet.examples import yard

SWITCH_AT = 130


class Racer(tc.Character):
    heading: float = 0.0
    pace: float = 6.0


class Lift(tc.Mover):
    home: Vec3


def crowd(path):
    """A hundred on a real map. They run, jump, collide, ride lifts, are thrown, and come and go."""
    origins = [entity.keys["origin"].split() for entity in read_map(path).entities if "origin" in entity.keys]
    spots = [Vec3(float(x), float(z), -float(y)) / 32 for x, y, z in origins]

    def join(w, _seat):
        for spot in w.rng.shuffled(spots)[:10]:
            w.spawn(Lift, pos=spot, home=spot, size=Vec3(3, 0.2, 3))
            w.spawn(Racer, pos=spot + Vec3(0, 0.2, 0), pace=0.5)
        for _ in range(90):
            w.spawn(Racer, pos=w.rng.choice(spots), heading=w.rng.uniform(-4, 4), pace=w.rng.uniform(2, 12))

    def steer(w):
        racers = w.all(Racer)
        heading, pace = racers.column(Racer.heading), racers.column(Racer.pace)
        heading += tc.atan2(tc.sin(heading * 3 + w.tick / 50), tc.exp(pace / 4)) * tc.log(pace + 2) / 9
        ways = np.column_stack((tc.sin(heading), 0 * heading, tc.cos(heading)))
        racers.column(Racer.wish)[:] = ways * pace[:, None]
        w.rng.choice(racers).jump()

    def upset(w):
        for lift in w.all(Lift):
            lift.pos = lift.home + Vec3(tc.asin(tc.sin(w.tick / 90)), tc.pow(w.tick / 200, 1.5), 0)
        if w.tick % 10 == 0:
            thrown, gone = w.rng.choice(w.all(Racer)), w.rng.choice(w.all(Racer))
            thrown.velocity = Vec3(*(w.rng.uniform(-60, 60) for _ in range(3)))
            hit = w.ray(thrown.center, thrown.velocity)
            w.despawn(gone)
            w.spawn(Racer, pos=w.rng.choice(spots), heading=hit.distance if hit else 0)

    return tc.Game("Crowd", level=tc.Level.load(path), on_join=join, systems=[steer, upset])


RUNS = {"yard": (lambda _map: yard.game, 400), "crowd": (crowd, 300)}


def digests(name, path, mode):
    make, ticks = RUNS[name]
    if mode != "plain":
        KERNELS.load_now()
        assert KERNELS.compiled
    available, KERNELS.available = KERNELS.available, False  # so that nothing switches unasked
    try:
        KERNELS.switch_to_plain()
        sim, seen = tc.Sim(make(path), seed=7), []
        while sim.result is None and len(seen) < ticks:
            if len(seen) == {"compiled": 0, "switching": SWITCH_AT}.get(mode):
                KERNELS.available = True
                KERNELS.switch_if_ready()
            sim.play(seconds=1 / 60)
            seen.append(sim.digest)
        assert KERNELS.compiled == (mode != "plain")
        return seen
    finally:
        KERNELS.available = available


if __name__ == "__main__":
    path, mode = Path(sys.argv[1]), sys.argv[2]
    where = {"machine": platform.machine(), "python": sys.version_info[:2]}
    print(
        json.dumps({**where, "digests": {name: digests(name, path, mode) for name in sys.argv[3:] or RUNS}})
    )
