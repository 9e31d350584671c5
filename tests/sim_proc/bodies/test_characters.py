"""What characters do to bodies, and bodies to characters."""

import numpy as np
import pytest
from pytest import approx

import tercet as tc
from tercet import Vec3
from tests.sim_proc.bodies.scenes import FLOOR, Ball, Crate, G, Scene


class Walker(tc.Character):
    pass


class Board(tc.RigidBody):
    shape = tc.Cuboid(Vec3(8, 0.2, 2))
    mass: float = 40


def pushing(mass):
    scene = Scene(FLOOR)
    walker, crate = scene.spawn(Walker), scene.spawn(Crate, pos=Vec3(2, 0.5, 0), mass=mass)
    return scene.trace(
        4, lambda: (walker.pos.x, crate.pos.x, crate.pos.y), lambda w: walker.walk(Vec3(3, 0, 0))
    )


@pytest.mark.parametrize("mass", [1, 20, 60])
def test_a_character_pushes_a_crate_with_no_jitter(mass):
    trace = pushing(mass)[120:]
    speeds = np.diff(trace[:, :2], axis=0) * 60
    assert speeds.min() > 2.5 and speeds.max() < 3.05 and np.abs(np.diff(speeds, axis=0)).max() < 0.05
    assert trace[:, 1] - trace[:, 0] == approx(0.85, abs=0.01) and trace[:, 2] == approx(0.5, abs=0.002)


def test_a_crate_that_is_too_heavy_stops_a_character():
    trace = pushing(200)  # whose friction is twice the character's strength
    assert trace[-1, 1] < 2.3 and np.ptp(trace[120:], axis=0).max() < 0.002


def test_a_character_weighs_on_a_seesaw_and_rides_it_smoothly():
    scene = Scene(FLOOR)
    board = scene.spawn(Board, pos=Vec3(0, 1, 0), angular_damping=1)
    hinge = scene.spawn(tc.HingeJoint, a=board, pos=board.pos, axis=Vec3(0, 0, 1))
    walker = scene.spawn(Walker, pos=Vec3(2, 1.11, 0))
    trace = scene.trace(4, lambda: (walker.pos.y, walker.grounded, walker.pos.x))
    assert hinge.angle == approx(-0.227, abs=0.01) and trace[5:, 1].all()
    assert np.diff(trace[5:, 0]).max() < 0.003 and np.ptp(trace[120:], axis=0).max() < 0.001
    assert board.asleep and trace[-1, 2] == approx(2, abs=0.1)
    scene.run(1.3, lambda w: walker.walk(Vec3(-3, 0, 0)))
    scene.run(3)
    assert hinge.angle == approx(0.227, abs=0.01) and walker.grounded


def test_a_character_and_a_crate_balance_by_their_masses():
    scene = Scene(FLOOR)
    board = scene.spawn(Board, pos=Vec3(0, 1, 0))
    hinge = scene.spawn(tc.HingeJoint, a=board, pos=board.pos, axis=Vec3(0, 0, 1), spring=1, spring_damping=3)
    scene.spawn(Walker, pos=Vec3(1, 1.101, 0), grounded=True)
    scene.spawn(Crate, pos=Vec3(-3, 1.6, 0), mass=25)
    scene.run(5)
    assert abs(hinge.angle) < 0.03 and hinge.force == approx((40 + 70 + 25) * G, rel=0.02)


def test_a_heavy_ball_knocks_a_character_and_a_light_one_hardly_does():
    def knocked(mass):
        scene = Scene(FLOOR)
        walker = scene.spawn(Walker)
        scene.run(0.2)
        scene.spawn(Ball, pos=Vec3(-2, 1, 0), velocity=Vec3(10, 0, 0), mass=mass, gravity_scale=0)
        return scene.trace(0.5, lambda: walker.velocity.x).max()

    assert 4 < knocked(70) < 5.1 and knocked(1) < 0.15


def test_a_crate_never_squeezes_a_character_into_a_wall():
    scene = Scene(FLOOR, tc.Box(Vec3(1, 1, 0), Vec3(0.1, 2, 9)))
    walker = scene.spawn(Walker)
    crate = scene.spawn(Crate, pos=Vec3(-3, 1, 0), scale=2, velocity=Vec3(12, 0, 0), mass=2000)
    trace = scene.trace(
        3, lambda: (walker.pos.x, crate.pos.x, walker.pos.y), lambda w: crate.force(Vec3(20_000, 0, 0))
    )
    assert trace[:, 0].max() <= 0.6 and trace[:, 2].max() < 0.01
    assert trace[-1, :2] == approx((0.6, -0.75), abs=0.05) and np.ptp(trace[120:], axis=0).max() < 0.005
