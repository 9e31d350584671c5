"""Saving, loading, rewinding and replaying, with real keys."""

import numpy as np
import pytest
from PIL import Image

import tercet as tc
from sim_proc.runs.saves.format import read_save
from tercet.examples import arena, yard
from tests.system.runs import SMALL, STRAIGHT_IN, wait_for


def halted_at(run, test):
    """Wait until the tick stands still at one that passes the test."""

    def still():
        tick = run.next_status()["tick"]
        return test(tick) and run.next_status()["tick"] == tick and [tick]

    return wait_for(still, "the tick to stand still")[0]


def test_keys_save_load_and_rewind_and_the_tape_of_all_that_verifies(start, screen, tmp_path, home):
    run = start("play", "arena", *STRAIGHT_IN, "--record", "a.tape", "--json", env=screen.env)
    run.ready("sim")
    screen.do("mousemove 160 90 key F9 keydown w mousemove_relative 60 0 sleep 0.5 keyup w key F5")
    (path,) = wait_for(lambda: list(home.glob("saves/arena-*/quick.save")), "the save")
    saved = read_save(path).image.tick
    run.until("status", lambda status: status["tick"] > saved + 30)
    screen.do("key Escape key F9")
    halted_at(run, lambda tick: tick == saved)
    screen.do("key Escape keydown d")
    later = wait_for(lambda: (tick := run.next_status()["tick"]) > saved + 30 and tick, "play to go on")
    screen.do("keyup d key Escape keydown F6")
    assert halted_at(run, lambda tick: tick < later) == saved  # a rewind stops at the load
    screen.do("keyup F6 key q")

    assert run.ended().complaints == [] and run.answer["digest"] == f"{read_save(path).digest:016x}"
    assert tc.verify(arena.game, tmp_path / "a.tape") == tc.Verdict(True, saved, run.answer["digest"])
    flags = "--load", "quick", "--seconds", 0.5, "--record", "b.tape", "--json"
    assert start("play", "arena", "--headless", *SMALL, *flags).ended().answer["ticks"] == saved + 30
    (resumed := tc.Replay(arena.game, tmp_path / "b.tape")).seek(saved + 30)
    assert resumed.verdict.ok
    aim = resumed.world.input(arena.Pad, 0).look
    assert aim.direction == pytest.approx(tc.Aim(*read_save(path).look).direction, abs=1e-3)


def test_a_finished_run_keeps_its_tape_when_the_player_rewinds_it(start, screen, tmp_path):
    (tmp_path / "game.py").write_text(
        "import tercet as tc\ngame = tc.Game('Short', systems=[lambda w: w.tick == 20 and w.finish(won=1)])"
    )
    run = start("play", "game.py", *STRAIGHT_IN, "--record", "a.tape", "--json", env=screen.env)
    run.until("status", lambda status: status["tick"] == 21)
    screen.do("mousemove 160 90 key Escape keydown F6")
    halted_at(run, lambda tick: tick == 0)
    run.interrupt()
    assert run.ended().answer["result"] is None and "a-1.tape" in run.err
    assert start("verify", "game.py", "a-1.tape", "--json").ended().answer["result"] == {"won": 1}
    assert start("verify", "game.py", "a.tape", "--json").ended().answer["ticks"] == 0


@pytest.fixture
def win(tmp_path):
    (sim := tc.Sim(yard.game, seed=7)).play(seconds=10)
    sim.tape.save(tmp_path / "win.tape")
    return sim


@pytest.mark.long
def test_a_replay_pauses_steps_and_seeks_both_ways(start, screen, tmp_path, win):
    run = start("replay", "yard", "win.tape", *SMALL, "--screenshot", "a.png", "--json", env=screen.env)
    run.ready("sim")
    screen.do("mousemove 160 90 key Up key Up key Up")
    run.until("status", lambda status: status["tick"] == 378)
    screen.do("key space key Left")
    halted_at(run, lambda tick: tick == 78)
    screen.do("key 5 sleep 0.3 key period key period key period key comma")
    halted_at(run, lambda tick: tick == 191)
    screen.do("key Escape key q")

    (straight := tc.Sim(yard.game, seed=7)).play(seconds=191 / 60)
    assert run.ended().complaints == [] and run.answer["digest"] == straight.digest
    bar = np.asarray(Image.open(tmp_path / "a.png"))[-1].astype(int)
    assert np.mean(bar[:, 0] > 240) == pytest.approx(191 / 378, abs=0.01)


@pytest.mark.long
def test_with_no_window_a_replay_goes_to_its_end_and_a_cut_one_says_so(start, tmp_path, win):
    assert (
        start("replay", "yard", "win.tape", "--headless", *SMALL, "--json").ended().answer["digest"]
        == win.digest
    )
    (tmp_path / "cut.tape").write_bytes(bytes(win.tape)[:250])
    cut = start("replay", "yard", "cut.tape", "--headless", *SMALL, "--json").ended(1)
    assert 0 < cut.answer["ticks"] < 378 and "cut.tape: it is incomplete" in cut.complaints[0]
    (tmp_path / "cut.tape").write_bytes(b"no tape")
    assert start("replay", "yard", "cut.tape", "--headless").ended(2).complaints == [
        "tercet: cut.tape: not a Tercet tape"
    ]
