from pathlib import Path

import pytest

import tercet as tc
from tercet import Vec2
from tercet.examples import marble, rally

pytestmark = pytest.mark.usefixtures("compiled")


def test_marble_is_under_a_hundred_lines():
    assert len(Path(marble.__file__).read_text(encoding="utf-8").splitlines()) < 100


@pytest.mark.long
def test_the_bot_wins_marble():
    sim = tc.Sim(marble.game)
    sim.play(seconds=60)
    assert 20 < sim.result["seconds"] < 40 and sim.world.all(marble.Marble).one().falls == 0
    assert tc.verify(marble.game, sim.tape).result == sim.result


def test_a_marble_that_falls_through_a_hole_starts_again():
    sim = tc.Sim(marble.game)
    ball = sim.world.all(marble.Marble).one()
    ball.teleport(marble.START + marble.DROP + tc.Vec3(3.2, 0, 0))
    sim.play(lambda w, seat: marble.Pad(tilt=Vec2(0.5 * (ball.falls == 0), 0)), seconds=2.5)
    assert ball.falls == 1 and (ball.pos - marble.START).length < 1.5 and sim.result is None


@pytest.mark.long
def test_the_bot_finishes_rally_past_the_crates_and_the_gate_and_sets_a_record():
    sim = tc.Sim(rally.game)
    w, widest = sim.world, 0
    crates = {crate: crate.pos for crate in w.all(rally.Crate)}
    while sim.result is None and w.tick < 6000:
        sim.play(seconds=0.25)
        widest = max(widest, *(abs(hinge.angle) for hinge in w.all(tc.HingeJoint)))
    assert 45 < sim.result["seconds"] < 80 and widest > 1
    assert w.profile(rally.Records, 0).best_ticks == round(sim.result["seconds"] * 60)
    assert all(kart.step > 2 * rally.STEPS for kart in w.all(rally.Kart))
    assert sum((crate.pos - pos).length > 3 for crate, pos in crates.items()) > 9
    assert tc.verify(rally.game, sim.tape).result == sim.result


def test_a_short_cut_counts_for_nothing_and_a_rescue_undoes_it():
    sim = tc.Sim(rally.game)
    me = rally.kart_in(sim.world, 0)
    me.teleport(rally.on_track(50, up=1))
    sim.play(lambda w, seat: rally.Pad(), seconds=3.1)
    assert me.step == -3 and (me.pos - rally.on_track(50)).length < 2
    sim.step(rally.Pad(rescue=tc.Button(pressed=True)))
    assert (me.pos - rally.on_track(-3)).length < 2
    assert rally.view(sim.world, 0).ghosts


@pytest.mark.long
def test_a_match_of_rally_stays_in_sync_through_rollbacks_and_a_late_join():
    net = tc.FakeNet(rally.game, seats=2, latency=0.05, jitter=0.02, loss=0.05, seed=7)
    net.play(rally.bot, seconds=6)
    late = net.join()
    net.play(rally.bot, seconds=3)
    assert net.rollbacks > 20 and net.in_sync() and not net.desyncs
    assert late.seat == 2 and net.peers[0].presented(rally.CRASH) > 0
    assert tc.verify(rally.game, net.tape).ok
