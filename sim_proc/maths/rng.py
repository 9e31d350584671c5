"""Random numbers from SplitMix64 (Steele, Lea and Flood, 2014), whose whole state is one number."""

from collections.abc import Iterable, Sequence
from operator import index
from typing import TypeVar

T = TypeVar("T")

MASK = (1 << 64) - 1
GOLDEN_STEP = 0x9E3779B97F4A7C15


def mix(*keys: int) -> int:
    """64 well-stirred bits that depend on the keys and their order."""
    bits = 0
    for key in keys:
        bits = (bits + index(key) + GOLDEN_STEP) & MASK
        bits = ((bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9) & MASK
        bits = ((bits ^ (bits >> 27)) * 0x94D049BB133111EB) & MASK
        bits ^= bits >> 31
    return bits


def noise(*keys: int) -> float:
    """A number in [0, 1) that depends only on the keys, for a `bot` or a `view`, which keep no state."""
    return _fraction(mix(*keys))


def _fraction(bits: int) -> float:
    return (bits >> 11) / (1 << 53)


class Rng:
    __slots__ = ("_state",)

    def __init__(self, state: int) -> None:
        self._state = state & MASK

    @property
    def state(self) -> int:
        """All that it remembers. Any whole number may be assigned, and its low 64 bits are kept."""
        return self._state

    @state.setter
    def state(self, state: int) -> None:
        try:
            self._state = index(state) & MASK
        except TypeError:
            raise TypeError(f"rng.state: expected a whole number, got {state!r}") from None

    def random(self) -> float:
        """In [0, 1)."""
        return _fraction(self._bits())

    def uniform(self, a: float, b: float) -> float:
        return a + (b - a) * self.random()

    def integer(self, low: int, high: int) -> int:
        """From `low` up to `high`, which is left out, as in `range`."""
        low, count = index(low), index(high) - index(low)
        if not 0 < count <= MASK:
            raise ValueError(f"integer({low}, {high}): high must be above low, by less than 2**64")
        fair = MASK + 1 - (MASK + 1) % count
        while (bits := self._bits()) >= fair:
            pass
        return low + bits % count

    def choice(self, options: Sequence[T]) -> T:
        if len(options) == 0:
            raise ValueError("choice: there is nothing to choose from")
        return options[self.integer(0, len(options))]

    def shuffled(self, items: Iterable[T]) -> list[T]:
        if isinstance(items, set | frozenset):
            raise TypeError("shuffled: a set's order differs between runs; sort it first")
        order = list(items)
        for last in range(len(order) - 1, 0, -1):
            other = self.integer(0, last + 1)
            order[last], order[other] = order[other], order[last]
        return order

    def _bits(self) -> int:
        bits = mix(self._state)
        self._state = (self._state + GOLDEN_STEP) & MASK
        return bits
