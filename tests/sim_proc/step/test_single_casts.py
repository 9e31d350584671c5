"""`w.ray` and `w.sweep` keep much from one call to the next, and must still see every change."""

import dataclasses
import random

import numpy as np
import pytest

import tercet as tc
from sim_proc.step.column_watch import FEW_BYTES
from sim_proc.step.dynamic_colliders import DynamicColliders
from tercet import Vec3
from tercet.examples import arena

AHEAD = Vec3(0, 0, 1)
EYE = Vec3(0, 0.25, 0)


class Crate(tc.Mover):
    pass


class Guard(tc.Character):
    pass


class Wraith(tc.Mover):
    layer = "wraiths"


@pytest.fixture
def w(either_way):
    return tc.Sim(tc.Game("Casts", level=tc.Level(tc.Box(Vec3(0, -9, 0), Vec3(1, 1, 1))))).world


def met(w, **layers):
    hit = w.ray(EYE, AHEAD, **layers)
    return hit and hit.entity


def test_one_cast_gives_the_bits_of_a_batch(either_way):
    sim = tc.Sim(arena.game)
    for seat in range(1, 16):
        sim.join(seat)
    w, draw, size = sim.world, random.Random(1), Vec3(0.5, 0.3, 0.4)
    for _ in range(60):
        origin = Vec3(draw.uniform(-15, 15), draw.uniform(0.5, 2), draw.uniform(-15, 15))
        direction = Vec3(draw.gauss(0, 1), draw.gauss(0, 0.1), draw.gauss(0, 1))
        way = direction.normalized()
        pairs = [(w.ray(origin, direction), w.rays(origin, way))]
        pairs.append((w.sweep(origin, size, direction), w.sweeps(origin, size, way)))
        for hit, (distance,) in pairs:
            assert (hit.distance if hit else np.inf) == distance
            assert hit is None or hit.point == origin + way * distance


def test_a_hit_is_a_frozen_value_of_vectors(w):
    crate = w.spawn(Crate, pos=Vec3(0, 0, 5))
    hit = w.ray(EYE, AHEAD)
    made = tc.Hit(hit.distance, Vec3(*hit.point), Vec3(0.0, 0.0, -1.0), crate, "")
    assert (hit, hash(hit), repr(hit)) == (made, hash(made), repr(made))
    with pytest.raises(dataclasses.FrozenInstanceError):
        hit.distance = 0


@pytest.mark.parametrize("kind", [Crate, Guard])
@pytest.mark.parametrize("others", [0, 7, FEW_BYTES // 24])
def test_a_ray_sees_each_write_spawn_and_despawn_since_the_last(w, kind, others):
    for number in range(others):
        w.spawn(kind, pos=Vec3(5 + number, 0, 0))
    assert met(w) is None
    far = w.spawn(kind, pos=Vec3(0, 0, 9))
    assert met(w) is far
    near = w.spawn(kind, pos=Vec3(3, 0, 5))
    assert met(w) is far
    near.pos = Vec3(0, 0, 5)
    assert met(w) is near
    column = w.all(kind).column(kind.pos)
    assert met(w) is near
    column[-1, 0] = 3
    assert met(w) is far
    with pytest.raises(ValueError, match="expected a Vec3"):
        w.spawn(kind, pos="nowhere")  # which moves the column that is held, and adds no row
    near.pos = Vec3(0, 0, 5)
    assert met(w) is near
    w.despawn(near)
    assert met(w) is far
    far.pos = Vec3(3, 0, 9)
    assert met(w) is None
    far.pos = Vec3(0, 0, 9)
    assert met(w) is far
    w.despawn(far)
    assert met(w) is None


@pytest.mark.parametrize("layers", ["wraiths", ("wraiths", "level"), ["wraiths"]])
def test_a_layer_that_was_asked_for_before_it_had_a_solid_is_met(w, layers):
    assert met(w, layers=layers) is None
    wraith = w.spawn(Wraith, pos=Vec3(0, 0, 5))
    assert met(w, layers=layers) is wraith


def test_layers_that_are_given_in_the_same_list_are_read_again(w):
    wraith, layers = w.spawn(Wraith, pos=Vec3(0, 0, 5)), ["level"]
    assert met(w, layers=layers) is None
    layers.append("wraiths")
    assert met(w, layers=layers) is wraith


def test_rays_between_which_nothing_moves_lay_out_the_characters_once(w, monkeypatch):
    calls, lay = [], DynamicColliders.lay_characters
    monkeypatch.setattr(DynamicColliders, "lay_characters", lambda *given: calls.append(1) or lay(*given))
    guard = w.spawn(Guard, pos=Vec3(0, 0, 5))
    assert [met(w), met(w, layers="characters"), met(w, layers="level"), met(w)] == [
        guard,
        guard,
        None,
        guard,
    ]
    assert len(calls) == 1
