"""The renderer's loop: read the devices, read the newest frame, draw."""

import io
import time
from math import inf
from pathlib import Path
from typing import Any

from protocol.formats.media_marks import check_screenshot, marked_png, safe_place
from protocol.formats.settings import Settings
from protocol.host.collector import resume_collector
from protocol.host.pacer import Pacer
from protocol.host.writing import atomic_write
from protocol.ipc import channels
from protocol.ipc.following import FrameReader
from protocol.ipc.messages.intent import Intent
from protocol.ipc.messages.manifest import LoadStatus, Manifest
from protocol.ipc.options import RenderOptions
from protocol.ipc.reports import Ready
from protocol.ipc.worker import Worker
from render_proc.desktop import desktop_of
from render_proc.desktop.base import Desktop
from render_proc.desktop.icon import show_icon_of_build
from render_proc.gpu.context import is_software, open_window
from render_proc.input.intents import Intents

# Frames a second at most. A window on a GPU normally waits for its screen first.
HEADLESS_RATE, SOFTWARE_RATE, FASTEST_RATE = 30, 60, 360
STALLED_AFTER = 1.0  # seconds without a frame from the simulation
LOADING_AFTER = 0.3  # seconds; a shorter wait needs no screen
AWAY_AFTER = 0.05  # seconds past the time at which a frame was due
SOFTWARE_IDLE_INTERVAL = 0.2  # seconds between pictures while the simulation is away, and needs the processor
SCENERY_FROM = 0.7  # the share of the loading bar that is the simulation's; the rest is the scenery's
STARTING = LoadStatus(0.0, "Starting", 0.05)


def main(worker: Worker[RenderOptions]) -> None:
    """Open the window, where the last renderer had its own if one has died, and draw until stopped."""
    last = worker.reader(channels.INTENT).poll()
    size = (last and last.size) or worker.options.size or Settings().size
    headless = worker.options.headless
    window = open_window((1, 1) if headless else size, headless=headless)
    if last and last.place:
        window.set_location(*last.place)
    loop = _RenderLoop(worker, window, last, size if headless else None)
    resume_collector()
    loop.run()


class _RenderLoop:
    """Draws the simulation's frames, and sends it the player's intents.

    `last` is the final intent of a renderer that died, from which this one takes over the view.
    `canvas_size` is that of the picture if it is drawn off screen.
    """

    def __init__(
        self,
        worker: Worker[RenderOptions],
        window: Any,
        last: Intent | None,
        canvas_size: tuple[int, int] | None,
    ) -> None:
        # These import pyglet.gl, which must wait for the window.
        from render_proc.input.devices import InputDevices
        from render_proc.renderer import Renderer
        from render_proc.ui.front_end import FrontEnd
        from render_proc.ui.remote_control import RemoteControl

        options = worker.options
        self._worker = worker
        self._window = window
        self._desktop = Desktop(window) if options.headless else desktop_of(window)
        self._software = is_software(window)
        self._intents = Intents(worker.incarnation)
        self._intents.overlays |= set(options.overlay)
        self._front_end = FrontEnd(options, self._intents, worker.notice, successor=last is not None)
        self._settings = self._front_end.preferences.settings
        self._canvas_size = canvas_size
        self._renderer = Renderer(
            self._quality(), worker.notice, watching=options.watch, canvas_size=canvas_size
        )
        self._devices: InputDevices | None = None
        if not options.headless:
            self._devices = InputDevices(self._desktop, self._front_end.router, self._intents, worker.notice)
            self._front_end.set_key_layouts(self._devices.key_layouts)
            show_icon_of_build(window)
        self._remote = RemoteControl(worker, self._front_end.router, self._intents)
        self._keeps_inherited_size = bool(last and last.size)
        if last is not None:
            self._front_end.router.inherit(last)
        self._frames = FrameReader(worker.reader(channels.MANIFEST), worker.reader(channels.FRAME))
        self._load_statuses = worker.reader(channels.LOAD_STATUS)
        self._intent_writer = worker.writer(channels.INTENT)
        self._manifest: Manifest | None = None
        self._frames_drawn = 0
        self._drawn_at = 0.0
        self._received_at = self._frame_due = time.perf_counter()
        self._loading_shown: object = None  # what the loading screen last showed
        self._pacer = Pacer(1 / self._rate(), time.perf_counter())

    def run(self) -> None:
        self._desktop.run(self._next_frame)
        if screenshot := self._worker.options.screenshot:
            self._save_screenshot(Path(screenshot))

    def _next_frame(self) -> bool:
        """Wait until a frame is due, and make it. Return whether to go on."""
        if self._worker.stopping:
            return False
        time.sleep(self._pacer.wait(time.perf_counter()))
        now = time.perf_counter()
        self._pacer.take_due(now)
        self._worker.progress(now, frames=self._frames_drawn)
        self._receive()
        dt = now - self._drawn_at if self._frames_drawn else 0.0
        if self._devices:
            stalled = self._manifest is None or now - self._received_at > STALLED_AFTER
            self._devices.poll(dt, len(self._front_end.router.players), stalled=stalled)
            self._front_end.without_devices = self._devices.players_without_devices
            self._front_end.set_key_layouts(self._devices.key_layouts)
        else:
            self._desktop.dispatch_events()
        # The first intent starts the game's clock, so it waits for the first picture.
        if self._frames_drawn:
            self._send_intent()
        if self._front_end.router.quitting:  # the window may be gone, and drawing there crashes Mesa
            return False
        if self._manifest is None:
            status = self._load_statuses.latest or STARTING
            self._show_loading(status.doing, SCENERY_FROM * status.share)
        elif not (self._software and self._simulation_is_away(now) and 0 < dt < SOFTWARE_IDLE_INTERVAL):
            self._play_frame(now, dt)
        return True

    def _play_frame(self, now: float, dt: float) -> None:
        self._apply_settings()
        self._draw(now, dt)
        self._remote.send_screenshots(self._size())
        self._swap_buffers()
        self._frames_drawn += 1
        self._drawn_at = now
        if self._frames_drawn == 1:
            self._worker.report(Ready())
            self._send_intent()
        elif self._devices:
            self._devices.open_gamepads()

    def _send_intent(self) -> None:
        self._remote.obey_requests()
        self._intent_writer.write(self._front_end.router.intent())

    def _rate(self) -> int:
        """Return the most frames to draw in a second."""
        if self._devices is None:
            return HEADLESS_RATE
        return SOFTWARE_RATE if self._software else FASTEST_RATE

    def _quality(self) -> str:
        chosen = self._front_end.preferences.settings.quality
        if chosen != "auto":
            return chosen
        return "low" if self._software else "high"

    def _receive(self) -> None:
        """Read the newest frame, and load its manifest first if that is new."""
        self._load_statuses.poll()
        if (update := self._frames.poll()) is None:
            return
        manifest, frame = update
        if manifest is not self._manifest:
            self._window.set_caption(manifest.title)
            self._front_end.load(manifest, (self._window.screen.width, self._window.screen.height))
            self._apply_settings()
            self._renderer.load(manifest, self._show_scenery_loading)
            self._manifest = manifest
            self._keeps_inherited_size = False
        self._received_at = time.perf_counter()
        self._frame_due = self._received_at + frame.stamp.tick_length / min(frame.stamp.speed, 1)
        self._loading_shown = None
        shake = self._renderer.add(frame)
        if self._devices:
            self._devices.rumble(2 * shake)
        self._front_end.observe(frame)

    def _apply_settings(self) -> None:
        if (settings := self._front_end.preferences.settings) is not self._settings:
            before = settings if self._keeps_inherited_size else self._settings
            self._settings = settings
            self._front_end.bind()
            self._renderer.set_quality(self._quality())
            if self._devices:
                self._devices.apply(settings, before)

    def _simulation_is_away(self, now: float) -> bool:
        """Return whether the simulation's frame is overdue, as when it is loading or being replaced."""
        return now > self._frame_due + AWAY_AFTER

    def _is_loading(self, now: float) -> bool:
        """Return whether the simulation has been loading, without a frame, for long enough to show that."""
        status = self._load_statuses.latest or STARTING
        is_news = bool(status.doing) and status.time > self._received_at
        return is_news and inf > now > self._received_at + LOADING_AFTER

    def _draw(self, now: float, dt: float) -> None:
        status = self._load_statuses.latest or STARTING
        loading = status if self._is_loading(now) else None
        ui = self._front_end.ui_layer(time.perf_counter(), loading, status.problem or self._renderer.problem)
        router = self._front_end.router
        looks = [(player.intents.yaw, player.intents.pitch) for player in router.players]
        self._renderer.draw(now, dt, looks, self._size(), ui, self._intents.overlays, self._settings)
        router.show(self._renderer.pipeline.hud.menu_targets, self._renderer.pipeline.shown_panes())

    def _show_scenery_loading(self, share: float) -> None:
        self._show_loading("Loading the scenery", SCENERY_FROM + (1 - SCENERY_FROM) * share)

    def _show_loading(self, doing: str, share: float) -> None:
        from render_proc.ui.front_end import loading_screen

        shown = doing, share, self._size()
        has_waited = time.perf_counter() > self._received_at + LOADING_AFTER
        if self._devices and has_waited and shown != self._loading_shown:
            self._loading_shown = shown
            self._renderer.pipeline.hud.draw_alone(loading_screen(doing, share), self._size())
            self._swap_buffers()

    def _swap_buffers(self) -> None:
        from pyglet import gl

        if self._devices:
            self._window.flip()
        else:
            gl.glFinish()

    def _size(self) -> tuple[int, int]:
        width, height = self._canvas_size or self._window.get_framebuffer_size()
        return max(1, width), max(1, height)

    def _save_screenshot(self, path: Path) -> None:
        """Draw the simulation's last frame without the menus, and save it as a PNG."""
        from PIL import Image

        from render_proc.pipeline.render_target import read_pixels

        self._receive()
        if self._manifest is not None:
            self._front_end.router.menus.close()  # through which the player may have quit
            self._draw(inf, 0.0)
            png = io.BytesIO()
            Image.fromarray(read_pixels(*self._size())).save(png, "PNG", compress_level=3)
            with atomic_write(safe_place(path, check_screenshot, self._worker.notice)) as scratch:
                scratch.write_bytes(marked_png(png.getvalue()))
