"""Makes the OpenGL calls that draw instances of a model, in the picture and in the shadow atlas."""

from math import copysign, hypot

import numpy as np
from numpy.typing import NDArray
from pyglet import gl

from render_proc.features.models import quaternions
from render_proc.features.models.appearances import Appearance, ShownSurface
from render_proc.features.models.instances import ROTATION, SCALE, Instances
from render_proc.features.models.simplifying import cell_for
from render_proc.gpu.gl import Buffer, Program, Uniform, set_enabled
from render_proc.pipeline.passes import DrawCounts, FrameContext
from render_proc.pipeline.view_camera import ViewCamera

_MODES = {1: gl.GL_POINTS, 2: gl.GL_LINES, 3: gl.GL_TRIANGLES}


class InstanceDrawer:
    """Draws instances of an appearance, with one instanced draw for each material.

    `unseen` is the size of the detail that a draw may leave out, in the model's own units. It must be 0
    unless the model was uploaded to be simplified.
    """

    def __init__(self) -> None:
        self.instances = Buffer()
        self._lit = Program("model.vert", "model.frag")
        self._casting = Program("caster.vert", "caster.frag")

    def draw_solid(
        self,
        appearance: Appearance,
        rows: Instances,
        context: FrameContext,
        unseen: float,
        counts: DrawCounts,
    ) -> None:
        """Draw the surfaces whose materials are not blended."""
        if appearance.solid:
            self._begin(appearance, rows)
            self._draw_lit(appearance, appearance.solid, len(rows), context, unseen, counts)

    def draw_blended(
        self,
        appearance: Appearance,
        rows: Instances,
        context: FrameContext,
        unseen: float,
        chosen: NDArray[np.intp],
        counts: DrawCounts,
    ) -> None:
        """Draw the blended surfaces of the chosen rows, which come with the farthest first."""
        rows = rows[chosen]
        surfaces = appearance.blended
        if len(surfaces) > 1:  # back to front, as the nearest instance has them
            turn = quaternions.matrices(rows[-1:, ROTATION])[..., 0]
            forward = context.camera.forward @ turn * rows[-1, SCALE]
            surfaces = sorted(surfaces, key=lambda each: -float(each.surface.middle @ forward))
        self._begin(appearance, rows)
        self._draw_lit(appearance, surfaces, len(rows), context, unseen, counts)

    def draw_faded(
        self,
        appearance: Appearance,
        rows: Instances,
        context: FrameContext,
        unseen: float,
        chosen: NDArray[np.intp],
        counts: DrawCounts,
    ) -> None:
        """Draw the whole of the chosen rows, whose opacity is below 1.

        Their depth is drawn first, so that only the nearest surface of a model is blended in, and not its
        insides. The same program draws it, since another might round the depth differently.
        """
        if appearance.solid:
            self._begin(appearance, rows[chosen])
            gl.glColorMask(False, False, False, False)
            gl.glDepthMask(True)
            try:
                self._draw_lit(appearance, appearance.solid, len(chosen), context, unseen, counts)
            finally:
                gl.glColorMask(True, True, True, True)
                gl.glDepthMask(False)
            self._draw_lit(appearance, appearance.solid, len(chosen), context, unseen, counts)
        if appearance.blended:
            self.draw_blended(appearance, rows, context, unseen, chosen, counts)

    def cast(
        self, appearance: Appearance, rows: Instances, cascade: int, unseen: float, counts: DrawCounts
    ) -> None:
        """Draw the opaque triangles into one cascade of the shadow atlas."""
        self._begin(appearance, rows)
        for shown in appearance.solid:
            if shown.casting is not None:
                shown.casting.use(self._casting, "MODEL", cascade=cascade)
                _draw(appearance, shown, len(rows), unseen, counts)

    def _begin(self, appearance: Appearance, rows: Instances) -> None:
        self.instances.fill(rows)
        for sampler, table in appearance.model.tables.items():
            table.bind(sampler)

    def _draw_lit(
        self,
        appearance: Appearance,
        surfaces: list[ShownSurface],
        instances: int,
        context: FrameContext,
        unseen: float,
        counts: DrawCounts,
    ) -> None:
        axes = _sprite_axes(appearance, context.camera)
        for shown in surfaces:
            shown.lit.use(self._lit, *context.lighting, **axes)
            _draw(appearance, shown, instances, unseen, counts)
        set_enabled(gl.GL_CULL_FACE, True)


def _sprite_axes(appearance: Appearance, camera: ViewCamera) -> dict[str, Uniform]:
    """Return the uniforms that turn a sprite to the camera, if it is one that turns."""
    if appearance.facing == "fixed":
        return {}
    if appearance.facing == "camera":
        return {"sprite_right": camera.right.tolist(), "sprite_up": camera.up.tolist()}
    x, y, z = camera.forward.tolist()
    if hypot(x, z) < 1e-3:  # the camera looks straight up or down, so its top tells its heading
        x, _, z = (camera.up * copysign(1, -y)).tolist()
    return {"sprite_right": (-z / hypot(x, z), 0.0, x / hypot(x, z)), "sprite_up": (0.0, 1.0, 0.0)}


def _draw(
    appearance: Appearance, shown: ShownSurface, instances: int, unseen: float, counts: DrawCounts
) -> None:
    model, surface = appearance.model, shown.surface
    mesh = model.mesh_of(surface, cell_for(unseen, model.longest) if unseen else 0.0)
    set_enabled(gl.GL_CULL_FACE, not surface.material.double_sided)
    mesh.vertices.bind()
    for first, after in shown.runs:
        start, stop = mesh.starts[first], mesh.starts[after]
        gl.glDrawElementsInstanced(
            _MODES[surface.corners], stop - start, gl.GL_UNSIGNED_INT, 4 * start, instances
        )
        counts.add_draw((stop - start) // 3 * instances if surface.corners == 3 else 0)
