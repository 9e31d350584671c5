"""Level files place liquids, and the validator knows liquids and rigid bodies."""

import pytest

import tercet as tc
from sim_proc.checking.level_validator import problems_of
from sim_proc.levels.level_set import LevelSet
from sim_proc.levels.options import NEWEST_LEVEL_DEFAULTS
from sim_proc.levels.quake.editor import definitions
from tercet import Vec3
from tests.sim_proc.bodies.scenes import Crate
from tests.sim_proc.levels.test_quake import brush


def liquids_in(level):
    return list(tc.Sim(tc.Game("Pool", level=level)).world.all(tc.Liquid))


def test_a_saved_level_keeps_its_liquid(tmp_path):
    fields = {"pos": Vec3(0, 1, 0), "size": Vec3(4, 2, 6), "density": 800, "current": Vec3(1, 0, 0)}
    tc.Level(tc.place(tc.Liquid, **fields)).save(tmp_path / "pool.json")
    (water,) = liquids_in(tc.Level.load(tmp_path / "pool.json", kinds=[tc.Liquid]))
    assert {name: getattr(water, name) for name in fields} == fields


def test_the_water_of_a_map_is_a_liquid_only_if_the_game_says_so(tmp_path):
    floor, pond = brush((-64, -64, -16), (64, 64, 0)), brush((-32, -32, 0), (32, 32, 64), "*water")
    text = f'{{\n"classname" "worldspawn"\n{floor}}}\n{{\n"classname" "func_water"\n{pond}}}\n'
    (path := tmp_path / "pond.map").write_text(text, encoding="utf-8")
    assert liquids_in(tc.Level.load(path)) == []
    (water,) = liquids_in(tc.Level.load(path, kinds={"func_water": tc.Liquid}))
    assert (water.size, water.surface) == (Vec3(2, 2, 2), 2)
    assert "@SolidClass" in definitions({"func_water": tc.Liquid}).split("= func_water")[0].splitlines()[-1]


@pytest.mark.parametrize(
    ("part", "count"),
    [
        (tc.place(Crate, pos=Vec3(0, -1, 0)), 1),
        (tc.place(Crate, pos=Vec3(0, -1, 0), kinematic=True), 0),
        (tc.place(Crate), 0),
        (tc.place(tc.Liquid, pos=Vec3(0, -1, 0)), 1),
        (tc.place(tc.Liquid), 0),
    ],
)
def test_what_is_buried_in_the_level_is_reported(part, count):
    level = tc.Level(tc.Box(Vec3(0, -2, 0), Vec3(9, 4, 9)), part)
    problems = problems_of(level, LevelSet(level, {}, tuple, NEWEST_LEVEL_DEFAULTS))
    assert ["is inside a solid" in text for _, text in problems] == [True] * count
