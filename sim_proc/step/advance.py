"""The only ways in which a world changes: it begins, seats come and go, and a tick passes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from protocol.errors import GameError
from sim_proc.step.inputs import Layout
from sim_proc.step.stage import Stage
from sim_proc.step.world import World
from sim_proc.store.store import Store, Words

System = Callable[[World], None]
SeatHandler = Callable[[World, int], None]


@dataclass(frozen=True, slots=True)
class Rules:
    layout: Layout
    systems: Sequence[System]
    on_join: SeatHandler | None
    on_leave: SeatHandler | None
    tick_rate: int

    def begin(self, stage: Stage, seed: int) -> World:
        world = World(Store(seed, self.tick_rate), stage, self.layout)
        for placement in stage.placements:
            world.spawn(placement.kind, **placement.fields)
        return world

    def join(self, world: World, seat: int) -> None:
        world._store.seats = dict(sorted({**world._store.seats, seat: self.layout.neutral}.items()))
        _run(self.on_join, world, seat)

    def leave(self, world: World, seat: int) -> None:
        del world._store.seats[seat]
        _run(self.on_leave, world, seat)

    def step(self, world: World, inputs: Mapping[int, Words]) -> None:
        """Run one tick. `inputs` has an entry for every seat that is taken."""
        store = world._store
        for seat, before in store.seats.items():
            store.seats[seat] = self.layout.with_edges(inputs[seat], before)
        world._held.clear()
        world._rewind_to = None
        for system in self.systems:
            system(world)
        store.close_gaps()
        world._physics.move_characters()
        store.tick += 1


def _run(handler: SeatHandler | None, world: World, seat: int) -> None:
    world._rewind_to = None
    if handler:
        handler(world, seat)
    if world._rewind_to is not None:
        raise GameError("w.rewind: only a system can rewind, not on_join or on_leave")
    world._store.close_gaps()
