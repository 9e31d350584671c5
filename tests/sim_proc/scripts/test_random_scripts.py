"""Random scripts do what CPython's coroutines do, and the same when saved and loaded at every tick."""

from pathlib import Path

import msgspec
import pytest

import tercet as tc
from sim_proc.runs.saves.format import Save
from sim_proc.runs.saves.resuming import resume, save_of
from tests.sim_proc.scripts.coroutines import Coroutines
from tests.sim_proc.scripts.random_scripts import random_scripts

pytestmark = pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore:coroutine .* was never awaited")

TICKS = 30
GAME = """
class Kept(tc.State):
    task: tc.Task | None = None

def direct(w):
    if w.tick < 2:
        w.state(Kept).task = w.start(main, w.tick + 1)
    if w.tick == CANCEL and (task := w.state(Kept).task):
        task.cancel()

game = tc.Game("Random", systems=[direct])
"""


def trace_in_cpython(source, cancel):
    world = Coroutines()
    scope = {"tc": world, "TRACE": []}
    exec(compile(source, "scripts.py", "exec"), scope)
    tasks = []
    for tick in range(TICKS):
        if tick < 2:
            tasks.append(world.start(scope["main"], tick + 1))
        if tick == cancel:
            tasks[1].cancel()
        world.step()
    trace = list(scope["TRACE"])
    for task in tasks:  # or the collector would close them, and their `finally` would await
        task.cancel()
    world.step()
    return trace


def check(load, seed):
    """Return how much the scripts noted."""
    source = random_scripts(seed)
    cancel = 2 + seed % 13
    straight, other = (load(f"{source}CANCEL = {cancel}{GAME}") for _ in range(2))
    sim = tc.Sim(straight.game)
    digests = []
    for _ in range(TICKS):
        sim.step()
        digests.append(sim.digest)
    trace = list(straight.TRACE)
    assert trace == trace_in_cpython(source, cancel), f"seed {seed}"

    straight.TRACE.clear()
    sims = tc.Sim(straight.game), tc.Sim(other.game)
    for tick, digest in enumerate(digests):
        here, there = sims[tick % 2], sims[1 - tick % 2]
        here.step()
        save = msgspec.msgpack.decode(msgspec.msgpack.encode(save_of(here._run)), type=Save)
        assert resume(there._run, save, Path("random.save")) is None, f"seed {seed}"
        assert there.digest == digest, f"seed {seed}, tick {tick}"
    assert sorted(straight.TRACE + other.TRACE, key=lambda noted: noted[0]) == trace, f"seed {seed}"
    return len(trace)


def test_a_few_random_scripts_run_as_coroutines_do_and_survive_a_save_at_every_tick(load):
    assert sum(check(load, seed) for seed in range(8)) > 100


@pytest.mark.long
@pytest.mark.parametrize("first", range(0, 2000, 100))
def test_two_thousand_random_scripts(load, first):
    assert sum(check(load, seed) for seed in range(first, first + 100)) > 2000
