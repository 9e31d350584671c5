"""One real map, as our level and as Bullet worlds with the same solids."""

import numpy as np
from panda3d import bullet
from panda3d.core import LPoint3, LVector3

import tercet as tc
from benchmarks.measuring import data_file
from sim_proc.collision.hulls import build_hulls
from sim_proc.levels.quake_syntax import read_map


def z_up(x, y, z):
    return LPoint3(x, -z, y)


def level():
    """Its still brushes alone."""
    return tc.Level(tc.Level.load(data_file("maps/e1m1.map"))._parts[0], step_height=0.5625)


def spots(count):
    """Places that the map's author left open: those of its monsters, items and starts."""
    entities = read_map(data_file("maps/e1m1.map")).entities
    origins = [
        e.keys["origin"].split()
        for e in entities
        if e.classname.startswith(("monster", "item", "info", "path"))
    ]
    return np.array(origins, float)[np.arange(count) % len(origins)][:, [0, 2, 1]] * (1, 1, -1) / 32


def bullet_worlds(level):
    """Both ways that Bullet offers for static geometry. A benchmark reports the faster."""
    brushes = level._parts[0]
    hulls = build_hulls(brushes.faces, brushes.face_counts)
    owners = np.repeat(np.arange(len(brushes.solid)), brushes.face_counts)[hulls.triangle_faces]
    mesh, shapes = bullet.BulletTriangleMesh(), []
    for brush in np.flatnonzero(hulls.valid & brushes.solid):
        triangles = hulls.triangles[owners == brush]
        for triangle in triangles.tolist():
            mesh.add_triangle(*(z_up(*corner) for corner in triangle))
        shapes.append(hull := bullet.BulletConvexHullShape())
        hull.set_margin(0.001)
        for corner in np.unique(triangles.reshape(-1, 3).round(6), axis=0).tolist():
            hull.add_point(z_up(*corner))
    return {
        "a triangle mesh": _world([bullet.BulletTriangleMeshShape(mesh, dynamic=False)]),
        "convex hulls": _world(shapes),
    }


def _world(shapes):
    world = bullet.BulletWorld()
    world.set_gravity(LVector3(0, 0, -24))
    world.set_force_update_all_aabbs(False)
    for shape in shapes:
        body = bullet.BulletRigidBodyNode("level")
        body.add_shape(shape)
        world.attach(body)
    return world
