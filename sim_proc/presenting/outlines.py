"""Makes the lines of the debug overlays: colliders, triggers, the navigation graph and characters' paths."""

from collections.abc import Collection, Iterator
from itertools import islice, product

import numpy as np

from protocol.values.colors import srgb
from protocol.values.vectors import Vec3
from sim_proc.collision.trace import EVERY_LAYER, HIGH, LAYERS
from sim_proc.levels.baking.bake import BakedLevel
from sim_proc.maths.functions import Array
from sim_proc.navigation.search import NOWHERE
from sim_proc.step.characters import Character
from sim_proc.step.drawn_movers import turned_by
from sim_proc.step.mechanisms.triggers import Trigger
from sim_proc.step.movers import Mover
from sim_proc.step.world import ReadWorld, engine_of

REACH, FLOOR_REACH = 25.0, 12.0  # metres around the camera's pivot
MAX_LINES, MAX_PATHS = 30_000, 32  # of one colour
LIFT = (0.0, 0.04, 0.0)  # above the floor
_CORNERS = np.array(list(product((0, HIGH), repeat=3))) + np.arange(3)
_EDGES = _CORNERS[[(a, b) for a in range(8) for b in range(a) if a ^ b in (1, 2, 4)]]  # columns of a box
_UNIT_EDGES = np.repeat((-0.5, 0.5), 3)[_EDGES].reshape(-1, 3)  # the two ends of each edge of a cube

Lines = Iterator[tuple[Array, str]]  # groups of lines, each with the name of its colour


def outlines(w: ReadWorld, level: BakedLevel, eye: Vec3, overlays: Collection[str]) -> memoryview:
    """Return the lines of these overlays around `eye`, laid out as `Frame.lines` is."""
    rows = []
    for name, find_lines in _OVERLAYS.items():
        if name not in overlays:
            continue
        for lines, color in find_lines(w, level, eye):
            ends = lines.reshape(-1, 2, 3)[:MAX_LINES]
            colors = np.broadcast_to(srgb(color), ends.shape)
            rows.append(np.concatenate((ends, colors), axis=2, dtype=np.float32).tobytes())
    return memoryview(b"".join(rows))


def _near(figures: Array, eye: Vec3) -> Array:
    """Return the figures, each a few points, whose bounds come within REACH of the eye."""
    gaps = np.maximum(figures.min(axis=1) - eye, eye.array - figures.max(axis=1))
    return np.compress((gaps < REACH).all(axis=1), figures, axis=0)


def _colliders(w: ReadWorld, level: BakedLevel, eye: Vec3) -> Lines:
    yield _near(level.edges, eye), "lime"
    for sheet in level.sheets:
        if sheet.shape == 0:
            yield _near(sheet.triangles, eye)[:, [0, 1, 1, 2, 2, 0]], "lime"
    physics = engine_of(w).physics
    solids = physics.colliders.on(EVERY_LAYER)
    is_upright = solids.links[:, LAYERS] != 0
    for table in engine_of(w).store.nonempty(Mover):
        _, rows, sizes, rotations = physics.colliders.drawn.boxes_of(table)
        is_own = np.isin(physics.colliders.owners[: len(is_upright)], table.peek_ids()[rows])
        edges = sizes[:, None] * _UNIT_EDGES
        turned = turned_by(rotations.repeat(len(_UNIT_EDGES), axis=0), edges.reshape(-1, 3))
        yield (
            _near((turned.reshape(edges.shape) + table.peek("pos")[rows, None])[is_upright[is_own]], eye),
            "orange",
        )
        is_upright &= ~is_own
    yield _near(solids.boxes[is_upright].reshape(-1, 2, 3), eye).reshape(-1, 6)[:, _EDGES], "orange"
    if physics.shapes:
        from sim_proc.presenting.shape_outlines import shape_outlines  # most games have no shapes

        yield from shape_outlines(physics.shapes, eye, REACH, MAX_LINES)


def _triggers(w: ReadWorld, _level: BakedLevel, _eye: Vec3) -> Lines:
    for table in engine_of(w).store.nonempty(Trigger):
        pos, half = table.peek("pos"), table.peek("size") / 2
        yield np.hstack((pos - half, pos + half))[:, _EDGES], "pink"
    zones = [box for zone in engine_of(w).level_data.zones.values() for box in zone]
    yield np.array(zones, float).reshape(-1, 6)[:, _EDGES], "cyan"


def _floors(w: ReadWorld, _level: BakedLevel, eye: Vec3) -> Lines:
    """Yield the navigation graph of the first kind that is navigating, or else of the first that could."""
    engine = engine_of(w)
    tables = sorted(engine.store.nonempty(Character), key=lambda table: not table.peek("nav_speed").any())
    navigator = engine.physics.navigator(tables[0].kind if tables else Character)
    floors, lattice = navigator.floors, navigator.floors.lattice
    node_xs = (lattice.x + floors.columns // lattice.depth) * lattice.cell
    nodes = np.flatnonzero(np.abs(node_xs - eye.x) < FLOOR_REACH)
    nodes = nodes[(np.abs(navigator.places(nodes) - eye) < FLOOR_REACH).all(axis=1)]
    starts = nodes.repeat(2)
    ahead = floors.graph.ahead[nodes, :2].ravel()
    starts, ahead = starts[ahead != NOWHERE], ahead[ahead != NOWHERE]
    lines = np.stack((navigator.places(starts), navigator.places(ahead)), axis=1) + LIFT
    blocked = navigator.fields.blocked[starts]
    ledges = floors.graph.ledges[starts]
    yield lines[~blocked & ~ledges], "azure"
    yield lines[~blocked & ledges], "gold"
    yield lines[blocked], "red"


def _paths(w: ReadWorld, _level: BakedLevel, _eye: Vec3) -> Lines:
    navigating = (character for character in w.all(Character) if character.nav_speed > 0)
    for character in islice(navigating, MAX_PATHS):
        path = w.path(type(character), character.pos, character._planned)
        corners = np.array(path or (character.pos, character.nav_goal)) + np.multiply(LIFT, 3)
        yield np.stack((corners[:-1], corners[1:]), axis=1), "yellow" if path else "red"


_OVERLAYS = {"colliders": _colliders, "triggers": _triggers, "navigation": _floors, "paths": _paths}
