"""What a game declares about particles and shakes, and the cues that bundle them with sounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import pi
from typing import Any, Literal, get_args

from protocol.values import checks
from protocol.values.affectors import Affector
from protocol.values.angles import angle
from protocol.values.assets import BUILTIN_MODELS, asset
from protocol.values.checks import Span, Value
from protocol.values.colors import Color, color_with_alpha
from protocol.values.sounds import Sound
from protocol.values.vectors import Vec3

MAX_PARTICLES = 131_072
MAX_AFFECTORS = 32


class SphereEmitter(Value, frozen=True, tag=True):
    """An emitter that throws particles outward in every direction.

    They start `radius` metres from the middle (0), at `speed` m/s (1 to 2). Each is one number or a range.
    """

    speed: Span = (1.0, 2.0)
    radius: Span = 0.0

    def __post_init__(self) -> None:
        self._check("speed", checks.span, 0, 1000)
        self._check("radius", checks.span, 0, 1000)


class ConeEmitter(Value, frozen=True, tag=True):
    """An emitter that throws particles in a cone around the direction that the cue gives.

    `speed` is in m/s, as one number or a range (1 to 2). `half_angle` is in radians (0.5).
    """

    speed: Span = (1.0, 2.0)
    half_angle: float = 0.5

    def __post_init__(self) -> None:
        self._check("speed", checks.span, 0, 1000)
        self._check("half_angle", angle, 0, pi)


class BoxEmitter(Value, frozen=True, tag=True):
    """An emitter that starts particles anywhere inside a box of `size` metres (1 each way).

    `speed` is in m/s, as one number or a range (0). They go along the cue's direction if `directed` is true
    (the default), and otherwise every way.
    """

    size: Vec3 = Vec3(1.0, 1.0, 1.0)
    speed: Span = 0.0
    directed: bool = True

    def __post_init__(self) -> None:
        self._check("size", checks.vector, 0)
        self._check("speed", checks.span, 0, 1000)
        self._check("directed", checks.flag)


class DriftEmitter(Value, frozen=True, tag=True):
    """An emitter that lets particles drift along the cue's direction, as smoke does.

    They start within `radius` metres (0.1), at `speed` m/s (0.3 to 0.7), and stray by `spread` m/s (0.25).
    """

    speed: Span = (0.3, 0.7)
    spread: float = 0.25
    radius: float = 0.1

    def __post_init__(self) -> None:
        self._check("speed", checks.span, 0, 1000)
        self._check("spread", checks.number, 0, 1000)
        self._check("radius", checks.number, 0, 1000)


Emitter = SphereEmitter | ConeEmitter | BoxEmitter | DriftEmitter


class Flipbook(Value, frozen=True):
    """A picture divided into `columns` and `rows` (1 each), whose cells animate a particle.

    The cells are shown row by row over the particle's life.
    """

    image: str
    columns: int = 1
    rows: int = 1

    def __post_init__(self) -> None:
        self._check("image", asset, ())
        self._check("columns", checks.whole, 1, 32)
        self._check("rows", checks.whole, 1, 32)


class Effect(Value, frozen=True, kw_only=True):
    """A burst of `count` particles (16), which `w.cue` fires once and `w.hold` keeps going.

    - `emitter` says where they start and how fast (a `SphereEmitter`), and `affectors` what happens then.
      With no `SizeCurve` they shrink, and with no `Fade` they fade out.
    - `lifetime` is in seconds (0.4 to 0.8), and `size` in metres across (0.2 to 0.36).
    - `color` is white by default. Its alpha multiplies `opacity` (1).
    - `blend` is "alpha", or "add" for what shines.
    - A `flipbook` or a `mesh` takes the place of the usual soft disc.
    - With `glow` above 0, the particles light the world around them.
    """

    count: int = 16
    emitter: Emitter = SphereEmitter()
    lifetime: Span = (0.4, 0.8)
    size: Span = (0.2, 0.36)
    color: Color = "white"
    opacity: float = 1.0
    affectors: Sequence[Affector] = ()
    blend: Literal["alpha", "add"] = "alpha"
    flipbook: Flipbook | None = None
    mesh: str | None = None  # a model, in place of a flat picture
    glow: float = 0.0  # how much of the light that is measured from the particles shines on the world
    glow_time: float = 0.09

    def __post_init__(self) -> None:
        self._check("count", checks.whole, 0, MAX_PARTICLES)
        self._check("color", color_with_alpha)
        self._check("emitter", checks.instance, *get_args(Emitter))
        self._check("affectors", _affectors)
        self._check("lifetime", checks.span, 0.001, 3600)
        self._check("size", checks.span, 0, 1000)
        self._check("opacity", checks.number, 0, 1)
        self._check("blend", checks.one_of, ("alpha", "add"))
        self._check("flipbook", checks.instance, Flipbook, type(None))
        self._check("glow", checks.number, 0, 1000)
        self._check("glow_time", checks.number, 0, 60)
        if self.mesh is not None:
            self._check("mesh", asset, BUILTIN_MODELS)


def _affectors(value: Any, what: str) -> tuple[Affector, ...]:
    if not isinstance(value, list | tuple) or len(value) > MAX_AFFECTORS:
        raise TypeError(f"{what}: expected a list of up to {MAX_AFFECTORS}, got {value!r}")
    return tuple(checks.instance(affector, what, *get_args(Affector)) for affector in value)


class Shake(Value, frozen=True):
    """A shake of the camera, for `w.cue`. At `strength` 1 it takes a second to settle."""

    strength: float

    def __post_init__(self) -> None:
        self._check("strength", checks.number, 0, 100)


@dataclass(frozen=True, slots=True, init=False)
class Cue:
    """Sounds, effects and shakes that happen together, once, when it is given to `w.cue`.

    A `confirmed_only` cue waits until its tick can no longer change. Without a network, that is at once.
    """

    parts: tuple[Sound | Effect | Shake, ...]
    confirmed_only: bool

    def __init__(self, *parts: Sound | Effect | Shake, confirmed_only: bool = False) -> None:
        for part in parts:
            checks.instance(part, "Cue", Sound, Effect, Shake)
        object.__setattr__(self, "parts", parts)
        object.__setattr__(self, "confirmed_only", confirmed_only)
