"""Builds the text of the translated function: its statements, its branches, and the joins after them."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any, NamedTuple, NoReturn

from sim_proc.game_kernels.systems import machine
from sim_proc.game_kernels.systems.shapes import (
    FLOAT,
    MIXED,
    Choice,
    Fixed,
    Leaf,
    Maybe,
    Record,
    Shape,
    Unusable,
    Value,
    options_of,
    unify,
)
from sim_proc.game_kernels.values import NotCompilable, literal

MAX_STATEMENTS = 20_000
_VARIABLE = re.compile(r"\bv\d+\b")


class Unreachable(Exception):
    """The path that is being translated ends here: it has jumped, or it always falls back."""


class Assignment(NamedTuple):
    targets: tuple[str, ...]
    text: str
    is_pure: bool  # whether it cannot fail, and so may be left out if nothing reads it


class Suite(NamedTuple):
    head: str
    body: "Block"


Block = list["str | Assignment | Suite | Block"]  # a list within it is a place that is filled in later


class Edge(NamedTuple):
    """One way into a join: the place for the moves that it needs, and the values that it brings."""

    moves: Block
    values: Mapping[str, Value]


def text(leaf: Leaf) -> str:
    return leaf if isinstance(leaf, str) else literal(leaf)


class Emitter:
    """Appends statements to `block`. Only a join or a loop assigns a variable more than once."""

    def __init__(self) -> None:
        self.block: Block = []
        self.kernels: dict[str, Callable[..., Any]] = {}  # those that the text calls, by its name for them
        self._root = self.block
        self._numbers = count()

    def variable(self) -> str:
        number = next(self._numbers)
        if number > MAX_STATEMENTS:
            raise NotCompilable(
                "with all that it calls, it is too large to compile; split it into two systems"
            )
        return f"v{number}"

    def statement(self, line: str) -> None:
        self.block.append(line)

    def let(self, template: str, *leaves: Leaf, may_fail: bool = False) -> str:
        """Put an expression in a new variable, and return that."""
        name = self.variable()
        self.block.append(Assignment((name,), template.format(*map(text, leaves)), not may_fail))
        return name

    def call_text(self, kernel: Callable[..., Any], *arguments: Leaf) -> str:
        name = kernel.__name__
        while self.kernels.setdefault(name, kernel) is not kernel:
            name += "_"
        return f"{name}({', '.join(map(text, arguments))})"

    def call(self, kernel: Callable[..., Any], *arguments: Leaf, may_fail: bool = True) -> str:
        """Call a kernel that gives one number."""
        return self.let("{}", self.call_text(kernel, *arguments), may_fail=may_fail)

    def call_for(
        self, results: int, kernel: Callable[..., Any], *arguments: Leaf, may_fail: bool = True
    ) -> tuple[str, ...]:
        """Call a kernel that gives a flat tuple of several numbers, or none."""
        names = tuple(self.variable() for _ in range(results))
        self.block.append(Assignment(names, self.call_text(kernel, *arguments), not may_fail))
        return names

    def require(self, condition: Leaf) -> None:
        """Fall back unless a condition holds."""
        if isinstance(condition, str):
            self.call_for(0, machine.require, condition)
        elif not condition:
            self.fall_back()

    def fall_back(self) -> NoReturn:
        self.statement("raise ValueError")
        raise Unreachable

    def gap(self) -> Block:
        """Return a place here for statements that are known only later."""
        gap: Block = []
        self.block.append(gap)
        return gap

    @contextmanager
    def within(self, block: Block) -> Iterator[None]:
        outer, self.block = self.block, block
        try:
            yield
        finally:
            self.block = outer

    def suite(self, head: str) -> Block:
        body: Block = []
        self.block.append(Suite(head, body))
        return body

    def converted(self, value: Value, shape: Shape) -> tuple[Leaf, ...]:
        """Return the leaves of a value in a shape that `unify` has widened its own to."""
        own = value.shape
        if isinstance(shape, Unusable):
            return ()
        if own == shape:
            return value.leaves
        if isinstance(shape, Maybe):
            if own == Fixed(shape.absent):
                return tuple(each() for each in shape.types)
            if isinstance(own, Maybe) and own.absent is shape.absent:
                return value.leaf, *self.converted(value.inner, shape.inner)
            return True, *self.converted(value, shape.inner)
        if isinstance(shape, Record):
            parts = map(self.converted, value.items, shape.items)
            return tuple(leaf for part in parts for leaf in part)
        if isinstance(shape, Choice):
            indexes = [shape.options.index(option) for option in options_of(own)]
            return (self._picked(value.leaf, indexes) if value.leaves else indexes[0],)
        if shape == MIXED:
            return (value.leaf, False) if own == FLOAT else (self.exact_float(self.whole(value)), True)
        return (self.whole(value),) if own.types == (bool,) else value.leaves

    def whole(self, value: Value) -> Leaf:
        """Return the leaf of a bool or an int, as an int."""
        if value.shape.types != (bool,):
            return value.leaf
        return self.let("int({})", value.leaf) if isinstance(value.leaf, str) else int(value.leaf)

    def exact_float(self, whole: Leaf) -> Leaf:
        """Return an int as a float, or fall back if that would round it."""
        if isinstance(whole, str):
            return self.call(machine.exact_float, whole)
        self.require(abs(whole) <= machine.EXACT)
        return float(whole)

    def select(self, index: Leaf, values: Sequence[Value]) -> Value:
        """Return the value at an index that is in range."""
        if not isinstance(index, str):
            return values[int(index)]
        shape = common_shape([value.shape for value in values])
        rows = [self.converted(value, shape) for value in values]
        return Value(shape, tuple(self._picked(index, leaves) for leaves in zip(*rows, strict=True)))

    def _picked(self, index: Leaf, leaves: Sequence[Leaf]) -> Leaf:
        texts = list(map(text, leaves))
        if not isinstance(index, str) or len(set(texts)) == 1:
            return leaves[0 if isinstance(index, str) else int(index)]
        if texts == [text(place) for place in range(len(texts))]:
            return index
        return self.let(f"({', '.join(texts)},)[{index}]")

    def join(self, edges: Sequence[Edge]) -> dict[str, Value]:
        """Return the values after some paths have come together. All edges bring the same names."""
        joined = {}
        for name, first in edges[0].values.items():
            if all(_is_same(edge.values[name], first) for edge in edges):
                joined[name] = first
                continue
            shape = common_shape([edge.values[name].shape for edge in edges])
            joined[name] = Value(shape, tuple(self.variable() for _ in shape.types))
            for edge in edges:
                self.move(edge, {name: joined[name]})
        return joined

    def move(self, edge: Edge, targets: Mapping[str, Value]) -> None:
        """Assign an edge's values to the variables of these targets, all at once."""
        with self.within(edge.moves), suppress(Unreachable):
            pairs = [
                (str(variable), leaf)
                for name, target in targets.items()
                for variable, leaf in zip(
                    target.leaves, self.converted(edge.values[name], target.shape), strict=True
                )
                if variable != leaf
            ]
            assigned = {variable for variable, _ in pairs}
            pairs = [
                (variable, self.let("{}", leaf) if leaf in assigned else leaf) for variable, leaf in pairs
            ]
            self.block += [Assignment((variable,), text(leaf), True) for variable, leaf in pairs]

    def function_text(self, name: str) -> str:
        """Return the whole function, without what nothing reads. Its variables are numbered in order."""
        unread: set[str] = set()
        while True:
            lines = list(_lines(self._root, " ", unread))
            reads = Counter(_VARIABLE.findall(" ".join(read for _, read in lines)))
            found = {each for head, _ in lines for each in _VARIABLE.findall(head) if not reads[each]}
            if found <= unread:
                break
            unread |= found
        whole = "\n".join([f"def {name}(base):", *map("".join, lines), " return"])
        numbers: dict[str, int] = {}
        return _VARIABLE.sub(lambda match: f"v{numbers.setdefault(match[0], len(numbers))}", whole)


def common_shape(shapes: Sequence[Shape]) -> Shape:
    shape = shapes[0]
    for other in shapes[1:]:
        shape = unify(shape, other)
    return shape


def _is_same(a: Value, b: Value) -> bool:
    return bool(a.shape == b.shape) and list(map(text, a.leaves)) == list(map(text, b.leaves))


def _lines(block: Block, indent: str, unread: set[str]) -> Iterator[tuple[str, str]]:
    """Yield each line as the part that it assigns to, and the part that it reads."""
    for each in block:
        if isinstance(each, str):
            yield indent, each
        elif isinstance(each, Assignment):
            if not (each.is_pure and unread.issuperset(each.targets)):
                yield indent + (f"{', '.join(each.targets)} = " if each.targets else ""), each.text
        elif isinstance(each, Suite):
            body = list(_lines(each.body, indent + " ", unread))
            if body or each.head != "else:":
                yield indent, each.head
                yield from body or [(indent + " ", "pass")]
        else:
            yield from _lines(each, indent, unread)
