import importlib
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import trio

from protocol.kernels import cache, compiled
from protocol.kernels.loader import KernelLoader, uncached

CALLEE = """
from protocol.kernels.decorators import kernel

@kernel
def weigh(x):
    return x * {factor}
"""
CALLER = """
from callee import weigh
from protocol.kernels.decorators import Floats, entry

@entry
def weigh_one(values: Floats, index: int) -> float:
    return weigh(values[index])

@entry
def count(values: Floats) -> int:
    return len(values)
"""


@pytest.fixture
def kernels(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("TERCET_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(compiled, "_INNER_DISPATCHERS", {})
    (tmp_path / "caller.py").write_text(CALLER)

    def written_with(factor):
        callee, source = tmp_path / "callee.py", CALLEE.format(factor=factor)
        if not callee.exists() or callee.read_text() != source:
            callee.write_text(source)
        for name in ("caller", "callee"):
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        compiled._INNER_DISPATCHERS.clear()
        return importlib.import_module("caller").weigh_one, KernelLoader("caller", "callee")

    return written_with


async def test_kernels_run_plain_at_once_and_switch_only_when_asked(kernels, compilations):
    weigh_one, loader = kernels(2)
    with trio.fail_after(120):
        async with loader.loading_in_background():
            loader.load_in_background()
            while loader.pending:
                assert weigh_one.compiled is None and weigh_one(np.array([1.5]), 0) == 3
                await trio.sleep(0.05)
    assert weigh_one.compiled is None and loader.problem is None
    loader.switch_if_ready()
    assert loader.compiled and loader.cached and compilations == []  # the other process compiled them
    assert weigh_one.compiled is not None and weigh_one(np.array([1.5]), 0) == 3


def test_an_edit_to_a_callee_in_another_file_is_compiled_anew(kernels):
    kernels(2)[1].load_now()
    weigh_one, loader = kernels(5)
    assert uncached(loader.entries) == [weigh_one]
    loader.load_now()
    assert weigh_one(np.array([1.0]), 0) == 5


def test_on_demand_a_cached_kernel_is_loaded_by_its_first_call_and_never_runs_plain(kernels):
    kernels(2)[1].load_now()
    weigh_one, loader = kernels(2)
    loader.load_cached_on_demand()
    assert weigh_one.compiled is None
    assert weigh_one(np.array([1.5]), 0) == 3 and weigh_one.compiled is not None and not weigh_one.used


def test_on_demand_a_kernel_that_is_not_cached_runs_plain(kernels, compilations):
    weigh_one, loader = kernels(2)
    loader.load_cached_on_demand()
    assert weigh_one(np.array([1.5]), 0) == 3 and weigh_one.compiled is None and compilations == []


def test_compiled_kernels_check_their_bounds(kernels):
    weigh_one, loader = kernels(2)
    loader.load_now()
    with pytest.raises(IndexError):
        weigh_one.compiled(np.zeros(3), 3)


def test_a_cache_that_cannot_be_made_costs_only_time(kernels, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    weigh_one, loader = kernels(2)
    loader.load_now()
    assert loader.compiled and weigh_one(np.array([2.0]), 0) == 4


def test_a_damaged_cache_is_compiled_anew(kernels, tmp_path):
    kernels(2)[1].load_now()
    for file in (tmp_path / "cache").rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:40])
    weigh_one, loader = kernels(2)
    loader.load_now()
    assert loader.compiled and weigh_one(np.array([2.0]), 0) == 4


@pytest.fixture
def compilations(monkeypatch):
    """The names of the functions that numba compiles in this process."""
    from numba.core.dispatcher import _FunctionCompiler

    names, usual = [], _FunctionCompiler.compile

    def counted(self, *arguments):
        names.append(self.py_func.__name__)
        return usual(self, *arguments)

    monkeypatch.setattr(_FunctionCompiler, "compile", counted)
    return names


def test_one_wrong_bit_in_the_machine_code_is_noticed(kernels, compilations):
    kernels(2)[1].load_now()
    for file in cache.folder().iterdir():
        content = bytearray(file.read_bytes())
        content[content.index(b"\x7fELF" if sys.platform == "linux" else b"object") + 200] ^= 1
        file.write_bytes(content)
    compilations.clear()
    kernels(2)[1].load_now()
    assert sorted(compilations) == ["count", "weigh", "weigh_one"]


def test_sources_that_were_moved_touched_or_commented_find_their_cache(
    kernels, compilations, tmp_path, monkeypatch
):
    kernels(2)[1].load_now()
    (moved := tmp_path / "moved").mkdir()
    for name in ("caller.py", "callee.py"):
        (moved / name).write_text("# a new first line\n" + (tmp_path / name).read_text())
    monkeypatch.syspath_prepend(moved)
    shutil.move(tmp_path / "cache", moved / "cache")
    monkeypatch.setenv("TERCET_CACHE", str(moved / "cache"))
    compilations.clear()
    weigh_one, loader = kernels(2)
    loader.load_now()
    assert weigh_one.function.__code__.co_filename == str(moved / "caller.py")
    assert compilations == [] and weigh_one.compiled(np.array([2.0]), 0) == 4


def test_a_constant_from_a_module_with_no_kernels_is_part_of_the_key(kernels, tmp_path):
    for factor in (2, 30):
        (tmp_path / "constants.py").write_text(f"FACTOR = {factor}\n")
        sys.modules.pop("constants", None)
        weigh_one, loader = kernels("FACTOR\nfrom constants import FACTOR")
        loader.load_now()
        assert weigh_one.compiled(np.array([1.0]), 0) == factor


def test_an_entry_that_was_cut_short_does_not_compile_its_inner_kernels_again(kernels, compilations):
    kernels(2)[1].load_now()
    for file in cache.folder().iterdir():
        if "-" not in file.name:  # an entry's own
            file.unlink()
    compilations.clear()
    weigh_one, loader = kernels(2)
    loader.load_now()
    assert sorted(compilations) == ["count", "weigh_one"] and weigh_one.compiled(np.array([2.0]), 0) == 4


def test_numbas_own_setting_does_not_switch_bounds_checks_off(kernels, monkeypatch):
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "0")
    weigh_one, loader = kernels(2)
    loader.load_now()
    with pytest.raises(IndexError):
        weigh_one.compiled(np.zeros(4)[:3], 3)


def test_shipped_generic_code_is_used_but_never_that_of_another_processor(
    kernels, compilations, tmp_path, monkeypatch
):
    weigh_one, loader = kernels(2)
    script = (
        "import caller, pathlib, sys; from protocol.kernels.compiled import export_compiled\n"
        "export_compiled(caller.weigh_one, pathlib.Path(sys.argv[1]))"
    )
    elsewhere = os.environ | {"NUMBA_CPU_NAME": "generic", "TERCET_CACHE": str(tmp_path / "authors")}
    subprocess.run([sys.executable, "-c", script, tmp_path / "shipped"], env=elsewhere, check=True)
    monkeypatch.setattr(cache, "SHIPPED", tmp_path / "shipped")
    (file,) = cache.SHIPPED.iterdir()
    (tmp_path / "cache").write_text("the player has no cache that can be written")
    loader.load_now([weigh_one])
    assert compilations == [] and weigh_one.compiled(np.array([2.0]), 0) == 4

    key = file.name.partition(".")[0]
    file.rename(file.with_name(cache.file_name(key, compiled.target(("another", "+more")))))
    kernels(2)[1].load_now()
    assert "weigh_one" in compilations


async def test_the_kernel_in_use_is_compiled_first_and_is_kept_when_the_run_ends(kernels, monkeypatch):
    _, loader = kernels(2)
    unused, count = loader.entries
    count(np.zeros(3))
    count.plain_time += 1  # some clocks are too coarse for one call
    with trio.fail_after(120), trio.CancelScope() as run:
        monkeypatch.setattr(loader, "_keep", lambda _kernel, _code: trio.from_thread.run_sync(run.cancel))
        async with loader.loading_in_background():
            loader.load_in_background()
            await trio.sleep_forever()
    assert uncached(loader.entries) == [unused] and loader.pending == [] and loader.problem is None


@pytest.mark.long
def test_compilers_that_race_and_are_killed_leave_a_sound_cache(kernels, compilations):
    kernels(2)
    script = "from protocol.kernels.loader import KernelLoader; KernelLoader('caller').load_now()"
    racers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(3)]
    while not cache.stored_keys() and racers[0].poll() is None:
        time.sleep(0.001)
    racers[0].kill()
    assert [racer.wait(120) for racer in racers][1:] == [0, 0]
    weigh_one, loader = kernels(2)
    loader.load_now()
    assert compilations == [] and weigh_one.compiled(np.array([2.0]), 0) == 4


def test_what_is_long_unused_abandoned_or_beyond_the_budget_is_deleted(tmp_path, monkeypatch):
    monkeypatch.setenv("TERCET_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "BUDGET", 3500)
    folder, day = cache.folder(), 24 * 3600
    for key in ("new", "read", "older", "oldest", "stale"):
        cache.write(key, "t", bytes(1000))
    (folder / "a-folder" / "inner").mkdir(parents=True)
    (folder / ".abandoned.part").touch()
    (folder / ".being-written.part").touch()
    ages = {"read.t.nbc": 40, "older.t.nbc": 2, "oldest.t.nbc": 3, "stale.t.nbc": 31, "a-folder": 31}
    for name, days in (ages | {".abandoned.part": 1}).items():
        os.utime(folder / name, (time.time() - days * day,) * 2)
    assert cache.read("read", "t") == bytes(1000)
    cache.prune()
    kept = {path.name for path in folder.iterdir()}
    assert kept == {"new.t.nbc", "read.t.nbc", "older.t.nbc", ".being-written.part", "a-folder"}
