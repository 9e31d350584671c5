"""Memory and file descriptors of every process, over twenty minutes of the bot in `arena`."""

import time
from pathlib import Path

from benchmarks.measuring import Measure
from benchmarks.recovery import arena_at_play

MINUTES, WARM_UP = 20, 2


def usage(pid):
    """MB of its own and of shared memory, and open files."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    kilobytes = sum(int(status[name].split()[0]) for name in ("RssAnon", "RssShmem"))
    return kilobytes * 1024 / 1e6, len(list(Path(f"/proc/{pid}/fd").iterdir()))


def run():
    with arena_at_play("--size", "640x360") as (game, _pulse):
        time.sleep(60 * WARM_UP)
        pids = {
            "runtime": game.process.pid,
            **{role: game.ready(role) for role in ("sim", "render", "audio")},
        }
        (pids["speaker"],) = set(game.processes()) - set(pids.values())
        before = {name: usage(pid) for name, pid in pids.items()}
        time.sleep(60 * (MINUTES - WARM_UP))
        for name, pid in pids.items():
            (then, files_then), (now, files) = before[name], usage(pid)
            note = f"From {then:.1f} MB and {files_then} descriptors, to {now:.1f} and {files}."
            yield Measure(f"soak_{name}", "MB more", now - then, None, None, None, note)
