"""The player's look under a camera that it does not turn, and the messages for angles in degrees."""

import re
from math import pi

import pytest

import tercet as tc
from protocol.ipc.messages.frame import panes_of
from render_proc.input.intents import Intents
from sim_proc.drivers.input_sampler import InputSampler
from tercet import Vec2, Vec3
from tests.sim_proc.presenting.test_presenting import PresentedRun


class Pad(tc.Input):
    move: Vec2 = tc.stick("wasd", relative_to="camera")
    aim: tc.Aim = tc.aim()


def test_under_an_orbit_the_mouse_moves_the_aim_and_sticks_follow_the_camera():
    def view(w, seat):
        return tc.View(tc.Orbit(Vec3(), yaw=pi / 2, pitch=-1.4) if w.tick < 5 else tc.Follow(Vec3()))

    show = PresentedRun(tc.Game("Test", input=Pad, view=view))
    layout, rig = show.run.rules.layout, show.presenter.rig
    player, intents = InputSampler(layout, incarnation=1), Intents(2)
    intents.controls = player.controls
    intents.press("w")
    for _ in range(4):
        frame = show.tick(player.look(rig.order))[0]
        intents.observe(panes_of(frame)[0], simulation=1)
        intents.turn(0.25, 0.1)
        player.receive(intents.intent())
    pad = layout.decode(player.take_input(rig.order))
    assert pad.aim == pytest.approx((pi / 2 + 1, -1), abs=1e-3) and pad.move == Vec2(1, 0)
    assert (frame.camera.yaw, frame.camera.pitch, frame.camera.slack) == (pi / 2, -1.4, 0)
    following = show.tick(player.look(rig.order))[0].camera
    assert (following.yaw, following.pitch, following.order.fixed_yaw) == (pi / 2, -1.4, None)


@pytest.mark.parametrize(
    ("make", "what", "advice"),
    [
        (lambda: tc.Orbit(Vec3(), pitch=-45), "Orbit.pitch", "For -45 degrees, write -0.79"),
        (lambda: tc.Orbit(Vec3(), pitch=-90), "Orbit.pitch", "For the nearest to -90 degrees, write -1.55"),
        (lambda: tc.Follow(Vec3(), pitch=-pi / 2), "Follow.pitch", "got -1.5707963267948966"),
        (lambda: tc.Follow(Vec3(), fov=60), "Follow.fov", "For 60 degrees, write 1.05"),
        (lambda: tc.ConeEmitter(half_angle=30), "ConeEmitter.half_angle", "For 30 degrees, write 0.52"),
    ],
)
def test_an_angle_in_degrees_is_told_what_to_write(make, what, advice):
    with pytest.raises(ValueError, match=f"^{what}: angles are in radians.*{re.escape(advice)}$"):
        make()
