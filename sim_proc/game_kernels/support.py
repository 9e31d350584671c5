"""Helpers that translated kernels call. Each gives the same bits, or raises, plain and compiled."""

import math

from protocol.kernels.decorators import kernel
from sim_proc.maths.blending import BAD_STEP

LIMIT = 2.0**63
LARGEST = (1 << 63) - 1
# SplitMix64's constants, as signed numbers.
GOLDEN_STEP, MULTIPLIER_1, MULTIPLIER_2 = (
    bits - (1 << 64) for bits in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)

# Compiled, `unsigned` and `wrap` become casts. Overflow is defined only for unsigned numbers there.
KERNEL_CASTS = {"unsigned": "uint64", "wrap": "int64"}
unsigned = int


class Raised(Exception):
    """Stands for one of the author's own `raise` and `assert` statements, by its number."""


def wrap(number: int) -> int:
    """Return the signed 64-bit number that has the same low 64 bits."""
    return (number + (1 << 63)) % (1 << 64) - (1 << 63)


@kernel
def negative(a: int) -> int:
    return wrap(unsigned(0) - unsigned(a))


@kernel
def magnitude(a: int) -> int:
    return negative(a) if a < 0 else a


@kernel
def quotient(a: int, b: int) -> int:
    """Return `a // b`. The most negative number divided by -1 wraps around, where a processor would trap."""
    return negative(a) if b == -1 else a // b


@kernel
def safe_stop(start: int, stop: int) -> int:
    """Return a stop for `range(start, stop)` whose distance from the start does not overflow.

    That cuts a range short only after 2**63 - 1 iterations, which no machine will take.
    """
    if stop <= start:
        return start
    return stop if wrap(unsigned(stop) - unsigned(start)) > 0 else start + LARGEST


@kernel
def range_length(start: int, stop: int, step: int) -> int:
    """Return how many numbers `range(start, stop, step)` has, or 2**63 - 1 if it has more."""
    if step == 0:
        raise ValueError("range() arg 3 must not be zero")
    low, high = (start, stop) if step > 0 else (stop, start)
    if high <= low:
        return 0
    stride = unsigned(step) if step > 0 else unsigned(0) - unsigned(step)
    further = (unsigned(high) - unsigned(low) - unsigned(1)) // stride
    return wrap(further) + 1 if further < unsigned(LARGEST) else LARGEST


@kernel
def shift_count(count: int) -> int:
    """Return the count of a shift, after checking that it is one on which processors agree."""
    if not 0 <= count < 64:
        raise ValueError("a shift takes a count from 0 to 63")
    return count


@kernel
def least(a: float, b: float) -> float:
    """Return the minimum as Python picks it: `a` for a tie or a NaN."""
    return b if b < a else a


@kernel
def most(a: float, b: float) -> float:
    """Return the maximum as Python picks it: `a` for a tie or a NaN."""
    return b if b > a else a


@kernel
def approach_whole(value: int, goal: int, step: int) -> int:
    """Do `tc.approach` for ints, whose distance may not fit a signed number."""
    if step < 0:
        raise ValueError(BAD_STEP)
    low, high = (value, goal) if value < goal else (goal, value)
    if unsigned(high) - unsigned(low) <= unsigned(step):
        return goal
    return value + step if value < goal else value - step


@kernel
def check_row(width: int, wanted: int) -> int:
    """Return 0, the index of a row's first cell, after checking that the row is as wide as its value."""
    if width != wanted:
        raise ValueError("a row of this array does not have as many numbers as the vector or the Quat")
    return 0


@kernel
def sqrt(x: float) -> float:
    if x < 0:
        raise ValueError("the square root of a negative number")
    return math.sqrt(x)


@kernel
def truncated(x: float) -> int:
    if not abs(x) < LIMIT:
        raise ValueError("this float does not fit an int of 64 bits")
    return int(x)


@kernel
def floor(x: float) -> int:
    whole = truncated(x)
    return whole - 1 if float(whole) > x else whole


@kernel
def ceil(x: float) -> int:
    return -floor(-x)


@kernel
def rounded(x: float) -> int:
    """Round to the nearest whole number, and a half to the even one, as Python's `round` does."""
    whole = truncated(abs(x))
    rest = abs(x) - float(whole)
    if rest > 0.5 or (rest == 0.5 and whole % 2 == 1):
        whole += 1
    return -whole if x < 0 else whole


@kernel
def mix_round(bits: int, key: int) -> int:
    """Do one round of `rng.mix`, in signed numbers."""
    bits = wrap(unsigned(bits) + unsigned(key) + unsigned(GOLDEN_STEP))
    bits = wrap(unsigned(bits ^ _top(bits, 34)) * unsigned(MULTIPLIER_1))
    bits = wrap(unsigned(bits ^ _top(bits, 37)) * unsigned(MULTIPLIER_2))
    return bits ^ _top(bits, 33)


@kernel
def fraction(bits: int) -> float:
    """Turn 64 random bits into a number in [0, 1)."""
    return float(_top(bits, 53)) / 9007199254740992.0


@kernel
def _top(bits: int, count: int) -> int:
    """Return the highest `count` of 64 bits, which is a logical shift to the right."""
    return bits >> (64 - count) & (1 << count) - 1
