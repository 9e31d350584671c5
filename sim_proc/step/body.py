"""How a kind of character is shaped, and how it moves."""

from dataclasses import dataclass

from protocol import checks

CROUCH = 0.6  # of a height
# The least and the most that each measure of a body may be.
_OPTIONAL = "step_height", "crouch_height"
_BODY_RANGES = {
    "width": (0.01, 100),
    "height": (0.01, 100),
    "step_height": (0, 100),
    "max_slope": (0, 1.5),
    "crouch_height": (0.005, 100),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Body:
    """A character's box, and how it moves. With no `step_height`, the level's is used."""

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
    passes: tuple[str, ...] = ()  # the layers that do not block it

    def __post_init__(self) -> None:
        for name in self.__dataclass_fields__:
            if (value := getattr(self, name)) is not self.passes and (
                value is not None or name not in _OPTIONAL
            ):
                limits = _BODY_RANGES.get(name, (0, 10_000))
                object.__setattr__(self, name, checks.number(value, f"Body.{name}", *limits))
        object.__setattr__(self, "passes", checks.names(self.passes, "Body.passes"))

    @property
    def _low(self) -> float:
        return min(self.crouch_height or CROUCH * self.height, self.height)


@dataclass(frozen=True, slots=True, kw_only=True)
class BodyDefaults:
    """The values of the options that a `Body` leaves to the version of the engine's rules."""
