"""Rays, sweeps, overlaps, sight and sound against shapes and turned movers."""

import subprocess
import sys
from math import cos, inf, pi, sin, sqrt

import numpy as np
import pytest

import tercet as tc
from protocol.host.errors import GameError
from tercet import Quat, Vec3
from tests.needs import ROOT
from tests.portability.runs import sim_under
from tests.sim_proc.games import FLOOR, Walker, world_of
from tests.sim_proc.step.shaped_kinds import Ball, Crate, Deck, Drum, Dumbbell, Pill, Pillar, Rock

X, DOWN = Vec3(1, 0, 0), Vec3(0, -1, 0)
TURN, AT = Quat.euler(0.4, 0.7, -0.3), Vec3(3, 5, -2)


def box_depth(points):
    return np.abs(points).max(axis=-1) - 0.5


# For points in a kind's own frame: below 0 inside, and with a slope of 1 across the surface.
SURFACES = {
    Ball: lambda p: np.linalg.norm(p, axis=-1) - 0.5,
    Pill: lambda p: np.linalg.norm(p - p.clip(-0.5, 0.5) * (0, 1, 0), axis=-1) - 0.5,
    Drum: lambda p: np.maximum(np.hypot(p[..., 0], p[..., 2]), np.abs(p[..., 1])) - 0.5,
    Crate: box_depth,
    Rock: box_depth,
    Deck: box_depth,
}


def depth_in(kind, points):
    axes = np.array([TURN * Vec3(*axis) for axis in np.identity(3).tolist()])
    return SURFACES[kind]((points - AT.array) @ axes.T)


def least_depth(kind, center, size):
    """Search a box for its point that is deepest in a shape, on finer and finer grids."""
    low, high = center - size.array / 2, center + size.array / 2
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 11)] * 3), axis=-1).reshape(-1, 3)
    best, reach = center, size.array / 2
    for _ in range(24):
        points = (best + grid * reach).clip(low, high)
        best, reach = points[depth_in(kind, points).argmin()], reach * 0.7
    return depth_in(kind, best)


def aimed(count):
    rng = np.random.default_rng(1)
    origins = rng.normal(size=(count, 3))
    origins *= 4 / np.linalg.norm(origins, axis=1)[:, None]
    ways = rng.uniform(-0.7, 0.7, (count, 3)) - origins
    return origins + AT.array, ways / np.linalg.norm(ways, axis=1)[:, None]


@pytest.mark.parametrize("kind", SURFACES)
def test_a_ray_meets_the_true_surface_with_its_normal(kind, compiled):
    w = world_of()
    entity = w.spawn(kind, pos=AT, rotation=TURN)
    hits = 0
    for origin, way in zip(*aimed(40), strict=True):
        hit = w.ray(Vec3(*origin), Vec3(*way), 10)
        before = np.linspace(0, hit.distance - 1e-6 if hit else 10, 1000)[:, None]
        assert depth_in(kind, origin + way * before).min() > 0
        if hit:
            hits += 1
            slope = depth_in(kind, hit.point.array + 1e-7 * np.identity(3)) - depth_in(kind, hit.point.array)
            assert hit.entity is entity and abs(depth_in(kind, hit.point.array)) < 1e-8
            assert hit.normal == pytest.approx(slope / 1e-7, abs=1e-4)
    assert 10 < hits < 40 and w.ray(AT, X) is None


@pytest.mark.parametrize("kind", SURFACES)
def test_a_swept_box_stops_within_a_millimetre_and_overlaps_beyond_that(kind, compiled):
    w, size = world_of(), Vec3(0.6, 1.0, 0.3)
    w.spawn(kind, pos=AT, rotation=TURN)
    for origin, way in zip(*aimed(8), strict=True):
        hit = w.sweep(Vec3(*origin), size, Vec3(*way), 10)
        if hit is None:
            assert not w.overlaps(origin + way * np.linspace(2, 6, 20)[:, None], size).any()
            continue
        assert abs(least_depth(kind, hit.point.array, size)) < 1e-3
        assert w.overlaps([hit.point + hit.normal * gap for gap in (1e-3, -1e-3)], size).tolist() == [
            False,
            True,
        ]


def test_a_box_that_rests_on_a_shape_slides_along_it_and_cannot_sink():
    w, size = world_of(tc.place(Drum, scale=4)), Vec3(1, 1, 1)
    assert not w.overlap(Vec3(0, 2.5, 0), size) and w.sweep(Vec3(0, 2.5, 0), size, X) is None
    assert w.sweep(Vec3(0, 2.5, 0), size, DOWN).distance == 0


def test_a_shape_follows_every_kind_of_write_at_once():
    w = world_of()
    pillar, crate = w.spawn(Pillar, pos=Vec3(5, 0, 0)), w.spawn(Crate, pos=Vec3(9, 0, 0))
    places = w.all(Pillar).column(Pillar.pos)

    def distance():
        return w.rays(Vec3(), X)[0]

    assert distance() == 3
    pillar.yaw = pi / 2
    assert distance() == pytest.approx(4.5)
    places[0, 0] = 6
    pillar.scale = 2
    assert distance() == pytest.approx(5)
    pillar.solid = False
    assert (
        distance() == 8.5 and not w.overlap(pillar.pos, X) and w.touching(Pillar, pillar.pos, X) == [pillar]
    )
    crate.stretch = Vec3(3, 1, 1)
    assert distance() == 7.5 and w.ray(Vec3(), X, layers="bodies") and not w.ray(Vec3(), X, layers="level")
    w.despawn(crate)
    assert distance() == inf
    places[0, 0] = np.nan
    with pytest.raises(GameError, match=r"Pillar\.pos, rotation or scale is NaN"):
        distance()


def test_a_ray_passes_between_a_compounds_parts_and_out_of_the_one_that_it_starts_in():
    w = world_of(tc.place(Dumbbell))
    assert w.ray(Vec3(0, 0.3, -5), Vec3(0, 0, 1)) is None and w.ray(
        Vec3(0, 5, 0), DOWN
    ).distance == pytest.approx(4.9)
    assert w.ray(Vec3(-1, 0.3, 0), X) is None and w.ray(Vec3(0, 0.3, 0), X).distance == pytest.approx(0.6)


def test_a_character_or_a_mover_that_is_shaped_can_be_switched_off():
    class Ghost(tc.Character, tc.Shaped):
        pass

    w = world_of()
    for entity in (w.spawn(Ghost, pos=Vec3(2, -1, 0)), w.spawn(Deck, pos=Vec3(4, 0, 0))):
        assert w.ray(Vec3(), X).entity is entity
        entity.solid = False
    assert w.ray(Vec3(), X) is None


def test_a_shape_blocks_sight_unless_the_actor_or_its_target_holds_it():
    w = world_of(FLOOR)
    guard, walker = w.spawn(tc.Actor), w.spawn(Walker, pos=Vec3(0, 0, 8))
    crate = w.spawn(Crate, pos=Vec3(0, 1.2, 4))
    assert not w.sees(guard, walker) and w.sees(guard, crate)
    for holder, ahead in ((guard, 1), (walker, -1)):
        crate.attach(holder, offset=Vec3(0, 1.2, ahead))
        assert w.sees(guard, walker)


def test_a_shape_muffles_sound_if_its_layer_is_asked_for_but_not_its_own_sound():
    w = world_of(tc.place(Dumbbell, pos=Vec3(5, 0, 0), scale=2))
    muffle = tc.Occlusion(layers=["bodies"])
    assert (muffle(w, Vec3(10, 0, 0), Vec3()), muffle(w, Vec3(5, 0, 0), Vec3())) == (0.5, 1)
    assert tc.Occlusion()(w, Vec3(10, 0, 0), Vec3()) == 1


def test_a_zone_holds_a_shape_by_its_surface_and_not_by_its_bounds():
    w = world_of(tc.Zone("bay", Vec3(1, 1, 0), Vec3(2, 2, 2)))
    near, _ = (w.spawn(Ball, pos=Vec3(-away, -away, 0)) for away in (0.34, 0.36))
    assert w.inside(Ball, "bay") == [near]


@pytest.mark.parametrize(("version", "distance"), [(1, 4.5), (2, 5 - sqrt(2))])
def test_a_mover_collides_as_it_is_drawn_under_the_newer_rules(version, distance):
    level = tc.Level(tc.place(tc.Mover, pos=Vec3(5, 0, 0), yaw=pi / 4, scale=2))
    w = sim_under(version, tc.Game("Test", level=level)).world
    assert w.ray(Vec3(), X).distance == pytest.approx(distance)
    assert bool(w.touching(tc.Mover, Vec3(3.7, 0, 0), Vec3(0.1, 0.1, 0.1))) == (version == 2)


def test_many_turned_movers_each_keep_their_own_planes():
    w = world_of(FLOOR)
    for n in range(40):
        w.spawn(Deck, pos=Vec3(3.0 * n, 2, 0), size=Vec3(2, 1, 2), rotation=Quat.euler(roll=0.01 * n))
        assert w.ray(Vec3(3.0 * n, 5, 0), DOWN).distance == pytest.approx(3 - 0.5 / cos(0.01 * n))
    assert abs(w.ray(Vec3(30, 5, 0), DOWN).normal.x) == pytest.approx(sin(0.1))


def test_a_game_with_no_shapes_does_not_import_their_kernels():
    code = (
        "import sys, tercet as tc\nup = tc.Vec3(0, 1, 0)\n"
        "level = tc.Level(tc.place(tc.Mover, yaw=1), tc.place(tc.Character, pos=up), tc.place(tc.Trigger))\n"
        "sim = tc.Sim(tc.Game('Test', level=level))\n"
        "sim.play(seconds=0.4)\n"
        "assert sim.world.ray(up * 9, -up)\n"
        "assert not [name for name in sys.modules if name.startswith('sim_proc.dynamics')]"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
