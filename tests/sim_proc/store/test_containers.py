"""Fields that are tuples of any item, and fields that may be None."""

from enum import Enum
from typing import Annotated

import numpy as np
import pytest
from msgspec.structs import replace

import tercet as tc
from protocol.host.errors import GameError
from sim_proc.store.images import ImageMismatch, copy_from_image, image_of
from sim_proc.store.snapshot import digest
from sim_proc.store.store import Store
from tercet import MaxLength, Quat, Vec2, Vec3
from tests.sim_proc.games import sim_of, world_of

Item = Enum("Item", "SWORD BOW ROPE")
TURN = Quat.euler(1, 2, 3)


class Bag(tc.Entity):
    items: Annotated[tuple[Item, ...], MaxLength(3)] = ()
    path: Annotated[tuple[Vec3, ...], MaxLength(2)] = ()
    marks: Annotated[tuple[Vec2, ...], MaxLength(2)] = (Vec2(1, 2),)
    poses: Annotated[tuple[Quat, ...], MaxLength(2)] = ()
    flags: Annotated[tuple[bool, ...], MaxLength(300)] = ()
    friends: Annotated[tuple["Bag", ...], MaxLength(3)] = ()
    slots: Annotated[tuple["Bag | None", ...], MaxLength(3)] = ()
    cell: tuple[int, int] = (0, 0)
    ends: tuple[Vec3, Vec3] = (Vec3(), Vec3())
    hands: tuple[Item, Item] = (Item.SWORD, Item.SWORD)
    lamps: tuple[bool, bool] = (False, False)
    goal: Vec3 | None = None
    best: int | None = None
    held: Item | None = Item.BOW
    vote: bool | None = None
    aim: Quat | None = None
    title: Annotated[str | None, MaxLength(4)] = None
    note: Annotated[str, MaxLength(4)] | None = None


VALUES = {
    "items": (Item.ROPE, Item.SWORD),
    "path": (Vec3(1, 2, 3), Vec3(4, 5, 6)),
    "marks": (),
    "poses": (TURN,),
    "flags": (True, False) * 150,
    "cell": (3, -4),
    "ends": (Vec3(1, 2, 3), Vec3(4, 5, 6)),
    "hands": (Item.BOW, Item.ROPE),
    "lamps": (False, True),
    "goal": Vec3(),
    "best": 0,
    "held": None,
    "vote": False,
    "aim": TURN,
    "title": "",
    "note": "hé",
}


def store_with(kind, *rows):
    store = Store(0)
    return store, [store.table(kind).add(row) for row in rows]


def loaded(image, kind):
    store = Store(0)
    store.table(kind).load(copy_from_image(image, {"Bag": kind}, check_cells=True).tables[kind])
    return store, store.table(kind).handles()


@pytest.mark.parametrize("name", VALUES)
def test_a_value_comes_back_as_it_was_and_leaves_nothing_behind(name):
    store, (before, bag, after) = store_with(Bag, {}, {}, {})
    blank, default = digest(store), getattr(bag, name)
    setattr(bag, name, VALUES[name])
    assert getattr(bag, name) == VALUES[name] and type(getattr(bag, name)) is type(VALUES[name])
    assert getattr(before, name) == getattr(after, name) == default and digest(store) != blank
    again, rows = loaded(image_of(store), Bag)
    assert repr(getattr(rows[1], name)) == repr(getattr(bag, name)) and digest(again) == digest(store)
    setattr(bag, name, default)
    assert digest(store) == blank


def test_a_despawned_entity_is_left_out_unless_the_items_may_be_none():
    w = world_of()
    a, b, c = (w.spawn(Bag) for _ in range(3))
    a.friends = a.slots = b, c, a
    w.despawn(b)
    assert (a.friends, a.slots) == ((c, a), (None, c, a))
    a.friends += (c,)
    assert a.friends == (c, a, c) and "friends=(<Bag>, <Bag>, <Bag>)" in repr(a)


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("items", [Item.BOW] * 4, "a tuple of at most 3 items, each a Item"),
        ("items", [Item.BOW, "rope"], "each a Item"),
        ("items", {Item.BOW}, "a set has no fixed order"),
        ("path", Vec3(1, 2, 3), "each a Vec3"),
        ("path", [Vec3(), Vec3(np.nan, 0, 0)], "each a Vec3"),
        ("poses", [Quat(0, 0, 0, 0)], "neither zero nor NaN"),
        ("flags", [2], "True or False"),
        ("friends", [None], "each a Bag"),
        ("cell", (1,), "a tuple of 2 items"),
        ("cell", (1, 2.5), "a whole number"),
        ("goal", Vec2(), "or None, got .*lays a Vec2 on the ground"),
        ("title", "longer", "at most 4 characters, or None"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_and_changes_nothing(name, value, error):
    store, (bag,) = store_with(Bag, VALUES)
    before = digest(store)
    with pytest.raises((TypeError, ValueError), match=f"Bag.{name}: expected .*{error}"):
        setattr(bag, name, value)
    assert digest(store) == before


@pytest.mark.parametrize(
    "hint", [tuple[Vec3, ...], tuple[int, float], tuple[int, int] | None, int | str, tuple[()], str | None]
)
def test_a_type_that_cannot_be_stored_is_refused(hint):
    with pytest.raises(TypeError, match=r"Odd.it: a field cannot be .*tuple\[int, int\]"):
        type(tc.Entity)("Odd", (tc.Entity,), {"__annotations__": {"it": hint}})


def test_a_save_survives_moved_members_and_another_length():
    moved = Enum("Item", "AXE ROPE BOW SWORD")

    class Older(tc.Entity, stored_as="Bag"):
        items: Annotated[tuple[Item, ...], MaxLength(3)] = ()
        path: Annotated[tuple[Vec3, ...], MaxLength(2)] = ()
        hands: tuple[Item, Item] = (Item.BOW, Item.ROPE)
        held: Item | None = Item.SWORD
        note: Annotated[str | None, MaxLength(2)] = "hi"

    class Newer(tc.Entity, stored_as="Bag"):
        items: Annotated[tuple[moved, ...], MaxLength(2)] = ()
        path: Annotated[tuple[Vec3, ...], MaxLength(5)] = ()
        hands: tuple[moved, moved] = (moved.AXE, moved.AXE)
        held: moved | None = None
        note: Annotated[str | None, MaxLength(9)] = None

    values = {name: VALUES[name] for name in ("items", "path")}
    store, (older, _) = store_with(Older, values, {"held": None, "note": None})
    again, (bag, empty) = loaded(image_of(store), Newer)
    assert (bag.items, bag.hands) == ((moved.ROPE, moved.SWORD), (moved.BOW, moved.ROPE))
    assert (bag.path, bag.held, bag.note) == (VALUES["path"], moved.SWORD, "hi")
    assert (empty.items, empty.held, empty.note) == ((), None, None)
    assert again.table(Newer).peek("items")[1].tolist() == [0, 0, 0]
    older.items = [Item.BOW] * 3
    with pytest.raises(ImageMismatch, match=r"Newer.items: expects a tuple of at most 2 .* has 3"):
        loaded(image_of(store), Newer)


@pytest.mark.parametrize(
    ("name", "cell", "number", "error"),
    [
        ("items", 0, 4, "has the length 4"),
        ("items", 2, 7, "holds 7, which is no Item"),
        ("path", 0, 0.5, "has the length 0.5"),
        ("poses", 0, 2, r"holds \(0.0, 0.0, 0.0, 0.0\), which is no rotation"),
        ("flags", 1, 2, "holds 2, which is no bool"),
        ("hands", 1, -1, "holds -1, which is no Item"),
        ("held", 0, 2, "has a row that begins with 2"),
        ("note", 1, 9, "has the length 9"),
    ],
)
def test_a_cell_that_stands_for_no_value_is_refused_in_a_column_and_in_a_save(name, cell, number, error):
    def spoil(w):
        w.all(Bag).column(getattr(Bag, name))[0, cell] = number

    with pytest.raises(GameError, match=f"Bag.{name}: its column {error}"):
        sim_of(tc.place(Bag, **VALUES), systems=[spoil]).step()
    store, _ = store_with(Bag, VALUES)
    store.table(Bag).column(name)[0, cell] = number
    with pytest.raises(ImageMismatch, match=f"Bag.{name}: expects"):
        loaded(image_of(store), Bag)


@pytest.mark.parametrize("name", ["path", "ends", "goal", "aim"])
def test_a_saved_column_of_an_impossible_width_is_refused(name):
    image = image_of(store_with(Bag, VALUES)[0])
    columns = image.tables["Bag"].columns
    columns[name] = replace(columns[name], width=columns[name].width - 1, cells=columns[name].cells[:-8])
    with pytest.raises(ImageMismatch, match=f"Bag.{name}: expects"):
        loaded(image, Bag)


def test_a_difference_gives_the_values_and_ids_for_entities():
    left, right = world_of(tc.place(Bag)), world_of(tc.place(Bag))
    bag = right.all(Bag).one()
    bag.items, bag.slots, bag.goal = [Item.BOW], [None, bag], Vec3()
    assert [(each.field, each.left, each.right) for each in tc.diff(left, right)] == [
        ("items", (), (Item.BOW,)),
        ("slots", (), (None, bag.id)),
        ("goal", None, Vec3()),
    ]
