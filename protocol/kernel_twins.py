"""Builds the compiled twins of kernels. Run as a program, it fills the cache and exits."""

import importlib
import os
import sys
import threading
import typing
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from protocol.kernel import entry
from protocol.system import yield_processor

Twins = dict[entry[..., Any], Callable[..., Any]]
Scopes = dict[str, dict[str, Any]]  # by module

# A module may override these in its KERNEL_OPTIONS.
# Kernels allocate nothing, so they can do without numba's reference counts, which cost more than the work.
OPTIONS = {"boundscheck": True, "fastmath": False, "nogil": True, "_nrt": False, "no_cfunc_wrapper": True}
COMPLETE = "complete"


def build_twins(module_names: Sequence[str], cache: Path | None) -> Twins:
    """Compile every entry in the modules, or load it from `cache`."""
    import numba

    scopes, twins = twinned_scopes(module_names), Twins()
    entries = (value for scope in scopes.values() for value in scope.values() if isinstance(value, entry))
    with caching_in(cache):
        for kernel in dict.fromkeys(entries):
            hints = typing.get_type_hints(kernel.function, include_extras=True)
            del hints["return"]
            signature = tuple(_numba_type(hint, numba.types) for hint in hints.values())
            # The machine code itself: numba's dispatcher would spend 10 µs a call on working out these types.
            twins[kernel] = _twin(kernel.function, scopes, cache=cache is not None).compile(signature)
    if cache is not None:
        (cache / COMPLETE).touch()
    return twins


def twinned_scopes(module_names: Sequence[str]) -> Scopes:
    """A copy of each module's globals, in which every kernel is a twin. The originals stay plain."""
    scopes = {name: dict(vars(importlib.import_module(name))) for name in module_names}
    kernels = (value for scope in scopes.values() for value in scope.values() if _is_kernel(value))
    twins = {k: _twin(k, scopes, no_cpython_wrapper=True, forceinline=k.inlined) for k in kernels}
    for scope in scopes.values():
        scope.update({name: twins[value] for name, value in scope.items() if _is_kernel(value)})
    return scopes


@contextmanager
def caching_in(cache: Path | None) -> Iterator[None]:
    import numba

    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache or "")
    try:
        yield
    finally:
        numba.config.CACHE_DIR = usual


def _twin(function: Any, scopes: Scopes, **options: bool) -> Any:
    import numba

    copy = FunctionType(function.__code__, scopes[function.__module__], function.__name__)
    return numba.njit(copy, **OPTIONS | scopes[function.__module__].get("KERNEL_OPTIONS", {}), **options)


def _is_kernel(value: object) -> bool:
    return isinstance(value, FunctionType) and hasattr(value, "inlined")


def _numba_type(hint: Any, types: Any) -> Any:
    from numba import from_dtype

    if typing.get_origin(hint) is typing.Annotated:
        element, dimensions = hint.__metadata__
        return types.Array(from_dtype(np.dtype(element)), dimensions, "C")
    if hasattr(hint, "_fields"):
        fields = typing.get_type_hints(hint, include_extras=True).values()
        return types.BaseTuple.from_types([_numba_type(field, types) for field in fields], hint)
    return {float: types.float64, int: types.int64, bool: types.boolean}[hint]


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    yield_processor()
    build_twins(sys.argv[2:], Path(sys.argv[1]))
    os._exit(0)
