"""A level as the step sees it. It never changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from protocol import checks
from protocol.vectors import Vec3
from sim_proc.collision.trace import Solids
from sim_proc.step.entities import Entity

LEVEL_LAYER = "level"

Bounds = tuple[Vec3, Vec3]  # the low corner and the high one


@dataclass(frozen=True, slots=True)
class Start:
    """A place for a player's feet, and the way to face."""

    pos: Vec3
    yaw: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "pos", checks.vector(self.pos, "Start.pos"))
        object.__setattr__(self, "yaw", checks.number(self.yaw, "Start.yaw"))


@dataclass(frozen=True, slots=True)
class Placement:
    kind: type[Entity]
    fields: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Stage:
    solids: Solids
    bounds: Bounds
    zones: Mapping[str, list[Bounds]]
    starts: tuple[Start, ...]
    placements: tuple[Placement, ...]
    step_height: float
    layers: Sequence[str | None]  # of each node of the solids' tree that is a leaf
