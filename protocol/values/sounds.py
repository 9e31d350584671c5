"""What a game declares about sound."""

from dataclasses import dataclass
from math import cos, sin

from protocol.values import checks
from protocol.values.assets import BUILTIN_SOUNDS, asset
from protocol.values.checks import Value
from protocol.values.vectors import UP, Vec3

LOUDEST_GAIN = 16


class _Rolloff(Value, frozen=True):
    """The base of the curves by which a sound gets quieter between two distances, in metres."""

    reference: float = 1.0
    maximum: float = 40.0

    def __post_init__(self) -> None:
        self._check("reference", checks.number, 0.001)
        self._check("maximum", checks.number, self.reference + 0.001)


class _SteepRolloff(_Rolloff, frozen=True):
    """The base of the curves whose steepness is set by a `factor`."""

    factor: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("factor", checks.number, 0, 100)


class InverseRolloff(_SteepRolloff, frozen=True, tag=True):
    """An attenuation whose gain is reference / (reference + factor · (distance − reference)).

    The distance is clamped between `reference` (1) and `maximum` (40), in metres. `factor` is 1 by default.
    The sound fades to silence over the last tenth of that range.
    """


class ExponentialRolloff(_SteepRolloff, frozen=True, tag=True):
    """An attenuation whose gain is (distance / reference) ^ −factor.

    The distance is clamped between `reference` (1) and `maximum` (40), in metres. `factor` is 1 by default.
    The sound fades to silence over the last tenth of that range.
    """


class LinearRolloff(_Rolloff, frozen=True, tag=True):
    """An attenuation whose gain falls straight from 1 at `reference` metres (1) to 0 at `maximum` (40)."""


class NoAttenuation(Value, frozen=True, tag=True):
    """An attenuation that leaves a sound equally loud at any distance."""


class Sound(Value, frozen=True):
    """A sound file and how to play it, for `w.cue` or `w.hold`.

    - `gain` (1) is its loudness, and `rate` (1) its speed and pitch. `rate_variance` (0) is a share of `rate`
      that is drawn anew for each playing.
    - When voices run short, a higher `priority` (0) wins. At most `max_instances` (4) play at once.
    - With `loop` it repeats while it is held.
    - `attenuation` says how it gets quieter with distance (`InverseRolloff()`).
    - `bus` ("sfx") names the volume that it follows. At `doppler` 1 its pitch shifts as in air (0).
    """

    asset: str
    gain: float = 1.0
    rate: float = 1.0
    rate_variance: float = 0.0
    priority: int = 0
    max_instances: int = 4
    loop: bool = False
    attenuation: InverseRolloff | LinearRolloff | ExponentialRolloff | NoAttenuation = InverseRolloff()
    bus: str = "sfx"
    doppler: float = 0.0  # 1 is as in air

    def __post_init__(self) -> None:
        self._check("asset", asset, BUILTIN_SOUNDS)
        self._check("gain", checks.number, 0, LOUDEST_GAIN)
        self._check("rate", checks.number, 1 / 16, 16)
        self._check("rate_variance", checks.number, 0, 0.9)
        self._check("priority", checks.whole, -1000, 1000)
        self._check("max_instances", checks.whole, 1, 1000)
        self._check("loop", checks.flag)
        self._check("bus", checks.name)
        self._check("doppler", checks.number, 0, 10)
        curves = InverseRolloff, LinearRolloff, ExponentialRolloff, NoAttenuation
        self._check("attenuation", checks.instance, *curves)


class Music(Value, frozen=True):
    """A piece of music that is streamed from its file, for `tc.View(music=...)`.

    It takes over from the music before it in `crossfade` seconds (1.5). By default it loops, at `gain` 1, on
    the `bus` "music".
    """

    asset: str
    gain: float = 1.0
    loop: bool = True
    crossfade: float = 1.5
    bus: str = "music"

    def __post_init__(self) -> None:
        self._check("asset", asset, BUILTIN_SOUNDS)
        self._check("gain", checks.number, 0, LOUDEST_GAIN)
        self._check("loop", checks.flag)
        self._check("crossfade", checks.number, 0, 60)
        self._check("bus", checks.name)


@dataclass(frozen=True, slots=True, init=False)
class Bank:
    """A named group of sounds that are loaded before they are needed, and released together."""

    name: str
    sounds: tuple[Sound, ...]

    def __init__(self, name: str, *sounds: Sound) -> None:
        object.__setattr__(self, "name", checks.name(name, "Bank.name"))
        object.__setattr__(self, "sounds", tuple(checks.instance(s, f"Bank {name}", Sound) for s in sounds))


class Listener(Value, frozen=True, omit_defaults=True):
    """The place `at` from which sound is heard, for `tc.View(listener=...)`.

    `facing` is a direction, or a yaw in radians (0). With a direction, `up` (+Y) is where the top of the
    listener's head points.
    """

    at: Vec3
    facing: Vec3 | float = 0.0
    up: Vec3 = UP

    def __post_init__(self) -> None:
        self._check("at", checks.vector)
        self._check("facing", checks.direction if hasattr(self.facing, "__len__") else checks.number)
        if self.up is not UP:
            self._check("up", checks.direction)


def right_of(listener: Listener) -> Vec3:
    """Return the direction to a listener's right.

    A listener who faces along its own `up` hears as at yaw 0.
    """
    if not isinstance(listener.facing, Vec3):
        return Vec3(-cos(listener.facing), 0.0, sin(listener.facing))
    side = listener.facing.cross(listener.up)
    return side.normalized() if side.length else Vec3(-1.0, 0.0, 0.0)
