"""A game in which everything happens at once: spawns, despawns, references, seats and rides on movers."""

from enum import Enum
from typing import Annotated

import tercet as tc
from tercet import Vec2, Vec3


class Pad(tc.Input):
    move: Vec2 = tc.stick("wasd")
    jump: tc.Button = tc.button("space")
    drop: tc.Button = tc.button("e")


class Mood(Enum):
    CALM = "calm"
    CROSS = "cross"


class Raft(tc.Mover):
    home: Vec3


class Crate(tc.Entity):
    label: Annotated[str, tc.MaxLength(8)] = ""


class Rider(tc.Character):
    seat: int = -1
    mood: Mood = Mood.CALM
    dropped: Crate | None = None


class Log(tc.State):
    rides: int = 0


def join(w, seat):
    w.spawn(Rider, pos=w.all(Raft)[0].pos + Vec3(seat, 1, 0), seat=seat)


def leave(w, seat):
    w.despawn(w.all(Rider).one(lambda rider: rider.seat == seat))


def sail(w):
    for raft in w.all(Raft):
        raft.pos = raft.home + Vec3(3 * tc.sin(w.tick / 40), tc.sin(w.tick / 25), 0)
    if w.tick % 45 == 44:
        if len(w.all(Raft)) > 2:
            w.despawn(w.all(Raft)[1])
        home = Vec3(w.rng.uniform(-30, 30), 2, 20)
        w.spawn(Raft, pos=home, home=home, size=Vec3(9, 0.5, 4))
        w.spawn(Rider, pos=home + Vec3(0, 1.5, 0))


def ride(w):
    for rider in w.all(Rider):
        pad = w.input(Pad, rider.seat)
        rider.walk(pad.move.xz * 2)
        w.state(Log).rides += rider.grounded
        if pad.jump.pressed:
            rider.jump()
        if pad.drop.pressed:
            rider.dropped = w.spawn(Crate, pos=rider.pos, label=str(w.tick))
        rider.mood = Mood.CROSS if rider.dropped is None else Mood.CALM
        if rider.pos.y < -3 and rider.seat < 0:
            w.despawn(rider)
    if len(crates := w.all(Crate)) > 3:
        w.despawn(w.rng.choice(crates))


def bot(w, seat):
    move = Vec2(tc.noise(w.tick // 9, seat) - 0.5, tc.noise(w.tick // 7, seat) - 0.5)
    return Pad(move=move, jump=tc.noise(w.tick // 4, seat) < 0.1, drop=tc.noise(w.tick // 3, seat, 1) < 0.3)


LEVEL = tc.Level(tc.place(Raft, home=Vec3(), size=Vec3(12, 0.5, 12)))
game = tc.Game(
    "Ferry", input=Pad, level=LEVEL, seats=3, on_join=join, on_leave=leave, systems=[sail, ride], bot=bot
)

GUESTS = {20: 2, 60: 1, 75: 2, 120: 2, 170: 1}  # the seat that joins or leaves before a tick


def played(sim, until):
    """Return the digest after each tick."""
    digests = []
    while (tick := sim.world.tick) < until:
        if (seat := GUESTS.get(tick)) is not None:
            wanted = sum(at <= tick and guest == seat for at, guest in GUESTS.items()) % 2
            if wanted != (seat in sim.world.seats):
                (sim.join if wanted else sim.leave)(seat)
        sim.play(seconds=1 / 60)
        digests.append(sim.digest)
    return digests
