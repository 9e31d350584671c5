import os
import re

import numpy as np
import pytest
from PIL import Image

import tercet as tc
from protocol.formats.join_codes import JoinCode
from sim_proc.runs.tapes.records import Join, Leave
from sim_proc.runs.tapes.tape import reader_of
from tests import systems
from tests.lengths import long
from tests.sim_proc.net.relay import Relay
from tests.system.conftest import a_screen
from tests.system.runs import SMALL, wait_for
from tests.system.test_stuck_games import crash_tape_of, ticks_on

BOT = "--sim-only", "--bot", "--json"
NO_COMPILER = {"NUMBA_DISABLE_JIT": "1"}  # for games too small to need it
BLOCKS = """
import os
import tercet as tc
from tercet import Vec3

class Pad(tc.Input):
    move: tc.Vec2 = tc.stick("wasd")

class Block(tc.Entity):
    look = tc.Look("builtin:cube")
    seat: int

def join(w, seat):
    w.spawn(Block, pos=Vec3(0, 1.5 * seat, 0), seat=seat, tint=("#ff0000", "#00ff00")[seat])

def push(w):
    for block in w.all(Block):
        x = min(max(block.pos.x + w.input(Pad, block.seat).move.x / 10, -3), 3)
        block.pos = block.pos.replace(x=x)
        if w.tick == int(os.environ.get("SLIP_ON", -1)):
            block.scale = 2
        assert w.tick != int(os.environ.get("FAIL_ON", -1))
        while w.tick == int(os.environ.get("SPIN_ON", -1)):
            pass
    if sum(abs(block.pos.x) for block in w.all(Block)) == 6:
        w.finish(ticks=w.tick)

def bot(w, seat):
    assert "BOT_FAILS" not in os.environ
    return Pad()

def view(w, seat):
    return tc.View(tc.Orbit(Vec3(0, 0, 0), distance=8, pitch=0))

game = tc.Game("Blocks", input=Pad, seats=2, on_join=join, systems=[push], view=view, bot=bot)
"""


@pytest.fixture
def blocks(tmp_path):
    (tmp_path / "blocks.py").write_text(BLOCKS)
    return "blocks.py"


def code_of(host):
    return host.until("listening")["code"]


@pytest.mark.long
def test_a_host_and_four_bots_end_on_one_digest_through_a_bad_relay(start):
    host = start(
        "host", "arena", "--seats", 4, "--wait-for", 4, "--seconds", 3, "--record", "a.tape", "--json"
    )
    with Relay(JoinCode.parse(code_of(host)), latency=0.04, jitter=0.02, loss=0.05).in_real_time() as relay:
        clients = [start("join", "arena", relay.code, *BOT) for _ in range(4)]
        answers = [run.ended().answer for run in (host, *clients)]
    verdict = start("verify", "arena", "a.tape", "--json").ended().answer
    assert {(each["ticks"], each["digest"]) for each in answers} == {(180, verdict["digest"])}
    assert sorted(each["seat"] for each in answers[1:]) == [0, 1, 2, 3]
    assert relay.dropped > 0 and all(each["rollbacks"] > 0 == each["desyncs"] for each in answers[1:])
    assert [client.complaints for client in clients] == [[]] * 4


@pytest.mark.long
def test_a_killed_client_gets_its_seat_back_and_strangers_are_told_why_not(start, blocks, tmp_path):
    secret = {**NO_COMPILER, "TERCET_PASSWORD": "swordfish"}
    host = start("host", blocks, "--seats", 1, "--record", "a.tape", "--json", env=secret)
    code = code_of(host)
    player = start("join", blocks, code, *BOT, "--password", "swordfish", env=NO_COMPILER)
    systems.kill(player.ready("sim"))
    wait_for(lambda: len(player.events("seated")) == 2, "its successor to join")
    player.process.kill()
    player.ended(systems.KILLED)
    player = start("join", blocks, code, *BOT, env=secret)
    assert player.until("seated")["seat"] == 0

    refusals = {
        (1, "the match is full"): start("join", blocks, code, *BOT, env=secret),
        (2, "not the one that this code is for"): start(
            "join", blocks, code[:-48] + "a" * 24 + code[-24:], *BOT, env=secret
        ),
    }
    for (exit_code, sentence), run in refusals.items():
        (line,) = run.ended(exit_code).complaints
        assert sentence in line and line.startswith("tercet: 127.0.0.1:") and run.out == ""

    watcher = start("join", blocks, code, *BOT, "--spectate", env=secret)
    assert watcher.until("seated")["seat"] is None
    host.interrupt()
    assert len({(run.ended().answer["ticks"], run.answer["digest"]) for run in (host, player, watcher)}) == 1
    seatings = [
        e for e in reader_of(tc.Tape.load(tmp_path / "a.tape")).events() if isinstance(e, Join | Leave)
    ]
    assert seatings == [Join(0)]
    secrets = code[-24:].encode(), JoinCode.parse(code).secret, JoinCode.parse(code).secret.hex().encode()
    kept = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {".tape", ".log"} <= {path.suffix for path in kept}
    for path in kept:
        lines = [
            line for line in path.read_bytes().split(b"\n") if not re.search(b"listening|to join:", line)
        ]
        assert not any(secret in b"\n".join([bytes(path), *lines]) for secret in secrets), path


def test_a_desync_is_named_and_an_error_on_the_host_ends_the_match(start, blocks, tmp_path):
    host = start("host", blocks, "--record", "a.tape", env={**NO_COMPILER, "FAIL_ON": "120"})
    player = start("join", blocks, code_of(host), *BOT, env={**NO_COMPILER, "SLIP_ON": "5"})
    named, farewell = player.ended(1).complaints
    assert "by tick 30 this world differed from the host's: Block #1: scale is 2.0 against 1.0" in named
    assert farewell.endswith("the game has failed on the host")
    assert host.ended(1).complaints[-2] == "AssertionError"
    assert host.err.count("the tape so far is in a.tape") == 1
    assert host.events("desync")[0]["seat"] == 0
    assert ticks_on(crash_tape_of(host)) == ticks_on(tmp_path / "a.tape") == 121


# With more patience than 3 s, the player has hung up and is connecting again when the host gives up.
@pytest.mark.parametrize("patience", [1, 9])
@pytest.mark.long
def test_an_endless_loop_on_the_host_is_named(start, blocks, patience):
    host = start("host", blocks, "--patience", patience, env={**NO_COMPILER, "SPIN_ON": "5"})
    player = start("join", blocks, code_of(host), *BOT, env=NO_COMPILER)
    assert "in push" in host.ended(1).err and "as if in an endless loop" in host.err
    assert player.ended(1).err.endswith("the game has failed on the host\n")


def middle_of(picture, channel):
    pixels = np.asarray(Image.open(picture).convert("RGB")).astype(int)
    pure = pixels[..., channel] > 2 * np.delete(pixels, channel, axis=2).max(axis=2) + 20
    assert pure.sum() > 100
    return np.nonzero(pure)[1].mean() / pixels.shape[1]


@pytest.mark.unhurried
@systems.only_linux("two X displays")
@pytest.mark.long
def test_two_windows_see_each_other_move(start, screen, blocks, tmp_path):
    with a_screen() as other:
        first = start(
            "host", blocks, "--play", *SMALL, "--screenshot", "a.png", "--json", env=screen.env | NO_COMPILER
        )
        first.ready("sim")
        second = start(
            "join",
            blocks,
            code_of(first),
            *SMALL,
            "--screenshot",
            "b.png",
            "--json",
            env=other.env | NO_COMPILER,
        )
        second.ready("sim")
        screen.do("mousemove 160 90 keydown d")
        other.do("mousemove 160 90 keydown a")
        wait_for(lambda: first.out, "the match to end")
        wait_for(lambda: second.next_status()["tick"] == first.answer["ticks"], "its end to be shown")
        for each in screen, other:
            each.do("keyup a keyup d key Escape key q")
        assert first.ended().answer["digest"] == second.ended().answer["digest"]
    for picture in "a.png", "b.png":
        assert middle_of(tmp_path / picture, 0) < 0.35 and middle_of(tmp_path / picture, 1) > 0.65


TAPS = """
import tercet as tc

class Pad(tc.Input):
    fire: tc.Button = tc.button("f")
    done: tc.Button = tc.button("g")

class Count(tc.State):
    presses: int = 0

def count(w):
    for seat in w.seats:
        w.state(Count).presses += w.input(Pad, seat).fire.pressed
        if w.input(Pad, seat).done.pressed:
            w.finish(presses=w.state(Count).presses)

game = tc.Game("Taps", input=Pad, seats=2, systems=[count])
"""


@pytest.mark.long
@pytest.mark.parametrize("number", [9, 15])
def test_keys_pressed_in_an_outage_arrive_and_a_kill_after_the_end_is_no_failure(
    start, screen, tmp_path, number
):
    (tmp_path / "taps.py").write_text(TAPS)
    host = start("host", "taps.py", "--json", env=NO_COMPILER)
    with Relay(JoinCode.parse(code_of(host))).in_real_time() as relay:
        player = start("join", "taps.py", relay.code, *SMALL, "--json", env=screen.env | NO_COMPILER)
        simulation = player.ready("sim")
        player.ready("render")
        wait_for(lambda: player.next_status()["tick"] > 30, "the match to begin")
        relay.loss = 1
        screen.do("mousemove 160 90 key --delay 100 f f f")
        host.until("away")
        screen.do("key --delay 100" + " f" * 9)
        relay.loss = 0
        host.until("back")
        systems.freeze(simulation)
        screen.do("key --delay 30" + " f" * 8)
        systems.thaw(simulation)
        player.next_status()
        player.next_status()
        screen.do("key g")
        assert host.ended().answer["result"] == {"presses": 20}
        player.next_status()
    os.kill(simulation, number)
    assert player.ended().answer["digest"] == host.answer["digest"]
    assert "no host answers" not in player.err


@pytest.mark.parametrize("victim", long("host", "command", "player"))
def test_a_host_and_its_own_player_go_on_or_end_together(start, blocks, victim):
    failing = {"BOT_FAILS": "1"} if victim == "player" else {}
    run = start("host", blocks, "--play", "--bot", "--headless", *SMALL, "--json", env=NO_COMPILER | failing)
    if victim == "player":
        assert "in bot" in run.ended(1).err and "ticks" in run.answer
        return
    run.ready("sim")
    if victim == "command":
        run.process.kill()
        run.ended(systems.KILLED)
        return
    players_workers = {event["pid"] for event in run.events("started")}
    (host,) = [each for each in run.python_process().children() if each.pid not in players_workers]
    host.kill()
    run.until("back")
    run.interrupt()
    assert "starting another" in run.ended().err and "ticks" in run.answer


def test_a_host_in_a_single_process_prints_its_outcome(start, blocks):
    flags = "--single-process", "--wait-for", 0, "--seconds", 0.1, "--bind", "localhost:0", "--json"
    assert start("host", blocks, *flags, env=NO_COMPILER).ended().answer["ticks"] == 6
