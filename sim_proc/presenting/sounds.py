"""Makes the mixer's snapshot: numbers the cues, keys the held sounds, and works out their occlusion.

A sound's share is how much of it gets through the walls to the listener, from 0 to 1.
"""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import count
from math import dist, inf
from numbers import Real
from typing import Any

import numpy as np
from msgspec.structs import replace

from protocol.ipc.columns import HELD_SOUND
from protocol.ipc.messages.snapshot import MAX_CUES, MAX_HELD, Stamp
from protocol.ipc.messages.soundscape import HeldSounds, MusicOrder, SoundCue, Soundscape
from protocol.values.ribbon import Ribbon
from protocol.values.sounds import Listener, Music, Sound
from protocol.values.vectors import ZERO, Vec3
from sim_proc.game.audio import Audio
from sim_proc.game.callbacks import call_read_only, error_at_function
from sim_proc.maths.rng import mix
from sim_proc.presenting.signals import forget_old
from sim_proc.step.outputs import Signal
from sim_proc.step.world import ReadWorld

MAX_NEW_CUES = 128  # in one snapshot; the most important are kept
MAX_INITIAL_SHARES = 64  # in one snapshot; beyond that, a new sound takes the share of the nearest one
MAX_HELD_RIBBONS = 64


@dataclass(slots=True)
class _Voice:
    """A held sound, with what must stay the same about it from tick to tick."""

    signal: Signal
    key: int
    began: int
    seed: int
    share: float | None = None


class Sounds:
    """Keeps the recent sound cues, the held sounds and the music, and makes soundscapes of them."""

    def __init__(self, audio: Audio, world: ReadWorld) -> None:
        self.last_cue = 0
        self.placed: list[tuple[int, Vec3]] = []  # the voices that the mixer asks about
        self._audio = audio
        self._world = world
        self._ears = [ZERO]
        self._cues: deque[SoundCue] = deque(maxlen=MAX_CUES)
        self._new_cues: list[SoundCue] = []
        self._held: list[_Voice] = []
        self._ribbons: list[Ribbon] = []
        self._keys = count(1)
        self._shares: dict[int, float] = {}  # the one that has waited longest is first
        self._initial_shares: dict[Vec3, float] = {}
        self._music_order: MusicOrder | None = None
        self._inherited: dict[object, deque[tuple[int, int]]] = {}  # when each began, and its seed

    def inherit(self, soundscape: Soundscape) -> None:
        """Take over from a simulation that died, so that neither the music nor the loops begin again."""
        self._music_order = soundscape.music
        held = soundscape.held
        for sound, began, seed in np.frombuffer(held.rows, HELD_SOUND)[["sound", "began", "seed"]].tolist():
            self._inherited.setdefault(held.sounds[sound], deque()).append((began, seed))

    def cut(self) -> None:
        """Forget the cues and the held sounds after a jump in time. The music goes on."""
        self.last_cue = 0
        self.placed = []
        self._shares = {}
        self._new_cues = []
        self._cues.clear()
        self.restate([])

    def restate(self, held: list[Signal]) -> None:
        """Replace the held sounds and ribbons with this tick's.

        One sound that is held at three places is three voices. A voice stays with its entity or its place. If
        it has moved, it continues the first voice that is left over from the same sound.
        """
        self._ribbons = [signal.what for signal in held if isinstance(signal.what, Ribbon)][:MAX_HELD_RIBBONS]
        signals = [signal for signal in held if isinstance(signal.what, Sound)]
        if len(signals) > MAX_HELD:
            signals = sorted(signals, key=lambda signal: self._rank(signal.what, signal.at))[:MAX_HELD]
        unclaimed = self._held
        voices: dict[int, _Voice] = {}  # by the index of the signal that continues each
        for likeness in (_by_source_or_place, _by_source):
            if not unclaimed:
                break
            alike: dict[object, deque[_Voice]] = {}
            for voice in unclaimed:
                alike.setdefault(likeness(voice.signal), deque()).append(voice)
            for order, signal in enumerate(signals):
                if order not in voices and (queue := alike.get(likeness(signal))):
                    voices[order] = queue.popleft()
            unclaimed = [voice for queue in alike.values() for voice in queue]
        self._held = [voices.get(order) or self._begin(signal, order) for order, signal in enumerate(signals)]
        for voice, signal in zip(self._held, signals, strict=True):
            voice.signal = signal
        if signals:
            self._inherited.clear()

    def add(self, sound: Sound, signal: Signal, seed: int, now: float) -> None:
        """Queue a sound of a cue for the next soundscape."""
        self._new_cues.append(SoundCue(0, now, sound, signal.at, seed))

    def soundscape(
        self, stamp: Stamp, music: Music | None, buses: Mapping[str, float] | None, listeners: list[Listener]
    ) -> Soundscape:
        self._ears = [listener.at for listener in listeners]
        self._initial_shares = {}
        for cue in sorted(self._new_cues, key=lambda cue: self._rank(cue.sound, cue.at))[:MAX_NEW_CUES]:
            self.last_cue += 1
            share = self._initial_share(cue.sound, cue.at)
            self._cues.append(replace(cue, number=self.last_cue, share=share))
        self._new_cues = []
        forget_old(self._cues, stamp.time)
        if not stamp.paused:
            self._update_shares()
        return Soundscape(
            stamp=stamp,
            listener=listeners[0],
            other_listeners=listeners[1:],
            cues=list(self._cues),
            held=self._held_sounds(),
            shares=dict(self._shares),
            ribbons=self._ribbons,
            music=self._music(music, stamp.time),
            buses=dict(buses or {}),
        )

    def _begin(self, signal: Signal, order: int) -> _Voice:
        if earlier := self._inherited.get(signal.what):
            return _Voice(signal, next(self._keys), *earlier.popleft())
        tick = self._world.tick
        return _Voice(signal, next(self._keys), tick, mix(tick, signal.source or order) >> 1)

    def _ear_for(self, at: Vec3) -> Vec3:
        """Return the place of the listener that hears a sound, which is the nearest."""
        return self._ears[0] if len(self._ears) == 1 else min(self._ears, key=partial(dist, at))

    def _rank(self, sound: Any, at: Vec3 | None) -> tuple[int, float]:
        """Return a sort key that puts high priorities first, and then near sounds."""
        return -sound.priority, 0.0 if at is None else dist(at, self._ear_for(at))

    def _held_sounds(self) -> HeldSounds:
        indices: dict[Any, int] = {}  # of each sound in the message's list
        rows = []
        for voice in self._held:
            signal = voice.signal
            if voice.share is None:
                voice.share = self._initial_share(signal.what, signal.at)
            index = indices.setdefault(signal.what, len(indices))
            placed = signal.at is not None
            at = signal.at or ZERO
            rows.append(  # in the order of HELD_SOUND
                (voice.key, index, voice.began, voice.seed, placed, at, signal.gain, signal.rate, voice.share)
            )
        return HeldSounds(list(indices), memoryview(np.array(rows, HELD_SOUND).tobytes()))

    def _initial_share(self, sound: Any, at: Vec3 | None) -> float:
        """Return the share with which a new sound begins, before the mixer has asked about it."""
        if at is None or dist(at, self._ear_for(at)) >= getattr(sound.attenuation, "maximum", inf):
            return 1.0
        answers = self._initial_shares
        if at not in answers and len(answers) < MAX_INITIAL_SHARES:
            answers[at] = self._share(at)
        nearest = at if at in answers else min(answers, key=partial(dist, at))
        return answers[nearest]

    def _update_shares(self) -> None:
        """Work out the shares of as many voices as the budget allows: new ones first, then the stalest."""
        moved = {voice.key: voice.signal.at for voice in self._held if voice.signal.at is not None}
        places = {key: moved.get(key, at) for key, at in self.placed}
        answered = {key: share for key, share in self._shares.items() if key in places}
        unanswered = [key for key in places if key not in answered]
        for key in [*unanswered, *answered][: self._audio.occlusion_budget]:
            answered.pop(key, None)
            answered[key] = self._share(places[key])
        self._shares = answered

    def _share(self, source: Vec3) -> float:
        """Ask the game's occlusion function for the share of a sound at this place."""
        if (occlusion := self._audio.occlusion) is None:
            return 1.0
        share = call_read_only(occlusion, self._world, source, self._ear_for(source))
        if not isinstance(share, float | int | Real | np.bool_) or share != share:  # or NaN
            raise error_at_function(occlusion, f"must return a share from 0 to 1, not {share!r}")
        return min(max(float(share), 0.0), 1.0)

    def _music(self, music: Music | None, now: float) -> MusicOrder | None:
        """Return the order to play this music. The same piece goes on through a change of gain or bus."""
        before = self._music_order
        if not music:
            self._music_order = None
        elif before and (music.asset, music.loop) == (before.music.asset, before.music.loop):
            self._music_order = MusicOrder(music, before.began)
        else:
            self._music_order = MusicOrder(music, now)
        return self._music_order


def _by_source_or_place(signal: Signal) -> object:
    return signal.what, signal.source or signal.at


def _by_source(signal: Signal) -> object:
    return signal.what, signal.source, signal.at is None
