"""What characters do to bodies, and bodies to characters."""

import numpy as np
import pytest
from pytest import approx

import tercet as tc
from sim_proc.step.world import engine_of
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


def test_a_crate_that_sleeps_on_a_character_comes_down_when_that_crouches():
    scene = Scene(FLOOR)
    walker, crate = scene.spawn(Walker), scene.spawn(Crate, pos=Vec3(0, 2.4, 0), mass=20)
    scene.run(2)
    before = crate.pos.y
    assert crate.asleep
    scene.run(1, lambda w: walker.crouch())
    assert crate.pos.y < before - 0.5


def test_a_rider_who_stands_still_does_not_propel_a_raft():
    scene = Scene(tc.place(tc.Liquid, pos=Vec3(0, -1.5, 0), size=Vec3(60, 3, 60)))
    raft = scene.spawn(Crate, pos=Vec3(0, 0.1, 0), stretch=Vec3(2, 0.4, 2), mass=100)
    walker = scene.spawn(Walker, pos=Vec3(0.5, 0.5, 0))
    scene.run(10)
    assert raft.asleep and walker.grounded and abs(raft.pos.x) < 0.02


def test_a_character_who_stands_still_lets_a_rope_bridge_come_to_rest():
    scene = Scene()
    ends = [Vec3(n / 2, (n / 10 - 1) ** 2 - 1, 0) for n in range(21)]
    fields = {"stretch": Vec3(0.46, 0.1, 1.5), "mass": 2, "damping": 1, "angular_damping": 1}
    planks = [scene.spawn(Crate, pos=(ends[n] + ends[n + 1]) / 2, **fields) for n in range(20)]
    for n, end in enumerate(ends):
        b = planks[n - 1] if 0 < n < 20 else None
        scene.spawn(tc.HingeJoint, a=planks[min(n, 19)], b=b, pos=end, axis=Vec3(0, 0, 1))
    walker = scene.spawn(Walker, pos=Vec3(5, -0.9, 0))
    scene.run(15)
    assert walker.grounded and planks[0].asleep


@pytest.mark.parametrize("speed", [2, -2], ids=["uphill", "downhill"])
def test_a_character_weighs_the_same_while_it_walks_on_a_tilted_board(speed):
    scene = Scene()
    board = scene.spawn(Board, rotation=tc.Quat.euler(roll=0.3))
    weld = scene.spawn(tc.WeldJoint, a=board)
    walker = scene.spawn(Walker, pos=Vec3(0, 0.25, 0))
    scene.run(1)
    forces = scene.trace(1, lambda: weld.force, lambda w: walker.walk(Vec3(speed, 0, 0)))
    assert forces[30:] == approx((40 + 70) * G, rel=0.01)


def test_a_character_rides_a_sprung_board_alike_with_no_caches():
    digests = []
    for forgets in False, True:
        scene = Scene()
        scene.spawn(tc.HingeJoint, a=scene.spawn(Board), axis=Vec3(0, 0, 1), spring=2)
        scene.spawn(Walker, pos=Vec3(2, 0.3, 0))
        for _ in range(300):
            if forgets:
                engine_of(scene.w).bodies = None
            scene.run(0)
        digests.append(scene.sim.digest)
    assert digests[0] == digests[1]
