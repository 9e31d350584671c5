"""Reads a rotation as a level's file writes it: by its angles, or as a quaternion.

{"yaw": "90deg", "pitch": 0.3}      angles by name, in radians unless they say "deg"
"yaw=90deg pitch=0.3"               the same, where every value is text
[0, 0.7071, 0, 0.7071]              x, y, z and w
"""

import re
from math import nan, pi
from typing import Any

from sim_proc.maths.quaternions import Quat, checked_rotation

ANGLES = ("yaw", "pitch", "roll")
MOST_RADIANS = 6.3  # a whole turn, rounded up; a larger number was surely meant as degrees
MOST_DEGREES = 1e6
EXPECTED = 'angles such as {"yaw": "90deg", "pitch": 0.3}, or a quaternion [x, y, z, w]'
_UNIT = re.compile(r"(?:(°|º|degrees?|degs?)|radians?|rads?)$")


def rotation_in(value: Any, key: str) -> Quat:
    """Return the rotation that a file's value stands for, or raise a ValueError that names `key`."""
    given = value
    if isinstance(given, str) and "=" in given:
        pairs = re.sub(r"\s*=\s*", "=", " ".join(given.replace(",", " ").split())).split()
        given = dict(pair.partition("=")[::2] for pair in pairs)
    elif isinstance(given, str):
        given = given.replace(",", " ").split()
    if isinstance(given, dict):
        return _from_angles(given, key)
    try:
        x, y, z, w = map(float, given)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{key}: expected {EXPECTED}, got {value!r:.100}") from None
    return checked_rotation([x, y, z, w], key)


def _from_angles(given: dict[str, Any], key: str) -> Quat:
    angles = {}
    for written, value in given.items():
        name = written.strip().lower()
        if name not in ANGLES or name in angles:
            raise ValueError(f"{key}: expected yaw, pitch and roll, each at most once; got {written!r:.60}")
        angles[name] = _radians(value, f"{key}.{name}")
    return Quat.euler(**angles)


def _radians(value: Any, key: str) -> float:
    text = str(value).strip().lower()
    unit = _UNIT.search(text)
    try:
        number = float(text[: unit.start()] if unit else text)
    except ValueError:
        number = nan
    if not abs(number) <= MOST_DEGREES:
        raise ValueError(f'{key}: expected radians, or degrees as in "30deg"; got {value!r:.60}')
    if unit and unit[1]:
        return number * (pi / 180)
    if abs(number) > MOST_RADIANS:
        raise ValueError(f'{key}: {number:g} radians is more than a turn; for degrees, write "{number:g}deg"')
    return number
