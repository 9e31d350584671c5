import importlib
import sys
import time

import numpy as np
import pytest

from protocol.kernel_loader import KernelLoader

CALLEE = """
from protocol.kernel import kernel

@kernel
def weigh(x):
    return x * {factor}
"""
CALLER = """
from callee import weigh
from protocol.kernel import Floats, entry

@entry
def weigh_one(values: Floats, index: int) -> float:
    return weigh(values[index])
"""


@pytest.fixture
def kernels(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("TERCET_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "caller.py").write_text(CALLER)

    def written_with(factor):
        callee, source = tmp_path / "callee.py", CALLEE.format(factor=factor)
        if not callee.exists() or callee.read_text() != source:
            callee.write_text(source)
        for name in ("caller", "callee"):
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        return importlib.import_module("caller").weigh_one, KernelLoader("caller", "callee")

    return written_with


def test_kernels_run_plain_at_once_and_switch_only_when_asked(kernels):
    weigh_one, loader = kernels(2)
    loader.load_in_background()
    deadline = time.monotonic() + 120
    while not loader.compiled:
        assert weigh_one.compiled is None and weigh_one(np.array([1.5]), 0) == 3
        assert time.monotonic() < deadline and loader.problem is None
        time.sleep(0.05)
        loader.switch_if_ready()
    loader.stop()
    assert loader.cached
    assert weigh_one.compiled is not None and weigh_one(np.array([1.5]), 0) == 3


def test_an_edit_to_a_callee_in_another_file_is_compiled_anew(kernels):
    kernels(2)[1].load_now()
    weigh_one, loader = kernels(5)
    assert not loader.cached
    loader.load_now()
    assert weigh_one(np.array([1.0]), 0) == 5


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
