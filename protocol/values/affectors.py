"""Affectors: what happens to an effect's particles as they age."""

from collections.abc import Sequence
from typing import Any

from protocol.values import checks
from protocol.values.checks import Span, Value
from protocol.values.colors import Color, color_with_alpha
from protocol.values.vectors import Vec3

MAX_POINTS = 32


class Gravity(Value, frozen=True, tag=True):
    """An affector that pulls particles down by `strength` m/s² (9.8). Below 0 it lifts them."""

    strength: float = 9.8

    def __post_init__(self) -> None:
        self._check("strength", checks.number, -1000, 1000)


class Wind(Value, frozen=True, tag=True):
    """An affector that brings particles towards `velocity`, in m/s, at the rate `grip` a second (1)."""

    velocity: Vec3
    grip: float = 1.0

    def __post_init__(self) -> None:
        self._check("velocity", checks.vector)
        self._check("grip", checks.number, 0, 1000)


class Drag(Value, frozen=True, tag=True):
    """An affector that slows particles: their speed falls by exp(−rate · seconds). `rate` is 1 by default."""

    rate: float = 1.0

    def __post_init__(self) -> None:
        self._check("rate", checks.number, 0, 1000)


class Turbulence(Value, frozen=True, tag=True):
    """An affector that stirs particles with eddies.

    The eddies are about `size` metres across (1), and push by up to `strength` m/s² (4).
    """

    strength: float = 4.0
    size: float = 1.0

    def __post_init__(self) -> None:
        self._check("strength", checks.number, 0, 1000)
        self._check("size", checks.number, 0.001, 10_000)


class SizeCurve(Value, frozen=True, tag=True):
    """An affector that multiplies a particle's size by 1 to 32 `factors`, spread evenly over its life."""

    factors: Sequence[float]

    def __post_init__(self) -> None:
        self._check("factors", _points, lambda factor, what: checks.number(factor, what, 0, 1000))


class ColorGradient(Value, frozen=True, tag=True):
    """An affector that gives a particle 1 to 32 `colors` in turn, in place of the effect's own.

    The colours are spread evenly over the particle's life. Each may have an alpha.
    """

    colors: Sequence[Color]

    def __post_init__(self) -> None:
        self._check("colors", _points, color_with_alpha)


class Spin(Value, frozen=True, tag=True):
    """An affector that turns each particle from a random angle.

    `rate` is in radians a second: one number, or a range to draw from (−3 to 3).
    """

    rate: Span = (-3.0, 3.0)

    def __post_init__(self) -> None:
        self._check("rate", checks.span, -1000, 1000)


class Fade(Value, frozen=True, tag=True):
    """An affector that fades a particle in and out.

    `rise` (0) and `fall` (0.4) are the shares of its life in which it appears and in which it vanishes.
    """

    rise: float = 0.0
    fall: float = 0.4

    def __post_init__(self) -> None:
        self._check("rise", checks.number, 0, 1)
        self._check("fall", checks.number, 0, 1)


class Bounce(Value, frozen=True, tag=True):
    """An affector that bounces particles off a level floor.

    `floor` is its height in metres (0), and `restitution` is the share of the speed that is kept (0.4).
    """

    floor: float = 0.0
    restitution: float = 0.4

    def __post_init__(self) -> None:
        self._check("floor", checks.number)
        self._check("restitution", checks.number, 0, 1)


Affector = Gravity | Wind | Drag | Turbulence | SizeCurve | ColorGradient | Spin | Fade | Bounce


def _points(value: Any, what: str, check: Any) -> tuple[Any, ...]:
    if not isinstance(value, list | tuple) or not 1 <= len(value) <= MAX_POINTS:
        raise TypeError(f"{what}: expected a list of 1 to {MAX_POINTS}, got {value!r}")
    return tuple(check(point, what) for point in value)
