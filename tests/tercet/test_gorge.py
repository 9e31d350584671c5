from pathlib import Path

import numpy as np
import pytest

import tercet as tc
from audio_proc.assets.blocks import RATE
from sim_proc.game.loader import GameFile
from sim_proc.presenting.declared import acoustics_of
from sim_proc.step.world import engine_of
from tercet import Vec2, Vec3
from tercet.examples import gorge
from tercet.examples.gorge import race
from tercet.examples.gorge.bot import bot
from tercet.examples.gorge.controls import Pad
from tercet.examples.gorge.guards import FINE, Guard
from tercet.examples.gorge.kinds import CaveDoor, Hoist, Raft, Runner, SunKey
from tests.audio_proc.mix_harness import Ears, decibels, loudness

pytestmark = pytest.mark.usefixtures("compiled")


def onward(w, seat):
    return Pad(move=Vec2(0, 1))


def started(at):
    sim = tc.Sim(gorge.game)
    me = sim.world.all(Runner).one()
    me.starts_on = 0
    me.teleport(at)
    return sim, me


@pytest.mark.long
def test_the_bot_finishes_by_way_of_all_that_there_is_and_its_tape_verifies():
    sim, met = tc.Sim(gorge.game), set()
    while sim.result is None and sim.world.tick < 60 * 180:
        sim.play(seconds=0.5)
        me = sim.world.all(Runner).one()
        under = sim.world.ray(me.center, Vec3(0, -1, 0), 2, layers=["movers"])
        met |= {type(under.entity) if under else None, SunKey if me.keys else None, sim.world.level}
    assert {Raft, Hoist, SunKey, race.LAST_LEVEL} <= met and 120 < sim.result["seconds"] < 180
    assert tc.verify(gorge.game, sim.tape).result == sim.result


@pytest.mark.parametrize("keys", [0, 1])
def test_the_door_opens_only_to_the_key(keys):
    sim, me = started(Vec3(8, 1, 243))
    me.keys = keys
    sim.play(onward, seconds=2.5)
    assert (me.pos.z > 249) == bool(keys)


def test_a_guard_charges_and_fines_a_runner_who_stands_in_sight():
    sim, me = started(Vec3(4, 1.5, 70))
    me.coins = 9
    sim.play(lambda w, seat: Pad(), seconds=2.5)
    assert me.hit_on > 0 and 9 - FINE <= me.coins < 9


def test_the_lake_sends_a_runner_back_to_the_checkpoint():
    sim, me = started(Vec3(0.7, 1.2, 145))
    sim.play(onward, seconds=0.6)
    me.teleport(Vec3(-12, 1, 185))
    sim.play(lambda w, seat: Pad(), seconds=1.5)
    assert me.pos.z == pytest.approx(147, abs=1)


def race_on_a_bad_link(seconds):
    net = tc.FakeNet(gorge.game, latency=0.04, loss=0.05)
    net.play(bot, seconds=seconds)
    assert net.rollbacks and net.in_sync() and not net.desyncs
    assert min(runner.pos.z for runner in net.world.all(Runner)) > 5
    return net


def test_four_set_off_on_a_bad_link_and_their_tape_replays_to_the_same_places():
    net = race_on_a_bad_link(seconds=5)
    replay = tc.Replay(gorge.game, net.tape)
    replay.seek(net.world.tick)
    assert [each.pos for each in replay.world.all(Runner)] == [each.pos for each in net.world.all(Runner)]


@pytest.mark.long
def test_four_finish_on_a_bad_link_and_their_tape_verifies():
    net = race_on_a_bad_link(seconds=240)
    assert tc.verify(gorge.game, net.tape).result["finishers"] == 4


def test_sounds_in_a_module_of_their_own_are_loaded_at_launch():
    for game in gorge.game, GameFile("gorge").load():
        assert "sounds/cave.ogg" in {sound.asset for sound in acoustics_of(game, game.level).sounds}


def heard(at, *muted, door_open=False):
    """By one who stands facing +Z, with no music, in dB: the left, the right, and all above 2 kHz."""
    ears = Ears(game=gorge.game, folder=Path(gorge.__file__).parent)
    ears.mixer.set_volumes(dict.fromkeys(("music", *muted), 0))
    world = ears.run.world
    world.all(Runner).one().teleport(at)
    for guard in list(world.all(Guard)):
        world.despawn(guard)
    if door_open:
        world.despawn(world.all(CaveDoor).one())
    engine_of(world).store.tick = race.COUNTDOWN + 1
    samples = ears.hear(2.0)[RATE:]
    spectrum = np.abs(np.fft.rfft(samples.mean(axis=1))) / len(samples)
    assert ears.warnings == []
    return decibels(np.array([*loudness(samples), np.linalg.norm(spectrum[2000:])]))


@pytest.mark.long
def test_the_river_is_heard_on_its_side_and_the_waterfall_over_it():
    far, on_right, on_left = (heard(Vec3(*at), "sfx") for at in [(14, 3, 10), (-5, 1, 10), (12, 1, 68)])
    assert on_right[1] > on_right[0] + 4 and on_left[0] > on_left[1] + 4 and on_right[1] > far[1] + 4
    assert heard(Vec3(0, 1, 243), "sfx")[1] > on_right[1] + 5


@pytest.mark.long
def test_the_door_muffles_each_side_for_the_other_and_the_cave_has_its_own_sound():
    for at, muted in (Vec3(8, 1, 253), ["sfx"]), (Vec3(8, 1, 238), ["indoors", "outdoors"]):
        gained = heard(at, *muted, door_open=True) - heard(at, *muted)
        assert gained[0] > 4 and gained[2] > gained[0] + 1
    deep = Vec3(4, 1, 282)
    assert heard(deep, "sfx", "indoors").max() < -100 < -40 < heard(deep, "sfx")[0]


def test_r_leads_back_to_the_last_flag():
    sim = tc.Sim(gorge.game)
    runner = sim.world.all(Runner).one()
    start = runner.pos
    sim.play(onward, seconds=4)
    assert runner.pos.z > start.z + 3
    sim.step(Pad(last_flag=True))
    assert runner.pos.z == pytest.approx(start.z, abs=0.5)
