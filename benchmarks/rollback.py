"""A client's rollback in a full match of arena: restore, 8 ticks, the cue ledger and the smoothing."""

import statistics
import time

from benchmarks.match import bot_turns
from benchmarks.measuring import Measure, race
from sim_proc.net.prediction import Prediction
from sim_proc.presenting.smoothing import Smoother
from sim_proc.run import Run
from tercet.examples.arena import game

DEPTH, TURNS = 8, 720


def run():
    turns, slowest = bot_turns(TURNS + DEPTH + 1), []

    def rollbacks():
        prediction, times = Prediction(Run(game, 0)), []
        prediction.seat, prediction.smoother = 0, Smoother()
        prediction.own = {number: turn[0] for number, turn in enumerate(turns)}
        for turn in turns[:TURNS]:
            while prediction.head <= prediction.turn + DEPTH:
                prediction.predict()
            prediction.confirm(turn)
            before, start = prediction.resimulated, time.perf_counter()
            prediction.correct()
            prediction.sift_cues(stale_before=0)
            times.append(time.perf_counter() - start)
            assert prediction.resimulated == before + DEPTH
        slowest.append(statistics.quantiles(times, n=100)[-1])
        return statistics.mean(times)

    (ours,) = race(rollbacks, rounds=7)
    note = f"The mean over 12 s of play; 99% took under {1000 * statistics.median(slowest):.1f} ms."
    yield Measure("rollback", "ms", 1000 * ours, 1000 / 60, "one tick", 4, note)
