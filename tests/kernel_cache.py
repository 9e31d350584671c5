"""The tests' cache is kept between their runs, and is never the user's own. Run this to fill it."""

import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from protocol.kernels.loader import uncached
from sim_proc.compiling.kernels import DYNAMICS, KERNELS

NAME = "tercet-windows" if os.name == "nt" else "tercet"  # under Wine, one checkout serves two systems


def use():
    os.environ["TERCET_CACHE"] = str(Path(__file__).resolve().parents[1] / ".pytest_cache" / "d" / NAME)


def compile_entry(index):
    KERNELS.include(DYNAMICS)
    KERNELS.load_now([KERNELS.entries[index]])


if __name__ == "__main__":
    use()
    KERNELS.include(DYNAMICS)
    missing = [KERNELS.entries.index(entry) for entry in uncached(KERNELS.entries)]
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 4)) as compilers:
        list(compilers.map(compile_entry, missing))
