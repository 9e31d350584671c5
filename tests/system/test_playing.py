import json
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

import tercet as tc
from sim_proc.game.game import definition_of
from sim_proc.runs.tapes.tape import reader_of
from tercet.examples import arena, yard
from tests import needs, systems
from tests.system.runs import SMALL, STRAIGHT_IN, wait_for


def replay(game, tape, level=None):
    """Yield each tick's input, and the simulation after it."""
    reader = reader_of(tc.Tape.load(tape))
    sim = tc.Sim(game, seed=reader.header.seed, level=level)
    for event in reader.events():
        if isinstance(event, dict):
            sim.step(pad := definition_of(game).rules.layout.decode(event[0]))
            yield pad, sim


def until_taped(tape, game, test):
    """Wait until an input that passes the test is on the growing tape."""

    def taped():
        ticks = (event for event in reader_of(tc.Tape.load(tape)).events() if isinstance(event, dict))
        return any(test(definition_of(game).rules.layout.decode(tick[0])) for tick in ticks)

    wait_for(taped, "the input to reach the tape")


def test_real_keys_move_the_runner_and_that_tape_verifies(start, screen, tmp_path):
    run = start(
        "play", "yard", *STRAIGHT_IN, "--record", tape := tmp_path / "a.tape", "--json", env=screen.env
    )
    run.ready("sim")
    screen.do("mousemove 160 90 keydown d sleep 0.4 keyup d key --delay 0 space keydown w sleep 0.4 keyup w")
    until_taped(tape, yard.game, lambda pad: pad.move.y > 0.9)
    screen.do("key Escape key q")
    run.ended()

    path = np.array([sim.world.all(yard.Runner).one().pos for _, sim in replay(yard.game, tape)])
    assert path[:, 0].min() < -0.2 and path[:, 1].max() > 0.1 and path[:, 2].max() > yard.START.z
    assert start("verify", "yard", tape, "--json").ended().answer["digest"] == run.answer["digest"]
    assert run.complaints == []


@pytest.mark.long
def test_the_mouse_looks_around_a_real_map_and_escape_pauses(start, screen, tmp_path):
    level, tape = needs.data("maps/e1m1.map"), tmp_path / "a.tape"
    run = start(
        "play",
        "arena",
        "--level",
        level,
        *STRAIGHT_IN,
        "--record",
        tape,
        "--screenshot",
        "a.png",
        env=screen.env,
    )
    run.ready("sim")
    screen.do("keydown w sleep 0.5 keyup w" + " mousemove_relative 20 5 sleep 0.05" * 10)
    until_taped(tape, arena.game, lambda pad: pad.look.pitch < -0.05)
    screen.do("key Escape")
    wait_for(lambda: run.next_status()["tick"] == run.next_status()["tick"], "the pause")
    paused = run.next_status()
    assert run.next_status()["frames"] > paused["frames"]
    screen.do("key Return")
    run.until("status", lambda status: status["tick"] > paused["tick"])
    run.interrupt()
    run.ended()

    steps = replay(arena.game, tape, tc.Level.load(level))
    seen = np.array([(pad.look.yaw, *sim.world.all(arena.Player).one().pos) for pad, sim in steps])
    assert -0.6 < np.diff(np.unwrap(seen[[0, -1], 0])) < -0.2  # to the right, by 200 counts at most
    assert np.linalg.norm(seen[-1, [1, 3]] - seen[0, [1, 3]]) > 0.2
    assert len(np.unique(np.asarray(Image.open(tmp_path / "a.png")).reshape(-1, 3), axis=0)) > 50
    assert start("verify", "arena", tape, "--level", level, "--json").ended().answer["ok"]


def test_a_digit_is_pressed_and_released_whatever_shift_does(start, screen, tmp_path):
    (tmp_path / "game.py").write_text(
        "import tercet as tc\nclass Pad(tc.Input):\n    one: tc.Button = tc.button('1')\n"
        "game = tc.Game('Keys', input=Pad, systems=[lambda w: w.input(Pad, 0).one.released and print('up')])"
    )
    run = start("play", "game.py", *STRAIGHT_IN, env=screen.env)
    run.ready("sim")
    screen.do("mousemove 160 90 keydown 1 keydown shift keyup 1")
    wait_for(lambda: run.complaints == ["up"], "the release")
    screen.do("key 1")
    wait_for(lambda: run.complaints == ["up", "up"], "the second press")


def coin_times(samples):
    """When the band around the coin's pitch sounds, and is no mere harmonic of the fanfare."""
    windows = np.lib.stride_tricks.sliding_window_view(samples.mean(axis=1), 960)[::240] * np.hanning(960)
    spectra = np.abs(np.fft.rfft(windows)) / 240
    band, below = spectra[:, 23:30].max(axis=1), spectra[:, 7:18].max(axis=1)
    times = []
    for time in np.flatnonzero((band > 0.08) & (band > 2 * below)) / 200:
        if not times or time > times[-1] + 0.25:
            times.append(time)
    return np.array(times)


def test_the_bot_wins_in_real_time_and_the_speakers_play_five_coins(start, pulse, tmp_path):
    env = pulse.start().env
    run = start(
        "play", "yard", "--bot", "--headless", *SMALL, "--record-audio", "mix.wav", "--json", env=env
    ).ended()
    alone = start("sim", "yard", "--json").ended().answer
    assert run.answer["result"] and (run.answer["ticks"], run.answer["digest"]) == (
        alone["ticks"],
        alone["digest"],
    )
    assert (
        run.events("exited")[0]["t"] - run.until("ready", lambda e: e["process"] == "sim")["t"]
        > alone["ticks"] / 60
    )
    assert [event["backend"] for event in run.events("audio_backend")][:2] == ["silent", "device"]
    assert run.err == ""

    played = pulse.heard()
    mixed, _ = soundfile.read(tmp_path / "mix.wav")
    assert len(coin_times(played)) == len(coin_times(mixed)) == 5
    for samples in (played, mixed):  # the fanfare was allowed to die away
        assert np.abs(np.trim_zeros(samples[:, 0])[-48:]).max() < 5e-4


def blocking(tmp_path, **raising):
    """An environment in which importing these modules raises."""
    (folder := tmp_path / "blocked").mkdir()
    for name, error in raising.items():
        (folder / f"{name}.py").write_text(f"raise {error}")
    return {"PYTHONPATH": str(folder)}


def test_sim_and_verify_need_no_window_or_sound_library_and_give_the_digest_that_play_gave(start, tmp_path):
    flags = "arena", "--seed", 5, "--seconds", 2, "--json"
    played = start("play", *flags, "--bot", "--headless", *SMALL, "--record", "a.tape").ended().answer
    env = blocking(tmp_path, pyglet="ImportError", sdl2="ImportError", sounddevice="ImportError")
    assert start("sim", *flags, env=env).ended().answer["digest"] == played["digest"]
    assert start("verify", "arena", "a.tape", "--json", env=env).ended().answer["digest"] == played["digest"]
    assert played["ticks"] == 120


@pytest.mark.parametrize("portaudio", [True, False])
def test_no_device_or_no_portaudio_is_one_line_and_the_game_plays_on(start, tmp_path, portaudio):
    if portaudio and (Path("/dev/snd").exists() or sys.platform != "linux"):
        pytest.skip("this machine has a sound device")
    env = {} if portaudio else blocking(tmp_path, sounddevice="OSError('PortAudio library not found')")
    run = start("play", "yard", "--headless", *SMALL, "--json", env=env)
    wait_for(lambda: run.err, "the notice")
    tick = run.next_status()["tick"]
    run.until("status", lambda status: status["tick"] > tick)
    run.interrupt()
    assert run.ended().err.count("\n") == 1 and "the game plays on in silence" in run.err
    assert [event["backend"] for event in run.events("audio_backend")] == ["silent"]


@pytest.mark.parametrize(
    ("flags", "ticks", "wins"),
    [(["--seconds", 0.5], 30, False), pytest.param([], 378, True, marks=pytest.mark.long)],
    ids=["briefly", "to the end"],
)
@systems.only_linux("a machine that can be without a display")
def test_with_no_display_the_bot_plays_and_leaves_a_screenshot_and_a_verified_tape(
    start, home, flags, ticks, wins
):
    run = start("play", "yard", *SMALL, *flags, program=needs.ROOT / "dev").ended()
    assert "there is no display" in run.err and f".tape: verified: {ticks} ticks" in run.err
    screenshot, tape = sorted((home / "runs").iterdir())
    red, green, blue = Image.open(screenshot).getpixel((20, 170))
    assert green > 1.4 * max(red, blue) and bool(tc.verify(yard.game, tape).result) == wins


WITH_ASSETS = """
import protocol, runtime
import tercet as tc

class Coin(tc.Entity):
    look = tc.Look("kenney/coin.glb", scale=protocol.SCALE)

class Lost(tc.Entity):
    look = tc.Look("gone.glb")

def ring(w):
    if w.tick % 20 == 0:
        w.cue(tc.Cue(tc.Sound(runtime.SOUND), tc.Sound("protocol.py")))
    if w.tick == 60:
        w.finish()

level = tc.Level(tc.place(Coin, pos=tc.Vec3(0, -0.8, 0)), tc.place(Lost, pos=tc.Vec3(0, 0, -99)))
view = tc.View(tc.Follow(tc.Vec3(), distance=3))
game = tc.Game("Assets", level=level, systems=[ring], view=lambda w, _: view)
"""


def test_a_game_with_real_assets_broken_ones_and_modules_named_like_ours_plays(start, tmp_path):
    (tmp_path / "game.py").write_text(WITH_ASSETS)
    (tmp_path / "protocol.py").write_text("SCALE = 4")
    (tmp_path / "runtime.py").write_text("SOUND = 'coin.ogg'")
    (tmp_path / "kenney").symlink_to(needs.data("models/kenney"))
    (tmp_path / "coin.ogg").symlink_to(needs.data("sounds/kenney_coin.ogg"))
    run = start(
        "play",
        f"../{tmp_path.name}",
        "--headless",
        *SMALL,
        "--screenshot",
        "a.png",
        "--record-audio",
        "a.wav",
    ).ended()

    model, sound = sorted(run.complaints)
    assert "gone.glb: cannot read" in model and "protocol.py: cannot be decoded as a sound" in sound
    red, green, blue = Image.open(tmp_path / "a.png").getpixel((140, 90))
    assert red > green > 1.4 * blue
    assert np.abs(soundfile.read(tmp_path / "a.wav")[0]).max() > 0.05


@pytest.mark.parametrize("name", ["models/khronos/Fox/glTF/Fox.gltf", "maps/lqdm2.map"])
def test_view_shows_a_model_or_a_level(start, tmp_path, name):
    run = start("view", needs.data(name), "--headless", *SMALL, "--screenshot", "a.png").ended()
    picture = np.asarray(Image.open(tmp_path / "a.png")).astype(int)[:150]
    assert [line for line in run.complaints if "types of entity have no kind" not in line] == []
    assert np.mean(picture[..., 2] < 180) > 0.02  # the sky is bluer than that everywhere


@pytest.mark.long
@systems.only_linux("/proc")
def test_a_first_launch_plays_plain_and_switches_to_compiled_kernels_on_the_way(start, tmp_path):
    cold = {"TERCET_CACHE": str(tmp_path / "cache")}
    run = start("play", "arena", "--bot", "--headless", "--size", "32x18", "--record", "a.tape", env=cold)
    maps = Path(f"/proc/{run.ready('sim')}/maps")
    assert "llvmlite" not in maps.read_text() and not list(tmp_path.glob("cache/kernels/*.nbc"))
    wait_for(lambda: "llvmlite" in maps.read_text(), "the compiled kernels", seconds=400)
    run.next_status(), run.next_status(), run.next_status()
    run.interrupt()
    assert run.ended().complaints == []
    assert tc.verify(arena.game, tmp_path / "a.tape").ok


def test_keys_show_the_frame_report_and_the_atlas(start, screen, tmp_path):
    run = start("play", "yard", *STRAIGHT_IN, "--screenshot", "a.png", "--overlay", "report", env=screen.env)
    run.ready("sim")
    screen.do("mousemove 160 90 key F4 key F3 key Escape key q")
    run.ended()
    picture = np.asarray(Image.open(tmp_path / "a.png")).astype(int)
    assert np.ptp(picture[150, 200:310], axis=1).min() == 0  # the atlas is grey, and the grass is not
    assert picture[:40, 200:].min() > 60  # the report's dark outline has gone


def test_a_click_presses_a_button_and_an_exit_leads_to_a_level_that_is_then_drawn(start, screen, tmp_path):
    def room(name, color, *entities):
        brushes = [{"at": [0, y, 0], "size": [40, 1, 40], "material": "m"} for y in (-0.5, 4)]
        level = {"materials": {"m": {"baseColor": color}}, "brushes": brushes}
        (tmp_path / name).write_text(json.dumps(level | {"entities": [{"type": "player_spawn"}, *entities]}))

    button = {"type": "button", "at": [0, 2, 9], "size": [30, 4, 1], "target": "way"}
    room("a.json", "#0000ff", button, {"type": "exit", "name": "way", "at": [9, 9, 9], "to": "b"})
    room("b.json", "#ff0000", {"type": "marker"})
    options = "--level", "a.json", "--record", "a.tape", "--screenshot", "a.png"
    run = start("play", "arena", *STRAIGHT_IN, *options, env=screen.env)
    run.ready("sim")
    screen.do("mousemove 160 90 click 1 sleep 0.2 click 1")
    wait_for(lambda: "b.json: these types of entity" in run.err, "the next level")
    drawn = run.next_status()["frames"]
    run.until("status", lambda status: status["frames"] > drawn + 2)
    run.interrupt()
    run.ended()
    floor = np.asarray(Image.open(tmp_path / "a.png"))[130, 160]
    assert floor[0] > 2 * int(floor[2]) and len(run.complaints) == 1
    assert start("verify", "arena", "a.tape", "--level", "a.json", "--json").ended().answer["ok"]
