"""`Layout`: what a translated system needs from a world, and at which words it expects that."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sim_proc.game_kernels.systems.machine import TAGS
from sim_proc.game_kernels.systems.shapes import Shape, Value
from sim_proc.step.inputs import InputLayout
from sim_proc.store.kinds import PROFILE_ROWS
from sim_proc.store.stored_names import stored_name_of

Kinds = frozenset[type]


class HostCall(NamedTuple):
    """A call that Python makes for compiled code. The leaves that go in and come out are at `offset`."""

    function: Callable[..., Any]
    arguments: Sequence[Value]
    keywords: Mapping[str, Value]
    offset: int
    result: Shape
    buffer: int  # for a list that it gives


class Layout:
    """Hands out columns and words. Asking twice for the same thing gives the same place."""

    def __init__(self, kinds: Iterable[type], inputs: InputLayout) -> None:
        self.kinds: list[Any] = sorted(kinds, key=stored_name_of)  # by slot
        self.inputs = inputs
        self.columns: dict[str | Kinds, int] = {}  # a field's addresses by its name, and a set of kinds
        self.used: set[type] = set()  # the kinds whose rows it may hold
        self.written: dict[str, set[type]] = {}  # by a field's name
        self.touched: set[type] = set()  # those whose tables' `changes` must go up
        self.masks: dict[Any, int] = {}  # the offset of the mask of some layers
        self.buffers: list[int] = []
        self.host_calls: list[HostCall] = []  # numbered from 1
        self.reserved = 0  # the words before `base`
        self.input_words: int | None = None  # the offset of the seats' words, with a last row that is neutral

    def family(self, base: Any) -> Kinds:
        """Return the kinds that derive from a base."""
        return frozenset(kind for kind in self.kinds if issubclass(kind, base))

    def column(self, key: str | Kinds) -> int:
        return self.columns.setdefault(key, TAGS + 1 + len(self.columns))

    def rows_of(self, kinds: Kinds) -> int:
        """Return the column that stands for some kinds, whose rows the system may then hold."""
        self.used |= kinds
        return self.column(kinds)

    def reserve(self, words: int) -> int:
        """Return the offset of some new words. They lie before `base`, and the columns after it."""
        self.reserved += words
        return -self.reserved

    def mask(self, layers: Any) -> int:
        if layers not in self.masks:
            self.masks[layers] = self.reserve(1)
        return self.masks[layers]

    def buffer(self) -> int:
        self.buffers.append(self.reserve(3))
        return self.buffers[-1]

    def seats(self) -> int:
        if self.input_words is None:
            self.input_words = self.reserve((PROFILE_ROWS + 1) * self.inputs.width)
        return self.input_words
