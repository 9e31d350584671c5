"""The benchmarks `host` and `rollback` with all 64 of arena's seats taken, in processor time."""

import statistics
import time

from benchmarks.host import HOST_NOTE, LENGTH, RATE, TRAFFIC_NOTE, costs_of
from benchmarks.match import bot_turns
from benchmarks.measuring import Measure, race
from benchmarks.rollback import BLOCK, USUAL_DEPTH, Rollbacks

SEATS = 64


def run():
    turns = bot_turns(LENGTH * RATE, SEATS)
    rollbacks = Rollbacks(turns, USUAL_DEPTH, clock=time.process_time)
    (seconds,) = race(rollbacks, rounds=3)
    note = f"{BLOCK} ticks are confirmed and {USUAL_DEPTH} run again. The mean over 12 s of play;"
    note += f" 99% took under {1000 * statistics.median(rollbacks.slowest[1:]):.1f} ms."
    yield Measure("crowded_rollback", "ms", 1000 * seconds, 500 / RATE, "half a tick", 1, note)
    costs = costs_of(turns)
    note = f"{HOST_NOTE} The match ran at {costs.pace:.0%} of real time."
    yield Measure("crowded_host", "of a core", costs.cores, 1, "the budget", 1, note)
    yield Measure("crowded_down", "kB/s", costs.down, 24, "the budget", 1, TRAFFIC_NOTE)
