"""A level as the step sees it. It never changes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from protocol.values import checks
from protocol.values.vectors import Vec3
from sim_proc.collision.bodies import Shapes
from sim_proc.collision.hulls import Indices
from sim_proc.collision.materials import SurfaceMaterials
from sim_proc.collision.trace import Solids
from sim_proc.maths.functions import Array
from sim_proc.navigation.baking import AgentShape
from sim_proc.navigation.floors import Floors
from sim_proc.step.entities import Entity
from sim_proc.step.layers import Layers
from sim_proc.step.routes import Route
from sim_proc.store.kinds import fields_of

Bounds = tuple[Vec3, Vec3]  # the low corner and the high one


@dataclass(frozen=True, slots=True)
class Start:
    """A place where a player starts: `pos` is its feet, and `yaw` the way it faces, in radians (0)."""

    pos: Vec3
    yaw: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "pos", checks.vector(self.pos, "Start.pos"))
        object.__setattr__(self, "yaw", checks.number(self.yaw, "Start.yaw"))


@dataclass(frozen=True, slots=True)
class Placement:
    """An entity that a level spawns: its kind, and the values of its fields."""

    kind: type[Entity]
    fields: Mapping[str, Any]

    def stored_fields(self) -> list[tuple[str, Any]]:
        """Return its values by their fields' stored names, in the order of those names."""
        return sorted((fields_of(self.kind)[name].stored_name, value) for name, value in self.fields.items())


class LevelSurfaces(NamedTuple):
    """The names of a level's materials, and the source under which each solid is found among them."""

    materials: SurfaceMaterials
    leaf_sources: Indices  # for each row of the tree of solids
    piece_sources: Indices  # for each piece of the shapes


@dataclass(frozen=True, eq=False)
class LevelSources:
    """What a level's solids were made from: its brushes' planes, and its triangles."""

    faces: Array
    face_counts: Indices
    sheets: list[tuple[Array, float]]  # triangles, and the metres below them that are solid


@dataclass(frozen=True, slots=True)
class LevelData:
    """All that the step needs of one level: its solids, zones, starts, routes and placements."""

    solids: Solids
    shapes: Shapes  # their planes are among those of the solids
    surfaces: LevelSurfaces
    sources: LevelSources
    layers: Layers
    bounds: Bounds
    zones: Mapping[str, list[Bounds]]
    starts: tuple[Start, ...]
    placements: tuple[Placement, ...]
    routes: Mapping[str, Route]  # every stop has a place
    targets: frozenset[str]  # the names that something in the level fires
    step_height: float
    next: str
    fingerprint: int  # of all that the step can notice, but for the names of materials
    floors: Callable[[AgentShape], Floors]


class LevelLookup(Protocol):
    """Finds the levels of a game by name."""

    def level_data(self, name: str) -> LevelData | None:
        """Return the level of this name, or None if there is none. The first level has the empty name."""
