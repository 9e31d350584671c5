"""The tree over what moves changes no result, and keeps the work in proportion."""

import math
from collections import Counter

import numpy as np
import pytest

import tercet as tc
from sim_proc.collision import bodies, box_tree
from sim_proc.dynamics.queries import blockers, placed
from tercet import Vec3
from tests.sim_proc.games import FLOOR, Walker, sim_of
from tests.sim_proc.step.shaped_kinds import Ball, Crate

UP, LAYERS = Vec3(0, 1, 0), ("movers", "bodies", "characters")


class Plate(tc.Trigger):
    players_only = False


@pytest.fixture
def work(plain, monkeypatch):
    """Counts the boxes that are tested, and the solids and parts that are laid out."""
    counts = Counter()

    def count(module, name, key):
        usual = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: counts.update([key]) or usual(*given))

    count(box_tree, "box_overlaps", "tested")
    count(box_tree, "enters_bounds", "tested")
    count(bodies, "write_solid", "laid")
    count(blockers, "write_solid", "tested")
    count(placed, "put_part", "laid")
    return counts


def grid(count):
    side = math.isqrt(count) + 1
    return [Vec3(n % side * 4.0 - 90, 0, n // side * 4.0 - 90) for n in range(count)]


def places_of(w):
    return w.all(Walker).column(Walker.pos) + UP


@pytest.mark.parametrize(
    ("kind", "system"),
    [
        (None, lambda w: w.rays(places_of(w), (1, 0, 0), 2)),
        (None, lambda w: w.overlaps(places_of(w) + Vec3(1, 0, 0), Vec3(0.5, 0.5, 0.5))),
        (None, lambda w: [w.ray(Vec3(*at), UP, 2) for at in places_of(w)]),
        *((kind, lambda w: None) for kind in (Plate, tc.Mover, Crate)),
    ],
    ids=["rays", "overlaps", "single rays", "triggers", "movers", "bodies"],
)
def test_ten_times_the_characters_are_under_twenty_times_the_work(kind, system, work):
    totals = []
    for count in (32, 320):
        others = [tc.place(kind, pos=at + Vec3(2, 1, 2)) for at in grid(count) if kind]
        sim = sim_of(FLOOR, *(tc.place(Walker, pos=at) for at in grid(count)), *others, systems=[system])
        work.clear()
        sim.step()
        assert work["tested"] >= count
        totals.append(work.total())
    assert totals[1] < 20 * totals[0]


def test_bodies_that_have_not_moved_are_neither_laid_out_nor_tested_again(work):
    sim = sim_of(FLOOR, tc.place(Walker), *(tc.place(Ball, pos=at) for at in grid(1000)))
    w = sim.world
    w.rays(grid(20), UP)
    work.clear()
    sim.step()
    assert w.ray(Vec3(-90, 5, -90), -UP).entity is w.all(Ball)[0]
    assert work["laid"] == 2 and work["tested"] < 100  # the walker, before and after its move
    w.all(Ball)[5].pos += UP
    w.ray(Vec3(), UP)
    assert work["laid"] == 3


def test_a_tree_gives_what_a_list_gives_even_where_solids_tie(either_way, monkeypatch):
    def play():
        rng, seen = np.random.default_rng(3), []

        def places(count):
            return [Vec3(x, 0, z) for x, z in rng.integers(0, 6, (count, 2)).tolist()]

        def system(w):
            for kind in (tc.Mover, Crate):
                w.all(kind)[w.tick].pos = places(1)[0]
            for walker in w.all(Walker):
                walker.walk(Vec3(3, 0, 1))
            hits = [
                w.ray(at + Vec3(-7, 0.4, 0), Vec3(1, 0, 0), layers=layer)
                for layer in LAYERS
                for at in places(20)
            ]
            seen.append([hit and (hit.distance, hit.entity.id) for hit in hits])
            seen.append([(event.source.id, event.entity.id) for event in w.events("enter", Plate)])

        parts = [tc.place(kind, pos=at) for kind in (tc.Mover, Crate, Walker, Plate) for at in places(20)]
        sim = sim_of(FLOOR, *parts, systems=[system])
        sim.play(seconds=0.05)
        return seen, sim.digest

    with_trees = play()
    monkeypatch.setattr(box_tree, "FEW_BOXES", 1000)
    assert play() == with_trees
