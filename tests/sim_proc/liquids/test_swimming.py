"""Characters wade, float, swim and climb out."""

import pytest

import tercet as tc
from tercet import Vec3
from tests.sim_proc.bodies.scenes import Scene

pytestmark = pytest.mark.usefixtures("compiled")


class Bather(tc.Character):
    pass


def bathe(feet, *, depth=8, tick_rate=60, **fields):
    """Return a scene and a character. The surface is at the height 0, and a bank begins at x = 20."""
    floor = tc.Box(Vec3(0, -depth - 0.5, 0), Vec3(80, 1, 80))
    bank = tc.Box(Vec3(30, -4.5, 0), Vec3(20, 10, 80))
    water = tc.place(tc.Liquid, pos=Vec3(0, -depth / 2, 0), size=Vec3(40, depth, 80), **fields)
    scene = Scene(floor, bank, water, tick_rate=tick_rate)
    return scene, scene.spawn(Bather, pos=feet)


@pytest.mark.parametrize("tick_rate", [30, 120])
@pytest.mark.parametrize("height", [4, -8])
def test_a_character_comes_to_float_with_its_eyes_above_the_surface(height, tick_rate):
    scene, bather = bathe(Vec3(0, height, 0), tick_rate=tick_rate)
    assert not bather.swimming
    scene.run(8)
    assert bather.swimming and not bather.grounded
    assert bather.eyes.y == pytest.approx(0.15 * 1.8, abs=0.005)
    assert bather.velocity.length < 0.01


def test_a_swimmer_goes_where_it_walks_at_half_the_speed_and_with_the_current():
    scene, bather = bathe(Vec3(0, -1.35, 0), current=Vec3(1, 0, 0))
    scene.run(2, lambda w: bather.walk(Vec3(0, -2, 6)))
    assert (bather.velocity - Vec3(1, -1, 3)).length < 0.01
    assert bather.yaw == 0
    scene.run(3, lambda w: bather.walk(Vec3(0, 6, 0)))
    assert bather.pos.y == pytest.approx(-1.35, abs=0.02)  # it cannot swim up into the air


def test_one_who_wades_or_navigates_through_shallows_is_slowed():
    scene, bather = bathe(Vec3(0, -0.675, 0), depth=0.675)
    scene.run(1, lambda w: bather.walk(Vec3(0, 0, 6)))
    assert bather.grounded and not bather.swimming
    assert bather.velocity.z == pytest.approx(4, abs=0.02)
    bather.navigate(Vec3(0, -0.675, 30), 3)
    scene.run(1)
    assert bather.velocity.z == pytest.approx(2, abs=0.02)
    assert bather.nav_speed == 3


@pytest.mark.parametrize("tick_rate", [30, 120])
def test_a_swimmer_jumps_out_at_the_edge(tick_rate):
    scene, bather = bathe(Vec3(18, -1.35, 0), tick_rate=tick_rate)
    scene.run(1.5, lambda w: bather.walk(Vec3(4, 0, 0)))
    assert bather.pos.x < 20
    bather.jump()
    scene.run(1.5, lambda w: bather.walk(Vec3(4, 0, 0)))
    assert bather.grounded and not bather.swimming
    assert bather.pos.y == pytest.approx(0.5, abs=0.02)


def test_a_jump_in_open_water_is_only_a_hop():
    scene, bather = bathe(Vec3(0, -1.35, 0))
    heights = scene.trace(3, lambda: bather.pos.y, lambda w: bather.jump())
    assert -1 < heights.max() < -0.3


def test_a_swimmer_falls_when_the_liquid_is_gone():
    scene, bather = bathe(Vec3(0, -1.35, 0))
    scene.run(0.1)
    scene.w.despawn(scene.w.all(tc.Liquid)[0])
    scene.run(1)
    assert bather.grounded and not bather.swimming


def test_a_kind_may_have_a_field_of_its_own_called_swimming():
    class Duck(tc.Character):
        swimming: int = 7

    scene, _ = bathe(Vec3(0, -1.35, 0))
    duck = scene.spawn(Duck, pos=Vec3(5, -1.35, 0))
    scene.run(0.5)
    assert (duck.swimming, duck.pos.y) == (7, pytest.approx(-1.35))
