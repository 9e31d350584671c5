"""Chooses the point and spot lights that shine, and sorts them into slices of the view: see lights.glsl."""

from collections.abc import Sequence
from functools import lru_cache
from math import cos, log2

import numpy as np
from numpy.typing import NDArray

from protocol.ipc.messages.manifest import Manifest
from protocol.values.colors import linear
from protocol.values.looks import Light
from render_proc.gpu.gl import Buffer
from render_proc.pipeline.passes import FrameContext, RenderFeature
from render_proc.pipeline.view_camera import ViewCamera

Rows = NDArray[np.float32]

SLICES, MOST = 32, 128  # slices along each axis, and lights; as in lights.glsl
DIMMED = 3  # the last lights that are chosen, when there are too many
NEAREST, FARTHEST = 1.0, 256.0  # metres; the slices in depth lie between these, and the outer two go on

# The columns of a light's row.
PLACE = slice(0, 3)
RANGE = 3
COLOR = slice(4, 7)  # linear, times its intensity
CONE = slice(7, 11)  # see _cone
NO_CONE = (1.0, 0.0, 0.0, 0.0)
_EDGES = np.linspace(-1, 1, SLICES + 1)
_DEPTHS = np.concatenate(([-np.inf], np.geomspace(NEAREST, FARTHEST, SLICES + 1)[1:-1], [np.inf]))


def rows_of(lights: Sequence[Light]) -> Rows:
    """Return a row for each light, with the columns PLACE, RANGE, COLOR and CONE."""
    rows = [(*each.at, each.range, *_shine(each.color, each.intensity), *_cone(each)) for each in lights]
    return np.array(rows, np.float32).reshape(-1, CONE.stop)


@lru_cache(maxsize=256)
def _shine(color: str, intensity: float) -> list[float]:
    return [part * intensity for part in linear(color)]


def _cone(light: Light) -> tuple[float, ...]:
    """Return a spot light's cone as a constant and a scaled axis.

    The term that the shader makes of them is 0 at the cone's edge, and 1 from three quarters of its angle
    inward.
    """
    if light.direction is None:
        return NO_CONE
    sharpness = 1 / (cos(0.75 * light.half_angle) - cos(light.half_angle))
    return -cos(light.half_angle) * sharpness, *light.direction * sharpness


class ClusteredLights(RenderFeature):
    """Fills the uniform block of point and spot lights, of which at most `most` shine at once."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._fixed = rows_of([])
        self._block = Buffer()
        # It stays true until the next level, or the shaders would change whenever the last light went out.
        self._in_use = False

    def load(self, manifest: Manifest) -> None:
        self._fixed = rows_of(manifest.scenery.lights)
        self._in_use = False

    def prepare(self, context: FrameContext) -> None:
        if len(self._fixed) or context.interpolated.lights or any(map(len, context.light_rows)):
            self._in_use = True
        if not self._in_use:
            return
        context.lighting += ("LIGHTS",)
        lights = np.concatenate([self._fixed, rows_of(context.interpolated.lights), *context.light_rows])
        lights = self._chosen(lights, context.camera)
        table = np.zeros((3, MOST, 4), np.float32)
        places, colors, cones = table[:, : len(lights)]
        places[:, :3] = lights[:, PLACE]
        places[:, 3] = lights[:, RANGE] ** -2
        colors[:, :3] = lights[:, COLOR]
        colors[:, 3] = lights[:, CONE.start]
        cones[:, :3] = lights[:, CONE][:, 1:]
        scale = SLICES / log2(FARTHEST / NEAREST)
        slicing = SLICES / context.size[0], SLICES / context.size[1], scale, -log2(NEAREST) * scale
        self._block.fill_block(
            "Lights", _reaching(lights, context.camera), table, np.array(slicing, np.float32)
        )

    def _chosen(self, lights: Rows, camera: ViewCamera) -> Rows:
        """Return the lights in view or, if those are too many, the nearest for their range.

        The last few of those are dimmed, so that a light fades out before it is dropped.
        """
        in_view = camera.sees(lights[:, PLACE], lights[:, [RANGE] * 3])
        lights = lights[in_view & lights[:, COLOR].any(axis=1)]
        if len(lights) <= self._most:
            return lights
        viewer = camera.focus.array if camera.is_orthographic else camera.eye
        remoteness = np.linalg.norm(lights[:, PLACE] - viewer, axis=1) / lights[:, RANGE]
        order = np.argsort(remoteness, kind="stable")
        lights = lights[order[: self._most]]
        # From the last light at full strength, through the dimmed ones, to the first that is dropped.
        last = remoteness[order[self._most - DIMMED - 1 : self._most + 1]]
        strengths = (last[-1] - last[1:-1] + 1e-9) / (last[-1] - last[0] + 1e-9)
        lights[-DIMMED:, COLOR] *= strengths[:, None]
        return lights


def _reaching(lights: Rows, camera: ViewCamera) -> NDArray[np.uint8]:
    """Return, for each slice across, upward and in depth, a bit for each light that reaches into it."""
    offsets, ranges = lights[:, PLACE] - camera.eye, lights[:, RANGE]
    depths = lights[:, PLACE] @ camera.view_projection[3, :3] + camera.view_projection[3, 3]
    touched = np.zeros((3, SLICES, MOST), bool)
    for axis, way in enumerate((camera.right, camera.up)):
        slopes = _EDGES[:, None] * camera.spread[axis]
        beyond = offsets @ way - slopes * depths  # each plane between two slices
        if not camera.is_orthographic:
            beyond /= np.hypot(1, slopes)
        touched[axis, :, : len(lights)] = (beyond[:-1] > -ranges) & (beyond[1:] < ranges)
    nearest, farthest = depths - ranges, depths + ranges
    touched[2, :, : len(lights)] = (farthest > _DEPTHS[:-1, None]) & (nearest < _DEPTHS[1:, None])
    return np.packbits(touched, axis=2, bitorder="little")
