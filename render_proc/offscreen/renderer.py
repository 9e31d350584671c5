"""Draws the simulation's frames into arrays, at whatever times its caller names."""

from collections.abc import Callable, Collection
from typing import Self

import numpy as np
from numpy.typing import NDArray

from protocol.ipc.messages.frame import Frame, panes_of
from protocol.ipc.messages.manifest import Manifest
from render_proc.gpu.context import is_software
from render_proc.gpu.hidden_context import HiddenContext
from render_proc.input.bindings import captions
from render_proc.input.keyboard.layouts import US_LAYOUT
from render_proc.pipeline.passes import DrawCounts, Pass, PlayerUi, UiLayer
from render_proc.pipeline.quality import PRESETS, fitted_to


class OffscreenRenderer:
    """The game's whole pipeline, in an OpenGL context of its own. It reads no clock and needs no display.

    `size` is the width and the height in pixels. `quality` names a preset, or is "auto" for low on a software
    driver and high on a GPU. `warn` is given each warning, such as that of a missing model. `BadInput` is
    raised if there is no OpenGL 3.3, or if the driver cannot draw at that size.

        with OffscreenRenderer((640, 360), "medium", warn) as renderer:
            renderer.load(manifest)
            renderer.add(frame)
            pixels = renderer.picture(now, dt)

    With `repeatable`, the picture of a frame that follows a cut depends on that frame alone. Shadows and
    models are then no finer than a picture of this size can show.

    Any number may be open at once. Each must be used and closed in the thread that made it.
    """

    def __init__(
        self, size: tuple[int, int], quality: str, warn: Callable[[str], None], *, repeatable: bool = False
    ) -> None:
        self._context = HiddenContext()
        try:
            # These import pyglet.gl, which must wait for the context.
            from render_proc.game_pipeline import GamePipeline
            from render_proc.pipeline.render_target import Canvas

            if quality == "auto":
                quality = "low" if is_software(self._context.window) else "high"
            self._canvas = Canvas(size)
            preset = fitted_to(PRESETS[quality], size) if repeatable else PRESETS[quality]
            self.pipeline = GamePipeline(preset, warn, self._canvas.framebuffer, repeatable=repeatable)
        except BaseException:
            self._context.close()
            raise
        self._looks: list[tuple[float, float]] = []  # the yaw and the pitch of the newest frame's cameras
        self._keys: dict[str, str] = {}  # the default key that a text shows for each input field

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the context and all that was loaded into it. A second call does nothing."""
        self._context.close()

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height of the next picture, in pixels."""
        return self._canvas.size

    @size.setter
    def size(self, size: tuple[int, int]) -> None:
        self._context.make_current()
        self._canvas.resize(size)

    def load(self, manifest: Manifest) -> None:
        """Load a game or a level. Call it before the first frame that belongs to the manifest."""
        self._context.make_current()
        self.pipeline.scene.load(manifest)
        self._keys = captions(manifest.offer.labels, manifest.controls, US_LAYOUT, by_pad=False)

    def add(self, frame: Frame) -> None:
        """Take the simulation's next frame, and start the particles and shakes of its new cues."""
        self._context.make_current()
        self.pipeline.scene.add(frame)
        self._looks = [(pane.camera.yaw, pane.camera.pitch) for pane in panes_of(frame)]

    def draw(
        self, now: float, dt: float, *, hud: bool = True, overlays: Collection[str] = ()
    ) -> dict[Pass, DrawCounts]:
        """Draw the picture for the time `now`, and return what each pass cost. `read` returns the picture.

        `now` is on the clock of the frames' stamps. As in a window, the picture shows the game one tick
        before `now`, between two of the last three frames; `math.inf` shows the newest frame. `dt` is the
        seconds since the last picture, by which particles, clips and shakes move on.
        """
        self._context.make_current()
        ui = UiLayer(shows_hud=hud, players=[PlayerUi(keys=self._keys)])
        return self.pipeline.scene.draw(now, dt, self._looks, self.size, ui, overlays)

    def read(self) -> NDArray[np.uint8]:
        """Return the last picture as a new array of height × width × 3, in RGB with the top row first."""
        self._context.make_current()
        return self._canvas.read()

    def picture(
        self, now: float, dt: float, *, hud: bool = True, overlays: Collection[str] = ()
    ) -> NDArray[np.uint8]:
        """Call `draw`, and return its picture."""
        self.draw(now, dt, hud=hud, overlays=overlays)
        return self._canvas.read()
