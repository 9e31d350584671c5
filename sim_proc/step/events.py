"""`Event`, by which mechanisms tell a game what they did on a tick."""

from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from sim_proc.step.characters import Character
from sim_proc.step.entities import Entity

E_co = TypeVar("E_co", bound=Entity, covariant=True)

EventType = Literal["enter", "stay", "leave", "fired", "taken", "locked", "arrive", "depart"]


@dataclass(frozen=True, slots=True)
class Event(Generic[E_co]):
    """One thing that a mechanism did on this tick, as `w.events` lists it.

    `source` is the mechanism, and `entity` is the character or the `Shaped` entity that caused it, if any.
    `who` is the same if that is a character, and otherwise None. For "arrive" and "depart", `stop` names the
    stop. Mechanisms run before the game's systems, so no event outlives its tick.
    """

    what: EventType
    source: E_co
    who: Character | None = None
    stop: str = ""
    entity: Entity | None = field(default=None, compare=False)
