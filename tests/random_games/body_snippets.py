"""The pieces of source that add rigid bodies, joints, vehicles and liquids to one random game in five.

They are filled in as those of `snippets` are.
"""

SHAPES = [
    "tc.Sphere(0.4)",
    "tc.Cuboid(Vec3(1, 0.6, 1.4))",
    "tc.Capsule(0.3, 1.2)",
    "tc.Cylinder(0.5, 0.8)",
    "tc.Hull([(0.6, 0, 0), (-0.5, 0, 0), (0, 0.4, 0), (0, -0.4, 0), (0, 0, 0.6), (0, 0, -0.5)])",
    "tc.Compound(tc.Cuboid(Vec3(1, 0.2, 0.2)), (tc.Sphere(0.3), Vec3(0.5, 0, 0)))",
]
# Each kind that has a shape, with its base.
SHAPED_BASES = {
    "Block": "tc.RigidBody",
    "Pebble": "tc.RigidBody, tc.Styled",
    "Tower": "tc.Entity, tc.Shaped",
    "Paddle": "tc.Entity, tc.Oriented, tc.Shaped",
}
# What a kind of rigid body may set.
SETTINGS = [
    "mass: float = 40",
    "restitution: float = 0.6",
    "passes = ('characters', 'glass')",
    "layer = 'glass'",
    "center_of_mass = Vec3(0, -0.1, 0.05)",
    "sleeps = False",
    "damping: float = 6",
    "angular_damping: float = 6",
]
OTHER_KINDS = {
    "Wraith": "class Wraith(tc.Character, tc.Shaped):\n    body = tc.Body(mass=20, strength=2000)\n",
    "Car": "class Car(tc.Vehicle):\n    shape = tc.Cuboid(Vec3(1.6, 0.6, 3))\n    grips = {'ice': 0.1}\n"
    "    wheels = [tc.Wheel(Vec3(x, -0.2, z), steers=z > 0) for x in (-0.8, 0.8) for z in (-1, 1)]\n",
    "Oil": "class Oil(tc.Liquid):\n    density: float = 30\n",
}

OPENING = '''\
def add(w, kind, **fields):
    """Spawn one of a kind of which there are only a few, since plain kernels are slow."""
    if len(w.all(kind)) < 3:
        w.spawn(kind, **fields)


def tie(w, kind, to_world, **fields):
    bodies = w.rng.shuffled(w.all(tc.RigidBody))
    if len(bodies) > 1 and len(w.all(tc.Joint)) < 3:
        a, b = bodies[:2]
        w.spawn(kind, a=a, b=None if to_world else b, pos=a.pos + Vec3(0, 0.7, 0), **fields)
'''

QUERIES = [
    "w.contacts({body})",
    "w.contacts({kind})",
    "[(each.center, each.velocity_at({place}), each.asleep) for each in w.all({body})]",
    "[(each.force, each.broken) for each in w.all(tc.Joint)]",
    "[each.angle for each in w.all(tc.HingeJoint)] + [each.travel for each in w.all(tc.SliderJoint)]",
    "[each.distance for each in w.all(tc.RopeJoint)]",
    "[(each.speed, each.grounded, each.skid) for each in w.all(K.Car)]",
    "[each.surface for each in w.all(tc.Liquid)]",
    "[each.swimming for each in w.all(tc.Character)]",
    "w.ray({place}, {direction}, layers='bodies')",
]

SPAWNS = [
    "add(w, {body}, pos={near}, rotation={rotation}, velocity={direction} * {size})",
    "add(w, {body}, pos={near}, asleep=True)",
    "add(w, {body}, pos={near}, kinematic=True, angular_velocity={direction})",
    "add(w, {shaped}, pos={near}, yaw={size})",
    "add(w, K.Car, pos={near}, yaw={size})",
    "add(w, K.Wraith, pos={near})",
    "add(w, {liquid}, pos={near}, size={box} * 2, drag={size})",
    "tie(w, tc.HingeJoint, {flag}, axis={direction}, low=-0.5, high={size}, motor_speed=2, motor_strength=9)",
    "tie(w, tc.SliderJoint, {flag}, axis={direction}, low=-1, high=1, spring={size}, collides=True)",
    "tie(w, tc.BallJoint, {flag}, max_swing={size} / 4, max_twist=0.5)",
    "tie(w, tc.WeldJoint, {flag}, breaks_at={size} * 200)",
    "tie(w, tc.RopeJoint, {flag}, min_length=0.2)",
]

CHANGES = [
    *SPAWNS,
    "for each in pick(w, {body}):\n    w.despawn(each)",
    "for each in pick(w, {shaped}):\n    w.despawn(each)",
    "for each in w.all(tc.RigidBody):\n    w.despawn(each)",
    "for each in pick(w, tc.Joint):\n    w.despawn(each)",
    "for each in pick(w, tc.Liquid):\n    w.despawn(each)",
    "for each in pick(w, {body}):\n    each.push({direction} * {size} * each.mass, at={near})",
    "for each in pick(w, {body}):\n    each.force({direction} * 30, at={near})\n    each.torque({direction})",
    "for each in pick(w, {body}):\n    each.velocity = {direction} * 200",
    "for each in pick(w, {body}):\n    each.teleport({near})",
    "for each in pick(w, {body}):\n    each.kinematic = not each.kinematic",
    "for each in w.all({body}):\n    each.asleep = True",
    "for each in pick(w, {body}):\n    each.asleep = not each.asleep",
    "for each in pick(w, {body}):\n    each.mass, each.friction = {size} * 90, {size} / 4",
    "for each in pick(w, {body}):\n    each.gravity_scale, each.rolling_resistance = {size} - 1, 0.2",
    "for each in pick(w, {body}):\n    each.damping, each.restitution = w.tick % 5, 0.9",
    "for each in pick(w, {body}):\n    each.stretch, each.yaw = {box} / 2, w.tick",
    "for each in pick(w, {body}):\n    for parent in pick(w, {kind}):\n"
    "        attach(w, each, parent, offset={direction})",
    "for each in pick(w, {body}):\n    each.detach()",
    "w.all({body}).column(tc.RigidBody.velocity)[:, 1] += 0.5",
    "w.all({body}).column(tc.Entity.yaw)[:] += 0.3",
    "for each in pick(w, {body}):\n    each.solid = not each.solid",
    "for each in pick(w, {shaped}) + pick(w, K.Wraith):\n    each.solid = not each.solid",
    "for each in pick(w, {shaped}):\n    each.pos += {direction} / 9\n    each.yaw += 0.1",
    "for each in pick(w, {shaped}):\n    each.scale = 1 + w.tick % 3 / 2",
    "for each in w.all(K.Car):\n    each.drive(1, w.tick % 3 - 1, handbrake=w.tick % 50 > 35)",
    "for each in w.all(K.Wraith):\n    each.walk({near} - each.pos)",
    "for each in pick(w, tc.HingeJoint):\n    each.motor_speed, each.spring = w.tick % 3 - 1, {size}",
    "for each in pick(w, tc.RopeJoint):\n    each.length = {size}",
    "for each in pick(w, tc.Joint):\n    each.broken, each.collides = w.tick % 2 == 0, w.tick % 3 == 0",
    "for each in pick(w, tc.Liquid):\n    each.surface, each.current = {size}, {direction} * 2",
    "for each in pick(w, tc.Liquid):\n    each.density = {size} * 500",
]

# Every level of such a game has the first three.
PARTS = [
    "tc.place(K.Block, pos={near}, rotation={rotation})",
    "tc.place(K.Pebble, pos=Vec3(0, 0.4, 0), asleep={flag})",
    "tc.place({liquid}, pos={ground}, size=Vec3(9, {size} * 2, 9))",
    "tc.place({body}, pos={near})",
    "tc.place({body}, pos={ground} + Vec3(0, 0.4, 0), asleep=True)",
    "tc.place({shaped}, pos={near})",
    "tc.place(K.Car, pos={ground} + Vec3(0, 0.6, 0))",
    "tc.place(K.Wraith, pos={near})",
]

PHYSICS = ["tc.Physics()", "tc.Physics(substeps=1)", "tc.Physics(gravity=Vec3(1, -20, 0), substeps=2)"]
