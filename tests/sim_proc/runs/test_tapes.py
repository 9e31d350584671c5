import random
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tercet as tc
from sim_proc.runs.tapes.packing import pack, unpack
from sim_proc.runs.tapes.recorder import Recorder
from sim_proc.runs.tapes.records import MAGIC, Checkpoint, End, Join, Unverifiable
from sim_proc.runs.tapes.tape import reader_of
from tercet.examples import arena, yard
from tests.sim_proc.samples import yard_v1

SAMPLE = Path(__file__).parents[1] / "samples" / "yard-v1.tape"


@pytest.fixture(scope="module")
def win():
    sim = tc.Sim(yard.game, seed=7)
    sim.play(seconds=10)
    return sim


def forged(tape, change=lambda tick, event: [event], **header):
    """Write a tape anew, well formed, with each event passed through `change`."""
    reader = reader_of(tape)
    recorder = Recorder(msgspec.structs.replace(reader.header, **header))
    for original in reader.events():
        for event in change(reader.ticks, original):
            (recorder.add_tick if isinstance(event, dict) else recorder.add)(event)
    return tc.Tape(recorder.ending_with())


WORDS = st.tuples(*[st.integers(-32768, 32767) | st.just(0)] * 3)


@given(WORDS, st.lists(WORDS, min_size=1, max_size=40))
def test_inputs_unpack_as_they_were_packed(before, ticks):
    assert unpack(before, len(ticks), pack(before, ticks)) == ticks


def test_a_tape_survives_a_file_and_a_faithful_copy(win, tmp_path):
    win.tape.save(tmp_path / "a.tape")
    assert bytes(tc.Tape.load(tmp_path / "a.tape")) == bytes(forged(win.tape))
    assert tc.verify(yard.game, tmp_path / "a.tape") == tc.Verdict(
        True, win.world.tick, win.digest, win.result
    )


def test_the_frozen_sample_of_version_1_still_verifies():
    assert tc.verify(yard_v1.game, SAMPLE) == tc.Verdict(True, 378, "3061e0bc96bdf572", {"ticks": 377})


@pytest.mark.parametrize(("changed", "caught"), [(125, 150), (150, 150), (151, 180), (370, 378)])
def test_a_changed_input_is_rejected_at_the_first_checkpoint_that_disagrees(win, changed, caught):
    def swerve(tick, event):
        return [{0: (127, 0, 0)} if tick == changed and isinstance(event, dict) else event]

    verdict = tc.verify(yard.game, forged(win.tape, swerve))
    assert (verdict.ok, verdict.tick) == (False, caught)
    assert f"diverges at tick {caught}" in verdict.reason and "likely cause" not in verdict.reason


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        (lambda end: [End(end.digest, {"ticks": 1})], "claims the result {'ticks': 1}"),
        (lambda end: [], "incomplete: it stops after tick 378"),
        (lambda end: [{0: (0, 0, 0)}, end], "the game ended there"),
        (lambda end: [end, end], "more follows its end"),
        (lambda end: [Join(0), end], "seat 0 joins twice"),
        (lambda end: [Unverifiable("edited while running"), end], "not verifiable: edited while running"),
        (lambda end: [Checkpoint(end.digest)] * 2000, "more than 1000 records"),
    ],
)
def test_a_false_ending_is_rejected(win, ending, reason):
    verdict = tc.verify(yard.game, forged(win.tape, lambda _, e: ending(e) if isinstance(e, End) else [e]))
    assert not verdict and reason in verdict.reason


def test_a_seat_that_the_game_does_not_have_is_rejected(win):
    tape = forged(win.tape, lambda _, event: [Join(2), event] if isinstance(event, Join) else [])
    assert "uses seat 2, and the game has 2" in tc.verify(yard.game, tape).reason


def test_a_fingerprint_alone_rejects_nothing_but_explains_a_divergence(win):
    assert tc.verify(yard.game, forged(win.tape, game_fingerprint=1, level_fingerprint=2)).ok
    verdict = tc.verify(yard.game, forged(win.tape, game_fingerprint=1, seed=8))
    assert verdict.tick == 30 and verdict.reason.endswith("recorded with other game code")
    assert "the game 'Yard'" in tc.verify(arena.game, win.tape).reason


def test_a_run_on_another_level_needs_that_level():
    level = tc.Level(tc.Box(tc.Vec3(), tc.Vec3(9, 1, 9)))
    sim = tc.Sim(arena.game, level=level)
    sim.play(seconds=1)
    assert "was played on another level" in tc.verify(arena.game, sim.tape).reason
    assert "recorded with another level" in tc.verify(arena.game, sim.tape, level=arena.ARENA).reason
    assert tc.verify(arena.game, sim.tape, level=level).ok


def test_a_tape_cut_short_anywhere_replays_as_far_as_it_goes(win, compiled):
    whole = bytes(win.tape)
    verdicts = [tc.verify(yard.game, tc.Tape(whole[:size])) for size in range(0, len(whole), 9)]
    assert not any(verdicts)
    assert [v.ticks for v in verdicts] == sorted(v.ticks for v in verdicts) and verdicts[-1].ticks >= 360


def test_a_damaged_tape_gets_a_reason_and_never_another_result(win, compiled):
    dice = random.Random(1)
    for _ in range(150):
        data = bytearray(bytes(win.tape))
        data[dice.randrange(len(data))] = dice.randrange(256)
        verdict = tc.verify(yard.game, tc.Tape(data))
        assert verdict.result == win.result if verdict.ok else "the game failed" not in verdict.reason


def test_a_tape_from_a_newer_version_says_so(win):
    newer = tc.Tape(MAGIC + b"\3" + bytes(win.tape)[len(MAGIC) + 1 :])
    assert "is of tape version 3" in tc.verify(yard.game, newer).reason


def test_the_tape_of_a_crash_crashes_again():
    game = tc.Game("Crash", systems=[lambda w: 1 / (w.tick - 40)])
    sim = tc.Sim(game)
    with pytest.raises(ZeroDivisionError):
        sim.play(seconds=1)
    assert tc.verify(game, sim.tape).reason.startswith("the game failed on tick 40: ZeroDivisionError")
