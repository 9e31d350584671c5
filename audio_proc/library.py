"""Loads each sound once, in a thread, so that decoding never holds up the mix."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from audio_proc import builtin_sounds
from audio_proc.clips import Clip, read_sound
from protocol.errors import BadInput


class Library:
    def __init__(self, folder: Path, warn: Callable[[str], None]) -> None:
        self.folder = folder
        self._warn = warn
        self._loader = ThreadPoolExecutor(max_workers=2, thread_name_prefix="sounds")
        self._clips: dict[str, Future[Clip | None]] = {}

    def request(self, asset: str) -> "Future[Clip | None]":
        """It comes to None if the sound cannot be read, which is reported once."""
        if asset not in self._clips:
            self._clips[asset] = self._loader.submit(self._load, asset)
        return self._clips[asset]

    def _load(self, asset: str) -> Clip | None:
        if asset in builtin_sounds.MAKERS:
            return builtin_sounds.MAKERS[asset]()
        try:
            return read_sound(self.folder / asset).playable()
        except BadInput as error:
            self._warn(f"{error}; it stays silent")
            return None
