import numpy as np
import pytest

import tercet as tc
from tercet import Vec2
from tercet.examples import arena, towers
from tercet.examples.yard import START, Coin, Pad, Runner, bot, game
from tests import needs
from tests.lengths import long


def test_a_win_verifies():
    sim = tc.Sim(game, seed=7)
    sim.play(bot, seconds=10)
    assert not sim.world.all(Coin)
    assert sim.result is not None
    assert tc.verify(game, sim.tape).result == sim.result


def test_the_gate_holds_a_runner_who_skips_the_coins():
    sim = tc.Sim(game)
    me = sim.world.all(Runner).one()
    me.teleport(tc.Vec3(1.6, 0, 10.5))
    sim.play(lambda w, seat: Pad(move=Vec2(0, 1)), seconds=2)
    assert me.pos.z == pytest.approx(11.4, abs=0.01) and sim.result is None


def test_the_ghost_sends_a_runner_back():
    sim = tc.Sim(game)
    sim.play(lambda w, seat: Pad(move=Vec2(-1 if w.tick < 30 else 0, 0)), seconds=1)
    me = sim.world.all(Runner).one()
    assert me.pos.x < -2
    sim.play(lambda w, seat: Pad(), seconds=4)
    assert (me.pos - START).length < 0.01


@pytest.mark.parametrize(
    "name", [None, "e1m1", "slope", *long("e0m1", "e2m4", "lqdm2", "lqdm11", "start", "old-start")]
)
def test_sixteen_bots_roam_turn_and_jump_on_any_level(name, compiled):
    level = name and tc.Level.load(needs.data(f"maps/{name}.map"))
    sim = tc.Sim(arena.game, level=level)
    for seat in range(1, 16):
        sim.join(seat)
    players, samples = sim.world.all(arena.Player), []
    for _ in range(80):
        sim.play(seconds=0.125)
        samples.append([(*player.pos, player.yaw, player.velocity.y) for player in players])
    x, _, z, yaw, rise = np.array(samples).T
    ranges = np.hypot(np.ptp(x, axis=1), np.ptp(z, axis=1))
    assert ranges.max() > 12 and ranges.min() > 1.5  # some starts lie in rooms that only a teleport leaves
    assert np.ptp(yaw, axis=1).min() > 1 and (rise > 4).any(axis=1).sum() > 8
    assert sim.result is None and tc.verify(arena.game, sim.tape, level=level).digest == sim.digest


def test_warping_or_falling_off_leads_to_the_next_start():
    level = tc.Level(*(tc.Start(tc.Vec3(x, 0, 0), yaw=x) for x in (1, 2, 3)))
    sim = tc.Sim(arena.game, level=level)
    me = sim.world.all(arena.Player).one()
    sim.step(arena.Pad(warp=tc.Button(pressed=True)))
    assert (me.pos.x, me.yaw) == (2, 2)
    sim.play(lambda w, seat: arena.Pad(), seconds=2)
    assert me.pos.x == 3


def duel(*parts):
    """Seat 0 faces seat 1, who stands 8 m away."""
    starts = tc.Start(tc.Vec3()), tc.Start(tc.Vec3(0, 0, 8)), tc.Start(tc.Vec3(9, 0, 0))
    sim = tc.Sim(arena.game, level=tc.Level(tc.Box(tc.Vec3(0, -0.5, 0), tc.Vec3(24, 1, 24)), *starts, *parts))
    sim.join(1)
    return sim, *sim.world.all(arena.Player)


def firing(w, seat):
    return arena.Pad(fire=tc.Button(held=seat == 0))


def test_three_shots_score_and_the_fallen_come_back_elsewhere():
    sim, me, foe = duel()
    sim.play(firing, seconds=0.4)
    assert (foe.health, me.score) == (32, 0)
    sim.play(firing, seconds=1)
    assert (foe.health, me.score, me.health) == (0, 1, 100)
    sim.play(firing, seconds=1.5)
    assert (foe.health, foe.pos.x, me.score) == (100, 9, 1)


def test_a_wall_stops_a_shot():
    sim, _, foe = duel(tc.Box(tc.Vec3(0, 2, 4), tc.Vec3(2, 4, 0.1)))
    sim.play(firing, seconds=1)
    assert foe.health == 100


def test_a_drone_that_is_called_comes_and_stings():
    sim, *players = duel()
    sim.step(arena.Pad(summon=tc.Button(pressed=True)))
    sim.play(lambda w, seat: arena.Pad(), seconds=4)
    assert min(player.health for player in players) < 100


@pytest.mark.long
@pytest.mark.parametrize("verifies", [False, True])
def test_the_bot_wins_towers_and_sets_a_record(compiled, verifies):
    sim = tc.Sim(towers.game, profile={towers.Records: {"best_score": 100}})
    sim.play(seconds=180)
    assert sim.result["won"] and sim.world.profile(towers.Records, 0).best_score == sim.result["score"] > 100
    assert any(dome.rank > 1 and dome.rotation.pitch < -0.1 for dome in sim.world.all(towers.Dome))
    if verifies:
        assert tc.verify(towers.game, sim.tape).result == sim.result


def test_towers_is_lost_with_no_towers_and_none_stands_on_the_road():
    def on_the_road(w, seat):
        cursor = tc.Pointer(towers.ROAD[3] + tc.Vec3(0, 5, 0), tc.Vec3(0, -1, 0))
        return towers.Pad(cursor=cursor, build=tc.Button(pressed=True), picked=towers.NEXT_WAVE)

    sim = tc.Sim(towers.game, profile={towers.Records: {"best_score": 100}})
    sim.play(on_the_road, seconds=60)
    assert sim.result == {"won": False, "score": 0} and not sim.world.all(towers.Dome)
    assert sim.world.profile(towers.Records, 0).best_score == 100
