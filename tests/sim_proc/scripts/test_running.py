"""When scripts run, what they wait for, and how they end."""

import enum
import math
from typing import Annotated

import numpy as np
import pytest

import tercet as tc
from protocol.host.errors import GameError
from sim_proc.step.scripts import tasks
from sim_proc.step.scripts.easing import EASINGS
from tercet import Vec3
from tests.sim_proc.games import FLOOR

TRACE = []


class Pad(tc.Input):
    choice: int = tc.choice()


class Thing(tc.Entity, tc.Oriented):
    count: int = 0
    name: Annotated[str, tc.MaxLength(4)] = ""
    task: tc.Task | None = None

    @tc.script
    async def grow(self, w, by=1):
        self.count += await pause(w, 1, by)
        self.__note(w)

    def __note(self, w):
        note(w, self.count)


class Giant(Thing):
    @tc.script
    async def grow(self, w, by=1):
        await super().grow(w, by * 10)


class Hero(tc.Character):
    seat: int = 0


class Story(tc.State):
    fade: float = 0.0


class Mood(enum.Enum):
    CALM = "calm"


class Perk(enum.IntFlag):
    FAST = 1


@pytest.fixture(autouse=True)
def _empty_trace():
    TRACE.clear()


def note(w, what):
    TRACE.append((w.tick, what))


@tc.script
async def pause(w, ticks, result=None):
    try:
        await tc.sleep(ticks / 60)
        return result
    finally:
        note(w, f"end {result}")


def play(*scripts, ticks=10, reloading=None, **options):
    """Run some scripts. With a folder for `reloading`, the run is saved and loaded after each tick."""
    sim = tc.Sim(tc.Game("Scripts", scripts=scripts, **options))
    for _ in range(ticks):
        sim.step()
        if reloading:
            sim.save(reloading / "each.save")
            sim = tc.Sim(sim._run.game)
            sim.load(reloading / "each.save")
    return sim


@pytest.fixture(params=["straight", "reloading"])
def reloading(request, tmp_path):
    return tmp_path if request.param == "reloading" else None


@pytest.mark.parametrize(("seconds", "rate", "ticks"), [(0, 60, 1), (-1, 60, 1), (0.1, 60, 6), (0.26, 20, 5)])
def test_a_sleep_lasts_a_whole_number_of_ticks(seconds, rate, ticks):
    @tc.script
    async def main(w):
        await tc.sleep(seconds)
        note(w, "woke")

    play(main, tick_rate=rate)
    assert [(ticks, "woke")] == TRACE


def test_scripts_run_after_the_systems_in_the_order_in_which_they_were_started():
    @tc.script
    async def say(w, word, then=None):
        note(w, word)
        if then:
            w.start(say, then)
        await tc.next_tick()
        note(w, word)

    def system(w):
        note(w, "system")
        if w.tick == 0:
            w.start(say, "a", "c")
            w.start(say, "b")

    play(ticks=2, systems=[system])
    assert [(tick, word) for tick in (0, 1) for word in ("system", "a", "b", "c")] == TRACE


def test_a_race_gives_the_winner_and_cancels_the_others_before_it_goes_on(reloading):
    @tc.script
    async def main(w):
        winner = await tc.race(pause(w, 5, "slow"), pause(w, 2, "fast"), pause(w, 2, "tied"))
        note(w, winner)

    play(main, reloading=reloading)
    assert TRACE == [(2, "end fast"), (2, "end slow"), (2, "end tied"), (2, 1)]


def test_a_gather_gives_all_results_in_order(reloading):
    @tc.script
    async def main(w):
        results = await tc.gather(pause(w, 3, Vec3(1, 2, 3)), *[pause(w, 1, each) for each in "ab"])
        nothing = await tc.gather()
        note(w, (results, nothing))

    play(main, reloading=reloading)
    assert TRACE[-1] == (3, ((Vec3(1, 2, 3), "a", "b"), ()))


def test_until_tests_at_once_and_then_on_each_tick(reloading):
    @tc.script
    async def main(w):
        await tc.until(lambda: True)
        goal = 4
        note(w, "at once")
        await tc.until(lambda: w.tick >= goal)
        note(w, "later")

    play(main, reloading=reloading)
    assert TRACE == [(0, "at once"), (4, "later")]


def test_a_tween_moves_each_type_of_field_and_ends_exactly(reloading):
    turned = tc.Quat.euler(yaw=1.0)

    @tc.script
    async def main(w):
        thing = w.spawn(Thing)
        await tc.gather(
            tc.tween(thing, seconds=0.1, pos=Vec3(0.3, 6, 0), count=10, rotation=turned, tint="#000000"),
            tc.tween(w.state(Story), seconds=0.1, ease="in", fade=1),
        )
        note(w, "done")

    sim = play(main, ticks=4, reloading=reloading)
    thing = sim.world.all(Thing).one()
    assert (thing.pos.y, thing.count, thing.tint, sim.world.state(Story).fade) == (3, 5, "#808080", 0.25)
    assert thing.yaw == pytest.approx(0.5)
    sim.play(seconds=0.1)
    assert (thing.pos, thing.count, thing.tint, TRACE) == (Vec3(0.3, 6, 0), 10, "#000000", [(6, "done")])


@pytest.mark.parametrize("name", EASINGS)
def test_an_easing_goes_from_0_to_1_without_a_jump(name):
    values = np.array([EASINGS[name](t) for t in np.linspace(0, 1, 2001).tolist()])
    assert (values[0], values[-1]) == pytest.approx((0, 1), abs=1e-12)
    assert np.abs(np.diff(values)).max() < 0.04
    overshoots = name.endswith(("back", "elastic"))
    assert (values.min() < -0.01 or values.max() > 1.01) == overshoots
    if not name.startswith(("in_out", "linear")):
        assert (values.mean() < 0.5) == name.startswith("in")


def test_a_tween_ends_with_its_entity_and_refuses_what_it_cannot_blend():
    @tc.script
    async def main(w):
        thing = w.spawn(Thing)
        with pytest.raises(TypeError, match=r"Thing\.name is no number"):
            print(tc.tween(thing, seconds=1, name="x"))
        with pytest.raises(TypeError, match="did you mean scale"):
            print(tc.tween(thing, seconds=1, scal=2))
        await tc.gather(tc.tween(thing, seconds=9, scale=2), remove(w, thing))
        note(w, "done")

    @tc.script
    async def remove(w, thing):
        await tc.next_tick()
        w.despawn(thing)

    play(main)
    assert TRACE == [(2, "done")]


def test_a_script_waits_for_an_event_even_of_a_pickup_that_is_then_despawned(reloading):
    @tc.script
    async def main(w):
        coin = w.spawn(tc.Pickup, pos=Vec3(0, 0.5, 0))
        hero = w.spawn(Hero, pos=Vec3(9, 0, 0))
        await tc.sleep(2 / 60)
        hero.teleport(Vec3())
        one, any_ = await tc.gather(tc.event("taken", coin), tc.event("taken", tc.Pickup))
        await tc.sleep(2 / 60)
        note(w, (one.source is coin, any_.who is hero, coin.alive))

    play(main, level=tc.Level(FLOOR), reloading=reloading)
    assert TRACE == [(5, (True, True, False))]


def test_each_choice_answers_one_question_of_its_own_seat():
    @tc.script
    async def main(w):
        for seat in (1, 1, None):
            answer = await tc.chosen(seat)
            note(w, answer)

    sim = play(main, ticks=1, input=Pad, seats=2)
    sim.join(1)
    for first, second in (7, 0), (7, 1), (0, 0), (0, 2), (3, 4):
        sim.step(Pad(choice=first), Pad(choice=second))
    assert TRACE == [(2, 1), (4, 2), (5, 3)]
    with pytest.raises(TypeError, match=r"add `choice: int = tc.choice"):
        play(main)


def test_methods_are_scripts_with_super_and_private_names(reloading):
    sim = play(ticks=0, on_join=lambda w, _seat: w.start(w.spawn(Giant).grow, 2))
    sim = play(ticks=3, reloading=reloading, on_join=sim._run.rules.on_join)
    assert TRACE == [(1, "end 20"), (1, 20)]


@pytest.mark.parametrize("how", ["cancel", "despawn", "end of the owning task"])
def test_a_cancel_runs_each_finally_on_the_same_tick_and_awaits_no_more(how, reloading):
    @tc.script
    async def work(w):
        try:
            await tc.gather(pause(w, 99, "a"), pause(w, 99, "b"))
        except Exception:
            note(w, "caught")
        finally:
            note(w, "finally")
            await tc.next_tick()
            note(w, "too late")

    @tc.script
    async def main(w):
        thing = w.spawn(Thing)
        thing.task = w.start(work, owner=w.start(pause, 3) if "task" in how else thing)
        await tc.sleep(3 / 60)
        if how == "cancel":
            thing.task.cancel()
        elif how == "despawn":
            w.despawn(thing)

    sim = play(main, reloading=reloading)
    assert [each for each in TRACE if each[1] != "end None"] == [(3, "end a"), (3, "end b"), (3, "finally")]
    assert all(thing.task is None for thing in sim.world.all(Thing))


def test_a_script_that_despawns_its_owner_or_cancels_itself_stops_at_its_next_await():
    @tc.script
    async def work(w, thing, despawns):
        await tc.next_tick()
        w.despawn(thing) if despawns else thing.task.cancel()
        note(w, despawns)
        await tc.next_tick()
        note(w, "too late")

    sim = play(ticks=0)
    for despawns in True, False:
        thing = sim.world.spawn(Thing)
        thing.task = task = sim.world.start(work, thing, despawns, owner=thing)
    sim.world.start(work, thing, True).cancel()
    sim.play(seconds=2 / 60)
    assert not task.alive
    task.cancel()
    sim.play(seconds=0.1)
    assert TRACE == [(1, True), (1, False)]


def test_a_loop_over_a_query_skips_the_despawned_and_does_not_reach_the_new(reloading):
    @tc.script
    async def main(w):
        _, second, _ = (w.spawn(Thing, count=count) for count in range(3))
        for thing in w.all(Thing):
            note(w, thing.count)
            await tc.next_tick()
            w.spawn(Thing, count=9)
            if second.alive:
                w.despawn(second)

    play(main, reloading=reloading)
    assert TRACE == [(0, 0), (1, 2)]


def test_a_variable_keeps_each_type_of_value(reloading):
    def values():
        plain = None, True, -(2**63), -0.0, math.inf, "é\ud800", (1, (2.5, "x"))
        return (
            *plain,
            tc.Vec2(1.0, 2.0),
            Vec3(1.0, 2.0, 3.0),
            tc.Quat.euler(1),
            Mood.CALM,
            Perk(65),
            Perk(0),
            Giant,
        )

    @tc.script
    async def main(w):
        kept, rows = values(), (w, w.state(Story), w.spawn(Thing), w.start(pause, 1))
        number, vector = np.float64(0.5), Vec3(1, 2, 3)
        await tc.sleep(3 / 60)
        assert rows[:3] == (w, w.state(Story), w.all(Thing).one()) and not rows[3].alive
        note(w, repr((kept, number, vector)))

    play(main, reloading=reloading)
    assert TRACE[-1] == (3, repr((values(), 0.5, Vec3(1.0, 2.0, 3.0))))


def test_tasks_go_on_to_the_next_level_unless_their_owner_stays():
    @tc.script
    async def main(w):
        w.start(pause, 99, "owned", owner=w.spawn(Thing))
        w.go_to("next")
        await tc.sleep(2 / 60)
        note(w, w.level)

    play(main, levels={"next": tc.Level()}, carry=[])
    assert TRACE == [(1, "end owned"), (2, "next")]


@tc.script
async def count_up(w):
    thing = w.spawn(Thing)
    while True:
        thing.count += await tc.race(
            tc.sleep(w.rng.uniform(0, 0.1)), tc.until(lambda: w.input(Pad, 0).choice)
        )
        await tc.tween(thing, seconds=0.05, yaw=w.rng.random())


def test_scripts_are_rewound_copied_verified_and_rolled_back():
    def bot(w, _seat):
        return Pad(choice=int(tc.noise(w.tick) < 0.2))

    game = tc.Game("Counting", input=Pad, scripts=[count_up], seats=2, bot=bot)
    sim = tc.Sim(game)
    sim.play(seconds=1)
    branch = sim.copy()
    sim.play(seconds=1)
    end = sim.digest
    sim.rewind(seconds=1.5)
    sim.play(seconds=1.5)
    branch.play(seconds=1)
    assert sim.digest == branch.digest == end and tc.verify(game, sim.tape).ok
    assert sim.world.all(Thing).one().count > 3
    net = tc.FakeNet(game, seats=1, latency=0.08, loss=0.1)
    net.play(seconds=1)
    net.join()
    net.play(seconds=1)
    assert not net.desyncs and any(peer.rollbacks for peer in net.peers)


def test_a_sleeping_script_is_not_decoded(monkeypatch):
    sim = play(ticks=0)
    for _ in range(50):
        sim.world.start(pause, 999, owner=sim.world.spawn(Thing))
    sim.step()
    assert sim.digest
    monkeypatch.setattr(tasks, "decode_frame", None)
    sim.world.despawn(sim.world.spawn(Thing))
    sim.play(seconds=1)
    assert TRACE == []


def test_runaway_scripts_meet_their_limits(monkeypatch):
    @tc.script
    async def deep(w):
        await deep(w)

    @tc.script
    async def again(w):
        w.start(again)

    @tc.script
    async def stubborn(w):
        while True:
            try:  # noqa: SIM105 (a `with` cannot hold an await)
                await tc.next_tick()
            except:  # noqa: E722 (that is the mistake)
                pass

    @tc.script
    async def main(w):
        await tc.race(stubborn(w), tc.next_tick())

    with pytest.raises(RecursionError, match="more than 64 deep"):
        play(deep)
    with pytest.raises(GameError, match="started each other 1,000 times"):
        play(again)
    with pytest.raises(GameError, match="in the script stubborn: it goes on awaiting"):
        play(main)
    monkeypatch.setattr(tasks, "MAX_TASKS", 2)
    with pytest.raises(OverflowError, match="at most 2 scripts"):
        play(again, again, again)


WORD, RATE, MANY = "rage", 0.5, 10**6


def test_not_even_identity_shows_whether_a_frame_was_decoded(reloading):
    @tc.script
    async def main(w):
        word, rate, many, total = WORD, RATE, MANY, 0
        await tc.next_tick()
        note(w, (word is WORD, rate is RATE, many is MANY, [total := total + each for each in (1, 2)]))

    play(main, reloading=reloading)
    assert TRACE == [(1, (True, False, False, [1, 3]))]
