"""What a game declares about sound."""

from protocol import checks
from protocol.assets import BUILTIN_SOUNDS, asset
from protocol.checks import Value

FADING_SHARE = 0.1  # of a rolloff's range, over which it fades to silence


class _Rolloff(Value, frozen=True):
    reference: float = 1.0
    maximum: float = 40.0

    def __post_init__(self) -> None:
        self._check("reference", checks.number, 0.001)
        self._check("maximum", checks.number, self.reference + 0.001)

    def gain(self, distance: float) -> float:
        clamped = min(max(distance, self.reference), self.maximum)
        left = (self.maximum - clamped) / (self.maximum - self.reference)
        return self._curve(clamped) * min(1.0, left / FADING_SHARE)

    def _curve(self, distance: float) -> float:
        raise NotImplementedError


class _SteepRolloff(_Rolloff, frozen=True):
    factor: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("factor", checks.number, 0, 100)


class InverseRolloff(_SteepRolloff, frozen=True, tag=True):
    def _curve(self, distance: float) -> float:
        return self.reference / (self.reference + self.factor * (distance - self.reference))


class ExponentialRolloff(_SteepRolloff, frozen=True, tag=True):
    def _curve(self, distance: float) -> float:
        return float((distance / self.reference) ** -self.factor)


class LinearRolloff(_Rolloff, frozen=True, tag=True):
    def _curve(self, distance: float) -> float:
        return 1 - (distance - self.reference) / (self.maximum - self.reference)


class NoAttenuation(Value, frozen=True, tag=True):
    def gain(self, distance: float) -> float:
        return 1.0


class Sound(Value, frozen=True):
    """A sound file and how to play it. `rate_variance` is a share of `rate`, drawn for each playing."""

    asset: str
    gain: float = 1.0
    rate: float = 1.0
    rate_variance: float = 0.0
    priority: int = 0
    max_instances: int = 4
    loop: bool = False
    attenuation: InverseRolloff | LinearRolloff | ExponentialRolloff | NoAttenuation = InverseRolloff()

    def __post_init__(self) -> None:
        self._check("asset", asset, BUILTIN_SOUNDS)._check("gain", checks.number, 0, 16)
        self._check("rate", checks.number, 1 / 16, 16)._check("rate_variance", checks.number, 0, 0.9)
        self._check("priority", checks.whole, -1000, 1000)._check("max_instances", checks.whole, 1, 1000)
        self._check("loop", checks.flag)
        curves = InverseRolloff, LinearRolloff, ExponentialRolloff, NoAttenuation
        self._check("attenuation", checks.instance, *curves)
