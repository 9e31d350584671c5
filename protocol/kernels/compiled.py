"""Compiles kernels to machine code with numba, and loads that code from the cache.

Every kernel is cached as soon as it is compiled, the inner ones too. So a compiler that is stopped loses
only the one function that it was working on.

This uses private parts of numba, so pyproject.toml bounds its version.
"""

import typing
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

# This comes first, to see whether the program has imported numba itself.
from protocol.kernels.numba_settings import default_settings, inherited_settings

# isort: split
import numba
import numpy as np
from numba.core import caching, compiler, registry, serialize
from numba.core.runtime import rtsys
from xxhash import xxh3_64_hexdigest

from protocol.kernels import cache
from protocol.kernels.decorators import entry
from protocol.kernels.keys import CacheKeys, casts_of, globals_of, hints_of, is_kernel, options_of

GENERIC = "generic", ""  # the name and features of a processor whose code runs on all of its family

_INNER_DISPATCHERS: dict[str, Any] = {}  # by key


@default_settings()
def load_compiled(kernel: entry[..., Any]) -> Callable[..., Any] | None:
    """Return an entry's machine code from the cache: this processor's own, or else a build's generic code."""
    key = CacheKeys().of_entry(kernel.function)
    loaded = _load(key, target()) or _load(key, target(GENERIC))
    return loaded.entry_point if loaded else None


@default_settings()
def compile_entry(kernel: entry[..., Any]) -> Callable[..., Any]:
    """Compile an entry, and put it in the cache."""
    # The machine code itself: numba's dispatcher would spend 10 µs a call on working out the types.
    machine_code: Callable[..., Any] = _compile(kernel).entry_point
    return machine_code


@default_settings()
def export_compiled(kernel: entry[..., Any], folder: Path) -> None:
    """Write an entry's machine code for this process's target into a folder, such as a build's."""
    key = CacheKeys().of_entry(kernel.function)
    record = cache.read(key, target()) or _record_of(_compile(kernel))
    cache.write_to(folder, key, target(), record)


@default_settings()
def target(processor: tuple[str, str] | None = None) -> str:
    """Return a hash of the processor, which is this one unless given, and of any inherited settings."""
    triple, *ours = registry.cpu_target.target_context.codegen().magic_tuple()
    described = (*processor, []) if processor else (*ours, inherited_settings())
    return xxh3_64_hexdigest(repr((triple, *described)).encode())


class _InnerCache(caching.NullCache):  # type: ignore[misc]
    """Caches an inner kernel in our own cache.

    numba's has an index that depends on a source's path and time.
    """

    def __init__(self, key: str) -> None:
        self._key = key

    def load_overload(self, signature: Any, _context: Any) -> Any:
        return _load(self._key_for(signature), target())

    def save_overload(self, signature: Any, compiled: Any) -> None:
        _save(self._key_for(signature), compiled)

    def _key_for(self, signature: Any) -> str:
        types = repr([_describe_type(each) for each in signature])
        return f"{self._key}-{xxh3_64_hexdigest(types.encode())}"


def _compile(kernel: entry[..., Any]) -> Any:
    """Compile an entry for the types in its annotations, cache it, and return numba's result."""
    keys = CacheKeys()
    key = keys.of_entry(kernel.function)
    signature = tuple(map(_numba_type, hints_of(kernel.function)))
    dispatcher = _dispatcher(kernel.function, key, keys)
    dispatcher.compile(signature)
    _save(key, dispatcher.overloads[signature])
    cache.prune()
    return dispatcher.overloads[signature]


def _load(key: str, target: str) -> Any:
    """Rebuild numba's result from the cached record, or return None if there is none."""
    if (record := cache.read(key, target)) is None:
        return None
    context = registry.cpu_target.target_context
    # Compiled code needs numba's runtime. `context.refresh` would also import all that compiling needs.
    rtsys.initialize(context)
    return compiler.CompileResult._rebuild(context, *serialize.loads(record))


def _save(key: str, compiled: Any) -> None:
    if not compiled.library.has_dynamic_globals:  # such code holds addresses of this process
        cache.write(key, target(), _record_of(compiled))


def _record_of(compiled: Any) -> bytes:
    return bytes(serialize.dumps(compiled._reduce()))


def _dispatcher(function: Callable[..., Any], key: str, keys: CacheKeys, **options: bool) -> Any:
    """Return a numba dispatcher for a copy of the function, which calls the compiled form of each kernel."""
    scope = dict(function.__globals__)
    for name, value in globals_of(function).items():
        if is_kernel(value):
            scope[name] = _inner_dispatcher(value, keys)
    scope |= {name: _cast(cast) for name, cast in casts_of(function).items()}
    # The machine code names its source in errors, and may be used far from where it was made.
    code = function.__code__.replace(co_filename=f"{function.__module__.replace('.', '/')}.py")
    copy = FunctionType(code, scope, function.__name__, function.__defaults__)
    # Machine code is linked by this name, and two versions of a kernel must not be taken for each other.
    copy.__qualname__ = f"{function.__name__}_{key}"
    return numba.njit(copy, **options_of(function), **options)


def _cast(name: str) -> Any:
    if hasattr(numba, name):
        return getattr(numba, name)
    from protocol.kernels.intrinsics import INTRINSICS  # it imports much that loading does not need

    return INTRINSICS[name]


def _inner_dispatcher(function: Any, keys: CacheKeys) -> Any:
    """Return the one dispatcher of a kernel that other kernels call."""
    key = keys.of_kernel(function)
    if key not in _INNER_DISPATCHERS:
        dispatcher = _dispatcher(function, key, keys, no_cpython_wrapper=True, forceinline=function.inlined)
        dispatcher._cache = _InnerCache(key)
        _INNER_DISPATCHERS[key] = dispatcher
    return _INNER_DISPATCHERS[key]


def _numba_type(hint: Any) -> Any:
    """Return numba's type for an annotation: an array, a tuple, a named tuple or a number."""
    types = numba.types
    if typing.get_origin(hint) is typing.Annotated:
        element, dimensions, *traits = hint.__metadata__
        layout = "A" if "strided" in traits else "C"
        element_type = numba.from_dtype(np.dtype(element))
        return types.Array(element_type, dimensions, layout, readonly="read-only" in traits)
    if typing.get_origin(hint) is tuple:
        return types.BaseTuple.from_types([_numba_type(item) for item in typing.get_args(hint)])
    if hasattr(hint, "_fields"):
        return types.BaseTuple.from_types([_numba_type(field) for field in hints_of(hint)], hint)
    return {float: types.float64, int: types.int64, bool: types.boolean}[hint]


def _describe_type(type_: Any) -> Any:
    """Spell out a type. Its name alone leaves out the module and the fields of a named tuple."""
    if not isinstance(type_, numba.types.BaseTuple):
        return str(type_)
    module = type_.instance_class.__module__ if hasattr(type_, "instance_class") else None
    return str(type_), module, getattr(type_, "fields", ()), [_describe_type(item) for item in type_]
