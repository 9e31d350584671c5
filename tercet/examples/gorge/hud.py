"""The words on the screen."""

from math import ceil

import tercet as tc

from . import race
from .kinds import SEAT_COLORS, SEAT_NAMES, CaveDoor, Geyser, Gondola, Hoist, Race, Raft, Runner, SunKey

HELP = "WASD: run    Space: jump    Shift: sprint, which burns coins    R: last checkpoint"
PLACES = ("1st", "2nd", "3rd", "4th")
HINTS: dict[type[tc.Entity], str] = {
    Raft: "Ride a raft over the lake",
    Hoist: "Take a lift",
    Geyser: "Step on the geyser",
    Gondola: "Ride a balloon",
}


def hud(w: tc.ReadWorld, me: Runner) -> list[tc.Text]:
    texts = [
        tc.Text(clock(me.arrived_on if me.arrived else w.tick), "top_left", size=36),
        tc.Text(f"Coins {me.coins}" + "    Sun key" * me.keys, "top_left", color="gold"),
    ]
    if len(order := race.standings(w)) > 1:
        texts += [
            tc.Text(
                f"{place}  {SEAT_NAMES[each.seat]}",
                "top_right",
                30 if each is me else 22,
                SEAT_COLORS[each.seat],
            )
            for place, each in zip(PLACES, order, strict=False)
        ]
    if words := headline(w, me):
        texts.append(tc.Text(words, "center", size=72))
    if words := advice(w, me):
        texts.append(tc.Text(words, "bottom", size=24))
    return texts


def clock(tick: int) -> str:
    minutes, seconds = divmod(race.seconds_at(tick), 60)
    return f"{minutes:.0f}:{seconds:05.2f}"


def headline(w: tc.ReadWorld, me: Runner) -> str:
    if me.arrived:
        if len(w.seats) == 1:
            return "Finished!" if w.level == race.LAST_LEVEL else "On to the spires!"
        won = w.level == race.LAST_LEVEL and w.state(Race).first_seat == me.seat
        return "You win!" if won else PLACES[race.standings(w).index(me)]
    if (left := me.starts_on - w.level_tick) > 0:
        return str(ceil(left / race.SECOND))
    return "Go!" if left > -race.SECOND * 0.7 else ""


def advice(w: tc.ReadWorld, me: Runner) -> str:
    if (end := race.ends_on(w)) is not None:
        left, first = ceil((end - w.tick) / race.SECOND), SEAT_NAMES[w.state(Race).first_seat]
        return "" if me.arrived and len(w.seats) == 1 else f"{first} came first. {left} s left"
    if w.tick < 9 * race.SECOND:
        return HELP
    if w.tick < me.checked_on + race.SECOND:
        return "Checkpoint"
    for door in w.near(CaveDoor, me.pos, 45):
        if me.pos.z < door.pos.z and not me.keys and w.all(SunKey):
            return "The door needs the sun key, from the ruin"
        if me.pos.z < door.pos.z:
            return "Open the door by the waterfall"
    ahead = me.pos + tc.Vec3(0, 0, 5)
    return next((words for kind, words in HINTS.items() if me.grounded and w.near(kind, ahead, 7)), "")
