"""`Hull`, the convex shape around some points or a model."""

import sys
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.host.errors import BadInput
from protocol.values import checks
from protocol.values.assets import asset
from protocol.values.vectors import Vec3
from sim_proc.levels.meshes import asset_near, model_at, triangles_by_node
from sim_proc.levels.options import LevelDefaults
from sim_proc.step.bodies.shapes import ConvexHull


class Hull(ConvexHull):
    """The smallest convex shape around some points, or around a glTF model in its rest pose.

    - `source`: from 4 to 1,000,000 points in metres, or the path of a .glb or .gltf file. A relative path
      starts at the folder of the calling file.
    - `scale`: what the points are multiplied by, as a `Look`'s model is. Default 1.

    The points' origin is the entity's `pos`. The hull keeps the 64 corners that matter most, and must be at
    least a millimetre thick.
    """

    __slots__ = ()

    def __init__(
        self, source: Iterable[Vec3] | NDArray[Any] | str | PathLike[str], *, scale: float = 1.0
    ) -> None:
        scale = checks.number(scale, "Hull: scale", 1e-6, 1e6)
        if not isinstance(source, str | PathLike):
            super().__init__(_scaled(source, scale))
            return
        name = asset(source, "Hull", ())
        folder = Path(sys._getframe(1).f_globals.get("__file__") or "").parent
        path = asset_near(folder, name) or folder / name
        nodes = triangles_by_node(model_at(path, LevelDefaults()), LevelDefaults())
        corners = np.concatenate([np.empty((0, 3, 3)), *nodes.values()]).reshape(-1, 3)
        try:
            super().__init__(np.unique(corners, axis=0) * scale)
        except ValueError as error:
            raise BadInput(f"{path}: {error}") from None


def _scaled(points: Iterable[Any], scale: float) -> Iterable[Any]:
    """Return some points multiplied by a scale. What is no list of points is left for the hull to refuse."""
    try:
        cloud = np.array(points if isinstance(points, np.ndarray) else list(points), float)
    except (TypeError, ValueError):
        return ()
    cloud *= scale
    return cloud
