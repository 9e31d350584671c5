"""The engine's side of a world. A game sees `World`, and the engine works on this."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sim_proc.step.bodies.settings import Physics as BodySettings
from sim_proc.step.body import BodyDefaults
from sim_proc.step.engine_kinds import CurrentLevel
from sim_proc.step.events import Event
from sim_proc.step.inputs import InputLayout
from sim_proc.step.level_data import LevelData, LevelLookup
from sim_proc.step.outputs import TickOutput
from sim_proc.step.physics import Physics
from sim_proc.step.scripts.directory import Directory
from sim_proc.step.scripts.tasks import Scheduler
from sim_proc.step.stopwatch import Stopwatch
from sim_proc.store.copies import StoreCopy, put_back
from sim_proc.store.store import Store

if TYPE_CHECKING:
    from sim_proc.step.bodies.simulation import BodySimulation


class EngineState:
    """One world's store, the levels that it can be in, and the output of the tick that is under way."""

    __slots__ = (
        "_physics",
        "_physics_code",
        "bindings",
        "bodies",
        "body_defaults",
        "body_settings",
        "current_level",
        "events",
        "layout",
        "levels",
        "output",
        "scheduler",
        "script_directory",
        "stopwatch",
        "store",
    )

    def __init__(
        self,
        store: Store,
        levels: LevelLookup,
        layout: InputLayout,
        body_defaults: BodyDefaults,
        body_settings: BodySettings,
        script_directory: Callable[[], Directory] = lambda: Directory({}, {}, {}),
    ) -> None:
        self.store = store
        self.levels = levels
        self.layout = layout
        self.body_defaults = body_defaults
        self.body_settings = body_settings
        self.bodies: BodySimulation | None = None  # made when a rigid body first moves in a level
        self.script_directory = script_directory  # a function, since scripts may be defined after the game
        self.bindings: dict[object, Any] = {}  # what each compiled system keeps for this world
        self.scheduler: Scheduler | None = None  # made when a script first starts or runs
        store.outline_of = lambda script: script_directory().outline_of(script)
        self.current_level: CurrentLevel = store.table(CurrentLevel).handles()[0]
        self.events: list[Event[Any]] = []  # those that `w.events` shows, until the tick ends
        self.output = TickOutput()
        self.stopwatch: Stopwatch | None = None  # while a driver times the ticks
        self._physics: Physics | None = None
        self._physics_code = 0  # that of the level which `_physics` is for

    @property
    def physics(self) -> Physics:
        """The physics of the level that the store names, which a rewind or a load may have changed."""
        code = self.current_level.code
        if self._physics is None or self._physics_code != code:
            level = self.levels.level_data(self.current_level.level)
            assert level is not None
            self._physics = Physics(self.store, level, self.body_defaults)
            self._physics_code = code
        return self._physics

    @property
    def level_data(self) -> LevelData:
        """The data of the level that the world is in."""
        return self.physics.level_data

    def begin_tick(self) -> None:
        """Drop the events and the requests that count only if the tick itself makes them."""
        self.events.clear()
        self.output.held.clear()
        self.output.rewind_to = None
        self.output.next_level = None

    def end_tick(self) -> None:
        """Move the tick's events to its output, and count the tick as done."""
        self.output.events, self.events = self.events, self.output.events
        self.store.tick += 1

    def take_output(self) -> TickOutput:
        """Return the output so far, and begin an empty one."""
        output = self.output
        self.output = TickOutput()
        return output

    def restore(self, copy: StoreCopy) -> None:
        """Go to another state, and drop what a tick that was cut short has asked for."""
        put_back(self.store, copy)
        self.events = []
        self.output = TickOutput()

    def empty_copy(self) -> "EngineState":
        """Return a state under the same rules with an empty store, for a copy of this one to be put into."""
        store = Store(0, self.store.tick_rate, self.store.defaults)
        store.art_names = self.store.art_names
        store.arrivals = self.store.arrivals
        return EngineState(
            store, self.levels, self.layout, self.body_defaults, self.body_settings, self.script_directory
        )

    def adopt_rules_of(self, other: "EngineState") -> None:
        """Change to the version of the engine's rules that another world runs under."""
        self.levels = other.levels
        self.body_defaults = other.body_defaults
        self.store.defaults = other.store.defaults
        self._physics = None
