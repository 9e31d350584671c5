"""The reading of source knows rigid bodies, joints, contacts and liquids."""

import pytest

from tests.sim_proc.checking.planted import written
from tests.sim_proc.checking.test_reading import problems_in

SCENE = """
SHAPES = [tc.Sphere(0.5 + tc.sin(n)) for n in range(2)]

class Crate(tc.RigidBody):
    shape = tc.Compound(*SHAPES, (tc.Cuboid(Vec3(1, 1, 1)), Vec3(0, 1, 0)))
    passes = ("characters",)
    mass: float = 20

    def kick(self):
        self.push(self.up * self.mass, at=self.center)
        self.angular_velocity *= 0.5

class Lava(tc.Liquid):
    density: float = 3000

def view(w, seat):
    crate = w.all(Crate)[0]
    loudest = max((contact.impulse for contact in w.contacts(Crate)), default=0)
    strain = [joint.force for joint in w.all(tc.Joint)] + [crate.velocity_at(crate.pos)]
    {in_view}
    return tc.View()

more = {"view": view, "physics": tc.Physics(gravity=Vec3(0, -1.6, 0))}
---
crate = w.spawn(Crate)
crate.kick()
crate.force(Vec3(0, SHAPES[0].radius, 0))
hinge = w.spawn(tc.HingeJoint, a=crate, pos=crate.pos)
hinge.motor_speed = -hinge.angle
for contact in w.contacts(Crate):
    contact.a.torque(contact.normal * contact.normal.dot(contact.point))
w.spawn(Lava).surface += w.dt
ball.hits = sum(each.asleep for each in w.all(Crate)) + sum(each.began for each in w.contacts(Crate))
ball.hits = sum(each.swimming for each in w.all(tc.Character)) + sum(each.broken for each in w.all(tc.Joint))
ball.hits = w.all(Crate).column(Crate.asleep).sum() + w.all(Crate).column(Crate.pos).shape[0] ** 2
{in_step}
"""


@pytest.mark.parametrize(
    ("in_view", "in_step", "advice"),
    [
        ("", "", None),
        ("crate.push(Vec3(0, 1, 0))  #!", "", ".push() changes the world"),
        ("[each.a.force(each.normal) for each in w.contacts(Crate)]  #!", "", ".force() changes the world"),
        ("w.all(tc.Joint)[0].a.torque(crate.up)  #!", "", ".torque() changes the world"),
        ("crate.drive(throttle=1)  #!", "", ".drive() changes the world"),
        ("", "ball.heat = sum(each.impulse for each in w.contacts(Crate))  #!", "math.fsum"),
        ("", "ball.heat = hinge.angle**3  #!", "tc.pow"),
        ("", "ball.heat = tc.Sphere(math.cos(w.dt)).radius  #!", "tc.cos"),
        ("", "Crate.shape = SHAPES[1]  #!", "an attribute of Crate"),
    ],
)
def test_only_real_mistakes_with_bodies_are_reported(tmp_path, in_view, in_step, advice):
    path, marked = written(tmp_path, SCENE.replace("{in_view}", in_view).replace("{in_step}", in_step))
    problems = problems_in(path)
    assert [problem.line for problem in problems] == marked
    assert all(advice in problem.message for problem in problems)
