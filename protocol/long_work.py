"""Marks the functions in which a worker may stay for any time without being taken for stuck."""

from collections.abc import Callable
from types import CodeType
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

LONG_WORK: set[CodeType] = set()


def may_take_long(function: F) -> F:
    """It costs a call nothing: the mark is looked for on the stack of a worker that has gone quiet."""
    LONG_WORK.add(function.__code__)
    return function
