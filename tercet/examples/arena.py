"""A first-person playground for up to sixteen. It never ends, and plays on any level."""

from math import pi

import tercet as tc
from tercet import Vec2, Vec3, World

SPEED = 7.0
TEAM_COLORS = ("azure", "orange", "lime", "pink", "gold", "purple", "teal", "red")

HOP = tc.Cue(tc.Sound("builtin:jump", gain=0.5, rate_variance=0.06))
DUST = tc.Effect(count=10, emitter=tc.ConeEmitter(speed=(1, 2), half_angle=1.4), lifetime=0.4, color="sand")
WARP = tc.Cue(tc.Sound("builtin:jump", rate=0.6))


class Pad(tc.Input):
    move: Vec2 = tc.stick("wasd", "arrows", "left_stick", relative_to="camera")
    look: tc.Aim = tc.aim()
    jump: tc.Button = tc.button("space", "pad_south")
    warp: tc.Button = tc.button("r", "pad_north")


class Player(tc.Character):
    look = tc.Look("builtin:robot")
    body = tc.Body(height=1.75, turn_speed=0)  # as tall as the player that Quake maps are built for
    seat: int
    start: int


def quarter(x: int, z: int) -> list[tc.Box]:
    """One corner of the arena: a tower, with a ramp up one side and stairs up another."""
    stairs = [(10.5 - 0.6 * step, 2.4 - 0.3 * step) for step in range(1, 8)]
    return [
        tc.Box(Vec3(14 * x, 1.2, 14 * z), Vec3(7.6, 2.4, 7.6), color="sand"),
        tc.Box(Vec3(7.2 * x, 1.2, 15 * z), Vec3(6, 2.4, 4), color="orange", ramp="+x" if x > 0 else "-x"),
        *[tc.Box(Vec3(15 * x, top / 2, at * z), Vec3(4, top, 0.6), color="teal") for at, top in stairs],
        tc.Box(Vec3(5.5 * x, 2.5, 5.5 * z), Vec3(1.2, 5, 1.2), color="#c9ced6"),
        tc.Box(Vec3(8.5 * x, 0.5, 3 * z), Vec3(1.4, 1, 1.4), color="brown"),
    ]


def start(seat: int) -> tc.Start:
    """On a ring, facing the middle."""
    yaw = (seat * 7 % 16 + 0.25) * pi / 8
    return tc.Start(tc.Aim(yaw).direction * -12, yaw)


ARENA = tc.Level(
    tc.Sun(direction=Vec3(0.6, -1, 0.9)),
    tc.Box(Vec3(0, -0.5, 0), Vec3(38, 1, 38), color="#7d8794"),
    *[tc.Box(Vec3(side, 2.25, 0), Vec3(1, 4.5, 35.6), color="#a9b2bd") for side in (-18.3, 18.3)],
    *[tc.Box(Vec3(0, 2.25, side), Vec3(37.6, 4.5, 1), color="#a9b2bd") for side in (-18.3, 18.3)],
    tc.Box(Vec3(0, 0.15, 0), Vec3(7, 0.3, 7), color="azure"),
    tc.Box(Vec3(0, 0.45, 0), Vec3(4, 0.3, 4), color="gold"),
    *[box for x in (-1, 1) for z in (-1, 1) for box in quarter(x, z)],
    *[start(seat) for seat in range(16)],
)


def player_in(w: tc.ReadWorld, seat: int) -> Player:
    return w.all(Player).one(lambda player: player.seat == seat)


def join(w: World, seat: int) -> None:
    home = w.starts[seat % len(w.starts)]
    w.spawn(
        Player, pos=home.pos, yaw=home.yaw, seat=seat, start=seat, tint=TEAM_COLORS[seat % len(TEAM_COLORS)]
    )


def leave(w: World, seat: int) -> None:
    w.despawn(player_in(w, seat))


def run(w: World) -> None:
    abyss = w.bounds[0].y - 20
    for player in w.all(Player):
        pad = w.input(Pad, player.seat)
        player.yaw = pad.look.yaw
        player.walk(pad.move.xz * SPEED)
        if pad.jump.pressed:
            player.jump()
            if player.grounded:
                w.cue(HOP, source=player)
                w.cue(DUST, at=player.pos)
        if pad.warp.pressed or player.pos.y < abyss:
            player.start += 1
            home = w.starts[player.start % len(w.starts)]
            player.teleport(home.pos, yaw=home.yaw)
            w.cue(WARP, source=player)


def view(w: tc.ReadWorld, seat: int) -> tc.View:
    hud = [tc.Text("+", "center", size=20)]
    if w.tick * w.dt < 6:
        hud.append(tc.Text("WASD: walk    Space: jump    R: next start    Esc: pause", "bottom", size=20))
    return tc.View(camera=tc.FirstPerson(player_in(w, seat)), hud=hud)


def bot(w: tc.ReadWorld, seat: int) -> Pad:
    """Wanders, turns away from what is in front of it, and hops now and then."""
    me = player_in(w, seat)
    ahead = tc.Aim(me.yaw).direction
    slowed = me.grounded and me.velocity.length < 0.4 * SPEED
    if slowed or w.ray(me.center, ahead, 2.5):
        turn = 4.0 if tc.noise(w.tick // 240, seat) < 0.5 else -4.0
    else:
        turn = 2.4 * (tc.noise(w.tick // 45, seat, 1) - 0.5)
    hop = tc.noise(w.tick // 10, seat, 2) < 0.06
    return Pad(move=Vec2(ahead.x, ahead.z), look=tc.Aim(me.yaw + turn * w.dt), jump=tc.Button(held=hop))


game = tc.Game(
    "Arena", input=Pad, level=ARENA, seats=16, on_join=join, on_leave=leave, systems=[run], view=view, bot=bot
)
