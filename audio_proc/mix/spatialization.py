"""The formulas between a source and the ears, for whole columns of voices."""

import numpy as np
from numpy.typing import NDArray

from audio_proc.assets.blocks import RATE
from audio_proc.mix.voices import VoiceRows
from protocol.values.sounds import ExponentialRolloff, LinearRolloff, NoAttenuation, Sound

Array = NDArray[np.float64]

FADING_SHARE = 0.1  # of a rolloff's range, over which it fades to silence
HEAD_RADIUS = 1.0  # metres; closer than this a sound moves to the middle, and does not flip sides
OPEN_CUTOFF, WALLED_CUTOFF = 16_000.0, 600.0  # hertz
SPEED_OF_SOUND = 343.0  # metres a second
BYPASS = np.array((1.0, 0, 0, 0, 0))  # the biquad that changes nothing
BLENDED_BELOW = 0.25  # a depth; even the open filter delays a sound, so it is blended in from BYPASS
INVERSE, LINEAR, EXPONENTIAL = range(3)


def curve_of(sound: Sound) -> dict[str, float]:
    """Return the fields of a voice that describe how this sound fades with distance."""
    rolloff = sound.attenuation
    if isinstance(rolloff, NoAttenuation):
        return {"curve": INVERSE, "reference": 1.0, "maximum": 1e30, "factor": 0.0}
    curve = {LinearRolloff: LINEAR, ExponentialRolloff: EXPONENTIAL}.get(type(rolloff), INVERSE)
    factor = getattr(rolloff, "factor", 1.0)
    return {"curve": curve, "reference": rolloff.reference, "maximum": rolloff.maximum, "factor": factor}


def attenuations(voices: VoiceRows, distances: Array) -> Array:
    """Return each voice's gain at its distance d, which is clamped between `reference` and `maximum`.

        inverse       reference / (reference + factor (d - reference))
        linear        (maximum - d) / (maximum - reference)
        exponential   (reference / d) ** factor

    Each also fades to silence over the last FADING_SHARE of its range.
    """
    reference, maximum, factor = voices["reference"], voices["maximum"], voices["factor"]
    clamped = np.minimum(np.maximum(distances, reference), maximum)
    left = (maximum - clamped) / (maximum - reference)
    curves = reference / (reference + factor * (clamped - reference)), left, (reference / clamped) ** factor
    gains: Array = np.choose(voices["curve"], curves) * np.minimum(1, left / FADING_SHARE)
    return gains


def nearest_ears(voices: VoiceRows, ears: Array) -> NDArray[np.intp] | int:
    """Return the index of the listener that hears each voice, or just 0 if there is one listener."""
    if len(ears) == 1:
        return 0
    nearest: NDArray[np.intp] = np.square(voices["at"][:, None] - ears).sum(axis=2).argmin(axis=1)
    return nearest


def pans(voices: VoiceRows, rightward: Array, distances: Array) -> Array:
    """Return the gain from each channel to each side. Only a sound with no place stays in stereo.

    The sides get the cosine and the sine of an angle from 0 to 90°, so the power is the same at any angle.
    """
    angles = (rightward / np.maximum(distances, HEAD_RADIUS) + 1) * (np.pi / 4)
    gains = np.empty((len(voices), 2, 2))
    gains[:, 0, 0], gains[:, 0, 1], gains[:, 1] = np.cos(angles), np.sin(angles), 0
    if (stereo := voices["channels"] == 2).any():
        gains[stereo] = gains[stereo, :1] / 2
        gains[stereo & ~voices["placed"]] = np.identity(2)
    return np.maximum(gains, 0)


def doppler_shifts(voices: VoiceRows, directions: Array, ear_velocity: Array) -> Array:
    """Return each voice's change of pitch: (c + the ear's speed) / (c + the source's speed).

    c is the speed of sound. Both speeds are taken along `directions`, which point from the ear to each
    source.
    """
    limit = SPEED_OF_SOUND / 2
    ear = np.clip(voices["doppler"] * (directions * ear_velocity).sum(axis=1), -limit, limit)
    source = np.clip(voices["doppler"] * (directions * voices["velocity"]).sum(axis=1), -limit, limit)
    shifts: Array = (SPEED_OF_SOUND + ear) / (SPEED_OF_SOUND + source)
    return shifts


def low_passes(voices: VoiceRows, depth: float) -> Array:
    """Return each voice's low-pass biquad, which is duller the less of it gets through the walls.

    The cutoff falls evenly in octaves as the share goes from 1 to 0. The filter is Butterworth's
    1 / (s² + √2 s + 1) under the bilinear transform s = (1 - 1/z) / (k (1 + 1/z)), k = tan(π cutoff / RATE):

        k² (1 + 2/z + 1/z²) / ((1 + √2 k + k²) + 2 (k² - 1) / z + (1 - √2 k + k²) / z²)

    A `depth` below 1 weakens every filter, down to none at 0. A sound with no place gets none.
    """
    cutoffs = OPEN_CUTOFF * (WALLED_CUTOFF / OPEN_CUTOFF) ** ((1 - voices["share"]) * depth)
    k = np.tan(np.pi / RATE * cutoffs)
    square = k * k
    damping = np.sqrt(2) * k
    coefficients = np.array((square, 2 * square, square, 2 * (square - 1), 1 - damping + square))
    biquads: Array = (coefficients / (1 + damping + square)).T
    if depth < BLENDED_BELOW:
        biquads = BYPASS + (biquads - BYPASS) * (depth / BLENDED_BELOW)
    biquads[~voices["placed"]] = BYPASS
    return biquads
