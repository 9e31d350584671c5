"""Reads the keys of a Quake entity, in our axes and units."""

from protocol.values.vectors import Vec3
from sim_proc.levels.quake.brushes import DEGREE, UNITS_PER_METRE
from sim_proc.levels.quake.syntax import FARTHEST_POINT, MapEntity
from sim_proc.maths.functions import facing
from sim_proc.maths.quaternions import Quat

UP, DOWN = -1, -2  # in place of an angle


def in_metres(given: Vec3) -> Vec3:
    """Convert a vector from a map's units, with Z up, to metres with Y up."""
    return Vec3(given.x, given.z, 0.0 - given.y) / UNITS_PER_METRE


def numbers(entity: MapEntity, key: str, count: int) -> list[float]:
    """Return the `count` numbers of a key, or zeros if the key is absent or blank."""
    text = entity.keys.get(key, "")
    try:
        found = [float(word) for word in text.split()] or [0.0] * count
        if len(found) == count and all(abs(number) < 10 * FARTHEST_POINT for number in found):
            return found
    except ValueError:
        pass
    expected = "a number" if count == 1 else "three numbers"
    raise ValueError(f'{entity.classname}: "{key}": expected {expected}, got {text[:60]!r}')


def number(entity: MapEntity, key: str, default: float = 0.0) -> float:
    """Return a key's number. As in Quake, 0 means the default."""
    return numbers(entity, key, 1)[0] or default


def metres(entity: MapEntity, key: str, default: float = 0.0) -> float:
    """Return a key's length in metres. `default` is in map units."""
    return number(entity, key, default) / UNITS_PER_METRE


def has_flag(entity: MapEntity, flag: int) -> bool:
    """Return whether any bit of `flag` is set in the entity's "spawnflags"."""
    return bool(int(number(entity, "spawnflags")) & flag)


def origin(entity: MapEntity) -> Vec3:
    return in_metres(Vec3(*numbers(entity, "origin", 3)))


def yaw_of(degrees: float) -> float:
    """Convert a map's angle, in degrees from its x axis, to our yaw in radians."""
    return ((degrees + 270) % 360 - 180) * DEGREE


def yaw(entity: MapEntity) -> float:
    return yaw_of(numbers(entity, "angles", 3)[1] if "angles" in entity.keys else number(entity, "angle"))


def rotation(entity: MapEntity) -> Quat:
    """Return how an entity is turned. "angles" or "mangle" is a pitch downwards, a yaw and a roll."""
    for key in ("angles", "mangle"):
        if entity.keys.get(key, "").strip():
            pitch, turn, roll = numbers(entity, key, 3)
            return Quat.euler(yaw_of(turn), -pitch * DEGREE, roll * DEGREE)
    angle = number(entity, "angle")
    if angle in (UP, DOWN):
        return Quat.euler(yaw_of(0), (90 if angle == UP else -90) * DEGREE)
    return Quat.euler(yaw_of(angle))


def heading(entity: MapEntity) -> Vec3:
    """Return the direction in which a door or a button moves. Rounding makes a right angle exact."""
    angle = number(entity, "angle")
    if angle in (UP, DOWN):
        return Vec3(0.0, 1.0 if angle == UP else -1.0, 0.0)
    return Vec3(*(round(part * 1e12) / 1e12 for part in facing(yaw(entity))))
