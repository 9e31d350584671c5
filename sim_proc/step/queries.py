"""The questions about space that a world answers: rays, sweeps, overlaps, nearness, sight and paths."""

from dataclasses import dataclass, field, fields
from math import inf, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from protocol.values import checks
from protocol.values.vectors import ZERO, Vec3
from sim_proc.collision.bodies import find_near
from sim_proc.collision.casts import LEVEL, SHAPE
from sim_proc.maths.elementary import cos
from sim_proc.maths.functions import Array, facing, length
from sim_proc.navigation.navigator import Navigator
from sim_proc.step.actors import Actor
from sim_proc.step.bodies.shaped import Shaped
from sim_proc.step.body import crouched_height
from sim_proc.step.characters import Character
from sim_proc.step.engine_state import EngineState
from sim_proc.step.entities import Entity
from sim_proc.step.level_data import Bounds
from sim_proc.step.movers import Mover, Sized
from sim_proc.step.physics import Physics
from sim_proc.step.query_masks import LayerNames
from sim_proc.step.rows import E, checked_kind
from sim_proc.step.scene.oriented import parent_of
from sim_proc.store.store import Store
from sim_proc.store.table import Table

REACH = 1000.0


class _CastNames(NamedTuple):
    """What the errors of a single cast call its arguments."""

    origin: str
    direction: str
    reach: str


_RAY = _CastNames("ray: origin", "ray: direction", "ray: reach")
_SWEEP = _CastNames("sweep: origin", "sweep: direction", "sweep: reach")


@dataclass(frozen=True, slots=True)
class Hit:
    """Where a ray or a swept box first meets a solid.

    `distance` is in metres. `point` is on the surface for a ray, and where the centre stops for a box.
    `normal` points out of the surface. `entity` is the mover, character or `Shaped` entity that was hit, or
    None for the level. `material` is the name of the surface's material, or "" if it has none.
    """

    distance: float
    point: Vec3  # for a box, where its centre stops
    normal: Vec3
    entity: Entity | None  # None for the level
    material: str = field(default="", compare=False)  # the others say which surface it is


# A frozen class's own constructor takes longer than a ray does, so `_cast` fills the slots directly.
_set_distance, _set_point, _set_normal, _set_entity, _set_material = (
    vars(Hit)[each.name].__set__ for each in fields(Hit)
)
_new_object = object.__new__
_new_tuple = tuple.__new__


class Queries:
    """The methods of a world that ask about space. `ReadWorld` inherits them."""

    __slots__ = ()
    _engine: EngineState
    _store: Store

    def ray(
        self, origin: Vec3, direction: Vec3, reach: float = REACH, *, layers: LayerNames = None
    ) -> Hit | None:
        """Return the first solid on a ray within `reach` metres (1,000), or None.

        A solid that the ray starts in is ignored. `layers` names the layer or layers to test, which by
        default are all but "clip".
        """
        return self._cast(_RAY, origin, ZERO, direction, reach, layers)

    def rays(
        self, origins: ArrayLike, directions: ArrayLike, reach: float = REACH, *, layers: LayerNames = None
    ) -> Array:
        """Cast a ray for each row, and return the distances in metres, with infinity for a miss.

        One origin or direction may serve all rows. `reach` and `layers` are as for `ray`.
        """
        return self._casts("rays", origins, ZERO, directions, reach, layers)

    def sweep(
        self, center: Vec3, size: Vec3, direction: Vec3, reach: float = REACH, *, layers: LayerNames = None
    ) -> Hit | None:
        """Move a box of `size` metres along a direction, and return the first solid that it meets, or None.

        `reach` and `layers` are as for `ray`.
        """
        return self._cast(_SWEEP, center, _half(size, "sweep"), direction, reach, layers)

    def sweeps(
        self,
        centers: ArrayLike,
        size: Vec3,
        directions: ArrayLike,
        reach: float = REACH,
        *,
        layers: LayerNames = None,
    ) -> Array:
        """Sweep a box for each row, and return the distances in metres, with infinity for a miss."""
        return self._casts("sweeps", centers, _half(size, "sweeps"), directions, reach, layers)

    def overlap(self, center: Vec3, size: Vec3, *, layers: LayerNames = None) -> bool:
        """Return whether a box of `size` metres is in any solid. `layers` is as for `ray`."""
        return bool(self.overlaps(checks.vector(center, "overlap: center"), size, layers=layers)[0])

    def overlaps(self, centers: ArrayLike, size: Vec3, *, layers: LayerNames = None) -> NDArray[np.bool_]:
        """Return for each row of `centers` whether a box of `size` metres there is in any solid."""
        (rows,) = _rows("overlaps", centers)
        return self._engine.physics.overlap(rows, self._mask(layers), _half(size, "overlaps"))

    def near(self, kind: type[E], point: Vec3, radius: float) -> list[E]:
        """Return the entities of a kind whose `pos` is within `radius` metres, in the order of `all`."""
        found: list[E] = []
        x, y, z = point
        for table in self._tables(kind):
            places = np.empty(table.count, np.int64)
            if count := find_near(table.peek("pos"), float(x), float(y), float(z), float(radius), places):
                found += table.handles(places[:count])
        return found

    def nearest(self, kind: type[E], point: Vec3) -> E | None:
        """Return the entity of a kind whose `pos` is nearest to a point, or None if there is none."""
        best = None
        shortest = inf
        for table in self._tables(kind):
            distances = length(table.peek("pos") - point)
            place = distances.argmin()
            if distances[place] < shortest:
                best = table.handles(np.array([place]))[0]
                shortest = distances[place]
        return best

    def inside(self, kind: type[E], zone: str) -> list[E]:
        """Return the entities of a kind that are in the level's zone of this name.

        A character, a mover or a mechanism counts if its box touches the zone, and a `Shaped` entity if its
        shape is partly in it. Any other entity counts if its `pos` is in the zone.
        """
        zones = self._engine.level_data.zones
        if zone not in zones:
            raise LookupError(f"the level has no zone {zone!r}; it has {sorted(zones)}")
        return self._within(kind, zones[zone])

    def touching(self, kind: type[E], center: Vec3, size: Vec3) -> list[E]:
        """Return the entities of a kind that are in a box of `size` metres, by the same test as `inside`."""
        center = checks.vector(center, "touching: center")
        half = _half(size, "touching")
        return self._within(kind, [(center - half, center + half)])

    def sees(self, actor: Actor, target: Entity | Vec3) -> bool:
        """Return whether an actor sees a point or an entity's centre, past walls, movers and shapes."""
        eyes = checks.instance(actor, "sees", Actor).eyes
        point = target.center if isinstance(target, Entity) else checks.vector(target, "sees: target")
        way = point - eyes
        distance = way.length
        if distance > actor.senses.sight:
            return False
        horizontal = way.replace(y=0.0)  # or it would miss what stands at its feet
        if facing(actor.yaw).dot(horizontal) < cos(actor.senses.half_angle) * horizontal.length:
            return False
        if distance == 0:
            return True
        physics = self._engine.physics
        reached, _, body, leaf = physics.cast_one(eyes, way, distance, physics.scenery(), ignoring=actor.id)
        met = physics.owner_of(body, leaf)
        is_held = body == SHAPE and isinstance(target, Entity) and self._hangs_from(met, target)
        if is_held or (isinstance(target, Entity) and met == target.id):
            return True
        return bool(reached > distance - 1e-6)

    def path(self, kind: type[Character], start: Vec3, goal: Vec3) -> list[Vec3] | None:
        """Return the corners of the way that a kind of character would take, or None if there is none."""
        return self._navigator(kind).path(
            checks.vector(start, "path: start"), checks.vector(goal, "path: goal")
        )

    def flow(self, kind: type[Character], places: ArrayLike, goal: Vec3) -> Array:
        """Return for each row of `places` the horizontal direction in which the way to `goal` leads."""
        starts, goals = _rows("flow", places, checks.vector(goal, "flow: goal"))
        waypoints, _ = self._navigator(kind).waypoints(starts, goals)
        ways = (waypoints - starts) * (1, 0, 1)
        directions: Array = ways / np.maximum(length(ways), 1e-9)[:, None]
        return directions

    def _hangs_from(self, id_: int, holder: Entity) -> bool:
        """Return whether the entity with this id is attached to another, directly or not."""
        parent = parent_of(self._store.find(id_))
        return parent is not None and (parent is holder or self._hangs_from(parent.id, holder))

    def _tables(self, kind: type[E]) -> list[Table[E]]:
        return self._store.nonempty(checked_kind(kind, Entity))

    def _within(self, kind: type[E], spaces: list[Bounds]) -> list[E]:
        found: list[E] = []
        physics = self._engine.physics
        for table in self._tables(kind):
            has_shape = issubclass(table.kind, Shaped) and not issubclass(table.kind, Character | Mover)
            if has_shape and (shapes := physics.shapes):
                boxes = np.array(spaces, float).reshape(-1, 6)
                pairs = shapes.parts_of(table).in_boxes(boxes, np.ones(table.count, bool))
                found += table.handles(np.unique(pairs[:, 1]))
                continue
            low, high = _corners(table, physics)
            touching = [((low <= top) & (high >= bottom)).all(axis=1) for bottom, top in spaces]
            found += table.handles(np.flatnonzero(np.any(touching, axis=0)))
        return found

    def _navigator(self, kind: type[Character]) -> Navigator:
        return self._engine.physics.navigator(checked_kind(kind, Character))

    def _mask(self, layers: LayerNames) -> int:
        return self._engine.physics.query_masks.of(layers)

    def _cast(
        self, names: _CastNames, origin: Vec3, half: Vec3, direction: Vec3, reach: float, layers: LayerNames
    ) -> Hit | None:
        """Cast one ray or box. Games do this in their inner loops, so the vectors are worked on by parts."""
        start = checks.vector(origin, names.origin)
        direction = checks.vector(direction, names.direction)
        reach = checks.number(reach, names.reach, 0.0)
        x, y, z = direction.x, direction.y, direction.z
        size = sqrt(x * x + y * y + z * z)
        if size == 0.0:
            if reach == 0:
                return None
            raise ValueError(
                f"{names.direction}: cannot be zero, unless the reach is 0 too; ask `if direction:` first"
            )
        x, y, z = way = x / size, y / size, z / size
        physics = self._engine.physics
        distance, normal, body, leaf = physics.cast_one(
            start, way, reach, physics.query_masks.of(layers), half
        )
        if distance == inf:
            return None
        point = start.x + x * distance, start.y + y * distance, start.z + z * distance
        hit = _new_object(Hit)
        _set_distance(hit, distance)
        _set_point(hit, _new_tuple(Vec3, point))
        _set_normal(hit, _new_tuple(Vec3, normal))
        _set_entity(hit, None if body == LEVEL else self._store.find(physics.owner_of(body, leaf)))
        _set_material(hit, physics.material_of(body, leaf, normal))
        return hit

    def _casts(
        self,
        call: str,
        origins: ArrayLike,
        half: Vec3,
        directions: ArrayLike,
        reach: float,
        layers: LayerNames,
    ) -> Array:
        starts, ways = _rows(call, origins, directions)
        reach = checks.number(reach, f"{call}: reach", 0)
        if reach == 0 and not (aimed := length(ways) != 0).all():
            distances = np.full(len(ways), inf)
            distances[aimed] = self._casts(call, starts[aimed], half, ways[aimed], reach, layers)
            return distances
        return self._engine.physics.cast(starts, ways, reach, self._mask(layers), half).distances


def _half(size: Vec3, call: str) -> Vec3:
    return checks.vector(size, f"{call}: size", 0) / 2


def _rows(call: str, *given: ArrayLike) -> list[Array]:
    """Return each argument as rows of three floats, repeating a single row to match the others."""
    arrays = np.broadcast_arrays(*(np.atleast_2d(each) for each in given))
    if arrays[0].shape[1:] != (3,):
        raise ValueError(f"{call}: expected rows of three numbers, got the shape {arrays[0].shape}")
    return [np.array(rows, np.float64, order="C") for rows in arrays]


def _corners(table: Table[Any], physics: Physics) -> tuple[Array, Array]:
    """Return the low and the high corner of each entity's box. An entity with no box is a point."""
    pos = table.peek("pos")
    if issubclass(table.kind, Character):
        body = table.kind.body
        half = body.width / 2
        crouching = half, crouched_height(body), half
        standing = half, body.height, half
        return pos - Vec3(half, 0, half), pos + np.where(table.peek("crouched")[:, None], crouching, standing)
    if issubclass(table.kind, Sized):
        size = physics.colliders.drawn.bounds_of(table)
        return pos - size / 2, pos + size / 2
    return pos, pos
