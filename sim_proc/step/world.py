"""`World` and `ReadWorld`: the world as a game's functions see it. Spatial queries are in `queries.py`."""

import re
from collections.abc import Awaitable, Callable
from math import isfinite
from typing import Any, Never, TypeVar, TypeVarTuple, get_args

import numpy as np

from protocol.host.errors import GameError
from protocol.values import checks
from protocol.values.effects import Cue, Effect, Shake
from protocol.values.looks import Light
from protocol.values.results import Result
from protocol.values.ribbon import Ribbon
from protocol.values.sounds import LOUDEST_GAIN, Sound
from protocol.values.vectors import UP, Vec3
from sim_proc.maths.rng import Rng
from sim_proc.step.bodies.contacts import Contact, contacts_of
from sim_proc.step.characters import Character
from sim_proc.step.components import despawn
from sim_proc.step.engine_kinds import LONGEST_LEVEL_NAME, Firing, LastCheckpoint
from sim_proc.step.engine_state import EngineState
from sim_proc.step.entities import Entity
from sim_proc.step.events import Event, EventType
from sim_proc.step.hearing import spread_noise
from sim_proc.step.inputs import Input
from sim_proc.step.level_data import Bounds, Start
from sim_proc.step.outputs import Signal
from sim_proc.step.queries import Queries
from sim_proc.step.routes import Route
from sim_proc.step.rows import E, Rows, checked_kind
from sim_proc.step.scripts.runner import why_not_a_script
from sim_proc.step.scripts.script import script_of
from sim_proc.step.scripts.tasks import Scheduler, Task
from sim_proc.store.handles import READ_ONLY
from sim_proc.store.kinds import PROFILE_ROWS, Profile, State
from sim_proc.store.store import Store

S = TypeVar("S", bound=State)
F = TypeVar("F", bound=Profile)
P = TypeVar("P", bound=Input)
Arguments = TypeVarTuple("Arguments")

MAX_RESULT_KEYS = 64
MOST_PER_SECOND, FASTEST_RATE = 1e6, 16.0  # of what is held
MOST_CLAMPED = 1e8  # a number beyond this is a fault in the game, as NaN is
SAVE_NAME = re.compile(r"[a-z0-9_][a-z0-9_-]{0,63}")
DEVICE_NAME = re.compile(r"con|prn|aux|nul|com\d|lpt\d")  # on Windows


class ReadWorld(Queries):
    """The world as `view` and `bot` get it. They can read and query it, and cannot change it."""

    __slots__ = ("_engine", "_states", "_store")

    def __init__(self, engine: EngineState) -> None:
        self._engine = engine
        self._store = engine.store
        self._states: dict[type[State], Any] = {}

    @property
    def level(self) -> str:
        """The name by which the present level was reached. The first level's is the empty string."""
        return self._engine.current_level.level

    @property
    def level_tick(self) -> int:
        """The number of ticks that are done in this level."""
        return self._store.tick - self._engine.current_level.began

    @property
    def tick(self) -> int:
        """The number of ticks that are done, which is 0 during the first."""
        return self._store.tick

    @property
    def dt(self) -> float:
        """The length of a tick, in seconds."""
        return 1 / self._store.tick_rate

    @dt.setter
    def dt(self, _seconds: Never) -> None:
        raise AttributeError(
            "w.dt cannot be assigned: every tick has the same length. "
            "For slow motion, keep a factor in a tc.State and multiply w.dt by it"
        )

    @property
    def result(self) -> Result | None:
        """The values that `finish` was given, or None while the game goes on."""
        result = self._store.result
        return None if result is None else dict(result)

    @property
    def seats(self) -> tuple[int, ...]:
        """The numbers of the seats that are taken, in order. Each player or bot has one seat."""
        return tuple(self._store.seats)

    @property
    def starts(self) -> tuple[Start, ...]:
        """The level's player starts. A level that has none gets one above its middle."""
        return self._engine.level_data.starts

    @property
    def bounds(self) -> Bounds:
        """The low and the high corner of the level's solids."""
        return self._engine.level_data.bounds

    def route(self, name: str) -> Route:
        """Return the level's route of this name. Raise LookupError if there is none."""
        if name not in self._engine.level_data.routes:
            raise LookupError(
                f"the level has no route {name!r}; it has {sorted(self._engine.level_data.routes)}"
            )
        return self._engine.level_data.routes[name]

    def input(self, kind: type[P], seat: int) -> P:
        """Return a seat's input for this tick, as the game's input class. An empty seat's is neutral."""
        layout = self._engine.layout
        if kind is not layout.kind:
            raise TypeError(f"this game's input is {layout.kind.__name__}, not {kind!r}")
        return layout.decode(self._store.seats.get(seat, layout.neutral))  # type: ignore[return-value]

    def state(self, kind: type[S]) -> S:
        """Return the world's one instance of a `tc.State` subclass."""
        if kind not in self._states:
            self._states[kind] = self._store.table(checked_kind(kind, State)).handles()[0]
        state: S = self._states[kind]
        return state

    def profile(self, kind: type[F], seat: int) -> F:
        """Return a player's instance of a `tc.Profile` subclass, which is kept from run to run.

        It is there when `on_join` runs. An empty seat's has the defaults.
        """
        seat = checks.whole(seat, "profile: seat", 0, PROFILE_ROWS - 1)
        return self._store.table(checked_kind(kind, Profile)).all_handles()[seat]

    def all(self, kind: type[E]) -> Rows[E]:
        """Return the living entities of a kind and of its subclasses."""
        return Rows(self._store, checked_kind(kind, Entity))

    def contacts(self, kind: type[E]) -> list[Contact[E]]:
        """Return what the entities of a kind touched when the rigid bodies last moved, one for each pair."""
        return contacts_of(self._store, checked_kind(kind, Entity))


class World(ReadWorld):
    """The world as systems, `on_join` and `on_leave` get it. It adds the calls that change it."""

    __slots__ = ()

    @property
    def rng(self) -> Rng:
        """The world's random generator. Its state is saved and rolled back with the rest."""
        return self._writable("rng").rng

    def spawn(self, kind: type[E], /, **fields: Any) -> E:
        """Create an entity of a kind and return it. Fields that are not given take their defaults."""
        return self._writable("spawn").table(checked_kind(kind, Entity)).add(fields)

    def despawn(self, entity: Entity) -> None:
        """Remove an entity at once, with all that is attached to it. Its `alive` becomes false.

        A field that refers to it then reads as None, or raises ReferenceError if its type does not allow
        None.
        """
        self._writable("despawn")
        checks.instance(entity, "despawn", Entity)
        despawn(entity)

    def start(
        self,
        script: Callable[["World", *Arguments], Awaitable[object]],
        /,
        *arguments: *Arguments,
        owner: Entity | Task | None = None,
    ) -> Task:
        """Start a script with the world and these arguments, and return its task.

        It runs to its first await after this tick's systems. It is cancelled when its `owner` is despawned,
        or when an owner that is a task has ended.
        """
        self._writable("start")
        if owner is not None:
            checks.instance(owner, "start: owner", Entity, Task)
        if script_of(script) is None:
            raise TypeError(f"w.start: {why_not_a_script(script)}")
        call: Any = script(self, *arguments)
        call.claim()
        return scheduler_of(self).start(call, owner)

    def cue(
        self,
        cue: Cue | Sound | Effect | Shake,
        *,
        source: Entity | None = None,
        at: Vec3 | None = None,
        direction: Vec3 = UP,
    ) -> None:
        """Present a cue, a sound, an effect or a shake once. It changes nothing in the world.

        It happens at `at`, or else at the centre of `source`, or else at the listener. `direction` (up) is
        the way in which an effect throws its particles.
        """
        if not isinstance(cue, Cue):
            cue = Cue(cue)
        self._engine.output.cues.append(self._signal("cue", cue, source, at, direction))

    def hold(
        self,
        what: Sound | Effect | Ribbon | Light,
        *,
        source: Entity | None = None,
        at: Vec3 | None = None,
        direction: Vec3 = UP,
        per_second: float | None = None,
        gain: float = 1.0,
        rate: float = 1.0,
    ) -> None:
        """Keep a sound, an effect, a ribbon or a light going. It ends on the first tick that does not hold
        it.

        It is at `at`, or else follows `source`. An effect emits `per_second` particles a second, which is its
        `count` by default. `gain` (1) and `rate` (1) multiply a sound's, and are clamped to what can be
        played.
        """
        checks.instance(what, "hold", Sound, Effect, Ribbon, Light)
        signal = self._signal("hold", what, source, at, direction)
        if isinstance(what, Effect):
            count = what.count if per_second is None else per_second
            signal = signal._replace(per_second=_clamped(count, "hold: per_second", 0, MOST_PER_SECOND))
        elif (gain, rate) != (1, 1):
            gain = _clamped(gain, "hold: gain", 0, LOUDEST_GAIN)
            rate = _clamped(rate, "hold: rate", 1 / FASTEST_RATE, FASTEST_RATE)
            signal = signal._replace(gain=gain, rate=rate)
        if at is None and source is not None:
            signal = signal._replace(carried=True)
        self._engine.output.held.append(signal)

    def events(self, what: EventType, kind: type[E]) -> list[Event[E]]:
        """Return this tick's events of one type, such as "enter", from the living mechanisms of a kind."""
        checks.one_of(what, "events", get_args(EventType))
        return [
            e for e in self._engine.events if e.what == what and isinstance(e.source, kind) and e.source.alive
        ]

    def fire(self, target: str | Entity, *, by: Character | None = None, delay: float = 0.0) -> None:
        """Fire a mechanism, or all that have a name, on the next tick or after `delay` seconds.

        `by` is the character that counts as having done it.
        """
        store = self._writable("fire")
        due = store.tick + round(checks.number(delay, "fire: delay", 0) * store.tick_rate)
        fields: dict[str, Any] = {"due": due, "by": by}
        if isinstance(target, str):
            fields["name"] = target
        else:
            fields["one"] = checks.instance(target, "fire", Entity)
        firing = store.table(Firing).add(fields)
        firing.sender = firing.id

    def noise(self, at: Vec3, reach: float, *, source: Entity | None = None) -> None:
        """Make a noise that actors hear within `reach` metres, or half as far through a wall.

        `source` does not hear it. It plays no sound; an actor learns of it from `heard`.
        """
        self._writable("noise")
        at = checks.vector(at, "noise: at")
        reach = checks.number(reach, "noise: reach", 0)
        spread_noise(self._engine, at, reach, source)

    def respawn(self, character: Character) -> None:
        """Teleport a character to the last checkpoint that it passed, or else to its seat's start."""
        checks.instance(character, "respawn", Character)
        for table in self._writable("respawn").family(LastCheckpoint):
            for checkpoint in table.handles():
                if checkpoint.who == character.id:
                    character.teleport(checkpoint.pos, yaw=checkpoint.yaw)
                    return
        start = self.starts[getattr(character, "seat", 0) % len(self.starts)]
        character.teleport(start.pos, yaw=start.yaw)

    def go_to(self, level: str) -> None:
        """Change to another level once this tick is done.

        `level` is a name among the game's `levels`, or that of a file beside its first level.
        """
        self._writable("go_to")
        level = checks.text(level, "go_to", LONGEST_LEVEL_NAME)
        if self._engine.levels.level_data(level) is None:
            raise GameError(
                f"w.go_to: {level!r} is neither among the game's `levels`, nor a file beside its first"
            )
        self._engine.output.next_level = level

    def finish(self, **result: bool | int | float | str | None) -> None:
        """End the game after this tick, with up to 64 values as its result. The first call counts."""
        store = self._writable("finish")
        if store.result is None:
            store.result = checked_result(result)
            self._engine.output.rewind_to = None

    def save(self, name: str = "auto") -> None:
        """Save the run once this tick is done, under `name` ("auto") among the player's saves."""
        self._writable("save")
        self._engine.output.saves[checked_file_name(name, "save")] = None

    def keep(self, name: str, *, seat: int | None = None) -> None:
        """Keep the run up to the end of this tick under `name`, for a `tc.Ghost` to show in later runs.

        It takes the place of the run that had that name. It is kept for the player in `seat`, and by
        default for every player. It changes nothing in the world, and does nothing in a match.
        """
        store = self._writable("keep")
        checked_file_name(name, "keep")
        seats = store.seats if seat is None else [checks.whole(seat, "keep: seat", 0, PROFILE_ROWS - 1)]
        for each in seats:
            self._engine.output.keeps[name, each] = None

    def rewind(self, seconds: float) -> None:
        """Undo this tick and the `seconds` before it. The tape forgets those ticks too."""
        store = self._writable("rewind")
        ticks = round(checks.number(seconds, "rewind: seconds", 0) * store.tick_rate)
        if store.result is None:
            self._engine.output.rewind_to = store.tick - ticks

    def _writable(self, what: str) -> Store:
        """Return the store, or raise if the world is read-only. `what` names the call."""
        if self._store.read_only:
            raise RuntimeError(f"w.{what}: {READ_ONLY}")
        return self._store

    def _signal(
        self, call: str, what: Any, source: Entity | None, at: Vec3 | None, direction: Vec3
    ) -> Signal:
        self._writable(call)
        if source is not None:
            checks.instance(source, f"{call}: source", Entity)
        if at is None and source is not None:
            at = source.center
        place = None if at is None else checks.vector(at, f"{call}: at")
        way = UP if direction is UP else checks.vector(direction, f"{call}: direction").normalized()
        return Signal(what, 0 if source is None else source.id, place, way if way.length else UP)


def engine_of(world: ReadWorld) -> EngineState:
    """Return the engine's side of a world. It is not a method, so that a game does not see it."""
    return world._engine


def scheduler_of(world: ReadWorld) -> Scheduler:
    """Return the scheduler of a world's scripts, making it on first use."""
    engine = world._engine
    if engine.scheduler is None:
        engine.scheduler = Scheduler(world, engine)
    return engine.scheduler


def checked_file_name(name: str, what: str) -> str:
    """Return the name of a save or a ghost, or raise if some system could not call a file that."""
    if not SAVE_NAME.fullmatch(checks.text(name, what, 1024)) or DEVICE_NAME.fullmatch(name):
        raise ValueError(
            f"{what}: {name!r} is not a file's name everywhere; use up to 64 of a-z, 0-9, - and _"
        )
    return name


def _clamped(value: float, what: str, low: float, high: float) -> float:
    """Clamp a number that is only presented. It comes from the game's state, and must not end the run."""
    return min(max(checks.number(value, what, -MOST_CLAMPED, MOST_CLAMPED), low), high)


def checked_result(given: dict[str, Any]) -> Result:
    """Return the values given to `w.finish` as plain Python values, or raise if a tape cannot hold one."""
    if len(given) > MAX_RESULT_KEYS:
        raise ValueError(f"finish: a result has at most {MAX_RESULT_KEYS} values")
    result: Result = {}
    for key, value in given.items():
        key = checks.text(key, "finish", 256)
        value = value.item() if isinstance(value, np.generic) else value
        what = f"finish: {key}"
        if type(value) is str:
            value = checks.text(value, what, 1024)
        elif type(value) is int:
            checks.whole(value, what, -(1 << 63), (1 << 63) - 1)
        elif not (value is None or type(value) is bool or (type(value) is float and isfinite(value))):
            raise TypeError(f"{what}: expected a finite number, a string, a bool or None, got {value!r}")
        result[key] = value
    return result
