"""The renderer's loop: read the devices, read the newest frame, draw."""

import time
from math import inf
from pathlib import Path
from typing import Any

from protocol import channels
from protocol.files import replacing
from protocol.following import Follower
from protocol.looks import Text
from protocol.messages import Intent, Manifest
from protocol.pacer import Pacer
from protocol.reports import Ready
from protocol.worker import Worker
from render_proc.context import is_software, open_window
from render_proc.intents import Intents
from render_proc.quality import PRESETS

# Frames a second at most. A window on a GPU normally waits for its screen first.
UNSEEN_RATE, SOFTWARE_RATE, FASTEST_RATE = 30, 60, 360
STALLED_AFTER = 1.0  # seconds without a frame from the simulation
KEYS = Text("Esc or click: resume      Q: quit", "center", size=22)
PAUSED, STEPPED_OUT = Text("Paused", "center", size=56), Text("The match goes on", "center", size=44)


def main(worker: Worker) -> None:
    last = worker.reader(channels.INTENT).poll()  # of a renderer that died
    window = open_window((last and last.size) or worker.options.size, headless=worker.options.headless)
    if last and last.place:
        window.set_location(*last.place)
    _Renderer(worker, window, last).run()


class _Renderer:
    def __init__(self, worker: Worker, window: Any, last: Intent | None) -> None:
        from render_proc.desk import Desk  # these import pyglet.gl, which must wait for the window
        from render_proc.troupe import Troupe

        self._worker, self._window = worker, window
        self._software = is_software(window)
        quality = PRESETS[worker.options.quality or ("low" if self._software else "high")]
        self._scene = Troupe(quality, worker.notice).scene
        self._scene.shake = worker.options.shake
        self._intents = Intents(worker.incarnation)
        self._intents.overlays |= set(worker.options.overlay)
        self._desk = None if worker.options.headless else Desk(window, self._intents)
        if last is not None:
            self._intents.inherit(last)
            if self._desk:
                self._desk.pause(worker.options.by_hand)
        self._frames = Follower(worker.reader(channels.MANIFEST), worker.reader(channels.FRAME))
        self._outbox = worker.writer(channels.INTENT)
        self._manifest: Manifest | None = None
        self._drawn, self._drawn_at, self._received_at = 0, 0.0, time.monotonic()

    def run(self) -> None:
        worker = self._worker
        pacer = Pacer(1 / self._rate(), time.monotonic())
        while not worker.stopping:
            time.sleep(pacer.wait(time.monotonic()))
            pacer.take_due(now := time.monotonic())
            worker.progress(now, frames=self._drawn)
            self._receive()
            if self._desk:
                self._desk.listen(stalled=now - self._received_at > STALLED_AFTER)
                if self._desk.closed:
                    break
            else:
                self._window.dispatch_events()
            if self._manifest is None:
                continue
            if self._drawn:  # the first intent starts the game's clock, so it waits for the first picture
                self._outbox.write(self._intents.intent())
            self._draw(now, now - self._drawn_at if self._drawn else 0.0)
            self._show()
            self._drawn, self._drawn_at = self._drawn + 1, now
            if self._drawn == 1:
                worker.report(Ready())
                self._outbox.write(self._intents.intent())
        if worker.options.screenshot:
            self._save_screenshot(Path(worker.options.screenshot))

    def _rate(self) -> int:
        if self._desk is None:
            return UNSEEN_RATE
        return SOFTWARE_RATE if self._software else FASTEST_RATE

    def _receive(self) -> None:
        if (update := self._frames.poll()) is None:
            return
        (manifest, frame), self._received_at = update, time.monotonic()
        if manifest is not self._manifest:
            self._manifest, self._intents.controls = manifest, manifest.controls
            self._window.set_caption(manifest.title)
            self._scene.load(manifest)
        self._scene.add(frame)
        self._intents.observe(frame)

    def _draw(self, now: float, dt: float) -> None:
        look, title = (
            (self._intents.yaw, self._intents.pitch),
            STEPPED_OUT if self._worker.options.code else PAUSED,
        )
        notes = (title, KEYS) if self._desk and self._desk.paused else ()
        self._scene.draw(now, dt, look, self._size(), notes, self._intents.overlays)

    def _show(self) -> None:
        from pyglet import gl

        if self._desk:
            self._window.flip()
        else:
            gl.glFinish()

    def _size(self) -> tuple[int, int]:
        width, height = self._window.get_framebuffer_size()
        return max(1, width), max(1, height)

    def _save_screenshot(self, path: Path) -> None:
        """Of the simulation's last frame, which may not have been drawn yet."""
        from PIL import Image

        from render_proc.canvas import read_pixels

        self._receive()
        if self._manifest is not None:
            self._draw(inf, 0.0)
            with replacing(path) as scratch:
                Image.fromarray(read_pixels(*self._size())).save(scratch, "PNG", compress_level=3)
