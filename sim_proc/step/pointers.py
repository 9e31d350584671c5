"""`Pointer`, the ray through a player's cursor, and the words that it takes on a tape."""

from typing import Any, NamedTuple

from protocol.values import checks
from protocol.values.vectors import UP, Vec2, Vec3
from sim_proc.store.store import Words

ORIGIN_STEPS = 1 << 12  # in a metre
DIRECTION_STEPS = 1 << 22  # in a length of 1
SCREEN_STEPS = (1 << 15) - 1  # across the view
FARTHEST = 500_000  # metres from the world's origin
POINTER_WIDTH = 14  # two words for each of the ray's six numbers, and then the place on the screen


class Pointer(NamedTuple):
    """The ray that goes from the camera through a player's cursor, as the player saw it.

    `direction` has length 1. `screen` is the cursor's place, from (0, 0) at the top left of the view to (1,
    1). A bot gives `tc.Pointer(origin, direction)`. `Pointer()` is false, and points at nothing.
    """

    origin: Vec3 = Vec3(0.0, float(FARTHEST), 0.0)
    direction: Vec3 = UP
    screen: Vec2 = Vec2(0.0, 0.0)

    def __bool__(self) -> bool:
        return self != NOWHERE

    def on_plane(self, y: float = 0.0) -> Vec3 | None:
        """Return where the ray meets the level plane at the height `y`, or None if it does not."""
        y = checks.number(y, "on_plane: y")
        origin, direction = Vec3(*self.origin), Vec3(*self.direction)
        if direction.y == 0:
            return None
        distance = (y - origin.y) / direction.y
        if not 0 <= distance <= 2 * FARTHEST:
            return None
        return (origin + direction * distance).replace(y=y)


NOWHERE = Pointer()


def pointer_words(value: Any, what: str) -> Words:
    """Return the words of a pointer. `what` names the field in an error."""
    if not checks.instance(value, what, Pointer):
        return (0,) * POINTER_WIDTH
    words: Words = ()
    for metres in checks.vector(value.origin, f"{what}: origin"):
        words += _split(round(min(max(metres, -FARTHEST), FARTHEST) * ORIGIN_STEPS))
    for part in checks.direction(value.direction, f"{what}: direction"):
        words += _split(round(part * DIRECTION_STEPS))
    for share in checks.instance(value.screen, f"{what}: screen", Vec2):
        words += (round(min(max(checks.number(share, f"{what}: screen"), 0), 1) * SCREEN_STEPS),)
    return words


def pointer_from(words: Words) -> Pointer:
    """Return the pointer that some words stand for. Whatever they are, it is in range."""
    numbers = [(words[at] << 16) + words[at + 1] for at in range(0, 12, 2)]
    direction = Vec3(*map(float, numbers[3:])).normalized()
    if direction.length == 0:
        return NOWHERE
    origin = Vec3(
        *(min(max(steps / ORIGIN_STEPS, -float(FARTHEST)), float(FARTHEST)) for steps in numbers[:3])
    )
    return Pointer(origin, direction, Vec2(*(max(0, word) / SCREEN_STEPS for word in words[12:])))


def _split(number: int) -> Words:
    """Return a number as two signed words, high and low. A small one has 0 for the first."""
    high = (number + (1 << 15)) >> 16
    return high, number - (high << 16)
