"""`Context`, which all parts of one translation share, and the objects that stand for all but numbers."""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from operator import is_
from typing import Any, NamedTuple

from sim_proc.game_kernels.systems.emitter import Block, Edge, Emitter, Unreachable, text
from sim_proc.game_kernels.systems.layout import Kinds, Layout
from sim_proc.game_kernels.systems.preparing import Prepared
from sim_proc.game_kernels.systems.shapes import (
    INT,
    UNBOUND,
    Bits,
    Choice,
    Fixed,
    Internal,
    Leaf,
    Maybe,
    Mixed,
    Scalar,
    Unusable,
    Value,
    constant,
    described,
    fixed,
    is_known,
    rebuilt,
)
from sim_proc.game_kernels.values import NotCompilable

RESULT = "<result>"  # among the values of an edge


class Advice(NotCompilable):
    """A refusal that says what to write instead, even if it comes from inside the engine's code."""


@dataclass(frozen=True)
class Part(Internal):
    """The world, or a part of it, that has no value of its own. `kind` is its class."""

    kind: type
    kinds: Kinds = frozenset()  # of a query or a table


@dataclass(frozen=True)
class Bound(Internal):
    """A function with its first argument."""

    function: Any
    owner: Value


@dataclass(frozen=True, eq=False)
class Closure(Internal):
    """A lambda or a generator expression, and the call that it was written in."""

    node: ast.Lambda | ast.GeneratorExp | ast.ListComp
    frame: "Frame"


@dataclass(eq=False)
class Iterated(Internal):
    """An iterator over some sequences at once: what `zip`, `enumerate`, `iter` or a `generator` makes.

    The translation has no state for it, so it must be used once, and in the loop that it was made in.
    """

    sequences: tuple[Value, ...]
    loops: int  # how many were around it
    gives_tuples: bool = False
    generator: Closure | None = None
    is_used: bool = False


@dataclass
class Loop:
    """The ways out of the loop that is being translated."""

    live_at_head: frozenset[str]
    live_after: frozenset[str]
    continues: list[Edge] = field(default_factory=list)
    breaks: list[Edge] = field(default_factory=list)
    has_return: bool = False


@dataclass
class Frame:
    """One call of a function, which is translated in the place of the call."""

    function: Prepared
    variables: dict[str, Value]
    has_returned: str = ""  # the variable that takes a `return` out of the function's loops
    loops: list[Loop] = field(default_factory=list)
    returns: list[Edge] = field(default_factory=list)


class Assumption(NamedTuple):
    """Something from outside a system that was taken for a constant. It is checked before each run."""

    read: Callable[[], Any]
    contents: Any  # the value, or a copy of a list, a dict or a set that may change in place

    def holds(self) -> bool:
        """Equality would not do, since 0 equals -0.0."""
        now, was = self.read(), self.contents
        if now is was or type(now) is not type(was):
            return now is was
        if (
            isinstance(now, list | dict | set)
            and len(now) == len(was)
            and all(map(is_, _items(now), _items(was)))
        ):
            return True
        return isinstance(now, int | float | str) and repr(now) == repr(was)


def _items(container: list[Any] | dict[Any, Any] | set[Any]) -> Iterable[Any]:
    return chain(container, container.values()) if isinstance(container, dict) else container


class Context:
    """The code and the layout that are being made, and the calls that are under way.

    `Translator` adds how to evaluate and to call, which the modules beneath it use through this class.
    """

    def __init__(self, layout: Layout) -> None:
        self.code = Emitter()
        self.layout = layout
        self.frames: list[Frame] = []
        self.assumptions: dict[tuple[int, str], Assumption] = {}

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @contextmanager
    def entering(self, frame: Frame) -> Iterator[None]:
        self.frames.append(frame)
        try:
            yield
        finally:
            self.frames.pop()

    @property
    def loop_depth(self) -> int:
        return sum(len(frame.loops) for frame in self.frames)

    def frame_of(self, closure: Closure, variables: dict[str, Value]) -> Frame:
        """Return a frame in which a closure sees the present values of the variables around it."""
        if not any(frame is closure.frame for frame in self.frames):
            raise Advice(
                "a kernel cannot return a lambda or a generator; return a list, or write it where it is used"
            )
        return Frame(closure.frame.function, closure.frame.variables | variables)

    def evaluate(self, node: ast.expr) -> Value:
        raise NotImplementedError

    def assign(self, target: ast.expr, value: Value) -> None:
        raise NotImplementedError

    def call(self, callee: Any, /, *arguments: Value, **keywords: Value) -> Value:
        """Translate a call of a Python function, or of a value."""
        raise NotImplementedError

    def repeat(self, items: Value, each: Callable[[Value], None]) -> None:
        """Translate a loop over some items that assigns no variable of the present call."""
        raise NotImplementedError

    def assume(self, owner: object, name: str, read: Callable[[], Any]) -> Value:
        """Return the present value of something from outside, and note that the code depends on it."""
        value = read()
        if not self.frame.function.is_the_engines:
            self.assumptions[id(owner), name] = Assumption(read, value)
            self._assume_contents(value)
        return constant(value)

    def _assume_contents(self, value: object) -> None:
        """Note what each list, dict and set within a value holds."""
        if (id(value), "") in self.assumptions or not isinstance(value, tuple | list | dict | set):
            return
        if not isinstance(value, tuple):
            self.assumptions[id(value), ""] = Assumption(lambda: value, copy(value))
        for item in value.values() if isinstance(value, dict) else value:
            self._assume_contents(item)

    def present(self, value: Value) -> Value:
        """Return a value that must not be None, and fall back if it is."""
        while isinstance(value.shape, Maybe):
            self.code.require(value.leaf)
            value = value.inner
        if isinstance(value.shape, Unusable):
            raise Advice(value.shape.reason)
        if value.shape in (Fixed(None), Fixed(UNBOUND)):
            self.code.fall_back()
        return value

    def as_number(self, value: Value) -> Value | None:
        """Return a number, or a member of an IntEnum or an IntFlag as one. Anything else gives None."""
        shape = value.shape
        if isinstance(shape, Scalar | Mixed):
            return value
        if isinstance(shape, Bits):
            return Value(INT, value.leaves) if issubclass(shape.kind, int) else None
        first = shape.options[0] if isinstance(shape, Choice) else shape
        if not (isinstance(first, Fixed) and isinstance(first.value, int)):
            return None
        number = self.folded(int, value)
        if not isinstance(number.shape, Scalar):
            raise Advice("a constant does not fit an int of 64 bits; use a smaller one")
        return number

    def number(self, value: Value) -> Value:
        found = self.as_number(self.present(value))
        if found is None:
            raise NotCompilable(f"expected a number, not {described(value.shape)}{advice_on_constant(value)}")
        return found

    def folded(self, function: Callable[..., Any], *values: Value) -> Value:
        """Call a pure function of known values now, for each option of those that are choices."""
        for place, value in enumerate(values):
            if isinstance(value.shape, Choice):
                return self._tabulated(function, values, place)
        assert all(map(is_known, values))
        try:
            return constant(function(*(rebuilt(value.shape, iter(value.leaves)) for value in values)))
        except Exception:  # Python will raise it, if the game ever gets there
            self.code.fall_back()

    def _tabulated(self, function: Callable[..., Any], values: Sequence[Value], place: int) -> Value:
        choice = values[place]
        options = [
            partial(self.folded, function, *values[:place], Value(option), *values[place + 1 :])
            for option in choice.shape.options
        ]
        return self.either_of(choice, options)

    def either_of(self, choice: Value, cases: Sequence[Callable[[], Value]]) -> Value:
        """Return the result of the case for a choice's option: from a table, if no case needs any code."""
        trial: Block = []
        with self.code.within(trial), suppress(Unreachable):
            results = [case() for case in cases]
        return self.switch(choice, cases) if trial else self.code.select(choice.leaf, results)

    def switch(self, choice: Value, cases: Sequence[Callable[[], Value]], first: int = 0) -> Value:
        """Translate one case for each option of a choice."""
        if first == len(cases) - 1:
            return cases[first]()
        is_it = self.code.let("{} == {}", choice.leaf, first)
        return self.branch(is_it, cases[first], partial(self.switch, choice, cases, first + 1))

    def branch(
        self,
        condition: Leaf,
        if_true: Callable[[], Value],
        if_false: Callable[[], Value],
        live: frozenset[str] | None = None,
    ) -> Value:
        """Translate two paths, and join their results and those of the variables that are `live`."""
        if not isinstance(condition, str):
            return if_true() if condition else if_false()
        frame = self.frame
        before = frame.variables
        ends = []
        for head, path in ((f"if {text(condition)}:", if_true), ("else:", if_false)):
            frame.variables = dict(before)
            with self.code.within(self.code.suite(head)), suppress(Unreachable):
                result = path()
                ends.append((self.code.gap(), frame.variables | {RESULT: result}))
        if not ends:
            raise Unreachable
        names = {name for _, values in ends for name in values if live is None or name in live}
        frame.variables = self.code.join([edge(moves, values, names | {RESULT}) for moves, values in ends])
        return frame.variables.pop(RESULT)


def advice_on_constant(*values: Value) -> str:
    """Return what follows the refusal of a value, if that is one of numpy's."""
    modules = (type(each.shape.value).__module__ for each in values if isinstance(each.shape, Fixed))
    return (
        "; convert the constant with int(), float() or .tolist() where it is made"
        if "numpy" in modules
        else ""
    )


def edge(moves: list[Any], values: Mapping[str, Value], names: frozenset[str] | set[str]) -> Edge:
    """Return an edge that brings these variables, in an order that is the same in every process."""
    return Edge(moves, {name: values.get(name, fixed(UNBOUND)) for name in sorted(names)})
