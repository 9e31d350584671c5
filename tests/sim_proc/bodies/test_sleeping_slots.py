"""A sleeping body's slot is kept from tick to tick, and must not hide a change from the solver."""

import pytest

from protocol.host.errors import GameError
from sim_proc.step.world import engine_of
from tercet import Vec3
from tests.sim_proc.bodies.scenes import FLOOR, Crate, Scene


def sleeper_under_a_falling_crate():
    scene = Scene(FLOOR)
    sleeper = scene.spawn(Crate, pos=Vec3(0, 0.5, 0), asleep=True)
    scene.spawn(Crate, pos=Vec3(0, 3, 0))
    scene.run(0.05)
    return scene, sleeper


def test_a_force_on_a_body_that_is_put_back_to_sleep_acts_alike_after_a_load():
    digests = []
    for is_loaded in False, True:
        scene, sleeper = sleeper_under_a_falling_crate()
        if is_loaded:
            engine_of(scene.w).bodies = None
        sleeper.force(Vec3(0, 9000, 0))
        sleeper.asleep = True
        scene.run(0.05)
        digests.append(scene.sim.digest)
    assert digests[0] == digests[1]


@pytest.mark.parametrize("name", ["damping", "angular_damping", "restitution", "rolling_resistance"])
def test_a_bad_setting_of_a_sleeping_body_is_refused_at_once(name):
    scene, sleeper = sleeper_under_a_falling_crate()
    setattr(sleeper, name, -1)
    with pytest.raises(GameError, match=name):
        scene.run(0)
