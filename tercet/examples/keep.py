"""Hold a castle's courtyard with up to three friends. All that takes time is a script: start at `siege`."""

from math import pi, tau
from typing import Annotated

import tercet as tc
from tercet import Quat, Vec2, Vec3, World


class Pad(tc.Input):
    move: Vec2 = tc.stick("wasd", "left_stick", relative_to="camera")
    strike: tc.Button = tc.button("space", "j", "pad_west")
    dodge: tc.Button = tc.button("shift", "k", "pad_east")
    picked: int = tc.choice()


FIRE, MAIL, NEXT = 1, 2, 3  # the values of the dialogue's choices
UP, GATEWAY, PORCH = Vec3(0, 1, 0), Vec3(0, 0, -9), Vec3(-6, 0, -6.5)
COLORS = ("azure", "lime", "gold", "pink")  # one for each seat
HELP = "{move}: walk     {strike}: strike     {dodge}: dodge"
CUBE, BALL = tc.Look("builtin:cube"), tc.Look("builtin:sphere", shadow=False)
SWISH = tc.Sound("builtin:jump", gain=0.2, rate=1.8, rate_variance=0.15)
ROAR = tc.Cue(tc.Sound("builtin:hurt", rate=0.3), tc.Shake(0.6))
HIT = tc.Cue(tc.Sound("builtin:hurt", gain=0.4, rate_variance=0.2, attenuation=tc.NoAttenuation()),
             tc.Effect(count=12, emitter=tc.SphereEmitter(speed=(3, 6)), size=0.16, color="gold"))
BOOM = tc.Cue(tc.Sound("builtin:shot", gain=0.5, rate=0.4, attenuation=tc.NoAttenuation()), tc.Shake(0.2),
              tc.Effect(count=50, emitter=tc.ConeEmitter((4, 9), 1.4), size=0.6, color="orange", blend="add"))


class Stage(tc.State):  # what the scripts tell the view
    chapter: Annotated[str, tc.MaxLength(40)] = ""
    line: Annotated[str, tc.MaxLength(120)] = ""
    asks: bool = False
    gift: int = 0
    cinema: float = 1.0  # at 1 all players see the shot from `eye` to `focus`, and at 0 their own knights
    eye: Vec3 = Vec3(10, 12, 22)
    focus: Vec3 = GATEWAY
    night: float = 0.0


class Mark(tc.Entity):  # the ground on which a blast falls when `filled` reaches 1
    radius: float
    filled: float = 0.01


class Fighter(tc.Actor, tc.Oriented, tc.Styled):
    look = tc.Look("builtin:robot")
    swing: float = -0.5  # its sword's angle to the left of straight ahead

    def suffer(self, w: World, damage: float, push: Vec3) -> None:
        self.hurt(damage)
        self.velocity = push
        w.cue(HIT, at=self.center)
        w.start(self.flash, owner=self)

    @tc.script
    async def flash(self, w: World) -> None:
        self.emissive = "#ffffff90"
        await tc.sleep(0.07)
        self.emissive = None

    @tc.script
    async def slash(self, w: World, enemy: "type[Fighter]", reach: float, damage: int, windup: float) -> None:
        """Face the nearest enemy, draw the sword back, and sweep it through all enemies in front."""
        if (target := nearest(w, enemy, self.pos)) and (target.pos - self.pos).length < 2 * reach:
            self.yaw = tc.atan2(target.pos.x - self.pos.x, target.pos.z - self.pos.z)
        await tc.tween(self, seconds=windup, ease="out", swing=-2.4)
        w.cue(SWISH)
        for victim in w.near(enemy, self.pos, reach):
            if victim.health and way(self.pos, victim.pos).dot(self.forward) > -0.3:
                victim.suffer(w, damage, way(self.pos, victim.pos) * 10)
        await tc.tween(self, seconds=0.12, ease="out", swing=1.6)
        await tc.tween(self, seconds=0.25, ease="in_out", swing=-0.5)

    @tc.script
    async def tilt(self, w: World, pitch: float, seconds: float) -> None:
        await tc.tween(self, seconds=seconds, ease="out_bounce", rotation=Quat.euler(self.yaw, pitch))


class Knight(Fighter):
    seat: int
    attacking: tc.Task | None = None  # each of these two lasts until its cooldown is over
    dodging: tc.Task | None = None
    is_immune: bool = False

    def suffer(self, w: World, damage: float, push: Vec3) -> None:
        if self.health and not self.is_immune:
            super().suffer(w, damage * (0.5 if w.state(Stage).gift == MAIL else 1), push)

    @tc.script
    async def attack(self, w: World) -> None:
        await self.slash(w, Foe, reach=2.7, damage=26 if w.state(Stage).gift == FIRE else 20, windup=0.06)

    @tc.script
    async def dodge(self, w: World, direction: Vec3) -> None:
        if self.attacking:
            self.attacking.cancel()
        self.is_immune, self.opacity, self.velocity = True, 0.4, direction * 22
        await tc.tween(self, seconds=0.3, swing=-0.5)
        self.is_immune, self.opacity = False, 1
        await tc.sleep(0.3)

    @tc.script
    async def live(self, w: World) -> None:
        """Fall when knocked out, and get up when a friend comes near or after eight seconds."""
        while True:
            await tc.until(lambda: self.health == 0)
            await self.tilt(w, 1.45, seconds=1)
            await tc.race(tc.until(lambda: any(k.health for k in w.near(Knight, self.pos, 2))), tc.sleep(8))
            await self.tilt(w, 0, seconds=0.4)
            self.health = 50


class Foe(Fighter):
    @tc.script
    async def chase(self, w: World, speed: float, within: float) -> None:
        try:
            while (prey(w, self.pos) - self.pos).length > within:
                self.navigate(prey(w, self.pos), speed)
                await tc.sleep(0.1)
        finally:
            self.nav_speed = 0

    @tc.script
    async def brawl(self, w: World) -> None:
        while True:
            await self.chase(w, speed=4, within=1.6)
            await self.slash(w, Knight, reach=2, damage=8, windup=0.45)

    @tc.script
    async def bombard(self, w: World) -> None:
        while True:
            await self.chase(w, speed=3, within=9)
            await tc.gather(blast(w, prey(w, self.pos), radius=1.8, seconds=1.2), tc.sleep(2.5))

    @tc.script
    async def raid(self, w: World, is_mage: bool) -> None:
        await tc.until(lambda: self.grounded)
        await tc.race(tc.until(lambda: self.health == 0), self.bombard(w) if is_mage else self.brawl(w))
        await tc.gather(self.tilt(w, 1.45, seconds=0.5), tc.tween(self, seconds=0.8, ease="in", opacity=0))
        w.despawn(self)


class Warlord(Foe):
    body = tc.Body(width=1.5, height=4, passes=("characters",))

    def suffer(self, w: World, damage: float, push: Vec3) -> None:
        super().suffer(w, damage / (3 * len(w.seats)), self.velocity)

    @tc.script
    async def cleave(self, w: World, speed: float) -> None:
        while True:
            await tc.race(self.chase(w, speed, within=3), tc.sleep(3))
            spot = self.pos + self.forward * 2
            await tc.gather(blast(w, spot, radius=3, seconds=1), tc.tween(self, seconds=1, swing=-2.4))
            await tc.tween(self, seconds=0.7, ease="out_expo", swing=1.2)

    @tc.script
    async def pounce(self, w: World) -> None:
        while True:
            goal = prey(w, self.pos)
            self.velocity = (goal - self.pos).replace(y=13) * 0.95  # a leap of about a second
            await blast(w, goal, radius=3.6, seconds=1.05)
            await tc.sleep(2.2)

    @tc.script
    async def rouse(self, w: World, chapter: str, tint: str, night: float) -> None:
        """Begin a phase of the fight: roar, grow and heal, while the evening darkens."""
        begin(w, chapter)
        w.cue(ROAR)
        await tc.gather(tc.tween(self, seconds=1.5, health=100, tint=tint, scale=self.scale + 0.2),
                        tc.tween(w.state(Stage), seconds=1.5, night=night))


def way(start: Vec3, end: Vec3) -> Vec3:
    return (end - start).replace(y=0).normalized()


def nearest(w: tc.ReadWorld, kind: type[Fighter], pos: Vec3) -> Fighter | None:
    standing = [fighter for fighter in w.all(kind) if fighter.health]
    return min(standing, key=lambda fighter: (fighter.pos - pos).length, default=None)


def prey(w: World, pos: Vec3) -> Vec3:
    """Return the place of the standing knight who is nearest, or the middle of the yard if there is none."""
    return knight.pos if (knight := nearest(w, Knight, pos)) else Vec3()


def begin(w: World, chapter: str) -> None:
    """Show a chapter's title, and give some health back to the knights who stand."""
    w.state(Stage).chapter = chapter
    for knight in w.all(Knight):
        if knight.health:
            knight.health = min(100, knight.health + 40)


@tc.script
async def blast(w: World, pos: Vec3, radius: float, seconds: float) -> None:
    """Mark the ground, and then hurt the knights who are still there. A cancel takes the mark away."""
    mark = w.spawn(Mark, pos=pos.replace(y=0.06), radius=radius)
    try:
        await tc.tween(mark, seconds=seconds, filled=1)
        w.cue(BOOM, at=mark.pos)
        for knight in w.near(Knight, mark.pos, radius):
            knight.suffer(w, 20, way(pos, knight.pos) * 14)
    finally:
        w.despawn(mark)


@tc.script
async def firestorm(w: World) -> None:
    while True:
        spot = Vec3(w.rng.uniform(-10, 10), 0, w.rng.uniform(-7, 7))
        await tc.gather(blast(w, spot, 2, 1.1), blast(w, -spot, 2, 1.3), blast(w, prey(w, spot), 2, 1.5))


@tc.script
async def wave(w: World, size: int) -> None:
    """Send raiders over the side walls, and wait until none is left. Every fourth one is a mage."""
    for number in range(size):
        side, is_mage = 1 if number % 2 else -1, number % 4 == 3
        raider = w.spawn(Foe, pos=Vec3(12 * side, 5, w.rng.uniform(-5, 6)), yaw=-side * pi / 2, health=50,
                         velocity=Vec3(-5 * side, 5, 0), tint="purple" if is_mage else "red", scale=0.9)
        w.start(raider.raid, is_mage, owner=raider)
        await tc.sleep(3.5 / size)
    await tc.until(lambda: len(w.all(Foe)) == len(w.all(Warlord)))


@tc.script
async def say(w: World, line: str) -> None:
    w.state(Stage).line = line
    await tc.race(tc.chosen(), tc.sleep(1 + len(line) / 25))
    w.state(Stage).line = ""


@tc.script
async def council(w: World) -> None:
    stage, steward = w.state(Stage), w.spawn(Fighter, pos=PORCH, yaw=0.6)
    await tc.tween(stage, seconds=2.5, ease="in_out", eye=PORCH + Vec3(4.5, 2.4, 6.5), focus=PORCH + UP * 0.7)
    await say(w, "Steward: The Warlord is at our gate, and his raiders are on the walls!")
    stage.line, stage.asks = "Steward: The forge has time for one gift. Which shall it be?", True
    while stage.gift not in (FIRE, MAIL):  # a friend's late click on "Next" is no answer
        stage.gift = await tc.chosen()
    stage.asks = False
    await say(w, "Steward: Then let them burn." if stage.gift == FIRE else "Steward: Then stand firm.")
    steward.navigate(PORCH - Vec3(0, 0, 2), speed=3)
    await tc.tween(stage, seconds=1.2, ease="in_out", cinema=0)
    w.despawn(steward)


@tc.script
async def entrance(w: World) -> Warlord:
    stage, gate = w.state(Stage), w.all(tc.Door).one()
    boss = w.spawn(Warlord, pos=GATEWAY - Vec3(0, 0, 3), scale=2, tint="#59607a", health=1)
    stage.chapter, stage.eye, stage.focus = "", Vec3(4, 6, 6), GATEWAY + UP * 2
    await tc.tween(stage, seconds=1.5, ease="in_out", cinema=1)
    w.cue(ROAR)
    gate.set_open(True)
    await tc.gather(tc.event("arrive", gate), tc.tween(stage, seconds=2, ease="in_out", eye=Vec3(-3, 4, 3)))
    await tc.until(lambda: boss.navigate(GATEWAY + Vec3(0, 0, 4.5), speed=4))
    gate.set_open(False)
    await say(w, "Warlord: Is this all that guards the keep?")
    await tc.tween(stage, seconds=1, ease="in_out", cinema=0)
    return boss


@tc.script
async def siege(w: World) -> None:
    await council(w)
    for number in (1, 2, 3):
        begin(w, f"Wave {number} of 3")
        await wave(w, size=2 + number * (1 + len(w.seats)))
    boss = await entrance(w)
    await boss.rouse(w, "I. The Warlord", "#59607a", night=0.2)
    await tc.race(tc.until(lambda: boss.health == 0), boss.cleave(w, speed=3.5))
    await boss.rouse(w, "II. The Warlord Leaps", "orange", night=0.55)
    await tc.race(tc.until(lambda: boss.health == 0), tc.gather(boss.pounce(w), wave(w, 1 + len(w.seats))))
    await boss.rouse(w, "III. The Sky Burns", "red", night=1)
    await tc.race(tc.until(lambda: boss.health == 0), boss.cleave(w, speed=5), firestorm(w))
    for foe in w.all(Foe):
        foe.health = 0
    w.cue(ROAR)
    await tc.gather(boss.tilt(w, 1.45, seconds=1.5), tc.tween(w.state(Stage), seconds=2.5, night=0))


@tc.script
async def story(w: World) -> None:
    first = await tc.race(siege(w), tc.until(lambda: w.seats and not nearest(w, Knight, Vec3())))
    if first == 1:
        await tc.sleep(0.9)  # for the last knight to fall
    w.cue(tc.Sound("builtin:win") if first == 0 else ROAR)
    w.finish(won=first == 0, seconds=round(w.tick * w.dt, 2))


def knight_in(w: tc.ReadWorld, seat: int) -> Knight:
    return w.all(Knight).one(lambda knight: knight.seat == seat)


def join(w: World, seat: int) -> None:
    pos = PORCH + Quat.euler(yaw=1.45 - 1.9 * (seat % 2) + 0.45 * (seat // 2)) * Vec3(0, 0, 2.6)
    knight = w.spawn(Knight, seat=seat, pos=pos, yaw=Quat.looking(PORCH - pos).yaw, tint=COLORS[seat])
    w.start(knight.live, owner=knight)


def leave(w: World, seat: int) -> None:
    w.despawn(knight_in(w, seat))


def control(w: World) -> None:
    for knight in w.all(Knight):
        pad = w.input(Pad, knight.seat)
        if knight.health == 0 or w.state(Stage).cinema > 0.5:
            continue
        knight.walk(pad.move.xz * (4 if knight.attacking else 7))
        if pad.dodge.pressed and not knight.dodging:
            knight.dodging = w.start(knight.dodge, pad.move.xz or knight.forward, owner=knight)
        elif (pad.strike.held or pad.strike.pressed) and not (knight.attacking or knight.is_immune):
            knight.attacking = w.start(knight.attack, owner=knight)


def wall(center: Vec3, size: Vec3) -> list[tc.Box]:
    """Return a wall or a tower, with merlons along its top."""
    across, along = (round((length - 1) / 1.5) for length in (size.x, size.z))
    spots = [center + 1.5 * Vec3(x - across / 2, 0, z - along / 2) + UP * (size.y + 0.3)
             for x in range(across + 1) for z in range(along + 1)]
    return [tc.Box(center + UP * size.y / 2, size, color="#b3ab9d"),
            *[tc.Box(spot, Vec3(0.8, 0.6, 0.8), color="#c9c1b2", solid=False) for spot in spots]]


LAMPS = [Vec3(x, 3, -8.8) for x in (-8.5, -3.6, 3.6, 8.5)]
COURTYARD = tc.Level(
    tc.Box(Vec3(0, -0.6, 0), Vec3(300, 1, 300), color="#5f9450", shadow=False),
    tc.Box(Vec3(0, -0.5, -3), Vec3(25, 1, 25), color="#8d887c", shadow=False),
    tc.Box(Vec3(0, 0, 0), Vec3(4, 0.04, 18), color="#a8a08c", solid=False, shadow=False),
    *[box for x in (-1, 1) for box in (
        *wall(Vec3(12.5 * x, 0, 0), Vec3(1, 3, 18)), *wall(Vec3(8 * x, 0, -9.5), Vec3(7, 5, 1)),
        *wall(Vec3(13 * x, 0, -10), Vec3(4, 7.5, 4)), *wall(Vec3(3.6 * x, 0, -10.1), Vec3(2.5, 9, 2.5)),
        tc.Box(Vec3(3.6 * x, 6, -8.8), Vec3(1.4, 3.2, 0.1), color="azure"))],
    *wall(Vec3(0, 0, 9.5), Vec3(26, 0.9, 1)), *wall(Vec3(0, 5.2, -9.6), Vec3(4.6, 2.6, 1)),
    tc.Box(PORCH + Vec3(-0.4, 1.2, -2.5), Vec3(1.5, 2.4, 0.1), color="brown"),
    *[tc.Box(pos, Vec3(0.35, 0.5, 0.5), material=tc.Material("gold", emissive="orange")) for pos in LAMPS],
    *[tc.Light(pos + Vec3(0, 0, 1.5), "orange", intensity=5) for pos in LAMPS],
    tc.place(tc.Door, pos=Vec3(0, 2.6, -9.6), size=Vec3(4.6, 5.2, 0.3), remote=True, wait=-1, visible=False),
)


def props(w: tc.ReadWorld) -> list[tc.Prop | tc.Line]:
    """Return the portcullis, the swords and the marks on the ground."""
    gate, is_aflame = w.all(tc.Door).one(), w.state(Stage).gift == FIRE
    drawn: list[tc.Prop | tc.Line] = [
        tc.Prop(CUBE, gate.pos + axis * 0.7 * step, scale=size, tint="#30343c") for step in range(-3, 4)
        for axis, size in ((Vec3(1, 0, 0), Vec3(0.16, 5.2, 0.16)), (UP, Vec3(4.6, 0.14, 0.14)))]
    for fighter in w.all(Fighter):
        turn, size = fighter.rotation * Quat.euler(fighter.swing, 0.3), fighter.scale
        pos = fighter.pos + (fighter.up * 0.7 + fighter.right * 0.35 + turn.forward * 0.8) * size
        glow = "orange" if is_aflame and isinstance(fighter, Knight) else None
        drawn.append(tc.Prop(CUBE, pos, rotation=turn, scale=Vec3(0.16, 0.06, 1.4) * size, emissive=glow,
                             opacity=fighter.opacity))
    for mark in w.all(Mark):
        ring = [mark.pos + Quat.euler(tau * step / 32).forward * mark.radius for step in range(33)]
        width = 2 * mark.radius * mark.filled
        drawn += [tc.Line(ring, "red"),
                  tc.Prop(BALL, mark.pos, scale=Vec3(width, 0.05, width), emissive="red", opacity=0.5)]
    return drawn


def view(w: tc.ReadWorld, seat: int) -> tc.View:
    stage, me = w.state(Stage), knight_in(w, seat)
    hud: list[tc.Widget] = [tc.Text(stage.chapter, "top", size=32)]
    if stage.cinema > 0:
        hud += [tc.Placed(tc.Rectangle((4000, 70 * stage.cinema), edge, "black"), (0, 0), origin=edge)
                for edge in ("top", "bottom")]
    else:
        hud += [tc.Bar(boss.health / 100, "top", (420, 16), "red") for boss in w.all(Warlord)]
        hud += [tc.Placed(tc.Bar(knight.health / 100, size=(56, 8), color=COLORS[knight.seat]), knight)
                for knight in w.all(Knight)]
        hud.append(tc.Text(HELP if me.health else "You are down. Wait for a friend", "bottom", 20, keys=True))
    if stage.line:
        gifts = [tc.Choice("Burning swords: hit harder", FIRE), tc.Choice("Mail: take half the harm", MAIL)]
        answers = gifts if stage.asks else [tc.Choice("Next", NEXT, "right", size=18)]
        hud.append(tc.Panel([tc.Text(stage.line, size=24, width=540), *answers], "bottom"))
    if w.result is not None:
        ending = "The keep stands!" if w.result["won"] else "The keep has fallen"
        hud = [tc.Panel([tc.Text(ending, size=48)], "bottom", offset=(0, -60))]
    focus = Vec3(me.pos.x * 0.65, 0, me.pos.z * 0.6 - 1.5)
    camera = tc.Camera(tc.lerp(focus + Vec3(0, 13, 13), stage.eye, stage.cinema),
                       tc.lerp(focus, stage.focus, stage.cinema), fov=0.85, smooth=0.12)
    r, g, b = tc.lerp(Vec3(1, 0.95, 0.85), Vec3(0.4, 0.5, 0.85), stage.night)
    sun, sky = tc.Sun(Vec3(0.7, -1.1, -0.6), color=(r, g, b)), tc.Sky(ambient=1 - 0.55 * stage.night)
    return tc.View(camera, hud, props=props(w), sun=sun, sky=sky)


def bot(w: tc.ReadWorld, seat: int) -> Pad:
    """Ask for burning swords, fight the nearest foe, and leave each mark before it is full."""
    me = knight_in(w, seat)
    foe = nearest(w, Foe, me.pos)
    gap = (foe.pos if foe else Vec3(2 * seat - 3, 0, -1)) - me.pos
    move = gap.normalized() if gap.length > 2.2 else Vec3()
    marks = [m for m in w.all(Mark) if m.filled > 0.4 and (m.pos - me.pos).length < m.radius + 0.4]
    if marks:
        move = way(marks[0].pos, me.pos * 0.95) or me.right
    return Pad(move=Vec2(move.x, move.z), picked=FIRE if w.state(Stage).asks and w.tick % 120 == 0 else 0,
               strike=tc.Button(held=foe is not None and gap.length < 2.7 and not marks),
               dodge=tc.Button(pressed=any(mark.filled > 0.75 for mark in marks)))


game = tc.Game("Keep", input=Pad, level=COURTYARD, seats=len(COLORS), on_join=join, on_leave=leave,
               systems=[control], scripts=[story], view=view, bot=bot)
