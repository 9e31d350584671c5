"""Packs an entity's animation clip and its settings into one number, for the store and the renderer.

From the lowest bit: 32 bits of the name's hash, 16 of the speed, one for looping, 13 of the fade, and one
that marks a clip as *fitted* to a length of time. A fitted clip has that length, in ticks, in place of a
speed.
"""

from typing import Any, NamedTuple

from xxhash import xxh32_intdigest

NAME_BITS = 32
SPEED_BITS = 16
FADE_BITS = 13
FITTED = 1 << 62
LONGEST_FIT = (1 << SPEED_BITS) - 1  # ticks
SPEED_STEPS = 256  # in a speed of 1
FADE_STEPS = 100  # in a second
USUAL_FADE = 0.2  # seconds
GAITS = IDLE, WALK, JUMP = "idle", "walk", "jump"  # what a character plays unless it is told otherwise


class ClipSettings(NamedTuple):
    """The parts of a packed clip. Each is a number, or an array with one for each entity."""

    name: Any
    speed: Any
    loops: Any
    fade: Any
    ticks: Any  # that a fitted clip takes, in which case `speed` means nothing; 0 for any other


def code_of(name: str) -> int:
    """Return the hash of a clip's or a bone's name, in any case. It is never 0, which stands for none."""
    return xxh32_intdigest(name.casefold().encode(errors="replace")) or 1


def packed(name: Any, speed_steps: Any, loops: bool = True, fade: float = USUAL_FADE) -> Any:
    """Pack a clip's code, its speed in steps, and its fade in seconds. The first two may be arrays."""
    above_speed = loops | round(fade * FADE_STEPS) << 1
    above_name = speed_steps | above_speed << SPEED_BITS
    return name | above_name << NAME_BITS


def fitted(name: int, ticks: int, loops: bool, fade: float) -> int:
    """Pack a clip that is to take so many ticks, however long it is in its file."""
    return int(packed(name, ticks, loops, fade)) | FITTED


def unpacked(number: Any) -> ClipSettings:
    """Take apart a packed clip, or an array of them. The fade is in seconds."""
    above_name = number >> NAME_BITS
    above_speed = above_name >> SPEED_BITS
    steps = above_name & ((1 << SPEED_BITS) - 1)
    is_fitted = above_speed >> (1 + FADE_BITS) & 1
    return ClipSettings(
        name=number & ((1 << NAME_BITS) - 1),
        speed=steps / SPEED_STEPS,
        loops=above_speed & 1,
        fade=(above_speed >> 1 & ((1 << FADE_BITS) - 1)) / FADE_STEPS,
        ticks=steps * is_fitted,
    )
