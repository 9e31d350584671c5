"""The tests' cache is kept between their runs, and is never the user's own. Run this to fill it."""

import os
from pathlib import Path

from sim_proc.compiling.kernels import DYNAMICS, KERNELS

NAME = "tercet-windows" if os.name == "nt" else "tercet"  # under Wine, one checkout serves two systems


def use():
    os.environ["TERCET_CACHE"] = str(Path(__file__).resolve().parents[1] / ".pytest_cache" / "d" / NAME)


if __name__ == "__main__":
    use()
    KERNELS.include(DYNAMICS)
    KERNELS.load_now()
