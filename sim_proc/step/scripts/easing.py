"""The easings of `tc.tween`. Each maps the share of the time to the share of the way, with portable maths."""

from collections.abc import Callable
from math import pi, sqrt
from typing import Literal

from sim_proc.maths.functions import cos, pow, sin

Ease = Literal[
    "linear",
    "in", "out", "in_out",
    "in_cubic", "out_cubic", "in_out_cubic",
    "in_sine", "out_sine", "in_out_sine",
    "in_expo", "out_expo", "in_out_expo",
    "in_circ", "out_circ", "in_out_circ",
    "in_back", "out_back", "in_out_back",
    "in_elastic", "out_elastic", "in_out_elastic",
    "in_bounce", "out_bounce", "in_out_bounce",
]  # fmt: skip
Curve = Callable[[float], float]

OVERSHOOT = 1.70158  # with which "back" goes a tenth of the way beyond its end


def _bounce(t: float) -> float:
    """Follow four parabolas of one gravity, each half as long as the next. The last is cut at its top."""
    x = 2.75 * (1 - t)
    middle, half = next((m, h) for m, h in ((0, 1), (1.5, 0.5), (2.25, 0.25), (2.625, 0.125)) if x <= m + h)
    return half * half - (x - middle) * (x - middle)


_EASE_IN: dict[str, Curve] = {
    "": lambda t: t * t,
    "_cubic": lambda t: t * t * t,
    "_sine": lambda t: 1 - cos(t * pi / 2),
    "_expo": lambda t: (pow(2.0, 10 * t) - 1) / 1023,
    "_circ": lambda t: 1 - sqrt(1 - t * t),
    "_back": lambda t: t * t * ((OVERSHOOT + 1) * t - OVERSHOOT),
    "_elastic": lambda t: (pow(2.0, 10 * t) - 1) / 1023 * sin(6.5 * pi * t),
    "_bounce": _bounce,
}


def _family(suffix: str, ease_in: Curve) -> dict[str, Curve]:
    """Return a curve, its mirror image, and the two joined in the middle."""
    return {
        f"in{suffix}": ease_in,
        f"out{suffix}": lambda t: 1 - ease_in(1 - t),
        f"in_out{suffix}": lambda t: ease_in(2 * t) / 2 if t < 0.5 else 1 - ease_in(2 - 2 * t) / 2,
    }


EASINGS: dict[str, Curve] = {"linear": lambda t: t} | {
    name: curve for suffix, ease_in in _EASE_IN.items() for name, curve in _family(suffix, ease_in).items()
}
