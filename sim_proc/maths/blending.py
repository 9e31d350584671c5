"""The arithmetic of `lerp`, `clamp`, `approach` and `wrap_angle`, as kernels over single floats."""

from math import inf, pi

from protocol.kernels.decorators import kernel

# Compiled code can raise only with a constant text.
LERP_IS_NAN = "lerp: the result would be NaN"
BAD_LIMITS = "clamp: `low` is above `high`, or something is NaN"
BAD_STEP = "approach: `step` is negative, or something is NaN"
BAD_ANGLE = "wrap_angle: the angle is not a finite number"


@kernel
def lerp(a: float, b: float, t: float) -> float:
    result = b if t == 1.0 else a + (b - a) * t  # the sum alone may miss `b` by a rounding
    if result != result:
        raise ValueError(LERP_IS_NAN)
    return result


@kernel
def clamp(x: float, low: float, high: float) -> float:
    """Return the number nearest to `x` from `low` to `high`. It takes three ints too, and then gives one."""
    if not low <= high or x != x:
        raise ValueError(BAD_LIMITS)
    if x < low:
        return low
    return high if x > high else x


@kernel
def approach(value: float, goal: float, step: float) -> float:
    if not step >= 0 or value != value or goal != goal:
        raise ValueError(BAD_STEP)
    if value == goal or abs(goal - value) <= step:
        return goal
    return value + step if value < goal else value - step


@kernel
def share_of_way(distance: float, step: float) -> float:
    """Return how much of a distance one step covers, from 0 to 1."""
    if not (step >= 0 and distance >= 0):
        raise ValueError(BAD_STEP)
    return 1.0 if distance <= step else step / distance


@kernel
def wrap_angle(angle: float) -> float:
    if not abs(angle) < inf:
        raise ValueError(BAD_ANGLE)
    if abs(angle) <= pi:
        return angle
    rest = angle % (2.0 * pi)
    return rest - 2.0 * pi if rest > pi else rest
