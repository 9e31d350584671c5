"""Switches a set of kernels from plain Python to compiled code, without holding up a frame."""

import gc
import importlib.util
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from xxhash import xxh3_64

from protocol import kernel_twins
from protocol.files import cache_folder
from protocol.kernel_twins import COMPLETE, Twins, build_twins
from protocol.long_work import may_take_long
from protocol.system import child_options, module_command

LOADING_SWITCH_INTERVAL = 0.0005  # seconds; how long the loading thread may keep a tick waiting
COMPILING = threading.RLock()  # a build changes settings of the whole process


class KernelLoader:
    def __init__(self, *module_names: str) -> None:
        self.compiled = False
        self.problem: str | None = None  # why the background work gave up
        self._module_names = module_names
        self._twins: Twins = {}
        self._compiler: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()
        self._stopped = False

    @cached_property
    def available(self) -> bool:
        disabled = os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")
        return not disabled and importlib.util.find_spec("numba") is not None

    @property
    def cached(self) -> bool:
        return self._cache is not None and (self._cache / COMPLETE).exists()

    @may_take_long
    def load_now(self) -> None:
        """Compile in this thread, or load from the cache, and switch."""
        if self.available and not self._twins:
            with COMPILING:
                self._twins = self._build()
        self.switch_if_ready()

    def load_in_background(self) -> None:
        """Fill the cache in another process, then load it in a thread. Call `stop` before exiting."""
        if self.available:
            threading.Thread(target=self._load, name="kernels", daemon=True).start()

    def switch_if_ready(self) -> None:
        """Call between two ticks."""
        if self._twins and not self.compiled:
            for kernel, twin in self._twins.items():
                kernel.compiled = twin
            self.compiled = True

    def switch_to_plain(self) -> None:
        for kernel in self._twins:
            kernel.compiled = None
        self.compiled = False

    def stop(self) -> None:
        with self._starting:
            self._stopped = True
        if self._compiler is not None:
            self._compiler.kill()
            self._compiler.wait()

    def _load(self) -> None:
        try:
            if self._cache is not None and not self.cached:
                self._fill_cache(self._cache)
            if not self._stopped:
                with COMPILING, short_pauses():
                    self._twins = self._build()
        except Exception as error:  # plain Python gives the same bits, so the game can go on
            self.problem = f"{type(error).__name__}: {error}"

    def _build(self) -> Twins:
        try:
            return build_twins(self._module_names, self._cache)
        except Exception:  # numba lets a damaged cache or a full disk raise whatever it may
            if self._cache is None:
                raise
            shutil.rmtree(self._cache, ignore_errors=True)
            return build_twins(self._module_names, None)

    def _fill_cache(self, cache: Path) -> None:
        command = module_command(kernel_twins.__name__, str(cache), *self._module_names)
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **child_options()}
        with self._starting:
            if self._stopped:
                return
            self._compiler = subprocess.Popen(command, stdin=subprocess.PIPE, **options)
        with self._compiler:
            self._compiler.wait()

    @cached_property
    def _cache(self) -> Path | None:
        return cache_for(self._module_names)


def cache_for(module_names: Sequence[str], more_source: str = "") -> Path | None:
    """A folder for exactly these sources: numba does not notice an edit to a callee in another file."""
    key = xxh3_64(repr((sys.version, os.environ.get("NUMBA_CPU_NAME"), more_source)).encode())
    for name in (*module_names, kernel_twins.__name__, "numba"):
        spec = importlib.util.find_spec(name)
        source = Path(spec.origin if spec and spec.origin and Path(spec.origin).is_file() else __file__)
        # numba also starts afresh when a file is moved or touched, and `cached` must agree with it.
        key.update(source.read_bytes() + repr((source, source.stat().st_mtime_ns)).encode())
    folder = cache_folder() / "kernels" / key.hexdigest()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


@contextmanager
def short_pauses() -> Iterator[None]:
    interval = sys.getswitchinterval()
    sys.setswitchinterval(LOADING_SWITCH_INTERVAL)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # or each full collection would walk all of numba
        gc.enable()
        sys.setswitchinterval(interval)
