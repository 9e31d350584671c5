"""Every sound and piece of music. The river's and the waterfall's are named by the level's ribbons."""

import tercet as tc

NEARBY = tc.InverseRolloff(reference=3, maximum=40)
OUTDOORS, INDOORS = "outdoors", "indoors"  # buses, which the view fades at the cave's door


def _once(name: str, gain: float, variance: float = 0, priority: int = 1) -> tc.Sound:
    return tc.Sound(
        f"sounds/{name}.ogg", gain=gain, rate_variance=variance, priority=priority, attenuation=NEARBY
    )


def _loop(name: str, gain: float, near: float = 3, far: float = 40, bus: str = "sfx") -> tc.Sound:
    rolloff = tc.InverseRolloff(reference=near, maximum=far)
    return tc.Sound(f"sounds/{name}.ogg", gain=gain, loop=True, attenuation=rolloff, bus=bus)


COIN, KEY, CHECKPOINT = _once("coin", 0.3, 0.02), _once("key", 0.6), _once("checkpoint", 0.45)
COUNT, GO, FANFARE = _once("count", 0.5), _once("go", 0.6), _once("fanfare", 0.7, priority=2)
JUMP, STEP, WHOOSH = _once("jump", 0.25, 0.06), _once("step", 0.13, 0.2, priority=0), _once("whoosh", 0.6)
ALARM, HIT, STOMP = _once("alarm", 0.3, 0.05), _once("hit", 0.8), _once("stomp", 0.6)
SPLASH, LOCKED = _once("splash", 0.7), _once("locked", 0.5)

GRIND, WINCH = _loop("grind", 0.7), _loop("winch", 0.35)
FIRE, STEAM = _loop("fire", 0.4, near=2, far=14), _loop("steam", 0.25, far=22)
CHIMES = _loop("chimes", 0.5, near=6, far=32)
BIRDS, WIND = _loop("birds", 0.07, bus=OUTDOORS), _loop("wind", 0.16, bus=OUTDOORS)
CAVE = _loop("cave", 0.4, bus=INDOORS)
# Walls do not muffle a ribbon. In the cave this takes the waterfall's place, and the door does muffle it.
THROUGH_THE_DOOR = _loop("waterfall", 0.5, near=6, far=45, bus=INDOORS)

CANYON_THEME = tc.Music("music/canyon.ogg", gain=0.36)
CAVE_THEME = tc.Music("music/cave.ogg", gain=0.3, crossfade=2.5)
SPIRES_THEME = tc.Music("music/spires.ogg", gain=0.42)

AUDIO = tc.Audio(occlusion=tc.Occlusion(per_wall=0.3, max_walls=2))
