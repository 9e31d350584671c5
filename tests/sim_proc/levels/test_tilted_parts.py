"""Boxes and meshes that are turned by a rotation, and the materials that hits name."""

from itertools import product
from math import cos, pi, tan
from random import Random

import numpy as np
import pytest

import tercet as tc
from protocol.ipc.columns import unpacked
from sim_proc.levels.baking import solids
from sim_proc.levels.level import content_of
from sim_proc.presenting.level_models import LevelModels
from sim_proc.store.store import Store
from tercet import Quat, Vec3
from tests.protocol.formats.gltf_files import square, write
from tests.sim_proc.games import FLOOR, Walker, sim_of, world_of
from tests.sim_proc.levels.test_quake import brush, entity

DOWN = Vec3(0, -1, 0)
ICE = tc.Material("cyan", name="ice")


def baked(*parts):
    return content_of(tc.Level(*parts)).baked


def drawn_corners(level):
    return np.frombuffer(level.scenery.corners, "f4").reshape(-1, 3, 3).astype(float)


def separation(corners, normals, edges, center, half):
    """The widest gap between a convex solid and an upright box on any separating axis, or minus the depth."""
    axes = [*normals, *np.identity(3), *(np.cross(edge, axis) for edge in edges for axis in np.identity(3))]
    axes = np.array([axis / np.linalg.norm(axis) for axis in axes if np.linalg.norm(axis) > 1e-9])
    heights, reach = (corners - center) @ axes.T, np.abs(axes) @ half
    return np.maximum(heights.min(axis=0) - reach, -reach - heights.max(axis=0)).max()


@pytest.mark.parametrize(("seed", "ramp"), list(product(range(3), (None, "+z"))))
def test_a_tilted_box_overlaps_and_stops_boxes_just_where_it_is_drawn(seed, ramp):
    dice = Random(seed)
    rotation = Quat.euler(*(dice.uniform(-pi, pi) for _ in range(3)))
    center, size = Vec3(30, -4, 7), Vec3(1, 2, 3)
    own = [
        Vec3(x, y, z) for x, y, z in product((-0.5, 0.5), (-1, 1), (-1.5, 1.5)) if not (ramp and y > 0 > z)
    ]
    corners = np.array([center + rotation * corner for corner in own])
    axes = [rotation.right, rotation.up, rotation.forward]
    normals, edges = [*axes, rotation * Vec3(0, 3, -2)], [*axes, rotation * Vec3(0, 2, 3)]
    box = tc.Box(center, size, rotation=rotation, ramp=ramp)
    w, level, probe = world_of(box), baked(box), Vec3(1.5, 1, 0.7)
    for points in (drawn_corners(level), level.edges):
        gaps = np.linalg.norm(points.reshape(-1, 1, 3) - corners, axis=2)
        assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 1e-4
    for _ in range(40):
        start = center + Vec3(*(dice.gauss() for _ in range(3))).normalized() * 6
        way = (Vec3(*corners[dice.randrange(len(corners))]) * 0.8 + center * 0.2 - start).normalized()
        stop = w.sweep(start, probe, way).point
        assert separation(corners, normals, edges, stop, probe.array / 2) == pytest.approx(0, abs=1e-6)
        assert w.overlaps([stop - way * 0.01, stop + way * 0.01], probe).tolist() == [False, True]


def test_a_quarter_turn_gives_the_very_solid_of_an_upright_box():
    turned = tc.Box(Vec3(1, 2, 3), Vec3(2, 4, 6), rotation=Quat.euler(yaw=pi / 2))
    upright = tc.Box(Vec3(1, 2, 3), Vec3(6, 4, 2))
    assert baked(turned).level_data.fingerprint == baked(upright).level_data.fingerprint


@pytest.mark.parametrize(("pitch", "climbs"), [(0.4, True), (1.1, False)])
def test_a_character_finds_its_way_up_a_plank_unless_it_is_too_steep(pitch, climbs):
    rotation = Quat.euler(yaw=0.6, pitch=pitch)
    plank = tc.Box(rotation * Vec3(0, -0.25, 2), Vec3(2, 0.5, 6), rotation=rotation)
    sim = sim_of(tc.Box(Vec3(0, -0.5, 0), Vec3(12, 1, 12)), plank)
    walker, goal = sim.world.spawn(Walker, pos=Vec3(3, 0, 0)), rotation * Vec3(0, 0, 4)
    for _ in range(150):
        walker.navigate(goal, speed=5)
        sim.step()
    assert (walker.grounded and (walker.pos - goal).length < 0.6) == climbs


def test_a_texture_turns_with_its_box_and_is_not_stretched():
    material = tc.Material(albedo="bricks.png", texels_per_metre=10)
    rotation, center = Quat.euler(0.7, 0.6, 0.5), Vec3(5, 1, 2)
    found = []
    for turn in (rotation, Quat()):
        level = baked(tc.Box(center, Vec3(1, 2, 3), rotation=turn, material=material))
        corners, texels = drawn_corners(level), np.frombuffer(level.scenery.texels, "f4").reshape(-1, 3, 2)
        sides = [np.linalg.norm(each - np.roll(each, 1, axis=1), axis=2) for each in (corners, texels)]
        assert sides[1] == pytest.approx(10 * sides[0], rel=1e-4)
        found.append({tuple(texel) for texel in texels.reshape(-1, 2).round(2).tolist()})
    assert found[0] == found[1]


def test_a_tilted_mesh_collides_as_its_column_of_rotations_draws_it(tmp_path):
    model = str(write(tmp_path / "square.gltf", square()))
    tilted = tc.Mesh(model, Vec3(0, 5, 0), rotation=Quat.euler(yaw=2, pitch=-1), yaw=pi / 2, scale=2)
    parts = tilted, tc.Mesh(model, Vec3(9, 0, 0), yaw=1)
    whole = Quat.euler(yaw=pi / 2, pitch=-1)
    hit = world_of(*parts).ray(Vec3(0.5, 9, 0), DOWN)
    assert hit.point.y == pytest.approx(5 + 0.5 * tan(pi / 2 - 1), abs=1e-6)
    assert hit.normal == pytest.approx(-whole.forward)
    first, second = map(unpacked, LevelModels(baked(*parts)).batches(Store(0)))
    assert first.rotations[0] == pytest.approx(whole, abs=1e-6) and second.rotations is None


def test_a_box_that_is_mostly_transparent_casts_no_shadow():
    colors = "#ff000040", "#ff0000c0"
    scenery = baked(
        *(tc.Box(Vec3(3 * n, 0, 0), Vec3(1, 1, 1), color=c) for n, c in enumerate(colors))
    ).scenery
    assert [paint.opacity for paint in scenery.paints] == [0x40 / 255, 0xC0 / 255]
    assert np.frombuffer(scenery.casters, "i4").tolist() == [-1] * 12 + [1] * 12


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: tc.Box(Vec3(), Vec3(1, 1, 1), rotation=Quat(0, 0, 0, 0)), "Box.rotation: .* is no rotation"),
        (lambda: tc.Mesh("a.glb", rotation=Vec3(0, 1, 0)), "Mesh.rotation: expected a Quat"),
        (lambda: tc.Box(Vec3(99_990, 0, 0), Vec3(1, 1, 99), rotation=Quat.euler(1)), "must lie within"),
        (lambda: tc.Material(name="#1"), "Material.name: cannot begin"),
    ],
)
def test_a_mistake_is_named(make, error):
    with pytest.raises((TypeError, ValueError), match=error):
        make()


def test_a_hit_names_the_material_of_a_box_or_of_the_ground(either_way):
    w = world_of(
        FLOOR,
        tc.Box(Vec3(0, 1, 0), Vec3(2, 1, 2), rotation=Quat.euler(roll=0.5), material=ICE),
        tc.Box(Vec3(5, 1, 0), Vec3(2, 1, 2), material=tc.Material(albedo="art\\Planks.png")),
        tc.Heightfield(
            [[1, 1], [1, 2]], origin=Vec3(9, 0, -1), cell_size=2, material=tc.Material(name="mud")
        ),
        tc.place(tc.Mover, pos=Vec3(15, 1, 0)),
        tc.place(Walker, pos=Vec3(20, 0, 0)),
    )
    hits = [w.ray(Vec3(x, 9, 0), DOWN) for x in (-5, 0, 5, 10, 15, 20)]
    assert [hit.material for hit in hits] == ["", "ice", "Planks", "mud", "", ""]
    assert hits[1].point.y == pytest.approx(1 + 0.5 / cos(0.5))
    assert w.sweep(Vec3(0, 9, 0), Vec3(1, 1, 1), DOWN).material == "ice"
    assert hits[1] == tc.Hit(hits[1].distance, hits[1].point, hits[1].normal, None)


def test_a_hit_names_the_texture_of_the_face_that_it_met_in_a_map_and_in_its_copy(tmp_path):
    def block(x, sides, top):
        lines = brush((x, -32, 0), (x + 64, 32, 32), sides).split("\n")
        lines[4] = lines[4].replace(sides, top)
        return "\n".join(lines)

    text = entity("worldspawn", block(0, "rock", "Nature/Grass"), block(128, "__TB_empty", "skip"))
    text += entity("func_wall", block(256, "steel", "grate"), block(384, "wood", "wood"), targetname="a")
    text += entity("func_wall", block(512, "tin", "tin"), targetname="b")
    (tmp_path / "a.map").write_text(text, encoding="utf-8")
    level = tc.Level.load(tmp_path / "a.map")
    level.save(tmp_path / "a.json")
    for each in (level, tc.Level.load(tmp_path / "a.json")):
        w = tc.Sim(tc.Game("Map", level=each)).world
        places = range(1, 18, 4)
        tops = [w.ray(Vec3(x, 9, 0), DOWN).material for x in places]
        sides = [w.ray(Vec3(x, 0.5, -9), Vec3(0, 0, 1)).material for x in places]
        assert tops == ["nature/grass", "skip", "grate", "wood", "tin"]
        assert sides == ["rock", "", "steel", "wood", "tin"]


def test_a_models_materials_keep_their_names_through_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TERCET_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(solids, "WORTH_CACHING", 0)

    def names_met(folder, *names):
        model = square()
        primitive = model["meshes"][0]["primitives"][0]
        model["materials"] = [{"name": name} for name in names]
        model["meshes"] = [{"primitives": [primitive | {"material": n}]} for n in (0, 1, 1, 2)]
        model["nodes"] = [{"mesh": n, "translation": [4 * n, 0, 0]} for n in range(4)]
        model["nodes"][1]["scale"] = [0, 1, 1]  # its triangles have no area, and make no solids
        model["scenes"] = [{"nodes": [0, 1, 2, 3]}]
        w = world_of(FLOOR, tc.Mesh(str(write(tmp_path / folder / "wall.gltf", model)), Vec3(0, 5, 0)))
        return [w.ray(Vec3(x, 5, -3), Vec3(0, 0, 1)).material for x in (0, 8, 12)]

    assert names_met("a", "Brick", "Moss", None) == ["Brick", "Moss", ""]
    monkeypatch.setattr(solids, "_bake", None)
    assert names_met("b", "Tile", "Moss", "Tar") == ["Tile", "Moss", "Tar"]
