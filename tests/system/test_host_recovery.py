"""Kills and freezes the simulation of a real host, at moments that a seed chooses."""

import random
import time

import pytest

import tercet as tc
from sim_proc.runs.tapes.records import Join, Leave
from sim_proc.runs.tapes.tape import reader_of
from tests import systems
from tests.system.runs import wait_for
from tests.system.test_matches import BLOCKS, BOT, NO_COMPILER, code_of

KILLS = 10  # in each long match


def latest_simulation(host, count):
    """Wait until the host has started so many simulations, and return the id of the last."""
    return wait_for(lambda: host.events("started")[count - 1 :], "another simulation")[0]["pid"]


def assert_ends_in_sync(start, game, host, players, tape):
    host.interrupt()
    answers = [run.ended().answer for run in (host, *players)]
    verdict = start("verify", game, tape, "--json").ended().answer
    assert {(each["ticks"], each["digest"]) for each in answers} == {(verdict["ticks"], verdict["digest"])}
    assert all(each["desyncs"] == 0 for each in answers[1:])
    seatings = [each for each in reader_of(tc.Tape.load(tape)).events() if isinstance(each, Join | Leave)]
    assert seatings == [Join(seat) for seat in range(len(players))]
    assert len(host.events("listening")) == 1 and all(each.complaints == [] for each in players)


def wait_for_play(host):
    tick = host.next_status()["tick"]
    wait_for(lambda: host.next_status()["tick"] > tick, "the match to go on")


def test_a_killed_host_goes_on_and_its_tape_is_whole(start, tmp_path):
    (tmp_path / "blocks.py").write_text(BLOCKS)
    host = start("host", "blocks.py", "--wait-for", 0, "--record", "a.tape", "--json", env=NO_COMPILER)
    systems.kill(host.ready("sim"))
    wait_for(lambda: len(host.events("ready")) == 2, "its successor")
    host.interrupt()
    ending = list(reader_of(tc.Tape.load(tmp_path / host.ended().answer["tape"])).events())[-1]
    assert f"{ending.digest:016x}" == host.answer["digest"] and len(host.events("listening")) == 1


@pytest.mark.long
@pytest.mark.parametrize("fault", [systems.kill, systems.freeze])
def test_a_host_s_simulation_is_replaced_and_its_player_comes_back(start, tmp_path, fault):
    (tmp_path / "blocks.py").write_text(BLOCKS)
    host = start("host", "blocks.py", "--record", "a.tape", "--patience", 5, "--json", env=NO_COMPILER)
    player = start("join", "blocks.py", code_of(host), *BOT, env=NO_COMPILER)
    host.until("joined")
    fault(host.ready("sim"))
    host.until("back")
    assert_ends_in_sync(start, "blocks.py", host, [player], tmp_path / "a.tape")
    assert [len(host.events(name)) for name in ("started", "ready", "exited")] == [2, 2, 2]


@pytest.mark.long
@pytest.mark.parametrize("seed", range(5))
def test_a_match_outlives_ten_kills_of_its_host(start, tmp_path, seed):
    """A kill falls in play, while the players reconnect, or while the simulation starts."""
    dice = random.Random(seed)
    host = start("host", "arena", "--wait-for", 2, "--seed", seed, "--record", "a.tape", "--json")
    players = [start("join", "arena", code_of(host), *BOT) for _ in range(2)]
    wait_for(lambda: len(host.events("joined")) == 2, "both players")
    in_play = True
    for count in range(1, KILLS + 1):
        simulation = latest_simulation(host, count)
        if in_play:
            wait_for(lambda: host.ready("sim") == simulation, "it to be ready")  # noqa: B023
            wait_for_play(host)
        time.sleep(dice.uniform(0, 1 if in_play else 3))
        systems.kill(simulation)
        in_play = not in_play or dice.random() < 0.6  # or the players would give up after 30 s
    latest_simulation(host, KILLS + 1)
    host.ready("sim")
    wait_for_play(host)
    assert_ends_in_sync(start, "arena", host, players, tmp_path / "a.tape")
    assert [bool(each["code"]) for each in host.events("exited")] == [True] * KILLS + [False]


@pytest.mark.long
def test_the_commands_go_on_from_a_match_s_save_with_everyone_in_their_seats(start, tmp_path):
    saving = BLOCKS.replace("def push(w):", "def push(w):\n    if w.tick == 20:\n        w.save()")
    (tmp_path / "blocks.py").write_text(saving)

    def play(names, *flags):
        host = start("host", "blocks.py", "--wait-for", 2, "--seconds", 1, "--json", *flags, env=NO_COMPILER)
        players = {}
        for name in names:
            own_folder = {**NO_COMPILER, "TERCET_HOME": str(tmp_path / name)}
            players[name] = start("join", "blocks.py", code_of(host), *BOT, env=own_folder)
            players[name].until("seated")
        assert len({run.ended().answer["digest"] for run in (host, *players.values())}) == 1
        return host.answer, {name: run.answer["seat"] for name, run in players.items()}

    _, seats = play(["ann", "bob"])
    answer, seats_again = play(["bob", "ann"], "--load", "auto")
    assert seats == seats_again == {"ann": 0, "bob": 1} and answer["ticks"] == 21 + 60
    assert start("verify", "blocks.py", answer["tape"], "--json").ended().answer["digest"] == answer["digest"]
