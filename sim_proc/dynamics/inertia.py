"""A body's centre of mass and inertia, and how its spin changes as it tumbles."""

from math import sqrt

from protocol.kernels.decorators import FloatRows, inline_kernel, kernel
from sim_proc.collision.vectors import ZERO, Triple, add, dot, scale, subtract
from sim_proc.dynamics.geometry.algebra import (
    NO_MATRIX,
    UNCHECKED,
    Symmetric,
    absolute,
    add_scaled,
    apply,
    blend,
    get,
    highest,
    outer,
    rotation_by,
)
from sim_proc.dynamics.geometry.parts import CENTER, get_part, volume_and_spread
from sim_proc.dynamics.geometry.polytopes import Polytopes
from sim_proc.maths.rotations import conjugate, rotated

KERNEL_OPTIONS = UNCHECKED

LEAST_FACTOR = 1e-3
LEAST_MOMENT = 1e-4  # of the sum of a body's spreads; it keeps a needle from spinning up without bound


@kernel
def usable_factors(factors: Triple) -> Triple:
    """Return the factors that scale a shape. One that is zero or negative still leaves a solid."""
    return highest(absolute(factors), (LEAST_FACTOR, LEAST_FACTOR, LEAST_FACTOR))


@inline_kernel
def center_and_inertia(
    polytopes: Polytopes, parts: FloatRows, first: int, end: int
) -> tuple[Triple, Symmetric]:
    """Return the centre of some equally dense parts, and their inertia about it for each kilogram."""
    origin = get(parts, first, CENTER)
    total, moment, spread = 0.0, ZERO, NO_MATRIX
    for row in range(first, end):
        part = get_part(parts, row)
        volume, own = volume_and_spread(polytopes, part)
        offset = subtract(part.center, origin)
        total += volume
        moment = add_scaled(moment, offset, volume)
        spread = blend(spread, blend(own, outer(offset), 1.0), volume)
    offset = scale(moment, 1.0 / total)
    xx, yy, zz, xy, xz, yz = blend(blend(NO_MATRIX, spread, 1.0 / total), outer(offset), -1.0)
    least = LEAST_MOMENT * (xx + yy + zz)
    return add(origin, offset), (yy + zz + least, xx + zz + least, xx + yy + least, -xy, -xz, -yz)


@kernel
def is_isotropic(m: Symmetric) -> bool:
    """Return whether an inertia is the same about every axis, as a ball's and a cube's are."""
    return abs(m[0] - m[1]) + abs(m[0] - m[2]) + abs(m[3]) + abs(m[4]) + abs(m[5]) < 1e-9 * m[0]


@kernel
def _spin_after(inverse: Symmetric, momentum: Triple, turn: Triple) -> Triple:
    """Return the spin of a body with this angular momentum, once it has made a turn."""
    rotation = rotation_by(turn)
    return rotated(rotation, apply(inverse, rotated(conjugate(rotation), momentum)))


@kernel
def mean_spin(inertia: Symmetric, inverse: Symmetric, spin: Triple, dt: float) -> Triple:
    """Return the spin that a body in free flight has halfway through a tick."""
    momentum = apply(inertia, spin)
    for _ in range(3):
        spin = _spin_after(inverse, momentum, scale(spin, 0.5 * dt))
    return spin


@kernel
def final_spin(inertia: Symmetric, inverse: Symmetric, spin: Triple, turn: Triple) -> Triple:
    """Return the spin that keeps a body's angular momentum through a turn, unless that would add energy."""
    momentum = apply(inertia, spin)
    after = _spin_after(inverse, momentum, turn)
    energy, energy_after = dot(momentum, spin), dot(momentum, after)
    return scale(after, sqrt(energy / energy_after)) if energy_after > energy > 0.0 else after
