"""A first-person shooter for up to 64 players. It never ends, and plays on any level."""

from math import pi

import tercet as tc
from tercet import Vec2, Vec3, World

SPEED, DAMAGE, RELOAD, RESPAWN = 7.0, 34, 15, 120  # the last two are in ticks
MAX_DRONES = 32
TEAM_COLORS = ("azure", "orange", "lime", "pink", "gold", "purple", "teal", "red")

HELP = (
    "{move}: walk    {fire}: fire    {jump}: jump    {crouch}: crouch    "
    "{summon}: call a drone    {warp}: next start"
)

HOP = tc.Cue(tc.Sound("builtin:jump", gain=0.5, rate_variance=0.06))
DUST = tc.Effect(count=10, emitter=tc.ConeEmitter(speed=(1, 2), half_angle=1.4), lifetime=0.4, color="sand")
SHOT = tc.Cue(tc.Sound("builtin:shot", gain=0.5, rate_variance=0.05))
SPARKS = tc.Effect(
    count=12, emitter=tc.ConeEmitter(speed=(2, 5)), lifetime=0.3, size=0.08, color="gold", blend="add"
)
OUCH = tc.Cue(tc.Sound("builtin:hurt", gain=0.6))
BURST = tc.Cue(
    tc.Sound("builtin:hurt", rate=0.6),
    tc.Effect(count=60, emitter=tc.SphereEmitter(speed=(2, 6)), color="orange"),
)
WARP = tc.Cue(tc.Sound("builtin:jump", rate=0.6))


class Pad(tc.Input):
    """One player's input."""

    move: Vec2 = tc.stick("wasd", "arrows", "left_stick", relative_to="camera")
    look: tc.Aim = tc.aim()
    jump: tc.Button = tc.button("space", "pad_south")
    fire: tc.Button = tc.button("mouse_left", "f", "right_trigger")
    crouch: tc.Button = tc.button("ctrl", "c", "pad_east")
    summon: tc.Button = tc.button("e", "pad_west")
    warp: tc.Button = tc.button("r", "pad_north")


class Fighter(tc.Actor):
    """The base of players and drones."""

    ready_on: int = 0  # the tick of its next attack, or of its return from the dead
    hurt_on: int = -99


class Player(Fighter):
    """A seat's fighter."""

    look = tc.Look("builtin:robot")
    body = tc.Body(height=1.75, turn_speed=0)  # as tall as the player that Quake maps are built for
    seat: int
    start: int
    score: int = 0


class Target(tc.Mover):
    look = tc.Look("builtin:sphere", color="gold")


class Drone(Fighter):
    """An enemy that runs at a player whom it has seen or heard, and stings."""

    look = tc.Look("builtin:sphere", color="red", scale=1.1)
    body = tc.Body(width=0.9, height=1.1)
    senses = tc.Senses(half_angle=2)

    def think(self, w: World) -> None:
        prey = w.nearest(Player, self.pos)
        if prey is None or prey.health == 0:
            return
        if (prey.pos - self.pos).length < 1.4 and w.tick >= self.ready_on:
            self.ready_on = w.tick + 3 * RELOAD
            wound(w, prey, DAMAGE / 2)
        goal = prey.pos if w.sees(self, prey) else self.heard(within=0.5)
        if goal is not None:
            self.navigate(goal, speed=4)


def quarter(x: int, z: int) -> list[tc.Box]:
    """Return one corner of the arena: a tower, with a ramp up one side and stairs up another."""
    stairs = [(10.5 - 0.6 * step, 2.4 - 0.3 * step) for step in range(1, 8)]
    return [
        tc.Box(Vec3(14 * x, 1.2, 14 * z), Vec3(7.6, 2.4, 7.6), color="sand"),
        tc.Box(Vec3(7.2 * x, 1.2, 15 * z), Vec3(6, 2.4, 4), color="orange", ramp="+x" if x > 0 else "-x"),
        *[tc.Box(Vec3(15 * x, top / 2, at * z), Vec3(4, top, 0.6), color="teal") for at, top in stairs],
        tc.Box(Vec3(5.5 * x, 2.5, 5.5 * z), Vec3(1.2, 5, 1.2), color="#c9ced6"),
        tc.Box(Vec3(8.5 * x, 0.5, 3 * z), Vec3(1.4, 1, 1.4), color="brown"),
    ]


def start(seat: int) -> tc.Start:
    """Return a seat's start, which is on a ring and faces the middle."""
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
    *[tc.place(Target, pos=Vec3(x, 4, z)) for x in (-14, 14) for z in (-14, 14)],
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


def send_home(w: World, player: Player) -> None:
    player.start += 1
    home = w.starts[player.start % len(w.starts)]
    player.teleport(home.pos, yaw=home.yaw)
    w.cue(WARP, source=player)


def wound(w: World, victim: Fighter, damage: float) -> bool:
    victim.hurt_on = w.tick
    if killed := victim.hurt(damage):
        victim.scale, victim.ready_on = 0.25, w.tick + RESPAWN
    w.cue(BURST if killed else OUCH, source=victim)
    return killed


def shoot(w: World, player: Player, aim: tc.Aim) -> None:
    player.ready_on = w.tick + RELOAD
    w.cue(SHOT, source=player)
    w.noise(player.eyes, 30, source=player)
    if hit := w.ray(player.eyes, aim.direction, 200):
        w.cue(SPARKS, at=hit.point, direction=hit.normal)
        if isinstance(hit.entity, Fighter) and hit.entity.health > 0:
            player.score += wound(w, hit.entity, DAMAGE)
        elif isinstance(hit.entity, Target):
            player.score += 1
            w.cue(BURST, source=hit.entity)
            hit.entity.teleport(w.rng.choice(w.starts).pos + Vec3(0, 4, 0))
        elif isinstance(hit.entity, tc.Switch):
            w.fire(hit.entity, by=player)


def run(w: World) -> None:
    abyss = w.bounds[0].y - 20
    for player in w.all(Player):
        pad = w.input(Pad, player.seat)
        player.yaw = pad.look.yaw
        if player.health == 0:
            continue
        player.walk(pad.move.xz * (SPEED / 2 if player.crouched else SPEED))
        if pad.crouch.held:
            player.crouch()
        if pad.jump.pressed:
            player.jump()
            if player.grounded:
                w.cue(HOP, source=player)
                w.cue(DUST, at=player.pos)
        if (pad.fire.held or pad.fire.pressed) and w.tick >= player.ready_on:
            shoot(w, player, pad.look)
        if pad.summon.pressed and len(w.all(Drone)) < MAX_DRONES:
            w.spawn(Drone, pos=w.rng.choice(w.starts).pos).navigate(player.pos, speed=4)
        if pad.warp.pressed or player.pos.y < abyss:
            send_home(w, player)


def revive(w: World) -> None:
    for fighter in w.all(Fighter):
        if fighter.health == 0 and w.tick >= fighter.ready_on:
            fighter.health, fighter.scale = 100, 1
            if isinstance(fighter, Player):
                send_home(w, fighter)
            else:
                fighter.teleport(w.rng.choice(w.starts).pos)


def view(w: tc.ReadWorld, seat: int) -> tc.View:
    me = player_in(w, seat)
    health = tc.Text(
        f"Health {me.health:.0f}", "bottom_left", color="red" if w.tick < me.hurt_on + 20 else "white"
    )
    hud = [tc.Text("+" if me.health else "Down!", "center", size=20 if me.health else 56), health]
    hud.append(tc.Text(f"Score {me.score}", "bottom_right"))
    if w.tick * w.dt < 6:
        hud.append(tc.Text(HELP, "top", size=20, keys=True))
    return tc.View(camera=tc.FirstPerson(me), hud=hud)


def bot(w: tc.ReadWorld, seat: int) -> Pad:
    """Wander, turn away from what is ahead, hop now and then, and fire in bursts at what is in sight."""
    me = player_in(w, seat)
    ahead = tc.Aim(me.yaw).direction
    slowed = me.grounded and me.velocity.length < 0.4 * SPEED
    foes = [*w.all(Fighter), *w.all(Target)] if w.tick % 180 > 150 else []
    if foe := next((each for each in foes if each is not me and w.sees(me, each)), None):
        way = foe.center - me.eyes
        aim = tc.Aim(tc.atan2(way.x, way.z), tc.atan2(way.y, way.replace(y=0).length))
        return Pad(move=Vec2(-ahead.z, ahead.x), look=aim, fire=tc.Button(held=True))
    if slowed or w.ray(me.center, ahead, 2.5):
        turn = 4.0 if tc.noise(w.tick // 240, seat) < 0.5 else -4.0
    else:
        turn = 2.4 * (tc.noise(w.tick // 45, seat, 1) - 0.5)
    hop = tc.noise(w.tick // 10, seat, 2) < 0.06
    return Pad(move=Vec2(ahead.x, ahead.z), look=tc.Aim(me.yaw + turn * w.dt), jump=tc.Button(held=hop))


game = tc.Game(
    "Arena",
    input=Pad,
    level=ARENA,
    seats=64,
    on_join=join,
    on_leave=leave,
    systems=[run, revive],
    view=view,
    bot=bot,
)
