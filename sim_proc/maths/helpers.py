"""`lerp`, `clamp`, `approach` and `wrap_angle` as a game calls them: on numbers, vectors and arrays.

An array's elements go through the same operations as in `blending.py`, and so get the same bits.
"""

from math import pi
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from protocol.values.vectors import Vec2, Vec3
from sim_proc.maths import blending
from sim_proc.maths.functions import Array, length
from sim_proc.maths.quaternions import Quat

V = TypeVar("V", Vec2, Vec3)

_WHOLE = int, np.integer
_NUMBER = float, int, np.integer, np.floating


@overload
def lerp(a: float, b: float, t: float) -> float: ...
@overload
def lerp(a: V, b: V, t: float) -> V: ...
@overload
def lerp(a: NDArray[Any], b: ArrayLike, t: ArrayLike) -> Array: ...
@overload
def lerp(a: float | Vec2 | Vec3, b: NDArray[Any], t: ArrayLike) -> Array: ...
@overload
def lerp(a: float | Vec2 | Vec3, b: float | Vec2 | Vec3, t: NDArray[Any]) -> Array: ...
def lerp(a: Any, b: Any, t: Any) -> Any:
    """Return what lies the share `t` of the way from `a` to `b`: `a` for 0, and exactly `b` for 1.

    It takes numbers, vectors or arrays, and gives the same bits on every machine. A `t` outside 0 to 1 goes
    beyond the ends. With rows of vectors, `t` may have a number for each row.
    """
    if _are(_NUMBER, a, b, t):
        return blending.lerp(float(a), float(b), float(t))
    if _has_array(a, b, t):
        start, end = np.broadcast_arrays(*_floats("lerp", a, b))
        (share,) = _floats("lerp", t)
        if share.ndim == 1 and (_are_rows(start) or _are(Vec2 | Vec3, a, b)):
            share = share[:, None]
        return _lerp_arrays(start, end, share)
    kind = _vector_kind("lerp", a, b, t)
    return kind(*(blending.lerp(float(x), float(y), float(t)) for x, y in zip(a, b, strict=True)))


@overload
def clamp(x: int, low: int, high: int) -> int: ...
@overload
def clamp(x: float, low: float, high: float) -> float: ...
@overload
def clamp(x: NDArray[Any], low: ArrayLike, high: ArrayLike) -> NDArray[Any]: ...
def clamp(x: Any, low: Any, high: Any) -> Any:
    """Return `x`, or the nearer of `low` and `high` if it lies outside them.

    It takes numbers or arrays, and gives the same bits on every machine. If all three are ints, so is the
    result.
    """
    if _are(_WHOLE, x, low, high):
        return blending.clamp(int(x), int(low), int(high))
    if _are(_NUMBER, x, low, high):
        return blending.clamp(float(x), float(low), float(high))
    if not _has_array(x, low, high):
        raise TypeError(f"clamp: expected numbers or arrays, got {x!r}, {low!r} and {high!r}")
    x, low, high = _ints_or_floats("clamp", x, low, high)
    if not (low <= high).all() or (x != x).any():
        raise ValueError(blending.BAD_LIMITS)
    return np.where(x < low, low, np.where(x > high, high, x))


@overload
def approach(value: int, goal: int, step: int) -> int: ...
@overload
def approach(value: float, goal: float, step: float) -> float: ...
@overload
def approach(value: V, goal: V, step: float) -> V: ...
@overload
def approach(value: NDArray[Any], goal: ArrayLike, step: ArrayLike) -> NDArray[Any]: ...
def approach(value: Any, goal: Any, step: Any) -> Any:
    """Return `value` moved towards `goal` by `step`, or exactly `goal` if that is no farther.

    It takes numbers, vectors or arrays, and gives the same bits on every machine. A vector moves in a
    straight line, and so does each row of an array with two or three columns. Three ints give an int.
    """
    if _are(_WHOLE, value, goal, step):
        return blending.approach(int(value), int(goal), int(step))
    if _are(_NUMBER, value, goal, step):
        return blending.approach(float(value), float(goal), float(step))
    if _has_array(value, goal, step):
        with np.errstate(all="ignore"):  # both branches are worked out, and only one is used
            return _approach_arrays(value, goal, step)
    kind = _vector_kind("approach", value, goal, step)
    start, end = kind(*map(float, value)), kind(*map(float, goal))
    return lerp(start, end, blending.share_of_way((end - start).length, float(step)))


@overload
def wrap_angle(angle: float) -> float: ...
@overload
def wrap_angle(angle: NDArray[Any]) -> Array: ...
def wrap_angle(angle: Any) -> Any:
    """Return the angle from -π to π radians that points the same way. One in that range is unchanged.

    `wrap_angle(goal - yaw)` is the shorter turn from `yaw` to `goal`. It takes a number or an array, and
    gives the same bits on every machine.
    """
    if isinstance(angle, _NUMBER):
        return blending.wrap_angle(float(angle))
    (angles,) = _floats("wrap_angle", angle)
    if not np.isfinite(angles).all():
        raise ValueError(blending.BAD_ANGLE)
    rest = angles % (2.0 * pi)
    return np.where(np.abs(angles) <= pi, angles, np.where(rest > pi, rest - 2.0 * pi, rest))


def _lerp_arrays(a: Array, b: Array, t: Array) -> Array:
    with np.errstate(all="ignore"):
        result = np.where(t == 1.0, b, a + (b - a) * t)
    if np.isnan(result).any():
        raise ValueError(blending.LERP_IS_NAN)
    return result


def _approach_arrays(value: Any, goal: Any, step: Any) -> NDArray[Any]:
    are_vectors = _are(Vec2 | Vec3, value, goal)
    value, goal, step = _ints_or_floats("approach", value, goal, step)
    value, goal = np.broadcast_arrays(value, goal)
    if not (step >= 0).all() or (value != value).any() or (goal != goal).any():
        raise ValueError(blending.BAD_STEP)
    if are_vectors or _are_rows(value):
        value, goal, step = _floats("approach", value, goal, step)
        distance = length(goal - value)
        return _lerp_arrays(value, goal, np.where(distance <= step, 1.0, step / distance)[..., None])
    arrives = (value == goal) | (np.abs(goal - value) <= step)
    moved: NDArray[Any] = np.where(arrives, goal, np.where(value < goal, value + step, value - step))
    return moved


def _are(types: Any, *values: Any) -> bool:
    return all(isinstance(value, types) for value in values)


def _has_array(*values: Any) -> bool:
    return any(isinstance(value, np.ndarray | list) for value in values)


def _are_rows(array: NDArray[Any]) -> bool:
    """Return whether an array is taken for rows of vectors."""
    return array.ndim == 2 and array.shape[1] in (2, 3)


def _ints_or_floats(call: str, *values: Any) -> list[NDArray[Any]]:
    """Return arrays of int64 if all the values hold whole numbers, and otherwise arrays of float64."""
    arrays = [np.asarray(value) for value in values]
    for value, array in zip(values, arrays, strict=True):
        if array.dtype.kind not in "biuf":
            raise TypeError(f"{call}: expected numbers, got {value!r:.100}")
    are_whole = all(array.dtype.kind != "f" for array in arrays)
    return [array.astype(np.int64 if are_whole else np.float64, copy=False) for array in arrays]


def _floats(call: str, *values: Any) -> list[Array]:
    return [array.astype(np.float64, copy=False) for array in _ints_or_floats(call, *values)]


def _vector_kind(call: str, a: Any, b: Any, amount: Any) -> Any:
    """Return the class of two vectors of one length, of which one may be a plain tuple."""
    kind = next((type(each) for each in (a, b) if isinstance(each, Vec2 | Vec3)), None)
    if kind and _are(tuple, a, b) and len(a) == len(b) and isinstance(amount, _NUMBER):
        return kind
    advice = "; for rotations, use `a.slerp(b, t)`" if isinstance(a, Quat) else ""
    raise TypeError(
        f"{call}: expected two numbers or two vectors, and then a number; "
        f"got {a!r}, {b!r} and {amount!r}{advice}"
    )
