"""The nearest hit of rays in all directions, from open places on a real map."""

import numpy as np

import tercet as tc
from benchmarks import e1m1
from benchmarks.bullet_worlds import bullet_worlds, z_up
from benchmarks.measuring import Measure, race, timed
from sim_proc.kernels import KERNELS

COUNT, SINGLY, REACH = 20_000, 2_000, 100.0
SOLID = "level", "clip"


def run():
    KERNELS.load_now()
    level = e1m1.level()
    w = tc.Sim(tc.Game("Rays", level=level)).world
    origins, directions = e1m1.rays(COUNT)
    segments = [(z_up(*a), z_up(*b)) for a, b in zip(origins, origins + directions * REACH, strict=True)]
    pairs = [(tc.Vec3(*a), tc.Vec3(*b)) for a, b in zip(origins.tolist(), directions.tolist(), strict=True)][
        :SINGLY
    ]

    def fractions(world):
        return [world.ray_test_closest(start, end).hit_fraction for start, end in segments]

    worlds = bullet_worlds(level)
    batch, single, *times = race(
        timed(lambda: w.rays(origins, directions, REACH, layers=SOLID)),
        timed(lambda: [w.ray(origin, direction, REACH, layers=SOLID) for origin, direction in pairs]),
        *(timed(lambda world=world: fractions(world)) for world in worlds.values()),
        rounds=9,
    )
    peer, setup = min(zip(times, worlds, strict=True))
    gaps = (
        np.minimum(w.rays(origins, directions, REACH, layers=SOLID), REACH)
        - np.array(fractions(worlds[setup])) * REACH
    )
    agreeing = np.mean(np.abs(gaps) < 0.05)
    assert agreeing > 0.9, f"only {agreeing:.1%} of the distances agree, so the two do not do the same work"
    note = f"One call of w.rays. Panda3D has no batch, so it takes a call a ray, on {setup}."
    note += f" {agreeing:.1%} of the distances agree within 5 cm."
    yield Measure("rays", "µs a ray", batch / COUNT * 1e6, peer / COUNT * 1e6, "Panda3D's Bullet", 5, note)
    note = "A call of w.ray for each."
    yield Measure(
        "ray_call", "µs a ray", single / SINGLY * 1e6, peer / COUNT * 1e6, "Panda3D's Bullet", None, note
    )
