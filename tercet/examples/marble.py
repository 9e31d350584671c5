"""Tilt the board, and roll the marble past the holes to the gold pad as quickly as you can."""

import tercet as tc
from tercet import Quat, Vec2, Vec3, World


class Pad(tc.Input):
    tilt: Vec2 = tc.stick("wasd", "arrows", "left_stick", relative_to="camera")


MAP = ("###########",  # a wall is `#`, a hole is `o`, and the dots lead from the start to the goal
       "#S...o....#",
       "#  o...o .#",
       "########o.#",
       "#...o.....#",
       "#.o... o  #",
       "#.#########",
       "#.o... o G#",
       "#...o.....#",
       "###########")
CELLS = {Vec3(x - 5, 0, z - 4.5): mark for z, row in enumerate(MAP) for x, mark in enumerate(row)}
START, GOAL = (next(at for at in CELLS if CELLS[at] == mark) for mark in "SG")
TRAIL = [START]
for here in TRAIL:  # which grows
    TRAIL += [at for at in CELLS if CELLS[at] in ".G" and (at - here).length == 1 and at not in TRAIL]
SIZES = {at: Vec3(1, 1.3 if mark == "#" else 0.3, 1) for at, mark in CELLS.items() if mark != "o"}
COLORS = {"#": "#9a5f33", "S": "azure", "G": "gold", ".": "#f0d9a8", " ": "#e3c48b"}
DROP, MOST_TILT = Vec3(0, 0.8, 0), 0.13
ROLL = tc.Sound("builtin:grind", loop=True, gain=0.4)
WIN = tc.Cue(tc.Sound("builtin:win"), tc.Effect(count=80, emitter=tc.ConeEmitter(speed=(3, 7)), color="gold"))


class Board(tc.RigidBody):
    shape = tc.Compound(*[(tc.Cuboid(size), at) for at, size in SIZES.items()])
    kinematic: bool = True


class Tile(tc.Entity, tc.Oriented):  # the picture of one cell of the board
    look = tc.Look("builtin:cube")


class Marble(tc.RigidBody):
    look = tc.Look("builtin:sphere", scale=0.6, material=tc.Material("red", metallic=0.3, roughness=0.25))
    shape = tc.Sphere(0.3)
    restitution: float = 0.3
    rolling_resistance: float = 0.004
    falls: int = 0


def join(w: World, seat: int) -> None:
    board = w.spawn(Board)
    for at, size in SIZES.items():
        w.spawn(Tile, stretch=size, tint=COLORS[CELLS[at]]).attach(board, offset=at)
    w.spawn(Marble, pos=START + DROP)


def play(w: World) -> None:
    board, marble, tilt = w.all(Board).one(), w.all(Marble).one(), w.input(Pad, 0).tilt
    board.rotation = board.rotation.slerp(Quat().aligned(Vec3(0, 1, 0) + tilt.xz * MOST_TILT), 4 * w.dt)
    for contact in w.contacts(Marble):
        w.hold(ROLL, gain=marble.velocity.length / 4, rate=1 + marble.velocity.length / 3)
        if contact.impulse > 1.4:
            w.cue(tc.Sound("builtin:click"))
    if marble.pos.y < -3:
        marble.falls += 1
        marble.teleport(board.rotation * (START + DROP))
        w.cue(tc.Sound("builtin:hurt"))
    if (marble.pos - board.rotation * GOAL).length < 0.65:
        w.cue(WIN, source=marble)
        w.finish(seconds=round(w.tick * w.dt, 2))


def view(w: tc.ReadWorld, seat: int) -> tc.View:
    figures = [tc.Text(f"{w.tick * w.dt:.1f} s", size=36), tc.Text(f"Falls {w.all(Marble).one().falls}")]
    hud = [tc.Panel(figures, "top_left", padding=12), tc.Text("{tilt}: tilt", "bottom_left", 20, keys=True)]
    return tc.View(tc.Camera(Vec3(0, 15, 6.5), look_at=Vec3(0, 0, 0.5), fov=0.7), hud)


def bot(w: tc.ReadWorld, seat: int) -> Pad:
    """Tilt so as to roll at a steady pace towards the next cell of the trail."""
    marble = w.all(Marble).one()
    pos = (w.all(Board).one().rotation.inverse() * marble.pos).replace(y=0)
    nearest = min(range(len(TRAIL) - 1), key=lambda index: (TRAIL[index] - pos).length)
    push = (TRAIL[nearest + 1] - pos).normalized() * 1.4 - marble.velocity
    return Pad(tilt=Vec2(push.x, push.z))


TABLE = tc.Level(tc.Sun(Vec3(0.6, -1.5, 0.5)), tc.Box(Vec3(0, -4.5, 0), Vec3(70, 1, 70), color="#1f4a47"))
game = tc.Game("Marble", input=Pad, level=TABLE, on_join=join, systems=[play], view=view, bot=bot,
               board=tc.Board("seconds", best="lowest"), physics=tc.Physics(gravity=Vec3(0, -40, 0)))
