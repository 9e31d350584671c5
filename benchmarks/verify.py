"""`tercet verify` on ten minutes of the bot in arena: the whole command, on one core."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import Measure, race
from benchmarks.processes import PeakMemory

TERCET = Path(sys.executable).with_name("tercet")
SECONDS = 600


def command(*arguments):
    """Return its seconds and its answer."""
    start = time.perf_counter()
    said = subprocess.run([TERCET, *map(str, arguments), "--json"], stdout=subprocess.PIPE, check=True).stdout
    return time.perf_counter() - start, json.loads(said)


def peak_memory(*arguments):
    with subprocess.Popen([TERCET, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        peak = PeakMemory(process.pid)
        while process.poll() is None:
            peak.sample()
            time.sleep(0.05)
    assert process.returncode == 0
    return peak


def run():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as folder:
        tape = Path(folder, "arena.tape")
        _, played = command("sim", "arena", "--seconds", SECONDS, "--record", tape)

        def verify():
            seconds, verdict = command("verify", "arena", tape)
            assert (verdict["ticks"], verdict["digest"]) == (SECONDS * 60, played["digest"])
            return seconds

        (ours,) = race(verify, rounds=3)
        peak = peak_memory("verify", "arena", tape)
    yield Measure("verify", "s", ours, SECONDS, "real time", 500, "From launch to exit, with cached kernels.")
    note = f"The peak of all {peak.count} processes together."
    yield Measure("verify_memory", "MB", peak.megabytes, 250, "the budget", 1, note)
