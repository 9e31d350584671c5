"""The only ways in which a world changes: it begins, seats are taken and left, and a tick passes.

`StepRules.step` lists the stages of a tick. A new system of the engine's is one more line there, which calls
into a module or a subpackage of its own, as `run_mechanisms` does. A lap of the stopwatch after a stage
gives it a row in `tercet sim --profile`.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVarTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from protocol.host.errors import GameError
from protocol.values.leniency import LENIENT, leniently
from sim_proc.step.actors import Actor
from sim_proc.step.bodies.moving import move_bodies, wake_all
from sim_proc.step.bodies.settings import Physics
from sim_proc.step.body import BodyDefaults
from sim_proc.step.characters import Character, is_player
from sim_proc.step.components import Component
from sim_proc.step.engine_kinds import CurrentLevel
from sim_proc.step.engine_state import EngineState
from sim_proc.step.entities import Entity, note_arrival
from sim_proc.step.inputs import InputLayout
from sim_proc.step.level_data import LevelLookup, Placement
from sim_proc.step.liquids.swimming import move_characters
from sim_proc.step.mechanisms.running import begin_mechanisms, run_mechanisms
from sim_proc.step.movers import Sized
from sim_proc.step.outputs import TickOutput
from sim_proc.step.scene.following import (
    attached_to,
    drop_orphaned_components,
    settle_after_characters,
    settle_after_systems,
)
from sim_proc.step.scene.styled import WornLook
from sim_proc.step.scripts.directory import Directory
from sim_proc.step.scripts.tasks import Task
from sim_proc.step.seats import take_vacated_seat
from sim_proc.step.stopwatch import Stopwatch
from sim_proc.step.thinking import think
from sim_proc.step.world import World, engine_of, scheduler_of
from sim_proc.store.defaults import CodeDefaults
from sim_proc.store.kinds import Profile, Row, State
from sim_proc.store.profiles import ProfileKinds, decode_profile, put_profile
from sim_proc.store.registry import runs_game_code
from sim_proc.store.store import Store, Words
from sim_proc.store.table import Table

SIGN_BIT = -(1 << 63)  # of an int field

Arguments = TypeVarTuple("Arguments")
System = Callable[[World], None]
MainScript = Callable[[World], Awaitable[object]]
SeatHandler = Callable[[World, int], None]


@dataclass(frozen=True, slots=True)
class StepRules:
    """The parts of a game that its step needs, and the methods that advance a world by them."""

    layout: InputLayout
    systems: Sequence[System]
    scripts: Sequence[MainScript]  # those that start with a run
    on_join: SeatHandler | None
    on_leave: SeatHandler | None
    tick_rate: int
    physics: Physics
    carry: tuple[type[Row], ...] | None  # to the next level; by default players and states
    profile_kinds: Callable[[], ProfileKinds]  # a function, since they may be defined after the game
    script_directory: Callable[[], Directory]

    def begin(self, levels: LevelLookup, body: BodyDefaults, code: CodeDefaults, seed: int) -> World:
        """Return a new world at tick 0, with the entities of its first level and no seat taken."""
        store = Store(seed, self.tick_rate, code)
        world = World(EngineState(store, levels, self.layout, body, self.physics, self.script_directory))
        spawn_level_entities(world)
        _bake_navigation(world)
        for script in self.scripts:
            world.start(script)
        return world

    def set_profile(self, world: World, seat: int, data: bytes) -> None:
        """Replace a seat's profiles. Data that does not fit raises ImageMismatch, and changes nothing."""
        put_profile(engine_of(world).store, seat, decode_profile(data, self.profile_kinds()))

    def join(self, world: World, seat: int) -> None:
        """Take a seat, and call the game's `on_join`."""
        engine = engine_of(world)
        seats = {**engine.store.seats, seat: self.layout.neutral}
        engine.store.seats = dict(sorted(seats.items()))
        if engine.current_level.vacated >> seat & 1:
            take_vacated_seat(world, seat, partial(_run_seat_handler, self.on_join, world, seat))
        else:
            _run_seat_handler(self.on_join, world, seat)

    def leave(self, world: World, seat: int) -> None:
        """Free a seat, and call the game's `on_leave`.

        If the game has none, whoever takes the seat next takes over its player, but not its profiles.
        """
        engine = engine_of(world)
        del engine.store.seats[seat]
        if self.on_leave is None:
            engine.current_level.vacated |= SIGN_BIT if seat == 63 else 1 << seat
        _run_seat_handler(self.on_leave, world, seat)
        put_profile(engine.store, seat, {})

    def step(self, world: World, inputs: Mapping[int, Words], *, may_change_level: bool = True) -> TickOutput:
        """Run one tick, with an input for every seat that is taken, and return what it produced.

        A client that runs on guesses may not change the level, and finds the request in the output.
        """
        engine = engine_of(world)
        store = engine.store
        stopwatch = engine.stopwatch

        if stopwatch:
            stopwatch.start()
        engine.begin_tick()
        self._take_inputs(store, inputs)
        if stopwatch:
            stopwatch.lap("inputs")

        run_mechanisms(world)
        if stopwatch:
            stopwatch.lap("mechanisms")

        _run_game_code(store, self._run_systems, world, stopwatch)
        store.close_gaps()
        settle_after_systems(store)
        if stopwatch:
            stopwatch.lap("scene")

        move_bodies(engine)
        if stopwatch:
            stopwatch.lap("rigid bodies")

        move_characters(engine)
        settle_after_characters(store)
        if stopwatch:
            stopwatch.lap("characters")

        engine.end_tick()
        if may_change_level:
            self._change_level_if_asked(world)
        if stopwatch:
            stopwatch.stop()
        return engine.take_output()

    def _take_inputs(self, store: Store, inputs: Mapping[int, Words]) -> None:
        """Store each seat's input, marking the buttons that went down or up since the last tick."""
        layout = self.layout
        suspends = store.defaults is None or store.defaults.suspends_buttons
        for seat, before in store.seats.items():
            words = inputs[seat]
            if len(words) > layout.width:
                words = layout.with_text(words, layout.text_in(words))
            store.seats[seat] = layout.with_edges(words, before, suspends=suspends)

    def _run_systems(self, world: World, stopwatch: Stopwatch | None) -> None:
        """Let the actors think, and then run the game's systems in order, and then its scripts."""
        think(world)
        if stopwatch:
            stopwatch.lap("brains")
        for system in self.systems:
            system(world)
            if stopwatch:
                stopwatch.lap(system)
        run_scripts(world)
        if stopwatch:
            stopwatch.lap("scripts")

    def _change_level_if_asked(self, world: World) -> None:
        """Change the level if the tick asked for that, and neither finished the game nor asked to rewind."""
        engine = engine_of(world)
        output = engine.output
        if output.next_level is not None and engine.store.result is None and output.rewind_to is None:
            self._change_level(world, output.next_level)

    def _change_level(self, world: World, name: str) -> None:
        engine = engine_of(world)
        store = engine.store
        self._drop_what_is_not_carried(store)
        wake_all(store)
        engine.current_level.level = name
        engine.current_level.code = xxh3_64_intdigest(name.encode()) >> 1
        engine.current_level.began = store.tick
        engine.output.held.clear()
        carried: list[Any] = [each for table in store.family(Character) for each in table.handles()]
        players = {(type(each), each.seat): each for each in carried if is_player(type(each))}
        for character in carried:
            character.nav_speed = 0.0
            world.respawn(character)
        spawn_level_entities(world, players)
        _bake_navigation(world)
        if not players:
            for seat in store.seats:
                _run_seat_handler(self.on_join, world, seat)
        settle_after_systems(store)

    def _drop_what_is_not_carried(self, store: Store) -> None:
        """Empty the tables of the kinds that are not carried, but for what is attached to those that are."""
        carried = [table for table in store.family(Row) if self._carries(table.kind)]
        attached = attached_to(store, carried)
        for table in store.family(Row):
            if table not in carried and not issubclass(table.kind, (Component, WornLook)):
                _empty(table, attached)
            if issubclass(table.kind, Sized):
                table.column("_shape")[:] = 0  # a shape belongs to the level that is left
        drop_orphaned_components(store)

    def _carries(self, kind: type[Row]) -> bool:
        """Return whether the rows of a kind go on to the next level."""
        if issubclass(kind, Profile | Task):
            return True
        if self.carry is not None:
            return issubclass(kind, (CurrentLevel, *self.carry))
        return issubclass(kind, State) or (issubclass(kind, Character) and is_player(kind))


def run_scripts(world: World) -> None:
    """Run the scripts that are due on this tick. A second call finds none."""
    if engine_of(world).store.nonempty(Task):
        scheduler_of(world).run()


def _empty(table: Table[Any], kept: set[int]) -> None:
    """Remove a table's entities, but for those with the ids `kept`. A State goes back to its defaults."""
    if issubclass(table.kind, State):
        table.reset()
    elif not kept or kept.isdisjoint(table.peek_ids().tolist()):
        table.clear()
    else:
        for entity in table.handles():
            if entity.id not in kept:
                table.remove(entity)


def spawn_level_entities(world: World, players: Mapping[tuple[type, int], Character] = {}) -> None:
    """Spawn what the level places, and start its mechanisms.

    `players` are those carried from the last level, by kind and seat. Each takes the place of the one that
    the level would spawn for that kind and seat.
    """
    for placement in engine_of(world).level_data.placements:
        placed: Any = spawn_placed(world, placement)
        if players and (player := players.get((placement.kind, getattr(placed, "seat", -1)))):
            player.teleport(placed.pos, yaw=placed.yaw)
            world.despawn(placed)
    engine_of(world).store.close_gaps()
    begin_mechanisms(world)


def spawn_placed(world: World, placement: Placement) -> Entity:
    defaults = engine_of(world).store.defaults
    if defaults is not None and defaults.lenient_values:
        with leniently():  # which drops the alpha of a tint
            return world.spawn(placement.kind, **placement.fields)
    return world.spawn(placement.kind, **placement.fields)


@runs_game_code
def _run_game_code(store: Store, function: Callable[[*Arguments], None], *arguments: *Arguments) -> None:
    """Call a game's function under its version of the rules, and then check what it did to columns."""
    store.stale.clear()
    token = LENIENT.set(store.defaults is not None and store.defaults.lenient_values)
    try:
        function(*arguments)
    finally:
        LENIENT.reset(token)
    if store.stale or store.unchecked:
        store.check_columns()


def _bake_navigation(world: World) -> None:
    """Build a navigator for each kind of actor that thinks, while the level loads and not during play."""
    engine = engine_of(world)
    for table in engine.store.nonempty(Actor):
        if table.kind.think is not Actor.think:
            engine.physics.navigator(table.kind)


def _run_seat_handler(handler: SeatHandler | None, world: World, seat: int) -> None:
    """Call `on_join` or `on_leave`, if the game has it, and note which way its new entities face."""
    engine = engine_of(world)
    store = engine.store
    output = engine.output
    output.rewind_to = output.next_level = None
    if handler:
        spawned = {table: table.spawned for table in store.family(Entity)}
        _run_game_code(store, handler, world, seat)
        for table in store.nonempty(Entity):
            new = min(table.spawned - spawned.get(table, 0), table.count)
            for entity in table.handles(np.arange(table.count - new, table.count)):
                note_arrival(entity)
    if output.rewind_to is not None or output.next_level is not None:
        call = "w.go_to" if output.rewind_to is None else "w.rewind"
        raise GameError(f"{call}: only a system can do that, not on_join or on_leave")
    store.close_gaps()
