# A game as it was written for the first release. It never changes, and every release must run it.
"""Take five coins, and get through the gate before the ghost gets you."""

import tercet as tc
from tercet import Vec2, Vec3, World


class Pad(tc.Input):  # also defines the tape, the packets and the rebinding screen
    move: Vec2 = tc.stick("wasd", "left_stick", relative_to="camera")
    jump: tc.Button = tc.button("space", "pad_south")


SPARKS = tc.Effect(count=16, emitter=tc.SphereEmitter(speed=(1, 3)), lifetime=(0.3, 0.6), color="gold")
DING = tc.Cue(tc.Sound("builtin:coin", rate_variance=0.08, max_instances=4), SPARKS)
OUCH = tc.Cue(tc.Sound("builtin:hurt"), tc.Shake(0.3))
FANFARE = tc.Cue(tc.Sound("builtin:win"), confirmed_only=True)
GRIND = tc.Sound("builtin:grind", loop=True, attenuation=tc.InverseRolloff(reference=2, maximum=40))
START, LAIR = Vec3(0, 0, -8), Vec3(-9, 0, -2)


class Runner(tc.Character):  # a class is a table of numpy columns; an instance is one row
    look = tc.Look("builtin:robot", color="azure")
    seat: int
    coins: int = 0


class Coin(tc.Entity):
    look = tc.Look("builtin:coin", color="gold", spin=3.0)


class Gate(tc.Mover):
    look = tc.Look("builtin:cube", color="brown")


class Ghost(tc.Character):
    look = tc.Look("builtin:sphere", color="red")


class Race(tc.State):  # one per world, in place of globals
    winner: Runner | None = None


YARD = tc.Level(  # or tc.Level.load("yard.map", kinds=[Coin, Gate, Ghost])
    tc.Sun(direction=Vec3(1, -2, 1)),
    tc.Box(Vec3(0, -0.5, 4), size=Vec3(24, 1, 32), color="green"),
    tc.Box(Vec3(-5, 1, 2), size=Vec3(6, 2, 1)),
    *[tc.Box(Vec3(x, 1.5, 12), size=Vec3(10, 3, 1)) for x in (-7, 7)],
    *[tc.place(Coin, pos=Vec3(0, 1, z)) for z in (-4, -1, 3, 7, 9)],
    tc.place(Gate, pos=Vec3(0, 1.5, 12), size=Vec3(4, 3, 0.5)),
    tc.place(Ghost, pos=LAIR),
    tc.Zone("exit", Vec3(0, 1, 16), size=Vec3(24, 4, 4)),
)


def join(w: World, seat: int) -> None:
    w.spawn(Runner, pos=START + Vec3(seat, 0, 0), seat=seat)


def run(w: World) -> None:
    for runner in w.all(Runner):
        pad = w.input(Pad, runner.seat)
        runner.walk(pad.move.xz * 6)
        if pad.jump.pressed:
            runner.jump()
        for coin in w.near(Coin, runner.center, 1.0):
            runner.coins += 1
            w.cue(DING, source=coin)
            w.despawn(coin)
        if runner.pos.y < -10:
            runner.teleport(START)


def magnet(w: World) -> None:  # whole columns: five coins or ten thousand
    pos = w.all(Coin).column(Coin.pos)
    for runner in w.all(Runner):
        pull = runner.center.array - pos
        close = tc.length(pull) < 1.5
        pos[close] += pull[close] * (4 * w.dt)


def chase(w: World) -> None:
    for ghost in w.all(Ghost):
        if prey := w.nearest(Runner, ghost.pos):
            ghost.navigate(prey.pos, speed=2)
        for caught in w.near(Runner, ghost.pos, 1.1):
            w.cue(OUCH, at=caught.center)
            caught.teleport(START)
            ghost.teleport(LAIR)


def open_gate(w: World) -> None:
    for gate in w.all(Gate):
        if not w.all(Coin) and gate.pos.y < 4.5:
            gate.move_toward(gate.pos.replace(y=4.5), speed=3)
            w.hold(GRIND, source=gate)  # a sound or an effect; it ends when no longer restated


def finish(w: World) -> None:
    if not w.all(Coin) and (arrived := w.inside(Runner, "exit")):
        w.state(Race).winner = arrived[0]
        w.cue(FANFARE, source=arrived[0])
        w.finish(ticks=w.tick)  # the result that a server recomputes


def view(w: tc.ReadWorld, seat: int) -> tc.View:
    me = w.all(Runner).one(lambda runner: runner.seat == seat)
    hud = [tc.Text(f"Coins {me.coins}   {w.tick * w.dt:.2f}s", "top_left")]
    if winner := w.state(Race).winner:
        hud.append(tc.Text("You win!" if winner == me else "Too slow", "center"))
    return tc.View(camera=tc.Follow(me, distance=9), hud=hud)


def bot(w: tc.ReadWorld, seat: int) -> Pad:
    pace = 0.7 + 0.3 * tc.noise(w.tick // 5, seat)  # stateless, in [0, 1)
    return Pad(move=Vec2(0, pace if w.tick >= 120 else 0))


game = tc.Game("Yard", input=Pad, level=YARD, seats=2, on_join=join,
               systems=[run, magnet, chase, open_gate, finish], view=view, bot=bot)
