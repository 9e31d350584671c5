"""glTF's materials and animation, judged from pictures of small files made here."""

import io
from itertools import islice

import numpy as np
import pytest
from PIL import Image

import tercet as tc
from protocol.formats.gltf.reader import read_gltf
from protocol.values import clips
from sim_proc.drivers.viewer import viewer
from tercet import Vec3
from tests import needs
from tests.protocol.formats.gltf_files import accessor, data_uri, square, write
from tests.protocol.ipc.snapshots import batch, frame, stamp
from tests.render_proc.offscreen import AHEAD, SIDE, OffscreenRenderer, extent, red

METRE = SIDE / 2 / np.tan(0.5) / 4  # in pixels, at AHEAD


@pytest.fixture
def show(renderer, tmp_path):
    def show(document, name=None, **options):
        path = write(tmp_path / f"{name or len(list(tmp_path.iterdir()))}.gltf", document)
        return renderer.render(
            batch([AHEAD], look=tc.Look(path.name), clips=options.pop("clips", 0)), **options
        )

    return show


def painted(texel=None, slot=None, **material):
    document, surface = square(), {"metallicFactor": 0, "baseColorFactor": [0.5, 0.5, 0.5, 1]}
    document["materials"] = [{"pbrMetallicRoughness": surface | material.pop("surface", {}), **material}]
    if slot:
        Image.new("RGBA", (1, 1), texel).save(png := io.BytesIO(), "PNG")
        document["images"] = [{"uri": data_uri(png.getvalue())}]
        owner = document["materials"][0]
        (owner["pbrMetallicRoughness"] if slot in ("baseColor", "metallicRoughness") else owner)[
            f"{slot}Texture"
        ] = {"index": 0}
    return document


def test_each_map_does_what_it_says(show, renderer):
    def middle(*arguments, **material):
        return show(painted(*arguments, **material))[64, 64]

    renderer.build(tc.Sun(intensity=0), tc.Sky(fog=0))
    plain = middle()
    assert middle((0, 255, 255, 255), "occlusion").max() < 5 < plain.min()
    assert (middle((128, 0, 0, 255), "emissive", emissiveFactor=[1, 1, 1]) - plain > (30, -9, -9)).all()
    renderer.build(tc.Sun(Vec3(0, 0, 1)))
    shiny, dull = (
        middle((0, rough, 255, 255), "metallicRoughness", surface={"metallicFactor": 1})
        for rough in (60, 255)
    )
    assert shiny.min() > 245 > 180 > dull.max()


@pytest.mark.parametrize("tangents", [False, True])
@pytest.mark.parametrize(
    ("texel", "towards"), [((218, 128, 218, 255), Vec3(-1, 0, 0)), ((128, 218, 218, 255), Vec3(0, 1, 0))]
)
def test_a_normal_map_leans_right_with_red_and_up_with_green(show, renderer, texel, towards, tangents):
    document = painted(texel, "normal")
    if tangents:
        more = {
            "NORMAL": accessor(document, [[0, 0, -1]] * 4),
            "TANGENT": accessor(document, [[-1, 0, 0, 1]] * 4),
        }
        document["meshes"][0]["primitives"][0]["attributes"] |= more
    facing, away = (show(document, sun=tc.Sun(Vec3(0, 0, 1) + towards * side))[64, 64, 0] for side in (-1, 1))
    assert facing > away + 40


def test_a_mask_cuts_holes_in_the_shadow_too_and_blending_shows_what_is_behind(show, renderer):
    wall = renderer.build(tc.Box(Vec3(0, 0, 7), Vec3(99, 99, 1)), tc.Sun(Vec3(1, 0, 1))).render()
    holed, whole = (show(painted((255, 0, 0, alpha), "baseColor", alphaMode="MASK")) for alpha in (120, 135))
    assert (holed == wall).all() and red(whole)[64, 64] and whole[64, 18, 0] < wall[64, 18, 0] - 20
    blended = show(painted((255, 0, 0, 128), "baseColor", alphaMode="BLEND"))
    assert blended[64, 64] == pytest.approx((whole[64, 64] + wall[64, 64]) / 2, abs=3)


def test_a_texture_follows_its_own_set_of_coordinates_and_transform(show):
    document = square()
    document["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_3"] = accessor(document, [[0.1, 0.1]] * 4)
    use = {"texCoord": 3, "extensions": {"KHR_texture_transform": {"offset": [0.5, 0], "scale": [1, 7]}}}
    document["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"] |= use
    assert show(document)[50, 50] == pytest.approx((255, 255, 0), abs=4)


@pytest.mark.parametrize("uri", ["gone.png", "http://127.0.0.1/a.png", "../a.png", data_uri(b"no picture")])
def test_a_texture_that_is_broken_or_out_of_bounds_is_reported_once_and_chequered(show, renderer, uri):
    (document := square())["images"][0]["uri"] = uri
    show(document, "a")
    picture = show(document, "a")[40:88, 40:88]
    assert np.mean((picture[..., 0] > 200) & (picture[..., 1] < 50)) == pytest.approx(0.5, abs=0.1)
    assert len(renderer.warnings) == 1 and "a.gltf: images[0]" in renderer.warnings[0]


def animated(path, values, interpolation="LINEAR", node=0):
    """A red square, with the clips `Go`, of one second, and `Stay`."""
    document = painted(surface={"baseColorFactor": [1, 0, 0, 1]}, extensions={"KHR_materials_unlit": {}})
    sampler = {
        "input": accessor(document, [[0], [1]]),
        "output": accessor(document, values),
        "interpolation": interpolation,
    }
    channel = {"sampler": 0, "target": {"node": node, "path": path}}
    document["animations"] = [{"name": "Go", "samplers": [sampler], "channels": [channel]}, {"name": "Stay"}]
    return document


def order(name, speed=1, **options):
    return clips.packed(clips.code_of(name), round(speed * clips.SPEED_STEPS), **options)


def height(picture):
    """Of the red shape's top, in metres."""
    return (SIDE / 2 - extent(red(picture))[0]) / METRE


RISE = [[0, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    ("interpolation", "values", "heights"),
    [
        ("LINEAR", RISE, [0, 0.25, 0.5, 0.75, 1, 1]),
        ("STEP", RISE, [0, 0, 0, 0, 1, 1]),
        (
            "CUBICSPLINE",
            [[0, 0, 0]] * 2 + [[0, 2, 0], [0, 0, 0], [0, 1, 0], [0, 0, 0]],
            [0, 0.44, 0.75, 0.94, 1, 1],
        ),
    ],
)
def test_a_node_follows_its_keys_and_a_clip_that_does_not_loop_stays_at_its_end(
    show, interpolation, values, heights
):
    document = animated("translation", values, interpolation)
    seen = [height(show(document, "a", clips=order("go", loops=False), dt=0.25)) - 1 for _ in heights]
    assert seen == pytest.approx(heights, abs=0.03)


def test_a_clip_loops_at_its_speed_and_another_fades_in(show):
    document = animated("translation", RISE)
    looping = [height(show(document, "a", clips=order("Go", speed=2), dt=0.2)) - 1 for _ in range(5)]
    fading = [height(show(document, "a", clips=order("Stay", fade=0.4), dt=0.2)) - 1 for _ in range(3)]
    assert looping == pytest.approx([0, 0.4, 0.8, 0.2, 0.6], abs=0.03)
    assert fading[0] > fading[1] > 0.2 and fading[2] == pytest.approx(0, abs=0.03)


def test_a_skin_blends_its_joints_and_a_morph_moves_its_vertices(show):
    skinned = animated("translation", RISE, node=2)
    skinned["nodes"] = [
        {"mesh": 0, "skin": 0, "translation": [9, 9, 9]},
        {},
        {},
    ]  # the mesh's own node is ignored
    skinned["scenes"], skinned["skins"] = [{"nodes": [0, 1, 2]}], [{"joints": [1, 2]}]
    weights = accessor(skinned, [[1, 0, 0, 0]] * 2 + [[0.5, 0.5, 0, 0]] * 2)
    skinned["meshes"][0]["primitives"][0]["attributes"] |= {
        "JOINTS_0": accessor(skinned, [[0, 1, 0, 0]] * 4),
        "WEIGHTS_0": weights,
    }
    morphed = animated("weights", [[0], [0], [0], [1]])
    targets = [{"POSITION": accessor(morphed, [[0, 0, 0]] * 2 + [[0, up, 0]] * 2)} for up in (9, 0.5)]
    morphed["meshes"][0]["primitives"][0]["targets"] = targets
    for name, document in ("skinned", skinned), ("morphed", morphed):
        pictures = [show(document, name, clips=order("Go", loops=False), dt=1) for _ in range(2)]
        assert [height(picture) for picture in pictures] == pytest.approx([1, 1.5], abs=0.03)
        assert extent(red(pictures[0]))[1] == extent(red(pictures[1]))[1]


def test_a_part_that_its_clip_brings_into_view_is_not_culled(show):
    document = animated("translation", [[0, 0, 0]] * 2)
    document["nodes"][0]["translation"] = [500, 0, 0]
    assert red(show(document, clips=order("Go"))).any()


class Robot(tc.Character):
    look = tc.Look("builtin:robot", color="red")
    body = tc.Body(turn_speed=0)


def test_the_robot_idles_walks_and_jumps_untold_and_a_missing_clip_is_named_once(renderer):
    def act(w):
        robot = w.all(Robot).one()
        robot.walk(Vec3(0, 0, 4 * (30 <= w.tick < 90)))
        if w.tick == 100:
            robot.jump()
        if w.tick >= 125:
            robot.animate("dance")

    def view(w, _seat):
        return tc.View(tc.Follow(w.all(Robot).one().center, distance=3.5, pitch=0))

    level = tc.Level(tc.Box(Vec3(0, -0.5, 0), Vec3(99, 1, 99)), tc.place(Robot))
    frames = renderer.play(tc.Game("Gaits", level=level, systems=[act], view=view), look=tc.Aim(np.pi / 2))
    boxes = np.array([extent(red(renderer.picture())) for _ in islice(frames, 130)])
    lengths = boxes[:, 3] - boxes[:, 2]  # seen from the side, this is its stride
    assert np.ptp(lengths[5:30]) <= 2 and np.ptp(lengths[50:90]) > 8 and lengths[120] > lengths[20] + 3
    assert renderer.warnings == ["builtin:robot: has no clip called 'dance'; it has idle, walk, jump"]


def test_a_crowd_in_different_poses_takes_as_many_draws_as_one(renderer):
    def draws(count):
        places = np.random.default_rng(1).uniform((-9, -9, 90), (9, 9, 99), (count, 3))
        speeds = np.arange(count) % 200 + 100
        crowd = batch(
            places,
            look=tc.Look("builtin:robot", shadow=False),
            clips=clips.packed(clips.code_of("walk"), speeds),
        )
        renderer.render(crowd), renderer.render(crowd)
        return renderer.report["opaque"].draws

    assert draws(1) == draws(250) == 2


@pytest.mark.long
def test_every_real_model_is_drawn_by_the_viewer_with_no_complaint(_opengl_3_3):
    renderer = OffscreenRenderer((48, 48))
    for name in needs.expected():
        if name.startswith("models/"):
            path = needs.data(name)
            next(renderer.play(viewer(path), folder=path.parent, texts=False))
            picture, model = renderer.picture(), read_gltf(path)
            assert (
                renderer.report["opaque"].triangles + renderer.report["translucent"].triangles
                == model.triangles
            ), name
            assert np.ptp(picture, axis=1).max() > 15 and renderer.warnings == [], name


def test_a_clip_goes_on_while_its_whole_kind_is_hidden(renderer):
    def robots(count, tick):
        jump = clips.packed(clips.code_of("jump"), clips.SPEED_STEPS, loops=False, fade=0)
        things = batch(np.tile(AHEAD, (count, 1)), look=tc.Look("builtin:robot"), clips=jump)
        renderer.draw(frame(stamp(tick), things), dt=0.001)
        return renderer.picture()

    first, _, later = robots(1, 0), robots(0, 1), robots(1, 8)
    renderer.build()
    assert (later == robots(1, 8)).all() and (later != first).any()
