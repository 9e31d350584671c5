"""Turns soundscapes into what the kernel needs: each voice's gains, pitch and filter."""

import numpy as np

from audio_proc.assets.blocks import BLOCK, BLOCK_TIME
from audio_proc.assets.clips import FASTEST
from audio_proc.assets.library import SoundLibrary
from audio_proc.mix import spatialization
from audio_proc.mix.buses import Buses
from audio_proc.mix.ribbon_emitters import FIRST_RIBBON_KEY
from audio_proc.mix.voice_selection import select_voices
from audio_proc.mix.voice_table import HeldRows, VoiceTable, ran_out, velocities, wrap_positions
from audio_proc.mix.voices import VoiceRows
from protocol.ipc.messages.manifest import Acoustics
from protocol.ipc.messages.snapshot import Stamp
from protocol.ipc.messages.soundscape import Soundscape
from protocol.values.checks import LARGEST
from protocol.values.sounds import Listener, Sound, right_of
from protocol.values.vectors import Vec3

DOPPLER_EASING = 0.12  # of the way to the true shift, in each block
FILTER_FADE_TIME = 0.5  # seconds over which the filters come in, when the kernel takes over from numpy
# A voice that was refused may have been so for a wall that is no longer in the way. So in each report, this
# many of them take their turn to ask for their occlusion.
UNHEARD_ASKERS = 4


class SoundScene:
    """The listeners and all voices. For each block it works out every voice's gains, pitch and filter."""

    def __init__(self, library: SoundLibrary, buses: Buses) -> None:
        self.acoustics = Acoustics()
        self.table = VoiceTable(library)
        self.stale = False  # whether gains must be worked out again
        self._buses = buses
        self._stamp: Stamp | None = None
        self._ears = np.zeros((1, 3))  # these three have a row for each listener
        self._rights = np.array([(1.0, 0, 0)])
        self._ear_velocities = np.zeros((1, 3))
        self._gliding = False  # whether a share or a Doppler shift is still on its way to its target
        self._filter_depth = 1.0  # from 0 for no filters to 1 for all that the shares call for
        self._filters_stale = False  # whether that has changed since the filters were worked out
        self._turn = 0

    @property
    def sounding(self) -> int:
        """How many voices will end by themselves: cues, with those that wait, and released voices."""
        return len(self.table.waiting) + int((self.table.voices["key"] <= 0).sum())

    def update(self, soundscape: Soundscape, sounds: list[Sound], held: HeldRows) -> None:
        """Move the listener, start new cues, follow the held sounds, and take up their occlusion."""
        stamp = soundscape.stamp
        table = self.table
        before = self._stamp
        self._stamp = stamp
        self.stale = True
        elapsed = 0.0
        if before is not None and stamp.follows(before):
            elapsed = (stamp.tick - before.tick) * stamp.tick_length
        elif before is not None:
            table.cut()
        self._move_listeners([soundscape.listener, *soundscape.other_listeners], elapsed)
        table.start_cues(stamp, soundscape.cues)
        table.follow_held(stamp, sounds, held, elapsed)
        if shares := soundscape.shares:
            keys = table.voices["key"].tolist()
            wanted = table.voices["wanted_share"]
            answers = np.array([shares.get(key, -1.0) for key in keys])
            np.copyto(wanted, answers, where=(answers >= 0) & (answers <= 1))

    def _move_listeners(self, listeners: list[Listener], elapsed: float) -> None:
        ears = np.array([listener.at for listener in listeners], np.float64)
        rights = np.array([right_of(listener) for listener in listeners])
        if not np.abs((ears, rights)).max() <= 4 * LARGEST:  # also true for a NaN
            return
        if len(ears) != len(self._ears):
            self._ear_velocities = np.zeros_like(ears)
        elif elapsed > 0:
            self._ear_velocities = velocities(ears - self._ears, elapsed)
        self._ears, self._rights = ears, rights

    def placed(self) -> list[tuple[int, Vec3]]:
        """Return the key and the place of each voice whose occlusion the simulation should work out."""
        voices = self.table.voices
        asking = voices["placed"] & voices["in_range"] & ~voices["stopping"]
        asking &= voices["key"] < FIRST_RIBBON_KEY
        rows = np.flatnonzero(asking & voices["heard"])
        unheard = np.flatnonzero(asking & ~voices["heard"])
        self._turn += 1
        rows = np.append(rows, np.roll(unheard, -self._turn)[:UNHEARD_ASKERS])
        places = map(Vec3._make, voices["at"][rows].tolist())
        return list(zip(voices["key"][rows].tolist(), places, strict=True))

    def begin_block(self, *, filtered: bool) -> VoiceRows:
        """Return the voices, ready to be mixed. `filtered` says whether the mixer applies their filters."""
        voices = self.table.voices
        depth = min(1.0, self._filter_depth + BLOCK_TIME / FILTER_FADE_TIME) if filtered else 0.0
        self._filters_stale |= depth != self._filter_depth
        self._filter_depth = depth
        if len(voices) and (self.stale or self._gliding or self._filters_stale):
            self._set_targets(voices)
        self.stale = False
        return voices

    def end_block(self) -> None:
        """Advance every voice past the block that was just mixed, and drop those that have finished."""
        voices = self.table.voices
        if not len(voices):
            return
        # A voice keeps time, heard or not. In a pause it goes on only for as long as it takes to fade.
        moving = voices["gains"].any(axis=(1, 2)) if self._paused else True
        voices["position"] += voices["step"] * BLOCK * moving
        voices["gains"] = voices["goals"]
        voices["filter"] = voices["next_filter"]
        wrap_positions(voices)
        self.table.drop_finished()

    @property
    def _paused(self) -> bool:
        return self._stamp is not None and self._stamp.paused

    def _set_targets(self, voices: VoiceRows) -> None:
        """Choose the voices that are heard, and set the gains and the step of each for this block."""
        nearest = spatialization.nearest_ears(voices, self._ears)
        offsets = (voices["at"] - self._ears[nearest]) * voices["placed"][:, None]
        distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
        self._glide(voices, offsets, distances, self._ear_velocities[nearest])
        buses = np.array([self._buses.gain(bus) for bus in self.table.buses])[voices["bus"]]
        attenuations = spatialization.attenuations(voices, distances)
        unmuffled = voices["gain"] * voices["held_gain"] * buses * attenuations
        unmuffled *= ~ran_out(voices)
        loudness = unmuffled * voices["share"]
        heard = select_voices(voices, loudness, self.acoustics.voices)
        # A refused one-shot is dropped. A refused loop keeps time, and may come back.
        voices["stopping"] |= (loudness > 0) & ~heard & ~voices["loops"]
        voices["heard"] = heard
        voices["in_range"] = unmuffled > 0
        gains = np.zeros(len(voices)) if self._paused else loudness * heard
        rightward = (offsets * self._rights[nearest]).sum(axis=1)
        voices["goals"] = spatialization.pans(voices, rightward, distances) * gains[:, None, None]
        fresh = voices["fresh"]
        if fresh.any() and not self._paused:
            voices["gains"][fresh] = voices["goals"][fresh]
            fresh[:] = False
        pitches = voices["rate"] * voices["held_rate"] * voices["shift"] * voices["pitch"]
        voices["step"] = np.minimum(pitches, FASTEST)

    def _glide(
        self,
        voices: VoiceRows,
        offsets: spatialization.Array,
        distances: spatialization.Array,
        ear_velocities: spatialization.Array,
    ) -> None:
        """Move each voice's occlusion and Doppler shift one block towards its target, and set its filter."""
        stride = BLOCK_TIME / max(self.acoustics.occlusion_time, BLOCK_TIME)
        gaps = voices["wanted_share"] - voices["share"]
        new = voices["filter"][:, 0] == 0
        widest = np.abs(gaps).max()
        self._gliding = bool(widest > stride)
        if widest or new.any() or self._filters_stale:
            voices["share"] = np.where(
                np.abs(gaps) > stride, voices["share"] + np.sign(gaps) * stride, voices["wanted_share"]
            )
            voices["next_filter"] = spatialization.low_passes(voices, self._filter_depth)
            self._filters_stale = False
            voices["filter"][new] = voices["next_filter"][new]
        if voices["doppler"].any():
            directions = offsets / np.maximum(distances, spatialization.HEAD_RADIUS)[:, None]
            gaps = spatialization.doppler_shifts(voices, directions, ear_velocities) - voices["shift"]
            voices["shift"] += gaps * DOPPLER_EASING
            self._gliding |= bool(np.abs(gaps).max() > 1e-4)
