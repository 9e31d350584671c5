"""Turns a level's parts into what the step collides with and what the renderer draws."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64

from protocol.host.errors import BadInput
from protocol.host.long_work import may_take_long
from protocol.ipc.messages.manifest import Scenery, SceneryRange
from protocol.values.looks import Look
from protocol.values.materials import name_of
from protocol.values.vectors import ZERO, Vec3
from sim_proc.collision.bodies import Shapes
from sim_proc.collision.materials import SurfaceMaterials
from sim_proc.collision.trace import HIGH, LAYERS, Solids
from sim_proc.levels.baking.scenery import scenery_of
from sim_proc.levels.baking.solids import WORTH_CACHING, TriangleSheet, bake_solids
from sim_proc.levels.brushes import Brushes, join_brushes
from sim_proc.levels.cache import cached_arrays
from sim_proc.levels.meshes import (
    asset_near,
    chosen_by,
    grid_triangles,
    materials_by_node,
    model_at,
    triangles_by_node,
    triangles_of,
)
from sim_proc.levels.options import LevelDefaults
from sim_proc.levels.parts import (
    MAX_TRIANGLES,
    Box,
    Heightfield,
    Mesh,
    Part,
    Shaped,
    Zone,
    brush_of,
    grid_points,
    material_of,
    nodes_of,
    whole_rotation,
    zone_bounds,
)
from sim_proc.maths.functions import Array
from sim_proc.maths.quaternions import Quat
from sim_proc.navigation.baking import AgentShape, Passages, Portal, bake_floors, finest_cell, floors_of
from sim_proc.navigation.floors import Floors
from sim_proc.step.layers import Layers
from sim_proc.step.level_data import Bounds, LevelData, LevelSources, LevelSurfaces, Placement, Start
from sim_proc.step.mechanisms.mechanism import Mechanism
from sim_proc.step.mechanisms.sliders import Lift
from sim_proc.step.mechanisms.triggers import Teleport
from sim_proc.step.routes import Route
from sim_proc.store.kinds import fields_of
from sim_proc.store.stored_names import stored_name_of

GROUND_DEPTH = 4.0  # metres below a heightfield's surface that are solid
DECK = Vec3(0.0, 0.01, 0.0)  # how thick a lift is taken to be
WORTH_CACHING_FLOORS = 5000.0  # square metres


class BakedMesh(NamedTuple):
    """A model that is part of the level, or that moves with one of its shapes."""

    look: Look
    pos: Vec3
    yaw: float
    rotation: Quat | None  # None if `yaw` alone turns it
    shape: int  # the number of the shape that it moves with, or 0


@dataclass(frozen=True, slots=True)
class BakedLevel:
    """A level that is ready to play: its data for the step, and its triangles and models for the renderer."""

    level_data: LevelData
    scenery: Scenery
    meshes: list[BakedMesh]
    degenerate: list[str]  # the places of the brushes that were left out, being open, flat or too far away
    edges: Array  # (n, 2, 3), of the solid brushes that stand still
    sheets: list[TriangleSheet]


class _Form(NamedTuple):
    """A piece of geometry, and the shape that it belongs to.

    Each `Shaped` entity has a shape, numbered from 1. What stands still has the number 0.
    """

    geometry: Brushes | Mesh | Heightfield
    shape: int


def bake(
    parts: Sequence[Part], step_height: float, next_level: str, folder: Path, defaults: LevelDefaults
) -> BakedLevel:
    """Bake a level's parts. The paths of their models start at `folder`."""
    layers = Layers()
    shaped = [part for part in parts if isinstance(part, Shaped)]
    forms = _forms(parts, shaped)
    sets = [(geometry, shape) for geometry, shape in forms if isinstance(geometry, Brushes)]
    brushes = join_brushes([geometry for geometry, _ in sets])
    brush_shapes = np.array([shape for geometry, shape in sets for _ in geometry.solid], np.intp)
    # A layer gets its bit when it is first asked for, even by a brush that is not solid.
    brush_layers = np.array([layers.bit(name) for name in brushes.layers], np.int64)
    brush_layers[~np.array(brushes.solid, bool)] = 0
    sheets = list(_sheets(forms, layers, folder, defaults))

    arrays = bake_solids(brushes, brush_layers, brush_shapes, sheets)
    solids = Solids(arrays["boxes"], arrays["links"], arrays["planes"])
    shapes = Shapes(
        Solids(arrays["piece_boxes"], arrays["piece_links"], solids.planes),
        np.searchsorted(arrays["piece_shapes"], np.arange(len(shaped) + 2)),
        np.array([ZERO, *(part.home for part in shaped)], float),
    )
    runs = [run for sheet in sheets for run in sheet.materials]
    materials = SurfaceMaterials(brushes.faces, brushes.face_counts, brushes.face_materials, runs)
    surfaces = LevelSurfaces(materials, arrays["leaf_sources"], arrays["piece_sources"])
    sources = LevelSources(
        brushes.faces, brushes.face_counts, [(each.triangles, each.depth) for each in sheets]
    )
    level_data = _level_data(parts, solids, shapes, surfaces, sources, layers, step_height, next_level)
    meshes, model_ranges = _baked_meshes(forms, folder, defaults)
    degenerate = [brushes.places[brush] for brush in np.flatnonzero(~arrays["usable"])]
    scenery = scenery_of(parts, brushes, brush_shapes, arrays, model_ranges)
    return BakedLevel(level_data, scenery, meshes, degenerate, arrays["edges"], sheets)


def value_of(placement: Placement, field: str) -> Any:
    """Return the value that a placement gives a field, or else the field's default."""
    return placement.fields.get(field, fields_of(placement.kind)[field].default)


def _forms(parts: Sequence[Part], shaped: list[Shaped]) -> list[_Form]:
    forms = []
    for part in parts:
        if isinstance(part, Box):
            forms.append(_Form(brush_of(part), 0))
        elif isinstance(part, Brushes | Mesh | Heightfield):
            forms.append(_Form(part, 0))
    return forms + [_Form(part.form, number) for number, part in enumerate(shaped, 1)]


def _sheets(
    forms: list[_Form], layers: Layers, folder: Path, defaults: LevelDefaults
) -> Iterator[TriangleSheet]:
    """Yield the triangles of each heightfield and solid mesh, up to the level's limit."""

    @cache
    def by_node(name: str) -> tuple[dict[int, Array], dict[int, list[tuple[str, int]]]]:
        model = model_at(asset_near(folder, name) or folder / name, defaults)
        return triangles_by_node(model, defaults), materials_by_node(model)

    count = 0
    for form, shape in forms:
        if isinstance(form, Heightfield):
            triangles = grid_triangles(grid_points(form))
            runs = [(name_of(material_of(form)), len(triangles))]
            sheet = TriangleSheet(triangles, GROUND_DEPTH, layers.bit(form.layer), shape, runs)
        elif isinstance(form, Mesh) and form.solid:
            node_triangles, node_materials = by_node(form.model)
            triangles = triangles_of(form, node_triangles)
            runs = [run for node in chosen_by(form, node_materials) for run in node]
            sheet = TriangleSheet(triangles, 0.0, layers.bit(form.layer), shape, runs)
        else:
            continue
        count += len(triangles)
        if count > MAX_TRIANGLES:
            what = form.model if isinstance(form, Mesh) else "a heightfield"
            raise BadInput(f"{what}: takes the level past the limit of {MAX_TRIANGLES:,} solid triangles")
        yield sheet


def _baked_meshes(
    forms: list[_Form], folder: Path, defaults: LevelDefaults
) -> tuple[list[BakedMesh], dict[str, SceneryRange]]:
    """Return the meshes to draw. One that is not simply a whole file has a made-up name, and a range."""
    skipped = defaults.skipped_extensions
    meshes = []
    model_ranges: dict[str, SceneryRange] = {}
    for mesh, shape in forms:
        if not isinstance(mesh, Mesh):
            continue
        # A look writes its path with forward slashes, and its name must be the key of its range.
        file = (asset_near(folder, mesh.model) or (folder / mesh.model).absolute()).as_posix()
        nodes = nodes_of(mesh)
        if nodes is not None:
            name = f"{file}#{len(model_ranges)}"
            model_ranges[name] = SceneryRange(file, list(nodes), skipped)
        elif skipped:  # so that it is drawn as it collides, and not as a look of that file would be
            name = f"{file}#all"
            model_ranges[name] = SceneryRange(file, None, skipped)
        else:
            name = file
        look = Look(name, scale=mesh.scale, shadow=bool(mesh.shadow))
        rotation = whole_rotation(mesh)
        yaw = mesh.yaw if rotation is None else rotation.yaw
        meshes.append(BakedMesh(look, mesh.pos, yaw, rotation, shape))
    return meshes, model_ranges


def _level_data(
    parts: Sequence[Part],
    solids: Solids,
    shapes: Shapes,
    surfaces: LevelSurfaces,
    sources: LevelSources,
    layers: Layers,
    step_height: float,
    next_level: str,
) -> LevelData:
    root_box = solids.boxes[0].tolist() if len(solids.boxes) else [*ZERO, *ZERO]
    low, high = Vec3(*root_box[:HIGH]), Vec3(*root_box[HIGH:])
    zones: dict[str, list[Bounds]] = {}
    for part in parts:
        if isinstance(part, Zone):
            zones.setdefault(part.name, []).append(zone_bounds(part))
    starts = tuple(part for part in parts if isinstance(part, Start))
    if not starts:
        starts = (Start(((low + high) / 2).replace(y=high.y)),)

    placements = _placements(parts)
    # Of several with one name, a world finds first those whose kind's name comes first.
    mechanisms = [placement for placement in placements if issubclass(placement.kind, Mechanism)]
    mechanisms.sort(key=lambda placement: stored_name_of(placement.kind))
    named = {value_of(mechanism, "name"): mechanism for mechanism in reversed(mechanisms)}
    targets = _fired_names(placements)
    routes = {}
    for part in parts:
        if isinstance(part, Route) and (route := _located_route(part, named)):
            routes[part.name] = route
    passages = _passages(mechanisms, named, targets)

    # Tapes and saves hold this hash, so the `repr` of Start, Route and Stop must never change.
    stored = [(stored_name_of(placement.kind), placement.stored_fields()) for placement in placements]
    fingerprint = xxh3_64(repr((zones, starts, stored, routes, step_height, next_level)).encode())
    for array in (solids.boxes, solids.links, solids.planes, shapes.pieces.boxes):
        fingerprint.update(array.reshape(-1).data)
    return LevelData(
        solids=solids,
        shapes=shapes,
        surfaces=surfaces,
        sources=sources,
        layers=layers,
        bounds=(low, high),
        zones=zones,
        starts=starts,
        placements=tuple(placements),
        routes=routes,
        targets=targets,
        step_height=step_height,
        next=next_level,
        fingerprint=fingerprint.intdigest(),
        floors=cache(partial(_floors, solids, passages, fingerprint.digest())),
    )


def _placements(parts: Sequence[Part]) -> list[Placement]:
    """Return the entities that the level spawns. One with a form of its own is given its shape's number."""
    placements = []
    shape = 0
    for part in parts:
        if isinstance(part, Shaped):
            shape += 1
            placements.append(Placement(part.placement.kind, {**part.placement.fields, "_shape": shape}))
        elif isinstance(part, Placement):
            placements.append(part)
    return placements


def _fired_names(placements: list[Placement]) -> frozenset[str]:
    """Return the names that something in the level fires. A teleport's target is only its destination."""
    names = set()
    for placement in placements:
        if "target" in fields_of(placement.kind) and not issubclass(placement.kind, Teleport):
            target = value_of(placement, "target")
            if target and isinstance(target, str):
                names.add(target)
    return frozenset(names)


def _located_route(route: Route, named: dict[str, Placement]) -> Route | None:
    """Return a route whose stops all have a position. One with none takes that of its namesake mechanism.

    A stop that has no such mechanism is left out, and the validator reports it.
    """
    stops = []
    for stop in route.stops:
        if stop.pos is not None:
            stops.append(stop)
        elif stop.name in named:
            stops.append(replace(stop, pos=Vec3(*value_of(named[stop.name], "pos"))))
    loop = route.loop if route.loop in [stop.name for stop in stops] else bool(route.loop)
    return Route(route.name, stops, loop=loop) if stops else None


def _passages(mechanisms: list[Placement], named: dict[str, Placement], targets: frozenset[str]) -> Passages:
    """Return the teleports and the lifts that a path may use."""
    passages = Passages([], [])
    for mechanism in mechanisms:
        if issubclass(mechanism.kind, Teleport):
            _add_teleport(passages, mechanism, named, targets)
        elif issubclass(mechanism.kind, Lift):
            _add_lift(passages, mechanism)
    return passages


def _add_teleport(
    passages: Passages, teleport: Placement, named: dict[str, Placement], targets: frozenset[str]
) -> None:
    """Add a portal for a teleport, if it works for every character and at all times."""
    value = partial(value_of, teleport)
    if getattr(teleport.kind, "players_only", True) or not value("target") or value("target") not in named:
        return
    if value("remote") or value("once") or value("name") in targets:
        return
    pos = Vec3(*value("pos"))
    half = Vec3(*value("size")) / 2
    destination = Vec3(*value_of(named[value("target")], "pos"))
    passages.portals.append(Portal(pos - half, pos + half, destination))


def _add_lift(passages: Passages, lift: Placement) -> None:
    """Add a lift's deck where it rests. If it carries any character who stands still, add its trip too."""
    value = partial(value_of, lift)
    half = Vec3(*value("size")) / 2
    travel = Vec3(*value("travel"))
    top = Vec3(*value("pos")) + Vec3(0.0, half.y, 0.0)
    ends = [top + travel * progress for progress in (0, 1)]
    is_for_everyone = not getattr(lift.kind, "players_only", True)
    is_upright = travel.x == travel.z == 0
    if is_for_everyone and is_upright and not (value("remote") or value("starts_open")):
        passages.portals.append(Portal(ends[0], ends[0] + DECK, ends[1]))
    elif value("starts_open"):
        ends = ends[1:]
    else:
        ends = ends[:1]
    extent = half.replace(y=0.0)
    passages.decks.extend((end - extent - DECK, end + extent) for end in ends)


@may_take_long
def _floors(solids: Solids, passages: Passages, fingerprint: bytes, agent: AgentShape) -> Floors:
    """Return where a body of this shape can walk, with a warning if the level is too large to be exact."""
    x, _, z = solids.boxes[0, HIGH:] - solids.boxes[0, :HIGH] if len(solids.boxes) else ZERO
    large = len(solids.boxes) > WORTH_CACHING or x * z > WORTH_CACHING_FLOORS
    # Bits beyond the level's own layers depend on what the game asked for first.
    own_layers = int(np.bitwise_or.reduce(solids.links[:, LAYERS]))
    key_agent = agent._replace(blockers=agent.blockers & own_layers)
    inputs = fingerprint, repr((key_agent, passages)).encode()
    arrays = cached_arrays(inputs, lambda: bake_floors(solids, passages, agent), worth_it=large)
    floors = floors_of(arrays, agent)
    cell = floors.lattice.cell
    if cell > finest_cell(agent.width):
        sure_gap = max(agent.width, cell) + cell
        warnings.warn(
            f"a level of {x:.0f} by {z:.0f} m is past the limit for exact navigation of a body "
            f"{agent.width:g} m wide, so a way through a gap of less than {sure_gap:g} m "
            "may not be found; make the level smaller, or its distant scenery `solid=False`",
            stacklevel=1,
        )
    return floors
