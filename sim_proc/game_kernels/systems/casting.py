"""One ray or sweep from compiled code, against a *scene*: words that describe each array that it needs.

3 words for each array      those of `level_arrays`
1 word                      how many kinds have shapes
for each of those kinds     its layer, its parts for each entity, and 3 words for each of its arrays
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.kernels.decorators import kernel
from sim_proc.collision.box_tree import BoxTree
from sim_proc.collision.casts import LEVEL, Moving, first_hit
from sim_proc.collision.trace import EVERY_LAYER, Solids
from sim_proc.collision.tree import MAX_DEPTH
from sim_proc.collision.vectors import Triple
from sim_proc.game_kernels.systems.machine import RAYS_LEFT, SCENE, call_host, set_word, word
from sim_proc.step.physics import Physics

ARRAY = 24  # bytes that describe one array
SHAPES = 13 * ARRAY  # where the shapes begin
LOOK_ANEW = 0  # the number of the host's call that describes the scene
Cast = tuple[float, float, float, float, int]  # the distance or infinity, the normal, and an entity's id or 0

KERNEL_CASTS = {
    "floats": "float64 array",
    "ints": "int64 array",
    "float_rows": "float64 rows",
    "int_rows": "int64 rows",
}
floats: Any = None
ints: Any = None
float_rows: Any = None
int_rows: Any = None


def scene_of(physics: Physics, searches: int) -> list[Any]:
    """Return the arrays and the numbers of the scene as it now stands, for so many rays."""
    moving = physics.colliders.searchable(EVERY_LAYER, searches)
    scratch = np.empty(MAX_DEPTH, np.int64), np.empty(MAX_DEPTH)
    scene: list[Any] = [*physics.level_data.solids, *moving.solids, *moving.pieces, *moving.characters]
    scene += [physics.colliders.owners, *scratch]
    kinds = list(physics.shapes.on(EVERY_LAYER)) if physics.shapes else []
    scene.append(len(kinds))
    for kind in kinds:
        placed = kind.placed
        scene += [physics.level_data.layers.bit(kind.table.kind.layer), placed.each, *placed.polytopes]
        scene += [placed.parts, placed.boxes, placed.found, placed.simplex, *kind.index.tree(searches)]
        scene += [kind.solid(), kind.table.peek_ids()]
    return scene


def words_of(scene: Iterable[Any]) -> NDArray[np.int64]:
    words: list[int] = []
    for each in scene:
        words += (each.ctypes.data, len(each), each.shape[-1]) if isinstance(each, np.ndarray) else (each,)
    return np.array(words, np.int64)


@kernel
def cast(base: int, start: Triple, way: Triple, reach: float, half: Triple, layers: int) -> Cast:
    """Do for one ray what `casts.cast` does. `layers` is the offset of the mask."""
    if word(base, RAYS_LEFT) <= 0:
        call_host(base, LOOK_ANEW)
    set_word(base, RAYS_LEFT, word(base, RAYS_LEFT) - 1)
    at, mask = word(base, SCENE), word(base, layers)
    level = Solids(float_rows(at), int_rows(at + ARRAY), float_rows(at + 2 * ARRAY))
    bodies = Solids(float_rows(at + 3 * ARRAY), int_rows(at + 4 * ARRAY), float_rows(at + 5 * ARRAY))
    pieces = BoxTree(float_rows(at + 6 * ARRAY), int_rows(at + 7 * ARRAY))
    characters = BoxTree(float_rows(at + 8 * ARRAY), int_rows(at + 9 * ARRAY))
    moving = Moving(bodies, pieces, characters)
    stack, entries = ints(at + 11 * ARRAY), floats(at + 12 * ARRAY)
    distance, normal, body, _ = first_hit(level, moving, start, way, reach, half, mask, stack, entries)
    owner = 0 if body == LEVEL else ints(at + 10 * ARRAY)[body]
    return distance, normal[0], normal[1], normal[2], owner
