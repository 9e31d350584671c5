"""Puts the stages of the translation together, and compiles the result under the author's file and lines."""

import ast
from copy import deepcopy
from functools import partial, update_wrapper
from inspect import Parameter
from types import CellType, CodeType, FunctionType
from typing import Any

from sim_proc.script_translation.language import check_calls, check_language
from sim_proc.script_translation.lowering import Lowering
from sim_proc.script_translation.outlining import awaited_name, statement_hashes
from sim_proc.script_translation.simplifying import Simplifier
from sim_proc.source.functions import FunctionSource
from sim_proc.source.liveness import Liveness
from sim_proc.source.scopes import Binding, Scope
from sim_proc.source.trees import NOWHERE, Block, code, expression, hidden, own_nodes, place_at
from sim_proc.step.scripts import control, vocabulary
from sim_proc.step.scripts.frames import Call
from sim_proc.step.scripts.limits import MAX_LIVE_VARIABLES
from sim_proc.step.scripts.packing import STORABLE
from sim_proc.step.scripts.script import Place, Script
from sim_proc.step.scripts.waits import UntilRequest
from sim_proc.store.outlines import MAX_SCRIPT_STATEMENTS, AwaitOutline, ScriptOutline

_RESUME_PARAMETERS = "frame", "at", "saved", "outcome", "condition"
_NEVER_STORABLE: dict[type, str] = {
    **dict.fromkeys((ast.List, ast.ListComp), "a list; make it a tuple"),
    **dict.fromkeys((ast.Set, ast.SetComp), "a set; make it a sorted tuple"),
    **dict.fromkeys((ast.Dict, ast.DictComp), "a dict; make it a tuple of pairs"),
    ast.GeneratorExp: "a generator; make it a tuple",
    **dict.fromkeys(
        (ast.Lambda, ast.FunctionDef), "a function; write it where it is used, or outside the script"
    ),
}


def translate(function: FunctionType, *, is_in_game_file: bool) -> FunctionType:
    """Return the function by which a game calls a script. Raises GameErrorAtLine."""
    source = FunctionSource(function, "script")
    try:
        return _translate(source, is_in_game_file)
    except (RecursionError, SyntaxError):  # Python allows 20 nested blocks, and the translation adds some
        raise source.refusal(
            source.tree.lineno, "it is nested too deeply; move a part to another script"
        ) from None


def _translate(source: FunctionSource, is_in_game_file: bool) -> FunctionType:
    function = source.function
    check_language(source)
    nodes = list(own_nodes(source.tree.body))
    awaited = [deepcopy(node.value) for node in nodes if isinstance(node, ast.Await)]
    discarded = [
        deepcopy(n.value) for n in nodes if isinstance(n, ast.Expr) and isinstance(n.value, ast.Call)
    ]
    check_calls(source, awaited, discarded)
    translation = _Translation(source)
    parameters = source.signature.parameters
    script = Script(
        name=function.__qualname__.rpartition("<locals>.")[2],
        original=function,
        resume=translation.resume,
        unchanged_parameters=translation.unchanged_parameters,
        defaults={
            name: each.default for name, each in parameters.items() if each.default is not Parameter.empty
        },
        places=translation.places,
        error_variables=translation.error_variables,
        outline=translation.outline,
        check_calls=partial(check_calls, source, awaited, discarded),
        is_in_game_file=is_in_game_file,
    )
    translation.script_cell.cell_contents = script
    entry = translation.entry
    update_wrapper(entry, function)
    entry.__defaults__ = function.__defaults__
    entry.__kwdefaults__ = function.__kwdefaults__
    script.mark(entry)
    return entry


class _Translation:
    """Makes a script's two functions: `entry`, which only binds the arguments, and `resume`."""

    def __init__(self, source: FunctionSource) -> None:
        self._source = source
        self._conditions: list[ast.expr] = []
        self.script_cell = CellType()
        tree = source.tree
        self._name_the_class_in_super()
        simplifier = Simplifier()
        tree.body = simplifier.block(tree.body)
        scopes = source.scopes()
        self._scope: Scope = scopes.opened_by[tree]
        self._liveness = Liveness(tree, scopes)
        bindings = self._scope.bindings
        self.unchanged_parameters = frozenset(
            name for name in source.signature.parameters if len(bindings[name]) == 1
        )
        self._always_kept = self._worlds()
        statements, index_of = statement_hashes(tree.body)
        if len(statements) > MAX_SCRIPT_STATEMENTS:
            raise source.refusal(
                tree.lineno, f"it has more than {MAX_SCRIPT_STATEMENTS:,} statements; split it"
            )
        names = {node: awaited_name(node.value) for node in index_of}
        lowering = Lowering(source)
        body = lowering.block(tree.body)

        at_start = (
            self._liveness.at_start | self._always_kept | {"self"}
        ) & source.signature.parameters.keys()
        self.places = [Place(tree.lineno, tuple(sorted(at_start)), range(0))]
        outlines = [AwaitOutline(tree.lineno, -1, "", self.places[0].live)]
        for node, pending, kept in lowering.awaits:
            place = self._place(node, pending)
            self.places.append(place)
            kept.keys = [place_at(ast.Constant(name), NOWHERE) for name in place.live]
            kept.values = [expression("NAME", NAME=name) for name in place.live]
            outlines.append(AwaitOutline(place.line, index_of[node], names[node], place.live))
        self.outline = ScriptOutline(tuple(statements), tuple(outlines))
        finallies = (name for each in lowering.awaits for name in each.pending)
        self.error_variables = frozenset((*simplifier.error_variables, *finallies))
        self.resume = self._compiled(_parameters(_RESUME_PARAMETERS), [*self._prelude(), *body])
        self.entry = self._compiled(_without_hints(tree.args), self._binding())

    def _name_the_class_in_super(self) -> None:
        """Spell `super()` out, since `self` is not the translation's first parameter."""
        for node in own_nodes(self._source.tree.body):
            is_super = isinstance(node, ast.Call) and self._source.value_of(node.func) is super
            if (
                is_super
                and isinstance(node, ast.Call)
                and not node.args
                and "__class__" in self._source.cells
            ):
                names = "__class__", next(iter(self._source.signature.parameters))
                node.args = [expression("NAME", node.lineno, NAME=name) for name in names]

    def _worlds(self) -> frozenset[str]:
        """Return the parameter for the world. It is kept even where nothing reads it, so that an edit may."""
        parameters = self._source.tree.args.posonlyargs + self._source.tree.args.args
        return frozenset(
            each.arg
            for each in parameters
            if each.arg in self.unchanged_parameters
            and (
                ast.unparse(each.annotation).strip("'").endswith("World")
                if each.annotation
                else each.arg == "w"
            )
        )

    def _place(self, node: ast.Await, pending: tuple[str, ...]) -> Place:
        """Describe an await, and make its calls of `tc.until` tell which condition each is."""
        first = len(self._conditions)
        live = self._liveness.across[node] | self._always_kept | set(pending)
        for call in list(own_nodes([node.value])):
            if isinstance(call, ast.Call) and self._source.value_of(call.func) is vocabulary.until:
                (given,) = (*call.args, *(keyword.value for keyword in call.keywords))
                live |= self._liveness.reads(given)
                self._number_condition(call, given)
        if len(live) > MAX_LIVE_VARIABLES:
            text = f"{len(live)} variables are used after this await; the limit is {MAX_LIVE_VARIABLES}"
            raise self._source.refusal(node.lineno, text)
        for name in sorted(live):
            if what := _never_storable(self._scope.bindings.get(name, []), node):
                text = f"`{name}` is used after this await, and holds {what}. A script can keep {STORABLE}"
                raise self._source.refusal(node.lineno, text)
        return Place(node.lineno, tuple(sorted(live)), range(first, len(self._conditions)))

    def _number_condition(self, call: ast.Call, given: ast.expr) -> None:
        call.func = expression("until", call.lineno)
        call.args = [
            given,
            expression("script", call.lineno),
            expression("N", call.lineno, N=len(self._conditions)),
        ]
        call.keywords = []
        self._conditions.append(deepcopy(given))

    def _prelude(self) -> Block:
        """Return the statements that restore the variables, and return a condition if one is asked for."""
        prelude: Block = []
        names = {name for place in self.places for name in place.live}
        names |= self._source.signature.parameters.keys()
        for name in sorted(names):
            prelude += code(f"if {name!r} in saved: NAME = saved[{name!r}]", NAME=name)
        returns = [
            statement
            for number, condition in enumerate(self._conditions)
            for statement in code("if condition == N: return IT", N=number, IT=condition)
        ]
        return prelude + code("if condition is not None: RETURNS", RETURNS=returns)

    def _binding(self) -> Block:
        names = {f"P{index}": name for index, name in enumerate(self._source.signature.parameters)}
        items = ", ".join(f"{name!r}: {key}" for key, name in names.items())
        return code(f"return call(script, {{{items}}})", NOWHERE, **names)

    def _compiled(self, parameters: ast.arguments, body: Block) -> FunctionType:
        """Compile a function that has the script's name, file, globals and closure, and the hidden names."""
        source = self._source
        given = {
            "control": control,
            "anything": BaseException,
            "variables": locals,
            "unbound": NameError,
            "until": UntilRequest,
            "call": Call,
        }
        cells = {hidden(name): CellType(value) for name, value in given.items()}
        cells |= {hidden("script"): self.script_cell, **source.cells}
        line = source.function.__code__.co_firstlineno
        owner = source.function.__qualname__.split(".")[-2:-1]
        module: Any = ast.parse("def outer():\n class Owner:\n  def inner(): pass")
        outer = module.body[0]
        inner = outer.body[0].body[0]
        for node in ast.walk(module):
            place_at(node, line)
        outer.args = _parameters(cells, str)
        inner.args, inner.body = parameters, body
        if owner and owner != ["<locals>"]:
            # Python renames a method's private attributes by its class, without the leading underscores.
            outer.body[0].name = f"______{owner[0]}"
        else:
            outer.body = [inner]
        inner.name = hidden("inner")
        compiled = _code_named(compile(module, source.file, "exec", dont_inherit=True), inner.name)
        assert compiled is not None
        compiled = compiled.replace(co_name=source.name, co_qualname=source.function.__qualname__)
        closure = tuple(cells[name] for name in compiled.co_freevars)
        return FunctionType(compiled, source.function.__globals__, source.name, None, closure)


def _never_storable(bindings: list[Binding], awaited: ast.Await) -> str | None:
    """Say what a variable holds, if its source alone shows that it cannot be kept at an await."""
    kinds = [
        type(each.site if each.value is None else each.value)
        if isinstance(each.site, ast.Assign | ast.AnnAssign | ast.FunctionDef) and not each.is_item
        else type(None)
        for each in bindings
    ]
    is_set_before = any(0 < getattr(each.site, "lineno", 0) < awaited.lineno for each in bindings)
    return (
        _NEVER_STORABLE[kinds[0]]
        if is_set_before and all(each in _NEVER_STORABLE for each in kinds)
        else None
    )


def _parameters(names: Any, spelt: Any = hidden) -> ast.arguments:
    parameters = [place_at(ast.arg(spelt(name)), NOWHERE) for name in names]
    return ast.arguments([], parameters, None, [], [], None, [])


def _without_hints(parameters: ast.arguments) -> ast.arguments:
    """Return a function's parameters without their hints and defaults, which have been evaluated already."""
    bare = deepcopy(parameters)
    bare.defaults = []
    bare.kw_defaults = [None] * len(bare.kwonlyargs)
    for node in ast.walk(bare):
        if isinstance(node, ast.arg):
            node.annotation = None
    return bare


def _code_named(outer: CodeType, name: str) -> CodeType | None:
    inside = (each for each in outer.co_consts if isinstance(each, CodeType))
    return (
        outer
        if outer.co_name == name
        else next(filter(None, (_code_named(each, name) for each in inside)), None)
    )
