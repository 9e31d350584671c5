import os
import random
import struct
from pathlib import Path

import msgspec
import pytest
from xxhash import xxh3_64_intdigest

import tercet as tc
from sim_proc.game.game import definition_of
from sim_proc.game.loader import GameFile
from sim_proc.runs.run import Run
from sim_proc.runs.saves import format as saves
from tercet.examples import arena, yard
from tests.sim_proc.samples import yard_v1

SAMPLE = Path(__file__).parents[1] / "samples" / "yard-v1.save"

GAME = """
import enum
from typing import Annotated
import tercet as tc

class Mood(enum.Enum):
    CALM, CROSS = 1, 2

class Cat(tc.Entity):
    lives: int = 9
    mood: Mood = Mood.CALM
    name: Annotated[str, tc.MaxLength(8)] = ""

class Home(tc.State):
    best: Cat | None = None

def live(w):
    if w.tick == 0:
        w.state(Home).best = w.spawn(Cat, lives=7, mood=Mood.CROSS, name="Tibbles")

game = tc.Game("Cats", systems=[live])
"""


@pytest.fixture
def later(tmp_path):
    """Load a save of the game above into a version of it with these changes."""

    def version(text):
        (tmp_path / "game.py").write_text(text)
        return GameFile(str(tmp_path / "game.py")).load()

    def load(*changes):
        text = GAME
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        (sim := tc.Sim(game := version(text))).load(tmp_path / "a.save")
        scope = definition_of(game).scopes[0]
        return sim, game, sim.world.state(scope["Home"]).best

    (first := tc.Sim(version(GAME))).play(seconds=1)
    first.save(tmp_path / "a.save")
    return load


def test_the_frozen_sample_of_version_1_loads_and_goes_on_to_the_same_win():
    (sim := tc.Sim(yard_v1.game)).load(SAMPLE)
    assert (sim.world.tick, sim.world.all(yard_v1.Runner).one().coins) == (200, 2)
    sim.play(seconds=10)
    assert tc.verify(yard_v1.game, sim.tape) == tc.Verdict(True, 378, "3061e0bc96bdf572", {"ticks": 377})


def test_new_fields_get_their_defaults_and_the_run_still_verifies(later):
    sim, game, cat = later(
        "    lives:", "    weight: float = 4.5\n    lives:", "    best:", "    n: int = 2\n    best:"
    )
    assert (cat.weight, cat.lives, cat.name, sim.world.tick) == (4.5, 7, "Tibbles", 60)
    sim.play(seconds=1)
    assert tc.verify(game, sim.tape).ok


def test_enums_are_matched_by_name_strings_may_grow_and_such_a_run_says_why_it_cannot_verify(later):
    sim, game, cat = later(
        "CALM, CROSS = 1, 2", "CROSS, SLY, CALM = 1, 2, 3", "MaxLength(8)", "MaxLength(30)"
    )
    assert (cat.mood.name, cat.name) == ("CROSS", "Tibbles")
    sim.play(seconds=1), sim.rewind(seconds=9)
    assert sim.world.tick == 60
    assert "resumed from a save of another version" in tc.verify(game, sim.tape).reason


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (("    lives:", "    age: int\n    lives:"), "Cat.age: this field is new, and has no default"),
        (("lives: int", "lifes: int"), "Cat.lives: the game has no field of this name"),
        (
            ("lives: int", "lives: bool", "= 9", "= True"),
            "Cat.lives: was of type int, and is now of type bool",
        ),
        (("CALM, CROSS", "CALM, ANGRY"), "Cat.mood: .*CROSS"),
        (("MaxLength(8)", "MaxLength(3)"), "Cat.name: "),
        (("Cat(", "Dog(", "Cat |", "Dog |"), "Cat: the game has no kind of this name"),
        (('"Cats"', '"Dogs"'), "is a save of the game 'Cats', not of 'Dogs'"),
    ],
)
def test_a_change_that_a_save_cannot_follow_is_named(later, changes, words):
    with pytest.raises(ValueError, match=rf"a\.save: .*{words}"):
        later(*changes)


def refusal(tmp_path, data):
    (tmp_path / "a.save").write_bytes(data)
    before = (sim := tc.Sim(yard.game)).digest
    with pytest.raises(ValueError, match=r"a\.save: ") as caught:
        sim.load(tmp_path / "a.save")
    assert sim.digest == before
    return str(caught.value)


def test_a_cut_damaged_newer_or_foreign_file_gets_its_reason_and_changes_nothing(tmp_path):
    whole, at = SAMPLE.read_bytes(), len(saves.MAGIC)
    assert all("cut short" in refusal(tmp_path, whole[:size]) for size in range(1, len(whole), 61))
    for place in range(at + 12, len(whole), 53):
        assert "checksum" in refusal(tmp_path, whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
    assert "is of save version 2" in refusal(tmp_path, whole[:at] + b"\2" + whole[at + 1 :])
    assert "is a tape, not a save" in refusal(tmp_path, bytes(tc.Sim(yard.game).tape))
    assert "not a Tercet save" in refusal(tmp_path, b"hello")


def test_a_save_beyond_the_limits_is_refused_before_it_is_read_or_unpacked(tmp_path):
    save = saves.read_save(SAMPLE)
    for changes, words in (
        ({"tick": 10**7 + 1}, "limit is 10,000,000"),
        ({"seats": {64: (0, 0, 0)}}, "64 seats"),
    ):
        forged = msgspec.structs.replace(save, image=msgspec.structs.replace(save.image, **changes))
        assert words in refusal(tmp_path, saves.encoded(forged))
    os.truncate(tmp_path / "a.save", 1 << 33)
    with pytest.raises(ValueError, match="the limit is 512 MiB"):
        tc.Sim(yard.game).load(tmp_path / "a.save")


@pytest.mark.long
def test_a_save_edited_with_its_checksum_mended_is_refused_or_cannot_pass_for_another_win(tmp_path, compiled):
    whole, dice, loaded = SAMPLE.read_bytes(), random.Random(3), 0
    for _ in range(400):
        body = bytearray(whole[32:])
        body[dice.randrange(len(body))] = dice.randrange(256)
        (tmp_path / "a.save").write_bytes(whole[:24] + struct.pack("<Q", xxh3_64_intdigest(body)) + body)
        try:
            (sim := tc.Sim(yard.game)).load(tmp_path / "a.save")
        except ValueError as error:
            assert str(error).startswith(str(tmp_path / "a.save"))
            continue
        if (loaded := loaded + 1) % 10 == 0 and (verdict := tc.verify(yard.game, sim.tape)):
            assert verdict.digest == sim.digest == f"{saves.read_save(SAMPLE).digest:016x}"
    assert loaded > 50


def test_a_save_names_the_level_that_it_needs(tmp_path):
    level = tc.Level(tc.Box(tc.Vec3(), tc.Vec3(9, 1, 9)))
    tc.Sim(arena.game, level=level).save(tmp_path / "a.save")
    tc.Sim(arena.game, level=level).load(tmp_path / "a.save")
    with pytest.raises(ValueError, match="was saved on another level; say where that is with --level"):
        tc.Sim(arena.game).load(tmp_path / "a.save")


def test_a_save_that_fails_leaves_the_old_one_whole(tmp_path, monkeypatch):
    def full(_descriptor):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "a.save").write_bytes(SAMPLE.read_bytes())
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ValueError, match="cannot write: no space left"):
        tc.Sim(yard.game).save(path)
    assert path.read_bytes() == SAMPLE.read_bytes() and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["../up", "Big", "nul", "", "a" * 65])
def test_a_game_cannot_name_a_save_that_is_no_file_name_everywhere(name):
    with pytest.raises(ValueError, match="save: "):
        tc.Sim(yard.game).world.save(name)


def test_every_name_that_a_tick_saves_is_in_its_output():
    def save_many(w):
        for slot in range(40):
            w.save(f"slot-{w.tick}-{slot}")

    run = Run(tc.Game("Slots", systems=[save_many]), seed=0)
    for tick in range(2):
        assert list(run.step({}).saves) == [f"slot-{tick}-{slot}" for slot in range(40)]
