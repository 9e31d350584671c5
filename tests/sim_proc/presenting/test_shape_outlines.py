"""How the overlay and the camera treat shapes."""

import numpy as np
import pytest

import tercet as tc
from protocol.values.colors import srgb
from sim_proc.levels.level import content_of
from sim_proc.presenting.outlines import outlines
from sim_proc.presenting.presenter import FrameOptions
from tercet import Vec3
from tests.sim_proc.games import Walker, world_of
from tests.sim_proc.presenting.test_presenting import PresentedRun
from tests.sim_proc.step.shaped_kinds import Ball, Crate
from tests.sim_proc.step.test_shape_queries import AT, SURFACES, TURN, depth_in


def lines_of(w):
    lines = outlines(w, content_of(tc.Level()).baked, Vec3(), ["colliders"])
    return np.frombuffer(lines, "f4").reshape(-1, 6)


@pytest.mark.parametrize("kind", SURFACES)
def test_an_outline_lies_on_the_surface_while_that_is_solid(kind):
    w = world_of(tc.place(kind, pos=AT, rotation=TURN))
    ends = lines_of(w)[:, :3]
    assert len(ends) >= 24 and np.abs(depth_in(kind, ends)).max() < 1e-5
    assert ends.mean(axis=0) == pytest.approx(AT, abs=1e-3)
    w.all(kind).one().solid = False
    assert not len(lines_of(w))


def test_a_sleeping_body_has_another_colour():
    ends = lines_of(
        world_of(tc.place(Ball, pos=Vec3(-2, 0, 0)), tc.place(Ball, pos=Vec3(2, 0, 0), asleep=True))
    )
    assert np.allclose(ends[ends[:, 0] < 0, 3:], srgb("yellow"))
    assert np.allclose(ends[ends[:, 0] > 0, 3:], srgb("azure"))


@pytest.mark.parametrize("is_held", [False, True])
def test_a_camera_is_stopped_by_a_shape_unless_its_target_holds_that(is_held):
    def view(w, seat):
        return tc.View(tc.Chase(w.all(Walker)[0], distance=8, pitch=0))

    def hold(w):
        if is_held:
            w.all(Crate)[0].attach(w.all(Walker)[0], offset=Vec3(0, 1, -5))

    level = tc.Level(tc.place(Walker), tc.place(Crate, pos=Vec3(0, 1, -5), scale=4))
    presented = PresentedRun(tc.Game("Test", level=level, view=view, systems=[hold]))
    presented.tick()
    frame = presented.presenter.present(0.0, tc.Aim(), FrameOptions(), (0, 0))[0]
    assert frame.camera.distance == 8 if is_held else 2.5 < frame.camera.distance < 3
