"""Functions that are translated in place of some of Python's and the engine's, which take many more types.

Each gives the same result as its original for the values that a kernel can have, and raises for the rest. The
random systems of the tests compare the two. None of these ever runs as Python.
"""

from math import inf, pi
from typing import Any

from protocol.values import checks
from protocol.values.vectors import ZERO, Vec2, Vec3
from sim_proc.maths import blending, rotations
from sim_proc.maths.quaternions import Quat
from sim_proc.step.queries import REACH, Hit
from sim_proc.store.kinds import PROFILE_ROWS

_NOT_GIVEN = object()


def refuse(advice: str) -> None:
    """Stop the translation with this advice."""


def present(value: Any) -> Any:
    """Return a value that is not None."""


def cast(origin: Vec3, way: Vec3, reach: float, half: Vec3, layers: Any) -> Any:
    """Return the distance or infinity, the normal, the entity or None, and a stand-in for the material."""


def is_taken(seat: int) -> Any:
    """Return whether a seat is taken."""


def random_below(count: int) -> Any:
    """Draw a whole number from 0 up to `count`."""


def any_of(items: Any) -> bool:
    for item in items:  # noqa: SIM110 (this is `any`)
        if item:
            return True
    return False


def all_of(items: Any) -> bool:
    return not any(not item for item in items)


def contains(items: Any, wanted: Any) -> bool:
    return any(item == wanted for item in items)


def total(items: Any, start: Any = 0) -> Any:
    for item in items:
        if isinstance(item, float):
            refuse("`sum` of floats differs between versions of Python; add them in a loop")
        start = start + item
    return start


def first(items: Any, default: Any = _NOT_GIVEN) -> Any:
    for item in items:
        return item
    return _or_raise(default)


def looked_up(pairs: Any, wanted: Any, default: Any = _NOT_GIVEN) -> Any:
    return first((value for key, value in pairs if key == wanted), default)


def _or_raise(default: Any) -> Any:
    if default is _NOT_GIVEN:
        raise ValueError
    return default


def extreme(items: Any, is_least: bool, key: Any = None, default: Any = _NOT_GIVEN) -> Any:
    best = best_rank = None
    for item in items:
        rank = item if key is None else key(item)
        if best_rank is None or (rank < best_rank if is_least else rank > best_rank):
            best, best_rank = item, rank
    return _or_raise(default) if best_rank is None else present(best)


def better(best: Any, other: Any, is_least: bool) -> Any:
    return other if (other < best if is_least else other > best) else best


def without_none(items: Any) -> Any:
    return [item for item in items if item is not None]


def radians(degrees: float) -> float:
    return degrees * (pi / 180)


def degrees(radians: float) -> float:
    return radians * (180 / pi)


def number(value: Any, _what: str, low: float = -checks.LARGEST, high: float = checks.LARGEST) -> float:
    if not (low <= value) & (value <= high):
        raise ValueError
    return float(value)


def vector(value: Any, what: str, low: float = -checks.LARGEST) -> Vec3:
    x, y, z = value
    high = checks.LARGEST
    if not (low <= x) & (x <= high) & (low <= y) & (y <= high) & (low <= z) & (z <= high):
        raise ValueError
    return Vec3(float(x), float(y), float(z))


def rotation(value: Any, _what: str) -> Quat:
    x, y, z, w = value
    return Quat(*rotations.unit((x + 0.0, y + 0.0, z + 0.0, w + 0.0)))


def is_nonzero(vector: Any) -> bool:
    return bool((vector.x != 0) | (vector.y != 0) | (isinstance(vector, Vec3) and vector.z != 0))


def lerp(a: Any, b: Any, t: Any) -> Any:
    if isinstance(a, Vec3) or isinstance(b, Vec3):
        (ax, ay, az), (bx, by, bz) = a, b
        return Vec3(blending.lerp(ax, bx, t), blending.lerp(ay, by, t), blending.lerp(az, bz, t))
    if isinstance(a, Vec2) or isinstance(b, Vec2):
        (ax, ay), (bx, by) = a, b
        return Vec2(blending.lerp(ax, bx, t), blending.lerp(ay, by, t))
    return blending.lerp(a, b, t)


def clamp(x: Any, low: Any, high: Any) -> Any:
    if not (isinstance(x, int) and isinstance(low, int) and isinstance(high, int)):
        return blending.clamp(x, low, high)
    if low > high:
        raise ValueError
    return min(max(int(x), int(low)), int(high))


def approach(value: Any, goal: Any, step: Any) -> Any:
    if isinstance(value, Vec2 | Vec3) or isinstance(goal, Vec2 | Vec3):
        start, end = _of_floats(value), _of_floats(goal)
        return lerp(start, end, blending.share_of_way((end - start).length, step))
    if not (isinstance(value, int) and isinstance(goal, int) and isinstance(step, int)):
        return blending.approach(value, goal, step)
    if step < 0:
        raise ValueError
    return int(value) + clamp(goal - value, -step, step)


def _of_floats(vector: Any) -> Any:
    x, y = float(vector[0]), float(vector[1])
    return Vec2(x, y) if len(vector) == 2 else Vec3(x, y, float(vector[2]))


def seats(_w: Any) -> Any:
    return [seat for seat in range(PROFILE_ROWS) if is_taken(seat)]


def one(rows: Any, test: Any = None) -> Any:
    (found,) = [row for row in rows if test is None or test(row)]
    return found


def integer(_rng: Any, low: int, high: int) -> Any:
    return (low | 0) + random_below((high | 0) - low)


def choice(rng: Any, options: Any) -> Any:
    return options[rng.integer(0, len(options))]


def near(w: Any, kind: Any, point: Any, radius: float) -> Any:
    x, y, z = point
    center = Vec3(float(x), float(y), float(z))
    return [each for each in w.all(kind) if (each.pos - center).length <= float(radius)]


def nearest(w: Any, kind: Any, point: Any) -> Any:
    best = None
    shortest = inf
    for each in w.all(kind):
        distance = (each.pos - point).length
        if distance != distance:
            raise ValueError
        if distance < shortest:
            best, shortest = each, distance
    return best


def ray(_w: Any, origin: Any, direction: Any, reach: float = REACH, *, layers: Any = None) -> Any:
    return _hit(origin, ZERO, direction, reach, layers)


def sweep(
    _w: Any, center: Any, size: Any, direction: Any, reach: float = REACH, *, layers: Any = None
) -> Any:
    return _hit(center, vector(size, "", 0) / 2, direction, reach, layers)


def _hit(origin: Any, half: Vec3, direction: Any, reach: float, layers: Any) -> Any:
    start = vector(origin, "")
    way = vector(direction, "")
    reach = number(reach, "", 0)
    size = way.length
    if size == 0 and reach == 0:
        return None
    way = way / size
    distance, normal, entity, material = cast(start, way, reach, half, layers)
    return None if distance == inf else Hit(distance, start + way * distance, normal, entity, material)
