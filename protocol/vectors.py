"""Immutable vectors. Their arithmetic gives the same bits on every machine."""

from math import sqrt
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_new = tuple.__new__  # twice as fast as a call of the class


class Vec3(NamedTuple):
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0

    def __add__(self, other: "Vec3") -> "Vec3":  # type: ignore[override]
        x, y, z = other
        return _new(Vec3, (self.x + x, self.y + y, self.z + z))

    def __sub__(self, other: "Vec3") -> "Vec3":
        x, y, z = other
        return _new(Vec3, (self.x - x, self.y - y, self.z - z))

    def __mul__(self, factor: float) -> "Vec3":  # type: ignore[override]
        if isinstance(factor, tuple):
            return NotImplemented
        return _new(Vec3, (self.x * factor, self.y * factor, self.z * factor))

    def __rmul__(self, factor: float) -> "Vec3":  # type: ignore[override]
        return self.__mul__(factor)

    def __truediv__(self, divisor: float) -> "Vec3":
        return _new(Vec3, (self.x / divisor, self.y / divisor, self.z / divisor))

    def __neg__(self) -> "Vec3":
        return _new(Vec3, (-self.x, -self.y, -self.z))

    def dot(self, other: "Vec3") -> float:
        return self.x * other.x + self.y * other.y + self.z * other.z

    def cross(self, other: "Vec3") -> "Vec3":
        x, y, z = other
        return Vec3(self.y * z - self.z * y, self.z * x - self.x * z, self.x * y - self.y * x)

    @property
    def length(self) -> float:
        return sqrt(self.x * self.x + self.y * self.y + self.z * self.z)

    def normalized(self) -> "Vec3":
        """The same direction with length 1. Zero stays zero."""
        return self / (self.length or 1.0)

    def replace(self, *, x: float | None = None, y: float | None = None, z: float | None = None) -> "Vec3":
        return Vec3(self.x if x is None else x, self.y if y is None else y, self.z if z is None else z)

    @property
    def array(self) -> "NDArray[np.float64]":
        return _array(self.x, self.y, self.z)


class Vec2(NamedTuple):
    x: float = 0.0
    y: float = 0.0

    def __add__(self, other: "Vec2") -> "Vec2":  # type: ignore[override]
        x, y = other
        return _new(Vec2, (self.x + x, self.y + y))

    def __sub__(self, other: "Vec2") -> "Vec2":
        x, y = other
        return _new(Vec2, (self.x - x, self.y - y))

    def __mul__(self, factor: float) -> "Vec2":  # type: ignore[override]
        if isinstance(factor, tuple):
            return NotImplemented
        return _new(Vec2, (self.x * factor, self.y * factor))

    def __rmul__(self, factor: float) -> "Vec2":  # type: ignore[override]
        return self.__mul__(factor)

    def __truediv__(self, divisor: float) -> "Vec2":
        return _new(Vec2, (self.x / divisor, self.y / divisor))

    def __neg__(self) -> "Vec2":
        return Vec2(-self.x, -self.y)

    def dot(self, other: "Vec2") -> float:
        return self.x * other.x + self.y * other.y

    @property
    def length(self) -> float:
        return sqrt(self.dot(self))

    def normalized(self) -> "Vec2":
        """The same direction with length 1. Zero stays zero."""
        return self / (self.length or 1.0)

    @property
    def xz(self) -> Vec3:
        """This vector laid on the ground."""
        return _new(Vec3, (self.x, 0.0, self.y))

    @property
    def array(self) -> "NDArray[np.float64]":
        return _array(self.x, self.y)


def _array(*numbers: float) -> "NDArray[np.float64]":
    import numpy as np  # the supervisor meets vectors in the message types, and starts sooner without it

    return np.array(numbers, np.float64)


ZERO = Vec3(0.0, 0.0, 0.0)
UP = Vec3(0.0, 1.0, 0.0)
