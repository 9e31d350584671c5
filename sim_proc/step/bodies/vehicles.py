"""`Vehicle`, a rigid body on sprung rays, and its `Wheel`s."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from types import MappingProxyType
from typing import ClassVar, cast

from protocol.values import checks
from protocol.values.looks import Look
from protocol.values.vectors import ZERO, Vec3
from sim_proc.step.bodies.rigid_body import RigidBody
from sim_proc.step.bodies.shapes import LARGEST, SMALLEST

MAX_WHEELS = 12
MOST_GRIP = 100.0

PerWheel = tuple[float, float, float, float, float, float, float, float, float, float, float, float]
_ZEROS = cast(PerWheel, (0.0,) * MAX_WHEELS)


@dataclass(frozen=True, slots=True)
class Wheel:
    """One of a vehicle's `wheels`.

    - `pos`: where its middle is when the vehicle rests, in metres along the vehicle's axes.
    - `radius`: in metres. Default 0.35.
    - `steers`: whether it steers. Default False.
    - `driven`: whether the engine turns it. Default True.
    - `travel`: the metres by which the suspension lets it rise, and drop. Default 0.2.
    - `look`: a model of a left wheel, with its axle along X. Default None, for a built-in one.
    """

    pos: Vec3
    radius: float = 0.35
    _: KW_ONLY
    steers: bool = False
    driven: bool = True
    travel: float = 0.2
    look: Look | None = None

    def __post_init__(self) -> None:
        pos = Vec3(
            *(checks.number(x, "Wheel.pos", -LARGEST, LARGEST) for x in checks.vector(self.pos, "Wheel.pos"))
        )
        checked = {
            "pos": pos,
            "radius": checks.number(self.radius, "Wheel.radius", SMALLEST, LARGEST),
            "steers": checks.flag(self.steers, "Wheel.steers"),
            "driven": checks.flag(self.driven, "Wheel.driven"),
            "travel": checks.number(self.travel, "Wheel.travel", SMALLEST, LARGEST),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        checks.instance(self.look, "Wheel.look", Look, type(None))


class Vehicle(RigidBody):
    """A rigid body that rolls on wheels, and faces +Z. The kind gives it a `shape`, and up to 12 `wheels`.

    These fields tune it. They mean the same at any `mass` (1,000 kg).

    - `top_speed` is in m/s (30). `acceleration` (8) and `braking` (12) are in m/s².
    - `grip` is the tyres' coefficient of friction (1.5). The kind's `grips` multiplies it by the name of the
      ground's material, as in `grips = {"ice": 0.1}`.
    - `max_steer` is the steering lock at low speed, in radians (0.6).
    - `spring` is the suspension's frequency in hertz (1.6), and `spring_damping` its damping ratio (0.6).
    - `assist` is how strongly a slide is kept from becoming a spin, and a jump is kept level (1).

    These tell what it did on the last tick: `speed` is in m/s over the ground, and is negative in reverse.
    `grounded` is whether any wheel touched. `skid` is how much the tyres slid, from 0 to 1.

    By default its `center_of_mass` is in the middle of its wheels, and its body's `friction` is 0.2.
    """

    wheels: ClassVar[Sequence[Wheel]] = ()
    grips: ClassVar[Mapping[str, float]] = MappingProxyType({})
    _tc_usual_center: ClassVar[Vec3 | None] = None
    mass: float = 1000.0
    friction: float = 0.2
    top_speed: float = 30.0
    acceleration: float = 8.0
    braking: float = 12.0
    grip: float = 1.5
    max_steer: float = 0.6
    spring: float = 1.6
    spring_damping: float = 0.6
    assist: float = 1.0
    speed: float = 0.0
    grounded: bool = False
    skid: float = 0.0
    _tc_throttle: float = 0.0  # these four are what `drive` was given, and each tick resets them
    _tc_steer: float = 0.0
    _tc_brake: float = 1.0
    _tc_handbrake: bool = False
    _tc_steering: float = 0.0  # `steer`, eased
    _tc_drift: float = 0.0  # `handbrake`, eased
    _tc_lock: float = 0.0  # the radians by which the front wheels are turned to the left
    _tc_lifts: PerWheel = _ZEROS  # the metres by which each wheel is above its `pos`
    _tc_turns: PerWheel = _ZEROS  # the radians by which each has rolled

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        name = cls.__name__
        wheels = checks.instance(cls.wheels, f"{name}.wheels", list, tuple)
        if len(wheels) > MAX_WHEELS:
            raise ValueError(f"{name}.wheels: has {len(wheels)}; the limit is {MAX_WHEELS}")
        for wheel in wheels:
            checks.instance(wheel, f"{name}.wheels", Wheel)
        for material, share in checks.instance(cls.grips, f"{name}.grips", Mapping).items():
            checks.instance(material, f"{name}.grips", str)
            checks.number(share, f"{name}.grips[{material!r}]", 0, MOST_GRIP)
        if wheels and (cls.center_of_mass is None or cls.center_of_mass is cls._tc_usual_center):
            cls.center_of_mass = cls._tc_usual_center = middle_of(wheels)

    def drive(
        self, throttle: float = 0.0, steer: float = 0.0, brake: float = 0.0, *, handbrake: bool = False
    ) -> None:
        """Work the controls for this tick. A vehicle that is not driven has its brakes on.

        `throttle` is from -1 to 1, and brakes while it opposes the motion. `steer` is from -1 (left) to 1.
        `brake` is from 0 to 1. Values beyond these are clamped. `handbrake` lets the rear wheels slide.
        """
        self._tc_throttle = min(max(checks.number(throttle, "drive: throttle"), -1.0), 1.0)
        self._tc_steer = min(max(checks.number(steer, "drive: steer"), -1.0), 1.0)
        self._tc_brake = min(max(checks.number(brake, "drive: brake"), 0.0), 1.0)
        self._tc_handbrake = checks.flag(handbrake, "drive: handbrake")
        if self._tc_throttle or self._tc_steer != self._tc_steering:
            self._wake()


def middle_of(wheels: Sequence[Wheel]) -> Vec3:
    total = ZERO
    for wheel in wheels:
        total += wheel.pos
    return total / len(wheels)


def steering_of(wheels: Sequence[Wheel]) -> list[float]:
    """Return the share of the steering that each wheel takes. One at the rear turns the other way."""
    return [
        (-1.0 if is_rear else 1.0) if wheel.steers else 0.0
        for wheel, is_rear in zip(wheels, rear_of(wheels), strict=True)
    ]


def rear_of(wheels: Sequence[Wheel]) -> list[bool]:
    """Return whether each wheel is nearer to the last axle than to the first."""
    places = [wheel.pos.z for wheel in wheels]
    return [place - min(places) < max(places) - place for place in places]
