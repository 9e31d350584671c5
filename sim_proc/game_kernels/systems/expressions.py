"""Translates expressions, and the targets of assignments."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from sim_proc.game_kernels.systems import arithmetic, attributes, operators, sequences
from sim_proc.game_kernels.systems.calls import Calls
from sim_proc.game_kernels.systems.context import Closure, Iterated
from sim_proc.game_kernels.systems.library import known
from sim_proc.game_kernels.systems.operators import boolean
from sim_proc.game_kernels.systems.shapes import (
    NONE,
    UNBOUND,
    Fixed,
    Handle,
    Leaf,
    Maybe,
    Record,
    Unusable,
    Value,
    constant,
    fixed,
    record,
)
from sim_proc.game_kernels.values import NotCompilable

_TEXT = Unusable("a kernel cannot make a string; choose among constant ones")


class Expressions(Calls):
    """Adds expressions to a context."""

    @contextmanager
    def at(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        """Report what cannot be compiled at this node's line, if that is one of the author's."""
        function = self.frame.function
        try:
            yield
        except (NotCompilable, LookupError, TypeError, ValueError, AttributeError, AssertionError) as error:
            if function.is_the_engines:
                raise
            # Wrong code can break what the translation takes for granted, as it would break Python.
            quoted = ast.unparse(node).splitlines()[0][:60]
            unforeseen = f"`{quoted}` cannot be compiled; take @tc.kernel off to try it"
            text = str(error) if isinstance(error, NotCompilable) else unforeseen
            raise function.source.refusal(node.lineno, text) from None

    def evaluate(self, node: ast.expr) -> Value:
        with self.at(node):
            return self._evaluate(node)

    def test(self, node: ast.expr) -> Leaf:
        """Return the truth of a condition, whose parts may be of different types."""
        if isinstance(node, ast.BoolOp):
            return self._short_circuit(type(node.op), node.values, lambda each: boolean(self.test(each))).leaf
        with self.at(node):
            return operators.truth(self, self.evaluate(node))

    def _evaluate(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value):
                return constant(value)
            case ast.Name(name):
                return self._variable(name)
            case ast.Attribute(ast.Call(ast.Name("super"), []), name):
                return self._inherited(name)
            case ast.Attribute(owner, name):
                return attributes.get(self, self.evaluate(owner), self._private(name))
            case ast.Subscript(owner, ast.Slice() as span):
                return self._sliced(self.present(self.evaluate(owner)), span)
            case ast.Subscript(owner, index):
                return sequences.item(self, self.evaluate(owner), self.evaluate(index))
            case ast.Tuple(items) | ast.List(items):
                return record(tuple if isinstance(node, ast.Tuple) else list, self._spread(items))
            case ast.BinOp(left, operator, right):
                return operators.binary(self, type(operator), self.evaluate(left), self.evaluate(right))
            case ast.UnaryOp(ast.Not(), operand):
                return boolean(arithmetic.opposite(self.code, self.test(operand)))
            case ast.UnaryOp(operator, operand):
                return operators.unary(self, type(operator), self.evaluate(operand))
            case ast.BoolOp(operator, operands):
                return self._short_circuit(type(operator), operands, self.evaluate)
            case ast.Compare(first, comparisons, others):
                return self._chain(self.evaluate(first), comparisons, others)
            case ast.IfExp(test, chosen, other):
                return self.branch(
                    self.test(test), partial(self.evaluate, chosen), partial(self.evaluate, other)
                )
            case ast.NamedExpr(target, value):
                self.assign(target, result := self.evaluate(value))
                return result
            case ast.Call():
                return self._call(node)
            case ast.Lambda():
                return fixed(Closure(node, self.frame))
            case ast.GeneratorExp(_, [clause]) | ast.ListComp(_, [clause]):
                if node in self.frame.function.leaks:
                    raise NotCompilable("in a kernel, `:=` cannot reach out of a comprehension; write a loop")
                sources = (self.evaluate(clause.iter),)
                generator = fixed(Iterated(sources, self.loop_depth, generator=Closure(node, self.frame)))
                return sequences.listed(self, generator) if isinstance(node, ast.ListComp) else generator
            case ast.JoinedStr():
                return Value(_TEXT)
        raise NotCompilable(
            f"`{ast.unparse(node)[:60]}` cannot be compiled; use numbers, vectors, tuples and plain loops"
        )

    def _variable(self, name: str) -> Value:
        frame = self.frame
        if name in frame.variables or name in frame.function.variables:
            value = frame.variables.get(name, fixed(UNBOUND))
            if isinstance(value.shape, Maybe) and value.shape.absent is UNBOUND:
                self.code.require(value.leaf)
                return value.inner
            return self.present(value) if value.shape == Fixed(UNBOUND) else value
        source = frame.function.source
        if name not in source.outer_names:
            raise NotCompilable(f"{name} is not defined; define it above `tc.Game(...)`")
        if name in source.cells:
            return self.assume(
                source.cells[name], name, partial(getattr, source.cells[name], "cell_contents")
            )
        scope = source.function.__globals__
        return (
            self.assume(scope, name, partial(scope.get, name))
            if name in scope
            else constant(source.outer_names[name])
        )

    def _private(self, name: str) -> str:
        """Return an attribute's name as Python rewrites it in a method."""
        owners = self.frame.function.source.function.__qualname__.split(".")[-2:-1]
        is_private = name.startswith("__") and not name.endswith("__") and owners
        return f"_{owners[0].lstrip('_')}{name}" if is_private else name

    def _inherited(self, name: str) -> Value:
        """Translate `super().name`."""
        source = self.frame.function.source
        owner = source.cells["__class__"].cell_contents
        row = self._variable(next(iter(source.signature.parameters)))
        later_bases = (
            kind.__mro__[kind.__mro__.index(owner) + 1 :]
            for kind in getattr(row.shape, "kinds", [owner])
            if issubclass(kind, owner)
        )
        found = {next((base for base in bases if name in vars(base)), object) for bases in later_bases}
        if isinstance(row.shape, Handle):
            self.code.require(operators.is_instance(self, row, owner))
        if len(found) != 1:
            raise NotCompilable(f"super().{name} is missing, or differs between kinds; name the base")
        return attributes.of_class(self, next(iter(found)), name, row)

    def _sliced(self, owner: Value, span: ast.Slice) -> Value:
        ends = [
            None if end is None else known(self.evaluate(end), "a slice")
            for end in (span.lower, span.upper, span.step)
        ]
        if not (isinstance(owner.shape, Record) and issubclass(owner.shape.kind, tuple)):
            raise NotCompilable("only a tuple can be sliced in a kernel; loop over a range of indexes")
        return record(tuple, owner.items[slice(*ends)])

    def _spread(self, nodes: list[ast.expr]) -> list[Value]:
        values = []
        for node in nodes:
            is_starred = isinstance(node, ast.Starred)
            value = self.evaluate(node.value if isinstance(node, ast.Starred) else node)
            values += sequences.unpacked(self, value) if is_starred else [value]
        return values

    def _short_circuit(self, operator: type, operands: list[ast.expr], evaluate: Any) -> Value:
        first: Value = evaluate(operands[0])
        if len(operands) == 1:
            return first
        rest = partial(self._short_circuit, operator, operands[1:], evaluate)
        is_true = operators.truth(self, first)
        if operator is ast.And:
            return self.branch(is_true, rest, lambda: self._if_false(first))
        return self.branch(is_true, lambda: first.inner if isinstance(first.shape, Maybe) else first, rest)

    def _if_false(self, value: Value) -> Value:
        """Return a value that is known to be false. An entity or a hit is false only if it is None."""
        if not isinstance(value.shape, Maybe):
            return value
        with self.code.within([]):
            is_always_true = operators.truth(self, value.inner) is True
        return NONE if is_always_true else value

    def _chain(self, left: Value, comparisons: list[ast.cmpop], others: list[ast.expr]) -> Value:
        node = others[0]
        is_set = isinstance(node, ast.Set) and isinstance(comparisons[0], ast.In | ast.NotIn)
        right = (
            record(tuple, self._spread(node.elts))
            if is_set and isinstance(node, ast.Set)
            else self.evaluate(node)
        )
        holds = operators.compare(self, type(comparisons[0]), left, right)
        if len(others) == 1:
            return boolean(holds)
        return self.branch(
            holds, partial(self._chain, right, comparisons[1:], others[1:]), partial(boolean, False)
        )

    def _call(self, node: ast.Call) -> Value:
        callee = self.evaluate(node.func)
        arguments = self._spread(node.args)
        if any(keyword.arg is None for keyword in node.keywords):
            raise NotCompilable("a kernel cannot pass **keywords; name each one")
        keywords = {str(keyword.arg): self.evaluate(keyword.value) for keyword in node.keywords}
        return self.call(callee, *arguments, **keywords)

    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.frame.variables[name] = value
            case ast.Attribute(owner, name):
                attributes.put(self, self.evaluate(owner), self._private(name), value)
            case ast.Tuple(targets) | ast.List(targets) if not any(
                isinstance(each, ast.Starred) for each in targets
            ):
                for each, item in zip(targets, sequences.unpacked(self, value, len(targets)), strict=True):
                    self.assign(each, item)
            case _:
                raise NotCompilable(
                    f"a kernel cannot assign to `{ast.unparse(target)}`; use a variable or a field"
                )
