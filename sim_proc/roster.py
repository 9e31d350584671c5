"""Finds a game's kinds by name. A save may hold one that this process has never spawned."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

from sim_proc.store.kinds import BUILT_IN, Row


def kinds_reached(
    scopes: list[dict[str, Any]], functions: list[object], placed: list[type]
) -> dict[str, type[Row]]:
    """Those of every module that the game reaches. Where two share a name, one that it names itself wins."""
    named = [value for scope in scopes for value in scope.values()]
    named += [value for function in functions for value in _captured(function)]
    named += dict.fromkeys(placed)
    modules = _modules_reached(named) | {scope.get("__name__") for scope in scopes}
    kinds = [
        kind for kind in _descendants(Row) if kind.__module__ in modules or kind.__name__.startswith(BUILT_IN)
    ]
    kinds += [value for value in named if isinstance(value, type) and issubclass(value, Row)]
    return {kind.__name__: kind for kind in kinds}


def _captured(function: object) -> Iterator[Any]:
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # a cell may be empty
            yield cell.cell_contents


def _modules_reached(values: list[Any]) -> set[str]:
    reached: set[str] = set()
    pending = list(values)
    while pending:
        value = pending.pop()
        if isinstance(value, type | FunctionType):
            value = sys.modules.get(value.__module__)
        if type(value) is ModuleType and value.__name__ not in reached:
            reached.add(value.__name__)
            if value.__name__.partition(".")[0] not in sys.stdlib_module_names:
                pending += vars(value).values()
    return reached


def _descendants(kind: type[Row]) -> Iterator[type[Row]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)
