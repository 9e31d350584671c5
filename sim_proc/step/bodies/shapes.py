"""The shapes that a `Shaped` kind can have. Each is centred on its entity's `pos`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from protocol.values import checks
from protocol.values.vectors import ZERO, Vec3
from sim_proc.maths.functions import Array
from sim_proc.maths.quaternions import IDENTITY, Quat, checked_rotation

SMALLEST, LARGEST = 0.001, 10_000.0  # metres
MAX_HULL_POINTS = 1_000_000
MAX_PARTS = 256


class Shape:
    """The base of the shapes."""

    __slots__ = ()

    def _check_lengths(self, *names: str) -> None:
        for name in names:
            what = f"{type(self).__name__}.{name}"
            object.__setattr__(self, name, checks.number(getattr(self, name), what, SMALLEST, LARGEST))


@dataclass(frozen=True, slots=True)
class Sphere(Shape):
    """A ball with a `radius` in metres (0.5)."""

    radius: float = 0.5

    def __post_init__(self) -> None:
        self._check_lengths("radius")


@dataclass(frozen=True, slots=True)
class Cuboid(Shape):
    """A box, with its whole `size` in metres (1 each way)."""

    size: Vec3 = Vec3(1.0, 1.0, 1.0)

    def __post_init__(self) -> None:
        size = checks.vector(self.size, "Cuboid.size")
        object.__setattr__(
            self, "size", Vec3(*(checks.number(x, "Cuboid.size", SMALLEST, LARGEST) for x in size))
        )


@dataclass(frozen=True, slots=True)
class Cylinder(Shape):
    """An upright cylinder, with a `radius` (0.5) and a whole `height` (1) in metres."""

    radius: float = 0.5
    height: float = 1.0

    def __post_init__(self) -> None:
        self._check_lengths("radius", "height")


@dataclass(frozen=True, slots=True)
class Capsule(Shape):
    """An upright cylinder with round ends. Its `radius` (0.5) and whole `height` (2) are in metres."""

    radius: float = 0.5
    height: float = 2.0

    def __post_init__(self) -> None:
        self._check_lengths("radius", "height")
        if self.height < 2 * self.radius:
            raise ValueError(f"Capsule.height: counts both ends, so it is at least {2 * self.radius:g}")


class ConvexHull(Shape):
    """The planes of the convex hull of some points. `tc.Hull` adds reading those from a model."""

    __slots__ = ("_planes",)

    def __init__(self, points: Iterable[Any]) -> None:
        from sim_proc.dynamics.geometry.convex_hull import hull_planes  # most games never need it

        try:
            cloud = np.array(points if isinstance(points, np.ndarray) else list(points), float)
        except (TypeError, ValueError):
            cloud = np.empty(0)
        if cloud.shape[1:] != (3,) or not 4 <= len(cloud) <= MAX_HULL_POINTS:
            raise ValueError(f"Hull: expected from 4 to {MAX_HULL_POINTS:,} points, each a Vec3")
        if not np.abs(cloud).max() <= LARGEST:
            raise ValueError(f"Hull: a point is NaN, or more than {LARGEST:g} m from the middle")
        try:
            self._planes = hull_planes(cloud)
        except ValueError as error:
            raise ValueError(f"Hull: {error}") from None


def planes_of(hull: ConvexHull) -> Array:
    return hull._planes


Member = tuple[Shape, Vec3, Quat]


class Compound(Shape):
    """Several shapes as one, which need not be convex. It has up to 256 parts, all equally dense.

    Each member is a shape, or a tuple of a shape, its offset in metres and, if it is turned, its `Quat`.
    """

    __slots__ = ("_members",)

    def __init__(self, *members: Shape | tuple[Shape, Vec3] | tuple[Shape, Vec3, Quat]) -> None:
        self._members: list[Member] = []
        for member in members:
            given: tuple[Any, ...] = member if isinstance(member, tuple) else (member,)
            if not 1 <= len(given) <= 3:
                raise TypeError(f"Compound: expected a shape, an offset and a rotation, got {member!r}")
            shape, offset, rotation = given + (ZERO, IDENTITY)[len(given) - 1 :]
            checks.instance(shape, "Compound", Shape)
            at, turn = (
                checks.vector(offset, "Compound: offset"),
                checked_rotation(rotation, "Compound: rotation"),
            )
            self._members += [(part, at + turn * pos, turn * own) for part, pos, own in members_of(shape)]
        if not 1 <= len(self._members) <= MAX_PARTS:
            raise ValueError(f"Compound: has {len(self._members)} parts, and may have from 1 to {MAX_PARTS}")


def members_of(shape: Shape) -> list[Member]:
    """Return the convex shapes that a shape is made of, each with its offset and rotation."""
    return shape._members if isinstance(shape, Compound) else [(shape, ZERO, IDENTITY)]
