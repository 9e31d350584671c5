"""How a kind of character is shaped, and how it moves."""

from dataclasses import asdict, dataclass

from protocol.values import checks
from protocol.values.angles import angle

CROUCH = 0.6  # of a height
_SWITCHES = "platform_momentum", "ramp_momentum", "rests_in_corners", "swept_triggers", "steps_aside"
_OPTIONAL = "step_height", "crouch_height", "separation_speed", *_SWITCHES
# The least and the most that each measure of a body may be.
_BODY_RANGES = {
    "width": (0.01, 100),
    "height": (0.01, 100),
    "step_height": (0, 100),
    "max_slope": (0, 1.5),
    "mass": (0.001, 1e9),
    "strength": (0, 1e12),
    "crouch_height": (0.005, 100),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Body:
    """The box of a kind of character, and how it moves. Set it on the kind: `body = tc.Body(height=1.2)`.

    - In metres: `width` (0.7), `height` (1.8), `crouch_height` (0.6 of the height), `step_height` (the
      level's), and `max_drop` (20), the furthest that `navigate` has it jump down.
    - In m/s²: `acceleration` (70), `friction` (55), `air_acceleration` (14) and `gravity` (24).
    - In m/s: `jump_speed` (8) and `terminal_speed` (55).
    - In seconds: `coyote_time` (0.1), for which it can still jump after leaving the ground, and `jump_buffer`
      (0.1), for which a jump waits for a landing.
    - `max_slope` is the steepest ground that it walks on, in radians (60°).
    - `turn_speed` (12) is how fast it turns to where it walks. At 0, only the game sets `yaw`.
    - Towards rigid bodies it has a `mass` in kilograms (70), and pushes with a `strength` in newtons (600).
    - `passes` names the layers that do not block it.

    The last six options, if left as None, take their values from the version of the engine's rules. In a new
    run all five switches are on, and `separation_speed` is 3 metres a second.
    """

    width: float = 0.7
    height: float = 1.8
    crouch_height: float | None = None
    acceleration: float = 70.0
    friction: float = 55.0
    air_acceleration: float = 14.0
    gravity: float = 24.0
    terminal_speed: float = 55.0
    jump_speed: float = 8.0
    step_height: float | None = None
    max_slope: float = 1.0471975511965976  # 60°
    coyote_time: float = 0.1
    jump_buffer: float = 0.1
    turn_speed: float = 12.0  # towards where it walks; at 0, `yaw` is the game's alone
    max_drop: float = 20.0  # the furthest that `navigate` will have it jump down
    mass: float = 70.0
    strength: float = 600.0
    passes: tuple[str, ...] = ()  # the layers that do not block it
    platform_momentum: bool | None = None  # it keeps the velocity of a mover that it jumps or walks off
    ramp_momentum: bool | None = None  # it leaves the end of a slope in the direction of that slope
    rests_in_corners: bool | None = None  # it stands still in a wide corner, and between steep slopes
    separation_speed: float | None = None  # at which it moves out of a character that it overlaps
    swept_triggers: bool | None = None  # it touches the triggers along each move, not only at its end
    steps_aside: bool | None = None  # while it navigates, it goes round one who comes the other way

    def __post_init__(self) -> None:
        for name in self.__dataclass_fields__:
            value = getattr(self, name)
            if name == "passes" or (value is None and name in _OPTIONAL):
                continue
            if name in _SWITCHES:
                checks.instance(value, f"Body.{name}", bool)
            else:
                check = angle if name == "max_slope" else checks.number
                limits = _BODY_RANGES.get(name, (0, 10_000))
                object.__setattr__(self, name, check(value, f"Body.{name}", *limits))
        object.__setattr__(self, "passes", checks.names(self.passes, "Body.passes"))


def crouched_height(body: Body) -> float:
    """Return how high a body is while it crouches, in metres."""
    return min(body.crouch_height or CROUCH * body.height, body.height)


@dataclass(frozen=True, slots=True, kw_only=True)
class BodyDefaults:
    """The values of the options that a `Body` leaves to the version of the engine's rules."""

    platform_momentum: bool = True
    ramp_momentum: bool = True
    rests_in_corners: bool = True
    separation_speed: float = 3.0
    swept_triggers: bool = True
    steps_aside: bool = True
    movers_as_drawn: bool = True  # a mover collides turned and scaled; no `Body` has this option

    def for_body(self, body: Body) -> dict[str, float]:
        """Return each option by name: the body's own value, or else the default."""
        given = {name: getattr(body, name, None) for name in asdict(self)}
        return asdict(self) | {name: value for name, value in given.items() if value is not None}
