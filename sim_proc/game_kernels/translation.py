"""Translates a kernel, and those that it calls, for one set of argument types."""

import ast
import builtins
from types import CodeType
from typing import NamedTuple

from sim_proc.game_kernels.expressions import ArrayRow, ExpressionTranslator, element_of, local
from sim_proc.game_kernels.geometry import VECTORS, kind_of, operation
from sim_proc.game_kernels.source import KernelSource, number_named
from sim_proc.game_kernels.terms import Term
from sim_proc.game_kernels.values import ArrayType, NotCompilable, TupleType, Type, literal, widest, zero

RESULT = "return"  # as in a function's annotations; no variable can have this name
LOOP_HOOK = "loop_hook"  # plain Python calls it in each iteration of a loop, and it can stop a slow call


class TranslatedFunction(NamedTuple):
    """The translated source of one function."""

    name: str
    file: str
    lines: list[tuple[int, str]]  # each with the author's line that it came from

    def texts(self) -> list[str]:
        """Return the definitions for the compiler. This function's own is the last."""
        tree = ast.parse("\n".join(text for _, text in self.lines if text.strip() != f"{LOOP_HOOK}()"))
        lambdas = _NamedLambdas(self.name)
        own = ast.unparse(lambdas.visit(tree))
        return [*lambdas.definitions, own]

    def code(self) -> CodeType:
        """Compile the definition for plain Python, so that its tracebacks lead to the author's lines."""
        tree = ast.parse("\n".join(text for _, text in self.lines))
        for node in ast.walk(tree):
            if isinstance(node, ast.stmt | ast.expr | ast.arg):
                node.lineno = node.end_lineno = self.lines[node.lineno - 1][0]
                node.col_offset = node.end_col_offset = -1
        return compile(tree, self.file, "exec", dont_inherit=True)


class _NamedLambdas(ast.NodeTransformer):
    """Turns lambdas into functions. Where numba inlines one, it drops unused results and their errors."""

    def __init__(self, prefix: str) -> None:
        self.definitions: list[str] = []
        self._prefix = prefix

    def visit_Lambda(self, node: ast.Lambda) -> ast.Name:
        body = ast.unparse(self.visit(node.body))
        name = f"{self._prefix}_part{len(self.definitions)}"
        self.definitions.append(f"def {name}({ast.unparse(node.args)}): return {body}")
        return ast.Name(name)


class Translation:
    """A kernel and all those that it calls, translated for one set of argument types."""

    def __init__(self, source: KernelSource, arguments: tuple[Type, ...]) -> None:
        self.name = source.name
        self.arguments = arguments
        self.loops = self.writes = False  # whether it has a loop, and whether it writes to an array
        self.raises: list[
            TranslatedFunction
        ] = []  # each raises one of the author's errors, at the author's line
        self.functions: list[TranslatedFunction] = []  # the one that Python calls is last
        self._made: dict[tuple[KernelSource, tuple[Type, ...]], Term] = {}
        self._in_progress: list[KernelSource] = []
        self.result = self.translate(source, arguments).type

    def translate(self, source: KernelSource, arguments: tuple[Type, ...]) -> Term:
        """Translate one kernel if that is not yet done, and return its function's name and result type."""
        if source in self._in_progress:
            raise NotCompilable("a kernel cannot call itself; use a loop")
        if (source, arguments) not in self._made:
            self._in_progress.append(source)
            body = _BodyTranslator(source, arguments, self)
            self._in_progress.pop()
            name = f"{source.name}_for{len(self.functions)}"
            self.functions.append(TranslatedFunction(name, source.file, body.as_function(name)))
            self._made[source, arguments] = Term(name, body.types.get(RESULT))
        return self._made[source, arguments]


class _BodyTranslator:
    """Translates the statements of one kernel.

    A variable has one type throughout: the widest of all that it is given. So the statements are translated
    again and again, until no type widens any more.
    """

    def __init__(self, source: KernelSource, arguments: tuple[Type, ...], translation: Translation) -> None:
        self._source = source
        self._translation = translation
        self._given = dict(zip(source.signature.parameters, arguments, strict=True))
        self.types = dict(self._given)
        if RESULT in source.floats:
            self.types[RESULT] = float
        self._expressions = ExpressionTranslator(source, self.types, translation.translate)
        with self._expressions.at(source.tree):
            for name in source.floats & self._given.keys():
                self._widen(name, float)
        settled = None
        while settled != self.types:
            settled = dict(self.types)
            self._lines: list[tuple[int, str]] = []
            self._depth = 0
            self._line = source.tree.lineno
            self._block(source.tree.body)

    def as_function(self, name: str) -> list[tuple[int, str]]:
        """Return the lines of the whole definition, each with the author's line that it came from."""
        opening = [f"def {name}({', '.join(f'{given}_0' for given in self._given)}):"]
        for variable, type_ in self.types.items():
            if variable in self._given:
                argument = Term(f"{variable}_0", self._given[variable])
                opening.append(f" {local(variable)} = {argument.cast_to(type_)}")
            elif variable != RESULT:  # or Python would raise where the compiler reads a zero
                opening.append(f" {local(variable)} = {literal(zero(type_))}")
        nothing = "ValueError('the kernel returned nothing')"
        ending = f" {self._raising(nothing)}" if self.types.get(RESULT) else " return"
        first = self._source.tree.lineno
        return [*((first, text) for text in opening), *self._lines, (self._line, ending)]

    def _emit(self, text: str) -> None:
        self._lines.append((self._line, " " * self._depth + text))

    def _raising(self, error: str) -> str:
        """Return a statement that stands for `raise error`. Compiled code knows no file and no line."""
        lines = [(self._line, f"def {self._source.name}(): raise {error}")]
        function = TranslatedFunction(self._source.name, self._source.file, lines)
        raises = self._translation.raises
        if function not in raises:
            raises.append(function)
        return f"raise Raised({raises.index(function)})"

    def _begin_iteration(self) -> None:
        self._translation.loops = True
        self._emit(f" {LOOP_HOOK}()")

    def _block(self, statements: list[ast.stmt], otherwise: list[ast.stmt] | None = None) -> None:
        self._depth += 1
        self._emit("pass")
        for statement in statements:
            self._line = statement.lineno
            with self._expressions.at(statement):
                self._statement(statement)
        self._depth -= 1
        if otherwise:
            self._emit("else:")
            self._block(otherwise)

    def _statement(self, node: ast.stmt) -> None:
        term = self._expressions.term
        match node:
            case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
                pass
            case ast.Break() | ast.Continue():
                self._emit(ast.unparse(node))
            case ast.Expr(value):
                self._emit(term(value).text)
            case ast.Assign(targets, value):
                held = self._temporary(term(value))
                for target in targets:
                    self._assign(target, held)
            case ast.AnnAssign(target, hint, ast.expr() as value):
                number = number_named(ast.unparse(hint))
                given = self._temporary(term(value))
                self._assign(target, Term(given.cast_to(number), number) if number else given)
            case ast.AugAssign(ast.Subscript() as target, operator, value):
                self._update(target, operator, value)
            case ast.AugAssign(target, operator, value):
                self._assign(target, operation(operator, term(target), term(value)))
            case ast.If(condition, body, otherwise) | ast.While(condition, body, otherwise):
                self._emit(f"{type(node).__name__.lower()} {self._expressions.test(condition)}:")
                if isinstance(node, ast.While):
                    self._begin_iteration()
                self._block(body, otherwise)
            case ast.For():
                self._loop(node)
            case ast.Return(None | ast.Constant(None)):
                self._widen(RESULT, None)
                self._emit("return")
            case ast.Return(ast.expr() as value):
                given = self._temporary(term(value))
                self._emit(f"return {given.cast_to(self._widen(RESULT, given.type))}")
            case ast.Assert(condition, message):
                text = message.value if isinstance(message, ast.Constant) else ast.unparse(condition)
                raising = self._raising(f"AssertionError({text!r})")
                self._emit(f"if not {self._expressions.test(condition)}: {raising}")
            case ast.Raise(ast.Call(ast.Name(name), [ast.Constant(str(text))])) if hasattr(builtins, name):
                self._emit(self._raising(f"{name}({text!r})"))
            case _:
                raise NotCompilable(f"`{ast.unparse(node).splitlines()[0][:60]}` cannot be compiled")

    def _loop(self, node: ast.For) -> None:
        over = node.iter
        each = f"each_{len(self._lines)}"
        if isinstance(over, ast.Call) and self._expressions.outer(over.func) is range:
            item = self._range(over, each)
        else:
            items = self._expressions.term(over)
            item = Term(each, element_of(items))
            alike = (
                TupleType((item.type,) * len(items.items))
                if isinstance(items.type, TupleType)
                else items.type
            )
            self._emit(f"for {each} in {items.cast_to(alike)}:")
        self._begin_iteration()
        self._depth += 1
        self._assign(node.target, item)
        self._depth -= 1
        self._block(node.body, node.orelse)

    def _range(self, call: ast.Call, each: str) -> Term:
        """Open a loop over a range, and return its item. numba's own `range` overflows at wide spans."""
        if call.keywords or not 1 <= len(call.args) <= 3:
            raise NotCompilable("range takes one, two or three numbers")
        bounds = [self._temporary(Term(self._expressions.term(a).cast_to(int), int)).text for a in call.args]
        if len(bounds) == 3:
            start, _, step = bounds
            self._emit(f"for {each} in range(range_length({', '.join(bounds)})):")
            return Term(f"wrap(unsigned({start}) + unsigned({each}) * unsigned({step}))", int)
        if len(bounds) == 2:
            bounds[1] = f"safe_stop({', '.join(bounds)})"
        self._emit(f"for {each} in range({', '.join(bounds)}):")
        return Term(each, int)

    def _temporary(self, value: Term) -> Term:
        """Put a value in a temporary, so that it is worked out once however often it is used."""
        if isinstance(value.type, ArrayType) or value.type is None:
            raise NotCompilable("only a number, a tuple or a vector can be named or returned")
        name = f"held_{len(self._lines)}"
        self._emit(f"{name} = {value.text}")
        return Term(name, value.type)

    def _assign(self, target: ast.expr, value: Term) -> None:
        if isinstance(target, ast.Name):
            self._emit(f"{local(target.id)} = {value.cast_to(self._widen(target.id, value.type))}")
        elif isinstance(target, ast.Tuple) and len(target.elts) == len(value.items):
            for part, item in zip(target.elts, value.items, strict=True):
                self._assign(part, item)
        elif kind_of(value) and (row := self._expressions.row(target, self._temporary)):
            self._write_row(row, value)
        else:
            self._write(self._cell_to_write(target), value)

    def _update(self, target: ast.Subscript, operator: ast.operator, value: ast.expr) -> None:
        """Translate `a[i, j] += x` and the like, or the adding or subtracting of a vector to a row."""
        row = self._expressions.row(target, self._temporary)
        if row is None:
            cell = self._cell_to_write(target)
            self._write(cell, operation(operator, cell, self._expressions.term(value)))
            return
        change = self._expressions.term(value)
        kind = kind_of(change)
        if kind not in VECTORS or not isinstance(operator, ast.Add | ast.Sub):
            name = ast.unparse(target)
            raise NotCompilable(
                f"a kernel takes one number of an array at a time, or adds a vector to a row; "
                f"for more, assign the row, as in {name} = tc.Vec3(*{name}) * 2"
            )
        self._write_row(row, self._temporary(operation(operator, row.read_as(kind), change)))

    def _write_row(self, row: ArrayRow, value: Term) -> None:
        """Write each item of a value, which must be in a temporary."""
        _check_writable(row.array_type)
        for cell, item in zip(row.cells(len(value.items)), value.items, strict=True):
            self._write(cell, item)

    def _write(self, cell: Term, value: Term) -> None:
        self._translation.writes = True
        text = value.cast_to(cell.type)
        if cell.type is float:  # the bits of a NaN depend on the processor and the compiler
            held = self._temporary(Term(text, float)).text
            text = f"{held} if {held} == {held} else math.nan"
        self._emit(f"{cell.text} = {text}")

    def _cell_to_write(self, target: ast.expr) -> Term:
        found = self._expressions.cell(target, self._temporary) if isinstance(target, ast.Subscript) else None
        if found is None:
            raise NotCompilable(f"{ast.unparse(target)} cannot be set to this")
        cell, array = found
        _check_writable(array)
        return cell

    def _widen(self, name: str, type_: Type) -> Type:
        """Widen a variable's type so that it holds `type_` too, and return the result."""
        self.types[name] = widest(self.types.get(name, type_), type_)
        return self.types[name]


def _check_writable(array: ArrayType) -> None:
    if not array.writable:
        raise NotCompilable("it writes to a read-only array: a column in `view` or `bot`, or an old one")
