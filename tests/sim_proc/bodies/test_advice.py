"""Another engine's names for the things of a rigid body get an error that gives ours."""

import pytest

import tercet as tc
from tests.sim_proc.bodies.scenes import Crate, Scene


@pytest.mark.parametrize(
    ("name", "ours"),
    [
        ("collider", "`shape ="),
        ("apply_impulse", "`push"),
        ("linear_velocity", "`velocity`"),
        ("gravity", "`gravity_scale`"),
    ],
)
def test_reading_assigning_or_spawning_with_one_gives_advice(name, ours):
    scene = Scene()
    crate = scene.spawn(Crate)
    with pytest.raises(AttributeError, match=ours):
        getattr(crate, name)
    with pytest.raises(AttributeError, match=ours):
        setattr(crate, name, 1)
    with pytest.raises(TypeError, match=ours):
        scene.spawn(Crate, **{name: 1})


def test_a_constant_that_would_have_no_effect_is_refused_only_on_a_body():
    with pytest.raises(TypeError, match=r"Barrel\.collider would have no effect; .*`shape = tc\.Cuboid"):

        class Barrel(tc.RigidBody):
            collider = "box"

    class Spark(tc.Entity):
        gravity = 3

    class Planet(Crate):
        gravity: float = 3.0

    assert Scene().spawn(Spark).gravity == Scene().spawn(Planet).gravity == 3
