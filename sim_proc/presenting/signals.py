"""Numbers what happens once, and keys what lasts, so that every snapshot can be complete."""

from collections import Counter, deque

import msgspec
from xxhash import xxh3_64_intdigest

from protocol.effects import Cue, Effect, Shake
from protocol.messages import (
    CUE_WINDOW,
    MAX_CUES,
    MAX_HELD,
    Burst,
    HeldEffect,
    HeldSound,
    SoundCue,
    VisualCue,
)
from protocol.sounds import Sound
from protocol.vectors import Vec3
from sim_proc.maths.rng import mix
from sim_proc.step.world import Signal


class Signals:
    def __init__(self) -> None:
        self.sounds: deque[SoundCue] = deque(maxlen=MAX_CUES)
        self.visuals: deque[VisualCue] = deque(maxlen=MAX_CUES)
        self.held_sounds: list[HeldSound] = []
        self.held_effects: list[HeldEffect] = []
        self.last_sound = 0
        self._last_visual = 0

    def add_cues(self, cues: list[Signal], tick: int, now: float, listener: Vec3, *, heard: bool) -> None:
        for order, signal in enumerate(cues[-MAX_CUES:]):
            assert isinstance(signal.what, Cue)
            for place, part in enumerate(signal.what.parts):
                # From the run alone, so that a replay shows the same sparks.
                seed = mix(tick, signal.source or order, place)
                if isinstance(part, Sound):
                    if heard:
                        self.last_sound += 1
                        self.sounds.append(SoundCue(self.last_sound, now, part, signal.at, seed))
                    continue
                self._last_visual += 1
                if isinstance(part, Shake):
                    self.visuals.append(VisualCue(self._last_visual, now, shake=part))
                else:
                    burst = Burst(part, signal.at or listener, signal.direction, seed)
                    self.visuals.append(VisualCue(self._last_visual, now, burst))

    def restate(self, held: list[Signal], tick: int, listener: Vec3) -> None:
        began = {sound.key: sound.began for sound in self.held_sounds}
        self.held_sounds, self.held_effects = [], []
        seen: Counter[int] = Counter()
        for what, source, at, direction, per_second in held[:MAX_HELD]:
            identity = mix(xxh3_64_intdigest(msgspec.msgpack.encode(what)), source)
            seen[identity] += 1  # one flame held at three places is three flames
            key = mix(identity, seen[identity])
            if isinstance(what, Sound):
                self.held_sounds.append(HeldSound(key, what, at, began.get(key, tick)))
            elif isinstance(what, Effect):
                self.held_effects.append(
                    HeldEffect(key, Burst(what, at or listener, direction, key), per_second)
                )

    def forget_old(self, now: float) -> None:
        for window in (self.sounds, self.visuals):
            while window and now - window[0].time > CUE_WINDOW:
                window.popleft()
