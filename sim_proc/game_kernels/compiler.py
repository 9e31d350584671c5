"""Makes a translation callable: as plain Python at once, and as machine code when that is ready."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from protocol.kernel_loader import COMPILING, cache_for, short_pauses
from protocol.kernel_twins import OPTIONS, caching_in, twinned_scopes
from protocol.long_work import may_take_long
from sim_proc.game_kernels import support
from sim_proc.game_kernels.translation import Translation
from sim_proc.game_kernels.values import Array, Group, Type
from sim_proc.kernels import GAME_KERNELS, KERNELS
from sim_proc.maths import elementary

_DIALECT = elementary, support


class Program:
    def __init__(self, translation: Translation) -> None:
        self.result = translation.result
        self.compiled: Callable[..., Any] | None = None
        self._translation = translation
        self._plain = self._defined({**vars(elementary), **vars(support)}, lambda function: function)
        self._asked = False

    def __call__(self, arguments: list[Any]) -> Any:
        if not self._asked and GAME_KERNELS.compiling != "never" and KERNELS.available:
            self._asked = True
            if GAME_KERNELS.compiling == "at once":
                self._compile()
            else:
                threading.Thread(target=self._compile_gently, name="kernel", daemon=True).start()
        if self.compiled is not None and GAME_KERNELS.compiling != "never":
            return self.compiled(*arguments)
        # A memoryview yields Python's own numbers, which raise where numpy's would warn.
        return self._plain(*(value.data if isinstance(value, np.ndarray) else value for value in arguments))

    def _defined(self, scope: dict[str, Any], decorate: Callable[[Any], Any]) -> Any:
        for function in self._translation.functions:
            exec(function.code(), scope)
            scope[function.name] = last = decorate(scope[function.name])
        return last

    def _compile_gently(self) -> None:
        with COMPILING, short_pauses():
            self._compile()

    @may_take_long
    def _compile(self) -> None:
        names = [module.__name__ for module in _DIALECT]
        texts = [text for function in self._translation.functions for _, text in function.lines]
        for cache in (cache_for(names, repr(texts)), None):  # a damaged cache may raise anything
            try:
                with COMPILING:
                    self.compiled = self._build(names, cache)
                return
            except Exception as error:  # plain Python gives the same bits, so the game can go on
                if cache is None:
                    KERNELS.problem = f"{self._translation.functions[-1].name}: {error}"

    def _build(self, names: list[str], cache: Path | None) -> Any:
        import numba

        scopes = twinned_scopes(names)
        scopes[support.__name__].update(wrap=numba.int64, unsigned=numba.uint64)
        scope = {name: value for scope in scopes.values() for name, value in scope.items()}
        outermost = self._defined(scope, numba.njit(**OPTIONS))
        with caching_in(cache):
            if cache is not None:
                outermost.enable_caching()
            return outermost.compile(tuple(_numba_type(t, numba.types) for t in self._translation.arguments))


def _numba_type(type_: Type, types: Any) -> Any:
    if isinstance(type_, Array):
        element, layout = _numba_type(type_.element, types), "C" if type_.contiguous else "A"
        return types.Array(element, type_.dimensions, layout, readonly=not type_.writable)
    if isinstance(type_, Group):
        return types.BaseTuple.from_types([_numba_type(item, types) for item in type_.items])
    return types.float64 if type_ is float else types.int64 if type_ is int else types.boolean
