"""Kinds with shapes, which the tests move from systems."""

import tercet as tc
from tercet import Quat, Vec3

CUBE_CORNERS = [Vec3(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)]


class Held(tc.RigidBody):
    kinematic: bool = True


class Ball(Held):
    shape = tc.Sphere(0.5)


class Pill(Held):
    shape = tc.Capsule(0.5, 2)


class Drum(Held):
    shape = tc.Cylinder(0.5, 1)


class Crate(Held):
    shape = tc.Cuboid(Vec3(1, 1, 1))


class Rock(Held):
    shape = tc.Hull(CUBE_CORNERS)


class Dumbbell(Held):
    shape = tc.Compound(
        (tc.Sphere(0.5), Vec3(-1, 0, 0)),
        (tc.Sphere(0.5), Vec3(1, 0, 0)),
        (tc.Cylinder(0.1, 2), Vec3(), Quat.euler(roll=1.5707963267948966)),
    )


class Pillar(tc.Entity, tc.Shaped):
    shape = tc.Cuboid(Vec3(4, 2, 1))


class Deck(tc.Mover, tc.Oriented, tc.Shaped):
    pass
