"""Rigid bodies float, sink and drift in liquids as Archimedes says."""

import math

import numpy as np
import pytest

import tercet as tc
from protocol.host.errors import GameError
from sim_proc.compiling.kernels import KERNELS
from sim_proc.dynamics.geometry import submersion
from sim_proc.dynamics.geometry.algebra import axes_of
from sim_proc.dynamics.geometry.parts import get_part, placed, volume_and_spread
from sim_proc.step.bodies.shape_library import ShapeLibrary
from tercet import Vec3
from tests.sim_proc.bodies.scenes import KINDS, Ball, Crate, G, Scene

pytestmark = pytest.mark.usefixtures("compiled")
TILT = tc.Quat.euler(0.3, 0.4, 0.2)


class Plank(tc.RigidBody):
    shape = tc.Cuboid(Vec3(3, 0.2, 1))


class Boat(tc.RigidBody):
    shape = tc.Compound(tc.Cuboid(Vec3(1, 0.5, 3)), (tc.Cuboid(Vec3(0.1, 0.8, 1)), Vec3(0, -0.65, 0)))
    center_of_mass = Vec3(0, -0.6, 0)


class Diver(tc.Character):
    pass


def pool(*, tick_rate=60, depth=5, **fields):
    """Return a scene, and its liquid, whose surface is at the height 0."""
    scene = Scene(tc.Box(Vec3(0, -depth - 0.5, 0), Vec3(80, 1, 80)), tick_rate=tick_rate)
    return scene, scene.spawn(tc.Liquid, pos=Vec3(0, -depth / 2, 0), size=Vec3(80, depth, 80), **fields)


def settle(scene, body):
    for _ in range(80):
        scene.run(0.25)
        if body.asleep:
            return
    pytest.fail("the body is still awake after 20 seconds")


@pytest.mark.parametrize("kind", KINDS[:5])
def test_half_of_a_part_and_the_whole_have_their_true_volumes(kind):
    library, out = ShapeLibrary(), np.empty(submersion.MEASURE_WIDTH)
    library.range_of(kind.shape)
    volumes = []
    for turn, level in (TILT, 9.0), (TILT, 0.1), (tc.Quat.axis_angle(Vec3(1, 0, 0), math.pi) * TILT, -0.1):
        part = placed(get_part(library.parts, 0), (0.0, 0.0, 0.0), axes_of(turn), (1.0, 1.0, 1.0))
        submersion.measure_below(library.polytopes, part, (0.0, level, 0.0), out)
        volumes.append(out[submersion.VOLUME])
    whole, lower, upper = volumes
    assert whole == pytest.approx(volume_and_spread(library.polytopes, part)[0], rel=1e-6)
    assert 0 < upper < lower < whole == pytest.approx(lower + upper)


@pytest.mark.parametrize("tick_rate", [30, 120])
@pytest.mark.parametrize(
    ("kind", "mass", "height"),
    [
        (Crate, 0.001, 0.5),
        (Crate, 1, 0.499),
        (Crate, 100, 0.4),
        (Crate, 500, 0),
        (Ball, 1000 * math.pi * 0.25**2 * (0.5 - 0.25 / 3), 0.25),  # a cap that is 0.25 m deep
    ],
)
def test_a_dropped_body_sleeps_where_it_displaces_its_own_mass(kind, mass, height, tick_rate):
    scene, _ = pool(tick_rate=tick_rate)
    body = scene.spawn(kind, pos=Vec3(0, 1.5, 0), mass=mass, rotation=TILT)
    settle(scene, body)
    assert body.pos.y == pytest.approx(height, abs=0.01 if mass > 1 else 2e-4)


def test_a_light_body_that_is_let_go_deep_down_rises_no_faster_than_drag_allows():
    scene, _ = pool(depth=20, tick_rate=30)
    body = scene.spawn(Crate, pos=Vec3(0, -19, 0))
    assert scene.trace(6, lambda: body.velocity.y).max() == pytest.approx(G * 0.999 / 2, rel=1e-3)
    settle(scene, body)


def test_a_dense_body_sinks_at_its_terminal_speed_and_rests_on_the_bottom():
    scene, _ = pool(depth=30, drag=4)
    body = scene.spawn(Crate, pos=Vec3(0, -1, 0), mass=2000)
    scene.run(6)
    assert body.velocity.y == pytest.approx(-1000 * G / 4000, rel=1e-3)
    settle(scene, body)
    assert body.pos.y == pytest.approx(-29.5, abs=0.01)


def test_a_plank_that_is_put_in_on_end_comes_to_lie_flat():
    scene, _ = pool()
    plank = scene.spawn(Plank, mass=300, rotation=tc.Quat.euler(0, 0.1, 1.4))
    settle(scene, plank)
    assert abs(plank.up.y) > 0.999
    assert plank.pos.y == pytest.approx(0, abs=0.005)


def test_a_boat_with_a_keel_rights_itself():
    scene, _ = pool()
    boat = scene.spawn(Boat, mass=800, rotation=tc.Quat.euler(roll=2.8))
    settle(scene, boat)
    assert boat.up.y > 0.999
    assert boat.pos.y == pytest.approx(0.25 - (0.8 - 0.08) / 3, abs=0.01)


@pytest.mark.parametrize("tick_rate", [30, 120])
def test_a_load_sinks_a_light_raft_by_its_weight(tick_rate):
    scene, _ = pool(tick_rate=tick_rate)
    raft = scene.spawn(Plank, pos=Vec3(0, 0.1, 0), mass=10, stretch=Vec3(1, 1, 3))
    scene.spawn(Crate, pos=Vec3(0, 0.7, 0), mass=440)
    settle(scene, raft)
    assert raft.pos.y == pytest.approx(0.1 - 450 / 9000, abs=0.003)


def test_a_rope_bears_the_buoyancy_of_what_it_holds_down():
    scene, _ = pool()
    buoy = scene.spawn(Crate, pos=Vec3(0, -2, 0))
    rope = scene.spawn(tc.RopeJoint, a=buoy, pos=Vec3(0, -5, 0))
    scene.run(0.4)
    assert rope.force == pytest.approx(999 * G, rel=0.01)


@pytest.mark.parametrize("mass", [1, 100])
def test_a_current_carries_a_body_at_its_own_speed(mass):
    scene, _ = pool(current=Vec3(2, 0, -1))
    body = scene.spawn(Crate, pos=Vec3(0, 0.5, 0), mass=mass)
    scene.run(6)
    assert (body.velocity - Vec3(2, 0, -1)).length < 0.01


@pytest.mark.parametrize("width", [4, 9])
def test_two_liquids_that_meet_or_overlap_hold_a_body_as_one_does(width):
    scene = Scene()
    for x in -2, 2:
        scene.spawn(tc.Liquid, pos=Vec3(x, -2, 0), size=Vec3(width, 4, 4))
    body = scene.spawn(Crate, pos=Vec3(0.2, 0.5, 0), mass=100)
    settle(scene, body)
    assert body.pos.y == pytest.approx(0.4, abs=0.005)


def test_a_body_floats_between_oil_and_the_water_under_it():
    scene, _ = pool()
    scene.spawn(tc.Liquid, pos=Vec3(0, 2, 0), size=Vec3(9, 4, 9), density=400)
    body = scene.spawn(Ball, pos=Vec3(0, 1, 0), mass=700 * math.pi / 6)
    settle(scene, body)
    assert body.pos.y == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize(
    ("change", "height"),
    [
        (lambda w, water: setattr(water, "surface", 1), 1.4),
        (lambda w, water: setattr(water, "surface", -2), -1.6),
        (lambda w, water: w.all(tc.Liquid).column(tc.Liquid.density).fill(2000), 0.45),
        (lambda w, water: w.despawn(water), -4.5),
    ],
)
def test_a_sleeping_body_wakes_when_its_liquid_changes(change, height):
    scene, water = pool()
    body = scene.spawn(Crate, pos=Vec3(0, 0.4, 0), mass=100)
    far = scene.spawn(Crate, pos=Vec3(99, 0, 0), asleep=True)
    settle(scene, body)
    scene.run(0, lambda w: change(w, water))
    assert far.asleep and not body.asleep
    settle(scene, body)
    assert body.pos.y == pytest.approx(height, abs=0.01)


def test_a_bad_value_is_refused_by_name():
    scene, water = pool()
    with pytest.raises(ValueError, match=r"tc\.Liquid\.density"):
        scene.spawn(tc.Liquid, density=-1)
    scene, water = pool()
    scene.spawn(Crate)
    water.current = Vec3(math.inf, 0, 0)
    with pytest.raises(GameError, match=r"tc\.Liquid\.current must be from -500 to 500"):
        scene.run(0)


def _tide(w):
    if w.tick == 0:
        for n, kind in enumerate(KINDS):
            w.spawn(kind, pos=Vec3(n * 0.9, 0.3 * n - 1, 0), rotation=TILT, mass=1 + 40 * n)
        w.spawn(Diver, pos=Vec3(-4, -1.4, 0))
    w.all(tc.Liquid)[0].surface = w.tick // 8 / 9
    w.all(Diver)[0].walk(Vec3(0, -0.2, 2))


def _digests(sim, ticks):
    return [sim.step() or sim.digest for _ in range(ticks)]


def test_the_bits_are_the_same_when_plain_rewound_and_loaded(tmp_path, request):
    water = tc.place(tc.Liquid, pos=Vec3(0, -2, 0), size=Vec3(30, 4, 30), current=Vec3(0, 0, 1))
    game = tc.Game("Tide", level=tc.Level(water), systems=[_tide])
    sim = tc.Sim(game, seed=1)
    expected = _digests(sim, 10)
    sim.save(tmp_path / "tide.save")
    expected += _digests(sim, 14)
    assert sim.world.all(Diver)[0].swimming

    sim.rewind(seconds=0.2)
    assert _digests(sim, 12) == expected[12:]
    assert tc.verify(game, sim.tape).ok

    request.getfixturevalue("plain")
    assert not KERNELS.compiled
    loaded = tc.Sim(game, seed=1)
    loaded.load(tmp_path / "tide.save")
    assert _digests(loaded, 14) == expected[10:]
