"""`Physics`, a game's settings for its rigid bodies."""

from dataclasses import dataclass

from protocol.values import checks
from protocol.values.vectors import Vec3


@dataclass(frozen=True, slots=True, kw_only=True)
class Physics:
    """How a game's rigid bodies move: `tc.Game(physics=tc.Physics(gravity=Vec3(0, -1.6, 0)))`.

    `gravity` is in m/s² (9.81 downwards); characters have their own, in their `Body`. `substeps` is how often
    the solver runs in a sixtieth of a second, from 1 to 64 (4). More make heavy stacks and long chains
    stiffer.
    """

    gravity: Vec3 = Vec3(0.0, -9.81, 0.0)
    substeps: int = 4

    def __post_init__(self) -> None:
        object.__setattr__(self, "gravity", checks.vector(self.gravity, "Physics.gravity"))
        object.__setattr__(self, "substeps", checks.whole(self.substeps, "Physics.substeps", 1, 64))
