"""Many bodies that bear on one another, and their sleep."""

from math import cos, pi, sin

import numpy as np
import pytest
from pytest import approx

import tercet as tc
from tercet import Quat, Vec3
from tests import needs
from tests.lengths import long
from tests.sim_proc.bodies.scenes import FLOOR, KINDS, Barrel, Crate, G, Scene, heap, pyramid


class Restless(Crate):
    sleeps = False


class Plank(tc.RigidBody):
    shape = tc.Cuboid(Vec3(1.5, 0.3, 0.48))


STONES = 9
HALF = pi / STONES / 2


class Voussoir(tc.RigidBody):
    shape = tc.Hull([(r * sin(a), r * cos(a), z) for r in (3, 4) for a in (-HALF, HALF) for z in (-0.5, 0.5)])


def tower(spawn, kind=Crate):
    for n in range(20):
        spawn(kind, pos=Vec3(0.01 * (n % 3), n + 0.5, 0.01 * (n % 2)))


def barrels(spawn):
    for n in range(6):
        spawn(Barrel, pos=Vec3(0.03 * (n % 3), n + 0.5, 0))


def jenga(spawn):
    for layer in range(18):
        turn = Quat.euler(yaw=pi / 2 * (layer % 2))
        for z in (-0.5, 0.5) if layer % 3 == 1 else (-0.5, 0, 0.5):
            spawn(Plank, pos=turn * Vec3(0, 0.15 + 0.3 * layer, z), rotation=turn)


def arch(spawn):
    for n in range(STONES):
        spawn(Voussoir, rotation=Quat.euler(roll=(n - STONES // 2) * 2 * HALF), mass=100)


@pytest.mark.parametrize(
    "build",
    [lambda spawn: pyramid(spawn, 15), tower, barrels, jenga, arch],
    ids=["pyramid", "tower", "barrels", "jenga", "arch"],
)
def test_it_stands_for_a_minute_and_sleeps(build):
    scene = Scene(FLOOR)
    build(scene.spawn)
    bodies = {body: body.center for body in scene.w.all(tc.RigidBody)}
    scene.run(60)
    assert all(body.asleep for body in bodies)
    assert max((body.center - start).length for body, start in bodies.items()) < 0.04


@pytest.mark.parametrize(
    "build",
    [
        lambda spawn: tower(spawn, Restless),
        lambda spawn: pyramid(spawn, 5, Restless),
        pytest.param(lambda spawn: pyramid(spawn, 15, Restless), marks=pytest.mark.long),
    ],
    ids=["tower", "small pyramid", "pyramid"],
)
def test_it_stands_for_a_minute_while_it_is_kept_awake(build):
    scene = Scene(FLOOR)
    build(scene.spawn)
    start = scene.column("pos", Restless)
    scene.run(60)
    assert not scene.column("asleep", Restless).any()
    assert np.abs(scene.column("pos", Restless) - start).max() < 0.03


def test_a_heavy_crate_rests_on_a_light_one():
    scene = Scene(FLOOR)
    light, heavy = (
        scene.spawn(Restless, pos=Vec3(0, 0.5, 0)),
        scene.spawn(Restless, pos=Vec3(0.1, 1.5, 0), mass=100),
    )
    trace = scene.trace(6, lambda: heavy.pos)
    assert trace[:, 1].min() > 1.495 and trace[-1] == approx((0.1, 1.5, 0), abs=0.002)
    assert np.ptp(trace[120:], axis=0).max() < 1e-4
    (floor,) = [contact for contact in scene.w.contacts(Restless) if contact.b is None]
    assert floor.a == light and floor.impulse * 60 == approx(101 * G, rel=0.001) and not floor.began


@pytest.mark.parametrize("asleep", [False, True], ids=["fallen asleep", "spawned asleep"])
@pytest.mark.parametrize("remove", ["despawn", "teleport", "column"])
def test_a_sleeping_stack_falls_when_its_bottom_goes(remove, asleep):
    scene = Scene(FLOOR)
    bottom, *rest = [scene.spawn(Crate, pos=Vec3(0, n + 0.5, 0), asleep=asleep) for n in range(4)]
    apart = scene.spawn(Crate, pos=Vec3(5, 0.5, 0))
    scene.run(1)
    assert scene.column("asleep").all()
    if remove == "despawn":
        scene.w.despawn(bottom)
    elif remove == "teleport":
        bottom.teleport(Vec3(-9, 0.5, 0))
    else:
        scene.w.all(Crate).column(Crate.pos)[0, 0] = -9
    scene.run(0.1)
    assert apart.asleep and not any(crate.asleep for crate in rest)
    scene.run(3)
    assert [crate.pos.y for crate in rest] == approx([0.5, 1.5, 2.5], abs=0.005)


def test_a_stack_wakes_without_a_stir_and_its_contacts_do_not_begin_again():
    scene = Scene(FLOOR)
    pyramid(scene.spawn, 5)
    scene.run(2)
    start, resting = scene.column("pos"), scene.w.contacts(Crate)
    assert scene.column("asleep").all() and len(resting) == 25 + 4 * 30
    scene.w.all(Crate)[0].asleep = False
    scene.run(0)
    assert not scene.column("asleep").any() and not any(contact.began for contact in scene.w.contacts(Crate))
    assert np.abs(scene.column("pos") - start).max() < 1e-5


def test_a_sleeping_crate_falls_when_its_mover_is_despawned():
    scene = Scene()
    shelf, crate = scene.spawn(tc.Mover), scene.spawn(Crate, pos=Vec3(0, 1, 0))
    scene.run(1)
    assert crate.asleep and scene.w.contacts(Crate)[0].b == shelf
    scene.w.despawn(shelf)
    scene.run(0.5)
    assert crate.pos.y < 0 and not scene.w.contacts(Crate)


@pytest.mark.parametrize("kinds", [[Crate], KINDS], ids=["crates", "mixed"])
def test_a_hundred_bodies_in_one_place_part_gently(kinds):
    scene = Scene(physics=tc.Physics(gravity=Vec3()))
    bodies = [scene.spawn(kinds[n % len(kinds)], damping=0.5) for n in range(100)]
    speeds = scene.trace(8, lambda: max(body.velocity.length for body in bodies))
    places = np.array([body.pos for body in bodies])
    distances = np.linalg.norm(places[:, None] - places, axis=2) + 9 * np.eye(100)
    assert speeds.max() < 4 and distances.min() > (0.95 if kinds == [Crate] else 0.2)


def test_a_heap_of_every_shape_settles_with_nothing_inside_anything():
    walls = [
        tc.Box(Vec3(2.6 + x, 3, 2.6 + z), Vec3(0.2 + 2 * abs(z), 6, 0.2 + 2 * abs(x)))
        for x, z in ((4, 0), (-4, 0), (0, 4), (0, -4))
    ]
    scene = Scene(FLOOR, *walls)
    heap(scene.spawn, np.random.default_rng(3), 150)
    scene.run(20)
    bodies = scene.w.all(tc.RigidBody)
    assert all(body.asleep for body in bodies) and min(body.pos.y for body in bodies) > 0.2


@pytest.mark.parametrize("name", ["e1m1", *long("e2m4", "lqdm2")])
def test_bodies_that_are_thrown_about_a_real_map_stay_in_it(name):
    level = tc.Level.load(needs.data(f"maps/{name}.map"))
    sim, rng = tc.Sim(tc.Game("Thrown", level=level)), np.random.default_rng(1)
    w = sim.world
    for n in range(120):
        start = w.starts[n % len(w.starts)].pos + Vec3(0, 1, 0)
        velocity, spin = (Vec3(*rng.normal(size=3) * 15) for _ in range(2))
        w.spawn(KINDS[n % 6], pos=start, scale=0.4, velocity=velocity, angular_velocity=spin, restitution=0.4)
        sim.step()
    for _ in range(400):
        sim.step()
    for body in w.all(tc.RigidBody):
        assert not w.overlap(body.center, Vec3(0.05, 0.05, 0.05), layers=["level"]), body
        assert body.pos.y > w.bounds[0].y


def test_a_door_of_a_map_blocks_a_body_as_it_is_drawn(tmp_path):
    wedge = "( 0 0 0 ) ( 0 1 0 ) ( 0 0 1 ) a 0 0 0 1 1\n( 0 0 0 ) ( 0 0 1 ) ( 1 0 0 ) a 0 0 0 1 1\n"
    wedge += "( 0 0 0 ) ( 1 0 0 ) ( 0 1 0 ) a 0 0 0 1 1\n( 0 512 0 ) ( 1 512 0 ) ( 0 512 1 ) a 0 0 0 1 1\n"
    wedge += "( 512 0 0 ) ( 0 0 128 ) ( 512 1 0 ) a 0 0 0 1 1\n"
    text = '{\n"classname" "worldspawn"\n}\n'
    text += f'{{\n"classname" "func_door"\n"targetname" "x"\n{{\n{wedge}}}\n}}\n'
    (tmp_path / "door.map").write_text(text, encoding="utf-8")
    sim = tc.Sim(tc.Game("Door", level=tc.Level.load(tmp_path / "door.map")))
    door = sim.world.all(tc.Door).one()
    crate = sim.world.spawn(Crate, pos=door.pos + Vec3(0, 1, 0))
    sim.play(seconds=3)
    (contact,) = sim.world.contacts(Crate)
    assert contact.b == door and crate.asleep and contact.normal.y == approx(cos(np.arctan(1 / 4)), abs=1e-3)


class Slab(tc.Entity, tc.Shaped):
    shape = tc.Cuboid()


@pytest.mark.parametrize(
    ("kind", "name", "value", "height"),
    [
        (Slab, "scale", 0.5, 0.75),
        (Slab, "scale", 2, 1.5),
        (tc.Mover, "size", Vec3(1, 0.2, 1), 0.6),
        (Restless, "stretch", Vec3(1, 0.2, 1), 0.6),
    ],
)
def test_a_sleeping_crate_follows_a_support_that_changes_its_size(kind, name, value, height):
    scene = Scene()
    support = scene.spawn(kind, **({"kinematic": True} if kind is Restless else {}))
    crate = scene.spawn(Crate, pos=Vec3(0, 1, 0))
    scene.run(1)
    assert crate.asleep
    setattr(support, name, value)
    scene.run(2)
    assert crate.asleep and crate.pos.y == approx(height, abs=0.002)


@pytest.mark.parametrize("thickness", [0.02, 0.05])
@pytest.mark.parametrize("count", [8, 10])
def test_a_stack_of_turned_plates_sleeps(count, thickness):
    scene = Scene(FLOOR)
    for n in range(count):
        scene.spawn(Crate, pos=Vec3(0, thickness * (n + 0.5), 0), stretch=Vec3(1, thickness, 1), yaw=0.3 * n)
    scene.run(3)
    assert scene.column("asleep").all()


def test_a_stack_of_twenty_coins_keeps_its_height_with_more_substeps():
    scene = Scene(FLOOR, physics=tc.Physics(substeps=16))
    for n in range(20):
        scene.spawn(Barrel, pos=Vec3(0, 0.002 * (n + 0.5), 0), stretch=Vec3(0.025, 0.002, 0.025), mass=0.007)
    scene.run(3)
    assert scene.column("asleep", Barrel).all() and scene.column("pos", Barrel)[-1, 1] > 0.94 * 0.039
