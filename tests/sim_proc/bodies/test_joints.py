"""Joints, with their limits, motors, springs and breaking."""

from math import cos, pi, sin, sqrt

import numpy as np
import pytest
from pytest import approx

import tercet as tc
from tercet import Quat, Vec3
from tests.sim_proc.bodies.scenes import FLOOR, Ball, Barrel, Crate, G, Scene

X, Z = Vec3(1, 0, 0), Vec3(0, 0, 1)


class Bob(tc.RigidBody):
    shape = tc.Sphere(0.05)
    sleeps = False


class Link(tc.RigidBody):
    shape = tc.Capsule(0.05, 0.5)
    sleeps = False


class Door(tc.RigidBody):
    shape = tc.Cuboid(Vec3(1, 2, 0.1))
    mass: float = 30


def period_of(trace):
    rising = np.flatnonzero((trace[:-1] < 0) & (trace[1:] >= 0))
    ticks = rising - trace[rising] / (trace[rising + 1] - trace[rising])
    return np.diff(ticks) / 60


def door(**fields):
    scene = Scene()
    leaf = scene.spawn(Door, pos=Vec3(0.5, 1, 0))
    return scene, leaf, scene.spawn(tc.HingeJoint, a=leaf, pos=Vec3(0, 2, 0), **fields)


@pytest.mark.parametrize("kind", [tc.HingeJoint, tc.BallJoint, tc.RopeJoint])
def test_a_pendulum_keeps_its_period(kind):
    scene = Scene()
    bob = scene.spawn(Bob, pos=Vec3(2 * sin(0.2), -2 * cos(0.2), 0))
    scene.spawn(kind, a=bob, axis=Z)
    trace = scene.trace(30, lambda: (bob.pos.x, bob.pos.length))
    assert period_of(trace[:, 0]) == approx(2 * pi * sqrt(2 / G) * (1 + 0.2**2 / 16), rel=0.001)
    assert trace[:, 1] == approx(2, abs=1e-3) and 0.97 < trace[-180:, 0].max() / trace[0, 0] < 1.001


@pytest.mark.parametrize("mass", [100, 1000])
@pytest.mark.parametrize("way", [X, Vec3(0, -1, 0)], ids=["swinging", "hanging"])
def test_a_chain_holds_a_heavy_end(way, mass):
    scene, above = Scene(), None
    for n in range(10):
        link = scene.spawn(Link, pos=way * (0.25 + 0.5 * n), rotation=Quat().aligned(up=way))
        scene.spawn(tc.BallJoint, a=link, b=above, pos=way * (0.5 * n))
        above = link
    end = scene.spawn(Crate, pos=way * 5.5, mass=mass)
    scene.spawn(tc.BallJoint, a=end, b=above, pos=way * 5)
    trace = scene.trace(
        8, lambda: (end.pos.length, end.pos.y + end.velocity.length**2 / (2 * G), end.velocity.length)
    )
    assert trace[:, 0].max() < 5.5 + mass * 3e-5 and trace[:, 1].max() < 5.5 * way.y + 0.15
    assert way == X or trace[120:, 2].max() < 0.01


def test_a_door_does_not_sag_and_stops_at_its_limits():
    scene, leaf, hinge = door(low=-0.2, high=1.6)
    leaf.push(Vec3(0, 0, -60), at=Vec3(1, 1, 0))
    trace = scene.trace(2, lambda: (hinge.angle, leaf.pos.y))
    assert trace[:, 0].max() == approx(1.6, abs=0.005) and trace[:, 1] == approx(1, abs=0.001)
    assert leaf.yaw == approx(hinge.angle, abs=1e-3) and hinge.force == approx(30 * G, rel=0.01)
    leaf.torque(Vec3(0, -3000, 0))
    assert scene.trace(2, lambda: hinge.angle).min() == approx(-0.2, abs=0.005)


def test_a_motor_has_a_strength_and_wakes_its_body():
    scene, leaf, hinge = door()
    scene.run(1)
    assert leaf.asleep
    hinge.motor_speed, hinge.motor_strength = 2, 10
    inertia = 30 * (1 / 3 + 0.01 / 12)
    scene.run(1)
    assert leaf.angular_velocity.y == approx(10 / inertia, rel=0.01)
    scene.run(3)
    assert leaf.angular_velocity.y == approx(2, rel=0.001)


def test_a_spring_has_its_frequency_and_its_rest():
    scene, _, hinge = door(spring=0.5, spring_damping=0, rest=0.3)
    assert period_of(scene.trace(8, lambda: hinge.angle - 0.3)) == approx(2, rel=0.005)
    hinge.spring_damping = 1
    scene.run(4)
    assert hinge.angle == approx(0.3, abs=0.01)


def test_a_slider_keeps_to_its_axis_and_its_limits():
    scene = Scene()
    crate = scene.spawn(Crate)
    slider = scene.spawn(tc.SliderJoint, a=crate, pos=Vec3(0, 0, 1), axis=Vec3(4, -3, 0), low=-1, high=5)
    scene.run(1)
    assert slider.travel == approx(0.6 * G / 2, rel=0.01)
    scene.run(1)
    assert (*crate.pos, *crate.up) == approx((4, -3, 0, 0, 1, 0), abs=0.001)
    slider.motor_speed, slider.motor_strength = -3, 100
    scene.run(3)
    assert slider.travel == approx(-1, abs=0.002)


def test_a_ball_joint_limits_swing_and_twist():
    scene = Scene()
    arm = scene.spawn(Crate, pos=X, angular_velocity=X * 3)
    scene.spawn(tc.BallJoint, a=arm, axis=X, max_swing=0.5, max_twist=0.2)
    trace = scene.trace(2, lambda: (arm.pos.x, arm.rotation.x))
    assert trace[:, 0].min() == approx(cos(0.5), abs=0.003) and 2 * trace[:, 1].max() == approx(0.2, abs=0.01)


def test_a_rope_is_slack_until_it_is_taut():
    scene = Scene()
    ball = scene.spawn(Ball, pos=Vec3(0, -1, 0))
    rope = scene.spawn(tc.RopeJoint, a=ball, length=3)
    scene.run(0.5)
    assert ball.velocity.y == approx(-G / 2) and rope.force == 0
    scene.run(2)
    assert rope.distance == approx(3, abs=0.001) and rope.force == approx(G, rel=0.01)
    rope.length = 2
    scene.run(3)
    assert ball.pos.y == approx(-2, abs=0.001)


def test_a_weld_holds_until_it_bears_too_much():
    scene = Scene()
    post = scene.spawn(Crate, kinematic=True)
    beam = scene.spawn(Crate, pos=Vec3(0.9, 0, 0), mass=10)
    weld = scene.spawn(tc.WeldJoint, a=beam, b=post, pos=Vec3(0.5, 0, 0), breaks_at=150)
    scene.run(1, lambda w: setattr(post, "pos", post.pos + Z * w.dt * w.tick / 60))
    assert beam.pos - post.pos == approx((0.9, 0, 0), abs=0.001) and not weld.broken
    beam.mass = 20
    scene.run(1)
    assert weld.broken and beam.pos.y < -3


def test_a_cart_drives_on_its_hinged_wheels():
    scene = Scene(FLOOR)
    cart = scene.spawn(Crate, pos=Vec3(0, 0.6, 0), stretch=Vec3(3, 0.4, 2), mass=200)
    for x in -1, 1:
        for z in -1, 1:
            wheel = scene.spawn(
                Barrel,
                pos=Vec3(x, 0.5, z),
                rotation=Quat.euler(pitch=pi / 2),
                stretch=Vec3(1, 0.3, 1),
                mass=10,
            )
            scene.spawn(
                tc.HingeJoint, a=wheel, b=cart, pos=wheel.pos, axis=Z, motor_speed=-20, motor_strength=100
            )
    scene.run(6)
    assert cart.velocity == approx((10, 0, 0), abs=0.1) and cart.pos.y == approx(0.6, abs=0.005)


def test_two_hinges_on_one_door_share_its_weight():
    scene, leaf, upper = door()
    lower = scene.spawn(tc.HingeJoint, a=leaf, pos=Vec3(0, 0, 0))
    leaf.angular_velocity = Vec3(0, 4, 0)
    scene.run(5)
    assert leaf.pos.y == approx(1, abs=0.001) and max(upper.force, lower.force) < 30 * G


def test_a_joint_goes_with_its_body_and_a_body_falls_without_its_joint():
    scene = Scene()
    upper, lower, other = (scene.spawn(Ball, pos=Vec3(0, y, z)) for y, z in ((-2, 0), (-5, 0), (-2, 9)))
    scene.spawn(tc.RopeJoint, a=upper)
    middle = scene.spawn(tc.RopeJoint, a=lower, b=upper, pos=upper.pos)
    own = scene.spawn(tc.RopeJoint, a=other, pos=Vec3(0, 0, 9))
    scene.run(1)
    assert lower.asleep and other.asleep
    scene.w.despawn(upper)
    scene.w.despawn(own)
    scene.run(1)
    assert not middle.alive and not scene.w.all(tc.Joint)
    assert (lower.velocity.y, other.velocity.y) == approx((-G, -G))


def test_a_sleeping_joint_breaks_when_it_is_made_weaker():
    scene, leaf, hinge = door(breaks_at=1e7)
    scene.run(1)
    assert leaf.asleep
    hinge.breaks_at = 100
    scene.run(0.5)
    assert hinge.broken and leaf.pos.y < 0


def test_two_sleeping_bodies_part_when_their_joint_lets_them_collide():
    scene = Scene(FLOOR)
    one, other = (scene.spawn(Crate, pos=Vec3(x, 0.5, 0)) for x in (0, 0.8))
    rope = scene.spawn(tc.RopeJoint, a=one, b=other, pos=other.pos, length=5)
    scene.run(1)
    assert one.asleep
    rope.collides = True
    scene.run(1)
    assert other.pos.x - one.pos.x > 0.99
