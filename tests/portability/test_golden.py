"""Every tick of a few runs has the digest in golden.json, wherever and however it is computed.

A change to the engine's rules that alters them must raise RULES_VERSION. `runs.py` prints the new ones.
"""

import json
import os
import sys
from pathlib import Path

import pytest

from sim_proc.checking.running.switches import SWITCHES
from tests import needs
from tests.portability import pythons, runs

GOLDEN = json.loads(Path(__file__).with_name("golden.json").read_text(encoding="utf-8"))


def first_departures(digests):
    """For each run, the first tick whose digest is not the golden one."""
    assert {name: len(ticks) for name, ticks in digests.items()} == {n: len(t) for n, t in GOLDEN.items()}
    pairs = {name: enumerate(zip(digests[name], GOLDEN[name], strict=True), 1) for name in GOLDEN}
    wrong = {
        name: [tick for tick, (ours, golden) in ticks if ours != golden] for name, ticks in pairs.items()
    }
    return {name: ticks[0] for name, ticks in wrong.items() if ticks}


def elsewhere(python, mode, **environment):
    command = *python, "-m", runs.__name__, needs.data("maps/e1m1.map"), mode
    return json.loads(pythons.run(*command, cwd=needs.ROOT, env=os.environ | environment))


@pytest.mark.parametrize("mode", ["plain", "compiled", "switching"])
def test_plain_compiled_and_across_the_switch(mode):
    path = needs.data("maps/e1m1.map")
    assert first_departures({name: runs.digests(name, path, mode) for name in runs.RUNS}) == {}


@pytest.mark.parametrize(  # another processor means compiling every kernel again
    "switch", [pytest.param(name, marks=[pytest.mark.long] * name.startswith("NUMBA")) for name in SWITCHES]
)
def test_under_each_switch(switch, compiled):
    answer = elsewhere([sys.executable], "compiled", **{switch: SWITCHES[switch]})
    assert first_departures(answer["digests"]) == {}


def test_under_all_switches_with_the_compiler_off():
    answer = elsewhere([sys.executable], "plain", **SWITCHES, NUMBA_DISABLE_JIT="1")
    assert first_departures(answer["digests"]) == {}


@pytest.mark.long
@pytest.mark.parametrize("other", [pythons.another_version, pythons.arm64])
def test_on_another_python(other, tmp_path):
    python = other(tmp_path / "packages")
    for mode in ("plain", "compiled"):
        answer = elsewhere(python, mode, PYTHONPATH=str(tmp_path / "packages"), TERCET_CACHE=str(tmp_path))
        assert first_departures(answer["digests"]) == {}
        if other is pythons.arm64:
            assert answer["machine"] == "aarch64"
        else:
            assert answer["python"] != list(sys.version_info[:2])
