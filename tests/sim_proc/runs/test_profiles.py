"""Profiles in a world, on a tape and in a player's file."""

import shutil
import threading
from enum import Enum
from pathlib import Path
from typing import Annotated

import pytest

import tercet as tc
from protocol.host.errors import BadInput
from runtime.verify.messages import Job, VerifierConfig
from runtime.verify.verifier import Verifier
from sim_proc.checking.running import trials
from sim_proc.checking.running.staged_run import CheckTarget
from sim_proc.runs.players.profile_file import PROFILE_FORMAT, ProfileFile
from sim_proc.runs.tapes.records import SetProfile
from sim_proc.runs.tapes.tape import reader_of
from sim_proc.store import profiles
from sim_proc.store.kinds import fields_of
from sim_proc.store.store import Store
from sim_proc.store.stored_names import stored_name_of
from tests.sim_proc.samples import rally_v2
from tests.sim_proc.samples.rally_v2 import Career, Medal, game

SAMPLES = Path(__file__).parents[1] / "samples"


def cells(kind, **values):
    return {
        fields_of(kind)[name]: profiles.cells_of(fields_of(kind)[name], each) for name, each in values.items()
    }


def opened(path, kind=Career, warn=pytest.fail):
    return ProfileFile(path, {stored_name_of(kind): kind}, warn)


def row_in(file, kind=Career):
    profiles.put_profile(store := Store(0), 0, file.cells)
    return store.table(kind).handles()[0]


def change(file, kind=Career, **values):
    if write := file.update(file.cells | cells(kind, **values)):
        write()


def test_a_profile_is_there_for_on_join_and_its_run_verifies_without_it(home):
    sim = tc.Sim(game, profile={Career: {"races": 4, "boost": 1.0}})
    sim.join(5)
    assert [sim.world.profile(Career, seat).races for seat in (0, 5, 6)] == [5, 1, 0]
    sim.play(seconds=2)
    assert sim.result["ticks"] == 29 and tc.verify(game, sim.tape).digest == sim.digest
    assert [event.seat for event in reader_of(sim.tape).events() if isinstance(event, SetProfile)] == [0]
    assert not home.exists()


def test_a_profile_is_saved_rewound_and_not_left_to_the_next_player(tmp_path):
    sim = tc.Sim(game, profile={Career: {"name": "Ada"}})
    sim.play(seconds=0.3)
    sim.save(tmp_path / "a.save")
    sim.rewind(seconds=9)
    assert sim.world.profile(Career, 0).name == "Ada"
    (loaded := tc.Sim(game)).load(tmp_path / "a.save")
    assert loaded.world.profile(Career, 0).name == "Zoë 🙂"
    assert "Career: name of seat 0 is 'Ada' against 'Zoë 🙂'" in map(str, tc.diff(sim.world, loaded.world))
    loaded.leave(0)
    loaded.join(0)
    assert loaded.world.profile(Career, 0).name == ""


def test_reading_changes_no_digest_and_a_profile_goes_to_the_next_level():
    levels = tc.Game("Levels", levels={"next": tc.Level()}, carry=[], systems=[lambda w: w.go_to("next")])
    sim = tc.Sim(levels)
    before = sim.digest
    career = sim.world.profile(Career, 0)
    assert sim.digest == before
    career.races = 3
    assert sim.digest != before
    with pytest.raises(RuntimeError, match="cannot change the world"):
        sim.play(lambda w, seat: setattr(w.profile(Career, seat), "races", 9), seconds=1)
    sim.step()
    assert (sim.world.level, career.races) == ("next", 3)


@pytest.mark.parametrize(
    ("annotation", "body", "message"),
    [
        (tc.Entity | None, {"x": None}, "cannot hold an entity"),
        (int, {}, "needs a default"),
        (Annotated[tuple[int, ...], tc.MaxLength(4096)], {"x": ()}, "limit is 16,384"),
    ],
)
def test_a_field_that_cannot_be_kept_is_refused(annotation, body, message):
    with pytest.raises(TypeError, match=message):
        type(tc.Profile)("Bad", (tc.Profile,), {"__annotations__": {"x": annotation}, **body})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"races": 1}, "kinds of tc.Profile"),
        ({Career: {"race": 1}}, "did you mean"),
        ({Career: {"races": ""}}, "races"),
    ],
)
def test_a_wrong_profile_for_a_sim_is_named(given, message):
    with pytest.raises(TypeError, match=message):
        tc.Sim(game, profile=given)


@pytest.mark.parametrize(
    ("field", "row"),
    [
        ("boost", b"\xff" * 8),
        ("medal", b"\7" * 8),
        ("name", b"\1\0\0\0\0\xd8" + bytes(46)),
        ("laps", b"\x09" + bytes(39)),
    ],
    ids=["nan", "no member", "surrogate", "too long"],
)
def test_a_tape_with_an_impossible_profile_is_refused(field, row):
    forged = SetProfile(0, profiles.encode_profile({fields_of(Career)[field]: row}))
    verdict = tc.verify(game, tc.Tape(tc.Sim(game)._run.recorder.ending_with(forged)))
    assert verdict.reason.startswith(f"the profile of seat 0 does not fit the game: Career.{field}")


def test_a_board_scores_what_the_inputs_achieve_from_the_defaults(tmp_path):
    source = Path(rally_v2.__file__).read_text(encoding="utf-8")
    source = source.replace("name=career.name", "races=career.races").replace(
        "view=view", "board=tc.Board('races', best='highest')"
    )
    (tmp_path / "game.py").write_text(source, encoding="utf-8")
    verifier = Verifier(
        VerifierConfig(game=str(tmp_path / "game.py"), time_limit=9, memory_limit=999, warm=False, ranks=True)
    )
    (kind,) = verifier._definition.profile_kinds.values()

    def verdict(**values):
        sim = tc.Sim(verifier._game, profile={kind: values})
        sim.play(seconds=2)
        return verifier.verify(Job(b"run", bytes(sim.tape)))

    new, forged, boosted = verdict(), verdict(races=999), verdict(boost=1.0)
    assert (new.status, new.score) == ("verified", 1) and forged == new
    assert boosted.status == "rejected" and "default profile" in boosted.reason


def test_check_types_text_and_plays_with_an_earned_profile(tmp_path, monkeypatch):
    monkeypatch.setattr(trials._CheckedRun, "_replay_in_fresh_process", lambda _run: None)
    source = Path(rally_v2.__file__).read_text(encoding="utf-8")

    def problems(planted):
        (tmp_path / "game.py").write_text(source.replace("= pad.said", f"= {planted}"), encoding="utf-8")
        trial = trials.Trial(CheckTarget(str(tmp_path / "game.py"), None), 0, 2.0, None)
        return " ".join(str(problem) for problem in trials.run_trials(trial).problems)

    assert problems("pad.said") == ""
    assert "KeyError" in problems("{'Zoë 🙂': ''}[pad.said]")
    assert "IndexError" in problems("['', ''][career.races]")


def test_the_frozen_sample_of_a_profile_still_opens():
    row = row_in(opened(SAMPLES / "rally-v1.profile"))
    assert (row.races, row.boost, row.medal, row.name, row.laps) == (5, 0.5, Medal.GOLD, "Zoë 🙂", (39,))


def test_a_file_follows_added_and_renamed_fields_and_keeps_those_that_are_gone(tmp_path):
    class Prize(Enum):
        GOLD = 1
        TIN = 2
        NONE = 3

    class Later(tc.Profile, stored_as="Career"):
        starts: Annotated[int, tc.StoredAs("races")] = 0
        medal: Prize = Prize.NONE
        coins: int = 7

    path = Path(shutil.copy(SAMPLES / "rally-v1.profile", tmp_path))
    row = row_in(file := opened(path, Later), Later)
    assert (row.starts, row.medal, row.coins) == (5, Prize.GOLD, 7)
    change(file, Later, starts=6)
    row = row_in(opened(path))
    assert (row.races, row.name) == (6, "Zoë 🙂")


def test_a_field_of_another_type_starts_anew_and_the_file_is_copied(tmp_path):
    class Later(tc.Profile, stored_as="Career"):
        races: float = 0.0
        boost: float = 0.0

    path, warnings = Path(shutil.copy(SAMPLES / "rally-v1.profile", tmp_path)), []
    row = row_in(file := opened(path, Later, warnings.append), Later)
    assert (row.races, row.boost) == (0, 0.5) and "races: was of type int" in warnings[0]
    change(file, Later, races=1.5)
    assert row_in(opened(tmp_path / "rally-v1.before-1.profile")).races == 5
    assert row_in(opened(path, Later), Later).races == 1.5


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-1] + b"?", "is damaged"),
        (lambda data: data[:20], "is cut short"),
        (lambda data: b"", "is empty"),
        (lambda data: b"{}", "not a Tercet profile"),
        (lambda data: data.replace(b"\n\1", b"\n\2", 1), "is of profile version 2"),
    ],
)
def test_a_damaged_or_newer_file_is_never_overwritten(tmp_path, spoil, cause):
    spoilt = spoil((SAMPLES / "rally-v1.profile").read_bytes())
    earlier, warnings = opened(path := tmp_path / "a.profile"), []
    path.write_bytes(spoilt)
    change(opened(path, warn=warnings.append), races=1)
    with pytest.raises(BadInput, match=cause):
        change(earlier, races=1)
    assert len(warnings) == 1 and warnings[0].startswith(str(path)) and cause in warnings[0]
    assert path.read_bytes() == spoilt


def test_two_runs_at_once_each_keep_their_own_changes(tmp_path):
    path = tmp_path / "a.profile"

    def count_up(file, name):
        for number in range(1, 9):
            change(file, **{name: number})

    threads = [threading.Thread(target=count_up, args=(opened(path), name)) for name in ("races", "boost")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    row = row_in(opened(path))
    assert (row.races, row.boost) == (8, 8) and set(PROFILE_FORMAT.read(path)["Career"]) == {"races", "boost"}
