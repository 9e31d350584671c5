"""The reading of source knows rotations, attachments, worn looks, clips and the pointer."""

import pytest

from tests.sim_proc.checking.planted import written
from tests.sim_proc.checking.test_reading import problems_in

SCENE = """
from typing import Annotated

LEAN = tc.Quat.euler(roll=0.1)
LOOKS = [tc.Look("builtin:robot", scale=1 + math.sin(n) ** 2) for n in range(2)]
GRIP = {"ice": 0.1}

class Mouse(tc.Input):
    cursor: tc.Pointer = tc.pointer()

class Knight(tc.Character, tc.Oriented, tc.Styled):
    rest = tc.Quat.looking(Vec3(1, 0, 0))
    cell: tuple[int, int] = (0, 0)
    poses: Annotated[tuple[tc.Quat, ...], tc.MaxLength(2)] = ()

    def lean(self, turn: tc.Quat = LEAN):
        turn *= self.rest
        self.rotation *= turn
        self.poses += (turn,)

def view(w, seat):
    knight = w.all(Knight)[0]
    np.asarray(knight.pos).view().detach()
    {in_view}
    return tc.View()

more = {"view": view}
---
kart, sword = w.all(Knight)
turn = LEAN
turn *= tc.Quat.axis_angle(Vec3(0, 1, 0), math.radians(3)).inverse()
kart.rotation = kart.rotation.slerp(turn, 0.1).aligned(up=w.ray(kart.pos, -kart.up).normal)
kart.pos += kart.forward * kart.right.dot(turn * kart.up) * GRIP.get(w.ray(kart.pos, -kart.up).material, 1)
kart.stretch = tc.lerp(kart.stretch, Vec3(1, 1, 8), tc.clamp(w.dt, 0, 1))
kart.lean()
sword.attach(kart, bone="handslot.r", rotation=LEAN)
sword.detach()
kart.wear(LOOKS[w.tick % 2])
kart.opacity, kart.emissive = 0.5, "white"
kart.animate("chop", loop=False, seconds=0.8, only="spine")
kart.pos = w.input(Mouse, 0).cursor.on_plane(y=0) or tc.Pointer(kart.pos, kart.up).direction
ball.hits = sum(tc.clip_passed(each, 0.4) for each in w.all(Knight)) + sum(kart.cell)
ball.hits = tc.clamp(ball.hits, 0, 9) ** 2 + tc.approach(ball.hits, 0, step=1) ** 2
{in_step}
"""


@pytest.mark.parametrize(
    ("in_view", "in_step", "advice"),
    [
        ("", "", None),
        ("knight.wear(None)  #!", "", ".wear() changes the world"),
        ("[each.parent.detach() for each in w.all(Knight)]  #!", "", ".detach() changes the world"),
        ("", "kart.rotation = tc.Quat.euler(math.sin(w.dt))  #!", "tc.sin"),
        ("", "ball.heat = tc.clamp(ball.hits, 0, high=0.5) ** 3  #!", "tc.pow"),
        ("", "ball.heat = LEAN.array.dot(turn.array)  #!", "Vec3.dot"),
        ("", "ball.heat = tc.wrap_angle(w.all(Ball).column(Ball.heat)).dot(GRIP)  #!", "Vec3.dot"),
        ("", "Knight.rest = turn  #!", "an attribute of Knight"),
    ],
)
def test_only_real_mistakes_in_a_scene_are_reported(tmp_path, in_view, in_step, advice):
    path, marked = written(tmp_path, SCENE.replace("{in_view}", in_view).replace("{in_step}", in_step))
    problems = problems_in(path)
    assert [problem.line for problem in problems] == marked
    assert all(advice in problem.message for problem in problems)
