"""Mechanisms that are solid and move: doors, lifts, buttons and platforms."""

from types import NoneType
from typing import Any, ClassVar

from protocol.values.effects import Cue
from protocol.values.looks import Look
from protocol.values.sounds import InverseRolloff, Sound
from protocol.values.vectors import ZERO, Vec3
from sim_proc.collision.bodies import Sensor
from sim_proc.step.characters import Character, is_player, stands_on
from sim_proc.step.engine_kinds import Name
from sim_proc.step.mechanisms.mechanism import NEVER, Mechanism, named, raise_event, tell
from sim_proc.step.mechanisms.triggers import Key
from sim_proc.step.movers import Mover, Obstacles
from sim_proc.step.routes import Route, Stop, next_stop
from sim_proc.step.world import World, engine_of
from sim_proc.store.kinds import built_in, settings_of
from sim_proc.store.table import Table

GRIND = Sound("builtin:grind", gain=0.6, loop=True, attenuation=InverseRolloff(reference=2, maximum=30))
LIP = 0.1  # metres of a door that stay in sight
FLUSH = 0.05  # metres within which feet count as level with the top of a lift
GRACE = 0.3  # seconds before a blocked slider turns back a second time
REST = 1.0  # seconds for which a lift rests at home, and a blocked platform halts


@built_in
class Block(Mechanism, Mover):
    """A mechanism that is a solid. By itself it only has a name, by which it can be removed."""

    _settings: ClassVar[dict[str, tuple[type, ...]]] = {
        **settings_of(Mechanism),
        **settings_of(Mover),
        "sound": (Sound, NoneType),
    }
    look = Look("builtin:cube", color="gray")
    sound: ClassVar[Sound | None] = None  # while it moves

    def _glide(self, w: World, to: Vec3, speed: float) -> bool:
        """Move for one tick with its sound, and wake on the next. Return whether it has arrived."""
        if self.sound is not None:
            w.hold(self.sound, source=self)
        self._wake = w.tick + 1
        return self.move_toward(to, max(speed, 0.0))

    def _is_blocked(self, w: World) -> bool:
        """Return whether it squeezed a character on the last tick."""
        return any(
            self.id in table.peek("squeezed_by").data for table in engine_of(w).store.family(Character)
        )


class Slider(Block):
    """The base of doors, lifts and switches, which slide by `travel` from their place and back.

    One comes back after `wait` seconds, or never if that is below 0.
    """

    sound: ClassVar[Sound | None] = GRIND
    travel: Vec3 = ZERO
    speed: float = 1.0
    wait: float = 1.0
    remote: bool = False  # only a firing moves it
    starts_open: bool = False
    _home: Vec3 = ZERO
    _open: bool = False
    _moving: bool = False
    _leaving: bool = False  # it has set off, and has not yet raised "depart"
    _steady_until: int = 0  # the tick before which it does not turn back, and a lift does not set off

    @property
    def is_open(self) -> bool:
        """Whether it is at the far end of its `travel`, or on its way there."""
        return self._open

    def set_open(self, opened: bool) -> None:
        """Send it to the far end of its `travel`, or back home. This does not fire its `target`."""
        if opened != self._open:
            self._open = opened
            self._moving = True
            self._leaving = True
            self._wake = min(self._wake, self._table.store.tick)

    def _begin(self, w: World) -> None:
        self._home = self.pos
        if self.starts_open:
            self.pos += self.travel
            self._open = True
        if self._moving:
            self._wake = w.tick

    def _woken(self, w: World) -> None:
        if not self._moving:
            self.set_open(False)
        elif w.tick >= self._steady_until and self._turns_back() and self._is_blocked(w):
            self._open = not self._open
            self._steady_until = w.tick + round(GRACE / w.dt)
        self._depart(w, None)
        goal = self._home + self.travel if self._open else self._home
        if self._glide(w, goal, self.speed):
            self._moving = False
            self._steady_until = w.tick + round(REST / w.dt)
            self._sleep(w, self.wait if self._open else -1)
            raise_event(w, self, "arrive", stop="open" if self._open else "home")

    def _turns_back(self) -> bool:
        """Return whether it reverses when a character blocks it."""
        return not self._open

    def _start(self, w: World, opened: bool, by: Character | None) -> None:
        self.set_open(opened)
        self._steady_until = 0
        self._depart(w, by)
        if opened:
            self._go_off(w, by)

    def _depart(self, w: World, by: Character | None) -> None:
        if self._leaving:
            self._leaving = False
            raise_event(w, self, "depart", by, "home" if self._open else "open")


@built_in
class Door(Slider):
    """A solid that slides open for characters who come near, and turns back if it shuts on one.

    It moves by `travel` metres, which by default is upward by nearly its own height, at `speed` metres a
    second (2.5). It shuts after `wait` seconds (3), or never if that is below 0. With a `key`, it opens only
    for the holder of the `tc.Key` of that name. With `remote`, only a firing opens it, and with `toggle` a
    second firing shuts it. `starts_open` has it begin at the far end.
    """

    look = Look("builtin:cube", color="brown")
    players_only = False
    _sensor: ClassVar[Sensor | None] = Sensor(1.5, 0.25, 0.25, exact=False, crowds=False)
    _sensed_at: ClassVar[str] = "_home"
    _obstacle_fields = "_home", "_open", "key", "remote", "travel"
    speed: float = 2.5
    wait: float = 3.0
    key: Name = ""
    toggle: bool = False  # a second firing shuts it

    def _begin(self, w: World) -> None:
        self.remote = self.remote or (self.name in engine_of(w).level_data.targets and not self.key)
        if self.travel == ZERO:
            self.travel = Vec3(0.0, max(self.size.y - LIP, LIP), 0.0)
        super()._begin(w)

    def _touched(self, w: World, who: Character, anew: bool) -> None:
        if self.remote:
            tell(w, None if self._open else who, self.message)
        elif not self.key or any(isinstance(key, Key) and key.holder is who for key in named(w, self.key)):
            self._hold_open(w, who)
        elif not self._open and is_player(type(who)):
            raise_event(w, self, "locked", who)
            tell(w, who, self.message or f"This needs the {self.key} key")

    def _fired(self, w: World, by: Character | None) -> None:
        if self.toggle and self._open:
            self._start(w, False, by)
        else:
            self._hold_open(w, by)

    def _hold_open(self, w: World, by: Character | None) -> None:
        if not self._open:
            self._start(w, True, by)
        elif not self._moving:
            self._sleep(w, self.wait)

    def _go_off(self, w: World, by: Character | None) -> None:
        """Fire the target and show no message, since a door's message is for those whom it keeps out."""
        self._send(w, by, self.target, self)

    @staticmethod
    def _obstacles(table: Table[Any]) -> Obstacles:
        """Return the doors' places. A door that opens for anyone counts as open."""
        remote, opened, home = (table.peek(name) for name in ("remote", "_open", "_home"))
        opened = opened | ~(remote | (table.peek("key")[:, 0] > 0) | table.kind.players_only)
        return home + table.peek("travel") * opened[:, None], True


@built_in
class Lift(Slider):
    """A solid that sets off when a character stands on it. Each firing sends it to its other end.

    It moves by `travel` (4 metres up) at `speed` metres a second (1.6), and comes back after `wait` seconds
    (4), or never if that is below 0. With `remote`, only a firing moves it.
    """

    look = Look("builtin:cube", color="teal")
    players_only = False
    _sensor: ClassVar[Sensor | None] = Sensor(-0.75, 0.25, 0.0, exact=False)
    _obstacle_fields = ()
    size: Vec3 = Vec3(3.0, 0.4, 3.0)
    travel: Vec3 = Vec3(0.0, 4.0, 0.0)
    speed: float = 1.6
    wait: float = 4.0

    def _touched(self, w: World, who: Character, anew: bool) -> None:
        ready = not (self.remote or self._open or self._moving) and w.tick >= self._steady_until
        # Where it is flush with a floor, that floor may be what is underfoot.
        if ready and (stands_on(who, self) or abs(who.pos.y - self.pos.y - self.size.y / 2) < FLUSH):
            self._start(w, True, who)

    def _fired(self, w: World, by: Character | None) -> None:
        self._start(w, not self._open, by)

    def _turns_back(self) -> bool:
        return True

    @staticmethod
    def _obstacles(table: Table[Any]) -> Obstacles:
        return table.peek("pos"), False


@built_in
class Switch(Slider):
    """A solid button, which goes off when a player touches it or it is fired.

    It moves in by `travel` metres (none) at `speed` metres a second (1), and comes back after `wait` seconds
    (1), or never if that is below 0. With `remote`, only a firing presses it.
    """

    look = Look("builtin:cube", color="red")
    cue = Cue(Sound("builtin:click"))
    sound = None
    _sensor: ClassVar[Sensor | None] = Sensor(0.05, 0.05, 0.05, exact=True)
    _obstacle_fields = "_home", "_open", "travel", "wait"
    size: Vec3 = Vec3(0.5, 0.5, 0.5)

    def _touched(self, w: World, who: Character, anew: bool) -> None:
        if not self.remote:
            self._fired(w, who)

    def _fired(self, w: World, by: Character | None) -> None:
        if not (self._open or self._moving):
            self._start(w, True, by)

    def _turns_back(self) -> bool:
        return False

    @staticmethod
    def _obstacles(table: Table[Any]) -> Obstacles:
        """Return the switches' places. One that was pressed for good may have left its place free."""
        gone = table.peek("_open") & (table.peek("wait") < 0)
        return table.peek("_home") + table.peek("travel") * gone[:, None], True


@built_in
class Platform(Block):
    """A solid that follows the level's route named by `route`, or else goes `travel` metres and back.

    It moves at `speed` metres a second (1.5), with its centre at `offset` from the stops. At each stop it
    goes off and waits for `wait` seconds (1.5); a wait below 0 lasts until it is fired. With `remote`, it
    begins only when it is fired.
    """

    look = Look("builtin:cube", color="sand")
    _obstacle_fields = "_wake", "pos"
    size: Vec3 = Vec3(3.0, 0.4, 3.0)
    route: Name = ""
    travel: Vec3 = ZERO
    offset: Vec3 = ZERO  # of its centre from a stop
    speed: float = 1.5
    wait: float = 1.5
    remote: bool = False  # it begins when it is fired
    _home: Vec3 = ZERO
    _stop: int = 0  # where it is, or is going
    _moving: bool = False

    def _route(self, w: World) -> Route:
        if route := engine_of(w).level_data.routes.get(self.route):
            return route
        return Route("", [Stop("home", self._home), Stop("far", self._home + self.travel)])

    def _begin(self, w: World) -> None:
        self._home = self.pos - self.offset
        self.remote = self.remote or self.name in engine_of(w).level_data.targets
        first = self._route(w).stops[0]
        self.teleport(_place_of(first) + self.offset)
        self._sleep(w, -1 if self.remote else _wait_at(first, self))

    def _fired(self, w: World, by: Character | None) -> None:
        self._wake = w.tick

    def _woken(self, w: World) -> None:
        route = self._route(w)
        self._stop %= len(route.stops)  # a save may be of a longer one
        if not self._moving:
            if (ahead := next_stop(route, self._stop)) is None:
                return
            raise_event(w, self, "depart", stop=route.stops[self._stop].name)
            self._stop = ahead
            self._moving = True
        stop = route.stops[self._stop]
        to = _place_of(stop) + self.offset
        if self._is_blocked(w):
            self.pos -= (to - self.pos).normalized() * (2 * self.speed * w.dt)  # out of whoever it is
            self._sleep(w, REST)
        elif self._glide(w, to, self.speed):
            self._moving = False
            self._sleep(w, _wait_at(stop, self))
            raise_event(w, self, "arrive", stop=stop.name)
            self._go_off(w, None)

    @staticmethod
    def _obstacles(table: Table[Any]) -> Obstacles:
        """Count only the platforms that are parked until they are fired."""
        return table.peek("pos"), table.peek("_wake") == NEVER


def _place_of(stop: Stop) -> Vec3:
    assert stop.pos is not None  # baking a level gives every stop a place
    return stop.pos


def _wait_at(stop: Stop, platform: Platform) -> float:
    return platform.wait if stop.wait is None else stop.wait
