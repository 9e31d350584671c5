from math import pi

import numpy as np
import pytest

from protocol.ipc.messages.frame import panes_of
from protocol.ipc.messages.intent import Pause
from render_proc.input.intents import Intents
from render_proc.pipeline.interpolator import Interpolator
from render_proc.pipeline.view_camera import ViewCamera
from tercet import Vec3
from tests.protocol.ipc.snapshots import TICK, batch, camera, frame, stamp


def halfway(old, new):
    interpolator = Interpolator()
    interpolator.add(old), interpolator.add(new)
    return interpolator.at(1.5 * TICK)


def test_entities_are_matched_by_id_and_neither_a_spawn_nor_a_teleport_is_interpolated():
    old = batch([(0, 0, 0), (10, 0, 0), (20, 0, 0)], ids=[1, 2, 3], yaws=pi - 0.1)
    new = batch([(12, 0, 0), (90, 0, 0), (7, 0, 0)], ids=[2, 3, 4], teleports=[0, 1, 0], yaws=0.1 - pi)
    (posed,) = halfway(frame(stamp(0), old), frame(stamp(1), new)).posed
    assert posed.columns.positions[:, 0].tolist() == [11, 90, 7]
    assert abs(posed.columns.yaws[0]) == pytest.approx(pi)


@pytest.mark.parametrize(("change", "x"), [({}, 1), ({"cut": 1}, 2), ({"incarnation": 2}, 2)])
def test_nothing_is_interpolated_across_a_cut(change, x):
    new = frame(stamp(1, **change), batch([(2, 0, 0)]), view=camera(Vec3(2, 0, 0)))
    interpolated = halfway(frame(stamp(0), batch([(0, 0, 0)])), new)
    assert interpolated.posed[0].columns.positions[0, 0] == interpolated.panes[0].camera.pivot.x == x


def test_the_newest_look_is_applied_as_far_as_the_rig_allows():
    eyes = [
        ViewCamera.aimed(camera(distance=2, slack=slack), (pi / 2, 0), (0, 0), 1).eye for slack in (4, pi / 6)
    ]
    assert np.array(eyes) == pytest.approx(np.array([(-2, 0, 0), (-1, 0, -(3**0.5))]))


def test_intents_count_taps_and_restate_commands_until_acknowledged():
    intents = Intents(incarnation=7)
    intents.controls = [("w", "up"), ("space",)]
    for name in ("w", "w", "up", "space"):
        intents.press(name)
    intents.release("space"), intents.release("w")
    intents.command(Pause(True)), intents.command(Pause(False))
    assert (intents.intent().held, intents.intent().presses) == ([True, False], [2, 1])
    for commanded, left in (((6, 9), [1, 2]), ((7, 1), [2])):
        intents.observe(panes_of(frame(commanded=commanded))[0], simulation=1)
        assert [command.number for command in intents.intent().commands] == left


def test_a_look_order_is_obeyed_once():
    intents = Intents(1)
    for order, yaw in ((1, 1.5), (1, 2.0), (2, 1.5)):
        intents.observe(panes_of(frame(view=camera(yaw=1.0, order=order)))[0], simulation=1)
        intents.turn(0.5, 9)
        assert (intents.yaw, intents.pitch) == (yaw, 1.55)
