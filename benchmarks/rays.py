"""The nearest hit of rays in all directions, from open places on a real map."""

import numpy as np

import tercet as tc
from benchmarks import e1m1
from benchmarks.bullet_worlds import bullet_worlds, world_of, z_up
from benchmarks.e1m1 import REACH, SOLID
from benchmarks.measuring import Measure, race, seconds_for_calls, timed
from sim_proc.compiling.kernels import KERNELS

COUNT, SINGLY = 20_000, 2_000
PEER = "Panda3D's Bullet"


def batch(w, worlds):
    """Panda3D has no batch. The time of the same calls into an empty world is subtracted from its own."""
    origins, directions = e1m1.rays(COUNT)
    starts = [z_up(*pos) for pos in origins]
    ends = [z_up(*pos) for pos in origins + directions * REACH]

    def casting(world):
        return lambda: seconds_for_calls(world.ray_test_closest, starts, ends)

    ours, calls, *times = race(
        timed(lambda: w.rays(origins, directions, REACH, layers=SOLID)),
        *map(casting, (world_of([]), *worlds.values())),
        rounds=9,
    )
    peer, setup = min(zip(times, worlds, strict=True))
    theirs = np.array([hit.hit_fraction for hit in map(worlds[setup].ray_test_closest, starts, ends)]) * REACH
    agreeing = e1m1.share_of_same_hits(w.rays(origins, directions, REACH, layers=SOLID), theirs)
    note = (
        f"One call of w.rays. Bullet is on {setup}, less {calls / COUNT * 1e6:.2f} µs for each Python call."
    )
    note += f" {agreeing:.1%} of the distances agree within 5 cm."
    return Measure("rays", "µs a ray", ours / COUNT * 1e6, (peer - calls) / COUNT * 1e6, PEER, 5, note)


def singly(w, worlds):
    origins, directions = e1m1.rays(SINGLY)
    pairs = [(tc.Vec3(*a), tc.Vec3(*b)) for a, b in zip(origins.tolist(), directions.tolist(), strict=True)]
    segments = [(z_up(*a), z_up(*b)) for a, b in zip(origins, origins + directions * REACH, strict=True)]

    def distances():
        hits = (w.ray(origin, direction, REACH, layers=SOLID) for origin, direction in pairs)
        return [hit.distance if hit else REACH for hit in hits]

    def peer_distances(world):
        hits = (world.ray_test_closest(start, end) for start, end in segments)
        return [hit.hit_fraction * REACH for hit in hits]

    ours, *times = race(
        timed(distances),
        *(timed(lambda world=world: peer_distances(world)) for world in worlds.values()),
        rounds=9,
    )
    peer, setup = min(zip(times, worlds, strict=True))
    e1m1.share_of_same_hits(distances(), peer_distances(worlds[setup]))
    note = "A Python call for each ray, on both sides."
    return Measure("ray_call", "µs a ray", ours / SINGLY * 1e6, peer / SINGLY * 1e6, PEER, 1, note)


def run():
    KERNELS.load_now()
    level = e1m1.level()
    w, worlds = tc.Sim(tc.Game("Rays", level=level)).world, bullet_worlds(e1m1.solids(level))
    yield batch(w, worlds)
    yield singly(w, worlds)
