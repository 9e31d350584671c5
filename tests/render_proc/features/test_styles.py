"""Rotations, materials, opacity, glow and sprites, judged from pictures."""

from contextvars import copy_context
from dataclasses import replace
from math import pi

import numpy as np
import pytest

import tercet as tc
from protocol.host.watching import FileSetWatch
from protocol.ipc.messages.frame import Burst, HeldEffect, Pane
from render_proc.features.particles.styles import StyleTable
from render_proc.pipeline.poses import blended_columns
from tercet import Quat, Vec3
from tests.protocol.formats.gltf_files import square, write
from tests.protocol.ipc.snapshots import batch, camera, frame, stamp
from tests.render_proc.features.scenes import (
    CLEAR,
    FOCAL,
    WALL,
    batch_with,
    blue,
    box_of,
    changed,
    save_picture,
)
from tests.render_proc.offscreen import AHEAD, SIDE, OffscreenRenderer, red

RED = tc.Look("builtin:cube", color="#ff0000")
BLUE = tc.Look("builtin:cube", color="#0000ff")
QUARTER = tuple(Quat.axis_angle(Vec3(0, 0, 1), pi / 2))  # which takes +Y to -X
UNTURNED = tuple(Quat())
SIDELONG = tc.Sun(Vec3(1, 0, 1))  # it throws what is at AHEAD on the left of the wall
CORNERS = [[(255, 0, 0, 255), (0, 255, 0, 255)], [(0, 0, 255, 255), (255, 0, 255, 255)]]


def corners_of(picture, rows=(55, 73), columns=(55, 73)):
    """Return which channels are lit at four points, row by row."""
    return (picture[np.ix_(rows, columns)] > 70).tolist()


def lit_in(pixels):
    return (np.array(pixels)[..., :3] > 0).tolist()


def test_a_box_and_a_cube_of_one_material_look_the_same(renderer, tmp_path):
    save_picture(tmp_path / "plain.png", [[(200, 150, 90)]])
    lighting = tc.Sun(Vec3(0.3, -0.4, 1)), tc.Light(Vec3(1, 1.5, 2), "cyan")
    view = camera(Vec3(*AHEAD), distance=2.2, yaw=0.5, pitch=-0.4)
    seen = []
    for finish in {}, {"roughness": 0.3}, {"roughness": 0.5, "metallic": 1, "emissive": "#401000"}:
        material = tc.Material("#e0d0c0", albedo="plain.png", **finish)
        box = renderer.build(*lighting, tc.Box(Vec3(*AHEAD), Vec3(1, 1, 1), material=material)).render(
            view=view
        )
        look = tc.Look("builtin:cube", material=material)
        cube = renderer.build(*lighting).render(batch([AHEAD], look=look), view=view)
        assert changed(box, cube, by=2).sum() < 5
        assert all(changed(box, other).sum() > 300 for other in seen)
        seen.append(box)


def test_a_nearly_matt_material_looks_as_a_matt_one_does(renderer):
    looks = (tc.Look("builtin:sphere", material=tc.Material("teal", roughness=r)) for r in (1, 0.998))
    assert not changed(*(renderer.render(batch([AHEAD], look=look, scale=3)) for look in looks), by=2).any()


def test_a_picture_is_upright_on_each_side_of_a_cube_and_tiled_on_a_mover(renderer, tmp_path):
    save_picture(tmp_path / "a.png", CORNERS)
    look = tc.Look("builtin:cube", material=tc.Material(albedo="a.png", texels_per_metre=2))
    for yaw in np.arange(4) * pi / 2:
        assert corners_of(renderer.render(batch([AHEAD], look=look, yaws=yaw))) == lit_in(CORNERS)
    mover = renderer.render(batch([AHEAD], look=look, fit="box", scale=(4, 2, 1)))
    box = renderer.build(tc.Box(Vec3(*AHEAD), Vec3(4, 2, 1), material=look.material)).render()
    assert changed(mover, box).sum() < 150 and red(box).sum() > 1000


def test_a_material_takes_the_coordinates_of_a_model_that_has_no_picture_of_its_own(renderer, tmp_path):
    save_picture(tmp_path / "a.png", CORNERS)
    write(tmp_path / "bare.gltf", square() | {"materials": [{}]})
    look = tc.Look("bare.gltf", material=tc.Material(albedo="a.png"))
    assert corners_of(renderer.render(batch([AHEAD], look=look))) == lit_in(CORNERS)


@pytest.mark.parametrize("repeatable", [False, True])
def test_a_rotation_and_a_stretch_are_drawn_for_every_fit(_opengl_3_3, repeatable):
    with OffscreenRenderer((SIDE, SIDE), repeatable=repeatable) as renderer:

        def drawn(look=RED, **options):
            shown = batch_with([AHEAD], look=look, rotations=QUARTER, scale=(0.5, 2, 0.01), **options)
            return box_of(red(renderer.render(shown)))

        assert drawn() == pytest.approx((-1, -0.25, 1, 0.25), abs=0.04)
        assert drawn(fit="feet") == pytest.approx((-2, -0.25, 0, 0.25), abs=0.04)
        robot = tc.Look("builtin:robot", material=tc.Material("black", emissive="#ff0000"))
        assert drawn(robot, fit="box") == pytest.approx((-1, -0.25, 1, 0.25), abs=0.05)


def test_a_look_spins_about_its_entitys_own_vertical(renderer):
    look = tc.Look("builtin:cube", color="#ff0000", spin=pi / 2)
    renderer.draw(frame(stamp(4), batch_with([AHEAD], look=look, rotations=QUARTER, scale=(0.01, 2, 0.5))))
    assert box_of(red(renderer.picture())) == pytest.approx((-1, -0.25, 1, 0.25), abs=0.04)


def test_a_stretched_and_turned_ball_is_lit_by_its_true_normals(renderer):
    look = tc.Look("builtin:sphere", material=tc.Material())
    renderer.build(tc.Sun(Vec3(0, 0, 1)), tc.Sky(ambient=0, fog=0))
    lens = batch_with([AHEAD], look=look, rotations=tuple(Quat.euler(pitch=pi / 2)), scale=(3, 0.1, 3))
    assert np.ptp(renderer.render(lens)[30:98, 64, 0]) < 4


def test_a_turned_beam_that_reaches_into_view_is_not_culled(renderer):
    beam = batch_with([(20, 0, 4)], look=RED, rotations=QUARTER, scale=(0.5, 42, 0.5))
    assert red(renderer.render(beam))[64, 64]


@pytest.mark.parametrize("static", [False, True])
def test_the_cached_shadow_follows_a_change_of_rotation_or_stretch_alone(renderer, static):
    def shadow(rotation, length):
        beam = batch_with([AHEAD], look=RED, rotations=rotation, scale=(0.3, length, 0.1), static=static)
        low_x, low_y, high_x, high_y = box_of(changed(renderer.render(beam), wall, 30)[:, :40], depth=6.5)
        return high_x - low_x, high_y - low_y

    wall = renderer.build(WALL, SIDELONG).render()
    tilt, mirrored_tilt = (0, 0, 0.6, 0.8), (0, 0, -0.6, 0.8)
    assert shadow(UNTURNED, 2) == pytest.approx((0.4, 2), abs=0.15)
    assert shadow(UNTURNED, 1) == pytest.approx((0.4, 1), abs=0.15)
    assert shadow(QUARTER, 1) == pytest.approx((1.1, 0.3), abs=0.15)
    shadow(tilt, 1)
    before = renderer.picture()
    shadow(mirrored_tilt, 1)
    assert changed(before, renderer.picture(), 30)[:, :40].sum() > 50


def test_rotations_and_stretches_are_interpolated_and_a_mirrored_sprite_flips_at_once():
    old = batch_with([AHEAD], rotations=UNTURNED, scale=(1, 1, 1))
    new = batch_with([AHEAD], rotations=QUARTER, scale=(-1, 5, 1), variant=7)
    columns = blended_columns([old], new, 0.25)
    assert columns.rotations[0] == pytest.approx(tuple(Quat.axis_angle(Vec3(0, 0, 1), pi / 8)), abs=1e-5)
    assert columns.scales[0] == pytest.approx((-1, 2, 1))


def test_a_translucent_model_is_one_surface_however_its_opacity_is_given(renderer):
    def robot(color="white", material=None, **options):
        look = tc.Look("builtin:robot", color, shadow=False, material=material or tc.Material())
        return renderer.render(batch_with([(0, -1, 3)], look=look, yaws=1.2, **options))

    wall, solid = renderer.build(WALL, CLEAR).render(), robot()
    expected = 0.6 * wall + 0.4 * solid
    assert changed(solid, wall).sum() > 500
    for ghost in (
        robot(opacities=0.4),
        robot(tints=0x66FFFFFF),
        robot("#ffffff66"),
        robot(material=tc.Material("#ffffff66")),
        robot("#ffffffcc", opacities=0.5),
    ):
        assert changed(ghost, expected, by=2).sum() < 8
    assert (robot(tints=0x00FFFFFF) == solid).all()  # as a game may have written it to the column


def test_what_is_half_clear_casts_no_shadow_and_what_is_quite_clear_is_not_drawn(renderer):
    wall = renderer.build(WALL, SIDELONG).render()
    shadows = [
        changed(renderer.render(batch_with([AHEAD], look=RED, opacities=opacity)), wall)[:, :35].any()
        for opacity in (1, 0.6, 0.5)
    ]
    assert shadows == [True, True, False]
    for nothing in {"opacities": 0}, {"tints": 0x01FF0000}, {"opacities": np.nan}:
        assert (renderer.render(batch_with([AHEAD], **nothing)) == wall).all()
        assert renderer.report["translucent"].draws == 0


def test_translucent_models_and_particles_are_drawn_from_back_to_front(renderer):
    def layers(*depths):
        """Three cubes of two models that glow in red, green and blue."""
        looks = [tc.Look(f"builtin:{model}", shadow=False) for model in ("cube", "sphere", "cube")]
        return [
            batch_with(
                [(0, 0, z)], look=look, opacities=0.5, emissives=0xFF000000 | 255 << shift, kind=str(z)
            )
            for z, look, shift in zip(depths, looks, (16, 8, 0), strict=True)
        ]

    renderer.build(tc.Sky(fog=0, zenith="#000000", horizon="#000000", ground="#000000"))
    assert renderer.render(*layers(3, 5, 7))[64, 64] == pytest.approx((128, 64, 32), abs=2)
    assert renderer.render(*layers(7, 3, 5))[64, 64] == pytest.approx((32, 128, 64), abs=2)
    puff = tc.Effect(emitter=tc.SphereEmitter(0), size=2, lifetime=99, color="#00ff00")
    held = [HeldEffect(1, Burst(puff, Vec3(0, 0, 5), Vec3(0, 1, 0), 1), 10)]
    near, _, far = layers(3, 5, 7)
    assert renderer.render(near, far, held=held)[64, 64] == pytest.approx((128, 128, 0), abs=2)


def test_thousands_of_translucent_models_take_a_bounded_number_of_draws(renderer):
    places = np.random.default_rng(1).uniform((-9, -9, 60), (9, 9, 90), (3000, 3))
    renderer.render(batch_with(places, opacities=0.3))
    assert renderer.report["translucent"].draws == 1024
    assert renderer.report["translucent"].triangles == 2 * 12 * 3000


def test_panes_of_glass_are_sorted_and_let_the_sun_through(renderer):
    def pane(z, color):
        return tc.Box(Vec3(0, 0, z), Vec3(1, 1, 0.1), color=color)

    def picture(*panes):
        return renderer.build(WALL, SIDELONG, CLEAR, *panes).render()

    wall, reds, blues = picture(), picture(pane(4, "#ff0000")), picture(pane(4, "#0000ff"))
    assert changed(reds, wall)[:, :35].any() and (picture(pane(4, "#ff000000")) == wall).all()
    panes = pane(4, "#ff000080"), pane(4.3, "#0000ff66"), pane(4.6, "#ff000080")
    expected = 0.5 * reds + 0.5 * (0.4 * blues + 0.6 * (0.5 * reds + 0.5 * wall))
    for glass in picture(*panes), picture(*reversed(panes)):
        assert glass[60, 60] == pytest.approx(expected[60, 60], abs=3)
        assert not changed(glass, wall)[:, :35].any()


def test_the_alpha_of_an_effects_colours_multiplies_its_opacity():
    table = StyleTable()
    table.row_of(tc.Effect(color="#ff000080", opacity=0.5), 0)
    table.row_of(tc.Effect(affectors=[tc.ColorGradient(["#ffffff00", "white"]), tc.Fade(0, 0)]), 0)
    assert table.curves[0, 0, 0] == pytest.approx((1, 0, 0, 0.25), abs=0.01)
    assert table.curves[1, 0, [0, 21, 63], 3] == pytest.approx((0, 1 / 3, 1), abs=0.01)


@pytest.mark.parametrize("exposure", [0.02, 1])
def test_white_flashes_any_model_white_and_a_dim_colour_only_adds(renderer, exposure):
    def robot(emissive):
        look = tc.Look("builtin:robot", color="blue")
        return renderer.render(batch_with([(0, -1, 3)], look=look, emissives=emissive))

    sky = renderer.build(tc.Sky(fog=0, exposure=exposure)).render()
    plain = robot(0)
    body = changed(plain, sky)
    assert body.sum() > 500 and (robot(0xFFFFFFFF)[body] == 255).all()
    for dim in 0xFF400000, 0x40FF0000:
        added = (robot(dim) - plain)[body]
        assert np.median(added[:, 0]) > 40 and added.max() <= 65 and not added[:, 1:].any()


def looking(right, up, *, orthographic=False):
    """Return what changes a camera so that it looks at AHEAD from 4 m away, with these axes."""
    right, up = np.array(right, float), np.array(up, float)
    forward = np.cross(up, right)
    eye = AHEAD - forward * (2000 if orthographic else 4)

    def turned(camera):
        matrix = np.zeros((4, 4))
        matrix[:3, :3] = right * 2 * FOCAL / SIDE, up * 2 * FOCAL / SIDE, forward / 20
        matrix[:3, 3] = -matrix[:3, :3] @ AHEAD
        matrix[3] = (0, 0, 0, 4) if orthographic else (*forward, -forward @ eye)
        return replace(camera, eye=eye, right=right, up=up, view_projection=matrix)

    return turned


def test_a_sprite_stands_a_metre_high_with_its_pictures_shape_and_crisp_pixels(renderer, tmp_path):
    save_picture(tmp_path / "wide.PNG", [[(255, 0, 0), (255, 0, 0), (0, 0, 255)]])
    look = tc.Look("wide.PNG", scale=0.5)
    picture = renderer.build(CLEAR).render(batch([AHEAD], look=look, yaws=1))
    assert box_of(red(picture)) == pytest.approx((-0.25, 0, 0.75, 0.5), abs=0.04)
    assert len(np.unique(picture[58, 44:84], axis=0)) == 2
    mirrored = renderer.render(batch_with([AHEAD], look=look, rotations=UNTURNED, scale=(-1, 1, 1)))
    assert box_of(red(mirrored)) == pytest.approx((-0.75, 0, 0.25, 0.5), abs=0.04)


@pytest.mark.parametrize("orthographic", [False, True])
def test_each_facing_turns_a_sprite_as_it_says(renderer, in_context, tmp_path, orthographic):
    def seen(facing, right, up):
        in_context["camera"] = looking(right, up, orthographic=orthographic)
        mask = red(renderer.render(batch([AHEAD], look=tc.Look("a.png", facing=facing))))
        return box_of(mask) if mask.any() else None

    save_picture(tmp_path / "a.png", [[(255, 0, 0)]])
    standing = pytest.approx((-0.5, 0, 0.5, 1), abs=0.04)
    from_the_side, rolled, from_above = (
        ((0, 0, 1), (0, 1, 0)),
        ((0, 1, 0), (1, 0, 0)),
        ((-1, 0, 0), (0, 0, 1)),
    )
    assert [seen(None, *axes) for axes in (from_the_side, rolled, from_above)] == [standing] * 3
    assert seen("upright", *from_the_side) == standing
    assert seen("upright", *rolled) == pytest.approx((-1, -0.5, 0, 0.5), abs=0.04)
    assert seen("upright", *from_above) is None and seen("fixed", *from_the_side) is None
    assert seen("fixed", (-1, 0, 0), (0, 1, 0)) == standing


def test_a_sprite_has_holes_and_soft_parts_and_is_lit_alike_from_every_side(renderer, tmp_path):
    save_picture(tmp_path / "a.png", [[(255, 0, 0, 255), (255, 0, 0, 102), (0, 0, 0, 0)]])
    sprite = batch([(0, -0.5, 4)], look=tc.Look("a.png"))
    wall = renderer.build(WALL, CLEAR, tc.Sun(Vec3(1, -1, 0.1))).render()
    solid, soft, hole = renderer.render(sprite)[64, [35, 64, 93]]
    assert solid[0] > 200 and (hole == wall[64, 93]).all()
    assert soft == pytest.approx(0.4 * solid + 0.6 * wall[64, 64], abs=2)
    for yaw in 1, 2, -1.5:
        turned = renderer.render(sprite, view=camera(Vec3(*AHEAD), distance=4, yaw=yaw, pitch=-0.1))
        assert (turned[58:70, 30:42] == solid).all()


def test_a_sprites_shadow_has_its_holes_and_does_not_depend_on_the_camera(renderer, in_context, tmp_path):
    def shadow(right):
        in_context["camera"] = lambda camera: replace(camera, right=np.array(right, float))
        return changed(renderer.render(batch([(0, -0.5, 4)], look=tc.Look("a.png"))), wall, 20)[:, :40]

    save_picture(tmp_path / "a.png", [[(255, 0, 0, 255)] * 8] * 4 + [[(0, 0, 0, 0)] * 8] * 12)
    wall = renderer.build(WALL, SIDELONG).render()
    _, low_y, _, high_y = box_of(shadow((-1, 0, 0)), depth=6.5)
    assert (low_y, high_y) == pytest.approx((0.25, 0.5), abs=0.1)
    assert (shadow((-1, 0, 0))[:, :25] == shadow((-0.8, 0, 0.6))[:, :25]).all()


def test_missing_pictures_are_reported_once_and_watched(renderer, tmp_path):
    def draw():
        files = FileSetWatch.begin()
        for _ in range(2):
            renderer.render(*(batch([AHEAD], look=look, kind=look.model) for look in looks))
        return files

    looks = tc.Look("tree.png"), tc.Look("builtin:cube", material=tc.Material(albedo="crate.png"))
    files = copy_context().run(draw)
    assert ["tree.png" in each for each in renderer.warnings] == [True, False]
    assert "crate.png" in renderer.warnings[1]
    for now, name in (1, "tree.png"), (3, "crate.png"):
        save_picture(tmp_path / name, CORNERS)
        assert [files.changed(now), files.changed(now + 1)] == [False, True]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"model": "a.glb", "facing": "upright"}, "only a picture"),
        ({"model": "a.png", "facing": "up"}, "upright"),
        ({"model": "a.png", "material": tc.Material(albedo="b.png")}, "can have no albedo"),
    ],
)
def test_a_look_refuses_what_its_model_cannot_have(arguments, words):
    with pytest.raises(ValueError, match=words):
        tc.Look(**arguments)


def test_a_batch_with_a_pane_shows_only_there(renderer):
    things = batch_with([AHEAD], look=RED, fields={"pane": 1}), batch([(1.5, 0, 4)], look=BLUE, kind="All")
    first, second = np.split(renderer.render(*things, other_panes=[Pane(camera(), [])]), 2)
    assert not red(first).any() and red(second).any() and blue(first).any() and blue(second).any()


def test_particles_move_on_only_in_the_first_view_and_show_in_all(renderer, in_context):
    flame = tc.Effect(size=1, lifetime=9, color="#ff0000", glow=1)
    held = [HeldEffect(1, Burst(flame, Vec3(*AHEAD), Vec3(0, 1, 0), 1), 50)]
    first = renderer.build(WALL).render(held=held)
    in_context.update(view=1)
    assert (renderer.render(held=held) == first).all() and red(first).any()
    assert renderer.pipeline.particles.pool.live == 5
