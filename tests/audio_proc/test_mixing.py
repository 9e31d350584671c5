"""Everything here is judged from rendered samples."""

from concurrent.futures import Future
from math import sqrt

import numpy as np
import pytest

import tercet as tc
from audio_proc.backends import BLOCK, Silent
from audio_proc.builtin_sounds import MAKERS
from audio_proc.clips import RATE, Clip
from audio_proc.mixer import Mixer
from audio_proc.scene import SoundScene
from protocol.assets import BUILTIN_SOUNDS
from protocol.messages import HeldSound, Listener, SoundCue, Soundscape
from tercet import Vec3
from tests.protocol.snapshots import TICK, stamp

FRAMES = round(TICK * RATE)
STEEPEST = 0.5 * 2 * np.pi * 200 / RATE  # the largest step between two samples of the "200" tone


def request(asset):
    """An asset is the pitch of a one-second tone, which begins and ends at its loudest."""
    future = Future()
    future.set_result(
        Clip(0.5 * np.cos(2 * np.pi * int(asset) * np.arange(RATE)[:, None] / RATE).astype("f4"))
    )
    return future


class Ears:
    def __init__(self, tick=0):
        self.mixer, self.tick = Mixer(SoundScene(request)), tick

    def hear(self, *, cues=(), held=(), paused=False):
        """One tick. Each cue and held sound is a sound and its place."""
        self.tick += not paused
        now = stamp(self.tick, paused=paused)
        once = [SoundCue(100 * self.tick + n, now.time, *cue, seed=577 * n) for n, cue in enumerate(cues)]
        lasting = [HeldSound(n, *pair, began=1) for n, pair in enumerate(held)]
        self.mixer.update(Soundscape(now, Listener(Vec3(), right=Vec3(1, 0, 0)), once, lasting))
        return np.concatenate([self.mixer.render(500) for _ in range(FRAMES // 500)])


def level(samples, pitch):
    """Of one tone in each channel, as a share of the clip's own."""
    return np.abs(np.exp(2j * np.pi * pitch * np.arange(len(samples)) / RATE) @ samples) / len(samples) * 4


@pytest.mark.parametrize(
    ("rolloff", "distance", "gain"),
    [
        (tc.InverseRolloff(), 0.5, 1),
        (tc.InverseRolloff(2, 40, factor=2), 6, 0.2),
        (tc.InverseRolloff(1, 41), 39, 0.5 / 39),
        (tc.InverseRolloff(), 40, 0),
        (tc.LinearRolloff(2, 10), 4, 0.75),
        (tc.ExponentialRolloff(2, 40, factor=2), 8, 1 / 16),
        (tc.NoAttenuation(), 1000, 1),
    ],
)
def test_each_rolloff_follows_its_formula(rolloff, distance, gain):
    heard = Ears().hear(cues=[(tc.Sound("200", attenuation=rolloff), Vec3(0, 0, distance))])
    assert level(heard, 200) == pytest.approx(gain * sqrt(0.5), rel=0.01, abs=1e-6)


@pytest.mark.parametrize(
    ("at", "gains"), [((5, 0, 0), (0, 1)), ((-5, 0, 0), (1, 0)), ((1, 0, sqrt(3)), (0.383, 0.924))]
)
def test_panning_keeps_the_power(at, gains):
    heard = Ears().hear(cues=[(tc.Sound("200", attenuation=tc.NoAttenuation()), Vec3(*at))])
    assert level(heard, 200) == pytest.approx(gains, abs=0.002)


def test_the_rate_sets_the_pitch_and_its_variance_spreads_it():
    assert level(Ears().hear(cues=[(tc.Sound("200", rate=1.5), None)]), 300) == pytest.approx(
        sqrt(0.5), rel=0.01
    )
    heard = Ears().hear(cues=[(tc.Sound("2000", gain=0.3, rate_variance=0.1), None)] * 3)
    assert all(level(heard, pitch)[0] > 0.2 for pitch in (1800, 1915.4, 2030.8))


def test_starting_moving_looping_pausing_and_stopping_make_no_click():
    ears, hum = Ears(), tc.Sound("200", loop=True)
    blocks = [np.zeros((1, 2)), *(ears.hear(held=[(hum, Vec3((-1) ** n, 0, 0))]) for n in range(6))]
    blocks += [ears.hear(held=[(hum, Vec3())], paused=paused) for paused in (True, False)]
    blocks += [ears.hear(), ears.hear()]
    assert np.abs(np.diff(np.concatenate(blocks), axis=0)).max() < 1.1 * STEEPEST
    assert level(blocks[6], 200).max() > 0.9 and not blocks[7][600:].any() and not blocks[-1].any()


def test_a_one_shot_ends_without_a_click_even_if_it_loops_or_ends_loud():
    ears = Ears()
    heard = np.concatenate(
        [ears.hear(cues=[(tc.Sound("200", loop=True), None)] * (n == 0)) for n in range(6)]
    )
    assert np.abs(np.diff(heard, axis=0)).max() < 1.2 * STEEPEST
    assert heard[RATE - 200 : RATE].any() and not heard[RATE:].any()


def test_fading_out_for_the_exit_makes_no_click():
    ears = Ears()
    before = ears.hear(cues=[(tc.Sound("200"), None)])
    ears.mixer.fade_out()
    heard = np.concatenate((before, ears.mixer.render(600)))
    assert np.abs(np.diff(heard, axis=0)).max() < STEEPEST and not heard[-100:].any()


def test_a_new_mixer_joins_a_held_sound_where_it_would_be():
    held, old = [(tc.Sound("201", loop=True), None)], Ears()
    for _ in range(6):
        last = old.hear(held=held)
    assert Ears(tick=5).hear(held=held)[600:] == pytest.approx(last[600:], abs=1e-4)


def test_voices_are_limited_by_instances_then_priority():
    coins = [(tc.Sound("200", gain=0.1, max_instances=3), None)] * 40
    assert level(Ears().hear(cues=coins), 200) == pytest.approx(0.3 * sqrt(0.5), rel=0.01)
    din = [(tc.Sound("200", gain=0.02, max_instances=99), None)] * 40
    quiet, urgent = tc.Sound("400", gain=0.01), tc.Sound("600", gain=0.01, priority=1)
    heard = Ears().hear(cues=[*din, (quiet, None), (urgent, None)])
    assert [level(heard, pitch)[0] / sqrt(0.5) for pitch in (200, 400, 600)] == pytest.approx(
        [0.62, 0, 0.01], abs=0.001
    )


def test_a_loud_sum_never_leaves_the_range():
    assert 0.95 < np.abs(Ears().hear(cues=[(tc.Sound("200", gain=16), None)] * 4)).max() <= 1


def test_the_silent_backend_keeps_time_only_while_it_is_in_charge():
    rendered = []
    silent = Silent(rendered.append, now=0.0)
    for step in range(300):
        silent.advance(step / 100, in_charge=not 100 <= step < 200)
    assert sum(rendered) == pytest.approx(2 * RATE, abs=2 * BLOCK)


@pytest.mark.parametrize("name", BUILTIN_SOUNDS)
def test_a_builtin_sound_is_audible_and_its_ends_meet(name):
    wave = MAKERS[name]().samples[:, 0]
    assert 0.5 < np.abs(wave).max() < 0.8 and abs(wave.mean()) < 0.01
    assert abs(wave[-1] - wave[0]) < np.abs(np.diff(wave)).max() / 2
