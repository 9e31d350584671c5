"""The smallest games that a test can act in."""

import tercet as tc
from tercet import Vec3

FLOOR = tc.Box(Vec3(0, -0.5, 0), Vec3(200, 1, 200))


class Walker(tc.Character):
    look = tc.Look("builtin:robot")


def sim_of(*parts, systems=(), **options):
    return tc.Sim(tc.Game("Test", level=tc.Level(*parts), systems=systems, **options))


def world_of(*parts):
    return sim_of(*parts).world
