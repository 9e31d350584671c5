"""Takes the simulation's frames in, and draws pictures by running the passes over a list of features."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from math import inf, log

import numpy as np
from msgspec.structs import replace
from pyglet import gl

from protocol.host.long_work import may_take_long
from protocol.ipc.following import CueCursor
from protocol.ipc.messages.frame import Camera, Frame
from protocol.ipc.messages.manifest import Manifest
from protocol.ipc.messages.snapshot import Stamp
from protocol.values.colors import linear, srgb
from protocol.values.hud import LARGEST, InsetImage, everything_in
from protocol.values.looks import Sky, Sun
from render_proc.gpu.gl import Buffer, set_enabled, set_translucent
from render_proc.gpu.textures import GpuTexture
from render_proc.pipeline.interpolator import InterpolatedFrame, Interpolator
from render_proc.pipeline.panes import Rect, pane_rects, widget_scale
from render_proc.pipeline.passes import PASSES, DrawCounts, FrameContext, Pass, RenderFeature, UiLayer
from render_proc.pipeline.render_target import WINDOW, RenderTarget, SideTarget
from render_proc.pipeline.view_camera import CameraShake, ViewCamera

SUNLIGHT = 0.82  # at intensity 1; with the sky's light, white at noon is just beyond the tone curve's knee
WIDEST = 3.0  # radians of view
_NOTHING = UiLayer()
_BOUNCED = np.array((0.27, 0.24, 0.21))  # from the ground, for each unit of light from the sky
BETWEEN_PANES = 0.06, 0.08, 0.11, 1.0

Look = tuple[float, float]  # a yaw and a pitch
Size = tuple[int, int]


@dataclass(frozen=True, slots=True)
class _Picture:
    """What all the views of one picture share."""

    interpolated: InterpolatedFrame
    dt: float
    shake: Look
    ui: UiLayer
    overlays: Collection[str]
    report: dict[Pass, DrawCounts] = field(default_factory=lambda: {name: DrawCounts() for name in PASSES})
    views: Iterator[int] = field(default_factory=count)


class Scene:
    """Blends the simulation's frames, owns the camera, and runs the features that draw each picture."""

    def __init__(
        self,
        features: Sequence[RenderFeature],
        samples: int,
        output: int = WINDOW,
        *,
        repeatable: bool = False,
    ) -> None:
        self.shake = self.field_of_view = 1.0  # the player's settings
        self.panes: list[tuple[Rect, ViewCamera]] = []  # of the last picture
        self._features = features
        self._repeatable = repeatable
        self._drawers = {name: [c.passes[name] for c in features if name in c.passes] for name in PASSES}
        self._samples = samples
        self._output = output
        self._target = RenderTarget(samples, output)
        self._side_targets: dict[tuple[int, int | None], SideTarget] = {}  # by pane and inset
        self._uniforms = Buffer()
        self._interpolator = Interpolator()
        self._cues = CueCursor()
        self._camera_shake = CameraShake()
        self._sun, self._sky = Sun(), Sky()
        self._stamp: Stamp | None = None
        self._seconds: float | None = None  # of game time, in the last picture

    @may_take_long
    def load(self, manifest: Manifest, progress: Callable[[float], None] = lambda _share: None) -> None:
        """Load a game or a level into every feature, calling `progress` with the share that is done."""
        self._sun, self._sky = manifest.scenery.sun, manifest.scenery.sky
        for done, feature in enumerate(self._features):
            progress(done / len(self._features))
            feature.load(manifest)

    def add(self, frame: Frame) -> float:
        """Take a frame from the simulation, and return the total strength of its new camera shakes."""
        if self._stamp is not None and not frame.stamp.follows(self._stamp):
            self._camera_shake = CameraShake()
            self._seconds = None
            for feature in self._features:
                feature.cut()
        self._stamp = frame.stamp
        self._interpolator.add(frame)
        cues = self._cues.take_new(frame.stamp, frame.cues)
        shake = sum(cue.shake.strength for cue in cues if cue.shake)
        self._camera_shake.add(shake)
        if cues:
            for feature in self._features:
                feature.cue(cues)
        return shake

    def draw(
        self,
        now: float,
        dt: float,
        looks: Sequence[Look],
        size: tuple[int, int],
        ui: UiLayer = _NOTHING,
        overlays: Collection[str] = (),
    ) -> dict[Pass, DrawCounts]:
        """Draw the picture for the time `now`, and return what each pass cost.

        `dt` is the seconds since the last picture, `looks` has each player's newest yaw and pitch, and `size`
        is in pixels. `overlays` names the debugging overlays to show.
        """
        interpolated = self._interpolator.at(now)
        frame = interpolated.frame
        if not frame.stamp.paused:
            game_dt = dt * frame.stamp.speed
        elif self._seconds is None:
            game_dt = 0.0
        else:  # a paused game may be stepped a tick at a time
            game_dt = max(0.0, interpolated.seconds - self._seconds)
        self._seconds = interpolated.seconds
        whole = _Picture(interpolated, game_dt, self._camera_shake.advance(game_dt, self.shake), ui, overlays)
        rects = pane_rects(size, len(interpolated.panes))
        self.panes = []
        if len(rects) == 1:
            self.panes.append((rects[0], self._draw_pane(whole, 0, looks[0], size, self._target)))
        else:
            self._draw_split_screen(whole, looks, size, rects)
        for feature in self._features:
            feature.finish(ui, size, whole.report["overlay"])
        return whole.report

    def _draw_split_screen(
        self, whole: _Picture, looks: Sequence[Look], size: Size, rects: list[Rect]
    ) -> None:
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._output)
        gl.glClearColor(*BETWEEN_PANES)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT)
        for number, rect in enumerate(rects):
            pane_size = rect.width, rect.height
            side = self._side_target(number, None)
            camera = self._draw_pane(whole, number, looks[number], pane_size, side.sized(pane_size))
            side.copy_to(self._output, rect.left, size[1] - rect.top - rect.height)
            self.panes.append((rect, camera))
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._output)
        gl.glViewport(0, 0, *size)

    def _draw_pane(
        self, whole: _Picture, number: int, look: Look, size: Size, target: RenderTarget
    ) -> ViewCamera:
        """Draw a pane's insets, and then the pane with its HUD. Return its camera."""
        pane = whole.interpolated.panes[number]
        scale = widget_scale(size)
        pictures = self._draw_insets(whole, number, scale) if pane.insets and whole.ui.shows_hud else []
        camera = replace(pane.camera, fov=min(pane.camera.fov * self.field_of_view, WIDEST))
        context = self._context(whole, number, camera, look, whole.shake, size)
        context.inset_pictures = pictures
        context.widget_scale = scale
        self._draw_view(context, target, PASSES)
        return context.camera

    def _draw_insets(self, whole: _Picture, number: int, scale: float) -> list[GpuTexture]:
        pane = whole.interpolated.panes[number]
        widgets = {each.number: each for each in everything_in(pane.hud) if isinstance(each, InsetImage)}
        pictures = []
        for inset, camera in enumerate(pane.insets):
            width, height = widgets[inset].size if inset in widgets else (1, 1)
            size = max(1, min(round(width * scale), LARGEST)), max(1, min(round(height * scale), LARGEST))
            context = self._context(whole, number, camera, (camera.yaw, camera.pitch), (0.0, 0.0), size)
            context.inset = inset
            context.widget_scale = scale
            side = self._side_target(number, inset)
            self._draw_view(context, side.sized(size), PASSES[:-1])
            side.sized(size).resolve()
            pictures.append(side.as_texture())
        return pictures

    def _context(
        self, whole: _Picture, number: int, camera: Camera, look: Look, shake: Look, size: Size
    ) -> FrameContext:
        """Return the context of a picture's next view, which is of the pane with this number."""
        pane = whole.interpolated.panes[number]
        view = next(whole.views)
        return FrameContext(
            interpolated=whole.interpolated,
            camera=ViewCamera.aimed(camera, look, shake, aspect=size[0] / size[1]),
            size=size,
            dt=whole.dt if view == 0 else 0.0,
            sun=pane.sun or self._sun,
            sky=pane.sky or self._sky,
            overlays=whole.overlays,
            ui=whole.ui,
            repeatable=self._repeatable,
            view=view,
            pane=number,
            hidden=camera.hidden,
            report=whole.report,
        )

    def _side_target(self, pane: int, inset: int | None) -> SideTarget:
        if (pane, inset) not in self._side_targets:
            self._side_targets[pane, inset] = SideTarget(self._samples)
        return self._side_targets[pane, inset]

    def _draw_view(self, context: FrameContext, target: RenderTarget, passes: Sequence[Pass]) -> None:
        for feature in self._features:
            feature.prepare(context)
        self._uniforms.fill_block("Frame", _frame_block(context))
        for name in passes:
            _begin(name, target, context.size)
            for draw in self._drawers[name]:
                draw(context, context.report[name])


def _begin(name: Pass, target: RenderTarget, size: Size) -> None:
    """Set the render target and OpenGL's state for a pass."""
    if name == "opaque":
        target.begin(size)
    elif name == "overlay":
        target.resolve()
    set_translucent(name in ("translucent", "overlay"))
    set_enabled(gl.GL_DEPTH_TEST, name != "overlay")
    set_enabled(gl.GL_CULL_FACE, name != "overlay")
    gl.glDepthFunc(gl.GL_LEQUAL)
    gl.glBlendFunc(gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA)


def _frame_block(context: FrameContext) -> np.ndarray:
    """Return the values of the uniform block in frame.glsl, in its order."""
    camera, sun, sky = context.camera, context.sun, context.sky
    widest = 0.3 if camera.is_orthographic else inf  # only the sky is drawn by the spread
    rows = [
        (*camera.eye.tolist(), sky.fog / log(2)),
        (*camera.right.tolist(), min(camera.spread[0], widest)),
        (*camera.up.tolist(), min(camera.spread[1], widest)),
    ]
    return np.concatenate((camera.view_projection.T, rows, _lighting_rows(sun, sky)), dtype=np.float32)


@lru_cache(maxsize=1)
def _lighting_rows(sun: Sun, sky: Sky) -> np.ndarray:
    """Return the last rows of that block, which seldom change."""
    # The sky lights the world with its own colours, made paler so that shade does not turn blue.
    glow = (np.add(linear(sky.zenith), linear(sky.horizon))) / 2
    from_above = (0.36 * glow + 0.48 * glow.mean()) * sky.ambient
    from_below = _BOUNCED * (2 * glow.mean() * sky.ambient)
    sunlight = np.multiply(linear(sun.color), sun.intensity * SUNLIGHT)
    rows = [
        (*-sun.direction, 0),
        (*sunlight, sky.exposure),
        (*from_above, 0),
        (*from_below, 0),
        (*srgb(sky.zenith), 0),
        (*srgb(sky.horizon), 0),
        (*srgb(sky.ground), 0),
    ]
    return np.array(rows, np.float32)
