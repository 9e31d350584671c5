"""What `Oriented` and `Styled` have in common: each is a second base of a kind of entity."""

from typing import cast

from sim_proc.step.entities import Entity
from sim_proc.store.kinds import Spawned


class ExtraBase(Spawned):
    """The base of the classes that add fields to a kind of entity.

    They do not derive from `Entity`, since Python would then refuse `class Kart(tc.Entity, tc.Oriented)`.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if ExtraBase not in cls.__bases__ and not issubclass(cls, Entity):
            base = next(each for each in cls.__mro__ if ExtraBase in each.__bases__).__name__
            raise TypeError(
                f"{cls.__name__}: tc.{base} is added to a kind of entity, "
                f"as in `class {cls.__name__}(tc.Entity, tc.{base})`"
            )


def as_entity(row: ExtraBase) -> Entity:
    return cast(Entity, row)
