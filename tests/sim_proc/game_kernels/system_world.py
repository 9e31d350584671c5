"""The world that the tests' systems run in: a little of everything that a compiled system can touch."""

import enum
import functools
import itertools
from typing import Annotated, NamedTuple

import numpy as np

import tercet as tc
from tercet import Vec2, Vec3


class Pad(tc.Input):
    move: Vec2 = tc.stick("wasd")
    look: tc.Aim = tc.aim()
    fire: tc.Button = tc.button("space")
    pick: int = tc.choice()
    zoom: float = tc.axis("wheel")
    cursor: tc.Pointer = tc.pointer()


class Mood(enum.Enum):
    CALM = "calm"
    WARY = "wary"
    ANGRY = "angry"


class Rank(enum.IntEnum):
    LOW = -4
    HIGH = 9


class Perk(enum.Flag):
    FAST = 1
    TALL = 4


class Pace(NamedTuple):
    speed: float
    steps: int


class Tally(tc.State):
    count: int = 0
    total: float = 0.0


class Career(tc.Profile):
    count: int = 0


class Mote(tc.Entity):
    weight = 2
    heat: float = 0.5
    count: int = 3
    lit: bool = False
    way: Vec3 = Vec3(1, -2, 0.5)
    flat: Vec2 = Vec2(0.25, -1)
    turn: tc.Quat = tc.Quat()
    mood: Mood = Mood.CALM
    rank: Rank = Rank.LOW
    perks: Perk = Perk.FAST
    friend: "Mote | None" = None
    goal: Vec3 | None = None
    note: Annotated[str, tc.MaxLength(1000)] = ""
    pair: tuple[int, int] = (1, 2)
    trail: Annotated[tuple[float, ...], tc.MaxLength(3)] = (1.0, -2.5)
    crowd: Annotated[tuple[tc.Entity, ...], tc.MaxLength(3)] = ()

    def boost(self, by=1):
        return self.heat * self.weight + by

    @property
    def is_hot(self):
        return self.heat > 0.4


class Spark(Mote, tc.Oriented):
    weight = 0.5

    def boost(self, by=1):
        return -super().boost(by=by * 2)


class Hero(tc.Actor):
    seat: int = 0


class Slab(tc.Mover):
    layer = "glass"


class Crate(tc.RigidBody):
    shape = tc.Cuboid(Vec3(1, 1, 1))


SPEEDS = {Mood.CALM: 1, Mood.WARY: 2.5, Mood.ANGRY: -3}
CORNERS = [Vec3(1, 0, 1), Vec3(-1, 0.5, 1), Vec3(0, 0, 0)]
PACES = Pace(1.5, 2), Pace(0, -1)
DAMAGE = {0: 1, 1: 0.125}
LEVELS = np.arange(3)
TURNS = itertools.cycle((1, 2))
DING = tc.Sound("builtin:coin")


def steer(a, b, *, limit=2):
    for step in range(3):
        if a + step > b:
            return step
    return min(a - b, limit)


@tc.kernel
def scramble(bits: int, way: Vec3) -> float:
    return (bits * 6364136223846793005 >> 60) + way.x


@tc.kernel
def cool(mote, by):
    mote.heat -= by


@functools.wraps(cool)
def cool_if_hot(mote, by):
    if mote.is_hot:
        cool(mote, by)


def scaler(factor):
    return lambda number: number * factor


def join(w, seat):
    w.spawn(Hero, seat=seat, pos=Vec3(2 * seat - 1, 0.1, 1))
    if seat == 0:
        motes = [
            w.spawn(kind, pos=Vec3(n - 2, 0.5 + n / 4, n % 2), heat=n / 3 - 0.5, count=n - 1)
            for n, kind in enumerate((Mote, Spark, Mote, Spark, Mote))
        ]
        for mote, friend in zip(motes, motes[2:], strict=False):
            mote.friend, mote.crowd = friend, (friend, motes[-1], mote)
        w.spawn(Slab, pos=Vec3(0, 0.5, -2), size=Vec3(4, 1, 1))


def churn(w):
    """Spawn and despawn, so that references go stale and columns move."""
    if w.tick % 3 == 2:
        w.despawn(w.all(Mote)[w.tick % 4])
        for _ in range(w.tick % 5 + 1):
            w.spawn(Spark if w.tick % 2 else Mote, pos=Vec3(w.tick / 9, 1, 0), friend=w.all(Mote)[0])


def bot(w, seat):
    return Pad(
        move=Vec2(tc.noise(w.tick, seat) - 0.5, 1),
        look=tc.Aim(w.tick / 3, -0.4),
        fire=tc.Button(held=w.tick % 4 < 2),
        pick=w.tick % 3,
        zoom=seat - 0.5,
        cursor=tc.Pointer(Vec3(seat, 5, 0), Vec3(0.1, -1, 0)) if w.tick % 2 else tc.Pointer(),
    )


def sim_of(system, *, with_bodies=False):
    crates = [tc.place(Crate, pos=Vec3(x, 0.5, 0), mass=5) for x in (-3, 1.5)] if with_bodies else []
    level = tc.Level(
        tc.Box(Vec3(0, -0.5, 0), Vec3(20, 1, 20)),
        tc.Box(Vec3(3, 1, 0), Vec3(2, 2, 6), ramp="+x"),
        tc.Zone("middle", Vec3(0, 1, 0), Vec3(3, 3, 3)),
        *crates,
    )
    game = tc.Game("Systems", input=Pad, level=level, seats=3, on_join=join, systems=[churn, system], bot=bot)
    sim = tc.Sim(game, seed=5)
    sim.join(2)
    return sim
