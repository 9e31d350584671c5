"""The runs whose every digest is frozen. As a program, it prints them, and needs nothing but Tercet.

python -m tests.portability.runs MAP plain|compiled|switching [NAME...]

It prints them under each version of the engine's rules.
"""

import json
import math
import platform
import sys
from pathlib import Path

import numpy as np

import tercet as tc
from protocol.host.system import follow_glibc_tunables
from sim_proc.compiling.kernels import KERNELS
from sim_proc.levels.quake.syntax import read_map
from sim_proc.runs.run import Run
from tercet import Vec3
from tercet.examples import yard
from tests.sim_proc.bodies.scenes import FLOOR, Ball, heap
from tests.sim_proc.samples import saga_v1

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


class Star(tc.Entity):
    velocity: Vec3 = Vec3()
    luck: int = 1


@tc.kernel
def attract(pos, velocity, luck, dt):
    for i in range(len(pos)):
        luck[i] = luck[i] * 6364136223846793005 + (luck[i] >> 7) + i
        for j in range(len(pos)):
            x, y, z = pos[j, 0] - pos[i, 0], pos[j, 1] - pos[i, 1], pos[j, 2] - pos[i, 2]
            pull = dt / max(0.01, math.sqrt(x * x + y * y + z * z)) + tc.noise(luck[i], j) % 0.001
            velocity[i, 0] += x * pull
            velocity[i, 1] += y * pull + tc.sin(x) * dt
            velocity[i, 2] += z * pull
        for axis in range(3):
            pos[i, axis] += velocity[i, axis] * dt


def stars(_map):
    """A game's own kernel, on a chaotic system and on ints that overflow."""

    def orbit(w):
        attract(*map(w.all(Star).column, (Star.pos, Star.velocity, Star.luck)), w.dt)

    level = tc.Level(
        *(tc.place(Star, pos=Vec3(*(9 * tc.noise(n, axis) for axis in range(3)))) for n in range(6))
    )
    return tc.Game("Stars", level=level, systems=[orbit])


class Fox(tc.Character):
    seat: int = 0


class Hound(tc.Actor):
    def think(self, w):
        fox = w.all(Fox).one()
        goal = fox.pos if w.sees(self, fox) else self.heard()
        if goal is not None:
            self.navigate(goal, 5)


def chase(_map):
    """Actors who see, hear and find their way, over rough ground and through a door."""

    def flee(w):
        fox = w.all(Fox).one()
        fox.navigate(Vec3(10, 0.5, 10), 2)
        if w.tick % 40 == 0:
            w.noise(fox.pos, 25)

    level = tc.Level(
        tc.Heightfield([[tc.noise(x, z) / 2 for x in range(7)] for z in range(7)], cell_size=2),
        *(tc.Box(Vec3(x, 1.5, 6), Vec3(5, 3, 0.5)) for x in (2.5, 9.5)),
        tc.place(tc.Door, pos=Vec3(6, 1.5, 6), size=Vec3(2, 3, 0.3)),
        tc.place(tc.Lift, pos=Vec3(10, 0.4, 10)),
        tc.place(Fox, pos=Vec3(9, 1, 8)),
        *(tc.place(Hound, pos=Vec3(1 + 2 * n, 1, 2)) for n in range(5)),
    )
    return tc.Game("Chase", level=level, systems=[flee])


class Athlete(tc.Character):
    pace: Vec3 = Vec3()
    jumps_every: int = 0  # ticks
    seat: int = 0
    coins: int = 0


def course(_map):
    """A lane for each option of a Body that version 2 of the rules turns on."""

    def play(w):
        for athlete in w.all(Athlete):
            athlete.walk(athlete.pace)
            if athlete.jumps_every and w.tick % athlete.jumps_every == 10:
                athlete.jump()

    funnel = [[4 * max(abs(x - 1), abs(z - 1)) + tc.noise(x, z) for x in range(3)] for z in range(3)]
    level = tc.Level(
        tc.Box(Vec3(6, -0.5, 6), Vec3(20, 1, 20)),
        tc.place(tc.Platform, pos=Vec3(-2, 1, 0), travel=Vec3(0.5, 3, 9), speed=5, wait=0),
        tc.place(Athlete, pos=Vec3(-2, 1.2, 0), pace=Vec3(0, 0, 0.8), jumps_every=50),
        tc.Box(Vec3(2, 0.75, 3), Vec3(2, 1.5, 3), ramp="+z"),
        tc.place(Athlete, pos=Vec3(2, 0, 0), pace=Vec3(0.1, 0, 7)),
        *(tc.place(Athlete, pos=Vec3(5, 0, 0)) for _ in range(4)),
        tc.place(Athlete, pos=Vec3(5, 0, 2), velocity=Vec3(0, 1, 90)),
        *(tc.place(tc.Pickup, pos=Vec3(5, 1, z), size=Vec3(1, 1, 0.05), gives="coins") for z in (4.2, 5.7)),
        *(tc.place(Racer, pos=Vec3(8, 0, z), nav_goal=Vec3(8, 0, 8 - z), nav_speed=3) for z in (1, 7)),
        tc.Heightfield(funnel, cell_size=1.5, origin=Vec3(11, 0, 0)),
        tc.place(Athlete, pos=Vec3(12.4, 4, 1.6), pace=Vec3(2, 0, 1)),
    )
    return tc.Game("Course", level=level, systems=[play])


class Glider(tc.Entity, tc.Oriented, tc.Styled):
    goal: tc.Quat = tc.Quat()
    hits: int = 0


@tc.kernel
def bank(rotation, goal, pos, dt):
    for i in range(len(pos)):
        turned = tc.Quat(*rotation[i]).slerp(tc.Quat(*goal[i]), 3 * dt) * tc.Quat.euler(roll=dt)
        rotation[i] = turned
        pos[i] += turned.forward * (4 * dt)


class Reins(tc.Input):
    cursor: tc.Pointer = tc.pointer()
    zoom: float = tc.axis("wheel")
    said: str = tc.typed_text()


class Log(tc.Profile):
    letters: int = 0


def scene(_map):
    """Rotations by handle, by column and in a kernel, chains of attachments, a tilted ramp and new inputs."""

    def join(w, _seat):
        runner = w.spawn(Athlete, pos=Vec3(0, 0, -3), pace=Vec3(0.3, 0, 4))
        runner.animate("chop", seconds=0.4, only="spine")
        for n in range(3):
            parent = runner if n == 0 else w.spawn(Glider, pos=Vec3(n, 3, 0), yaw=n)
            for _ in range(2):
                child = w.spawn(Glider)
                child.attach(
                    parent, offset=Vec3(0.3, 1, -0.2), rotation=tc.Quat.axis_angle(Vec3(1, n, 2), 0.7)
                )
                parent = child

    def fly(w):
        gliders, pad, runner = w.all(Glider), w.input(Reins, 0), w.all(Athlete).one()
        runner.walk(runner.pace)
        bank(*map(gliders.column, (Glider.rotation, Glider.goal, Glider.pos)), w.dt)
        one, spot = w.rng.choice(gliders), pad.cursor.on_plane(y=0.25)
        one.goal = tc.Quat.looking(tc.lerp(spot, runner.eyes, 0.3) - one.pos, up=one.right)
        one.yaw = tc.approach(one.yaw, tc.wrap_angle(w.tick * pad.zoom), 0.2)
        if hit := w.ray(one.pos, -one.up):
            one.rotation = one.rotation.aligned(hit.normal)
            one.hits += 1 + len(hit.material) + tc.clip_passed(runner, 0.3)
        w.profile(Log, 0).letters += len(pad.said)

    def bot(w, _seat):
        cursor = tc.Pointer(Vec3(1 / 3, 9, -7), Vec3(tc.noise(w.tick), -1, 0.7))
        return Reins(cursor=cursor, zoom=tc.noise(w.tick, 1), said="é" * (w.tick % 9 == 0))

    ramp = tc.Box(
        Vec3(0, 0, 2), Vec3(4, 1, 7), rotation=tc.Quat.euler(0.2, 0.3, 0.1), material=tc.Material(name="ice")
    )
    level = tc.Level(tc.Box(Vec3(0, -0.5, 0), Vec3(30, 1, 30)), ramp)
    return tc.Game("Scene", input=Reins, level=level, on_join=join, systems=[fly], bot=bot)


class Buggy(tc.Vehicle):
    shape = tc.Cuboid(Vec3(1, 0.4, 2))
    wheels = tuple(tc.Wheel(Vec3(x, -0.2, z), steers=z > 0) for x in (-0.5, 0.5) for z in (-0.8, 0.8))


def bodies(_map):
    """Every shape and joint on uneven ground, with a character, a turning mover, a vehicle and a liquid."""

    def join(w, _seat):
        heap(w.spawn, w.rng, 6, side=2)
        w.spawn(Athlete, pos=Vec3(-2, 0.3, 0), pace=Vec3(2, 0, 0))
        w.spawn(tc.Mover, pos=Vec3(2.5, 0.3, 1), size=Vec3(2, 0.6, 0.3))
        w.spawn(Buggy, pos=Vec3(-2, 1, 5), yaw=1.5)
        w.spawn(tc.Liquid, pos=Vec3(1.3, 0, 1.3), size=Vec3(1, 2, 1), density=3)
        above = None
        for n, kind in enumerate((tc.HingeJoint, tc.BallJoint, tc.SliderJoint, tc.WeldJoint, tc.RopeJoint)):
            link = w.spawn(Ball, pos=Vec3(8 + n, 9, 0.1 * n), scale=0.5, mass=1 + n * n)
            joint = w.spawn(kind, a=link, b=above, pos=Vec3(7.5 + n, 9, 0), axis=Vec3(0.3, 0, 1))
            above = link
        joint.breaks_at = 300

    def play(w):
        w.all(Athlete).one().walk(Vec3(2, 0, 0))
        w.all(Buggy).one().drive(0.4, 0.3)
        w.all(tc.Mover).one().yaw += 0.02

    ground = tc.Heightfield(
        [[0.1 * (x * z % 3) for x in range(5)] for z in range(5)], origin=Vec3(-4, 0, -4), cell_size=3
    )
    ramp = tc.Box(Vec3(0, 0, 1.5), Vec3(2, 0.5, 1), rotation=tc.Quat.euler(0.3, 0.3))
    return tc.Game(
        "Bodies", level=tc.Level(ground, ramp), on_join=join, systems=[play], bot=lambda w, seat: tc.Input()
    )


def collapse(_map):
    """Five hundred bodies of every shape fall in a heap."""
    return tc.Game(
        "Collapse",
        level=tc.Level(FLOOR),
        on_join=lambda w, seat: heap(w.spawn, w.rng, 500, side=10),
        bot=lambda w, seat: tc.Input(),
    )


@tc.script
async def sagas(w):
    while True:
        imp = w.spawn(saga_v1.Imp, pos=Vec3(w.rng.random(), 0, 0))
        imp.task = w.start(imp.hover, owner=imp)
        risen = await tc.race(
            saga_v1.tally(w, saga_v1.Imp), tc.until(lambda: w.all(saga_v1.Imp)[-1].pos.y > 0.9)
        )
        results = await tc.gather(saga_v1.late(w, False), saga_v1.recover(w))
        w.state(saga_v1.Score).total += risen + sum(results)
        if w.rng.random() < 0.5:
            w.despawn(imp)


@tc.kernel
def swarm(w):
    for star in w.all(Star):
        pull = Vec3(w.rng.uniform(-1, 1), -2, 0)
        for other in w.near(Star, star.pos, 2):
            pull += (other.pos - star.pos).normalized() * max(0, tc.sin(other.luck + w.tick / 9))
        if hit := w.sweep(star.pos, Vec3(0.2, 0.2, 0.2), star.velocity + pull, 0.5):
            star.luck = (star.luck * 31 + w.overlap(hit.point, Vec3(1, 1, 1))) % 1000
            star.velocity = hit.normal * 2
        star.velocity += pull * w.dt
        star.pos += star.velocity * w.dt
        star.luck = star.luck * 2**62 % 7 if w.tick == 135 else star.luck  # which falls back to Python


def systems(_map):
    level = tc.Level(FLOOR, *[tc.place(Star, pos=Vec3(n % 3, 1 + n / 5, n // 3)) for n in range(6)])
    return tc.Game("Swarm", level=level, systems=[swarm])


RUNS = {
    "yard": lambda _map: yard.game,
    "crowd": crowd,
    "stars": stars,
    "chase": chase,
    "course": course,
    "scene": scene,
    "bodies": bodies,
    "collapse": collapse,
    "systems": systems,
    "scripts": lambda _map: tc.Game("Sagas", scripts=[sagas]),
}
# For each version of the rules, its runs and how many ticks each lasts.
RUNS_BY_VERSION = {
    1: {"yard": 400, "crowd": 300, "stars": 150, "chase": 200},
    2: {
        "crowd": 140,
        "chase": 140,
        "course": 150,
        "scene": 140,
        "bodies": 135,
        "collapse": 135,
        "scripts": 140,
        "systems": 140,
    },
}


def sim_under(version, game, seed=0):
    """A Sim under one version of the engine's rules. Only an old tape or save selects one for a user."""
    sim = tc.Sim(game, seed=seed)
    sim._run = Run(game, seed, version=version)
    sim.join(0)
    return sim


def digests(name, path, mode, version=1):
    game, ticks = RUNS[name](path), RUNS_BY_VERSION[version][name]
    if mode != "plain":
        KERNELS.load_now()
        assert KERNELS.compiled
    available, KERNELS.available = KERNELS.available, False  # so that nothing switches unasked
    try:
        KERNELS.switch_to_plain()
        sim, seen = sim_under(version, game, seed=7), []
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


def all_digests(path, mode, names=RUNS):
    """By version of the rules, and then by run."""
    return {
        str(version): {name: digests(name, path, mode, version) for name in frozen if name in names}
        for version, frozen in RUNS_BY_VERSION.items()
    }


if __name__ == "__main__":
    follow_glibc_tunables()
    path, mode = Path(sys.argv[1]).absolute(), sys.argv[2]
    where = {"machine": platform.machine(), "python": sys.version_info[:2]}
    print(json.dumps({**where, "digests": all_digests(path, mode, sys.argv[3:] or RUNS)}))
