"""Cameras, insets, props, lines and the split screen, from a game's `view` to the pixels."""

from math import pi, tan

import numpy as np
import pytest
from pytest import approx

import tercet as tc
from protocol.values.sounds import right_of
from render_proc.pipeline.panes import pane_rects
from tercet import Quat, Vec3
from tests.render_proc.offscreen import extent, red
from tests.render_proc.session import Session, blue, middle

RED, BLUE = tc.Look("builtin:cube", color="#ff0000"), tc.Look("builtin:cube", color="#0000ff")
ABOVE = Vec3(0, 20, 0)


class Crate(tc.Entity):
    look = RED


class Walker(tc.Character):
    look = tc.Look("builtin:cube", color="#ff0000", scale=2)
    seat: int = 0


def showing(renderer, camera, *parts, hud=(), props=(), **options):
    return Session(renderer, lambda w, seat: tc.View(camera, hud, props=props), *parts, **options)


def test_an_orthographic_camera_shows_far_things_as_large_as_near_ones(renderer):
    crates = [tc.place(Crate, pos=Vec3(x, 5, z), scale=2) for x, z in ((3, 5), (-3, 25))]
    picture = showing(renderer, tc.Orthographic(Vec3(0, 5, 0), height=9), *crates).draw()
    assert extent(red(picture[:, :80])) == (35, 55, 40, 60)  # ten pixels to a metre, and +X is to the left
    assert extent(red(picture[:, 80:])) == (35, 55, 20, 40)


def test_a_camera_has_its_field_of_view_and_rolls(renderer):
    crate = tc.place(Crate, pos=Vec3(0, 7, 10), scale=0.5)
    rise = 45 * 0.2 / tan(0.4)
    for options, place in [
        ({}, (80, 45 - rise)),
        ({"rotation": Quat.euler(roll=pi / 2)}, (80 - rise, 45)),
        ({"look_at": Vec3(0, 5, 9), "up": Vec3(1, 0, 0)}, (80 + rise, 45)),
    ]:
        picture = showing(renderer, tc.Camera(Vec3(0, 5, 0), fov=0.8, **options), crate).draw()
        assert middle(red(picture)) == approx(place, abs=0.8)


@pytest.mark.parametrize("kind", [tc.Camera, tc.Orthographic])
def test_shadows_and_lights_follow_a_camera_far_from_the_origin(renderer, kind):
    far = Vec3(900, 0, 900)
    floor, post = (
        tc.Box(far, Vec3(60, 0.1, 60), color="white"),
        tc.Box(far + Vec3(0, 2, 0), Vec3(0.6, 4, 0.6)),
    )
    lamp = tc.Light(far + Vec3(12, 1, 6), "#ff0000", intensity=60, range=2)
    session = showing(renderer, kind(far + ABOVE, far), floor, post, lamp, tc.Sun(Vec3(-1, -1, 0)))
    picture = session.draw()
    shaded, lit = picture[45, 90].sum(), picture[45, 70].sum()  # 2 m to either side
    assert shaded < 0.8 * lit and picture[38, 90].sum() > 0.95 * lit
    glow = picture[..., 0] - picture[..., 2] > 40
    assert middle(glow) == approx((80 - 12 * 4.45, 45 - 6 * 4.45), abs=2)


def test_a_smoothed_camera_trails_by_its_time_and_another_is_blended_between_ticks(renderer):
    def view(w, seat):
        moved = float(w.tick > 0)
        return tc.View(tc.Camera(Vec3(6 * moved, 2, 0), rotation=Quat.euler(roll=moved), smooth=smooth))

    smooth = 0.5
    session = Session(renderer, view)
    for _ in range(30):
        session.step()
        camera = session.present().camera
    assert (camera.pivot.x / 6, Quat(*camera.rotation).roll) == approx((1 - np.exp(-1),) * 2)
    smooth = 0
    session = Session(renderer, view)
    session.step()
    session.draw(now=1.5 / 60)
    ((_, shown),) = renderer.scene.panes
    assert (*shown.eye, *shown.up) == approx((3, 2, 0, *Quat.euler(roll=0.5).up))


def test_a_chase_trails_the_heading_the_short_way_round_and_ignores_the_mouse(renderer):
    session = Session(
        renderer,
        lambda w, seat: tc.View(tc.Chase(w.all(Crate)[0])),
        tc.place(Crate, pos=Vec3(0, 1, 0), yaw=0.2),
    )
    assert session.frame.camera.yaw == approx(0.2)
    session.w.all(Crate)[0].yaw = -0.4
    for _ in range(15):
        session.router.move_mouse(40, 0)
        session.step()
        camera = session.present().camera
    assert camera.yaw - 2 * pi == approx(-0.4 + 0.6 * np.exp(-1)) and camera.order.fixed_yaw == camera.yaw


@pytest.mark.parametrize("rig", [tc.Follow, tc.Orbit, tc.Chase])
def test_a_rig_that_does_not_collide_stays_behind_a_wall(renderer, rig):
    parts = tc.place(Crate, pos=Vec3(0, 1, 0)), tc.Box(Vec3(0, 5, -3), Vec3(20, 10, 1))
    distances = [
        Session(
            renderer, lambda w, _, c=collide: tc.View(rig(w.all(Crate)[0], collide=c)), *parts
        ).frame.camera.distance
        for collide in (True, False)
    ]
    assert distances[0] < 3 and distances[1] == 6


def test_sound_and_sticks_take_the_pictures_right_hand_side(renderer):
    class Pad(tc.Input):
        move: tc.Vec2 = tc.stick("wasd", relative_to="camera")

    session = showing(
        renderer, tc.Orthographic(ABOVE + Vec3(3, 0, 0), Vec3(3, 0, 0), up=Vec3(1, 0, 0)), input=Pad
    )
    listener = session.soundscape.listener
    assert (*listener.at, *right_of(listener)) == approx((3, 0, 0, 0, 0, 1))
    session.router.press("w")
    assert session.step().move == approx((1, 0))
    cockpit = showing(renderer, tc.Camera(ABOVE, rotation=Quat.euler(roll=pi))).soundscape.listener
    assert (*cockpit.at, *right_of(cockpit)) == approx((*ABOVE, 1, 0, 0))


def test_a_first_person_looks_from_the_eyes_and_is_seen_only_in_the_inset(renderer):
    def view(w, seat):
        minimap = tc.Inset(
            tc.Orthographic(Vec3(0, 20, -2), Vec3(0, 0, -2), height=10), "top_right", size=(320, 320)
        )
        return tc.View(tc.FirstPerson(w.all(Walker)[0]), [minimap])

    session = Session(renderer, view, tc.place(Walker))
    picture = session.draw()
    assert session.frame.camera.pivot == session.w.all(Walker)[0].eyes
    assert extent(red(picture)) == approx((10, 18, 134, 142), abs=1.5)  # 2 m above the inset's middle


def test_a_mirrored_inset_swaps_left_and_right(renderer):
    def offset_of_walker(mirrored):
        camera = tc.Orthographic(Vec3(3, 20, 0), Vec3(3, 0, 0), height=10)
        inset = tc.Inset(camera, "center", size=(320, 320), mirrored=mirrored)
        session = Session(
            renderer, lambda w, _: tc.View(tc.FirstPerson(w.all(Walker)[0]), [inset]), tc.place(Walker)
        )
        return sum(extent(red(session.draw()))[2:]) / 2 - 80

    assert (offset_of_walker(False), offset_of_walker(True)) == approx((12, -12), abs=1.5)


def test_props_and_lines_are_drawn_and_change_no_digest(renderer):
    props = [
        tc.Prop(BLUE, Vec3(4, 1, 0), scale=Vec3(1, 1, 3), rotation=Quat.euler(yaw=pi / 2)),
        tc.Line([Vec3(-2, 0, -3), Vec3(-2, 0, 3), Vec3(-6, 0, 3)], "#ff0000", width=32),
    ]
    roof = tc.Box(Vec3(-2, 3, 0), Vec3(2, 1, 2))
    session, bare = (
        showing(renderer, tc.Orthographic(ABOVE, Vec3(), height=9), roof, props=each) for each in (props, [])
    )
    picture = session.draw()
    assert extent(blue(picture)) == (40, 50, 25, 55)
    assert extent(red(picture)) == approx((13, 77, 98, 142), abs=1)  # four pixels wide
    assert not red(picture)[36:54].any()  # under the roof
    assert session.run.outcome().digest == bare.run.outcome().digest


def test_a_line_that_passes_behind_the_camera_is_cut_there(renderer):
    beam = tc.Line([Vec3(-1, 1, -50), Vec3(-1, 1, 50)], "#ff0000", width=24)
    top, bottom, left, right = extent(red(showing(renderer, tc.Camera(Vec3(0, 2, 0)), props=[beam]).draw()))
    assert (top, bottom, left, right) == approx((45, 90, 80, 127), abs=2)


def test_a_prop_glides_a_short_way_and_jumps_a_long_one(renderer):
    def view(w, seat):
        props = [tc.Prop(RED, Vec3(0.6 * w.tick, 1, 2)), tc.Prop(BLUE, Vec3(4 * w.tick, 1, -2))]
        return tc.View(tc.Orthographic(ABOVE, Vec3(), height=9), props=props)

    session = Session(renderer, view)
    session.step()
    picture = session.draw(now=1.5 / 60)
    assert (middle(red(picture))[0], middle(blue(picture))[0]) == approx((77, 40), abs=0.6)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_each_player_of_a_split_screen_has_a_view_a_pad_and_ears(renderer, players):
    class Pad(tc.Input):
        jump: tc.Button = tc.button("pad_south")

    def view(w, seat):
        at = Vec3(10 * seat, 0, 0)
        props = [tc.Prop(RED, Vec3(10 * each, 1, 0), scale=1 + seat) for each in range(4)]
        hud = [tc.Rectangle((80, 80), "bottom_left", "#0000ff")] * w.input(Pad, seat).jump.held
        return tc.View(tc.Orthographic(at + ABOVE, at, height=5), hud, props=props[seat : seat + 2])

    session = Session(renderer, view, size=(200, 200), players=players, input=Pad)
    session.router.press("pad_south", players - 1)
    session.step()
    picture = session.draw()
    rects = pane_rects((200, 200), players)
    assert sum(rect.width * rect.height for rect in rects) > 0.97 * 200 * 200
    for seat, (left, top, width, height) in enumerate(rects):
        pane = picture[top : top + height, left : left + width]
        assert red(pane).sum() == approx(((1 + seat) * height / 5) ** 2, rel=0.1)
        assert blue(pane).any() == (seat == players - 1)
    listeners = session.soundscape.listener, *session.soundscape.other_listeners
    assert [listener.at.x for listener in listeners] == approx([10 * seat for seat in range(players)])


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: tc.Camera(ABOVE, rotation=Quat(0, 0, 0, 0)), "Camera.rotation: .* is no rotation"),
        (lambda: tc.Camera(ABOVE, Vec3(), rotation=Quat()), "not both"),
        (lambda: tc.Camera(ABOVE, fov=60), "For 60 degrees"),
        (lambda: tc.Orthographic(ABOVE, height=0), "Orthographic.height"),
        (lambda: tc.Chase(Vec3()), "Chase.target: expected Entity"),
        (lambda: tc.Inset(Vec3()), "Inset.camera: expected a camera"),
        (lambda: tc.View(hud=[tc.Inset(tc.Camera(ABOVE))] * 5), "5 insets; the limit is 4"),
        (lambda: tc.View(hud=[tc.TextField()] * 2), "show one at a time"),
        (lambda: tc.View(props=tc.Prop(RED)), r"write \[tc.Prop"),
        (lambda: tc.Prop("tower.glb"), "Prop.look: expected Look"),
        (lambda: tc.Line([Vec3(), Vec3(float("nan"), 0, 0)]), r"Line.points\[1\]"),
        (lambda: tc.Line(Vec3()), "expected a list of Vec3"),
        (
            lambda: tc.Placed(tc.Label("a", Vec3()), (1, 1)),
            "Placed.widget: expected a widget that has an anchor",
        ),
        (lambda: tc.Placed(tc.Bar(1), "top"), "Placed.at"),
    ],
)
def test_a_mistake_in_a_view_is_named(make, said):
    with pytest.raises((TypeError, ValueError), match=said):
        make()
