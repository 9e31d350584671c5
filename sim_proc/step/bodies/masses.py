"""Works out one body's centre of mass and inertia for its methods, as the step does for all."""

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from protocol.values.vectors import Vec3
from sim_proc.dynamics.geometry.algebra import UPRIGHT, Symmetric, apply, inverted
from sim_proc.dynamics.geometry.parts import get_part, placed, put_part
from sim_proc.dynamics.inertia import center_and_inertia, usable_factors
from sim_proc.maths.quaternions import Quat
from sim_proc.step.bodies.shape_library import ShapeLibrary
from sim_proc.step.bodies.shaped import shape_of
from sim_proc.step.bodies.shapes import Shape

if TYPE_CHECKING:
    from sim_proc.step.bodies.rigid_body import RigidBody


class MassFrame(NamedTuple):
    """A body's centre of mass in the world, and its inverse inertia for each kilogram along its own axes."""

    center: Vec3
    rotation: Quat
    mass: float
    inverse_inertia: Symmetric

    def spin_from(self, impulse: Vec3, point: Vec3) -> Vec3:
        """Return the angular velocity that an impulse at a point of the world adds."""
        moment = self.rotation.inverse() * (point - self.center).cross(impulse)
        return self.rotation * Vec3(*apply(self.inverse_inertia, moment)) / self.mass


def mass_frame(body: "RigidBody") -> MassFrame:
    factors = Vec3(*usable_factors(body.stretch * body.scale))
    center, inverse_inertia = own_frame(shape_of(type(body)), factors)
    if (given := body.center_of_mass) is not None:
        center = Vec3(*(offset * factor for offset, factor in zip(given, factors, strict=True)))
    return MassFrame(body.pos + body.rotation * center, body.rotation, body.mass, inverse_inertia)


@lru_cache(maxsize=256)
def own_frame(shape: Shape, factors: Vec3) -> tuple[Vec3, Symmetric]:
    library = ShapeLibrary()
    count = library.range_of(shape).end
    parts = np.empty_like(library.parts)
    for row in range(count):
        put_part(parts, row, placed(get_part(library.parts, row), (0.0, 0.0, 0.0), UPRIGHT, factors))
    center, inertia = center_and_inertia(library.polytopes, parts, 0, count)
    xx, yy, zz, xy, xz, yz = map(float, inverted(inertia))
    return Vec3(*map(float, center)), (xx, yy, zz, xy, xz, yz)
