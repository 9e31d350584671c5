import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

import tercet as tc
from protocol.errors import BadInput
from runtime.judging.messages import Copy, Ruling
from runtime.service import ranks
from runtime.service.docket import Docket
from runtime.service.store import Store, id_of

COPY = Copy("Dash", 1, 2, 3, 60, tc.Board("points", best="highest"))
FROZEN = Path(__file__).with_name("board-v1.sqlite")


def filled(path, scores, copy=COPY):
    store = Store(path, copy)
    for number, score in enumerate(scores):
        store.add(tape := b"tape %d" % number, f"player {number}")
        store.settle(id_of(tape), Ruling("verified", 60, "ab", {"points": score}, score=score, identity=tape))
    return store


@pytest.mark.parametrize(("best", "order"), [("highest", [4, 1, 0, 2, 3]), ("lowest", [3, 0, 2, 1, 4])])
def test_the_best_comes_first_and_of_equals_the_earliest(tmp_path, best, order):
    copy = replace(COPY, board=tc.Board("points", best=best))
    with closing(filled(tmp_path / "db", [5, 5.5, 5, -(1 << 63), (1 << 63) - 1], copy)) as store:
        entries = store.page("ranked", 0, 2) + store.page("ranked", 2, 9)
        assert [entry.name for entry in entries] == [f"player {n}" for n in order]
        assert [store.entry(entry.id) for entry in entries] == entries
        assert [entry.rank for entry in entries] == [1, 2, 3, 4, 5]


def test_a_run_takes_one_verdict_and_once_removed_cannot_come_back(tmp_path):
    with closing(filled(tmp_path / "db", [5])) as store:
        first = id_of(b"tape 0")
        assert store.settle(first, Ruling("rejected")) is None and store.entry(first).status == "ranked"
        assert not store.add(b"tape 0", "a thief") and store.remove(first) and not store.remove("nothing")
        store.add(b"respelt", "a thief")
        store.settle(id_of(b"respelt"), Ruling("verified", score=5, identity=b"tape 0"))
        again = store.entry(id_of(b"respelt"))
        assert (again.status, again.same_as, again.rank) == ("duplicate", first, None)
        assert +store.counts == {"removed": 1, "duplicate": 1} and store.entry(first).name == ""


def test_the_frozen_database_opens_whole(tmp_path):
    with closing(Store(Path(shutil.copy(FROZEN, tmp_path)), COPY)) as store:
        assert [(entry.name, entry.score) for entry in store.page("ranked", 0, 9)] == [
            ("player 1", 7.5),
            ("player 0", 5),
        ]
        assert store.tape(id_of(b"tape 1")) == b"tape 1" and store.queued() == [("a tag", id_of(b"waiting"))]
        assert store.entry(id_of(b"astray")).tick == 30


def test_a_board_opens_though_newer_rules_read_its_level_differently(tmp_path):
    newer = replace(COPY, rules=2, levels=9, levels_by_rules=(COPY.levels, 9))
    with closing(Store(Path(shutil.copy(FROZEN, tmp_path)), newer)) as store:
        assert store.counts["ranked"] == 2


def test_a_database_that_is_not_this_boards_is_refused_and_left_alone(tmp_path):
    filled(ours := tmp_path / "ours", [5]).close()
    Store(ours, replace(COPY, source=99)).close()  # a game may be mended
    (junk := tmp_path / "junk").write_bytes(b"not a database" * 99)
    for name, statement in ("newer", "PRAGMA user_version = 2"), ("foreign", "PRAGMA application_id = 1"):
        with closing(sqlite3.connect(shutil.copy(ours, tmp_path / name))) as db:
            db.execute(statement)
    for path, copy, cause in [
        (ours, replace(COPY, game="Chess"), "holds a board with another game"),
        (ours, replace(COPY, levels=9), "another level"),
        (ours, replace(COPY, board=tc.Board("points")), "another direction"),
        (tmp_path / "newer", COPY, "is of version 2"),
        (tmp_path / "foreign", COPY, "some other program"),
        (junk, COPY, "file is not a database"),
    ]:
        before = path.read_bytes()
        with pytest.raises(BadInput, match=f"{path}: .*{cause}"):
            Store(path, copy)
        assert path.read_bytes() == before


def test_a_client_with_slow_runs_waits_for_those_with_quick_ones():
    docket, order = Docket(), []
    for number in range(3):
        docket.add("slow", f"s{number}")
        docket.add("quick", f"q{number}")
    while case := docket.take():
        order.append(case[1])
        docket.done(case[0], 60 if case[0] == "slow" else 0.1)
    assert order == ["s0", "q0", "q1", "q2", "s1", "s2"] and docket.size == 0


def test_ranks_stay_true_through_ties_removals_and_a_restart(tmp_path, monkeypatch):
    monkeypatch.setattr(ranks, "STRETCH", 2)
    dice = random.Random(1)
    scores = [dice.choice((dice.randrange(4), dice.random() * 4)) for _ in range(60)]
    removed = dice.sample(range(60), 25)
    order = [
        id_of(b"tape %d" % n) for n in sorted(set(range(60)) - set(removed), key=lambda n: (-scores[n], n))
    ]
    store = filled(tmp_path / "db", scores)
    for number in removed * 2:
        store.remove(id_of(b"tape %d" % number))
    for _ in "running", "restarted":
        assert len(store._ranks._milestones) > 10
        assert [store.entry(run).rank for run in order] == list(range(1, 36))
        assert [[entry.id for entry in store.page("ranked", at, 5)] for at in range(40)] == [
            order[at : at + 5] for at in range(40)
        ]
        store.close()
        store = Store(tmp_path / "db", COPY)
    store.close()


def test_a_run_that_failed_is_judged_again_only_by_a_changed_game(tmp_path):
    for copy, again in (COPY, True), (COPY, False), (replace(COPY, source=7), True):
        with closing(Store(tmp_path / "db", copy)) as store:
            assert store.add(b"honest", "someone") == again
            store.settle(id_of(b"honest"), Ruling("diverged", tick=30))
            assert +store.counts == {"diverged": 1} and store.tape(id_of(b"honest")) == b"honest"


def test_tapes_that_are_not_ranked_have_a_budget_and_a_removed_one_goes(tmp_path, monkeypatch):
    monkeypatch.setattr("runtime.service.store.UNRANKED_BUDGET", 350)
    with closing(filled(tmp_path / "db", [5, 6])) as store:
        for tape in (tapes := [bytes([number]) * 100 for number in range(5)]):
            store.add(tape, "someone")
            store.settle(id_of(tape), Ruling("rejected"))
        store.remove(id_of(b"tape 1"))
        kept = [store.tape(id_of(tape)) is not None for tape in (b"tape 0", b"tape 1", *tapes)]
        assert kept == [True, False, False, False, True, True, True]
