"""Opens sound files, and finds their loop points."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.errors import BadInput
from protocol.files import MIB, as_stored, check_file, naming

Samples = NDArray[np.float32]

MAX_BYTES = 1024 * MIB
MAX_SECONDS = 600  # of a sound that is held in memory
MAX_STREAMED_SECONDS = 4 * 3600
LOWEST_RATE, HIGHEST_RATE = 1000, 768_000
MAX_SAMPLES = 150_000_000  # over all channels
LOUDEST = 4.0  # a float file can hold anything
CHUNK = 1 << 16  # frames
SOUND_SUFFIXES = (".wav", ".ogg", ".oga", ".opus", ".flac", ".mp3", ".aiff", ".aif")


@dataclass(frozen=True, slots=True)
class Decoded:
    samples: Samples  # (frames, one or two channels)
    rate: int
    loop: tuple[int, int] | None = None  # frames, from the file's own marks


class SoundReader:
    def __init__(self, path: Path, file: Any) -> None:
        self._file = file
        self.rate, self.channels = int(file.samplerate), int(file.channels)
        # By the header. An MP3's is an estimate, and the library says "unknown" with a huge number.
        self.stated_frames = int(file.frames) if file.frames < 1 << 62 else 0
        most = self.stated_frames or MAX_STREAMED_SECONDS * self.rate
        start, end = _sampler_loop(path) or _tagged_loop(path, most) or (0, 0)
        self.loop = (start, min(end, most)) if 0 <= start < min(end, most) else None

    def read(self, frames: int = CHUNK) -> Samples:
        """Fewer at the end. Formats disagree on the order of more than two channels, so those become one."""
        samples: Samples = self._file.read(frames, dtype="float32", always_2d=True)
        np.clip(np.nan_to_num(samples, copy=False), -LOUDEST, LOUDEST, out=samples)
        return samples.mean(axis=1, keepdims=True) if self.channels > 2 else samples

    def seek(self, frame: int) -> None:
        self._file.seek(frame)


@contextmanager
def opened(path: Path, longest: float = MAX_STREAMED_SECONDS) -> Iterator[SoundReader]:
    import soundfile  # a game of built-in sounds starts sooner without it

    check_file(path := as_stored(path), MAX_BYTES)
    try:
        with naming(path, "read"), path.open("rb") as file, soundfile.SoundFile(file) as sound:
            reader = SoundReader(path, sound)
            if not LOWEST_RATE <= reader.rate <= HIGHEST_RATE:
                raise BadInput(
                    f"{path}: its rate is {reader.rate} Hz; expected {LOWEST_RATE} to {HIGHEST_RATE}"
                )
            if (seconds := reader.stated_frames / reader.rate) > longest:
                raise BadInput(f"{path}: lasts {seconds:.0f} s; the limit is {longest:.0f} s")
            yield reader
    except soundfile.LibsndfileError as error:
        raise BadInput(f"{path}: cannot be decoded as a sound: {error.error_string.rstrip('.')}") from None


def read_sound(path: Path) -> Decoded:
    with opened(path, MAX_SECONDS) as reader:
        samples = np.concatenate(
            list(_chunks(path, reader, min(MAX_SECONDS * reader.rate, MAX_SAMPLES // 2)))
        )
    start, end = reader.loop or (0, 0)
    end = min(end, len(samples))
    return Decoded(samples, reader.rate, (start, end) if start < end else None)


def survey(path: Path) -> tuple[SoundReader, int]:
    """Decode all of it without keeping any. Return its facts, and how many frames it has."""
    with opened(path) as reader:
        frames = sum(map(len, _chunks(path, reader, MAX_STREAMED_SECONDS * reader.rate)))
    return reader, max(frames, reader.stated_frames)


def _chunks(path: Path, reader: SoundReader, most: int) -> Iterator[Samples]:
    total = 0
    while len(chunk := reader.read()):
        if (total := total + len(chunk)) > most:
            raise BadInput(f"{path}: is longer than {most / reader.rate:.0f} s, which is the limit")
        yield chunk
    if not total:
        raise BadInput(f"{path}: holds no samples")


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
