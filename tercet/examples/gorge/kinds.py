"""The runners, the race, and the things that the level files place."""

import tercet as tc
from tercet import Vec3

from . import effects, sounds

NEVER = -1000  # in place of a tick
SEAT_NAMES = ("Blue", "Pink", "Lime", "White")
SEAT_COLORS = ("#35b6ff", "#ff5fa2", "#9be03c", "#f4f0ff")


class Runner(tc.Character):
    """Runners pass through one another, so that nobody can block a bridge or a door."""

    look = tc.Look("models/runner.glb")
    layer = "runners"
    body = tc.Body(height=1.7, jump_speed=8.6, air_acceleration=30, passes=("runners", "guards"))
    seat: int
    coins: int = 0
    keys: int = 0
    burnt: int = 0  # ticks of sprinting that are not yet paid for
    sprinting: bool = False
    falling: bool = False
    starts_on: int = 0  # a tick of the level
    hit_on: int = NEVER
    checked_on: int = NEVER
    lands_on: int = NEVER  # from a geyser
    arrived_on: int = NEVER
    reached: float = -1e9  # the z of its last checkpoint

    @property
    def arrived(self) -> bool:
        return self.arrived_on != NEVER


class Race(tc.State):
    """Of the level that is being run."""

    first_on: int = NEVER  # when the first runner arrived
    first_seat: int = 0


class Coin(tc.Pickup):
    look = tc.Look("models/coin.glb", spin=3, shadow=False)
    cue = tc.Cue(sounds.COIN, effects.SPARKLE)
    size: Vec3 = Vec3(1.1, 1.1, 1.1)


class SunKey(tc.Pickup):
    """A `tc.Key` has one holder. This is back at once, so that everyone gets their own."""

    look = tc.Look("models/key.glb", spin=2, scale=1.2)
    cue = tc.Cue(sounds.KEY, effects.CONFETTI)
    size: Vec3 = Vec3(2, 2.4, 2)


class CaveDoor(tc.Door):
    look = tc.Look("models/door.glb")
    layer = "level"  # so that it muffles sound
    sound = sounds.GRIND


class Hoist(tc.Lift):
    look = tc.Look("models/deck.glb")
    sound = sounds.WINCH


class Raft(tc.Platform):
    look = tc.Look("models/raft.glb")


class Gondola(tc.Platform):
    look = tc.Look("models/deck.glb")


class Geyser(tc.Trigger):
    landing: Vec3 = Vec3()


class Hazard(tc.Trigger):
    wet: bool = False


class Goal(tc.Trigger):
    pass


class Hollow(tc.Trigger):
    """The space that the cave takes up, from its door to its far mouth."""


class Sail(tc.Entity):
    look = tc.Look("models/sail.glb")


class Balloon(tc.Entity):
    look = tc.Look("models/balloon.glb")


class Flag(tc.Entity):
    look = tc.Look("models/flag.glb", color="#ff5540", clip="wave", shadow=False)


class Torch(tc.Entity):
    pass


class Chimes(tc.Entity):
    pass


class Doorway(tc.Entity):
    """Where the outdoors is heard from, for one who is in the cave."""


class Spray(tc.Entity):
    """The foot of a waterfall."""


class Current(tc.Entity):
    flow: Vec3 = Vec3()


def runner_in(w: tc.ReadWorld, seat: int) -> Runner:
    return w.all(Runner).one(lambda runner: runner.seat == seat)
