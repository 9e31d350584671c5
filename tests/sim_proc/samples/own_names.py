"""A game of the first release, whose kinds have their own fields and methods with the scene's names."""

import tercet as tc
from tercet import Vec3


class Turret(tc.Entity):
    look = tc.Look("builtin:cube")
    rotation: float = 0.0
    pitch: float = 0.0
    parent: "tc.Entity | None" = None
    stretch: int = 1
    opacity: bool = True
    forward = "a constant"

    def attach(self, parent: tc.Entity) -> None:
        self.parent = parent

    def wear(self) -> None:
        self.stretch += 1


class Spider(tc.Character):
    look = tc.Look("builtin:robot")
    rotation: Vec3 = Vec3(0, 1, 0)
    attach: bool = False
    eyes: int = 8
    emissive: float = 0.0
    up: float = 0.0


def play(w: tc.World) -> None:
    spider = w.all(Spider).one()
    spider.walk(Vec3(tc.sin(w.tick / 20), 0, 1) * 3)
    spider.rotation += spider.velocity * w.dt
    spider.attach = not spider.attach
    spider.eyes = w.rng.integer(0, 9)
    if w.tick % 20 == 0:
        w.spawn(Turret, pos=spider.pos, rotation=spider.yaw, tint="#ff000080").attach(spider)
        spider.animate("jump", loop=False, speed=1.5, restart=True)
    for turret in w.all(Turret):
        turret.rotation += 0.1
        turret.pitch = tc.atan2(1, turret.rotation)
        turret.yaw = turret.rotation / 2
        turret.wear()
    if w.tick == 70:
        w.despawn(w.all(Turret)[0])
    if w.tick == 119:
        w.finish(turrets=len(w.all(Turret)), eyes=spider.eyes)


def view(w: tc.ReadWorld, seat: int) -> tc.View:
    return tc.View(tc.FirstPerson(w.all(Spider).one()), [tc.Text("Eyes"), tc.Label("Here", Vec3(0, 1, 9))])


level = tc.Level(tc.Box(Vec3(0, -0.5, 0), Vec3(40, 1, 40)), tc.place(Spider))
game = tc.Game("Own names", level=level, systems=[play], view=view, digest_every=1)
