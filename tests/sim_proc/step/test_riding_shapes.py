"""Characters among shapes and turned movers, and shapes in triggers."""

from math import cos, pi, sin, tan

import numpy as np
import pytest

import tercet as tc
from tercet import Quat, Vec3
from tests.sim_proc.games import FLOOR, Walker, sim_of
from tests.sim_proc.step.shaped_kinds import Ball, Crate, Deck, Drum, Dumbbell, Held, Pill, Pillar, Rock

SKIN = 0.002


def track(sim, entity, ticks):
    places = []
    for _ in range(ticks):
        sim.step()
        places.append(entity.pos)
    return np.array(places)


def walking(velocity):
    return lambda w: w.all(Walker)[0].walk(velocity)


def on_a_deck(kind, move, feet):
    """A walker on a deck 8 m wide whose top is at the height 2, which `move` moves from tick 10 on."""
    deck = tc.place(kind, pos=Vec3(0, 1.75, 0), stretch=Vec3(8, 0.5, 8))

    def system(w):
        if w.tick >= 10:
            move(w.all(kind)[0], (w.tick - 9) * w.dt)

    sim = sim_of(FLOOR, deck, tc.place(Walker, pos=feet), systems=[system])
    track(sim, sim.world.all(Walker)[0], 10)
    return sim, sim.world.all(Walker)[0]


@pytest.mark.parametrize("kind", [Ball, Pill, Drum, Crate, Rock, Dumbbell])
def test_a_character_is_stopped_at_a_shapes_surface_and_stays_still(kind, compiled):
    parts = tc.place(kind, pos=Vec3(3, 1, 0)), tc.place(Walker)
    sim = sim_of(FLOOR, *parts, systems=[walking(Vec3(6, 0, 0))])
    places = track(sim, sim.world.all(Walker)[0], 40)
    assert places[-1] == pytest.approx((1.15 if kind is Dumbbell else 2.15, 0, 0), abs=SKIN)
    assert np.ptp(places[-10:], axis=0).max() < 1e-9


def test_a_character_slides_round_a_column_and_never_enters_it(compiled):
    parts = tc.place(Drum, pos=Vec3(3, 1, 1), scale=2), tc.place(Walker)
    sim = sim_of(FLOOR, *parts, systems=[walking(Vec3(4, 0, 0))])
    places = track(sim, sim.world.all(Walker)[0], 90)
    gaps = np.linalg.norm((np.abs(places[:, ::2] - (3, 1)) - 0.35).clip(0), axis=1) - 1
    assert 0 < gaps.min() < SKIN and places[-1, 0] > 4 and (np.diff(places[:, 0]) > 0).all()


def test_a_character_lands_on_a_dome_rests_there_and_walks_over_it_smoothly(compiled):
    sim = sim_of(tc.place(Ball, scale=10), tc.place(Walker, pos=Vec3(-2, 6, 0)))
    walker = sim.world.all(Walker)[0]
    assert np.ptp(track(sim, walker, 40)[-10:], axis=0).max() < 1e-9
    for _ in range(70):
        walker.walk(Vec3(3, 0, 0))
        sim.step()
        height = (25 - max(abs(walker.pos.x) - 0.35, 0) ** 2) ** 0.5
        assert walker.grounded and 0 < walker.pos.y - height < 2 * SKIN
    assert walker.pos.x > 1


@pytest.mark.parametrize("kind", [Drum, Crate, Rock, Deck])
def test_a_turntable_carries_its_rider_round_and_turns_it(kind, compiled):
    def spin(deck, seconds):
        deck.yaw = 2 * seconds
        deck.pos = Vec3(seconds, 1.75 + seconds, 0)

    sim, walker = on_a_deck(kind, spin, Vec3(0, 2, 3))
    times = np.arange(1, 61) / 60
    circle = np.column_stack((times + 3 * np.sin(2 * times), 2 + times, 3 * np.cos(2 * times)))
    assert track(sim, walker, 60) == pytest.approx(circle, abs=SKIN)
    assert walker.yaw == pytest.approx(2) and walker.grounded


def test_a_plain_mover_that_begins_and_ends_a_turn_carries_its_rider_all_the_way():
    def turn(w):
        w.all(tc.Mover)[0].yaw = max(0, 20 - abs(w.tick - 30)) / 20

    deck = tc.place(tc.Mover, pos=Vec3(5, -0.5, 0), size=Vec3(8, 1, 6))
    sim = sim_of(deck, tc.place(Walker, pos=Vec3(5, 0, 2)), systems=[turn])
    places = track(sim, sim.world.all(Walker)[0], 60)
    assert places[30] == pytest.approx((5 + 2 * sin(1), 0, 2 * cos(1)), abs=SKIN)
    assert places[-1] == pytest.approx((5, 0, 2), abs=SKIN)


@pytest.mark.parametrize("kind", [Crate, Drum, Deck])
def test_a_rider_neither_jitters_nor_creeps_on_a_seesaw(kind, compiled):
    def rock(deck, seconds):
        deck.rotation = Quat.axis_angle(Vec3(0, 0, 1), 0.3 * sin(2 * pi * seconds))

    sim, walker = on_a_deck(kind, rock, Vec3(2, 2, 0))
    for tick in range(1, 121):
        sim.step()
        angle = 0.3 * sin(2 * pi * tick / 60)
        x, y = 2 * cos(angle) - 0.25 * sin(angle), 1.75 + 2 * sin(angle) + 0.25 * cos(angle)
        assert walker.pos == pytest.approx((x, y + 0.35 * abs(tan(angle)), 0), abs=2 * SKIN)
        assert walker.grounded and walker.squeezed_by is None


def test_a_ride_is_the_same_after_a_save_a_rewind_and_a_replay(tmp_path):
    def tumble(deck, seconds):
        deck.rotation = Quat.euler(seconds, 0.2 * seconds)

    sim, _ = on_a_deck(Drum, tumble, Vec3(1, 2, 2))
    sim.play(seconds=0.2)
    sim.save(tmp_path / "a.save")
    sim.play(seconds=0.2)
    digest = sim.digest
    assert tc.verify(sim._run.game, sim.tape).ok
    for go_back in (lambda: sim.rewind(seconds=0.2), lambda: sim.load(tmp_path / "a.save")):
        go_back()
        sim.play(seconds=0.2)
        assert sim.digest == digest


@pytest.mark.parametrize("kind", [Crate, Drum])
def test_a_shape_pushes_a_character_up_to_a_wall_and_not_into_it(kind, tmp_path, compiled):
    def push(w):
        w.all(kind)[0].pos += Vec3(0.05, 0, 0)

    wall = tc.Box(Vec3(2.05, 1, 0), Vec3(0.1, 2, 9))
    sim = sim_of(FLOOR, wall, tc.place(kind, pos=Vec3(-1.5, 1, 0), scale=2), tc.place(Walker), systems=[push])
    walker = sim.world.all(Walker)[0]
    places = track(sim, walker, 42)
    assert places[-1] == pytest.approx((1.65, 0, 0), abs=SKIN) and places[:, 0].max() < 1.65
    sim.save(tmp_path / "a.save")
    sim.load(tmp_path / "a.save")
    assert walker.squeezed_by is sim.world.all(kind)[0]


def test_what_a_character_holds_blocks_only_the_others():
    sim = sim_of(FLOOR, tc.place(Walker), systems=[walking(Vec3(0, 0, 4))])
    w = sim.world
    holder, other = w.all(Walker)[0], w.spawn(Walker, pos=Vec3(1, 0, 2))
    grip, crate = w.spawn(Ball, scale=0.2), w.spawn(Crate)
    grip.attach(holder, offset=Vec3(0, 1, 0))
    crate.attach(grip, offset=Vec3(0.5, 0, 0.6))
    sim.play(seconds=1)
    assert holder.pos == pytest.approx((0, 0, 3.9), abs=0.05) and other.pos.z > 5


@pytest.mark.parametrize("kind", [Crate, Deck])
def test_a_character_that_picks_up_what_it_stands_on_is_not_carried_by_it(kind):
    sim = sim_of(FLOOR, tc.place(kind, pos=Vec3(0, 0.5, 0)), tc.place(Walker, pos=Vec3(0, 1, 0)))
    walker = sim.world.all(Walker)[0]
    track(sim, walker, 5)
    sim.world.all(kind)[0].attach(walker, offset=Vec3(0, 1, 1))
    assert track(sim, walker, 30)[-1] == pytest.approx((0, 0, 0), abs=SKIN)


def test_a_character_walks_through_what_is_not_solid_or_passes_it():
    class Debris(Held):
        shape, passes = tc.Sphere(1), ("characters",)

    parts = [tc.place(kind, pos=Vec3(2, 1, 0), solid=kind is Debris) for kind in (Debris, Crate, Deck)]
    sim = sim_of(FLOOR, *parts, tc.place(Walker), systems=[walking(Vec3(6, 0, 0))])
    assert track(sim, sim.world.all(Walker)[0], 40)[-1, 0] > 3.5


@pytest.mark.parametrize(
    ("kind", "fields"), [(Pillar, {}), (tc.Mover, {"size": Vec3(1, 2, 4), "yaw": pi / 2})]
)
def test_a_path_goes_round_a_shape_or_a_turned_mover_and_not_round_a_body(kind, fields):
    floor = tc.Box(Vec3(0, -0.5, 0), Vec3(10, 1, 10))
    w = sim_of(floor, tc.place(Crate, pos=Vec3(0, 0.5, 0))).world

    def detour():
        return max(abs(corner.x) for corner in w.path(Walker, Vec3(0, 0, -3), Vec3(0, 0, 3)))

    assert detour() < 0.3
    w.spawn(kind, pos=Vec3(0, 1, 0), **fields)
    assert detour() > 2.3


def test_a_turned_switch_is_pressed_by_its_corner():
    switch = tc.place(tc.Switch, pos=Vec3(2, 1, 0), size=Vec3(1, 1, 1), yaw=pi / 4)
    sim = sim_of(FLOOR, switch, tc.place(Player, pos=Vec3(0.93, 0, 0)))
    sim.play(seconds=0.1)
    assert sim.world.all(tc.Switch).one().is_open


class Player(tc.Character):
    seat: int = 0


class Goal(tc.Trigger):
    players_only = False


class Marble(Ball):
    seat: int = 0
    coins: int = 0


@pytest.mark.parametrize("kind", [Ball, Dumbbell, Deck])
def test_a_shape_enters_stays_in_and_leaves_a_trigger_that_is_not_only_for_players(kind):
    log = []

    def system(w):
        w.all(kind)[0].pos += Vec3(0, 0, 1)
        for what in ("enter", "stay", "leave"):
            log.extend((w.tick, what, type(e.source), e.entity, e.who) for e in w.events(what, tc.Trigger))

    sim = sim_of(tc.place(Goal), tc.place(tc.Trigger), tc.place(kind, pos=Vec3(0, 0, -3)), systems=[system])
    sim.play(seconds=0.2)
    events = enumerate(("enter", "stay", "stay", "leave"), 2)
    assert log == [(tick, what, Goal, sim.world.all(kind)[0], None) for tick, what in events]


def test_a_shape_that_is_in_a_trigger_stays_there_through_a_save(tmp_path):
    seen = []
    sim = sim_of(tc.place(Goal), tc.place(Ball), systems=[lambda w: seen.append(len(w.events("stay", Goal)))])
    sim.step()
    sim.save(tmp_path / "a.save")
    sim.load(tmp_path / "a.save")
    sim.step()
    assert seen[-1] == 1


def test_a_body_with_a_seat_takes_pickups_leaves_keys_and_is_teleported_onto_the_floor():
    parts = tc.place(tc.Pickup, gives="coins"), tc.place(tc.Key), tc.place(tc.Teleport, target="end")
    end = tc.place(tc.Relay, name="end", pos=Vec3(9, 0, 0))
    sim = sim_of(FLOOR, *parts, end, tc.place(Marble), tc.place(Ball, solid=False))
    sim.play(seconds=0.1)
    w = sim.world
    assert (w.all(Marble)[0].coins, w.all(Marble)[0].pos) == (1, Vec3(9, 0.5, 0))
    assert w.all(tc.Key)[0].visible and [ball.pos for ball in w.all(Ball) if not ball.solid] == [Vec3()]
