"""The mixer's loop: follow the soundscape, and keep time whenever no device does."""

import os
import sys
import time
import wave
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import numpy as np

from audio_proc.backends import BLOCK, Device, Silent
from audio_proc.clips import RATE
from audio_proc.library import Library
from audio_proc.mixer import Mixer
from audio_proc.scene import SoundScene
from protocol import channels
from protocol.files import replacing
from protocol.following import Follower
from protocol.messages import Voices
from protocol.reports import Backend, Ready
from protocol.worker import Worker

POLL_INTERVAL = 0.005
DRAINING_TIME = 0.25  # seconds; exiting while the device still holds sound would cut it off with a click
LONGEST_RECORDING = 6 * 3600 * RATE  # frames; a WAV file ends at 4 GiB


def main(worker: Worker) -> None:
    _quiet_libraries()
    library = Library(Path(), worker.notice)
    scene = SoundScene(library.request)
    mixer = Mixer(scene, keep=worker.options.record_audio is not None)
    soundscapes = Follower(worker.reader(channels.MANIFEST), worker.reader(channels.SOUND))
    outbox = worker.writer(channels.VOICES)

    silent, loaded = Silent(mixer.render, time.monotonic()), None
    backend: Literal["silent", "device"] = "silent"
    silent.advance(time.monotonic(), in_charge=True)
    worker.report(Backend(backend))
    worker.report(Ready())
    device = Device(mixer.render)

    with _recording(mixer, worker.options.record_audio) as save_kept:
        while not worker.stopping:
            time.sleep(POLL_INTERVAL)
            if update := soundscapes.poll():
                manifest, soundscape = update
                if manifest is not loaded:
                    loaded, library.folder = manifest, Path(manifest.folder)
                    for sound in manifest.sounds:
                        library.request(sound.asset)
                mixer.update(soundscape)
                outbox.write(Voices(worker.incarnation, scene.cues.last, scene.sounding))
                if (
                    device.problem and soundscape.stamp.tick
                ):  # not before, since the run may yet fail to begin
                    worker.notice(f"no sound: {device.problem}; the game plays on in silence")
                    device.problem = None
            now = time.monotonic()
            if device.is_playing(now) != (backend == "device"):
                backend = "silent" if backend == "device" else "device"
                worker.report(Backend(backend))
            silent.advance(now, in_charge=backend == "silent")
            save_kept()
            worker.progress(now, underruns=device.underruns)
        mixer.fade_out()
        time.sleep(DRAINING_TIME if backend == "device" else 2 * BLOCK / RATE)
        silent.advance(time.monotonic(), in_charge=backend == "silent")
        save_kept()


@contextmanager
def _recording(mixer: Mixer, path: str | None) -> Iterator[Callable[[], None]]:
    if path is None:
        yield lambda: None
        return
    with replacing(Path(path)) as scratch, wave.open(str(scratch), "wb") as file:
        file.setparams((2, 2, RATE, 0, "NONE", ""))

        def save_kept() -> None:
            while mixer.kept and file.getnframes() < LONGEST_RECORDING:
                file.writeframesraw(np.round(mixer.kept.popleft() * 32767).astype(np.int16).tobytes())

        yield save_kept


def _quiet_libraries() -> None:
    """ALSA and the decoders print pages of complaints. What matters reaches the player as one notice."""
    sys.stdout = sys.stderr = os.fdopen(os.dup(2), "w")
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
