"""A race for up to four: up a canyon, through a cave, and over the spires to a temple."""

import tercet as tc

from . import guards, race, running, scenery
from .bot import bot
from .controls import Pad
from .course import CANYON, SPIRES
from .kinds import Race, Runner
from .sounds import AUDIO
from .view import view

game = tc.Game(
    "Gorge",
    input=Pad,
    level=CANYON,
    levels={race.LAST_LEVEL: SPIRES},
    carry=[Runner, Race],
    seats=4,
    on_join=race.join,
    on_leave=race.leave,
    systems=[
        race.count_down,
        running.run,
        running.meet_hazards,
        running.open_doors,
        guards.clash,
        race.pass_checkpoints,
        race.arrive,
        scenery.rig,
        scenery.enliven,
    ],
    view=view,
    bot=bot,
    audio=AUDIO,
    board=tc.Board("seconds"),
)
