"""The device's life against a real sound server, judged from what that server played."""

import json
import signal

import numpy as np
import pytest
import soundfile

from protocol.formats.volumes import volumes_file
from runtime.reporting.log import logs
from tests.audio_proc.mix_harness import LOUD, level
from tests.system.runs import wait_for

TINY = "--headless", "--size", "32x18"
RATE, LONG = 48_000, 120  # seconds

GAME = """
import tercet as tc

CLOCK = tc.Sound("clock.wav", loop=True)
VIEW = tc.View(music=tc.Music("music.wav"))
game = tc.Game("Clocks", systems=[lambda w: (w.rng.random(), w.hold(CLOCK))], view=lambda w, _: VIEW)
"""


@pytest.fixture(autouse=True)
def _clocks(tmp_path):
    """A loop on the left, music on the right. Each rises by 20 Hz a second, so its pitch tells its place."""
    time = np.arange(LONG * 8000) / 8000
    sweep = LOUD * np.sin(2 * np.pi * (300 + 10 * time) * time)
    soundfile.write(tmp_path / "clock.wav", np.column_stack((sweep, 0 * sweep)), 8000)
    soundfile.write(tmp_path / "music.wav", np.column_stack((0 * sweep, sweep)), 8000)
    (tmp_path / "game.py").write_text(GAME)
    (volumes := volumes_file("Clocks")).parent.mkdir(parents=True)
    volumes.write_text('{"music": 0.4}')


def until_heard(run, pulse, gains=(1, 0.4), sink="null"):
    """Wait for both at these gains, and return how far each is ahead of the clock."""
    begun, began = len(pulse.heard(sink)), run.until("ready", lambda event: event["process"] == "sim")["t"]

    def places():
        samples = pulse.heard(sink)[begun:][-RATE // 10 :]
        if len(samples) < RATE // 10:
            return None
        pitches = np.abs(np.fft.rfft(samples * np.hanning(len(samples))[:, None], RATE, axis=0)).argmax(
            axis=0
        )
        levels = [level(samples[:, side], pitch) for side, pitch in enumerate(pitches)]
        return levels == pytest.approx(gains, rel=0.05) and list((pitches - 300) / 20 - (run.now() - began))

    return wait_for(places, "sound")


@pytest.mark.long
def test_a_server_that_comes_late_dies_and_freezes_costs_no_volume_no_place_and_no_tick(start, pulse):
    run = start("play", "game.py", *TINY, "--json", env=pulse.env)
    wait_for(lambda: "no sound" in run.err, "the notice")
    offsets = until_heard(run, pulse.start())

    pulse.kill()
    run.next_status(), run.next_status(), run.next_status()
    offsets += until_heard(run, pulse.start())

    pulse.server.send_signal(signal.SIGSTOP)
    wait_for(lambda: len(run.events("audio_backend")) >= 5, "the freeze to be noticed")
    tick = run.next_status()["tick"]
    run.until("status", lambda status: status["tick"] > tick + 90)
    pulse.server.send_signal(signal.SIGCONT)
    wait_for(lambda: run.events("audio_backend")[-1]["backend"] == "device", "the thaw")
    offsets += until_heard(run, pulse)
    volumes_file("Clocks").write_text(json.dumps({"sfx": 0.5, "music": 0.8}))
    until_heard(run, pulse, gains=(0.5, 0.8))

    pulse.server.send_signal(signal.SIGSTOP)  # nor does it hold up the exit
    run.interrupt()
    played = run.ended().answer
    assert np.ptp(np.reshape(offsets, (3, 2)), axis=0).max() < 1  # each gap was longer than that
    assert run.complaints == []
    told = ["is back" in line for line in run.err.splitlines()]
    assert told[:6] == [False, True] * 3 and "the device was lost" in run.err.splitlines()[2]
    assert logs()[-1].read_text().count("the sound is back") == sum(told)
    alone = start("sim", "game.py", "--seconds", played["ticks"] / 60, "--json").ended().answer
    assert alone["digest"] == played["digest"]


def test_a_device_is_chosen_by_name_and_taken_up_when_it_appears(start, pulse):
    run = start(
        "play", "game.py", *TINY, "--audio-device", "HEADphones", env=pulse.start(["null", "other"]).env
    )
    until_heard(run, pulse)
    assert (
        "'HEADphones': there is none of that name among: pulse" in run.err and not pulse.heard("other").any()
    )
    (pulse.folder / ".asoundrc").write_text("pcm.my_headphones { type pulse device other }\n")
    until_heard(run, pulse, sink="other")
    wait_for(lambda: not pulse.heard()[-RATE // 10 :].any(), "the default to fall silent")
    run.interrupt()
    assert run.ended().complaints[1:] == ["tercet: the sound device 'HEADphones' is in use"]


STREET = """
import tercet as tc
from tercet import Vec3

class Door(tc.Mover):
    layer = "level"

HUM = tc.Sound("200.wav", loop=True, attenuation=tc.NoAttenuation())
BROOK = tc.Ribbon("Brook", [(Vec3(-4, 0, z), Vec3(-8, 0, z)) for z in (-9, 9)], center=tc.Sound("700.wav"))

def shut(w):
    w.hold(HUM, at=Vec3(0, 0, 9))
    if w.tick == 210:  # the mixer may start seconds after the simulation
        w.spawn(Door, pos=Vec3(0, 0, 4), size=Vec3(3, 3, 1))

view = tc.View(listener=tc.Listener(Vec3()))
game = tc.Game("Street", level=tc.Level(BROOK), systems=[shut], view=lambda w, _: view)
"""


@pytest.mark.long
def test_across_the_processes_a_door_that_shuts_halves_a_hum_and_a_river_is_on_its_side(start, tmp_path):
    for pitch in (200, 700):
        soundfile.write(
            tmp_path / f"{pitch}.wav", LOUD * np.sin(2 * np.pi * pitch * np.arange(RATE) / RATE), RATE
        )
    (tmp_path / "game.py").write_text(STREET)
    assert start("play", "game.py", *TINY, "--seconds", 5, "--record-audio", "a.wav").ended().complaints == []
    mix = soundfile.read(tmp_path / "a.wav")[0]
    stretches = np.array_split(mix, len(mix) // 2400)
    hums = [round(np.hypot(*level(stretch, 200)), 2) for stretch in stretches]
    assert hums.count(1) > 5 and hums.count(0.5) > 5 and hums[-8] == 0.5
    assert np.median([level(stretch, 700) for stretch in stretches[-20:]], axis=0) == pytest.approx(
        (0, 0.25), abs=0.01
    )
