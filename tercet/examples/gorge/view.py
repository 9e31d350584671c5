"""The camera, and how the light, the mix and the music change on the way into the cave."""

import tercet as tc

from . import sounds
from .course import DAY, depth_in_cave
from .hud import hud
from .kinds import runner_in
from .race import LAST_LEVEL

CAVE_AMBIENT = 0.3
DIMMING, HUSHING = 12.0, 2.5  # metres over which the daylight, and the sound of outdoors, fade


def _share(value: float) -> float:
    return min(max(value, 0.0), 1.0)


def view(w: tc.ReadWorld, seat: int) -> tc.View:
    me = runner_in(w, seat)
    past_door, to_mouth = depth_in_cave(w, me.pos)
    dark = _share(min(past_door, to_mouth) / DIMMING)
    indoors = _share(min(past_door / HUSHING, to_mouth / DIMMING))
    ambient = DAY.ambient + (CAVE_AMBIENT - DAY.ambient) * dark
    sky = tc.Sky(
        zenith=DAY.zenith, horizon=DAY.horizon, ground=DAY.ground, ambient=ambient, fog=DAY.fog * (1 - dark)
    )
    theme = sounds.CAVE_THEME if past_door > HUSHING else sounds.CANYON_THEME
    return tc.View(
        tc.Follow(me, distance=6.5, pitch=-0.2, fov=1.05),
        hud(w, me),
        sky=sky if dark else None,
        music=sounds.SPIRES_THEME if w.level == LAST_LEVEL else theme,
        buses={sounds.OUTDOORS: 1 - indoors, sounds.INDOORS: indoors},
    )
