"""With an empty cache, a game that plain Python is too slow for waits, and is never in slow motion."""

from contextlib import suppress

import psutil
import pytest

from audio_proc.mix import mixer
from sim_proc.compiling.kernels import KERNELS
from tests import systems
from tests.system.runs import SMALL, wait_for

NOTICE = "tercet: the game waits while its kernels are compiled; later runs will find them cached"
# Each plain tick takes some tenths of a second from tick FROM on. It needs only the small kernels.
BLOCKS = """
import os
import tercet as tc

class Block(tc.Entity):
    pass

def look(w):
    if w.tick >= int(os.environ.get("FROM", 0)):
        for _ in range(40):
            w.near(Block, tc.Vec3(0, 0, 0), 1)

blocks = [tc.place(Block, pos=tc.Vec3(x, 0, z)) for x in range(100) for z in range(100)]
game = tc.Game("Blocks", level=tc.Level(*blocks), systems=[look], seats=2)
"""
OWN_KERNEL = """
import tercet as tc

@tc.kernel
def churn(turns):
    total = 0
    for turn in range(turns):
        total ^= turn * turn
    return total

def play(w):
    if w.tick == 5:
        w.finish(total=churn(10**9) % 1000)

game = tc.Game("Churn", systems=[play])
"""


@pytest.fixture
def cold(tmp_path):
    (tmp_path / "blocks.py").write_text(BLOCKS)
    return lambda name="cache", **more: {"TERCET_CACHE": str(tmp_path / name), **more}


def test_a_games_own_kernel_that_would_take_minutes_plain_is_waited_for(start, tmp_path, cold):
    (tmp_path / "churn.py").write_text(OWN_KERNEL)
    run = start("play", "churn.py", "--headless", *SMALL, "--json", env=cold()).ended()
    assert run.complaints == [NOTICE] and run.answer["ticks"] == 6


@pytest.mark.long
@pytest.mark.parametrize("heavy_from", ["0", "30"])
def test_play_and_replay_wait_and_the_next_launch_compiles_nothing_for_it(start, cold, heavy_from):
    options = "--headless", *SMALL, "--json"
    play = "play", "blocks.py", "--seconds", 1, "--record", "a.tape", *options
    first = start(*play, env=cold(FROM=heavy_from)).ended()
    assert first.complaints == [NOTICE] and first.answer["ticks"] == 60
    second = start(*play, env=cold(FROM=heavy_from)).ended()
    assert second.complaints == [] and second.answer["digest"] == first.answer["digest"]
    replay = start("replay", "blocks.py", "a.tape", *options, env=cold("other", FROM=heavy_from)).ended()
    assert replay.complaints == [NOTICE] and replay.answer["digest"] == first.answer["digest"]


@pytest.mark.long
def test_a_wait_longer_than_the_patience_is_no_hang_and_a_signal_ends_it(start, cold):
    run = start("play", "blocks.py", "--headless", *SMALL, "--patience", 4, env=cold())
    wait_for(lambda: NOTICE in run.err, "the wait")
    for pid in run.processes():
        with suppress(psutil.Error):  # a compiler may have just ended
            if "protocol.kernels.compiler" in psutil.Process(pid).cmdline():
                systems.freeze(pid)
    for _ in range(7):
        run.next_status()
    run.interrupt()
    assert run.ended().complaints == [NOTICE]
    assert [event["process"] for event in run.events("started")].count("sim") == 1


@pytest.mark.long
def test_a_host_and_its_client_wait_and_nobody_is_taken_for_lost(start, cold):
    host = start("host", "blocks.py", "--seconds", 2, "--json", env=cold("host", FROM="10"))
    code = host.until("listening")["code"]
    client = start("join", "blocks.py", code, "--sim-only", "--json", env=cold("client", FROM="10"))
    assert client.ended().answer["digest"] == host.ended().answer["digest"]
    assert host.events("away") == [] and client.answer["desyncs"] == 0


@pytest.mark.long
def test_a_build_that_was_moved_compiles_nothing_on_another_processor(start, tmp_path, cold):
    (tmp_path / "game").mkdir()
    (tmp_path / "game" / "churn.py").write_text(OWN_KERNEL)
    assert start("build", "game/churn.py", "--out", "built").process.wait(900) == 0
    (tmp_path / "built").rename(tmp_path / "moved")
    program, elsewhere = tmp_path / "moved" / "churn", cold(NUMBA_CPU_FEATURES="")
    run = start("play", "--headless", *SMALL, "--json", program=program, env=elsewhere).ended()
    assert run.complaints == [] and run.answer["ticks"] == 6 and not list(tmp_path.glob("cache/kernels/*"))
    shipped = list(tmp_path.glob("moved/_internal/protocol/kernels/compiled_kernels/*"))
    assert len(shipped) == len(KERNELS.entries) + len(mixer.KERNELS.entries) + 1


EDITED_SYSTEM = """
import tercet as tc
from sim_proc.game_kernels.source import source_of

class Dot(tc.Entity):
    count: int = 0

@tc.kernel
def go(w):
    for dot in w.all(Dot):
        dot.count += {step}

def report(w):
    print("report", {step}, w.tick, w.all(Dot)[0].count, source_of(go).system.runs)

game = tc.Game("Edited", level=tc.Level(tc.place(Dot)), systems=[go, report])
"""


@pytest.mark.long
def test_an_edited_system_plays_on_as_python_until_it_is_compiled(start, tmp_path, cold):
    def reports(step):
        lines = (line.split() for line in run.complaints)
        return [tuple(map(int, words[2:])) for words in lines if words[:2] == ["report", str(step)]]

    (game := tmp_path / "edited.py").write_text(EDITED_SYSTEM.format(step=1))
    run = start("play", "edited.py", "--watch", "--headless", *SMALL, env=cold())
    wait_for(lambda: reports(1), "the first version")
    game.write_text(EDITED_SYSTEM.format(step=1000))
    wait_for(lambda: any(runs for *_, runs in reports(1000)), "the machine code", seconds=180)
    run.interrupt()
    run.ended()
    seen = reports(1000)
    assert sum(not runs for *_, runs in seen) > 10
    assert [(tick - seen[0][0], count - seen[0][1]) for tick, count, _ in seen] == [
        (n, 1000 * n) for n in range(len(seen))
    ]
