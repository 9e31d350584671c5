"""A hundred characters who walk, turn, jump and block each other."""

import numpy as np

import tercet as tc
from benchmarks import e1m1
from benchmarks.measuring import race, timed

COUNT, SPEED = 100, 6.0
LEG, TRIALS, ROUNDS = 30, 2, 20  # ticks between turns, and legs to choose the peer's set-up and to time
LEGS = 2 + TRIALS + ROUNDS

_random = np.random.default_rng(1)
_angles = _random.uniform(0, 2 * np.pi, (LEGS, COUNT))
HEADINGS = np.stack((np.sin(_angles), 0 * _angles, np.cos(_angles)), axis=-1) * SPEED
JUMPS = _random.random((LEGS, COUNT)) < 0.2


class Walker(tc.Character):
    pass


def steer(w):
    leg, walkers = w.tick // LEG, w.all(Walker)
    walkers.column(Walker.wish)[:] = HEADINGS[leg]
    if w.tick % LEG == 0:
        for walker in walkers.where(JUMPS[leg]):
            walker.jump()


def ours(level, feet):
    def join(w, _seat):
        for pos in feet:
            w.spawn(Walker, pos=pos)

    return tc.Sim(tc.Game("Crowd", level=level, on_join=join, systems=[steer]))


def settled(level):
    """Where their feet come to be on the ground."""
    sim = ours(level, e1m1.spots(COUNT))
    sim.play(seconds=2)
    return sim.world.all(Walker).column(Walker.pos)


def against_the_fastest(sim, peers):
    """Our microseconds a tick, those of the fastest of the peer's set-ups, and its name."""
    our_leg = timed(lambda: sim.play(seconds=LEG / 60))
    _, setup = min(zip(race(our_leg, *peers.values(), rounds=TRIALS)[1:], peers, strict=True))
    return *(seconds / LEG * 1e6 for seconds in race(our_leg, peers[setup], rounds=ROUNDS)), setup
