"""What a game declares about particles and shakes, and the cues that bundle them with sounds."""

from dataclasses import dataclass
from math import pi

from protocol import checks
from protocol.checks import Value
from protocol.colors import Color, color
from protocol.sounds import Sound

Span = float | tuple[float, float]  # one value, or a range to draw from
MAX_PARTICLES = 65_536


class SphereEmitter(Value, frozen=True, tag=True):
    """Throws particles outward in every direction, from a shell of `radius`."""

    speed: Span = (1.0, 2.0)
    radius: Span = 0.0

    def __post_init__(self) -> None:
        self._check("speed", checks.span, 0, 1000)._check("radius", checks.span, 0, 1000)


class ConeEmitter(Value, frozen=True, tag=True):
    """Throws particles within `half_angle` of the direction that the cue gives."""

    speed: Span = (1.0, 2.0)
    half_angle: float = 0.5

    def __post_init__(self) -> None:
        self._check("speed", checks.span, 0, 1000)._check("half_angle", checks.number, 0, pi)


class Effect(Value, frozen=True, kw_only=True):
    """A burst of `count` particles, which fade as their lifetime runs out."""

    count: int = 16
    emitter: SphereEmitter | ConeEmitter = SphereEmitter()
    lifetime: Span = (0.4, 0.8)
    size: Span = (0.2, 0.36)
    color: Color = "white"

    def __post_init__(self) -> None:
        self._check("count", checks.whole, 0, MAX_PARTICLES)._check("color", color)
        self._check("emitter", checks.instance, SphereEmitter, ConeEmitter)
        self._check("lifetime", checks.span, 0.001, 3600)._check("size", checks.span, 0, 1000)


class Shake(Value, frozen=True):
    """Shakes the camera. At strength 1 it takes a second to settle."""

    strength: float

    def __post_init__(self) -> None:
        self._check("strength", checks.number, 0, 100)


@dataclass(frozen=True, slots=True, init=False)
class Cue:
    """Sounds, effects and shakes that happen together, once.

    A `confirmed_only` cue waits until its tick can no longer change. Without a network, that is at once.
    """

    parts: tuple[Sound | Effect | Shake, ...]
    confirmed_only: bool

    def __init__(self, *parts: Sound | Effect | Shake, confirmed_only: bool = False) -> None:
        for part in parts:
            checks.instance(part, "Cue", Sound, Effect, Shake)
        object.__setattr__(self, "parts", parts)
        object.__setattr__(self, "confirmed_only", confirmed_only)
