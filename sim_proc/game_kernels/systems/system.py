"""`CompiledSystem`, which translates a system for a game, and runs it compiled whenever it can."""

import importlib
import math
from collections.abc import Iterable
from contextlib import suppress
from types import FunctionType
from typing import Any

from protocol.host.errors import GameError
from protocol.kernels.decorators import entry
from protocol.kernels.kernel_queue import Entry
from sim_proc.compiling.kernels import GAME_KERNELS
from sim_proc.game_kernels.compiler import MachineCodeRequest, defined, dialect
from sim_proc.game_kernels.systems import machine
from sim_proc.game_kernels.systems.binding import Binding
from sim_proc.game_kernels.systems.context import Frame, Part
from sim_proc.game_kernels.systems.emitter import Unreachable
from sim_proc.game_kernels.systems.layout import Layout
from sim_proc.game_kernels.systems.preparing import prepared
from sim_proc.game_kernels.systems.shapes import NONE, constant, fixed
from sim_proc.game_kernels.systems.translator import Translator
from sim_proc.game_kernels.systems.world_calls import UnknownKind
from sim_proc.step.inputs import InputLayout
from sim_proc.step.world import World, engine_of

MOST_TRANSLATIONS = 16


class SystemProgram:
    """A system's translation for some kinds, and its machine code. Making one raises GameErrorAtLine."""

    def __init__(self, function: FunctionType, kinds: Iterable[type], inputs: InputLayout) -> None:
        known = set(kinds)
        while True:
            self.layout = Layout(known, inputs)
            try:
                translator, self.returns_a_value = _translated(function, self.layout)
                break
            except UnknownKind as unknown:
                known.update(unknown.args)
        self.assumptions = list(translator.assumptions.values())
        numbers = translator.number_kernels.functions if translator.number_kernels else []
        self.text = translator.code.function_text("system")
        kernels = {name: [each.__module__, each.__name__] for name, each in translator.code.kernels.items()}
        try:
            self.entry = entry_from([text for each in numbers for text in each.texts()], self.text, kernels)
        except SyntaxError:
            source = prepared(function).source
            raise source.refusal(source.tree.lineno, "its loops and calls are nested too deeply") from None
        self.entry.used = True  # so that it is compiled before the kernels that nothing has called
        self.request = MachineCodeRequest(self.entry)

    def is_current(self) -> bool:
        """Return whether all that it took for constants is as it was."""
        for assumption in self.assumptions:
            if assumption.read() is not assumption.contents and not assumption.holds():
                return False
        return True


def _translated(function: FunctionType, layout: Layout) -> tuple[Translator, bool]:
    """Return the finished translator, and whether the function can return anything but None."""
    translator = Translator(layout)
    source = prepared(function).source
    world, *others = source.signature.parameters.values()
    variables = {world.name: fixed(Part(World))} | {each.name: constant(each.default) for each in others}
    result = NONE
    try:
        with suppress(Unreachable):
            result = translator.body(Frame(prepared(function), variables, translator.code.variable()))
    except RecursionError:
        raise source.refusal(source.tree.lineno, "its loops and calls are nested too deeply") from None
    return translator, result != NONE


def entry_from(number_kernels: list[str], text: str, kernels: dict[str, list[str]]) -> Entry:
    """Make the entry that numba compiles, from texts that know nothing of the author's file."""
    scope = dialect()
    if number_kernels:
        defined(scope, (compile(each, "<kernel>", "exec", dont_inherit=True) for each in number_kernels))
    scope = scope | {
        name: getattr(importlib.import_module(module), own) for name, (module, own) in kernels.items()
    }
    scope |= {"math": math, "KERNEL_CASTS": machine.KERNEL_CASTS}
    function = defined(scope, [compile(text, "<kernel>", "exec", dont_inherit=True)])
    function.__annotations__ = {"base": int}
    made = entry(function)
    made.recipe = __name__, entry_from.__name__, number_kernels, text, kernels
    return made


class CompiledSystem:
    """A system with `@tc.kernel`. The author's own function runs whenever the machine code cannot."""

    def __init__(self, function: FunctionType) -> None:
        self.function = function
        self.runs = 0  # as machine code
        self.fallbacks = 0  # of those
        self.problem = ""  # why it stays plain Python
        self._programs: dict[InputLayout, SystemProgram] = {}  # for each game that uses it
        self._translations = 0

    def prepare(self, kinds: Iterable[type], inputs: InputLayout) -> SystemProgram:
        """Translate the system for a game, or raise GameErrorAtLine."""
        self._programs[inputs] = SystemProgram(self.function, kinds, inputs)
        if self._programs[inputs].returns_a_value:
            self.problem = "it returns a value, so it is compiled only as a part of a system that calls it"
        return self._programs[inputs]

    def is_compiled(self, world: World) -> bool:
        program = self._programs.get(engine_of(world).layout)
        return program is not None and program.entry.compiled is not None

    def __call__(self, world: World) -> Any:
        engine = engine_of(world)
        store = engine.store
        program = self._programs.get(engine.layout)
        if program is None:
            program = self.prepare(engine.script_directory().kinds.things.values(), engine.layout)
        is_lenient = store.defaults is not None and store.defaults.lenient_values
        if self.problem or store.read_only or is_lenient or GAME_KERNELS.compiling == "never":
            return self.function(world)
        binding = engine.bindings.get(self)
        if binding is None or binding.layout is not program.layout:
            binding = engine.bindings[self] = Binding(program.layout, world)
        if (unknown := binding.unknown_kinds()) or not program.is_current():
            self._translate_again([*program.layout.kinds, *unknown], engine.layout)
            return self(world)
        if program.entry.compiled is None:
            program.request.make()
        if program.entry.compiled is not None:
            self.runs += 1
            if binding.run(program.entry.compiled):
                return None
            self.fallbacks += 1
        return self.function(world)

    def _translate_again(self, kinds: list[type], inputs: InputLayout) -> None:
        """Follow a new kind or a changed constant. A refusal now only leaves the system plain."""
        self._translations += 1
        try:
            self.prepare(kinds, inputs)
        except GameError as error:
            self.problem = str(error)
        if self._translations > MOST_TRANSLATIONS:
            self.problem = "a name from outside it keeps changing; keep that value in a tc.State"
