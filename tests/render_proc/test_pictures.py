import numpy as np
import pytest
from msgspec.structs import replace

import tercet as tc
from protocol.assets import BUILTIN_MODELS
from protocol.messages import Burst, VisualCue
from render_proc import builtin_models, lettering
from render_proc.context import open_window
from tercet import Vec3
from tests.protocol.gltf_files import square, write
from tests.protocol.snapshots import batch, frame, manifest, stamp

SIDE = 128
AHEAD = (0, 0, 4)  # the camera is at the origin, and looks along +Z


@pytest.fixture(scope="module")
def _window():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MESA_GL_VERSION_OVERRIDE", "3.3")
        window = open_window((SIDE, SIDE), headless=True)
    yield
    window.close()


@pytest.fixture
def studio(_window, tmp_path):
    from pyglet import gl

    from render_proc.gl import read_pixels
    from render_proc.scene import Scene

    class Studio:
        def __init__(self):
            self.warnings = []
            self.scene = Scene(self.warnings.append)

        def shoot(self, *batches, parts=(), **options):
            self.scene.load(replace(manifest(folder=tmp_path), scenery=tc.Level(*parts)._baked.scenery))
            self.scene.add(frame(stamp(), *batches, **options))
            self.scene.draw(np.inf, 0.1, (0.0, 0.0), (SIDE, SIDE))
            assert gl.glGetError() == gl.GL_NO_ERROR
            return read_pixels(SIDE, SIDE).astype(int)

    return Studio()


def red(picture):
    return picture[..., 0] > 1.8 * picture[..., 1:].max(axis=-1)


def extent(mask):
    """Top, bottom, left and right."""
    rows, columns = np.nonzero(mask)
    return rows.min(), rows.max() + 1, columns.min(), columns.max() + 1


def test_a_texture_is_upright_unmirrored_and_in_its_own_colours(studio, tmp_path):
    write(tmp_path / "square.gltf", square())
    picture = studio.shoot(batch([AHEAD], look=tc.Look("square.gltf")))
    corners = picture[[50, 50, 78, 78], [50, 78, 50, 78]]
    assert corners == pytest.approx(np.array([(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)]), abs=4)


def test_things_appear_where_they_are_and_nearer_ones_hide_them(studio):
    cube = batch([(-1, 1, 4)], look=tc.Look("builtin:cube", color="red"))
    _, bottom, left, _ = extent(red(studio.shoot(cube)))
    assert bottom < SIDE / 2 < left  # facing +Z, -X is to the right
    assert not red(studio.shoot(cube, parts=[tc.Box(Vec3(0, 0, 2), Vec3(9, 9, 0.1))])).any()


def test_a_character_stands_on_its_feet_and_a_mover_fills_its_box(studio):
    ball, robot = tc.Look("builtin:sphere", color="red"), tc.Look("builtin:robot", color="red")
    assert extent(red(studio.shoot(batch([AHEAD], look=ball, fit="feet"))))[1] == pytest.approx(
        SIDE / 2, abs=1
    )
    top, bottom, left, right = extent(
        red(studio.shoot(batch([AHEAD], look=robot, fit="box", scale=(3, 2, 0.1))))
    )
    assert ((top + bottom) / 2, right - left) == pytest.approx((SIDE / 2, 88), abs=4)


def test_the_sun_lights_the_side_that_faces_it(studio):
    wall = tc.Box(Vec3(*AHEAD), Vec3(2, 2, 1))
    lit, shaded = (studio.shoot(parts=[wall, tc.Sun(Vec3(0, 0, z))])[60, 60].sum() for z in (1, -1))
    assert lit > 1.3 * shaded > 200


def test_thirteen_thousand_cubes_take_one_draw_and_each_has_its_own_tint(studio):
    places = np.random.default_rng(1).uniform((-9, -9, 30), (9, 9, 60), (13_000, 3))
    picture = studio.shoot(batch(places, tints=np.where(places[:, 0] > 0, 0xFFFF0000, 0)))
    assert studio.scene.models.draws == 1
    assert red(picture)[:, : SIDE // 2].sum() > 1000 and not red(picture)[:, SIDE // 2 + 4 :].any()


def test_a_missing_model_is_reported_once_and_drawn_in_pink(studio):
    for _ in range(2):
        picture = studio.shoot(batch([AHEAD], look=tc.Look("gone.glb")))
    assert picture[64, 64] == pytest.approx((255, 0, 255), abs=30)
    assert len(studio.warnings) == 1 and "gone.glb: cannot read" in studio.warnings[0]


def test_a_burst_is_drawn_where_it_was_raised(studio):
    burst = Burst(tc.Effect(count=40, color=(1, 0, 0)), Vec3(1, 0, 4), Vec3(0, 1, 0), seed=1)
    top, bottom, left, right = extent(red(studio.shoot(cues=[VisualCue(1, 0.0, burst)])))
    assert ((top + bottom) / 2, (left + right) / 2) == pytest.approx((64, 35), abs=5)


@pytest.mark.parametrize("system_fonts", [lettering.SYSTEM_FONTS, ()])
def test_texts_stand_at_their_anchor_and_stack(studio, monkeypatch, system_fonts):
    monkeypatch.setattr(lettering, "SYSTEM_FONTS", system_fonts)
    lettering._font.cache_clear()
    text = tc.Text("Hi", "bottom_right", size=120, color="red")
    top, bottom, left, right = extent(
        red(studio.shoot(hud=[text, tc.Text(""), tc.Text("a\r\nb\x85\0\u2029")]))
    )
    assert top > 96 and bottom > 115 and left > 90 and right > 115
    assert extent(red(studio.shoot(hud=[text, text])))[0] < top - 20


@pytest.mark.parametrize("name", BUILTIN_MODELS)
def test_a_builtin_model_faces_outward(name):
    for part in builtin_models.MAKERS[name]().parts:
        mesh = part.mesh
        a, b, c = (mesh.positions[mesh.triangles] - mesh.positions.mean(axis=0)).transpose(1, 0, 2)
        facing = np.cross(b - a, c - a)
        assert (facing * a).sum() > 0 and (facing * mesh.normals[mesh.triangles].sum(axis=1)).sum(
            axis=1
        ).min() > -1e-9
