"""Every tick of a few runs has its golden digest, wherever and however it is computed.

golden.json holds those of version 1 of the engine's rules, and golden-2.json those of version 2. A change
that alters them must be an option in a new version, with a new file. `runs.py` prints the digests.
"""

import json
import os
import sys
from dataclasses import asdict, replace
from pathlib import Path

import pytest

import tercet as tc
from sim_proc.checking.running.switches import SWITCHES
from sim_proc.compiling.kernels import KERNELS
from sim_proc.game.rule_versions import RULE_VERSIONS
from sim_proc.runs.stepping import run_tick
from sim_proc.step.world import engine_of
from sim_proc.store.copies import copy_of
from tests import needs
from tests.lengths import long
from tests.portability import pythons, runs

FILES = {"1": "golden.json", "2": "golden-2.json"}


def by_run(versions):
    return {(version, name): ticks for version, named in versions.items() for name, ticks in named.items()}


GOLDEN = by_run(
    {version: json.loads(Path(__file__).with_name(name).read_bytes()) for version, name in FILES.items()}
)


MAP = "maps/e1m1.map"
ON_THE_MAP, ON_OUR_LEVELS = ["crowd"], [name for name in runs.RUNS if name not in ("crowd", "collapse")]
AVAILABLE = ON_OUR_LEVELS + ON_THE_MAP * (needs.DATA / MAP).exists()


def first_departures(versions, names=AVAILABLE):
    """For each run, the first tick whose digest is not the golden one."""
    digests = by_run(versions)
    wanted = {key: ticks for key, ticks in GOLDEN.items() if key[1] in names}
    assert {name: len(ticks) for name, ticks in digests.items()} == {n: len(t) for n, t in wanted.items()}
    pairs = {name: enumerate(zip(digests[name], wanted[name], strict=True), 1) for name in wanted}
    wrong = {
        name: [tick for tick, (ours, golden) in ticks if ours != golden] for name, ticks in pairs.items()
    }
    return {name: ticks[0] for name, ticks in wrong.items() if ticks}


def elsewhere(python, mode, names=AVAILABLE, **environment):
    command = *python, "-m", runs.__name__, needs.DATA / MAP, mode, *names
    return json.loads(pythons.run(*command, cwd=needs.ROOT, env=os.environ | environment))


@pytest.mark.parametrize("mode", ["plain", "compiled", "switching"])
@pytest.mark.parametrize("names", [ON_OUR_LEVELS, *long(ON_THE_MAP)], ids=["our levels", "a real map"])
def test_plain_compiled_and_across_the_switch(mode, names):
    path = needs.data(MAP) if names is ON_THE_MAP else None
    assert first_departures(runs.all_digests(path, mode, names), names) == {}


def test_the_newest_rules_have_golden_digests():
    assert list(FILES) == [str(version) for version in RULE_VERSIONS]


@pytest.mark.parametrize("option", [name for name in asdict(RULE_VERSIONS[1].body) if hasattr(tc.Body, name)])
def test_the_course_depends_on_each_option(option, compiled, monkeypatch):
    row = RULE_VERSIONS[2]
    without = replace(row.body, **{option: getattr(RULE_VERSIONS[1].body, option)})
    ends = []
    for body in row.body, without:
        monkeypatch.setitem(RULE_VERSIONS, 2, row._replace(body=body))
        sim = runs.sim_under(2, runs.course(None))
        sim.play(seconds=2.5)
        ends.append([(each.pos, each.grounded) for each in sim.world.all(tc.Character)])
        ends[-1].append(len(sim.world.all(tc.Pickup)))
    assert ends[0] != ends[1]


def test_the_course_is_the_same_after_a_save_or_a_rewind_at_any_tick(compiled, tmp_path):
    game, seen = runs.course(None), []
    sim = runs.sim_under(2, game, seed=7)
    for tick in range(len(GOLDEN["2", "course"])):
        sim.step()
        if tick % 3 == 0:
            sim.save(tmp_path / "course.save")
            sim = tc.Sim(game)
            sim.load(tmp_path / "course.save")
        elif tick % 3 == 2:
            sim.rewind(seconds=1 / 60)
            sim.step()
        seen.append(sim.digest)
    assert seen == GOLDEN["2", "course"]


def test_under_the_switches_that_need_no_compiling(compiled):
    switches = {name: value for name, value in SWITCHES.items() if not name.startswith("NUMBA")}
    assert first_departures(elsewhere([sys.executable], "compiled", **switches)["digests"]) == {}


@pytest.mark.long
@pytest.mark.parametrize("switch", SWITCHES)
def test_under_each_switch(switch, compiled):
    answer = elsewhere([sys.executable], "compiled", **{switch: SWITCHES[switch]})
    assert first_departures(answer["digests"]) == {}


@pytest.mark.long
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


@pytest.mark.parametrize("name", ["bodies", "collapse"])
def test_bodies_are_the_same_when_every_tick_is_rolled_back(name):
    """Each tick is run on from a wrong guess and restored first, and some start with no caches at all."""
    sim = runs.sim_under(2, runs.RUNS[name](None), seed=7)
    KERNELS.load_now()
    engine, seen = engine_of(sim.world), []
    for tick in range(len(GOLDEN["2", name])):
        before = copy_of(engine.store)
        sim.world.all(tc.RigidBody)[tick % 6].push(tc.Vec3(9, 9, 0))
        sim.world.despawn(sim.world.all(tc.RigidBody)[-1])
        run_tick(sim._run.rules, sim.world, {0: sim._run.rules.layout.neutral})
        engine.restore(before)
        if tick % 10 == 0:
            engine.bodies = None
        sim.step()
        seen.append(sim.digest)
    assert seen == GOLDEN["2", name]


@pytest.mark.long
@pytest.mark.parametrize("way", ["plain", "arm64", *SWITCHES])
def test_a_collapse_of_five_hundred_bodies_is_the_same(way, tmp_path):
    python, environment = [sys.executable], {way: SWITCHES[way]} if way in SWITCHES else {}
    if way == "arm64":
        python = pythons.arm64(tmp_path / "packages")
        environment = {"PYTHONPATH": str(tmp_path / "packages"), "TERCET_CACHE": str(tmp_path)}
    answer = elsewhere(python, "plain" if way == "plain" else "compiled", ["collapse"], **environment)
    assert first_departures(answer["digests"], ["collapse"]) == {}
