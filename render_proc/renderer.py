"""Keeps the render pipeline up to date with the quality preset and, under --watch, with edited files."""

import time
from collections.abc import Callable, Collection, Sequence

import shaders
from protocol.formats.settings import Settings
from protocol.host.long_work import may_take_long
from protocol.host.watching import FileSetWatch
from protocol.ipc.messages.frame import Frame
from protocol.ipc.messages.manifest import Manifest
from render_proc.game_pipeline import GamePipeline
from render_proc.gpu import gl
from render_proc.pipeline.passes import UiLayer
from render_proc.pipeline.quality import PRESETS
from render_proc.pipeline.render_target import WINDOW, Canvas


class Renderer:
    """Owns the render pipeline, and rebuilds it when the quality preset or a watched file changes.

    If an edited shader does not compile, the renderer goes back to the last shaders that drew a frame.
    With a `canvas_size` it draws into a canvas, since OpenGL does not define the pixels of a hidden window.
    """

    def __init__(
        self,
        quality: str,
        warn: Callable[[str], None],
        *,
        watching: bool,
        canvas_size: tuple[int, int] | None,
    ) -> None:
        self.problem = ""  # what is wrong with an edited file, to be shown in the window
        self._quality = quality
        self._report_warning = warn
        self._edited = False
        self._warnings_before_edit: set[str] = set()
        self._files = FileSetWatch.begin(*shaders.files()) if watching else None
        self._good_shaders = shaders.read_all()
        self._canvas_size = canvas_size
        self.pipeline = self._new_pipeline()
        self._manifest: Manifest | None = None
        self._frame: Frame | None = None

    def set_quality(self, quality: str) -> None:
        if quality != self._quality:
            self._quality = quality
            self._rebuild()

    def load(self, manifest: Manifest, progress: Callable[[float], None]) -> None:
        """Load a game or a level. `progress` is called with the share that is done, from 0 to 1."""
        self._manifest = manifest
        self.pipeline.scene.load(manifest, progress)

    def add(self, frame: Frame) -> float:
        """Take a frame from the simulation, and return the total strength of its new camera shakes."""
        self._frame = frame
        return self.pipeline.scene.add(frame)

    def draw(
        self,
        now: float,
        dt: float,
        looks: Sequence[tuple[float, float]],
        size: tuple[int, int],
        ui: UiLayer,
        overlays: Collection[str],
        settings: Settings,
    ) -> None:
        """Draw one picture. The arguments are those of `Scene.draw`, with the player's settings."""
        try:
            if self._files and self._files.changed(time.perf_counter()):
                self.problem = ""
                self._edited = True
                shaders.read_all()
                self._rebuild()
            scene = self.pipeline.scene
            scene.shake = settings.shake
            scene.field_of_view = settings.field_of_view
            scene.draw(now, dt, looks, size, ui, overlays)
        except gl.ShaderError as error:
            if not shaders.go_back_to(self._good_shaders):
                raise
            self._warn(str(error))
            self._rebuild()
            self.draw(now, dt, looks, size, ui, overlays, settings)
        else:
            self._good_shaders = shaders.in_use()

    def _warn(self, text: str) -> None:
        """Report a warning. If it first appeared after an edit, show it in the window too."""
        self._report_warning(text)
        if not self._edited:
            self._warnings_before_edit.add(text)
        elif text not in self._warnings_before_edit:
            self.problem = text

    def _new_pipeline(self) -> GamePipeline:
        output = Canvas(self._canvas_size).framebuffer if self._canvas_size else WINDOW
        return GamePipeline(PRESETS[self._quality], self._warn, output)

    @may_take_long
    def _rebuild(self) -> None:
        gl.release_all()
        self.pipeline = self._new_pipeline()
        if self._manifest is not None:
            self.pipeline.scene.load(self._manifest)
        if self._frame is not None:
            self.pipeline.scene.add(self._frame)
