"""Translates a call of anything but a function whose body is put in the place of the call."""

import ast
import inspect
import sys
from collections.abc import Hashable, Mapping, Sequence
from enum import Enum
from functools import partial
from types import FunctionType
from typing import Any

from protocol.kernels.keys import is_kernel
from sim_proc.game_kernels.geometry import WIDTHS, floats_of
from sim_proc.game_kernels.source import KernelSource, source_of
from sim_proc.game_kernels.systems import hosting
from sim_proc.game_kernels.systems.context import Advice, Bound, Closure, Context, Part
from sim_proc.game_kernels.systems.library import LIBRARY
from sim_proc.game_kernels.systems.shapes import (
    Choice,
    Fixed,
    Handle,
    Maybe,
    Record,
    Scalar,
    Shape,
    Unusable,
    Value,
    constant,
    described,
    is_known,
    record,
)
from sim_proc.game_kernels.systems.world_calls import IN_PYTHON, WORLD_CALLS
from sim_proc.game_kernels.translation import Translation
from sim_proc.game_kernels.values import NotCompilable, TupleType, Type
from sim_proc.step.queries import Hit
from sim_proc.step.world import World

_PURE_METHODS = dict.keys, dict.values, dict.items, tuple.index, tuple.count, list.index, list.count


_INSTEAD = {"random": "use w.rng", "numpy": "use tc's maths, on one number at a time"}


class Calls(Context):
    """Adds calls to a context. `number_kernels` has the game's kernels of numbers that the system calls."""

    number_kernels: Translation | None = None

    def inline(self, function: FunctionType, variables: dict[str, Value]) -> Value:
        raise NotImplementedError

    def call(self, callee: Any, /, *arguments: Value, **keywords: Value) -> Value:
        if isinstance(callee, Value):
            return self._call_value(self.present(callee), arguments, keywords)
        if isinstance(callee, Bound):
            return self.call(callee.function, callee.owner, *arguments, **keywords)
        if isinstance(callee, partial):
            preset = {name: constant(value) for name, value in callee.keywords.items()}
            return self.call(callee.func, *map(constant, callee.args), *arguments, **preset | keywords)
        if isinstance(callee, Closure) and isinstance(callee.node, ast.Lambda):
            return self._call_lambda(callee.node, callee, arguments, keywords)
        name = getattr(callee, "__name__", type(callee).__name__)
        if isinstance(callee, Hashable) and (translate := LIBRARY.get(callee) or WORLD_CALLS.get(callee)):
            _bound(translate, name, (self, *arguments), keywords)
            return translate(self, *arguments, **keywords)
        is_class = isinstance(callee, type)
        if callee is Hit or (is_class and issubclass(callee, tuple) and hasattr(callee, "_fields")):
            return record(callee, list(_bound(callee, name, arguments, keywords).values()))
        makes_a_value = is_class and (
            issubclass(callee, Enum) or callee.__module__.startswith("protocol.values.")
        )
        given = [*arguments, *keywords.values()]
        if (makes_a_value or any(callee is each for each in _PURE_METHODS)) and all(map(is_known, given)):
            return self.folded(partial(_call_with_keywords, callee, list(keywords)), *given)
        module = getattr(callee, "__module__", None) or type(getattr(callee, "__self__", callee)).__module__
        package = module.partition(".")[0]
        if not isinstance(callee, FunctionType) or package == "numpy" or _is_of_python(callee):
            advice = _INSTEAD.get(package, "see the manual for what a kernel can call")
            raise NotCompilable(f"a kernel cannot call {name} here; {advice}")
        return self._call_function(callee, arguments, keywords)

    def _call_value(self, callee: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        if isinstance(callee.shape, Choice):
            cases = [partial(self.call, each.value, *arguments, **keywords) for each in callee.shape.options]
            return self.switch(callee, cases)
        if not isinstance(callee.shape, Fixed):
            raise NotCompilable(f"{described(callee.shape)} cannot be called")
        return self.call(callee.shape.value, *arguments, **keywords)

    def _call_lambda(
        self, node: ast.Lambda, closure: Closure, arguments: Sequence[Value], keywords: Mapping[str, Value]
    ) -> Value:
        names = [each.arg for each in node.args.args]
        if (
            keywords
            or len(names) != len(arguments)
            or len(list(ast.iter_child_nodes(node.args))) != len(names)
        ):
            raise NotCompilable("a lambda in a kernel takes its arguments by position, and has no defaults")
        with self.entering(self.frame_of(closure, dict(zip(names, arguments, strict=True)))):
            return self.evaluate(node.body)

    def _call_function(
        self, function: FunctionType, arguments: Sequence[Value], keywords: Mapping[str, Value]
    ) -> Value:
        variables = _bound(function, function.__name__, arguments, keywords)
        if is_kernel(function):
            return hosting.call_kernel(self, function, list(variables.values()))
        if f"{function.__module__}.{function.__name__}" in IN_PYTHON:
            result = hosting.shape_of_hint(function.__annotations__["return"])
            return hosting.call_in_python(self, function, arguments, keywords, result)
        if (source := source_of(function)) is None:
            return self.inline(function, variables)
        variables = _bound(source.function, function.__name__, arguments, keywords)
        shapes = [
            each.shape.inner if isinstance(each.shape, Maybe) else each.shape for each in variables.values()
        ]
        if any(isinstance(shape, Handle) or shape == Fixed(Part(World)) for shape in shapes):
            return self.inline(source.function, variables)
        return self._call_number_kernel(source, list(map(self.present, variables.values())))

    def _call_number_kernel(self, source: KernelSource, arguments: list[Value]) -> Value:
        """Call a game's kernel of numbers, whose ints wrap around here as they do anywhere."""
        types = tuple(_type_of(value.shape) for value in arguments)
        if None in types:
            raise Advice(f"{source.name} takes vectors, and numbers that have one type; use float(...)")
        self.number_kernels = self.number_kernels or Translation(source, types)
        made = self.number_kernels.translate(source, types)
        texts = [
            hosting.argument_text(self, value, _shape_of(type_))
            for value, type_ in zip(arguments, types, strict=True)
        ]
        return hosting.result_of(self, f"{made.text}({', '.join(texts)})", _shape_of(made.type))


def _is_of_python(function: FunctionType) -> bool:
    """Return whether a function is the standard library's."""
    return function.__globals__.get("__name__", "").partition(".")[0] in sys.stdlib_module_names


def _call_with_keywords(callee: Any, names: list[str], *given: Any) -> Any:
    """Call something with the last of these values as the keywords of these names."""
    count = len(given) - len(names)
    return callee(*given[:count], **dict(zip(names, given[count:], strict=True)))


def _bound(
    function: Any, name: str, arguments: Sequence[Any], keywords: Mapping[str, Value]
) -> dict[str, Value]:
    """Return the value of each parameter."""
    signature = inspect.signature(function, follow_wrapped=False)
    try:
        bound = signature.bind(*arguments, **keywords)
    except TypeError as error:
        raise NotCompilable(f"{name} cannot take these arguments in a kernel: {error}") from None
    variables = {}
    for key, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            variables[key] = record(tuple, list(bound.arguments.get(key, ())))
        elif parameter.kind is parameter.VAR_KEYWORD:
            variables[key] = Value(Unusable("a kernel cannot read **keywords; name each parameter"))
        else:
            variables[key] = bound.arguments[key] if key in bound.arguments else constant(parameter.default)
    return variables


def _type_of(shape: Shape) -> Type:
    """Return the type that a kernel of numbers gives to a shape, or None if it takes no such value."""
    if isinstance(shape, Scalar):
        return shape.type
    if not isinstance(shape, Record):
        return None
    if shape.kind in WIDTHS:
        return floats_of(shape.kind)
    items = tuple(map(_type_of, shape.items))
    return None if None in items else TupleType(items)


def _shape_of(type_: Type) -> Shape:
    if isinstance(type_, TupleType):
        return Record(type_.kind, tuple(map(_shape_of, type_.items)))
    return Scalar(type_) if isinstance(type_, type) else Fixed(None)
