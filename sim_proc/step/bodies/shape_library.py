"""Lays shapes out as the parts and polytopes that kernels take."""

from typing import NamedTuple

import numpy as np

from protocol.kernels.decorators import FloatRows
from protocol.values.vectors import ZERO, Vec3
from sim_proc.dynamics.geometry.algebra import axes_of
from sim_proc.dynamics.geometry.parts import BOX, CAPSULE, CYLINDER, HULL, PART_WIDTH, SPHERE, Part, put_part
from sim_proc.dynamics.geometry.polytopes import VOLUME, Polytopes, joined, polytopes_of
from sim_proc.maths.quaternions import Quat
from sim_proc.step.bodies.shapes import (
    Capsule,
    ConvexHull,
    Cuboid,
    Cylinder,
    Shape,
    Sphere,
    members_of,
    planes_of,
)


class PartRange(NamedTuple):
    """The rows of a library's `parts` that one shape has."""

    first: int
    end: int


class ShapeLibrary:
    """The parts of some shapes, each in its shape's frame. Adding a shape replaces the two arrays."""

    def __init__(self, polytopes: Polytopes | None = None, parts: FloatRows | None = None) -> None:
        """What is given comes first, and so keeps its numbers."""
        self.polytopes = (
            polytopes_of(np.empty((0, 4)), np.empty(0, np.intp)) if polytopes is None else polytopes
        )
        self.parts = np.empty((0, PART_WIDTH)) if parts is None else parts
        self._ranges: dict[Shape, PartRange] = {}

    def range_of(self, shape: Shape) -> PartRange:
        if shape not in self._ranges:
            members = members_of(shape)
            rows = np.empty((len(members), PART_WIDTH))
            for row, member in enumerate(members):
                put_part(rows, row, self._part(*member))
            self._ranges[shape] = PartRange(len(self.parts), len(self.parts) + len(rows))
            self.parts = np.concatenate((self.parts, rows))
        return self._ranges[shape]

    def _part(self, shape: Shape, pos: Vec3, rotation: Quat) -> Part:
        axes = axes_of(rotation)
        match shape:
            case Sphere(radius):
                return Part(SPHERE, pos, axes, ZERO, radius, 0)
            case Capsule(radius, height):
                return Part(CAPSULE, pos, axes, (0.0, height / 2 - radius, 0.0), radius, 0)
            case Cylinder(radius, height):
                return Part(CYLINDER, pos, axes, (radius, height / 2, radius), 0.0, 0)
            case Cuboid(size):
                return Part(BOX, pos, axes, size / 2, 0.0, 0)
        assert isinstance(shape, ConvexHull)
        planes = planes_of(shape)
        self.polytopes = joined([self.polytopes, polytopes_of(planes, np.array([len(planes)]))])
        centroid = Vec3(*self.polytopes.measures[-1, :VOLUME].tolist())
        return Part(
            HULL, pos + rotation * centroid, axes, (1.0, 1.0, 1.0), 0.0, len(self.polytopes.ranges) - 1
        )
