"""Distinct winning runs of yard, and `tercet verify` on folders of them."""

import json
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import tercet as tc
from tercet.examples import yard

TERCET = Path(sys.executable).with_name("tercet")


def _write(path):
    sim = tc.Sim(yard.game, seed=int(path.stem))
    sim.play(seconds=20)
    sim.tape.save(path)


def write_wins(folder, count):
    """Into two folders, half each."""
    halves = [Path(folder, "a"), Path(folder, "b")]
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(_write, [halves[seed % 2] / f"{seed}.tape" for seed in range(count)], chunksize=20))
    return halves


def batch(folders, count):
    """From launch to exit."""
    start = time.perf_counter()
    command = [TERCET, "verify", "yard", *folders, "--jobs", "2", "--json"]
    said = subprocess.run(command, capture_output=True, check=True).stdout
    seconds = time.perf_counter() - start
    assert sum(json.loads(line)["ok"] for line in said.splitlines()) == count
    return seconds
