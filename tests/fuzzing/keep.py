"""A game that makes no demands of its world, so that whatever fails in it is the engine's."""

from enum import Enum, Flag
from pathlib import Path
from typing import Annotated

import msgspec

import tercet as tc
from sim_proc.game.callbacks import bot_inputs
from sim_proc.presenting.presenter import FrameOptions, Presenter
from sim_proc.step.outputs import TickOutput
from tercet import Vec2, Vec3


class Pad(tc.Input):
    move: Vec2 = tc.stick("wasd")
    jump: tc.Button = tc.button("space")


class Metal(Enum):
    TIN, GOLD = "t", "g"


class Charms(Flag):
    LUCK, DOOM = 1, 2


class Chest(tc.Entity):
    look = tc.Look("builtin:cube")
    coins: int = 0
    metal: Metal = Metal.TIN
    charms: Charms = Charms.LUCK
    locked: bool = False
    spill: Vec3 = Vec3()
    code: Annotated[tuple[int, ...], tc.MaxLength(3)] = ()


class Crane(tc.Entity, tc.Oriented):
    look = tc.Look("builtin:cube")
    stops: Annotated[tuple[Vec3, ...], tc.MaxLength(2)] = ()
    metals: Annotated[tuple[Metal, ...], tc.MaxLength(2)] = ()
    chests: Annotated[tuple[Chest, ...], tc.MaxLength(2)] = ()
    cell: tuple[int, int] = (0, 0)
    goal: Vec3 | None = None


class Hero(tc.Character):
    look = tc.Look("builtin:robot")
    seat: int = 0


class Guard(tc.Character):
    look = tc.Look("builtin:robot")


KINDS = [Chest, Crane, Guard]


def join(w, seat):
    w.spawn(Hero, pos=w.starts[0].pos, yaw=w.starts[0].yaw, seat=seat)


def walk(w):
    for hero in w.all(Hero):
        pad = w.input(Pad, hero.seat)
        hero.walk(pad.move.xz * 6)
        if pad.jump.pressed:
            hero.jump()
        for guard in w.all(Guard):
            guard.navigate(hero.pos, speed=2)


def view(w, seat):
    return tc.View(camera=tc.Follow(heroes[0]) if (heroes := w.all(Hero)) else None)


def bot(w, seat):
    return Pad(move=Vec2(tc.noise(w.tick // 9, seat) - 0.5, 1), jump=w.tick % 20 == 2)


def game_on(level):
    return tc.Game("Keep", input=Pad, level=level, seats=2, on_join=join, systems=[walk], view=view, bot=bot)


def show(run, ticks=4):
    """Step and present it, as far as the bytes that the other processes get."""
    presenter = Presenter(run.game, run.world, Path(), incarnation=1)
    encode = msgspec.msgpack.Encoder(enc_hook=lambda array: array.tobytes()).encode
    encode(presenter.manifest([]))
    for _ in range(ticks):
        output = TickOutput() if run.over else run.step(bot_inputs(run.game.bot, run.world))
        presenter.collect(output, now := run.world.tick / 60)
        encode(presenter.present(now, tc.Aim(), FrameOptions(), (0, 0)))
