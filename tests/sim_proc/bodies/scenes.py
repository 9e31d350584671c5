"""What the tests of rigid bodies share: some kinds, some floors, and a world to play them in."""

import numpy as np

import tercet as tc
from sim_proc.step.world import engine_of
from tercet import Vec3

G = 9.81
FLOOR = tc.Box(Vec3(0, -0.5, 0), Vec3(200, 1, 200))
GEM = [(0.5, 0, 0), (-0.5, 0, 0), (0, 0.4, 0), (0, -0.4, 0), (0, 0, 0.6), (0, 0, -0.5), (0.3, 0.3, 0.3)]


class Crate(tc.RigidBody):
    look = tc.Look("builtin:cube")
    shape = tc.Cuboid()


class Ball(tc.RigidBody):
    shape = tc.Sphere()


class Pill(tc.RigidBody):
    shape = tc.Capsule(0.3, 1.2)


class Barrel(tc.RigidBody):
    shape = tc.Cylinder()


class Gem(tc.RigidBody):
    shape = tc.Hull(GEM)


class Dumbbell(tc.RigidBody):
    shape = tc.Compound(
        tc.Cuboid(Vec3(0.8, 0.15, 0.15)),
        (tc.Sphere(0.25), Vec3(0.4, 0, 0)),
        (tc.Cylinder(0.25, 0.3), Vec3(-0.4, 0, 0)),
    )


KINDS = Crate, Ball, Pill, Barrel, Gem, Dumbbell


class Scene:
    """A sim whose one system is whatever a test last gave to `run`."""

    def __init__(self, *parts, **options):
        self.system = None
        systems = [lambda w: self.system and self.system(w)]
        self.game = tc.Game("Bodies", level=tc.Level(*parts), systems=systems, **options)
        self.sim = tc.Sim(self.game)
        self.w = self.sim.world
        self.store = engine_of(self.w).store
        self.spawn = self.w.spawn

    def run(self, seconds, system=None):
        self.system = system
        for _ in range(max(1, round(seconds / self.w.dt))):
            self.sim.step()

    def trace(self, seconds, measure, system=None):
        """Return what `measure` gives after each tick."""
        return np.array([self.run(0, system) or measure() for _ in range(round(seconds / self.w.dt))])

    def column(self, name, kind=Crate):
        return self.store.table(kind).column(name).copy()


def pyramid(spawn, layers, kind=Crate):
    """Stack cubes in square layers, each on four. Fifteen layers have 1,240."""
    for layer in range(layers):
        side = layers - layer
        for x, z in np.ndindex(side, side):
            spawn(kind, pos=Vec3((x - side / 2) * 1.1, layer + 0.5, (z - side / 2) * 1.1))


def heap(spawn, rng, count, side=5):
    """Drop bodies of every shape, turned at random, in a column."""
    for n in range(count):
        pos = Vec3(n % side * 1.3, 1 + n // (side * side) * 1.3, n // side % side * 1.3)
        rotation = tc.Quat.euler(rng.uniform(-3, 3), rng.uniform(-1, 1), rng.uniform(-3, 3))
        spawn(
            KINDS[n % len(KINDS)],
            pos=pos,
            rotation=rotation,
            restitution=0.3 * (n % 7 == 0),
            angular_damping=0.3,
        )
