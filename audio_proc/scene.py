"""Turns soundscapes into voices: which play, how loud, and on which side."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from math import cos, pi, sin

from audio_proc.clips import RATE, Clip
from audio_proc.voice import Voice
from protocol.following import CueCursor
from protocol.messages import CUE_WINDOW, Listener, SoundCue, Soundscape, Stamp
from protocol.sounds import Sound
from protocol.vectors import Vec3

MAX_VOICES = 32
HEAD_RADIUS = 1.0  # metres; closer than this a sound moves to the middle, and does not flip sides
HYSTERESIS = 1.25  # a voice gives way only to one this much louder
SKIPPED_START = 0.25  # seconds; a held sound that began longer ago than this is joined midway


@dataclass(slots=True)
class _Playing:
    sound: Sound
    at: Vec3 | None
    voice: Voice
    held: bool
    heard: bool = False


class SoundScene:
    def __init__(self, request: Callable[[str], "Future[Clip | None]"]) -> None:
        self.cues = CueCursor()
        self._request = request
        self._playing: list[_Playing] = []
        self._held: dict[int, _Playing] = {}
        self._waiting: list[SoundCue] = []  # for their clips
        self._stamp: Stamp | None = None

    @property
    def voices(self) -> list[Voice]:
        return [playing.voice for playing in self._playing]

    @property
    def sounding(self) -> int:
        return len(self._waiting) + sum(not playing.voice.finished for playing in self._playing)

    def update(self, soundscape: Soundscape) -> None:
        self._playing = [playing for playing in self._playing if not playing.voice.finished]
        if self._stamp is not None and not soundscape.stamp.follows(self._stamp):
            self._waiting = []
            for playing in self._playing:
                playing.voice.stopping |= not playing.held
        self._stamp = soundscape.stamp
        self._start_cues(soundscape)
        self._follow_held(soundscape)
        for playing, gains in self._choose(soundscape.listener):
            playing.voice.paused = soundscape.stamp.paused
            playing.voice.aim(*gains)

    def _start_cues(self, soundscape: Soundscape) -> None:
        cues, self._waiting = self._waiting + self.cues.take_new(soundscape.stamp, soundscape.cues), []
        for cue in cues:
            if not (clip := self._request(cue.sound.asset)).done():
                self._waiting += [cue] * (soundscape.stamp.time - cue.time < CUE_WINDOW)
            elif loaded := clip.result():
                # Nothing could stop a cue, so it plays once even if its sound loops.
                voice = Voice(loaded, rate=_rate(cue.sound, cue.seed), loop=False, stereo=cue.at is None)
                self._playing.append(_Playing(cue.sound, cue.at, voice, held=False))

    def _follow_held(self, soundscape: Soundscape) -> None:
        before, self._held = self._held, {}
        for held in soundscape.held:
            playing = before.pop(held.key, None)
            if (
                playing is None
                and (clip := self._request(held.sound.asset)).done()
                and (loaded := clip.result())
            ):
                rate = _rate(held.sound, held.key + held.began)
                elapsed = (soundscape.stamp.tick - held.began) * soundscape.stamp.tick_length
                position = elapsed * RATE * rate if elapsed > SKIPPED_START else 0.0
                voice = Voice(
                    loaded, rate=rate, loop=held.sound.loop, stereo=held.at is None, position=position
                )
                self._playing.append(playing := _Playing(held.sound, held.at, voice, held=True))
            if playing is not None:
                playing.at, self._held[held.key] = held.at, playing
        for playing in before.values():
            playing.voice.stopping = True

    def _choose(self, listener: Listener) -> Iterator[tuple[_Playing, tuple[float, float]]]:
        """By priority, then loudness. A refused one-shot is dropped, and a refused held sound keeps time."""

        def rank(placed: tuple[_Playing, tuple[float, float]]) -> tuple[int, float]:
            playing, (left, right) = placed
            return playing.sound.priority, (left + right) * (HYSTERESIS if playing.heard else 1)

        instances: Counter[Sound] = Counter()
        placed = [(playing, _gains(playing, listener)) for playing in self._playing]
        for playing, gains in sorted(placed, key=rank, reverse=True):
            room = instances.total() < MAX_VOICES and instances[playing.sound] < playing.sound.max_instances
            playing.heard = room and any(gains) and not playing.voice.stopping
            instances[playing.sound] += playing.heard
            playing.voice.stopping |= not (room or playing.held)
            yield playing, gains if playing.heard else (0.0, 0.0)


def _rate(sound: Sound, seed: int) -> float:
    return sound.rate * (1 + sound.rate_variance * (seed % 2001 / 1000 - 1))


def _gains(playing: _Playing, listener: Listener) -> tuple[float, float]:
    gain, pan = playing.sound.gain, 0.0
    if playing.at is not None:
        way = playing.at - listener.at
        gain *= playing.sound.attenuation.gain(way.length)
        pan = way.dot(listener.right) / max(way.length, HEAD_RADIUS)
    angle = (pan + 1) * pi / 4  # equal power
    return gain * cos(angle), gain * sin(angle)
