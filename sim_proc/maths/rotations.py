"""The arithmetic of rotations, as kernels over plain tuples. `Quat` and the step are built on these.

A rotation is a quaternion (x, y, z, w) of length 1.
"""

from math import sqrt

from protocol.kernels.decorators import kernel
from sim_proc.maths.elementary import atan2, cos, sin

Triple = tuple[float, float, float]
Rotation = tuple[float, float, float, float]

UNIT_TOLERANCE = 1e-13  # a squared length that is this near to 1 is left as it is
VERTICAL = 1e-18  # a forward axis whose squared length along the ground is less has no heading


@kernel
def product(a: Rotation, b: Rotation) -> Rotation:
    """Return the rotation that does `b` and then `a`."""
    ax, ay, az, aw = a
    bx, by, bz, bw = b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


@kernel
def conjugate(q: Rotation) -> Rotation:
    """Return the opposite rotation."""
    return -q[0], -q[1], -q[2], q[3]


@kernel
def rotated(q: Rotation, v: Triple) -> Triple:
    """Return a vector turned by a rotation, as v + w·t + u × t, where u = (x, y, z) and t = 2u × v."""
    x, y, z, w = q
    tx = 2.0 * (y * v[2] - z * v[1])
    ty = 2.0 * (z * v[0] - x * v[2])
    tz = 2.0 * (x * v[1] - y * v[0])
    return (
        v[0] + w * tx + (y * tz - z * ty),
        v[1] + w * ty + (z * tx - x * tz),
        v[2] + w * tz + (x * ty - y * tx),
    )


@kernel
def squared_length(q: Rotation) -> float:
    return q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]


@kernel
def unit(q: Rotation) -> Rotation:
    """Return a quaternion scaled to length 1. One that has that length already keeps its bits."""
    squared = squared_length(q)
    if abs(squared - 1.0) <= UNIT_TOLERANCE:
        return q
    if not 1e-300 < squared < 1e300:
        raise ValueError("a Quat that is zero, infinite or NaN is no rotation")
    length = sqrt(squared)
    return q[0] / length, q[1] / length, q[2] / length, q[3] / length


@kernel
def about_y(yaw: float) -> Rotation:
    """Return the rotation of an upright thing with this yaw."""
    return 0.0, sin(0.5 * yaw), 0.0, cos(0.5 * yaw)


@kernel
def from_euler(yaw: float, pitch: float, roll: float) -> Rotation:
    """Return the rotation that rolls about +Z, then pitches +Z towards +Y, and then turns about +Y."""
    pitched = sin(-0.5 * pitch), 0.0, 0.0, cos(0.5 * pitch)
    rolled = 0.0, 0.0, sin(0.5 * roll), cos(0.5 * roll)
    return product(product(about_y(yaw), pitched), rolled)


@kernel
def heading(q: Rotation) -> float:
    """Return the yaw of a rotation's forward axis. If that is vertical, the up axis decides."""
    x, y, z = rotated(q, (0.0, 0.0, 1.0))
    if x * x + z * z < VERTICAL:
        x, _, z = rotated(q, (0.0, -y, 0.0))
    return atan2(x, z)


@kernel
def with_heading(q: Rotation, yaw: float) -> Rotation:
    """Return a rotation turned about the vertical axis until it has this yaw."""
    if q[0] == 0.0 and q[2] == 0.0:
        return about_y(yaw)
    return unit(product(about_y(yaw - heading(q)), q))


@kernel
def slerp(a: Rotation, b: Rotation, share: float) -> Rotation:
    """Return the rotation that lies a share of the shorter way from `a` to `b`."""
    x, y, z, w = product(conjugate(a), b)
    if w < 0.0:
        x, y, z, w = -x, -y, -z, -w
    sine = sqrt(x * x + y * y + z * z)
    if sine == 0.0:
        return a
    half_angle = atan2(sine, w) * share
    scale = sin(half_angle) / sine
    return unit(product(a, (x * scale, y * scale, z * scale, cos(half_angle))))
