"""Defines the `tc.script` decorator."""

import inspect
from collections.abc import Callable, Coroutine
from types import FunctionType
from typing import Any, TypeVar, cast

from sim_proc.store.registry import site_of_caller

F = TypeVar("F", bound=Callable[..., Coroutine[Any, Any, Any]])


def script(function: F) -> F:
    """Make an `async def` a script: game logic that takes time, and is saved and rolled back with the world.

    Use it as a decorator, on a function or a method that takes the world. List the script in the game's
    `scripts`, start it with `w.start`, or await it in another script. A variable that is used after an await
    may hold what a field can. What a script cannot do is refused at once, with its line.
    """
    if not (isinstance(function, FunctionType) and function.__code__.co_flags & _ASYNC):
        name = getattr(function, "__name__", repr(function))
        raise TypeError(f"tc.script: {name} must be written with `async def`, right below @tc.script")
    site = site_of_caller()
    if site.late:
        raise TypeError(
            f"tc.script: {function.__name__} was defined while the game ran; move it to the top of a file"
        )
    from sim_proc.script_translation.building import translate  # a game with no scripts starts sooner

    return cast(F, translate(function, is_in_game_file=site.package is not None))


_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
