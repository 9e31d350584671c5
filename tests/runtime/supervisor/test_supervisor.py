"""Supervision, back-off and deadlines, with fake workers on a mock clock."""

import errno
import json

import numpy as np
import pytest
import trio

from protocol.children.framing import StackReport
from protocol.ipc.reports import Failure, Hurry, Notice, Outcome, Progress, RendererLost
from runtime.supervisor.restart_policy import Backoff
from tercet import live
from tests.runtime.supervisor.fake_workers import (
    IN_GAME,
    JOIN_CODE,
    after_loading,
    be_killed,
    crash,
    hang,
    healthy,
    load,
    spin_in_game,
    work,
)

NAMES = {"sim": "the simulation", "render": "the renderer", "audio": "the mixer"}


def play(**flags):
    return live.play("yard", headless=True, **flags)


async def finish(**flags):
    async with play(**flags) as run:
        await run.finished()
    return run


async def freeze(fake):
    fake.suspended = "stopped"
    await trio.sleep_forever()


async def report_failure(fake):
    fake.send(Failure("a fault in Tercet itself", 1))


async def obey_sigterm(fake):
    return 128 + 15


async def test_the_simulation_ends_first_and_there_is_a_status_every_second(workers, autojump_clock):
    run = await finish(seconds=5)
    events = [event async for event in run.events()]
    assert next(event.process for event in events if event.event == "exited") == "sim"
    assert [event.tick for event in events if event.event == "status"] == pytest.approx(
        [60, 120, 180, 240, 300], abs=20
    )
    assert workers.counts() == [1, 1, 1] and workers.notices == []


@pytest.mark.parametrize("role", NAMES)
@pytest.mark.parametrize(
    ("fault", "how", "noticed_after"),
    [
        (be_killed, "was killed by signal 9", 0),
        (obey_sigterm, "was killed by signal 15", 0),
        (crash, "crashed with signal 11", 0),
        (freeze, "froze", 1),
    ],
)
async def test_a_worker_that_dies_or_freezes_is_replaced_at_once(
    workers, autojump_clock, role, fault, how, noticed_after
):
    workers.scripts[role] = [after_loading(fault)]
    await finish(seconds=10)
    assert workers.notices == [f"{NAMES[role]} {how}; starting another"]
    assert workers.start_times(role) == [0, pytest.approx(1.5 + noticed_after, abs=0.15)]
    assert sum(workers.counts()) == 4
    assert [fake.launch.is_successor for fake in workers.started[role]] == [False, True]


@pytest.mark.parametrize(("role", "limit"), [("sim", 20), ("render", 10), ("audio", 5)])
async def test_each_role_may_be_silent_for_its_share_of_the_patience(workers, autojump_clock, role, limit):
    workers.scripts[role] = [after_loading(hang)]
    await finish(seconds=30)
    assert limit < workers.start_times(role)[1] - 1.25 < limit + 1.5
    assert workers.notices[0].startswith(f"{NAMES[role]} made no progress for ")


async def test_a_renderer_that_raises_is_replaced_and_the_simulation_is_told_to_release_its_keys(
    workers, autojump_clock
):
    workers.scripts["render"] = [after_loading(crash), after_loading(report_failure)]
    workers.scripts["sim"] = [after_loading(be_killed, seconds=5)]
    await finish(seconds=5)
    assert workers.notices[1] == "the renderer failed; starting another"
    lost = RendererLost(workers.started["render"][0].launch.incarnation)
    assert [lost in simulation.received for simulation in workers.started["sim"]] == [True, True]


async def test_restarts_wait_ever_longer_and_ticks_go_on_until_the_renderer_is_given_up(
    workers, autojump_clock
):
    workers.scripts["render"] = [after_loading(be_killed, seconds=0)] * 10
    with pytest.raises(
        live.RunFailed, match="the renderer keeps failing; the last one was killed by signal 9"
    ):
        async with play() as run:
            await run.finished()
    delays = np.diff(workers.start_times("render")) - 0.5
    assert delays == pytest.approx([0, *(0.05 * 2**n for n in range(8))], abs=0.01)
    assert run.outcome.ticks > 60 * sum(delays) and workers.counts() == [1, 10, 1]


async def test_work_between_kills_forgives_them_but_crashes_take_longer(workers, autojump_clock):
    workers.scripts["sim"] = [after_loading(be_killed)] * 50 + [after_loading(crash, seconds=40)] * 6
    await finish(seconds=1)
    assert workers.counts() == [57, 1, 1]
    workers.scripts["sim"] = [after_loading(crash)] * 4
    with pytest.raises(live.RunFailed, match="the last one crashed with signal 11:\nFatal Python error"):
        await finish()


async def test_a_mixer_that_keeps_failing_is_tried_again_every_half_minute_and_ends_no_game(
    workers, autojump_clock
):
    workers.scripts["audio"] = [crash] * 6
    await finish(seconds=120)
    assert np.diff(workers.start_times("audio"))[3:] == pytest.approx([30, 30, 30], abs=0.1)
    assert sum("the mixer keeps failing, so the game plays on in silence" in n for n in workers.notices) == 1


async def test_a_renderer_that_fails_before_its_first_picture_is_not_tried_again(workers, autojump_clock):
    workers.scripts["render"] = [crash]
    with pytest.raises(live.RunFailed, match="the renderer cannot start; it crashed"):
        await finish()
    assert workers.counts() == [1, 1, 1]


async def test_a_renderer_has_three_times_the_patience_to_start_and_a_game_any_time(workers, autojump_clock):
    async def load_slowly(fake):
        await trio.sleep(200)
        await healthy(fake)

    workers.scripts["sim"] = [load_slowly]
    await finish(seconds=1, patience=4)
    assert workers.counts() == [1, 1, 1]
    workers.scripts["render"] = [hang]
    with pytest.raises(live.RunFailed, match=r"cannot start; it made no progress for 1[23] s"):
        await finish(patience=4)


@pytest.mark.parametrize("excuse", ["long work", "gdb", "debugpy"])
async def test_a_long_load_a_drag_or_a_debugger_is_no_fault(workers, autojump_clock, excuse):
    async def pause_for_long(fake):
        if excuse == "long work":
            fake.stack = StackReport("", excused=True, in_game=True)
        elif excuse == "gdb":
            fake.suspended = "debugged"
        else:
            fake.send(Progress({}, debugged=True))
        await trio.sleep(100)
        fake.suspended = None
        await healthy(fake)

    workers.scripts = {role: [after_loading(pause_for_long)] for role in NAMES}
    await finish(seconds=1, patience=4)
    assert workers.counts() == [1, 1, 1] and workers.notices == []


async def test_the_machine_s_sleep_is_no_fault(workers, autojump_clock):
    async with play() as run:
        await run.wait_for("status")
        autojump_clock.jump(8 * 3600)
        await trio.sleep(5)
    assert workers.counts() == [1, 1, 1] and workers.notices == []


async def test_slow_ticks_are_told_of_once_and_are_no_loop(workers, autojump_clock):
    async def tick_slowly(fake):
        fake.stack = IN_GAME
        for _ in range(5):
            await trio.sleep(18)
            fake.send(Progress({}))
        await healthy(fake)

    workers.scripts["sim"] = [after_loading(tick_slowly)]
    await finish(seconds=1)
    (notice,) = workers.notices
    assert notice.startswith("the game has been busy for 5.") and notice.endswith(IN_GAME.stack)


@pytest.mark.parametrize("answers", [True, False])
async def test_an_endless_loop_ends_the_run_with_its_place_even_after_a_kill(
    workers, autojump_clock, answers
):
    async def loop(fake):
        fake.stack = IN_GAME if answers else None
        await trio.sleep_forever()

    workers.scripts["sim"] = [after_loading(be_killed), after_loading(loop)]
    with pytest.raises(live.GameError, match="as if in an endless loop") as raised:
        await finish()
    assert str(raised.value).endswith(IN_GAME.stack if answers else "the fake's dump")
    assert workers.counts() == [2, 1, 1] and workers.started["sim"][1].rescued == answers


async def test_a_stop_waits_for_a_slow_tick_unless_it_is_repeated(workers, autojump_clock):
    async def finish_slowly(fake):
        fake.stack = IN_GAME
        await trio.sleep(15)
        fake.send(Outcome(41, "0" * 16, None))

    workers.scripts["sim"] = [after_loading(finish_slowly)] * 2
    async with play(patience=0) as run:
        await trio.sleep(2)
        run.stop()
        assert (await run.finished()).ticks == 41
    async with play(patience=0) as run:
        await trio.sleep(2)
        run.stop(), run.stop()
        with pytest.raises(live.GameError, match="did not stop"), trio.fail_after(3):
            await run.finished()
    assert Hurry() in workers.started["sim"][1].received


@pytest.mark.parametrize(("patience", "seconds"), [(20, 5), (0, 20)])
async def test_a_cancelled_block_waits_only_so_long_for_an_endless_tick(
    workers, autojump_clock, patience, seconds
):
    workers.scripts["sim"] = [after_loading(spin_in_game)]
    with trio.move_on_after(2) as scope:
        async with play(patience=patience):
            await trio.sleep_forever()
    assert scope.cancelled_caught and seconds <= trio.current_time() - 2 < seconds + 1


@pytest.mark.parametrize("fault", [be_killed, freeze])
async def test_a_simulation_that_is_down_at_the_end_has_a_successor_to_finish_the_tape(
    workers, autojump_clock, fault
):
    workers.scripts["sim"] = [after_loading(fault, seconds=99)]
    async with play() as run:
        await trio.sleep(2)
    assert workers.counts() == [2, 1, 1] and run.outcome is not None and workers.notices == []


async def test_only_three_successors_try_to_finish_a_screenshot(workers, autojump_clock, tmp_path):
    workers.scripts["render"] = [after_loading(be_killed, seconds=99)] * 9
    await finish(seconds=1, screenshot=tmp_path / "a.png")
    assert workers.counts() == [1, 4, 1]


async def test_a_stop_while_the_game_loads_for_ever_says_where_it_was_and_is_no_failure(
    workers, autojump_clock
):
    workers.scripts["sim"] = [spin_in_game]
    async with play() as run:
        await trio.sleep(5)
    assert workers.notices[-1] == f"the game was interrupted here:\n{IN_GAME.stack}"
    with pytest.raises(live.RunEnded):
        await run.finished()


async def test_a_successor_that_cannot_be_started_ends_the_run(workers, autojump_clock):
    workers.scripts["sim"] = [after_loading(be_killed), OSError(errno.ENOMEM, "")]
    with pytest.raises(live.RunFailed, match="the simulation cannot be started: "):
        await finish()
    workers.scripts["audio"] = [OSError(errno.EMFILE, "")]
    with pytest.raises(live.RunFailed, match="cannot be started: too many open files"):
        await finish()


async def test_what_each_successor_says_again_is_told_once(workers, autojump_clock):
    async def warn_and_die(fake):
        fake.send(Notice("a texture is missing"))
        await be_killed(fake)

    workers.scripts["render"] = [after_loading(warn_and_die)] * 3
    await finish(seconds=10)
    assert workers.notices.count("a texture is missing") == 1


@pytest.mark.parametrize(("last_act", "simulations"), [(be_killed, 1), (obey_sigterm, 2)])
async def test_a_client_rejoins_its_match_unless_that_had_ended(
    workers, autojump_clock, last_act, simulations
):
    async def report_outcome(fake):
        await load(fake)
        await work(fake, 1)
        fake.send(Outcome(60, "0" * 16, None))
        return await last_act(fake)

    workers.scripts["sim"] = [report_outcome]
    async with live.join("arena", JOIN_CODE, sim_only=True, seconds=1) as run:
        await run.finished()
    assert workers.counts() == [simulations, 0, 0]
    assert len({fake.launch.options.ticket for fake in workers.started["sim"]}) == 1


async def test_a_client_has_time_to_finish_a_slow_tick_and_leave(workers, autojump_clock):
    async def leave_slowly(fake):
        await trio.sleep(4)
        fake.send(Outcome(41, "0" * 16, None))

    workers.scripts["sim"] = [after_loading(leave_slowly, seconds=99)]
    async with live.join("arena", JOIN_CODE, sim_only=True) as run:
        await trio.sleep(2)
    assert run.outcome.ticks == 41


@pytest.mark.parametrize("asked", [True, False])
async def test_a_simulation_may_exit_without_an_outcome_only_if_it_was_asked_to(
    workers, autojump_clock, asked
):
    async def leave(fake):
        if asked:
            await fake.asked_to_stop.wait()

    workers.scripts["sim"] = [leave]
    async with live.join("arena", JOIN_CODE, sim_only=True) as run:
        await trio.sleep(2)
    assert ("exited with code 0" in run.log.read_text()) == (not asked)


@pytest.mark.parametrize("fault", [be_killed, freeze])
async def test_a_host_s_simulation_is_replaced_by_one_with_the_same_key(
    workers, autojump_clock, tmp_path, fault
):
    workers.scripts["sim"] = [after_loading(fault)]
    async with live.host("arena", seconds=5, events=tmp_path / "events") as match:
        await match.finished()
    events = [json.loads(line) for line in (tmp_path / "events").read_text().splitlines()]
    assert [each["event"] for each in events if each["event"] != "status"] == [
        *("started", "listening", "ready", "exited"),
        *("started", "ready", "exited"),
    ]
    (key,) = {fake.launch.options.match_key for fake in workers.started["sim"]}
    assert len(key) == 32


@pytest.mark.parametrize(("last_act", "simulations"), [(be_killed, 2), (obey_sigterm, 1)])
async def test_a_host_that_is_killed_after_its_outcome_has_a_successor_to_tell_the_clients(
    workers, autojump_clock, last_act, simulations
):
    async def report_outcome(fake):
        fake.send(Outcome(60, "0" * 16, None))
        return await last_act(fake)

    workers.scripts["sim"] = [after_loading(report_outcome)]
    async with live.host("arena", seconds=1) as match:
        await match.finished()
    assert workers.counts() == [simulations, 0, 0]


async def test_a_host_that_has_no_journal_is_not_replaced(workers, autojump_clock, monkeypatch):
    monkeypatch.setattr("runtime.supervisor.worker_group.WorkerGroup.has_keyframe", lambda _group: False)
    workers.scripts["sim"] = [after_loading(be_killed)]
    with pytest.raises(live.RunFailed, match="the simulation was killed by signal 9"):
        async with live.host("arena"):
            await trio.sleep(60)
    assert workers.counts() == [1, 0, 0]


def test_failures_wait_ever_longer_until_they_are_too_many_and_work_forgives_them():
    backoff = Backoff(most=5, forgiven_after=10)
    assert [backoff.failed() for _ in range(6)] == [0, 0.05, 0.1, 0.2, None, None]
    backoff.worked(30)
    assert backoff.failed() == pytest.approx(0.1)
