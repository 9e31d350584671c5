"""A frozen game, with which rally-v2.tape, rally-v1.profile and rally-v1.ghost were made. Do not edit it."""

from enum import Enum
from typing import Annotated

import tercet as tc


class Medal(Enum):
    NONE = "none"
    GOLD = "gold"


class Pad(tc.Input):
    gas: float = tc.axis(("s", "w"))
    zoom: float = tc.axis("wheel")
    cursor: tc.Pointer = tc.pointer()
    said: str = tc.typed_text(max_length=12)


class Career(tc.Profile):
    races: int = 0
    boost: float = 0.0
    medal: Medal = Medal.NONE
    name: Annotated[str, tc.MaxLength(12)] = ""
    laps: Annotated[tuple[int, ...], tc.MaxLength(4)] = ()


class Car(tc.Entity):
    look = tc.Look("builtin:cube")
    seat: int = 0


def join(w, seat):
    w.spawn(Car, seat=seat)
    w.profile(Career, seat).races += 1


def drive(w):
    for car in w.all(Car):
        pad, career = w.input(Pad, car.seat), w.profile(Career, car.seat)
        car.pos += tc.Vec3(pad.zoom, 0, pad.gas * (1 + career.boost))
        car.yaw = pad.cursor.direction.x
        if pad.said:
            career.name = pad.said
        if car.pos.z >= 60:
            career.medal = Medal.GOLD
            career.laps = (*career.laps[-3:], w.tick)
            w.keep("best")
            w.finish(ticks=w.tick, name=career.name)


def bot(w, seat):
    cursor = tc.Pointer(tc.Vec3(0, 9, 0), tc.Vec3(w.tick / 50, -1, 0))
    return Pad(gas=1, zoom=float(w.tick == 3), cursor=cursor, said="Zoë 🙂" if w.tick == 7 else "")


def view(w, seat):
    return tc.View(ghosts=[tc.Ghost("best", Car)])


game = tc.Game("Rally", input=Pad, seats=64, on_join=join, systems=[drive], bot=bot, view=view)
