"""What only a view draws: `Prop` and `Line`. Neither is in the world, so neither changes a result."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.values import checks
from protocol.values.colors import Color, color_with_alpha
from protocol.values.looks import Look
from protocol.values.vectors import ZERO, Vec3
from sim_proc.maths.quaternions import IDENTITY, Quat, checked_rotation

MAX_PROPS = 10_000  # in one view, with the lines
MAX_POINTS = 100_000  # of all its lines


class Drawn:
    """The base of `Prop` and `Line`, which a type checker takes a list of both for."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Prop(Drawn):
    """A model that one view shows, such as the preview of a building. It is no entity, and nothing meets it.

    - `look`: a `Look`, such as that of a kind.
    - `pos`: where the model's origin is, in metres. Default (0, 0, 0).
    - `yaw`: how far it is turned about the vertical axis, in radians. Default 0.
    - `rotation`: a `Quat` that it is turned by before that. Default none.
    - `scale`: what its size is multiplied by, as a number or along each of its axes. Default 1.
    - `tint`: a colour in place of the look's. Default None.
    - `opacity`: from 0 to 1. Default 1.
    - `emissive`: a colour that it glows in. Default None.
    """

    look: Look | None
    pos: Vec3 = ZERO
    _: KW_ONLY
    yaw: float = 0.0
    rotation: Quat = IDENTITY
    scale: float | Vec3 = 1.0
    tint: Color | None = None
    opacity: float = 1.0
    emissive: Color | None = None

    def __post_init__(self) -> None:
        checks.instance(self.look, "Prop.look", Look)  # its type allows None only since a kind's `look` does
        scale = self.scale if hasattr(self.scale, "__len__") else (self.scale,) * 3
        checked = {
            "pos": checks.vector(self.pos, "Prop.pos"),
            "yaw": checks.number(self.yaw, "Prop.yaw"),
            "scale": checks.vector(scale, "Prop.scale", 0),
            "opacity": min(max(checks.number(self.opacity, "Prop.opacity"), 0.0), 1.0),
            "tint": None if self.tint is None else color_with_alpha(self.tint, "Prop.tint"),
            "emissive": None if self.emissive is None else color_with_alpha(self.emissive, "Prop.emissive"),
        }
        if self.rotation is not IDENTITY:
            checked["rotation"] = checked_rotation(self.rotation, "Prop.rotation")
        for name, value in checked.items():
            object.__setattr__(self, name, value)


@dataclass(frozen=True, slots=True, eq=False)
class Line(Drawn):
    """A line through points of the world that one view shows, such as a beam or a route.

    - `points`: a list of Vec3, or an array with a row for each. Fewer than two draw nothing.
    - `color`: a colour, which may have an alpha. Default "white".
    - `width`: in pixels of a window 720 high, at any distance. Default 3.
    - `on_top`: whether it shows through what is in front of it. Default False.
    """

    points: Sequence[Vec3] | NDArray[Any]
    color: Color = "white"
    _: KW_ONLY
    width: float = 3.0
    on_top: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", _checked_points(self.points))
        object.__setattr__(self, "color", color_with_alpha(self.color, "Line.color"))
        checks.number(self.width, "Line.width", 0, 256)


def _checked_points(given: Any) -> NDArray[np.float64]:
    try:
        points = np.array(given, np.float64) if len(given) else np.empty((0, 3))
    except (TypeError, ValueError, OverflowError):
        points = np.empty(0)
    if points.shape[1:] != (3,):
        raise TypeError(f"Line.points: expected a list of Vec3, got {given!r:.200}")
    if len(wrong := np.flatnonzero(~(np.abs(points) <= checks.LARGEST).all(axis=1))):
        checks.vector(points[wrong[0]].tolist(), f"Line.points[{wrong[0]}]")
    return points


def check_props(props: Any) -> None:
    """Raise unless this is a list of props and lines that keeps to the limits."""
    if isinstance(props, Prop | Line):
        raise TypeError(f"View.props: expected a list; for just one, write [tc.{type(props).__name__}(...)]")
    if len(checks.instance(props, "View.props", list, tuple)) > MAX_PROPS:
        raise ValueError(f"View.props: has {len(props):,}; the limit is {MAX_PROPS:,}")
    for each in props:
        checks.instance(each, "View.props", Prop, Line)
    points = sum(len(each.points) for each in props if isinstance(each, Line))
    if points > MAX_POINTS:
        raise ValueError(f"View.props: its lines have {points:,} points; the limit is {MAX_POINTS:,}")
