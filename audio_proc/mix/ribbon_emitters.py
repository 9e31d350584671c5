"""Makes held sounds for the five emitters of each ribbon, such as a river, that is near the listener."""

from collections.abc import Sequence
from itertools import count

import numpy as np
from msgspec.structs import replace

from audio_proc.mix.spatialization import FADING_SHARE
from audio_proc.mix.voice_table import SEEDS, HeldRows
from protocol.formats.ribbons.collection import MeasurableRibbons
from protocol.ipc.columns import HELD_SOUND
from protocol.values.ribbon import EMITTERS, Ribbon, emitter_sounds
from protocol.values.sounds import Listener, NoAttenuation, Sound, right_of
from protocol.values.vectors import UP

FIRST_RIBBON_KEY = 1 << 62
STAGGER = 1013  # ticks; emitters with one sound play different parts of it, or they would form a comb filter


class RibbonEmitters:
    """Places the emitters of near ribbons: one at a ribbon's closest point, and four around the listener."""

    def __init__(self) -> None:
        self._level: Sequence[Ribbon] = []
        self._held: Sequence[Ribbon] = []
        self._ribbons = MeasurableRibbons()
        self._near: list[int] = []  # the ids of the ribbons for which all that follows was made
        self._sounds: list[Sound] = []
        self._rows: HeldRows = np.zeros(0, HELD_SOUND)
        self._emitters = np.zeros((2, 0), np.intp)  # of each row: which ribbon, and which of its five
        self._flows = np.zeros((2, 0, 1))  # of each ribbon: its speed, and its offset
        self._keys: dict[tuple[str, int, Sound, int], int] = {}  # so that an emitter keeps its voice
        self._new_keys = count(FIRST_RIBBON_KEY)

    def load(self, level: Sequence[Ribbon], measurable: MeasurableRibbons) -> None:
        """Start again with a level's ribbons. `measurable` holds the same ones, and is slow to make."""
        self._level = level
        self._held = []
        self._ribbons = measurable
        self._near = []

    def hold(self, held: Sequence[Ribbon]) -> None:
        """Set the ribbons that the game holds. Each takes the place of the level's ribbons of its name."""
        if held == self._held:
            return
        changed = {ribbon.name for ribbon in held if ribbon not in self._held}
        changed |= {ribbon.name for ribbon in self._held if ribbon not in held}
        for name in changed:
            while self._ribbons.find(name):
                self._ribbons.remove(name)
            for ribbon in [r for r in held if r.name == name] or [r for r in self._level if r.name == name]:
                self._ribbons.add(ribbon)
        self._held = held
        self._near = []

    def emit(self, listener: Listener, reach: float) -> tuple[list[Sound], HeldRows]:
        """Return the sounds of the ribbons within `reach` metres, and a held row for each emitter."""
        closest = self._ribbons.update(listener.at, reach)
        if not closest:
            return [], self._rows[:0]
        if [id(ribbon) for ribbon in self._ribbons.near] != self._near:
            self._make_rows(self._ribbons.near)
        ear = listener.at.array
        right = right_of(listener)
        forward = UP.cross(right).normalized()
        distances = np.linalg.norm(np.array(closest) - ear, axis=1)[:, None]
        ways = np.array([(0, 0, 0), forward, -forward, right, -right])
        places = ear + ways * np.maximum(1, distances / 2)[..., None]
        spots = self._ribbons.closest_spots(places)
        places[:, 0] = closest

        # volume = flow / (flow + offset) / sqrt(distance), where the flow is the speed times the section.
        speeds, offsets = self._flows
        flows = speeds * spots.sections
        volumes = flows / (flows + offsets) / np.sqrt(np.maximum(1, spots.distances))
        volumes *= np.clip((1 - distances / max(reach, 1e-9)) / FADING_SHARE, 0, 1)
        self._rows["at"] = places[*self._emitters]
        self._rows["gain"] = volumes[*self._emitters]
        return self._sounds, self._rows

    def _make_rows(self, near: list[Ribbon]) -> None:
        """Make a held sound's row for each emitter of these ribbons, with no place or gain yet."""
        known = self._keys
        self._keys = {}
        sounds: dict[Sound, int] = {}
        rows, emitters = [], []
        for number, ribbon in enumerate(near):
            for emitter, sound in enumerate(emitter_sounds(ribbon)):
                if sound is not None:
                    namesakes = ((ribbon.name, emitter, sound, n) for n in count())
                    identity = next(each for each in namesakes if each not in self._keys)
                    self._keys[identity] = key = known.get(identity) or next(self._new_keys)
                    began = -STAGGER * (1 + key % (20 * len(EMITTERS)))
                    index = sounds.setdefault(sound, len(sounds))
                    rows.append((key, index, began, key * 577 % SEEDS, True, (0, 0, 0), 0, 1, 1))
                    emitters.append((number, emitter))
        # A ribbon's own falloff takes the place of the sound's.
        self._sounds = [
            replace(s, loop=True, attenuation=NoAttenuation(), max_instances=1000) for s in sounds
        ]
        self._rows = np.array(rows, HELD_SOUND)
        self._emitters = np.array(emitters, np.intp).reshape(-1, 2).T
        self._flows = np.array([(ribbon.speed, ribbon.offset) for ribbon in near]).T[..., None]
        self._near = [id(ribbon) for ribbon in near]
