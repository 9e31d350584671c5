"""One sound being played: its place in the clip, and gains that only ever ramp."""

import numpy as np
from numpy.typing import NDArray

from audio_proc.clips import RATE, Clip, Samples

RAMP_FRAMES = RATE // 100  # any change of gain takes this long, so that none clicks
TAIL_FRAMES = 96  # a clip that ends loud is faded over this many
_NEIGHBOURS = np.arange(-1, 3)[:, None]
# Catmull-Rom: the weights of the four neighbours, as polynomials in the fraction.
_CUBIC = np.array([[0, -1, 2, -1], [2, 0, -5, 3], [0, 1, 4, -3], [0, 0, -1, 1]], np.float32) / 2


class Voice:
    def __init__(self, clip: Clip, *, rate: float, loop: bool, stereo: bool, position: float = 0.0) -> None:
        self.paused = False
        self.stopping = False
        self._samples = clip.samples
        self._loop = (clip.loop or (0, len(clip.samples))) if loop else None
        self._rate = rate
        self._stereo = stereo
        self._position = position
        self._gains = self._goal = np.zeros(2)
        self._ramp_left = 0
        self._fresh = position == 0 and not loop  # its own attack is its fade in

    @property
    def finished(self) -> bool:
        ran_out = self._loop is None and self._position >= len(self._samples)
        return ran_out or (self.stopping and self._silent)

    @property
    def _silent(self) -> bool:
        return not (self._gains.any() or self._goal.any())

    def aim(self, left: float, right: float) -> None:
        goal = np.zeros(2) if self.paused or self.stopping else np.array((left, right))
        if (goal != self._goal).any():
            self._goal, self._ramp_left = goal, RAMP_FRAMES
        if self._fresh:
            self._gains = goal

    def add_to(self, mix: Samples) -> None:
        frames, self._fresh = len(mix), False
        if not self._silent:
            places = self._position + self._rate * np.arange(frames)
            mix += self._read(places) * self._ramp(frames)
        elif self.paused:
            return
        self._position += self._rate * frames  # a loop that is not heard still keeps time

    def _read(self, places: NDArray[np.float64]) -> Samples:
        whole = places.astype(np.intp)
        fraction = (places - whole).astype(np.float32)
        taps, weights = whole + _NEIGHBOURS, _CUBIC @ np.vander(fraction, 4, increasing=True).T
        if self._loop:
            start, end = self._loop
            taps = np.where(taps >= end, start + (taps - start) % (end - start), taps)
        else:
            weights *= np.clip((len(self._samples) - places) / TAIL_FRAMES, 0, 1)
        samples: Samples = (self._samples.take(taps, axis=0, mode="clip") * weights[..., None]).sum(axis=0)
        return samples if self._stereo or samples.shape[1] == 1 else samples.mean(axis=1, keepdims=True)

    def _ramp(self, frames: int) -> NDArray[np.float64]:
        if self._ramp_left == 0:
            return self._gains
        shares = np.minimum(np.arange(1, frames + 1) / self._ramp_left, 1)[:, None]
        gains: NDArray[np.float64] = self._gains * (1 - shares) + self._goal * shares
        self._gains, self._ramp_left = gains[-1], max(0, self._ramp_left - frames)
        return gains
