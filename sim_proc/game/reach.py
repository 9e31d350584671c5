"""Finds the scripts, enums and exceptions that a game's code can reach, and names them for its saves."""

import builtins
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import partial
from inspect import CO_COROUTINE
from pathlib import PurePath
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any, TypeVar

from sim_proc.step.scripts.directory import Directory
from sim_proc.step.scripts.script import DEFINED_SCRIPTS, Script, script_of
from sim_proc.store.kinds import Field

T = TypeVar("T")


class Reach:
    """Walks from a game's globals and functions through its own modules, classes, closures and containers.

    The order of the walk depends only on the game's source, so every load of a game gives the same names.
    A library's names begin with its own, so what else the process has imported of it changes no name.
    """

    def __init__(self, roots: Iterable[object], is_own_module: Callable[[dict[str, Any]], bool]) -> None:
        self.scripts: list[Script] = []
        self.classes: list[type] = []
        self._is_own_module = is_own_module
        self._global_names: dict[Script, str] = {}
        homes = {script.original.__module__ for script in DEFINED_SCRIPTS}
        packages = {home.rsplit(".", depth)[0] for home in homes for depth in range(home.count(".") + 1)}
        self._packages_with_scripts = packages - {"tercet"}  # a bundled game is no part of the engine
        self._own: dict[str, bool] = {}  # by a module's name
        seen: dict[int, object] = {}
        pending = deque(roots)
        while pending:
            value = pending.popleft()
            if not isinstance(value, int | float | str) and id(value) not in seen:
                seen[id(value)] = value
                pending += self._held_by(value)
            elif isinstance(value, Enum):
                pending.append(type(value))

    def directory(self, kinds: Mapping[str, type]) -> Directory:
        errors = [
            each for each in vars(builtins).values() if isinstance(each, type) and issubclass(each, Exception)
        ]
        classes = [each for each in self.classes if each.__module__ != "builtins"]
        return Directory(
            _named(self.scripts, self._describe_script, self._global_names),
            kinds,
            {f"builtins.{each.__name__}": each for each in errors}
            | _named(classes, self._describe_class, {}),
        )

    def _describe_script(self, script: Script) -> tuple[str, str]:
        module = script.original.__module__
        return script.name if self._is_own(module) else f"{module}.{script.name}", module

    def _describe_class(self, cls: type) -> tuple[str, str]:
        """A library's class is named by its package alone, so that it may move within the package."""
        name, module = cls.__qualname__.rpartition("<locals>.")[2], cls.__module__
        return name if self._is_own(module) else f"{module.partition('.')[0]}.{name}", module

    def _held_by(self, value: object) -> Iterator[object]:
        if isinstance(value, Script):
            self.scripts.append(value)
            yield from (value.original, value.original.__globals__)
        elif isinstance(value, FunctionType):
            yield script_of(value)
            if self._is_walked(value.__module__) or value.__code__.co_flags & CO_COROUTINE:
                yield from _closure_and_defaults(value)
            if self._is_walked(value.__module__):
                yield value.__globals__
        elif isinstance(value, type):
            if issubclass(value, Enum | Exception):
                self.classes.append(value)
            if self._is_walked(value.__module__):
                yield from (*value.__bases__, *vars(value).values())
            else:
                yield from filter(script_of, vars(value).values())
        elif isinstance(value, ModuleType):
            yield from (
                [vars(value)]
                if self._is_walked(value.__name__)
                else filter(script_of, list(vars(value).values()))
            )
        elif isinstance(value, dict):
            self._note_names(value)
            yield from [item for key, item in value.items() if key != "__builtins__"]
        elif isinstance(value, list | tuple):
            yield from value
        elif isinstance(value, partial):
            yield from (value.func, *value.args)
        elif isinstance(value, staticmethod | classmethod):
            yield value.__func__
        elif isinstance(value, Field):
            yield (value.codec.item or value.codec).enum
        elif isinstance(value, Enum | SimpleNamespace) or self._is_walked(type(value).__module__):
            yield from (type(value), getattr(value, "__dict__", None))
            yield from (getattr(value, name, None) for name in getattr(value, "__slots__", ()))

    def _note_names(self, members: dict[Any, Any]) -> None:
        for key, item in list(members.items()):
            if isinstance(key, str) and isinstance(item, FunctionType) and (script := script_of(item)):
                self._global_names.setdefault(script, key)

    def _is_walked(self, module: str) -> bool:
        return module in self._packages_with_scripts or self._is_own(module)

    def _is_own(self, module: str) -> bool:
        if module not in self._own:
            scope = vars(sys.modules[module]) if module in sys.modules else None
            self._own[module] = scope is None or self._is_own_module(scope)  # it may be loaded by hand
        return self._own[module]


def _closure_and_defaults(function: FunctionType) -> Iterator[object]:
    yield function.__defaults__
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a cell may be empty
            yield cell.cell_contents


def _named(
    things: list[T], describe: Callable[[T], tuple[str, str]], holders: Mapping[T, str]
) -> dict[str, T]:
    """Name each thing, given its own name and its module's.

    A name that two modules use gets the module's. The things that one factory made are told apart by the
    variables that hold them, or else as "2 of 3", so that no save goes on in another of them after an edit.
    """
    uses = Counter(describe(thing)[0] for thing in things)
    homes = Counter(map(describe, things))
    seen = Counter[tuple[str, str]]()
    named: dict[str, T] = {}
    for thing in things:
        home = name, module = describe(thing)
        seen[home] += 1
        if uses[name] > homes[home]:
            name = f"{PurePath(getattr(sys.modules.get(module), '__file__', None) or module).stem}.{name}"
        if homes[home] > 1:
            name += f" ({holders.get(thing, f'{seen[home]} of {homes[home]}')})"
        while name in named:
            name += "'"
        named[name] = thing
    return named
