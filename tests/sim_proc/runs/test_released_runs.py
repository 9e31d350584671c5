"""Tapes and saves that the first release wrote of its bundled games give the digests that it gave."""

from pathlib import Path

import pytest
from msgspec.msgpack import encode

import tercet as tc
from sim_proc.game.rule_versions import RULES_VERSION
from sim_proc.presenting.presenter import FrameOptions, Presenter
from sim_proc.runs.tapes.tape import reader_of
from tercet.examples import arena, gorge, yard
from tests.sim_proc.runs.test_tapes import forged
from tests.sim_proc.samples import own_names

SAMPLES = Path(__file__).parents[1] / "samples"
GORGE_RESULT = {"seconds": 133.62, "winner": 1, "finishers": 2}
# The game, the digest of its save, and the verdict on its tape.
RELEASED = {
    "arena": (arena.game, "05a8b30998d16082", tc.Verdict(True, 1800, "4f81da2c5c9caf11")),
    "gorge": (gorge.game, "d2005b31a3825dcf", tc.Verdict(True, 8736, "e9d6844c1846df61", GORGE_RESULT)),
}


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_tape_verifies(name, compiled):
    game, _, verdict = RELEASED[name]
    assert tc.verify(game, SAMPLES / f"{name}-v1.tape") == verdict


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_save_goes_on_under_its_own_rules(name, compiled, tmp_path):
    game, saved_digest, _ = RELEASED[name]
    sim = tc.Sim(game)
    sim.load(SAMPLES / f"{name}-v1.save")
    assert sim.digest == saved_digest
    sim.play(seconds=5)
    sim.save(tmp_path / "again.save")
    sim = tc.Sim(game)
    sim.load(tmp_path / "again.save")
    sim.play(seconds=5)
    sim.rewind(seconds=2)
    sim.play(seconds=7)
    replay = tc.Replay(game, SAMPLES / f"{name}-v1.tape")
    replay.seek(sim.world.tick)
    assert (sim.digest, reader_of(sim.tape).header.rules) == (replay.digest, 1)


def test_a_new_save_brings_the_newest_rules_back(tmp_path):
    sim, new = tc.Sim(arena.game), tc.Sim(arena.game)
    new.save(tmp_path / "new.save")
    sim.load(SAMPLES / "arena-v1.save")
    sim.load(tmp_path / "new.save")
    for each in (sim, new):
        each.play(seconds=5)
    assert (sim.digest, reader_of(sim.tape).header.rules) == (new.digest, RULES_VERSION)


def test_a_tape_of_unknown_rules_is_refused():
    verdict = tc.verify(yard.game, forged(tc.Sim(yard.game).tape, rules=9))
    assert "version 9 of the engine's rules" in verdict.reason and not verdict.ok


def test_the_frozen_save_of_the_second_rules_goes_on_as_its_tape_does():
    """It is the first save that says where its kinds are defined."""
    (sim := tc.Sim(arena.game)).load(SAMPLES / "arena-rules2.save")
    assert sim.digest == "425f78b7fad05ea9"
    sim.play(seconds=5)
    assert tc.verify(arena.game, SAMPLES / "arena-rules2.tape").digest == sim.digest == "c69a37a95dba9049"


def test_a_released_game_that_uses_the_scenes_names_for_its_own_gives_its_old_digests():
    verdict = tc.Verdict(True, 120, "49da8a719293ba60", {"turrets": 5, "eyes": 3})
    assert tc.verify(own_names.game, SAMPLES / "own_names.tape") == verdict  # it has a digest for every tick


# The bytes of each, from before there were rotations, looks to wear, panes or records.
@pytest.mark.parametrize(
    ("game", "before"),
    [
        (yard.game, {"frame": 1512, "sound": 215, "manifest": 4826, "tape": 198, "save": 7025}),
        (arena.game, {"frame": 1433, "sound": 215, "manifest": 37541, "tape": 413, "save": 4952}),
    ],
)
def test_a_game_that_uses_nothing_new_stores_and_sends_no_more_than_before(game, before, tmp_path):
    sim = tc.Sim(game, seed=1)
    sim.play(seconds=2)
    presenter = Presenter(game, sim.world, Path(), 1)
    frame, sound = presenter.present(0.0, tc.Aim(), FrameOptions(), (0, 0))
    messages = {"frame": frame, "sound": sound, "manifest": presenter.manifest([])}
    sizes = {name: len(encode(message)) for name, message in messages.items()} | {
        "tape": len(bytes(sim.tape))
    }
    sim.save(tmp_path / "a.save")
    sizes["save"] = (tmp_path / "a.save").stat().st_size
    assert {name: size for name, size in sizes.items() if size > before[name]} == {}
