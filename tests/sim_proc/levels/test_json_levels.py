import json
from enum import Enum
from pathlib import Path
from typing import Annotated

import jsonschema
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import tercet as tc
from protocol.host.errors import BadInput
from sim_proc.levels.json.schema import schema
from sim_proc.levels.level import content_of
from tercet import Vec3
from tests import needs
from tests.sim_proc.levels.test_quake import ROOM, brush, entity

SAMPLE = Path(__file__).parents[1] / "samples" / "keep-v1.json"
KEEP = SAMPLE.read_text(encoding="utf-8")
DOWN = Vec3(0, -1, 0)


class Metal(Enum):
    TIN, GOLD = "t", "g"


class Chest(tc.Entity):
    coins: int = 0
    metal: Metal = Metal.TIN
    locked: bool = False
    spill: Vec3 = Vec3()


@pytest.fixture
def load(tmp_path):
    def load(text, name="keep.json"):
        text = json.dumps(text) if isinstance(text, dict) else text
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tc.Level.load(tmp_path / name, kinds=[Chest])

    return load


def sim_on(level):
    return tc.Sim(tc.Game("Test", level=level))


def height(w, x, z, **options):
    return pytest.approx(w.ray(Vec3(x, 20, z), DOWN, **options).point.y, abs=1e-4)


def test_the_frozen_sample_opens_whole():
    level = tc.Level.load(SAMPLE, kinds=[Chest])
    sim = sim_on(level)
    w, scenery = sim.world, content_of(level).baked.scenery
    assert (level.name, content_of(level).next, content_of(level).music.asset) == (
        "The keep",
        "keep-v1",
        "builtin:grind",
    )
    assert w.starts == (tc.Start(Vec3(0, 0, -5), 1.5),)
    # The floor, the ramp, a box that is not solid, a pyramid, and the ground.
    assert [height(w, *at) for at in ((1, 1), (11, 0), (-10, 0), (-9, -10), (33, 0))] == [0, 1.5, 0, 2, 2.5]
    assert (height(w, -10, 5), height(w, -10, 5, layers="level")) == (2, 0)
    chest, door = w.all(Chest).one(), w.all(tc.Door).one()
    assert (chest.coins, chest.metal, chest.locked, chest.spill) == (7, Metal.GOLD, True, Vec3(0, 1, 2))
    assert (chest.tint, door.key, door.travel) == ("#ff0000", "iron", Vec3(3, 0, 0))
    assert w.inside(tc.Entity, "hall") == [] and w.all(tc.Key).one().name == "iron"
    assert level.unknown == [{"type": "dragon", "at": [9, 9, 9], "yaw": 0, "hoard": [1, 2]}]
    assert (scenery.sky.fog, scenery.sun.intensity, scenery.lights[0].range) == (0.01, 1.2, 12)
    assert [part.name for part in content_of(level).parts if isinstance(part, tc.Ribbon | tc.Bank)] == [
        "moat",
        "keep",
    ]
    sim.play(seconds=4)
    assert w.all(tc.Platform).one().pos == Vec3(15, 1, 15)
    assert content_of(level).warnings() == [
        f"{SAMPLE}: these types of entity have no kind, and are not spawned: dragon"
    ]


@pytest.mark.parametrize(
    "saved",
    [
        KEEP.encode("utf-8-sig"),
        KEEP.encode("utf-16"),
        KEEP.replace("\n", "\r\n"),
        KEEP.replace('"version": 1,', '"version": 1.0,', 1).replace('"rows": 2', '"rows": "2"'),
        KEEP.replace("}\n", "}, // the last\n").replace('"name": "The', '/* "a", */ "name": "The')[:-14]
        + "\n",
        KEEP.replace('"chest"', '"Chest"').replace('"gold", "locked": true', '"GOLD", "Locked": "1"'),
    ],
)
def test_a_level_loads_the_same_however_it_was_saved(load, saved):
    assert sim_on(load(saved, "KEEP.JSON")).digest == sim_on(load(KEEP)).digest


def test_a_save_keeps_every_key_and_adds_what_python_added(tmp_path):
    tc.Level.load(SAMPLE, tc.Start(Vec3(1, 0, 1))).save(path := tmp_path / "again.json")
    before = json.loads(KEEP)
    before["entities"].append({"type": "player_spawn", "at": [1, 0, 1], "yaw": 0})
    assert json.loads(path.read_text()) == before


def test_a_level_from_python_is_saved_whole_and_fits_the_schema(tmp_path):
    Image.new("RGB", (2, 2)).save(picture := tmp_path / "brick.png")
    brick = tc.Material("orange", str(picture), 16, roughness=0.5, metallic=1, emissive="#102030")
    level = tc.Level(
        tc.Box(Vec3(0, -0.5, 0), Vec3(9, 1, 9), material=brick, layer="ice", shadow=False),
        tc.Box(Vec3(0, 1, 0), Vec3(2, 2, 2), color="teal", ramp="-z"),
        tc.Heightfield([[0, 1], [2, 3.1]], origin=Vec3(20, 0, 0), cell_size=3),
        tc.Heightfield([[0, 1], [2, 3]], origin=Vec3(40, 0, 0)),
        *(tc.Sun(Vec3(1, -1, 0), "gold"), tc.Sky(fog=0.02), tc.Light(Vec3(0, 3, 0), direction=DOWN)),
        *(tc.Start(Vec3(3, 0, 3), 2), tc.Zone("a", Vec3(), Vec3(1, 2, 3))),
        tc.Route("r", [tc.Stop("a", Vec3()), tc.Stop("b", Vec3(0, 5, 0), 2)], loop="b"),
        tc.place(tc.Platform, route="r"),
        tc.place(Chest, pos=Vec3(1, 2, 3), yaw=1.0, metal=Metal.GOLD, tint="red"),
        name="Ünïcode",
        step_height=0.3,
        next="b",
    )
    level.save(path := tmp_path / "levels" / "made.json")
    document, again = json.loads(path.read_text(encoding="utf-8")), tc.Level.load(path, kinds=[Chest])
    for each in (document, json.loads(KEEP)):
        jsonschema.validate(each, schema())
    assert document["materials"]["brick"]["albedo"] == "../brick.png" and again.name == "Ünïcode"
    assert (
        content_of(again).baked.level_data.solids.planes.tobytes()
        == content_of(level).baked.level_data.solids.planes.tobytes()
    )
    assert sim_on(again).digest == sim_on(level).digest and content_of(again).warnings() == []
    ours, theirs = content_of(again).baked.scenery, content_of(level).baked.scenery
    assert (ours.texels, ours.casters, ours.sky.fog) == (theirs.texels, theirs.casters, 0.02)
    assert [paint.color for paint in ours.paints] == [paint.color for paint in theirs.paints]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"brushes": [{"at": [1, 2]}]}, schema())


@pytest.mark.parametrize("name", ["e0m1", "start"])
def test_a_real_map_saved_as_json_plays_the_same(tmp_path, name, compiled):
    level = tc.Level.load(needs.data(f"maps/{name}.map"))
    level.save(tmp_path / "a.json")
    again = tc.Level.load(tmp_path / "a.json")
    first, second = sim_on(level), sim_on(again)
    first.play(seconds=1), second.play(seconds=1)
    assert first.digest == second.digest and len(again.unknown) == len(level.unknown) > 0
    ways, eyes = np.random.default_rng(1).normal(size=(2000, 3)), first.world.starts[0].pos + Vec3(0, 1, 0)
    assert np.array_equal(first.world.rays(eyes, ways), second.world.rays(eyes, ways))


def test_odd_fields_numpy_numbers_and_the_musics_gain_survive_a_save(tmp_path):
    class Crate(tc.Entity):
        type: Annotated[str, tc.MaxLength(9)] = "plain"
        material: Annotated[str, tc.MaxLength(9)] = "wood"
        label: Annotated[str, tc.MaxLength(9)] = "fragile"

    music, ground = (
        tc.Music("builtin:win", gain=0.2),
        tc.Heightfield(np.zeros((2, 2)), cell_size=np.float64(2)),
    )
    parts = (
        tc.Box(Vec3(*np.zeros(3)), Vec3(*np.ones(3))),
        tc.place(Crate, type="ammo", material="iron", label=""),
    )
    tc.Level(*parts, ground, music=music).save(tmp_path / "a.json")
    again = tc.Level.load(tmp_path / "a.json", kinds=[Crate])
    crate = sim_on(again).world.all(Crate).one()
    assert (crate.type, crate.material, crate.label, content_of(again).music) == ("ammo", "iron", "", music)


def test_a_maps_own_types_and_unknown_volumes_survive_a_save(tmp_path):
    class Grunt(tc.Actor):
        pass

    things = [entity(name, origin="0 0 24") for name in ("monster_army", "monster_dog", "lighthouse")]
    (tmp_path / "a.map").write_text(
        ROOM + "".join(things) + entity("trigger_hurt", brush((0, 0, 0), (64, 32, 32))), "utf-8"
    )
    tc.Level.load(tmp_path / "a.map", kinds={"monster_army": Grunt}).save(tmp_path / "a.json")
    kinds = {"monster_army": Grunt, "monster_dog": Grunt, "trigger_hurt": tc.Trigger}
    w = sim_on(again := tc.Level.load(tmp_path / "a.json", kinds=kinds)).world
    assert [grunt.pos for grunt in w.all(Grunt)] == [Vec3()] * 2 and again.unknown[0]["type"] == "lighthouse"
    assert (w.all(tc.Trigger).one().pos, w.all(tc.Trigger).one().size) == (Vec3(1, 0.5, -0.5), Vec3(2, 1, 1))


def test_no_key_of_an_entity_is_dropped_in_silence(load):
    zone = {"Type": "zone", "At": [1, 2, 3], "Name": "z", "sise": 1}
    level = load({"entities": [zone, {"type": "player_spawn", "pos": [4, 5, 6]}]})
    assert content_of(level).parts[-2:] == (
        tc.Zone("z", Vec3(1, 2, 3), Vec3(2, 2, 2)),
        tc.Start(Vec3(4, 5, 6)),
    )
    assert "did you mean 'size'?" in content_of(level).warnings()[0]


def test_an_asset_is_found_whatever_its_case_and_separators(load, tmp_path):
    (tmp_path / "Art").mkdir()
    Image.new("RGB", (2, 2)).save(picture := tmp_path / "Art" / "Brick.png")
    box = {"at": [0, 0, 0], "size": [1, 1, 1], "material": "m"}
    level = load({"materials": {"m": {"albedo": "art\\brick.PNG"}}, "brushes": [box]})
    assert Path(content_of(level).baked.scenery.paints[0].texture) == picture


def test_typos_and_flat_brushes_get_a_warning(load):
    text = (
        KEEP.replace('"fogDensity"', '"fogDensty"')
        .replace('"coins"', '"coin"')
        .replace('[4, 2, 4], "m', '[4, 0, 4], "m')
    )
    assert [warning.split(": ", 1)[1] for warning in content_of(load(text)).warnings()[:3]] == [
        "the level: 'fogDensty' is not used; did you mean 'fogDensity'?",
        "entities[6]: 'coin' is not used; did you mean 'coins'?",
        "brushes[1]: skipped 1 that are patches, or open or flat brushes",
    ]


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ('"version": 1', '"version": 3', "is of version 3, and this Tercet reads up to 2"),
        ('"The keep",', '"The keep"', "line 4, column 3: expecting ','"),
        ("[10, 1, 0]", "[10, 1]", r"brushes\[1\].at: expected three numbers"),
        ("[10, 1, 0]", "[1e8, 1, 0]", r"brushes\[1\]: .*within 100,000 m"),
        ("[10, 1, 0]", "[NaN, 1, 0]", r"brushes\[1\].at\[0\]|line 15"),
        ("[0, 1.5, 8]", "[0, 1e9, 8]", r"entities\[2\].at\[1\]: expected float <= 100000"),
        ('"+x"', '"up"', r"brushes\[1\].ramp: "),
        ('"roughness": 0.8', '"roughness": 8', "materials.stone.roughness: expected float <= 1"),
        ('"baseColor": "gold"', '"baseColor": "golt"', "materials.lamp: .*golt"),
        ('"coins": 7', '"coins": 7.5', r"entities\[6\]: coins: expected .*7.5"),
        ('"metal": "gold"', '"metal": "lead"', r"entities\[6\]: metal: expected one of TIN, GOLD"),
        ('"rows": 2', '"rows": 3', "heightfield: heights: holds 6 numbers, and not 3 rows of 3"),
        ('"loop": false', '"loop": "nowhere"', "routes.ferry: .*nowhere"),
        ('"range": 12', '"range": -1', r"lights\[1\]: "),
        (KEEP, "[]", "the level: expected object"),
        (KEEP, "[" * 100_000, "deep"),
    ],
    ids=lambda text: text[:20],
)
def test_a_broken_level_names_the_file_the_place_and_the_cause(load, old, new, error):
    with pytest.raises(BadInput, match=f"keep.json: .*({error})"):
        load(KEEP.replace(old, new, 1))


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


ODDITIES = [None, True, -1, 0, 1e9, 1e300, 10**400, "", "x", "\ud800\0", [], [0, 0, 0], [[]], {}, {"a": {}}]


@given(st.sampled_from(list(places(json.loads(KEEP)))[1:]), st.sampled_from(ODDITIES))
def test_a_mangled_level_plays_and_saves_or_is_refused(tmp_path_factory, place, value):
    holder = document = json.loads(KEEP)
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    (path := tmp_path_factory.mktemp("level") / "a.json").write_text(json.dumps(document))
    try:
        level = tc.Level.load(path, kinds=[Chest])
    except BadInput as error:
        assert str(error).startswith(f"{path}: ")
    else:
        sim_on(level).play(seconds=0.1)
        level.save(path)
        assert json.loads(path.read_text(encoding="utf-8")) == document
