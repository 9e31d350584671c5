"""The only ways in which a world changes: it begins, seats come and go, and a tick passes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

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
        if self.on_join:
            self.on_join(world, seat)
        world._store.close_gaps()

    def leave(self, world: World, seat: int) -> None:
        del world._store.seats[seat]
        if self.on_leave:
            self.on_leave(world, seat)
        world._store.close_gaps()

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
