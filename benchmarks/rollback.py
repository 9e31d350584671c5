"""A client's rollback in a 16-player match of arena, at depths up to the furthest that a client predicts."""

import statistics
import time

from benchmarks.match import bot_turns
from benchmarks.measuring import Measure, race
from sim_proc.net.limits import BLOCK_TIME, longest_prediction, turns_in
from sim_proc.net.prediction import Prediction
from sim_proc.net.smoothing import Smoother
from sim_proc.runs.run import Run
from tercet.examples.arena import game

RATE, TURNS = 60, 720
BLOCK = turns_in(BLOCK_TIME, RATE)  # turns that the host confirms at once
USUAL_DEPTH, DEPTHS = 8, (2, 8, 20, longest_prediction(RATE))


class Rollbacks:
    """A contender that runs `depth` ticks again after each block of a match, and returns the mean time."""

    def __init__(self, turns, depth, clock=time.perf_counter):
        self._turns, self._depth, self._clock = turns, depth, clock
        self.slowest = []  # each round's 99th percentile

    def __call__(self):
        prediction, times = Prediction(Run(game, 0)), []
        prediction.seat, prediction.smoother = 0, Smoother()
        prediction.own = {number: turn[0] for number, turn in enumerate(self._turns)}
        for first in range(0, TURNS, BLOCK):
            while prediction.head < prediction.turn + BLOCK + self._depth:
                prediction.predict()
            before, start = prediction.resimulated, self._clock()
            for turn in self._turns[first : first + BLOCK]:
                prediction.confirm(turn)
            prediction.correct()
            prediction.filter_cues(stale_before=0)
            times.append(self._clock() - start)
            assert prediction.resimulated == before + self._depth
        self.slowest.append(statistics.quantiles(times, n=100)[-1])
        return statistics.mean(times)


def run():
    turns = bot_turns(TURNS + BLOCK + max(DEPTHS))
    contenders = [Rollbacks(turns, depth) for depth in DEPTHS]
    for depth, contender, seconds in zip(DEPTHS, contenders, race(*contenders, rounds=3), strict=True):
        note = f"{BLOCK} ticks are confirmed and {depth} run again. The mean over 12 s of play;"
        note += f" 99% took under {1000 * statistics.median(contender.slowest[1:]):.1f} ms."
        name, target = ("rollback", 4) if depth == USUAL_DEPTH else (f"rollback_{depth}", None)
        yield Measure(name, "ms", 1000 * seconds, 1000 / RATE, "one tick", target, note)
