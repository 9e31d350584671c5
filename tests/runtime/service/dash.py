"""A race of about a second, which is quick to verify. A player's buttons can also make it misbehave."""

import os
import time
from itertools import count
from pathlib import Path

import tercet as tc
from tercet import Vec2, Vec3

REPLAYS = count()


class Pad(tc.Input):
    move: Vec2 = tc.stick("wasd")
    spin: tc.Button = tc.button("1")
    hoard: tc.Button = tc.button("2")
    fail: tc.Button = tc.button("3")
    vanish: tc.Button = tc.button("4")
    give_up: tc.Button = tc.button("5")


class Sprinter(tc.Entity):
    seat: int


def track(length):
    return tc.Level(tc.Zone("goal", Vec3(0, 0, length + 50), size=Vec3(100, 10, 100)))


def join(w, seat):
    w.spawn(Sprinter, seat=seat)
    if next(REPLAYS) == int(os.environ.get("DASH_GATE_AFTER", -1)):  # so that a test can kill it midway
        print("at the gate", flush=True)
        while not Path(os.environ["DASH_GATE"]).exists():
            time.sleep(0.01)


def run(w):
    for sprinter in w.all(Sprinter):
        pad = w.input(Pad, sprinter.seat)
        sprinter.pos += pad.move.xz * (0.2 + w.rng.random() / 100)
        misbehave(pad)
        if pad.give_up:
            w.finish(points=None)
    if w.inside(Sprinter, "goal"):
        w.finish(points=1000 - w.tick)


def misbehave(pad):
    hoard = []
    while pad.spin:
        time.sleep(0.01)
    while pad.hoard and len(hoard) < 150:
        hoard.append(b"x" * 10_000_000)
        time.sleep(0.005)
    if pad.vanish:
        os._exit(7)
    assert not pad.fail


def bot(w, seat):
    return Pad(move=Vec2(0, 1))


board = tc.Board("points", best="highest")
game = tc.Game("Dash", input=Pad, level=track(6), seats=2, on_join=join, systems=[run], bot=bot, board=board)
