"""The whole step for 100 characters who walk, turn, jump and block each other on a real map."""

import numpy as np
from panda3d import bullet
from panda3d.core import LVector3, NodePath

import tercet as tc
from benchmarks import e1m1
from benchmarks.measuring import Measure, race, timed
from sim_proc.kernels import KERNELS

COUNT, SPEED = 100, 6.0
LEG, TRIALS, ROUNDS = 30, 2, 20  # ticks between turns, and legs to choose the peer's set-up and to time
LEGS = 2 + TRIALS + ROUNDS

_random = np.random.default_rng(1)
_angles = _random.uniform(0, 2 * np.pi, (LEGS, COUNT))
HEADINGS = np.stack((np.sin(_angles), 0 * _angles, np.cos(_angles)), axis=-1) * SPEED
JUMPS = _random.random((LEGS, COUNT)) < 0.2


class Walker(tc.Character):
    pass


def steer(w):
    leg, walkers = w.tick // LEG, w.all(Walker)
    walkers.column(Walker.wish)[:] = HEADINGS[leg]
    if w.tick % LEG == 0:
        for walker in walkers.where(JUMPS[leg]):
            walker.jump()


def ours(level, feet):
    def join(w, _seat):
        for pos in feet:
            w.spawn(Walker, pos=pos)

    return tc.Sim(tc.Game("Crowd", level=level, on_join=join, systems=[steer]))


def theirs(world, shape, feet):
    nodes, legs = [], iter(range(LEGS))
    for x, y, z in feet.tolist():
        nodes.append(node := bullet.BulletCharacterControllerNode(shape, 0.5625, "walker"))
        node.gravity, node.max_slope = 24, 60
        node.set_jump_speed(8)
        NodePath(node).set_pos(e1m1.z_up(x, y + 0.95, z))
        world.attach(node)

    def walk_a_leg():
        leg = next(legs)
        for node, heading, jumps in zip(nodes, HEADINGS[leg].tolist(), JUMPS[leg], strict=True):
            node.set_linear_movement(LVector3(e1m1.z_up(*heading)), False)
            if jumps:
                node.do_jump()
        for _ in range(LEG):
            world.do_physics(1 / 60, 0)

    return walk_a_leg


def run():
    KERNELS.load_now()
    level = e1m1.level()
    settling = ours(level, e1m1.spots(COUNT))
    settling.play(seconds=2)
    feet = settling.world.all(Walker).column(Walker.pos)

    sim, peers = ours(level, feet), {}
    for name, shape in {
        "boxes": bullet.BulletBoxShape(LVector3(0.35, 0.35, 0.9)),
        "capsules": bullet.BulletCapsuleShape(0.35, 1.1, bullet.Z_up),
    }.items():
        for ground, world in e1m1.bullet_worlds(level).items():
            peers[f"{name} on {ground}"] = timed(theirs(world, shape, feet))
    our_leg = timed(lambda: sim.play(seconds=LEG / 60))
    _, setup = min(zip(race(our_leg, *peers.values(), rounds=TRIALS)[1:], peers, strict=True))
    our_time, peer_time = race(our_leg, peers[setup], rounds=ROUNDS)
    note = f"Ours includes input, tape and digests. Bullet's fastest of four set-ups: {setup}."
    yield Measure(
        "characters", "µs a tick", our_time / LEG * 1e6, peer_time / LEG * 1e6, "Panda3D's Bullet", 20, note
    )
