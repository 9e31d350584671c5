"""A level's solids in Panda3D's Bullet."""

from panda3d import bullet
from panda3d.core import LPoint3, LVector3

from benchmarks import e1m1


def z_up(x, y, z):
    return LPoint3(x, -z, y)


def bullet_worlds(level):
    """Both ways that Bullet offers for static geometry. A benchmark reports the faster."""
    mesh, shapes = bullet.BulletTriangleMesh(), []
    for triangles in e1m1.solids(level):
        for triangle in triangles.tolist():
            mesh.add_triangle(*(z_up(*corner) for corner in triangle))
        shapes.append(hull := bullet.BulletConvexHullShape())
        hull.set_margin(0.001)
        for corner in e1m1.corners(triangles).tolist():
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
