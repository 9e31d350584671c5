"""A scene of `physics` in Tercet, in Rapier and in Panda3D's Bullet."""

import os
from math import sqrt

import numpy as np
import rapier3d
from panda3d import bullet
from panda3d.core import ConfigVariableInt, LQuaternion, LVector3, NodePath

import tercet as tc
from benchmarks.bullet_worlds import z_up
from benchmarks.physics_scenes import DT, FLOOR_CENTER, FLOOR_SIZE, FRICTION, GRAVITY, Engine
from sim_proc.compiling.kernels import KERNELS
from sim_proc.runs.stepping import run_tick
from sim_proc.store.copies import copy_of

os.environ["RAYON_NUM_THREADS"] = "1"  # for the worlds that Rapier restores, which use its global pool


class Cube(tc.RigidBody):
    shape = tc.Cuboid()
    friction: float = FRICTION


class AwakeCube(Cube):
    sleeps = False


class Tercet(Engine):
    """A tick is the whole step of a game. Copies and ticks that run again are those of a match's client."""

    def __init__(self, scene, kind=AwakeCube):
        floor = tc.Box(tc.Vec3(*FLOOR_CENTER), tc.Vec3(*FLOOR_SIZE))
        cubes = (tc.place(kind, pos=row[:3], rotation=tc.Quat(*row[3:])) for row in scene.tolist())
        physics = tc.Physics(gravity=tc.Vec3(0, -GRAVITY, 0))
        sim = tc.Sim(tc.Game("Cubes", level=tc.Level(floor, *cubes), physics=physics))
        assert sim.world.dt == DT
        KERNELS.load_now()
        self.step = sim.step
        self._run = sim._run
        self._kind = kind

    def positions(self):
        return self._run.store.table(self._kind).column("pos").copy()

    def count_awake(self):
        return np.count_nonzero(self._run.store.table(self._kind).column("asleep") == 0)

    def save(self):
        return copy_of(self._run.store)

    def restore(self, saved):
        self._run.engine.restore(saved)

    def step_again(self):
        rules, world = self._run.rules, self._run.world
        run_tick(rules, world, dict.fromkeys(world.seats, rules.layout.neutral), may_change_level=False)

    @staticmethod
    def size_of(saved):
        return saved.size


class Rapier(Engine):
    """`hertz` is the stiffness of contacts, and `relaxations` are the passes without bias in a substep."""

    size_of = staticmethod(len)

    def __init__(self, scene, substeps, relaxations, hertz):
        self._world = rapier3d.PhysicsWorld(gravity=(0, -GRAVITY, 0))
        self._world.set_num_threads(1)
        parameters = self._world.integration_parameters
        parameters.dt = DT
        parameters.num_solver_iterations = substeps
        parameters.num_internal_stabilization_iterations = relaxations
        parameters.contact_softness = rapier3d.SpringCoefficients(hertz, 10)
        parameters.static_contact_softness = rapier3d.SpringCoefficients(2 * hertz, 10)  # as by default
        floor = rapier3d.Collider.cuboid(*(side / 2 for side in FLOOR_SIZE)).friction(FRICTION)
        self._world.add_body(rapier3d.RigidBody.fixed().translation(FLOOR_CENTER), [floor])
        self._cubes = [self._add_cube(*row) for row in scene.tolist()]

    def _add_cube(self, x, y, z, i, j, k, w):
        turn = rapier3d.Rotation3.from_quaternion(w, i, j, k)
        body = rapier3d.RigidBody.dynamic().position(rapier3d.Isometry3((x, y, z), turn)).can_sleep(False)
        return self._world.add_body(
            body, [rapier3d.Collider.cuboid(0.5, 0.5, 0.5).friction(FRICTION).mass(1)]
        )

    def step(self):
        self._world.step()

    step_again = step

    def positions(self):
        return np.array([tuple(self._world.rigid_bodies[cube].translation) for cube in self._cubes])

    def count_awake(self):
        return sum(not self._world.rigid_bodies[cube].is_sleeping for cube in self._cubes)

    def save(self):
        return self._world.snapshot()

    def restore(self, saved):
        self._world = rapier3d.PhysicsWorld.restore(saved)


class Bullet(Engine):
    """A tick is one step, with this many `iterations` of the solver."""

    def __init__(self, scene, iterations):
        ConfigVariableInt("bullet-solver-iterations").value = iterations  # a new world reads it
        self._world = bullet.BulletWorld()
        self._world.set_gravity(LVector3(0, 0, -GRAVITY))
        self._world.set_force_update_all_aabbs(False)
        width, height, depth = FLOOR_SIZE
        self._add(bullet.BulletBoxShape(LVector3(width, depth, height) / 2), 0, *FLOOR_CENTER, 0, 0, 0, 1)
        cube = bullet.BulletBoxShape(LVector3(0.5))
        self._cubes = [self._add(cube, 1, *row) for row in scene.tolist()]

    def _add(self, shape, mass, x, y, z, i, j, k, w):
        body = bullet.BulletRigidBodyNode("body")
        body.add_shape(shape)
        body.mass = mass
        body.friction = sqrt(FRICTION)  # Bullet multiplies those of the two bodies
        if mass:
            body.deactivation_enabled = False
        NodePath(body).set_pos_quat(z_up(x, y, z), LQuaternion(w, i, -k, j))
        self._world.attach(body)
        return body

    def step(self):
        self._world.do_physics(DT, 0)  # exactly one step, with no interpolation

    def positions(self):
        return np.array([(x, z, -y) for x, y, z in (NodePath(cube).get_pos() for cube in self._cubes)])

    def count_awake(self):
        return sum(cube.active for cube in self._cubes)
