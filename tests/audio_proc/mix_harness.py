"""Plays a game through the presenter and the mixer, faster than real time, and returns the samples."""

from pathlib import Path

import msgspec
import numpy as np
import soundfile

import tercet as tc
from audio_proc.assets.blocks import BLOCK, RATE
from audio_proc.assets.loading import load_inline
from audio_proc.mix.mixer import Mixer
from protocol.ipc.messages.manifest import Manifest
from protocol.ipc.messages.soundscape import Soundscape, Voices
from sim_proc.presenting.presenter import FrameOptions, Presenter
from sim_proc.runs.run import Run
from tercet import Vec3

LOUD = 0.5  # a tone's amplitude
MIDDLE = np.sqrt(0.5)  # of each side, for a sound straight ahead
EVERYWHERE = tc.NoAttenuation()


def tone(*pitches, seconds=1.0, hertz=RATE, **options):
    """A file of tones, in the working folder. It begins at its loudest."""
    name = f"{'+'.join(map(str, pitches))}-{seconds}-{hertz}.wav"
    waves = np.cos(2 * np.pi * np.outer(np.arange(round(seconds * hertz)) / hertz, pitches))
    if not Path(name).exists():
        soundfile.write(name, LOUD * waves.sum(axis=1), hertz, "FLOAT")
    return tc.Sound(name, **options)


def level(samples, pitch):
    """Of one tone on each side, as a share of the file's own."""
    window = np.hanning(len(samples))
    wave = np.exp(2j * np.pi * pitch * np.arange(len(samples)) / RATE) * window
    return np.abs(wave @ samples) / window.sum() * 2 / LOUD


def decibels(ratio):
    return 20 * np.log10(np.maximum(ratio, 1e-12))


def loudness(samples):
    return np.sqrt(np.mean(np.square(samples), axis=0))


def click(samples, after=0):
    """The peak of all that is above 3 kHz, in dB of a tone. A tone that is cut dead reads about -8."""
    taps = np.arange(-64, 65)
    low = np.sinc(taps * 2 * 3000 / RATE) * np.blackman(len(taps))
    high = (taps == 0) - low / low.sum()
    return decibels(
        max(np.abs(np.convolve(side, high)[after : len(side)]).max() for side in samples.T) / LOUD
    )


def carried(message, kind):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(message), type=kind)


class Ears:
    """The listener is at the origin, with +X to the right, unless `self.view` says otherwise."""

    def __init__(self, *parts, sounds=(), game=None, folder=Path(), loader=load_inline, **audio):
        self._loader = loader
        self.view, self.warnings, self._script, self._folder = {}, [], None, folder
        level = tc.Level(*parts, tc.Bank("test", *sounds))
        game = game or tc.Game(
            "Ears", level=level, systems=[self._step], view=self._view, audio=tc.Audio(**audio)
        )
        self.run = Run(game, seed=0)
        self.run.join(0)
        self.presenter = Presenter(game, self.run.world, folder, incarnation=1)
        self.now = 0.0
        self.new_mixer()
        self._present(paused=False)

    def new_mixer(self):
        self.mixer, self._frames = Mixer(self.warnings.append, self._loader), round(self.now * RATE)
        self.mixer.load(self._folder, carried(self.presenter.manifest([]), Manifest).acoustics)

    def hear(self, seconds, script=None, *, paused=False):
        """`script` gets the world and the seconds since this call, on each tick."""
        blocks, began = [], self.run.world.tick
        self._script = script and (lambda w: script(w, (w.tick - began) / 60))
        for _ in range(round(seconds * 60)):
            if not paused:
                output = self.run.step(dict.fromkeys(self.run.world.seats, self.run.rules.layout.neutral))
                self.presenter.collect(output, self.now)
            self._present(paused)
            self.now += 1 / 60
            while self._frames < self.now * RATE:
                blocks.append(self.mixer.render())
                self._frames += BLOCK
        return np.concatenate(blocks)

    def steady(self, sound, at=None, **options):
        """The second half of 0.4 s of holding it."""
        return self.hear(0.4, lambda w, _: w.hold(sound, at=at, **options))[RATE // 5 :]

    def _step(self, w):
        if self._script:
            self._script(w)

    def _view(self, _w, _seat):
        return tc.View(tc.Follow(Vec3()), **{"listener": tc.Listener(Vec3(), Vec3(0, 0, -1))} | self.view)

    def _present(self, paused):
        soundscape = self.presenter.present(self.now, tc.Aim(), FrameOptions(paused=paused), (0, 0))[1]
        self.mixer.update(carried(soundscape, Soundscape))
        self.presenter.sounds.placed = carried(self.mixer.report(2), Voices).placed


def once(*sounds, at=None):
    """A script that cues these on its first tick."""
    return lambda w, seconds: [w.cue(sound, at=at) for sound in sounds * (seconds == 0)]
