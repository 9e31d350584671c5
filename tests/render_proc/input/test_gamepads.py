from math import hypot

import pytest
from hypothesis import given
from hypothesis import strategies as st

from render_proc.input.gamepads import Gamepads, apply_dead_zone, import_sdl
from tests.render_proc.input.virtual_pad import LEFT_X, LEFT_Y, RIGHT_TRIGGER, SOUTH, VirtualPad


@pytest.fixture
def pads():
    yield Gamepads()
    import_sdl().SDL_Quit()


def plugged(pads, pad=None):
    pad = (pad or VirtualPad()).plug()
    assert list(pads.poll()) == []
    return pad


def test_a_pad_that_is_pulled_out_lets_go_and_works_again_when_it_is_back(pads):
    pad = plugged(pads)
    pad.press(SOUTH)
    pad.tilt(LEFT_Y, -1)
    assert list(pads.poll()) == [("pad_south", True, 0), ("left_stick_up", True, 0)]
    pad.unplug()
    assert list(pads.poll()) == [("pad_south", False, 0), ("left_stick_up", False, 0)] and pads.tilts[0] == {}
    plugged(pads, pad).press(SOUTH)
    assert list(pads.poll()) == [("pad_south", True, 0)] and pads.names == ["Virtual"]


def test_of_two_pads_the_one_that_stays_keeps_its_button_down(pads):
    first, second = plugged(pads), plugged(pads)
    first.press(SOUTH)
    second.press(SOUTH)
    assert list(pads.poll()) == [("pad_south", True, 0)]
    first.unplug()
    assert list(pads.poll()) == []
    second.press(SOUTH, False)
    assert list(pads.poll()) == [("pad_south", False, 0)]


def test_a_drifting_stick_is_still_and_a_trembling_trigger_is_one_press(pads):
    pad, changes = plugged(pads), []
    pad.tilt(LEFT_X, 0.15)
    assert list(pads.poll()) == [] and pads.tilts[0] == {}
    pad.tilt(LEFT_X, 0.4)
    for pull in 0.6, 0.5, 0.6, 0.45, 0.0:
        pad.tilt(RIGHT_TRIGGER, 2 * pull - 1)
        changes += pads.poll()
    assert changes == [("right_trigger", True, 0), ("right_trigger", False, 0)]
    assert pads.tilts[0] == pytest.approx({"left_stick_right": 0.25}, abs=1e-3)


def test_rumble_reaches_the_motor(pads):
    pad = plugged(pads)
    pads.rumble(0.5)
    pads.rumble(7)
    assert pad.rumbles == [0x8000, 0xFFFF]


@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(0, 0.6))
def test_the_dead_zone_keeps_the_direction_and_leaves_no_step(x, y, zone):
    live = apply_dead_zone(x, y, zone)
    assert live[0] * y == pytest.approx(live[1] * x, abs=1e-9)
    assert hypot(*live) == pytest.approx(min(max(hypot(x, y) - zone, 0) / (1 - zone), 1), abs=1e-9)


def test_sdl_is_told_to_name_a_nintendo_pads_buttons_by_their_places(pads):
    assert not import_sdl().SDL_GetHintBoolean(b"SDL_GAMECONTROLLER_USE_BUTTON_LABELS", True)


def owners(pads, *virtual):
    """Press a button on each pad in turn, and return whose it was."""
    list(pads.poll())
    found = []
    for pad in virtual:
        pad.press(SOUTH)
        found += [player for _, _, player in pads.poll()]
        pad.press(SOUTH, False)
        list(pads.poll())
    return found


def test_pads_go_to_the_seats_in_order_if_there_is_one_for_each(pads):
    pads.players = 3
    virtual = [VirtualPad().plug() for _ in range(3)]
    assert owners(pads, *virtual) == [0, 1, 2]
    virtual[2].tilt(LEFT_X, 0.4)
    list(pads.poll())
    assert [list(tilts) for tilts in pads.tilts] == [[], [], ["left_stick_right"]]


def test_with_too_few_pads_the_first_seat_keeps_the_keyboard_and_no_pad_changes_hands(pads):
    pads.players = 3
    first, second = VirtualPad().plug(), VirtualPad().plug()
    assert owners(pads, first, second) == [1, 2]
    first.unplug()
    assert owners(pads, second) == [2] and pads.seated == {2}
    first.plug()
    assert owners(pads, first, second) == [1, 2]
    assert owners(pads, VirtualPad().plug(), first, second) == [0, 1, 2]
