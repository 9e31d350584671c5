"""The arithmetic of rotations, as kernels over plain tuples. `Quat` and the step are built on these.

A rotation is a quaternion (x, y, z, w) of length 1.
"""

from math import floor, inf, pi, sqrt

from protocol.kernels.decorators import kernel
from sim_proc.maths.elementary import atan2, cos, sin

Triple = tuple[float, float, float]
Rotation = tuple[float, float, float, float]

UNIT_TOLERANCE = 1e-13  # a squared length that is this near to 1 is left as it is
VERTICAL = 1e-18  # a forward axis whose squared length along the ground is less has no heading
PARALLEL = 1e-9  # two directions are parallel if the sine of their angle is less
SAME_HEADING = 1e-9  # radians
FORWARD, UP, RIGHT = (0.0, 0.0, 1.0), (0.0, 1.0, 0.0), (-1.0, 0.0, 0.0)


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
def yaw_for(rotation: Rotation, before: float) -> float:
    """Return a rotation's heading. If the yaw `before` is that heading but for whole turns, it is kept."""
    yaw = heading(rotation)
    gap = before - yaw
    if abs(gap - 2.0 * pi * floor(gap / (2.0 * pi) + 0.5)) < SAME_HEADING:
        return before
    return yaw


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


@kernel
def _dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def _length(v: Triple) -> float:
    return sqrt(_dot(v, v))


@kernel
def _direction(v: Triple) -> Triple:
    length = _length(v)
    if not 0.0 < length < inf:
        raise ValueError("a direction cannot be zero, infinite or NaN")
    return v[0] / length, v[1] / length, v[2] / length


@kernel
def _elevation(v: Triple) -> float:
    """Return the angle of a vector above the horizon."""
    return atan2(v[1], sqrt(v[0] * v[0] + v[2] * v[2]))


@kernel
def _roll_towards(top: Triple, yaw: float, pitch: float) -> float:
    """Return the roll that brings the up axis of a rotation with this yaw and pitch nearest to `top`."""
    unrolled = from_euler(yaw, pitch, 0.0)
    return atan2(_dot(top, rotated(unrolled, RIGHT)), _dot(top, rotated(unrolled, UP)))


@kernel
def pitch_of(q: Rotation) -> float:
    return _elevation(rotated(q, FORWARD))


@kernel
def roll_of(q: Rotation) -> float:
    return _roll_towards(rotated(q, UP), heading(q), pitch_of(q))


@kernel
def from_axis_angle(axis: Triple, angle: float) -> Rotation:
    """Return the rotation by an angle about an axis of any length."""
    x, y, z = _direction(axis)
    sine = sin(0.5 * angle)
    return x * sine, y * sine, z * sine, cos(0.5 * angle)


@kernel
def looking(direction: Triple, up: Triple) -> Rotation:
    """Return the rotation that faces along a direction, with its top as near to `up` as can be."""
    forward, top = _direction(direction), _direction(up)
    is_vertical = forward[0] * forward[0] + forward[2] * forward[2] == 0.0
    yaw = 0.0 if is_vertical else atan2(forward[0], forward[2])
    pitch = _elevation(forward)
    if top == UP or _length(_cross(top, forward)) < PARALLEL:
        return from_euler(yaw, pitch, 0.0)
    return from_euler(yaw, pitch, _roll_towards(top, yaw, pitch))


@kernel
def aligned(q: Rotation, up: Triple) -> Rotation:
    """Return a rotation tilted by the least angle that makes its top point along `up`."""
    top, goal = rotated(q, UP), _direction(up)
    axis = _cross(top, goal)
    cosine = _dot(top, goal)
    if cosine < 0.0 and _length(axis) < PARALLEL:  # any axis would do, and this one keeps the heading
        x, y, z = rotated(q, FORWARD)
        return product((x, y, z, 0.0), q)
    return unit(product(unit((axis[0], axis[1], axis[2], 1.0 + cosine)), q))
