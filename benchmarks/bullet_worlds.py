"""A level's solids in Panda3D's Bullet."""

from panda3d import bullet
from panda3d.core import LPoint3, LVector3

from benchmarks import e1m1


def z_up(x, y, z):
    return LPoint3(x, -z, y)


def bullet_worlds(solids):
    """Both ways that Bullet offers for static geometry. A benchmark reports the faster."""
    mesh, shapes = bullet.BulletTriangleMesh(), []
    for triangles in solids:
        for triangle in triangles.tolist():
            mesh.add_triangle(*(z_up(*corner) for corner in triangle))
        shapes.append(hull := bullet.BulletConvexHullShape())
        hull.set_margin(0.001)
        for corner in e1m1.corners(triangles).tolist():
            hull.add_point(z_up(*corner))
    return {
        "a triangle mesh": world_of([bullet.BulletTriangleMeshShape(mesh, dynamic=False)]),
        "convex hulls": world_of(shapes),
    }


def world_of(shapes):
    """Return a world with a static body for each shape."""
    world = bullet.BulletWorld()
    world.set_gravity(LVector3(0, 0, -24))
    world.set_force_update_all_aabbs(False)
    for shape in shapes:
        body = bullet.BulletRigidBodyNode("level")
        body.add_shape(shape)
        world.attach(body)
    return world
