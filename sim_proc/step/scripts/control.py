"""The objects that stand for Python's own control flow in a translated script, so that it can be stored."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, Literal

from protocol.host.errors import GameError
from sim_proc.step.rows import Rows
from sim_proc.step.scripts.limits import MAX_LOOP_ITEMS

JumpKind = Literal["break", "continue", "return"]


class Cancelled(BaseException):
    """Raised at each await of a script that is cancelled. `except Exception` does not catch it."""


class Jump(BaseException):
    """A `break`, a `continue` or a `return` on its way through a `finally` that awaits."""

    def __init__(self, kind: JumpKind, value: object = None) -> None:
        self.kind = kind
        self.value = value


class Loop:
    """The iterator of a `for` loop that awaits. Its items are taken when the loop begins."""

    __slots__ = ("_items", "_iterator", "_taken", "item", "skips_despawned", "was_unpacked")

    def __init__(self, items: Sequence[Any], skips_despawned: bool, was_unpacked: bool = False) -> None:
        self.skips_despawned = skips_despawned
        self.was_unpacked = was_unpacked  # and so all its items can be stored as they are
        self._items = items
        self._iterator = iter(items)
        self._taken = 0

    @classmethod
    def over(cls, iterable: Iterable[Any]) -> "Loop":
        if type(iterable) is range:
            return cls(iterable, skips_despawned=False)
        items = tuple(islice(iterable, MAX_LOOP_ITEMS + 1))
        if len(items) > MAX_LOOP_ITEMS:
            raise ValueError(f"a loop that awaits takes at most {MAX_LOOP_ITEMS:,} items; loop over a range")
        return cls(items, skips_despawned=isinstance(iterable, Rows))

    def advance(self) -> bool:
        """Make `item` the next one, and return whether there is one."""
        for item in self._iterator:
            self._taken += 1
            if not self.skips_despawned or item.alive:
                self.item = item
                return True
        return False

    @property
    def remaining(self) -> Sequence[Any]:
        return self._items[self._taken :]


def is_jump(pending: BaseException, kind: JumpKind) -> bool:
    return isinstance(pending, Jump) and pending.kind == kind


def ends_the_run(error: BaseException) -> bool:
    """Return whether an error goes straight to the driver, and to no script that waits further up."""
    return isinstance(error, GameError) or not isinstance(error, Exception | Cancelled | Jump)


def held(error: BaseException) -> BaseException:
    """Return an error that is to wait for the end of a `finally`, or raise one that cannot wait."""
    if ends_the_run(error):
        raise error
    return error
