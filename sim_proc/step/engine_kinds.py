"""The kinds in which the engine keeps its own state, so that it is saved and rolled back with the game's."""

from typing import Annotated

from protocol.values.vectors import Vec3
from sim_proc.step.characters import Character
from sim_proc.step.entities import Entity
from sim_proc.step.routes import LONGEST_NAME
from sim_proc.store.codecs import MaxLength
from sim_proc.store.kinds import Spawned, State, built_in

LONGEST_LEVEL_NAME = 128
Name = Annotated[str, MaxLength(LONGEST_NAME)]
LevelName = Annotated[str, MaxLength(LONGEST_LEVEL_NAME)]


@built_in
class Firing(Spawned, stored_as="Pulse"):
    """A signal on its way to all mechanisms called `name`, or to the mechanism `one`.

    It arrives on the tick `due`, and fires them, or despawns them if `removes` is set.
    """

    due: int
    name: Name = ""
    one: Entity | None = None
    removes: bool = False
    sender: int = 0
    by: Character | None = None


@built_in
class Contact(Spawned):
    """A character that was in a trigger on the last tick. Both are given by id."""

    trigger: int
    who: int
    crossed: bool = False  # it went right through, and is outside again


@built_in
class LastCheckpoint(Spawned, stored_as="Waymark"):
    """The last checkpoint that a character passed."""

    who: int
    pos: Vec3
    yaw: float


@built_in
class CurrentLevel(State, stored_as="Journey"):
    """Which level the world is in and since when, and which seats have been left."""

    level: LevelName = ""
    code: int = 0  # a hash of that, which is quicker to read
    began: int = 0  # the tick
    vacated: int = (
        0  # a bit for each seat that was left, in a game with no `on_leave`; seat 63 has the sign's
    )
