"""Mechanisms that are not solid, and go off when someone comes into them."""

from typing import Any, ClassVar

from protocol.host.errors import GameError
from protocol.values.effects import Cue
from protocol.values.looks import Look
from protocol.values.sounds import Sound
from protocol.values.vectors import Vec3
from sim_proc.collision.bodies import Sensor
from sim_proc.step.characters import Character
from sim_proc.step.engine_kinds import Contact, LastCheckpoint, LevelName, Name
from sim_proc.step.entities import Entity
from sim_proc.step.mechanisms.mechanism import Mechanism, landing, named, raise_event, tell
from sim_proc.step.scene.oriented import parent_of
from sim_proc.step.world import World, engine_of
from sim_proc.store.handles import table_of
from sim_proc.store.kinds import built_in, fields_of

ARRIVING = 0  # in place of a trigger's id: the contact of one who was just teleported
LIVE_TIME = 0.2  # seconds for which a remote teleport works when it is fired


@built_in
class Trigger(Mechanism):
    """A box that goes off when a player comes into it. It is not solid, and `size` is 2 metres each way.

    With `once` it goes off only the first time. With `repeat` seconds above 0, it goes off again that often
    for a player who stays. A `Shaped` entity enters it as a character does.
    """

    _sensor: ClassVar[Sensor | None] = Sensor(0.0, 0.0, 0.0, exact=True)
    size: Vec3 = Vec3(2.0, 2.0, 2.0)
    once: bool = False
    repeat: float = 0.0  # seconds after which it goes off again for one who stays
    _spent: bool = False

    def _touched(self, w: World, who: Character, anew: bool) -> None:
        if anew or (self.repeat > 0 and not self._spent):
            self._fired(w, who)

    def _entered(self, w: World, entity: Entity, anew: bool) -> None:
        """Act on a `Shaped` entity in the trigger. Firings name only characters, so they name no one."""
        if (anew or self.repeat > 0) and not self._spent:
            self._fired(w, None)
            tell(w, entity, self.message)

    def _fired(self, w: World, by: Character | None) -> None:
        if not self._spent:
            self._spent = self.once or self.repeat > 0
            repeats = self.repeat and not self.once
            self._sleep(w, self.repeat if repeats else -1)
            self._go_off(w, by)

    def _woken(self, w: World) -> None:
        self._spent = False


@built_in
class Teleport(Trigger):
    """A trigger that sends any character or `Shaped` entity to the mechanism called `target`.

    With `remote`, it works only for 0.2 seconds after it is fired. It is remote whenever something in the
    level targets it.
    """

    cue = Cue(Sound("builtin:jump", rate=0.6))
    players_only = False
    remote: bool = False
    _live: bool = False

    def _begin(self, w: World) -> None:
        self.remote = self.remote or self.name in engine_of(w).level_data.targets

    def _fired(self, w: World, by: Character | None) -> None:
        self._live = True
        self._sleep(w, LIVE_TIME)

    def _woken(self, w: World) -> None:
        self._live = False

    def _touched(self, w: World, who: Character, anew: bool) -> None:
        self._entered(w, who, anew)

    def _entered(self, w: World, entity: Entity, anew: bool) -> None:
        who = entity if isinstance(entity, Character) else None
        works = (self._live if self.remote else anew) and (who is not None or parent_of(entity) is None)
        if works and not self._spent and (ends := named(w, self.target)):
            self._spent = self.once
            floor = landing(w, ends[0].pos, ends[0].size, entity.id)
            entity.teleport(floor if who else floor + _above_bottom(w, entity), yaw=ends[0].yaw)
            engine_of(w).store.table(Contact).add({"trigger": ARRIVING, "who": entity.id})
            tell(w, entity, self.message)
            self._send(w, who, "", entity)


@built_in
class Checkpoint(Trigger):
    """A trigger that records who passes it. `w.respawn` brings a character back to its last one."""

    def _touched(self, w: World, who: Character, anew: bool) -> None:
        if not anew:
            return
        marks = engine_of(w).store.table(LastCheckpoint)
        feet = landing(w, self.pos, self.size)
        earlier = [mark for mark in marks.handles() if mark.who == who.id]
        if not earlier or earlier[0].pos != feet:
            for mark in earlier:
                marks.remove(mark)
            marks.add({"who": who.id, "pos": feet, "yaw": self.yaw})
            self._fired(w, who)


@built_in
class Exit(Trigger):
    """A trigger that leads to the level `to`, or else to the level's `next`.

    If there is no such level, it is only a trigger.
    """

    to: LevelName = ""

    def _go_off(self, w: World, by: Character | None) -> None:
        super()._go_off(w, by)
        engine = engine_of(w)
        level = self.to or engine.level_data.next
        if level and engine.levels.level_data(level) is not None:
            engine.output.next_level = level
        elif level:
            tell(w, by, f"The next level, {level}, is missing")


@built_in
class Pickup(Trigger):
    """A trigger that a player takes. It adds `amount` (1) to the taker's field named by `gives`.

    The field never goes above `most`, and a player who has that much leaves the pickup lying. With `respawn`
    above 0 it comes back after so many seconds; otherwise it is despawned.
    """

    look = Look("builtin:coin", color="gold", spin=3.0)
    cue = Cue(Sound("builtin:coin"))
    size: Vec3 = Vec3(0.8, 0.8, 0.8)
    gives: Name = ""
    amount: float = 1.0
    most: float = 1e9
    respawn: float = 0.0

    def _fired(self, w: World, by: Character | None) -> None:
        """Ignore firings: only a touch takes a pickup."""

    def _touched(self, w: World, who: Character, anew: bool) -> None:
        self._offer(w, who)

    def _entered(self, w: World, entity: Entity, anew: bool) -> None:
        if not self.gives or self.gives in fields_of(type(entity)):
            self._offer(w, entity)

    def _offer(self, w: World, who: Entity) -> None:
        if not self._spent and self._give(who):
            self._spent = True
            self.visible = False
            self._sleep(w, max(self.respawn, 0.0))
            raise_event(w, self, "taken", who)
            self._go_off(w, who if isinstance(who, Character) else None)
            tell(w, who, self.message)

    def _woken(self, w: World) -> None:
        self._spent = False
        self.visible = True
        if self.respawn <= 0:
            w.despawn(self)

    def _give(self, who: Entity) -> bool:
        """Give the pickup to an entity, and return whether it was taken."""
        field = self.gives
        if not field:
            return True
        before: Any = getattr(who, field) if field in fields_of(type(who)) else None
        if type(before) not in (int, float):
            raise GameError(f"a pickup gives {field!r}, and {type(who).__name__} has no number of that name")
        if before < self.most:
            setattr(who, field, type(before)(min(before + self.amount, self.most)))
        return bool(before < self.most)


@built_in
class Key(Pickup):
    """A pickup whose `holder` can open each door whose `key` is its `name`.

    It comes back if its holder is despawned.
    """

    look = Look("builtin:key", color="gold", spin=2.0)
    holder: Character | None = None

    def _give(self, who: Entity) -> bool:
        if isinstance(who, Character):
            self.holder = who
        return isinstance(who, Character)

    def _woken(self, w: World) -> None:
        if self.holder is None:
            self._spent = False
            self.visible = True
        else:
            self._sleep(w, 1.0)


def deliver_entry(w: World, trigger: Trigger, entity: Entity, anew: bool) -> None:
    trigger._entered(w, entity, anew)


def _above_bottom(w: World, entity: Entity) -> Vec3:
    """Return how far a `Shaped` entity's `pos` is above its lowest point."""
    shapes, table = engine_of(w).physics.shapes, table_of(entity)
    assert shapes is not None
    boxes = shapes.parts_of(table).boxes[table.peek_ids().searchsorted(entity.id)]
    return Vec3(0.0, entity.pos.y - float(boxes[:, 1].min()), 0.0)
