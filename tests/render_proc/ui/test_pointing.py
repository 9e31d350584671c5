"""The pointer, the wheel, triggers, placed widgets and text fields, from a device to a tick's input."""

from math import pi

import pytest
from pytest import approx

import tercet as tc
from protocol.ipc.messages.intent import Choose, Say
from render_proc.input.intents import Intents
from render_proc.pipeline.panes import Rect
from render_proc.ui.player_input import PlayerInput, ShownPane
from sim_proc.drivers.input_sampler import InputSampler
from tercet import Quat, Vec3
from tests.render_proc.offscreen import extent, red
from tests.render_proc.session import Session, blue, middle

RED = "#ff0000"
TOP_DOWN = tc.Orthographic(Vec3(0, 20, 0), Vec3(), height=9)  # ten pixels to a metre


class Pad(tc.Input):
    cursor: tc.Pointer = tc.pointer()
    fire: tc.Button = tc.button("mouse_left", "pad_south")
    zoom: float = tc.axis("wheel")
    next_gun: tc.Button = tc.button("wheel_up")
    gas: float = tc.axis(("s", "w"), ("left_trigger", "right_trigger"))
    picked: int = tc.choice()


class Crate(tc.Entity):
    look = tc.Look("builtin:cube", color="#0000ff", scale=2)


def pointing(renderer, *hud, camera=TOP_DOWN, parts=(), pad=Pad):
    return Session(renderer, lambda w, seat: tc.View(camera, hud), *parts, input=pad)


@pytest.mark.parametrize(
    "camera",
    [
        tc.Camera(Vec3(3, 9, -8), Vec3(1, 0, 1), up=Vec3(0.3, 1, 0)),
        tc.Orthographic(Vec3(-9, 12, -10), rotation=Quat.euler(0.7, -0.8, 0.2), height=14),
        tc.Follow(Vec3(0, 1, 0), distance=12, pitch=-0.9),
    ],
)
def test_a_click_on_the_picture_of_a_spot_gives_that_spot(renderer, camera):
    spot = Vec3(-2, 0, 3)
    session = pointing(renderer, camera=camera, parts=[tc.Box(spot, Vec3(1, 0.002, 1), color=RED)])
    x, y = middle(red(session.draw()))
    session.click(x, y)
    pad = session.step()
    assert pad.fire.pressed and pad.cursor.screen == approx((x / 160, y / 90), abs=1e-4)
    assert pad.cursor.on_plane(y=0) == approx(spot, abs=0.08)


def test_each_click_keeps_its_own_place_however_soon_the_mouse_moves_on(renderer):
    session = pointing(renderer)
    session.click(70, 45)
    session.click(60, 45)
    session.router.move_pointer(50, 45)
    seen = [
        (pad.fire.pressed, round(pad.cursor.on_plane().x, 2)) for pad in (session.step() for _ in range(3))
    ]
    assert seen == [(True, 1), (True, 2), (False, 3)]


def test_a_click_on_a_widget_does_not_reach_the_world(renderer):
    session = pointing(
        renderer,
        tc.Placed(tc.Rectangle((160, 160)), (0, 0)),
        tc.Placed(tc.Rectangle((160, 160)), (200, 0), blocks=False),
        tc.Placed(tc.Rectangle((160, 160)), (400, 0), value=7),
        tc.Placed(tc.Choice("Buy", 3), (800, 80)),
        tc.Placed(tc.Choice("Sell", 4, enabled=False), (1100, 80)),
        tc.Placed(tc.Bar(1, size=(160, 160)), Vec3()),
        tc.Inset(TOP_DOWN, "bottom_right"),
    )
    for place, fires, picked in [
        ((10, 10), False, 0),
        ((35, 10), True, 0),
        ((60, 10), False, 7),
        ((100, 10), False, 3),
        ((137, 10), False, 0),
        ((80, 40), True, 0),
        ((150, 80), False, 0),
    ]:
        session.click(*place)
        pad = session.step()
        assert (pad.fire.pressed, pad.picked) == (fires, picked), place


def test_a_stick_moves_the_cursor_and_the_south_button_clicks_there(renderer):
    session = pointing(
        renderer, tc.Placed(tc.Rectangle((200, 200), "right"), (0, 0), origin="right", value=5)
    )
    session.router.advance(0.25, {"left_stick_up": 1.0})
    session.tap("pad_south")
    pad = session.step()
    assert pad.fire.pressed and pad.cursor.on_plane() == approx((0, 0, 9 * 1.1 / 4), abs=0.01)
    assert session.draw()[20, 80].min() == 255  # the cursor's dot
    session.router.advance(0.25, {"left_stick_down": 1.0})
    session.router.advance(0.7, {"left_stick_right": 1.0})
    session.tap("pad_south")
    pad = session.step()
    assert (pad.fire.pressed, pad.picked) == (False, 5)


def test_the_wheel_gives_each_notch_once_and_a_trigger_all_its_travel(renderer):
    session = pointing(renderer)
    for notches in 0.4, 0.4, 1.3:
        session.router.turn_wheel(notches)
    first, second, third = (session.step() for _ in range(3))
    assert (first.zoom, second.zoom) == approx((2.1, 0), abs=1 / 256)
    assert [pad.next_gun.pressed for pad in (first, second, third)] == [True, True, False]
    session.router.turn_wheel(-1)
    session.router.advance(0, {"right_trigger": 0.3})
    pad = session.step()
    assert (pad.zoom, pad.gas) == approx((-1, 0.3), abs=1 / 127)
    session.router.press("s")
    assert session.step().gas == approx(-0.7, abs=1 / 127)


def test_an_axis_and_the_wheel_can_be_rebound_in_the_menu(renderer):
    session = pointing(renderer)
    session.tap("escape", "up", "up", "enter", "down", "down", "enter", "enter")  # Settings, Controls, Keys
    session.tap("down", "down", "enter", "e")  # zoom more
    session.tap("down", "down", "down", "enter")  # gas more
    session.router.turn_wheel(1)
    session.router.close_menus()
    session.front_end.bind()
    session.step()
    session.router.press("e")
    session.router.turn_wheel(1)
    pad = session.step()
    assert (pad.zoom, pad.gas) == (0.125, 1)


def test_a_placed_widget_turns_and_shows_another_under_the_cursor(renderer):
    plank, lit = tc.Rectangle((480, 80), "center", RED), tc.Rectangle((480, 80), "center", "#0000ff")
    session = pointing(renderer, tc.Placed(plank, (320, 360), rotation=pi / 2, hover=lit, value=2))
    assert extent(red(session.draw())) == (15, 75, 35, 45)
    session.router.move_pointer(65, 45)  # where it would be if it were not turned
    assert not blue(session.draw()).any()
    session.click(40, 70)
    assert extent(blue(session.draw())) == (15, 75, 35, 45) and session.step().picked == 2


def test_a_widgets_colour_may_have_an_alpha(renderer):
    hud = (
        tc.Rectangle((400, 400), color="#000000"),
        tc.Placed(tc.Rectangle((400, 400), color=(1, 0, 0, 0.5)), (0, 0)),
    )
    assert pointing(renderer, *hud).draw()[20, 20] == approx((128, 0, 0), abs=1)


def test_a_widget_stands_above_its_entity_and_moves_with_it_between_ticks(renderer):
    def move(w):
        w.all(Crate)[0].pos += Vec3(-3, 0, 0)

    def view(w, seat):
        bar = tc.Placed(tc.Rectangle((80, 16), color=RED), w.all(Crate)[0])
        return tc.View(tc.Orthographic(Vec3(0, 5, -9), height=9), [bar])

    session = Session(renderer, view, tc.place(Crate, pos=Vec3(0, 5, 0)), systems=[move])
    session.step()
    picture = session.draw(now=1.5 / 60)
    assert extent(blue(picture)) == (35, 55, 85, 105)
    assert extent(red(picture)) == (32, 34, 90, 100)


def test_dragging_with_a_free_button_turns_the_view(renderer):
    session = pointing(renderer, camera=tc.Follow(Vec3(0, 2, 0)))
    session.router.move_pointer(100, 45)
    session.router.press("mouse_right")
    session.router.move_pointer(20, 45)
    session.step()
    assert session.present().camera.yaw == approx(0.2)


class Chat(tc.Input):
    jump: tc.Button = tc.button("space")
    close: tc.Button = tc.button("enter")
    zoom: float = tc.axis("wheel")
    picked: int = tc.choice()
    said: str = tc.typed_text(max_length=6)


def test_a_text_field_takes_the_keyboard_and_gives_its_line_for_one_tick(renderer):
    session = pointing(renderer, tc.TextField("Name"), pad=Chat)
    session.tap("space")
    session.router.type_text("aé\x08cx")
    session.tap("backspace", "left")
    session.router.type_text("bbbbbbb")
    assert session.step() == Chat()
    session.tap("enter")
    assert [session.step() for _ in range(2)] == [Chat(said="aébbbc"), Chat()]
    session.tap("enter")
    assert session.step().close.pressed
    session.tap("escape", "space")
    assert session.step().jump.pressed and not session.router.menus.is_open


def test_a_field_that_is_not_focused_waits_for_enter_and_lets_go_after_each_line(renderer):
    session = pointing(renderer, tc.TextField(focused=False), pad=Chat)
    session.router.press("space")
    session.router.type_text(" ")
    assert session.step().jump.held
    session.tap("enter")
    session.router.type_text("hi")
    assert not session.step().jump.held
    session.tap("enter", "space")
    pad = session.step()
    assert pad.said == "hi" and pad.jump.pressed


def test_a_successor_repeats_no_choice_line_or_notch_that_a_tick_has_had(renderer):
    session = pointing(renderer, tc.TextField(), tc.Choice("Buy", 3), pad=Chat)
    intents = session.router.players[0].intents

    def act(text):
        intents.command(Choose(len(text)))
        intents.command(Say(text))
        intents.turn_wheel(len(text))

    act("a")
    assert session.step() == Chat(said="a", picked=1, zoom=1)
    used = session.samplers[0].used_presses()  # and it dies before a frame has acknowledged them
    act("bb")
    session.samplers = [successor := InputSampler(session.run.rules.layout, incarnation=99)]
    successor.receive(session.router.intent())
    successor.forget_presses()
    successor.inherit_presses(used)
    assert [session.step() for _ in range(2)] == [Chat(said="bb", picked=2, zoom=2), Chat()]


@pytest.mark.parametrize(
    ("over", "picked"),
    [(tc.Rectangle((600, 400), "center"), 0), (tc.Text("Buy", "center"), 7)],
    ids=["a dialog", "a caption"],
)
def test_a_backdrop_shields_the_buttons_under_it(renderer, over, picked):
    session = pointing(renderer, tc.Placed(tc.Rectangle((200, 200)), (540, 260), value=7), over)
    session.click(80, 45)
    assert session.step().picked == picked


def test_a_click_in_the_pane_of_another_player_does_nothing():
    player = PlayerInput(Intents(1))
    player.has_pointer = True
    player.intents.controls = [("mouse_left",)]
    player.show(ShownPane(Rect(0, 0, 640, 720)))
    for x in (1000, 600):
        player.move_cursor(x, 300)
        player.press("mouse_left")
        assert player.intents.intent().presses == [int(x == 600)]


def test_enter_picks_a_focused_choice_before_it_opens_a_waiting_field():
    player = PlayerInput(Intents(1))
    field = Rect(0, 600, 400, 30), tc.TextField(focused=False)
    player.show(ShownPane(targets=[(Rect(0, 0, 200, 50), tc.Choice("Go", 7))], field=field))
    player.press("enter")
    assert not player.editor.active and player.intents.intent().commands[0].action == Choose(7)
