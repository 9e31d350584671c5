"""Systems under `@tc.kernel`: the loop of `handles`, and a ray for each of 1,000 entities on a real map."""

import tercet as tc
from benchmarks import e1m1, handles
from benchmarks.bullet_worlds import bullet_worlds, z_up
from benchmarks.e1m1 import REACH, SOLID
from benchmarks.measuring import Measure, race, timed
from benchmarks.rays import PEER
from sim_proc.compiling.kernels import KERNELS
from sim_proc.game_kernels.kernel import source_of
from tercet import Vec3

TICKS = 5


class Scout(tc.Entity):
    way: Vec3
    sight: float = 0.0


@tc.kernel
def look(w):
    for scout in w.all(Scout):
        hit = w.ray(scout.pos, scout.way, REACH, layers=SOLID)
        scout.sight = hit.distance if hit else REACH


def assert_compiled(kernel):
    system = source_of(kernel).system
    assert system.runs and not system.fallbacks


def rays():
    level = e1m1.level()
    origins, ways = e1m1.rays(handles.COUNT)

    def join(w, _seat):
        for origin, way in zip(origins.tolist(), ways.tolist(), strict=True):
            w.spawn(Scout, pos=origin, way=way)

    sim = tc.Sim(tc.Game("Scouts", level=level, on_join=join, systems=[look]))
    worlds = bullet_worlds(e1m1.solids(level))
    segments = [(z_up(*a), z_up(*b)) for a, b in zip(origins, origins + ways * REACH, strict=True)]

    def sights(world):
        return [world.ray_test_closest(start, end).hit_fraction * REACH for start, end in segments]

    ours, *times = race(
        timed(lambda: sim.play(seconds=TICKS / 60)),
        *(timed(lambda world=world: [sights(world) for _ in range(TICKS)]) for world in worlds.values()),
        rounds=15,
    )
    peer, setup = min(zip(times, worlds, strict=True))
    assert_compiled(look)
    e1m1.share_of_same_hits([scout.sight for scout in sim.world.all(Scout)], sights(worlds[setup]))
    note = f"Ours is the whole step. Bullet is on {setup}, with a Python call for each ray."
    return Measure("systems_rays", "µs a tick", ours / TICKS * 1e6, peer / TICKS * 1e6, PEER, 5, note)


def run():
    KERNELS.load_now()
    move = tc.kernel(handles.move)
    yield handles.measure(
        "systems", move, handles.move_plain, "pos", "The loop of `handles`, compiled.", target=20
    )
    assert_compiled(move)
    yield rays()
