"""Adds the voices up. Whichever backend is in charge pulls blocks from it, from its own thread."""

import threading
from collections import deque

import numpy as np

from audio_proc.clips import RATE, Samples
from audio_proc.scene import SoundScene
from protocol.messages import Soundscape

KNEE = 0.8  # louder than this, the sum bends over towards 1 and never clips
MAX_UNSAVED_BLOCKS = 30 * RATE // 256


class Mixer:
    def __init__(self, scene: SoundScene, *, keep: bool = False) -> None:
        self.kept: deque[Samples] = deque(maxlen=MAX_UNSAVED_BLOCKS if keep else 0)  # for a recording
        self._scene = scene
        self._lock = threading.Lock()

    def update(self, soundscape: Soundscape) -> None:
        with self._lock:
            self._scene.update(soundscape)

    def fade_out(self) -> None:
        with self._lock:
            for voice in self._scene.voices:
                voice.stopping = True
                voice.aim(0.0, 0.0)

    def render(self, frames: int) -> Samples:
        mix = np.zeros((frames, 2), np.float32)
        with self._lock:
            for voice in self._scene.voices:
                voice.add_to(mix)
            if (loud := np.abs(mix) > KNEE).any():
                excess = (np.abs(mix[loud]) - KNEE) / (1 - KNEE)
                mix[loud] = np.sign(mix[loud]) * (KNEE + (1 - KNEE) * np.tanh(excess))
            self.kept.append(mix)
        return mix
