"""Version 2 of the tape: typed text, 64 seats and the widest input."""

import random
from math import sin
from pathlib import Path
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.msgpack import encode

import tercet as tc
from sim_proc.game.game import definition_of
from sim_proc.runs.saves.format import read_save
from sim_proc.runs.saves.keeping import continues
from sim_proc.runs.tapes import recorder
from sim_proc.runs.tapes.records import MAGIC, Checkpoint, InputBlock, Join, TypedText
from sim_proc.runs.tapes.tape import reader_of
from sim_proc.step.inputs import MAX_WORDS
from tercet import Vec2, Vec3
from tests.sim_proc.samples import rally_v2, yard_v1

SAMPLES = Path(__file__).parents[1] / "samples"
RALLY = definition_of(rally_v2.game).rules.layout


class Pad(tc.Input):
    move: Vec2 = tc.stick("wasd")
    said: str = tc.typed_text(max_length=8)


class Chat(tc.State):
    log: Annotated[str, tc.MaxLength(200)] = ""


def listen(w):
    for seat in w.seats:
        if said := w.input(Pad, seat).said:
            w.state(Chat).log += f"{w.tick}:{seat}:{said} "


GAME = tc.Game("Chat", input=Pad, seats=64, systems=[listen])


def chatty(w, seat):
    return Pad(move=Vec2(w.tick % 3 - 1, 0), said="hi" if w.tick in (0, 1, 45, 60, 130) else "")


def test_a_text_holds_for_one_tick_and_is_on_the_tape():
    sim = tc.Sim(GAME)
    sim.join(63)
    sim.step(Pad(said="hi"), Pad(said="世界"))
    assert sim.world.input(Pad, 0) == Pad(said="hi")
    sim.step()
    assert sim.world.input(Pad, 0).said == "" and sim.world.state(Chat).log == "0:0:hi 0:63:世界 "
    assert encode(TypedText(63, "世界")) in bytes(sim.tape)
    assert reader_of(sim.tape).header.words == 2
    assert tc.verify(GAME, sim.tape).digest == sim.digest


def test_a_text_is_cleaned_and_cut_whether_a_bot_or_a_tape_gives_it():
    sim = tc.Sim(GAME)
    sim.step(Pad(said="a\0\n\ud800\x9b\u202eb cdefghij"))
    assert sim.world.state(Chat).log == "0:0:ab cdefg "
    forged = bytes(sim.tape).replace(encode("ab cdefg"), encode("\x1bab\t cdefg and more"))
    assert forged != bytes(sim.tape) and tc.verify(GAME, tc.Tape(forged)).digest == sim.digest


def test_mistakes_with_typed_text_are_named():
    with pytest.raises(TypeError, match=r"Pad\.said: expected"):
        tc.Sim(GAME).step(Pad(said=5))
    with pytest.raises(ValueError, match="typed_text: max_length"):
        tc.typed_text(max_length=1001)
    with pytest.raises(TypeError, match=r"Two: has more than one tc\.typed_text"):

        class Two(Pad):
            name: str = tc.typed_text()


@pytest.mark.parametrize(
    ("records", "reason"),
    [
        ([TypedText(1, "a")], "is not taken"),
        ([TypedText(0, "a"), TypedText(0, "b")], "two texts"),
        ([TypedText(0, "a"), Checkpoint(0)], "no tick after it"),
        ([TypedText(0, "a" * 1001)], "length <= 1000"),
        ([*map(Join, range(1, 64)), Join(64)], "<= 63"),
    ],
)
def test_a_record_out_of_place_is_damage(records, reason):
    tape = tc.Tape(tc.Sim(GAME)._run.recorder.ending_with(*records))
    assert reason in tc.verify(GAME, tape).reason


def test_texts_survive_rewinds_saves_and_seeks(tmp_path):
    straight = tc.Sim(GAME)
    digests = [straight.digest]
    for _ in range(140):
        straight.play(chatty, seconds=1 / 60)
        digests.append(straight.digest)
    replay = tc.Replay(GAME, straight.tape)
    for tick in (140, 61, 60, 62, 46, 45, 131, 0, 2):
        replay.seek(tick)
        assert replay.digest == digests[tick]
    for tick in (45, 46, 60, 61):
        sim = straight.copy()
        sim.rewind(seconds=(140 - tick) / 60)
        assert sim.digest == digests[tick]
        sim.save(tmp_path / "a.save")
        (sim := tc.Sim(GAME)).load(tmp_path / "a.save")
        sim.play(chatty, seconds=(140 - tick) / 60)
        assert sim.digest == straight.digest and tc.verify(GAME, sim.tape).ok


def test_the_last_seat_can_be_left_and_taken_over():
    class Hero(tc.Character):
        seat: int = 0

    game = tc.Game("Full", seats=64, on_join=lambda w, seat: w.spawn(Hero, seat=seat))
    sim = tc.Sim(game)
    for seat in (63, 62):
        sim.join(seat)
        sim.leave(seat)
    for seat in (63, 62, 61):
        sim.join(seat)
    assert [hero.seat for hero in sim.world.all(Hero)] == [0, 63, 62, 61] and tc.verify(game, sim.tape).ok


def test_the_widest_input_fits_a_tape_a_save_and_a_match(tmp_path):
    fields = {"cursor": tc.pointer(), **{f"aim{n}": tc.aim() for n in range(63)}}
    wide = type("Wide", (tc.Input,), fields)
    game, dice = tc.Game("Wide", input=wide, seats=2), random.Random(1)

    def shaking(_w, _seat):
        aims = {name: tc.Aim(dice.uniform(-3, 3), dice.uniform(-1, 1)) for name in list(fields)[1:]}
        return wide(
            cursor=tc.Pointer(Vec3(dice.uniform(-4e5, 4e5), 3, 1), Vec3(dice.random(), -1, 0)), **aims
        )

    net = tc.FakeNet(game, latency=0.02)
    net.play(shaking, seconds=0.3)
    net.end()
    assert net.in_sync() and net.world.input(wide, 1).cursor and tc.verify(game, net.tape).ok
    assert reader_of(net.tape).header.words == MAX_WORDS
    (sim := tc.Sim(game)).step(shaking(None, 0))
    sim.save(tmp_path / "a.save")
    (again := tc.Sim(game)).load(tmp_path / "a.save")
    assert again.digest == sim.digest


def test_a_block_of_many_wide_inputs_is_closed_before_it_outgrows_a_record(monkeypatch):
    game = tc.Game(
        "Crowd", input=type("Wide", (tc.Input,), {f"aim{n}": tc.aim() for n in range(64)}), seats=64
    )
    run = tc.Sim(game)._run
    for seat in range(1, 64):
        run.join(seat)
    too_long = tc.Tape(run.recorder.ending_with(InputBlock(151, b"")))
    assert "a block has more than 1,228,800 words" in tc.verify(game, too_long).reason
    blocks = []
    monkeypatch.setattr(recorder, "pack", lambda _before, ticks: blocks.append(len(ticks)) or b"")
    for _ in range(301):
        run.recorder.add_tick(dict(run.store.seats))
    assert blocks == [150, 150]


def test_the_frozen_sample_of_version_2_still_verifies():
    assert (SAMPLES / "rally-v2.tape").read_bytes().startswith(MAGIC + b"\2")
    verdict = tc.verify(rally_v2.game, SAMPLES / "rally-v2.tape")
    assert verdict == tc.Verdict(True, 40, "42228b1e60551506", {"ticks": 39, "name": "Zoë 🙂"})


def test_a_save_with_a_tape_of_version_1_goes_on_in_version_2(tmp_path):
    old = read_save(SAMPLES / "yard-v1.save")
    (sim := tc.Sim(yard_v1.game)).load(SAMPLES / "yard-v1.save")
    sim.play(seconds=0.2)
    sim.save(tmp_path / "a.save")
    new = read_save(tmp_path / "a.save")
    assert (old.tape[len(MAGIC)], new.tape[len(MAGIC)]) == (1, 2)
    assert continues(new, old) and tc.verify(yard_v1.game, sim.tape).ok


@given(st.floats(-9, 9), st.floats(-99, 99), st.tuples(*[st.floats(-1e4, 1e4)] * 3), st.floats(-1, 1))
def test_axes_and_pointers_come_back_as_they_were_given(gas, zoom, origin, across):
    cursor = tc.Pointer(Vec3(*origin), Vec3(across, -0.5, 0.2).normalized(), Vec2(abs(across), 1))
    back = RALLY.decode(RALLY.encode(rally_v2.Pad(gas=gas, zoom=zoom, cursor=cursor)))
    assert back.gas == pytest.approx(min(max(gas, -1), 1), abs=0.004)
    assert back.zoom == pytest.approx(min(max(zoom, -32), 32), abs=0.002)
    assert (back.cursor.origin - cursor.origin).length < 3e-4
    assert (back.cursor.direction - cursor.direction).length < 1e-6
    assert (back.cursor.screen - cursor.screen).length < 1e-4


@given(st.tuples(*[st.integers(-32768, 32767) | st.sampled_from([-32768, 0, 32767])] * RALLY.width))
def test_forged_axes_and_pointers_are_in_range(words):
    pad = RALLY.decode(words)
    assert abs(pad.gas) <= 1 and abs(pad.zoom) <= 32 and max(map(abs, pad.cursor.origin)) <= 500_000
    assert pad.cursor.direction.length == pytest.approx(1) and all(0 <= x <= 1 for x in pad.cursor.screen)


def test_a_pointer_takes_few_bytes_a_tick():
    def bytes_a_tick(speed):
        sim, dice = tc.Sim(game := tc.Game("Mouse", input=rally_v2.Pad)), random.Random(1)
        for tick in range(900):  # pixels of a 1280 by 720 view, from a hand that shakes
            x = round(640 + speed * (500 * sin(tick / 23) + dice.gauss(0, 3)))
            y = round(360 + speed * (200 * sin(tick / 17) + dice.gauss(0, 3)))
            ray = Vec3((x - 640) / 700, -0.7, 0.7 + (360 - y) / 700)
            sim.step(rally_v2.Pad(cursor=tc.Pointer(Vec3(0, 20, -10), ray, Vec2(x / 1280, y / 720))))
        assert tc.verify(game, sim.tape).ok
        return len(bytes(sim.tape)) / 900

    resting, moving = bytes_a_tick(0), bytes_a_tick(1)
    print(f"{resting:.2f} and {moving:.2f} bytes a tick")
    assert resting < 1 and 5 < moving < 13
