"""`tercet.live` and `tc.run`, with real processes."""

import json
import random
import signal
import subprocess
import sys
from collections import Counter

import pytest
import trio

import tercet as tc
from protocol.host.signals import STOP_SIGNALS
from sim_proc.game.loader import GameFile
from tercet import live
from tercet.examples import arena, yard
from tests.system.leaks import leaving_nothing

TINY = {"headless": True, "size": (32, 18)}
DEADLINE = 120  # seconds


@pytest.fixture(autouse=True)
def _no_sound_server(monkeypatch, tmp_path):
    monkeypatch.setenv("PULSE_SERVER", f"unix:{tmp_path}/none")


@pytest.mark.long
async def test_four_runs_in_one_nursery_end_on_the_digests_of_sim_and_print_nothing(start, capfd):
    runs = [("yard", 1), ("yard", 2), (arena.game, 3), (arena.game, 4)]
    outcomes = {}

    async def play(game, seed):
        async with live.play(game, bot=True, seed=seed, seconds=1, **TINY) as run:
            assert handlers == [signal.getsignal(number) for number in STOP_SIGNALS]
            outcomes[seed] = await run.finished()

    handlers = [signal.getsignal(number) for number in STOP_SIGNALS]
    with leaving_nothing(), trio.fail_after(DEADLINE):
        async with trio.open_nursery() as nursery:
            for game, seed in runs:
                nursery.start_soon(play, game, seed)
    assert capfd.readouterr() == ("", "")
    for game, seed in runs:
        name, loaded = ("yard", yard.game) if game == "yard" else ("arena", game)
        alone = start("sim", name, "--seed", seed, "--seconds", 1, "--json").ended().answer
        assert (outcomes[seed].ticks, outcomes[seed].digest) == (60, alone["digest"])
        assert tc.verify(loaded, outcomes[seed].tape).digest == alone["digest"]
    assert len({outcome.digest for outcome in outcomes.values()}) == 4


async def cancel_once(kind, moment, delay, tape):
    """Cancel a run `delay` seconds after a moment of its life. Return whether the block was cancelled."""

    async def wait_then_cancel(run):
        if moment == "finished":
            await run.finished()
            scope.relative_deadline = delay
        elif moment == "ready":
            await run.wait_for("ready", process="sim")
            scope.relative_deadline = delay
        await trio.sleep_forever()

    flags = {"record": tape, "seconds": 0.5}
    with trio.move_on_after(delay if moment == "launch" else DEADLINE) as scope:
        if kind == "play":
            async with live.play("arena", bot=True, **flags, **TINY) as run:
                await wait_then_cancel(run)
        else:
            async with (
                live.host("arena", **flags) as match,
                live.join("arena", match.code, bot=True, sim_only=True) as run,
            ):
                await wait_then_cancel(run)
    return scope.cancelled_caught


@pytest.mark.parametrize("count", [5, 200])
@pytest.mark.long
async def test_a_cancellation_at_any_moment_leaves_nothing_but_a_whole_tape(tmp_path, count):
    """The moments run from before the launch, through loading and playing, to after the finish."""
    chance, tally = random.Random(count), Counter()
    longest = {"launch": 1.0, "ready": 0.8, "finished": 0.05}
    for number in range(count):
        kind = "match" if number % 4 == 3 else "play"
        moment = ["launch", "ready", "launch", "finished", "ready"][number % 5]
        delay = 0 if number % 20 == 0 else chance.uniform(0, longest[moment])
        tape = tmp_path / f"{number}.tape"
        with leaving_nothing():
            assert await cancel_once(kind, moment, delay, tape)
        assert tape.exists() or moment == "launch"
        verdict = tc.verify(arena.game, tape) if tape.exists() else None
        assert verdict is None or verdict.ok, (number, verdict.reason)
        tally["no tape" if verdict is None else {0: "no tick", 30: "whole"}.get(verdict.ticks, "midway")] += 1
    print(dict(tally))
    assert tally["no tape"] and tally["whole"]
    assert [path for path in tmp_path.rglob(".*") if path.suffix in (".part", ".tercet-lock")] == []


LAMP = """
import tercet as tc

class Pad(tc.Input):
    light: tc.Button = tc.button("x")
    fail: tc.Button = tc.button("y")

class Lamp(tc.State):
    presses: int = 0
    held: int = 0

def rule(w):
    pad, lamp = w.input(Pad, 0), w.state(Lamp)
    lamp.presses += pad.light.pressed
    lamp.held += pad.light.held
    if pad.fail.pressed:
        print("about to"), 1 / 0

def view(w, seat):
    color = "red" if w.state(Lamp).presses % 2 else "blue"
    return tc.View(hud=[tc.Text(str(w.tick), size=200), tc.Bar(1, "bottom", size=(2000, 200), color=color)])

game = tc.Game("Lamp", input=Pad, systems=[rule], view=view)
tc.run(game)
"""


@pytest.fixture
def lamp(tmp_path):
    (tmp_path / "lamp.py").write_text(LAMP)
    return tmp_path / "lamp.py"


@pytest.mark.parametrize("single_process", [False, pytest.param(True, marks=pytest.mark.long)])
async def test_keys_pauses_and_screenshots_work_the_real_game(lamp, tmp_path, capfd, single_process):
    flags = {"headless": True, "size": (160, 90), "record": tmp_path / "a.tape"}
    with trio.fail_after(DEADLINE), pytest.raises(live.GameError) as raised:
        async with live.play(lamp, single_process=single_process, **flags) as run:
            before = await run.screenshot()
            await run.press("x", seconds=0.2)
            await run.pause()
            await run.screenshot()  # the picture is one tick behind
            paused = await run.screenshot()
            await trio.sleep(0.2)
            assert (paused == await run.screenshot()).all()
            await run.press("escape")
            await run.resume()
            await run.press("x")
            await run.screenshot()
            after = await run.screenshot()
            await run.press("y")
            await trio.sleep_forever()
    assert (before.shape, before.dtype) == ((90, 160, 3), "uint8")
    assert [picture[80, 80].argmax() for picture in (before, paused, after)] == [2, 0, 2]
    assert not (paused[:45] == after[:45]).all()
    assert 'lamp.py", line 17, in rule' in str(raised.value) and "sim_proc" not in str(raised.value)
    if not single_process:
        assert "about to" in run.log.read_text() and capfd.readouterr() == ("", "")
    replay = tc.Replay(GameFile(str(lamp)).load(), tmp_path / "a.tape")
    assert replay.ticks > 12


def test_a_game_s_file_plays_itself_with_the_script_s_arguments(lamp, start):
    flags = "--headless", "--size", "32x18", "--seconds", "0.1", "--json"
    played = start(lamp, *flags, program=sys.executable).ended()
    assert played.answer["ticks"] == 6 and played.complaints == []
    wrong = start(lamp, "--sead", "1", program=sys.executable).ended(2)
    assert "unrecognized arguments: --sead" in wrong.err


INTERRUPTED = """
import logging, signal, sys, trio
from tercet import live

class Interrupting(logging.Handler):
    def emit(self, record):  # this runs in the task that reads the game's prints
        logging.getLogger("tercet.prints").removeHandler(self)
        signal.raise_signal(signal.SIGINT)

async def main():
    async with live.play("printing.py", headless=True, size=(32, 18), record="a.tape"):
        await trio.sleep_forever()

logging.getLogger("tercet.prints").addHandler(Interrupting())
logging.getLogger("tercet").setLevel(logging.INFO)
try:
    trio.run(main)
except KeyboardInterrupt:
    sys.exit(130)
"""


def test_ctrl_c_in_a_program_leaves_a_whole_tape_whichever_task_is_running(start, tmp_path):
    source = "import tercet as tc\ngame = tc.Game('Test', systems=[lambda w: w.tick == 5 and print('hi')])"
    (tmp_path / "printing.py").write_text(source)
    start("-c", INTERRUPTED, program=sys.executable).ended(130)
    assert tc.verify(GameFile(str(tmp_path / "printing.py")).load(), tmp_path / "a.tape").ok


def test_the_package_is_the_command_and_importing_it_loads_no_trio_window_or_sound():
    def python(*words):
        return subprocess.run([sys.executable, *words], check=True, capture_output=True, text=True).stdout

    assert python("-m", "tercet", "--version") == "tercet 0.1.0\n"
    listing = "import json, sys; print(json.dumps([*sys.modules]))"
    heavy = {"pyglet", "sdl2", "sounddevice", "soundfile", "av", "starlette", "distributed", "httpx"}
    assert (heavy | {"trio", "runtime"}).isdisjoint(json.loads(python("-c", f"import tercet; {listing}")))
    assert heavy.isdisjoint(json.loads(python("-c", f"from tercet import live; {listing}")))
