"""`tercet verify` on ten minutes of the bot in arena: the whole command, on one core."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import Measure, race

TERCET = Path(sys.executable).with_name("tercet")
SECONDS = 600


def command(*arguments):
    """Return its seconds, its peak memory in MB, and its answer."""
    start = time.perf_counter()
    with subprocess.Popen([TERCET, *map(str, arguments), "--json"], stdout=subprocess.PIPE) as process:
        answer = json.loads(process.stdout.read())
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, answer
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, answer


def run():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as folder:
        tape, peaks = Path(folder, "arena.tape"), []
        played = command("sim", "arena", "--seconds", SECONDS, "--record", tape)[2]

        def verify():
            seconds, peak, verdict = command("verify", "arena", tape)
            assert (verdict["ticks"], verdict["digest"]) == (SECONDS * 60, played["digest"])
            peaks.append(peak)
            return seconds

        (ours,) = race(verify, rounds=3)
    yield Measure("verify", "s", ours, SECONDS, "real time", 200, "From launch to exit, with cached kernels.")
    yield Measure("verify_memory", "MB", max(peaks), 250, "the budget", 1, "The peak resident size.")
