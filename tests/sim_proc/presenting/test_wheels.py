import pytest

import tercet as tc
from protocol.ipc.columns import unpacked
from sim_proc.presenting.batches import batches
from sim_proc.presenting.ghost_tracer import GhostTracer
from sim_proc.runs.players.ghost_paths import unpacked_chunk
from tercet import Quat, Vec3
from tests.sim_proc.bodies.scenes import FLOOR, Scene

SPARE = tc.Look("builtin:coin")


class Buggy(tc.Vehicle):
    look = tc.Look("builtin:kart")
    shape = tc.Cuboid(Vec3(1.6, 0.4, 3))
    wheels = tuple(
        tc.Wheel(Vec3(x, -0.2, z), 0.4, steers=z > 0, look=None if z > 0 else SPARE)
        for x in (0.8, -0.8)
        for z in (1, -1)
    )
    seat: int = 0


def wheels_of(scene):
    return [(batch.look, unpacked(batch)) for batch in batches(scene.store) if batch.look != Buggy.look]


def test_wheels_stand_on_the_ground_and_roll_and_steer():
    kerb = tc.Box(Vec3(0.8, 0, 0), Vec3(0.8, 0.2, 0.8 + 2), rotation=Quat())
    scene = Scene(FLOOR, kerb)
    buggy = scene.spawn(Buggy, pos=Vec3(0, 0.6, 0))
    scene.run(0)
    (usual, front), (spare, rear) = wheels_of(scene)
    assert (usual.model, spare) == ("builtin:wheel", SPARE) and len({*front.ids, *rear.ids}) == 4
    assert front.positions.ravel() == pytest.approx((0.8, 0.5, 1, -0.8, 0.4, 1), abs=0.01)
    assert front.scales == pytest.approx(0.8) and rear.scales == pytest.approx(1)

    scene.run(0.3, lambda w: buggy.drive(1, 1))
    (_, front), (_, rear) = wheels_of(scene)
    for columns, lock in (front, -0.6), (rear, 0):
        left, right = (buggy.rotation.inverse() * Quat(*row) for row in columns.rotations.tolist())
        assert left.right == pytest.approx(Quat.euler(lock).right, abs=1e-5)
        assert right.right == pytest.approx(-left.right, abs=1e-5)
    assert left.pitch == pytest.approx(-buggy.pos.z / 0.4, rel=0.25)  # its front has rolled downwards
    assert right.pitch > 0.5  # and this one faces backwards

    buggy.visible = False
    assert not any(len(columns.ids) for _, columns in wheels_of(scene))


def test_a_ghost_has_the_wheels_of_its_own_vehicle():
    level = tc.Level(FLOOR, *[tc.place(Buggy, pos=Vec3(9 * seat, 0.6, 0), seat=seat) for seat in (1, 0)])
    sim = tc.Sim(game := tc.Game("Buggies", level=level))
    sim.step()
    tracer = GhostTracer(game, level, sim.tape, Buggy, 1)
    while not tracer.done:
        tracer.advance()
    poses = unpacked_chunk(tracer.path, 0)
    poses = poses[poses["tick"] == 1]
    assert sorted(poses["positions"][:, 0]) == pytest.approx([8.2, 8.2, 9, 9.8, 9.8], abs=0.01)
    assert {each.worn for each in tracer.path.appearances} == {None, SPARE, tc.Look("builtin:wheel")}
