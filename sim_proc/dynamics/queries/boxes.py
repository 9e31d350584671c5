"""Tests an upright box against one part: whether they overlap, and where a sweep of the box meets it."""

from protocol.kernels.decorators import FloatRows, kernel
from sim_proc.collision.trace import MISS
from sim_proc.collision.vectors import ZERO, Triple, dot, pad, subtract
from sim_proc.dynamics.geometry.algebra import (
    KERNEL_OPTIONS,  # noqa: F401
    UPRIGHT,
    absolute,
    add_scaled,
    highest,
    normalized,
)
from sim_proc.dynamics.geometry.distance import core_distance
from sim_proc.dynamics.geometry.parts import BOX, Part, extent
from sim_proc.dynamics.geometry.polytopes import Polytopes

# In metres.
INSET = 1e-4  # a box is made so much smaller, so that there is a direction to what it only touches
CONTACT = 1e-6  # a sweep ends at this gap
MOST_ADVANCES = 32


@kernel
def upright_box(center: Triple, half: Triple) -> Part:
    return Part(BOX, center, UPRIGHT, half, 0.0, 0)


@kernel
def way_to_box(
    polytopes: Polytopes, part: Part, center: Triple, half: Triple, scratch: FloatRows
) -> tuple[bool, Triple]:
    """Return whether a box is clear of a part or only touches it, and then the direction from the part."""
    box = upright_box(center, highest(pad(half, -INSET), ZERO))
    guess = normalized(subtract(center, part.center), UPRIGHT[1])
    distance, normal, _ = core_distance(polytopes, part, box, guess, scratch)
    return distance > part.radius, normal


@kernel
def sweep_to_part(
    polytopes: Polytopes, part: Part, start: Triple, move: Triple, half: Triple, scratch: FloatRows
) -> tuple[float, Triple]:
    """Return the fraction of `move` at which a box meets a part, or MISS, and the normal there.

    This is conservative advancement: the box moves up to the plane that touches the part's nearest point,
    again and again. A box that starts inside misses the part.
    """
    fraction, normal = 0.0, ZERO
    for advance in range(MOST_ADVANCES):
        center = add_scaled(start, move, fraction)
        is_clear, way = way_to_box(polytopes, part, center, half, scratch)
        if not is_clear:
            return (MISS, ZERO) if advance == 0 else (fraction, normal)
        normal = way
        gap = dot(center, normal) - dot(absolute(normal), half) - extent(polytopes, part, normal)
        approach = -dot(move, normal)
        if approach * (1.0 - fraction) <= max(gap, CONTACT):
            return MISS, ZERO
        fraction += max(gap, 0.0) / approach
        if gap < CONTACT:
            break
    return fraction, normal
