"""Works out the key under which a kernel's machine code is cached.

A key is a hash of all that the compiler reads: the kernel's bytecode, the constants and kernels that it
names, the types of its arguments, the options, and the versions of the tools. It is taken from the loaded
function and holds no path, line number or time. So a cache stays valid when the sources are moved, and an
edit changes only the keys of the kernels that it reaches.
"""

import dis
import sys
import sysconfig
import typing
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from xxhash import xxh3_128_hexdigest

FORMAT = 1  # raise it when `compiled.py` makes other machine code of the same kernel

# A module may override these in its KERNEL_OPTIONS.
# Kernels allocate nothing, so they can do without numba's reference counts, which cost more than the work.
OPTIONS = {"boundscheck": True, "fastmath": False, "nogil": True, "_nrt": False, "no_cfunc_wrapper": True}
_LOAD_GLOBAL = dis.opmap["LOAD_GLOBAL"]


class CacheKeys:
    """Works out the cache keys of kernels as they are at one moment, and each key only once."""

    def __init__(self) -> None:
        self._known: dict[Callable[..., Any], str] = {}

    def of_entry(self, function: Callable[..., Any]) -> str:
        """Return the key of a kernel that Python calls, which also covers the types of its arguments."""
        return _hashed(self.of_kernel(function), [_describe_hint(hint) for hint in hints_of(function)])

    def of_kernel(self, function: Callable[..., Any]) -> str:
        """Return a key that covers the kernel's own code and everything that the code names."""
        if function not in self._known:
            names = {name for code in _with_inner(function.__code__) for name in code.co_names}
            named = {name: self._describe(value, names) for name, value in globals_of(function).items()}
            contents = function.__code__, function.__defaults__, options_of(function), named
            self._known[function] = _hashed(
                _tools(),
                function.__module__,
                function.__name__,
                getattr(function, "inlined", None),
                casts_of(function),
                self._describe(contents, names),
            )
        return self._known[function]

    def _describe(self, value: Any, names: set[str]) -> Any:
        """Return a value whose `repr` is the same in every process. `names` are the attributes in use."""
        if is_kernel(value):
            return self.of_kernel(value)
        if isinstance(value, CodeType):
            parts = value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_argcount
            return self._describe(parts, names)
        if isinstance(value, ModuleType):
            used = {name: each for name, each in vars(value).items() if name in names}
            return value.__name__, self._describe(used, names - used.keys())
        if isinstance(value, dict):
            return [(name, self._describe(value[name], names)) for name in sorted(value)]
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, tuple):
            return _describe_class(type(value)), [self._describe(item, names) for item in value]
        if isinstance(value, np.ndarray):
            return value.dtype.str, value.shape, value.tobytes()
        if isinstance(value, type):
            return _describe_class(value)
        if callable(value):
            return getattr(value, "__module__", None), getattr(value, "__name__", type(value).__name__)
        return value


def is_kernel(value: object) -> bool:
    return isinstance(value, FunctionType) and hasattr(value, "inlined")


def options_of(function: Callable[..., Any]) -> dict[str, Any]:
    """Return the options with which numba compiles a kernel."""
    return {**OPTIONS, **function.__globals__.get("KERNEL_OPTIONS", {})}


def casts_of(function: Callable[..., Any]) -> dict[str, str]:
    """Return the names in a kernel's module that become casts when compiled, with numba's name for each."""
    return dict(function.__globals__.get("KERNEL_CASTS", {}))


def hints_of(function: Callable[..., Any]) -> list[Any]:
    """Return the annotations of an entry's parameters."""
    hints = typing.get_type_hints(function, include_extras=True)
    return [hint for name, hint in hints.items() if name != "return"]


def globals_of(function: Callable[..., Any]) -> dict[str, Any]:
    """Return the globals that a function names."""
    scope = function.__globals__
    return {name: scope[name] for name in _global_names(function.__code__) if name in scope}


@lru_cache(maxsize=1024)
def _global_names(outer: CodeType) -> list[str]:
    """Return the names that some code loads as globals. `dis.get_instructions` takes ten times as long."""
    names = []
    for code in _with_inner(outer):
        argument = 0
        for operation, low_byte in zip(code.co_code[::2], code.co_code[1::2], strict=True):
            argument |= low_byte
            if operation == _LOAD_GLOBAL:
                names.append(code.co_names[argument >> 1])  # the lowest bit is a flag
            argument = argument << 8 if operation == dis.EXTENDED_ARG else 0
    return names


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    """Yield a code object and all those that are nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _describe_hint(hint: Any) -> Any:
    if typing.get_origin(hint) is typing.Annotated:
        return hint.__metadata__
    if typing.get_origin(hint) is tuple:
        return [_describe_hint(item) for item in typing.get_args(hint)]
    fields = hints_of(hint) if hasattr(hint, "_fields") else []
    return _describe_class(hint), [_describe_hint(field) for field in fields]


def _describe_class(kind: type) -> Any:
    return kind.__module__, kind.__qualname__, getattr(kind, "_fields", ())


def _hashed(*parts: object) -> str:
    return xxh3_128_hexdigest(repr(parts).encode())


@cache
def _tools() -> str:
    """Describe the versions of all that turns a kernel into machine code."""
    from importlib.metadata import version  # slow to import, and a short run never needs it

    python = sys.implementation.cache_tag, getattr(sys, "abiflags", ""), sysconfig.get_platform()
    return repr((FORMAT, python, np.__version__, version("numba"), version("llvmlite")))
