"""`Shaped`, the base of the kinds that have a shape, and how any entities are turned and scaled."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from protocol.values import checks
from sim_proc.step.bodies.shapes import Shape
from sim_proc.step.characters import Character
from sim_proc.step.movers import Mover
from sim_proc.step.scene import kernels
from sim_proc.step.scene.bases import ExtraBase
from sim_proc.step.scene.oriented import Oriented
from sim_proc.store.kinds import BUILT_IN
from sim_proc.store.table import Table


class Shaped(ExtraBase):
    """A base that gives a kind of entity a solid `shape`: `class Tower(tc.Entity, tc.Shaped)`.

    The shape is turned and scaled as the entity's picture is, and is on the kind's `layer` ("bodies").
    Nothing meets an entity while its `solid` is false. A character or a mover that adds this base keeps its
    own box.
    """

    shape: ClassVar[Shape | None] = None
    layer: ClassVar[str] = "bodies"
    solid: bool = True

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        checks.instance(cls.shape, f"{cls.__name__}.shape", Shape, type(None))
        checks.name(cls.layer, f"{cls.__name__}.layer")
        if cls.shape is not None and issubclass(cls, Character | Mover):
            raise TypeError(f"{cls.__name__}.shape: a character or a mover collides as its own box")


def has_shaped_kinds() -> bool:
    """Return whether any game in this process has defined a kind with a shape."""
    kinds = [Shaped]
    for kind in kinds:  # which grows
        kinds += kind.__subclasses__()
    return any(not kind.__module__.startswith("sim_proc.") for kind in kinds)


def shape_of(kind: type[Shaped]) -> Shape:
    """Return the shape of a kind that is neither a character nor a mover, or raise if it has none."""
    if kind.shape is None:
        name = kind.__name__.removeprefix(BUILT_IN)
        raise TypeError(f"{name} has no shape; give the kind one, as in `shape = tc.Cuboid(Vec3(1, 1, 1))`")
    return kind.shape


def rotations_of(table: Table[Any]) -> NDArray[np.float64]:
    """Return the rotation of each entity of a table, whether its kind is `Oriented` or not."""
    if issubclass(table.kind, Oriented):
        return table.peek("rotation")
    rotations = np.empty((table.count, 4))
    kernels.upright_rotations(table.peek("yaw"), rotations)
    return rotations


def scales_of(table: Table[Any]) -> NDArray[np.float64]:
    """Return the factors that scale each entity of a table along its own three axes."""
    stretch = table.peek("stretch") if issubclass(table.kind, Oriented) else np.ones(3)
    scales: NDArray[np.float64] = table.peek("scale")[:, None] * stretch
    return scales
