"""`Quat`, a rotation as a game sees it."""

from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, overload

import numpy as np
from numpy.typing import NDArray

from protocol.values import checks
from protocol.values.vectors import UP, Vec3
from sim_proc.maths import rotations

FORWARD = Vec3(*rotations.FORWARD)
RIGHT = Vec3(*rotations.RIGHT)
_new = tuple.__new__


class Quat(NamedTuple):
    """An immutable rotation, as a quaternion of length 1. `Quat()` turns nothing.

    Make one with `euler`, `axis_angle` or `looking`. `a * b` is the rotation that does `b` and then `a`, and
    `q * v` is the Vec3 `v` turned. All of it gives the same bits on every machine.
    """

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    w: float = 1.0

    @staticmethod
    def euler(yaw: float = 0.0, pitch: float = 0.0, roll: float = 0.0) -> "Quat":
        """Return the rotation with these angles, in radians.

        A positive yaw turns left, a positive pitch looks up, and a positive roll leans to the right.
        """
        yaw = checks.number(yaw, "Quat.euler: yaw")
        pitch = checks.number(pitch, "Quat.euler: pitch")
        roll = checks.number(roll, "Quat.euler: roll")
        return _new(Quat, rotations.from_euler(yaw, pitch, roll))

    @staticmethod
    def axis_angle(axis: Vec3, angle: float) -> "Quat":
        """Return the rotation by `angle` radians about an axis, anticlockwise as seen from its tip."""
        angle = checks.number(angle, "Quat.axis_angle: angle")
        return _new(Quat, rotations.from_axis_angle(_nonzero(axis, "Quat.axis_angle: axis"), angle))

    @staticmethod
    def looking(direction: Vec3, up: Vec3 = UP) -> "Quat":
        """Return the rotation that faces along `direction`, with its top as near to `up` (+Y) as can be."""
        direction = _nonzero(direction, "Quat.looking: direction")
        return _new(Quat, rotations.looking(direction, _nonzero(up, "Quat.looking: up")))

    @overload  # type: ignore[override]
    def __mul__(self, other: "Quat") -> "Quat": ...
    @overload
    def __mul__(self, other: Vec3) -> Vec3: ...
    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Quat):
            return _new(Quat, rotations.product(self, other))
        if isinstance(other, tuple) and len(other) == 3:
            return _new(Vec3, rotations.rotated(self, other))
        raise TypeError(f"a Quat multiplies a Quat or a Vec3, and not {other!r}; for a part of it, use slerp")

    def inverse(self) -> "Quat":
        """Return the rotation that undoes this one."""
        return _new(Quat, rotations.conjugate(self))

    def slerp(self, other: "Quat", t: float) -> "Quat":
        """Return the rotation that lies the share `t` of the shorter way to `other`, at an even pace."""
        start = checked_rotation(self, "Quat.slerp")
        end = checked_rotation(other, "Quat.slerp: other")
        return _new(Quat, rotations.slerp(start, end, checks.number(t, "Quat.slerp: t")))

    def aligned(self, up: Vec3) -> "Quat":
        """Return this rotation tilted by the least angle that makes its top point along `up`."""
        start = checked_rotation(self, "Quat.aligned")
        return _new(Quat, rotations.aligned(start, _nonzero(up, "Quat.aligned: up")))

    @property
    def forward(self) -> Vec3:
        """Where this rotation takes +Z, the way that a model faces."""
        return self * FORWARD

    @property
    def up(self) -> Vec3:
        """Where this rotation takes +Y."""
        return self * UP

    @property
    def right(self) -> Vec3:
        """Where this rotation takes -X, which is a model's right-hand side."""
        return self * RIGHT

    @property
    def yaw(self) -> float:
        """The heading of `forward`, in radians from -π to π."""
        return rotations.heading(self)

    @property
    def pitch(self) -> float:
        """The angle of `forward` above the horizon, in radians from -π/2 to π/2."""
        return rotations.pitch_of(self)

    @property
    def roll(self) -> float:
        """How far the rotation leans to the right, in radians from -π to π."""
        return rotations.roll_of(self)

    @property
    def array(self) -> NDArray[np.float64]:
        """A new numpy array of x, y, z and w."""
        return np.array(self, np.float64)


def _nonzero(value: Any, what: str) -> Vec3:
    """Check a direction, and leave its length as it is, so that a kernel that takes it rounds alike."""
    vector = checks.vector(value, what)
    if vector.length == 0:
        raise ValueError(f"{what}: a direction cannot be zero")
    return vector


def _refuse_sum(_rotation: Quat, _other: object) -> NoReturn:
    raise TypeError("rotations are combined by multiplying them, as in `a * b`, and `q * v` turns a Vec3")


def _refuse_change(_rotation: Quat, name: str | int, _value: object) -> NoReturn:
    error = AttributeError if isinstance(name, str) else TypeError
    raise error("a Quat cannot be changed; assign a new one, as in `kart.rotation = tc.Quat.euler(yaw=1)`")


if not TYPE_CHECKING:  # a tuple would join or repeat itself
    Quat.__add__ = Quat.__radd__ = Quat.__rmul__ = _refuse_sum
    Quat.__setattr__ = Quat.__setitem__ = _refuse_change

IDENTITY = Quat()


def checked_rotation(value: Any, what: str) -> Quat:
    """Return a value as a Quat of length 1, or raise an error that names `what`."""
    if not isinstance(value, tuple | list | np.ndarray) or len(value) != 4:
        raise TypeError(f"{what}: expected a Quat, such as tc.Quat.euler(yaw=1), got {value!r}")
    try:
        x, y, z, w = (part + 0.0 for part in value)
        return _new(Quat, rotations.unit((float(x), float(y), float(z), float(w))))
    except (TypeError, ValueError, OverflowError):
        raise ValueError(
            f"{what}: {value!r} is no rotation, since it is zero or is not all numbers"
        ) from None
