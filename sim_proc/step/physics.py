"""Hands the store's columns to the collision kernels, and owns the scratch space that they need."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from protocol.kernels.decorators import Flags, Ints
from protocol.values.vectors import ZERO, Vec3
from sim_proc.collision.bodies import NO_PIECE
from sim_proc.collision.box_tree import BoxIndex
from sim_proc.collision.casts import LEVEL, SHAPE, Hits, Probe, cast, cast_one, overlap
from sim_proc.collision.controller import CharacterColumns, Tuning, move_characters
from sim_proc.collision.nearby import CACHED_SOLIDS, GRID_SIDE, HOLDER, NOBODY, Bodies, fill_grid
from sim_proc.collision.trace import LAYERS, Solids
from sim_proc.collision.tree import MAX_DEPTH
from sim_proc.collision.vectors import Triple
from sim_proc.collision.walls import MAX_SPANS, Walls, count_walls
from sim_proc.maths.elementary import cos
from sim_proc.maths.functions import Array
from sim_proc.navigation.baking import AgentShape
from sim_proc.navigation.floors import AT_LEDGE, BETWEEN_WALLS
from sim_proc.navigation.navigator import Navigator
from sim_proc.navigation.steering import (
    HEADING_WIDTH,
    REPLAN_TIME,
    SteeringColumns,
    find_due,
    find_headings,
    steer,
)
from sim_proc.step.bodies.shaped import Shaped
from sim_proc.step.body import BodyDefaults, crouched_height
from sim_proc.step.characters import Character
from sim_proc.step.components import Attachment
from sim_proc.step.crowd import CONTROLLER_COLUMNS, STEERING_COLUMNS, Crowd
from sim_proc.step.dynamic_colliders import DynamicColliders, refuse_bad_row
from sim_proc.step.holders import root_ids
from sim_proc.step.layers import CLIP_LAYER
from sim_proc.step.level_data import LevelData
from sim_proc.step.movers import Mover
from sim_proc.step.query_masks import QueryMasks
from sim_proc.step.riding import CarrierPose, Riders, note_carriers
from sim_proc.step.scene.following import EntityRows
from sim_proc.store.store import Store
from sim_proc.store.table import Table

if TYPE_CHECKING:
    from sim_proc.step.shape_colliders import ShapeColliders

SLOPE_ALLOWANCE = 1e-9  # a ramp of exactly the steepest slope is walkable


class Physics:
    """Moves one level's characters, and answers queries about its solids.

    It keeps only caches and scratch space, so making it anew changes no result.
    """

    def __init__(self, store: Store, level: LevelData, defaults: BodyDefaults) -> None:
        self._defaults = defaults
        self.level_data = level
        self.colliders = DynamicColliders(store, level, defaults.movers_as_drawn)
        self.query_masks = QueryMasks(store, level.layers)
        self._shapes: ShapeColliders | None = None
        self.navigators: dict[AgentShape, Navigator] = {}
        self._store = store
        self._tunings: dict[type[Character], Tuning] = {}
        self._face_materials: dict[tuple[int, Triple], str] = {}  # of the level's faces that have been hit
        self._cells = np.empty(GRID_SIDE * GRID_SIDE, np.int32)
        self._cell_bytes = self._cells.view(np.int8)  # NOBODY is -1 in any width, and bytes fill fastest
        self._stack = np.empty(MAX_DEPTH, np.int64), np.empty(MAX_DEPTH)
        self._spans = np.empty((MAX_SPANS, 2))
        self._crowd: Crowd | None = None  # these two are as the last tick had them
        self._bodies: Bodies | None = None
        self._reserve(16)
        self.path_indexes = BoxIndex(), BoxIndex()  # for sensors: over the players, and over all characters

    @property
    def shapes(self) -> "ShapeColliders | None":
        """The parts of the `Shaped` entities, or None while the world has never had one."""
        if not self._store.family(Shaped):
            return None
        if self._shapes is None:
            from sim_proc.step.shape_colliders import ShapeColliders  # most games never need its kernels

            self._shapes = ShapeColliders(self._store, self.level_data.layers)
        return self._shapes

    def move_characters(self) -> None:
        """Steer the characters that navigate, and then move every character by one tick."""
        if not (tables := self._store.nonempty(Character)):
            return
        colliders = self.colliders
        colliders.update_movers()
        shapes = self.shapes
        may_turn = bool(colliders.turned or shapes or self._store.nonempty(CarrierPose))
        first = self._carry_and_lay_shapes(tables) if may_turn else colliders.pieces
        end = colliders.lay_characters(tables, first)
        crowd = self._crowd
        if crowd is None or not crowd.fits(tables, first):
            crowd = self._crowd = Crowd(tables, first, self._tuning)
            self._bodies = None
        bodies = self._bodies_in_grid(crowd, end)
        blockers = self._exempt_attached(crowd)
        if shapes:
            self._note_holders(first, end)
        self._steer(crowd, bodies)
        level = self.level_data.solids
        for table, row, columns, tuning, _, _ in crowd.kinds:
            bad_row = move_characters.current(level, bodies, blockers, self._near, row, columns, tuning)
            if bad_row != NOBODY:
                refuse_bad_row(table, "velocity or wish", bad_row)
        if may_turn:
            note_carriers(self._store, tables, colliders)

    def navigator(self, kind: type[Character]) -> Navigator:
        """Return the navigator for a kind's body, set to avoid doors, movers and shapes where they stand."""
        tuning = self._tuning(kind)
        bit = self.level_data.layers.bit
        shape = AgentShape(
            tuning.width,
            tuning.height,
            tuning.step_height,
            tuning.min_ground_y,
            kind.body.max_drop,
            tuning.blockers,
        )
        if shape not in self.navigators:
            self.navigators[shape] = Navigator(self.level_data.floors(shape), shape)
        movers = (table for table in self._store.nonempty(Mover) if bit(table.kind.layer) & tuning.blockers)
        obstacles = [self.colliders.drawn.obstacles_of(table) for table in movers]
        if shapes := self.shapes:
            obstacles += shapes.obstacles(tuning.blockers)
        self.navigators[shape].avoid(obstacles)
        return self.navigators[shape]

    def mask(self, layers: Iterable[str] | None) -> int:
        """Return the mask of these layers. None means all but the unseen walls that block only characters."""
        return (
            ~self.level_data.layers.bit(CLIP_LAYER) if layers is None else self.level_data.layers.mask(layers)
        )

    def scenery(self) -> int:
        """Return the mask of the layers that hide things: those of neither characters nor unseen walls."""
        return self.mask(None) & ~self.mask(table.kind.layer for table in self._store.family(Character))

    def cast(
        self,
        origins: Array,
        directions: Array,
        reach: float,
        layers: int,
        half: Vec3 = ZERO,
        ignoring: int = 0,
    ) -> Hits:
        """Cast rays, or boxes of this half size.

        They pass through the shape of the entity whose id is `ignoring`, and those that are attached with it.
        """
        count = len(origins)
        hits = Hits(
            np.empty(count), np.empty((count, 3)), np.empty(count, np.int64), np.empty(count, np.int64)
        )
        probe = Probe(*half, layers)
        cast(
            self.level_data.solids,
            self.colliders.searchable(layers, count),
            origins,
            directions,
            reach,
            probe,
            hits,
            *self._stack,
        )
        if reach > 0 and (shapes := self.shapes):
            shapes.cast(origins, directions, reach, probe, hits, ignoring)
        return hits

    def cast_one(
        self, origin: Vec3, direction: Triple, reach: float, layers: int, half: Vec3 = ZERO, ignoring: int = 0
    ) -> tuple[float, Triple, int, int]:
        """Do what `cast` does for one ray or box, and return its row: distance, normal, body and leaf."""
        if self._store.family(Shaped):
            hits = self.cast(
                np.array([origin], float), np.array([direction], float), reach, layers, half, ignoring
            )
            x, y, z = hits.normals[0].tolist()
            return hits.distances.item(), (x, y, z), hits.bodies.item(), hits.leaves.item()
        bodies = self.colliders.searchable(layers, 1)
        stack, entries = self._stack
        return cast_one.current(
            self.level_data.solids, bodies, origin, direction, reach, half, layers, stack, entries
        )

    def owner_of(self, body: int, leaf: int) -> int:
        """Return the id of the entity that the last cast met, or 0, given one row of its hits."""
        if body == LEVEL:
            return 0
        return leaf if body == SHAPE else self.colliders.owners.item(body)

    def material_of(self, body: int, leaf: int, normal: Triple) -> str:
        """Return the name of the material that the last cast met, given one row of its hits."""
        if body == LEVEL and (known := self._face_materials.get((leaf, normal))) is not None:
            return known
        materials, leaf_sources, piece_sources = self.level_data.surfaces
        if body == LEVEL:
            name = self._face_materials[leaf, normal] = materials.name_at(leaf_sources.item(leaf), normal)
            return name
        piece = NO_PIECE if body == SHAPE else self.colliders.piece_at(body)
        return "" if piece == NO_PIECE else materials.name_at(piece_sources.item(piece), normal)

    def overlap(self, centers: Array, layers: int, half: Vec3) -> Flags:
        """Return whether a box of this half size is in a solid, for each centre."""
        overlapping = np.empty(len(centers), bool)
        probe = Probe(*half, layers)
        overlap(
            self.level_data.solids,
            self.colliders.searchable(layers, len(centers)),
            centers,
            probe,
            overlapping,
        )
        if shapes := self.shapes:
            shapes.overlap(centers, probe, overlapping)
        return overlapping

    def count_walls(
        self, source: Vec3, ear: Vec3, layers: Iterable[str], rays: int, spread: float
    ) -> list[int]:
        """Return how many walls on these layers each ray of a fan crosses, between a source and an ear."""
        mask = self.mask(layers)
        counts = np.empty(rays, np.int64)
        level = Walls(self.level_data.solids, mask)
        bodies = Walls(self.colliders.on(mask), mask)
        ends = np.zeros((2 + rays, 3))
        ends[:2] = source, ear
        count_walls(level, bodies, ends, spread, self._spans, counts)
        if shapes := self.shapes:
            shapes.count_walls(ends, mask, counts)
        walls: list[int] = counts.tolist()
        return walls

    def _carry_and_lay_shapes(self, tables: list[Table[Character]]) -> int:
        """Work out the riders' carries, and lay out the shapes near to characters. Return the pieces' end."""
        riders = [Riders(table, self.colliders) for table in tables]
        end = self.colliders.pieces
        if shapes := self.shapes:
            kinds = [
                (
                    CharacterColumns._make(table.columns(CONTROLLER_COLUMNS)),
                    each.carries,
                    self._tuning(table.kind),
                )
                for table, each in zip(tables, riders, strict=True)
            ]
            end = shapes.lay_blockers(kinds, self.colliders)
        for each in riders:
            each.hand_over(self.colliders, end)
        return end

    def _note_holders(self, first: int, end: int) -> None:
        """Record which of the characters in this range holds each piece of a `Shaped` entity."""
        owners, holders = self.colliders.owners, self.colliders.solids.links[:first, HOLDER]
        holders[:] = NOBODY
        if first and self._store.nonempty(Attachment):
            roots = root_ids(self._store, owners[:first])
            order = first + owners[first:end].argsort()
            bodies = order[owners[order[:-1]].searchsorted(roots)]
            is_held = (owners[bodies] == roots) & EntityRows(self._store, owners[:first], Shaped).found
            holders[is_held] = bodies[is_held]

    def _bodies_in_grid(self, crowd: Crowd, end: int) -> Bodies:
        """Return the solids that are laid out up to row `end`, with the characters entered in the grid."""
        laid = self.colliders.solids
        tree = self.colliders.index_pieces(crowd.first, end - crowd.first)
        if end > len(self._next) or laid.planes is not self._near.planes:
            self._reserve(2 * end)
        bodies = self._bodies
        if bodies is None or bodies.boxes is not laid.boxes or bodies.tree is not tree:
            ids = self.colliders.owners[: crowd.first]
            bodies = self._bodies = Bodies(
                laid.boxes, laid.links, ids, tree, self._cells, self._next, *self._known, crowd.cell_size
            )
        self._cell_bytes.fill(NOBODY)
        fill_grid.current(bodies, end)
        return bodies

    def _exempt_attached(self, crowd: Crowd) -> Ints:
        """Let attached characters neither block nor be blocked. Return the layers that block each solid."""
        blockers = crowd.blockers
        for attachments in self._store.nonempty(Attachment):
            rows = slice(crowd.first, len(blockers))
            is_attached = np.isin(self.colliders.owners[rows], attachments.peek("owner"))
            self.colliders.solids.links[rows, LAYERS][is_attached] = 0
            blockers = blockers.copy()
            blockers[rows][is_attached] = 0
        return blockers

    def _steer(self, crowd: Crowd, bodies: Bodies) -> None:
        """Set the `wish` of each character that navigates."""
        navigating = []
        for kind in crowd.kinds:
            if not kind.at_rest.startswith(kind.nav_speeds):
                navigating.append((self._replan(kind.table), kind.first, kind.tuning))
        if not navigating:
            return
        headings = np.zeros((len(crowd.blockers), HEADING_WIDTH))
        for columns, first, _ in navigating:
            find_headings(columns, headings, first)
        for columns, first, tuning in navigating:
            steer(columns, bodies, headings, first, tuning, self._store.tick)

    def _replan(self, table: Table[Character]) -> SteeringColumns:
        """Give a new waypoint to each character that is due one, and return the table's steering columns."""
        columns = SteeringColumns(table.ids(), *table.columns(STEERING_COLUMNS))
        period = max(1, round(REPLAN_TIME * self._store.tick_rate))
        if count := find_due(columns, self._store.tick, period, self._due):
            rows = self._due[:count]
            places, approaches = self.navigator(table.kind).waypoints(
                columns.pos[rows], columns.planned[rows]
            )
            if not self._tuning(table.kind).steps_aside:
                approaches[approaches == BETWEEN_WALLS] = AT_LEDGE
            columns.waypoint[rows] = places
            columns.approach[rows] = approaches
        return columns

    def _tuning(self, kind: type[Character]) -> Tuning:
        """Return a kind's body in the form that the kernels take, with every default filled in."""
        if kind not in self._tunings:
            body = kind.body
            derived = {
                "dt": 1 / self._store.tick_rate,
                "crouch_height": crouched_height(body),
                "step_height": self.level_data.step_height if body.step_height is None else body.step_height,
                "min_ground_y": cos(body.max_slope) - SLOPE_ALLOWANCE,
                "blockers": ~self.mask(body.passes),
                **self._defaults.for_body(body),
            }
            self._tunings[kind] = Tuning._make(
                derived[name] if name in derived else getattr(body, name) for name in Tuning._fields
            )
        return self._tunings[kind]

    def _reserve(self, bodies: int) -> None:
        """Make scratch space for this many moving solids."""
        self._bodies = None
        self._next, self._due = np.empty((2, bodies), np.int64)
        self._known = np.full((bodies, CACHED_SOLIDS), NOBODY, np.int64), np.zeros((bodies, 6))
        everything = bodies + len(self.level_data.solids.boxes)
        self._near = Solids(
            np.empty((everything, 6)), np.empty((everything, 3), np.int64), self.colliders.solids.planes
        )
