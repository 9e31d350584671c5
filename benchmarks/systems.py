"""Systems under `@tc.kernel`: the loop of `handles`, and a ray for each of 1,000 entities on a real map."""

import random
import time

import trio

import tercet as tc
from benchmarks import e1m1, handles
from benchmarks.bullet_worlds import bullet_worlds, z_up
from benchmarks.e1m1 import REACH, SOLID
from benchmarks.measuring import Measure, race, timed
from benchmarks.rays import PEER
from sim_proc.compiling.kernels import KERNELS, compiling_in_background
from sim_proc.game_kernels.source import source_of
from tercet import Vec3

TICKS = 5
SPACING = 2.0


class Scout(tc.Entity):
    way: Vec3
    sight: float = 0.0


@tc.kernel
def look(w):
    for scout in w.all(Scout):
        hit = w.ray(scout.pos, scout.way, REACH, layers=SOLID)
        scout.sight = hit.distance if hit else REACH


class Bird(tc.Entity, tc.Oriented):
    velocity: Vec3 = Vec3(1, 0, 0)
    leader: "Bird | None" = None
    fear: float = 0.0


def flock(w):
    """A system of 30 lines, which uses most of what a system can."""
    for bird in w.all(Bird):
        middle, heading, apart, count = Vec3(), Vec3(), Vec3(), 0
        for other in w.near(Bird, bird.pos, 4):
            if other is bird:
                continue
            away = bird.pos - other.pos
            middle += other.pos
            heading += other.velocity
            apart += away / max(0.1, away.dot(away))
            count += 1
        steering = Vec3(w.rng.uniform(-1, 1), 0, w.rng.uniform(-1, 1))
        if count:
            steering += (middle / count - bird.pos) * 0.5 + heading / count + apart * SPACING
        if bird.leader is not None:
            steering += (bird.leader.pos - bird.pos).normalized()
        if hit := w.ray(bird.pos, bird.velocity, 3):
            steering += hit.normal * (3 - hit.distance) * 8
            bird.fear = min(1, bird.fear + 0.2)
        else:
            bird.fear = tc.approach(bird.fear, 0, w.dt)
        velocity = bird.velocity + steering * w.dt
        speed = tc.clamp(velocity.length, 2, 6 + 4 * bird.fear)
        bird.velocity = velocity.normalized() * speed
        bird.pos += bird.velocity * w.dt
        wanted = tc.Quat.looking(bird.velocity)
        bird.rotation = bird.rotation.slerp(wanted, 10 * w.dt)
        bird.scale = 1 + 0.1 * tc.sin(w.tick / 5 + bird.id % 7)
        bird.tint = "red" if bird.fear > 0.5 else None


async def seconds_until_compiled():
    """Step a run as `play` does, and return how long its new system stays plain, and its longest tick."""
    async with compiling_in_background(print):
        start = time.perf_counter()
        kernel = tc.kernel(flock)
        sim = tc.Sim(tc.Game("Flock", level=tc.Level(*[tc.place(Bird)] * 20), systems=[kernel]))
        longest = 0.0
        while not source_of(kernel).system.runs:
            longest = max(longest, timed(sim.step)())
            await trio.sleep(1 / 60)
        return time.perf_counter() - start, longest


def compiling():
    """Time an edit: each run has another constant, so no cache has its code."""
    global SPACING
    times = []
    for _ in range(3):
        SPACING = 2 + random.random()
        times.append(trio.run(seconds_until_compiled))
    seconds, longest = sorted(times)[1]
    note = f"From loading the game, with the compiler's start. The longest tick took {longest * 1e3:.0f} ms."
    return Measure("systems_compiling", "s", seconds, 5, "the budget", 1, note)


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
    yield compiling()
