"""`Mechanism`, the base of all mechanisms, and the functions by which a tick drives one.

A kind of mechanism overrides the hooks `_begin`, `_woken`, `_fired` and `_touched`. Games subclass these
kinds, so the hooks have private names, and other modules reach them through the functions here.
"""

from types import NoneType
from typing import Annotated, Any, ClassVar

from protocol.values.effects import Cue
from protocol.values.vectors import UP, Vec3
from sim_proc.collision.bodies import BoxColumns, Sensor
from sim_proc.step.characters import Character, is_player
from sim_proc.step.dynamic_colliders import DynamicColliders
from sim_proc.step.engine_kinds import Firing, Name
from sim_proc.step.entities import Entity
from sim_proc.step.events import Event, EventType
from sim_proc.step.movers import Sized
from sim_proc.step.world import World, engine_of
from sim_proc.store.codecs import MaxLength
from sim_proc.store.kinds import built_in, settings_of
from sim_proc.store.table import Table

NOT_BEGUN, NEVER = -1, 1 << 62  # in place of a tick
LONGEST_MESSAGE = 120


class Mechanism(Sized):
    """The base of the entities that work with no game code, such as doors and triggers.

    A mechanism can be fired by its `name`. When it goes off, it shows its `message` to the player. After
    `delay` seconds it then fires all that are called `target`, and despawns all that are called `removes`.

    A subclass may set `cue`, which is presented when it goes off, and `players_only`, which says whether it
    ignores those that have no `seat`.
    """

    _settings: ClassVar[dict[str, tuple[type, ...]]] = {
        **settings_of(Sized),
        "cue": (Cue, NoneType),
        "players_only": (bool,),
    }
    cue: ClassVar[Cue | None] = None
    players_only: ClassVar[bool] = True
    _sensor: ClassVar[Sensor | None] = None  # how it notices characters, if it does
    _sensed_at: ClassVar[str] = "pos"  # the field that holds the centre of that sensor
    name: Name = ""
    target: Name = ""
    removes: Name = ""
    delay: float = 0.0
    message: Annotated[str, MaxLength(LONGEST_MESSAGE)] = ""
    _wake: int = NOT_BEGUN  # the tick on which `_woken` is next called

    def _begin(self, w: World) -> None:
        """Set the mechanism up. This is called once, before any other hook."""

    def _woken(self, w: World) -> None:
        """Act on the tick that `_sleep` asked for."""

    def _fired(self, w: World, by: Character | None) -> None:
        """Act on a firing that has arrived."""

    def _touched(self, w: World, who: Character, anew: bool) -> None:
        """Act on a character in the sensor. For a trigger, `anew` says that it has just come in."""

    def _sleep(self, w: World, seconds: float) -> None:
        """Ask to be woken after so many seconds, and at least a tick. Below 0 means never."""
        self._wake = w.tick + max(1, _ticks(w, seconds)) if seconds >= 0 else NEVER

    def _go_off(self, w: World, by: Character | None) -> None:
        """Show the message, present the cue, and fire the target."""
        tell(w, by, self.message)
        self._send(w, by, self.target, self)

    def _send(self, w: World, by: Character | None, target: str, heard_at: Entity) -> None:
        """Present the cue at `heard_at`, and send the firings for `target` and for `removes`."""
        if self.cue is not None:
            w.cue(self.cue, source=heard_at)
        firing: dict[str, Any] = {"due": w.tick + _ticks(w, self.delay), "sender": self.id, "by": by}
        for name, removes in ((target, False), (self.removes, True)):
            if name:
                engine_of(w).store.table(Firing).add({"name": name, "removes": removes, **firing})


@built_in
class Relay(Mechanism):
    """A mechanism that goes off on every `count`th firing (1). It also marks a place, such as a teleport's
    end.
    """

    size: Vec3 = Vec3(0.0, 0.0, 0.0)
    count: int = 1
    _counted: int = 0

    def _fired(self, w: World, by: Character | None) -> None:
        self._counted = (self._counted + 1) % max(1, self.count)
        if self._counted == 0:
            self._go_off(w, by)


def begin_new(w: World, table: Table[Mechanism]) -> None:
    """Set up each mechanism of a table that has not begun."""
    for mechanism in table.handles((table.peek("_wake") == NOT_BEGUN).nonzero()[0]):
        mechanism._wake = NEVER
        mechanism._begin(w)


def wake_due(w: World, table: Table[Mechanism]) -> None:
    """Wake each mechanism of a table whose tick has come."""
    due = (table.peek("_wake") <= w.tick).nonzero()[0]
    if len(due):
        for mechanism in table.handles(due):
            mechanism._wake = NEVER
            mechanism._woken(w)


def deliver_firing(w: World, mechanism: Mechanism, by: Character | None) -> None:
    raise_event(w, mechanism, "fired", by)
    mechanism._fired(w, by)


def deliver_touch(w: World, mechanism: Mechanism, who: Character, anew: bool) -> None:
    mechanism._touched(w, who, anew)


def sensors_of(table: Table[Mechanism], colliders: DynamicColliders) -> tuple[Sensor, BoxColumns] | None:
    """Return how a table's mechanisms notice characters and where, or None if they notice none.

    The movers among `colliders` must be up to date.
    """
    sensor = table.kind._sensor
    if sensor is None:
        return None
    size = colliders.drawn.bounds_of(table) if colliders.turned else table.peek("size")
    return sensor, BoxColumns(table.peek(table.kind._sensed_at), size, table.peek("_shape"))


def raise_event(
    w: World, source: Mechanism, what: EventType, by: Entity | None = None, stop: str = ""
) -> None:
    """Add an event to those that `w.events` lists on this tick."""
    engine_of(w).events.append(Event(what, source, by if isinstance(by, Character) else None, stop, by))


def landing(w: World, pos: Vec3, size: Vec3, ignoring: int = 0) -> Vec3:
    """Return where a character that is sent to a box stands: on a floor within it, or else at its bottom."""
    physics = engine_of(w).physics
    bottom = pos.y - size.y / 2
    for height in (pos.y, pos.y + size.y / 2):
        above = pos.replace(y=height)
        reach = height - bottom
        depth = physics.cast(
            above.array[None], -UP.array[None], reach, physics.scenery(), ignoring=ignoring
        ).distances[0]
        if depth < reach:
            return pos.replace(y=height - float(depth))
    return pos.replace(y=bottom)


def tell(w: World, who: Entity | None, message: str) -> None:
    """Show a message to an entity, if it is a player."""
    if message and who is not None and is_player(type(who)):
        engine_of(w).output.messages[who.seat] = message  # type: ignore[attr-defined]


def named(w: World, name: str) -> list[Mechanism]:
    """Return the mechanisms that have this name. The empty name matches none."""
    if not name:
        return []
    found: list[Mechanism] = []
    for table in engine_of(w).store.nonempty(Mechanism):
        cells = table.peek("name")[:, : len(name) + 1]
        found += table.handles((cells == (len(name), *map(ord, name))).all(axis=1).nonzero()[0])
    return found


def _ticks(w: World, seconds: float) -> int:
    return round(min(max(seconds, 0.0), 1e9) / w.dt)
