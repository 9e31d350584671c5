"""Single bodies, against the values that mechanics gives."""

from math import atan, cos, pi, sin, sqrt

import numpy as np
import pytest
from pytest import approx

import tercet as tc
from tercet import Quat, Vec3
from tests.protocol.formats import gltf_files
from tests.sim_proc.bodies.scenes import FLOOR, KINDS, Ball, Barrel, Crate, G, Gem, Pill, Scene


class Brick(tc.RigidBody):
    shape = tc.Cuboid(Vec3(1, 0.2, 0.6))


class Bullet(tc.RigidBody):
    shape = tc.Sphere(0.05)


class Wall(tc.RigidBody):
    shape = tc.Cuboid(Vec3(0.05, 6, 6))


def slope(angle):
    """Return a scene whose floor passes through the origin and falls towards +X, and its rotation."""
    tilt = Quat.axis_angle(Vec3(0, 0, -1), angle)
    return Scene(tc.Box(tilt * Vec3(0, -0.5, 0), Vec3(80, 1, 20), rotation=tilt)), tilt


@pytest.mark.parametrize("tick_rate", [20, 60, 144])
def test_a_body_falls_under_the_games_gravity(tick_rate):
    scene = Scene(physics=tc.Physics(gravity=Vec3(0, -1.6, 0.4)), tick_rate=tick_rate)
    ball = scene.spawn(Ball, gravity_scale=2)
    scene.run(2)
    assert ball.velocity == approx((0, -6.4, 1.6)) and ball.pos == approx((0, -6.4, 1.6), rel=0.003)


@pytest.mark.parametrize("friction", [0.2, 0.6, 1.0])
def test_a_block_slips_at_the_angle_of_its_friction(friction):
    def speed_after_two_seconds(angle):
        scene, tilt = slope(angle)
        block = scene.spawn(Brick, pos=tilt * Vec3(0, 0.1, 0), rotation=tilt, friction=friction)
        scene.run(2)
        return block.velocity.length

    steeper = atan(friction) + 0.01
    assert speed_after_two_seconds(atan(friction) - 0.01) == 0
    assert speed_after_two_seconds(steeper) == approx(
        2 * G * (sin(steeper) - friction * cos(steeper)), rel=0.02
    )


@pytest.mark.parametrize(("kind", "share"), [(Ball, 5 / 7), (Barrel, 2 / 3)])
def test_a_round_body_rolls_down_a_slope(kind, share):
    scene, tilt = slope(0.3)
    lying = tilt * Quat.euler(pitch=pi / 2)
    body = scene.spawn(kind, pos=tilt * Vec3(0, 0.5, 0), rotation=lying, rolling_resistance=0)
    scene.run(3)
    assert body.velocity.length == approx(3 * share * G * sin(0.3), rel=0.002)
    assert body.angular_velocity.length * 0.5 == approx(body.velocity.length, rel=0.002)
    assert abs(body.pos.z) < 0.01


def test_rolling_resistance_stops_a_ball():
    scene = Scene(FLOOR)
    ball = scene.spawn(
        Ball,
        pos=Vec3(0, 0.5, 0),
        velocity=Vec3(1, 0, 0),
        angular_velocity=Vec3(0, 0, -2),
        rolling_resistance=0.05,
    )
    scene.run(4)
    assert ball.asleep and ball.pos.x == approx(1 / (2 * 5 / 7 * 0.05 * G), rel=0.02)


@pytest.mark.parametrize("kind", [Ball, Crate])
@pytest.mark.parametrize("restitution", [0, 0.3, 0.8, 1])
def test_a_bounce_reaches_the_square_of_the_restitution(kind, restitution):
    scene = Scene(FLOOR)
    body = scene.spawn(kind, pos=Vec3(0, 5.5, 0), restitution=restitution)
    heights = scene.trace(2.3, lambda: body.pos.y - 0.5)
    assert heights[62:].max() == approx(5 * restitution**2, rel=0.015, abs=0.01) and heights.min() > -0.005


def test_a_blow_keeps_momentum_and_is_reported_once():
    scene = Scene(physics=tc.Physics(gravity=Vec3()))
    light = scene.spawn(Ball, velocity=Vec3(8, 0, 0), restitution=1)
    heavy = scene.spawn(Crate, pos=Vec3(3, 0, 0), mass=3)
    seen = []
    scene.run(1, lambda w: seen.extend(w.contacts(Ball)))
    assert (light.velocity.x, heavy.velocity.x) == approx((-4, 4))
    (contact,) = seen
    assert (contact.a, contact.b, contact.began) == (light, heavy, True)
    assert (contact.impulse, *contact.normal) == approx((12, -1, 0, 0)) and contact.point == approx(
        (2.5, 0, 0), abs=0.05
    )


def test_a_tumbling_body_keeps_its_angular_momentum_and_gains_no_energy():
    scene = Scene(physics=tc.Physics(gravity=Vec3()))
    brick = scene.spawn(Brick, angular_velocity=Vec3(0.01, 0.01, 6))  # about its unstable axis
    inertia = np.array([0.04 + 0.36, 1 + 0.36, 1 + 0.04]) / 12

    def measure():
        spin = (brick.rotation.inverse() * brick.angular_velocity).array
        return *brick.rotation * Vec3(*inertia * spin), (inertia * spin) @ spin / 2, spin[2]

    first, *_ = trace = scene.trace(30, measure)
    assert np.abs(trace[:, :3] - first[:3]).max() < 0.005 * np.linalg.norm(first[:3])
    assert trace[:, 3].max() <= first[3] * 1.0001 and trace[:, 4].min() < -5.9  # it has flipped over


def test_forces_last_for_one_tick_and_an_impulse_acts_at_once():
    scene = Scene(physics=tc.Physics(gravity=Vec3()))
    crate = scene.spawn(Crate, mass=6)  # so that its inertia is 1
    scene.run(0.5, lambda w: (crate.force(Vec3(12, 0, 0)), crate.torque(Vec3(0, 4, 0))))
    scene.run(0.5)
    assert (*crate.velocity, *crate.angular_velocity) == approx((1, 0, 0, 0, 2, 0), abs=1e-3)
    crate.push(Vec3(-6, 0, 0), at=crate.pos + Vec3(0, 0, 1 / 3))
    assert (*crate.velocity, *crate.angular_velocity) == approx((0,) * 6, abs=1e-3)


def test_damping_takes_its_share_each_second():
    scene = Scene(physics=tc.Physics(gravity=Vec3()))
    ball = scene.spawn(
        Ball, velocity=Vec3(5, 0, 0), angular_velocity=Vec3(0, 5, 0), damping=0.5, angular_damping=1
    )
    scene.run(2)
    assert (ball.velocity.x, ball.angular_velocity.y) == approx((5 * np.exp(-1), 5 * np.exp(-2)), rel=0.01)


def test_a_low_centre_of_mass_rights_a_body():
    class Doll(Pill):
        center_of_mass = Vec3(0, -0.5, 0)

    scene = Scene(FLOOR)
    doll = scene.spawn(Doll, pos=Vec3(0, 0.6, 0), rotation=Quat.euler(roll=1), angular_damping=1)
    scene.run(15)
    assert doll.up.y > 0.99 and doll.center.y == approx(0.1, abs=0.005)


@pytest.mark.parametrize("kind", KINDS)
def test_every_shape_comes_to_rest_on_the_floor_as_it_is_scaled(kind):
    scene = Scene(FLOOR)
    fields = {"rotation": Quat.euler(0.3, 0.4, 0.2), "rolling_resistance": 0.1}
    small = scene.spawn(kind, pos=Vec3(0, 0.8, 0), **fields)
    large = scene.spawn(kind, pos=Vec3(20, 1.6, 0), scale=2, **fields)
    scene.run(12)
    assert small.asleep and large.asleep and 0.2 < small.pos.y < 0.51
    assert large.pos.y == approx(2 * small.pos.y, abs=0.03)


def brushes(_folder):
    return [tc.Box(Vec3(x + 0.5, -0.5, z + 0.5), Vec3(1, 1, 1)) for x in range(-2, 24) for z in range(-2, 8)]


def wedges(_folder):
    turn = Quat.euler(yaw=0.6)
    return [
        tc.Box(turn * Vec3(2 * x, -0.5, 2 * z), Vec3(2, 1, 2), rotation=turn)
        for x in range(-2, 12)
        for z in range(-2, 12)
    ]


def triangles(folder):
    path = gltf_files.write(folder / "square.gltf", gltf_files.square())
    flat = Quat.euler(pitch=-pi / 2)
    return [
        tc.Mesh(str(path), Vec3(x, 0, z), rotation=flat, scale=0.5)
        for x in range(-2, 24)
        for z in range(-2, 8)
    ]


def heightfield(_folder):
    return [tc.Heightfield(np.zeros((16, 40)), origin=Vec3(-2, 0, -2), cell_size=0.7)]


@pytest.mark.parametrize("floor", [brushes, wedges, triangles, heightfield])
def test_nothing_catches_on_a_seam(floor, tmp_path):
    game = Scene(*floor(tmp_path))
    for kind, height in (Crate, 0.5), (Brick, 0.1), (Ball, 0.5), (Barrel, 0.5), (Pill, 0.3):
        for speed in 1, 20:
            velocity = Vec3(1, 0, 0.23) * speed
            body = game.spawn(
                kind,
                pos=Vec3(0, height, 0),
                rotation=Quat.euler(roll=pi / 2 * (kind is Pill)),
                velocity=velocity,
                friction=0,
                rolling_resistance=0,
            )
            motions = game.trace(3 / sqrt(speed), lambda body=body: (*body.velocity, body.pos.y))
            trace = motions - (*velocity, height)
            assert np.abs(trace[:, :3]).max() < 0.03 and np.abs(trace[:, 3]).max() < 0.001, (kind, speed)
            game.w.despawn(body)


def test_a_ball_follows_rolling_ground_and_a_real_step_still_stops_a_crate():
    x = np.arange(80) * 0.5
    scene = Scene(tc.Heightfield(np.tile(0.3 * np.cos(x / 2), (9, 1)), origin=Vec3(0, 0, -2), cell_size=0.5))
    ball = scene.spawn(
        Ball, pos=Vec3(0.5, 0.8, 0.1), velocity=Vec3(2, 0, 0), friction=0, rolling_resistance=0
    )
    trace = scene.trace(
        8,
        lambda: (
            ball.pos.y + ball.velocity.length**2 / (2 * G),
            ball.pos.y - 0.3 * cos(ball.pos.x / 2),
            ball.pos.z,
        ),
    )
    assert ball.pos.x > 15 and trace[:, 0].max() < trace[0, 0] + 0.005
    assert trace[:, 1] == approx(0.5, abs=0.02) and trace[:, 2] == approx(0.1, abs=0.01)

    scene = Scene(FLOOR, tc.Box(Vec3(3, 0, 0), Vec3(2, 0.02, 4)))
    brick = scene.spawn(Brick, pos=Vec3(0, 0.1, 0), velocity=Vec3(1, 0, 0), friction=0)
    scene.run(3)
    assert brick.pos.x == approx(1.5, abs=0.01)


@pytest.mark.parametrize("wall", ["level", "mover", "kinematic", "dynamic"])
def test_a_fast_ball_never_passes_a_thin_wall(wall):
    rng = np.random.default_rng(1)
    size, at = Vec3(0.05, 6, 6), Vec3(10, 0, 0)
    scene = Scene(*[tc.Box(at, size)] * (wall == "level"), physics=tc.Physics(gravity=Vec3()))
    if wall == "mover":
        scene.spawn(tc.Mover, pos=at, size=size)
    elif wall != "level":
        scene.spawn(Wall, pos=at, kinematic=wall == "kinematic", mass=1e7)
    for _ in range(60):
        velocity = Vec3(1, *rng.uniform(-0.2, 0.2, 2)).normalized() * 200
        ball = scene.spawn(
            Bullet, pos=Vec3(rng.uniform(0, 9.9), 0, 0), velocity=velocity, restitution=rng.choice([0, 0.9])
        )
        assert scene.trace(0.1, lambda ball=ball: ball.pos.x).max() < 9.94
        scene.w.despawn(ball)


def test_a_ball_that_is_struck_against_a_thin_wall_stays_on_its_side():
    scene = Scene(tc.Box(Vec3(1, 0, 0), Vec3(0.05, 6, 6)), physics=tc.Physics(gravity=Vec3()))
    struck = scene.spawn(Bullet, pos=Vec3(0.7, 0, 0))
    hammer = scene.spawn(Bullet, pos=Vec3(0.5, 0, 0), velocity=Vec3(200, 0, 0), mass=50)
    assert scene.trace(0.5, lambda: max(struck.pos.x, hammer.pos.x)).max() < 0.98


def test_a_fast_ball_is_not_turned_by_a_corner_that_it_misses():
    scene = Scene(tc.Box(Vec3(5, -0.6, 0), Vec3(1, 1, 1)), physics=tc.Physics(gravity=Vec3()))
    ball = scene.spawn(Bullet, pos=Vec3(2.5, -2.0, 0), velocity=Vec3(140, 140, 0))
    scene.run(0.1)
    assert ball.velocity == (140, 140, 0)


def test_movers_and_kinematic_bodies_carry_what_lies_on_them():
    scene = Scene()
    lift = scene.spawn(tc.Mover, size=Vec3(4, 1, 4))
    table = scene.spawn(Crate, pos=Vec3(20, 0, 0), stretch=Vec3(6, 1, 6), kinematic=True)
    cargo, gem = scene.spawn(Crate, pos=Vec3(0, 1, 0)), scene.spawn(Brick, pos=Vec3(21, 0.6, 0))
    scene.run(1)
    assert cargo.asleep and gem.asleep
    table.angular_velocity = Vec3(0, pi / 8, 0)
    scene.run(4, lambda w: setattr(lift, "pos", lift.pos + Vec3(0.5, -0.25, 0) * w.dt))
    assert cargo.pos == approx((2, 0, 0), abs=0.04) and table.yaw == approx(pi / 2)
    assert gem.pos == approx((20, 0.6, -1), abs=0.03) and gem.yaw == approx(pi / 2, abs=0.03)


def test_layers_and_solid_decide_what_blocks_a_body():
    class Post(tc.Entity, tc.Shaped):
        shape = tc.Cylinder(2, 1)
        layer = "posts"

    class Wisp(Gem):
        passes = ("posts",)

    scene = Scene(FLOOR, tc.Box(Vec3(0, 3, 0), Vec3(9, 1, 9), layer="clip"))
    post = scene.spawn(Post, pos=Vec3(0, 1.5, 0))
    crate, wisp = scene.spawn(Crate, pos=Vec3(1, 5, 0)), scene.spawn(Wisp, pos=Vec3(-1, 5, 0))
    scene.run(3)
    assert crate.asleep and crate.pos.y == approx(2.5, abs=0.002) and wisp.pos.y < 0.5
    post.solid = False
    scene.run(2)
    assert crate.pos.y == approx(0.5, abs=0.002)
    crate.solid = False
    scene.run(1)
    assert crate.pos.y < -4


def test_what_is_attached_to_a_body_rides_on_it_and_does_not_push_it():
    scene = Scene(FLOOR)
    cart, load = scene.spawn(Crate, pos=Vec3(0, 2, 0)), scene.spawn(Ball)
    load.attach(cart, offset=Vec3(0.2, 0.4, 0))
    assert scene.trace(2, lambda: load.pos - cart.pos) == approx(np.tile((0.2, 0.4, 0), (120, 1)), abs=0.003)
    assert cart.asleep and cart.pos == approx((0, 0.5, 0), abs=0.003)


@pytest.mark.parametrize("roll", [0, 0.3, -0.3, 0.7])
def test_a_tilted_box_slides_along_a_barrier_of_many_pieces(roll):
    scene = Scene(*(tc.Box(Vec3(1.4, 0, 5 * n), Vec3(0.8, 2, 5)) for n in range(9)))
    for height in 0, 0.9, 1.2:
        pose = {
            "pos": Vec3(-0.2, height, 0),
            "rotation": Quat.euler(0.05, 0, roll),
            "stretch": Vec3(1.7, 0.7, 2.6),
        }
        box = scene.spawn(Crate, velocity=Vec3(1, 0, 20), friction=0, gravity_scale=0, **pose)
        scene.run(1.5, lambda w, box=box: box.force(Vec3(3, 0, 0)))
        assert box.velocity.z == approx(20, abs=0.3), height
        scene.w.despawn(box)
