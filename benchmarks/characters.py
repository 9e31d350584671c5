"""The whole step for 100 characters who walk, turn, jump and block each other on a real map."""

from panda3d import bullet
from panda3d.core import LVector3, NodePath

from benchmarks import e1m1
from benchmarks.bullet_worlds import bullet_worlds, z_up
from benchmarks.measuring import Measure, timed
from benchmarks.walkers import HEADINGS, JUMPS, LEG, LEGS, against_the_fastest, ours, settled
from sim_proc.kernels import KERNELS


def theirs(world, shape, feet):
    nodes, legs = [], iter(range(LEGS))
    for x, y, z in feet.tolist():
        nodes.append(node := bullet.BulletCharacterControllerNode(shape, 0.5625, "walker"))
        node.gravity, node.max_slope = 24, 60
        node.set_jump_speed(8)
        NodePath(node).set_pos(z_up(x, y + 0.95, z))
        world.attach(node)

    def walk_a_leg():
        leg = next(legs)
        for node, heading, jumps in zip(nodes, HEADINGS[leg].tolist(), JUMPS[leg], strict=True):
            node.set_linear_movement(LVector3(z_up(*heading)), False)
            if jumps:
                node.do_jump()
        for _ in range(LEG):
            world.do_physics(1 / 60, 0)

    return walk_a_leg


def run():
    KERNELS.load_now()
    level = e1m1.level()
    feet = settled(level)

    sim, peers = ours(level, feet), {}
    for name, shape in {
        "boxes": bullet.BulletBoxShape(LVector3(0.35, 0.35, 0.9)),
        "capsules": bullet.BulletCapsuleShape(0.35, 1.1, bullet.Z_up),
    }.items():
        for ground, world in bullet_worlds(level).items():
            peers[f"{name} on {ground}"] = timed(theirs(world, shape, feet))
    our_time, peer_time, setup = against_the_fastest(sim, peers)
    note = f"Ours includes input, tape and digests. Bullet's fastest of four set-ups: {setup}."
    yield Measure("characters", "µs a tick", our_time, peer_time, "Panda3D's Bullet", 20, note)
