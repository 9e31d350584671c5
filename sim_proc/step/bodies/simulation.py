"""Moves one level's rigid bodies by one tick. `BodySimulation.step` lists the stages."""

from math import ceil

import numpy as np

from protocol.host.errors import GameError
from protocol.kernels.decorators import IntRows, Ints
from sim_proc.dynamics import (
    broad_phase,
    conditioning,
    contact_layout,
    contact_masses,
    contact_results,
    contact_setup,
    footings,
    islands,
    narrow_phase,
    overlaps,
    seams,
    storing,
    substeps,
)
from sim_proc.dynamics import manifolds as manifold_layout
from sim_proc.dynamics.geometry.clipping import SCRATCH_SHAPE
from sim_proc.dynamics.joint_solver import soft_step
from sim_proc.dynamics.manifolds import ID_A, ID_B, PARTS, VALUES_WIDTH, Remembered, new_manifolds
from sim_proc.step.bodies.joint_tables import JointTables
from sim_proc.step.bodies.level_geometry import geometry_of
from sim_proc.step.bodies.settings import Physics
from sim_proc.step.bodies.slot_tables import SlotTables
from sim_proc.step.bodies.stored import Departure, DormantManifold, Manifold, replace_rows
from sim_proc.step.characters import Character
from sim_proc.step.level_data import LevelData
from sim_proc.step.liquids.floating import float_bodies, wake_in_changed_liquids
from sim_proc.store.store import Store
from sim_proc.store.table import MAX_ROWS

MAX_PAIRS = MAX_ROWS  # of parts that touch, or nearly
CONTACT_HERTZ = 0.25  # for each substep in a second; a stiffer spring could not be followed
CONTACT_DAMPING = 5.0
JOINT_CORRECTION = 0.2  # of a joint's error, in each substep
_NO_DEPARTURES = np.empty((0, 6))


class BodySimulation:
    """It keeps only caches and scratch space, so making it anew changes no result."""

    def __init__(self, store: Store, level: LevelData, settings: Physics) -> None:
        self.level_data = level
        self._store = store
        self._dt = 1 / store.tick_rate
        self._gravity = settings.gravity
        count = ceil(settings.substeps * 60 / store.tick_rate)
        h = self._dt / count
        self._tuning = substeps.Tuning(
            count, h, soft_step(CONTACT_HERTZ / h, CONTACT_DAMPING, h), JOINT_CORRECTION / h
        )
        geometry = geometry_of(level)
        self._level = geometry.solids
        self._tables = SlotTables(store, level, geometry, settings.gravity)
        self._joints = JointTables()
        self._scratch = np.empty(SCRATCH_SHAPE)
        self._colors = np.empty(contact_layout.COLORS + 1, np.int64)
        self._blocks = contact_layout.new_blocks(0)
        self._is_overlapping = False  # whether any bodies are deep in others on this tick
        self._phase = broad_phase.new_broad_phase(1)
        self._moving = np.empty(1, np.int64)
        self._reserve_manifolds(16)

    def step(self) -> None:
        tables = self._tables
        slots = tables.slots
        tables.lay_out()
        if tables.slots is not slots:
            self._reserve_slots()
            slots = tables.slots
        wake_in_changed_liquids(self._store)
        pair_count = self._find_pairs_and_wake()
        pair_count, moving_count, awake = islands.list_moving(
            slots, tables.count, self._phase, pair_count, self._moving
        )
        moving, pairs = self._moving[:moving_count], self._phase.pairs[:pair_count]
        kept, sleepers = self._kept[:0], 0
        if awake:
            float_bodies(self._store, slots, tables.library.polytopes, moving, self._gravity)
            kept = self._collide(moving, pairs)
            self._solve(moving, kept)
            sleepers = islands.find_sleepers(
                slots, moving, pairs, self._joints.joints.links, self._phase.items, self._dt
            )
        remembered = Remembered(self._remembered.keys[: len(kept)], self._remembered.values[: len(kept)])
        tables.store(remembered)
        replace_rows(self._store.table(Manifold), *remembered)
        if sleepers:
            self._sort_out_manifolds()

    def _find_pairs_and_wake(self) -> int:
        """Load the slots and find their pairs, again while that wakes more. Return the pairs' number."""
        tables, joints = self._tables, self._joints
        departures = self._take_departures()
        tables.load()
        joints.link(self._store, tables.slots, tables.count)
        while True:
            joints.widen_margins(tables.slots, self._dt)
            while (needed := broad_phase.update_candidates(tables.slots, tables.count, self._phase)) >= len(
                self._phase.pairs
            ):
                self._check_pair_count(needed // 4)
                candidates, pairs = np.empty((2, 2 * needed, 2), np.int64)
                self._phase = self._phase._replace(candidates=candidates, pairs=pairs)
                self._phase.found[0] = len(pairs)  # so that they are found anew
            count = broad_phase.select_pairs(tables.slots, tables.count, self._phase, joints.exempt)
            woken, risen = islands.wake_islands(
                tables.slots, tables.count, self._phase, count, joints.joints.links, tables.last, departures
            )
            if not woken:
                if risen or len(departures):
                    self._sort_out_manifolds()
                return count
            tables.note_woken()
            tables.load()

    def _take_departures(self) -> np.ndarray:
        for table in self._store.nonempty(Departure):
            boxes = np.hstack(table.columns(("low", "high")))
            table.reset()
            return boxes
        return _NO_DEPARTURES

    def _collide(self, moving: Ints, pairs: IntRows) -> Ints:
        """Find the manifolds, and return the rows of those that have points."""
        shared = self._tables.slots, self._tables.library.polytopes, self._level
        while (count := narrow_phase.list_part_pairs(*shared, moving, pairs, self._manifolds.links)) > len(
            self._kept
        ):
            self._check_pair_count(count)
            self._reserve_manifolds(count + count // 2)
        narrow_phase.find_points(*shared, self._manifolds, count, self._scratch)
        seams.smooth_seams(*shared, self._manifolds, count, self._scratch)
        if self._store.nonempty(Character):
            footings.level_footings(shared[0], self._manifolds, count)
        self._is_overlapping = overlaps.note_overlaps(shared[0], moving, self._manifolds, count, self._dt)
        if self._is_overlapping:
            overlaps.disperse_crowds(shared[0], moving, self._manifolds, count, self._dt)
        earlier = self._store.table(Manifold).column("keys")
        kept = manifold_layout.match_manifolds(
            shared[0], self._manifolds, count, earlier, self._remembered.keys, self._kept
        )
        return self._kept[:kept]

    def _solve(self, moving: Ints, kept: Ints) -> None:
        slots, manifolds = self._tables.slots, self._manifolds
        earlier = self._store.table(Manifold).column("values")
        conditioning.steady_squeezed(slots, moving, manifolds.links, kept, earlier, self._phase.items)
        if len(self._joints.joints.links):
            self._joints.load(slots, self._dt)
            conditioning.steady_tensed(slots, self._joints.joints, self._tuning.h)
        blocks = contact_layout.assign_lanes(
            slots, moving, manifolds.links, kept, self._phase.items, self._colors
        )
        if blocks > len(self._blocks.values):
            self._check_pair_count(blocks * contact_layout.LANES // 2)
            self._blocks = contact_layout.new_blocks(blocks + blocks // 4)
        contact_setup.prepare_contacts(slots, manifolds, kept, earlier, self._blocks)
        contact_masses.find_masses(self._blocks, blocks, self._tuning.contacts.compliance)
        substeps.run_substeps(slots, moving, self._blocks, blocks, self._joints.joints, self._tuning)
        contact_results.finish_contacts(slots, manifolds, kept, self._blocks, self._remembered)
        if self._is_overlapping:
            overlaps.calm_overlapping(slots, moving, self._dt)
        storing.stop_at_walls(slots, self._tables.library.polytopes, self.level_data.solids, moving)
        self._joints.store(slots, self._dt)

    def _sort_out_manifolds(self) -> None:
        """Make the manifolds of sleeping bodies dormant, and all others active."""
        active, dormant = self._store.table(Manifold), self._store.table(DormantManifold)
        keys, values = (
            np.concatenate((active.column(name), dormant.column(name))) for name in ("keys", "values")
        )
        sleeps = np.isin(keys[:, :PARTS], self._tables.sleeping_ids()).any(axis=1)
        rows = np.flatnonzero(~sleeps)
        rows = rows[np.lexsort((keys[rows, PARTS], keys[rows, ID_B], keys[rows, ID_A]))]
        replace_rows(active, keys[rows], values[rows])
        replace_rows(dormant, keys[sleeps], values[sleeps])

    def _check_pair_count(self, count: int) -> None:
        if count > MAX_PAIRS:
            raise GameError(
                f"too many bodies overlap one another on tick {self._store.tick}: the limit is {MAX_PAIRS:,} "
                "contacts, and fewer if hundreds meet in one place; spawn them apart"
            )

    def _reserve_slots(self) -> None:
        count = len(self._tables.slots.ids)
        self._phase = broad_phase.new_broad_phase(count)
        self._moving = np.empty(count, np.int64)

    def _reserve_manifolds(self, count: int) -> None:
        self._manifolds = new_manifolds(count)
        self._remembered = Remembered(np.empty((count, 4), np.int64), np.empty((count, VALUES_WIDTH)))
        self._kept = np.empty(count, np.int64)
