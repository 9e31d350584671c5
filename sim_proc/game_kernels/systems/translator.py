"""Translates statements, and puts the body of each function in the place of its call."""

import ast
import importlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from types import FunctionType

from sim_proc.game_kernels.systems import attributes, operators, sequences
from sim_proc.game_kernels.systems.context import RESULT, Advice, Frame, Loop, edge
from sim_proc.game_kernels.systems.emitter import Assignment, Block, Edge, Suite, Unreachable, common_shape
from sim_proc.game_kernels.systems.expressions import Expressions
from sim_proc.game_kernels.systems.preparing import prepared
from sim_proc.game_kernels.systems.shapes import NONE, Leaf, Record, Unusable, Value, constant
from sim_proc.game_kernels.values import NotCompilable
from sim_proc.source.trees import own_nodes

MOST_PASSES = 12  # over one loop, while the shapes of its variables still widen
MOST_UNROLLED = 16
_ADVICE: dict[type, str] = {
    **dict.fromkeys((ast.Try, ast.TryStar), "a kernel cannot catch an error; test for the case with `if`"),
    **dict.fromkeys(
        (ast.Global, ast.Nonlocal), "a kernel cannot change an outer variable; use a field of a tc.State"
    ),
    **dict.fromkeys(
        (ast.FunctionDef, ast.ClassDef), "a kernel cannot define this; move it out of the function"
    ),
    **dict.fromkeys((ast.Import, ast.ImportFrom), "a kernel cannot import; do that at the top of the file"),
}


class Translator(Expressions):
    """Translates one system."""

    def inline(self, function: FunctionType, variables: dict[str, Value]) -> Value:
        name = function.__name__
        if any(
            frame.function.source.function is function and not frame.function.is_the_engines
            for frame in self.frames
        ):
            raise Advice(f"{name} calls itself, which a kernel cannot; use a loop")
        try:
            frame = Frame(prepared(function), variables, self.code.variable())
        except TypeError:
            raise NotCompilable(f"{name} has no source that a kernel can read; write it with `def`") from None
        is_first_of_the_engines = frame.function.is_the_engines and not self.frame.function.is_the_engines
        try:
            return self.body(frame)
        except NotCompilable as error:
            if (
                isinstance(error, Advice)
                or not is_first_of_the_engines
                or function.__module__.endswith(".models")
            ):
                raise
            raise NotCompilable(
                f"a kernel cannot use {function.__qualname__}; do that in a plain system, through a field"
            ) from error

    def body(self, frame: Frame) -> Value:
        """Translate a function. If it has several returns, it becomes a loop that each of them leaves."""
        code = self.code
        body: Block = []
        with self.entering(frame), code.within(body), suppress(Unreachable):
            self._block(frame.function.source.tree.body)
            self._return(NONE)
        if len(frame.returns) == 1 and any(each is frame.returns[0].moves for each in body):
            body.pop()  # its `break`
            code.block.append(body)
        else:
            code.block += [Assignment((frame.has_returned,), "False", True), Suite("while True:", body)]
        if not frame.returns:
            raise Unreachable
        return code.join(frame.returns)[RESULT]

    def _return(self, value: Value) -> None:
        frame = self.frame
        frame.returns.append(Edge(self.code.gap(), {RESULT: value}))
        if frame.loops:
            self.code.statement(f"{frame.has_returned} = True")
        for loop in frame.loops:
            loop.has_return = True
        self.code.statement("break")
        raise Unreachable

    def _block(self, statements: list[ast.stmt]) -> Value:
        for statement in statements:
            with self.at(statement):
                self._statement(statement)
        return NONE

    def _statement(self, node: ast.stmt) -> None:
        frame = self.frame
        match node:
            case ast.Pass() | ast.AnnAssign(value=None):
                pass
            case ast.Expr(value):
                self.evaluate(value)
            case ast.Assign(targets, value):
                result = self.evaluate(value)
                for target in targets:
                    self.assign(target, result)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, self.evaluate(value))
            case ast.AugAssign():
                self._update(node)
            case ast.If(test, body, otherwise):
                live = frame.function.liveness.after[node] | frame.function.captured
                self.branch(
                    self.test(test), partial(self._block, body), partial(self._block, otherwise), live
                )
            case ast.While(test, body):
                self._loop(node, partial(self.test, test), partial(self._block, body))
            case ast.For():
                self._for(node)
            case ast.Break() | ast.Continue():
                self._jump(is_break=isinstance(node, ast.Break))
            case ast.Return(value):
                self._return(NONE if value is None else self.evaluate(value))
            case ast.Raise():
                self.code.fall_back()
            case ast.Assert(test):
                self.code.require(self.test(test))
            case ast.Try(body, _, otherwise, []) if frame.function.is_the_engines:
                self._block(body + otherwise)  # an error falls back, and Python then runs the handler
            case ast.ImportFrom(str(module), [alias]) if frame.function.is_the_engines:
                frame.variables[alias.name] = constant(getattr(importlib.import_module(module), alias.name))
            case _:
                first_line = ast.unparse(node).splitlines()[0][:60]
                raise NotCompilable(
                    _ADVICE.get(type(node), f"`{first_line}` cannot be compiled; leave it to another system")
                )

    def _update(self, node: ast.AugAssign) -> None:
        target = node.target
        operate = partial(operators.binary, self, type(node.op))
        if isinstance(target, ast.Attribute):
            owner, name = self.evaluate(target.value), self._private(target.attr)
            attributes.put(
                self, owner, name, operate(attributes.get(self, owner, name), self.evaluate(node.value))
            )
        elif isinstance((old := self.evaluate(target)).shape, Record) and old.shape.kind is list:
            raise NotCompilable("a kernel cannot change a list; make it with a comprehension")
        else:
            self.assign(target, operate(old, self.evaluate(node.value)))

    def _for(self, node: ast.For) -> None:
        items = self.present(self.evaluate(node.iter))
        if _must_be_unrolled(items, node):
            for item in items.items:
                self.assign(node.target, item)
                self._block(node.body)
            return
        cursor = sequences.cursor(self, items, self._skip_unless)

        def body() -> None:
            self.assign(node.target, cursor.item())
            self._block(node.body)

        self._loop(node, cursor.advance, body)

    def repeat(self, items: Value, each: Callable[[Value], None]) -> None:
        cursor = sequences.cursor(self, items, self._skip_unless)
        with self.entering(Frame(self.frame.function, {})):
            self._loop(None, cursor.advance, lambda: each(cursor.item()))

    def _skip_unless(self, condition: Value) -> None:
        self.branch(operators.truth(self, condition), lambda: NONE, partial(self._jump, is_break=False))

    def _jump(self, *, is_break: bool) -> Value:
        loop = self.frame.loops[-1]
        edges, live = (loop.breaks, loop.live_after) if is_break else (loop.continues, loop.live_at_head)
        edges.append(edge(self.code.gap(), self.frame.variables, live))
        self.code.statement("break" if is_break else "continue")
        raise Unreachable

    def _loop(
        self, node: ast.While | ast.For | None, goes_on: Callable[[], Leaf], body: Callable[[], object]
    ) -> None:
        """Translate a loop, again and again until the variables that it carries round keep their shapes."""
        code, frame = self.code, self.frame
        liveness = frame.function.liveness
        assigned = {
            each.id
            for each in own_nodes([node] if node else [])
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
        }
        captured = frame.function.captured
        carried = (liveness.at_head[node] | captured) & assigned if node else frozenset()
        before = frame.variables
        entry = edge(code.gap(), before, carried)
        shapes = {name: value.shape for name, value in entry.values.items()}
        returns = len(frame.returns)
        for _ in range(MOST_PASSES):
            heads = {
                name: Value(shape, tuple(code.variable() for _ in shape.types))
                for name, shape in shapes.items()
            }
            frame.variables = before | heads
            del frame.returns[returns:]
            loop = Loop(carried, liveness.after[node] | captured if node else frozenset())
            block = self._pass_over(loop, goes_on, body)
            wider = {
                name: common_shape([shape, *(each.values[name].shape for each in loop.continues)])
                for name, shape in shapes.items()
            }
            if wider == shapes:
                break
            shapes = wider
        else:
            raise NotCompilable("a variable of this loop keeps changing its type; give it one")
        for each in (entry, *loop.continues):
            code.move(each, heads)
        code.block.append(Suite("while True:", block))
        if loop.has_return:
            code.suite(f"if {frame.has_returned}:").append("break")
        if not loop.breaks:
            code.fall_back()
        frame.variables = code.join(loop.breaks)

    def _pass_over(self, loop: Loop, goes_on: Callable[[], Leaf], body: Callable[[], object]) -> Block:
        block: Block = []
        self.frame.loops.append(loop)
        with self.code.within(block), suppress(Unreachable):
            self.branch(goes_on(), lambda: NONE, partial(self._jump, is_break=True))
            body()
            self._jump(is_break=False)
        self.frame.loops.pop()
        return block


def _must_be_unrolled(items: Value, node: ast.For) -> bool:
    """Return whether a loop is over a few things, such as kinds, that its body needs to have as constants."""
    if not (
        isinstance(items.shape, Record)
        and items.shape.kind is not range
        and len(items.items) <= MOST_UNROLLED
    ):
        return False
    return not _jumps(node.body) and any(
        not item.leaves or isinstance(common_shape(items.shape.items), Unusable) for item in items.items
    )


def _jumps(nodes: Iterable[ast.AST]) -> bool:
    """Return whether some statements have a `break` or a `continue` that is not of a loop among them."""
    inner = (each for each in nodes if not isinstance(each, ast.For | ast.While | ast.expr))
    return any(
        isinstance(each, ast.Break | ast.Continue) or _jumps(ast.iter_child_nodes(each)) for each in inner
    )
