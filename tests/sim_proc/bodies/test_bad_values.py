"""Values that physics cannot use, and those at its limits."""

import subprocess
import sys
from math import inf, nan

import numpy as np
import pytest
from pytest import approx

import tercet as tc
from protocol.host.errors import GameError
from tercet import Quat, Vec3
from tests.sim_proc.bodies.scenes import FLOOR, KINDS, Ball, Crate, Scene


@pytest.mark.parametrize("mass", [0, -1, inf])
def test_a_mass_that_is_not_positive_is_refused(mass):
    scene = Scene(FLOOR)
    crate = scene.spawn(Crate)
    with pytest.raises(ValueError, match=r"Crate.mass: expected from 1e-06 to 1e\+12 kg.*`kinematic`"):
        crate.mass = mass
    with pytest.raises(ValueError, match=r"Ball\.mass"):
        scene.spawn(Ball, mass=mass)
    assert crate.mass == 1 and not scene.w.all(Ball)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("mass", 0, "mass must be from"),
        ("friction", -1, "friction must be from 0"),
        ("velocity", nan, "velocity is NaN"),
        ("pos", inf, "pos is NaN or absurdly large"),
        ("yaw", nan, "yaw is NaN"),
        ("stretch", 1e9, "stretch is NaN or absurdly large"),
    ],
)
def test_a_bad_cell_in_a_column_is_named(name, value, words):
    scene = Scene(FLOOR)
    for x in range(3):
        scene.spawn(Crate, pos=Vec3(2 * x, 0.5, 0))
    scene.run(1)
    with pytest.raises(GameError, match=f"Crate.{words}.* in row 1 on tick 60"):
        scene.run(0, lambda w: w.all(Crate).column(getattr(Crate, name)).__setitem__(1, value))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: tc.Hull([(0, 0, 0), (1, 0, 0), (0, 0, 1), (1, 0, 1)]), "lie in one plane"),
        (lambda: tc.Hull([(0, 0, 0)] * 5), "lie in one plane"),
        (lambda: tc.Sphere(0), "Sphere.radius"),
        (lambda: tc.Cuboid(Vec3(1, -1, 1)), "Cuboid.size"),
        (lambda: tc.Capsule(1, 1), "at least 2"),
        (lambda: tc.Compound(), "has 0 parts"),
        (lambda: Scene().spawn(tc.RigidBody), "has no shape"),
    ],
)
def test_a_bad_shape_is_named(make, words):
    with pytest.raises((ValueError, TypeError), match=words):
        make()


def test_a_joint_needs_two_living_bodies():
    scene = Scene()
    crate, gone = scene.spawn(Crate), scene.spawn(Crate)
    scene.w.despawn(gone)
    with pytest.raises(ValueError, match="one body"):
        scene.spawn(tc.WeldJoint, a=crate, b=crate)
    for name, ends in ("a", {"a": gone}), ("b", {"a": crate, "b": gone}):
        with pytest.raises(ReferenceError, match=f"WeldJoint.{name} was despawned"):
            scene.spawn(tc.WeldJoint, **ends)
    with pytest.raises(ValueError, match="axis"):
        scene.spawn(tc.HingeJoint, a=crate, axis=Vec3())
    assert not scene.w.all(tc.Joint)


@pytest.mark.parametrize(
    ("kind", "fields", "words"),
    [
        (tc.HingeJoint, {"low": 1, "high": -1}, "low must be at most high, which is -1.0, and is 1.0"),
        (tc.SliderJoint, {"low": inf}, "low must be less than inf"),
        (tc.SliderJoint, {"high": -inf}, "high must be more than -inf"),
        (tc.RopeJoint, {"length": -1}, "length must be 0 or more, and is -1.0"),
        (tc.RopeJoint, {"length": 1, "min_length": 3}, "min_length must be at most length"),
        (tc.RopeJoint, {"min_length": -1}, "min_length must be 0 or more"),
        (tc.BallJoint, {"max_swing": -1}, "max_swing must be 0 or more"),
        (tc.BallJoint, {"max_twist": -1}, "max_twist must be 0 or more"),
        (tc.HingeJoint, {"motor_strength": -1}, "motor_strength must be 0 or more"),
        (tc.HingeJoint, {"spring": -1}, "spring must be 0 or more"),
        (tc.HingeJoint, {"spring_damping": -1}, "spring_damping must be 0 or more"),
        (tc.WeldJoint, {"breaks_at": -1}, "breaks_at must be 0 or more"),
    ],
)
def test_a_setting_that_a_joint_cannot_keep_is_named(kind, fields, words):
    scene = Scene()
    scene.spawn(kind, a=scene.spawn(Crate), **fields)
    with pytest.raises(GameError, match=f"Joint.{words}.* in row 0 on tick 0"):
        scene.run(0)


@pytest.mark.parametrize("name", ["low", "high", "rest", "motor_speed", "breaks_at"])
def test_a_nan_in_a_column_of_a_joint_is_named(name):
    scene = Scene()
    scene.spawn(tc.HingeJoint, a=scene.spawn(Crate))
    scene.store.table(tc.HingeJoint).column(name)[0] = nan
    with pytest.raises(GameError, match=f"HingeJoint.{name} is NaN in row 0"):
        scene.run(0)


def test_the_heaviest_body_can_be_pushed_and_the_lightest_bears_the_same_push():
    scene = Scene(physics=tc.Physics(gravity=Vec3()))
    heavy, light = scene.spawn(Crate, mass=1e12), scene.spawn(Crate, pos=Vec3(0, 9, 0), mass=1e-6)
    for body in heavy, light:
        body.push(Vec3(1e14, 0, 0))
    heavy.force(Vec3(0, 0, 6e14))
    heavy.torque(Vec3(0, 1e13, 0))
    scene.run(0)
    assert (*heavy.velocity, heavy.angular_velocity.y, light.velocity.x) == approx(
        (100, 0, 10, 1, 500), rel=1e-3
    )
    with pytest.raises(ValueError, match=r"force: expected a number from -1e\+15 to 1e\+15"):
        heavy.force(Vec3(2e15, 0, 0))


def test_a_speed_past_the_limit_is_cut_to_it():
    scene = Scene(physics=tc.Physics(gravity=Vec3()))
    ball = scene.spawn(Ball, velocity=Vec3(3e6, 4e6, 0), angular_velocity=Vec3(0, 1e6, 0))
    scene.run(0)
    assert (*ball.velocity, ball.angular_velocity.y, ball.pos.length) == approx((300, 400, 0, 150, 500 / 60))


@pytest.mark.parametrize("seed", range(6))
def test_absurd_bodies_give_no_nan(seed):
    rng = np.random.default_rng(seed)
    scene = Scene(FLOOR, tick_rate=[1, 60, 1000][seed % 3])
    last = None
    for n in range(24):
        fields = {
            "mass": 10 ** rng.uniform(-6, 12),
            "friction": rng.choice([0, 1, 1e5]),
            "restitution": rng.choice([0, 5]),
        }
        fields |= {
            name: Vec3(*rng.normal(size=3) * 10 ** rng.uniform(-3, 3))
            for name in ("velocity", "angular_velocity")
        }
        stretch, rotation = Vec3(*rng.choice([0, -1, 1, 30], 3)), Quat(*rng.normal(size=4))
        body = scene.spawn(
            KINDS[n % 6], pos=Vec3(*rng.integers(0, 3, 3)), rotation=rotation, stretch=stretch, **fields
        )
        if n % 3:
            scene.spawn(
                [tc.WeldJoint, tc.HingeJoint, tc.RopeJoint, tc.BallJoint, tc.SliderJoint][n % 5],
                a=body,
                b=last,
            )
        last = body
    for _ in range(30):
        scene.run(0, lambda w: last.force(Vec3(0, -1e9, 0)))
    assert scene.sim.digest  # which would refuse a NaN


def test_a_game_with_no_shapes_imports_none_of_their_kernels():
    code = "import sys, tercet.examples.yard as y, tercet as tc\n"
    code += "tc.Sim(y.game).play(seconds=0.1); print(*sys.modules)"
    assert "sim_proc.dynamics" not in subprocess.check_output([sys.executable, "-c", code], text=True)
