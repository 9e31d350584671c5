"""A game's own screens."""

import shutil

import numpy as np
import pytest
from PIL import Image

import tercet as tc
from render_proc.ui.hud.layout import Layout, Rect
from tercet import Vec3
from tests import needs
from tests.render_proc.offscreen import SIDE, extent, red


def rects(window, *widgets):
    return [quad.rect for quad in Layout(window, lambda content: (200, 100)).add(widgets).quads]


@pytest.mark.parametrize("scale", [1, 3])
def test_widgets_keep_to_their_corner_and_scale_with_the_window(scale):
    found = rects(
        (1280 * scale, 720 * scale),
        tc.Image("a.png", "bottom_right", 50),
        tc.Bar(0.25, "top_left", (200, 10), offset=(2, 4)),
    )
    wanted = [(1162, 652, 100, 50), (20, 22, 200, 10), (20, 22, 50, 10)]
    assert found == [Rect(*(scale * length for length in rect)) for rect in wanted]


def test_lines_break_sooner_than_their_width_in_a_window_that_is_narrower():
    note = tc.Panel([tc.Text("A long error", width=1100)])
    for width in 1280, 960, 720:
        backdrop, words = Layout((width, 720), lambda content: (content.width, 30)).add([note]).quads
        assert backdrop.rect.left >= 0 and words.rect.width > min(1099, 0.85 * width)


def test_a_panel_wraps_its_parts_in_a_row_or_a_column():
    icon = tc.Image("a.png", size=20)
    row = tc.Panel([icon, icon], row=True, padding=5, gap=10)
    assert rects((1280, 720), tc.Panel([row, icon], "top_left", padding=2, gap=0)) == [
        (18, 18, 104, 54),
        (20, 20, 100, 30),
        (25, 25, 40, 20),
        (75, 25, 40, 20),
        (20, 50, 40, 20),
    ]


def test_an_image_is_upright_and_what_is_clear_in_it_shows_the_picture(renderer, tmp_path):
    pixels = np.zeros((64, 64, 4), np.uint8)
    pixels[:32] = 255, 0, 0, 255
    Image.fromarray(pixels).save(tmp_path / "flag.png")
    bare, shown = renderer.render(), renderer.render(hud=[tc.Image("flag.png", "center", 360)])
    assert extent(red(shown)) == pytest.approx((32, 64, 32, 96), abs=1)
    assert (shown[68:] == bare[68:]).all() and renderer.warnings == []


def test_a_text_is_in_the_games_font_and_a_damaged_one_is_told_of_once(renderer, tmp_path):
    shutil.copy(needs.font("DejaVuSansMono.ttf"), tmp_path / "mono.ttf")
    (tmp_path / "bad.ttf").write_bytes(b"no font")

    def width(text, font):
        *_, left, right = extent(red(renderer.render(hud=[tc.Text(text, size=110, color="red", font=font)])))
        return right - left

    assert width("iiiiiiii", "mono.ttf") > 1.5 * width("iiiiiiii", None)
    assert [width(text, "bad.ttf") for text in ("ii", "iii")] == [width("ii", None), width("iii", None)]
    (warning,) = renderer.warnings
    assert "bad.ttf: is not a TrueType or OpenType font" in warning


def test_a_label_stands_over_its_place_unless_that_is_behind_or_far(renderer):
    def seen(at, **options):
        return red(renderer.render(hud=[tc.Label("HH", at, 80, "red", **options)]))

    _, bottom, left, right = extent(seen(Vec3(1, 0, 4)))
    assert (left + right) / 2 == pytest.approx(SIDE / 2 * (1 - 0.25 / np.tan(0.5)), abs=2)
    assert SIDE / 2 - 8 < bottom <= SIDE / 2
    assert not seen(Vec3(0, 0, -4)).any() and not seen(Vec3(0, 0, 4), reach=3.9).any()


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: tc.Choice("Buy", 0), "Choice.value"),
        (lambda: tc.Bar(float("nan")), "Bar.share"),
        (lambda: tc.Panel(["text"]), "Panel.parts"),
        (lambda: tc.Text("a", "middle"), "Text.anchor"),
        (lambda: tc.View(hud=[tc.Panel([tc.Bar(1)] * 1024)]), "more than 1,024 widgets"),
    ],
)
def test_a_wrong_widget_names_its_field(make, said):
    with pytest.raises((TypeError, ValueError), match=said):
        make()
