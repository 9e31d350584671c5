"""Tracebacks, debuggers, mypy, `tc.diff`, `tercet inspect` and `tercet check` show the author's lines."""

import json
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

import tercet as tc
from protocol.host.errors import GameError
from runtime.commands.inspecting import inspect
from sim_proc.checking.reading.modules import Modules
from sim_proc.checking.reading.review import review
from tests.needs import ROOT

GAME = """
class Boss(tc.Entity):
    health: int = 3
@tc.script
async def hit(w, boss, blows):
    for blow in range(blows):
        boss.health -= 1
        await tc.next_tick()
        if blow == 1:
            TRACE.append(1 // boss.health)
@tc.script
async def main(w):
    boss = w.spawn(Boss, health=HEALTH)
    try:
        await tc.race(hit(w, boss, BLOWS), tc.sleep(1))
    finally:
        await tc.next_tick()
    w.finish()
HEALTH, BLOWS = 3, 2
"""


def test_a_traceback_has_the_line_of_each_script_even_through_a_finally_that_awaits(load):
    game = load(GAME.replace("= 3, 2", "= 2, 2"))
    with pytest.raises(ZeroDivisionError) as raised:
        tc.Sim(game.game).play(seconds=1)
    frames = [each for each in traceback.extract_tb(raised.tb) if each.filename == game.__file__]
    assert [(each.name, each.lineno) for each in frames][-2:] == [("main", 15), ("hit", 10)]
    assert frames[-1].line == "TRACE.append(1 // boss.health)"


def test_a_debugger_stops_only_at_lines_that_run_and_sees_the_variables(load):
    game = load(GAME)
    sim = tc.Sim(game.game)
    stops = []

    def trace(frame, event, _argument):
        if frame.f_code.co_filename != game.__file__:
            return None
        if event == "line" and 5 < frame.f_lineno < 11 and (not stops or stops[-1][0] != frame.f_lineno):
            stops.append((frame.f_lineno, frame.f_locals.get("blow")))
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        sim.play(seconds=1)
    finally:
        sys.settrace(previous)
    assert stops == [(6, None), (7, 0), (8, 0), (9, 0), (6, 0), (7, 1), (8, 1), (9, 1), (10, 1), (6, 1)]


def test_diff_names_the_script_its_line_and_the_variable(load):
    sims = [tc.Sim(load(GAME.replace("= 3, 2", f"= 3, {blows}")).game) for blows in (2, 5)]
    for sim in sims:
        sim.step()
    found = list(map(str, tc.diff(*(sim.world for sim in sims))))
    assert found == ["tc.Task #1: <for blow> in hit, line 8 is 'range(1, 2, 1)' against 'range(1, 5, 1)'"]
    sims[0].play(seconds=2 / 60)
    assert "tc.Task #1: the line of main is 17 against 15" in map(str, tc.diff(*(sim.world for sim in sims)))


def test_inspect_lists_the_scripts_of_a_save(load, tmp_path, capsys):
    sim = tc.Sim(load(GAME).game)
    sim.step()
    sim.save(tmp_path / "a.save")
    assert inspect(tmp_path / "a.save", as_json=True) == 0
    variables = {"<for blow>": "range(1, 2, 1)", "blow": 0, "boss": "Boss #1"}
    assert json.loads(capsys.readouterr().out)["scripts"] == [
        {"task": 1, "script": "main", "line": 15, "locals": {}, "awaits": "race(hit, tick 60)"},
        {"task": 1, "script": "hit", "line": 8, "locals": variables, "awaits": "tick 1"},
    ]


def test_check_reads_scripts_and_finds_a_call_that_does_nothing(load):
    game = load(
        """
        import random
        @tc.script
        async def inner(w):
            await tc.sleep(random.random())
        @tc.script
        async def main(w):
            TRACE.append(1)
            w.start(inner)
        def system(w):
            inner(w)
            tc.sleep(1)
        game = tc.Game("Test", scripts=[main], systems=[system])
        """
    )
    problems = {each.line: each.message for each in review(game.game, Modules(Path(game.__file__)))}
    assert sorted(problems) == [5, 8, 11, 12]
    assert "w.start(inner, ...)" in problems[11] and "the global TRACE" in problems[8]


def test_check_finds_the_line_of_a_script_that_a_rollback_changes(load):
    game = load(
        """
        @tc.script
        async def main(w):
            while True:
                await tc.next_tick()
                TRACE.append(1)  # tercet: allow
                calls = len(TRACE)
                w.spawn(tc.Entity, yaw=calls)
        """
    )
    command = sys.executable, "-m", "tercet", "check", game.__file__, "--json", "--seconds", "1"
    (problem,) = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["problems"]
    assert (problem["line"], problem["system"]) == (8, "a script")


TYPED = """
import tercet as tc
class Boss(tc.Entity):
    @tc.script
    async def roar(self, w: tc.World, times: int) -> str:
        return ""
@tc.script
async def count(w: tc.World, boss: Boss) -> int:
    w.start(boss.roar, 2, owner=boss)
    word, number = await tc.gather(boss.roar(w, 1), count(w, boss))
    await count(w, 3)  # arg-type
    w.start(count, "boss")  # arg-type
    w.start(boss.roar)  # arg-type
    count(w, boss)  # unused-coroutine
    await tc.tween(boss, seconds=1, ease="fast")  # arg-type
    if number:
        return word  # return-value
    return await tc.race(tc.sleep(1), boss.roar(w, 1))
game = tc.Game("Typed", scripts=[count])  # list-item
"""


@pytest.mark.long
def test_mypy_checks_the_arguments_and_results_of_scripts(tmp_path):
    (tmp_path / "typed.py").write_text(TYPED)
    command = sys.executable, "-m", "mypy", tmp_path / "typed.py"
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    errors = [line for line in report.splitlines() if ": error: " in line]
    found = {
        int(line.split(": error")[0].rpartition(":")[2]): line.rpartition("[")[2][:-1] for line in errors
    }
    lines = enumerate(TYPED.splitlines(), 1)
    assert found == {number: line.partition("# ")[2] for number, line in lines if "#" in line}


def test_a_refusal_passes_a_handler_with_a_line_for_each_frame(load):
    game = load(
        """
        @tc.script
        async def child(w):
            kept = list("ab")
            await tc.next_tick()
            print(kept)
        @tc.script
        async def main(w):
            try:
                await child(w)
            except Exception:
                pass
        """
    )
    with pytest.raises(GameError, match="`kept` is used after") as raised:
        tc.Sim(game.game).step()
    assert all(frame.lineno for frame in traceback.extract_tb(raised.tb))
