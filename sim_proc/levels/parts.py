"""What a level is made of."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np

from protocol import checks, colors
from protocol.colors import Color
from protocol.messages import Paint
from protocol.vectors import Vec3
from sim_proc.collision.hulls import Indices
from sim_proc.maths.functions import Array
from sim_proc.step.entities import Entity
from sim_proc.step.stage import LEVEL_LAYER, Bounds, Placement
from sim_proc.store.store import Store

UNSEEN = -1  # in place of a paint's index
THINNEST = 0.001  # metres
FARTHEST = 100_000.0  # metres from the origin; beyond it, rounding eats into the trace's tolerances
_UPHILL = {"+x": Vec3(1, 0, 0), "-x": Vec3(-1, 0, 0), "+z": Vec3(0, 0, 1), "-z": Vec3(0, 0, -1)}


@dataclass(frozen=True, slots=True)
class Brushes:
    """Convex solids, each the inside of its planes."""

    faces: Array  # (n, 4): a normal of length 1 and a distance
    face_counts: Indices
    face_paints: Indices
    solid: Any  # a flag for each brush
    paints: list[Paint]
    layers: list[str]
    casting: list[bool]  # a shadow
    lines: list[int]  # where each stands in its file


def _bounds(center: Vec3, size: Vec3, owner: str) -> Bounds:
    middle, half = (
        checks.vector(center, f"{owner}.center"),
        checks.vector(size, f"{owner}.size", THINNEST) / 2,
    )
    if max(map(abs, (*(middle - half), *(middle + half)))) > FARTHEST:
        raise ValueError(f"{owner}: a level must lie within {FARTHEST:,.0f} m of the origin")
    return middle - half, middle + half


@dataclass(frozen=True, slots=True)
class Box:
    """A block. With `ramp`, a wedge that rises to that side."""

    center: Vec3
    size: Vec3
    _: KW_ONLY
    color: Color = "gray"
    solid: bool = True
    ramp: Literal["+x", "-x", "+z", "-z"] | None = None
    layer: str = LEVEL_LAYER
    shadow: bool = True  # whether it casts one

    def __post_init__(self) -> None:
        checks.name(self.layer, "Box.layer")
        _bounds(self.center, self.size, "Box")
        colors.color(self.color, "Box.color")
        if self.ramp is not None:
            checks.one_of(self.ramp, "Box.ramp", tuple(_UPHILL))

    def _brushes(self) -> Brushes:
        low, high = _bounds(self.center, self.size, "Box")
        faces = [(-1, 0, 0, -low.x), (0, -1, 0, -low.y), (0, 0, -1, -low.z)]
        faces += [(1, 0, 0, high.x), (0, 1, 0, high.y), (0, 0, 1, high.z)]
        if self.ramp is not None:
            uphill, size = _UPHILL[self.ramp], high - low
            slope = (Vec3(0, abs(size.dot(uphill)), 0) - uphill * size.y).normalized()
            faces.append((*slope, slope.dot((low + high) / 2)))  # type: ignore[arg-type]
        planes, paints = np.array(faces, np.float64), [Paint(colors.linear(self.color))]
        return Brushes(
            planes,
            np.array([len(faces)]),
            np.zeros(len(faces), np.intp),
            [self.solid],
            paints,
            [self.layer],
            [bool(self.shadow)],
            [0],
        )


@dataclass(frozen=True, slots=True)
class Zone:
    """A named space for `w.inside`. Several may share a name."""

    name: str
    center: Vec3
    size: Vec3

    def __post_init__(self) -> None:
        checks.text(self.name, "Zone.name", 256)
        self._bounds()

    def _bounds(self) -> Bounds:
        return _bounds(self.center, self.size, "Zone")


def place(kind: type[Entity], /, **fields: Any) -> Placement:
    """An entity that is spawned when the level begins."""
    if not (isinstance(kind, type) and issubclass(kind, Entity)):
        raise TypeError(f"place: expected a subclass of tc.Entity, got {kind!r}")
    Store(0).table(kind).add(fields)  # a mistake shows on the author's line, not when the level begins
    return Placement(kind, fields)
