"""Any process may die, freeze or spin, and the game goes on or says why not."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile

import tercet as tc
from sim_proc.game.loader import GameFile
from sim_proc.runs.saves.format import read_save
from tercet.examples import arena
from tests import systems
from tests.lengths import long
from tests.system import chaos
from tests.system.runs import STRAIGHT_IN, TERCET, wait_for
from tests.system.test_playing import replay, until_taped

TINY = "--headless", "--size", "32x18"
ENDLESS = "play", "arena", "--bot", *TINY, "--record", "a.tape", "--json"


def game_that(tmp_path, does, tick=40, first=""):
    rule = f"def rule(w):\n    if w.tick == {tick}:\n        {does}\n\n"
    source = f"import os, time\nimport tercet as tc\n{first}\n{rule}game = tc.Game('Test', systems=[rule])\n"
    (tmp_path / "game.py").write_text(source)
    return "play", "game.py", *TINY, "--record", "a.tape"


def starts(run, role):
    return sum(event["process"] == role for event in run.events("started"))


@pytest.mark.unhurried
@pytest.mark.parametrize("faults", [6, *long(16, 300)])
def test_a_run_in_chaos_ends_as_an_undisturbed_one_and_leaves_nothing(start, pulse, tmp_path, home, faults):
    (tmp_path / "game.py").write_text(chaos.SAVING_ARENA)
    outputs = "--record", "a.tape", "--screenshot", "a.png", "--record-audio", "a.wav", "--json"
    run = start("play", "game.py", "--bot", *TINY, *outputs, env=pulse.start().env)
    hits = chaos.wreak(run, pulse, faults, seed=1)
    tick = run.next_status()["tick"]
    run.until("status", lambda status: status["tick"] > tick)
    run.interrupt()
    played = run.ended().answer
    print(dict(hits), played)

    undisturbed = tc.Sim(arena.game)
    undisturbed.play(seconds=played["ticks"] / 60)
    assert played["digest"] == undisturbed.digest == tc.verify(arena.game, tmp_path / "a.tape").digest
    assert tc.verify(arena.game, tmp_path / "a.tape").ok and len(run.events("started")) >= 3 + faults // 2
    assert played["ticks"] - read_save(next(home.glob("saves/*/*.save"))).image.tick < 3
    assert list(tmp_path.rglob("*.part")) == [] and (tmp_path / "a.png").exists()
    assert soundfile.info(tmp_path / "a.wav").duration > played["ticks"] / 60 - 10
    assert [line for line in run.complaints if not line.endswith("; starting another")] == []


@pytest.mark.long
def test_a_simulation_that_is_killed_again_and_again_stops_on_the_same_tick(start):
    run = start(*ENDLESS, "--seconds", 4)
    for number in (9, 15):
        os.kill(pid := run.ready("sim"), number)
        run.until("exited", lambda event, pid=pid: event["pid"] == pid)
    alone = start("sim", "arena", "--seconds", 4, "--json").ended().answer
    assert (run.ended().answer["ticks"], run.answer["digest"]) == (240, alone["digest"])
    assert [starts(run, role) for role in ("sim", "render", "audio")] == [3, 1, 1]


@pytest.mark.parametrize(
    "fault", [systems.kill, pytest.param(systems.freeze, marks=systems.only_linux("/proc"))]
)
def test_ending_a_run_whose_simulation_is_down_still_gives_a_whole_tape(start, tmp_path, fault):
    run = start(*ENDLESS)
    fault(run.ready("sim"))
    run.interrupt()
    assert run.ended().answer["digest"] == tc.verify(arena.game, tmp_path / "a.tape").digest
    assert tc.verify(arena.game, tmp_path / "a.tape").ok


def keep_killing(run, role, until):
    killed = set()
    while not until():
        if (pid := chaos.latest(run, role)) and pid not in killed:
            killed.add(pid), systems.kill(pid)
        assert run.now() < 200
        time.sleep(0.02)


@pytest.mark.long
def test_ticks_go_on_while_the_others_keep_failing_until_the_renderer_is_given_up(start, tmp_path):
    run = start(*ENDLESS, "--patience", 4)
    run.ready("sim")
    keep_killing(run, "audio", lambda: "the mixer keeps failing, so the game plays on in silence" in run.err)
    tick = run.next_status()["tick"]
    keep_killing(run, "render", lambda: run.process.poll() is not None)
    assert "the renderer keeps failing; the last one was killed" in run.ended(1).err
    assert run.answer["ticks"] > tick + 100 and tc.verify(arena.game, tmp_path / "a.tape").ok
    gaps = np.diff([event["t"] for event in run.events("started") if event["process"] == "render"])
    assert gaps[-1] > 1 and starts(run, "audio") > 10  # it backed off, and the mixer was tried again


@systems.only_linux("xdotool to move the window")
def test_a_new_renderer_has_the_window_the_view_and_a_pause_and_holds_no_key(start, screen, tmp_path):
    run = start("play", "arena", *STRAIGHT_IN, "--record", tape := tmp_path / "a.tape", env=screen.env)
    run.ready("sim")
    screen.do("search --name Arena windowsize 240 150 windowmove 20 10")
    screen.do("mousemove 100 80 keydown w" + " mousemove_relative 20 5 sleep 0.05" * 10)
    until_taped(tape, arena.game, lambda pad: pad.look.pitch < -0.05 and pad.move.length > 0)
    systems.kill(run.ready("render"))
    screen.do("keyup w")
    run.until("exited"), run.ready("render")
    assert "X=20\nY=10\nWIDTH=240\nHEIGHT=150" in screen.do("search --name Arena getwindowgeometry --shell")
    paused = run.next_status()["tick"]
    systems.kill(run.ready("sim"))  # which must not end the pause
    wait_for(lambda: starts(run, "sim") == 2, "another simulation"), run.ready("sim")
    assert run.next_status()["tick"] == run.next_status()["tick"] == paused
    screen.do("mousemove 100 80 key Escape")
    run.until("status", lambda status: status["tick"] > paused + 20)
    run.interrupt()
    run.ended()
    pads = [pad for pad, _ in replay(arena.game, tape)]
    assert pads[paused - 1].look == pads[paused].look == pads[-1].look and pads[-1].look.pitch < -0.05
    assert {pad.move.length for pad in pads[paused:]} == {0}


TAPS = """
import tercet as tc

class Pad(tc.Input):
    fire: tc.Button = tc.button("x")
    done: tc.Button = tc.button("y")

game = tc.Game("Taps", input=Pad)
"""


@pytest.mark.unhurried
@systems.only_linux("/proc")
def test_a_press_made_while_the_simulation_is_away_arrives_late_and_once(start, screen, tmp_path):
    (file := tmp_path / "game.py").write_text(TAPS)
    game = GameFile(file).load()
    run = start("play", file, *STRAIGHT_IN, "--record", tape := tmp_path / "a.tape", env=screen.env)
    first = run.ready("sim")
    screen.do("mousemove 100 80 key x")
    until_taped(tape, game, lambda pad: pad.fire.pressed)
    systems.freeze(first)  # the supervisor replaces it after a second
    screen.do("key x")
    wait_for(lambda: starts(run, "sim") == 2, "another simulation"), run.ready("sim")
    screen.do("key y")
    until_taped(tape, game, lambda pad: pad.done.pressed)
    assert sum(pad.fire.pressed for pad, _ in replay(game, tape)) == 2


NOISES = """
import tercet as tc

LOOP = tc.Sound("loop.wav", loop=True)
VIEW = tc.View(music=tc.Music("music.wav"), buses={"music": 0.5})
game = tc.Game("Noises", systems=[lambda w: w.hold(LOOP)], view=lambda w, _: VIEW)
"""


@pytest.mark.long
def test_after_a_new_mixer_or_simulation_music_and_loops_are_where_they_would_be(start, pulse, tmp_path):
    """The loop is on the left and the music on the right. Each is noise, which matches itself only once."""
    noise = np.random.default_rng(1).uniform(-0.3, 0.3, 48_000 * 100).astype("f4")
    for name, sides in (("loop", (1, 0)), ("music", (0, 1))):
        soundfile.write(tmp_path / f"{name}.wav", noise[:, None] * sides, 48_000)
    (tmp_path / "game.py").write_text(NOISES)
    run, spectrum = start("play", "game.py", *TINY, env=pulse.start().env), np.fft.rfft(noise)

    def place():
        """For each side, how far the file is ahead of the recording, and its gain."""
        heard = pulse.heard()
        if len(last := heard[-2400:]) < 2400 or not (last[:100].any(axis=0) & last[-100:].any(axis=0)).all():
            return None
        matches = np.fft.irfft(spectrum[:, None] * np.fft.rfft(last, len(noise), axis=0).conj(), axis=0)
        gains = matches.max(axis=0) / (2400 * noise.var())
        steady = gains[1] / gains[0] == pytest.approx(0.5, abs=0.05) and gains[0] > 0.6
        return steady and list((matches.argmax(axis=0) + 2400 - len(heard)) / 48_000)

    def after_killing(role):
        systems.kill(pid := run.ready(role))
        (
            run.until("exited", lambda event: event["pid"] == pid),
            run.ready(role),
            run.next_status(),
            run.next_status(),
        )
        return wait_for(place, "sound")

    run.ready("sim"), run.next_status(), run.next_status()
    before, mixed, simulated = wait_for(place, "sound"), after_killing("audio"), after_killing("sim")
    (down, *_), up = run.events("exited")[-1:], run.events("ready")[-1]
    assert mixed == pytest.approx(before, abs=0.25) and simulated[1] == pytest.approx(mixed[1], abs=0.25)
    assert simulated[0] == pytest.approx(
        mixed[0] - (up["t"] - down["t"]), abs=0.5
    )  # it keeps the game's time


def crash_in(home):
    (folder,) = (home / "crashes").iterdir()
    return folder, (folder / "report.txt").read_text()


def test_an_exception_is_not_retried_and_leaves_a_crash_that_happens_again(start, tmp_path, home):
    run = start(*game_that(tmp_path, "print('about to'), 1 / 0", tick=100)).ended(1)
    folder, report = crash_in(home)
    assert starts(run, "sim") == 1 and str(folder) in run.err
    assert all(
        text in report for text in ("line 6, in rule", "ZeroDivisionError", f"numpy: {np.__version__}")
    )
    assert all(
        text in (folder / "run.log").read_text() for text in ("sim     about to", '"audio"', "ZeroDiv")
    )
    for line, more in zip(report.split("again:\n")[1].splitlines(), (TINY, ["--json"]), strict=False):
        again = start(*systems.split_command(line)[1:], *more).ended(1)
        assert "line 6, in rule" in again.err and "tick 100" in again.err + again.out


@pytest.mark.parametrize(
    "loop",
    [
        "while True: pass",
        pytest.param(
            "sum(range(10**15))", marks=[systems.not_windows("signal for a stack"), pytest.mark.long]
        ),
    ],
)
def test_an_endless_loop_is_reported_with_its_stack(start, tmp_path, home, loop):
    run = start(*game_that(tmp_path, loop), "--patience", 2).ended(1)
    assert "as if in an endless loop" in run.err and starts(run, "sim") == 1
    folder, report = crash_in(home)
    assert (
        'game.py", line 6' in report
        and start("inspect", folder / "crash.tape", "--json").ended().answer["ticks"] == 41
    )


def test_a_simulation_that_always_crashes_on_one_tick_is_given_up(start, tmp_path, home):
    run = start(*game_that(tmp_path, "import faulthandler; faulthandler._read_null()")).ended(1)
    crash = "an access violation" if systems.WINDOWS else "signal 11"
    assert f"keeps failing; the last one crashed with {crash}" in run.err and starts(run, "sim") == 4
    assert 'game.py", line 6' in crash_in(home)[1]


def with_fault(tmp_path, role, code, when="next(calls) == 10"):
    """An environment in which the first worker of a role runs this as it reports progress."""
    (tmp_path / "sitecustomize.py").write_text(f"""
import itertools, os, sys, time
if sys.orig_argv[-1] == "{role}_proc" and not os.path.exists("done"):
    import protocol.ipc.worker as w
    progress, calls = w.Progress, itertools.count()
    def faulty(*given, **more):
        if {when}:
            open("done", "w").close()
            {code}
        return progress(*given, **more)
    w.Progress = faulty
""")
    return {"PYTHONPATH": str(tmp_path)}


@pytest.mark.parametrize(
    ("role", "code", "said"),
    [
        pytest.param("render", "while True: pass", "the renderer made no progress", marks=pytest.mark.long),
        pytest.param("audio", "time.sleep(999)", "the mixer made no progress", marks=pytest.mark.long),
        ("render", "1 / 0", "the renderer failed"),
    ],
)
def test_a_worker_that_spins_hangs_or_raises_is_replaced(start, tmp_path, role, code, said):
    under_way = "given[0].get('frames', 1) and next(calls) == 10"  # a renderer has drawn by then
    run = start(*ENDLESS, "--patience", 8, env=with_fault(tmp_path, role, code, under_way))
    wait_for(lambda: starts(run, role) == 2, "another"), run.ready(role)
    run.interrupt()
    assert said in run.ended().err and starts(run, "sim") == 1


@pytest.mark.unhurried
@pytest.mark.long
def test_a_long_load_a_drag_and_a_sleep_are_no_faults(start, screen, tmp_path):
    drag = (
        "from pyglet.window import Window as W; usual = W.dispatch_events; "
        "W.dispatch_events = lambda _: (time.sleep(5), setattr(W, 'dispatch_events', usual))"
    )
    _, game, *_ = game_that(tmp_path, "pass", first="time.sleep(5)")
    run = start(
        "play", game, *STRAIGHT_IN, "--patience", 4, env=screen.env | with_fault(tmp_path, "render", drag)
    )
    run.until("status", lambda status: status["tick"] > 60)
    for change in (systems.freeze, systems.thaw):
        for pid in sorted(run.processes(), reverse=change is systems.thaw):
            change(pid)
        time.sleep(3)
    tick = run.next_status()["tick"]
    run.until("status", lambda status: status["tick"] > tick + 30)
    run.interrupt()
    assert len(run.ended().events("started")) == 3 and (tmp_path / "done").exists()


@pytest.mark.long
def test_a_worker_in_a_debugger_is_left_alone(start, tmp_path):
    slow_typist = "types.SimpleNamespace(readline=lambda: time.sleep(6) or 'c')"
    debugger = f"import pdb, sys, types; pdb.Pdb(stdin={slow_typist}, stdout=sys.stdout).set_trace()"
    run = start(*game_that(tmp_path, debugger), "--patience", 3, "--seconds", 1).ended()
    assert "(Pdb)" in run.err and starts(run, "sim") == 1


@pytest.mark.long
def test_a_worker_that_holds_the_interpreter_does_not_outlive_the_supervisor(start, tmp_path):
    run = start(*game_that(tmp_path, "print('stuck', flush=True), sum(range(10**15))"))
    wait_for(lambda: "stuck" in run.err, "the loop")
    if sys.platform == "linux":  # no other system wakes a frozen process when its parent dies
        systems.freeze(run.ready("render"))
    run.process.kill()
    run.ended(systems.KILLED)


@systems.only_linux("a limit on another process's files")
def test_a_full_disk_costs_the_recording_and_neither_the_game_nor_the_last_save(start, tmp_path, home):
    import resource

    (tmp_path / "game.py").write_text(chaos.SAVING_ARENA)
    run = start("play", "game.py", "--bot", *TINY, "--record", "a.tape", "--record-audio", "a.wav")
    run.ready("sim"), wait_for(lambda: list(home.glob("saves/*/*.save")), "a save")
    for pid in (run.process.pid, run.ready("sim"), run.ready("audio")):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (100_000 if pid == run.process.pid else 100,) * 2)
    wait_for(
        lambda: run.err.count("the recording stops here") == 2 and ".save: cannot write" in run.err,
        "three warnings",
    )
    tick = run.next_status()["tick"]
    run.until("status", lambda status: status["tick"] > tick + 30)
    run.interrupt()
    assert len(run.ended().complaints) == 3 and list(tmp_path.rglob("*.part")) == []
    assert 0 < read_save(next(home.glob("saves/*/*.save"))).image.tick <= tick


@pytest.mark.long
def test_with_no_data_folder_the_game_plays_and_survives_a_kill(start):
    below_a_file = {"TERCET_HOME": f"{__file__}/none"}
    run = start("play", "arena", "--bot", *TINY, "--seconds", 2, "--json", env=below_a_file)
    systems.kill(run.ready("sim"))
    assert (run.ended().answer["ticks"], run.answer["tape"]) == (
        120,
        None,
    ) and "going on without it" in run.err


@pytest.mark.long
def test_a_replay_goes_on_where_it_was(start, tmp_path):
    (tmp_path / "game.py").write_text(
        "import os, tercet as tc\n"
        "game = tc.Game('Shown', bot=lambda w, seat: tc.Input(), view=lambda w, seat: "
        "print(os.getpid(), w.tick) or tc.View())"
    )
    played = start("sim", "game.py", "--seconds", 5, "--record", "a.tape", "--json").ended().answer
    run = start("replay", "game.py", "a.tape", *TINY, "--record-audio", "a.wav", "--json")
    tick = run.until("status", lambda status: status["tick"] > 100)["tick"]
    systems.kill(run.ready("sim"))
    assert run.ended().answer["digest"] == played["digest"]
    successor = f"{run.ready('sim')} "
    shown = {int(line.split()[1]) for line in run.complaints if line.startswith(successor)}
    assert 300 in shown and len(shown & set(range(tick))) < 10  # those few are on its way there


@pytest.mark.long
def test_breakpoint_works_in_a_single_process_and_is_explained_elsewhere(start, tmp_path):
    arguments = *game_that(tmp_path, "breakpoint()"), "--seconds", "1", "--json"
    several = start(*arguments).ended()
    assert several.complaints == ["tercet: breakpoint() works only with --single-process"]
    command = TERCET, *arguments, "--single-process"
    options = {"capture_output": True, "text": True, "cwd": tmp_path, "timeout": 90}
    one = subprocess.run(
        command, input="p (w.tick, 'sim_proc' in __import__('sys').orig_argv)\nc\n", **options
    )
    assert (one.returncode, one.stdout) == (0, several.out) and "(40, False)" in one.stderr
    left = subprocess.run(command, input="q\n", **options)
    assert left.returncode == 130 and "Traceback" not in left.stderr


def test_a_single_process_leaves_quietly_in_the_middle_of_resampled_music(start, tmp_path):
    soundfile.write(tmp_path / "theme.wav", [0.1, -0.1] * 22_050, 44_100)
    (tmp_path / "game.py").write_text(chaos.SAVING_ARENA.replace("builtin:river", "theme.wav"))
    run = start("play", "game.py", "--bot", *TINY, "--seconds", 2, "--single-process").ended()
    assert run.complaints == []


@pytest.mark.unhurried
def test_the_doctor_finds_what_works_and_what_does_not(start, pulse):
    well = start("doctor", "--json", env=pulse.start().env).ended().answer
    assert well["graphics"]["ok"] and well["data"]["ok"] and "pulse" in well["sound"]["devices"]
    assert well["sound"]["ok"] and well["versions"]["python"] == sys.version.split()[0]
    ill = start("doctor", env={"MESA_GL_VERSION_OVERRIDE": "2.1", "TERCET_HOME": "/proc/none"}).ended(1).out
    assert [line.split()[1] for line in ill.splitlines() if line.startswith("PROBLEM")] == [
        "graphics:",
        "sound:",
        "data:",
    ]
    assert "has only OpenGL 2.1" in ill and not Path("/proc/none").exists()


@pytest.mark.long
def test_slow_ticks_are_no_loop_and_ctrl_c_waits_for_one(start, tmp_path):
    start(*game_that(tmp_path, "time.sleep(0.8)", tick="w.tick"), "--patience", 3, "--seconds", 0.1).ended()
    run = start(*game_that(tmp_path, "print('slow', flush=True), time.sleep(3)"), "--patience", 0)
    wait_for(lambda: "slow" in run.err, "the slow tick")
    run.interrupt()
    assert "41 ticks" in run.ended().out


@pytest.mark.long
def test_a_loop_is_reported_after_a_kill_and_in_a_seek(start, tmp_path, home):
    run = start(
        *game_that(tmp_path, "while True: print(end='.', flush=True), time.sleep(1)"), "--patience", 3
    )
    wait_for(lambda: "." * 2 in run.err, "the loop")
    systems.kill(run.ready("sim"))
    assert "as if in an endless loop" in run.ended(1).err and starts(run, "sim") == 2
    game_that(tmp_path, "pass"), start("sim", "game.py", "--seconds", 9, "--record", "b.tape").ended()
    game_that(tmp_path, "while True: pass")
    assert "endless loop" in start("replay", "game.py", "b.tape", *TINY, "--patience", 2).ended(1).err


@pytest.mark.long
def test_pdb_among_several_processes_is_refused_once_and_a_games_children_die_with_it(start, tmp_path):
    run = start(*game_that(tmp_path, "import pdb; pdb.set_trace(); w.rng.random()")).ended(2)
    assert "only with --single-process" in run.err and starts(run, "sim") == 1
    run = start(*game_that(tmp_path, "import subprocess; subprocess.Popen(['sleep', '999']); os._exit(3)"))
    assert "exited with code 3" in run.ended(1).err


@pytest.mark.unhurried
def test_keys_are_let_go_while_the_renderer_hangs(start, screen, tmp_path):
    hang = with_fault(tmp_path, "render", "time.sleep(999)", when="os.path.exists('now')")
    run = start(
        "play",
        "arena",
        *STRAIGHT_IN,
        "--patience",
        0,
        "--record",
        tape := tmp_path / "a.tape",
        env=screen.env | hang,
    )
    run.ready("sim"), screen.do("mousemove 100 80 keydown w")
    until_taped(tape, arena.game, lambda pad: pad.move.length > 0)
    (tmp_path / "now").touch()
    wait_for(lambda: list(replay(arena.game, tape))[-1][0].move.length == 0, "the key to be let go")


@systems.only_linux("/dev/full")
@pytest.mark.long
def test_closed_or_full_streams_end_no_game_and_give_no_traceback(tmp_path):
    command = shlex.join(map(str, (TERCET, *game_that(tmp_path, "print('hello')"), "--seconds", 1)))
    closed, full = (
        subprocess.run(
            f"{command} {stream}", shell=True, capture_output=True, text=True, cwd=tmp_path, timeout=90
        )
        for stream in ("2>&- <&-", ">/dev/full")
    )
    assert (closed.returncode, closed.stdout[:8], full.returncode) == (0, "60 ticks", 2)
    assert full.stderr.endswith("standard output: cannot write: no space left on device\n")
