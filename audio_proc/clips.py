"""Decodes sound files, and keeps them at the mixer's rate."""

import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from protocol.errors import BadInput
from protocol.files import MIB, check_file, naming

Samples = NDArray[np.float32]

RATE = 48_000
MAX_BYTES = 512 * MIB
MAX_SECONDS = 600
MAX_SAMPLES = 150_000_000  # over all channels
LOUDEST = 4.0  # a float file can hold anything
SOUND_SUFFIXES = (".wav", ".ogg", ".oga", ".opus", ".flac", ".mp3", ".aiff", ".aif")


@dataclass(frozen=True, slots=True)
class Clip:
    samples: Samples  # (frames, channels)
    rate: int = RATE
    loop: tuple[int, int] | None = None  # frames, from the file's own marks
    stated_frames: int = 0  # by the file's header; an MP3's is an estimate, and a few more than decode

    @property
    def seconds(self) -> float:
        return max(len(self.samples), self.stated_frames) / self.rate

    def playable(self) -> "Clip":
        """In one or two channels, at the mixer's rate."""
        samples = self.samples
        if samples.shape[1] > 2:  # formats disagree on the order of more, so all go to the middle
            samples = samples.mean(axis=1, keepdims=True)
        if self.rate == RATE:
            return Clip(samples, RATE, self.loop)
        import soxr

        samples = soxr.resample(np.concatenate((samples, np.zeros_like(samples[:8]))), self.rate, RATE)
        start, end = (round(frame * RATE / self.rate) for frame in self.loop or (0, len(self.samples)))
        length = max(1, round(len(self.samples) * RATE / self.rate))
        return Clip(samples[:length], RATE, (start, end) if self.loop and start < end else None)


def read_sound(path: Path) -> Clip:
    import soundfile  # a game of built-in sounds starts sooner without it

    check_file(path, MAX_BYTES)
    try:
        with naming(path, "read"), path.open("rb") as file, soundfile.SoundFile(file) as sound:
            rate, limit = sound.samplerate, min(MAX_SECONDS * sound.samplerate, MAX_SAMPLES // sound.channels)
            stated = sound.frames if sound.frames < 1 << 62 else 0  # that is how the library says "unknown"
            if stated > limit:
                raise BadInput(
                    f"{path}: lasts {sound.frames / rate:.0f} s; the limit is {limit / rate:.0f} s"
                )
            samples = sound.read(min(sound.frames, limit), dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise BadInput(f"{path}: cannot be decoded as a sound: {error.error_string.rstrip('.')}") from None
    if not len(samples):
        raise BadInput(f"{path}: holds no samples")
    np.clip(np.nan_to_num(samples, copy=False), -LOUDEST, LOUDEST, out=samples)
    start, end = _sampler_loop(path) or _tagged_loop(path, len(samples)) or (0, 0)
    end = min(end, len(samples))
    return Clip(samples, rate, (start, end) if 0 <= start < end else None, stated)


def _sampler_loop(path: Path) -> tuple[int, int] | None:
    """The first loop of a WAV file's `smpl` chunk."""
    with path.open("rb") as file:
        if file.read(12)[::8] != b"RW":
            return None
        for _ in range(1000):
            if len(header := file.read(8)) < 8:
                break
            name, size = struct.unpack("<4sI", header)
            if name == b"smpl" and size >= 60 and len(chunk := file.read(60)) == 60:
                loops, start, last = struct.unpack("<28xI12xII8x", chunk)
                return (start, last + 1) if loops else None
            file.seek(size + size % 2, 1)
    return None


def _tagged_loop(path: Path, frames: int) -> tuple[int, int] | None:
    """From the LOOPSTART comment, with LOOPLENGTH or LOOPEND."""
    from tinytag import TinyTag, TinyTagException

    try:
        tags = {name: values[0] for name, values in TinyTag.get(path, duration=False).other.items()}
        start = int(tags["loopstart"])
        return start, start + int(tags["looplength"]) if "looplength" in tags else int(
            tags.get("loopend", frames)
        )
    except (TinyTagException, KeyError, ValueError):
        return None
