"""Groups the triangles of a level's translucent material into flat panes, which are sorted for each view."""

import numpy as np
from numpy.typing import NDArray

from protocol.formats.models import unit_rows
from render_proc.gpu.gl import draw_ranges
from render_proc.pipeline.passes import DrawCounts

SAME_PLANE = 1e-3  # the most by which the normals, and the distances in metres, of a pane's triangles differ


class Panes:
    """Triangles of one translucent material. Neighbours in the list that lie in one plane make a pane.

    The caller must put the triangles into the vertex buffer in `order`, starting at triangle number `first`.
    """

    def __init__(self, corners: NDArray[np.float32], triangles: NDArray[np.intp], first: int) -> None:
        self.order = triangles
        own = corners[triangles]
        normals = unit_rows(np.cross(own[:, 1] - own[:, 0], own[:, 2] - own[:, 0]))
        planes = np.column_stack((normals, (normals * own[:, 0]).sum(axis=1)))
        starts = np.flatnonzero(np.abs(np.diff(planes, axis=0, prepend=np.inf)).max(axis=1) > SAME_PLANE)
        self._firsts = 3 * (first + starts)
        self._counts = 3 * np.diff(starts, append=len(own))
        low = np.minimum.reduceat(own.min(axis=1), starts)
        high = np.maximum.reduceat(own.max(axis=1), starts)
        self.centers = (low + high) / 2
        self.halves = (high - low) / 2

    def draw(self, counts: DrawCounts, panes: NDArray[np.intp]) -> None:
        draw_ranges(self._firsts[panes], self._counts[panes])
        counts.add_draw(int(self._counts[panes].sum()) // 3)
