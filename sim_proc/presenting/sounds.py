"""Makes the mixer's snapshot: numbers the cues, keys what is held, and answers about occlusion."""

from collections import deque
from itertools import count
from math import inf
from numbers import Real

import numpy as np

from protocol.columns import HELD_SOUND
from protocol.messages import MAX_CUES, MAX_HELD, HeldSounds, Playing, SoundCue, Soundscape, Stamp
from protocol.ribbons.ribbon import Ribbon
from protocol.sounds import Listener, Music, Sound
from protocol.vectors import ZERO, Vec3
from sim_proc.asking import ask, mistake_of
from sim_proc.maths.rng import mix
from sim_proc.presenting.audio import Audio
from sim_proc.presenting.signals import forget_old
from sim_proc.presenting.views import View
from sim_proc.step.world import ReadWorld, Signal

MAX_FIRST_ANSWERS = (
    16  # in one tick; beyond that a new sound is taken to be as muffled as the last of its kind
)
MAX_HELD_RIBBONS = 64


class Sounds:
    def __init__(self, audio: Audio, world: ReadWorld) -> None:
        self.last_cue = 0
        self.placed: list[tuple[int, Vec3]] = []  # the voices that the mixer asks about
        self._audio, self._world = audio, world
        self._ear = ZERO
        self._cues: deque[SoundCue] = deque(maxlen=MAX_CUES)
        self._held = HeldSounds([], memoryview(b""))
        self._ribbons: list[Ribbon] = []
        self._begun: dict[
            tuple[Sound, int, bool, int], tuple[int, int, int, float]
        ] = {}  # key, tick, seed, share
        self._keys = count(1)
        self._places: dict[int, Vec3 | None] = {}  # of what is held, by key
        self._shares: dict[int, float] = {}  # the one that has waited longest is first
        self._first_answers: list[tuple[Sound, float]] = []
        self._playing: Playing | None = None

    def cut(self) -> None:
        self.last_cue, self.placed, self._shares = 0, [], {}
        self._cues.clear()
        self.restate([])

    def restate(self, held: list[Signal]) -> None:
        """Call it first on each tick."""
        before, self._begun, self._places, self._first_answers = self._begun, {}, {}, []
        self._ribbons = [signal.what for signal in held if isinstance(signal.what, Ribbon)][:MAX_HELD_RIBBONS]
        sounds: dict[Sound, int] = {}
        alike: dict[tuple[Sound, int, bool], int] = {}  # one hum held at three places is three hums
        rows: list[tuple[object, ...]] = []
        for sound, source, at, _, _, gain, rate in held:
            if isinstance(sound, Sound) and len(rows) < MAX_HELD:
                kind = sound, source, at is None
                alike[kind] = nth = alike.get(kind, -1) + 1
                begun = before.get((*kind, nth)) or self._begin(sound, at, mix(source, nth))
                key, tick, seed, share = self._begun[*kind, nth] = begun
                self._places[key], number = at, sounds.setdefault(sound, len(sounds))
                rows.append((key, number, tick, seed, at is not None, at or ZERO, gain, rate, share))
        self._held = HeldSounds(list(sounds), memoryview(np.array(rows, HELD_SOUND).tobytes()))

    def add(self, sound: Sound, signal: Signal, seed: int, now: float) -> None:
        self.last_cue += 1
        self._cues.append(
            SoundCue(self.last_cue, now, sound, signal.at, seed, self._first_answer(sound, signal.at))
        )

    def soundscape(self, stamp: Stamp, view: View, listener: Listener) -> Soundscape:
        self._ear = listener.at
        forget_old(self._cues, stamp.time)
        if not stamp.paused:
            self._answer_in_turn()
        rest = dict(self._shares), self._ribbons, self._music(view.music, stamp.time), dict(view.buses or {})
        return Soundscape(stamp, listener, list(self._cues), self._held, *rest)

    def _begin(self, sound: Sound, at: Vec3 | None, seed: int) -> tuple[int, int, int, float]:
        tick = self._world.tick
        return next(self._keys), tick, mix(tick, seed) >> 1, self._first_answer(sound, at)

    def _first_answer(self, sound: Sound, at: Vec3 | None) -> float:
        if at is None or (at - self._ear).length >= getattr(sound.attenuation, "maximum", inf):
            return 1.0
        if len(self._first_answers) < MAX_FIRST_ANSWERS:
            self._first_answers.append((sound, self._share(at)))
        return next((share for other, share in reversed(self._first_answers) if other == sound), 1.0)

    def _answer_in_turn(self) -> None:
        places = {key: self._places.get(key) or at for key, at in self.placed}
        answered = {key: share for key, share in self._shares.items() if key in places}
        for key in [*(key for key in places if key not in answered), *answered][
            : self._audio.occlusion_budget
        ]:
            answered.pop(key, None)
            answered[key] = self._share(places[key])
        self._shares = answered

    def _share(self, source: Vec3) -> float:
        if (occlusion := self._audio.occlusion) is None:
            return 1.0
        share = ask(occlusion, self._world, source, self._ear)
        if not isinstance(share, float | int | Real | np.bool_) or share != share:
            raise mistake_of(occlusion, f"must return a share from 0 to 1, not {share!r}")
        return min(max(float(share), 0.0), 1.0)

    def _music(self, music: Music | None, now: float) -> Playing | None:
        """It goes on through a change of gain or bus."""
        before = self._playing
        same = music and before and (music.asset, music.loop) == (before.music.asset, before.music.loop)
        self._playing = Playing(music, before.began if before and same else now) if music else None
        return self._playing
