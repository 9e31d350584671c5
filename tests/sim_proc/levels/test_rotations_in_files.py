"""Rotations, alphas and the richer fields in JSON levels, maps and glTF scenes."""

import json
from enum import Enum
from math import cos, pi, sqrt
from pathlib import Path
from typing import Annotated

import jsonschema
import pytest

import tercet as tc
from protocol.host.errors import BadInput
from sim_proc.levels.json.schema import schema
from sim_proc.levels.level import content_of
from sim_proc.levels.quake.editor import definitions
from tercet import Quat, Vec3
from tests.protocol.formats.gltf_files import square, write
from tests.sim_proc.levels.test_meshes import scene
from tests.sim_proc.levels.test_quake import ROOM, entity

SAMPLE = Path(__file__).parents[1] / "samples" / "quarry-v2.json"
DOWN = Vec3(0, -1, 0)
CUBE = {"at": [0, 0, 0], "size": [1, 2, 3]}


class Load(Enum):
    SAND, STONE = "a", "b"


class Crane(tc.Entity, tc.Oriented):
    stops: Annotated[tuple[Vec3, ...], tc.MaxLength(3)] = ()
    loads: Annotated[tuple[Load, ...], tc.MaxLength(3)] = (Load.SAND,)
    cell: tuple[int, int] = (0, 0)
    goal: Vec3 | None = Vec3(1, 1, 1)
    poses: Annotated[tuple[Quat, ...], tc.MaxLength(2)] = ()
    helpers: Annotated[tuple["Crane", ...], tc.MaxLength(2)] = ()


class Windmill(tc.Entity):
    rotation: float = 0.0


@pytest.fixture
def load(tmp_path):
    def load(document, *parts, name="a.json"):
        text = document if isinstance(document, str) else json.dumps(document)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tc.Level.load(tmp_path / name, *parts, kinds=[Crane, Windmill])

    return load


def world_on(level):
    return tc.Sim(tc.Game("Test", level=level)).world


def fingerprint(level):
    return content_of(level).baked.level_data.fingerprint


def opacities(level):
    return [paint.opacity for paint in content_of(level).baked.scenery.paints]


def test_the_frozen_sample_opens_whole():
    level = tc.Level.load(SAMPLE, kinds=[Crane])
    w = world_on(level)
    hits = [w.ray(Vec3(x, 20, z), DOWN) for x, z in ((0, 0), (8, 0), (-7, 0), (0, 8), (0, -12))]
    heights = [0, 2 + 0.5 / cos(pi / 6), 1.5, 6, 2 + sqrt(2)]
    assert [hit.point.y for hit in hits] == pytest.approx(heights, abs=1e-6)
    assert [hit.material for hit in hits] == ["gravel", "ice", "", "glass", "ice"]
    crane = w.all(Crane).one()
    assert (crane.rotation, crane.stretch) == (Quat.euler(pi / 2, 0.25), Vec3(1, 1, 4))
    assert (crane.stops, crane.loads) == ((Vec3(), Vec3(1, 2, 3)), (Load.STONE, Load.SAND))
    assert (crane.cell, crane.goal) == ((4, 5), None)
    assert opacities(level) == [1, 1, 1, 0.2] and content_of(level).warnings() == []
    jsonschema.validate(json.loads(SAMPLE.read_bytes()), schema())


def test_a_level_from_python_comes_back_to_the_bit(tmp_path):
    model, turn = str(write(tmp_path / "square.gltf", square())), Quat.euler(0.1, 0.2, 0.3)
    materials = [tc.Material("#10203040", name="ice"), tc.Material("red", name="ice"), tc.Material("blue")]
    parts = [
        *(
            tc.Box(Vec3(5.0 * n, 0.1, 0), Vec3(1, 2, 3), rotation=turn, material=m)
            for n, m in enumerate(materials)
        ),
        tc.Box(Vec3(0, 0, 9), Vec3(1, 2, 3), rotation=turn, ramp="-x", material=tc.Material(albedo="a.png")),
        tc.Mesh(model, Vec3(0, 9, 9), rotation=turn, yaw=1.0),
    ]
    fields = {"stops": [Vec3(1, 2, 3)], "loads": [Load.STONE], "goal": None, "poses": (turn, Quat())}
    crane = tc.place(Crane, rotation=turn, stretch=Vec3(1, 2, 3), tint=(1, 0, 0, 0.5), cell=(1, 2), **fields)
    tc.Level(*parts).save(tmp_path / "parts.json")
    level, again = tc.Level(*parts), tc.Level.load(tmp_path / "parts.json")
    assert fingerprint(again) == fingerprint(level) and opacities(again) == opacities(level)
    assert content_of(again).baked.scenery.texels == content_of(level).baked.scenery.texels
    assert [world_on(again).ray(Vec3(x, 9, 0), DOWN).material for x in (0, 5, 10)] == ["ice", "ice", ""]
    tc.Level(crane).save(tmp_path / "crane.json")
    assert (
        tc.diff(world_on(tc.Level(crane)), world_on(tc.Level.load(tmp_path / "crane.json", kinds=[Crane])))
        == []
    )


@pytest.mark.parametrize(
    ("options", "version"),
    [
        ({}, 1),
        ({"material": tc.Material(name="ice")}, 1),
        ({"rotation": Quat.euler(1)}, 2),
        ({"color": "#0008"}, 2),
    ],
)
def test_version_2_is_written_only_when_it_is_needed(tmp_path, options, version):
    tc.Level(tc.Box(Vec3(), Vec3(1, 1, 1), **options)).save(tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_bytes())["version"] == version


@pytest.mark.parametrize("own", [{"yaw": 1}, 45, "clockwise", [1, 2]])
def test_version_1_keeps_its_meaning_even_when_it_is_saved_as_version_2(load, tmp_path, own):
    def document(**more):
        return {
            "materials": {"m": {"baseColor": [1, 0, 0, 0.3]}, "n": {"baseColor": "#00ff0020"}},
            "brushes": [CUBE | {"material": "m"} | more],
            "entities": [
                {"type": "windmill", "rotation": 2.5, "material": "n"},
                {"type": "block", "Brushes": [CUBE | more]},
            ],
        }

    level = load(document(rotation=own))
    assert fingerprint(level) == fingerprint(load(document())) and set(opacities(level)) == {1}
    mill = world_on(level).all(Windmill).one()
    assert (mill.rotation, mill.tint) == (2.5, "#00ff00")
    warned = [text.partition("a.json: ")[2] for text in content_of(level).warnings()]
    advice = """brushes[0]: 'rotation' is not used in version 1; write "version": 2"""
    assert warned == ([advice] if own == {"yaw": 1} else [])

    added = load(document(rotation=own), tc.Box(Vec3(9, 0, 0), Vec3(1, 1, 1), rotation=Quat.euler(1)))
    added.save(tmp_path / "b.json")
    again = tc.Level.load(tmp_path / "b.json", kinds=[Windmill])
    assert fingerprint(again) == fingerprint(added) and set(opacities(again)) == {1}
    assert json.loads((tmp_path / "b.json").read_bytes())["brushes"][0]["_rotation"] == own


@pytest.mark.parametrize(
    "written",
    [
        {"Yaw": "90 deg", "PITCH": "-0.5"},
        {"yaw": "90°", "pitch": "-0.5 rad", "roll": 0},
        "yaw = 90degrees, pitch=-0.5",
        [2 * part for part in Quat.euler(pi / 2, -0.5)],
    ],
)
def test_a_rotation_may_be_spelt_in_several_ways(load, written):
    level = load({"version": 2, "brushes": [CUBE | {"rotation": written}]})
    box = tc.Box(Vec3(), Vec3(1, 2, 3), rotation=Quat.euler(pi / 2, -0.5))
    assert world_on(level).bounds[1] == pytest.approx(world_on(tc.Level(box)).bounds[1])


@pytest.mark.parametrize(
    ("key", "item", "error"),
    [
        ("brushes", CUBE | {"rotation": [0, 90, 0]}, r"brushes\[0\]: rotation: expected angles such as"),
        ("brushes", CUBE | {"rotation": 1}, r"brushes\[0\].rotation: expected angles such as"),
        ("brushes", CUBE | {"rotation": [0, 0, 0, 0]}, "rotation: .* is no rotation"),
        ("brushes", CUBE | {"rotation": {"pitch": 30}}, 'rotation.pitch: 30 radians .* write "30deg"'),
        ("brushes", CUBE | {"rotation": {"x": 1}}, "rotation: expected yaw, pitch and roll.*'x'"),
        ("brushes", CUBE | {"rotation": {"roll": "nan"}}, "rotation.roll: expected radians"),
        ("brushes", {"faces": [], "rotation": {"yaw": 1}}, 'rotation: only a brush with "at"'),
        ("entities", {"type": "crane", "rotation": 3}, r"entities\[0\]: rotation: expected angles"),
        ("entities", {"type": "crane", "loads": ["gold"]}, r"loads: expected a tuple .*one of SAND, STONE"),
        ("entities", {"type": "crane", "stops": [1, 2, 3, 4]}, "stops: expected a tuple of at most 3"),
        ("entities", {"type": "crane", "cell": [1]}, "Crane.cell: expected a tuple of 2 items"),
    ],
)
def test_a_mistake_is_named_with_its_place(load, key, item, error):
    with pytest.raises(BadInput, match=f"a.json: .*{error}"):
        load({"version": 2, key: [item]})


@pytest.mark.parametrize(
    ("keys", "forward", "up"),
    [
        ({}, (1, 0, 0), (0, 1, 0)),
        ({"angle": 90}, (0, 0, -1), (0, 1, 0)),
        ({"angle": -1}, (0, 1, 0), (-1, 0, 0)),
        ({"angles": "30 90 0"}, (0, -0.5, -cos(pi / 6)), (0, cos(pi / 6), -0.5)),
        ({"mangle": "0 0 90"}, (1, 0, 0), (0, 0, 1)),  # it leans to its right, which is the map's -Y
    ],
)
def test_a_maps_angles_turn_an_oriented_kind(load, keys, forward, up):
    level = load(ROOM + entity("crane", origin="0 0 0", **keys), name="a.map")
    crane = world_on(level).all(Crane).one()
    assert (*crane.forward, *crane.up) == pytest.approx((*forward, *up), abs=1e-9)
    assert content_of(level).warnings() == []


def test_a_map_gives_the_richer_fields_as_text_and_the_editor_is_told_of_them(load):
    keys = {
        "stops": "32 0 0, 0 0 64",
        "loads": "stone sand",
        "cell": "3 4",
        "goal": "none",
        "stretch": "1 2 3",
    }
    crane = world_on(load(ROOM + entity("crane", **keys), name="a.map")).all(Crane).one()
    assert (crane.stops, crane.loads) == ((Vec3(1, 0, 0), Vec3(0, 2, 0)), (Load.STONE, Load.SAND))
    assert (crane.cell, crane.goal, crane.stretch) == ((3, 4), None, Vec3(1, 2, 3))
    fgd = definitions({"crane": Crane})
    for line in (
        '"loads" : "sand"',
        '"goal, in map units" : "32 -32 32"',
        '"stretch" : "1 1 1"',
        "angles(string)",
    ):
        assert line in fgd
    assert "helpers" not in fgd and "rotation(" not in fgd


@pytest.mark.parametrize("turn", [Quat.euler(1, 0.5, -2), Quat.euler(1, pi / 2), Quat.euler(roll=pi)])
def test_a_gltf_node_gives_an_oriented_kind_its_rotation_and_stretch(tmp_path, turn):
    node = {"rotation": list(turn), "scale": [-1, 2, 3]}
    path = scene(tmp_path, node | {"extras": {"type": "crane"}}, node | {"extras": {"type": "windmill"}})
    w = world_on(tc.Level.load(path, kinds=[Crane, Windmill]))
    crane = w.all(Crane).one()
    assert (*crane.forward, *crane.up) == pytest.approx((*turn.forward, *turn.up), abs=1e-6)
    assert crane.stretch == pytest.approx((-1, 2, 3)) and w.all(Windmill).one().rotation == 0
