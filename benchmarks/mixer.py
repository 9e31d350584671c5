"""256 filtered, panned voices at varying pitch; and what ribbons cost."""

import tempfile
import time
from itertools import count
from pathlib import Path

import msgspec
import numpy as np
import soundfile

import tercet as tc
from audio_proc.blocks import BLOCK, RATE
from audio_proc.mixer import KERNELS, Mixer
from benchmarks.measuring import Measure, race, timed
from benchmarks.openal import Loopback
from protocol.columns import HELD_SOUND
from protocol.messages import Acoustics, HeldSounds, Soundscape, Stamp

VOICES, TICKS, GAIN = 256, 60, 0.05
BLOCKS = TICKS * RATE // 60 // BLOCK
decode = msgspec.msgpack.Decoder(Soundscape).decode


def steering(tick):
    """Each voice circles the listener, and its pitch wanders between a half and one and a half."""
    turns = np.arange(VOICES) + tick / 60
    places = np.column_stack((np.sin(turns), 0 * turns, np.cos(turns))) * (2 + np.arange(VOICES) % 9)[:, None]
    return places, 1 + np.sin(turns * 1.7) / 2


def soundscape(tick, sounds=(), rows=b"", ear=tc.Vec3()):
    stamp = Stamp(1, 1, 0, tick, 1 / 60, tick / 60)
    return msgspec.msgpack.encode(
        Soundscape(stamp, tc.Listener(ear), [], HeldSounds(list(sounds), memoryview(rows)))
    )


def loaded(folder, acoustics):
    (mixer := Mixer(print)).load(folder, acoustics)
    while not mixer.ready:
        time.sleep(0.01)
    return mixer


def second_of(steer, render):
    """A second of sound, with a new tick's orders whenever one falls due."""

    def play():
        ticks = 0
        for block in range(BLOCKS):
            while steer and ticks * BLOCKS <= block * TICKS:
                steer(ticks)
                ticks += 1
            last = render()
        assert 0.001 < last.std() < 0.5

    return timed(play)


def voices(folder):
    noise = np.random.default_rng(1).uniform(-0.5, 0.5, 2 * RATE).astype(np.float32)
    soundfile.write(folder / "noise.wav", noise, RATE, "FLOAT")
    sound = tc.Sound("noise.wav", gain=GAIN, loop=True, max_instances=VOICES)
    mixer, peer = loaded(folder, Acoustics([sound], voices=VOICES)), Loopback(noise, VOICES, GAIN / 2)
    rows, messages, orders = np.zeros(VOICES, HELD_SOUND), [], []
    rows["key"], rows["placed"], rows["gain"], rows["share"] = np.arange(VOICES) + 1, True, 1, 0.5
    for tick in range(TICKS):
        rows["at"], rows["rate"] = steering(tick)
        messages.append(soundscape(tick, [sound], rows.tobytes()))
        orders.append((rows["at"].tolist(), rows["rate"].tolist()))

    times = race(
        second_of(lambda tick: mixer.update(decode(messages[tick])), mixer.render),
        second_of(lambda tick: peer.steer(*orders[tick]), peer.render),
        second_of(None, mixer.render),
        second_of(None, peer.render),
        rounds=15,
    )
    assert mixer._scene.roster.voices["heard"].sum() == peer.playing() == VOICES
    peer.close()
    ours, theirs, ours_still, theirs_still = (seconds / BLOCKS * 1e6 for seconds in times)
    name, unit = f"OpenAL Soft {peer.version}", "µs a block"
    yield Measure(
        "mixer", unit, ours, theirs, name, 1.5, "Every voice moves and changes pitch 60 times a second."
    )
    yield Measure(
        "mixer_still", unit, ours_still, theirs_still, name, 1.5, "The mixing alone, with no new orders."
    )


def ribbons(folder):
    def among(total):
        """Five are near. The rest are spread over 20 km."""
        starts = [(-90 + 40 * n, 0) for n in range(5)] + [
            (900 + n % 40 * 500, n // 40 * 500) for n in range(total - 5)
        ]
        water = dict.fromkeys(
            ("center", "forward", "back", "right", "left"), tc.Sound("builtin:river", loop=True)
        )
        rivers = [
            tc.Ribbon(
                f"{x} {z}",
                [(tc.Vec3(x, 0, z + d), tc.Vec3(x + 4, 0, z + d)) for d in range(0, 400, 20)],
                **water,
            )
            for x, z in starts
        ]
        mixer, ticks = loaded(folder, Acoustics([water["center"]], rivers)), count()

        def walk():
            for _ in range(TICKS):
                tick = next(ticks)
                mixer.update(decode(soundscape(tick, ear=tc.Vec3(0, 2, tick / 10))))
            assert mixer._scene.roster.voices.size == 25

        return timed(walk)

    many, few = (seconds / TICKS * 1e6 for seconds in race(among(1000), among(100), rounds=15))
    yield Measure(
        "ribbons", "µs an update", many, few, "100 ribbons", None, "Ours is 1,000. Five of each are near."
    )


def run():
    KERNELS.load_now()
    with tempfile.TemporaryDirectory() as folder:
        yield from voices(Path(folder))
        yield from ribbons(Path(folder))
