"""Switches a set of kernels from plain Python to compiled code, without holding up a frame."""

import gc
import importlib
import importlib.util
import os
import pkgutil
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cached_property
from types import ModuleType
from typing import Any

from protocol.host.long_work import may_take_long
from protocol.kernels import cache
from protocol.kernels.decorators import entry
from protocol.kernels.kernel_queue import Entry, KernelQueue
from protocol.kernels.keys import CacheKeys

LOADING_SWITCH_INTERVAL = 0.0005  # seconds; how long the loading thread may keep a tick waiting
COMPILING = threading.RLock()  # a build changes settings of the whole process

entry.clock = time.thread_time  # which does not count the time that other programs take from us


class KernelLoader:
    """Gets machine code for the entries of some modules and packages, and switches them to it.

    A run in real time does that in the background, where `loading_task.py` chooses the order.
    """

    def __init__(self, *module_names: str) -> None:
        self.compiled = False  # whether all of those entries have been switched
        self.switches = 0  # goes up whenever kernels change to machine code, a game's own too
        self.problem: str | None = None  # why a kernel stays plain
        self.loading: Entry | None = None  # what a thread is loading now, which slows the other threads
        self._module_names = module_names
        self._machine_code: dict[Entry, Callable[..., Any]] = {}  # loaded, but perhaps not yet switched to
        self._switched = 0  # how many of those are in use
        self._queue = KernelQueue()
        self._compiling_at_once = False

    @cached_property
    def available(self) -> bool:
        """Whether numba is installed and not disabled."""
        disabled = os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")
        return not disabled and importlib.util.find_spec("numba") is not None

    @cached_property
    def entries(self) -> list[Entry]:
        """Every `@entry` in the loader's modules. The first use imports those modules."""
        values = (value for module in _modules(self._module_names) for value in vars(module).values())
        return list(dict.fromkeys(value for value in values if isinstance(value, entry)))

    def include(self, module_name: str) -> None:
        """Add the entries of a module or a package that only some programs need."""
        if module_name not in self._module_names:
            self._module_names += (module_name,)
            vars(self).pop("entries", None)
            self.compiled = False

    @property
    def cached(self) -> bool:
        """Whether the cache has a file for each entry."""
        return not uncached(self.entries)

    @property
    def pending(self) -> list[Entry]:
        """The kernels that the background has yet to load."""
        return list(self._queue.pending)

    @property
    def compiling_urgently(self) -> bool:
        """Whether a kernel that someone waits for is being compiled, and not merely loaded."""
        return self._queue.compiling_urgently or self._compiling_at_once

    @may_take_long
    def load_now(self, kernels: Iterable[Entry] | None = None) -> None:
        """Load these entries or all from the cache, or compile them in this thread, and switch."""
        if self.available:
            for kernel in self.entries if kernels is None else kernels:
                if kernel not in self._machine_code:
                    self._keep(kernel, load_or_compile(kernel))
        self.switch_if_ready()

    @may_take_long
    def try_load_now(self, kernel: Entry) -> bool:
        """Load or compile one entry in this thread. If that fails, set `problem` and return False."""
        with self._staying_plain_on_error(kernel):
            self._keep(kernel, load_or_compile(kernel))
            return True
        return False

    @may_take_long
    def load_cached(self) -> None:
        """Load in this thread those entries that need no compiling, and switch."""
        if self.available and not self.compiled:
            missing = uncached(self.entries)
            for kernel in self.entries:
                if kernel in missing or kernel in self._machine_code:
                    continue
                if code := _load_from_cache(kernel):
                    self._keep(kernel, code)
            self.switch_if_ready()

    def load_cached_on_demand(self) -> None:
        """Have each entry loaded at its next call, if it needs no compiling. A game calls only a few."""
        if self.available:
            self.switch_if_ready()
            for kernel in self.entries:
                if kernel.compiled is None:
                    kernel.before_first_call = self._load_if_cached

    @asynccontextmanager
    async def loading_in_background(self) -> AsyncIterator[None]:
        """Run a task beside the block, which loads what `load_in_background` queues. Blocks may be nested.

        All that has been compiled when the block ends stays in the cache.
        """
        if self._queue.on_change is not None:
            yield
            return
        from protocol.kernels.loading_task import LoadingSteps, loading_beside  # this imports trio

        steps = LoadingSteps(_find_uncached_gently, self._load_gently, self._load_or_compile_gently)
        async with loading_beside(self._queue, steps):
            yield

    def load_in_background(self, kernels: Iterable[Entry] | None = None) -> None:
        """Queue these entries or all for the task of `loading_in_background`."""
        if self.available:
            wanted = self.entries if kernels is None else kernels
            self._queue.add(kernel for kernel in wanted if kernel not in self._machine_code)

    def prioritize(self, kernels: Collection[Entry]) -> None:
        """Put these pending kernels first, and compile them at full priority."""
        self._queue.prioritize(kernels)

    def load_without_task(self, kernel: Entry) -> None:
        """Begin to load or compile a pending kernel, for a caller that blocks trio until that is done."""
        if kernel not in self._queue.pending:
            return
        import trio

        def finish(_outcome: object) -> None:
            gc.freeze()  # or each full collection would walk all of numba
            self._compiling_at_once = False
            self._queue.discard(kernel)

        self._compiling_at_once = bool(uncached([kernel]))
        # This is a bare thread, since no task can run in the middle of a tick.
        trio.lowlevel.start_thread_soon(lambda: self.try_load_now(kernel), finish, name="kernels")

    def switch_if_ready(self) -> None:
        """Switch the kernels that have been loaded. Call it between two ticks."""
        if len(self._machine_code) != self._switched:
            loaded = self._machine_code.copy()  # the loading thread may add to it
            for kernel, code in loaded.items():
                kernel.compiled = code
            self._switched = len(loaded)
            self.switches += 1
            self.compiled = len(loaded) == len(self.entries)

    def switch_to_plain(self) -> None:
        """Go back to plain Python, until the next `switch_if_ready`."""
        for kernel in self._machine_code:
            kernel.compiled = None
        for kernel in vars(self).get("entries", ()):
            kernel.before_first_call = None
        self._switched = 0
        self.compiled = False

    @may_take_long
    def _load_if_cached(self, kernel: Entry) -> None:
        """Load an entry from the cache in the middle of a tick, where an error would seem the game's."""
        with self._staying_plain_on_error(kernel):
            is_worth_trying = self._machine_code or not uncached([kernel])  # the first try imports numba
            if is_worth_trying and (code := _load_from_cache(kernel)):
                self._keep(kernel, code)
                self.switch_if_ready()

    def _keep(self, kernel: Entry, code: Callable[..., Any]) -> None:
        """Hold an entry's machine code for the next switch. A game's own kernel is switched at once."""
        if kernel in self.entries:
            self._machine_code[kernel] = code
        else:  # a game's own, which is not held here, since the game may be reloaded
            kernel.compiled = code
            self.switches += 1

    @contextmanager
    def _staying_plain_on_error(self, kernel: Entry) -> Iterator[None]:
        """Record an error in `problem` and go on, since plain Python gives the same bits."""
        try:
            yield
        except Exception as error:
            self.problem = f"{kernel.function.__name__}: {type(error).__name__}: {error}"

    def _load_gently(self, kernel: Entry) -> bool:
        """Load a kernel from the cache beside a running game. Return False if it has to be compiled."""
        with self._staying_plain_on_error(kernel):
            with self._loading(kernel):
                code = _load_from_cache(kernel)
            if code is None:
                return False
            self._keep(kernel, code)
        return True

    def _load_or_compile_gently(self, kernel: Entry) -> None:
        with self._staying_plain_on_error(kernel), self._loading(kernel):
            self._keep(kernel, load_or_compile(kernel))

    @contextmanager
    def _loading(self, kernel: Entry) -> Iterator[None]:
        self.loading = kernel
        try:
            with COMPILING, without_stalling_ticks():
                yield
        finally:
            self.loading = None


def uncached(kernels: Iterable[Entry]) -> list[Entry]:
    """Return the kernels for which the cache has no file. It is quick, since it does not import numba."""
    keys, stored = CacheKeys(), cache.stored_keys()
    return [kernel for kernel in kernels if not stored or keys.of_entry(kernel.function) not in stored]


def _find_uncached_gently(kernels: list[Entry]) -> list[Entry]:
    # An error is suppressed, since loading the kernel will meet it again and report it.
    with COMPILING, without_stalling_ticks(), suppress(Exception):
        return uncached(kernels)
    return []


@may_take_long
def load_or_compile(kernel: Entry) -> Callable[..., Any]:
    """Return an entry's machine code from the cache, or else compile it in this thread."""
    with COMPILING:
        from protocol.kernels import compiled  # this imports numba

        return compiled.load_compiled(kernel) or compiled.compile_entry(kernel)


def _load_from_cache(kernel: Entry) -> Callable[..., Any] | None:
    with COMPILING:
        from protocol.kernels import compiled

        return compiled.load_compiled(kernel)


@contextmanager
def without_stalling_ticks() -> Iterator[None]:
    """Keep this thread's work from stalling a tick: switch threads often, and collect no garbage."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(LOADING_SWITCH_INTERVAL)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # or each full collection would walk all of numba
        gc.enable()
        sys.setswitchinterval(interval)


def _modules(names: Iterable[str]) -> Iterator[ModuleType]:
    """Import and yield these modules, and all that lie below those that are packages."""
    for name in names:
        module = importlib.import_module(name)
        yield module
        below = pkgutil.iter_modules(vars(module).get("__path__", []), f"{name}.")
        yield from _modules(each.name for each in below)
