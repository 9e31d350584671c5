from itertools import pairwise

import numpy as np
import pytest

import tercet as tc
from sim_proc.navigation.fields import FlowFields
from sim_proc.step.world import engine_of
from sim_proc.store.copies import copy_of, put_back
from tercet import Vec3
from tests import needs
from tests.lengths import long
from tests.sim_proc.games import Walker, sim_of
from tests.sim_proc.navigation import grids

YARD = tc.Box(Vec3(0, -0.5, 0), Vec3(20, 1, 20))
HERE, THERE = Vec3(0, 0, -5), Vec3(0, 0, 5)


class Ghost(tc.Character):
    body = tc.Body(passes=("characters",))


class Giant(tc.Character):
    body = tc.Body(width=2, height=3, max_drop=1)


def wall(gap, height=9, at=6):
    """Across the yard, with a doorway."""
    sides = (tc.Box(Vec3(at + side * (gap / 2 + 15), 5, 0), Vec3(30, 10, 0.1)) for side in (-1, 1))
    return *sides, tc.Box(Vec3(at, height + 5, 0), Vec3(gap, 10, 0.1))


def length(path):
    return sum((b - a).length for a, b in pairwise(path))


@pytest.mark.parametrize("name", grids.NAMES)
def test_a_sample_of_the_grid_problems_get_their_optimal_lengths(name, compiled):
    graph, nodes = grids.read_grid(needs.data(f"paths/{name}.map"))
    problems, fields = (
        list(grids.read_problems(needs.data(f"paths/{name}.map.scen"), nodes))[::40],
        FlowFields(graph),
    )
    assert len(problems) > 40
    found = [grids.length_of_way(graph, fields, start, goal) for start, goal, _ in problems]
    assert found == pytest.approx([optimal for *_, optimal in problems], abs=0.01)


def test_a_path_goes_by_a_doorway_that_the_body_fits(either_way):
    narrow, low, wide = (sim_of(YARD, *wall(*doorway)).world for doorway in ((1,), (4, 2), (2.5,)))
    assert length(narrow.path(Walker, HERE, THERE)) == pytest.approx(
        2 * Vec3(5.85, 0, 4.6).length + 0.8, rel=0.04
    )
    assert [w.path(Giant, HERE, THERE) is None for w in (narrow, low, wide)] == [True, True, False]
    assert sim_of(YARD, *wall(0.6)).world.path(Walker, HERE, THERE) is None
    assert narrow.flow(Walker, [HERE, Vec3(0, 0, 3)], THERE) == pytest.approx(
        np.array([(0.8, 0, 0.6), (0, 0, 1)]), abs=0.15
    )


def test_it_climbs_to_a_floor_above_itself_and_drops_down_again(either_way):
    deck, ramp = tc.Box(Vec3(0, 2.9, 0), Vec3(8, 0.2, 4)), tc.Box(Vec3(6, 1.5, 0), Vec3(4, 3, 3), ramp="-x")
    sim = sim_of(YARD, deck, ramp, tc.place(Walker))
    me, above = sim.world.all(Walker).one(), Vec3(0, 3, 0)
    assert not me.navigate(above, speed=5)
    sim.play(seconds=6)
    assert me.navigate(above, speed=0) and me.pos.y > 3 and me.velocity.length == 0
    assert (
        length(sim.world.path(Walker, above, Vec3()))
        < 8
        < 16
        < length(sim.world.path(Giant, above, Vec3(0, 0, 4)))
    )


def test_it_keeps_to_a_narrow_bridge_with_a_bend_at_full_speed(compiled):
    planks = tc.Box(Vec3(0, -0.1, 5), Vec3(0.3, 0.2, 10.3)), tc.Box(Vec3(5, -0.1, 10), Vec3(10, 0.2, 2))
    sim = sim_of(*planks, tc.place(Walker))
    sim.world.all(Walker).one().navigate(Vec3(9, 0, 10), speed=9)
    sim.play(seconds=7)
    assert (sim.world.all(Walker).one().pos - Vec3(9, 0, 10)).length < 0.1


def test_doors_and_movers_open_and_shut_the_way(compiled):
    place = {"pos": Vec3(6, 1.5, 0), "size": Vec3(2, 3, 0.2)}
    for kind, fields, at_first in (
        (tc.Door, {}, True),
        (tc.Door, {"remote": True}, False),
        (tc.Door, {"key": "k"}, False),
        (tc.Mover, {}, False),
    ):
        w = (
            sim := sim_of(YARD, *wall(2), tc.place(kind, **place, **fields), tc.place(Walker, pos=HERE))
        ).world
        me, door = w.all(Walker).one(), w.all(kind).one()
        me.navigate(THERE, speed=6)
        sim.play(seconds=5)
        assert me.navigate(THERE, speed=6) == (w.path(Walker, HERE, THERE) is not None) == at_first
        door.set_open(True) if kind is tc.Door else door.teleport(Vec3(0, 50, 0))
        sim.play(seconds=4)
        assert me.navigate(THERE, speed=6)


def test_a_teleport_is_a_way(compiled):
    gate = (
        tc.place(tc.Teleport, pos=Vec3(-6, 1, -6), target="far"),
        tc.place(tc.Relay, name="far", pos=Vec3(-6, 0, 6)),
    )
    sim = sim_of(YARD, *wall(0.1), *gate, tc.place(Walker, pos=HERE))
    sim.world.all(Walker).one().navigate(THERE, speed=6)
    sim.play(seconds=4)
    assert sim.world.all(Walker).one().navigate(THERE, speed=6)


def arrives(*parts, seconds=8):
    sim = sim_of(YARD, *parts, tc.place(Walker, pos=HERE, nav_goal=THERE, nav_speed=6))
    sim.play(seconds=seconds)
    return sim.world.all(Walker).one().navigate(THERE, speed=6)


def test_two_teleports_that_lead_to_each_other_are_a_way(compiled):
    ends = [("a", "b", -6), ("b", "a", 6)]
    assert arrives(
        *wall(0.1), *(tc.place(tc.Teleport, pos=Vec3(-6, 1, z), name=a, target=b) for a, b, z in ends)
    )


class StaffDoor(tc.Door):
    players_only = True


@pytest.mark.parametrize("kind", [tc.Switch, tc.Platform, StaffDoor])
def test_it_goes_round_a_mechanism_that_will_not_move_for_it(kind, compiled):
    assert arrives(tc.place(kind, pos=Vec3(0, 1, 0), size=Vec3(9, 2, 1), remote=kind is tc.Platform))


@pytest.mark.parametrize("fields", [{"starts_open": True}, {"remote": True}, {"travel": Vec3(1, 4, 0)}])
def test_a_lift_that_would_not_carry_it_is_no_way(fields, compiled):
    sim = sim_of(
        YARD, tc.Box(Vec3(0, 2, 6), Vec3(9, 4, 8)), tc.place(tc.Lift, pos=Vec3(3, -0.2, 0.5), **fields)
    )
    assert sim.world.path(Walker, HERE, Vec3(0, 4, 6)) is None


def test_a_lift_is_a_way(compiled):
    sim = sim_of(
        YARD,
        tc.Box(Vec3(0, 2, 6), Vec3(9, 4, 8)),
        tc.place(tc.Lift, pos=Vec3(3, -0.2, 0.5)),
        tc.place(Walker, pos=HERE),
    )
    sim.world.all(Walker).one().navigate(Vec3(0, 4, 6), speed=6)
    sim.play(seconds=8)
    assert sim.world.all(Walker).one().navigate(Vec3(0, 4, 6), speed=6)


def crowds():
    """Two, which change places through one doorway."""
    spots = [Vec3(x - 3, 0, side * (z + 4)) for side in (-1, 1) for x in range(5) for z in range(3)]
    return sim_of(
        YARD,
        *wall(3, at=0),
        *(tc.place(Walker, pos=at, nav_goal=at.replace(z=-at.z), nav_speed=4) for at in spots),
    )


def test_two_crowds_pass_each_other_in_a_doorway(compiled):
    walkers = (sim := crowds()).world.all(Walker)
    for _ in range(50):
        sim.play(seconds=0.5)
        for through in [each for each in walkers if each.pos.z / each.nav_goal.z > 0.6]:
            sim.world.despawn(through)
    assert not walkers


def walk_to_goals(parts, walks, speed, seconds):
    """Return the furthest that any of them goes back. All must arrive, and each leaves when it does."""
    sim, retreat = sim_of(*parts), 0.0
    nearest = {
        sim.world.spawn(Walker, pos=start, nav_goal=goal): (goal - start).length for start, goal in walks
    }
    for _ in range(10 * seconds):
        for walker in list(sim.world.all(Walker)):
            left = (walker.nav_goal - walker.pos).length
            nearest[walker] = min(nearest[walker], left)
            retreat = max(retreat, left - nearest[walker])
            if walker.navigate(walker.nav_goal, speed):
                sim.world.despawn(walker)
        if not sim.world.all(Walker):
            return retreat
        sim.play(seconds=0.1)
    pytest.fail(f"{len(sim.world.all(Walker))} did not arrive")


@pytest.mark.parametrize("speed", [1.5, 5])
@pytest.mark.parametrize("aside", [-0.5, -0.18, 0, 0.2])
@pytest.mark.parametrize("yaw", [0, 0.8, 2])
def test_two_who_meet_in_the_open_pass_with_no_step_back(yaw, aside, speed, compiled):
    end, shift = tc.Aim(yaw).direction * 3, tc.Aim(yaw + np.pi / 2).direction * aside
    assert (
        walk_to_goals([YARD], [(end + shift, shift - end), (-end, end)], speed, 5 if speed < 2 else 2) < 0.1
    )


@pytest.mark.parametrize("x", [-0.9, 0.9])
def test_two_who_meet_beside_a_wall_pass_with_no_step_back(x, compiled):
    parts = YARD, tc.Box(Vec3(x, 1, 0), Vec3(1, 2, 20))
    assert walk_to_goals(parts, [(HERE, THERE), (THERE, HERE)], 3, 5) < 0.1


@pytest.mark.parametrize("speed", [1.5, 5])
@pytest.mark.parametrize(
    ("gap", "depth", "each_way"), [(0.9, 5, 1), (1.2, 5, 1), (1.2, 0.2, 1), (1.2, 0.2, 2)]
)
def test_those_who_meet_in_a_doorway_or_a_corridor_all_get_through(gap, depth, each_way, speed, compiled):
    sides = (tc.Box(Vec3(side * (gap / 2 + 5), 2, 0), Vec3(10, 4, depth)) for side in (-1, 1))
    walks = [(Vec3(x, 0, z), Vec3(x, 0, -z)) for x in range(each_way) for z in (-5, 5)]
    walk_to_goals([YARD, *sides], walks, speed, 25)


def test_two_who_meet_on_a_plank_do_not_fall(compiled):
    plank = tc.Box(Vec3(0, -0.1, 0), Vec3(0.3, 0.2, 12))
    sim = sim_of(plank, *(tc.place(Walker, pos=at, nav_goal=-at, nav_speed=3) for at in (HERE, THERE)))
    sim.play(seconds=6)
    assert all(walker.grounded for walker in sim.world.all(Walker))


def test_a_crowd_keeps_apart_and_shares_one_field(compiled):
    start = [Vec3(x * 0.72 - 2, 0, z * 0.72 - 9) for x in range(6) for z in range(4)]
    screen = tc.Box(Vec3(0, 1, 6), Vec3(6, 2, 1))  # with a straight way they would need no field
    sim = sim_of(
        YARD, screen, *(tc.place(Walker, pos=at, nav_goal=Vec3(0, 0, 9), nav_speed=3) for at in start)
    )
    sim.play(seconds=3)
    pos = sim.world.all(Walker).column(Walker.pos)
    gaps = np.linalg.norm(pos[:, None] - pos, axis=2) + 9 * np.identity(len(pos))
    assert np.median(gaps.min(axis=1)) > 0.9 and pos[:, 2].min() > -5
    assert engine_of(sim.world).physics.navigator(Walker).fields.floods == 1


def test_a_chase_is_the_same_after_a_restore_and_with_no_caches(compiled):
    straight, forgetful = crowds(), crowds()
    for _ in range(150):
        straight.step(), forgetful.step()
        put_back(engine_of(forgetful.world).store, copy_of(engine_of(forgetful.world).store))
        engine_of(forgetful.world)._physics = None
        assert forgetful.digest == straight.digest


def walked_places(level, starts):
    """A flood fill by the controller alone: each place that walking reaches, with its start."""
    w = (sim := tc.Sim(tc.Game("Flood", level=level))).world
    seen, frontier = {}, [(start, start) for start in starts]
    ways = [tc.Aim(0.1 + turn * np.pi / 4).direction * 3 for turn in range(8)]
    while frontier:
        walkers = [(w.spawn(Ghost, pos=pos), start) for pos, start in frontier for _ in ways]
        for tick in range(100):
            w.all(Ghost).column(Ghost.wish)[:] = np.tile(ways, (len(frontier), 1)) * (tick < 20)
            sim.step()
            if tick > 22 and w.all(Ghost).column(Ghost.grounded).all():
                break
        frontier = []
        for walker, start in walkers:
            if walker.grounded and (cell := tuple(round(part / 0.9) for part in walker.pos)) not in seen:
                frontier.append(seen.setdefault(cell, (walker.pos, start)))
            w.despawn(walker)
    return list(seen.values())


@pytest.mark.parametrize("name", ["lqdm2", *long("e0m1")])
def test_actors_walk_to_nearly_all_goals_that_the_controller_can_reach(name, compiled):
    level = tc.Level.load(needs.data(f"maps/{name}.map"))
    w = (sim := tc.Sim(tc.Game("Errands", level=level))).world
    places = walked_places(level, [w.starts[0].pos])
    errands = [places[n] for n in np.random.default_rng(1).choice(len(places), 200, replace=False)]
    actors = {w.spawn(Ghost, pos=start): goal for goal, start in errands}
    for _ in range(120 * 10):
        for actor, goal in list(actors.items()):
            if actor.navigate(goal, speed=5) and abs(actor.pos.y - goal.y) < 0.6:
                w.despawn(actor), actors.pop(actor)
        sim.play(seconds=0.1)
    heights = np.array([goal.y for goal, _ in errands])
    doors = sum(door.is_open or door._steady_until > 0 for door in w.all(tc.Door))
    print(
        f"{200 - len(actors)} of 200, among {len(places)} places; {np.ptp(heights):.0f} m high, {doors} doors"
    )
    assert len(places) > 1000 and np.ptp(heights) > 4 and (doors or name == "lqdm2")
    assert len(actors) <= 10


@pytest.mark.parametrize("widths", [(1.0, 1.0), (0.7, 1.6)])
@pytest.mark.parametrize(("degrees", "speed"), [(45, 1), (45, 3), (135, 3), (30, 6)])
def test_two_wide_bodies_pass_each_other_on_a_diagonal(widths, degrees, speed, compiled):
    sim = tc.Sim(tc.Game("Open", level=tc.Level(tc.Box(Vec3(0, -0.5, 0), Vec3(20, 1, 20)))))
    way = Vec3(tc.cos(np.radians(degrees)), 0, tc.sin(np.radians(degrees)))
    starts = way * 4 + Vec3(-way.z, 0, way.x) * 0.3, way * -4
    walks = []
    for number, (width, start) in enumerate(zip(widths, starts, strict=True)):
        kind = type(tc.Character)(f"Wide{number}", (tc.Character,), {"body": tc.Body(width=width)})
        walks.append((sim.world.spawn(kind, pos=start), start - way * 2 * start.dot(way)))
    left = []
    while sum(walker.navigate(goal, speed) for walker, goal in walks) < 2:
        assert sim.world.tick < 1200
        sim.step()
        left.append([abs((goal - walker.pos).dot(way)) for walker, goal in walks])
    assert (np.array(left) - np.minimum.accumulate(left)).max() < 0.5


def test_a_level_past_the_limit_for_exact_navigation_says_which_gaps_are_sure_and_they_are(monkeypatch):
    monkeypatch.setattr("sim_proc.navigation.baking.MAX_COLUMNS", 3000)
    for at in (6, 6.3, 6.5, 6.8):
        with pytest.warns(UserWarning, match="a gap of less than 2 m may not be found"):
            assert sim_of(YARD, *wall(2.01, at=at)).world.path(Walker, HERE, THERE) is not None
