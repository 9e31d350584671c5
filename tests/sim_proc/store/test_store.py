import enum
from math import nan
from typing import Annotated

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tercet as tc
from protocol.host.errors import GameError
from sim_proc.step.world import engine_of
from sim_proc.store.copies import MOST_PACKED, copy_of, put_back
from sim_proc.store.snapshot import digest
from tercet import Vec2, Vec3
from tests.sim_proc.games import sim_of, world_of


class Mood(enum.Enum):
    CALM, CROSS = "calm", "cross"


class Thing(tc.Entity):
    count: int = 0
    weight: float = 1.5
    lit: bool = False
    spot: Vec2 = Vec2()
    mood: Mood = Mood.CALM
    friend: "Thing | None" = None
    name: Annotated[str, tc.MaxLength(4)] = ""
    marks: Annotated[tuple[int, ...], tc.MaxLength(3)] = ()


class Special(Thing):
    weight = 9.0


class Seated(tc.Entity):
    seat: int


class Score(tc.State):
    points: int = 0


@pytest.mark.parametrize(
    ("field", "value"),
    {
        "count": -(2**63),
        "weight": 0.1,
        "lit": True,
        "spot": Vec2(1.5, -2),
        "pos": Vec3(1, 2, 3),
        "mood": Mood.CROSS,
        "name": "Zoë♥",
        "marks": (3, 0),
        "tint": "#102030",
    }.items(),
)
def test_each_type_of_field_reads_back_as_written(field, value):
    w = world_of()
    given, set_later, untouched = w.spawn(Thing, **{field: value}), w.spawn(Thing), w.spawn(Thing)
    setattr(set_later, field, value)
    assert getattr(given, field) == getattr(set_later, field) == value != getattr(untouched, field)
    assert type(getattr(given, field)) is type(value)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("count", 1.5),
        ("count", 2**63),
        ("weight", nan),
        ("weight", "1"),
        ("lit", 2),
        ("pos", Vec3(1, nan, 0)),
        ("pos", Vec2(1, 1)),
        ("mood", "cross"),
        ("friend", 3),
        ("name", "too long"),
        ("marks", (1, 2.5)),
        ("tint", "blurple"),
    ],
)
def test_a_value_that_does_not_fit_raises_by_name_and_changes_nothing(field, value):
    w = world_of()
    thing = w.spawn(Thing)
    before = digest(engine_of(w).store)
    with pytest.raises((TypeError, ValueError), match=f"Thing.{field}: expected"):
        setattr(thing, field, value)
    with pytest.raises((TypeError, ValueError), match=f"Thing.{field}: expected"):
        w.spawn(Thing, yaw=1.0, **{field: value})
    assert digest(engine_of(w).store) == before and w.spawn(Thing).yaw == 0


@pytest.mark.parametrize("hint", [str, list[int], dict, int | float, "set[int]", Score])
def test_any_other_type_is_refused_with_the_class_and_field_named(hint):
    with pytest.raises(TypeError, match=r"Bad\.items: a field cannot be"):

        class Bad(tc.Entity):
            items: hint


def test_mistaken_names_raise():
    w = world_of()
    with pytest.raises(AttributeError, match="'Thing' object has no attribute 'cuont'"):
        w.spawn(Thing).cuont = 1
    with pytest.raises(TypeError, match="Thing has no field 'cuont'; did you mean count"):
        tc.place(Thing, cuont=1)
    with pytest.raises(TypeError, match=r"Seated\.seat has no default"):
        w.spawn(Seated)
    with pytest.raises(TypeError, match=r"Bad\.pos: is already a field"):

        class Bad(tc.Entity):
            pos: int


def test_handles_and_columns_are_the_same_cells_after_the_table_grows():
    w = world_of()
    things = [w.spawn(Thing, count=n) for n in range(100)]
    w.all(Thing).column(Thing.count)[:] *= 2
    things[0].count = -1
    assert (
        [thing.count for thing in things[:3]] == w.all(Thing).column(Thing.count)[:3].tolist() == [-1, 2, 4]
    )
    assert w.all(Thing).where(w.all(Thing).column(Thing.count) > 194) == things[-2:]


def test_a_despawned_entity_leaves_every_query_at_once_and_its_handle_raises():
    w = world_of(tc.Zone("all", Vec3(), Vec3(9, 9, 9)))
    first, gone, last = (w.spawn(Thing, pos=Vec3(n, 0, 0)) for n in range(3))
    first.friend = gone
    w.despawn(gone)
    assert list(w.all(Thing)) == w.near(Thing, Vec3(), 5) == w.inside(Thing, "all") == [first, last]
    assert w.nearest(Thing, Vec3(1.1, 0, 0)) is w.all(Thing)[1] is last
    assert first.friend is None and not gone.alive
    for use in (lambda: gone.pos, lambda: setattr(gone, "count", 1), lambda: w.despawn(gone)):
        with pytest.raises(ReferenceError, match="this Thing was despawned"):
            use()
    assert w.all(Thing).column(Thing.pos)[:, 0].tolist() == [0, 2] and last.pos.x == 2


def test_a_loop_may_spawn_and_despawn():
    w = world_of()
    things, visited = [w.spawn(Thing) for _ in range(3)], []
    for thing in w.all(Thing):
        visited.append(thing)
        w.spawn(Thing)
        if things[1].alive:
            w.despawn(things[1])
    assert visited == [things[0], things[2]]


def test_a_query_takes_in_subclasses_but_a_column_is_one_table():
    w = world_of()
    thing, special = w.spawn(Thing), w.spawn(Special)
    assert [(each, each.weight) for each in w.all(Thing)] == [(special, 9), (thing, 1.5)]
    with pytest.raises(TypeError, match="Special and Thing are separate tables"):
        w.all(Thing).column(Thing.pos)
    with pytest.raises(LookupError, match="expected exactly one Thing, found 2"):
        w.all(Thing).one()


def test_neither_reading_nor_the_order_of_first_use_changes_a_digest_or_an_id():
    one, other = world_of(), world_of()
    ids = one.spawn(Thing).id, one.spawn(Seated, seat=1).id
    other.state(Score), other.all(Special).column(Special.pos)
    assert (other.spawn(Seated, seat=1).id, other.spawn(Thing).id) == ids[::-1]
    assert digest(one._store) == digest(other._store)


def test_every_kind_of_state_reaches_the_digest():
    w = world_of()
    digests = [digest(engine_of(w).store)]
    for change in (
        lambda: w.despawn(w.spawn(Thing)),
        lambda: w.spawn(Thing),
        lambda: w.spawn(Thing),
        lambda: setattr(w.all(Thing)[1], "yaw", -0.0),
        lambda: setattr(w.all(Thing)[1], "lit", True),
        lambda: setattr(w.state(Score), "points", 1),
        lambda: w.rng.random(),
        lambda: w.finish(),
    ):
        change()
        digests.append(digest(engine_of(w).store))
    assert len(set(digests)) == len(digests)


def test_nan_written_through_a_column_is_an_error_that_names_the_field():
    def spoil(w):
        w.all(Thing).column(Thing.weight)[1] = np.nan

    sim = sim_of(tc.place(Thing), tc.place(Thing), systems=[spoil])
    with pytest.raises(GameError, match=r"Thing\.weight is NaN in row 1"):
        sim.play(seconds=1)


@given(st.lists(st.tuples(st.sampled_from(["spawn", "despawn", "column", "restore"]), st.integers(0, 99))))
def test_a_table_behaves_as_a_list_does(script):
    w, model = world_of(), []
    for action, number in script:
        if action == "spawn":
            model.append((w.spawn(Thing, count=number).id, number))
        elif action == "despawn" and model:
            w.despawn(engine_of(w).store.find(model.pop(number % len(model))[0]))
        elif action == "column":
            assert w.all(Thing).column(Thing.count).tolist() == [count for _, count in model]
        elif action == "restore":
            saved, before = copy_of(engine_of(w).store), digest(engine_of(w).store)
            w.spawn(Thing, lit=True), w.spawn(Seated, seat=1), w.rng.random()
            w.state(Score).points = 5
            put_back(engine_of(w).store, saved)
            assert digest(engine_of(w).store) == before and w.state(Score).points == 0
        assert [(thing.id, thing.count, thing.lit) for thing in w.all(Thing)] == [
            (*row, False) for row in model
        ]


def test_a_column_that_is_held_across_a_spawn_refuses_writes_however_full_the_table_is():
    w = world_of()
    for _ in range(20):
        column = w.all(Thing).column(Thing.count)
        w.spawn(Thing)
        with pytest.raises(ValueError, match="read-only"):
            column += 1


@pytest.mark.parametrize("gone", [[0], [3, 4, 29], list(range(1, 25, 2))])
def test_closing_gaps_keeps_the_handles_that_are_held_and_no_others(gone):
    w = world_of()
    held = [w.spawn(Thing, count=n) for n in range(30)][28]
    for thing in w.all(Thing).where(np.isin(np.arange(30), gone)):
        w.despawn(thing)
    assert w.all(Thing).column(Thing.count).tolist() == [n for n in range(30) if n not in gone]
    assert list(engine_of(w).store.table(Thing)._handles.values()) == [held] and held.count == 28


def test_a_numbered_enum_compares_in_its_column_as_its_members_do():
    Keys, Rank = enum.Flag("Keys", "RED BLUE"), enum.IntEnum("Rank", {"LOW": 5, "HIGH": 1})

    class Guard(tc.Entity):
        keys: Keys = Keys.RED | Keys.BLUE
        rank: Rank = Rank.HIGH

    w = world_of()
    assert w.spawn(Guard).keys == Keys.RED | Keys.BLUE
    assert w.all(Guard).column(Guard.rank) == Rank.HIGH


def test_a_name_that_is_not_defined_yet_can_only_be_a_kind():
    class Hunter(tc.Entity):
        prey: "animals.Thing | None" = None  # noqa: F821
        mood: "LateEnum | None" = None  # noqa: F821

    w = world_of()
    assert w.spawn(Hunter, prey=(thing := w.spawn(Thing))).prey is thing
    with pytest.raises(TypeError, match=r"Hunter\.mood: .* must be defined or imported above this class"):
        w.spawn(Hunter, mood=enum.Enum("LateEnum", "A").A)


def test_state_cannot_hide_in_a_mixin_or_on_a_class():
    with pytest.raises(TypeError, match="its base Health would keep state outside the world"):

        class Bad(type("Health", (), {"hp": 10}), tc.Entity):
            pass

    with pytest.raises(AttributeError, match=r"Score\.points: is a column"):
        Score.points = 5


def test_a_look_or_a_body_is_checked_where_it_is_declared():
    class Fine(tc.Entity):
        look: tc.Look = tc.Look("builtin:cube")

    assert "look" not in Fine._fields
    for name, value in (("look", "builtin:cube"), ("body", tc.Body)):
        with pytest.raises(TypeError, match=f"Bad.{name}: expected"):
            type(tc.Character)("Bad", (tc.Character,), {name: value})


@pytest.mark.parametrize(
    "wrong", [(1, 2), (1.0, "2", 3.0), (1.0, 2.0, float("nan")), (1.0, 2.0, 10**400), None]
)
def test_a_refused_vector_leaves_the_old_one_whole(wrong):
    thing = tc.Sim(tc.Game("Things")).world.spawn(tc.Entity, pos=tc.Vec3(7, 8, 9))
    with pytest.raises((TypeError, ValueError), match="pos: expected a Vec3"):
        thing.pos = wrong
    assert thing.pos == (7, 8, 9)


@pytest.mark.parametrize(
    ("count", "wanted"), [(8191, "4ac3a9f534646add"), (8192, "b52696ec47e2cd34"), (70000, "90bc2c5c6c0dfb68")]
)
def test_a_large_table_has_the_digest_of_its_canonical_bytes(count, wanted):
    sim = tc.Sim(tc.Game("Many", level=tc.Level(*[tc.place(tc.Entity, yaw=1, visible=False)] * count)))
    sim.world.all(tc.Entity)[-1].pos = tc.Vec3(0, 0, -0.0)
    assert sim.digest == wanted


@pytest.mark.parametrize(("given", "shown"), [("pos", "'pos'"), (Seated.seat, "Seated.seat")])
def test_a_column_is_named_by_a_field_of_its_own_kind(given, shown):
    w = world_of()
    w.spawn(Thing)
    with pytest.raises(TypeError, match=f"column: expected a field such as Thing.pos, got {shown}"):
        w.all(Thing).column(given)


class Unfinished(tc.State):
    best: int


def test_a_state_needs_a_default_for_each_field():
    with pytest.raises(TypeError, match=r"Unfinished.best has no default"):
        world_of().state(Unfinished)


@pytest.mark.parametrize("count", [0, 3, MOST_PACKED + 1])
def test_a_copy_has_the_same_rows_and_size_whether_it_is_packed_or_not(count):
    w = world_of()
    store = engine_of(w).store
    for n in range(count + 1):
        last = w.spawn(Thing, count=n, lit=n % 2 == 0, spot=Vec2(n, -n))
    w.despawn(last)
    packed, before = copy_of(store), digest(store)
    unpacked = copy_of(store, like=packed)
    assert packed.size == unpacked.size
    for copy in packed, unpacked:
        w.spawn(Thing, weight=9)
        w.all(Thing).column(Thing.count)[:] = -1
        put_back(store, copy)
        assert digest(store) == before
