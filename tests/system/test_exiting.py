"""However a run ends, none of its processes is left. `ended` checks that."""

import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import tercet as tc
from protocol.ipc.channels import CHANNELS
from tercet.examples import arena
from tests import systems
from tests.lengths import long
from tests.system.runs import SMALL, wait_for

ENDLESS = "play", "arena", "--bot", *SMALL, "--record", "a.tape"
NEEDS_X11 = systems.only_linux("an X display")


def has_compiler(run):
    for pid in run.processes():
        with suppress(psutil.Error):  # it has just ended
            if "protocol.kernels.compiler" in psutil.Process(pid).cmdline():
                return True
    return False


def writable_shared_files(pid):
    """Return the names of the files that a process has mapped, to share them with others."""
    mappings = [line.split(maxsplit=5) for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    return {mapping[5] for mapping in mappings if mapping[1] == "rw-s"}


@pytest.mark.parametrize("number", list(map(systems.signal_case, ["SIGINT", "SIGTERM", "SIGHUP"])))
def test_a_signal_to_the_group_ends_everything_and_keeps_the_tape(start, tmp_path, number):
    run = start(*ENDLESS, "--headless", env={"TERCET_CACHE": str(tmp_path / "cold")})
    run.ready("sim")
    wait_for(lambda: has_compiler(run), "the compiler")
    run.send_signal(number)
    assert run.ended().complaints == []
    assert tc.verify(arena.game, tmp_path / "a.tape").ok


def test_a_kill_of_the_command_ends_everything_and_keeps_the_tape(start, tmp_path):
    run = start(*ENDLESS, "--headless", env={"TERCET_CACHE": str(tmp_path / "cold")})
    run.ready("sim")
    wait_for(lambda: has_compiler(run), "the compiler")
    run.process.kill()
    assert run.ended(systems.KILLED).complaints == []
    assert tc.verify(arena.game, tmp_path / "a.tape").ok


@pytest.mark.parametrize("inherited", [signal.SIG_DFL, signal.SIG_IGN])  # as a script's `&` leaves it
def test_ctrl_c_during_start_up_is_quiet(start, inherited):
    usual = signal.signal(signal.SIGINT, inherited)
    try:
        run = start(*ENDLESS, "--headless")
    finally:
        signal.signal(signal.SIGINT, usual)
    run.until("started")
    run.interrupt()
    assert run.ended().complaints == []


@systems.only_linux("/proc")
def test_the_shared_memory_has_no_name_that_could_outlive_the_run(start):
    run = start(*ENDLESS, "--headless")
    shared = writable_shared_files(run.ready("sim"))
    assert shared == {f"/memfd:tercet-{channel.name} (deleted)" for channel in CHANNELS}


def test_frozen_workers_do_not_outlive_the_game(start):
    run = start(*ENDLESS, "--headless")
    run.ready("sim")
    for role in ("audio", "render"):
        systems.freeze(run.ready(role))
    run.interrupt()
    run.ended()


# What a window manager sends when the close button is clicked.
ASK_TO_CLOSE = """
import ctypes, sys
from pyglet.libs.x11 import xlib
display, event = xlib.XOpenDisplay(None), xlib.XEvent()
message = event.xclient
message.type, message.window, message.format = xlib.ClientMessage, int(sys.argv[1]), 32
message.message_type = xlib.XInternAtom(display, b"WM_PROTOCOLS", False)
message.data.l[0] = xlib.XInternAtom(display, b"WM_DELETE_WINDOW", False)
xlib.XSendEvent(display, message.window, False, 0, ctypes.byref(event))
xlib.XCloseDisplay(display)
"""


def destroy_until_it_ends(run, screen):
    """Destroy the window until the run ends, and return how many renderers were lost on the way.

    Mesa may crash or hang if a window goes in the middle of a frame. A new renderer then opens another.
    """

    def has_ended():
        return run.process.poll() is not None

    def renderers():
        return sum(event["process"] == "render" for event in run.events("ready"))

    for lost in range(3):
        screen.do("search --name Arena windowclose")
        wait_for(lambda lost=lost: has_ended() or renderers() > lost + 1, "the end")
        if has_ended():
            return lost
    pytest.fail(f"three windows were destroyed, and the run goes on:\n{run.err}")


@pytest.mark.unhurried
@pytest.mark.parametrize("politely", [True, False])
@systems.only_linux("an X display")
def test_closing_the_window_ends_the_run(start, screen, tmp_path, politely):
    run = start(*ENDLESS, env=screen.env)
    for role in "sim", "render", "audio":
        run.ready(role)
    if politely:
        window = screen.do("search --name Arena").split()[0]
        subprocess.run([sys.executable, "-c", ASK_TO_CLOSE, window], env=screen.env, check=True)
        lost = 0
    else:
        lost = destroy_until_it_ends(run, screen)
    complaints = run.ended().complaints
    assert len(complaints) == lost, complaints
    assert all("the renderer" in line and "starting another" in line for line in complaints)
    assert tc.verify(arena.game, tmp_path / "a.tape").ok


@pytest.mark.unhurried
@systems.only_linux("an X display")
def test_losing_the_display_ends_the_run_and_keeps_the_tape(start, screen, tmp_path):
    run = start(*ENDLESS, env=screen.env)
    run.ready("sim")
    screen.server.terminate()
    assert "the renderer keeps failing" in run.ended(1).err
    assert tc.verify(arena.game, tmp_path / "a.tape").ok


def game_that(tmp_path, does, tick=40):
    source = f"import tercet as tc\n\ndef rule(w):\n    if w.tick == {tick}:\n        {does}\n\n"
    (tmp_path / "game.py").write_text(source + "game = tc.Game('Test', systems=[rule])\n")
    return "play", "game.py", "--headless", *SMALL, "--record", "a.tape"


@pytest.mark.parametrize("does", ["w.nearest(int, tc.Vec3())", "raise SystemExit"])
def test_an_exception_in_the_game_shows_one_traceback_and_keeps_the_tape(start, tmp_path, does):
    run = start(*game_that(tmp_path, does)).ended(1)
    assert (run.err.count("Traceback"), run.err.count('File "')) == (1, 1)
    assert 'game.py", line 5, in rule' in run.err and "the tape so far is in a.tape" in run.err
    assert start("inspect", "a.tape", "--json").ended().answer["ticks"] == 41


@pytest.mark.parametrize("killed", [True, *long(False)])
def test_an_endless_loop_in_the_game_does_not_outlive_the_supervisor(start, tmp_path, killed):
    run = start(
        *game_that(tmp_path, "while not print('stuck', end='', flush=True): sum(range(10**6))", tick=0)
    )
    wait_for(lambda: "stuck" in run.err, "the loop")
    run.process.kill() if killed else run.interrupt()
    assert ("endless loop" in run.ended(systems.KILLED if killed else 1).err) != killed


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        ("play gone.py --headless", {}, "gone.py: no such file"),
        ("play arena --headless --level gone.map", {}, "gone.map: cannot read"),
        ("view gone.glb --headless", {}, "gone.glb: cannot read"),
        pytest.param("play", {"DISPLAY": "no display"}, "cannot draw with OpenGL 3.3", marks=NEEDS_X11),
        pytest.param(
            "play --headless",
            {"MESA_GL_VERSION_OVERRIDE": "2.1"},
            "cannot draw with OpenGL 3.3",
            marks=systems.only_linux("Mesa"),
        ),
    ],
)
def test_a_run_that_cannot_begin_says_why_in_one_line(start, arguments, env, message):
    (line,) = start(*arguments.split(), env=env).ended(2).err.splitlines()
    assert message in line
