"""The times of a tick's stages, on a clock that only the game's own code moves."""

from dataclasses import dataclass
from functools import partial

import pytest

import tercet as tc
from sim_proc.compiling.kernels import KERNELS
from sim_proc.game_kernels.advice import KernelStatus
from sim_proc.runs.timing import report
from sim_proc.runs.timing.report import ReportRow
from sim_proc.runs.timing.stage_timer import StageTime, StageTimer
from sim_proc.step.world import engine_of
from tercet.examples import arena

ENGINE_STAGES = {"inputs", "mechanisms", "brains", "scripts", "scene", "rigid bodies", "characters"}
NOW = [0.0]


def spend(seconds, _w=None):
    NOW[0] += seconds


def heavy(w):
    spend(0.006)


@dataclass
class Unhashable:
    def __call__(self, w):
        spend(0.001)


class Ponderer(tc.Actor):
    def think(self, w):
        spend(0.002)


@tc.script
async def toil(w):
    while True:
        spend(0.003)
        await tc.next_tick()


def timed(game):
    sim = tc.Sim(game)
    timer = engine_of(sim.world).stopwatch = StageTimer(lambda: NOW[0])
    return sim, timer


@pytest.fixture(autouse=True)
def _no_kernel_is_switched(monkeypatch):
    monkeypatch.setattr(KERNELS, "available", False)


def test_each_system_has_its_name_its_time_and_its_share():
    sim, timer = timed(tc.Game("Timed", systems=[Unhashable(), heavy, partial(spend, 0.003)]))
    sim.play(seconds=1)
    times = timer.times()
    assert timer.ticks == 60 and [time.name for time in times[:3]] == ["heavy", "spend", "Unhashable"]
    assert [time.seconds for time in times[:3]] == pytest.approx([0.006, 0.003, 0.001])
    assert [time.share for time in times[:3]] == pytest.approx([0.6, 0.3, 0.1])
    assert {time.name for time in times if time.system is None} == ENGINE_STAGES


def test_brains_and_scripts_have_rows_of_their_own():
    level = tc.Level(tc.Box(tc.Vec3(0, -0.5, 0), tc.Vec3(4, 1, 4)), tc.place(Ponderer))
    sim, timer = timed(tc.Game("Timed", level=level, scripts=[toil]))
    sim.play(seconds=1)
    seconds = {time.name: time.seconds for time in timer.times() if time.seconds}
    assert seconds == {"scripts": pytest.approx(0.003), "brains": pytest.approx(0.002 / 4, rel=0.1)}


def test_the_count_starts_again_after_the_tick_in_which_a_kernel_was_compiled():
    def warming(w):
        spend(0.5 if w.tick <= 9 else 0.001)
        if w.tick == 9:
            KERNELS.switches += 1

    sim, timer = timed(tc.Game("Timed", systems=[warming]))
    sim.play(seconds=10 / 60)
    assert timer.ticks == 9
    sim.play(seconds=5 / 60)
    assert timer.ticks == 5 and timer.times()[0].seconds == pytest.approx(0.001)


def test_timing_changes_no_digest_and_does_not_follow_a_branch():
    (sim, timer), untimed = timed(arena.game), tc.Sim(arena.game)
    for each in sim, untimed, sim.copy():
        each.play(seconds=0.5)
    assert sim.digest == untimed.digest and timer.ticks == 30


@pytest.mark.parametrize(
    ("system", "seconds", "share", "is_costly"),
    [
        (heavy, 1e-3, 0.5, True),
        (heavy, 1e-5, 0.9, False),
        (heavy, 1e-3, 0.01, False),
        (None, 1e-3, 0.9, False),
    ],
)
def test_only_a_system_with_much_time_and_a_fair_share_is_worth_advice(system, seconds, share, is_costly):
    assert report.is_costly(StageTime("stage", system, seconds, share)) == is_costly


@pytest.mark.parametrize(
    ("state", "detail", "advice"),
    [
        ("compilable", "", "would gain from @tc.kernel"),
        ("plain", "game.py:3: why", "cannot be compiled: game.py:3: why"),
        ("compiling", "", "not compiled yet"),
        ("compiled", "2 ticks fell back", "compiled: 2 ticks fell back"),
    ],
)
def test_every_form_of_the_report_gives_the_advice(state, detail, advice):
    rows = [ReportRow(StageTime("heavy", heavy, 0.002, 1.0), KernelStatus(state, detail))]
    assert report.as_table(rows, 60).splitlines()[-1].split(maxsplit=3) == [
        "heavy()",
        "2.000",
        "100%",
        advice,
    ]
    assert report.as_overlay(rows) == ["step: 2.00 ms a tick", f"heavy(): 2.00 ms, 100%, {advice}"]
    assert report.as_json(rows, 60)["stages"] == [
        {"name": "heavy", "system": True, "ms": 2.0, "share": 1.0, "kernel": state, "advice": advice}
    ]


def test_the_overlay_has_a_limit_to_its_lines_and_their_length():
    rows = [ReportRow(StageTime("heavy", heavy, 0.002, 0.01), KernelStatus("plain", "why " * 900))] * 100
    lines = report.as_overlay(rows)
    assert (
        len(lines) == 1 + report.MOST_OVERLAY_STAGES and max(map(len, lines)) == report.LONGEST_OVERLAY_LINE
    )
