"""Bodies and other kinds with shapes in level files, and hulls from models."""

import json
import runpy
from math import pi, sqrt

import pytest

import tercet as tc
from protocol.host.errors import BadInput
from runtime.commands.building.references import in_code
from sim_proc.levels.level import content_of
from tercet import Quat, Vec3
from tests.protocol.formats.gltf_files import square, write
from tests.sim_proc.games import world_of
from tests.sim_proc.levels.test_meshes import scene
from tests.sim_proc.levels.test_quake import ROOM, brush, entity
from tests.sim_proc.step.shaped_kinds import CUBE_CORNERS, Crate, Pillar

DOWN, TILT = Vec3(0, -1, 0), Quat.euler(0, pi / 4)


def from_python(_folder):
    crate = tc.place(Crate, pos=Vec3(0, 5, 0), rotation=TILT, mass=20, velocity=Vec3(1, 0, 0))
    return tc.Level(crate, tc.place(Pillar, pos=Vec3(8, 5, 0), yaw=pi / 2, solid=False))


def from_json(folder):
    from_python(folder).save(folder / "a.json")
    assert "_tc_" not in json.dumps(json.loads((folder / "a.json").read_bytes()))
    return tc.Level.load(folder / "a.json", kinds=[Crate, Pillar])


def from_map(folder):
    crate = entity("crate", origin="0 0 160", angles="45 0 0", mass=20, velocity="32 0 0")
    (folder / "a.map").write_text(
        ROOM + crate + entity("pillar", origin="256 0 160", angle=0, solid=0), "utf-8"
    )
    return tc.Level.load(folder / "a.map", kinds=[Crate, Pillar])


def from_gltf(folder):
    crate = {"translation": [0, 5, 0], "rotation": list(TILT)}
    pillar = {"translation": [8, 5, 0], "rotation": list(Quat.euler(pi / 2))}
    crate["extras"] = {"type": "crate", "mass": 20, "velocity": [1, 0, 0]}
    pillar["extras"] = {"type": "pillar", "solid": False}
    return tc.Level.load(scene(folder, crate, pillar), kinds=[Crate, Pillar])


@pytest.mark.parametrize("read", [from_python, from_json, from_map, from_gltf])
def test_a_level_places_shapes_with_their_rotations_and_fields(read, tmp_path):
    level = read(tmp_path)
    w = tc.Sim(tc.Game("Test", level=level)).world
    crate, pillar = w.all(Crate).one(), w.all(Pillar).one()
    assert (crate.mass, crate.velocity, pillar.solid) == (20, Vec3(1, 0, 0), False)
    assert w.ray(Vec3(0, 9, 0), DOWN).point.y == pytest.approx(5 + sqrt(0.5), abs=1e-6)
    pillar.solid = True
    assert w.ray(Vec3(8, 9, 1.9), DOWN).entity is pillar and content_of(level).warnings() == []


def game_with_hull(folder, *nodes):
    write(folder / "art" / "rock.gltf", square() | {"nodes": nodes, "scenes": [{"nodes": [0, 1]}]})
    source = "import tercet as tc\nclass Rock(tc.Entity, tc.Shaped):\n"
    source += "    shape = tc.Hull('art/rock.gltf', scale=2)\n"
    (folder / "game.py").write_text(source, encoding="utf-8")
    return folder / "game.py"


def test_a_hull_is_read_from_a_model_beside_the_game_and_a_build_finds_that(tmp_path):
    path = game_with_hull(tmp_path, {"mesh": 0}, {"mesh": 0, "translation": [0, 0, 3]})
    w = world_of(tc.place(runpy.run_path(str(path))["Rock"]))
    assert [w.ray(way * 10, -way).distance for way in (Vec3(0, 1, 0), Vec3(0, 0, 1))] == pytest.approx([8, 4])
    assert [each.pattern for each in in_code(path.read_bytes()).files] == ["art/rock.gltf"]


def test_a_flat_or_missing_or_senseless_hull_is_refused(tmp_path):
    with pytest.raises(BadInput, match=r"rock\.gltf: Hull: its points lie in one plane"):
        runpy.run_path(str(game_with_hull(tmp_path, {"mesh": 0}, {"mesh": 0})))
    with pytest.raises(BadInput, match=r"gone\.glb"):
        tc.Hull(tmp_path / "gone.glb")
    for points, message in ((CUBE_CORNERS[:4], "in one plane"), (CUBE_CORNERS[:3], "from 4"), (7, "from 4")):
        with pytest.raises(ValueError, match=message):
            tc.Hull(points)


def test_a_shape_enters_a_trigger_of_brushes_by_those_and_not_by_their_bounds(tmp_path):
    class Goal(tc.Trigger):
        players_only = False

    posts = [brush((x, 0, 0), (x + 32, 32, 32)) for x in (0, 128)]
    (tmp_path / "a.map").write_text(ROOM + entity("goal", *posts), "utf-8")
    crates = [tc.place(Crate, pos=Vec3(x, 0.5, -0.5)) for x in (2.5, 4.5)]
    entered = []
    level = tc.Level.load(tmp_path / "a.map", *crates, kinds=[Goal])
    systems = [lambda w: entered.extend(event.entity.pos.x for event in w.events("enter", Goal))]
    tc.Sim(tc.Game("Test", level=level, systems=systems)).play(seconds=0.1)
    assert entered == [4.5]
