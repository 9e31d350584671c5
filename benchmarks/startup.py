"""From launch to a playable `yard` in a window, and the memory that it then takes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks.measuring import Measure, race
from sim_proc.kernels import KERNELS

TERCET = Path(sys.executable).with_name("tercet")
MEMORY_BUDGET = 600  # MB
BARE_WINDOW = """
import pyglet
pyglet.options.shadow_window = pyglet.options.debug_gl = False
window = pyglet.window.Window(1280, 720)
window.dispatch_events()
window.clear()
window.flip()
print("drawn", flush=True)
"""


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def virtual_screen():
    command = "Xvfb", "-displayfd", "1", "-screen", "0", "1280x720x24", "-nolisten", "tcp", "-noreset"
    with running(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield {**os.environ, "DISPLAY": f":{server.stdout.readline().strip()}"}


def bare_window(environment):
    start = time.perf_counter()
    with running(sys.executable, "-c", BARE_WINDOW, env=environment, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"drawn\n"
        return time.perf_counter() - start


@contextmanager
def playable_yard(environment, *, cold=False):
    """Yield the seconds until a frame is drawn, a tick is run and a block is mixed, and all the pids."""
    with tempfile.TemporaryDirectory() as home:
        events, ready = Path(home, "events"), []
        events.touch()
        environment = {**environment, "TERCET_HOME": home, **({"TERCET_CACHE": home} if cold else {})}
        start, quiet = time.perf_counter(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with running(
            TERCET, "play", "yard", "--no-title", "--events", events, env=environment, **quiet
        ) as process:
            while len(ready) < 3:
                assert process.poll() is None, "yard did not start"
                time.sleep(0.005)
                lines = events.read_text().split("\n")[:-1]
                ready = [event["pid"] for event in map(json.loads, lines) if event["event"] == "ready"]
            yield time.perf_counter() - start, [process.pid, *ready]


def launch(environment, *, cold):
    with playable_yard(environment, cold=cold) as (seconds, _):
        return seconds


def megabytes(pid):
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return int(rollup.split("\nPss:")[1].split()[0]) * 1024 / 1e6


def peak_memory(environment):
    with playable_yard(environment) as (_, pids):
        peak, loaded_since = 0.0, None
        while loaded_since is None or time.monotonic() - loaded_since < 2.5:
            time.sleep(0.2)
            peak = max(peak, sum(map(megabytes, pids)))
            if loaded_since is None and any(
                "llvmlite" in Path(f"/proc/{pid}/maps").read_text() for pid in pids
            ):
                loaded_since = time.monotonic()
        return peak


def run():
    # In another process, since sharing numba's pages with this one would flatter the game's memory.
    if not KERNELS.cached:
        subprocess.run(
            [sys.executable, "-c", "from sim_proc.kernels import KERNELS; KERNELS.load_now()"], check=True
        )
    with virtual_screen() as screen:
        warm, cold, bare = race(
            lambda: launch(screen, cold=False),
            lambda: launch(screen, cold=True),
            lambda: bare_window(screen),
            rounds=5,
        )
        yield Measure("startup", "s", warm, bare, "a bare pyglet window", 0.25)
        yield Measure(
            "startup_cold", "s", cold, bare, "a bare pyglet window", 0.25, "With an empty kernel cache."
        )
        note = "The peak PSS of all four processes, with the compiled kernels loaded."
        yield Measure("startup_memory", "MB", peak_memory(screen), MEMORY_BUDGET, "the budget", 1, note)
