"""Machines that are built of joints and kinematic bodies: slow motors, flippers and conveyors."""

import numpy as np
import pytest
from pytest import approx

import tercet as tc
from sim_proc.step.world import engine_of
from tercet import Vec3
from tests.sim_proc.bodies.scenes import FLOOR, Ball, Crate, Scene

X = Vec3(1, 0, 0)


@pytest.mark.parametrize(
    ("kind", "measure", "speed"),
    [
        (tc.HingeJoint, "angle", 0.5),
        (tc.HingeJoint, "angle", -0.0002),
        (tc.SliderJoint, "travel", 0.04),
        (tc.RopeJoint, "distance", -0.02),
    ],
)
def test_a_slow_motor_keeps_going(kind, measure, speed):
    scene = Scene()
    gear = scene.spawn(Crate, pos=Vec3(0, -1, 0), scale=0.1)
    joint = scene.spawn(kind, a=gear, motor_speed=speed, motor_strength=1000)
    start = getattr(joint, measure)
    scene.run(3)
    assert getattr(joint, measure) - start == approx(3 * speed, rel=0.02) and not gear.asleep


@pytest.mark.parametrize("stop", ["limit", "floor"])
def test_a_motor_that_has_stalled_sleeps(stop):
    scene = Scene(FLOOR)
    ram = scene.spawn(Crate, pos=Vec3(0, 0.55, 0))
    low = -0.05 if stop == "limit" else -9
    slider = scene.spawn(tc.SliderJoint, a=ram, low=low, motor_speed=-0.04, motor_strength=50)
    scene.run(3)
    assert ram.asleep and slider.travel == approx(-0.05, abs=0.002)


def test_a_strong_motor_that_is_made_stronger_wakes_its_body():
    scene = Scene(FLOOR)
    block = scene.spawn(Crate, pos=Vec3(0, 0.5, 0), mass=1e6)
    slider = scene.spawn(tc.SliderJoint, a=block, pos=block.pos, motor_speed=1, motor_strength=1e6)
    scene.run(2)
    assert block.asleep
    slider.motor_strength = 1e8
    scene.run(1)
    assert slider.travel > 0.9


def flipper(gap, is_welded=False):
    """Return a scene with a ball that rests `gap` metres in front of a bat, and the bat's hinge."""
    scene = Scene(FLOOR)
    hub = bat = scene.spawn(Crate, pos=Vec3(0.4, 0.16, 0), stretch=Vec3(0.8, 0.25, 0.15))
    if is_welded:
        hub = scene.spawn(Crate, pos=Vec3(0, 0.16, 0), scale=0.2, mass=10)
        scene.spawn(tc.WeldJoint, a=hub, b=bat, pos=hub.pos)
    hinge = scene.spawn(tc.HingeJoint, a=hub, pos=Vec3(0, 0.16, 0), low=0, high=1)
    ball = scene.spawn(Ball, pos=Vec3(0.6, 0.135, -0.21 - gap), scale=0.27, mass=0.2)
    scene.run(1)
    return scene, ball, hinge


@pytest.mark.parametrize("gap", [0.03, 0.1])
@pytest.mark.parametrize("drive", ["motor", "welded", "spring"])
def test_a_flipper_hits_a_ball_that_it_reaches_on_its_first_tick(drive, gap):
    scene, ball, hinge = flipper(gap, is_welded=drive == "welded")
    if drive == "spring":
        hinge.spring, hinge.rest = 12, 1
    else:
        hinge.motor_speed, hinge.motor_strength = 25, 3000
    scene.run(0.1)
    assert ball.velocity.length > 13 and ball.velocity.z < -11


@pytest.mark.parametrize("drive", [{"motor_speed": 20, "motor_strength": 1e4}, {"spring": 15, "rest": 0.4}])
def test_a_plunger_hits_a_ball_that_it_reaches_on_its_first_tick(drive):
    scene = Scene(physics=tc.Physics(gravity=Vec3()))
    plunger, ball = scene.spawn(Crate, scale=0.05), scene.spawn(Ball, pos=X * 0.1, scale=0.05, mass=0.1)
    scene.spawn(tc.SliderJoint, a=plunger, axis=X, high=0.4, **drive)
    scene.run(0.1)
    assert ball.velocity.x > 12


def test_a_flipper_acts_alike_with_no_caches():
    digests = []
    for forgets in False, True:
        scene, _, hinge = flipper(0.03, is_welded=True)
        hinge.motor_speed, hinge.motor_strength = 25, 3000
        for _ in range(90):
            if forgets:
                engine_of(scene.w).bodies = None
            scene.run(0)
        digests.append(scene.sim.digest)
    assert digests[0] == digests[1]


def test_a_kinematic_body_that_is_put_back_on_each_tick_is_a_conveyor():
    scene = Scene()
    belt = scene.spawn(Crate, stretch=Vec3(20, 1, 2), kinematic=True)
    crate = scene.spawn(Crate, pos=Vec3(-5, 1, 0))
    scene.run(1)

    def run_belt(w):
        belt.teleport(Vec3())
        belt.velocity = X * 2

    trace = scene.trace(2, lambda: (belt.pos.x, *crate.velocity), run_belt)
    assert np.ptp(trace[:, 0]) == 0 and np.abs(trace[30:, 1:] - (2, 0, 0)).max() < 0.01
